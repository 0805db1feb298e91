//! Reproduces the figures of Acosta and Huhns (1988), up to the renaming of variables.

use akin::ebl::{
    Antecedent, ExplanationStructure, LearnedMacrorule, MacroruleParams, Term, find_abstractions,
};
use indexmap::IndexSet;
use itertools::Itertools;

use crate::argo::common::{
    TestHome, create_params, format_macrorule, learn_untrimmed_macrorules, load_problem,
    solve_problem,
};

/// Returns Rmacro1 to Rmacro14 of Figure 10: the seven bindings of the antecedents of R3, combined with the two of R4.
fn build_figure_10() -> Vec<String> {
    let format_rule = |by_volume: &str, table: &str, other_antecedents: &str, consequents: &str| {
        let antecedents = format!(
            "VOLUME(?{by_volume}, ?v); DENSITY(?{by_volume}, ?d); ISA(?{table}, ENDTABLE); {other_antecedents}"
        );
        let antecedents = antecedents
            .split("; ")
            .map(|text| text.parse::<Antecedent>().unwrap());
        format_canonical_rule(
            &antecedents.collect_vec(),
            &consequents
                .split("; ")
                .map(|text| text.parse().unwrap())
                .collect_vec(),
        )
    };
    let format_unlinked = |a, b, other_antecedents: &str, unused_consequents: &str| {
        format_rule(
            a,
            b,
            &format!("{other_antecedents}; LIGHTER(?x, ?y)"),
            &format!("{unused_consequents}LIGHTER(?p, ?q); SAFE-TO-STACK(?x, ?y)"),
        )
    };
    let format_linked = |a, b, other_antecedents: &str, unused_consequents: &str| {
        format_rule(
            a,
            b,
            other_antecedents,
            &format!("{unused_consequents}SAFE-TO-STACK(?p, ?q)"),
        )
    };
    let r3_bindings = [
        (
            "a",
            "b",
            "WEIGHT(?p, ?w); WEIGHT(?q, ?u); LESS(?w, ?u)",
            "WEIGHT(?a, ?v * ?d); WEIGHT(?b, 5); ",
        ),
        (
            "p",
            "b",
            "WEIGHT(?q, ?u); LESS(?v * ?d, ?u)",
            "WEIGHT(?b, 5); ",
        ),
        (
            "q",
            "b",
            "WEIGHT(?p, ?w); LESS(?w, ?v * ?d)",
            "WEIGHT(?b, 5); ",
        ),
        (
            "a",
            "p",
            "WEIGHT(?q, ?u); LESS(5, ?u)",
            "WEIGHT(?a, ?v * ?d); ",
        ),
        (
            "a",
            "q",
            "WEIGHT(?p, ?w); LESS(?w, 5)",
            "WEIGHT(?a, ?v * ?d); ",
        ),
        ("p", "q", "LESS(?v * ?d, 5)", ""),
        ("q", "p", "LESS(5, ?v * ?d)", ""),
    ];
    let [with_lighter, without_lighter] = [
        &format_unlinked as &dyn Fn(_, _, &str, &str) -> String,
        &format_linked,
    ]
    .map(|format_variant| {
        r3_bindings.map(|(a, b, other_antecedents, unused_consequents)| {
            format_variant(a, b, other_antecedents, unused_consequents)
        })
    });
    [
        &with_lighter[..1],
        &without_lighter[..1],
        &with_lighter[1..5],
        &without_lighter[1..5],
        &with_lighter[5..],
        &without_lighter[5..],
    ]
    .concat()
}

/// Formats a rule with its variables numbered in order of first occurrence.
fn format_canonical_rule(antecedents: &[Antecedent], consequents: &[Term]) -> String {
    let mut names = IndexSet::new();
    let mut rename_term = |term: &Term| {
        term.rename_variables(|name| format!("v{}", names.insert_full(name.clone()).0).into())
    };
    let conditions = antecedents.iter().map(|antecedent| {
        Antecedent::new(
            antecedent.kind.clone(),
            antecedent.terms.iter().map(&mut rename_term).collect_vec(),
        )
    });
    let conditions = { conditions }.join(", ");
    format!(
        "{conditions} => {}",
        consequents.iter().map(rename_term).join(", ")
    )
}

fn format_canonical_rules(learned: &[LearnedMacrorule]) -> Vec<String> {
    learned
        .iter()
        .map(|macrorule| {
            format_canonical_rule(&macrorule.rule.antecedents, &macrorule.rule.consequents)
        })
        .sorted()
        .collect()
}

fn sort_rules(rules: &[String]) -> Vec<String> {
    rules.iter().cloned().sorted().collect()
}

#[test]
fn ldg_reproduces_figure_5() {
    assert_eq!(
        learn_untrimmed_macrorules(
            &load_problem("safe-to-stack"),
            create_params(ExplanationStructure::Ldg)
        )
        .iter()
        .map(format_macrorule)
        .collect_vec(),
        [
            "{VOLUME(?x1, ?x2), DENSITY(?x1, ?x3), ISA(?x4, ENDTABLE), LESS(?x2 * ?x3, 5)} => {SAFE-TO-STACK(?x1, ?x4)}"
        ]
    );
}

#[test]
fn cpg_reproduces_figure_10_with_two_operational_rules() {
    let domain = load_problem("safe-to-stack");
    let figure = build_figure_10();
    assert_eq!(figure.iter().unique().count(), 14);
    assert_eq!(
        format_canonical_rules(&learn_untrimmed_macrorules(
            &domain,
            create_params(ExplanationStructure::Cpg)
        )),
        sort_rules(&figure)
    );
    let operational = MacroruleParams {
        only_operational: true,
        ..create_params(ExplanationStructure::Cpg)
    };
    assert_eq!(
        format_canonical_rules(&learn_untrimmed_macrorules(&domain, operational)),
        sort_rules(&figure[12..])
    );
}

#[test]
fn rdg_reproduces_rmacro13_and_rmacro14() {
    assert_eq!(
        format_canonical_rules(&learn_untrimmed_macrorules(
            &load_problem("safe-to-stack"),
            create_params(ExplanationStructure::Rdg)
        )),
        sort_rules(&build_figure_10()[12..])
    );
}

#[test]
fn trimming_leaves_gives_macrorules_for_each_connected_part() {
    let domain = load_problem("safe-to-stack");
    let learned = domain
        .learn_macrorules(
            &solve_problem(&domain).plan,
            &create_params(ExplanationStructure::Ldg),
        )
        .learned;
    let levels = learned
        .iter()
        .map(|macrorule| (macrorule.level, macrorule.component_rules.join(" ")))
        .collect_vec();
    assert_eq!(
        levels,
        [(0, "R1 R2 R3 R4"), (1, "R1 R2 R3"), (2, "R1"), (2, "R2")]
            .map(|(level, rules)| (level, rules.into()))
    );
    let stored = learned
        .iter()
        .map(|macrorule| macrorule.to_macrorule(&domain.name))
        .collect_vec();
    let nearest = stored
        .iter()
        .map(|macrorule| find_abstractions(macrorule, &stored))
        .collect_vec();
    assert_eq!(
        nearest,
        [
            vec![&stored[1]],
            vec![&stored[2], &stored[3]],
            vec![],
            vec![]
        ]
    );
}

#[test]
fn rmacro14_solves_the_mirrored_problem_in_one_step() {
    let home = TestHome::new();
    let count_steps = |options: &str| {
        home.run_json(&format!("solve designs/problems/mirrored.ron{options}"))["steps"].clone()
    };
    assert_eq!(count_steps(""), 4);
    home.run_json("solve designs/safe-to-stack.ron --explanation ldg --remember ~/ldg.ron");
    assert_eq!(count_steps(" --library ~/ldg.ron"), 4);
    home.run_json("solve designs/safe-to-stack.ron --remember");
    assert_eq!(count_steps(""), 1);
    assert_eq!(
        home.run_json("solve designs/safe-to-stack.ron --remember")["remembered"],
        serde_json::json!([])
    );
}
