//! Registers with both an asynchronous set and an asynchronous reset.

use akin::formats::Format;
use akin::ir::{BlockType, Circuit, Clocking, Level, Register, Reset};
use akin::simulation::Simulator;

use crate::engine::shell::Shell;
use crate::formats::common::{assert_same, parse, write};

/// Returns a module with the inputs `c`, `s`, `r` and `d`, the output `q`, and `body`.
fn wrap_in_module(body: &str) -> String {
    format!("module m(input c, s, r, d, output q); {body} endmodule")
}

const SET_RESET: &str = r"\$_DFFSR_PPP_ u (.C(c), .S(s), .R(r), .D(d), .Q(q));";

#[test]
fn set_takes_effect_when_reset_is_released() {
    let circuit = parse(Format::Verilog, wrap_in_module(SET_RESET)).unwrap();
    let inputs: Vec<_> = circuit.iter_input_bits().collect();
    let output = circuit.iter_output_bits().next().unwrap();
    let mut simulator = Simulator::new(&circuit);
    let steps = [
        (true, false),
        (true, true),
        (true, false),
        (false, false),
        (false, true),
    ];
    let values = steps.map(|(set, reset)| {
        simulator.set_inputs([(inputs[1], set), (inputs[2], reset)]);
        simulator.get_value(output)
    });
    assert_eq!(values, [true, false, true, true, false]);
}

#[test]
fn check_distinguishes_the_priority_of_set_and_reset() {
    let masked_set = r"\$_DFFSR_PPP_ u (.C(c), .S(s & !r), .R(r), .D(d), .Q(q));";
    let masked_reset = r"\$_DFFSR_PPP_ u (.C(c), .S(s), .R(r & !s), .D(d), .Q(q));";
    let shell = Shell::new()
        .with_file("source.v", &wrap_in_module(SET_RESET))
        .with_file("masked_set.v", &wrap_in_module(masked_set))
        .with_file("masked_reset.v", &wrap_in_module(masked_reset));
    assert_eq!(
        shell.run_json("check source.v masked_set.v", 0)["verdict"],
        "proved"
    );
    assert_eq!(
        shell.run_json("check source.v masked_reset.v", 1)["verdict"],
        "refuted"
    );
}

#[test]
fn asynchronous_load_is_a_set_and_a_reset() {
    let load = r"\$_ALDFF_PN_ u (.C(c), .L(r), .AD(s), .D(d), .Q(q));";
    let expected = r"\$_DFFSR_PPP_ u (.C(c), .S(!r & s), .R(!r & !s), .D(d), .Q(q));";
    let [load, expected] =
        [load, expected].map(|body| parse(Format::Verilog, wrap_in_module(body)).unwrap());
    assert_same(&load, &expected, "an asynchronous load");
}

#[test]
fn yosys_json_keeps_the_priority_for_either_reset_value() {
    let register = Register {
        clocking: Clocking::Edge(Level::High),
        reset: Some(Reset {
            active: Level::Low,
            value: [false, true][..].into(),
        }),
        set: Some(Level::High),
        dont_touch: false,
        enable: None,
        initial: [Some(false); 2][..].into(),
    };
    let circuit = Circuit::from_block_type(&BlockType::from_register(register));
    let written = write(Format::YosysJson, &circuit).unwrap();
    assert_same(
        &parse(Format::YosysJson, written.bytes).unwrap(),
        &circuit,
        "Yosys JSON",
    );
}

#[test]
fn bit_that_loads_itself_asynchronously_only_holds() {
    let netlist = r#"{"modules": {"m": {
        "ports": {"c": {"direction": "input", "bits": [2]}, "r": {"direction": "input", "bits": [3]},
            "d": {"direction": "input", "bits": [4, 5]}, "q": {"direction": "output", "bits": [6, 7]}},
        "cells": {"u": {"type": "$aldff", "parameters": {"WIDTH": 2, "CLK_POLARITY": 1, "ALOAD_POLARITY": 1},
            "connections": {"CLK": [2], "ALOAD": [3], "AD": ["1", 7], "D": [4, 5], "Q": [6, 7]}}}}}}"#;
    let circuit = parse(Format::YosysJson, netlist).unwrap();
    let registers = circuit
        .iter_blocks()
        .filter_map(|block| block.block_type.as_register());
    let controls: Vec<_> = registers
        .map(|register| (register.reset.is_some(), register.set, register.enable))
        .collect();
    assert_eq!(
        controls,
        [(true, None, None), (false, None, Some(Level::Low))]
    );
}
