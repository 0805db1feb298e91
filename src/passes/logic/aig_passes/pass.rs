//! The list of AIG passes, their dispatch, and the standard pass sequences.

use super::balance::balance_aig;
use super::cut_rewriting::rewrite_cuts;
use super::params::{DepthPolicy, GainPolicy, PassParams};
use super::partition::run_partitioned;
use super::resubstitution::resubstitute_aig;
use super::sop_balancing::balance_sop;
use crate::aig::Aig;
use crate::rules::{Grammar, GrammarError};
use crate::verify::GatePass;

/// Larger AIGs are partitioned for parallelism and cache locality, unless depth must be preserved.
const MAX_PARTITION_GATES: usize = 30_000;
/// The truth table size, in 64-bit words, of a resubstitution window of 8 leaves.
const SMALL_WINDOW_WORDS: usize = 4;
/// The gates that one resubstitution in a small window may add; bounds the formula search.
const SMALL_WINDOW_MAX_NEW_GATES: i32 = 2;
/// The truth table size, in 64-bit words, of a resubstitution window of 10 leaves.
const LARGE_WINDOW_WORDS: usize = 16;
/// The gates that one resubstitution in a large window may add; bounds the formula search.
const LARGE_WINDOW_MAX_NEW_GATES: i32 = 3;

#[derive(Clone, Copy, Debug)]
pub enum AigPass {
    Balance,
    BalanceSop,
    Rewrite(GainPolicy),
    /// Resubstitution in windows of 8 leaves.
    Resubstitute(GainPolicy),
    /// Resubstitution in windows of 10 leaves, with positive gain only.
    ResubstituteLargeWindow,
}

/// One round of area optimization.
pub(crate) const FULL_ROUND: [AigPass; 6] = [
    AigPass::Resubstitute(GainPolicy::PositiveGain),
    AigPass::Rewrite(GainPolicy::PositiveGain),
    AigPass::Balance,
    AigPass::Resubstitute(GainPolicy::AllowZeroGain),
    AigPass::Rewrite(GainPolicy::AllowZeroGain),
    AigPass::ResubstituteLargeWindow,
];

/// [`FULL_ROUND`] without balancing and zero-gain resubstitution, which restructure the most.
pub(crate) const CONSERVATIVE_ROUND: [AigPass; 4] = [
    AigPass::Resubstitute(GainPolicy::PositiveGain),
    AigPass::Rewrite(GainPolicy::PositiveGain),
    AigPass::Rewrite(GainPolicy::AllowZeroGain),
    AigPass::ResubstituteLargeWindow,
];

impl AigPass {
    /// Returns the replacement steps of this pass on `aig`. `grammar` supplies the rewriting rules.
    pub fn run_pass(
        self,
        aig: &Aig,
        grammar: &Grammar,
        depth_policy: DepthPolicy,
    ) -> Result<GatePass, GrammarError> {
        match depth_policy {
            DepthPolicy::Unconstrained => run_partitioned(aig, MAX_PARTITION_GATES, |partition| {
                self.run_unpartitioned(partition, grammar, depth_policy)
            }),
            // Levels within a partition do not reflect the depth of the paths through it.
            DepthPolicy::Preserve => self.run_unpartitioned(aig, grammar, depth_policy),
        }
    }

    fn run_unpartitioned(
        self,
        aig: &Aig,
        grammar: &Grammar,
        depth_policy: DepthPolicy,
    ) -> Result<GatePass, GrammarError> {
        Ok(match self {
            Self::Balance => balance_aig(aig),
            Self::BalanceSop => balance_sop(aig),
            Self::Rewrite(gain_policy) => {
                let params = PassParams::new(gain_policy, depth_policy);
                rewrite_cuts(aig, grammar, grammar.function_index()?, &params)
            }
            Self::Resubstitute(gain_policy) => {
                let params = PassParams::new(gain_policy, depth_policy);
                resubstitute_aig::<SMALL_WINDOW_WORDS>(aig, SMALL_WINDOW_MAX_NEW_GATES, &params)
            }
            Self::ResubstituteLargeWindow => {
                let params = PassParams::new(GainPolicy::PositiveGain, depth_policy);
                resubstitute_aig::<LARGE_WINDOW_WORDS>(aig, LARGE_WINDOW_MAX_NEW_GATES, &params)
            }
        })
    }
}
