//! Cells with their functions, areas and delays.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::complex::ComplexCell;
use super::formula::FormulaParser;
use super::pin_roles::{StorageCell, ThreeStateCell};
use crate::base::Name;

/// A combinational cell of at most six inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub name: Name,
    pub area: f64,
    pub inputs: Vec<Name>,
    pub outputs: Vec<CellOutput>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellOutput {
    pub name: Name,
    /// The truth table over the cell's inputs, as in [`crate::aig::truth_table`].
    pub table: u64,
    /// The delay from each input.
    pub delays: Vec<f64>,
}

// Equality is reflexive because the library readers reject areas and delays that are not finite.
impl Eq for Cell {}

impl Hash for Cell {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CellLibrary {
    pub name: Name,
    /// The cells that technology mapping may select.
    pub cells: Vec<Arc<Cell>>,
    /// The cells marked `dont_use` or meant for power management. Technology mapping skips them, but an input netlist may instantiate them.
    pub dont_use_cells: Vec<Arc<Cell>>,
    pub complex_cells: Vec<Arc<ComplexCell>>,
    /// The cells that a register may be mapped to.
    pub storage_cells: Vec<StorageCell>,
    /// The cells that a three-state driver may be mapped to.
    pub three_state_cells: Vec<ThreeStateCell>,
    /// Cells with bidirectional signal pins.
    pub unsupported_cells: Vec<Name>,
    /// The names of the supply pins of all cells. They carry no signal, so they are not among a cell's inputs.
    pub power_pins: IndexSet<Name>,
    /// Whether the library is for layout, so that a netlist may hold nothing but its cells. Otherwise registers stay
    /// generic, and keep their initial values.
    pub is_physical: bool,
    /// Whether two ports on one net need a buffer between them. The tools that read library files do not accept a plain
    /// wire among cells.
    pub buffers_ports: bool,
    /// The area of one bit of a generic register. In a physical library it is an estimate.
    pub flip_flop_area: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cell `{0}` is already defined, with other pins or another function")]
pub struct CellConflictError(Name);

/// The usual names of supply and well pins, which libraries often leave undeclared or declare as signals.
pub const SUPPLY_PIN_NAMES: [&str; 12] = [
    "VDD", "VSS", "VCC", "GND", "VPWR", "VGND", "VPB", "VNB", "VNW", "VPW", "VBP", "VBN",
];

/// Whether `pin` is one of [`SUPPLY_PIN_NAMES`], perhaps with a short suffix as in `VDDIO` and `vss1`, but not `VDD_OK`.
pub fn is_supply_name(pin: &str) -> bool {
    const MAX_SUFFIX_LENGTH: usize = 2;
    let pin = pin.to_ascii_uppercase();
    let mut suffixes = SUPPLY_PIN_NAMES
        .iter()
        .filter_map(|name| pin.strip_prefix(name));
    suffixes.any(|suffix| {
        suffix.len() <= MAX_SUFFIX_LENGTH && suffix.chars().all(char::is_alphanumeric)
    })
}

impl Cell {
    fn has_same_function(&self, other: &Self) -> bool {
        let get_function = |output: &CellOutput| (output.name.clone(), output.table);
        self.inputs == other.inputs
            && self
                .outputs
                .iter()
                .map(get_function)
                .eq(other.outputs.iter().map(get_function))
    }
}

impl CellLibrary {
    /// The default cells: static CMOS, with area in transistors and delay in inverter delays.
    pub fn default_cmos() -> Arc<Self> {
        static CMOS: OnceLock<Arc<CellLibrary>> = OnceLock::new();
        let library = CMOS.get_or_init(|| {
            let embedded: EmbeddedCellLibrary =
                ron::from_str(include_str!("../../libraries/cmos.ron"))
                    .expect("the embedded cmos.ron is valid");
            Arc::new(embedded.into())
        });
        library.clone()
    }

    /// Adds `cell`. If `is_selectable`, registers or three-state drivers may be mapped to it.
    pub fn add_complex_cell(&mut self, cell: Arc<ComplexCell>, is_selectable: bool) {
        if is_selectable {
            self.storage_cells.extend(StorageCell::from_cell(&cell));
            self.three_state_cells
                .extend(ThreeStateCell::from_cell(&cell));
        }
        self.complex_cells.push(cell);
    }

    /// Adds the cells of `other`. A cell that this library has already, as from another corner, keeps its numbers.
    pub fn merge_cells(&mut self, mut other: Self) -> Result<(), CellConflictError> {
        for cell in other.cells.iter().chain(&other.dont_use_cells) {
            if self.has_cell(&cell.name)
                && !self
                    .find_cell(&cell.name)
                    .is_some_and(|known| known.has_same_function(cell))
            {
                return Err(CellConflictError(cell.name.clone()));
            }
        }
        for cell in &other.complex_cells {
            let has_same_pins = |known: &Arc<ComplexCell>| {
                known.inputs == cell.inputs && known.outputs == cell.outputs
            };
            if self.has_cell(&cell.name)
                && !self
                    .find_complex_cell(&cell.name)
                    .is_some_and(has_same_pins)
            {
                return Err(CellConflictError(cell.name.clone()));
            }
        }

        other.exclude_cells(|name| self.has_cell(name));
        other
            .dont_use_cells
            .retain(|cell| !self.has_cell(&cell.name));
        other
            .complex_cells
            .retain(|cell| !self.has_cell(&cell.name));
        self.cells.extend(other.cells);
        self.dont_use_cells.extend(other.dont_use_cells);
        self.complex_cells.extend(other.complex_cells);
        self.storage_cells.extend(other.storage_cells);
        self.three_state_cells.extend(other.three_state_cells);
        self.unsupported_cells.extend(other.unsupported_cells);
        self.power_pins.extend(other.power_pins);
        Ok(())
    }

    /// Keeps synthesis from selecting the cells whose names `filter` accepts. A netlist may still instantiate them.
    pub fn exclude_cells(&mut self, filter: impl Fn(&str) -> bool) {
        self.dont_use_cells
            .extend(self.cells.extract_if(.., |cell| filter(&cell.name)));
        self.storage_cells
            .retain(|storage| !filter(&storage.cell.name));
        self.three_state_cells
            .retain(|driver| !filter(&driver.cell.name));
    }

    pub fn has_cell(&self, name: &str) -> bool {
        self.find_cell(name).is_some() || self.find_complex_cell(name).is_some()
    }

    pub fn find_complex_cell(&self, name: &str) -> Option<&Arc<ComplexCell>> {
        self.complex_cells.iter().find(|cell| cell.name == name)
    }

    pub fn find_cell(&self, name: &str) -> Option<&Arc<Cell>> {
        self.cells
            .iter()
            .chain(&self.dont_use_cells)
            .find(|cell| cell.name == name)
    }
}

#[derive(Deserialize)]
#[serde(rename = "Cells")]
struct EmbeddedCellLibrary {
    name: Name,
    flip_flop_area: f64,
    cells: Vec<EmbeddedCell>,
}

#[derive(Deserialize)]
#[serde(rename = "ShippedCell")]
struct EmbeddedCell {
    name: Name,
    area: f64,
    inputs: Vec<Name>,
    /// The name, formula and delay of each output.
    outputs: Vec<(Name, String, f64)>,
}

impl EmbeddedCell {
    fn into_cell(self) -> Cell {
        let Self {
            name,
            area,
            inputs,
            outputs,
        } = self;
        let parse_output = |(name, formula, delay): (Name, String, f64)| CellOutput {
            name,
            table: FormulaParser::parse_truth_table(&formula, &inputs)
                .expect("the formulas in cmos.ron are valid"),
            delays: vec![delay; inputs.len()],
        };
        let outputs = outputs.into_iter().map(parse_output).collect();
        Cell {
            name,
            area,
            inputs,
            outputs,
        }
    }
}

impl From<EmbeddedCellLibrary> for CellLibrary {
    fn from(embedded: EmbeddedCellLibrary) -> Self {
        Self {
            name: embedded.name,
            flip_flop_area: embedded.flip_flop_area,
            cells: embedded
                .cells
                .into_iter()
                .map(|cell| Arc::new(cell.into_cell()))
                .collect(),
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aig::truth_table::VARIABLE_TABLES;

    #[test]
    fn default_full_adder_computes_carry_and_sum() {
        let [a, b, c, ..] = VARIABLE_TABLES;
        let library = CellLibrary::default_cmos();
        let full_adder = library.find_cell("FA").unwrap();
        let tables: Vec<u64> = full_adder
            .outputs
            .iter()
            .map(|output| output.table)
            .collect();
        assert_eq!(tables, [a & b | a & c | b & c, a ^ b ^ c]);
    }
}
