//! Finds the library flip-flops and latches that a `.latch` line describes exactly, which is how BLIF readers expect them.

use std::borrow::Cow;

use crate::ir::{Bit, Block, BlockType, Circuit, CircuitError, Clocking, Level, Register};
use crate::technology::{CellLibrary, PinPolarity, StorageCell};

/// Replaces each such instance in the flat `circuit` by a register. Other instances stay, and are written as gates.
pub(super) fn convert_cells_to_latches<'a>(
    circuit: Cow<'a, Circuit>,
    library: &CellLibrary,
) -> Result<Cow<'a, Circuit>, CircuitError> {
    let find_storage_cell = |block_type: &BlockType| {
        StorageCell::from_cell(block_type.find_instantiated_cell(&library.complex_cells)?)
    };
    let storage_cells: Vec<_> = circuit
        .block_types()
        .iter()
        .map(find_storage_cell)
        .collect();
    if storage_cells.iter().all(Option::is_none) {
        return Ok(circuit);
    }
    let fanout_counts = circuit.count_fanouts();

    let converted = circuit.rebuild_with(|builder, block, inputs| {
        let storage = storage_cells[block.type_index()].as_ref()?;
        let has_other_output = storage
            .outputs
            .iter()
            .any(|pin| pin.is_inverted && fanout_counts[block.get_output(pin.index).index()] > 0);
        if has_other_output || !is_plain_instance(&circuit, block, storage) {
            return None;
        }
        let level = if storage.clock.is_inverted {
            Level::Low
        } else {
            Level::High
        };
        let register = Register {
            clocking: if storage.is_latch {
                Clocking::Latch(level)
            } else {
                Clocking::Edge(level)
            },
            ..Register::new_delay([None])
        };
        let pins = [storage.data, storage.clock].map(|pin| inputs[pin.index]);
        let state = builder.add_block(&BlockType::from_register(register), &pins)[0];
        Some(std::iter::repeat_n(state, storage.outputs.len()).collect())
    })?;
    Ok(Cow::Owned(converted))
}

/// Whether `block` stores its data pin unchanged on every clock, with its other controls tied off.
fn is_plain_instance(circuit: &Circuit, block: Block, storage: &StorageCell) -> bool {
    let is_tied = |pin: &PinPolarity, is_active: bool| {
        find_constant(circuit, block.inputs[pin.index]) == Some(is_active != pin.is_inverted)
    };
    !storage.data.is_inverted
        && storage.enable.iter().all(|pin| is_tied(pin, true))
        && storage
            .forcing_pins
            .iter()
            .flatten()
            .all(|pin| is_tied(pin, false))
}

/// Returns the value of `bit` if it is a constant or the output of a tie cell.
fn find_constant(circuit: &Circuit, bit: Bit) -> Option<bool> {
    let Some(driver) = circuit.get_driver(bit) else {
        return bit.as_constant();
    };
    match driver.block_type {
        BlockType::Cell(cell) if cell.inputs.is_empty() => {
            Some(cell.outputs[driver.get_output_position(bit)].table != 0)
        }
        _ => None,
    }
}
