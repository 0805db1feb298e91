//! A stop ends searches and proofs, and an abort also ends the checker of a synthesis job. Each control is stopped
//! before the call, so no test depends on timing.

use akin::base::JobControl;
use akin::flow::{SynthesisError, SynthesisParams};
use akin::ir::Circuit;
use akin::passes::recognition::PROOF_SEARCH;
use akin::verify::{CheckError, Prover};

use crate::engine::common::{
    DEFAULT_WORKSPACE, check_equivalence, parse_circuit, synthesize_default,
};
use crate::engine::shell::Shell;

fn create_stopped_control() -> JobControl {
    let control = JobControl::default();
    control.request_cancellation();
    control
}

/// The expanded and the factored form of one function.
fn build_equivalent_circuits() -> [Circuit; 2] {
    [
        "y = Add(Multiply(a, b), Multiply(a, c))",
        "y = Multiply(a, Add(b, c))",
    ]
    .map(|body| parse_circuit("a: 5, b: 5, c: 5 -> y: 5", body))
}

#[test]
fn stopped_proof_is_undecided_and_not_cached() {
    let [first, second] = build_equivalent_circuits();
    let prover = Prover::new(PROOF_SEARCH);
    let prove_with = |control| prover.prove_equivalence(&first, &second, &control);
    assert!(prove_with(create_stopped_control()).is_undecided());
    assert!(prove_with(JobControl::default()).is_proved());
}

#[test]
fn stop_ends_check_of_derivation() {
    let [design, _] = build_equivalent_circuits();
    let derivation = synthesize_default(&design).derivation;
    assert_eq!(
        derivation.check_stages(&Prover::new(PROOF_SEARCH), &create_stopped_control()),
        Err(CheckError::Stopped)
    );
}

#[test]
fn stopped_synthesis_returns_checked_result() {
    let [design, _] = build_equivalent_circuits();
    let result = DEFAULT_WORKSPACE
        .implement(
            &design,
            &SynthesisParams::default(),
            &create_stopped_control(),
        )
        .unwrap();
    assert!(check_equivalence(&design, &result.circuit).is_proved());
}

#[test]
fn aborted_synthesis_fails() {
    let [design, _] = build_equivalent_circuits();
    let control = JobControl::default();
    control.request_abort();
    let error = DEFAULT_WORKSPACE
        .implement(&design, &SynthesisParams::default(), &control)
        .unwrap_err();
    assert_eq!(error.to_string(), SynthesisError::Aborted.to_string());
}

#[test]
fn expired_time_limit_leaves_only_synthesis_with_a_result() {
    let format_module = |expression| {
        format!("module m(input [4:0] a, b, c, output [4:0] y); assign y = {expression}; endmodule")
    };
    let shell = Shell::new()
        .with_file("before.v", &format_module("a * b + a * c"))
        .with_file("after.v", &format_module("a * (b + c)"));
    let run_expired =
        |command, status| shell.run_json(&format!("{command} --time-limit 0"), status);

    for command in [
        "design before.v --derivation steps.ron",
        "design before.v --target transistors",
    ] {
        assert_eq!(run_expired(command, 0)["verdict"], "proved");
    }
    assert_eq!(shell.run_json("check steps.ron", 0)["verdict"], "proved");
    for command in ["check steps.ron", "check before.v after.v"] {
        assert_eq!(run_expired(command, 3)["verdict"], "undecided");
    }
    assert_eq!(
        run_expired("rules verify dadda", 3)["rules"][0]["verdict"],
        "undecided"
    );
    assert_eq!(
        run_expired("learn before.v after.v", 3)["rules"],
        serde_json::json!([])
    );
}
