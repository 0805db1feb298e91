//! A pairing of the ports of two circuits that the user can edit.

use std::ops::Range;

use itertools::Itertools;

use super::port_map::{PortError, PortMap};
use crate::base::Name;
use crate::ir::{Circuit, Direction, Net};

/// A port, or one bit of a port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PortSlice {
    pub name: Name,
    pub direction: Direction,
    /// The positions of its bits among the circuit's port bits of the same direction.
    positions: Range<usize>,
}

/// A bijection between the port slices of two circuits. Every edit preserves the bijection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PortTable {
    pairs: Vec<[PortSlice; 2]>,
}

impl PortSlice {
    pub fn bit_count(&self) -> usize {
        self.positions.len()
    }

    pub fn is_compatible_with(&self, other: &Self) -> bool {
        self.direction == other.direction && self.bit_count() == other.bit_count()
    }
}

impl PortTable {
    /// Pairs ports with equal names, and the remaining ports in order. If the circuits have
    /// different port widths in one direction, those ports are split into single bits.
    pub fn new(circuits: [&Circuit; 2]) -> Result<Self, PortError> {
        let mut pairs = Vec::new();
        for direction in [Direction::Input, Direction::Output] {
            let widths = circuits.map(|circuit| {
                circuit
                    .iter_port_nets(direction)
                    .map(Net::width)
                    .sorted()
                    .collect_vec()
            });
            let counts = widths.each_ref().map(|widths| widths.iter().sum());
            if counts[0] != counts[1] {
                return Err(PortError::BitCountMismatch { direction, counts });
            }

            let split_port = |net: &Net| {
                if widths[0] == widths[1] {
                    vec![(net.name.clone(), net.width())]
                } else {
                    net.iter_named_bits().map(|(name, _)| (name, 1)).collect()
                }
            };
            let [first, second] = circuits.map(|circuit| {
                create_port_slices(
                    circuit.iter_port_nets(direction).flat_map(split_port),
                    direction,
                )
            });
            pairs.extend(pair_port_slices(first, second));
        }
        Ok(Self { pairs })
    }

    pub fn pairs(&self) -> &[[PortSlice; 2]] {
        &self.pairs
    }

    /// Swaps the second circuit's slices in the two `rows`. Does nothing unless they are
    /// compatible.
    pub fn swap_partners(&mut self, rows: [usize; 2]) {
        if let Ok([[_, a], [_, b]]) = self.pairs.get_disjoint_mut(rows)
            && a.is_compatible_with(b)
        {
            std::mem::swap(a, b);
        }
    }

    pub fn to_port_map(&self) -> PortMap {
        let iter_partners = |direction| {
            self.pairs
                .iter()
                .filter(move |[first, _]| first.direction == direction)
                .sorted_by_key(|[_, second]| second.positions.start)
                .flat_map(|[first, _]| first.positions.clone())
        };
        PortMap {
            inputs: iter_partners(Direction::Input).map(Some).collect(),
            outputs: iter_partners(Direction::Output).collect(),
        }
    }
}

/// Creates a slice for each name and width in `ports`, at consecutive bit positions.
fn create_port_slices(
    ports: impl Iterator<Item = (Name, usize)>,
    direction: Direction,
) -> Vec<PortSlice> {
    let mut slices = Vec::new();
    let mut start = 0;
    for (name, width) in ports {
        slices.push(PortSlice {
            name,
            direction,
            positions: start..start + width,
        });
        start += width;
    }
    slices
}

/// Pairs compatible slices by name, and the rest in order. `first` and `second` must have the same
/// number of slices of each width.
fn pair_port_slices(first: Vec<PortSlice>, mut second: Vec<PortSlice>) -> Vec<[PortSlice; 2]> {
    let mut take_matching = |filter: &dyn Fn(&PortSlice) -> bool| {
        let index = second.iter().position(filter)?;
        Some(second.remove(index))
    };

    let mut name_matches = Vec::new();
    for slice in &first {
        name_matches.push(take_matching(&|other| {
            slice.name == other.name && slice.is_compatible_with(other)
        }));
    }

    let mut pairs = Vec::new();
    for (slice, name_match) in first.into_iter().zip(name_matches) {
        let partner =
            name_match.or_else(|| take_matching(&|other| slice.is_compatible_with(other)));
        if let Some(partner) = partner {
            pairs.push([slice, partner]);
        }
    }
    pairs
}
