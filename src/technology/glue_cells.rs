//! Finds the cells of a library that connect others: inverters, buffers, tie cells and enable multiplexers.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::library::{Cell, CellLibrary};
use crate::aig::truth_table::{VARIABLE_TABLES, compose_tables};

/// The truth table of the input of a [`CellChain`].
pub const CHAIN_INPUT_TABLE: u64 = VARIABLE_TABLES[0];

/// The estimate for a library with no multiplexer, NAND or NOR: the ratio of the transistor counts in static CMOS.
const MUX_AREA_IN_INVERTERS: f64 = 6.0;

/// Cells in series. All inputs of a cell are connected to the selected output of the cell before it,
/// so a NAND gate can serve as an inverter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CellChain {
    pub links: Vec<ChainLink>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChainLink {
    pub cell: Arc<Cell>,
    pub output_index: usize,
}

/// Whether the complement of a multiplexer's select is at hand, as it is when many bits share the select.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectPolarity {
    Single,
    Both,
}

impl CellChain {
    /// Returns the function of the chain's output, or `None` if an output index is out of range.
    pub fn compute_table(&self) -> Option<u64> {
        self.links.iter().try_fold(
            CHAIN_INPUT_TABLE,
            |input, ChainLink { cell, output_index }| {
                cell.compute_with_joined_inputs(*output_index, input)
            },
        )
    }

    pub fn compute_area(&self) -> f64 {
        self.links.iter().map(|link| link.cell.area).sum()
    }
}

impl Cell {
    /// Returns the truth table of an output if every input pin has the truth table `input`.
    fn compute_with_joined_inputs(&self, output_index: usize, input: u64) -> Option<u64> {
        let arguments = [input; VARIABLE_TABLES.len()];
        Some(compose_tables(
            self.outputs.get(output_index)?.table,
            arguments.get(..self.inputs.len())?,
        ))
    }

    pub fn is_inverter(&self) -> bool {
        self.inputs.len() == 1
            && self.outputs.len() == 1
            && self.outputs[0].table == !VARIABLE_TABLES[0]
    }
}

impl CellLibrary {
    /// Returns the cell that computes `table` as a chain of one. It prefers few inputs, then area, then delay.
    fn find_single_cell(&self, table: u64) -> Option<CellChain> {
        let is_constant = table == 0 || table == u64::MAX;
        let compute_rank = |(cell, output_index): &(&Arc<Cell>, usize)| {
            (
                cell.inputs.len(),
                cell.area,
                cell.outputs[*output_index].delays.iter().sum::<f64>(),
            )
        };
        self.cells
            .iter()
            .filter(|cell| cell.inputs.is_empty() == is_constant)
            .flat_map(|cell| (0..cell.outputs.len()).map(move |output_index| (cell, output_index)))
            .filter(|(cell, index)| {
                cell.compute_with_joined_inputs(*index, CHAIN_INPUT_TABLE) == Some(table)
            })
            .reduce(|best, next| {
                if compute_rank(&next) < compute_rank(&best) {
                    next
                } else {
                    best
                }
            })
            .map(|(cell, output_index)| CellChain {
                links: vec![ChainLink {
                    cell: cell.clone(),
                    output_index,
                }],
            })
    }

    /// Returns one cell that computes `table`, or else one that computes its complement and an inverter.
    fn find_chain(&self, table: u64) -> Option<CellChain> {
        self.find_single_cell(table).or_else(|| {
            let mut chain = self.find_single_cell(!table)?;
            chain
                .links
                .extend(self.find_single_cell(!CHAIN_INPUT_TABLE)?.links);
            Some(chain)
        })
    }

    pub fn find_buffer(&self) -> Option<CellChain> {
        self.find_chain(CHAIN_INPUT_TABLE)
    }

    pub fn find_tie(&self, value: bool) -> Option<CellChain> {
        self.find_chain(if value { u64::MAX } else { 0 })
    }

    pub fn compute_inverter_area(&self) -> f64 {
        self.find_single_cell(!CHAIN_INPUT_TABLE)
            .map_or(0.0, |chain| chain.compute_area())
    }

    /// Estimates the area of one bit of a multiplexer.
    pub fn estimate_mux_area(&self, polarity: SelectPolarity) -> f64 {
        let [a, b, select, ..] = VARIABLE_TABLES;
        let mux_table = a & !select | b & select;
        let inverter_area = self.compute_inverter_area();
        let (signals, select_area) = match polarity {
            SelectPolarity::Single => (&[a, b, select][..], inverter_area),
            SelectPolarity::Both => (&[a, b, select, !select][..], 0.0),
        };
        let mut min_area = f64::INFINITY;
        for cell in self.cells.iter().filter(|cell| cell.outputs.len() == 1) {
            let table = cell.outputs[0].table;
            match cell.inputs.len() {
                2 if [!(a & b), !(a | b)].contains(&table) => {
                    min_area = min_area.min(3.0 * cell.area + select_area)
                }
                input_count @ (3 | 4) if cell.area < min_area => {
                    for arguments in signals.iter().copied().permutations(input_count) {
                        let function = compose_tables(table, &arguments);
                        if function == mux_table {
                            min_area = min_area.min(cell.area);
                        } else if function == !mux_table {
                            min_area = min_area.min(cell.area + inverter_area);
                        }
                    }
                }
                _ => {}
            }
        }
        if min_area.is_finite() {
            min_area
        } else {
            MUX_AREA_IN_INVERTERS * inverter_area
        }
    }
}
