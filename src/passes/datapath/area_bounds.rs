//! Lower and upper bounds on mapped area, computed without technology mapping.

use itertools::Itertools;

use super::refine::compute_register_area;
use crate::ir::BitLevelCircuit;
use crate::passes::mapping::CellTable;

/// The inverters that the upper bound allows for each AND node, to correct the polarities of its cell's pins.
const INVERTERS_PER_GATE: f64 = 4.0;

/// Whether a lower bound on the area of `after` reaches an upper bound on the area of `before`, as when a step only
/// adds registers. Returns `false` if `cell_table` lacks an inverter or a two-input AND-type cell.
pub(super) fn cannot_reduce_area(
    after: &BitLevelCircuit,
    before: &BitLevelCircuit,
    cell_table: &CellTable,
) -> bool {
    let inverter_area = find_min_cell_area(cell_table, 1, |table| table & 0b11 == 0b01);
    // A two-input function with an odd number of minterms is NPN-equivalent to AND.
    let and_area = find_min_cell_area(cell_table, 2, |table| {
        (table & 0b1111).count_ones() % 2 == 1
    });
    let (Some(inverter_area), Some(and_area)) = (inverter_area, and_area) else {
        return false;
    };

    // Every mapping has the registers, and an inverter for each input that drives an output in negative polarity.
    let compute_fixed_area = |bit_level: &BitLevelCircuit| {
        let aig = &bit_level.aig;
        let inverter_count = aig
            .outputs
            .iter()
            .filter(|lit| lit.is_inverted())
            .map(|lit| lit.node())
            .unique()
            .filter(|node| aig.inputs().binary_search(node).is_ok())
            .count();
        compute_register_area(bit_level, cell_table) + inverter_area * inverter_count as f64
    };
    let max_gate_area = and_area + INVERTERS_PER_GATE * inverter_area;
    let upper_bound = compute_fixed_area(before) + before.aig.gate_count() as f64 * max_gate_area;
    compute_fixed_area(after) >= upper_bound
}

/// The area of the smallest cell with `input_count` inputs and an output whose truth table passes `filter`.
fn find_min_cell_area(
    cell_table: &CellTable,
    input_count: usize,
    filter: fn(u64) -> bool,
) -> Option<f64> {
    cell_table
        .library()
        .cells
        .iter()
        .filter(|cell| cell.inputs.len() == input_count)
        .filter(|cell| cell.outputs.iter().any(|output| filter(output.table)))
        .map(|cell| cell.area)
        .min_by(f64::total_cmp)
}
