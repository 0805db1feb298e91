//! The script of high effort: rounds of simulated annealing. In each round one core restarts from the AND gates of the
//! best mapping so far, and the other continues on its cells.

use super::steps::{MappedAig, OptimizationScript, ScriptResult};
use crate::passes::logic::{AnnealingParams, DepthPolicy, FULL_ROUND, anneal_netlist};

/// With [`WORK_PER_ROUND`], this keeps high effort under a minute on two cores.
const MAX_ROUNDS: u64 = 4;
/// The work of each core in each round, in the units of SAT-based resubstitution: some four to ten seconds.
const WORK_PER_ROUND: f64 = 60e6;
/// A restart anneals gates and then cells, and gives the gates two thirds of its work.
const RESTART_GATE_WORK: f64 = WORK_PER_ROUND * 2.0 / 3.0;
const RESTART_CELL_WORK: f64 = WORK_PER_ROUND / 3.0;
/// A round that saves less than this fraction of the area has stalled.
const MIN_RELATIVE_GAIN: f64 = 0.001;
/// Each round has new seeds, so one stalled round does not end the search.
const MAX_STALLED_ROUNDS: usize = 2;
/// The initial temperature on AND gates, in halves of the smallest gate's area: high enough to leave the structure
/// that the AIG passes converged to.
const GATE_TEMPERATURE: f32 = 1.4;
/// The initial temperature on cells is lower, so that annealing refines the mapping and does not discard it.
const CELL_TEMPERATURE: f32 = 0.6;
/// Each round anneals three times, each with a seed of its own.
const SEEDS_PER_ROUND: u64 = 3;

impl OptimizationScript<'_> {
    pub fn run_annealing_rounds<'a>(&self, mut best: MappedAig<'a>) -> ScriptResult<'a> {
        let control = self.context.control;
        let mut stalled_round_count = 0;
        for round in 0..MAX_ROUNDS {
            if stalled_round_count == MAX_STALLED_ROUNDS || control.should_stop() {
                break;
            }
            control.report_progress("annealing", 0.5 + 0.4 * round as f32 / MAX_ROUNDS as f32);
            // Partitions add their indices to a seed, so these seeds differ in their upper halves.
            let [gate_seed, restart_seed, cell_seed] = [1, 2, 3].map(|index| {
                self.context
                    .params
                    .seed
                    .wrapping_add((SEEDS_PER_ROUND * round + index) << 32)
            });
            let (restarted, continued) = rayon::join(
                || {
                    self.anneal_cells(
                        self.anneal_gates(&best, gate_seed)?,
                        RESTART_CELL_WORK,
                        restart_seed,
                    )
                },
                || self.anneal_cells(best.clone(), WORK_PER_ROUND, cell_seed),
            );
            let previous_area = best.mapping.area;
            best = self.select_best([continued, restarted])?;
            if best.mapping.area >= previous_area * (1.0 - MIN_RELATIVE_GAIN) {
                stalled_round_count += 1;
            }
        }
        Ok(best)
    }

    /// Optimizes and anneals the AND gates of `start`, and maps them again.
    fn anneal_gates<'a>(&self, start: &MappedAig<'a>, seed: u64) -> ScriptResult<'a> {
        let depth_policy = if self.goal.is_timing_driven() {
            DepthPolicy::Preserve
        } else {
            DepthPolicy::Unconstrained
        };
        let params = AnnealingParams {
            initial_temperature: GATE_TEMPERATURE,
            work_limit: RESTART_GATE_WORK,
            seed,
        };
        let mut pipeline = start.pipeline.clone();
        self.run_passes(&mut pipeline, &FULL_ROUND, depth_policy)?;
        self.resubstitute_gates(&mut pipeline, depth_policy, |netlist, library, recorder| {
            anneal_netlist(netlist, library, &params, recorder, self.context.control)
        })?;
        self.map_pipeline(pipeline)
    }

    fn anneal_cells<'a>(
        &self,
        start: MappedAig<'a>,
        work_limit: f64,
        seed: u64,
    ) -> ScriptResult<'a> {
        let params = AnnealingParams {
            initial_temperature: CELL_TEMPERATURE,
            work_limit,
            seed,
        };
        self.resubstitute_cells(start, |netlist, library, recorder| {
            anneal_netlist(netlist, library, &params, recorder, self.context.control)
        })
    }
}
