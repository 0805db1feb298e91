//! The contents of exported SPICE files. `.ci/transistors.py` simulates them.

use akin::formats::spice;
use akin::ir::Circuit;
use akin::simulation::SimulationTrace;
use itertools::Itertools;

use crate::engine::common::{load_example, parse_circuit};
use crate::transistors::synthesize_transistors;

/// Exports `circuit` as SPICE and returns the tokens of each line, with continuation lines joined.
fn export_spice_lines(circuit: &Circuit) -> Vec<Vec<String>> {
    let text = String::from_utf8(spice::write(circuit).unwrap().bytes)
        .unwrap()
        .replace("\n+", "");
    text.lines()
        .filter(|line| !line.is_empty())
        .map(|line| line.split(' ').map(Into::into).collect())
        .collect()
}

/// Counts the transistors in the subcircuit `name`, recursively.
fn count_transistors(lines: &[Vec<String>], name: &str) -> usize {
    let body = lines
        .iter()
        .skip_while(|line| line[..2] != [".subckt", name])
        .take_while(|line| line[0] != ".ends");
    let count_line_transistors = |line: &Vec<String>| match &line[0][..1] {
        "M" => 1,
        "X" => count_transistors(lines, line.last().unwrap()),
        _ => 0,
    };
    body.map(count_line_transistors).sum()
}

#[test]
fn netlist_with_feedback_stays_hierarchical() {
    let netlist =
        synthesize_transistors(&load_example("counter", &[("width", 2)]), &["load"]).circuit;
    let lines = export_spice_lines(&netlist);
    let top = lines.iter().rposition(|line| line[0] == ".subckt").unwrap();
    assert!(
        lines[top]
            .join(" ")
            .starts_with(".subckt counter clk enable load data_0 data_1 count_0 count_1 clk_n")
    );
    assert!(lines[top..].iter().all(|line| !line[0].starts_with('M')));
    assert_eq!(
        count_transistors(&lines, "counter"),
        netlist.transistor_count()
    );
}

#[test]
fn names_are_sanitized_and_unique_ignoring_case() {
    let ports = "a, A, gnd, VDD, `0`, `x y\n.end` -> y, same, one";
    let body = "y = Nand(a, A, gnd, Xor(VDD, `0`, `x y\n.end`)); same = a; one = 1";
    let lines = export_spice_lines(
        &synthesize_transistors(&parse_circuit(ports, body), &[])
            .circuit
            .into_value()
            .with_name("NCH\n.end"),
    );
    let header = &lines.iter().rfind(|line| line[0] == ".subckt").unwrap()[1..];
    assert_eq!(header.len(), 12);
    assert!(
        header
            .iter()
            .map(|name| name.to_lowercase())
            .chain(["gnd".into(), "0".into()])
            .all_unique(),
        "{header:?}"
    );
    assert!(header.iter().all(|name| {
        name.chars()
            .all(|character| character.is_ascii_alphanumeric() || character == '_')
    }));
    assert_eq!(
        lines.iter().filter(|line| line[0].starts_with('R')).count(),
        2
    );
    assert!(lines.iter().all(|line| line[0] != ".end"));
}

#[test]
fn testbench_checks_every_output_in_every_cycle() {
    let trace = SimulationTrace::from_generated_stimulus(
        synthesize_transistors(&load_example("full_adder", &[]), &[])
            .circuit
            .into_value()
            .into(),
    );
    let bench = String::from_utf8(spice::write_bench(&trace).unwrap().bytes).unwrap();
    assert_eq!(bench.matches("meas tran").count(), 16);
    assert!(
        bench.contains("abs(c3_p_sum - 0) le 0.330")
            && bench.contains("abs(c3_p_cout - 3.3) le 0.330")
    );
}

#[test]
fn logic_gates_are_rejected() {
    let error = spice::write(&parse_circuit("a -> y", "y = Not(CmosInverter(a))"))
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("SPICE cannot express the Not in test"),
        "{error}"
    );
}
