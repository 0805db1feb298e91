//! Writes a counterexample as test vectors, which `akin simulate` replays.

use std::fmt::Write;
use std::sync::Arc;

use itertools::Itertools;
use num_bigint::BigUint;

use super::vectors::{EVENTS_DIRECTIVE, POWER_UP_DIRECTIVE};
use crate::base::Name;
use crate::ir::Circuit;
use crate::simulation::{SimulationSetup, SimulationTrace, parse_word};
use crate::verify::{Counterexample, format_word};

/// Returns vectors that apply `counterexample` to either of `circuits`, which must have the same port names. The last
/// row in which their simulations differ expects the outputs of the first, so the second fails the test.
pub fn format_vectors(counterexample: &Counterexample, circuits: [&Circuit; 2]) -> String {
    let set_registers = counterexample.power_up.iter().filter(|(_, value)| *value);
    let setup = SimulationSetup {
        power_up: set_registers.cloned().collect(),
        is_event_based: counterexample.is_event_based,
    };
    let mut text = format!("# `{}` differs.\n", counterexample.output);
    if setup.is_event_based {
        _ = writeln!(text, "{EVENTS_DIRECTIVE}");
    }
    for (name, _) in &setup.power_up {
        _ = writeln!(text, "{POWER_UP_DIRECTIVE} 1 {name}");
    }

    let rows = (0..counterexample.cycles.len())
        .map(|cycle| {
            let values = counterexample.iter_input_values(cycle);
            values
                .map(|(name, bits)| (name, format_word(bits)))
                .collect_vec()
        })
        .collect_vec();
    let output_names = circuits[0]
        .iter_outputs()
        .map(|net| &net.name)
        .collect_vec();
    let [expected, actual] =
        circuits.map(|circuit| simulate_outputs(circuit, &setup, &rows, &output_names));
    let checked_row = (0..rows.len()).rfind(|row| expected[*row] != actual[*row]);

    let input_names = counterexample.inputs.iter().map(|pin| &pin.name);
    _ = writeln!(text, "{}", input_names.chain(output_names).format(" "));
    for (index, (inputs, outputs)) in rows.iter().zip(&expected).enumerate() {
        let format_output = |value: &Option<BigUint>| match value {
            Some(value) if checked_row.unwrap_or(rows.len() - 1) == index => format!("{value:#x}"),
            Some(_) | None => "-".into(),
        };
        let inputs = inputs.iter().map(|(_, value)| value.clone());
        _ = writeln!(
            text,
            "{}",
            inputs.chain(outputs.iter().map(format_output)).format(" ")
        );
    }
    text
}

/// Returns the value of each of `output_names` in each of `rows`, which hold the value of each input port.
fn simulate_outputs(
    circuit: &Circuit,
    setup: &SimulationSetup,
    rows: &[Vec<(&Name, String)>],
    output_names: &[&Name],
) -> Vec<Vec<Option<BigUint>>> {
    let mut trace = SimulationTrace::new(Arc::new(circuit.clone()));
    trace.restart_with(setup);
    let mut outputs = Vec::new();
    for row in rows {
        let values = (row.iter())
            .filter(|(name, _)| circuit.iter_inputs().any(|net| net.name == **name))
            .filter_map(|(name, value)| Some((name.as_str(), parse_word(value).ok()?)))
            .collect_vec();
        // This fails only if a port is narrower in this circuit. Its outputs then differ, as they should.
        _ = trace.set_inputs(values.iter().map(|(name, value)| (*name, value)));
        outputs.push(
            output_names
                .iter()
                .map(|name| trace.get_value(name))
                .collect(),
        );
        trace.step_cycle();
    }
    outputs
}
