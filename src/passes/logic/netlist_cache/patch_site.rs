//! The location of an ECO patch in an AIG: which divisors it may use, and how it is applied.

use super::hinted_aig::HintedAig;
use crate::aig::{Aig, EditableAig, Lit, Node};

/// The signal that a patch forces to a constant wherever its cube is true.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PatchSite {
    /// A literal of a gate, forced to 1 for all fanouts of the gate.
    Net(Lit),
    /// The output at `index` alone, forced to 0 if `forces_zero` and otherwise to 1.
    Output { index: usize, forces_zero: bool },
}

impl PatchSite {
    /// Returns the nodes of `aig` that depend neither on this site nor on an input for which
    /// `is_allowed_input` is false.
    pub fn collect_divisors(self, aig: &Aig, is_allowed_input: impl Fn(Node) -> bool) -> Vec<Node> {
        let mut is_divisor = vec![false; aig.node_count()];
        for input in aig.inputs() {
            is_divisor[input.index()] = is_allowed_input(*input);
        }
        for (node, fanins) in aig.iter_gates() {
            let is_site = matches!(self, Self::Net(lit) if lit.node() == node);
            is_divisor[node.index()] =
                !is_site && fanins.iter().all(|fanin| is_divisor[fanin.node().index()]);
        }
        aig.iter_nodes()
            .filter(|node| is_divisor[node.index()])
            .collect()
    }

    /// Returns `netlist` with this site forced wherever all literals of `cube` are true.
    pub fn apply_patch(self, netlist: &HintedAig, cube: &[Lit]) -> HintedAig {
        let mut aig = EditableAig::from_aig(&netlist.aig);
        let mut condition = Lit::TRUE;
        for lit in cube {
            condition = aig.add_gate([condition, *lit]).to_lit();
        }

        match self {
            Self::Net(lit) => {
                // The patch reads a duplicate of the gate; reading the replaced gate would be a
                // cycle.
                let fanins = aig.get_fanins(lit.node()).expect("a net site is a gate");
                let unpatched = aig.add_gate(fanins).to_lit() ^ lit.is_inverted();
                let patched = !aig.add_gate([!unpatched, !condition]).to_lit();
                aig.replace_node(lit.node(), patched ^ lit.is_inverted());
            }
            Self::Output { index, forces_zero } => {
                let unpatched = aig.outputs[index] ^ forces_zero;
                let patched = !aig.add_gate([!unpatched, !condition]).to_lit();
                aig.outputs[index] = patched ^ forces_zero;
            }
        }
        HintedAig::from_editable(&aig, &netlist.cell_outputs)
            .expect("no literal of the cube depends on the patch site")
    }
}
