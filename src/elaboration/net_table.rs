//! Assigns each bit of a circuit a position in a named net, and writes bit vectors as expressions over those nets.

use std::cell::LazyCell;

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::block_arrays::collect_array_outputs;
use super::definition::PortDecl;
use super::syntax::{AssignTarget, Reshape, WireExpr};
use super::wiring_pattern::{BitLocation, WiringPattern, find_period};
use crate::base::Name;
use crate::expression::Expr;
use crate::ir::{Bit, BlockId, Circuit, IndexRange, Net};

/// The number of arbitrary bits in the `i64` value of a `number(value, width)`. Any higher bits must repeat the last one.
const MAX_NUMBER_BITS: usize = 63;

/// Iterates over `name`, `name_2`, `name_3` and so on.
pub(super) fn iter_numbered_names(name: &str) -> impl Iterator<Item = Name> {
    let numbered = (2..).map(move |number| format_compact!("{name}_{number}"));
    std::iter::once(Name::new(name)).chain(numbered)
}

/// Selects how a port is declared whose range is not the default, `[width-1:0]`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RangeSpelling {
    /// As one port, with an entry in `ranges`.
    Whole,
    /// As one port per bit, so that a drawing shows the declared indices.
    Split,
}

/// Returns the ports that declare `net`, each with its name and its bits.
pub(super) fn split_port(net: &Net, spelling: RangeSpelling) -> Vec<(Name, &[Bit])> {
    if spelling == RangeSpelling::Whole || find_custom_range(net).is_none() {
        return vec![(net.name.clone(), &net.bits)];
    }
    net.bits
        .chunks(1)
        .enumerate()
        .map(|(position, bit)| (net.get_bit_name(position), bit))
        .collect()
}

/// Returns the range of `net`, unless it is the default for its width.
pub(super) fn find_custom_range(net: &Net) -> Option<IndexRange> {
    net.range
        .filter(|_| net.range != Net::new("", &net.bits).range)
}

/// The name that a circuit already has for a bit vector.
enum ExistingName<'a> {
    /// The name of an output port, which is already allocated.
    Port(&'a Name),
    Label(&'a Name),
}

/// The nets of a decompiled definition, and the location of each circuit bit in them.
pub(super) struct NetTable {
    used_names: FxHashSet<Name>,
    /// The name and the width of each net.
    nets: Vec<(Name, usize)>,
    pub bit_locations: Vec<Option<BitLocation>>,
    /// Whether expressions may use comprehensions and repeated words, which the wiring between block arrays needs.
    pub allows_loops: bool,
}

impl NetTable {
    pub fn new(circuit: &Circuit) -> Self {
        Self {
            used_names: FxHashSet::default(),
            nets: Vec::new(),
            bit_locations: vec![None; circuit.bit_count()],
            allows_loops: false,
        }
    }

    /// Reserves and returns `preferred`, with a numeric suffix if it is already in use.
    pub fn allocate_name(&mut self, preferred: &str) -> Name {
        let name = iter_numbered_names(preferred)
            .find(|name| !self.used_names.contains(name))
            .expect("the sequence of candidate names is infinite");
        self.used_names.insert(name.clone());
        name
    }

    fn declare_net(&mut self, name: Name, bits: &[Bit]) {
        let net = self.nets.len();
        for (position, bit) in bits.iter().enumerate() {
            self.bit_locations[bit.index()] = Some(BitLocation { net, position });
        }
        self.nets.push((name, bits.len()));
    }

    pub fn declare_input(&mut self, net: &Net, spelling: RangeSpelling) -> Vec<PortDecl> {
        let mut ports = Vec::new();
        for (preferred_name, bits) in split_port(net, spelling) {
            let name = self.allocate_name(&preferred_name);
            self.declare_net(name.clone(), bits);
            ports.push(PortDecl::new(name, bits.len()));
        }
        ports
    }

    /// Declares a net for each output pin of each of `arrays`, and returns the assignment targets of each array. A net is
    /// named after an output port or a label with exactly its bits, or else after the common stem of its bit names, or
    /// else by its index.
    pub fn name_outputs(
        &mut self,
        circuit: &Circuit,
        arrays: &[Vec<BlockId>],
        output_ports: &[(Name, &[Bit])],
    ) -> Vec<Vec<AssignTarget>> {
        // The last insertion wins, so ports take precedence over labels, and earlier names over later ones.
        let mut existing_names: FxHashMap<&[Bit], ExistingName> = FxHashMap::default();
        existing_names.extend(
            circuit
                .labels()
                .iter()
                .rev()
                .map(|label| (&label.bits[..], ExistingName::Label(&label.name))),
        );
        existing_names.extend(
            output_ports
                .iter()
                .rev()
                .map(|(name, bits)| (*bits, ExistingName::Port(name))),
        );
        let bit_names = LazyCell::new(|| circuit.compute_bit_names());
        let find_common_stem = |bits: &[Bit]| {
            let stems = bits
                .iter()
                .filter_map(|bit| get_name_stem(bit_names[bit.index()].as_ref()?));
            stems.dedup().exactly_one().ok()
        };

        let mut targets_by_array = Vec::with_capacity(arrays.len());
        for array in arrays {
            // An array or a boundary element may read its own output, so its targets state their widths.
            let may_have_feedback =
                array.len() > 1 || circuit.get_block(array[0]).block_type.is_boundary();
            let mut targets = Vec::new();
            for bits in collect_array_outputs(circuit, array) {
                let name = match existing_names.get(bits.as_slice()) {
                    Some(ExistingName::Port(name)) if !bits.is_empty() => (*name).clone(),
                    Some(ExistingName::Port(name) | ExistingName::Label(name)) => {
                        self.allocate_name(name)
                    }
                    None => {
                        let stem = if array.len() > 1 {
                            find_common_stem(&bits)
                        } else {
                            None
                        };
                        let preferred_name =
                            stem.unwrap_or_else(|| format_compact!("n{}", self.nets.len()));
                        self.allocate_name(&preferred_name)
                    }
                };
                self.declare_net(name.clone(), &bits);
                targets.push(AssignTarget::Net(
                    name,
                    may_have_feedback.then(|| bits.len().into()),
                ));
            }
            targets_by_array.push(targets);
        }
        targets_by_array
    }

    /// Lists the declared nets, with their bits in `circuit`.
    pub fn list_nets(&self, circuit: &Circuit) -> Vec<Net> {
        let mut bits_by_net = self
            .nets
            .iter()
            .map(|(_, width)| vec![Bit::ZERO; *width])
            .collect_vec();
        for (bit, location) in circuit.iter_bits().zip(&self.bit_locations) {
            if let Some(location) = location {
                bits_by_net[location.net][location.position] = bit;
            }
        }
        self.nets
            .iter()
            .zip(bits_by_net)
            .map(|((name, _), bits)| Net::new(name.clone(), &bits))
            .collect()
    }

    /// Builds a compact expression for `bits`, by greedily matching runs from the least significant bit.
    pub fn build_wire(&self, bits: &[Bit]) -> WireExpr {
        let high_zero_count = bits
            .iter()
            .rev()
            .take_while(|bit| **bit == Bit::ZERO)
            .count();
        if high_zero_count > 0 && bits.iter().any(|bit| bit.as_constant().is_none()) {
            let operand = self.build_wire(&bits[..bits.len() - high_zero_count]);
            return WireExpr::Reshape(Reshape::Extend, Box::new(operand), bits.len().into());
        }

        let mut parts = Vec::new();
        let mut remaining = bits;
        while !remaining.is_empty() {
            let (part, length) = self.match_leading_run(remaining);
            parts.push(part);
            remaining = &remaining[length..];
        }
        if parts.len() == 1 {
            return parts.remove(0);
        }

        let period = find_period(bits);
        if self.allows_loops && period.len() < bits.len() {
            let repeat_count = bits.len() / period.len();
            return WireExpr::Reshape(
                Reshape::Repeat,
                Box::new(self.build_wire(period)),
                repeat_count.into(),
            );
        }
        parts.reverse();
        WireExpr::Concat(parts)
    }

    /// Returns the expression for the longest prefix of `bits` that is a constant, a slice, a reversed slice, a repeated
    /// bit or a [`WiringPattern`], and the length of that prefix.
    fn match_leading_run(&self, bits: &[Bit]) -> (WireExpr, usize) {
        let Some(BitLocation {
            net,
            position: start,
        }) = self.bit_locations[bits[0].index()]
        else {
            return match_constant_run(bits);
        };
        let measure_run = |stride: isize| {
            let continues_run = |(index, bit): &(usize, &Bit)| {
                let position = start.checked_add_signed(stride * *index as isize);
                position.is_some_and(|position| {
                    self.bit_locations[bit.index()] == Some(BitLocation { net, position })
                })
            };
            bits.iter().enumerate().take_while(continues_run).count()
        };
        let ascending_length = measure_run(1);
        let repeated_length = measure_run(0);
        let descending_length = measure_run(-1);

        if self.allows_loops
            && let Some(pattern) = WiringPattern::match_prefix(bits, &self.bit_locations)
            && pattern.len() > ascending_length.max(repeated_length).max(descending_length)
        {
            return (pattern.to_wire(&self.nets), pattern.len());
        }

        // The second bit continues at most one of the three runs.
        if repeated_length > 1 {
            let bit = self.build_slice(net, start, 1);
            let wire = WireExpr::Reshape(Reshape::Repeat, Box::new(bit), repeated_length.into());
            (wire, repeated_length)
        } else if descending_length > 1 {
            let slice = self.build_slice(net, start + 1 - descending_length, descending_length);
            (WireExpr::Reverse(Box::new(slice)), descending_length)
        } else {
            (
                self.build_slice(net, start, ascending_length),
                ascending_length,
            )
        }
    }

    /// Builds the expression for `length` bits of the net with index `net`, from position `low` upward.
    fn build_slice(&self, net: usize, low: usize, length: usize) -> WireExpr {
        let (name, width) = &self.nets[net];
        if length == *width {
            return WireExpr::Net(name.clone());
        }
        WireExpr::Slice {
            net: name.clone(),
            high: (low + length - 1).into(),
            low: (length > 1).then(|| low.into()),
        }
    }
}

/// Returns the last component of the hierarchical `name`, without digits and brackets: `word` for `row[3].word[7]`.
/// Returns `None` if at most one character remains.
fn get_name_stem(name: &str) -> Option<Name> {
    let last_component = name.rsplit('.').next()?;
    let letters: Name = last_component
        .chars()
        .filter(|character| !character.is_ascii_digit() && !"[]".contains(*character))
        .collect();
    let stem = letters.trim_end_matches('_');
    (stem.len() > 1).then(|| Name::new(stem))
}

/// Returns the expression for the longest constant prefix of `bits` that fits in one `number`, and the length of that
/// prefix. A first bit that is not constant is written as `0`.
fn match_constant_run(bits: &[Bit]) -> (WireExpr, usize) {
    let values: Vec<bool> = bits.iter().map_while(|bit| bit.as_constant()).collect();
    let sign_copy_count = values
        .iter()
        .skip(MAX_NUMBER_BITS)
        .take_while(|value| **value == values[MAX_NUMBER_BITS - 1])
        .count();
    let length = values.len().min(MAX_NUMBER_BITS) + sign_copy_count;
    if length <= 1 {
        return (WireExpr::Constant(bits[0] == Bit::ONE), 1);
    }

    // A constant whose two highest bits are set is shorter as a negative number.
    let has_leading_ones = values[length - 1] && values[length - 2];
    let is_negative =
        has_leading_ones || (length >= MAX_NUMBER_BITS && values[MAX_NUMBER_BITS - 1]);
    let value = values[..length]
        .iter()
        .rev()
        .fold(-i64::from(is_negative), |value, bit| {
            value << 1 | i64::from(*bit)
        });
    (
        WireExpr::Number {
            value: Expr::Int(value),
            width: length.into(),
        },
        length,
    )
}
