//! A cache of annealing results, stored as macrorules that pair an original with an optimized AIG.
//!
//! Where a later netlist contains the original AIG, the optimized AIG replaces it. Where it
//! contains a slightly modified version, the optimized AIG is first corrected by engineering change
//! order (ECO) patches.

mod cones;
mod cube_learning;
mod eco_miter;
mod eco_patch;
mod extraction;
mod hinted_aig;
mod lookup;
mod patch_site;
mod pin_names;
mod serialization;
mod subgraph_match;
#[cfg(test)]
mod tests;

pub use extraction::extract_netlist_macrorules;
pub(crate) use hinted_aig::HintedAig;
pub(crate) use lookup::list_used_netlists;
pub use lookup::{CacheLookupResult, find_cached_netlists};
