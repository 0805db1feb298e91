//! Derives from the formulas of a flip-flop, latch or three-state driver what each of its pins does.

use std::sync::Arc;

use itertools::Itertools;

use super::complex::{CellLogic, CellSources, ComplexCell};
use crate::aig::truth_table::{MAX_VARIABLES, VARIABLE_TABLES};

/// The truth table of a state bit. The variables before it are input pins.
pub const STATE_TABLE: u64 = VARIABLE_TABLES[MAX_VARIABLES - 1];

/// An input or output pin of a cell, by index, and whether it carries the complement of the signal of its role.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PinPolarity {
    pub index: usize,
    pub is_inverted: bool,
}

/// A flip-flop or latch in which every pin has one of these roles. Scan and retention cells have further pins.
#[derive(Clone, Debug, PartialEq)]
pub struct StorageCell {
    pub cell: Arc<ComplexCell>,
    pub is_latch: bool,
    pub data: PinPolarity,
    pub clock: PinPolarity,
    pub enable: Option<PinPolarity>,
    /// The asynchronous pins that force the state to 0 and to 1.
    pub forcing_pins: [Option<PinPolarity>; 2],
    /// Each output is the state or its complement.
    pub outputs: Vec<PinPolarity>,
}

/// A three-state buffer or inverter.
#[derive(Clone, Debug, PartialEq)]
pub struct ThreeStateCell {
    pub cell: Arc<ComplexCell>,
    pub data: PinPolarity,
    pub enable: PinPolarity,
}

impl PinPolarity {
    /// Converts the truth table of the role's signal to that of the pin, or the reverse.
    pub fn apply_to(self, table: u64) -> u64 {
        if self.is_inverted { !table } else { table }
    }

    fn to_input_table(self) -> u64 {
        self.apply_to(VARIABLE_TABLES[self.index])
    }
}

fn iter_input_polarities(cell: &ComplexCell) -> impl Iterator<Item = PinPolarity> + Clone + use<> {
    (0..cell.inputs.len())
        .cartesian_product([false, true])
        .map(|(index, is_inverted)| PinPolarity { index, is_inverted })
}

fn find_input(cell: &ComplexCell, table: u64) -> Option<PinPolarity> {
    iter_input_polarities(cell).find(|pin| pin.to_input_table() == table)
}

/// Returns the truth tables of the cell's formulas over its inputs and its state.
fn compute_tables(cell: &ComplexCell) -> Option<CellLogic<u64>> {
    let inputs = VARIABLE_TABLES[..MAX_VARIABLES - 1].get(..cell.inputs.len())?;
    cell.evaluate_logic(CellSources {
        inputs,
        state: STATE_TABLE,
        undefined: [0, u64::MAX],
    })
}

/// Whether `pins` lists each input of `cell` exactly once.
fn covers_inputs(cell: &ComplexCell, pins: impl IntoIterator<Item = PinPolarity>) -> bool {
    pins.into_iter()
        .map(|pin| pin.index)
        .sorted()
        .eq(0..cell.inputs.len())
}

impl StorageCell {
    pub fn from_cell(cell: &Arc<ComplexCell>) -> Option<Self> {
        let logic = compute_tables(cell)?;
        let state = logic.state?;
        let find_optional_input = |table| {
            if table == 0 {
                Some(None)
            } else {
                find_input(cell, table).map(Some)
            }
        };
        let forcing_pins = [
            find_optional_input(state.clear)?,
            find_optional_input(state.preset)?,
        ];
        let clock = find_input(cell, state.clock)?;
        let (data, enable) = match find_input(cell, state.data) {
            Some(data) => (data, None),
            None if state.is_latch => return None,
            None => iter_input_polarities(cell)
                .cartesian_product(iter_input_polarities(cell))
                .find(|(data, enable)| {
                    let is_enabled = enable.to_input_table();
                    state.data == is_enabled & data.to_input_table() | !is_enabled & STATE_TABLE
                })
                .map(|(data, enable)| (data, Some(enable)))?,
        };

        let care_set = !(state.clear & state.preset);
        let find_polarity = |(index, table): (usize, &u64)| {
            [false, true]
                .map(|is_inverted| PinPolarity { index, is_inverted })
                .into_iter()
                .find(|pin| (pin.apply_to(*table) ^ STATE_TABLE) & care_set == 0)
        };
        let outputs: Vec<_> = logic
            .outputs
            .iter()
            .enumerate()
            .map(find_polarity)
            .collect::<Option<_>>()?;

        let inputs = [Some(data), Some(clock), enable]
            .into_iter()
            .chain(forcing_pins)
            .flatten();
        let is_plain =
            covers_inputs(cell, inputs) && !outputs.is_empty() && !cell.has_three_state_output();
        is_plain.then(|| Self {
            cell: cell.clone(),
            is_latch: state.is_latch,
            data,
            clock,
            enable,
            forcing_pins,
            outputs,
        })
    }

    /// Whether the cell has a pin for each value, 0 and 1, that `is_forced` marks.
    pub fn can_force(&self, is_forced: [bool; 2]) -> bool {
        (0..2).all(|value| !is_forced[value] || self.forcing_pins[value].is_some())
    }
}

impl ThreeStateCell {
    pub fn from_cell(cell: &Arc<ComplexCell>) -> Option<Self> {
        let logic = compute_tables(cell)?;
        let ([output], [output_enable], None) =
            (&logic.outputs[..], &logic.output_enables[..], logic.state)
        else {
            return None;
        };
        let data = find_input(cell, *output)?;
        let enable = find_input(cell, *output_enable)?;
        covers_inputs(cell, [data, enable]).then(|| Self {
            cell: cell.clone(),
            data,
            enable,
        })
    }
}
