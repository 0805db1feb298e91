//! Verdicts record the assumptions of their proofs, and only `Verified` spells the positive verdict.

use std::path::Path;

use akin::ir::Circuit;
use akin::verify::Assumption;
use serde_json::json;

use crate::engine::common::{check_equivalence, parse_circuit};
use crate::engine::shell::Shell;

const UNINITIALIZED: &str = "module m(input clk, input a, output reg y);
    always @(posedge clk) y <= a;
endmodule";
const INITIALIZED: &str = "module m(input clk, input a, output reg y = 0);
    always @(posedge clk) y <= a;
endmodule";
/// Has a second register, so that no register correspondence exists.
const DUPLICATED: &str = "module m(input clk, input a, output y);
    reg p, q;
    always @(posedge clk) begin p <= a; q <= a; end
    assign y = p & q;
endmodule";

fn list_assumptions(first: &Circuit, second: &Circuit) -> Vec<Assumption> {
    let verdict = check_equivalence(first, second);
    let proof = verdict.as_proof().expect("the circuits are equivalent");
    proof.assumptions().iter().copied().collect()
}

/// Appends the location of each string literal below `directory` that starts with the positive verdict.
fn collect_verdict_literals(directory: &Path, locations: &mut Vec<String>) {
    for entry in std::fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            collect_verdict_literals(&path, locations);
            continue;
        }
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let source = std::fs::read_to_string(&path).unwrap();
        for (index, line) in source.lines().enumerate() {
            let is_comment = line.trim_start().starts_with("//");
            if !is_comment && line.to_lowercase().contains("\"proved") {
                locations.push(format!("{}:{}", path.display(), index + 1));
            }
        }
    }
}

#[test]
fn only_verified_spells_proved() {
    let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let allowed_file = source_directory.join("verify").join("verified.rs");
    let mut locations = Vec::new();
    collect_verdict_literals(&source_directory, &mut locations);

    let (allowed, forbidden): (Vec<_>, Vec<_>) = locations
        .iter()
        .partition(|location| location.starts_with(allowed_file.to_str().unwrap()));
    assert!(!allowed.is_empty());
    assert!(forbidden.is_empty(), "{forbidden:#?}");
}

#[test]
fn initialized_circuits_need_no_assumptions() {
    let parse_body = |body| parse_circuit("a, b -> y", body);
    let output_register = parse_body("y = Delay(And(a, b))");
    let input_registers = parse_body("y = And(Delay(a), Delay(b))");
    assert_eq!(list_assumptions(&output_register, &input_registers), []);
}

#[test]
fn check_never_assumes_zero_initial_values() {
    let shell = Shell::new()
        .with_file("unknown.v", UNINITIALIZED)
        .with_file("zero.v", INITIALIZED)
        .with_file("duplicated.v", DUPLICATED);
    for file in ["unknown.v", "zero.v", "duplicated.v"] {
        let command = format!("check unknown.v {file}");
        assert_eq!(
            shell.run_json(&command, 0)["assumptions"],
            json!([]),
            "{file}"
        );
        assert!(
            !shell.run_command(&command).stdout.contains("Assuming"),
            "{file}"
        );
    }
}

#[test]
fn check_reports_paired_black_boxes() {
    let source = "module m(input a, output y); pad p(.a(a), .y(y)); endmodule
        (* blackbox *) module pad(input a, output y); endmodule";
    let shell = Shell::new().with_file("m.v", source);
    assert_eq!(
        shell.run_json("check m.v m.v --top m", 0)["assumptions"],
        json!([Assumption::EquivalentBlackBoxes.to_string()])
    );
}

#[test]
fn checker_collects_assumptions_of_all_stages() {
    let shell = Shell::new().with_file("m.v", UNINITIALIZED);
    assert_eq!(shell.run_json("design m.v", 0)["assumptions"], json!([]));

    let report = shell.run_json("design m.v --target transistors --derivation steps.ron", 0);
    assert_eq!(
        report["assumptions"],
        json!(
            [Assumption::TwoPhaseClock, Assumption::SettledInputs]
                .map(|assumption| assumption.to_string())
        )
    );
    assert_eq!(
        shell.run_json("check steps.ron", 0)["assumptions"],
        report["assumptions"]
    );
}
