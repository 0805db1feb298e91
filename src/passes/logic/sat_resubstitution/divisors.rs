//! Collects the divisors of a gate: nearby nodes outside its transitive fanout, over which it can
//! be re-expressed without creating a cycle.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::network::ResubNetwork;
use super::simulation::IncrementalSimulator;
use crate::aig::{Node, NodeMarks};

/// The fanouts visited per divisor. The rest of a large fanout is rarely local.
const MAX_FANOUTS: usize = 24;
/// The fanouts of the root whose side inputs become divisors; keeps a high-fanout root from filling
/// the divisor list with them.
const MAX_ROOT_FANOUTS: usize = 4;

#[derive(Default)]
pub(super) struct DivisorCollector {
    /// The divisors: the constant, then nearest first.
    pub nodes: Vec<Node>,
    /// The root and the nodes in `nodes`.
    visited: NodeMarks<()>,
    transitive_fanout: NodeMarks<()>,
    queue: Vec<Node>,
    /// For each node, the lowest-level node whose signature was equal or complementary to its own
    /// at the start of the pass.
    representatives: Vec<Node>,
}

impl DivisorCollector {
    /// Groups the nodes of `network` into candidate equivalence classes by signature hash.
    pub fn begin_pass(&mut self, network: &ResubNetwork, simulator: &IncrementalSimulator) {
        let iter_nodes = || {
            (0..network.node_count() as u32)
                .map(Node)
                .filter(|node| !network.is_port(*node))
        };
        let hash_signature = |node: Node| {
            let signature = simulator.get_signature(node);
            FxBuildHasher.hash_one(signature.invert_if(signature.get_bit(0)))
        };
        let hashes: Vec<u64> = iter_nodes().map(hash_signature).collect();

        let mut representatives_by_hash =
            FxHashMap::<u64, Node>::with_capacity_and_hasher(hashes.len(), FxBuildHasher);
        for (node, hash) in iter_nodes().zip(&hashes) {
            let representative = representatives_by_hash.entry(*hash).or_insert(node);
            *representative =
                std::cmp::min_by_key(*representative, node, |node| network.get_level(*node));
        }
        self.representatives = hashes
            .iter()
            .map(|hash| representatives_by_hash[hash])
            .collect();
    }

    /// Sets `nodes` to about `max_divisors` divisors of `root`: up to a third from its fanin cone,
    /// and the rest from the fanouts of other divisors.
    pub fn collect_divisors(
        &mut self,
        network: &ResubNetwork,
        root: Node,
        max_divisors: usize,
        random: &mut fastrand::Rng,
    ) {
        self.visited.clear(network.node_count());
        self.nodes.clear();
        self.visited.insert(root, ());
        self.add_divisor(Node::CONSTANT);

        for fanin in network.get_fanins(root) {
            self.add_divisor(fanin.node());
        }
        let mut queue_head = 0;
        while queue_head < self.nodes.len() && self.nodes.len() < max_divisors / 3 {
            for fanin in network.get_fanins(self.nodes[queue_head]) {
                self.add_divisor(fanin.node());
            }
            queue_head += 1;
        }

        // If the transitive fanout is only partly marked, an unmarked node above the root's level
        // is known to be independent of the root only when all its fanins are divisors.
        let is_fanout_complete = self.mark_transitive_fanout(network, root, max_divisors);
        let is_independent = |collector: &Self, node: Node| {
            network.get_level(node) <= network.get_level(root)
                || (!collector.transitive_fanout.contains(node)
                    && (is_fanout_complete
                        || network
                            .get_fanins(node)
                            .iter()
                            .all(|fanin| collector.visited.contains(fanin.node()))))
        };
        let representative = self.representatives[root.index()];
        if network.is_live(representative) && is_independent(self, representative) {
            self.add_divisor(representative);
        }

        // The side inputs of the root's fanouts determine its observability don't cares.
        for fanout in network.get_fanouts(root).iter().take(MAX_ROOT_FANOUTS) {
            for side_input in network.get_fanins(*fanout) {
                if is_independent(self, side_input.node()) {
                    self.add_divisor(side_input.node());
                }
            }
        }

        // Expand through fanouts, skipping the constant. Of a large fanout, visit a random range.
        queue_head = 1;
        while queue_head < self.nodes.len() && self.nodes.len() < max_divisors {
            let fanouts = network.get_fanouts(self.nodes[queue_head]);
            let start = if fanouts.len() > MAX_FANOUTS {
                random.usize(..=fanouts.len() - MAX_FANOUTS)
            } else {
                0
            };
            for &fanout in fanouts[start..].iter().take(MAX_FANOUTS) {
                if !self.visited.contains(fanout)
                    && !network.is_port(fanout)
                    && is_independent(self, fanout)
                {
                    self.add_divisor(fanout);
                }
            }
            queue_head += 1;
        }
    }

    #[inline]
    fn add_divisor(&mut self, node: Node) {
        if self.visited.insert(node, ()) {
            self.nodes.push(node);
        }
    }

    /// Marks about `max_nodes` nodes of the transitive fanout of `root`, breadth first and
    /// including all direct fanouts. Returns whether the whole transitive fanout is marked.
    fn mark_transitive_fanout(
        &mut self,
        network: &ResubNetwork,
        root: Node,
        max_nodes: usize,
    ) -> bool {
        self.transitive_fanout.clear(network.node_count());
        self.queue.clear();
        self.queue.push(root);

        let mut queue_head = 0;
        while queue_head < self.queue.len() && self.queue.len() < max_nodes {
            for &fanout in network.get_fanouts(self.queue[queue_head]) {
                if self.transitive_fanout.insert(fanout, ()) {
                    self.queue.push(fanout);
                }
            }
            queue_head += 1;
        }
        queue_head == self.queue.len()
    }
}
