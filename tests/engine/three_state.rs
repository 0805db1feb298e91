//! `z` values, nets with several drivers, and `inout` ports. The sources are Yosys JSON, which needs no Yosys to read.

use serde_json::{Value, json};

use crate::engine::shell::Shell;

/// Returns a module with the one-bit `ports`, each a direction, a name and a net, and with `cells`.
fn create_module(ports: &[(&str, &str, u32)], cells: &[Value]) -> Value {
    let ports = ports.iter().map(|(direction, name, net)| {
        (
            name.to_string(),
            json!({"direction": direction, "bits": [net]}),
        )
    });
    let cells = cells
        .iter()
        .enumerate()
        .map(|(index, cell)| (format!("u{index}"), cell.clone()));
    json!({"ports": Value::from_iter(ports), "cells": Value::from_iter(cells)})
}

/// Returns the cell for `assign output = enable ? data : 1'bz`.
fn create_driver(output: u32, enable: u32, data: u32) -> Value {
    json!({"type": "$mux", "connections": {"A": ["z"], "B": [data], "S": [enable], "Y": [output]}})
}

fn create_inverter(output: u32, input: u32) -> Value {
    json!({"type": "$_NOT_", "connections": {"A": [input], "Y": [output]}})
}

/// Returns a shell with the library `cells.lib`, and with `modules` in `m.json`.
fn create_shell(modules: Value) -> Shell {
    Shell::new()
        .with_file("cells.lib", include_str!("physical.lib"))
        .with_file("m.json", &json!({"modules": modules}).to_string())
}

/// Maps `m.json`, proves the written Yosys JSON against it, and returns the written Verilog.
fn map_to_verilog(shell: &Shell) -> String {
    for output in ["out.json", "out.v"] {
        shell.run_json(
            &format!("design m.json --cells cells.lib --effort low -o {output}"),
            0,
        );
    }
    shell.run_json("check m.json out.json --cells cells.lib", 0);
    let netlist = shell.read_file("out.v");
    assert!(!netlist.contains("assign"), "{netlist}");
    netlist
}

const PORTS: [(&str, &str, u32); 4] = [
    ("input", "e", 2),
    ("input", "a", 3),
    ("input", "b", 4),
    ("output", "y", 5),
];

#[test]
fn nested_conditions_share_one_three_state_cell() {
    let outer = json!({"type": "$mux", "connections": {"A": [6], "B": [3], "S": [2], "Y": [5]}});
    let shell = create_shell(json!({"m": create_module(&PORTS, &[create_driver(6, 4, 4), outer])}));
    assert_eq!(map_to_verilog(&shell).matches("TINV").count(), 1);
}

#[test]
fn two_cells_drive_one_net() {
    let cells = [
        create_driver(5, 2, 3),
        create_inverter(6, 2),
        create_driver(5, 6, 4),
    ];
    let shell = create_shell(json!({"m": create_module(&PORTS, &cells)})).with_file(
        "mux.v",
        "module m(input e, a, b, output y); assign y = e ? a : b; endmodule",
    );
    assert_eq!(map_to_verilog(&shell).matches(".Z(y)").count(), 2);
    shell.run_json("check mux.v out.json --cells cells.lib", 0);
}

#[test]
fn check_distinguishes_a_floating_output_from_a_driven_one() {
    let shell = create_shell(json!({"m": create_module(&PORTS, &[create_driver(5, 2, 3)])}))
        .with_file(
            "and.v",
            "module m(input e, a, b, output y); assign y = e & a; endmodule",
        );
    assert_eq!(
        shell.run_json("check m.json and.v", 1)["counterexample"]["output"],
        "y.drives_0"
    );

    shell.run_json("design m.json --effort low -o generic.v", 0);
    assert!(
        shell
            .read_file("generic.v")
            .contains("assign y = e ? a : 1'bz;")
    );
    shell.assert_refused(
        "design m.json --cells cells.lib --dont-use TINV",
        &["three-state driver"],
    );
}

#[test]
fn inout_port_is_driven_from_a_submodule() {
    let ports = [
        ("input", "e", 2),
        ("inout", "pad", 3),
        ("input", "a", 4),
        ("output", "y", 5),
    ];
    let instance = json!({"type": "io", "connections": {"e": [2], "pad": [3], "a": [4], "y": [5]}});
    let shell = create_shell(json!({
        "m": create_module(&ports, &[instance]),
        "io": create_module(&ports, &[create_driver(3, 2, 4), create_inverter(5, 3)]),
    }));
    let netlist = map_to_verilog(&shell);
    for expected in [
        "module m (e, pad, a, y);",
        "inout pad;",
        ".Z(pad)",
        ".A(pad), .Y(y)",
    ] {
        assert!(netlist.contains(expected), "{netlist}");
    }
}

#[test]
fn driver_conflicts_and_floating_gate_inputs_are_refused() {
    let conflict = create_module(&PORTS, &[create_driver(5, 2, 3), create_inverter(5, 4)]);
    create_shell(json!({"m": conflict}))
        .assert_refused("design m.json", &["`y` has several drivers"]);
    let floating = create_module(&PORTS, &[create_driver(6, 2, 3), create_inverter(5, 6)]);
    create_shell(json!({"m": floating})).assert_refused("design m.json", &["reaches a gate"]);
}

#[test]
fn default_case_may_float_through_an_assignment() {
    let assignment = json!({"type": "$buf", "connections": {"A": ["z"], "Y": [6]}});
    let cases = json!({"type": "$pmux", "connections": {"A": [6], "B": ["0", "1", 3], "S": [2, 3, 4], "Y": [5]}});
    let shell = create_shell(json!({"m": create_module(&PORTS, &[assignment, cases])}));
    assert_eq!(map_to_verilog(&shell).matches(".Z(y)").count(), 1);
}
