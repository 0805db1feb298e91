//! Cycle-based and switch-level simulation.

mod cycle_simulator;
mod stimulus;
mod switch_simulator;
mod trace;
mod voltage;

pub use cycle_simulator::{SimulationSetup, Simulator};
pub use trace::{
    MAX_TABLE_INPUTS, SimulationTrace, TraceError, format_word, format_word_truncated, parse_word,
};
pub use voltage::Voltage;
