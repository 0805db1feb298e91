//! Pairs the port bits of two circuits, by name or by position.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::base::{Name, find_nearest_name, format_suggestion};
use crate::ir::{BlockType, Circuit, CircuitBuilder, Direction, Signal};

/// The index of the first input bit of a circuit. The constants 0 and 1 precede it.
pub(super) const FIRST_INPUT_BIT: usize = 2;
/// The most port names that are searched for a spelling suggestion, to bound the time of an error.
const MAX_SUGGESTION_CANDIDATES: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PortPairing {
    #[default]
    ByName,
    ByPosition,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PortError {
    #[error("only the {side} circuit has the {} `{name}`{} (--by-position pairs ports by order)", get_direction_name(*direction), format_suggestion(suggestion))]
    Missing {
        side: &'static str,
        direction: Direction,
        name: Name,
        suggestion: Option<Name>,
    },
    #[error("the first circuit has {} {} bits, and the second {}", counts[0], get_direction_name(*direction), counts[1])]
    BitCountMismatch {
        direction: Direction,
        counts: [usize; 2],
    },
}

fn get_direction_name(direction: Direction) -> &'static str {
    if direction == Direction::Input {
        "input"
    } else {
        "output"
    }
}

/// For each port bit of the second circuit, the position of its partner in the first.
#[derive(Clone, Debug)]
pub struct PortMap {
    /// An entry is `None` for a clock input that only the second circuit has.
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<usize>,
}

impl PortMap {
    pub fn from_circuits(
        first: &Circuit,
        second: &Circuit,
        pairing: PortPairing,
    ) -> Result<Self, PortError> {
        let circuits = [first, second];
        let outputs = pair_bits(circuits, Direction::Output, pairing, [None; 2])?
            .into_iter()
            .flatten()
            .collect();

        let inputs = pair_inputs(circuits, pairing)?;
        Ok(Self { inputs, outputs })
    }

    /// Returns a copy of `second` with the ports of `first`. A clock input that only `second`
    /// has becomes a last input.
    pub fn align_ports(&self, first: &Circuit, second: &Circuit) -> Circuit {
        let (mut builder, first_inputs, first_outputs) = CircuitBuilder::from_interface(first);
        let extra_clock = if self.inputs.contains(&None) {
            Some(builder.add_input("clk", 1)[0])
        } else {
            None
        };
        let second_inputs: Signal = self
            .inputs
            .iter()
            .filter_map(|partner| partner.map(|index| first_inputs[index]).or(extra_clock))
            .collect();

        if let Some(index) = second.get_clock_index()
            && first.supplied_clock().is_none()
        {
            builder.set_clock(second_inputs[index]);
        }

        let bit_map = builder.copy_blocks(second, &second_inputs, |builder, block, inputs| {
            second.copy_block(builder, block, inputs)
        });
        let second_outputs: Signal = self
            .outputs
            .iter()
            .map(|partner| first_outputs[*partner])
            .collect();
        second
            .finish_copy(builder, &bit_map, &second_outputs)
            .expect("permuting the ports keeps a circuit valid")
    }
}

/// Returns, for each input bit of the second circuit, the position of its partner in the first. A supplied clock is the
/// other circuit's clock, whatever that is called. A clock input may stay unpaired if the other circuit has no clock.
fn pair_inputs(
    circuits: [&Circuit; 2],
    pairing: PortPairing,
) -> Result<Vec<Option<usize>>, PortError> {
    let pair_except = |skipped| pair_bits(circuits, Direction::Input, pairing, skipped);
    let supplied_clocks =
        circuits.map(|circuit| circuit.supplied_clock().and(circuit.get_clock_index()));
    let has_supplied_clock = supplied_clocks != [None; 2];
    let declared_partners = pair_except(supplied_clocks);
    if declared_partners.is_ok() && !has_supplied_clock {
        return declared_partners;
    }

    let clocks = circuits.map(find_clock_index);
    let mut partners = match declared_partners {
        Err(_) if has_supplied_clock && !clocks.contains(&None) => pair_except(clocks)?,
        // If leaving the one clock unpaired does not help, the first error names the port that is really missing.
        Err(error) if clocks.contains(&None) => pair_except(clocks).map_err(|_| error)?,
        result => result?,
    };
    if let [Some(first_clock), Some(second_clock)] = clocks {
        partners[second_clock] = Some(first_clock);
    }
    Ok(partners)
}

/// Returns the position among the input bits of the main clock or, if there is none, of the
/// input that drives the clock pin of every register.
fn find_clock_index(circuit: &Circuit) -> Option<usize> {
    if let Some(index) = circuit.get_clock_index() {
        return Some(index);
    }
    if !circuit.has_boundary() {
        return None;
    }

    let bit_level = circuit.bit_blast();
    let clock = bit_level
        .iter_boundary_pins()
        .filter_map(|(element, inputs, _)| match &element.block_type {
            BlockType::Register(register) => Some(register.get_clock(inputs)),
            BlockType::Gate { .. }
            | BlockType::Word { .. }
            | BlockType::Multiply { .. }
            | BlockType::Shift { .. }
            | BlockType::BitSum { .. }
            | BlockType::Table(_)
            | BlockType::Cell(_)
            | BlockType::Composite(_)
            | BlockType::BlackBox(_) => None,
        })
        .all_equal_value()
        .ok()?;
    bit_level.aig.inputs()[..bit_level.port_input_count()]
        .iter()
        .position(|input| input.to_lit() == clock)
}

/// Returns, for each `direction` port bit of the second circuit, the position of its partner in the
/// first. `skipped` holds, for each circuit, a position that stays unpaired.
fn pair_bits(
    circuits: [&Circuit; 2],
    direction: Direction,
    pairing: PortPairing,
    skipped: [Option<usize>; 2],
) -> Result<Vec<Option<usize>>, PortError> {
    let counts = circuits.map(|circuit| {
        circuit
            .iter_port_nets(direction)
            .map(|net| net.width())
            .sum::<usize>()
    });
    let iter_positions =
        |side: usize| (0..counts[side]).filter(move |position| skipped[side] != Some(*position));
    let mut partners = vec![None; counts[1]];

    if pairing == PortPairing::ByPosition {
        if iter_positions(0).count() != iter_positions(1).count() {
            return Err(PortError::BitCountMismatch { direction, counts });
        }
        for (second, first) in iter_positions(1).zip(iter_positions(0)) {
            partners[second] = Some(first);
        }
        return Ok(partners);
    }

    let names = circuits.map(|circuit| {
        circuit
            .iter_port_nets(direction)
            .flat_map(|net| net.iter_named_bits())
            .map(|(name, _)| name)
            .collect_vec()
    });
    let create_missing_error = |side: usize, position: usize| {
        let name: &Name = &names[side][position];
        let candidates = names[1 - side]
            .iter()
            .filter(|other| !names[side].contains(other))
            .take(MAX_SUGGESTION_CANDIDATES)
            .map(Name::as_str);
        PortError::Missing {
            side: ["first", "second"][side],
            direction,
            name: name.clone(),
            suggestion: find_nearest_name(name, candidates).map(Name::new),
        }
    };

    // Positions are pushed in reverse, so that bits with the same name are paired in order.
    let mut unpaired: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for position in iter_positions(0).rev() {
        unpaired
            .entry(&names[0][position])
            .or_default()
            .push(position);
    }
    for position in iter_positions(1) {
        let name = names[1][position].as_str();
        let mut take_partner = |name: &str| unpaired.get_mut(name)?.pop();
        // Tools disagree on whether a one-bit bus is named `a` or `a[0]`.
        let partner = take_partner(name).or_else(|| match name.strip_suffix("[0]") {
            Some(scalar_name) => take_partner(scalar_name),
            None => take_partner(&format!("{name}[0]")),
        });
        if partner.is_none() {
            return Err(create_missing_error(1, position));
        }
        partners[position] = partner;
    }

    match unpaired.into_values().flatten().min() {
        Some(position) => Err(create_missing_error(0, position)),
        None => Ok(partners),
    }
}
