//! The resubstitution window of a gate: a reconvergence-driven cut (Mishchenko and Brayton, 2006),
//! and the truth tables of the nodes that are functions of that cut.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::editor::AigEditor;
use crate::aig::{ConeTraversal, Lit, Node, NodeMarks, SimulationVector};

/// The leaf expansions per cut; bounds the gates between the root and the leaves.
const MAX_CONE_SIZE: usize = 100;
/// The fanout traversal stops at this many divisors, which bounds the resynthesis time per gate.
const MAX_DIVISORS: usize = 100;

pub(super) struct ReconvergenceWindow<const WORDS: usize> {
    pub leaves: SmallVec<[Node; 16]>,
    /// The nodes that a replacement of the root may use: the constant, then nearest first.
    pub divisors: Vec<Node>,
    variable_tables: Vec<SimulationVector<WORDS>>,
    truth_tables: Vec<SimulationVector<WORDS>>,
    /// The nodes of the window. After [`Self::collect_divisors`], each has its index in `truth_tables`.
    marks: NodeMarks<u32>,
    traversal: ConeTraversal,
}

impl<const WORDS: usize> ReconvergenceWindow<WORDS> {
    pub fn new() -> Self {
        Self {
            leaves: SmallVec::new(),
            divisors: Vec::new(),
            variable_tables: SimulationVector::create_variables(),
            truth_tables: Vec::new(),
            marks: NodeMarks::default(),
            traversal: ConeTraversal::default(),
        }
    }

    /// Sets `leaves` to a cut of `root`. Each iteration expands the leaf that adds the fewest new
    /// leaves, with ties going to the highest level.
    pub fn compute_reconvergence_cut(&mut self, editor: &AigEditor, root: Node) {
        self.marks.clear(editor.node_count());
        self.marks.insert(Node::CONSTANT, 0);
        self.leaves.clear();
        self.leaves.push(root);

        for _ in 0..MAX_CONE_SIZE {
            let mut best_expansion: Option<(_, usize, [Lit; 2])> = None;
            for (leaf_index, leaf) in self.leaves.iter().enumerate() {
                let Some(fanins) = editor.get_fanins(*leaf) else {
                    continue;
                };
                let new_leaf_count = fanins
                    .iter()
                    .filter(|fanin| !self.marks.contains(fanin.node()))
                    .count();
                let cost = (new_leaf_count, Reverse(editor.get_level(leaf.to_lit())));
                if best_expansion.is_none_or(|(best_cost, ..)| cost < best_cost) {
                    best_expansion = Some((cost, leaf_index, fanins));
                }
            }
            let Some(((new_leaf_count, _), leaf_index, fanins)) = best_expansion else {
                break;
            };
            if self.leaves.len() + new_leaf_count > SimulationVector::<WORDS>::VARIABLE_COUNT + 1 {
                break;
            }

            self.leaves.swap_remove(leaf_index);
            for fanin in fanins.map(Lit::node) {
                if self.marks.insert(fanin, 0) {
                    self.leaves.push(fanin);
                }
            }
        }
    }

    /// Fills `divisors` and returns the truth table of `root` over `leaves`. Gates with a fanout
    /// count of 0, such as those in the dereferenced MFFC of `root`, are excluded.
    pub fn collect_divisors(&mut self, editor: &AigEditor, root: Node) -> SimulationVector<WORDS> {
        self.marks.clear(editor.node_count());
        self.truth_tables.clear();
        self.divisors.clear();
        self.store_truth_table(Node::CONSTANT, SimulationVector::ZERO);
        for variable in 0..self.leaves.len() {
            self.store_truth_table(self.leaves[variable], self.variable_tables[variable]);
        }

        // Collect the cone in topological order, then reverse it to get the nearest nodes first.
        self.divisors.extend_from_slice(&self.leaves);
        let [a, b] = editor.get_fanins(root).expect("the root is a gate");
        let root_table = self.simulate_cone(editor, a) & self.simulate_cone(editor, b);
        self.divisors.push(Node::CONSTANT);
        self.divisors.reverse();

        // Add the gates outside the cone whose fanins are both in the window.
        let mut queue_head = 1;
        while queue_head < self.divisors.len() && self.divisors.len() < MAX_DIVISORS {
            for (fanout, [a, b]) in editor.iter_fanouts(self.divisors[queue_head]) {
                let extends_window = self.marks.contains(a.node())
                    && self.marks.contains(b.node())
                    && !self.marks.contains(fanout);
                if extends_window && fanout != root && editor.get_fanout_count(fanout) > 0 {
                    let table = self.get_lit_table(a) & self.get_lit_table(b);
                    self.store_truth_table(fanout, table);
                    self.divisors.push(fanout);
                }
            }
            queue_head += 1;
        }
        root_table
    }

    fn store_truth_table(&mut self, node: Node, table: SimulationVector<WORDS>) {
        self.marks.insert(node, self.truth_tables.len() as u32);
        self.truth_tables.push(table);
    }

    #[inline]
    pub fn get_node_table(&self, node: Node) -> &SimulationVector<WORDS> {
        &self.truth_tables[self.marks[node] as usize]
    }

    #[inline]
    fn get_lit_table(&self, lit: Lit) -> SimulationVector<WORDS> {
        self.get_node_table(lit.node()).invert_if(lit.is_inverted())
    }

    /// Returns the truth table of `lit`, and adds the referenced gates of its cone to `divisors`.
    fn simulate_cone(&mut self, editor: &AigEditor, lit: Lit) -> SimulationVector<WORDS> {
        self.traversal
            .evaluate_cone(
                lit.node(),
                &mut self.marks,
                |node| editor.get_fanins(node),
                |node, fanins| {
                    let [(a, a_index), (b, b_index)] = fanins?;
                    let a_table = self.truth_tables[a_index as usize].invert_if(a.is_inverted());
                    let b_table = self.truth_tables[b_index as usize].invert_if(b.is_inverted());
                    self.truth_tables.push(a_table & b_table);
                    if editor.get_fanout_count(node) > 0 {
                        self.divisors.push(node);
                    }
                    Some(self.truth_tables.len() as u32 - 1)
                },
            )
            .expect("the leaves form a cut of the root");
        self.get_lit_table(lit)
    }
}
