//! The untrusted searches that a prover is given.

use super::adder_claims::AdderSource;
use super::sequential::EvidenceSource;
use crate::ir::{Bit, Circuit};

/// Searches whose results the prover checks. A faulty one can leave a verdict undecided, but cannot make it wrong.
#[derive(Clone, Copy, Debug)]
pub struct ProofSearch {
    /// Finds the adders of multipliers that are made of gates.
    pub find_adders: AdderSource,
    /// Finds an invariant or a trace for circuits whose registers do not pair up.
    pub find_evidence: EvidenceSource,
    /// Chooses a net for each don't-care bit of a circuit, as synthesis would.
    pub choose_dont_cares: fn(&Circuit) -> Vec<Bit>,
}
