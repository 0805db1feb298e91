//! Writes AIGER, with a symbol for every port and latch.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::Encoding;
use crate::aig::{Aig, Lit};
use crate::base::FormatError;
use crate::base::Name;
use crate::formats::Notes;
use crate::formats::lower::{find_unlisted_clock, on_one_clock};
use crate::formats::names::{BitNames, Namer, Spelling, with_only};
use crate::ir::{BitLevelCircuit, BlockType, BoundaryElement, Circuit, Net};

/// A symbol runs to the end of its line, but Yosys and ABC end it at a blank.
fn legal(name: &str) -> Name {
    with_only(name, |c| !c.is_whitespace() && !c.is_control())
}

pub fn write(
    circuit: &Circuit,
    encoding: Encoding,
    notes: &mut Notes,
) -> Result<Vec<u8>, FormatError> {
    let circuit = on_one_clock(circuit, "AIGER", notes)?;
    let flat = circuit.bit_blast();
    let mut namer = Namer::new(Spelling::exact(legal));
    let [mut inputs, outputs] = BitNames::of_ports(&circuit, &mut namer);
    let unlisted_clock = find_unlisted_clock(&circuit);
    inputs.retain(|(_, bit)| Some(*bit) != unlisted_clock);
    // A latch that is an output shares its name, as it does in the circuit.
    let shared: FxHashMap<Name, Name> = circuit
        .iter_outputs()
        .flat_map(Net::iter_named_bits)
        .zip(&outputs)
        .map(|((old, _), (new, _))| (old, new.clone()))
        .collect();
    let latches: Vec<Name> = flat
        .boundary_elements
        .iter()
        .map(|kept| {
            shared
                .get(&kept.name)
                .cloned()
                .unwrap_or_else(|| namer.claim(&kept.name))
        })
        .collect();
    namer.report(notes);

    let mut bytes = Vec::new();
    let aig = remove_clocks(&flat, unlisted_clock.is_some());
    graph(&mut bytes, &aig, &flat.boundary_elements, encoding).expect("memory takes any bytes");
    let [inputs, outputs] =
        [inputs, outputs].map(|ports| ports.into_iter().map(|(name, _)| name).collect());
    for (letter, names) in [('i', inputs), ('l', latches), ('o', outputs)] {
        (0..)
            .zip(names)
            .for_each(|(index, name)| bytes.extend(format!("{letter}{index} {name}\n").bytes()));
    }
    Ok(bytes)
}

/// Returns the logic of `bit_level`, with only the data pin of each register among its outputs. With `is_clock_unlisted`,
/// the first input is removed too.
fn remove_clocks(bit_level: &BitLevelCircuit, is_clock_unlisted: bool) -> Aig {
    let mut aig = Aig::new();
    let mut inputs = Vec::from_iter(is_clock_unlisted.then_some(Lit::FALSE));
    inputs.extend(aig.add_inputs(bit_level.aig.inputs().len() - inputs.len()));
    let node_map = aig.append_aig(&bit_level.aig, &inputs);

    let port_outputs = &bit_level.aig.outputs[..bit_level.port_output_count()];
    let next_states = bit_level.iter_boundary_pins().map(|(_, pins, _)| &pins[0]);
    aig.outputs = port_outputs
        .iter()
        .chain(next_states)
        .map(|lit| lit.map_through(&node_map))
        .collect();
    aig.to_compacted()
}

/// The last inputs and outputs of `aig` are the states and the next states of `latches`.
fn graph(
    out: &mut Vec<u8>,
    aig: &Aig,
    latches: &[BoundaryElement],
    encoding: Encoding,
) -> io::Result<()> {
    let (inputs, states) = aig.inputs().split_at(aig.inputs().len() - latches.len());
    let (outputs, next_states) = aig.outputs.split_at(aig.outputs.len() - latches.len());
    let is_ascii = encoding == Encoding::Ascii;
    write!(
        out,
        "{} {} {} ",
        if is_ascii { "aag" } else { "aig" },
        aig.node_count() - 1,
        inputs.len()
    )?;
    writeln!(
        out,
        "{} {} {}",
        states.len(),
        outputs.len(),
        aig.gate_count()
    )?;
    inputs
        .iter()
        .filter(|_| is_ascii)
        .try_for_each(|input| writeln!(out, "{}", input.to_lit().0))?;
    for ((state, next), kept) in states.iter().zip(next_states).zip(latches) {
        let BlockType::Register(register) = &kept.block_type else {
            unreachable!("black boxes were refused")
        };
        if is_ascii {
            write!(out, "{} ", state.to_lit().0)?;
        }
        match register.initial[0] {
            Some(false) => writeln!(out, "{}", next.0)?,
            initial => writeln!(
                out,
                "{} {}",
                next.0,
                initial.map_or(state.to_lit().0, u32::from)
            )?,
        }
    }
    outputs
        .iter()
        .try_for_each(|output| writeln!(out, "{}", output.0))?;
    for (node, [low, high]) in aig.iter_gates() {
        if is_ascii {
            writeln!(out, "{} {} {}", node.to_lit().0, high.0, low.0)?;
        } else {
            push_delta(out, node.to_lit().0 - high.0);
            push_delta(out, high.0 - low.0);
        }
    }
    Ok(())
}

fn push_delta(out: &mut Vec<u8>, mut delta: u32) {
    while delta >= 0x80 {
        out.push(delta as u8 | 0x80);
        delta >>= 7;
    }
    out.push(delta as u8);
}
