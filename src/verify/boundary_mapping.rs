//! The stage that maps registers and three-state drivers to cells, before the logic around them is optimized.
//!
//! Enable multiplexers and polarity inverters become gates of the AIG, so the mapper absorbs and times them. A boundary
//! element has at most five inputs and one output, so each binding is proved by six-variable truth tables.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::error::{CheckError, ensure_valid};
use crate::aig::truth_table::{MAX_VARIABLES, VARIABLE_TABLES, compose_tables};
use crate::aig::{Aig, Lit};
use crate::ir::{
    Bit, BitLevelCircuit, BlockType, BoundaryElement, Clocking, Net, Register, ThreeStateElement,
};
use crate::technology::{CellSources, ComplexCell, STATE_TABLE, StateLogic};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BoundaryMapping {
    pub bindings: Vec<BoundaryBinding>,
    /// For each boundary element, an index into `bindings`, or `None` if the element stays.
    pub uses: Vec<Option<u32>>,
    /// Whether a register with an initial value may be bound to a cell, which has none.
    pub ignores_initial_values: bool,
}

/// A replacement for a one-bit register or a three-state driver.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoundaryBinding {
    pub target: BindingTarget,
    /// The truth table of each input of `target`. Variable `i` is input `i` of the element, and the last is its output.
    pub inputs: Vec<u64>,
    /// The output of `target` that replaces the element's.
    pub output_index: usize,
    pub inverts_output: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum BindingTarget {
    Cell(Arc<ComplexCell>),
    /// A simpler register, for a library without sequential cells.
    Register(Register),
}

/// The behavior of a storage bit, as truth tables.
#[derive(Clone, Copy)]
pub struct StorageTables {
    pub is_latch: bool,
    /// A flip-flop loads when this rises, and a latch while it is true.
    pub clock: u64,
    /// The value that is loaded. For a flip-flop with an enable, it may be the state.
    pub next_state: u64,
    /// The mutually exclusive conditions under which the state is forced to 0 and to 1.
    pub forcing: [u64; 2],
}

impl StorageTables {
    /// `inputs` has the table of each input of the one-bit `register`.
    pub fn from_register(register: &Register, inputs: &[u64]) -> Self {
        let [clock, enable, reset, set] = register.get_active_controls(inputs);
        let enable = enable.unwrap_or(u64::MAX);
        let reset = reset.unwrap_or(0);
        let mut forcing = [reset, set.unwrap_or(0) & !reset];
        if register.reset.as_ref().is_some_and(|reset| reset.value[0]) {
            forcing.reverse();
        }
        let clock = clock.expect("a register has a clock pin");
        let is_latch = matches!(register.clocking, Clocking::Latch(_));
        if is_latch {
            return Self {
                is_latch,
                clock: clock & enable,
                next_state: inputs[0],
                forcing,
            };
        }
        Self {
            is_latch,
            clock,
            next_state: enable & inputs[0] | !enable & STATE_TABLE,
            forcing,
        }
    }

    fn from_cell(state: StateLogic<u64>) -> Self {
        Self {
            is_latch: state.is_latch,
            clock: state.clock,
            next_state: state.data,
            forcing: [
                state.clear & !(state.preset & state.conflict_value),
                state.preset & !(state.clear & !state.conflict_value),
            ],
        }
    }

    /// Returns the behavior of the complement of the state if `is_complemented`.
    pub fn complement_if(mut self, is_complemented: bool) -> Self {
        if is_complemented {
            self.next_state = !self.next_state;
            self.forcing.reverse();
        }
        self
    }

    /// Whether data is never loaded, as in a set-reset latch. A flip-flop and a latch are then interchangeable.
    pub fn is_never_clocked(self) -> bool {
        self.clock == 0
    }

    fn is_equivalent(self, other: Self) -> bool {
        let care_set = if self.is_latch { self.clock } else { u64::MAX };
        let loads_equal_data =
            self.is_latch == other.is_latch && (self.next_state ^ other.next_state) & care_set == 0;
        (self.clock, self.forcing) == (other.clock, other.forcing)
            && (self.is_never_clocked() || loads_equal_data)
    }
}

/// Returns the truth table of each of the `inputs` of a boundary element: a variable, unless the literal is constant.
pub fn compute_input_tables(inputs: &[Lit]) -> Vec<u64> {
    let get_table = |(lit, variable): (&Lit, u64)| {
        if lit.is_constant() {
            lit.inversion_mask()
        } else {
            variable
        }
    };
    inputs.iter().zip(VARIABLE_TABLES).map(get_table).collect()
}

impl BoundaryBinding {
    /// Whether the binding behaves as `element` does, apart from the initial value of a cell. `element_inputs` is the
    /// result of [`compute_input_tables`].
    pub fn implements_element(&self, element: &BlockType, element_inputs: &[u64]) -> bool {
        // An input that is constant on this element is no variable, so both sides are compared under that constant.
        let mut arguments = VARIABLE_TABLES;
        arguments[..element_inputs.len()].copy_from_slice(element_inputs);
        let inputs = self
            .inputs
            .iter()
            .map(|table| compose_tables(*table, &arguments))
            .collect_vec();

        match (&self.target, element.as_register()) {
            (BindingTarget::Register(target), Some(register)) => {
                let target_type = BlockType::from_register(target.clone());
                target_type.is_well_formed()
                    && target.initial == register.initial
                    && target_type.input_bit_count() == inputs.len()
                    && (self.output_index, self.inverts_output) == (0, false)
                    && StorageTables::from_register(register, element_inputs)
                        .is_equivalent(StorageTables::from_register(target, &inputs))
            }
            (BindingTarget::Cell(cell), Some(register)) => {
                let expected = StorageTables::from_register(register, element_inputs);
                [false, true].into_iter().any(|stores_complement| {
                    self.holds_state(cell, &inputs, expected, stores_complement)
                })
            }
            (BindingTarget::Cell(cell), None) => {
                element.as_three_state() == Some(ThreeStateElement::Driver)
                    && self.drives_net(cell, &inputs, element_inputs)
            }
            (BindingTarget::Register(_), None) => false,
        }
    }

    /// Whether `cell` follows `expected`, whatever it does where its library leaves that undefined.
    fn holds_state(
        &self,
        cell: &ComplexCell,
        inputs: &[u64],
        expected: StorageTables,
        stores_complement: bool,
    ) -> bool {
        let state = if stores_complement {
            !STATE_TABLE
        } else {
            STATE_TABLE
        };
        let expected_output = if self.inverts_output {
            !STATE_TABLE
        } else {
            STATE_TABLE
        };
        let is_settled = !(expected.forcing[0] & STATE_TABLE | expected.forcing[1] & !STATE_TABLE);
        [[0, 0], [0, u64::MAX], [u64::MAX, 0], [u64::MAX; 2]]
            .into_iter()
            .all(|undefined| {
                let Some(logic) = cell.evaluate_logic(CellSources {
                    inputs,
                    state,
                    undefined,
                }) else {
                    return false;
                };
                let (Some(actual), Some(output)) =
                    (logic.state, logic.outputs.get(self.output_index))
                else {
                    return false;
                };
                expected.is_equivalent(
                    StorageTables::from_cell(actual).complement_if(stores_complement),
                ) && (output ^ expected_output) & is_settled == 0
                    && logic.output_enables[self.output_index] == u64::MAX
            })
    }

    fn drives_net(&self, cell: &ComplexCell, inputs: &[u64], element_inputs: &[u64]) -> bool {
        let sources = CellSources {
            inputs,
            state: 0,
            undefined: [0; 2],
        };
        cell.evaluate_logic(sources).is_some_and(|logic| {
            logic.state.is_none()
                && (self.output_index, self.inverts_output) == (0, false)
                && logic.outputs == element_inputs[..1]
                && logic.output_enables == element_inputs[1..]
        })
    }

    /// Returns the element that replaces `element`. The net of a register keeps its name, with `_n` if it is inverted.
    fn create_element(&self, block_type: &BlockType, element: &BoundaryElement) -> BoundaryElement {
        let mut replacement = BoundaryElement::new(block_type.clone(), element.name.clone());
        if element.block_type.as_register().is_some() && block_type.as_register().is_none() {
            let add_suffix =
                |suffix| Net::from_suffixed_name(&element.name, suffix, Bit::ZERO).name;
            replacement.name = add_suffix("_reg");
            replacement.output_label = Some((
                self.output_index,
                add_suffix(if self.inverts_output { "_n" } else { "" }),
            ));
        }
        replacement
    }
}

impl BoundaryMapping {
    pub(super) fn iter_cells(&self) -> impl Iterator<Item = &Arc<ComplexCell>> {
        self.bindings
            .iter()
            .filter_map(|binding| match &binding.target {
                BindingTarget::Cell(cell) => Some(cell),
                BindingTarget::Register(_) => None,
            })
    }

    /// Proves each use of a binding against its element of `bit_level`. Returns whether an initial value is lost.
    pub(super) fn check_bindings(&self, bit_level: &BitLevelCircuit) -> Result<bool, CheckError> {
        ensure_valid(self.uses.len() == bit_level.boundary_elements.len(), || {
            "its bindings do not fit its registers".into()
        })?;
        let mut proved_uses = FxHashSet::default();
        let mut loses_initial_value = false;
        for ((element, inputs, _), binding_index) in bit_level.iter_boundary_pins().zip(&self.uses)
        {
            let Some(binding_index) = binding_index else {
                continue;
            };
            let input_tables = compute_input_tables(inputs);
            if !proved_uses.insert((binding_index, &element.block_type, input_tables.clone())) {
                continue;
            }
            let binding = self
                .bindings
                .get(*binding_index as usize)
                .filter(|binding| {
                    inputs.len() < MAX_VARIABLES
                        && binding.implements_element(&element.block_type, &input_tables)
                })
                .ok_or_else(|| {
                    CheckError::Invalid(format!(
                        "the cell for `{}` does not behave as it does",
                        element.name
                    ))
                })?;
            if matches!(binding.target, BindingTarget::Cell(_))
                && element.block_type.as_initialized_register().is_some()
            {
                ensure_valid(self.ignores_initial_values, || {
                    format!("the cell for `{}` lacks its initial value", element.name)
                })?;
                loses_initial_value = true;
            }
        }
        Ok(loses_initial_value)
    }

    /// Applies the checked bindings to `bit_level`. Also returns the new literal of each of its nodes.
    pub fn apply_bindings(&self, bit_level: &BitLevelCircuit) -> (BitLevelCircuit, Vec<Lit>) {
        let target_types = self.bindings.iter().map(|binding| match &binding.target {
            BindingTarget::Cell(cell) => BlockType::from_complex_cell(cell),
            BindingTarget::Register(register) => BlockType::from_register(register.clone()),
        });
        let target_types = target_types.collect_vec();

        let mut aig = Aig::with_capacity(bit_level.aig.node_count());
        let mut sources = aig.add_inputs(bit_level.port_input_count());
        let mut boundary_elements = Vec::new();
        for (element, binding_index) in bit_level.boundary_elements.iter().zip(&self.uses) {
            let Some(index) = binding_index.map(|index| index as usize) else {
                sources.extend(aig.add_inputs(element.block_type.output_bit_count()));
                boundary_elements.push(element.clone());
                continue;
            };
            let binding = &self.bindings[index];
            let outputs = aig.add_inputs(target_types[index].output_bit_count());
            sources.push(outputs[binding.output_index] ^ binding.inverts_output);
            boundary_elements.push(binding.create_element(&target_types[index], element));
        }

        let node_map = aig.append_aig(&bit_level.aig, &sources);
        let map_literals = |lits: &[Lit]| {
            lits.iter()
                .map(|lit| lit.map_through(&node_map))
                .collect_vec()
        };
        let mut outputs = map_literals(&bit_level.aig.outputs[..bit_level.port_output_count()]);
        for ((_, inputs, element_outputs), binding_index) in
            bit_level.iter_boundary_pins().zip(&self.uses)
        {
            let mut variables = map_literals(inputs);
            let Some(index) = binding_index else {
                outputs.extend(variables);
                continue;
            };
            // The binding was proved for all values of the variables that are not pins.
            variables.resize(MAX_VARIABLES - 1, Lit::FALSE);
            variables.push(node_map[element_outputs[0].index()]);
            for table in &self.bindings[*index as usize].inputs {
                outputs.push(aig.create_function(*table, &variables));
            }
        }
        aig.outputs = outputs;
        (
            BitLevelCircuit {
                aig,
                boundary_elements,
                bit_literals: Vec::new(),
            },
            node_map,
        )
    }
}
