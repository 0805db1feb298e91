//! Bottom-up enumeration of priority cuts (Mishchenko, Cho, Chatterjee and Brayton, 2007). The cuts
//! of a gate are merged from those of its fanins, and the caller selects the ones to propagate.

use std::ops::Range;

use super::cuts::Cut;
use super::graph::Aig;
use super::literal::{Lit, Node};

/// The recursion limit of [`CutEnumerator::enumerate_on_demand`]. A pass that visits gates in
/// topological order recurses only into the replacement structures it created, which are shallow.
const MAX_RECURSION_DEPTH: usize = 8;

/// Enumerates the cuts with at most `max_leaves` leaves of each gate of `aig` that has a fanout, in
/// topological order. `fanout_counts` is the result of [`Aig::count_fanouts`]; gates beyond its end
/// are skipped.
///
/// `select_cuts` receives each gate, its fanins and its non-trivial cuts. The cuts that it leaves
/// in the vector are propagated to the gate's fanouts, and are freed after the last of them.
pub fn enumerate_cuts(
    aig: &Aig,
    fanout_counts: &[u32],
    max_leaves: usize,
    mut select_cuts: impl FnMut(Node, [Lit; 2], &mut Vec<Cut>),
) {
    let mut enumerator = CutEnumerator::new(max_leaves, aig.node_count());
    let mut pending_fanout_counts = fanout_counts.to_vec();
    pending_fanout_counts.resize(aig.node_count(), 0);
    for (node, fanins) in aig.iter_gates() {
        if pending_fanout_counts[node.index()] == 0 {
            continue;
        }
        enumerator.enumerate_gate(node, fanins, |cuts| select_cuts(node, fanins, cuts));

        for fanin in fanins.map(Lit::node) {
            pending_fanout_counts[fanin.index()] -= 1;
            if pending_fanout_counts[fanin.index()] == 0 {
                enumerator.free_cuts(fanin);
            }
        }
    }
}

/// Enumerates and stores cuts one gate at a time, for an AIG that is being built or edited.
pub struct CutEnumerator {
    max_leaves: usize,
    /// For each enumerated node, the start and end of its cuts in `cuts`.
    ranges: Vec<Option<(u32, u32)>>,
    cuts: Vec<Cut>,
    /// The starts of the freed ranges of `cuts`, indexed by range length.
    free_lists: Vec<Vec<u32>>,
    /// The cuts of the current gate.
    scratch_cuts: Vec<Cut>,
}

impl CutEnumerator {
    /// Allocates for `node_count` nodes. The storage grows if nodes beyond that are enumerated.
    pub fn new(max_leaves: usize, node_count: usize) -> Self {
        Self {
            max_leaves,
            ranges: vec![None; node_count],
            cuts: Vec::with_capacity(4 * node_count),
            free_lists: Vec::new(),
            scratch_cuts: Vec::new(),
        }
    }

    #[inline]
    pub fn is_enumerated(&self, node: Node) -> bool {
        self.get_range(node).is_some()
    }

    /// Returns the non-trivial cuts of `node`, keeping the first `max_cuts` of each gate. Fanins
    /// that are not yet enumerated are enumerated recursively. `get_fanins` returns the current
    /// fanins of a gate; stored cuts are not updated if those change later.
    pub fn enumerate_on_demand(
        &mut self,
        node: Node,
        max_cuts: usize,
        get_fanins: impl Fn(Node) -> Option<[Lit; 2]>,
    ) -> &[Cut] {
        self.enumerate_to_depth(node, max_cuts, &get_fanins, MAX_RECURSION_DEPTH);
        &self.cuts[self.get_range(node).unwrap_or(0..0)]
    }

    fn enumerate_to_depth(
        &mut self,
        node: Node,
        max_cuts: usize,
        get_fanins: &impl Fn(Node) -> Option<[Lit; 2]>,
        remaining_depth: usize,
    ) {
        if remaining_depth == 0 || self.is_enumerated(node) {
            return;
        }
        let Some(fanins) = get_fanins(node) else {
            return;
        };
        if fanins.iter().any(|fanin| fanin.is_constant()) {
            return;
        }

        for fanin in fanins {
            self.enumerate_to_depth(fanin.node(), max_cuts, get_fanins, remaining_depth - 1);
        }
        self.enumerate_gate(node, fanins, |cuts| cuts.truncate(max_cuts));
    }

    /// Merges the cuts of `fanins`, and stores as the cuts of `node` those that `select_cuts`
    /// leaves in the vector. A fanin that is not enumerated contributes only its trivial cut.
    pub(super) fn enumerate_gate(
        &mut self,
        node: Node,
        fanins: [Lit; 2],
        select_cuts: impl FnOnce(&mut Vec<Cut>),
    ) {
        let [a_range, b_range] = fanins.map(|fanin| self.get_range(fanin.node()).unwrap_or(0..0));
        let [a, b] = fanins;
        let fanin_cuts = [(a, &self.cuts[a_range]), (b, &self.cuts[b_range])];
        Cut::merge_fanin_cuts(fanin_cuts, self.max_leaves, &mut self.scratch_cuts);
        select_cuts(&mut self.scratch_cuts);
        self.store_scratch_cuts(node);
    }

    /// Discards the cuts of `node`, if it has any, so that later gates can reuse their storage.
    pub(super) fn free_cuts(&mut self, node: Node) {
        let Some(range) = self.get_range(node) else {
            return;
        };
        self.ranges[node.index()] = None;
        if self.free_lists.len() <= range.len() {
            self.free_lists.resize_with(range.len() + 1, Vec::new);
        }
        self.free_lists[range.len()].push(range.start as u32);
    }

    fn store_scratch_cuts(&mut self, node: Node) {
        let cut_count = self.scratch_cuts.len();
        let free_start = self.free_lists.get_mut(cut_count).and_then(Vec::pop);
        let start = free_start.map_or(self.cuts.len(), |start| start as usize);
        let end = start + cut_count;
        if free_start.is_some() {
            self.cuts[start..end].copy_from_slice(&self.scratch_cuts);
        } else {
            self.cuts.extend_from_slice(&self.scratch_cuts);
        }

        if self.ranges.len() <= node.index() {
            self.ranges.resize(node.index() + 1, None);
        }
        self.ranges[node.index()] = Some((start as u32, end as u32));
    }

    #[inline]
    fn get_range(&self, node: Node) -> Option<Range<usize>> {
        let (start, end) = self.ranges.get(node.index()).copied().flatten()?;
        Some(start as usize..end as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aig::truth_table::{VARIABLE_TABLES, compose_tables};

    /// A chain of 20 XOR gates that reads each of six inputs several times.
    fn create_xor_chain() -> Aig {
        let mut aig = Aig::new();
        let inputs = aig.add_inputs(6);
        let mut output = inputs[0];
        for index in 1..=20 {
            output = aig.create_xor(output, inputs[index % 6]);
        }
        aig.outputs = vec![output];
        aig
    }

    #[test]
    fn cut_truth_tables_match_simulation() {
        let aig = create_xor_chain();
        let values = aig.simulate_words(&VARIABLE_TABLES);
        enumerate_cuts(&aig, &aig.count_fanouts(), 4, |node, _, cuts| {
            assert!(!cuts.is_empty());
            for cut in cuts.iter() {
                let leaves = cut.leaves().iter();
                let leaf_values: Vec<u64> = leaves.map(|leaf| values[leaf.index()]).collect();
                assert!(leaf_values.len() <= 4);
                assert_eq!(
                    compose_tables(cut.truth_table, &leaf_values),
                    values[node.index()]
                );
            }
        });
    }

    #[test]
    fn unselected_cuts_are_not_propagated() {
        let aig = create_xor_chain();
        enumerate_cuts(&aig, &aig.count_fanouts(), 4, |_, _, cuts| {
            assert_eq!(cuts.len(), 1);
            cuts.clear();
        });
    }

    #[test]
    fn on_demand_enumeration_matches_topological_enumeration() {
        let aig = create_xor_chain();
        let mut enumerator = CutEnumerator::new(4, 0);
        enumerate_cuts(&aig, &aig.count_fanouts(), 4, |node, _, cuts| {
            cuts.truncate(3);
            // Skipping two gates in three makes the on-demand enumeration recurse.
            if node.index().is_multiple_of(3) {
                let actual = enumerator.enumerate_on_demand(node, 3, |gate| aig.get_fanins(gate));
                assert_eq!(actual, cuts.as_slice());
            }
        });
    }
}
