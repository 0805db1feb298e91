//! Records netlist edits as the AIG steps of a [`GatePass`], for the derivation checker to verify.

use itertools::Itertools;

use super::gate::NetlistGate;
use super::gate_library::GateLibrary;
use super::netlist::GateNetlist;
use crate::aig::{Lit, Node};
use crate::passes::logic::partition::{PartitionPass, merge_passes};
use crate::verify::{GatePass, GateStep};

pub struct GatePassRecorder {
    pub pass: GatePass,
    /// The node index of the first gate in `pass.gates`.
    first_gate_index: u32,
    /// A scratch buffer for expanding gates.
    node_map: Vec<Lit>,
}

impl GatePassRecorder {
    /// A recorder for a pass on an AIG of `node_count` nodes.
    pub fn new(node_count: usize) -> Self {
        Self {
            pass: GatePass::default(),
            first_gate_index: node_count as u32,
            node_map: Vec::new(),
        }
    }

    /// Returns an empty recorder whose steps can later be merged into this one.
    pub fn create_branch(&self) -> Self {
        Self::new(self.first_gate_index as usize + self.pass.gates.len())
    }

    fn create_and(pass: &mut GatePass, first_gate_index: u32, fanins: [Lit; 2]) -> Lit {
        pass.gates.push(fanins);
        Node(first_gate_index + pass.gates.len() as u32 - 1).to_lit()
    }

    /// Expands `gate`, whose inputs are derivation literals, into AND gates of the pass. Returns
    /// the derivation literal of its output.
    pub(super) fn record_gate(&mut self, gate: &NetlistGate, library: &GateLibrary) -> Lit {
        let gate_aig = &library.get_type(gate.type_id).aig;
        gate_aig.copy_with(gate.inputs(), &mut self.node_map, |fanins| {
            Self::create_and(&mut self.pass, self.first_gate_index, fanins)
        })
    }

    /// Records one step which claims that both derivation literals of each `[old, new]` pair in
    /// `replacements` are the same function of `leaves`. Does nothing if there are no pairs.
    pub(super) fn record_step(
        &mut self,
        rule_name: &str,
        leaves: impl IntoIterator<Item = Lit>,
        replacements: impl IntoIterator<Item = [Lit; 2]>,
    ) {
        let mut replacements = replacements
            .into_iter()
            .map(|[old, new]| (old.node(), new ^ old.is_inverted()));
        let Some((node, replacement)) = replacements.next() else {
            return;
        };
        let rule = self.pass.intern_rule(rule_name);
        self.pass.steps.push(GateStep {
            rule,
            node,
            replacement,
            leaves: leaves.into_iter().map(Lit::node).collect(),
            extra_replacements: replacements.collect(),
        });
    }

    /// Records one step that replaces all of `old_netlist` with `new_netlist`, which has the same
    /// inputs and output functions. The gates of `new_netlist` get new derivation literals.
    pub fn record_replacement(
        &mut self,
        rule_name: &str,
        old_netlist: &GateNetlist,
        new_netlist: &mut GateNetlist,
        library: &GateLibrary,
    ) {
        new_netlist.rebuild_literals(library, |fanins| {
            Self::create_and(&mut self.pass, self.first_gate_index, fanins)
        });

        let first_gate_index = old_netlist.first_gate_index();
        let leaves = old_netlist.derivation_literals[1..first_gate_index]
            .iter()
            .copied();
        let replacements = old_netlist
            .outputs
            .iter()
            .zip(&new_netlist.outputs)
            .filter(|(old, _)| old.node().index() >= first_gate_index)
            .unique_by(|(old, _)| old.node())
            .map(|(old, new)| {
                [
                    old.map_through(&old_netlist.derivation_literals),
                    new.map_through(&new_netlist.derivation_literals),
                ]
            });
        self.record_step(rule_name, leaves, replacements);
    }

    /// Appends the gates and steps of `branches`, which recorded the partitions `netlists` in
    /// topological order, and renumbers the derivation literals of `netlists` to match.
    pub(super) fn merge_branches(&mut self, branches: Vec<Self>, netlists: &mut [GateNetlist]) {
        let passes = branches
            .into_iter()
            .zip(netlists)
            .map(|(branch, netlist)| PartitionPass {
                pass: branch.pass,
                first_gate_index: branch.first_gate_index as usize,
                to_parent_node: std::convert::identity::<Node>,
                literals: &mut netlist.derivation_literals,
            });
        merge_passes(&mut self.pass, self.first_gate_index as usize, passes);
    }
}
