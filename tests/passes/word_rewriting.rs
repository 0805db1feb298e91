//! Word-level rewriting with the learned rules of `libraries/lessons.ron`, reassociation and adder-tree merging.

use std::path::Path;
use std::sync::LazyLock;

use akin::base::JobControl;
use akin::ir::Circuit;
use akin::passes::datapath::{Refiner, WordRewriter};
use akin::verify::{RewriteStage, Stage};
use akin::workspace::{Setup, Workspace};

use crate::engine::common::parse_circuit;
use crate::passes::harness::{check_stages, get_cell_table};
use crate::passes::text::{assert_text, format_circuit};

static WORKSPACE: LazyLock<Workspace> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_MANIFEST_DIR")).join("libraries/lessons.ron");
    let setup = Setup {
        libraries: vec![library],
        ..Setup::default()
    };
    Workspace::open(setup).unwrap()
});

/// Checks the stages that `search` finds on a circuit.
fn apply_rewrites<Stages: IntoIterator<Item = RewriteStage>>(
    ports: &str,
    body: &str,
    search: impl FnOnce(&mut WordRewriter, &Circuit) -> Stages,
) -> String {
    let circuit = parse_circuit(ports, body);
    let mut refiner = Refiner::new(WORKSPACE.grammar(), get_cell_table(), false);
    let stages = search(&mut WordRewriter::new(&mut refiner), &circuit);
    let builder = check_stages(&circuit, stages.into_iter().map(Stage::Rewrite));
    format_circuit(builder.get_circuit())
}

fn rewrite_words(ports: &str, body: &str) -> String {
    apply_rewrites(ports, body, |rewriter, circuit| {
        rewriter
            .find_rule_rewrite(circuit, |_| true, &JobControl::default())
            .unwrap()
    })
}

fn reassociate_chains(ports: &str, body: &str) -> String {
    apply_rewrites(ports, body, |rewriter, circuit| {
        rewriter
            .find_reassociated_rewrites(circuit, |_| true, &JobControl::default())
            .unwrap()
    })
}

fn merge_adder_trees(ports: &str, body: &str) -> String {
    apply_rewrites(ports, body, |rewriter, circuit| {
        rewriter
            .merge_adder_trees(circuit, &JobControl::default())
            .unwrap()
    })
}

#[test]
fn rewriting_factors_out_multiplier() {
    let actual = rewrite_words(
        "a: 6, b: 6, c: 6 -> y: 6",
        "y = Add(Multiply(a, b), Multiply(c, a))",
    );
    assert_text(&actual, "y = Multiply(a, Add(b, c))");
}

#[test]
fn rewriting_shares_shifter() {
    let actual = rewrite_words(
        "a: 8, b: 8, n: 3 -> y: 8",
        "y = Xor(ShiftLeft(a, n), ShiftLeft(b, n))",
    );
    assert_text(&actual, "y = ShiftLeft(Xor(a, b), n)");
}

#[test]
fn rewriting_keeps_products_that_have_other_fanouts() {
    let actual = rewrite_words(
        "a: 6, b: 6, c: 6 -> p: 6, q: 6, y: 6",
        "p = Multiply(a, b); q = Multiply(a, c); y = Add(p, q)",
    );
    assert_text(
        &actual,
        "p = Multiply(a, b)
         q = Multiply(a, c)
         y = Add(p, q)",
    );
}

#[test]
fn reassociation_groups_products_with_common_factor() {
    let actual = reassociate_chains(
        "a: 6, b: 6, c: 6, d: 6 -> y: 6",
        "y = Add(Add(Multiply(a, b), d), Multiply(a, c))",
    );
    assert_text(&actual, "y = Add(Multiply(a, Add(c, b)), d)");
}

#[test]
fn reassociation_keeps_chain_if_no_rule_gains() {
    let actual = reassociate_chains(
        "a: 6, b: 6, c: 6, d: 6, e: 6 -> y: 6",
        "y = Add(Add(Multiply(a, b), d), Multiply(e, c))",
    );
    assert_text(&actual, "y = Add(Add(Multiply(a, b), d), Multiply(e, c))");
}

#[test]
fn adder_tree_becomes_one_bit_sum() {
    let actual = merge_adder_trees("a: 3, b: 3, c: 3 -> y: 3", "y = Add(Add(a, b), c)");
    assert_text(
        &actual,
        "y = BitSum({a[2], b[2], c[2], a[1], b[1], c[1], a[0], b[0], c[0]}, heights = [3, 3, 3])",
    );
}

/// The sum is `a + (a << 2)`. Its columns, from the right, are `a[0]`, `a[1]`, `a[0] + a[2]` and `a[1] + a[3]`.
#[test]
fn constant_multiplication_becomes_sum_of_shifted_operands() {
    let actual = merge_adder_trees("a: 4 -> y: 4", "y = Multiply(a, number(5, 4))");
    assert_text(
        &actual,
        "y = BitSum({a[3], reverse(a[2:1]), a[0], a[1:0]}, heights = [1, 1, 2, 2])",
    );
}

#[test]
fn adder_with_other_fanout_is_not_merged() {
    let actual = merge_adder_trees(
        "a: 3, b: 3, c: 3 -> p: 3, y: 3",
        "p = Add(a, b); y = Add(p, c)",
    );
    assert_text(
        &actual,
        "p = Add(a, b)
         y = Add(p, c)",
    );
}
