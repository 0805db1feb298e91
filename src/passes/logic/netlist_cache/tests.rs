//! Randomized tests of ECO patching.

use fastrand::Rng;
use itertools::Itertools;

use super::eco_patch::{MAX_EXHAUSTIVE_INPUTS, compute_eco_patch};
use super::hinted_aig::HintedAig;
use crate::aig::{Aig, EditableAig};
use crate::base::JobControl;
use crate::passes::logic::testing::{are_equivalent, generate_random_aig};

/// Inverts a fanin of the first gate in the second half of `aig` for which that changes an output.
fn invert_observable_fanin(aig: &Aig) -> Aig {
    aig.iter_gates()
        .skip(aig.gate_count() / 2)
        .map(|(gate, [a, b])| {
            let mut editable_aig = EditableAig::from_aig(aig);
            let replacement = editable_aig.add_gate([!a, b]).to_lit();
            editable_aig.replace_node(gate, replacement);
            editable_aig.to_aig().unwrap()
        })
        .find(|modified| !are_equivalent(modified, aig))
        .unwrap()
}

#[test]
fn compute_eco_patch_fixes_changed_gate_with_and_without_sat() {
    for (input_count, seed) in [8, 2 * MAX_EXHAUSTIVE_INPUTS]
        .into_iter()
        .cartesian_product(0..4)
    {
        let original = generate_random_aig(&mut Rng::with_seed(seed), input_count, 160);
        let target = invert_observable_fanin(&original);
        let optimized = HintedAig {
            aig: original.clone(),
            cell_outputs: Vec::new(),
        };

        let (patched, is_equivalent) =
            compute_eco_patch(&original, optimized, &target, &JobControl::default());

        assert!(
            !is_equivalent.contains(&false),
            "an output is unproved with {input_count} inputs, seed {seed}"
        );
        assert!(
            are_equivalent(&patched.aig, &target),
            "the patched AIG differs with {input_count} inputs, seed {seed}"
        );
    }
}
