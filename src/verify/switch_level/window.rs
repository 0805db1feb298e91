//! Constant checks and cofactors within a small fanin window of a literal. They settle most nets
//! without SAT.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::aig::truth_table::{get_variable_word, word_count};
use crate::aig::{Aig, Lit, Node};

/// The most leaves of a window that is simulated exhaustively, which takes 2^n patterns.
pub(super) const MAX_LEAVES: usize = 12;
/// The most gates in a window, which keeps the cost per net independent of the circuit size.
const MAX_GATES: usize = 256;

/// Collects the fanin cone of `root` breadth-first, and stops at the nodes of `boundary`. Returns
/// the gates with their fanins in topological order, and the leaves.
fn collect_window(aig: &Aig, root: Lit, boundary: &[Node]) -> (Vec<(Node, [Lit; 2])>, Vec<Node>) {
    let mut gates = Vec::new();
    let mut leaves = Vec::new();
    let mut visited = FxHashSet::from_iter([root.node()]);
    let mut queue = VecDeque::from([root.node()]);
    while let Some(node) = queue.pop_front() {
        match aig.get_fanins(node) {
            Some(fanins) if gates.len() < MAX_GATES && !boundary.contains(&node) => {
                gates.push((node, fanins));
                for fanin in fanins {
                    if visited.insert(fanin.node()) {
                        queue.push_back(fanin.node());
                    }
                }
            }
            _ => leaves.push(node),
        }
    }

    gates.sort_unstable();
    (gates, leaves)
}

/// Whether exhaustive simulation of the window between `root` and `support` proves `root` to be
/// constant 0. A result of `false` is inconclusive.
pub(super) fn is_constant_false(aig: &Aig, root: Lit, support: &[Node]) -> bool {
    if root.is_constant() {
        return root == Lit::FALSE;
    }
    let (gates, leaves) = collect_window(aig, root, support);
    if leaves.len() > MAX_LEAVES {
        return false;
    }

    let mut node_words = FxHashMap::default();
    for word in 0..word_count(leaves.len()) {
        for (variable, leaf) in leaves.iter().enumerate() {
            node_words.insert(*leaf, get_variable_word(variable, word));
        }
        for (node, fanins) in &gates {
            let [a, b] = fanins.map(|lit| node_words[&lit.node()] ^ lit.inversion_mask());
            node_words.insert(*node, a & b);
        }
        if node_words[&root.node()] != root.inversion_mask() {
            return false;
        }
    }
    true
}

/// Builds the negative and positive cofactors of `root` with respect to `input`, within the window
/// between `root` and `support`. Gates outside the window keep their dependence on `input`.
pub(super) fn compute_cofactors(
    aig: &mut Aig,
    root: Lit,
    input: Node,
    support: &[Node],
) -> [Lit; 2] {
    let (gates, _) = collect_window(aig, root, support);
    let map_literal = |node_map: &FxHashMap<Node, Lit>, lit: Lit| {
        node_map
            .get(&lit.node())
            .map_or(lit, |mapped| *mapped ^ lit.is_inverted())
    };
    [false, true].map(|value| {
        let mut node_map = FxHashMap::from_iter([(input, Lit::from_bool(value))]);
        for (node, fanins) in &gates {
            let [a, b] = fanins.map(|lit| map_literal(&node_map, lit));
            node_map.insert(*node, aig.create_and(a, b));
        }
        map_literal(&node_map, root)
    })
}
