//! Decision procedures on and-inverter graphs: SAT, BDDs, SAT sweeping and combinational equivalence checking.

mod bdd;
mod combinational;
mod constrained;
mod result;
mod sat;
mod sat_sweeping;

pub use bdd::{Bdd, BddManager};
pub(crate) use bdd::{NodeBddMap, compute_variable_order};
pub(crate) use combinational::Miter;
pub use combinational::{CecResult, Mismatch, check_equivalence};
pub use constrained::ConstrainedMiter;
pub use result::SatResult;
pub use sat::SatSolver;
pub use sat_sweeping::SweptAig;
