//! Value change dumps, for waveform viewers.

use std::io;

use ::vcd::{IdCode, SimulationCommand, TimescaleUnit, Value, VarType, Writer};

use crate::simulation::SimulationTrace;

/// Nanoseconds in one cycle. The clock rises where each cycle but the first begins.
const PERIOD: u64 = 10;

pub fn print(trace: &SimulationTrace) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(trace, &mut Writer::new(&mut bytes)).expect("memory takes any bytes");
    bytes
}

fn write(trace: &SimulationTrace, out: &mut Writer<&mut Vec<u8>>) -> io::Result<()> {
    let circuit = trace.circuit();
    out.timescale(1, TimescaleUnit::NS)?;
    out.add_module(&identifier(circuit.name()))?;
    let mut declare = |name: &str, width: usize| {
        out.add_var(VarType::Wire, width.max(1) as u32, &identifier(name), None)
    };
    let ports = trace.iter_ports().map(|port| {
        Ok((
            declare(&port.net.name, port.net.width())?,
            port.net.width() as u64,
        ))
    });
    let ports: Vec<(IdCode, u64)> = ports.collect::<io::Result<_>>()?;
    let clock = circuit.iter_inputs().find(|net| {
        circuit
            .clock()
            .is_some_and(|clock| net.bits.contains(&clock))
    });
    let clock = clock.map(|net| declare(&net.name, 1)).transpose()?;
    out.upscope()?;
    out.enddefinitions()?;
    for (cycle, values) in trace.cycles().iter().enumerate() {
        let (start, before) = (
            cycle as u64 * PERIOD,
            cycle.checked_sub(1).map(|before| &trace.cycles()[before]),
        );
        out.timestamp(start)?;
        before.map_or_else(|| out.begin(SimulationCommand::Dumpvars), |_| Ok(()))?;
        for (index, (&(id, width), value)) in ports.iter().zip(values).enumerate() {
            match width {
                _ if before.is_some_and(|before| before[index] == *value) => {}
                0 | 1 => out.change_scalar(id, value.bit(0))?,
                _ => out.change_vector(
                    id,
                    (0..width)
                        .rev()
                        .map(|position| Value::from(value.bit(position))),
                )?,
            }
        }
        clock.map_or(Ok(()), |clock| out.change_scalar(clock, before.is_some()))?;
        before.map_or_else(|| out.end(), |_| Ok(()))?;
        if let Some(clock) = clock.filter(|_| before.is_some()) {
            out.timestamp(start + PERIOD / 2)?;
            out.change_scalar(clock, false)?;
        }
    }
    out.timestamp(trace.cycles().len() as u64 * PERIOD)
}

/// A name as one word that no reader takes for a keyword.
fn identifier(name: &str) -> String {
    let word = name.replace(|letter: char| !letter.is_ascii_graphic(), "_");
    if word.is_empty() || word.starts_with('$') {
        format!("_{word}")
    } else {
        word
    }
}
