//! Subgraph isomorphism on AIGs by bounded backtracking. Finds the occurrences of a connected
//! pattern AIG in a subject AIG, where each pattern input may map to any subject literal.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::aig::{Aig, Lit, Node};

/// The binding attempts per pattern node from one start gate, and per subject node over all start
/// gates. It keeps the backtracking search linear in the sizes of the graphs.
const ATTEMPTS_PER_NODE: usize = 16;
/// The overall attempt limit also covers this many exhausted searches from a single start gate, so
/// that a pattern as large as the subject survives a few false starts.
const EXTRA_SEARCH_COUNT: usize = 4;

/// An AIG with fanout lists.
pub(super) struct FanoutView<'a> {
    aig: &'a Aig,
    /// The fanout gates of each node.
    fanouts: Vec<SmallVec<[Node; 2]>>,
    /// The number of fanouts of each node, including outputs.
    fanout_counts: Vec<u32>,
}

/// A pattern node, and an adjacent pattern node that is bound before it.
#[derive(Clone, Copy)]
struct MatchVisit {
    node: Node,
    predecessor: Node,
}

struct SubgraphMatcher<'a> {
    subject: &'a FanoutView<'a>,
    pattern: FanoutView<'a>,
    /// The order in which the pattern nodes are bound.
    order: Vec<MatchVisit>,
    /// The subject literal to which each pattern node is bound.
    node_map: Vec<Option<Lit>>,
    /// The subject gates that are bound in the current embedding or an earlier one.
    matched_gates: FxHashSet<Node>,
}

impl<'a> FanoutView<'a> {
    pub fn new(aig: &'a Aig) -> Self {
        let mut fanouts = vec![SmallVec::new(); aig.node_count()];
        for (node, fanins) in aig.iter_gates() {
            for fanin in fanins {
                fanouts[fanin.node().index()].push(node);
            }
        }
        Self {
            aig,
            fanouts,
            fanout_counts: aig.count_fanouts(),
        }
    }

    /// Finds gate-disjoint embeddings of `pattern`. Returns, for each, the subject literal of each
    /// pattern input; `None` for an input that is not connected to the last gate of `pattern`.
    pub fn find_embeddings(&self, pattern: &Aig) -> Vec<Vec<Option<Lit>>> {
        let Some((last_gate, _)) = pattern.iter_gates().next_back() else {
            return Vec::new();
        };
        if pattern.gate_count() > self.aig.gate_count() {
            return Vec::new();
        }

        let pattern_view = FanoutView::new(pattern);
        let mut matcher = SubgraphMatcher {
            subject: self,
            order: pattern_view.compute_visit_order(last_gate),
            pattern: pattern_view,
            node_map: vec![None; pattern.node_count()],
            matched_gates: FxHashSet::default(),
        };
        let mut remaining_total_attempts =
            ATTEMPTS_PER_NODE * (self.aig.node_count() + EXTRA_SEARCH_COUNT * matcher.order.len());
        let mut embeddings = Vec::new();
        for (node, _) in self.aig.iter_gates() {
            if let Some(inputs) = matcher.match_from(node, &mut remaining_total_attempts) {
                embeddings.push(inputs);
            }
        }
        embeddings
    }

    /// Orders the nodes connected to `start` breadth first over fanins and fanouts, so that a wrong
    /// binding fails early. The fanouts of an input are expanded only when no gate is left to
    /// expand.
    fn compute_visit_order(&self, start: Node) -> Vec<MatchVisit> {
        let mut order = vec![MatchVisit {
            node: start,
            predecessor: start,
        }];
        let mut is_visited = vec![false; self.aig.node_count()];
        is_visited[start.index()] = true;

        let mut queue_head = 0;
        let mut deferred_inputs = Vec::new();
        loop {
            let predecessor = if let Some(visit) = order.get(queue_head) {
                queue_head += 1;
                if self.aig.get_fanins(visit.node).is_none() {
                    deferred_inputs.push(visit.node);
                    continue;
                }
                visit.node
            } else if let Some(input) = deferred_inputs.pop() {
                input
            } else {
                return order;
            };

            let fanins = self
                .aig
                .get_fanins(predecessor)
                .into_iter()
                .flatten()
                .map(Lit::node);
            for node in fanins.chain(self.fanouts[predecessor.index()].iter().copied()) {
                if !is_visited[node.index()] {
                    is_visited[node.index()] = true;
                    order.push(MatchVisit { node, predecessor });
                }
            }
        }
    }
}

impl SubgraphMatcher<'_> {
    /// Searches for an embedding that binds the first node of `order` to the subject gate `start`,
    /// and returns the bindings of the pattern inputs.
    fn match_from(
        &mut self,
        start: Node,
        remaining_total_attempts: &mut usize,
    ) -> Option<Vec<Option<Lit>>> {
        // For each search depth, the index of the next candidate to try.
        let mut candidate_indices = vec![0];
        let mut remaining_attempts = ATTEMPTS_PER_NODE * self.order.len();
        while candidate_indices.len() <= self.order.len() {
            if candidate_indices.is_empty() {
                return None;
            }
            let depth = candidate_indices.len() - 1;
            let visit = self.order[depth];
            self.unbind_node(visit.node);

            let candidate = if remaining_attempts == 0 || *remaining_total_attempts == 0 {
                None
            } else if depth == 0 {
                (candidate_indices[0] == 0).then_some(start.to_lit())
            } else {
                self.get_candidate(visit, candidate_indices[depth])
            };
            let Some(subject_lit) = candidate else {
                candidate_indices.pop();
                continue;
            };
            candidate_indices[depth] += 1;
            remaining_attempts -= 1;
            *remaining_total_attempts -= 1;

            if self.can_bind(visit.node, subject_lit) {
                self.node_map[visit.node.index()] = Some(subject_lit);
                if self.pattern.aig.get_fanins(visit.node).is_some() {
                    self.matched_gates.insert(subject_lit.node());
                }
                candidate_indices.push(0);
            }
        }

        let inputs = self
            .pattern
            .aig
            .inputs()
            .iter()
            .map(|input| self.node_map[input.index()])
            .collect();
        self.node_map.fill(None);
        Some(inputs)
    }

    fn unbind_node(&mut self, node: Node) {
        let binding = self.node_map[node.index()].take();
        if let Some(subject_lit) = binding
            && self.pattern.aig.get_fanins(node).is_some()
        {
            self.matched_gates.remove(&subject_lit.node());
        }
    }

    /// Returns candidate number `candidate_index` for `visit.node`: a fanin or fanout of the
    /// subject node bound to `visit.predecessor`. Candidate 0 has the same position as in the
    /// pattern.
    fn get_candidate(&self, visit: MatchVisit, candidate_index: usize) -> Option<Lit> {
        let MatchVisit { node, predecessor } = visit;
        let subject_predecessor = self.node_map[predecessor.index()]?.node();
        let pattern_fanins = self.pattern.aig.get_fanins(predecessor);
        let matching_fanin = pattern_fanins
            .into_iter()
            .flatten()
            .find_position(|fanin| fanin.node() == node);
        if let Some((fanin_index, fanin)) = matching_fanin {
            if candidate_index >= 2 {
                return None;
            }
            let subject_fanins = self.subject.aig.get_fanins(subject_predecessor)?;
            return Some(subject_fanins[fanin_index ^ candidate_index] ^ fanin.is_inverted());
        }

        let pattern_fanouts = &self.pattern.fanouts[predecessor.index()];
        let subject_fanouts = &self.subject.fanouts[subject_predecessor.index()];
        let fanout_index = pattern_fanouts.iter().position(|fanout| *fanout == node)?;
        if candidate_index >= subject_fanouts.len() {
            return None;
        }
        Some(subject_fanouts[(fanout_index + candidate_index) % subject_fanouts.len()].to_lit())
    }

    /// Whether binding the pattern node `node` to `subject_lit` is consistent with all bindings.
    fn can_bind(&self, node: Node, subject_lit: Lit) -> bool {
        let pattern = &self.pattern;
        let subject = self.subject;
        if pattern.aig.get_fanins(node).is_some() {
            // A gate that drives no pattern output must have no additional fanouts in the subject.
            // Otherwise it would survive the replacement and cancel the gain.
            let pattern_fanout_count = pattern.fanout_counts[node.index()];
            let subject_fanout_count = subject.fanout_counts[subject_lit.node().index()];
            let is_internal = pattern_fanout_count as usize == pattern.fanouts[node.index()].len();
            if subject_lit.is_inverted()
                || subject.aig.get_fanins(subject_lit.node()).is_none()
                || self.matched_gates.contains(&subject_lit.node())
                || (is_internal && pattern_fanout_count != subject_fanout_count)
            {
                return false;
            }
        }

        let get_binding = |pattern_node: Node| {
            if pattern_node == node {
                Some(subject_lit)
            } else {
                self.node_map[pattern_node.index()]
            }
        };
        // An unbound input matches either polarity; an unbound gate needs the same polarity.
        let is_edge_consistent =
            |pattern_fanin: Lit, subject_fanin: Lit| match get_binding(pattern_fanin.node()) {
                Some(binding) => binding ^ pattern_fanin.is_inverted() == subject_fanin,
                None => {
                    pattern.aig.get_fanins(pattern_fanin.node()).is_none()
                        || pattern_fanin.is_inverted() == subject_fanin.is_inverted()
                }
            };
        let is_gate_consistent = |gate: Node| {
            let subject_fanins =
                get_binding(gate).and_then(|binding| subject.aig.get_fanins(binding.node()));
            let Some(([a, b], [x, y])) = pattern.aig.get_fanins(gate).zip(subject_fanins) else {
                return true;
            };
            (is_edge_consistent(a, x) && is_edge_consistent(b, y))
                || (is_edge_consistent(a, y) && is_edge_consistent(b, x))
        };
        is_gate_consistent(node)
            && pattern.fanouts[node.index()]
                .iter()
                .all(|fanout| is_gate_consistent(*fanout))
    }
}
