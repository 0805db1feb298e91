//! The searches that the prover calls for claims which it cannot find by itself.

use super::adder_extraction::find_adder_claims;
use crate::passes::dont_care::choose_dont_cares;
use crate::passes::sequential::find_refinement_evidence;
use crate::verify::ProofSearch;

/// The searches of every job. The checker verifies whatever they return.
pub const PROOF_SEARCH: ProofSearch = ProofSearch {
    find_adders: find_adder_claims,
    find_evidence: find_refinement_evidence,
    choose_dont_cares,
};
