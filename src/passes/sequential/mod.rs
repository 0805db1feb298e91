//! Searches on sequential circuits: register correspondence, bounded model checking and property-directed reachability.

mod bmc;
mod choices;
mod correspondence;
mod dual_rail;
mod pdr;
mod power_up;
mod refinement;
mod reset_guards;
mod simulation;
mod storage_model;
#[cfg(test)]
mod tests;

pub use refinement::find_refinement_evidence;
pub use reset_guards::{ResetGuard, find_reset_guards};
