//! The search limits and the acceptance criterion of SAT-based resubstitution.

/// The limits of the search at each gate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ResubParams {
    pub max_divisors: usize,
    /// The size limit of the window of transitive fanouts that yields observability don't cares.
    pub max_window_nodes: usize,
    /// How many times the search is repeated after a counterexample.
    pub max_retries: usize,
    /// The fraction of the maximum SAT limits that remains however many queries are undecided.
    pub min_budget_fraction: f32,
    /// The budget per gate for SAT queries and resimulation, in work units. In a deep netlist, one
    /// counterexample may cause the resimulation of every gate.
    pub sat_work_per_gate: u64,
}

impl ResubParams {
    /// Small windows and budgets, for fast passes.
    pub const NORMAL: Self = Self {
        max_divisors: 60,
        max_window_nodes: 12,
        max_retries: 2,
        min_budget_fraction: 0.001,
        sat_work_per_gate: 350,
    };
    /// Large windows and budgets, for annealing.
    pub const DEEP: Self = Self {
        max_divisors: 300,
        max_window_nodes: 100,
        max_retries: 3,
        min_budget_fraction: 0.01,
        sat_work_per_gate: 5000,
    };
}

/// Which candidates are accepted, by their change in area.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Temperature {
    /// Only candidates that reduce the area.
    Greedy,
    /// The Metropolis criterion at this temperature, in area units: candidates that do not increase
    /// the area, and the others with probability `exp(-increase / temperature)`.
    Annealing(f32),
}
