//! Checks equivalence with ABC, in one process for a whole batch of circuit pairs.

use std::process::Command;

use akin::formats::{self, Format, WriteOptions};
use akin::ir::{Bit, BlockType, Circuit, Clocking};
use itertools::{Itertools, izip};

use super::simulator::{evaluate_block, iter_registers};
use crate::engine::common::DEFAULT_WORKSPACE;

/// Whether the registers of `circuit` are all unit delays on one clock with initial values, which is all that `dsec`
/// models.
pub fn is_supported(circuit: &Circuit) -> bool {
    let circuit = circuit.flatten_hierarchy();
    let mut clocks =
        iter_registers(&circuit).map(|(block, register)| register.get_clock(block.inputs));
    clocks.all_equal()
        && iter_registers(&circuit).all(|(block, register)| {
            register.clocking == Clocking::RISING
                && block.inputs.len() == register.width() + 1
                && !register.initial.contains(&None)
        })
}

/// Returns whether ABC's `dsec` proves each pair equivalent. The first circuit is written from the reference
/// simulator's truth tables, the second by Akin's BLIF writer.
pub fn prove_pairs(pairs: &[&[Circuit; 2]]) -> Vec<bool> {
    let directory = tempfile::tempdir().unwrap();
    let mut script = String::new();
    for (index, [expected, actual]) in pairs.iter().enumerate() {
        let written = formats::write(
            &actual.clone().with_clock_port(),
            Format::Blif,
            DEFAULT_WORKSPACE.context(),
            &WriteOptions { plain: true },
        )
        .unwrap();
        for (side, text) in [
            ("a", format_reference_blif(expected)),
            ("b", String::from_utf8(written.bytes).unwrap()),
        ] {
            // `dsec` refuses a circuit without state or inputs.
            let text = text.replace(".end", ".inputs idle_in\n.latch idle_in idle 0\n.end");
            std::fs::write(directory.path().join(format!("{index}{side}.blif")), text).unwrap();
        }
        script += &format!("echo PAIR; dsec -n {index}a.blif {index}b.blif\n");
    }
    std::fs::write(directory.path().join("script"), script).unwrap();
    let mut abc = Command::new(std::env::var_os("ABC").unwrap_or("abc".into()));
    let output = abc
        .args(["-f", "script"])
        .current_dir(&directory)
        .output()
        .expect("cannot run ABC: set `ABC` to its executable");
    let text = String::from_utf8_lossy(&output.stdout);
    let verdicts = text
        .split("PAIR")
        .skip(1)
        .map(|log| log.contains("Networks are equivalent"))
        .collect_vec();
    assert_eq!(
        verdicts.len(),
        pairs.len(),
        "ABC printed too few verdicts: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    verdicts
}

/// Formats `circuit` as BLIF, with one minterm table for each block output, computed by the reference simulator.
fn format_reference_blif(circuit: &Circuit) -> String {
    let circuit = circuit.flatten_hierarchy();
    let format_net = |bit: &Bit| format!("n{}", bit.index());
    let inputs = circuit
        .iter_input_bits()
        .map(|bit| format_net(&bit))
        .join(" ");
    let outputs = (0..circuit.iter_output_bits().count())
        .map(|index| format!("y{index}"))
        .join(" ");
    let mut text =
        format!(".model expected\n.inputs {inputs}\n.outputs {outputs}\n.names n0\n.names n1\n1\n");
    text.extend(
        circuit
            .iter_output_bits()
            .enumerate()
            .map(|(index, bit)| format!(".names {} y{index}\n1 1\n", format_net(&bit))),
    );
    for (block, register) in iter_registers(&circuit) {
        for (data, output, initial) in izip!(block.inputs, block.iter_outputs(), &register.initial)
        {
            let initial = u8::from(*initial == Some(true));
            text += &format!(
                ".latch {} {} {initial}\n",
                format_net(data),
                format_net(&output)
            );
        }
    }
    let mut append_tables = |block_type: &BlockType, inputs: &[Bit], outputs: &[Bit]| {
        let rows = inputs
            .iter()
            .map(|_| [false, true])
            .multi_cartesian_product();
        let rows = rows
            .map(|row| {
                (
                    row.iter().map(|bit| *bit as u8).join(""),
                    evaluate_block(block_type, &row),
                )
            })
            .collect_vec();
        for (index, output) in outputs.iter().enumerate() {
            let minterms = rows
                .iter()
                .filter(|(_, values)| values[index])
                .map(|(row, _)| format!("{row} 1\n"))
                .join("");
            let inputs = if minterms.is_empty() { &[] } else { inputs };
            text += &format!(
                ".names {}\n{minterms}",
                inputs.iter().chain([output]).map(format_net).join(" ")
            );
        }
    };
    for block in circuit
        .iter_blocks()
        .filter(|block| !block.block_type.is_boundary())
    {
        match block.block_type.to_bit_slice() {
            Some(slice_type) => {
                for (index, output) in block.iter_outputs().enumerate() {
                    let inputs = block.block_type.get_slice_inputs(block.inputs, index);
                    append_tables(&slice_type, &inputs, &[output]);
                }
            }
            None => append_tables(
                block.block_type,
                block.inputs,
                &block.iter_outputs().collect_vec(),
            ),
        }
    }
    text + ".end\n"
}
