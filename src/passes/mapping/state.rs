//! The current cover during technology mapping: the selected match of each literal, with reference counts, arrival
//! and required times, and the reference counting that measures exact area.

use smallvec::{SmallVec, smallvec};

use super::cell_table::{CellBinding, CellTable};
use super::cut_matching::{MatchedCut, MatchedCuts};
use crate::aig::truth_table::MAX_VARIABLES;
use crate::aig::{Aig, Lit, Node, NodeMarks};

/// The tolerance for comparing times and areas.
pub(super) const EPSILON: f32 = 0.002;

/// The depth to which an MFFC is dereferenced. Without a limit, long fanout-free chains would take quadratic time.
const MAX_DEREFERENCE_DEPTH: u32 = 8;
/// The depth beyond which exact area is approximated by area flow, for the same reason.
const MAX_EXACT_AREA_DEPTH: u32 = 2 * MAX_DEREFERENCE_DEPTH;

/// An index into the vectors of [`MappingState`]. Each literal has the slot of its own index, and the multi-output
/// matches follow the literals.
pub(super) type MatchSlot = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum LiteralDriver {
    /// A primary input, a constant or a dangling node.
    Unmapped,
    /// An inverter on the complementary literal.
    Inverter,
    Cell {
        cut_index: u32,
        binding_index: u32,
    },
    /// One output of a [`MultiOutputMatch`].
    MultiOutput {
        match_index: u32,
        output_index: u8,
    },
}

/// An implementation of a slot: its driver, the driver's area and the slots that it references.
#[derive(Clone, Copy, Debug)]
pub(super) struct NodeMatch {
    pub driver: LiteralDriver,
    pub area: f32,
    fanin_count: u8,
    fanins: [MatchSlot; MAX_VARIABLES],
}

/// One binding of a two-output cell to a pair of nodes.
pub(super) struct MultiOutputMatch {
    /// An index in [`MatchedCuts::multi_output_cuts`].
    pub cut_index: u32,
    pub binding_indices: [u32; 2],
    pub output_lits: [Lit; 2],
    pub saves_area: bool,
}

pub(super) struct MappingState<'a> {
    pub aig: &'a Aig,
    pub cell_table: &'a CellTable,
    pub matched_cuts: &'a MatchedCuts,
    /// Sorted by `cut_index`.
    pub multi_output_matches: Vec<MultiOutputMatch>,
    pub node_matches: Vec<NodeMatch>,
    /// A slot is in the cover if its count is positive.
    pub reference_counts: Vec<u32>,
    pub arrival_times: Vec<f32>,
    pub required_times: Vec<f32>,
    /// The estimated area of each slot's fanin cone, divided by its estimated number of references.
    pub area_flows: Vec<f32>,
    /// The undo log of [`Self::dereference_mffc`]: one entry for each decrement of a reference count.
    dereferenced_slots: Vec<MatchSlot>,
    /// The slots that the current call of [`Self::compute_exact_area`] has visited.
    visited_slots: NodeMarks<(), usize>,
    stack: Vec<MatchSlot>,
}

impl NodeMatch {
    pub const UNMAPPED: Self = Self {
        driver: LiteralDriver::Unmapped,
        area: 0.0,
        fanin_count: 0,
        fanins: [0; MAX_VARIABLES],
    };

    #[inline]
    pub fn new(
        driver: LiteralDriver,
        area: f32,
        fanins: impl IntoIterator<Item = MatchSlot>,
    ) -> Self {
        let mut node_match = Self {
            driver,
            area,
            ..Self::UNMAPPED
        };
        for slot in fanins {
            node_match.fanins[usize::from(node_match.fanin_count)] = slot;
            node_match.fanin_count += 1;
        }
        node_match
    }

    #[inline]
    pub fn from_cell(driver: LiteralDriver, cut: &MatchedCut, binding: &CellBinding) -> Self {
        let fanins = binding
            .operand_delays
            .iter()
            .map(|(operand, _)| cut.get_operand_lit(*operand).0);
        Self::new(driver, binding.area, fanins)
    }

    #[inline]
    pub fn fanins(&self) -> &[MatchSlot] {
        &self.fanins[..usize::from(self.fanin_count)]
    }
}

impl<'a> MappingState<'a> {
    pub fn new(aig: &'a Aig, cell_table: &'a CellTable, matched_cuts: &'a MatchedCuts) -> Self {
        let mut node_matches = vec![NodeMatch::UNMAPPED; 2 * aig.node_count()];
        let mut multi_output_matches = Vec::new();
        for (cut_index, multi_output_cut) in matched_cuts.multi_output_cuts.iter().enumerate() {
            for binding in &cell_table.multi_output_bindings[&multi_output_cut.functions] {
                multi_output_matches.push(MultiOutputMatch {
                    cut_index: cut_index as u32,
                    binding_indices: binding.binding_indices,
                    output_lits: [0, 1]
                        .map(|output| multi_output_cut.lits[output] ^ binding.inverted[output]),
                    saves_area: binding.saves_area,
                });
                // The slot of the match holds the cell's area and fanins, so that its two outputs share them.
                let cell_binding = &cell_table.bindings[binding.binding_indices[0] as usize];
                node_matches.push(NodeMatch::from_cell(
                    LiteralDriver::Unmapped,
                    &multi_output_cut.cut,
                    cell_binding,
                ));
            }
        }

        let slot_count = node_matches.len();
        let mut state = Self {
            aig,
            cell_table,
            matched_cuts,
            multi_output_matches,
            node_matches,
            reference_counts: vec![0; slot_count],
            arrival_times: vec![0.0; slot_count],
            required_times: vec![f32::INFINITY; slot_count],
            area_flows: vec![0.0; slot_count],
            dereferenced_slots: Vec::new(),
            visited_slots: NodeMarks::default(),
            stack: Vec::new(),
        };
        for input in aig.inputs() {
            let complement = !input.to_lit();
            state.node_matches[complement.index()] = state.create_inverter_match(complement);
        }
        state
    }

    pub fn create_inverter_match(&self, output_lit: Lit) -> NodeMatch {
        let area = self.cell_table.get_inverter_binding().area;
        NodeMatch::new(LiteralDriver::Inverter, area, [(!output_lit).0])
    }

    pub fn get_inverter_delay(&self) -> f32 {
        self.cell_table.get_inverter_binding().operand_delays[0].1
    }

    pub fn get_multi_output_slot(&self, match_index: u32) -> MatchSlot {
        2 * self.aig.node_count() as MatchSlot + match_index
    }

    /// Returns the match for one output of a two-output cell. It has no area, and references the slot of the cell.
    pub fn create_output_pin_match(&self, match_index: u32, output_index: usize) -> NodeMatch {
        let driver = LiteralDriver::MultiOutput {
            match_index,
            output_index: output_index as u8,
        };
        NodeMatch::new(driver, 0.0, [self.get_multi_output_slot(match_index)])
    }

    /// Returns the cut and the binding of `driver`, unless it is unmapped or an inverter.
    #[inline]
    pub fn get_cell_binding(
        &self,
        driver: LiteralDriver,
    ) -> Option<(&'a MatchedCut, &'a CellBinding)> {
        match driver {
            LiteralDriver::Unmapped | LiteralDriver::Inverter => None,
            LiteralDriver::Cell {
                cut_index,
                binding_index,
            } => {
                let cut = self.matched_cuts.get_cut(cut_index);
                Some((cut, &self.cell_table.bindings[binding_index as usize]))
            }
            LiteralDriver::MultiOutput {
                match_index,
                output_index,
            } => {
                let cell_match = &self.multi_output_matches[match_index as usize];
                let cut = &self.matched_cuts.multi_output_cuts[cell_match.cut_index as usize].cut;
                let binding_index = cell_match.binding_indices[usize::from(output_index)];
                Some((cut, &self.cell_table.bindings[binding_index as usize]))
            }
        }
    }

    #[inline]
    pub fn compute_arrival(&self, cut: &MatchedCut, binding: &CellBinding) -> f32 {
        let arrivals = binding.operand_delays.iter().map(|(operand, delay)| {
            self.arrival_times[cut.get_operand_lit(*operand).index()] + delay
        });
        arrivals.fold(
            0.0,
            |latest, arrival| if arrival > latest { arrival } else { latest },
        )
    }

    /// Returns both literals of `node` in reverse topological order: one that is driven by an inverter comes first.
    pub fn get_lits_inverter_first(&self, node: Node) -> [Lit; 2] {
        let positive_driver = self.node_matches[node.to_lit().index()].driver;
        let first = node.to_lit() ^ (positive_driver != LiteralDriver::Inverter);
        [first, !first]
    }

    pub fn update_arrival(&mut self, node: Node) {
        for lit in self.get_lits_inverter_first(node).into_iter().rev() {
            self.arrival_times[lit.index()] = match self.node_matches[lit.index()].driver {
                LiteralDriver::Inverter => {
                    self.arrival_times[(!lit).index()] + self.get_inverter_delay()
                }
                driver => self
                    .get_cell_binding(driver)
                    .map_or(0.0, |(cut, binding)| self.compute_arrival(cut, binding)),
            };
        }
    }

    pub fn compute_delay(&self) -> f32 {
        self.aig
            .outputs
            .iter()
            .map(|output| self.arrival_times[output.index()])
            .fold(0.0, f32::max)
    }

    pub fn compute_area(&self) -> f64 {
        self.node_matches
            .iter()
            .zip(&self.reference_counts)
            .filter(|(_, reference_count)| **reference_count > 0)
            .map(|(node_match, _)| f64::from(node_match.area))
            .sum()
    }

    pub fn recount_references(&mut self) {
        self.reference_counts.fill(0);
        let output_slots: Vec<_> = self.aig.outputs.iter().map(|output| output.0).collect();
        self.reference_slots(&output_slots);
    }

    /// Propagates `output_required_time` backward through the cover. Literals outside the cover are unconstrained.
    pub fn update_required_times(&mut self, output_required_time: f32) {
        self.required_times.fill(f32::INFINITY);
        for output in &self.aig.outputs {
            self.required_times[output.index()] = output_required_time;
        }

        for node in self.aig.iter_nodes().rev() {
            for lit in self.get_lits_inverter_first(node) {
                if self.reference_counts[lit.index()] == 0 {
                    continue;
                }
                let required_time = self.required_times[lit.index()];
                for (fanin, delay) in self.get_fanin_delays(lit) {
                    let fanin_required_time = &mut self.required_times[fanin.index()];
                    *fanin_required_time = fanin_required_time.min(required_time - delay);
                }
            }
        }
    }

    /// Returns the inputs of the cell that drives `lit`, each with its delay to `lit`.
    #[inline]
    pub fn get_fanin_delays(&self, lit: Lit) -> SmallVec<[(Lit, f32); MAX_VARIABLES]> {
        let driver = self.node_matches[lit.index()].driver;
        match self.get_cell_binding(driver) {
            Some((cut, binding)) => binding
                .operand_delays
                .iter()
                .map(|(operand, delay)| (cut.get_operand_lit(*operand), *delay))
                .collect(),
            None if driver == LiteralDriver::Inverter => {
                smallvec![(!lit, self.get_inverter_delay())]
            }
            None => SmallVec::new(),
        }
    }

    /// Increments the reference counts of `slots`, and recursively those of the fanins of slots that enter the cover.
    fn reference_slots(&mut self, slots: &[MatchSlot]) {
        self.stack.extend_from_slice(slots);
        while let Some(slot) = self.stack.pop() {
            self.reference_counts[slot as usize] += 1;
            if self.reference_counts[slot as usize] == 1 {
                self.stack
                    .extend_from_slice(self.node_matches[slot as usize].fanins());
            }
        }
    }

    /// The inverse of [`Self::reference_slots`].
    fn dereference_slots(&mut self, slots: &[MatchSlot]) {
        self.stack.extend_from_slice(slots);
        while let Some(slot) = self.stack.pop() {
            self.reference_counts[slot as usize] -= 1;
            if self.reference_counts[slot as usize] == 0 {
                self.stack
                    .extend_from_slice(self.node_matches[slot as usize].fanins());
            }
        }
    }

    /// Replaces the matches of the positive and the negative literal of `node`, and updates the reference counts.
    pub fn set_node_matches(&mut self, node: Node, matches: [NodeMatch; 2]) {
        let lits = [node.to_lit(), !node.to_lit()];
        // An inverter is installed last, so that the two literals never reference each other.
        let phases = if matches[0].driver == LiteralDriver::Inverter {
            [1, 0]
        } else {
            [0, 1]
        };
        for phase in phases {
            let slot = lits[phase].index();
            let old_match = std::mem::replace(&mut self.node_matches[slot], matches[phase]);
            if self.reference_counts[slot] > 0 && old_match.driver != matches[phase].driver {
                self.reference_slots(matches[phase].fanins());
                self.dereference_slots(old_match.fanins());
            }
        }
    }

    /// Dereferences the maximum fanout-free cone (MFFC) of both literals of `node`, until the next call of
    /// [`Self::restore_references`]. Returns the freed area, and whether each phase is referenced by other nodes.
    pub fn dereference_mffc(&mut self, node: Node) -> (f32, [bool; 2]) {
        let mut freed_area = 0.0;
        let mut is_phase_used = [false; 2];
        for lit in self.get_lits_inverter_first(node) {
            if self.reference_counts[lit.index()] > 0 {
                is_phase_used[usize::from(lit.is_inverted())] = true;
                freed_area += self.dereference_recursively(lit.0, 0);
            }
        }
        (freed_area, is_phase_used)
    }

    fn dereference_recursively(&mut self, slot: MatchSlot, depth: u32) -> f32 {
        let node_match = self.node_matches[slot as usize];
        let mut freed_area = node_match.area;
        for &fanin in node_match.fanins() {
            if depth < MAX_DEREFERENCE_DEPTH || self.reference_counts[fanin as usize] > 1 {
                self.reference_counts[fanin as usize] -= 1;
                self.dereferenced_slots.push(fanin);
                if self.reference_counts[fanin as usize] == 0 {
                    freed_area += self.dereference_recursively(fanin, depth + 1);
                }
            }
        }
        freed_area
    }

    pub fn restore_references(&mut self) {
        for slot in self.dereferenced_slots.drain(..) {
            self.reference_counts[slot as usize] += 1;
        }
    }

    /// Returns the area that `matches` would add to the cover together. Stops early once it exceeds `area_limit`.
    #[inline]
    pub fn compute_exact_area(&mut self, matches: &[&NodeMatch], area_limit: f32) -> f32 {
        self.visited_slots.clear(self.reference_counts.len());
        let mut area = 0.0;
        for node_match in matches {
            self.accumulate_exact_area(node_match, 0, area_limit, &mut area);
        }
        area
    }

    fn accumulate_exact_area(
        &mut self,
        node_match: &NodeMatch,
        depth: u32,
        area_limit: f32,
        area: &mut f32,
    ) {
        *area += node_match.area;
        for &fanin in node_match.fanins() {
            let slot = fanin as usize;
            if self.reference_counts[slot] == 0
                && *area <= area_limit
                && !self.visited_slots.contains(slot)
            {
                self.visited_slots.insert(slot, ());
                if depth <= MAX_EXACT_AREA_DEPTH {
                    let fanin_match = self.node_matches[slot];
                    self.accumulate_exact_area(&fanin_match, depth + 1, area_limit, area);
                } else {
                    *area += self.area_flows[slot];
                }
            }
        }
    }
}
