//! Joins the two circuits of a precedent on shared inputs, and finds the equivalence classes of their nets.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::aig::{Lit, Node, PatternGenerator};
use crate::base::JobControl;
use crate::ir::{
    Bit, BitLevelCircuit, BlackBoxKind, BlockId, BlockType, Circuit, CircuitBuilder, Direction, Net,
};
use crate::solver::SweptAig;
use crate::verify::{BitLiteral, compute_shaft_speeds};

/// The conflict limit of each SAT sweeping query. A missed equivalence only makes a residue larger.
const SWEEP_CONFLICT_LIMIT: u32 = 2000;
/// The number of clock cycles of random simulation that distinguish the nets of a sequential circuit.
const SIMULATED_CYCLES: usize = 96;
/// The bits of a circuit start with [`Bit::ZERO`] and [`Bit::ONE`].
const CONSTANT_BIT_COUNT: usize = 2;

/// Both circuits of a precedent, on shared inputs. Side 0 is `before`, and side 1 is `after`.
pub(super) struct JointCircuit {
    /// Structurally hashed, so that logic which is identical from the inputs onward occurs once. The last output port
    /// holds all output bits of side 1.
    pub circuit: Circuit,
    /// The output bits of each side.
    pub outputs: [Vec<Bit>; 2],
    /// The equivalence class of each bit. Classes are proved by SAT sweeping if the circuit has no boundary elements, and
    /// are otherwise conjectured from simulation.
    classes: Vec<Lit>,
    /// For the node of each class, the lowest-numbered bit of each side that is in that class or in its complement.
    representatives: FxHashMap<Node, [Option<Bit>; 2]>,
    pub bit_level: BitLevelCircuit,
    /// The index of the port that contains each input bit.
    input_port_indices: FxHashMap<Bit, usize>,
}

impl JointCircuit {
    /// `before` and `after` must have the same ports, in the same order.
    pub fn new([before, after]: [&Circuit; 2], control: &JobControl) -> Self {
        let (mut builder, inputs, output_wires) = CircuitBuilder::from_interface(before);
        let before_outputs = builder.inline_circuit(before, &inputs, None);
        let after_outputs = builder.inline_circuit(after, &inputs, None);
        builder
            .connect_bits(&output_wires, &before_outputs)
            .expect("the output wires have no driver yet");
        builder.add_output("", &after_outputs);
        let circuit = builder
            .build_circuit()
            .expect("two valid circuits on shared inputs form a valid circuit")
            .to_normalized();

        let output_bits = circuit.iter_output_bits().collect_vec();
        let (before_bits, after_bits) = output_bits.split_at(before_outputs.len());
        let outputs = [before_bits.to_vec(), after_bits.to_vec()];

        let bit_level = circuit.bit_blast();
        let classes = compute_bit_classes(&circuit, &bit_level, control);

        let mut representatives: FxHashMap<Node, [Option<Bit>; 2]> = FxHashMap::default();
        for (side, side_outputs) in outputs.iter().enumerate() {
            let blocks = circuit.collect_fanin_blocks(side_outputs);
            let cone_bits = blocks
                .iter()
                .flat_map(|block| circuit.get_block(*block).inputs)
                .chain(side_outputs);
            for bit in cone_bits.copied().chain(circuit.iter_input_bits()) {
                let class_node = classes[bit.index()].node();
                let representative = &mut representatives.entry(class_node).or_default()[side];
                *representative = Some(representative.map_or(bit, |previous| previous.min(bit)));
            }
        }

        let input_port_indices = circuit
            .ports()
            .iter()
            .enumerate()
            .filter(|(_, port)| port.direction == Direction::Input)
            .flat_map(|(index, port)| port.net.bits.iter().map(move |bit| (*bit, index)))
            .collect();
        Self {
            circuit,
            outputs,
            classes,
            representatives,
            bit_level,
            input_port_indices,
        }
    }

    /// Returns the net of the input port that contains `bit`.
    pub fn find_input_net(&self, bit: Bit) -> Option<&Net> {
        let port_index = *self.input_port_indices.get(&bit)?;
        Some(&self.circuit.ports()[port_index].net)
    }

    /// Returns `side` as a separate circuit, and the map from block ids in the joint circuit to those in the result.
    pub fn extract_side(&self, side: usize) -> (Circuit, FxHashMap<BlockId, BlockId>) {
        let blocks = Vec::from_iter(self.circuit.collect_fanin_blocks(&self.outputs[side]));

        // Bits are numbered with the constants first, then the inputs.
        let mut builder = CircuitBuilder::new(self.circuit.name().clone());
        let mut source_bits = vec![Bit::ZERO, Bit::ONE];
        for net in self.circuit.iter_inputs() {
            source_bits.extend(builder.add_input(net.name.clone(), net.width()));
        }
        builder.copy_clock(&self.circuit, &source_bits[CONSTANT_BIT_COUNT..]);
        let mut bit_map: FxHashMap<Bit, Bit> = self.circuit.iter_bits().zip(source_bits).collect();
        builder.copy_block_subset(&self.circuit, blocks.iter().copied(), &mut bit_map);

        let mut output_bits = self.outputs[side].iter().map(|bit| bit_map[bit]);
        let original_output_count = self.circuit.iter_outputs().count() - 1;
        for net in self.circuit.iter_outputs().take(original_output_count) {
            let bits = output_bits.by_ref().take(net.width()).collect_vec();
            builder.add_output(net.name.clone(), &bits);
        }

        let circuit = builder
            .build_circuit()
            .expect("a subcircuit has no combinational loops");
        let block_map = blocks
            .into_iter()
            .zip(circuit.iter_blocks().map(|block| block.id))
            .collect();
        (circuit, block_map)
    }

    pub fn get_class(&self, literal: impl Into<BitLiteral>) -> Lit {
        let literal = literal.into();
        self.classes[literal.bit.index()] ^ literal.inverted
    }

    /// Whether `bit` is not constant, and each side has a bit with the same function or its complement.
    pub fn is_common(&self, bit: Bit) -> bool {
        !self.get_class(bit).is_constant()
            && (0..2).all(|side| self.find_counterpart(bit, side).is_some())
    }

    /// Returns a literal of `side` that is equivalent to `bit`.
    pub fn find_counterpart(&self, bit: Bit, side: usize) -> Option<BitLiteral> {
        let class = self.get_class(bit);
        let representative = self.representatives.get(&class.node())?[side]?;
        Some(BitLiteral::from(representative) ^ (self.get_class(representative) != class))
    }
}

/// Whether `circuit` has black boxes without semantics, whose properties cannot be proved.
pub(super) fn has_uninterpreted_blocks(circuit: &Circuit) -> bool {
    circuit.block_types().iter().any(|block_type| {
        matches!(block_type, BlockType::BlackBox(black_box) if !matches!(black_box.nature, BlackBoxKind::Gears(_) | BlackBoxKind::DontCare))
    })
}

/// Returns the equivalence class of each bit of `circuit`, as a literal of `bit_level`.
fn compute_bit_classes(
    circuit: &Circuit,
    bit_level: &BitLevelCircuit,
    control: &JobControl,
) -> Vec<Lit> {
    let node_map = if bit_level.boundary_elements.is_empty() {
        SweptAig::from_aig(&bit_level.aig, SWEEP_CONFLICT_LIMIT, control).node_map
    } else {
        find_classes_by_simulation(bit_level)
    };
    let mut classes = bit_level
        .bit_literals
        .iter()
        .map(|lit| lit.map_through(&node_map))
        .collect_vec();

    // In a gear train, shafts with equal speeds are equivalent.
    if circuit.has_boundary()
        && let Some(speeds) = compute_shaft_speeds(circuit)
    {
        let mut class_by_speed = FxHashMap::default();
        for (class, speed) in classes.iter_mut().zip(speeds).skip(CONSTANT_BIT_COUNT) {
            *class = *class_by_speed.entry(speed).or_insert(*class);
        }
    }
    classes
}

/// Maps each node to the first node with the same signature, up to complement, in a random simulation from power-up.
fn find_classes_by_simulation(bit_level: &BitLevelCircuit) -> Vec<Lit> {
    let aig = &bit_level.aig;
    let port_input_count = bit_level.port_input_count();
    let mut patterns = PatternGenerator::new(0);

    let mut state: Vec<u64> = Vec::new();
    for element in &bit_level.boundary_elements {
        let starts_high = matches!(&element.block_type, BlockType::Register(register) if register.initial[0] == Some(true));
        let initial_word = if starts_high { u64::MAX } else { 0 };
        state.extend(std::iter::repeat_n(
            initial_word,
            element.block_type.output_bit_count(),
        ));
    }

    let mut signatures = vec![0; aig.node_count()];
    // Each node in the polarity that is 0 in the first pattern, so that complementary nodes get equal signatures.
    let mut normalized_literals = Vec::new();
    for _ in 0..SIMULATED_CYCLES {
        let inputs = patterns.generate_words(port_input_count);
        let mut values = Vec::new();
        // Black boxes act combinationally, so iterate to a fixed point before the clock edge.
        for _ in 0..=bit_level.boundary_elements.len() {
            values = aig.simulate_words(&[&inputs[..], &state].concat());
            let next_state = compute_next_state(bit_level, &values, SimulationPhase::Settle);
            if next_state == state {
                break;
            }
            state = next_state;
        }
        state = compute_next_state(bit_level, &values, SimulationPhase::ClockEdge);

        if normalized_literals.is_empty() {
            normalized_literals = aig
                .iter_nodes()
                .map(|node| node.to_lit() ^ (values[node.index()] & 1 == 1))
                .collect();
        }
        for (signature, lit) in signatures.iter_mut().zip(&normalized_literals) {
            *signature = FxBuildHasher.hash_one((*signature, lit.get_word(&values)));
        }
    }

    let mut first_by_signature: FxHashMap<u64, Lit> = FxHashMap::default();
    let mut node_map = Vec::with_capacity(signatures.len());
    for (signature, lit) in signatures.into_iter().zip(normalized_literals) {
        let first = *first_by_signature.entry(signature).or_insert(lit);
        node_map.push(first ^ lit.is_inverted());
    }
    node_map
}

#[derive(Clone, Copy)]
enum SimulationPhase {
    /// Registers hold their values.
    Settle,
    /// Registers load their data inputs.
    ClockEdge,
}

/// Computes the output words of the boundary elements from the node `values`. A black box is simulated as a hash of its
/// block type, output pin and inputs, so all blocks of one type compute the same function.
fn compute_next_state(
    bit_level: &BitLevelCircuit,
    values: &[u64],
    phase: SimulationPhase,
) -> Vec<u64> {
    let mut state = Vec::new();
    for (element, inputs, outputs) in bit_level.iter_boundary_pins() {
        let input_words: Vec<u64> = inputs.iter().map(|input| input.get_word(values)).collect();
        for (pin, output) in outputs.iter().enumerate() {
            state.push(match (&element.block_type, phase) {
                (BlockType::Register(_), SimulationPhase::ClockEdge) => input_words[0],
                (BlockType::Register(_), SimulationPhase::Settle) => values[output.index()],
                _ => FxBuildHasher.hash_one((&element.block_type, pin, &input_words)),
            });
        }
    }
    state
}
