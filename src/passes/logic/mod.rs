//! Technology-independent logic optimization, and the cache of annealed netlists.

mod aig_passes;
mod mffc;
mod netlist_cache;
mod partition;
mod resynthesis;
mod rule_generation;
mod sat_resubstitution;
#[cfg(test)]
mod testing;

pub use aig_passes::{AigPass, DepthPolicy, GainPolicy, compute_canonical_order};
pub(crate) use aig_passes::{CONSERVATIVE_ROUND, FULL_ROUND, is_gain_expected};
pub use netlist_cache::{CacheLookupResult, extract_netlist_macrorules, find_cached_netlists};
pub(crate) use netlist_cache::{HintedAig, list_used_netlists};
pub use rule_generation::generate_npn_rules;
pub use sat_resubstitution::{AnnealingParams, DescentParams, anneal_netlist, run_descent};
pub use sat_resubstitution::{GateLibrary, GateNetlist, GatePassRecorder};
