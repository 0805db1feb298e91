//! The condition under which a rewrite of uninitialized registers refines the whole circuit.
//!
//! The proof of a step selects the power-up values of the uninitialized registers that it replaces. That selection is
//! free only if nothing else can observe those registers once the step is applied.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::assumptions::has_uninitialized_register;
use super::derivation::RewriteStep;
use crate::ir::{Bit, Circuit};

impl RewriteStep {
    /// Returns the bits of this step's blocks that depend on one of its uninitialized registers, except for the step's
    /// outputs, which the rewrite replaces.
    fn collect_private_bits(&self, circuit: &Circuit) -> FxHashSet<Bit> {
        let mut bits = FxHashSet::default();
        loop {
            let previous_count = bits.len();
            for block in self.blocks.iter().map(|id| circuit.get_block(*id)) {
                if has_uninitialized_register(block.block_type)
                    || block.block_type.has_dont_care()
                    || block.inputs.iter().any(|bit| bits.contains(bit))
                {
                    bits.extend(block.iter_outputs());
                }
            }
            if bits.len() == previous_count {
                break;
            }
        }
        for output in &self.outputs {
            bits.remove(&output.bit);
        }
        bits
    }

    /// Returns whether a port or a block outside this step observes an uninitialized register inside it, other than
    /// through the step's outputs. `fanout_counts` has the number of readers of each bit of `circuit`.
    pub fn shares_uninitialized_state(&self, circuit: &Circuit, fanout_counts: &[u32]) -> bool {
        let private_bits = self.collect_private_bits(circuit);
        if private_bits.is_empty() {
            return false;
        }
        let internal_fanout_counts = self
            .blocks
            .iter()
            .flat_map(|block| circuit.get_block(*block).inputs)
            .counts();
        private_bits.iter().any(|bit| {
            fanout_counts[bit.index()] as usize
                > internal_fanout_counts.get(bit).copied().unwrap_or(0)
        })
    }
}
