//! Chooses values for the `x` that a source assigns.

mod mux_arms;
mod two_level;

pub use mux_arms::choose_dont_cares;
pub use two_level::minimize_selections;
