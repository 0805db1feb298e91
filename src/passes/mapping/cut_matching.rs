//! Cut enumeration and Boolean matching. Lists the cuts of each node that some cell implements, and the pairs of
//! nodes that one two-output cell implements.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::cell_table::{CellTable, LeafOperand, MAX_MULTI_OUTPUT_INPUTS, normalize_phase};
use crate::aig::truth_table::MAX_VARIABLES;
use crate::aig::{Aig, Cut, Lit, Node, enumerate_cuts};

/// The most cuts per node that are propagated to its fanouts. Merging takes time quadratic in this limit.
const MAX_CUTS: usize = 16;

/// A cut whose function some cell implements.
#[derive(Clone, Copy)]
pub(super) struct MatchedCut {
    /// The index of the phase-normalized function in [`CellTable::classes`].
    pub class_index: u32,
    /// Whether the root node is the complement of that function.
    pub inverted: bool,
    leaf_count: u8,
    leaves: [Node; MAX_VARIABLES],
}

/// A cut of two nodes that one two-output cell can implement.
pub(super) struct MultiOutputCut {
    pub cut: MatchedCut,
    /// The two phase-normalized functions: a key of [`CellTable::multi_output_bindings`].
    pub functions: [u64; 2],
    /// The literal that computes each of `functions`.
    pub lits: [Lit; 2],
}

/// The matched cuts of all the nodes of an AIG.
pub(super) struct MatchedCuts {
    cuts: Vec<MatchedCut>,
    /// For each node, the end of its range in `cuts`.
    end_offsets: Vec<u32>,
    /// Sorted by [`MultiOutputCut::get_first_node`].
    pub multi_output_cuts: Vec<MultiOutputCut>,
}

impl MatchedCut {
    fn new(cut: &Cut, class_index: u32) -> Self {
        let mut leaves = [Node::CONSTANT; MAX_VARIABLES];
        leaves[..cut.leaves().len()].copy_from_slice(cut.leaves());
        Self {
            class_index,
            inverted: normalize_phase(cut.truth_table).1,
            leaf_count: cut.leaves().len() as u8,
            leaves,
        }
    }

    pub fn leaves(&self) -> &[Node] {
        &self.leaves[..usize::from(self.leaf_count)]
    }

    #[inline]
    pub fn get_operand_lit(&self, operand: LeafOperand) -> Lit {
        self.leaves[usize::from(operand >> 1)].to_lit() ^ (operand & 1 == 1)
    }
}

impl MultiOutputCut {
    /// Returns the topologically earlier of the two root nodes.
    pub fn get_first_node(&self) -> Node {
        self.lits[0].node().min(self.lits[1].node())
    }
}

impl MatchedCuts {
    pub fn from_aig(aig: &Aig, table: &CellTable, fanout_counts: &[u32]) -> Self {
        let mut matched = Self {
            cuts: Vec::with_capacity(4 * aig.node_count()),
            end_offsets: Vec::new(),
            multi_output_cuts: Vec::new(),
        };
        let mut pairable_cuts = Vec::new();
        let pairable_functions: FxHashSet<u64> = table
            .multi_output_bindings
            .keys()
            .flatten()
            .copied()
            .collect();

        enumerate_cuts(aig, fanout_counts, table.cut_size, |node, _, node_cuts| {
            // Closes the ranges of all the nodes before `node`.
            matched
                .end_offsets
                .resize(node.index(), matched.cuts.len() as u32);
            for cut in node_cuts.iter() {
                let Some(class_index) = table.find_class(cut.truth_table) else {
                    continue;
                };
                matched.cuts.push(MatchedCut::new(cut, class_index));
                let (function, inverted) = normalize_phase(cut.truth_table);
                if cut.leaves().len() <= MAX_MULTI_OUTPUT_INPUTS
                    && pairable_functions.contains(&function)
                {
                    pairable_cuts.push((
                        matched.cuts.len() - 1,
                        function,
                        node.to_lit() ^ inverted,
                    ));
                }
            }

            // Drop the largest cuts first: one with `cut_size` leaves can be merged only at a reconvergence.
            if node_cuts.len() > MAX_CUTS {
                node_cuts.sort_by_key(|cut| cut.leaves().len());
                node_cuts.truncate(MAX_CUTS);
            }
        });
        matched
            .end_offsets
            .resize(aig.node_count(), matched.cuts.len() as u32);

        matched.find_multi_output_cuts(&pairable_cuts, table, aig, fanout_counts);
        matched
    }

    /// Pairs the cuts that have the same leaves and compute the two outputs of some cell. Each of `pairable_cuts` is
    /// an index in `self.cuts`, its phase-normalized function and the literal that computes that function.
    fn find_multi_output_cuts(
        &mut self,
        pairable_cuts: &[(usize, u64, Lit)],
        table: &CellTable,
        aig: &Aig,
        fanout_counts: &[u32],
    ) {
        let mut roots_by_leaves: FxHashMap<&[Node], SmallVec<[_; 2]>> = FxHashMap::default();
        for &(cut_index, function, lit) in pairable_cuts {
            let cut = &self.cuts[cut_index];
            let earlier_roots = roots_by_leaves.entry(cut.leaves()).or_default();
            // A fanin of `lit` without another fanout is internal to the cell, and needs no output pin.
            let is_exclusive_fanin = |other_lit: Lit| {
                fanout_counts[other_lit.node().index()] == 1
                    && aig
                        .get_fanins(lit.node())
                        .iter()
                        .flatten()
                        .any(|fanin| fanin.node() == other_lit.node())
            };

            for &(other_function, other_lit) in earlier_roots.iter() {
                if is_exclusive_fanin(other_lit) {
                    continue;
                }
                let (functions, lits) = if other_function < function {
                    ([other_function, function], [other_lit, lit])
                } else {
                    ([function, other_function], [lit, other_lit])
                };
                if table.multi_output_bindings.contains_key(&functions) {
                    self.multi_output_cuts.push(MultiOutputCut {
                        cut: *cut,
                        functions,
                        lits,
                    });
                }
            }
            earlier_roots.push((function, lit));
        }
        self.multi_output_cuts
            .sort_by_key(MultiOutputCut::get_first_node);
    }

    /// Returns the indices of the matched cuts of `node`, which must not be the constant.
    pub fn get_cut_range(&self, node: Node) -> Range<u32> {
        self.end_offsets[node.index() - 1]..self.end_offsets[node.index()]
    }

    pub fn get_cut(&self, index: u32) -> &MatchedCut {
        &self.cuts[index as usize]
    }
}
