//! Effort limits for carry tracing.

/// The constant part of the default carry-tracing step budget, which covers small graphs.
const BASE_STEPS: usize = 2_000_000;
/// The part of the default step budget that grows with the node count.
const STEPS_PER_NODE: usize = 1000;
/// The default bound on SAT queries times nodes, since a query takes time linear in the graph.
const MAX_SAT_WORK: usize = 800_000;
/// The default cap on SAT queries, which applies to small graphs.
const MAX_SAT_QUERIES: usize = 400;

/// Bounds the effort of tracing carry chains.
#[derive(Clone, Copy)]
pub struct CarryTraceBudget {
    /// The search steps. One step is about one signature lookup.
    pub steps: usize,
    /// The SAT queries, each of which takes time proportional to the size of the graph.
    pub sat_queries: usize,
}

impl CarryTraceBudget {
    pub fn from_node_count(node_count: usize) -> Self {
        Self {
            steps: BASE_STEPS + STEPS_PER_NODE * node_count,
            sat_queries: (MAX_SAT_WORK / node_count).min(MAX_SAT_QUERIES),
        }
    }
}
