//! The derivation checker accepts the derivations that synthesis produces and rejects corrupted ones.

use akin::base::JobControl;
use akin::formats::ron;
use akin::ir::Circuit;
use akin::passes::recognition::PROOF_SEARCH;
use akin::verify::{CheckError, Derivation, Prover, Stage};

use crate::engine::common::{DEFAULT_WORKSPACE, parse_circuit, synthesize_default};

/// Returns a derivation with word-level, refinement, gate-level and mapping stages, and its result.
fn build_derivation() -> (Derivation, Circuit) {
    let body = "y = Add(Add(a, b), Register(c, s)); z = Or(And(a[0], All(b), s), And(a[1], All(b), s), And(a[2], s, All(b)))";
    let result = synthesize_default(&parse_circuit("a: 4, b: 4, c: 4, s -> y: 4, z", body));
    (result.derivation, result.circuit.into_value())
}

/// Applies `corrupt_stage` to each stage until it returns `Some`, and returns the error that the checker reports.
fn check_corrupted_derivation(corrupt_stage: impl Fn(&mut Stage) -> Option<()>) -> CheckError {
    let (mut derivation, _) = build_derivation();
    derivation
        .stages
        .iter_mut()
        .find_map(corrupt_stage)
        .expect("`corrupt_stage` applies to no stage");
    derivation
        .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
        .expect_err("the checker accepted a corrupted derivation")
}

#[test]
fn saved_derivation_replays_to_same_cells() {
    let (derivation, result) = build_derivation();
    let loaded: Derivation = ron::parse(&ron::print_compactly(&derivation)).unwrap();
    assert_eq!(
        *loaded
            .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
            .unwrap(),
        result
    );
}

#[test]
fn rewrite_step_with_swapped_inputs_is_rejected() {
    let error = check_corrupted_derivation(|stage| {
        let Stage::Rewrite(rewrite) = stage else {
            return None;
        };
        rewrite.steps.first_mut()?.inputs.swap(0, 1);
        Some(())
    });
    assert!(matches!(error, CheckError::Refuted { .. }), "{error}");
}

#[test]
fn incorrect_refinement_is_rejected() {
    let error = check_corrupted_derivation(|stage| {
        let Stage::Refine(refinement) = stage else {
            return None;
        };
        let adder = refinement
            .implementations
            .iter_mut()
            .find(|implementation| implementation.block_type.get_type_name() == "FullAdder")?;
        adder.body = parse_circuit(
            "a, b, c -> sum, carry",
            "sum = Xor(a, b, c); carry = And(a, b)",
        );
        adder.parts = vec![None; 2];
        Some(())
    });
    assert!(matches!(error, CheckError::Refuted { .. }), "{error}");
}

#[test]
fn incorrect_gate_step_is_rejected() {
    let error = check_corrupted_derivation(|stage| {
        let Stage::Gates(pass) = stage else {
            return None;
        };
        let step = pass.steps.first_mut()?;
        step.replacement = !step.replacement;
        Some(())
    });
    assert!(error.to_string().contains("gate step 1"), "{error}");
}

#[test]
fn incorrect_or_missing_cell_is_rejected() {
    let polarity_error = check_corrupted_derivation(|stage| {
        let Stage::Cover(cover) = stage else {
            return None;
        };
        let lit = cover.gates[0].outputs.iter_mut().flatten().next()?;
        *lit = !*lit;
        Some(())
    });
    assert!(
        polarity_error.to_string().contains("cell 1 "),
        "{polarity_error}"
    );
    let missing_cell_error = check_corrupted_derivation(|stage| {
        if let Stage::Cover(cover) = stage {
            cover.gates.pop().map(drop)
        } else {
            None
        }
    });
    assert!(
        missing_cell_error.to_string().contains("no cell computes"),
        "{missing_cell_error}"
    );
}

#[test]
fn incorrect_word_level_rule_is_rejected() {
    let error = check_corrupted_derivation(|stage| {
        let Stage::Rewrite(rewrite) = stage else {
            return None;
        };
        let instance = rewrite.instances.first_mut()?;
        let input_count = instance.to.iter_input_bits().len();
        let output_count = instance.to.iter_output_bits().count();
        instance.to = parse_circuit(
            &format!("a: {input_count} -> y: {output_count}"),
            &format!("y = extend(a, {output_count})"),
        );
        Some(())
    });
    assert!(matches!(error, CheckError::Refuted { .. }), "{error}");
}

#[test]
fn misordered_or_truncated_stages_are_rejected() {
    let (mut derivation, _) = build_derivation();
    let cover = derivation.stages.pop().unwrap();
    assert!(
        derivation
            .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
            .unwrap_err()
            .to_string()
            .contains("ends before")
    );
    derivation.stages.insert(0, cover);
    assert!(
        derivation
            .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
            .unwrap_err()
            .to_string()
            .contains("out of order")
    );
}

#[test]
fn incorrect_block_claim_or_specification_is_rejected() {
    let ports = "a: 12, b: 12 -> y: 12";
    let gates = synthesize_default(&parse_circuit(ports, "y = Add(a, b)")).circuit;
    let mut derivation = DEFAULT_WORKSPACE
        .explain(&gates, &JobControl::default())
        .unwrap()
        .to_derivation();
    let prover = Prover::new(PROOF_SEARCH);
    for (body, is_equivalent) in [
        ("y = Add(b, a)", true),
        ("y = Mux(Add(a, b), a, All({a, b}))", false),
    ] {
        let mut extended = derivation.clone();
        extended
            .stages
            .push(Stage::Specification(Box::new(parse_circuit(ports, body))));
        assert_eq!(
            extended
                .check_stages(&prover, &JobControl::default())
                .is_ok(),
            is_equivalent,
            "{body}"
        );
    }
    let Some(Stage::Recognize(recognition)) = derivation.stages.last_mut() else {
        panic!("the last stage is not `Stage::Recognize`")
    };
    recognition
        .claims
        .iter_mut()
        .max_by_key(|claim| claim.inputs.len())
        .unwrap()
        .inputs
        .swap(0, 1);
    assert!(
        derivation
            .check_stages(&prover, &JobControl::default())
            .unwrap_err()
            .to_string()
            .contains("not proved to be one")
    );
}
