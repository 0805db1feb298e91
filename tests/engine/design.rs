//! Quality and determinism of synthesis to cells.

use akin::flow::{Effort, Objective, SynthesisParams, SynthesisResult};
use akin::timing::QualityOfResults;
use akin::verify::Stage;
use akin::workspace::EXAMPLES;

use crate::engine::common::{
    DEFAULT_WORKSPACE, list_cell_names, load_example, parse_circuit, synthesize_default,
    synthesize_with,
};

const DELAY_PARAMS: SynthesisParams = SynthesisParams {
    objective: Objective::Delay,
    max_delay: None,
    effort: Effort::Normal,
    seed: 0,
    initial_values: akin::flow::InitialValuePolicy::Refuse,
};

#[test]
fn every_example_synthesizes_for_area_and_delay() {
    for (name, _) in EXAMPLES {
        let specification = load_example(
            name,
            if *name == "full_adder" {
                &[]
            } else {
                &[("width", 5)]
            },
        );
        let small = synthesize_default(&specification);
        let fast = synthesize_with(&DEFAULT_WORKSPACE, &specification, &DELAY_PARAMS);
        assert!(fast.quality.delay <= small.quality.delay, "{name}");
    }
}

#[test]
fn shared_input_is_factored_out() {
    let result = synthesize_default(&parse_circuit(
        "a, b, c -> y",
        "y = Nor(And(a, b), And(a, c))",
    ));
    assert_eq!(list_cell_names(&result), ["OAI21"]);
}

#[test]
fn full_adder_gates_map_to_one_multi_output_cell() {
    let result = synthesize_default(&parse_circuit(
        "a, b, c -> s, k",
        "p = Xor(a, b); s = Xnor(p, c); k = Nor(And(a, b), And(p, c))",
    ));
    assert_eq!(list_cell_names(&result), ["FAI"]);
}

#[test]
fn ripple_adder_alternates_polarity() {
    let result = synthesize_default(&load_example("adder", &[("width", 16)]));
    assert!(result.quality.area < 16.0 * 28.0, "{}", result.quality.area);
}

#[test]
fn only_critical_block_gets_fast_architecture() {
    let specification = parse_circuit(
        "a: 24, b: 24, c: 8, d: 8 -> y: 24, z: 8",
        "y = Add(Mux(a, b, Less(a, b)), b); z = Add(c, d)",
    );
    let result = synthesize_with(&DEFAULT_WORKSPACE, &specification, &DELAY_PARAMS);
    let Stage::Refine(refinement) = &result.derivation.stages[0] else {
        panic!("the first stage is not `Stage::Refine`")
    };
    let get_rule_name = |block_type: &str| {
        &refinement
            .implementations
            .iter()
            .find(|implementation| implementation.block_type.to_string() == block_type)
            .unwrap()
            .rule
    };
    assert_eq!(get_rule_name("Adder(width = 8)"), "Adder");
    assert_ne!(get_rule_name("Adder(width = 24)"), "Adder");
}

#[test]
fn relaxed_delay_limit_saves_area() {
    let adder = load_example("adder", &[("width", 24)]);
    let fastest = synthesize_with(&DEFAULT_WORKSPACE, &adder, &DELAY_PARAMS).quality;
    let synthesize_with_limit = |limit| {
        synthesize_with(
            &DEFAULT_WORKSPACE,
            &adder,
            &SynthesisParams {
                max_delay: Some(limit),
                ..SynthesisParams::default()
            },
        )
    };
    let relaxed = synthesize_with_limit(2.0 * fastest.delay);
    assert!(
        relaxed.meets_max_delay
            && relaxed.quality.delay <= 2.0 * fastest.delay
            && relaxed.quality.area < fastest.area
    );
    let impossible = synthesize_with_limit(3.0);
    assert!(!impossible.meets_max_delay && impossible.quality.delay <= fastest.delay);
    // The delay objective balances area against delay, so its area * delay^2 is no worse than under an infeasible limit.
    let compute_cost = |quality: &QualityOfResults| quality.area * quality.delay * quality.delay;
    assert!(
        compute_cost(&fastest) <= compute_cost(&impossible.quality),
        "{fastest:?}, {:?}",
        impossible.quality
    );
}

#[test]
fn design_retimes_registers_but_optimize_does_not() {
    let specification = parse_circuit("a: 3, b: 3 -> y: 3", "y = Or(Delay(a), Delay(b))");
    let count_registers = |result: SynthesisResult| {
        list_cell_names(&result)
            .into_iter()
            .filter(|name| *name == "FlipFlop")
            .count()
    };
    assert_eq!(count_registers(synthesize_default(&specification)), 3);
    assert_eq!(
        count_registers(
            DEFAULT_WORKSPACE
                .optimize(
                    &specification,
                    &SynthesisParams::default(),
                    &Default::default()
                )
                .unwrap()
        ),
        6
    );
}

#[test]
fn synthesis_is_deterministic() {
    let multiplier = load_example("multiplier", &[("width", 6)]);
    assert_eq!(
        synthesize_default(&multiplier).circuit,
        synthesize_default(&multiplier).circuit
    );
}

#[test]
fn optimize_never_increases_area() {
    let high_effort = SynthesisParams {
        effort: Effort::High,
        ..SynthesisParams::default()
    };
    let best = synthesize_with(
        &DEFAULT_WORKSPACE,
        &load_example("alu", &[("width", 2)]),
        &high_effort,
    );
    let low_effort = SynthesisParams {
        effort: Effort::Low,
        ..SynthesisParams::default()
    };
    assert!(
        DEFAULT_WORKSPACE
            .optimize(&best.circuit, &low_effort, &Default::default())
            .unwrap()
            .quality
            .area
            <= best.quality.area
    );
}
