//! The struct, field and variant names in saved files and in JSON are file format, whatever the Rust items are called.
//!
//! If a test fails after a rename, add `#[serde(rename = "old")]` to the item. Remove an expected name only with a
//! new format version, whose migration `version_1.rs` tests.
//! When a stored type gains a field or variant, add the line that the test prints to `version-1/stored-names.txt`.

use std::collections::BTreeSet;

use akin::ebl::Problem;
use akin::elaboration::Design;
use akin::learning::ExplanationStep;
use akin::rules::{Library, RuleValidity};
use akin::verify::{Derivation, RuleDirection};
use akin::workspace::{Record, Recovered, Settings};
use itertools::Itertools;
use serde_json::json;

use crate::engine::serde_schema::trace_schema;
use crate::engine::shell::Shell;

const EXPECTED_SCHEMA: &str = include_str!("version-1/stored-names.txt");

#[test]
fn ron_files_keep_every_version_1_name() {
    let root_schemas = [
        trace_schema::<Design>(),
        trace_schema::<Library>(),
        trace_schema::<Derivation>(),
        trace_schema::<Problem>(),
        trace_schema::<Settings>(),
        trace_schema::<Record>(),
        trace_schema::<Recovered>(),
    ];
    let actual: BTreeSet<&str> = root_schemas.iter().flatten().map(String::as_str).collect();
    let expected: BTreeSet<&str> = EXPECTED_SCHEMA.lines().collect();
    let missing = expected.difference(&actual).join("\n");
    let added = actual.difference(&expected).join("\n");
    assert!(
        actual == expected,
        "missing from the schema:\n{missing}\n\nnot in stored-names.txt:\n{added}\n"
    );
}

/// The struct of a precedent file is private, so it cannot be traced. It denies unknown fields.
#[test]
fn precedent_files_keep_every_version_1_name() {
    let precedent = r#"Precedent(
        version: 1,
        blocks: [(name: "Invert", inputs: ["a"], outputs: ["y"], body: ["y = Not(a)"])],
        before: (name: "before", inputs: ["a"], outputs: ["y"], body: ["y = Invert(a)"]),
        after: (name: "after", inputs: ["a"], outputs: ["y"], body: ["y = Not(a)"]),
    )"#;
    Shell::new()
        .with_file("precedent.ron", precedent)
        .run_json("learn precedent.ron", 0);
}

#[test]
fn json_reports_keep_their_derived_names() {
    let validities = [
        RuleValidity::Behavior,
        RuleValidity::Role,
        RuleValidity::Assumed,
    ];
    assert_eq!(json!(validities), json!(["behavior", "role", "assumed"]));
    let step = ExplanationStep {
        rule: "factor".into(),
        direction: RuleDirection::Forward,
        side: 1,
    };
    assert_eq!(
        json!(step),
        json!({"rule": "factor", "way": "Forward", "side": 1})
    );
}

/// Most Yosys fields have defaults, so the reader would ignore a renamed one without an error.
#[test]
fn yosys_netlists_keep_their_keys() {
    let shell = Shell::new().with_file(
        "and.v",
        "module m(input [1:2] a, b, output [1:2] y); assign y = a & b; endmodule",
    );
    shell.run_json("convert and.v -o and.json", 0);
    let netlist: serde_json::Value = serde_json::from_str(&shell.read_file("and.json")).unwrap();
    let list_keys = |object: &serde_json::Value| object.as_object().unwrap().keys().join(" ");
    let module = &netlist["modules"]["m"];
    let cell = module["cells"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap();
    assert_eq!(list_keys(&netlist), "creator modules");
    assert_eq!(
        list_keys(module),
        "attributes parameter_default_values ports cells netnames"
    );
    assert_eq!(
        list_keys(&module["ports"]["a"]),
        "direction bits offset upto attributes"
    );
    assert_eq!(
        list_keys(cell),
        "type parameters attributes port_directions connections"
    );
}
