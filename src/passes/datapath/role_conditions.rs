//! Checks the condition of a role rule at a match site: first by random simulation, and then by a proof over a growing
//! part of the site's transitive fanin.

use itertools::Itertools;

use crate::aig::{Lit, PatternGenerator};
use crate::base::JobControl;
use crate::ir::{Bit, BlockId, Circuit, CircuitBuilder};
use crate::verify::{Prover, RewriteStep, RuleInstance, SubcircuitBuilder};

/// Bounds the blocks of a step and its fanin context, and thereby the size of the condition's proof.
const MAX_CONTEXT_BLOCKS: usize = 400;
/// The number of 64-pattern simulation words that filter match sites before any proof.
const SIMULATION_ROUNDS: usize = 4;

pub(super) struct RoleConditionChecker<'a> {
    circuit: &'a Circuit,
    /// For each round, the simulation word of each bit of `circuit`.
    simulation_values: Vec<Vec<u64>>,
}

impl<'a> RoleConditionChecker<'a> {
    pub fn new(circuit: &'a Circuit) -> Self {
        let bit_level = circuit.bit_blast();
        let mut patterns = PatternGenerator::new(0);
        let mut simulation_values = Vec::with_capacity(SIMULATION_ROUNDS);
        for _ in 0..SIMULATION_ROUNDS {
            let input_words = patterns.generate_words(bit_level.aig.inputs().len());
            let node_words = bit_level.aig.simulate_words(&input_words);
            let bit_words = bit_level
                .bit_literals
                .iter()
                .map(|lit| lit.get_word(&node_words));
            simulation_values.push(bit_words.collect());
        }
        Self {
            circuit,
            simulation_values,
        }
    }

    /// Whether `condition` is 1 on the inputs of `step` for all simulated patterns.
    pub fn holds_in_simulation(&self, condition: &Circuit, step: &RewriteStep) -> bool {
        let aig = condition.bit_blast().aig;
        self.simulation_values.iter().all(|bit_words| {
            let input_words = step
                .inputs
                .iter()
                .map(|input| {
                    bit_words[input.bit.index()] ^ Lit::from_bool(input.inverted).inversion_mask()
                })
                .collect_vec();
            aig.outputs[0].get_word(&aig.simulate_words(&input_words)) == !0
        })
    }

    /// Extends `step` by one level of fanin blocks at a time until they imply `condition`. The extended step is an
    /// unconditional equivalence, so the derivation checker needs no support for roles. Returns `None` if the fanin is
    /// exhausted or exceeds `MAX_CONTEXT_BLOCKS`.
    pub fn extend_with_context(
        &self,
        instance: &RuleInstance,
        condition: &Circuit,
        step: &RewriteStep,
        prover: &Prover,
        control: &JobControl,
    ) -> Option<(RuleInstance, RewriteStep)> {
        let mut blocks = step.blocks.clone();
        while !self.prove_condition(condition, step, &blocks, prover, control) {
            let fanins = blocks
                .iter()
                .flat_map(|block| self.circuit.get_block(*block).inputs)
                .filter_map(|bit| self.circuit.get_driver(*bit))
                .filter(|block| !block.block_type.has_boundary())
                .map(|block| block.id);
            let extended_blocks = fanins
                .chain(blocks.iter().copied())
                .sorted()
                .dedup()
                .collect_vec();
            if extended_blocks.len() <= blocks.len() || extended_blocks.len() > MAX_CONTEXT_BLOCKS {
                return None;
            }
            blocks = extended_blocks;
        }

        let build_replacement = |subcircuit: &mut SubcircuitBuilder| {
            subcircuit.build_step_outputs(step, Some(&instance.to))
        };
        let (mut extended_instance, extended_step) = RewriteStep::from_replacement(
            &instance.rule,
            self.circuit,
            blocks,
            step.outputs.clone(),
            build_replacement,
        );
        extended_instance.direction = instance.direction;
        Some((extended_instance, extended_step))
    }

    /// Whether `condition` on the inputs of `step` is proved to be constant 1, given only the logic in `blocks`.
    fn prove_condition(
        &self,
        condition: &Circuit,
        step: &RewriteStep,
        blocks: &[BlockId],
        prover: &Prover,
        control: &JobControl,
    ) -> bool {
        let mut subcircuit = SubcircuitBuilder::new(
            self.circuit,
            blocks,
            step.inputs.iter().map(|input| input.bit),
        );
        let condition_output = subcircuit.build_step_outputs(step, Some(condition));
        let condition_in_context = subcircuit.into_circuit(&condition_output);

        let (mut builder, _, outputs) = CircuitBuilder::from_interface(&condition_in_context);
        builder
            .connect_bits(&outputs, &[Bit::ONE])
            .expect("the output has no driver yet");
        let Ok(constant_one) = builder.build_circuit() else {
            return false;
        };
        prover
            .prove_equivalence(&condition_in_context, &constant_one, control)
            .is_proved()
    }
}
