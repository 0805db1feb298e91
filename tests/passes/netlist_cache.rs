//! The cache of optimized netlists: extraction from a derivation, lookup by structure, and ECO patching.

use akin::base::JobControl;
use akin::ebl::{DesignContext, Macrorule};
use akin::passes::logic::{
    AigPass, DepthPolicy, GainPolicy, extract_netlist_macrorules, find_cached_netlists,
};
use akin::verify::Stage;
use itertools::Itertools;

use crate::engine::common::parse_circuit;
use crate::passes::harness::{bit_blast, find_mapping, get_cell_table, get_grammar};
use crate::passes::text::{assert_text, format_aig};

/// Returns a cache with one entry, which factors `a` out of a sum of three products.
fn build_cache() -> Vec<Macrorule> {
    let circuit = parse_circuit(
        "a, b, c, d -> y",
        "y = Or(Or(And(a, b), And(a, c)), And(a, d))",
    );
    let mut builder = bit_blast(&circuit);
    let pass = AigPass::Rewrite(GainPolicy::PositiveGain)
        .run_pass(builder.get_aig(), get_grammar(), DepthPolicy::Unconstrained)
        .unwrap();
    builder.apply_stage(Stage::Gates(pass)).unwrap();
    let mapping = find_mapping(&builder, None);
    builder.apply_stage(Stage::Cover(mapping.cover)).unwrap();
    let (_, derivation) = builder.into_result().unwrap();

    let context = DesignContext {
        objective: "area".into(),
        cells: "cmos".into(),
    };
    let cache = extract_netlist_macrorules(
        &derivation,
        get_grammar().prover(),
        get_cell_table(),
        &context,
        &JobControl::default(),
    );
    assert_eq!(cache.len(), 1);
    cache
}

fn apply_cache(ports: &str, body: &str) -> String {
    let cache = build_cache();
    let circuit = parse_circuit(ports, body);
    let mut builder = bit_blast(&circuit);
    let lookup = find_cached_netlists(
        &circuit,
        builder.get_bit_level(),
        &cache.iter().collect_vec(),
        &JobControl::default(),
    );
    builder.apply_stage(Stage::Gates(lookup.pass)).unwrap();
    format_aig(&builder)
}

#[test]
fn cached_netlist_is_found_under_other_pin_names() {
    let actual = apply_cache(
        "p, q, r, s -> z",
        "z = Or(Or(And(s, p), And(s, q)), And(s, r))",
    );
    assert_text(
        &actual,
        "gates 3, depth 3
         z = s & (r | (p | q))",
    );
}

#[test]
fn cached_netlist_is_found_inside_larger_circuit() {
    let actual = apply_cache(
        "p, q, r, s, t, u -> z",
        "x = And(t, u); z = And(s, Or(Or(And(x, p), And(x, q)), And(x, r)))",
    );
    assert_text(
        &actual,
        "gates 5, depth 4
         z = s & ((t & u) & (r | (p | q)))",
    );
}

/// The revision inverts `d`.
#[test]
fn revised_circuit_gets_patched_netlist() {
    let actual = apply_cache(
        "a, b, c, d -> y",
        "y = Or(Or(And(a, b), And(a, c)), And(a, Not(d)))",
    );
    assert_text(
        &actual,
        "gates 3, depth 3
         y = a & (!d | (b | c))",
    );
}

#[test]
fn different_logic_is_not_replaced() {
    let actual = apply_cache(
        "p, q, r, s -> z",
        "z = Or(Or(And(p, q), And(p, r)), And(q, s))",
    );
    assert_text(
        &actual,
        "gates 5, depth 3
         z = ((p & q) | (p & r)) | (q & s)",
    );
}
