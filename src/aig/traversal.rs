//! Iterative depth-first traversals of fanin cones, for any graph of [`Node`]s.

use std::hash::BuildHasher;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::literal::{Lit, Node};
use super::node_marks::NodeMarks;

/// A map in which a [`ConeTraversal`] stores the value of each node that it has visited.
pub(crate) trait NodeValues<T> {
    fn get_value(&self, node: Node) -> Option<T>;
    fn set_value(&mut self, node: Node, value: T);
}

/// A depth-first postorder traversal of AND gates. It owns the stack, so that repeated traversals do not allocate.
#[derive(Default)]
pub(crate) struct ConeTraversal {
    /// The path from the root to the current node. Each node comes with its fanins, or `None` if it is a leaf.
    path: Vec<(Node, Option<[Lit; 2]>)>,
}

impl ConeTraversal {
    /// Returns the value of `root`, after adding to `values` each node of its cone that has none. The cone ends at
    /// the nodes that already have a value, and at leaves: the nodes for which `get_fanins` returns `None`.
    ///
    /// `compute_value` is called once for each added node, in postorder, with the cone of the first fanin before that
    /// of the second. It receives each fanin with the value of the fanin's node, or `None` for a leaf.
    ///
    /// Returns `None` if `compute_value` does, or if the cone has a cycle. The values added until then stay valid.
    #[inline]
    pub fn evaluate_cone<T>(
        &mut self,
        root: Node,
        values: &mut impl NodeValues<T>,
        get_fanins: impl Fn(Node) -> Option<[Lit; 2]>,
        mut compute_value: impl FnMut(Node, Option<[(Lit, T); 2]>) -> Option<T>,
    ) -> Option<T> {
        if let Some(value) = values.get_value(root) {
            return Some(value);
        }

        self.path.clear();
        self.path.push((root, get_fanins(root)));
        while let Some(&(node, fanins)) = self.path.last() {
            let mut fanin_values = None;
            if let Some([a, b]) = fanins {
                let Some(a_value) = values.get_value(a.node()) else {
                    self.extend_path(a.node(), get_fanins(a.node()))?;
                    continue;
                };
                let Some(b_value) = values.get_value(b.node()) else {
                    self.extend_path(b.node(), get_fanins(b.node()))?;
                    continue;
                };
                fanin_values = Some([(a, a_value), (b, b_value)]);
            }
            values.set_value(node, compute_value(node, fanin_values)?);
            self.path.pop();
        }
        values.get_value(root)
    }

    /// Appends `node` to the path, or returns `None` on finding a cycle. A path that enters a cycle repeats it
    /// forever, so it is enough to compare `node` with the middle of the path (Floyd's cycle detection).
    #[inline]
    fn extend_path(&mut self, node: Node, fanins: Option<[Lit; 2]>) -> Option<()> {
        let (middle_node, _) = self.path[self.path.len() / 2];
        if node == middle_node {
            return None;
        }
        self.path.push((node, fanins));
        Some(())
    }
}

/// Calls `expand_node` on `roots` and on every fanin that it returns, in depth-first preorder from the last to the
/// first. `expand_node` keeps the visited set: it returns `None` for a leaf, and for a node that it has seen before.
#[inline]
pub(crate) fn traverse_preorder<Fanins: IntoIterator<Item = Lit>>(
    roots: impl IntoIterator<Item = Node>,
    mut expand_node: impl FnMut(Node) -> Option<Fanins>,
) {
    let mut stack = Vec::from_iter(roots);
    while let Some(node) = stack.pop() {
        if let Some(fanins) = expand_node(node) {
            stack.extend(fanins.into_iter().map(Lit::node));
        }
    }
}

impl<T: Copy + Default> NodeValues<T> for NodeMarks<T> {
    #[inline]
    fn get_value(&self, node: Node) -> Option<T> {
        self.get(node)
    }

    #[inline]
    fn set_value(&mut self, node: Node, value: T) {
        self.insert(node, value);
    }
}

impl<T: Copy> NodeValues<T> for Vec<Option<T>> {
    #[inline]
    fn get_value(&self, node: Node) -> Option<T> {
        self[node.index()]
    }

    #[inline]
    fn set_value(&mut self, node: Node, value: T) {
        self[node.index()] = Some(value);
    }
}

impl<T: Copy> NodeValues<T> for FxHashMap<Node, T> {
    #[inline]
    fn get_value(&self, node: Node) -> Option<T> {
        self.get(&node).copied()
    }

    #[inline]
    fn set_value(&mut self, node: Node, value: T) {
        self.insert(node, value);
    }
}

impl<T: Copy, S: BuildHasher> NodeValues<T> for IndexMap<Node, T, S> {
    #[inline]
    fn get_value(&self, node: Node) -> Option<T> {
        self.get(&node).copied()
    }

    #[inline]
    fn set_value(&mut self, node: Node, value: T) {
        self.insert(node, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fanin indices of each node. Nodes 3 and 4 share node 2.
    const RECONVERGENT_GRAPH: [Option<[u32; 2]>; 6] = [
        None,
        None,
        Some([1, 0]),
        Some([2, 0]),
        Some([1, 2]),
        Some([4, 3]),
    ];

    fn get_fanins(graph: &[Option<[u32; 2]>], node: Node) -> Option<[Lit; 2]> {
        Some(graph[node.index()]?.map(|index| Node(index).to_lit()))
    }

    /// The cone of the last node of `graph` in postorder, given that `known_nodes` have values.
    fn list_postorder(graph: &[Option<[u32; 2]>], known_nodes: &[usize]) -> Option<Vec<u32>> {
        let mut values = vec![None; graph.len()];
        for index in known_nodes {
            values[*index] = Some(());
        }
        let mut order = Vec::new();
        ConeTraversal::default().evaluate_cone(
            Node(graph.len() as u32 - 1),
            &mut values,
            |node| get_fanins(graph, node),
            |node, _| {
                order.push(node.0);
                Some(())
            },
        )?;
        Some(order)
    }

    #[test]
    fn evaluate_cone_visits_each_node_once_in_postorder() {
        let order = list_postorder(&RECONVERGENT_GRAPH, &[]);
        assert_eq!(order, Some(vec![1, 0, 2, 4, 3, 5]));
    }

    #[test]
    fn evaluate_cone_stops_at_nodes_with_values() {
        let order = list_postorder(&RECONVERGENT_GRAPH, &[2, 4]);
        assert_eq!(order, Some(vec![0, 3, 5]));
    }

    #[test]
    fn evaluate_cone_detects_cycle_of_any_length_at_any_depth() {
        for root in 1..12 {
            for cycle_start in 1..=root {
                // A chain from `root` down to node 1, which reads `cycle_start`.
                let mut graph = vec![None, Some([0, cycle_start])];
                graph.extend((2..=root).map(|index| Some([0, index - 1])));
                assert_eq!(list_postorder(&graph, &[]), None);
            }
        }
    }

    #[test]
    fn traverse_preorder_visits_last_fanin_first() {
        let mut order = Vec::new();
        traverse_preorder([Node(5)], |node| {
            if order.contains(&node.0) {
                return None;
            }
            order.push(node.0);
            get_fanins(&RECONVERGENT_GRAPH, node)
        });
        assert_eq!(order, [5, 3, 0, 2, 1, 4]);
    }
}
