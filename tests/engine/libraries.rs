//! Proves the rules and block types of the built-in libraries. A library file cannot declare its own rules proved.

use akin::base::{JobControl, Name};
use akin::expression::Value;
use akin::ir::Circuit;
use akin::passes::recognition::PROOF_SEARCH;
use akin::rules::ExpandedRule;
use akin::verify::{PortPairing, ProofBudget, RuleDirection, prove_equivalence};
use itertools::Itertools;

use crate::engine::common::{DEFAULT_WORKSPACE, check_equivalence, create_settings, parse_circuit};

/// Returns the values at which `parameter` is tested: the minimum, odd values, and others that are not powers of two.
fn list_sample_values(parameter: &str) -> Vec<Value> {
    let wrap_integers = |values: &[i64]| values.iter().copied().map(Value::Int).collect();
    let wrap_lists = |lists: &[&[i64]]| {
        lists
            .iter()
            .map(|list| Value::List((*list).into()))
            .collect()
    };
    match parameter {
        "heights" => wrap_lists(&[
            &[4],
            &[3, 2, 2],
            &[13, 0, 0, 0],
            &[1, 2, 3, 4, 5, 4, 3, 2, 1, 0],
            &[0, 7, 0, 1, 9],
            &[5, 5, 5],
        ]),
        "amount_width" | "address_width" | "bits" => wrap_integers(&[0, 1, 2, 3, 5]),
        "a_width" | "b_width" => wrap_integers(&[1, 2, 3, 6]),
        "count" => wrap_integers(&[1, 3, 4, 7]),
        "factor" => wrap_integers(&[0, 1, 7, 10, 93]),
        "width" => wrap_integers(&[1, 2, 3, 5, 8, 13, 24]),
        _ => wrap_integers(&[1, 2, 3, 5, 8, 13]),
    }
}

fn iter_sample_settings(rule: &ExpandedRule) -> impl Iterator<Item = Vec<(Name, Value)>> {
    let list_settings = |name: &Name| {
        list_sample_values(name)
            .into_iter()
            .map(|value| (name.clone(), value))
            .collect_vec()
    };
    rule.left
        .parameters
        .iter()
        .map(|parameter| list_settings(&parameter.name))
        .collect_vec()
        .into_iter()
        .multi_cartesian_product()
}

#[test]
fn every_built_in_rule_is_proved_at_sample_sizes() {
    let grammar = DEFAULT_WORKSPACE.grammar();
    for (id, rule) in grammar.iter_rules() {
        let instances = iter_sample_settings(rule).filter_map(|settings| {
            grammar
                .instantiate_rule(id, RuleDirection::Forward, &settings)
                .unwrap()
        });
        let mut instance_count = 0;
        for instance in instances {
            assert!(
                check_equivalence(&instance.from, &instance.to).is_proved(),
                "{} {:?}",
                instance.rule,
                instance.parameters
            );
            instance_count += 1;
        }
        assert!(instance_count > 0, "{} never applies", rule.name);
        assert!(
            !grammar
                .verify_samples(id, &JobControl::default())
                .unwrap()
                .is_empty(),
            "`rules verify` tries {} at no size",
            rule.name
        );
    }
}

#[test]
fn every_block_type_elaborates_at_its_defaults() {
    let catalog = &DEFAULT_WORKSPACE.context().catalog;
    for definition in catalog.list_definitions() {
        let block_type = catalog
            .resolve_block_type(&definition.name, &[], &vec![None; definition.inputs.len()])
            .unwrap();
        assert!(
            Circuit::from_block_type(&block_type)
                .iter_output_bits()
                .count()
                > 0,
            "{}",
            definition.name
        );
    }
}

#[test]
fn block_types_match_reference_expressions() {
    for (ports, block, reference) in [
        (
            "a: 5, b: 5, c -> y: 6",
            "s, o = Adder(a, b, c); y = {o, s}",
            "y = Add(Add(extend(a, 6), extend(b, 6)), extend(c, 6))",
        ),
        (
            "a: 5, b: 5, c -> y: 5",
            "y, _ = AddSubtract(a, b, c)",
            "y = Mux(Add(a, b), Subtract(a, b), c)",
        ),
        (
            "a: 5, c -> y: 5",
            "y = Increment(a, c)",
            "y = Add(a, extend(c, 5))",
        ),
        (
            "a: 3, b: 3, c: 3 -> y: 3",
            "y = Sum({a, b, c}, count = 3)",
            "y = Add(Add(a, b), c)",
        ),
        (
            "a: 3, b: 3, c: 3 -> y: 3",
            "s, k = CarrySaveAdder(a, b, c); y = Add(s, {k[1:0], 0})",
            "y = Add(Add(a, b), c)",
        ),
        (
            "a, b -> y: 2",
            "s, c = HalfAdder(a, b); y = {c, s}",
            "y = Add({0, a}, {0, b})",
        ),
        (
            "a: 3, e -> y: 7",
            "y = Decoder(a, e, count = 7)",
            "y = ShiftLeft(extend(e, 7), a)",
        ),
        (
            "a: 10, n: 3 -> y: 2",
            "y = Select(a, n, count = 5)",
            "y = extend(ShiftRight(a, {n, 0}), 2)",
        ),
        (
            "a: 5, n: 2 -> y: 5",
            "y = RotateLeft(a, n)",
            "both = ShiftLeft({a, a}, n); y = both[9:5]",
        ),
        (
            "a: 5, n: 2 -> y: 5",
            "y = RotateRight(a, n)",
            "y = extend(ShiftRight({a, a}, n), 5)",
        ),
        (
            "r: 7 -> y: 7",
            "i, v = PriorityEncoder(r); y = Decoder(i, v, count = 7)",
            "y = And(r, Subtract(number(0, 7), r))",
        ),
        (
            "e, l, d: 3 -> y: 3",
            "y = Counter(e, l, d)",
            "y = Delay(Mux(Mux(y, Add(y, number(1, 3)), e), d, l))",
        ),
        (
            "w, a, r, d: 2 -> y: 2",
            "y = RegisterFile(w, a, r, d)",
            "p = Delay(Mux(p, d, And(w, Not(a)))); q = Delay(Mux(q, d, And(w, a))); y = Mux(p, q, r)",
        ),
        (
            "w, a, d: 2, k: 2 -> y: 2",
            "y = CamArray(w, a, d, k)",
            "p = Delay(Mux(p, d, And(w, Not(a)))); q = Delay(Mux(q, d, And(w, a))); y = {Equal(q, k), Equal(p, k)}",
        ),
    ] {
        assert!(
            check_equivalence(
                &parse_circuit(ports, block),
                &parse_circuit(ports, reference)
            )
            .is_proved(),
            "{block}"
        );
    }
}

#[test]
fn booth_rule_is_proved_without_sat() {
    let grammar = DEFAULT_WORKSPACE.grammar();
    for width in [31, 48] {
        let settings =
            create_settings(&[("a_width", width), ("b_width", width), ("width", 2 * width)]);
        let instance = grammar
            .instantiate_rule(
                grammar.find_rule("booth").unwrap().0,
                RuleDirection::Forward,
                &settings,
            )
            .unwrap()
            .unwrap();
        let verdict = prove_equivalence(
            &instance.from,
            &instance.to,
            PortPairing::ByPosition,
            ProofBudget(0),
            PROOF_SEARCH,
            &JobControl::default(),
        );
        assert!(verdict.unwrap().is_proved(), "{width}");
    }
}

#[test]
fn rule_with_list_parameter_is_verified() {
    assert_eq!(
        DEFAULT_WORKSPACE
            .grammar()
            .verify_rule("dadda", &JobControl::default())
            .unwrap()
            .as_str(),
        "proved"
    );
}
