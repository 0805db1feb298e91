//! Instances of complex library cells. An instance is a black box with the cell's name and pins, so passes preserve it.
//! Expansion replaces it by the registers and gates that the library defines.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bit::{Bit, Signal};
use super::black_box::BlackBox;
use super::builder::CircuitBuilder;
use super::circuit::{BlockType, Circuit};
use super::circuit_error::CircuitError;
use super::port::{Net, Pin};
use super::register::{Clocking, Level, Register, Reset};
use crate::aig::{Aig, Lit};
use crate::technology::{
    CellLibrary, CellPin, CellSources, ComplexCell, StateLogic, StorageCell, ThreeStateCell,
};

/// Which instances to expand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellExpansion {
    /// Those that synthesis could have selected itself: plain flip-flops and latches, three-state drivers and wide
    /// gates. Scan cells, clock gates and physical-only cells are a designer's choice, and stay.
    Replaceable,
    /// All whose function is known. Physical-only cells disappear.
    All,
}

impl BlockType {
    pub fn from_complex_cell(cell: &ComplexCell) -> Self {
        let convert_pins = |pins: &[CellPin]| {
            pins.iter()
                .map(|pin| Pin::new(pin.name.clone(), pin.width))
                .collect()
        };
        Self::BlackBox(Arc::new(BlackBox {
            name: cell.name.clone(),
            inputs: convert_pins(&cell.inputs),
            outputs: convert_pins(&cell.outputs),
            ..BlackBox::default()
        }))
    }

    /// Returns the one of `cells` that this type instantiates.
    pub fn find_instantiated_cell<'a>(
        &self,
        cells: &'a [Arc<ComplexCell>],
    ) -> Option<&'a Arc<ComplexCell>> {
        let black_box = self.as_black_box()?;
        cells
            .iter()
            .find(|cell| cell.name == black_box.name && Self::from_complex_cell(cell) == *self)
    }
}

impl CellExpansion {
    fn includes_cell(self, cell: &Arc<ComplexCell>) -> bool {
        if cell.functions.is_none() {
            return false;
        }
        if cell.outputs.is_empty() {
            // A filler or an antenna diode. With more inputs it is a macro that acts outside the circuit.
            return self == Self::All && cell.inputs.len() <= 1;
        }
        self == Self::All
            || (cell.state.is_none() && !cell.has_three_state_output())
            || StorageCell::from_cell(cell).is_some()
            || ThreeStateCell::from_cell(cell).is_some()
    }
}

impl CellLibrary {
    /// Returns `circuit` with the instances of this library's cells expanded, at any depth of hierarchy.
    pub fn expand_instances<'a>(
        &self,
        circuit: &'a Circuit,
        expansion: CellExpansion,
    ) -> Result<Cow<'a, Circuit>, CircuitError> {
        circuit.expand_instances(&self.complex_cells, expansion)
    }

    /// Expands all instances in `circuit`, and translates `nets` to the result. Returns `None` if there is no instance, or
    /// if the expanded logic has a loop.
    pub fn expand_with_nets(&self, circuit: &Circuit, nets: &[Net]) -> Option<(Circuit, Vec<Net>)> {
        let mut labeled = circuit.clone();
        labeled.labels.extend_from_slice(nets);
        let Ok(Cow::Owned(mut expanded)) = self.expand_instances(&labeled, CellExpansion::All)
        else {
            return None;
        };
        let nets = expanded
            .labels
            .split_off(expanded.labels.len().checked_sub(nets.len())?);
        Some((expanded, nets))
    }
}

impl Circuit {
    /// Fails if the expanded logic closes a combinational loop.
    pub(super) fn expand_instances(
        &self,
        cells: &[Arc<ComplexCell>],
        expansion: CellExpansion,
    ) -> Result<Cow<'_, Self>, CircuitError> {
        if cells.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        let mut selected_cells = FxHashMap::default();
        self.transform_hierarchy(&mut |circuit| {
            let cells_by_type: Vec<Option<&Arc<ComplexCell>>> = circuit
                .block_types()
                .iter()
                .map(|block_type| {
                    let cell = block_type.find_instantiated_cell(cells)?;
                    let is_selected = selected_cells
                        .entry(&cell.name)
                        .or_insert_with(|| expansion.includes_cell(cell));
                    is_selected.then_some(cell)
                })
                .collect();
            if cells_by_type.iter().all(Option::is_none) {
                return Ok(None);
            }
            let expanded = circuit.rebuild_with(|builder, block, inputs| {
                builder.add_cell_behavior(cells_by_type[block.type_index()]?, inputs)
            })?;
            Ok(Some(expanded))
        })
    }
}

impl CircuitBuilder {
    /// Adds `cell` as gates, a register and three-state drivers. Returns `None` if a formula is invalid.
    fn add_cell_behavior(&mut self, cell: &ComplexCell, inputs: &[Bit]) -> Option<Signal> {
        let mut aig = Aig::new();
        let mut input_lits = aig.add_inputs(inputs.len());
        for (lit, bit) in input_lits.iter_mut().zip(inputs) {
            *lit = bit.as_constant().map_or(*lit, Lit::from_bool);
        }
        let [state, undefined @ ..] = [(); 3].map(|()| aig.add_input());
        let logic = cell
            .build_logic(
                &mut aig,
                CellSources {
                    inputs: &input_lits,
                    state,
                    undefined,
                },
            )
            .ok()?;
        let register = logic.state.map(|state| build_register(&mut aig, state));

        let output_count = logic.outputs.len();
        aig.outputs = [&logic.outputs[..], &logic.output_enables].concat();
        aig.outputs
            .extend(register.iter().flat_map(|(_, pins)| pins));
        let aig = aig.to_compacted();
        let state_wire = if register.is_some() {
            self.create_wire()
        } else {
            Bit::ZERO
        };
        let mut sources = [inputs, &[state_wire]].concat();
        let fanout_counts = aig.count_fanouts();
        for node in &aig.inputs()[sources.len()..] {
            let is_read = fanout_counts[node.index()] > 0;
            sources.push(if is_read {
                self.create_dont_care(1)[0]
            } else {
                Bit::ZERO
            });
        }

        let bits = self.add_aig(&aig, &sources);
        if let Some((register, _)) = register {
            let state = self.add_block(
                &BlockType::from_register(register),
                &bits[2 * output_count..],
            );
            self.connect_bit(state_wire, state[0])
                .expect("a new wire is undriven");
        }
        let mut outputs = Signal::from(&bits[..output_count]);
        for (index, function) in cell.functions.iter().flatten().enumerate() {
            if function.three_state.is_some() {
                outputs[index] =
                    self.create_three_state_driver(outputs[index], bits[output_count + index]);
            }
        }
        Some(outputs)
    }
}

/// Returns the register that `state` describes, and the literals on its pins.
fn build_register(aig: &mut Aig, state: StateLogic<Lit>) -> (Register, Vec<Lit>) {
    let mut controls = if state.conflict_value == Lit::TRUE {
        vec![(state.preset, true), (state.clear, false)]
    } else {
        let preset_wins = aig.create_and(state.preset, state.conflict_value);
        vec![
            (aig.create_and(state.clear, !preset_wins), false),
            (state.preset, true),
        ]
    };
    controls.retain(|(lit, _)| *lit != Lit::FALSE);

    let mut pins = vec![state.data];
    let mut add_control_pin = |lit: Lit| {
        pins.push(lit.node().to_lit());
        if lit.is_inverted() {
            Level::Low
        } else {
            Level::High
        }
    };
    let clock_level = add_control_pin(state.clock);
    let register = Register {
        initial: [None][..].into(),
        clocking: if state.is_latch {
            Clocking::Latch(clock_level)
        } else {
            Clocking::Edge(clock_level)
        },
        enable: None,
        reset: controls.first().map(|(lit, value)| Reset {
            active: add_control_pin(*lit),
            value: [*value][..].into(),
        }),
        set: controls.get(1).map(|(lit, _)| add_control_pin(*lit)),
        dont_touch: false,
    };
    (register, pins)
}
