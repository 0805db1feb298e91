//! The synthesis flow: the order of passes, the effort presets and the portfolio of alternative runs.
//!
//! `run.rs` is the order of passes, `portfolio.rs` lists the runs that compete, and `presets.rs` gives each pass its
//! parameters. Passes only propose stages: the result is the circuit that the checker builds from them.

mod context;
mod dont_cares;
mod dont_touch;
mod initial_values;
mod mapped_input;
mod netlist;
mod params;
mod pareto_front;
mod portfolio;
mod presets;
mod reset_guards;
mod result;
mod run;
mod script;
mod synthesis;
mod transistors;
mod word_level;

pub use crate::timing::Objective;
pub use context::SynthesisContext;
pub use initial_values::{find_reset_inputs, infer_reset_level, plan_power_up_reset};
pub use params::{Effort, InitialValuePolicy, SynthesisParams, SynthesisTarget};
pub use pareto_front::explore_pareto_front;
pub use result::{SynthesisError, SynthesisResult};
pub use synthesis::{optimize_netlist, synthesize_circuit, synthesize_with_precedent};
pub use transistors::synthesize_transistors;
