//! Local AIG optimization: balancing, cut rewriting and resubstitution. Each pass returns its
//! replacements as steps over small cuts, which the derivation checker verifies.

mod balance;
mod canonical_order;
mod cut_rewriting;
mod editor;
mod params;
mod partition;
mod pass;
mod resubstitution;
mod sampling;
mod sop_balancing;
mod window;

pub use canonical_order::compute_canonical_order;
pub use params::{DepthPolicy, GainPolicy};
pub use pass::AigPass;
pub(crate) use pass::{CONSERVATIVE_ROUND, FULL_ROUND};
pub(crate) use sampling::is_gain_expected;
