//! Architecture selection for area and for delay.

use akin::base::JobControl;
use akin::passes::datapath::{Refiner, SelectionParams, select_architectures};
use akin::timing::{Objective, OptimizationGoal};
use akin::verify::{Refinement, Stage};
use itertools::Itertools;

use crate::engine::common::parse_circuit;
use crate::passes::harness::{check_stages, get_cell_table, get_grammar};
use crate::passes::text::assert_text;

/// Prints each block of a circuit with the rule that refines it, for the least area within `max_delay`.
fn select_rules(max_delay: Option<f64>, ports: &str, body: &str) -> String {
    let circuit = parse_circuit(ports, body);
    let goal = OptimizationGoal {
        objective: Objective::Area,
        max_delay,
    };
    let params = SelectionParams {
        goal,
        node_budget: usize::MAX,
    };
    let mut refiner = Refiner::new(get_grammar(), get_cell_table(), goal.is_timing_driven());
    let refinement =
        select_architectures(&circuit, &mut refiner, &params, &JobControl::default()).unwrap();
    check_stages(&circuit, [Stage::Refine(refinement.clone())]);

    let Refinement {
        implementations,
        parts,
    } = refinement;
    let mut lines = Vec::new();
    for (block, part) in circuit.iter_blocks().zip_eq(parts) {
        let rule = match part.map(|index| &implementations[index].rule) {
            None => "semantics",
            Some(rule) if rule == block.block_type.get_type_name() => "definition",
            Some(rule) => rule,
        };
        lines.push(format!("{}: {rule}", block.block_type));
    }
    lines.join("\n")
}

/// The definition of `Adder` is a ripple-carry chain.
#[test]
fn area_goal_keeps_ripple_carry_adder() {
    let actual = select_rules(None, "a: 16, b: 16, c -> s: 16, k", "s, k = Adder(a, b, c)");
    assert_text(&actual, "Adder(width = 16): definition");
}

/// Brent-Kung is the smallest of the prefix adders.
#[test]
fn tight_delay_limit_selects_prefix_adder() {
    let actual = select_rules(
        Some(22.0),
        "a: 16, b: 16, c -> s: 16, k",
        "s, k = Adder(a, b, c)",
    );
    assert_text(&actual, "Adder(width = 16): brent-kung");
}

#[test]
fn loose_delay_limit_keeps_ripple_carry_adder() {
    let actual = select_rules(
        Some(100.0),
        "a: 16, b: 16, c -> s: 16, k",
        "s, k = Adder(a, b, c)",
    );
    assert_text(&actual, "Adder(width = 16): definition");
}

#[test]
fn only_critical_adder_gets_fast_architecture() {
    let actual = select_rules(
        Some(22.0),
        "a: 16, b: 16, c, d: 4, e: 4 -> s: 16, k, t: 4, m",
        "s, k = Adder(a, b, c); t, m = Adder(d, e, c)",
    );
    assert_text(
        &actual,
        "Adder(width = 16): brent-kung
         Adder(width = 4): definition",
    );
}
