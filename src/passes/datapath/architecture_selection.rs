//! Timing-driven architecture selection: greedily chooses an architecture for each block of a circuit, so that only
//! timing-critical blocks get fast, large ones.

use std::cmp::Reverse;

use itertools::Itertools;

use super::refine::{ArchitectureChoice, AreaDelay, Refiner, bit_blast_architectures};
use crate::base::JobControl;
use crate::ir::Circuit;
use crate::passes::mapping::compute_min_delay;
use crate::rules::GrammarError;
use crate::timing::{Objective, OptimizationGoal};
use crate::verify::Refinement;

/// If a block type has more instances than this, they are treated as the rows of an array and share one architecture.
const MAX_UNGROUPED_BLOCKS: usize = 8;
/// Delays that differ by less than this are treated as equal.
const DELAY_EPSILON: f64 = 0.002;

pub struct SelectionParams {
    pub goal: OptimizationGoal,
    /// The total number of AIG nodes that may be mapped for delay estimates.
    pub node_budget: usize,
}

/// Selects an architecture for every block of `circuit`, and returns the proved refinement. The selection is repeated
/// without any rule instance that cannot be proved.
pub fn select_architectures(
    circuit: &Circuit,
    refiner: &mut Refiner,
    params: &SelectionParams,
    control: &JobControl,
) -> Result<Refinement, GrammarError> {
    loop {
        let candidates_by_type = refiner.list_pareto_fronts(circuit)?;
        let candidates = circuit
            .iter_blocks()
            .map(|block| &candidates_by_type[block.type_index()][..])
            .collect_vec();
        let mut selection = ArchitectureSelection {
            circuit,
            selected_indices: vec![0; candidates.len()],
            candidates,
            mapped_node_count: 0,
        };
        if let Some(required_time) = params.goal.get_required_time() {
            selection.meet_required_time(required_time, refiner, params, control);
        }

        let choices = (0..circuit.block_count())
            .map(|block| selection.get_selected_architecture(block).clone())
            .collect_vec();
        if let Some(refinement) = refiner.prove_refinement(&choices, control)? {
            return Ok(refinement);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SelectionPhase {
    /// Accepts only changes that reduce the delay, until the required time is met. An architecture that is slower in
    /// isolation may be faster in context, where its inputs arrive at different times.
    DelayReduction,
    /// Accepts smaller architectures as far as the required time or the objective allows.
    AreaRecovery,
}

struct ArchitectureSelection<'a> {
    circuit: &'a Circuit,
    /// For each block, its Pareto-optimal architectures from the smallest to the fastest.
    candidates: Vec<&'a [ArchitectureChoice]>,
    /// For each block, an index into its candidates.
    selected_indices: Vec<usize>,
    /// The total size of the AIGs whose delay has been estimated.
    mapped_node_count: usize,
}

impl ArchitectureSelection<'_> {
    fn get_selected_architecture(&self, block: usize) -> &ArchitectureChoice {
        &self.candidates[block][self.selected_indices[block]]
    }

    fn select_for_group(&mut self, group: &[usize], candidate_index: usize) {
        for &block in group {
            self.selected_indices[block] = candidate_index;
        }
    }

    /// The cost of the current selection: its AIG gate count as a proxy for area, and its minimum mapped delay.
    fn estimate_cost(&mut self, refiner: &mut Refiner) -> AreaDelay {
        let bit_level = bit_blast_architectures(self.circuit, |block| {
            self.get_selected_architecture(block.id.index())
        });
        self.mapped_node_count += bit_level.aig.node_count();
        refiner.candidates_costed += 1;
        AreaDelay {
            area: bit_level.aig.gate_count() as f64,
            delay: compute_min_delay(&bit_level.aig, refiner.cell_table),
        }
    }

    /// Keeps the smallest architectures if they meet `required_time`. Otherwise starts from the fastest ones, and in
    /// each [`SelectionPhase`] tries the smaller candidates for one group of blocks at a time.
    fn meet_required_time(
        &mut self,
        required_time: f64,
        refiner: &mut Refiner,
        params: &SelectionParams,
        control: &JobControl,
    ) {
        let groups = self.group_blocks();
        if groups.is_empty() || self.estimate_cost(refiner).delay <= required_time {
            return;
        }

        self.selected_indices = self
            .candidates
            .iter()
            .map(|candidates| candidates.len() - 1)
            .collect();
        let node_limit = params.node_budget;
        let compute_rank = |cost: AreaDelay| params.goal.compute_rank(cost.area, cost.delay);
        let mut best_cost = self.estimate_cost(refiner);

        for phase in [SelectionPhase::DelayReduction, SelectionPhase::AreaRecovery] {
            for group in &groups {
                let initial_index = self.selected_indices[group[0]];
                let mut best_index = initial_index;
                for candidate_index in 0..initial_index {
                    let is_phase_done =
                        phase == SelectionPhase::DelayReduction && best_cost.delay <= required_time;
                    if self.mapped_node_count > node_limit || control.should_stop() || is_phase_done
                    {
                        break;
                    }

                    self.select_for_group(group, candidate_index);
                    let cost = self.estimate_cost(refiner);
                    let is_better = match (phase, params.goal.objective) {
                        (SelectionPhase::DelayReduction, _) => {
                            cost.delay < best_cost.delay - DELAY_EPSILON
                        }
                        (SelectionPhase::AreaRecovery, Objective::Area) => {
                            cost.delay < best_cost.delay.max(required_time) + DELAY_EPSILON
                        }
                        (SelectionPhase::AreaRecovery, Objective::Delay) => {
                            compute_rank(cost) < compute_rank(best_cost)
                        }
                    };
                    if is_better {
                        best_index = candidate_index;
                        best_cost = cost;
                        // Candidates are sorted by area, so the first that meets timing is the smallest.
                        if phase == SelectionPhase::AreaRecovery
                            && params.goal.objective == Objective::Area
                        {
                            break;
                        }
                    }
                }
                self.select_for_group(group, best_index);
            }
        }
    }

    /// Partitions the blocks that have several candidates into groups that share one selection, in descending order of
    /// estimated gate count.
    fn group_blocks(&self) -> Vec<Vec<usize>> {
        let blocks_by_type = self
            .circuit
            .iter_blocks()
            .filter(|block| self.candidates[block.id.index()].len() > 1)
            .map(|block| (block.type_index(), block.id.index()))
            .into_group_map();

        let mut groups = Vec::new();
        for (type_index, blocks) in blocks_by_type.into_iter().sorted() {
            let group_size = if blocks.len() > MAX_UNGROUPED_BLOCKS {
                blocks.len()
            } else {
                1
            };
            let gate_count =
                self.circuit.block_types()[type_index].estimate_gate_count() * group_size as u64;
            groups.extend(
                blocks
                    .chunks(group_size)
                    .map(|group| (gate_count, group.to_vec())),
            );
        }
        groups.sort_by_key(|(gate_count, _)| Reverse(*gate_count));
        groups.into_iter().map(|(_, group)| group).collect()
    }
}
