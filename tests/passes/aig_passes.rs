//! Balancing, SOP balancing, cut rewriting, window resubstitution and canonical ordering.

use akin::passes::logic::{AigPass, DepthPolicy, GainPolicy, compute_canonical_order};
use akin::verify::Stage;

use crate::engine::common::parse_circuit;
use crate::passes::harness::{bit_blast, get_grammar};
use crate::passes::text::{assert_text, format_aig, format_gate_order};

const REWRITE: AigPass = AigPass::Rewrite(GainPolicy::PositiveGain);
const RESUBSTITUTE: AigPass = AigPass::Resubstitute(GainPolicy::PositiveGain);

fn run_pass(pass: AigPass, ports: &str, body: &str) -> String {
    run_pass_with(pass, DepthPolicy::Unconstrained, ports, body)
}

fn run_pass_with(pass: AigPass, depth_policy: DepthPolicy, ports: &str, body: &str) -> String {
    let circuit = parse_circuit(ports, body);
    let mut builder = bit_blast(&circuit);
    let steps = pass
        .run_pass(builder.get_aig(), get_grammar(), depth_policy)
        .unwrap();
    builder.apply_stage(Stage::Gates(steps)).unwrap();
    format_aig(&builder)
}

fn order_gates(ports: &str, body: &str) -> String {
    let circuit = parse_circuit(ports, body);
    let mut builder = bit_blast(&circuit);
    let pass = compute_canonical_order(builder.get_aig());
    builder.apply_stage(Stage::Gates(pass)).unwrap();
    format_gate_order(&builder)
}

#[test]
fn balancing_turns_chain_into_tree() {
    let actual = run_pass(
        AigPass::Balance,
        "a, b, c, d -> y",
        "y = And(And(And(a, b), c), d)",
    );
    assert_text(
        &actual,
        "gates 3, depth 2
         y = (a & b) & (c & d)",
    );
}

#[test]
fn balancing_reuses_existing_gate() {
    let actual = run_pass(
        AigPass::Balance,
        "a, b, c -> y, z",
        "y = And(a, c); z = And(And(a, b), c)",
    );
    assert_text(
        &actual,
        "gates 2, depth 2
         n1 = a & c
         y = n1
         z = b & n1",
    );
}

#[test]
fn balancing_does_not_duplicate_shared_gate() {
    let actual = run_pass(
        AigPass::Balance,
        "a, b, c, d -> y, z",
        "y = And(a, And(b, c)); z = And(y, d)",
    );
    assert_text(
        &actual,
        "gates 3, depth 3
         n1 = a & (b & c)
         y = n1
         z = d & n1",
    );
}

/// The chain has depth 4, and its gates alternate, so AND-tree balancing cannot shorten it.
#[test]
fn sop_balancing_shortens_carry_chain() {
    let actual = run_pass(
        AigPass::BalanceSop,
        "c, p0, g0, p1, g1 -> y",
        "y = Or(g1, And(p1, Or(g0, And(p0, c))))",
    );
    assert_text(
        &actual,
        "gates 5, depth 3
         y = (p1 | g1) & ((c & p0) | (g0 | g1))",
    );
}

#[test]
fn sop_balancing_keeps_minimum_depth_logic() {
    let actual = run_pass(
        AigPass::BalanceSop,
        "a, b, c, d -> y",
        "y = And(Or(a, b), Or(c, d))",
    );
    assert_text(
        &actual,
        "gates 3, depth 2
         y = (a | b) & (c | d)",
    );
}

#[test]
fn rewriting_factors_out_shared_input() {
    let actual = run_pass(REWRITE, "a, b, c -> y", "y = Or(And(a, b), And(a, c))");
    assert_text(
        &actual,
        "gates 2, depth 2
         y = a & (b | c)",
    );
}

#[test]
fn rewriting_removes_consensus_term() {
    let actual = run_pass(
        REWRITE,
        "a, b, s -> y",
        "y = Or(Or(And(a, s), And(b, Not(s))), And(a, b))",
    );
    assert_text(
        &actual,
        "gates 3, depth 2
         y = (a | !s) & (b | s)",
    );
}

/// Factoring `y` would add two gates and free only one.
#[test]
fn rewriting_keeps_cone_whose_gates_are_shared() {
    let actual = run_pass(
        REWRITE,
        "a, b, c -> p, q, y",
        "p = And(a, b); q = And(a, c); y = Or(p, q)",
    );
    assert_text(
        &actual,
        "gates 3, depth 2
         n1 = a & b
         n2 = a & c
         p = n1
         q = n2
         y = n1 | n2",
    );
}

#[test]
fn resubstitution_reuses_divisor() {
    let actual = run_pass(
        RESUBSTITUTE,
        "a, b, c -> y, z",
        "y = Or(b, c); z = Or(And(a, b), And(a, c))",
    );
    assert_text(
        &actual,
        "gates 2, depth 2
         n1 = !b & !c
         y = !n1
         z = a & !n1",
    );
}

#[test]
fn resubstitution_trades_depth_for_area() {
    let actual = run_pass(
        RESUBSTITUTE,
        "a, b, c, d -> y, z",
        "y = And(And(a, b), c); z = And(And(a, b), And(c, d))",
    );
    assert_text(
        &actual,
        "gates 3, depth 3
         n1 = c & (a & b)
         y = n1
         z = d & n1",
    );
}

/// `z = y & d` would save a gate, at depth 3.
#[test]
fn resubstitution_does_not_add_level_if_depth_is_preserved() {
    let actual = run_pass_with(
        RESUBSTITUTE,
        DepthPolicy::Preserve,
        "a, b, c, d -> y, z",
        "y = And(And(a, b), c); z = And(And(a, b), And(c, d))",
    );
    assert_text(
        &actual,
        "gates 4, depth 2
         n1 = a & b
         y = c & n1
         z = n1 & (c & d)",
    );
}

#[test]
fn canonical_order_sorts_gates_by_their_inputs() {
    let actual = order_gates(
        "a, b, c, d -> y",
        "p = And(c, d); q = And(a, b); y = Or(p, q)",
    );
    assert_text(
        &actual,
        "gates 3, depth 2
         n1 = a & b
         n2 = c & d
         n3 = !n1 & !n2
         y = !n3",
    );
}

#[test]
fn canonical_order_keeps_sorted_gates() {
    let actual = order_gates(
        "a, b, c, d -> y",
        "q = And(a, b); p = And(c, d); y = Or(q, p)",
    );
    assert_text(
        &actual,
        "gates 3, depth 2
         n1 = a & b
         n2 = c & d
         n3 = !n1 & !n2
         y = !n3",
    );
}
