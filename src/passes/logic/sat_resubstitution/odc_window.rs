//! Computes observability don't cares (ODCs) by simulating a change of a gate's signature through a
//! bounded window of its transitive fanout.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::network::ResubNetwork;
use super::simulation::{IncrementalSimulator, ResubSignature};
use crate::aig::{Node, NodeMarks};

/// A gate in the transitive fanout of the window's root.
#[derive(Clone, Copy)]
pub(super) struct WindowNode {
    pub node: Node,
    /// Whether the gate must keep its function. The other gates have all their fanouts in the
    /// window.
    pub is_output: bool,
}

#[derive(Default)]
pub(super) struct OdcWindow {
    /// The window of the last [`Self::compute_care_set`], in topological order, without the root.
    pub nodes: Vec<WindowNode>,
    /// The signatures of the root and the internal window nodes after the change.
    changed_signatures: Vec<ResubSignature>,
    /// The index of each changed node in `changed_signatures`.
    signature_indices: NodeMarks<u32>,
    queued: NodeMarks<()>,
    /// The nodes to simulate, lowest level first.
    queue: BinaryHeap<Reverse<(u32, Node)>>,
}

impl OdcWindow {
    /// Returns the patterns on which giving `root` the signature `new_signature` changes an output
    /// of a window of at most `max_nodes` gates. If the window is empty, `root` is its output.
    pub fn compute_care_set(
        &mut self,
        network: &ResubNetwork,
        simulator: &mut IncrementalSimulator,
        root: Node,
        new_signature: ResubSignature,
        max_nodes: usize,
    ) -> ResubSignature {
        self.nodes.clear();
        self.changed_signatures.clear();
        self.queue.clear();
        self.signature_indices.clear(network.node_count());
        self.queued.clear(network.node_count());
        let root_difference = new_signature ^ *simulator.get_signature(root);
        if root_difference.is_zero()
            || !self.try_enqueue_fanouts(network, root, new_signature, max_nodes)
        {
            return root_difference;
        }

        let mut care_set = ResubSignature::ZERO;
        while let Some(Reverse((_, node))) = self.queue.pop() {
            let gate = network.get_gate(node);
            for input in gate.inputs() {
                simulator.refresh_node(network, input.node());
            }
            simulator.refresh_node(network, node);

            let get_words = |fanin| match self.signature_indices.get(fanin) {
                Some(index) => &self.changed_signatures[index as usize].0,
                None => &simulator.get_signature(fanin).0,
            };
            let gate_type = network.library.get_type(gate.type_id);
            let changed_signature = gate_type.compute_table(gate.inputs(), get_words);
            let difference = changed_signature ^ *simulator.get_signature(node);

            // Expanding a node is pointless if its differences are already in the care set.
            let adds_care_patterns = difference.intersects_with(&care_set, true);
            let is_output = !adds_care_patterns
                || !self.try_enqueue_fanouts(network, node, changed_signature, max_nodes);
            if is_output {
                care_set = care_set | difference;
            }
            self.nodes.push(WindowNode { node, is_output });
        }
        care_set
    }

    /// Stores `changed_signature` for `node` and enqueues its fanouts. Returns `false`, without any
    /// change, if `node` drives an output port or the window could exceed `max_nodes`.
    fn try_enqueue_fanouts(
        &mut self,
        network: &ResubNetwork,
        node: Node,
        changed_signature: ResubSignature,
        max_nodes: usize,
    ) -> bool {
        let fanouts = network.get_fanouts(node);
        let window_size = self.nodes.len() + self.queue.len() + fanouts.len();
        if window_size > max_nodes || fanouts.iter().any(|fanout| network.is_port(*fanout)) {
            return false;
        }

        self.signature_indices
            .insert(node, self.changed_signatures.len() as u32);
        self.changed_signatures.push(changed_signature);
        for &fanout in fanouts {
            if self.queued.insert(fanout, ()) {
                self.queue
                    .push(Reverse((network.get_level(fanout), fanout)));
            }
        }
        true
    }
}
