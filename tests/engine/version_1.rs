//! Backward compatibility: every release must load the files of format version 1 without loss. The fixtures are never
//! regenerated.

use std::collections::HashMap;

use akin::base::JobControl;
use akin::elaboration::Design;
use akin::formats::derivation::parse_derivation;
use akin::formats::ron;
use akin::passes::recognition::PROOF_SEARCH;
use akin::rules::Library;
use akin::schematic::Project;
use akin::verify::Prover;
use itertools::Itertools;

use crate::engine::common::{DEFAULT_WORKSPACE, check_equivalence};
use crate::engine::shell::Shell;

const DESIGN: &str = include_str!("version-1/design.ron");
const LIBRARY: &str = include_str!("version-1/library.ron");
const DERIVATION: &str = include_str!("version-1/derivation.ron");

/// Counts the occurrences of each alphanumeric token in `text`.
fn count_tokens(text: &str) -> HashMap<&str, usize> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|token| !token.is_empty())
        .counts()
}

/// Asserts that each token occurs in `saved` at least as often as in `original`. A later release may add fields.
fn assert_contains_all_tokens(saved: &str, original: &str) {
    let saved = count_tokens(saved);
    assert_eq!(
        count_tokens(original)
            .into_iter()
            .find(|(token, count)| saved.get(token) < Some(count)),
        None
    );
}

#[test]
fn design_loads_with_its_drawing() {
    let design: Design = ron::parse(DESIGN).unwrap();
    assert_contains_all_tokens(&ron::print(&design), DESIGN);
    let opened = Project::open(&design, &DEFAULT_WORKSPACE.context().catalog, &[]).design();
    assert_eq!(
        (&opened.top.body, &opened.top.drawing.parts),
        (&design.top.body, &design.top.drawing.parts)
    );
    assert_eq!(
        Shell::new()
            .with_file("design.ron", DESIGN)
            .run_json("design design.ron --effort low", 0)["verdict"],
        "proved"
    );
}

#[test]
fn library_loads_with_rules_macrorules_and_statuses() {
    assert_contains_all_tokens(
        &format!(
            "Library{}",
            ron::print(&ron::parse::<Library>(LIBRARY).unwrap())
        ),
        LIBRARY,
    );
    let shell = Shell::new().with_file("personal.ron", LIBRARY);
    let listing = shell.run_json("rules list library", 0);
    let macrorules = listing["macrorules"].as_array().unwrap();
    assert!(
        macrorules.len() == 16
            && macrorules
                .iter()
                .all(|macrorule| macrorule["standing"] == "in"),
        "{listing}"
    );
    assert_eq!(
        shell.run_json("rules show shift-once", 0)["standing"],
        "retracted"
    );
    assert_eq!(
        shell.run_json("rules verify one-shifter role", 0)["rules"][1]["verdict"],
        "proved"
    );
    let report = shell.run_json(
        "design designs/lessons/one-shifter.target.v --effort low",
        0,
    );
    assert_eq!(report["rewrites"]["one-shifter"], 1);
    assert!(
        shell.run_json("design designs/cam.ron --effort low", 0)["macrorules_used"].as_u64()
            > Some(0)
    );
    assert_eq!(
        shell.run_json("solve designs/problems/mirrored.ron", 0)["steps"],
        1
    );
}

#[test]
fn derivation_replays_to_equivalent_cells() {
    let derivation = parse_derivation(DERIVATION).unwrap();
    let cells = derivation
        .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
        .unwrap();
    assert_eq!(derivation.step_count(), 61);
    let design = DEFAULT_WORKSPACE
        .context()
        .catalog
        .elaborate_design(&ron::parse(DESIGN).unwrap(), &[])
        .unwrap();
    assert!(check_equivalence(&design, &cells).is_proved());
    let shell = Shell::new()
        .with_file("design.ron", DESIGN)
        .with_file("steps.ron", DERIVATION);
    assert_eq!(
        shell.run_json("design design.ron --like steps.ron --effort low", 0)["verdict"],
        "proved"
    );
}

/// Returns a shell whose directory holds the files that the release wrote for circuits with state, and their sources.
fn create_state_shell() -> Shell {
    let shell = Shell::new();
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/engine/version-1/state");
    for entry in std::fs::read_dir(directory).unwrap() {
        let entry = entry.unwrap();
        std::fs::copy(entry.path(), shell.directory.path().join(entry.file_name())).unwrap();
    }
    shell
}

#[test]
fn derivations_with_state_replay_to_the_same_results() {
    let shell = create_state_shell();
    for (name, expected_result) in [
        (
            "hierarchy",
            "13 steps lead from hierarchy to 14 cells of area 174",
        ),
        (
            "controls",
            "9 steps lead from controls to 12 cells of area 146",
        ),
        ("retimed", "3 steps lead from retimed to 3 cells of area 40"),
        (
            "clockless",
            "7 steps lead from clockless to 10 cells of area 104",
        ),
        ("register-file", "steps lead from register_file to"),
        (
            "specification",
            "2 steps lead from load to the specification clockless",
        ),
        ("latches", "15 steps lead from clockless to 44 transistors"),
        (
            "flip-flops",
            "20 steps lead from controls to 121 transistors",
        ),
    ] {
        let output = shell.run_command(&format!("check {name}-derivation.ron"));
        assert!(
            output.status == 0 && output.stdout.contains(expected_result),
            "{name}: {}{}",
            output.stdout,
            output.stderr
        );
        assert!(
            !output.stdout.contains("start at 0"),
            "{name}: {}",
            output.stdout
        );
    }
}

#[test]
fn migrated_derivation_starts_from_its_source() {
    let shell = create_state_shell();
    for (name, source) in [
        ("hierarchy", "hierarchy.ron"),
        ("controls", "controls.v"),
        ("retimed", "retimed.blif"),
    ] {
        let derivation =
            parse_derivation(&shell.read_file(&format!("{name}-derivation.ron"))).unwrap();
        let circuit = DEFAULT_WORKSPACE
            .read(&shell.get_path(source), &Default::default())
            .unwrap()
            .circuit;
        assert_eq!(derivation.start.ports(), circuit.ports(), "{name}");
        assert!(
            check_equivalence(&circuit, &derivation.start).is_proved(),
            "{name}"
        );

        let arguments = format!("design {source} --like {name}-derivation.ron --effort low");
        assert_eq!(shell.run_json(&arguments, 0)["verdict"], "proved");
    }
}

#[test]
fn only_version_1_derivation_may_assume_a_zero_start() {
    let shell = create_state_shell();
    let output = shell.run_command("check prbs-derivation.ron");
    assert!(
        output.status == 0 && output.stdout.contains("start at 0"),
        "{}",
        output.stdout
    );

    let migrated = parse_derivation(&shell.read_file("prbs-derivation.ron")).unwrap();
    let text = ron::print_compactly(&migrated);
    assert!(text.starts_with("(version:2,"));
    let shell = shell.with_file("version-2.ron", &text);
    assert_eq!(
        shell.run_json("check version-2.ron", 1)["verdict"],
        "refuted"
    );
}

#[test]
fn damaged_version_1_derivation_reports_its_own_error() {
    let shell = Shell::new()
        .with_file(
            "damaged.ron",
            &DERIVATION.replacen("Implicit", "Implied", 1),
        )
        .with_file(
            "later.ron",
            &DERIVATION.replacen("version:1", "version:3", 1),
        );
    shell.assert_refused("check damaged.ron", &["damaged.ron", "Implied"]);
    shell.assert_refused("check later.ron", &["format version 3"]);
}

#[test]
fn learned_rule_that_needs_a_zero_start_does_not_fire() {
    let shell = create_state_shell();
    let report = shell.run_json(
        "optimize prbs.v --library zero-start-library.ron --effort low",
        0,
    );
    assert!(report["rewrites"]["prbs"].is_null(), "{report}");
    assert_eq!(
        shell.run_json("rules verify prbs --library zero-start-library.ron", 1)["rules"][0]["verdict"],
        "refuted"
    );
}

#[test]
fn learned_delay_rule_fires_on_each_of_two_clocks() {
    let shell = create_state_shell().with_file(
        "two.v",
        "module two(input fast, slow, input [3:0] a, b, output [3:0] x, y, z);
           reg [3:0] p = 0, q = 0, r = 0, s = 0, t = 0, u = 0;
           always @(posedge fast) begin p <= a; q <= b; t <= ~a; end
           always @(posedge slow) begin r <= a; s <= b; u <= ~b; end
           assign x = p + q, y = r + s, z = t + u;
         endmodule",
    );
    let report = shell.run_json(
        "design two.v --library learned.ron --effort low -o out.v",
        0,
    );
    assert_eq!(report["rewrites"]["retime"], 2, "{report}");
    shell.run_json("check two.v out.v", 0);
}

#[test]
fn remembered_plan_with_registers_is_reused() {
    let arguments = "design designs/register_file.ron --set width=2 --set depth=2 --effort low --library plans.ron";
    let report = create_state_shell().run_json(arguments, 0);
    assert!(report["macrorules_used"].as_u64() > Some(0), "{report}");
}
