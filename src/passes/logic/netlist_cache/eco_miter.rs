//! The SAT queries of ECO patching, which share one conflict budget.

use itertools::Itertools;

use crate::aig::{Aig, Lit};
use crate::solver::{SatResult, SatSolver};

/// The conflict budget per gate of the target. It keeps patching below half the time of optimizing
/// the target from scratch.
const CONFLICTS_PER_GATE: u32 = 2;
/// Added to the gate count in the conflict budget, so that small targets get a useful budget.
const GATE_COUNT_OFFSET: u32 = 500;
/// The conflict limit of the first solver call of a query. Each call is charged its full limit, so
/// the limit starts small and grows by half per call.
const INITIAL_CONFLICT_LIMIT: u32 = 8;
/// One query may use the remaining budget divided by this, so a hard query cannot starve the rest.
const QUERY_BUDGET_DIVISOR: u32 = 4;
/// The simulation for each query is charged as one conflict per this many nodes.
const SIMULATED_NODES_PER_CONFLICT: u32 = 60;

/// A satisfying assignment has the value of each input, or `None` for a don't care.
pub(super) type EcoSatResult = SatResult<Vec<Option<bool>>>;

pub(super) struct EcoMiter {
    /// The target, both sides of the cache entry, and the logic of all queries, over shared inputs.
    pub aig: Aig,
    /// The outputs of the target.
    expected: Vec<Lit>,
    /// Each output of the cache entry, original and optimized. Their equivalence is assumed,
    /// because proving it again would dominate the run time.
    equivalent_pairs: Vec<[Lit; 2]>,
    solver: SatSolver,
    /// For each output, whether `solver` has the equivalence of its pair.
    is_asserted: Vec<bool>,
    remaining_conflicts: u32,
    /// The cost of the simulation for one query, in conflicts.
    query_overhead: u32,
}

impl EcoMiter {
    /// `original` and `optimized` are equivalent, with the same inputs and outputs as `target`.
    pub fn new(target: &Aig, original: &Aig, optimized: &Aig) -> Self {
        let mut aig = target.clone();
        let inputs = aig
            .inputs()
            .iter()
            .map(|input| input.to_lit())
            .collect_vec();
        let original_outputs = aig.instantiate_aig(original, &inputs);
        let optimized_outputs = aig.instantiate_aig(optimized, &inputs);
        Self {
            aig,
            expected: target.outputs.clone(),
            equivalent_pairs: original_outputs
                .into_iter()
                .zip(optimized_outputs)
                .map(Into::into)
                .collect(),
            solver: SatSolver::default(),
            is_asserted: vec![false; target.outputs.len()],
            remaining_conflicts: CONFLICTS_PER_GATE
                * (target.gate_count() as u32 + GATE_COUNT_OFFSET),
            query_overhead: optimized.node_count() as u32 / SIMULATED_NODES_PER_CONFLICT,
        }
    }

    /// For each output, whether its cone in the target differs structurally from the original.
    pub fn iter_changed_flags(&self) -> impl Iterator<Item = bool> {
        self.equivalent_pairs
            .iter()
            .zip(&self.expected)
            .map(|([original, _], expected)| original != expected)
    }

    pub fn is_budget_exhausted(&self) -> bool {
        self.remaining_conflicts == 0
    }

    /// Copies `source` onto the inputs of the miter. Returns the miter literal of each of its
    /// nodes.
    pub fn import_aig(&mut self, source: &Aig) -> Vec<Lit> {
        let inputs = self
            .aig
            .inputs()
            .iter()
            .map(|input| input.to_lit())
            .collect_vec();
        self.aig.append_aig(source, &inputs)
    }

    /// Discards the clauses of earlier queries, which would slow down later ones.
    pub fn reset_solver(&mut self) {
        self.solver = SatSolver::default();
        self.is_asserted.fill(false);
    }

    /// Returns a literal that is true where `actual` differs from output `output_index` of the
    /// target.
    pub fn create_mismatch(&mut self, output_index: usize, actual: Lit) -> Lit {
        let [original, optimized] = self.equivalent_pairs[output_index];
        let expected = self.expected[output_index];
        if actual == optimized {
            // The equivalent original shares most of its structure with the target.
            return self.aig.create_xor(original, expected);
        }

        if !self.is_asserted[output_index] {
            self.is_asserted[output_index] = true;
            self.solver.assume_equal(&self.aig, original, optimized);
        }
        self.aig.create_xor(actual, expected)
    }

    /// Decides whether all `assumptions` can be true, and charges the cost to the conflict budget.
    pub fn solve_conjunction(&mut self, assumptions: &[Lit]) -> EcoSatResult {
        let query_budget = self.remaining_conflicts.div_ceil(QUERY_BUDGET_DIVISOR);
        let reserved_conflicts = self.remaining_conflicts - query_budget;
        self.remaining_conflicts = self.remaining_conflicts.saturating_sub(self.query_overhead);

        let mut conflict_limit = INITIAL_CONFLICT_LIMIT;
        while self.remaining_conflicts > reserved_conflicts {
            self.remaining_conflicts = self.remaining_conflicts.saturating_sub(conflict_limit);
            match self
                .solver
                .solve_assuming(&self.aig, assumptions, conflict_limit)
            {
                SatResult::Unsat => return EcoSatResult::Unsat,
                SatResult::Sat(()) => {
                    return EcoSatResult::Sat(self.solver.get_model(&self.aig));
                }
                SatResult::Unknown => conflict_limit += conflict_limit / 2,
            }
        }
        EcoSatResult::Unknown
    }
}
