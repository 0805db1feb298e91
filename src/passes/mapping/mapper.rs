//! Match selection. Each pass visits the nodes in topological order and selects a match for both phases, minimizing
//! arrival time, area flow (Manohararajah, Brown and Vranesic, 2004) or exact area within the required times.

use std::ops::Range;

use super::lagrange_multipliers::LagrangeMultipliers;
use super::state::{EPSILON, LiteralDriver, MappingState, NodeMatch};
use crate::aig::{Lit, Node};

/// Area flow can double at each level. This cap keeps it finite, because an infinite cost means "no match".
const MAX_AREA_FLOW: f32 = 1e30;
/// The initial reference estimate of a hinted literal, large enough to make its area flow negligible.
const SHARED_REFERENCE_ESTIMATE: f32 = 1000.0;
/// The relative tolerance on arrival times, whose rounding error grows with their magnitude.
const RELATIVE_TIME_TOLERANCE: f32 = 1e-6;

/// The objective of a pass.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MappingMetric {
    ArrivalTime,
    /// The area of a match plus the area flows of its fanins, which estimates sharing before the cover is known.
    AreaFlow,
    /// The area that a match adds to the current cover.
    ExactArea,
}

#[derive(Clone, Copy)]
struct EvaluatedMatch {
    node_match: NodeMatch,
    area_cost: f32,
    arrival: f32,
    /// `area_cost` plus `arrival` times the node's Lagrange multiplier.
    total_cost: f32,
}

impl EvaluatedMatch {
    const NONE: Self = Self {
        node_match: NodeMatch::UNMAPPED,
        area_cost: f32::INFINITY,
        arrival: f32::INFINITY,
        total_cost: f32::INFINITY,
    };

    /// Returns the primary cost under `metric`, and the tie-breaker.
    fn get_costs(&self, metric: MappingMetric) -> (f32, f32) {
        if metric == MappingMetric::ArrivalTime {
            (self.arrival, self.area_cost)
        } else {
            (self.total_cost, self.arrival)
        }
    }

    fn is_better_than(&self, other: &Self, metric: MappingMetric) -> bool {
        let (cost, tie_breaker) = self.get_costs(metric);
        let (other_cost, other_tie_breaker) = other.get_costs(metric);
        cost < other_cost - EPSILON
            || cost < other_cost + EPSILON && tie_breaker < other_tie_breaker
    }

    fn is_feasible(&self) -> bool {
        self.area_cost.is_finite()
    }
}

pub(super) struct TechnologyMapper<'a> {
    pub state: MappingState<'a>,
    /// The estimated reference count of each literal in the final cover: the divisor of its area flow.
    estimated_references: Vec<f32>,
    /// The outputs of all multi-output matches, as sorted `(node, match_index, output_index)` triples.
    multi_output_pins: Vec<(Node, u32, usize)>,
    rng: fastrand::Rng,
    pub multipliers: LagrangeMultipliers,
}

impl<'a> TechnologyMapper<'a> {
    pub fn new(state: MappingState<'a>, fanout_counts: &[u32], seed: u64) -> Self {
        let estimated_references = fanout_counts
            .iter()
            .flat_map(|count| [(*count).max(1) as f32; 2])
            .collect();

        let mut multi_output_pins = Vec::with_capacity(2 * state.multi_output_matches.len());
        for (match_index, cell_match) in state.multi_output_matches.iter().enumerate() {
            for (output_index, lit) in cell_match.output_lits.into_iter().enumerate() {
                multi_output_pins.push((lit.node(), match_index as u32, output_index));
            }
        }
        multi_output_pins.sort_unstable();

        Self {
            state,
            estimated_references,
            multi_output_pins,
            rng: fastrand::Rng::with_seed(seed),
            multipliers: LagrangeMultipliers::NONE,
        }
    }

    /// Assumes that `lit` will be in the cover anyway, so that it adds almost no area flow to its fanouts.
    pub fn mark_as_shared(&mut self, lit: Lit) {
        self.estimated_references[lit.index()] = SHARED_REFERENCE_ESTIMATE;
    }

    /// Selects the best matches of every node under `metric`, in topological order.
    pub fn run_pass(&mut self, metric: MappingMetric) {
        let mut pin_offset = 0;
        for node in self.state.aig.iter_nodes().skip(1) {
            let pin_count = self.multi_output_pins[pin_offset..]
                .iter()
                .take_while(|(pin_node, ..)| *pin_node == node)
                .count();
            let pin_range = pin_offset..pin_offset + pin_count;
            pin_offset = pin_range.end;

            if !self.state.matched_cuts.get_cut_range(node).is_empty() {
                if metric == MappingMetric::ExactArea {
                    self.match_by_exact_area(node, pin_range);
                } else {
                    self.match_by_estimate(node, pin_range, metric);
                }
            } else if metric != MappingMetric::ExactArea {
                // The complement of a primary input costs an inverter.
                let slot = (!node.to_lit()).index();
                self.state.area_flows[slot] =
                    self.state.node_matches[slot].area / self.estimated_references[slot];
            }
            self.state.update_arrival(node);
        }

        // An exact area pass maintains the reference counts incrementally.
        if metric != MappingMetric::ExactArea {
            self.state.recount_references();
            self.update_estimated_references();
        }
    }

    /// Moves each estimate a third of the distance to the reference count in the current cover.
    fn update_estimated_references(&mut self) {
        for (estimate, reference_count) in self
            .estimated_references
            .iter_mut()
            .zip(&self.state.reference_counts)
        {
            *estimate = ((2.0 * *estimate + *reference_count as f32) / 3.0).max(1.0);
        }
    }

    /// Returns, for each phase of `node`, the best cell that meets its required time. `pin_range` is the node's range
    /// in `multi_output_pins`.
    fn find_best_matches(
        &mut self,
        node: Node,
        pin_range: Range<usize>,
        metric: MappingMetric,
    ) -> [EvaluatedMatch; 2] {
        let matched_cuts = self.state.matched_cuts;
        let table = self.state.cell_table;
        let mut best_matches = [EvaluatedMatch::NONE; 2];

        for cut_index in matched_cuts.get_cut_range(node) {
            let cut = matched_cuts.get_cut(cut_index);
            for (phase, best) in best_matches.iter_mut().enumerate() {
                let lit = node.to_lit() ^ (phase == 1);
                let class_phase = phase ^ usize::from(cut.inverted);
                for &binding_index in &table.classes[cut.class_index as usize][class_phase] {
                    let binding = &table.bindings[binding_index as usize];
                    if metric == MappingMetric::ArrivalTime
                        || binding.area < best.total_cost + EPSILON
                    {
                        let driver = LiteralDriver::Cell {
                            cut_index,
                            binding_index,
                        };
                        let node_match = NodeMatch::from_cell(driver, cut, binding);
                        let arrival = self.state.compute_arrival(cut, binding);
                        self.evaluate_match(lit, node_match, arrival, metric, best);
                    }
                }
            }
        }

        for pin_index in pin_range {
            let (_, match_index, output_index) = self.multi_output_pins[pin_index];
            if metric != MappingMetric::ExactArea {
                self.update_multi_output_area_flow(match_index);
            }
            let lit =
                self.state.multi_output_matches[match_index as usize].output_lits[output_index];
            let node_match = self
                .state
                .create_output_pin_match(match_index, output_index);
            let arrival = self.compute_output_pin_arrival(&node_match);
            let best = &mut best_matches[usize::from(lit.is_inverted())];
            self.evaluate_match(lit, node_match, arrival, metric, best);
        }
        best_matches
    }

    /// Divides the area flow of a two-output cell between its outputs, but only if the cell saves area. Otherwise the
    /// halved cost would attract both nodes to a cell that is no better than two separate ones.
    #[inline]
    fn update_multi_output_area_flow(&mut self, match_index: u32) {
        let slot = self.state.get_multi_output_slot(match_index) as usize;
        let saves_area = self.state.multi_output_matches[match_index as usize].saves_area;
        let divisor = if saves_area { 2.0 } else { 1.0 };
        self.state.area_flows[slot] =
            self.compute_area_flow(&self.state.node_matches[slot]) / divisor;
    }

    #[inline]
    fn compute_output_pin_arrival(&self, pin_match: &NodeMatch) -> f32 {
        let (cut, binding) = self
            .state
            .get_cell_binding(pin_match.driver)
            .expect("a multi-output driver has a cell binding");
        self.state.compute_arrival(cut, binding)
    }

    /// Replaces `best` with `node_match` if that meets the required time of `lit` and is better under `metric`.
    #[inline]
    fn evaluate_match(
        &mut self,
        lit: Lit,
        node_match: NodeMatch,
        arrival: f32,
        metric: MappingMetric,
        best: &mut EvaluatedMatch,
    ) {
        if !self.meets_required_time(lit, arrival) {
            return;
        }

        let delay_cost = self.multipliers.get_multiplier(lit.node()) * arrival;
        let area_cost = match metric {
            MappingMetric::ExactArea => {
                let area_limit = best.total_cost - delay_cost + EPSILON;
                self.state.compute_exact_area(&[&node_match], area_limit)
            }
            MappingMetric::ArrivalTime | MappingMetric::AreaFlow => {
                self.compute_area_flow(&node_match)
            }
        };
        let candidate = EvaluatedMatch {
            node_match,
            area_cost,
            arrival,
            total_cost: area_cost + delay_cost,
        };
        if candidate.is_better_than(best, metric) {
            *best = candidate;
        }
    }

    #[inline]
    fn meets_required_time(&self, lit: Lit, arrival: f32) -> bool {
        arrival * (1.0 - RELATIVE_TIME_TOLERANCE)
            <= self.state.required_times[lit.index()] + EPSILON
    }

    #[inline]
    fn compute_area_flow(&self, node_match: &NodeMatch) -> f32 {
        let fanin_flows = node_match
            .fanins()
            .iter()
            .map(|fanin| self.state.area_flows[*fanin as usize]);
        node_match.area + fanin_flows.sum::<f32>()
    }

    /// Evaluates, for each phase of `node`, an inverter on the match of the opposite phase in `cell_matches`.
    fn evaluate_inverters(
        &self,
        node: Node,
        cell_matches: &[EvaluatedMatch; 2],
    ) -> [EvaluatedMatch; 2] {
        [0, 1].map(|phase| {
            let lit = node.to_lit() ^ (phase == 1);
            let opposite_match = &cell_matches[1 - phase];
            let arrival = opposite_match.arrival + self.state.get_inverter_delay();
            if !opposite_match.is_feasible() || !self.meets_required_time(lit, arrival) {
                return EvaluatedMatch::NONE;
            }

            let node_match = self.state.create_inverter_match(lit);
            let area_cost = opposite_match.area_cost + node_match.area;
            let total_cost = area_cost + self.multipliers.get_multiplier(node) * arrival;
            EvaluatedMatch {
                node_match,
                area_cost,
                arrival,
                total_cost,
            }
        })
    }

    /// Selects the matches of `node` by arrival time or area flow. Leaves the reference counts stale.
    fn match_by_estimate(&mut self, node: Node, pin_range: Range<usize>, metric: MappingMetric) {
        let mut matches = self.find_best_matches(node, pin_range, metric);
        let inverters = self.evaluate_inverters(node, &matches);
        // At most one phase may be driven by an inverter.
        if let Some(phase) =
            (0..2).find(|phase| inverters[*phase].is_better_than(&matches[*phase], metric))
        {
            matches[phase] = inverters[phase];
        }

        if matches.iter().all(EvaluatedMatch::is_feasible) {
            for (lit, selected) in [node.to_lit(), !node.to_lit()].into_iter().zip(matches) {
                let area_flow = selected.area_cost / self.estimated_references[lit.index()];
                self.state.node_matches[lit.index()] = selected.node_match;
                self.state.area_flows[lit.index()] = area_flow.min(MAX_AREA_FLOW);
            }
        }
    }

    fn match_by_exact_area(&mut self, node: Node, pin_range: Range<usize>) {
        let metric = MappingMetric::ExactArea;
        let (_, is_phase_used) = self.state.dereference_mffc(node);
        let mut matches = self.find_best_matches(node, pin_range, metric);
        let inverters = self.evaluate_inverters(node, &matches);

        // If both phases are used, a cell with an inverter competes against the combined area of two cells.
        if is_phase_used == [true; 2] && matches.iter().all(EvaluatedMatch::is_feasible) {
            let both_matches = [&matches[0].node_match, &matches[1].node_match];
            let combined_area = self.state.compute_exact_area(&both_matches, f32::INFINITY);
            let multiplier = self.multipliers.get_multiplier(node);
            for candidate in &mut matches {
                candidate.area_cost = combined_area;
                candidate.total_cost = combined_area + multiplier * candidate.arrival;
            }
        }

        let phases = if inverters[1].total_cost < inverters[0].total_cost {
            [1, 0]
        } else {
            [0, 1]
        };
        if let Some(phase) = phases
            .into_iter()
            .find(|phase| inverters[*phase].is_better_than(&matches[*phase], metric))
        {
            matches[phase] = inverters[phase];
        }

        self.state.restore_references();
        if matches.iter().all(EvaluatedMatch::is_feasible) {
            self.state
                .set_node_matches(node, matches.map(|selected| selected.node_match));
        }
    }

    /// Runs one step of simulated annealing on the two-output cells. Each move remaps both nodes of a multi-output cut,
    /// which a pass over single nodes cannot do; annealing is needed to find compatible polarities for adjacent cells.
    /// `temperature` is the scale of the area increase that a move is likely to be accepted with.
    pub fn run_multi_output_pass(&mut self, temperature: f32, has_required_time: bool) {
        let mut match_offset = 0;
        let mut stale_nodes = self.state.aig.iter_nodes().peekable();
        for (cut_index, cut) in self.state.matched_cuts.multi_output_cuts.iter().enumerate() {
            let match_count = self.state.multi_output_matches[match_offset..]
                .iter()
                .take_while(|cell_match| cell_match.cut_index == cut_index as u32)
                .count();
            let match_range = match_offset as u32..(match_offset + match_count) as u32;
            match_offset += match_count;

            if has_required_time {
                while let Some(node) = stale_nodes.next_if(|node| *node < cut.get_first_node()) {
                    self.state.update_arrival(node);
                }
            }
            self.match_multi_output(cut.lits.map(Lit::node), match_range, temperature);
        }

        if has_required_time {
            for node in stale_nodes {
                self.state.update_arrival(node);
            }
        }
    }

    /// Remaps both `nodes` to the multi-output match in `match_range` with the least perturbed cost, unless that cost
    /// exceeds their current area.
    fn match_multi_output(&mut self, nodes: [Node; 2], match_range: Range<u32>, temperature: f32) {
        // The later node is dereferenced first, because it may reference the earlier one.
        let output_order = if nodes[0] > nodes[1] { [0, 1] } else { [1, 0] };
        let mut freed_area = 0.0;
        let mut used_phases = [[false; 2]; 2];
        for output_index in output_order {
            let (mffc_area, is_phase_used) = self.state.dereference_mffc(nodes[output_index]);
            freed_area += mffc_area;
            used_phases[output_index] = is_phase_used;
        }
        if used_phases.contains(&[false; 2]) {
            self.state.restore_references();
            return;
        }

        let mut best_match = None;
        let mut best_cost = freed_area + EPSILON;
        for match_index in match_range {
            let output_lits = self.state.multi_output_matches[match_index as usize].output_lits;
            let pin_matches = [0, 1].map(|output_index| {
                self.state
                    .create_output_pin_match(match_index, output_index)
            });
            let mut cost = self
                .state
                .compute_exact_area(&[&pin_matches[0]], f32::INFINITY);
            for (output_index, lit) in output_lits.into_iter().enumerate() {
                let arrival = self.compute_output_pin_arrival(&pin_matches[output_index]);
                if used_phases[output_index][usize::from(!lit.is_inverted())] {
                    cost += self.state.create_inverter_match(!lit).area;
                }
                if !self.meets_required_time(lit, arrival)
                    || !self.meets_required_time(!lit, arrival + self.state.get_inverter_delay())
                {
                    cost = f32::INFINITY;
                }
            }

            // The Metropolis criterion, as negative noise on the cost of every new match. The noise also breaks ties
            // at random, so that the search moves across plateaus.
            let is_current =
                self.state.node_matches[output_lits[0].index()].driver == pin_matches[0].driver;
            if !is_current {
                cost += temperature * self.rng.f32().max(f32::MIN_POSITIVE).ln();
            }
            if cost <= best_cost {
                best_match = Some((output_lits, pin_matches));
                best_cost = cost;
            }
        }
        self.state.restore_references();

        let Some((output_lits, pin_matches)) = best_match else {
            return;
        };
        for (lit, pin_match) in output_lits.into_iter().zip(pin_matches) {
            let inverter = self.state.create_inverter_match(!lit);
            let matches = if lit.is_inverted() {
                [inverter, pin_match]
            } else {
                [pin_match, inverter]
            };
            self.state.set_node_matches(lit.node(), matches);
        }
    }
}
