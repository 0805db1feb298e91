//! Generates large libraries of valid rules and macrorules, few of which apply to any one design.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use akin::ebl::{DesignContext, Macrorule, PlanLink};
use akin::elaboration::Definition;
use akin::formats::ron;
use akin::passes::recognition::PROOF_SEARCH;
use akin::rules::{Grammar, Library, Rule, RuleOrigin};
use fastrand::Rng;

/// Each operator, and whether its first two operands commute.
const OPERATORS: [(&str, bool); 7] = [
    ("And", true),
    ("Or", true),
    ("Xor", true),
    ("Add", true),
    ("Multiply", true),
    ("Subtract", false),
    ("Mux", false),
];

/// Returns a random expression of `block_count` blocks, and the same expression with all commutative operands swapped.
fn generate_expression_pair(rng: &mut Rng, block_count: usize) -> [String; 2] {
    if block_count == 0 {
        let input = rng.char('a'..='d').to_string();
        return [input.clone(), input];
    }
    let (operator, is_commutative) = OPERATORS[rng.usize(..OPERATORS.len())];
    let left_count = rng.usize(..block_count);
    let [a, commuted_a] = generate_expression_pair(rng, left_count);
    let [b, commuted_b] = generate_expression_pair(rng, block_count - 1 - left_count);
    let select = if operator == "Mux" { ", s" } else { "" };
    let commuted_operands = if is_commutative {
        [commuted_b, commuted_a]
    } else {
        [commuted_a, commuted_b]
    };
    [
        format!("{operator}({a}, {b}{select})"),
        format!("{operator}({}{select})", commuted_operands.join(", ")),
    ]
}

/// Adds a rule in the form that `akin learn` writes: a block type defined by `before`, and a rule that implements it by
/// `after`.
pub fn add_learned_rule(library: &mut Library, name: &str, [before, after]: [String; 2]) {
    let parse_ports = |ports: &[&str]| ports.iter().map(|port| port.parse().unwrap()).collect();
    let parse_body = |side: &str| vec![format!("y = {side}").parse().unwrap()];
    library.blocks.push(Definition {
        name: name.into(),
        parameters: vec!["width = 4".parse().unwrap()],
        inputs: parse_ports(&["a: width", "b: width", "c: width", "d: width", "s"]),
        outputs: parse_ports(&["y: width"]),
        body: parse_body(&before),
        ..Definition::default()
    });
    let origin = Some(RuleOrigin {
        before: "before.v".into(),
        after: "after.v".into(),
        instances: 1,
        ..RuleOrigin::default()
    });
    let implements = Some(name.into());
    let name = name.to_lowercase().into();
    library.rules.push(Rule {
        name,
        implements,
        right: parse_body(&after),
        origin,
        ..Rule::default()
    });
}

/// Adds `entry_count / 2` rules of three to six blocks, and as many macrorules of two to six built-in grammar rules.
pub fn add_random_entries(library: &mut Library, entry_count: usize, rng: &mut Rng) {
    let grammar = Grammar::from_default_libraries(PROOF_SEARCH);
    let rules: Vec<_> = grammar
        .iter_rules()
        .filter_map(|(_, rule)| Some((&rule.name, rule.implements.as_ref()?)))
        .collect();
    for _ in 0..entry_count / 2 {
        let rule_index = library.rules.len();
        let block_count = rng.usize(3..=6);
        add_learned_rule(
            library,
            &format!("Lesson{rule_index}"),
            generate_expression_pair(rng, block_count),
        );
        let parts: Vec<_> = (0..rng.usize(2..=6))
            .map(|_| rules[rng.usize(..rules.len())])
            .collect();
        library.macrorules.push(Macrorule {
            name: format!("plan-{rule_index}").into(),
            source: "clutter".into(),
            context: Some(DesignContext {
                objective: "area".into(),
                cells: "cmos".into(),
            }),
            when: vec![parts[0].1.to_string()],
            parts: parts.iter().map(|(rule, _)| (*rule).clone()).collect(),
            links: (1..parts.len())
                .map(|to| PlanLink {
                    to,
                    antecedent: 0,
                    from: rng.usize(..to),
                    consequent: 0,
                })
                .collect(),
            ..Macrorule::default()
        });
    }
}

/// Writes `library` to `path` and backdates its modification time, because a recently modified file is not indexed.
pub fn write_library(library: &Library, path: &Path) {
    std::fs::write(path, format!("Library{}", ron::print(library))).unwrap();
    File::options()
        .write(true)
        .open(path)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(60))
        .unwrap();
}
