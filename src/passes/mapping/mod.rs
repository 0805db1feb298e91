//! Technology mapping: covers an AIG with library cells.
//!
//! The method is cut-based Boolean matching in both phases of every node, followed by area recovery with area flow
//! and exact area, as in ABC's `map` (Chatterjee, Mishchenko, Brayton, Wang and Kam, 2005). Two-output cells, such as
//! full adders, are chosen by simulated annealing, and Lagrange multipliers distribute slack along each path.

mod boundary_binding;
mod cell_table;
mod cover_extraction;
mod cut_matching;
mod lagrange_multipliers;
mod mapper;
mod params;
mod schedule;
mod state;

pub use boundary_binding::{NoCellError, bind_boundary_elements};
pub use cell_table::{CellTable, IncompleteLibraryError};
pub use cover_extraction::MappingResult;
pub(super) use cover_extraction::{create_inverter_instance, create_tie_instance};
pub use params::MappingParams;
pub(crate) use schedule::map_aig_with_hints;
pub use schedule::{compute_min_delay, map_aig};
