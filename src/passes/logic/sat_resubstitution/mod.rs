//! Simulation-guided, SAT-based resubstitution (Lee, Riener, Mishchenko, Brayton and De Micheli,
//! "A simulation-guided paradigm for logic synthesis and verification", 2022), optionally with
//! simulated annealing.
//!
//! Each gate is re-expressed over nearby divisors, using satisfiability and observability don't
//! cares. Simulation signatures propose a candidate, and SAT either proves it or returns a
//! counterexample that refines the signatures. The gates are either AIG nodes or library cells with
//! their real area and delay.

mod annealing;
mod candidate;
mod cell_cover;
mod circuit_sat;
mod descent;
mod divisors;
mod evaluator;
mod gate;
mod gate_library;
mod miter;
mod netlist;
mod network;
mod odc_window;
mod params;
mod partition;
mod pass;
mod recorder;
mod sat_budget;
mod simulation;
mod templates;
#[cfg(test)]
mod tests;
mod timing;

pub use annealing::{AnnealingParams, anneal_netlist};
pub use descent::{DescentParams, run_descent};
pub use gate_library::GateLibrary;
pub use netlist::GateNetlist;
pub(crate) use params::{ResubParams, Temperature};
pub(crate) use partition::optimize_partitions;
pub(crate) use pass::SatResubstitution;
pub use recorder::GatePassRecorder;
