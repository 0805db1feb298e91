//! Transistor-level synthesis, after Argo-V (Acosta and Huhns).
//!
//! Registers are converted to latches, the combinational logic is mapped to cells, and each cell and latch is then
//! replaced by a transistor network derived from the grammar's transistor rules. Pass-transistor networks compete
//! with static CMOS gates; the objective is the transistor count.

mod error;
mod expansion;
mod inputs;
mod latches;
mod network;
mod network_library;
mod network_match;
mod plan;
mod wiring;

pub use error::TransistorError;
pub(crate) use inputs::resolve_input_bits;
pub use latches::convert_to_latches;
pub use network_library::NetworkLibrary;
pub use network_match::LogicStyle;
pub use plan::build_derivation_plan;
pub use wiring::build_wiring;
