//! Library cells that a six-input truth table cannot describe: flip-flops, latches, clock gates, three-state drivers,
//! wide gates and macros.

use serde::{Deserialize, Serialize};

use super::formula::{FormulaError, FormulaParser};
use crate::aig::{Aig, Lit};
use crate::base::Name;

/// A cell that netlists may instantiate, but that technology mapping does not select for logic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ComplexCell {
    pub name: Name,
    pub area: f64,
    pub inputs: Vec<CellPin>,
    pub outputs: Vec<CellPin>,
    /// The function of each output. Without them the cell is a black box. With them, every pin has one bit.
    pub functions: Option<Vec<OutputFunction>>,
    pub state: Option<CellState>,
}

/// A signal pin or a bus of a cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellPin {
    pub name: Name,
    pub width: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputFunction {
    pub value: String,
    /// The condition under which the output is not driven.
    pub three_state: Option<String>,
}

/// The state bit of a sequential cell, and the formulas that control it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellState {
    /// The variable names of the state bit and of its complement in formulas.
    pub names: [Name; 2],
    pub is_latch: bool,
    pub data: String,
    pub clock: String,
    pub clear: String,
    pub preset: String,
    /// The value of each of `names` while both `clear` and `preset` are active, if the library defines it.
    pub conflict_values: [Option<bool>; 2],
}

/// The values that the formulas of a cell read, as AIG literals or as truth tables.
#[derive(Clone, Copy)]
pub struct CellSources<'a, T> {
    pub inputs: &'a [T],
    pub state: T,
    /// Substitutes for the [`CellState::conflict_values`] that are undefined.
    pub undefined: [T; 2],
}

/// The values of the formulas of a cell, as AIG literals or as truth tables.
#[derive(Clone, Debug)]
pub struct CellLogic<T> {
    pub outputs: Vec<T>,
    /// Whether each output is driven.
    pub output_enables: Vec<T>,
    pub state: Option<StateLogic<T>>,
}

#[derive(Clone, Copy, Debug)]
pub struct StateLogic<T> {
    pub is_latch: bool,
    pub data: T,
    pub clock: T,
    pub clear: T,
    pub preset: T,
    /// The state while both `clear` and `preset` are true.
    pub conflict_value: T,
}

impl CellPin {
    pub fn new_scalar(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            width: 1,
        }
    }
}

impl ComplexCell {
    pub fn has_three_state_output(&self) -> bool {
        let mut functions = self.functions.iter().flatten();
        functions.any(|function| function.three_state.is_some())
    }

    /// Builds the cell's formulas in `aig`. A black box has no outputs in the result.
    pub fn build_logic(
        &self,
        aig: &mut Aig,
        sources: CellSources<Lit>,
    ) -> Result<CellLogic<Lit>, FormulaError> {
        let mut names: Vec<Name> = self.inputs.iter().map(|pin| pin.name.clone()).collect();
        let mut lits = sources.inputs.to_vec();
        let mut logic = CellLogic {
            outputs: Vec::new(),
            output_enables: Vec::new(),
            state: None,
        };

        if let Some(state) = &self.state {
            names.extend(state.names.iter().cloned());
            lits.extend([sources.state, !sources.state]);
            let mut parse = |formula| FormulaParser::parse_into_aig(formula, &names, &lits, aig);
            let [conflict_value, complement_value] = [0, 1].map(|index| {
                state.conflict_values[index].map_or(sources.undefined[index], Lit::from_bool)
            });
            let controls = StateLogic {
                is_latch: state.is_latch,
                data: parse(&state.data)?,
                clock: parse(&state.clock)?,
                clear: parse(&state.clear)?,
                preset: parse(&state.preset)?,
                conflict_value,
            };
            if complement_value != !conflict_value {
                let is_conflict = aig.create_and(controls.clear, controls.preset);
                lits.pop();
                lits.push(aig.create_mux(!sources.state, complement_value, is_conflict));
            }
            logic.state = Some(controls);
        }

        for function in self.functions.iter().flatten() {
            let mut parse = |formula| FormulaParser::parse_into_aig(formula, &names, &lits, aig);
            logic.outputs.push(parse(&function.value)?);
            let is_floating = parse(function.three_state.as_deref().unwrap_or("0"))?;
            logic.output_enables.push(!is_floating);
        }
        Ok(logic)
    }

    /// Fails if a formula has a syntax error or an unknown pin.
    pub fn validate_formulas(&self) -> Result<(), FormulaError> {
        let inputs = vec![Lit::FALSE; self.inputs.len()];
        let sources = CellSources {
            inputs: &inputs,
            state: Lit::FALSE,
            undefined: [Lit::FALSE; 2],
        };
        self.build_logic(&mut Aig::new(), sources).map(drop)
    }

    /// Evaluates the cell's formulas on truth tables. Returns `None` for a black box, for an invalid formula, and if
    /// `sources` does not have one table for each input.
    pub fn evaluate_logic(&self, sources: CellSources<u64>) -> Option<CellLogic<u64>> {
        let is_scalar = self
            .inputs
            .iter()
            .chain(&self.outputs)
            .all(|pin| pin.width == 1);
        if !is_scalar
            || self.functions.as_ref()?.len() != self.outputs.len()
            || sources.inputs.len() != self.inputs.len()
        {
            return None;
        }

        let mut aig = Aig::new();
        let inputs = aig.add_inputs(self.inputs.len());
        let [state, undefined @ ..] = [(); 3].map(|()| aig.add_input());
        let logic = self
            .build_logic(
                &mut aig,
                CellSources {
                    inputs: &inputs,
                    state,
                    undefined,
                },
            )
            .ok()?;
        let values =
            aig.simulate_words(&[sources.inputs, &[sources.state], &sources.undefined].concat());
        let get_table = |lit: Lit| lit.get_word(&values);
        Some(CellLogic {
            outputs: logic.outputs.into_iter().map(get_table).collect(),
            output_enables: logic.output_enables.into_iter().map(get_table).collect(),
            state: logic.state.map(|state| StateLogic {
                is_latch: state.is_latch,
                data: get_table(state.data),
                clock: get_table(state.clock),
                clear: get_table(state.clear),
                preset: get_table(state.preset),
                conflict_value: get_table(state.conflict_value),
            }),
        })
    }
}
