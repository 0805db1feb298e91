//! The stages around logic mapping that make its result a complete netlist of library cells.

use super::context::SynthesisContext;
use super::initial_values::reset_initialized_registers;
use super::params::InitialValuePolicy;
use super::result::SynthesisError;
use crate::passes::mapping::bind_boundary_elements;
use crate::technology::CellLibrary;
use crate::verify::{CheckError, DerivationBuilder, NetlistStage, Stage};

/// Maps the registers and three-state drivers of the bit-level circuit of `builder`.
pub(super) fn map_boundary_elements(
    builder: &mut DerivationBuilder,
    context: SynthesisContext,
) -> Result<(), SynthesisError> {
    reset_initialized_registers(builder, context)?;
    let mut mapping =
        bind_boundary_elements(builder.get_bit_level(), context.cell_table.library())?;
    mapping.ignores_initial_values = context.params.initial_values == InitialValuePolicy::Ignore;
    if !mapping.bindings.is_empty() {
        builder.apply_stage(Stage::Bind(mapping))?;
    }
    Ok(())
}

/// Adds the port buffers and tie cells that `library` requires to the mapped circuit of `builder`.
pub(super) fn complete_netlist(
    builder: &mut DerivationBuilder,
    library: &CellLibrary,
) -> Result<(), CheckError> {
    if !library.buffers_ports {
        return Ok(());
    }
    let block_types = builder.get_circuit().block_types().iter();
    let complex_cells = block_types
        .filter_map(|block_type| block_type.find_instantiated_cell(&library.complex_cells));
    builder.apply_stage(Stage::Netlist(NetlistStage {
        complex_cells: complex_cells.cloned().collect(),
        tie_low: library.find_tie(false),
        tie_high: library.find_tie(true),
        buffer: library.find_buffer(),
    }))
}
