//! Equivalence queries that hold only under hypotheses, as in the step of an induction.

use super::combinational::SWEEP_CONFLICT_LIMIT;
use super::result::SatResult;
use super::sat::SatSolver;
use super::sat_sweeping::SweptAig;
use crate::aig::{Aig, Lit};
use crate::base::JobControl;

/// Pairs of literals to compare, given that the literals of each hypothesis are equal.
pub struct ConstrainedMiter<'a> {
    /// Has the inputs of the original graph. Its outputs are the two literals of each pair, and then of each hypothesis.
    aig: Aig,
    pair_count: usize,
    solver: SatSolver,
    control: &'a JobControl,
}

impl<'a> ConstrainedMiter<'a> {
    pub fn new(
        aig: &Aig,
        pairs: &[(Lit, Lit)],
        hypotheses: &[(Lit, Lit)],
        control: &'a JobControl,
    ) -> Self {
        // An identical pair needs no cone.
        let to_roots = |(a, b): &(Lit, Lit)| if a == b { [Lit::FALSE; 2] } else { [*a, *b] };
        let roots: Vec<Lit> = pairs.iter().chain(hypotheses).flat_map(to_roots).collect();
        let mut miter = Self {
            aig: aig.extract_cones(&roots),
            pair_count: pairs.len(),
            solver: SatSolver::default(),
            control,
        };
        miter.restart_solver();
        miter
    }

    /// Merges the nodes that are equivalent without the hypotheses, which pays if many pairs are equal.
    pub fn into_swept(mut self) -> Self {
        self.aig = SweptAig::from_aig(&self.aig, SWEEP_CONFLICT_LIMIT, self.control).aig;
        self.restart_solver();
        self
    }

    fn restart_solver(&mut self) {
        self.solver = SatSolver::from_control(self.control);
        for hypothesis in self.aig.outputs[2 * self.pair_count..].chunks(2) {
            if hypothesis[0] != hypothesis[1] {
                self.solver
                    .assume_equal(&self.aig, hypothesis[0], hypothesis[1]);
            }
        }
    }

    /// Searches for inputs that satisfy the hypotheses and on which the pair at `index` differs. An input that does not
    /// matter is `None`.
    pub fn solve_pair(
        &mut self,
        index: usize,
        conflict_limit: u32,
    ) -> SatResult<Vec<Option<bool>>> {
        let [a, b] = [0, 1].map(|side| self.aig.outputs[2 * index + side]);
        if a == b {
            return SatResult::Unsat;
        }
        if self.control.should_stop() {
            return SatResult::Unknown;
        }
        if self.solver.should_recycle() {
            self.restart_solver();
        }
        match self.solver.solve_miter(&self.aig, a, b, conflict_limit) {
            SatResult::Unsat => {
                // A proved pair is a lemma for the later ones.
                self.solver.assume_equal(&self.aig, a, b);
                SatResult::Unsat
            }
            SatResult::Sat(()) => SatResult::Sat(self.solver.get_model(&self.aig)),
            SatResult::Unknown => SatResult::Unknown,
        }
    }

    /// Returns whether every pair is proved, each within `conflict_limit`.
    pub fn prove_all_pairs(mut self, conflict_limit: u32) -> bool {
        (0..self.pair_count).all(|index| self.solve_pair(index, conflict_limit) == SatResult::Unsat)
    }
}
