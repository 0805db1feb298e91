//! Prints AIGs, word-level circuits and cell netlists as short, deterministic text.

use akin::aig::Lit;
use akin::elaboration::decompile_nested;
use akin::ir::{Circuit, Net};
use akin::timing::QualityOfResults;
use akin::verify::DerivationBuilder;
use itertools::Itertools;

use crate::engine::common::DEFAULT_WORKSPACE;
use crate::passes::harness::get_cell_table;

/// Compares two texts line by line, ignoring indentation and empty lines.
#[track_caller]
pub fn assert_text(actual: &str, expected: &str) {
    let [actual, expected] = [actual, expected].map(|text| {
        text.lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .join("\n")
    });
    assert!(
        actual == expected,
        "\nactual:\n{actual}\n\nexpected:\n{expected}\n"
    );
}

/// Prints the body of `circuit` in the syntax of design files.
pub fn format_circuit(circuit: &Circuit) -> String {
    let design = decompile_nested(circuit, &DEFAULT_WORKSPACE.context().catalog).unwrap();
    design.top.body.iter().join("\n")
}

/// Prints the area and delay of the cell netlist `circuit`, and then its body.
pub fn format_cells(circuit: &Circuit) -> String {
    let quality = QualityOfResults::from_circuit(circuit, get_cell_table().library());
    format!(
        "area {}, delay {:.1}\n{}",
        quality.area,
        quality.delay,
        format_circuit(circuit)
    )
}

/// Prints the size and depth of the AIG of `builder`, and then its outputs as expressions. Each `&` or `|` is one AND
/// gate: `a | b` stands for `!(!a & !b)`. A gate with several fanouts gets a statement of its own.
pub fn format_aig(builder: &DerivationBuilder) -> String {
    let fanout_counts = builder.get_aig().count_fanouts();
    format_gates(builder, |index| fanout_counts[index] > 1)
}

/// Like [`format_aig`], but every gate gets a statement, in index order.
pub fn format_gate_order(builder: &DerivationBuilder) -> String {
    format_gates(builder, |_| true)
}

/// `has_statement` takes the node index of a gate.
fn format_gates(builder: &DerivationBuilder, has_statement: impl Fn(usize) -> bool) -> String {
    let circuit = builder.get_circuit();
    let aig = builder.get_aig();
    let levels = aig.compute_levels();
    let depth = aig
        .outputs
        .iter()
        .map(|output| levels[output.node().index()])
        .max();
    let mut lines = vec![format!(
        "gates {}, depth {}",
        aig.gate_count(),
        depth.unwrap()
    )];

    // The text of each literal as an operand, by `Lit::index`: the constants, the inputs, and then the gates.
    let mut operands = vec!["0".to_string(), "1".to_string()];
    for name in list_bit_names(circuit.iter_inputs()) {
        operands.extend([name.clone(), format!("!{name}")]);
    }
    for (gate, [a, b]) in aig.iter_gates() {
        let get_operand = |lit: Lit| &operands[lit.index()];
        let conjunction = format!("{} & {}", get_operand(a), get_operand(b));
        let complement = format!("{} | {}", get_operand(!a), get_operand(!b));
        if has_statement(gate.index()) {
            let name = format!("n{}", lines.len());
            lines.push(format!("{name} = {conjunction}"));
            operands.extend([name.clone(), format!("!{name}")]);
        } else {
            operands.extend([format!("({conjunction})"), format!("({complement})")]);
        }
    }

    for (name, output) in list_bit_names(circuit.iter_outputs())
        .iter()
        .zip(&aig.outputs)
    {
        let operand = operands[output.index()].as_str();
        let unparenthesized = operand
            .strip_prefix('(')
            .and_then(|text| text.strip_suffix(')'));
        lines.push(format!("{name} = {}", unparenthesized.unwrap_or(operand)));
    }
    lines.join("\n")
}

fn list_bit_names<'a>(ports: impl Iterator<Item = &'a Net>) -> Vec<String> {
    ports
        .flat_map(|port| (0..port.width()).map(|position| port.get_bit_name(position).to_string()))
        .collect()
}
