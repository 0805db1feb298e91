//! Repeats SAT-based resubstitution with no uphill moves, until its gain or its budget runs out.

use super::{
    GateLibrary, GateNetlist, GatePassRecorder, ResubParams, SatResubstitution, Temperature,
    optimize_partitions,
};
use crate::base::JobControl;

/// The work budget counts this many extra gates. A small netlist then converges, which takes less time than the
/// program's start-up.
const BUDGET_GATE_OFFSET: u64 = 300;

#[derive(Clone, Copy)]
pub struct DescentParams {
    temperature: Temperature,
    resub_params: ResubParams,
    max_passes: usize,
    /// A pass that saves less than this fraction of the area is the last.
    min_relative_gain: f64,
    /// A pass that ends with more than this much total work for each gate is the last.
    max_work_per_gate: u64,
    /// Partitions of at most this many gates are optimized independently, and in parallel.
    pub max_partition_gates: usize,
}

impl DescentParams {
    /// One pass on AND gates that takes only moves which save area. Its partitions are large, so that it finds
    /// equivalent nodes that are far apart.
    pub const GREEDY_GATES: Self = Self {
        temperature: Temperature::Greedy,
        resub_params: ResubParams::NORMAL,
        max_passes: 1,
        min_relative_gain: 0.0,
        max_work_per_gate: 0,
        max_partition_gates: 60_000,
    };

    /// Passes on AND gates that also take zero-gain moves, which open up gains for the next pass.
    pub const GATES: Self = Self {
        temperature: Temperature::Annealing(0.0),
        resub_params: ResubParams::NORMAL,
        max_passes: 8,
        min_relative_gain: 0.03,
        max_work_per_gate: 250,
        max_partition_gates: 20_000,
    };

    /// The same on mapped cells. Every gain here reaches the result, so smaller ones are worth a pass.
    pub const CELLS: Self = Self {
        max_passes: 6,
        min_relative_gain: 0.008,
        max_work_per_gate: 400,
        ..Self::GATES
    };

    /// For cells after ECO patching. Patches are made one at a time and leave much logic to share, so the search is
    /// wider and ends only on its budget.
    pub const PATCHED_CELLS: Self = Self {
        resub_params: ResubParams {
            max_divisors: 200,
            max_window_nodes: 60,
            ..ResubParams::NORMAL
        },
        max_passes: 20,
        min_relative_gain: f64::NEG_INFINITY,
        max_work_per_gate: 1000,
        ..Self::CELLS
    };
}

/// Returns `netlist` after the descent, and appends each move to `recorder`.
pub fn run_descent(
    netlist: &GateNetlist,
    library: &GateLibrary,
    params: &DescentParams,
    seed: u64,
    recorder: &mut GatePassRecorder,
    control: &JobControl,
) -> GateNetlist {
    optimize_partitions(
        netlist,
        (params.max_partition_gates, 0.0),
        library,
        recorder,
        |partition, index, recorder| {
            let mut resubstitution =
                SatResubstitution::new(partition, library, seed.wrapping_add(index), control);
            let work_limit =
                params.max_work_per_gate * (partition.gate_count() as u64 + BUDGET_GATE_OFFSET);
            let mut current = partition.clone();
            for _ in 0..params.max_passes {
                let previous_area = current.compute_area(library);
                current = resubstitution.run_pass(
                    &current,
                    params.resub_params,
                    params.temperature,
                    Some(recorder),
                );
                let has_converged = current.compute_area(library)
                    >= previous_area * (1.0 - params.min_relative_gain);
                if has_converged || resubstitution.get_total_work() > work_limit {
                    break;
                }
            }
            current
        },
    )
}
