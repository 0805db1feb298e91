//! The candidate that keeps the cells of an input netlist, so that optimization never returns a worse one.

use std::borrow::Cow;

use super::context::SynthesisContext;
use super::dont_touch::map_dont_touch_primitives;
use super::netlist::{complete_netlist, map_boundary_elements};
use super::result::SynthesisError;
use super::run::Candidate;
use crate::ir::{BlockType, Circuit, ThreeStateElement};
use crate::passes::mapping::map_aig;
use crate::technology::{CellLibrary, StorageCell};
use crate::verify::{DerivationBuilder, Refinement, Stage};

/// Returns the start circuit for [`keep_mapped_logic`], or `None` if `netlist` has logic that is not a selectable cell.
/// If it still has registers to map, its cells are made `dont_touch`, so that they pass that mapping unchanged.
pub(super) fn isolate_mapped_logic<'a>(
    netlist: &'a Circuit,
    library: &CellLibrary,
) -> Option<Cow<'a, Circuit>> {
    let is_selectable = |block_type: &BlockType| match block_type {
        BlockType::Cell(cell) => library.cells.contains(cell),
        _ => {
            let cell = block_type.find_instantiated_cell(&library.complex_cells);
            let storage = cell.and_then(StorageCell::from_cell);
            block_type.is_boundary()
                && storage.is_none_or(|storage| library.storage_cells.contains(&storage))
        }
    };
    let flat = netlist.flatten_hierarchy();
    if !flat.block_types().iter().all(is_selectable) {
        return None;
    }
    if !has_unmapped_element(&flat, library) {
        return Some(flat);
    }
    let wrap_cell = |block_type: &BlockType| {
        if block_type.is_boundary() {
            block_type.clone()
        } else {
            block_type.to_dont_touch()
        }
    };
    Some(Cow::Owned(flat.map_block_types(wrap_cell)))
}

/// Whether `circuit` has a register or a three-state driver that a netlist for `library` cannot hold as it is.
fn has_unmapped_element(circuit: &Circuit, library: &CellLibrary) -> bool {
    circuit
        .block_types()
        .iter()
        .any(|block_type| match block_type.as_register() {
            Some(register) => library.is_physical || register.enable.is_some(),
            None => {
                library.is_physical
                    && block_type.as_three_state() == Some(ThreeStateElement::Driver)
            }
        })
}

/// Completes `builder`, which starts at the result of [`isolate_mapped_logic`], with no change to its cells.
pub(super) fn keep_mapped_logic<'a>(
    mut builder: DerivationBuilder<'a>,
    context: SynthesisContext,
) -> Result<Candidate<'a>, SynthesisError> {
    let library = context.cell_table.library();
    if has_unmapped_element(builder.get_circuit(), library) {
        let parts = vec![None; builder.get_circuit().block_count()];
        builder.apply_stage(Stage::Refine(Refinement {
            implementations: Vec::new(),
            parts,
        }))?;
        map_boundary_elements(&mut builder, context)?;
        let mapping = map_aig(
            builder.get_aig(),
            context.cell_table,
            &context.params.to_mapping_params(),
        );
        builder.apply_stage(Stage::Cover(mapping.cover))?;
        map_dont_touch_primitives(&mut builder, context)?;
    }
    // Without layout as its purpose, a netlist with wires between its ports is complete.
    if library.is_physical {
        complete_netlist(&mut builder, library)?;
    }
    Ok(Candidate::from_cells(builder, context))
}
