//! Converts a Liberty `cell` group to a library cell, and decides whether synthesis may select it.

use std::sync::Arc;

use itertools::Itertools;

use super::delays::DelayModel;
use super::groups::{Group, parse_number};
use super::state::{STATE_KEYWORDS, read_state};
use crate::aig::truth_table::{MAX_VARIABLES, depends_on};
use crate::aig::{Aig, Lit};
use crate::base::{FileError, Name};
use crate::ir::MAX_WIDTH;
use crate::technology::{
    Cell, CellLibrary, CellOutput, CellPin, ComplexCell, FormulaError, FormulaParser,
    OutputFunction, is_supply_name,
};

/// The Boolean attributes that keep synthesis from selecting a cell.
const EXCLUDING_FLAGS: [&str; 7] = [
    "dont_use",
    "is_isolation_cell",
    "is_level_shifter",
    "always_on",
    "pad_cell",
    "is_macro_cell",
    "is_pad",
];
/// The attributes that do so whatever their value.
const EXCLUDING_ATTRIBUTES: [&str; 4] = [
    "retention_cell",
    "power_gating_cell",
    "switch_cell_type",
    "clock_gating_integrated_cell",
];
/// The driver types that drive only one logic value.
const ONE_SIDED_DRIVERS: [&str; 2] = ["open_drain", "open_source"];

/// A `cell` group with its signal pins and buses, by direction.
pub(super) struct CellReader<'a> {
    group: &'a Group<'a>,
    inputs: Vec<(CellPin, &'a Group<'a>)>,
    outputs: Vec<(CellPin, &'a Group<'a>)>,
    power_pins: Vec<Name>,
    /// Whether it has a bidirectional signal pin, which no block type can have.
    has_unsupported_pin: bool,
}

impl<'a> CellReader<'a> {
    pub fn new(group: &'a Group<'a>, library: &'a Group<'a>) -> Result<Self, FileError> {
        let mut reader = Self {
            group,
            inputs: Vec::new(),
            outputs: Vec::new(),
            power_pins: Vec::new(),
            has_unsupported_pin: false,
        };
        for member in &group.members {
            match member.keyword {
                "pg_pin" => reader
                    .power_pins
                    .extend(member.values.iter().map(Name::new)),
                "pin" => reader.add_pins(member, member, 1),
                "bus" => {
                    let directed = find_direction_group(member);
                    reader.add_pins(member, directed, read_bus_width(member, [group, library])?);
                }
                "bundle" => {
                    let members = member.find_member("members").unwrap_or(member);
                    reader.add_pins(members, find_direction_group(member), 1);
                }
                _ => {}
            }
        }
        Ok(reader)
    }

    /// Adds a pin for each value of `named`, with the attributes of `group`.
    fn add_pins(&mut self, named: &Group, group: &'a Group<'a>, width: usize) {
        let has_direction = |direction| group.has_keyword("direction", direction);
        for name in &named.values {
            let pin = (
                CellPin {
                    name: Name::new(name),
                    width,
                },
                group,
            );
            if has_direction("output") {
                self.outputs.push(pin);
            } else if is_supply_name(name) && !self.is_read_by_formula(name) {
                self.power_pins.push(pin.0.name);
            } else if has_direction("input") {
                self.inputs.push(pin);
            } else if has_direction("inout") {
                self.has_unsupported_pin = true;
            }
        }
    }

    fn is_read_by_formula(&self, pin: &str) -> bool {
        let attributes = self.group.members.iter().flat_map(|member| &member.members);
        attributes
            .filter(|attribute| {
                matches!(
                    attribute.keyword,
                    "function"
                        | "three_state"
                        | "next_state"
                        | "clocked_on"
                        | "data_in"
                        | "enable"
                        | "clear"
                        | "preset"
                )
            })
            .any(|attribute| FormulaParser::iter_pin_names(attribute.name()).contains(&pin))
    }

    pub fn add_to_library(
        self,
        library: &mut CellLibrary,
        delays: &DelayModel,
    ) -> Result<(), FileError> {
        library.power_pins.extend(self.power_pins.iter().cloned());
        if self.has_unsupported_pin {
            library.unsupported_cells.push(self.group.name().into());
            return Ok(());
        }

        let cell = self.read_complex_cell()?;
        let is_gate = cell.state.is_none()
            && cell.inputs.len() <= MAX_VARIABLES
            && !cell.outputs.is_empty()
            && !cell.has_three_state_output();
        let Some(functions) = cell.functions.as_ref().filter(|_| is_gate) else {
            library.add_complex_cell(cell.into(), self.is_selectable());
            return Ok(());
        };

        let inputs = cell.inputs.iter().map(|pin| pin.name.clone()).collect_vec();
        let mut outputs = Vec::new();
        for ((pin, group), function) in self.outputs.iter().zip(functions) {
            outputs.push(CellOutput {
                name: pin.name.clone(),
                table: FormulaParser::parse_truth_table(&function.value, &inputs)
                    .map_err(|error| group.create_error(error))?,
                delays: inputs
                    .iter()
                    .map(|input| delays.compute_delay(group, input))
                    .collect(),
            });
        }
        // The mapper would connect an arbitrary signal to a pin that no output depends on.
        let uses_all_inputs = (0..inputs.len())
            .all(|input| outputs.iter().any(|output| depends_on(output.table, input)));
        let cells = if self.is_selectable() && uses_all_inputs {
            &mut library.cells
        } else {
            &mut library.dont_use_cells
        };
        cells.push(Arc::new(Cell {
            name: cell.name,
            area: cell.area,
            inputs,
            outputs,
        }));
        Ok(())
    }

    fn is_selectable(&self) -> bool {
        let has_second_supply = self.group.iter_members("pg_pin").any(|pin| {
            pin.has_keyword("pg_type", "backup_power")
                || pin.has_keyword("pg_type", "backup_ground")
        });
        !has_second_supply
            && !EXCLUDING_FLAGS
                .iter()
                .any(|flag| self.group.has_keyword(flag, "true"))
            && !EXCLUDING_ATTRIBUTES
                .iter()
                .any(|attribute| self.group.find_member(attribute).is_some())
    }

    fn read_complex_cell(&self) -> Result<ComplexCell, FileError> {
        let area = self
            .group
            .get_value("area")
            .map_or(Some(0.0), parse_number)
            .filter(|area| *area >= 0.0)
            .ok_or_else(|| {
                self.group
                    .create_error("its area is not a number of 0 or more")
            })?;
        let list_pins =
            |pins: &[(CellPin, &Group)]| pins.iter().map(|(pin, _)| pin.clone()).collect();
        let black_box = ComplexCell {
            name: self.group.name().into(),
            area,
            inputs: list_pins(&self.inputs),
            outputs: list_pins(&self.outputs),
            functions: None,
            state: None,
        };

        let state_groups = self
            .group
            .members
            .iter()
            .filter(|member| STATE_KEYWORDS.contains(&member.keyword))
            .collect_vec();
        let state = state_groups
            .first()
            .and_then(|state_group| read_state(state_group, self.group));
        let has_bus = self
            .group
            .find_member("bus")
            .or(self.group.find_member("bundle"))
            .is_some();
        if has_bus || state_groups.len() > state.iter().len() {
            return Ok(black_box);
        }
        let Some(functions) = self
            .outputs
            .iter()
            .map(|(_, pin)| self.read_function(pin))
            .collect()
        else {
            return Ok(black_box);
        };

        let cell = ComplexCell {
            functions: Some(functions),
            state,
            ..black_box.clone()
        };
        match cell.validate_formulas() {
            Ok(()) => Ok(cell),
            // A formula may read another output, an internal pin or a supply. That is valid Liberty, but is not modeled.
            Err(FormulaError::UnknownPin(name)) if self.declares_pin(&name) => Ok(black_box),
            Err(error) => Err(self.locate_formula_error(&cell, error)),
        }
    }

    /// Returns `None` if the formulas of `pin` do not define its behavior.
    fn read_function(&self, pin: &Group) -> Option<OutputFunction> {
        // Libraries mark tie cells as one-sided too, and those drive their only value.
        let is_one_sided = pin.get_value("driver_type").is_some_and(|driver_types| {
            ONE_SIDED_DRIVERS
                .iter()
                .any(|driver| driver_types.to_ascii_lowercase().contains(driver))
        });
        if is_one_sided && !self.inputs.is_empty() {
            return None;
        }
        let value = ["function", "state_function", "internal_node"]
            .iter()
            .find_map(|attribute| pin.get_formula(attribute))?;
        Some(OutputFunction {
            value,
            three_state: pin.get_formula("three_state"),
        })
    }

    fn declares_pin(&self, name: &str) -> bool {
        let mut pins = self
            .group
            .iter_members("pin")
            .chain(self.group.iter_members("pg_pin"));
        pins.any(|pin| pin.values.contains(&name))
    }

    /// Returns `error`, which a formula of `cell` has, at the line of the output pin if it is that pin's function.
    fn locate_formula_error(&self, cell: &ComplexCell, error: FormulaError) -> FileError {
        let state_names = cell.state.iter().flat_map(|state| &state.names);
        let names = cell
            .inputs
            .iter()
            .map(|pin| &pin.name)
            .chain(state_names)
            .cloned()
            .collect_vec();
        let lits = vec![Lit::FALSE; names.len()];
        for ((pin, group), function) in self.outputs.iter().zip(cell.functions.iter().flatten()) {
            if let Err(error) =
                FormulaParser::parse_into_aig(&function.value, &names, &lits, &mut Aig::new())
            {
                return group.create_error(format!("pin `{}`: {error}", pin.name));
            }
        }
        self.group.create_error(error)
    }
}

/// Returns the bus or bundle `group` if it states its direction, and otherwise its first member pin.
fn find_direction_group<'a>(group: &'a Group<'a>) -> &'a Group<'a> {
    match (group.find_member("direction"), group.find_member("pin")) {
        (None, Some(pin)) => pin,
        _ => group,
    }
}

/// Returns the width of the type of `bus`, which the first of `scopes` to have it defines.
fn read_bus_width(bus: &Group, scopes: [&Group; 2]) -> Result<usize, FileError> {
    let type_name = bus.get_value("bus_type").unwrap_or_default();
    let bus_type = scopes
        .iter()
        .flat_map(|scope| scope.iter_members("type"))
        .find(|bus_type| bus_type.name() == type_name)
        .ok_or_else(|| {
            bus.create_error(format!(
                "bus `{}` has the undefined type `{type_name}`",
                bus.name()
            ))
        })?;
    let parse_integer = |attribute| bus_type.get_value(attribute)?.trim().parse::<usize>().ok();
    parse_integer("bit_width")
        .or_else(|| {
            parse_integer("bit_from")?
                .abs_diff(parse_integer("bit_to")?)
                .checked_add(1)
        })
        .filter(|width| (1..=MAX_WIDTH).contains(width))
        .ok_or_else(|| {
            bus_type.create_error(format!(
                "type `{type_name}` has no bit_width from 1 to {MAX_WIDTH}"
            ))
        })
}
