//! Selects a cell for each register and three-state driver, by its area with that of the gates that it needs.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::aig::truth_table::{VARIABLE_TABLES, depends_on};
use crate::aig::{Aig, Lit};
use crate::base::Name;
use crate::ir::{BitLevelCircuit, BlockType, Clocking, Level, Register, Reset, ThreeStateElement};
use crate::technology::{CellLibrary, PinPolarity, SelectPolarity, StorageCell};
use crate::verify::{
    BindingTarget, BoundaryBinding, BoundaryMapping, StorageTables, compute_input_tables,
};

/// The area of the gate that masks one control by another, in inverters.
const MASK_AREA_IN_INVERTERS: f64 = 1.5;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no usable cell of {library} can hold `{name}`, which is {description}")]
pub struct NoCellError {
    library: Name,
    name: Name,
    description: String,
}

/// Returns the bindings for the boundary elements of `bit_level`. Initial values are disregarded.
pub fn bind_boundary_elements(
    bit_level: &BitLevelCircuit,
    library: &CellLibrary,
) -> Result<BoundaryMapping, NoCellError> {
    let mut mapping = BoundaryMapping::default();
    let mut selector = None;
    // Elements with the same type and controls get the same binding.
    let mut uses_by_controls = FxHashMap::default();
    for (element, inputs, _) in bit_level.iter_boundary_pins() {
        let block_type = &element.block_type;
        let is_driver = block_type.as_three_state() == Some(ThreeStateElement::Driver);
        if block_type.as_register().is_none() && !is_driver {
            mapping.uses.push(None);
            continue;
        }
        let key = (block_type, &inputs[1..]);
        if let Some(binding_index) = uses_by_controls.get(&key) {
            mapping.uses.push(*binding_index);
            continue;
        }

        let mut tables = compute_input_tables(inputs);
        tables[0] = VARIABLE_TABLES[0];
        let binding = if library.is_physical {
            let selector = selector.get_or_insert_with(|| CellSelector::new(bit_level, library));
            Some(
                selector
                    .select_binding(block_type, inputs, &tables)
                    .ok_or_else(|| NoCellError {
                        library: library.name.clone(),
                        name: element.name.clone(),
                        description: describe_element(block_type, &tables),
                    })?,
            )
        } else {
            block_type
                .as_register()
                .and_then(|register| simplify_register(register, &tables))
        };
        let binding_index = binding.map(|binding| {
            let index = mapping
                .bindings
                .iter()
                .position(|known| *known == binding)
                .unwrap_or_else(|| {
                    mapping.bindings.push(binding);
                    mapping.bindings.len() - 1
                });
            index as u32
        });
        uses_by_controls.insert(key, binding_index);
        mapping.uses.push(binding_index);
    }
    Ok(mapping)
}

fn describe_element(block_type: &BlockType, inputs: &[u64]) -> String {
    let Some(register) = block_type.as_register() else {
        return "a three-state driver".into();
    };
    let tables = StorageTables::from_register(register, inputs);
    let controls = match tables.forcing.map(|condition| condition != 0) {
        [false, false] => "",
        [true, true] => " with both an asynchronous set and a reset",
        _ => " with an asynchronous set or reset",
    };
    format!(
        "a {}{controls}",
        if tables.is_latch {
            "latch"
        } else {
            "flip-flop"
        }
    )
}

/// Returns a generic register with no enable and no inactive reset, or `None` if `register` is one already.
fn simplify_register(register: &Register, inputs: &[u64]) -> Option<BoundaryBinding> {
    let tables = StorageTables::from_register(register, inputs);
    let [clock, _, reset, set] = register.get_controls(inputs);
    let mut target = Register {
        enable: None,
        ..register.clone()
    };
    let mut pins = vec![tables.next_state, clock?];
    if tables.is_latch && register.enable.is_some() {
        target.clocking = Clocking::Latch(Level::High);
        pins[1] = tables.clock;
    }

    let reset_value = register.reset.as_ref().is_some_and(|reset| reset.value[0]);
    let [is_reset, is_set] =
        [reset_value, !reset_value].map(|value| tables.forcing[usize::from(value)] != 0);
    match (is_reset, is_set) {
        (true, true) => pins.extend([reset?, set?]),
        (true, false) => {
            target.set = None;
            pins.push(reset?);
        }
        (false, true) => {
            target.reset = Some(Reset {
                active: target.set.take()?,
                value: [!reset_value][..].into(),
            });
            pins.push(set?);
        }
        (false, false) => (target.reset, target.set) = (None, None),
    }
    (target != *register).then_some(BoundaryBinding {
        target: BindingTarget::Register(target),
        inputs: pins,
        output_index: 0,
        inverts_output: false,
    })
}

struct CellSelector<'a> {
    library: &'a CellLibrary,
    aig: &'a Aig,
    /// The number of boundary pins on each literal, which share the gates in front of them.
    pin_counts: FxHashMap<Lit, usize>,
    inverter_area: f64,
    mux_area: f64,
    /// The share of one boundary element in a tie cell.
    tie_area: f64,
}

impl<'a> CellSelector<'a> {
    fn new(bit_level: &'a BitLevelCircuit, library: &'a CellLibrary) -> Self {
        let mut pin_counts = FxHashMap::default();
        for lit in &bit_level.aig.outputs[bit_level.port_output_count()..] {
            *pin_counts.entry(*lit).or_default() += 1;
        }
        let tie_area = library.find_tie(true).map_or(0.0, |tie| tie.compute_area());
        Self {
            library,
            aig: &bit_level.aig,
            pin_counts,
            inverter_area: library.compute_inverter_area(),
            mux_area: library.estimate_mux_area(SelectPolarity::Both),
            tie_area: tie_area / bit_level.boundary_elements.len() as f64,
        }
    }

    /// Returns the cheapest valid binding. `tables` has the truth table of each of the element's `inputs`.
    fn select_binding(
        &self,
        element: &BlockType,
        inputs: &[Lit],
        tables: &[u64],
    ) -> Option<BoundaryBinding> {
        let mut candidates = Vec::new();
        if let Some(register) = element.as_register() {
            for storage in &self.library.storage_cells {
                let bindings = list_storage_bindings(storage, register, tables);
                candidates.extend(
                    bindings
                        .into_iter()
                        .map(|binding| (storage.cell.area, binding)),
                );
            }
        } else {
            for driver in &self.library.three_state_cells {
                let binding = BoundaryBinding {
                    target: BindingTarget::Cell(driver.cell.clone()),
                    inputs: order_pins([(driver.data, tables[0]), (driver.enable, tables[1])]),
                    output_index: 0,
                    inverts_output: false,
                };
                candidates.push((driver.cell.area, binding));
            }
        }

        for (area, binding) in &mut candidates {
            *area += binding
                .inputs
                .iter()
                .map(|table| self.estimate_pin_area(*table, inputs))
                .sum::<f64>();
            *area += f64::from(binding.inverts_output) * self.inverter_area;
        }
        candidates.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        candidates
            .into_iter()
            .map(|(_, binding)| binding)
            .find(|binding| binding.implements_element(element, tables))
    }

    /// Estimates the area of the gates that compute `table` from the `inputs` of an element.
    fn estimate_pin_area(&self, table: u64, inputs: &[Lit]) -> f64 {
        if table == 0 || table == u64::MAX {
            return self.tie_area;
        }
        let Some(variable) = VARIABLE_TABLES
            .iter()
            .position(|variable| [table, !table].contains(variable))
        else {
            let is_mux = depends_on(table, 0);
            return if is_mux {
                self.mux_area
            } else {
                MASK_AREA_IN_INVERTERS * self.inverter_area
            };
        };
        let is_complement = table != VARIABLE_TABLES[variable];
        let Some(control) = inputs.get(variable).filter(|_| variable > 0) else {
            return f64::from(is_complement) * self.inverter_area;
        };
        // A gate has either polarity at about the same cost.
        let needs_inverter =
            self.aig.get_fanins(control.node()).is_none() && control.is_inverted() != is_complement;
        f64::from(needs_inverter) * self.inverter_area / self.pin_counts[control] as f64
    }
}

/// Lists the ways to connect `storage` as `register`: with either polarity of the state, through each output, with or
/// without its enable pin, and with or without a mask on the set. Not all of them are valid.
fn list_storage_bindings(
    storage: &StorageCell,
    register: &Register,
    inputs: &[u64],
) -> Vec<BoundaryBinding> {
    let tables = StorageTables::from_register(register, inputs);
    if storage.is_latch != tables.is_latch && !tables.is_never_clocked() {
        return Vec::new();
    }
    let [_, enable, _, set] = register.get_active_controls(inputs);
    let (data, enable) = match enable.filter(|_| storage.enable.is_some() && !tables.is_latch) {
        Some(enable) => (inputs[0], enable),
        None => (tables.next_state, u64::MAX),
    };
    let mut forcing_options = vec![tables.forcing];
    if let Some((set, reset)) = set.zip(register.reset.as_ref()) {
        let mut unmasked = tables.forcing;
        unmasked[usize::from(!reset.value[0])] = set;
        forcing_options.push(unmasked);
    }

    let mut bindings = Vec::new();
    for (forcing, stores_complement) in forcing_options.into_iter().cartesian_product([false, true])
    {
        let stored = StorageTables {
            next_state: data,
            forcing,
            ..tables
        }
        .complement_if(stores_complement);
        if !storage.can_force(stored.forcing.map(|condition| condition != 0)) {
            continue;
        }
        let optional_pins = [
            storage.enable,
            storage.forcing_pins[0],
            storage.forcing_pins[1],
        ]
        .into_iter()
        .zip([enable, stored.forcing[0], stored.forcing[1]])
        .filter_map(|(pin, table)| Some((pin?, table)));
        let pins = order_pins(
            [
                (storage.data, stored.next_state),
                (storage.clock, stored.clock),
            ]
            .into_iter()
            .chain(optional_pins),
        );
        for output in &storage.outputs {
            bindings.push(BoundaryBinding {
                target: BindingTarget::Cell(storage.cell.clone()),
                inputs: pins.clone(),
                output_index: output.index,
                inverts_output: output.is_inverted != stores_complement,
            });
        }
    }
    bindings
}

/// Converts the truth table of each role to that of its pin, and sorts them by pin index.
fn order_pins(roles: impl IntoIterator<Item = (PinPolarity, u64)>) -> Vec<u64> {
    roles
        .into_iter()
        .sorted_by_key(|(pin, _)| pin.index)
        .map(|(pin, table)| pin.apply_to(table))
        .collect()
}
