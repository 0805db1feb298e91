//! SPICE, which is only written: a netlist of subcircuits, or a test bench around one.

mod bench;
mod netlist;

use std::path::Path;

use super::{Notes, Written};
use crate::base::FormatError;
use crate::ir::Circuit;
use crate::simulation::SimulationTrace;

const EXTENSIONS: [&str; 3] = ["sp", "spice", "cir"];

/// Whether a file's extension names SPICE.
pub fn is_named_by(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// A circuit of transistors, without device models.
pub fn write(circuit: &Circuit) -> Result<Written, FormatError> {
    written(|notes| Ok(netlist::write(circuit, notes)?.text))
}

/// A file for ngspice that runs the cycles of a trace on generic devices, and checks each output in each.
pub fn write_bench(trace: &SimulationTrace) -> Result<Written, FormatError> {
    written(|notes| {
        Ok(bench::write(
            &netlist::write(trace.circuit(), notes)?,
            trace,
        ))
    })
}

fn written(
    write: impl FnOnce(&mut Notes) -> Result<String, FormatError>,
) -> Result<Written, FormatError> {
    let mut notes = Notes::default();
    Ok(Written {
        bytes: write(&mut notes)?.into_bytes(),
        notes: notes.0.into_iter().collect(),
    })
}
