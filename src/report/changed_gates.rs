//! Finds the gates that a gate pass changed.
//!
//! A step that uses observability don't-cares also copies the fanout cone of its gate, up to the nets at which the
//! change is no longer observable. Those copies are structurally identical to the originals, and are not reported.

use rustc_hash::FxHashMap;

use crate::aig::{Aig, EditableAig, Lit, Node, traverse_preorder};
use crate::verify::{GatePass, GateStep};

#[derive(Clone, Copy, PartialEq)]
enum ChangeStatus {
    /// A new gate of the pass that no step has used yet.
    Unused,
    Unchanged,
    Changed,
}

/// Applies the already checked `pass` to `aig`. Returns the result, and for each of its nodes whether it was changed.
pub(super) fn find_changed_gates(aig: &Aig, pass: &GatePass) -> (Aig, Vec<bool>) {
    let mut editable = pass.build_initial_aig(aig);
    let mut statuses = vec![ChangeStatus::Unchanged; editable.node_count() - pass.gates.len()];
    statuses.resize(editable.node_count(), ChangeStatus::Unused);
    for step in &pass.steps {
        update_change_status(step, &editable, &mut statuses);
        step.apply_replacements(&mut editable);
    }

    let (result, node_map) = editable
        .to_aig_with_node_map()
        .expect("the pass has been checked");
    let mut is_changed = vec![false; result.node_count()];
    for (mapped_lit, status) in node_map.into_iter().zip(statuses) {
        if let Some(lit) = mapped_lit
            && status == ChangeStatus::Changed
        {
            is_changed[lit.node().index()] = true;
        }
    }
    (result, is_changed)
}

/// Classifies the replacements of `step` and the new gates in their cones. A copy inherits the status of its original.
fn update_change_status(step: &GateStep, aig: &EditableAig, statuses: &mut [ChangeStatus]) {
    let originals = find_original_gates(step, aig, statuses);
    let mut pending = Vec::new();
    for (_, replacement) in step.iter_replacements() {
        let node = replacement.node();
        if statuses[node.index()] == ChangeStatus::Unused {
            pending.push(node);
        } else {
            statuses[node.index()] = ChangeStatus::Changed;
        }
    }

    traverse_preorder(pending, |node| {
        if statuses[node.index()] != ChangeStatus::Unused {
            return None;
        }
        statuses[node.index()] = match originals.get(&node) {
            Some(original) => statuses[original.index()],
            None => ChangeStatus::Changed,
        };
        aig.get_fanins(node)
    });
}

/// Maps each new gate of `step` that is a copy to its original. Each fanin of a copy is either the original's fanin, or
/// a new gate that substitutes for it with the same polarity.
fn find_original_gates(
    step: &GateStep,
    aig: &EditableAig,
    statuses: &[ChangeStatus],
) -> FxHashMap<Node, Node> {
    let is_new = |node: Node| statuses[node.index()] == ChangeStatus::Unused;
    let is_matching_fanin = |old: Lit, new: Lit| {
        old == new
            || (is_new(new.node())
                && old.is_inverted() == new.is_inverted()
                && aig.get_fanins(old.node()).is_some())
    };

    let mut originals = FxHashMap::default();
    let mut pending: Vec<(Node, Node)> = step
        .iter_replacements()
        .map(|(old, new)| (old, new.node()))
        .collect();
    while let Some((old, new)) = pending.pop() {
        if !is_new(new) || originals.contains_key(&new) {
            continue;
        }
        let (Some([old_a, old_b]), Some([new_a, new_b])) =
            (aig.get_fanins(old), aig.get_fanins(new))
        else {
            continue;
        };
        let pairings = [
            [(old_a, new_a), (old_b, new_b)],
            [(old_a, new_b), (old_b, new_a)],
        ];
        let matching_pairing = pairings
            .into_iter()
            .find(|pairs| pairs.iter().all(|(old, new)| is_matching_fanin(*old, *new)));
        if let Some(pairs) = matching_pairing {
            originals.insert(new, old);
            pending.extend(pairs.map(|(old, new)| (old.node(), new.node())));
        }
    }
    originals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_changed_gates_ignores_copied_fanouts() {
        let mut aig = Aig::new();
        let [a, b, c] = [(); 3].map(|()| aig.add_input());
        // `first` is unobservable when `b` is 0, so `a` can replace it.
        let first = aig.create_and(a, b);
        let second = aig.create_and(!first, c);
        aig.outputs = vec![aig.create_and(!second, b)];

        let get_new_gate = |index: usize| Node((aig.node_count() + index) as u32).to_lit();
        let step = GateStep {
            rule: 0,
            node: aig.outputs[0].node(),
            replacement: get_new_gate(1),
            leaves: [a, b, c].map(Lit::node).into_iter().collect(),
            extra_replacements: Vec::new(),
        };
        let pass = GatePass {
            gates: vec![[!a, c], [!get_new_gate(0), b]],
            steps: vec![step],
            ..GatePass::default()
        };

        let (result, is_changed) = find_changed_gates(&aig, &pass);
        let changed_fanins: Vec<_> = result
            .iter_gates()
            .filter(|(node, _)| is_changed[node.index()])
            .map(|(_, fanins)| fanins)
            .collect();
        assert_eq!(changed_fanins, [[!a, c]]);
    }
}
