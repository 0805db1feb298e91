//! The entry points of technology mapping, and the order of its passes: minimum delay, area flow, exact area.

use super::cell_table::CellTable;
use super::cover_extraction::{MappingResult, extract_cover};
use super::cut_matching::MatchedCuts;
use super::lagrange_multipliers::LagrangeMultipliers;
use super::mapper::{MappingMetric, TechnologyMapper};
use super::params::MappingParams;
use super::state::MappingState;
use crate::aig::{Aig, Lit};

/// Exact area recovery has converged when a round saves less than this fraction of the area.
const MIN_RELATIVE_GAIN: f64 = 0.0005;
/// Each round but the last anneals the two-output cells for this many steps, times `exact_area_rounds`.
const MULTI_OUTPUT_ANNEALING_STEPS: usize = 8;
/// The temperature from which each round cools linearly to zero, in inverter areas.
const INITIAL_TEMPERATURE: f32 = 0.6;
/// The most area flow passes of a mapping without a required time. They only provide a start for exact area recovery.
const MAX_UNCONSTRAINED_AREA_FLOW_PASSES: usize = 2;
/// The passes whose cost includes arrival times, weighted by the Lagrange multipliers.
const TIMING_DRIVEN_PASSES: [MappingMetric; 5] = [
    MappingMetric::AreaFlow,
    MappingMetric::AreaFlow,
    MappingMetric::AreaFlow,
    MappingMetric::AreaFlow,
    MappingMetric::ExactArea,
];

/// Maps `aig` to the cells of `table`, minimizing area subject to `params.required_time`.
pub fn map_aig(aig: &Aig, table: &CellTable, params: &MappingParams) -> MappingResult {
    map_aig_with_hints(aig, &[], table, params)
}

/// Like [`map_aig`], but biases the initial cover toward cells whose outputs are `hinted_lits`.
pub(crate) fn map_aig_with_hints(
    aig: &Aig,
    hinted_lits: &[Lit],
    table: &CellTable,
    params: &MappingParams,
) -> MappingResult {
    let fanout_counts = aig.count_fanouts();
    let matched_cuts = MatchedCuts::from_aig(aig, table, &fanout_counts);
    let state = MappingState::new(aig, table, &matched_cuts);
    let mut mapper = TechnologyMapper::new(state, &fanout_counts, params.seed);
    for &lit in hinted_lits {
        mapper.mark_as_shared(lit);
    }

    let required_time = match params.required_time {
        Some(requested_time) => {
            mapper.run_pass(MappingMetric::ArrivalTime);
            let relaxed_delay = mapper.state.compute_delay() * params.delay_relaxation;
            let required_time = relaxed_delay.max(requested_time as f32);
            run_timing_driven_passes(&mut mapper, required_time);
            Some(required_time)
        }
        None => {
            for _ in 0..params
                .exact_area_rounds
                .min(MAX_UNCONSTRAINED_AREA_FLOW_PASSES)
            {
                mapper.run_pass(MappingMetric::AreaFlow);
            }
            None
        }
    };
    recover_exact_area(&mut mapper, required_time, params.exact_area_rounds);

    let state = &mapper.state;
    MappingResult {
        cover: extract_cover(state),
        area: state.compute_area(),
        delay: state.compute_delay().into(),
    }
}

/// Returns the delay of a delay-optimal mapping of `aig`.
pub fn compute_min_delay(aig: &Aig, table: &CellTable) -> f64 {
    let fanout_counts = aig.count_fanouts();
    let matched_cuts = MatchedCuts::from_aig(aig, table, &fanout_counts);
    let state = MappingState::new(aig, table, &matched_cuts);
    let mut mapper = TechnologyMapper::new(state, &fanout_counts, 0);
    mapper.run_pass(MappingMetric::ArrivalTime);
    mapper.state.compute_delay().into()
}

/// Trades delay for area within `required_time`. Clears the multipliers afterward, so that later passes may use all
/// the remaining slack.
fn run_timing_driven_passes(mapper: &mut TechnologyMapper, required_time: f32) {
    for metric in TIMING_DRIVEN_PASSES {
        mapper.state.update_required_times(required_time);
        mapper.multipliers.update_multipliers(&mapper.state);
        mapper.run_pass(metric);
    }
    mapper.multipliers = LagrangeMultipliers::NONE;
}

/// Runs up to `round_count` rounds, each of which anneals the two-output cells and then runs an exact area pass.
fn recover_exact_area(
    mapper: &mut TechnologyMapper,
    required_time: Option<f32>,
    round_count: usize,
) {
    let table = mapper.state.cell_table;
    let inverter_area = table.get_inverter_binding().area;
    let has_multi_output_cuts = !mapper.state.matched_cuts.multi_output_cuts.is_empty();
    let update_required_times = |mapper: &mut TechnologyMapper| {
        if let Some(required_time) = required_time {
            mapper.state.update_required_times(required_time);
        }
    };

    for round in 0..round_count {
        if has_multi_output_cuts {
            let is_last_round = round + 1 == round_count;
            let step_count = if is_last_round {
                1
            } else {
                MULTI_OUTPUT_ANNEALING_STEPS * round_count
            };
            for step in (0..step_count).rev() {
                let temperature =
                    INITIAL_TEMPERATURE * inverter_area * step as f32 / step_count as f32;
                update_required_times(mapper);
                mapper.run_multi_output_pass(temperature, required_time.is_some());
            }
        }

        update_required_times(mapper);
        let previous_area = mapper.state.compute_area();
        mapper.run_pass(MappingMetric::ExactArea);
        if !has_multi_output_cuts
            && mapper.state.compute_area() > previous_area * (1.0 - MIN_RELATIVE_GAIN)
        {
            break;
        }
    }
}
