//! The window's simulator, from the shell.

use std::process::Command;

use serde_json::{Value, json};

#[test]
fn a_simulation_reports_its_cycles_and_mismatches_as_json() {
    let home = tempfile::tempdir().unwrap();
    let vectors = home.path().join("vectors.txt");
    std::fs::write(&vectors, "a b cin sum\n1 0 0 1\n1 1 0 1\n").unwrap();
    let adder = concat!(env!("CARGO_MANIFEST_DIR"), "/designs/full_adder.ron");
    let mut akin = Command::new(env!("CARGO_BIN_EXE_akin"));
    akin.env("AKIN_HOME", home.path())
        .args(["simulate", adder, "--json", "--vectors"])
        .arg(vectors);
    let output = akin.output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        report["cycles"],
        json!([["1", "0", "0", "1", "0"], ["1", "1", "0", "0", "1"]])
    );
    assert_eq!(
        report["mismatches"],
        json!([{ "line": 3, "output": "sum", "expected": "1", "found": "0" }])
    );
}
