//! Adder extraction: finds the full adders, half adders and carry chains of an AIG, for block
//! recognition and for the algebraic prover, which checks them as claims.

mod bit_adder;
mod budget;
mod carry_recovery;
mod carry_tracer;
mod claims;
mod network;

pub(super) use budget::CarryTraceBudget;
pub use claims::find_adder_claims;
pub(super) use network::AdderNetwork;
