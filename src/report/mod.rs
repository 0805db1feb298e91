//! Explains a derivation to the user: the effect of each stage, and the origin of each block and gate.

mod changed_gates;
mod derivation_summary;
mod origins;
mod snapshot;
mod sources;

pub use derivation_summary::{CostMetric, SummaryEntry, summarize_derivation};
pub use origins::{OriginMap, propagate_origins, trace_origins};
pub use sources::{SourceLocation, trace_source_locations};
