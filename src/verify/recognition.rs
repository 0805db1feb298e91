//! The derivation stage from gates back to blocks: claims that literals of a bit-blasted circuit
//! are the pins of a block, their proofs, and the circuit that results.

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::adder_claims::AdderSource;
use super::assumptions::find_pairing_assumption;
use super::error::{CheckError, ensure_running, ensure_valid};
use super::product_machine::normalize_register_type;
use super::region::{BlockRegion, ProofMethod};
use super::verified::Verified;
use crate::aig::{Aig, Lit, Node, ShapeGraph};
use crate::base::{JobControl, Name};
use crate::ir::{
    Bit, BitLevelCircuit, BlockType, BoundaryElement, Circuit, CircuitBuilder, CircuitError, Gate,
    MAX_GATES, Net, Pin, Signal,
};

/// Bit-blasts a circuit, and replaces some of its gates with blocks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename = "Recognition")]
pub struct RecognitionStage {
    /// The fanins of additional AND gates, for block pins that have no node in the circuit. They
    /// are numbered after the nodes of its [`RecognitionGraph`].
    pub gates: Vec<[Lit; 2]>,
    pub claims: Vec<BlockClaim>,
}

/// The claim that a block of type `block_type` computes `outputs` from `inputs`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "Claim")]
pub struct BlockClaim {
    #[serde(rename = "kind")]
    pub block_type: BlockType,
    pub inputs: Vec<Lit>,
    /// An entry is `None` if the graph has no literal for that output of the block.
    pub outputs: Vec<Option<Lit>>,
    /// For each register bit within the block, its index in [`RecognitionGraph::elements`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub registers: Vec<usize>,
}

/// The bit-level form of a circuit whose literals a [`BlockClaim`] refers to.
#[derive(Clone)]
pub struct RecognitionGraph {
    pub shapes: ShapeGraph,
    pub elements: Vec<BoundaryInstance>,
    /// The literal of each bit of the circuit. It is unspecified for a bit that has no fanout.
    pub bit_literals: Vec<Lit>,
}

/// A register bit or a black box, with the literals on its pins.
#[derive(Clone)]
pub struct BoundaryInstance {
    pub element: BoundaryElement,
    pub inputs: Vec<Lit>,
    pub outputs: Vec<Lit>,
}

/// The origin of a block in an assembled circuit: the index of a claim, or an unclaimed AND gate.
#[derive(Clone, Copy, Debug)]
pub enum AssembledBlock {
    Claim(usize),
    Gate(Node),
}

impl RecognitionGraph {
    pub fn from_bit_level(bit_level: &BitLevelCircuit) -> Self {
        let shapes = ShapeGraph::from_aig(&bit_level.aig);
        let map_literals = |lits: &[Lit]| -> Vec<Lit> {
            lits.iter()
                .map(|lit| lit.map_through(&shapes.node_map))
                .collect()
        };
        let bit_literals = map_literals(&bit_level.bit_literals);
        let elements = bit_level
            .iter_boundary_pins()
            .map(|(element, inputs, outputs)| BoundaryInstance {
                element: element.clone(),
                inputs: map_literals(inputs),
                outputs: outputs
                    .iter()
                    .map(|node| shapes.node_map[node.index()])
                    .collect(),
            })
            .collect();
        Self {
            shapes,
            elements,
            bit_literals,
        }
    }

    pub fn get_aig(&self) -> &Aig {
        &self.shapes.aig
    }

    /// Builds a circuit with the ports of `source`, one block for each of `claims`, and gates for
    /// the remaining logic. It is equivalent to `source` if the claims hold. `get_name` supplies
    /// the instance names.
    pub fn assemble_circuit(
        &self,
        source: &Circuit,
        claims: &[&BlockClaim],
        get_name: impl Fn(AssembledBlock) -> Option<Name>,
    ) -> Result<Circuit, CircuitError> {
        let aig = self.get_aig();
        let (builder, inputs, outputs) = CircuitBuilder::from_interface(source);
        let mut assembler = CircuitAssembler::new(aig, builder, &inputs);

        // All outputs get wires first, because a block may read one that is added after it.
        let claimed_registers: FxHashSet<usize> = claims
            .iter()
            .flat_map(|claim| &claim.registers)
            .copied()
            .collect();
        let mut unclaimed_elements = Vec::new();
        for (index, instance) in self.elements.iter().enumerate() {
            if !claimed_registers.contains(&index) {
                let wires = assembler.reserve_outputs(instance.outputs.iter().copied().map(Some));
                unclaimed_elements.push((instance, wires));
            }
        }
        let claim_wires = claims
            .iter()
            .map(|claim| assembler.reserve_outputs(claim.outputs.iter().copied()))
            .collect_vec();

        for (index, (claim, wires)) in claims.iter().zip(claim_wires).enumerate() {
            assembler.add_block(&claim.block_type, &claim.inputs, &wires)?;
            if let Some(name) = get_name(AssembledBlock::Claim(index)) {
                assembler.builder.name_last_block(name);
            }
        }
        for (instance, wires) in unclaimed_elements {
            let BoundaryElement {
                block_type, name, ..
            } = &instance.element;
            assembler.add_block(block_type, &instance.inputs, &wires)?;
            if matches!(block_type, BlockType::Register(_)) {
                assembler.builder.add_label(Net::new(name.clone(), &wires));
            } else {
                assembler.builder.name_last_block(name.clone());
            }
        }

        let mut remaining_outputs = &aig.outputs[..];
        let mut output_bits = Vec::new();
        for net in source.iter_outputs() {
            let word = remaining_outputs
                .split_off(..net.width())
                .expect("the AIG has an output for each output port bit");
            output_bits.extend(assembler.map_word(word));
        }
        assembler.builder.connect_bits(&outputs, &output_bits)?;

        while let Some((node, wire)) = assembler.pending_gates.pop() {
            assembler.add_gate(node, wire)?;
            if let Some(name) = get_name(AssembledBlock::Gate(node)) {
                assembler.builder.name_last_block(name);
            }
        }

        // A named block already names its outputs as a word, so they get no labels from `source`.
        for (index, claim) in claims.iter().enumerate() {
            if claim.outputs.len() > 1 && get_name(AssembledBlock::Claim(index)).is_some() {
                for lit in claim.outputs.iter().flatten() {
                    assembler.bit_map[lit.index()] = None;
                }
            }
        }
        assembler.copy_labels(source, &self.bit_literals);
        assembler.builder.build_circuit()
    }
}

/// Builds a word-level circuit from an AIG, and creates only the gates that are read.
struct CircuitAssembler<'a> {
    aig: &'a Aig,
    builder: CircuitBuilder,
    /// The bit that carries each literal, indexed by literal.
    bit_map: Vec<Option<Bit>>,
    /// The gates that are read but not yet built, with the wires that they must drive.
    pending_gates: Vec<(Node, Bit)>,
}

impl<'a> CircuitAssembler<'a> {
    /// `inputs` are the bits of `builder` for the first inputs of `aig`.
    fn new(aig: &'a Aig, builder: CircuitBuilder, inputs: &[Bit]) -> Self {
        let mut bit_map = vec![None; 2 * aig.node_count()];
        bit_map[Lit::FALSE.index()] = Some(Bit::ZERO);
        bit_map[Lit::TRUE.index()] = Some(Bit::ONE);
        for (node, bit) in aig.inputs().iter().zip(inputs) {
            bit_map[node.to_lit().index()] = Some(*bit);
        }
        Self {
            aig,
            builder,
            bit_map,
            pending_gates: Vec::new(),
        }
    }

    fn is_mapped(&self, lit: Lit) -> bool {
        self.bit_map[lit.index()].is_some()
    }

    /// Creates a wire for each of a block's `outputs`. A wire carries its literal unless the
    /// literal's node is already mapped in either polarity.
    fn reserve_outputs(&mut self, outputs: impl Iterator<Item = Option<Lit>>) -> Signal {
        let mut wires = Signal::new();
        for output in outputs {
            let wire = self.builder.create_wire();
            if let Some(lit) = output
                && !self.is_mapped(lit)
                && !self.is_mapped(!lit)
            {
                self.bit_map[lit.index()] = Some(wire);
            }
            wires.push(wire);
        }
        wires
    }

    /// Returns the bits for the literals of `word`. Unmapped nodes are queued as gates, and the
    /// literals that are mapped only in the opposite polarity share one inverter block.
    fn map_word(&mut self, word: &[Lit]) -> Signal {
        for lit in word {
            if !self.is_mapped(*lit) && !self.is_mapped(!*lit) {
                let wire = self.builder.create_wire();
                self.bit_map[lit.node().to_lit().index()] = Some(wire);
                self.pending_gates.push((lit.node(), wire));
            }
        }

        let unmapped = word
            .iter()
            .copied()
            .filter(|lit| !self.is_mapped(*lit))
            .unique()
            .collect_vec();
        if !unmapped.is_empty() {
            let complements: Signal = unmapped
                .iter()
                .filter_map(|lit| self.bit_map[(!*lit).index()])
                .collect();
            let inverter_outputs = self.builder.create_gate(Gate::Not, &[&complements]);
            for (lit, bit) in unmapped.into_iter().zip(inverter_outputs) {
                self.bit_map[lit.index()] = Some(bit);
            }
        }

        word.iter()
            .filter_map(|lit| self.bit_map[lit.index()])
            .collect()
    }

    /// Adds a block that reads `inputs` and drives `wires`.
    fn add_block(
        &mut self,
        block_type: &BlockType,
        inputs: &[Lit],
        wires: &[Bit],
    ) -> Result<(), CircuitError> {
        let mut input_bits = Signal::new();
        for word in Pin::split_values(&block_type.get_input_pins(), inputs) {
            input_bits.extend(self.map_word(word));
        }
        let outputs = self.builder.add_block(block_type, &input_bits);
        self.builder.connect_bits(wires, &outputs)
    }

    /// Adds an AND or NOR gate for `node` that drives `wire`. If `node` is instead the state of a
    /// register inside a claimed block, `wire` stays undriven and the builder reports an error.
    fn add_gate(&mut self, node: Node, wire: Bit) -> Result<(), CircuitError> {
        match self.aig.get_fanins(node) {
            Some([a, b]) if a.is_inverted() && b.is_inverted() => {
                self.add_block(&BlockType::from_gate(Gate::Nor, 2), &[!a, !b], &[wire])
            }
            Some(fanins) => self.add_block(&BlockType::from_gate(Gate::And, 2), &fanins, &[wire]),
            None => Ok(()),
        }
    }

    /// Copies each label of `source` whose bits are all outputs of AND gates that are mapped.
    fn copy_labels(&mut self, source: &Circuit, bit_literals: &[Lit]) {
        for label in source.labels() {
            let mapped_bits: Option<Signal> = label
                .bits
                .iter()
                .map(|bit| bit_literals[bit.index()])
                .map(|lit| {
                    self.aig
                        .get_fanins(lit.node())
                        .and(self.bit_map[lit.index()])
                })
                .collect();
            if let Some(bits) = mapped_bits {
                self.builder.add_label(Net {
                    bits,
                    ..label.clone()
                });
            }
        }
    }
}

impl BlockClaim {
    /// Creates a claim without registers. `outputs` is truncated, or padded with `None`, to the
    /// output bit count of `block_type`.
    pub fn new(
        block_type: BlockType,
        inputs: Vec<Lit>,
        outputs: impl IntoIterator<Item = Option<Lit>>,
    ) -> Self {
        let outputs = outputs
            .into_iter()
            .chain(std::iter::repeat(None))
            .take(block_type.output_bit_count())
            .collect();
        Self {
            block_type,
            inputs,
            outputs,
            registers: Vec::new(),
        }
    }

    /// Bit-blasts `block_type` into the reference model that [`Self::prove_claim`] takes.
    pub fn build_model(block_type: &BlockType) -> BitLevelCircuit {
        Circuit::from_block_type(block_type)
            .bit_blast()
            .into_compacted()
    }

    /// Returns the literals of `graph` for the inputs and the outputs of the reference model. In
    /// each list the block's pins come first, followed by the pins of its registers.
    pub fn collect_literals(&self, graph: &RecognitionGraph) -> (Vec<Lit>, Vec<Option<Lit>>) {
        let registers = self.registers.iter().map(|index| &graph.elements[*index]);
        let register_outputs = registers.clone().flat_map(|register| &register.outputs);
        let register_inputs = registers
            .flat_map(|register| &register.inputs)
            .map(|lit| Some(*lit));

        let inputs = self
            .inputs
            .iter()
            .chain(register_outputs)
            .copied()
            .collect();
        let outputs = self
            .outputs
            .iter()
            .copied()
            .chain(register_inputs)
            .collect();
        (inputs, outputs)
    }

    /// Proves the claim against the reference `model`, and returns the method that succeeded.
    ///
    /// The proof is combinational. By induction, registers that have the same type, initial value
    /// and inputs hold the same value in every cycle.
    pub fn prove_claim(
        &self,
        graph: &RecognitionGraph,
        model: &BitLevelCircuit,
        adder_source: AdderSource,
        control: &JobControl,
    ) -> Option<Verified<ProofMethod>> {
        if !self.is_well_formed(graph, model) {
            return None;
        }

        let (inputs, outputs) = self.collect_literals(graph);
        let region = BlockRegion {
            block_type: &self.block_type,
            reference_aig: &model.aig,
            inputs: &inputs,
            outputs: &outputs,
        };
        let method = region.prove_equivalence(graph.get_aig(), adder_source, control)?;

        let paired_elements = self.registers.iter().zip(&model.boundary_elements);
        let assumptions = paired_elements.filter_map(|(index, expected)| {
            find_pairing_assumption(
                &graph.elements[*index].element.block_type,
                &expected.block_type,
            )
        });
        Some(Verified::new(method, assumptions.collect()))
    }

    /// Whether the pin counts match the block type, every literal is in `graph`, and each claimed
    /// register has the type of the corresponding boundary element of `model`.
    fn is_well_formed(&self, graph: &RecognitionGraph, model: &BitLevelCircuit) -> bool {
        let has_expected_type = |(index, expected): (&usize, &BoundaryElement)| {
            graph.elements.get(*index).is_some_and(|instance| {
                let actual_type = &instance.element.block_type;
                actual_type.input_bit_count() == expected.block_type.input_bit_count()
                    && normalize_register_type(actual_type)
                        == normalize_register_type(&expected.block_type)
            })
        };
        self.inputs.len() == self.block_type.input_bit_count()
            && self.outputs.len() == self.block_type.output_bit_count()
            && self
                .iter_pin_literals()
                .all(|lit| lit.node().index() < graph.get_aig().node_count())
            && self.registers.len() == model.boundary_elements.len()
            && self
                .registers
                .iter()
                .zip(&model.boundary_elements)
                .all(has_expected_type)
    }

    fn iter_pin_literals(&self) -> impl Iterator<Item = &Lit> {
        self.inputs.iter().chain(self.outputs.iter().flatten())
    }
}

impl RecognitionStage {
    /// Records `claims` with the gates that recognition added to `graph`, up to the last one that a
    /// claim uses. The added gates are the nodes from index `original_node_count` on.
    pub fn new(
        graph: &RecognitionGraph,
        original_node_count: usize,
        claims: Vec<BlockClaim>,
    ) -> Self {
        let last_node = claims
            .iter()
            .flat_map(BlockClaim::iter_pin_literals)
            .map(|lit| lit.node())
            .max()
            .unwrap_or_default();
        let gates = graph
            .get_aig()
            .iter_gates()
            .filter(|(node, _)| node.index() >= original_node_count && *node <= last_node)
            .map(|(_, fanins)| fanins)
            .collect();
        Self { gates, claims }
    }

    /// Proves every claim about `circuit`, and returns the circuit with the claimed blocks.
    pub(super) fn check_claims(
        &self,
        circuit: &Circuit,
        adder_source: AdderSource,
        control: &JobControl,
    ) -> Result<Verified<Circuit>, CheckError> {
        let mut graph = RecognitionGraph::from_bit_level(&circuit.bit_blast());
        for [a, b] in &self.gates {
            let aig = &mut graph.shapes.aig;
            ensure_valid(a.max(b).node().index() < aig.node_count(), || {
                "a gate reads a net that is not there".into()
            })?;
            aig.create_and(*a, *b);
        }

        let block_types = self
            .claims
            .iter()
            .map(|claim| &claim.block_type)
            .unique()
            .collect_vec();
        let is_within_gate_limit = block_types
            .iter()
            .all(|block_type| block_type.estimate_gate_count() <= MAX_GATES);
        ensure_valid(is_within_gate_limit, || "a block is too large".into())?;
        let has_distinct_registers = self
            .claims
            .iter()
            .flat_map(|claim| &claim.registers)
            .all_unique();
        ensure_valid(has_distinct_registers, || {
            "two blocks share a register".into()
        })?;

        let models: FxHashMap<&BlockType, BitLevelCircuit> = block_types
            .into_iter()
            .map(|block_type| (block_type, BlockClaim::build_model(block_type)))
            .collect();
        let prove_claim = |claim: &BlockClaim| {
            claim.prove_claim(&graph, &models[&claim.block_type], adder_source, control)
        };
        let proofs: Vec<_> = self.claims.par_iter().map(prove_claim).collect();
        ensure_running(control)?;

        let mut assumptions = BTreeSet::new();
        for (claim, proof) in self.claims.iter().zip(proofs) {
            let Some(proof) = proof else {
                return Err(CheckError::Invalid(format!(
                    "the gates that it calls {} are not proved to be one",
                    claim.block_type
                )));
            };
            assumptions.extend(proof.assumptions());
        }

        let blocks = graph
            .assemble_circuit(circuit, &self.claims.iter().collect_vec(), |_| None)
            .map_err(|error| CheckError::Invalid(error.to_string()))?;
        Ok(Verified::new(blocks, assumptions))
    }
}
