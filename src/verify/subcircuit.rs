//! Extracts a subset of a circuit's blocks as a separate circuit, for proof, costing or learning.

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::apply::materialize_literals;
use super::bit_literal::BitLiteral;
use super::derivation::{RewriteStep, RuleDirection, RuleInstance};
use crate::ir::{Bit, BlockId, Circuit, CircuitBuilder, Signal};

/// A subcircuit under construction. It has a one-bit input for each bit that it reads from the rest
/// of the source circuit.
pub struct SubcircuitBuilder {
    pub builder: CircuitBuilder,
    /// Maps bits of the source circuit to bits of the subcircuit.
    bit_map: FxHashMap<Bit, Bit>,
}

impl SubcircuitBuilder {
    /// Copies `blocks` from `circuit`. The inputs for `leading_inputs` precede all other inputs.
    pub fn new(
        circuit: &Circuit,
        blocks: &[BlockId],
        leading_inputs: impl IntoIterator<Item = Bit>,
    ) -> Self {
        let mut builder = CircuitBuilder::new("excerpt");
        let block_set: FxHashSet<BlockId> = blocks.iter().copied().collect();
        let mut bit_map = FxHashMap::from_iter([(Bit::ZERO, Bit::ZERO), (Bit::ONE, Bit::ONE)]);

        let block_inputs = blocks
            .iter()
            .flat_map(|block| circuit.get_block(*block).inputs)
            .copied();
        for bit in leading_inputs.into_iter().chain(block_inputs) {
            let is_external = circuit
                .get_driver(bit)
                .is_none_or(|driver| !block_set.contains(&driver.id));
            if is_external {
                let input_number = bit_map.len();
                bit_map.entry(bit).or_insert_with(|| {
                    builder.add_input(format_compact!("in{input_number}"), 1)[0]
                });
            }
        }

        builder.copy_block_subset(circuit, blocks.iter().copied(), &mut bit_map);
        Self { builder, bit_map }
    }

    /// Returns the bits of the subcircuit for `literals` of the source circuit.
    pub fn map_literals(&mut self, literals: &[BitLiteral]) -> Signal {
        let mapped_literals = literals.iter().map(|literal| BitLiteral {
            bit: self.bit_map[&literal.bit],
            ..*literal
        });
        materialize_literals(&mut self.builder, mapped_literals)
    }

    /// Returns the input bits of the subcircuit, in order.
    pub fn list_input_bits(&self) -> Signal {
        self.builder
            .ports
            .iter()
            .map(|(port, _)| port.net.bits[0])
            .collect()
    }

    /// Returns the outputs of `step` as `rule_side` computes them from the step's inputs or, if
    /// `rule_side` is `None`, as the copied blocks compute them.
    pub fn build_step_outputs(
        &mut self,
        step: &RewriteStep,
        rule_side: Option<&Circuit>,
    ) -> Signal {
        let Some(rule_side) = rule_side else {
            return self.map_literals(&step.outputs);
        };
        let inputs = self.map_literals(&step.inputs);
        self.builder.inline_circuit(rule_side, &inputs, None)
    }

    pub fn into_circuit(mut self, outputs: &[Bit]) -> Circuit {
        self.builder.add_output("out", outputs);
        self.builder
            .build_circuit()
            .expect("a subcircuit of a valid circuit has no combinational loop")
            .to_normalized()
    }
}

impl RewriteStep {
    /// Creates a step and its instance for a rewrite that is in no library. `build_replacement`
    /// recomputes `outputs` from the inputs of `blocks`, and `rule` names the instance.
    pub fn from_replacement(
        rule: &str,
        circuit: &Circuit,
        mut blocks: Vec<BlockId>,
        outputs: Vec<BitLiteral>,
        build_replacement: impl FnOnce(&mut SubcircuitBuilder) -> Signal,
    ) -> (RuleInstance, Self) {
        blocks.sort_unstable();
        let is_internal = |bit: &Bit| {
            circuit
                .get_driver(*bit)
                .is_some_and(|driver| blocks.binary_search(&driver.id).is_ok())
        };
        let inputs = blocks
            .iter()
            .flat_map(|block| circuit.get_block(*block).inputs)
            .copied()
            .filter(|bit| bit.as_constant().is_none() && !is_internal(bit))
            .unique()
            .map(BitLiteral::from)
            .collect();

        let mut from_builder = SubcircuitBuilder::new(circuit, &blocks, []);
        let mut to_builder = SubcircuitBuilder::new(circuit, &blocks, []);
        let from_outputs = from_builder.map_literals(&outputs);
        let to_outputs = build_replacement(&mut to_builder);

        let instance = RuleInstance {
            rule: rule.into(),
            direction: RuleDirection::Forward,
            parameters: Vec::new(),
            from: from_builder.into_circuit(&from_outputs),
            to: to_builder.into_circuit(&to_outputs),
            only_refines: false,
        };
        let step = Self {
            instance: 0,
            blocks,
            inputs,
            outputs,
        };
        (instance, step)
    }

    /// Returns two circuits with identical ports: the blocks of this step, and `rule_side` applied
    /// to the step's inputs.
    pub fn extract_regions(&self, circuit: &Circuit, rule_side: &Circuit) -> [Circuit; 2] {
        [None, Some(rule_side)].map(|rule_side| {
            let input_bits = self.inputs.iter().map(|literal| literal.bit);
            let mut subcircuit = SubcircuitBuilder::new(circuit, &self.blocks, input_bits);
            let outputs = subcircuit.build_step_outputs(self, rule_side);
            subcircuit.into_circuit(&outputs)
        })
    }
}
