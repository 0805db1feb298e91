//! K-feasible cuts and their merging, with truth tables and signature-based dominance filtering.

use super::literal::{Lit, Node};
use super::truth_table::{MAX_VARIABLES, VARIABLE_TABLES, swap_variables};

/// A set of leaves that every path from an input to the root node passes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// The root's function, with the leaves as its variables in order.
    pub truth_table: u64,
    /// In ascending order. Only the first `leaf_count` entries are valid.
    leaves: [Node; MAX_VARIABLES],
    leaf_count: u32,
    /// Has bit `index % 32` set for each leaf, to reject oversized unions and non-subsets quickly.
    signature: u32,
}

impl Cut {
    /// The trivial cut, whose only leaf is `node`.
    fn new_trivial(node: Node) -> Self {
        let mut leaves = [Node::CONSTANT; MAX_VARIABLES];
        leaves[0] = node;
        Self {
            truth_table: VARIABLE_TABLES[0],
            leaves,
            leaf_count: 1,
            signature: 1 << (node.0 % 32),
        }
    }

    #[inline]
    pub fn leaves(&self) -> &[Node] {
        &self.leaves[..self.leaf_count as usize]
    }

    /// Replaces the contents of `cuts` by the non-trivial cuts of an AND gate that have at most `max_leaves` leaves.
    /// `fanins` holds each fanin with its non-trivial cuts. Dominated cuts (supersets of another cut) are dropped.
    pub(super) fn merge_fanin_cuts(
        fanins: [(Lit, &[Self]); 2],
        max_leaves: usize,
        cuts: &mut Vec<Self>,
    ) {
        let [(a, a_cuts), (b, b_cuts)] = fanins;
        let [a_trivial, b_trivial] = [a, b].map(|fanin| [Self::new_trivial(fanin.node())]);

        cuts.clear();
        for a_cut in a_trivial.iter().chain(a_cuts) {
            for b_cut in b_trivial.iter().chain(b_cuts) {
                let Some(mut cut) = a_cut.merge_leaves(b_cut, max_leaves) else {
                    continue;
                };
                if cuts.iter().any(|other| other.is_subset_of(&cut)) {
                    continue;
                }

                cuts.retain(|other| !cut.is_subset_of(other));
                let a_table = a_cut.expand_truth_table(&cut) ^ a.inversion_mask();
                let b_table = b_cut.expand_truth_table(&cut) ^ b.inversion_mask();
                cut.truth_table = a_table & b_table;
                cuts.push(cut);
            }
        }
    }

    /// The union of two cuts, without a truth table. Returns `None` if it has more than `max_leaves` leaves.
    #[inline]
    fn merge_leaves(&self, other: &Self, max_leaves: usize) -> Option<Self> {
        let signature = self.signature | other.signature;
        if has_more_bits_than(signature, max_leaves) {
            return None;
        }

        let mut union = Self {
            truth_table: 0,
            leaves: [Node::CONSTANT; MAX_VARIABLES],
            leaf_count: 0,
            signature,
        };
        let a_leaves = self.leaves();
        let b_leaves = other.leaves();
        let mut a_index = 0;
        let mut b_index = 0;
        while a_index < a_leaves.len() || b_index < b_leaves.len() {
            if union.leaf_count as usize == max_leaves {
                return None;
            }
            let a_leaf = a_leaves.get(a_index).map_or(u32::MAX, |leaf| leaf.0);
            let b_leaf = b_leaves.get(b_index).map_or(u32::MAX, |leaf| leaf.0);
            union.leaves[union.leaf_count as usize] = Node(a_leaf.min(b_leaf));
            union.leaf_count += 1;
            a_index += usize::from(a_leaf <= b_leaf);
            b_index += usize::from(b_leaf <= a_leaf);
        }
        Some(union)
    }

    #[inline]
    fn is_subset_of(&self, other: &Self) -> bool {
        self.signature & !other.signature == 0
            && self
                .leaves()
                .iter()
                .all(|leaf| other.leaves().contains(leaf))
    }

    /// This cut's truth table over the leaves of `superset`, which must contain all of this cut's leaves.
    #[inline]
    fn expand_truth_table(&self, superset: &Self) -> u64 {
        let mut table = self.truth_table;
        let mut position = superset.leaf_count as usize;
        for (variable, leaf) in self.leaves().iter().enumerate().rev() {
            position -= 1;
            while superset.leaves[position] != *leaf {
                position -= 1;
            }
            table = swap_variables(table, variable, position);
        }
        table
    }
}

/// Whether `bits` has more than `limit` set bits. Faster than `count_ones` on targets without a popcount instruction.
#[inline]
fn has_more_bits_than(mut bits: u32, limit: usize) -> bool {
    for _ in 0..limit {
        bits &= bits.wrapping_sub(1);
    }
    bits != 0
}
