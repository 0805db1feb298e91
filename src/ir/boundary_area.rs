//! Estimates the area of registers that are not yet mapped to cells.

use indexmap::IndexMap;

use super::circuit::BlockType;
use super::register::{Clocking, Register};
use crate::technology::{CellLibrary, SelectPolarity, StorageCell};

impl CellLibrary {
    /// Returns the area of the registers among `block_types`, with their enable multiplexers, and of the instances of
    /// complex cells. Any other block type counts as 0.
    pub fn estimate_boundary_area<'a>(
        &self,
        block_types: impl IntoIterator<Item = &'a BlockType>,
    ) -> f64 {
        let mut counts: IndexMap<&BlockType, usize> = IndexMap::new();
        for block_type in block_types
            .into_iter()
            .filter(|block_type| block_type.is_boundary())
        {
            *counts.entry(block_type).or_default() += 1;
        }

        let mut area = 0.0;
        let mut mux_count = 0;
        for (block_type, count) in counts {
            if let Some(register) = block_type.as_register() {
                area += count as f64 * self.estimate_storage_area(register);
                mux_count += register.enable.map_or(0, |_| count * register.width());
            } else if let Some(cell) = self.find_complex_cell(block_type.get_type_name()) {
                area += count as f64 * cell.area;
            }
        }
        if mux_count > 0 {
            area += mux_count as f64 * self.estimate_mux_area(SelectPolarity::Single);
        }
        area
    }

    /// Returns the area of the smallest cells that have the asynchronous pins of `register`, in either polarity.
    fn estimate_storage_area(&self, register: &Register) -> f64 {
        let is_suitable = |storage: &&StorageCell| {
            let pin_count = storage.forcing_pins.iter().flatten().count();
            storage.is_latch == matches!(register.clocking, Clocking::Latch(_))
                && pin_count >= register.reset.iter().len() + register.set.iter().len()
        };
        let areas = self
            .storage_cells
            .iter()
            .filter(is_suitable)
            .map(|storage| storage.cell.area);
        register.width() as f64 * areas.reduce(f64::min).unwrap_or(self.flip_flop_area)
    }
}
