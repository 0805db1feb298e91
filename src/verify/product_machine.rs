//! Combines two circuits into one AIG with shared inputs: with their registers paired by a
//! correspondence, or with separate registers.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::port_map::PortMap;
use crate::aig::{Aig, Lit};
use crate::ir::{BitLevelCircuit, BlockType, Clocking, Level, Register};

/// A boundary element with the miter's literals on its pins.
struct MiterElement<'a> {
    name: &'a str,
    block_type: &'a BlockType,
    inputs: Vec<Lit>,
    outputs: Vec<Lit>,
}

/// Two circuits in one AIG, whose first inputs are the input ports of the first circuit.
pub(super) struct SequentialMiter<'a> {
    pub aig: Aig,
    /// The corresponding outputs of the two circuits, in the order of the first.
    pub output_pairs: Vec<(Lit, Lit)>,
    /// The number of AIG inputs that are ports. The others are outputs of boundary elements.
    pub port_count: usize,
    elements: [Vec<MiterElement<'a>>; 2],
}

/// A one-bit register of a miter, with an explicit clock and active-high controls.
#[derive(Clone, Copy)]
pub(super) struct StorageBit<'a> {
    pub name: &'a str,
    pub is_in_specification: bool,
    pub initial: Option<bool>,
    pub is_latch: bool,
    pub reset_value: bool,
    pub output: Lit,
    pub data: Lit,
    /// A flip-flop loads when this rises, and a latch is open while it is true.
    pub clock: Lit,
    pub enable: Lit,
    pub reset: Lit,
    /// Forces the complement of `reset_value` while `reset` is false.
    pub set: Lit,
}

impl StorageBit<'_> {
    /// Returns the same register in a copy of the miter, where `node_map` holds the literal of each node.
    pub fn map_through(&self, node_map: &[Lit]) -> Self {
        Self {
            output: self.output.map_through(node_map),
            data: self.data.map_through(node_map),
            clock: self.clock.map_through(node_map),
            enable: self.enable.map_through(node_map),
            reset: self.reset.map_through(node_map),
            set: self.set.map_through(node_map),
            ..*self
        }
    }
}

/// Lists the candidate register correspondences, by name and by position, in which paired elements
/// have equal types. Each maps the boundary elements of `second` to indices of those of `first`.
pub(super) fn list_register_pairings([first, second]: [&BitLevelCircuit; 2]) -> Vec<Vec<usize>> {
    if first.boundary_elements.len() != second.boundary_elements.len() {
        return Vec::new();
    }

    let mut indices_by_name: FxHashMap<&str, VecDeque<usize>> = FxHashMap::default();
    for (index, element) in first.boundary_elements.iter().enumerate() {
        indices_by_name
            .entry(&element.name)
            .or_default()
            .push_back(index);
    }
    let by_name: Option<Vec<usize>> = second
        .boundary_elements
        .iter()
        .map(|element| indices_by_name.get_mut(element.name.as_str())?.pop_front())
        .collect();
    let by_position = (0..first.boundary_elements.len()).collect();

    let has_equal_types = |partners: &Vec<usize>| {
        partners
            .iter()
            .zip(&second.boundary_elements)
            .all(|(partner, element)| {
                normalize_register_type(&first.boundary_elements[*partner].block_type)
                    == normalize_register_type(&element.block_type)
            })
    };
    by_name
        .into_iter()
        .chain([by_position])
        .filter(has_equal_types)
        .dedup()
        .collect()
}

/// Returns the form of `block_type` in which registers are compared. An unknown initial value becomes 0.
pub fn normalize_register_type(block_type: &BlockType) -> BlockType {
    let BlockType::Register(register) = block_type else {
        return block_type.clone();
    };

    let initial = register
        .initial
        .iter()
        .map(|bit| bit.or(Some(false)))
        .collect();
    BlockType::from_register(Register {
        initial,
        ..(**register).clone()
    })
}

impl<'a> SequentialMiter<'a> {
    /// `bit_levels` are the bit-blasted `circuits`. If `partners` gives a register correspondence,
    /// paired boundary elements share their output literals; otherwise each has its own.
    pub fn new(
        bit_levels: [&'a BitLevelCircuit; 2],
        ports: &PortMap,
        partners: Option<&[usize]>,
    ) -> Self {
        let [first, second] = bit_levels;
        let mut aig = Aig::with_capacity(first.aig.node_count() + second.aig.node_count());
        let mut first_inputs = aig.add_inputs(first.port_input_count());
        let mut second_inputs = Vec::with_capacity(second.aig.inputs().len());
        for partner in &ports.inputs {
            second_inputs.push(match partner {
                Some(index) => first_inputs[*index],
                None => aig.add_input(),
            });
        }
        let port_count = aig.inputs().len();

        first_inputs.extend(aig.add_inputs(first.aig.inputs().len() - first.port_input_count()));
        let (first_outputs, first_elements) = Self::add_circuit(&mut aig, first, &first_inputs);

        if let Some(partners) = partners {
            for partner in partners {
                second_inputs.extend(&first_elements[*partner].outputs);
            }
        } else {
            second_inputs.extend(aig.add_inputs(second.aig.inputs().len() - ports.inputs.len()));
        }
        let (second_outputs, second_elements) = Self::add_circuit(&mut aig, second, &second_inputs);

        let mut output_pairs = first_outputs
            .iter()
            .map(|output| (*output, *output))
            .collect_vec();
        for (partner, output) in ports.outputs.iter().zip(second_outputs) {
            output_pairs[*partner].1 = output;
        }

        Self {
            aig,
            output_pairs,
            port_count,
            elements: [first_elements, second_elements],
        }
    }

    /// Appends `bit_level` to `aig` on `inputs`, and returns its port outputs and boundary
    /// elements.
    fn add_circuit(
        aig: &mut Aig,
        bit_level: &'a BitLevelCircuit,
        inputs: &[Lit],
    ) -> (Vec<Lit>, Vec<MiterElement<'a>>) {
        let node_map = aig.append_aig(&bit_level.aig, inputs);
        let map_literals =
            |lits: &[Lit]| lits.iter().map(|lit| lit.map_through(&node_map)).collect();
        let port_outputs = map_literals(&bit_level.aig.outputs[..bit_level.port_output_count()]);
        let elements = bit_level
            .iter_boundary_pins()
            .map(|(element, inputs, outputs)| MiterElement {
                name: &element.name,
                block_type: &element.block_type,
                inputs: map_literals(inputs),
                outputs: outputs.iter().map(|node| node_map[node.index()]).collect(),
            })
            .collect();
        (port_outputs, elements)
    }

    /// Iterates over the boundary elements of both circuits, with `None` for each non-register.
    fn iter_registers(&self) -> impl Iterator<Item = Option<(&Register, &MiterElement<'a>)>> {
        self.elements
            .iter()
            .flatten()
            .map(|element| match element.block_type {
                BlockType::Register(register) => Some((&**register, element)),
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
    }

    /// Returns the index of the port that `lit` is, in either polarity.
    pub fn find_port(&self, lit: Lit) -> Option<usize> {
        self.aig.inputs()[..self.port_count]
            .binary_search(&lit.node())
            .ok()
    }

    /// Returns the pairs of input pins that must be equal for the elements that `partners` pairs to
    /// keep equal outputs.
    pub fn collect_proof_obligations(&self, partners: &[usize]) -> Vec<(Lit, Lit)> {
        let mut pairs = Vec::new();
        for (partner, element) in partners.iter().zip(&self.elements[1]) {
            let partner_pins = self.elements[0][*partner].inputs.iter().copied();
            pairs.extend(partner_pins.zip_eq(element.inputs.iter().copied()));
        }
        pairs
    }

    /// Returns the registers of the first circuit and then of the second, or `None` if there is a black box.
    pub fn list_storage_bits(&self) -> Option<Vec<StorageBit<'a>>> {
        let to_active_high =
            |pin: Option<Lit>, level: Option<Level>| Some(pin? ^ (level? == Level::Low));
        let mut bits = Vec::new();
        for (index, entry) in self.iter_registers().enumerate() {
            let (register, element) = entry?;
            let side = usize::from(index >= self.elements[0].len());
            let [_, enable, reset, set] = register.get_controls(&element.inputs);
            let (clock_level, is_latch) = match register.clocking {
                Clocking::Edge(level) => (level, false),
                Clocking::Latch(level) => (level, true),
            };
            bits.push(StorageBit {
                name: element.name,
                is_in_specification: side == 0,
                initial: register.initial[0],
                is_latch,
                reset_value: register.reset.as_ref().is_some_and(|reset| reset.value[0]),
                output: element.outputs[0],
                data: element.inputs[0],
                clock: register.get_clock(&element.inputs) ^ (clock_level == Level::Low),
                enable: to_active_high(enable, register.enable).unwrap_or(Lit::TRUE),
                reset: to_active_high(reset, register.reset.as_ref().map(|reset| reset.active))
                    .unwrap_or(Lit::FALSE),
                set: to_active_high(set, register.set).unwrap_or(Lit::FALSE),
            });
        }
        Some(bits)
    }
}
