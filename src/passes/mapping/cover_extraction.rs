//! Converts the matches that the mapper selected to a list of cell instances.

use super::cell_table::CellTable;
use super::state::{LiteralDriver, MappingState};
use crate::aig::Lit;
use crate::technology::CellOutput;
use crate::verify::{CellCover, CellInstance};

/// A cell cover, with its total cell area and its critical path delay.
#[derive(Clone, Debug)]
pub struct MappingResult {
    pub cover: CellCover,
    pub area: f64,
    pub delay: f64,
}

impl MappingResult {
    pub fn from_cover(cover: CellCover, delay: f64) -> Self {
        let area = cover
            .gates
            .iter()
            .map(|instance| cover.cells[instance.cell as usize].area)
            .sum();
        Self { cover, area, delay }
    }
}

/// Instantiates the driver of every referenced literal, in topological order.
pub(super) fn extract_cover(state: &MappingState) -> CellCover {
    let table = state.cell_table;
    let mut instances: Vec<CellInstance> = Vec::new();
    // The index in `instances` of each multi-output match, which both of its outputs share.
    let mut multi_output_instances = vec![None; state.multi_output_matches.len()];

    let lits = state
        .aig
        .iter_nodes()
        .flat_map(|node| state.get_lits_inverter_first(node).into_iter().rev());
    for lit in lits.filter(|lit| state.reference_counts[lit.index()] > 0) {
        let driver = state.node_matches[lit.index()].driver;
        let Some((cut, binding)) = state.get_cell_binding(driver) else {
            if driver == LiteralDriver::Inverter {
                instances.push(create_inverter_instance(table, lit));
            } else {
                instances.extend(create_tie_instance(table, lit));
            }
            continue;
        };

        let mut add_instance = || {
            let cell = &table.library.cells[binding.cell_index as usize];
            instances.push(CellInstance {
                cell: binding.cell_index,
                leaves: cut.leaves().into(),
                inputs: binding
                    .pins
                    .iter()
                    .map(|operand| cut.get_operand_lit(*operand))
                    .collect(),
                outputs: cell.outputs.iter().map(|_| None).collect(),
            });
            instances.len() - 1
        };
        let instance_index = match driver {
            LiteralDriver::MultiOutput { match_index, .. } => {
                *multi_output_instances[match_index as usize].get_or_insert_with(add_instance)
            }
            _ => add_instance(),
        };
        instances[instance_index].outputs[usize::from(binding.output_index)] = Some(lit);
    }

    CellCover {
        cells: table.library.cells.clone(),
        gates: instances,
    }
}

/// Instantiates the smallest inverter, driving `output_lit` from its complement.
pub(in crate::passes) fn create_inverter_instance(
    table: &CellTable,
    output_lit: Lit,
) -> CellInstance {
    let binding = table.get_inverter_binding();
    let output_count = table.library.cells[binding.cell_index as usize]
        .outputs
        .len();
    let outputs = (0..output_count)
        .map(|index| (index == usize::from(binding.output_index)).then_some(output_lit))
        .collect();
    CellInstance {
        cell: binding.cell_index,
        leaves: [output_lit.node()][..].into(),
        inputs: binding.pins.iter().map(|_| !output_lit).collect(),
        outputs,
    }
}

/// Instantiates a tie cell that drives `lit`. Returns `None` if `lit` is not constant or the library has no such cell.
pub(in crate::passes) fn create_tie_instance(table: &CellTable, lit: Lit) -> Option<CellInstance> {
    let drives_lit =
        |output: &CellOutput| lit.is_constant() && output.table == lit.inversion_mask();
    let mut cells = table.library.cells.iter().enumerate();
    let (cell_index, cell) =
        cells.find(|(_, cell)| cell.inputs.is_empty() && cell.outputs.iter().any(drives_lit))?;
    let outputs = cell
        .outputs
        .iter()
        .map(|output| drives_lit(output).then_some(lit))
        .collect();
    Some(CellInstance {
        cell: cell_index as u32,
        leaves: Default::default(),
        inputs: Default::default(),
        outputs,
    })
}
