//! Block recognition with user libraries, in `optimize`, and through the command line.

use std::path::Path;
use std::process::Command;

use akin::base::JobControl;
use akin::flow::{Objective, SynthesisParams};
use akin::formats::WriteOptions;
use akin::passes::recognition::PROOF_SEARCH;
use akin::timing::QualityOfResults;
use akin::verify::Prover;
use akin::workspace::{Setup, Workspace};
use serde_json::Value;

use crate::engine::common::{DEFAULT_WORKSPACE, check_equivalence, parse_circuit};
use crate::explain::common::*;

const LIBRARY: &str = r#"Library(version: 1, name: "mine",
    blocks: [
        (name: "Larger", parameters: ["width = 8"], inputs: ["a: width", "b: width"], outputs: ["y: width"],
            body: ["y = Mux(a, b, Less(a, b))"]),
        (name: "OneOfThree", inputs: ["a", "b", "c"], outputs: ["y"], body: ["y = And(Xor(a, b, c), Nand(a, b, c))"]),
    ],
    rules: [(
        name: "shift-once", parameters: ["width = 8", "bits = 3"],
        inputs: ["a: width", "b: width", "n: bits"], outputs: ["y: width"],
        left: ["y = Xor(ShiftLeft(a, n), ShiftLeft(b, n))"], right: ["y = ShiftLeft(Xor(a, b), n)"],
    )],
)"#;

const TWO_SHIFTS: (&str, &str) = (
    "a: 16, b: 16, n: 4 -> y: 16",
    "y = Xor(ShiftLeft(a, n), ShiftLeft(b, n))",
);

fn open_workspace_with_library(directory: &Path) -> Workspace {
    std::fs::write(directory.join("mine.ron"), LIBRARY).unwrap();
    Workspace::open(Setup {
        libraries: vec![directory.join("mine.ron")],
        ..Setup::default()
    })
    .unwrap()
}

#[test]
fn user_library_extends_recognition() {
    let directory = tempfile::tempdir().unwrap();
    let workspace = open_workspace_with_library(directory.path());
    for (ports, body, title) in [
        (
            "a: 10, b: 10 -> y: 10",
            "y = Mux(b, a, Less(b, a))",
            "Larger(width = 10)",
        ),
        (
            "a, b, c -> y",
            "y = Mux(Xor(a, Not(b)), Nor(a, Not(b)), c)",
            "OneOfThree",
        ),
        (
            TWO_SHIFTS.0,
            TWO_SHIFTS.1,
            "shift-once(width = 16, bits = 4)",
        ),
    ] {
        let netlist = convert_to_gates(&parse_circuit(ports, body));
        assert_eq!(list_titles(&recognize_with(&workspace, &netlist)), [title]);
        assert_ne!(list_titles(&recognize_default(&netlist)), [title]);
    }
}

#[test]
fn word_level_rule_applies_to_gate_netlist() {
    let directory = tempfile::tempdir().unwrap();
    let netlist = convert_to_gates(&parse_circuit(TWO_SHIFTS.0, TWO_SHIFTS.1));
    let optimize_netlist = |workspace: &Workspace| {
        workspace
            .optimize(
                &netlist,
                &SynthesisParams::default(),
                &JobControl::default(),
            )
            .unwrap()
    };
    let baseline = optimize_netlist(&DEFAULT_WORKSPACE);
    let improved = optimize_netlist(&open_workspace_with_library(directory.path()));
    assert!(
        improved.quality.area < 0.75 * baseline.quality.area,
        "{} against {}",
        improved.quality.area,
        baseline.quality.area
    );
    assert_eq!(
        improved
            .derivation
            .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
            .unwrap(),
        improved.circuit
    );
    assert!(check_equivalence(&netlist, &improved.circuit).is_proved());
}

#[test]
fn recognized_adder_is_resynthesized_for_objective() {
    let adder = parse_circuit("a: 24, b: 24 -> y: 24", "y = Add(a, b)");
    for (rules, objective) in [
        (&["add", "kogge-stone"][..], Objective::Area),
        (&[], Objective::Delay),
    ] {
        let params = SynthesisParams {
            objective,
            ..SynthesisParams::default()
        };
        let control = JobControl::default();
        let designed = DEFAULT_WORKSPACE
            .implement(&adder, &params, &control)
            .unwrap()
            .quality;
        let optimized = DEFAULT_WORKSPACE
            .optimize(
                &convert_to_gates(&apply_rules(&adder, rules)),
                &params,
                &control,
            )
            .unwrap()
            .quality;
        let get_cost = |quality: &QualityOfResults| {
            if objective == Objective::Area {
                quality.area
            } else {
                quality.delay
            }
        };
        assert!(
            get_cost(&optimized) <= 1.02 * get_cost(&designed),
            "{optimized:?} against {designed:?}"
        );
    }
}

fn run_akin(directory: &Path, arguments: &str) -> (i32, Value) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_akin"));
    let output = command
        .args(arguments.split(' '))
        .arg("--json")
        .current_dir(directory)
        .env("AKIN_HOME", directory)
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        serde_json::from_slice(&output.stdout).unwrap(),
    )
}

#[test]
fn explain_command_writes_report_netlist_and_derivation() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let adder = parse_circuit("a: 8, b: 8, c -> s: 8, o", "s, o = Adder(a, b, c)");
    for (name, circuit) in [
        ("spec.ron", adder.clone()),
        ("in.blif", convert_to_gates(&adder)),
        ("bad.blif", build_gate_netlist(&adder, Some(20))),
    ] {
        DEFAULT_WORKSPACE
            .write(&circuit, &directory.join(name), &WriteOptions::default())
            .unwrap();
    }
    let (status, report) = run_akin(
        directory,
        "explain in.blif --against spec.ron --derivation why.ron -o out.v",
    );
    assert_eq!(
        (status, &report["verdict"], &report["blocks"][0]["type"]),
        (0, &"proved".into(), &"Adder".into())
    );
    assert_eq!(
        [
            &report["full_adders"],
            &report["gates"],
            &report["unexplained_gates"]
        ],
        [8, 56, 0]
    );
    assert!(
        std::fs::read_to_string(directory.join("out.v"))
            .unwrap()
            .contains(" + ")
    );
    assert_eq!(run_akin(directory, "explain in.blif -o out.ron").0, 0);
    for files in ["why.ron", "in.blif out.v", "in.blif out.ron"] {
        assert_eq!(
            run_akin(directory, &format!("check {files}")).1["verdict"],
            "proved"
        );
    }
    let (status, report) = run_akin(
        directory,
        "explain bad.blif --against spec.ron --derivation no.ron",
    );
    assert!(
        status == 1 && report["counterexample"].is_object() && !directory.join("no.ron").exists()
    );
    assert_eq!(run_akin(directory, "explain in.blif -o out.txt").0, 2);
}
