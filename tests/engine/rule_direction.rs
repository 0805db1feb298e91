//! A rule that only refines is marked so, and never runs backward.

use akin::base::JobControl;
use akin::formats::derivation::parse_derivation;
use akin::passes::recognition::PROOF_SEARCH;
use akin::verify::{Derivation, Prover, RuleDirection, RuleInstance, Stage};

use crate::engine::shell::Shell;

/// `merge` gives up the states in which the two registers differ. `initialize` gives up one power-up value, and its
/// right side is the larger. `retime` is an equivalence.
const LIBRARY: &str = r#"Library(version: 1, name: "own", rules: [
    (name: "merge", inputs: ["a"], outputs: ["y", "z"],
        left: ["y = Delay(a, known = 0)", "z = Delay(a, known = 0)"], right: ["y = Delay(a, known = 0)", "z = y"]),
    (name: "initialize", inputs: ["a", "b"], outputs: ["y"],
        left: ["y = Delay(Xor(a, b), known = 0)"], right: ["y = Xor(Delay(a, initial = 1), Delay(b))"]),
    (name: "retime", inputs: ["a", "b"], outputs: ["y"],
        left: ["y = And(Delay(a, known = 0), Delay(b, known = 0))"], right: ["y = Delay(And(a, b), known = 0)"]),
])"#;

fn create_shell(body: &str) -> Shell {
    let design = format!(
        r#"Design(version: 1, top: (name: "t", inputs: ["a", "b"], outputs: ["y", "z"], body: [{body}]))"#
    );
    Shell::new()
        .with_file("own.ron", LIBRARY)
        .with_file("t.ron", &design)
}

/// Synthesizes `body`, and returns the report and the derivation.
fn synthesize_body(body: &str) -> (String, Derivation) {
    let shell = create_shell(body);
    let output =
        shell.run_command("design t.ron --library own.ron --effort low --derivation steps.ron");
    assert_eq!(output.status, 0, "{}", output.stderr);
    (
        output.stdout,
        parse_derivation(&shell.read_file("steps.ron")).unwrap(),
    )
}

fn find_instance<'a>(derivation: &'a mut Derivation, rule: &str) -> Option<&'a mut RuleInstance> {
    derivation.stages.iter_mut().find_map(|stage| match stage {
        Stage::Rewrite(rewrite) => rewrite
            .instances
            .iter_mut()
            .find(|instance| instance.rule == rule),
        _ => None,
    })
}

fn find_check_error(derivation: &Derivation) -> Option<String> {
    let result = derivation.check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default());
    result.err().map(|error| error.to_string())
}

#[test]
fn checker_verifies_the_mark_of_a_refinement() {
    let (report, mut derivation) =
        synthesize_body(r#""y = Delay(a, known = 0)", "z = Delay(a, known = 0)""#);
    assert!(report.contains("Proved to refine its input"), "{report}");
    assert!(
        find_instance(&mut derivation, "merge")
            .unwrap()
            .only_refines
    );
    assert_eq!(find_check_error(&derivation), None);

    let mut unmarked = derivation.clone();
    find_instance(&mut unmarked, "merge").unwrap().only_refines = false;
    assert!(
        find_check_error(&unmarked)
            .unwrap()
            .contains("marked as an equivalence")
    );

    find_instance(&mut derivation, "merge").unwrap().direction = RuleDirection::Backward;
    assert!(
        find_check_error(&derivation)
            .unwrap()
            .contains("applied backward")
    );
}

#[test]
fn equivalence_of_uninitialized_registers_is_not_marked() {
    let (_, mut derivation) =
        synthesize_body(r#""y = And(Delay(a, known = 0), Delay(b, known = 0))", "z = a""#);
    assert!(
        !find_instance(&mut derivation, "retime")
            .unwrap()
            .only_refines
    );
}

#[test]
fn refinement_does_not_run_backward_where_that_would_pay() {
    let (report, mut derivation) =
        synthesize_body(r#""y = Xor(Delay(a, initial = 1), Delay(b))", "z = a""#);
    assert!(report.contains("Proved equal to its input"), "{report}");
    assert!(find_instance(&mut derivation, "initialize").is_none());
}

#[test]
fn rules_show_tells_a_refinement_from_an_equivalence() {
    let shell = create_shell(r#""y = a", "z = b""#);
    for (rule, only_refines) in [("merge", true), ("initialize", true), ("retime", false)] {
        let arguments = format!("rules show {rule} --library own.ron");
        assert_eq!(
            shell.run_json(&arguments, 0)["only_refines"],
            only_refines,
            "{rule}"
        );
        assert_eq!(
            shell
                .run_command(&arguments)
                .stdout
                .contains("never runs backward"),
            only_refines
        );
    }
}
