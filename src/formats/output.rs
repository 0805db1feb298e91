//! Selects the writer for an output format.

use std::borrow::Cow;

use super::aiger::Encoding;
use super::{
    Context, Format, Notes, WriteOptions, Written, aiger, bench, blif, ron, verilog, vhdl, yosys,
};
use crate::base::FormatError;
use crate::elaboration::{BlockCatalog, decompile_circuit};
use crate::ir::{CellExpansion, Circuit, Direction};

pub fn write(
    circuit: &Circuit,
    format: Format,
    context: &Context,
    options: &WriteOptions,
) -> Result<Written, FormatError> {
    let mut notes = Notes::default();
    let expanded = match format {
        Format::Blif | Format::Verilog | Format::YosysJson | Format::Vhdl if !options.plain => {
            Cow::Borrowed(circuit)
        }
        Format::Design if !options.plain => context
            .cells
            .expand_instances(circuit, CellExpansion::Replaceable)?,
        _ => context
            .cells
            .expand_instances(circuit, CellExpansion::All)?,
    };
    let circuit = &*expanded;
    let resolved;
    let circuit = if format != Format::Design && circuit.has_dont_care() {
        notes.add("don't-care bits (x) are written as 0");
        resolved = circuit.zero_dont_cares();
        &*resolved
    } else {
        circuit
    };
    let bytes = match format {
        Format::Design => {
            if !circuit
                .ports()
                .is_sorted_by_key(|port| port.direction == Direction::Output)
            {
                notes.add("a design lists its inputs before its outputs, so the order of the ports has changed");
            }
            let catalog = if options.plain {
                BlockCatalog::from_primitives()
            } else {
                context.catalog.clone()
            };
            ron::print(&decompile_circuit(circuit, &catalog).map_err(FormatError::new)?)
                .into_bytes()
        }
        Format::Blif => blif::write(circuit, context, options, &mut notes)?.into_bytes(),
        Format::Verilog => verilog::write(circuit, context, options, &mut notes)?.into_bytes(),
        Format::YosysJson => yosys::write(circuit, context, options, &mut notes)?,
        Format::Vhdl => vhdl::write(circuit, context, options, &mut notes)?.into_bytes(),
        Format::Aiger => aiger::write(circuit, Encoding::Binary, &mut notes)?,
        Format::AsciiAiger => aiger::write(circuit, Encoding::Ascii, &mut notes)?,
        Format::Bench => bench::write(circuit, &mut notes)?.into_bytes(),
    };
    Ok(Written {
        bytes,
        notes: notes.0.into_iter().collect(),
    })
}
