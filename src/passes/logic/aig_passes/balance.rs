//! AND-tree balancing, as in ABC's `balance`. Rebuilds each supergate (a fanout-free multi-input
//! AND) by first pairing inputs whose AND already exists, then pairing the lowest-level inputs.

use std::cmp::Reverse;

use itertools::Itertools;
use smallvec::SmallVec;

use super::editor::AigEditor;
use crate::aig::{Aig, Lit, Node};
use crate::verify::GatePass;

/// Bounds the derivation checker's truth tables, which double with each input. A wider AND is
/// balanced as several supergates.
const MAX_SUPERGATE_INPUTS: u32 = 10;

type SupergateInputs = SmallVec<[Lit; 16]>;

pub(super) fn balance_aig(aig: &Aig) -> GatePass {
    let mut editor = AigEditor::new(aig);
    let is_interior = mark_supergate_interiors(aig);
    for (node, fanins) in aig.iter_gates() {
        if !editor.rehash_gate(node)
            || is_interior[node.index()]
            || !fanins.iter().any(|fanin| is_interior[fanin.node().index()])
        {
            continue;
        }

        let inputs = collect_supergate_inputs(&editor, node, &is_interior);
        let leaves = inputs
            .iter()
            .map(|lit| lit.node())
            .filter(|leaf| *leaf != Node::CONSTANT)
            .sorted()
            .dedup()
            .collect_vec();
        let distinct_inputs = inputs.into_iter().sorted().dedup().collect();
        if let Some(replacement) = build_and_tree(&mut editor, node, distinct_inputs, &leaves) {
            editor.substitute_node(node, replacement, "regroup", &leaves);
        }
    }
    editor.into_pass()
}

/// Returns, for each node, whether it belongs to the supergate of its only fanout.
fn mark_supergate_interiors(aig: &Aig) -> Vec<bool> {
    let fanout_counts = aig.count_fanouts();
    let mut is_interior = vec![false; aig.node_count()];
    let mut input_counts = vec![1; aig.node_count()];
    for (node, fanins) in aig.iter_gates() {
        input_counts[node.index()] = 2;
        for fanin in fanins.into_iter().filter(|fanin| !fanin.is_inverted()) {
            let fanin_index = fanin.node().index();
            let merged_input_count = input_counts[node.index()] + input_counts[fanin_index] - 1;
            if fanout_counts[fanin_index] == 1
                && input_counts[fanin_index] > 1
                && merged_input_count <= MAX_SUPERGATE_INPUTS
            {
                is_interior[fanin_index] = true;
                input_counts[node.index()] = merged_input_count;
            }
        }
    }
    is_interior
}

/// Returns the inputs of the supergate of `root`, possibly with duplicates. `is_interior` describes
/// the unedited AIG, so fanout counts and polarities are checked again.
fn collect_supergate_inputs(
    editor: &AigEditor,
    root: Node,
    is_interior: &[bool],
) -> SupergateInputs {
    let mut inputs = SupergateInputs::new();
    let mut stack = SupergateInputs::from_slice(&[root.to_lit()]);
    while let Some(lit) = stack.pop() {
        let is_still_interior = is_interior.get(lit.node().index()) == Some(&true)
            && editor.get_fanout_count(lit.node()) == 1
            && !lit.is_inverted();
        if (lit == root.to_lit() || is_still_interior)
            && inputs.len() + stack.len() + 2 <= MAX_SUPERGATE_INPUTS as usize
            && let Some(fanins) = editor.get_fanins(lit.node())
        {
            stack.extend(fanins);
        } else {
            inputs.push(lit);
        }
    }
    inputs
}

/// Builds the balanced AND of `inputs`. Returns `None` if structural hashing yields `root` itself.
fn build_and_tree(
    editor: &mut AigEditor,
    root: Node,
    mut inputs: SupergateInputs,
    leaves: &[Node],
) -> Option<Lit> {
    // With the MFFC dereferenced, only the gates that other logic uses count as shared.
    editor.with_dereferenced_mffc(root, leaves, |editor, _| {
        let find_shared_pair = |inputs: &SupergateInputs| {
            (0..inputs.len()).tuple_combinations().find_map(|(i, j)| {
                let product = editor.find_and(inputs[i], inputs[j])?;
                let is_shared =
                    product.is_constant() || editor.get_fanout_count(product.node()) > 0;
                is_shared.then_some((i, j, product))
            })
        };
        while let Some((i, j, product)) = find_shared_pair(&inputs) {
            inputs[i] = product;
            inputs.remove(j);
        }
    });

    while inputs.iter().all(|lit| lit.node() != root) {
        if inputs.len() <= 1 {
            return Some(inputs[0]);
        }
        inputs.sort_by_key(|lit| Reverse(editor.get_level(*lit)));
        let a = inputs.pop()?;
        let b = inputs.pop()?;
        inputs.insert(0, editor.create_and(a, b));
    }
    None
}
