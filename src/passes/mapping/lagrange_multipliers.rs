//! Lagrangian relaxation of the delay constraint: each node has a multiplier, its area cost per unit of arrival time.
//! Without multipliers, the first nodes on a path would consume all its slack, however little area that saved.

use super::state::MappingState;
use crate::aig::{Lit, Node};

/// The multipliers of the outputs sum to this weight times the cover's area divided by its delay.
const DELAY_WEIGHT: f32 = 2.0;
/// In inverter delays. A path with this much slack has 1/e of the weight of the critical path.
const SOFTMAX_TEMPERATURE: f32 = 0.7;
/// The minimum weight of a new estimate in the moving average of a multiplier. Averaging damps oscillation.
const MIN_SMOOTHING_FACTOR: f32 = 0.3;

pub(super) struct LagrangeMultipliers {
    /// Indexed by node. Empty if all multipliers are zero.
    values: Vec<f32>,
    update_count: u32,
}

impl LagrangeMultipliers {
    pub const NONE: Self = Self {
        values: Vec::new(),
        update_count: 0,
    };

    #[inline]
    pub fn get_multiplier(&self, node: Node) -> f32 {
        self.values.get(node.index()).copied().unwrap_or(0.0)
    }

    /// Propagates the multipliers from the outputs to the inputs of the current cover. Each cell divides its
    /// multiplier among its fanins by a softmax of their arrival times, so that critical paths receive the most.
    pub fn update_multipliers(&mut self, state: &MappingState) {
        let aig = state.aig;
        let temperature = (SOFTMAX_TEMPERATURE * state.get_inverter_delay()).max(f32::MIN_POSITIVE);
        let distribute_multiplier =
            |multiplier: f32, fanin_delays: &[(Lit, f32)], lit_multipliers: &mut [f32]| {
                let get_arrival =
                    |(lit, delay): &(Lit, f32)| state.arrival_times[lit.index()] + delay;
                let latest_arrival = fanin_delays.iter().map(get_arrival).fold(0.0, f32::max);
                let compute_weight =
                    |fanin| ((get_arrival(fanin) - latest_arrival) / temperature).exp();
                let total_weight: f32 = fanin_delays.iter().map(compute_weight).sum();
                for fanin in fanin_delays {
                    lit_multipliers[fanin.0.index()] +=
                        multiplier * compute_weight(fanin) / total_weight;
                }
            };

        let mut lit_multipliers = vec![0.0; 2 * aig.node_count()];
        let mut node_estimates = vec![0.0_f32; aig.node_count()];
        let output_delays: Vec<_> = aig.outputs.iter().map(|output| (*output, 0.0)).collect();
        let total_multiplier =
            DELAY_WEIGHT * state.compute_area() as f32 / state.compute_delay().max(temperature);
        distribute_multiplier(total_multiplier, &output_delays, &mut lit_multipliers);

        for node in aig.iter_nodes().rev() {
            let mut mapped_estimate = None;
            for lit in state.get_lits_inverter_first(node) {
                if state.reference_counts[lit.index()] > 0 {
                    let multiplier = lit_multipliers[lit.index()];
                    mapped_estimate = Some(multiplier.max(mapped_estimate.unwrap_or(0.0)));
                    distribute_multiplier(
                        multiplier,
                        &state.get_fanin_delays(lit),
                        &mut lit_multipliers,
                    );
                }
            }

            // A node inside a cell may become a cell output later, so it inherits the largest estimate of its fanouts.
            let estimate = mapped_estimate.unwrap_or(node_estimates[node.index()]);
            node_estimates[node.index()] = estimate;
            for fanin in aig.get_fanins(node).into_iter().flatten() {
                let fanin_index = fanin.node().index();
                node_estimates[fanin_index] = node_estimates[fanin_index].max(estimate);
            }
        }

        self.update_count += 1;
        let smoothing_factor = MIN_SMOOTHING_FACTOR.max(1.0 / self.update_count as f32);
        self.values.resize(node_estimates.len(), 0.0);
        for (value, estimate) in self.values.iter_mut().zip(node_estimates) {
            *value += smoothing_factor * (estimate - *value);
        }
    }
}
