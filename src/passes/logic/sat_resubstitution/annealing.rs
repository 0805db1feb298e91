//! Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983), with SAT-based resubstitution as its move.

use super::{
    GateLibrary, GateNetlist, GatePassRecorder, ResubParams, SatResubstitution, Temperature,
    optimize_partitions,
};
use crate::base::JobControl;

/// Up to this many gates, a whole annealing becomes one derivation step, which SAT can still prove. Larger netlists
/// record each move as a step.
const MAX_SINGLE_STEP_GATES: usize = 1500;
/// A single-step annealing runs two passes for each gate, within these limits, so that a tiny netlist ends early.
const PASSES_PER_GATE: usize = 2;
const MIN_SINGLE_STEP_PASSES: usize = 10;
const MAX_SINGLE_STEP_PASSES: usize = 1000;
/// Bounds the size of the derivation where each move is recorded.
const MAX_RECORDED_PASSES: usize = 25;
/// Up to this many gates, the conflict limit of SAT calls stays at its maximum however many calls run out.
const MAX_FULL_SAT_BUDGET_GATES: usize = 6000;
/// Larger netlists are annealed in partitions, in parallel.
const MAX_PARTITION_GATES: usize = 60_000;

/// A linear cooling schedule, as a fraction of the initial temperature.
struct CoolingSchedule {
    start: f32,
    /// The fall over the whole annealing. The temperature stops at 0.
    fall: f32,
}

/// A single-step annealing keeps the best netlist that it has seen, so it need not end cold.
const SINGLE_STEP_COOLING: CoolingSchedule = CoolingSchedule {
    start: 1.0,
    fall: 0.75,
};
/// Recorded moves cannot be undone, so that annealing starts cooler and ends at 0.
const RECORDED_COOLING: CoolingSchedule = CoolingSchedule {
    start: 0.5,
    fall: 0.65,
};

pub struct AnnealingParams {
    /// In multiples of [`GateLibrary::get_unit_area`].
    pub initial_temperature: f32,
    /// The work of all partitions together, as `SatResubstitution::get_total_work` counts it.
    pub work_limit: f64,
    pub seed: u64,
}

/// Returns `netlist` after annealing, and appends the steps that lead to it to `recorder`.
pub fn anneal_netlist(
    netlist: &GateNetlist,
    library: &GateLibrary,
    params: &AnnealingParams,
    recorder: &mut GatePassRecorder,
    control: &JobControl,
) -> GateNetlist {
    let gate_count = netlist.gate_count();
    let is_single_step = gate_count <= MAX_SINGLE_STEP_GATES;
    let (max_passes, cooling) = if is_single_step {
        (
            (PASSES_PER_GATE * gate_count).clamp(MIN_SINGLE_STEP_PASSES, MAX_SINGLE_STEP_PASSES),
            SINGLE_STEP_COOLING,
        )
    } else {
        (MAX_RECORDED_PASSES, RECORDED_COOLING)
    };
    let mut resub_params = ResubParams::DEEP;
    if gate_count <= MAX_FULL_SAT_BUDGET_GATES {
        resub_params.min_budget_fraction = 1.0;
    }
    // A random offset moves the partition boundaries from one annealing to the next.
    let offset = fastrand::Rng::with_seed(params.seed).f32();

    optimize_partitions(
        netlist,
        (MAX_PARTITION_GATES, offset),
        library,
        recorder,
        |partition, index, recorder| {
            let mut resubstitution = SatResubstitution::new(
                partition,
                library,
                params.seed.wrapping_add(index),
                control,
            );
            let work_limit =
                params.work_limit * (partition.gate_count() + 1) as f64 / (gate_count + 1) as f64;
            let mut current = partition.clone();
            let mut best = partition.clone();
            let mut progress = 0.0_f32;
            let mut pass_count = 0;
            while progress < 1.0 && !control.should_stop() {
                let fraction = (cooling.start - cooling.fall * progress).max(0.0);
                let temperature = Temperature::Annealing(
                    params.initial_temperature * fraction * library.get_unit_area(),
                );
                let pass_recorder = (!is_single_step).then_some(&mut *recorder);
                current =
                    resubstitution.run_pass(&current, resub_params, temperature, pass_recorder);
                if !is_single_step || current.compute_area(library) <= best.compute_area(library) {
                    best.clone_from(&current);
                }
                pass_count += 1;
                let work_fraction = (resubstitution.get_total_work() as f64 / work_limit) as f32;
                progress = work_fraction.max(pass_count as f32 / max_passes as f32);
            }
            if is_single_step {
                recorder.record_replacement("anneal", partition, &mut best, library);
            }
            best
        },
    )
}
