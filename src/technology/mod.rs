//! Cell libraries: the functions, areas and delays of the cells that technology mapping targets.

mod complex;
mod formula;
mod glue_cells;
mod library;
mod pin_roles;

pub use complex::{
    CellLogic, CellPin, CellSources, CellState, ComplexCell, OutputFunction, StateLogic,
};
pub use formula::{FormulaError, FormulaParser};
pub use glue_cells::{CHAIN_INPUT_TABLE, CellChain, ChainLink, SelectPolarity};
pub use library::{
    Cell, CellConflictError, CellLibrary, CellOutput, SUPPLY_PIN_NAMES, is_supply_name,
};
pub use pin_roles::{PinPolarity, STATE_TABLE, StorageCell, ThreeStateCell};
