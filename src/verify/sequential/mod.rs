//! Refinement checking of circuits with state. An untrusted search submits an inductive invariant or a trace, and this
//! module checks it against its own model of the circuits.

mod certificate;
mod clocking;
mod refinement;
mod system;

pub use certificate::{Certificate, Evidence};
pub use refinement::EvidenceSource;
pub(super) use refinement::prove_refinement_by_evidence;
pub use system::{PowerUpValue, Trace, TransitionSystem, Unrolling};
