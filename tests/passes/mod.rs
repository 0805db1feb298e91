//! Text-in, text-out tests of single passes.
//!
//! Each test parses a small circuit, runs one pass on it, has the checker accept the stage that the pass proposes, and
//! compares the checker's result with an expected text. `text.rs` defines that text.

mod aig_passes;
mod architecture_selection;
mod harness;
mod mapping;
mod netlist_cache;
mod recognition;
mod sat_resubstitution;
mod text;
mod transistor;
mod word_rewriting;
