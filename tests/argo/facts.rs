//! Argo's extensions in fact domains, and the handling of unsolvable and malformed problems.

use akin::base::JobControl;
use akin::ebl::{ExplanationStructure, Macrorule, MacroruleParams, SolveError};
use akin::workspace::parse_problem;
use itertools::Itertools;

use crate::argo::common::{
    TestHome, create_params, format_macrorule, get_problem_text, learn_untrimmed_macrorules,
    load_problem, solve_problem,
};

fn format_problem(rules: &str, facts: &str) -> String {
    format!(
        "Problem(version: 1, name: \"test\",\nrules: [{rules}],\nfacts: [{facts}],\ngoal: [\"DONE\"])"
    )
}

fn learn_stored_macrorules(name: &str) -> Vec<Macrorule> {
    let domain = load_problem(name);
    let learned = domain
        .learn_macrorules(&solve_problem(&domain).plan, &MacroruleParams::default())
        .learned;
    learned
        .iter()
        .map(|macrorule| Macrorule {
            name: format!("level-{}", macrorule.level).into(),
            ..macrorule.to_macrorule(&domain.name)
        })
        .collect()
}

#[test]
fn pcpg_yields_fewer_macrorules_than_cpg_on_independent_subproblems() {
    let [ldg, cpg, pcpg, rdg] = ExplanationStructure::ALL.map(|structure| {
        learn_untrimmed_macrorules(&load_problem("subproblems"), create_params(structure)).len()
    });
    assert!(cpg > pcpg && pcpg > rdg, "{cpg} {pcpg} {rdg}");
    assert_eq!((ldg, rdg), (1, 1));
}

#[test]
fn maximal_dependencies_leave_only_the_fully_linked_macrorules() {
    assert_eq!(
        learn_untrimmed_macrorules(&load_problem("maximal"), MacroruleParams::default()).len(),
        6
    );
    let maximal = learn_untrimmed_macrorules(
        &load_problem("maximal"),
        MacroruleParams {
            only_maximal: true,
            ..MacroruleParams::default()
        },
    );
    assert_eq!(
        maximal.iter().map(format_macrorule).collect_vec(),
        [
            "{WORD(?x1)} => {JOINED(high(?x1), low(?x1))}",
            "{WORD(?x1)} => {JOINED(low(?x1), high(?x1))}"
        ]
    );
}

#[test]
fn macrorule_limit_is_reported() {
    let domain = load_problem("safe-to-stack");
    let learn_with_limit = |max_macrorules| {
        domain.learn_macrorules(
            &solve_problem(&domain).plan,
            &MacroruleParams {
                max_macrorules,
                ..create_params(ExplanationStructure::Cpg)
            },
        )
    };
    let total_count = learn_with_limit(1000).learned.len();
    assert!(
        !learn_with_limit(total_count).is_capped && learn_with_limit(total_count - 1).is_capped
    );
    assert_eq!(
        learn_with_limit(1).learned,
        learn_untrimmed_macrorules(&domain, create_params(ExplanationStructure::Ldg))
    );
}

#[test]
fn macrorule_has_meet_of_component_types() {
    let domain = load_problem("types");
    assert_eq!(
        solve_problem(&domain).goal_facts[0].to_string(),
        "READY(U3)"
    );
    assert_eq!(
        format_macrorule(&learn_untrimmed_macrorules(&domain, MacroruleParams::default())[0]),
        "{PLACED(?x1), ?x1: FlipFlop} => {READY(?x1)}"
    );
    let disjoint = get_problem_text("types").replace("[\"Clocked\", \"Storing\"]", "[\"Clocked\"]");
    assert_eq!(
        parse_problem(&disjoint)
            .unwrap()
            .recompose_macrorule(&learn_stored_macrorules("types")[0]),
        None
    );
}

#[test]
fn step_that_enables_unless_is_in_plan() {
    let domain = load_problem("blocks");
    let solution = solve_problem(&domain);
    assert_eq!(
        solution.plan.steps.iter().map(|step| &step.name).join(" "),
        "lift drop lift"
    );
    assert_eq!(solution.plan.list_dependencies(), [(0, 1), (0, 2), (1, 2)]);
    assert_eq!(
        domain
            .solve_goal(&learn_stored_macrorules("blocks"), &JobControl::default())
            .unwrap()
            .firings
            .len(),
        1
    );
}

#[test]
fn macrorule_evaluates_expressions_as_often_as_its_parts() {
    let domain = load_problem("evaluations");
    let rule = learn_untrimmed_macrorules(&domain, MacroruleParams::default()).remove(0);
    assert_eq!(
        format_macrorule(&rule),
        "{WIRE(?x1, ?x2, ?x3), ?x4 = fresh(), ?x5 = ?x3 * 0.2 / 2} => {INVERTER(?x1, ?x4, ?x5), INVERTER(?x4, ?x2, ?x5)}"
    );
    let cold = solve_problem(&domain);
    let warm = domain
        .solve_goal(
            &learn_stored_macrorules("evaluations"),
            &JobControl::default(),
        )
        .unwrap();
    assert_eq!(
        (
            cold.evaluation_count,
            warm.evaluation_count,
            warm.firings.len()
        ),
        (2, 2, 1)
    );
    assert_eq!(
        warm.goal_facts.iter().join(" "),
        "INVERTER(A, `#1`, 3.5) INVERTER(`#1`, B, 3.5)"
    );
}

#[test]
fn most_specific_applicable_macrorule_is_used() {
    let list_used_macrorules = |text: &str| {
        let macrorules = learn_stored_macrorules("safe-to-stack")
            .into_iter()
            .rev()
            .collect_vec();
        parse_problem(text)
            .unwrap()
            .solve_goal(&macrorules, &JobControl::default())
            .unwrap()
            .macrorules_used
    };
    assert_eq!(
        list_used_macrorules(get_problem_text("mirrored")),
        ["level-0"]
    );
    assert_eq!(
        list_used_macrorules(&get_problem_text("mirrored").replace("SAFE-TO-STACK", "MAY-CARRY")),
        ["level-1"]
    );
}

#[test]
fn corrupted_macrorule_fails_recomposition() {
    let mut corrupted = learn_stored_macrorules("safe-to-stack").remove(0);
    assert!(
        load_problem("mirrored")
            .recompose_macrorule(&corrupted)
            .is_some()
    );
    corrupted.when.pop();
    assert_eq!(
        load_problem("mirrored").recompose_macrorule(&corrupted),
        None
    );
}

#[test]
fn nonterminating_rules_are_undecided_and_terminating_rules_unreachable() {
    for (consequent, expected) in [
        ("N(?n + 1)", SolveError::Undecided),
        ("N(f(?n, ?n))", SolveError::Undecided),
        ("M(?n)", SolveError::Unreachable),
    ] {
        let text = format_problem(
            &format!("(name: \"r\", when: [\"N(?n)\"], then: [\"{consequent}\"])"),
            "\"N(0)\"",
        );
        assert_eq!(
            parse_problem(&text)
                .unwrap()
                .solve_goal([], &JobControl::default())
                .unwrap_err(),
            expected,
            "{consequent}"
        );
    }
}

#[test]
fn long_inference_chain_is_solved() {
    let rules = r#"(name: "step", when: ["AT(?a)", "LINK(?a, ?b)"], then: ["AT(?b)"]),
        (name: "end", when: ["AT(P200)"], then: ["DONE"])"#;
    let facts = (0..200)
        .map(|index| format!("\"LINK(P{index}, P{})\"", index + 1))
        .join(", ");
    let domain = parse_problem(&format_problem(rules, &format!("\"AT(P0)\", {facts}"))).unwrap();
    assert_eq!(solve_problem(&domain).firings.len(), 201);
}

#[test]
fn malformed_problem_is_rejected_with_line_number() {
    let home = TestHome::new();
    for (when, then, cause) in [
        ("P(?x)", "Q(?y)", "needs a value for ?y"),
        ("P(?x", "Q", "expected `,` or `)`"),
        (
            "P(?x)",
            "ERASE(Q(?x))",
            "erases a fact that no antecedent matches",
        ),
        ("UNLESS(P(?x))\", \"Q(?x)", "R", "stands for anything"),
        ("P(?x)\", \"?x: Box", "Q", "there is no type `Box`"),
    ] {
        home.write_file(
            "bad.ron",
            &format_problem(
                &format!("(name: \"r\", when: [\"{when}\"], then: [\"{then}\"])"),
                "",
            ),
        );
        let (status, json) = home.run_with_status("solve ~/bad.ron");
        let error = json["error"].as_str().unwrap();
        assert!(
            status == 2 && error.contains("bad.ron:2:") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn remember_preserves_library_comments() {
    let home = TestHome::new();
    home.write_file(
        "mine.ron",
        "// Mine.\nLibrary(version: 1, name: \"mine\" /* by hand */)\n",
    );
    home.run_json("solve designs/safe-to-stack.ron --remember ~/mine.ron");
    let text = home.read_file("mine.ron");
    assert!(
        text.contains("// Mine.")
            && text.contains("/* by hand */")
            && text.contains("safe-to-stack-1"),
        "{text}"
    );
}
