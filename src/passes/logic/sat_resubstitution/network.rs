//! The mutable netlist of one resubstitution pass. All changes go through [`ResubNetwork`], which
//! maintains the fanout lists, reference counts and levels.
//!
//! It is a different data structure from the editor of the AIG passes. Its gates are cells with up
//! to six inputs, and a substitution rewires them at once, because the timing and observability
//! analyses need exact fanout lists. Those lists also replace a structural hash table.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::gate::{NetlistGate, OUTPUT_TYPE};
use super::gate_library::GateLibrary;
use super::netlist::GateNetlist;
use crate::aig::{Lit, Node, NodeMarks};
use crate::passes::logic::mffc::{DereferencedPins, ReferenceCounted};

/// The initial gap between the levels of a gate and its fanouts. New gates usually fit in the gap,
/// so the levels of their transitive fanout need no update.
const LEVEL_GAP: u32 = 64;
/// The fanouts compared in the search for a structurally equal gate; bounds the cost of high-fanout
/// nodes.
const MAX_COMPARED_FANOUTS: usize = 32;

pub(super) struct ResubNetwork<'a> {
    pub library: &'a GateLibrary<'a>,
    gates: Vec<NetlistGate>,
    /// For each node, the literal that represents it in the AIG of the recorded derivation.
    pub derivation_literals: Vec<Lit>,
    /// For each node, one entry per input pin that it drives. Output ports count as gates.
    fanouts: Vec<SmallVec<[Node; 4]>>,
    /// The number of pins that read each literal.
    reference_counts: Vec<u32>,
    /// A topological numbering: the level of a gate exceeds the levels of its fanins.
    levels: Vec<u32>,
    /// The node indices of the output ports.
    ports: Range<usize>,
    /// The references that [`Self::dereference_mffc`] has removed.
    dereferenced: DereferencedPins,
    stack: Vec<Node>,
}

impl<'a> ResubNetwork<'a> {
    pub fn from_netlist(netlist: &GateNetlist, library: &'a GateLibrary<'a>) -> Self {
        let capacity = 2 * netlist.gates.len();
        let mut network = Self {
            library,
            gates: Vec::with_capacity(capacity),
            derivation_literals: Vec::with_capacity(capacity),
            fanouts: Vec::with_capacity(capacity),
            reference_counts: Vec::with_capacity(2 * capacity),
            levels: Vec::with_capacity(capacity),
            ports: netlist.gates.len()..netlist.gates.len() + netlist.outputs.len(),
            dereferenced: DereferencedPins::default(),
            stack: Vec::new(),
        };

        let gates = netlist
            .gates
            .iter()
            .copied()
            .zip(netlist.derivation_literals.iter().copied());
        let ports = netlist
            .outputs
            .iter()
            .map(|output| (NetlistGate::new(OUTPUT_TYPE, &[*output]), Lit::FALSE));
        for (gate, derivation_literal) in gates.chain(ports) {
            let node = network.add_gate(gate, derivation_literal);
            network.levels[node.index()] += LEVEL_GAP;
        }

        // A permanent reference makes an inverted literal free: it never needs or frees an
        // inverter.
        network.reference_counts[Lit::TRUE.index()] += 1;
        for (index, input) in (1..).zip(&netlist.inputs) {
            if input.has_inverse {
                network.reference_counts[(!Node(index).to_lit()).index()] += 1;
            }
        }
        network
    }

    /// Returns the live gates as a netlist with the inputs and required times of `original`.
    pub fn to_netlist(&self, original: &GateNetlist) -> GateNetlist {
        let outputs: Vec<Lit> = self.gates[self.ports.clone()]
            .iter()
            .map(|port| port.inputs()[0])
            .collect();
        let is_live: Vec<bool> = self
            .fanouts
            .iter()
            .map(|fanouts| !fanouts.is_empty())
            .collect();
        original.extract_output_cones(&self.gates, &self.derivation_literals, &outputs, &is_live)
    }

    pub fn node_count(&self) -> usize {
        self.gates.len()
    }

    #[inline]
    pub fn get_gate(&self, node: Node) -> &NetlistGate {
        &self.gates[node.index()]
    }

    #[inline]
    pub fn get_fanins(&self, node: Node) -> &[Lit] {
        self.gates[node.index()].inputs()
    }

    #[inline]
    pub fn get_fanouts(&self, node: Node) -> &[Node] {
        &self.fanouts[node.index()]
    }

    #[inline]
    pub fn get_level(&self, node: Node) -> u32 {
        self.levels[node.index()]
    }

    #[inline]
    pub fn is_referenced(&self, lit: Lit) -> bool {
        self.reference_counts[lit.index()] > 0
    }

    #[inline]
    pub fn is_live(&self, node: Node) -> bool {
        self.is_referenced(node.to_lit()) || self.is_referenced(!node.to_lit())
    }

    #[inline]
    pub fn is_port(&self, node: Node) -> bool {
        self.ports.contains(&node.index())
    }

    /// The area saved by removing `node`: 0 if the other output of its cell is live.
    #[inline]
    fn get_exclusive_area(&self, node: Node) -> f32 {
        let gate = self.get_gate(node);
        let has_live_sibling = gate.sibling != Node::CONSTANT && self.is_live(gate.sibling);
        if has_live_sibling {
            0.0
        } else {
            self.library.get_type(gate.type_id).area
        }
    }

    pub fn add_gate(&mut self, gate: NetlistGate, derivation_literal: Lit) -> Node {
        let node = Node(self.gates.len() as u32);
        let mut level = 0;
        for input in gate.inputs() {
            self.fanouts[input.node().index()].push(node);
            self.reference_counts[input.index()] += 1;
            level = level.max(self.get_level(input.node()) + 1);
        }

        self.gates.push(gate);
        self.derivation_literals.push(derivation_literal);
        self.fanouts.push(SmallVec::new());
        self.reference_counts.extend([0, 0]);
        self.levels.push(level);
        node
    }

    /// Finds an existing gate with the type and inputs of `gate`. Input permutations are recognized
    /// only for two-input gates; a missed match costs only a redundant step.
    pub fn find_gate(&self, gate: &NetlistGate) -> Option<Node> {
        let fanouts = gate
            .inputs()
            .iter()
            .map(|input| self.get_fanouts(input.node()))
            .min_by_key(|fanouts| fanouts.len())?;
        let has_swapped_inputs = |other: &NetlistGate| {
            matches!((gate.inputs(), other.inputs()), ([a, b], [c, d]) if a == d && b == c)
                && self.library.get_type(gate.type_id).is_symmetric
        };
        fanouts
            .iter()
            .copied()
            .take(MAX_COMPARED_FANOUTS)
            .find(|fanout| {
                let other = self.get_gate(*fanout);
                other.type_id == gate.type_id
                    && (other.inputs() == gate.inputs() || has_swapped_inputs(other))
            })
    }

    /// Redirects the fanouts of `node` to `replacement` and removes the gates that become dangling.
    pub fn substitute_node(&mut self, node: Node, replacement: Lit) {
        let fanouts = std::mem::take(&mut self.fanouts[node.index()]);
        let redirect_input = |input: Lit| {
            if input.node() == node {
                replacement ^ input.is_inverted()
            } else {
                input
            }
        };
        for fanout in &fanouts {
            self.gates[fanout.index()] = self.gates[fanout.index()].map_inputs(redirect_input);
        }
        self.fanouts[replacement.node().index()].extend_from_slice(&fanouts);
        for inverted in [false, true] {
            let reference_count =
                std::mem::take(&mut self.reference_counts[(node.to_lit() ^ inverted).index()]);
            self.reference_counts[(replacement ^ inverted).index()] += reference_count;
        }

        self.remove_dangling(node);
        self.update_fanout_levels(replacement.node());
    }

    /// Disconnects `root` from its fanins, and recursively each fanin that loses its last fanout.
    fn remove_dangling(&mut self, root: Node) {
        self.stack.push(root);
        while let Some(node) = self.stack.pop() {
            for input in self.gates[node.index()].inputs() {
                let fanouts = &mut self.fanouts[input.node().index()];
                let index = fanouts
                    .iter()
                    .rposition(|fanout| *fanout == node)
                    .expect("a gate is in the fanout list of each of its fanins");
                fanouts.swap_remove(index);
                self.reference_counts[input.index()] -= 1;
                if fanouts.is_empty() {
                    self.stack.push(input.node());
                }
            }
        }
    }

    /// Raises levels in the transitive fanout of `root` until they are topological again.
    fn update_fanout_levels(&mut self, root: Node) {
        // Maps (old level, node) to the new level. In this order, each gate is raised only once.
        let mut queue = BTreeMap::from([((0, root), self.get_level(root))]);
        while let Some(((_, node), level)) = queue.pop_first() {
            self.levels[node.index()] = level;
            for &fanout in self.get_fanouts(node) {
                let old_level = self.get_level(fanout);
                if old_level <= level {
                    let new_level = queue.entry((old_level, fanout)).or_default();
                    *new_level = (level + 1).max(*new_level);
                }
            }
        }
    }

    /// Dereferences the maximum fanout-free cone (MFFC) of `root` and returns its area, including
    /// inverters. [`Self::reference_mffc`] must undo this before the network is edited.
    pub fn dereference_mffc(&mut self, root: Node) -> f32 {
        let root_inverter_area = if self.is_referenced(!root.to_lit()) {
            self.library.inverter_area
        } else {
            0.0
        };
        let mut dereferenced = std::mem::take(&mut self.dereferenced);
        let mffc_area = dereferenced.dereference_mffc(self, root, root_inverter_area);
        self.dereferenced = dereferenced;
        mffc_area
    }

    /// Restores the references that [`Self::dereference_mffc`] removed.
    pub fn reference_mffc(&mut self) {
        let mut dereferenced = std::mem::take(&mut self.dereferenced);
        dereferenced.restore_references(self);
        self.dereferenced = dereferenced;
    }

    /// Returns an upper bound on the area added by referencing `lit`; shared dereferenced gates
    /// count once per path. `node_costs` memoizes costs since the last [`Self::dereference_mffc`].
    #[inline]
    pub fn compute_literal_cost(&self, lit: Lit, node_costs: &mut NodeMarks<f32>) -> f32 {
        let inverter_area = self.get_unreferenced_inverter_cost(lit);
        if self.is_live(lit.node()) {
            inverter_area
        } else {
            inverter_area + self.compute_dereferenced_cost(lit.node(), node_costs)
        }
    }

    fn compute_dereferenced_cost(&self, node: Node, node_costs: &mut NodeMarks<f32>) -> f32 {
        if let Some(cost) = node_costs.get(node) {
            return cost;
        }
        let fanin_cost: f32 = self
            .get_fanins(node)
            .iter()
            .map(|fanin| self.compute_literal_cost(*fanin, node_costs))
            .sum();
        let cost = self.get_exclusive_area(node) + fanin_cost;
        node_costs.insert(node, cost);
        cost
    }
}

/// The cost is an area. Each literal has its own count, because a complement needs an inverter.
impl ReferenceCounted for ResubNetwork<'_> {
    type Cost = f32;
    /// Prevents quadratic run time on long chains.
    const MAX_DEREFERENCED_PINS: usize = 64;

    #[inline]
    fn get_reference_count_mut(&mut self, lit: Lit) -> &mut u32 {
        &mut self.reference_counts[lit.index()]
    }

    #[inline]
    fn is_live(&self, node: Node) -> bool {
        ResubNetwork::is_live(self, node)
    }

    #[inline]
    fn queue_fanins(&self, node: Node, pins: &mut Vec<Lit>) -> f32 {
        pins.extend_from_slice(self.get_fanins(node));
        self.get_exclusive_area(node)
    }

    #[inline]
    fn get_unreferenced_inverter_cost(&self, lit: Lit) -> f32 {
        if lit.is_inverted() && !self.is_referenced(lit) {
            self.library.inverter_area
        } else {
            0.0
        }
    }
}
