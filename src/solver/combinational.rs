//! Combinational equivalence checking (CEC) of pairs of literals in one AIG: exhaustive or random simulation first,
//! then SAT sweeping, then SAT on each remaining pair.

use super::result::SatResult;
use super::sat::SatSolver;
use super::sat_sweeping::SweptAig;
use crate::aig::truth_table::{get_variable_word, word_count};
use crate::aig::{Aig, Lit, PatternGenerator};
use crate::base::JobControl;

/// The most word operations (truth-table words times nodes) for which exhaustive simulation is used instead of SAT.
const MAX_EXHAUSTIVE_WORK: usize = 1 << 22;
/// The largest support for which the work of exhaustive simulation is computed, so that the product cannot overflow.
const MAX_EXHAUSTIVE_INPUTS: usize = 31;
/// The number of 64-pattern rounds of random simulation, which finds easy counterexamples before SAT runs.
const RANDOM_ROUNDS: usize = 8;
/// The conflict limit of each SAT sweeping query. It is low because merging an internal node is optional.
pub(super) const SWEEP_CONFLICT_LIMIT: u32 = 1000;
/// The conflict limit of a SAT call once the budget is exhausted, so that easy pairs can still yield a counterexample.
const MIN_CONFLICTS_PER_CALL: u32 = 100;
/// The largest conflict limit of one SAT call.
const MAX_CONFLICTS_PER_CALL: u32 = 10_000;

/// A counterexample to the equivalence of a list of pairs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch<I = Vec<bool>> {
    /// The index of a pair whose literals differ.
    pub pair_index: usize,
    /// The input values on which they differ.
    pub inputs: I,
}

/// `Unsat` if the two literals of every pair are equivalent.
pub type CecResult = SatResult<Mismatch>;

/// Checks whether the two literals of every pair are equivalent. `conflict_limit` is the SAT budget that is shared by
/// the pairs that SAT sweeping does not merge.
pub fn check_equivalence(
    aig: &Aig,
    pairs: &[(Lit, Lit)],
    conflict_limit: u32,
    control: &JobControl,
) -> CecResult {
    let miter = Miter::new(aig, pairs);
    miter
        .check_by_simulation()
        .unwrap_or_else(|| miter.check_by_sat(conflict_limit, control))
}

/// The logic cones of the pairs whose literals are not structurally identical.
pub(crate) struct Miter {
    /// Has two consecutive outputs for each unresolved pair.
    aig: Aig,
    /// The index of each unresolved pair in the caller's list.
    unresolved_pairs: Vec<usize>,
}

impl Miter {
    pub fn new(aig: &Aig, pairs: &[(Lit, Lit)]) -> Self {
        let unresolved_pairs: Vec<usize> = (0..pairs.len())
            .filter(|index| pairs[*index].0 != pairs[*index].1)
            .collect();
        let outputs: Vec<Lit> = unresolved_pairs
            .iter()
            .flat_map(|index| [pairs[*index].0, pairs[*index].1])
            .collect();
        Self {
            aig: aig.extract_cones(&outputs),
            unresolved_pairs,
        }
    }

    /// The index and the two outputs of each unresolved pair in `aig`, which is `self.aig` or a swept copy of it.
    fn iter_pairs<'a>(&'a self, aig: &'a Aig) -> impl Iterator<Item = (usize, &'a [Lit])> {
        self.unresolved_pairs
            .iter()
            .copied()
            .zip(aig.outputs.chunks(2))
    }

    /// Returns a result if simulation finds a counterexample or is exhaustive, and `None` otherwise.
    pub fn check_by_simulation(&self) -> Option<CecResult> {
        if self.unresolved_pairs.is_empty() {
            return Some(CecResult::Unsat);
        }

        let fanout_counts = self.aig.count_fanouts();
        let inputs = self.aig.inputs();
        let support: Vec<usize> = (0..inputs.len())
            .filter(|input| fanout_counts[inputs[*input].index()] > 0)
            .collect();
        if support.len() <= MAX_EXHAUSTIVE_INPUTS
            && word_count(support.len()) * self.aig.node_count() <= MAX_EXHAUSTIVE_WORK
        {
            return Some(self.simulate_exhaustively(&support));
        }

        let mut patterns = PatternGenerator::new(0);
        (0..RANDOM_ROUNDS).find_map(|_| self.find_mismatch(&patterns.generate_words(inputs.len())))
    }

    /// Simulates every assignment of the inputs whose indices are in `support`, with the other inputs at 0.
    fn simulate_exhaustively(&self, support: &[usize]) -> CecResult {
        let mut input_words = vec![0; self.aig.inputs().len()];
        for word_index in 0..word_count(support.len()) {
            for (variable, input) in support.iter().enumerate() {
                input_words[*input] = get_variable_word(variable, word_index);
            }
            if let Some(mismatch) = self.find_mismatch(&input_words) {
                return mismatch;
            }
        }
        CecResult::Unsat
    }

    /// Simulates 64 patterns, and returns a counterexample for the first pair that differs on one of them.
    fn find_mismatch(&self, input_words: &[u64]) -> Option<CecResult> {
        let values = self.aig.simulate_words(input_words);
        for (index, pair) in self.iter_pairs(&self.aig) {
            let difference = pair[0].get_word(&values) ^ pair[1].get_word(&values);
            if difference != 0 {
                let pattern = PatternGenerator::extract_pattern(
                    &values,
                    self.aig.inputs(),
                    difference.trailing_zeros(),
                );
                return Some(CecResult::Sat(Mismatch {
                    pair_index: index,
                    inputs: pattern,
                }));
            }
        }
        None
    }

    /// Runs SAT sweeping, and then solves the pairs that it did not merge, with a shared budget of `conflict_limit`.
    pub fn check_by_sat(&self, conflict_limit: u32, control: &JobControl) -> CecResult {
        let sweep_limit = SWEEP_CONFLICT_LIMIT.min(conflict_limit);
        let swept = SweptAig::from_aig(&self.aig, sweep_limit, control).aig;

        let mut solver = SatSolver::from_control(control);
        let mut remaining_conflicts = conflict_limit;
        let mut result = CecResult::Unsat;
        for (index, pair) in self.iter_pairs(&swept) {
            if pair[0] == pair[1] {
                continue;
            }
            loop {
                if control.should_stop() {
                    return CecResult::Unknown;
                }
                let call_limit =
                    remaining_conflicts.clamp(MIN_CONFLICTS_PER_CALL, MAX_CONFLICTS_PER_CALL);
                match solver.solve_miter(&swept, pair[0], pair[1], call_limit) {
                    SatResult::Unsat => break,
                    SatResult::Sat(()) => {
                        let model = solver.get_model(&swept);
                        let pattern = model.iter().map(|value| *value == Some(true)).collect();
                        return CecResult::Sat(Mismatch {
                            pair_index: index,
                            inputs: pattern,
                        });
                    }
                    SatResult::Unknown if remaining_conflicts > MAX_CONFLICTS_PER_CALL => {
                        remaining_conflicts -= MAX_CONFLICTS_PER_CALL;
                    }
                    SatResult::Unknown => {
                        remaining_conflicts = 0;
                        result = CecResult::Unknown;
                        break;
                    }
                }
            }
        }
        result
    }
}
