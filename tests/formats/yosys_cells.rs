//! The cells of Yosys's netlists that its front ends make of memories, comparisons and variable indices.

use akin::formats::Format::{Verilog, YosysJson};
use akin::ir::Circuit;
use serde_json::{Value, json};

use super::common::{assert_same, blocks, evaluate, parse};

/// Reads a module with the input `a` on nets 2 to 7, the output `y` on nets 8 and 9, and the memory `m`.
fn parse_cells(cells: Value, word_count: u32) -> Result<Circuit, String> {
    let netlist = json!({"modules": {"top": {
        "ports": {
            "a": {"direction": "input", "bits": [2, 3, 4, 5, 6, 7]},
            "y": {"direction": "output", "bits": [8, 9]},
        },
        "memories": {"m": {"width": 2, "start_offset": 1, "size": word_count}},
        "cells": cells,
    }}});
    parse(YosysJson, netlist.to_string()).map_err(|error| error.cause)
}

fn create_initializer(priority: u32, address: &[&str], data: &[&str]) -> Value {
    json!({
        "type": "$meminit_v2",
        "parameters": {"MEMID": "\\m", "PRIORITY": priority},
        "connections": {"ADDR": address, "DATA": data, "EN": ["1", "1"]},
    })
}

fn create_read_port() -> Value {
    json!({"type": "$memrd_v2", "parameters": {"MEMID": "\\m"}, "connections": {"ADDR": [2, 3], "DATA": [8, 9]}})
}

fn create_write_port(index: u32, clock_net: u32) -> Value {
    json!({
        "type": "$memwr_v2",
        "parameters": {"MEMID": "\\m", "PORTID": index, "CLK_ENABLE": 1, "CLK_POLARITY": 1},
        "connections": {"CLK": [clock_net], "ADDR": [2, 3], "DATA": [4, 5], "EN": [6, "0"]},
    })
}

#[test]
fn a_later_initializer_overrides_an_earlier_one() {
    let cells = json!({
        "file": create_initializer(1, &["0", "1"], &["0", "1"]),
        "defaults": create_initializer(0, &["1"], &["1", "0", "1", "0", "1", "1"]),
        "read": create_read_port(),
    });
    let circuit = parse_cells(cells, 3).unwrap();
    assert_eq!(
        [1, 2, 3].map(|address| evaluate(&circuit, address)),
        [1, 2, 3]
    );
    assert!(circuit.has_dont_care(), "address 0 is outside the memory");
}

#[test]
fn a_write_port_changes_the_enabled_bits_of_one_word() {
    let cells = json!({
        "initial": create_initializer(0, &["1"], &["0", "1", "0", "0", "1", "1"]),
        "write": create_write_port(0, 7),
        "read": create_read_port(),
    });
    let expected = "module top(input [5:0] a, output [1:0] y);
        reg [1:0] m1 = 2, m2 = 0, m3 = 3;
        always @(posedge a[5]) if (a[4]) begin
            if (a[1:0] == 1) m1[0] <= a[2];
            if (a[1:0] == 2) m2[0] <= a[2];
            if (a[1:0] == 3) m3[0] <= a[2];
        end
        assign y = a[1] ? (a[0] ? m3 : m2) : (a[0] ? m1 : 0);
    endmodule";
    let circuit = parse_cells(cells, 3).unwrap();
    assert_same(
        &circuit.zero_dont_cares(),
        &parse(Verilog, expected).unwrap(),
        "the memory",
    );
    assert!(circuit.labels().iter().any(|net| net.name == "m[3]"));
}

#[test]
fn memories_with_two_clocks_or_too_many_bits_are_refused() {
    let cells = json!({"first": create_write_port(0, 7), "second": create_write_port(1, 6), "read": create_read_port()});
    assert!(
        parse_cells(cells, 3)
            .unwrap_err()
            .contains("two different clock edges")
    );
    let cells = json!({"read": create_read_port()});
    assert!(
        parse_cells(cells, 1 << 30)
            .unwrap_err()
            .contains("more than the limit")
    );
}

#[test]
fn no_signal_equals_an_unknown_digit() {
    for (cell_type, expected_values) in [
        ("$eqx", [0, 0, 0, 0]),
        ("$nex", [1, 1, 1, 1]),
        ("$eq", [0, 0, 0, 0]),
        ("$ne", [1, 1, 0, 0]),
        ("$ge", [0, 0, 0, 0]),
    ] {
        for digit in ["x", "z"] {
            let cell = json!({"type": cell_type, "connections": {"A": [2, 3], "B": [digit, "1"], "Y": [8, 9]}});
            let circuit = parse_cells(json!({"cell": cell}), 0).unwrap();
            assert_eq!(
                [0, 1, 2, 3].map(|a| evaluate(&circuit, a)),
                expected_values,
                "{cell_type}"
            );
        }
    }
}

#[test]
fn demultiplexers_and_bitwise_multiplexers_select() {
    let cell = json!({"type": "$demux", "connections": {"A": [2], "S": [3], "Y": [8, 9]}});
    let circuit = parse_cells(json!({"cell": cell}), 0).unwrap();
    assert_eq!([0, 1, 2, 3].map(|a| evaluate(&circuit, a)), [0, 1, 0, 2]);

    let cell = json!({"type": "$bwmux", "connections": {"A": [2, 3], "B": [4, 5], "S": [6, 7], "Y": [8, 9]}});
    let circuit = parse_cells(json!({"cell": cell}), 0).unwrap();
    assert_eq!(
        [0b01_00_11, 0b01_11_00].map(|a| evaluate(&circuit, a)),
        [2, 1]
    );
}

#[test]
fn an_asynchronous_load_of_a_constant_is_a_reset() {
    let cells = json!({
        "register": {
            "type": "$aldff",
            "parameters": {"CLK_POLARITY": 1, "ALOAD_POLARITY": 0},
            "attributes": {"keep": 1},
            "connections": {"CLK": [2], "ALOAD": [3], "AD": [10, "0"], "D": [4, 5], "Q": [8, 9]},
        },
        "constant": {"type": "$buf", "connections": {"A": ["1"], "Y": [10]}},
    });
    let description = blocks(&parse_cells(cells, 0).unwrap());
    assert!(
        description.starts_with("LockedResetFlipFlop(width = 2"),
        "{description}"
    );
    assert!(description.contains("reset_value = 1"), "{description}");
}
