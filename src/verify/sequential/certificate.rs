//! Checks the evidence that a search submits about a transition system. Nothing in it is trusted.

use super::system::{PowerUpValue, Trace, TransitionSystem, UnrolledStep, Unrolling};
use crate::aig::{Aig, Lit};
use crate::base::JobControl;
use crate::solver::{CecResult, ConstrainedMiter, SatResult, SatSolver, check_equivalence};

/// A k-inductive invariant that implies the property, with the specification's power-up state under which it holds.
#[derive(Clone, Debug)]
pub struct Certificate {
    /// The values of the specification's don't-cares. If present, the other fields refer to the system that
    /// [`TransitionSystem::resolve_choices`] returns.
    pub choices: Option<Aig>,
    /// For each state bit, its power-up value if it is selectable. See [`Unrolling::from_reset`].
    pub selections: Vec<Lit>,
    /// The number of consecutive steps in which the invariant is assumed: the k of k-induction.
    pub depth: usize,
    /// For each node of the system, an earlier literal that always equals it, or else its own literal.
    pub representatives: Vec<Lit>,
    /// Disjunctions of the system's literals that always hold.
    pub clauses: Vec<Vec<Lit>>,
}

/// What a search submits about the property of a system.
pub enum Evidence {
    Certificate(Certificate),
    Trace(Trace),
}

/// The point at which a trace of the implementation stops being a trace of the specification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceMismatch {
    pub step_index: usize,
    pub output_index: usize,
}

impl Certificate {
    /// Returns whether the certificate proves the property of `system`, by k-induction (Sheeran, Singh and Stålmarck,
    /// 2000). Each SAT query gets `conflict_limit` conflicts.
    pub fn proves_property(
        &self,
        system: &TransitionSystem,
        conflict_limit: u32,
        control: &JobControl,
    ) -> bool {
        let resolved = (self.choices.as_ref()).and_then(|choices| system.resolve_choices(choices));
        let system = resolved.as_ref().unwrap_or(system);
        let mut lits = self.selections.iter().chain(self.clauses.iter().flatten());
        let is_well_formed = self.depth > 0
            && self.selections.len() == system.power_up.len()
            && lits.all(|lit| lit.node().index() < system.aig.node_count());
        is_well_formed
            && self.check_base_case(system, conflict_limit, control)
            && self.check_inductive_step(system, conflict_limit, control)
    }

    fn check_base_case(
        &self,
        system: &TransitionSystem,
        conflict_limit: u32,
        control: &JobControl,
    ) -> bool {
        let mut unrolling = Unrolling::from_reset(system, &self.selections);
        let mut obligations = Vec::new();
        for _ in 0..self.depth {
            let step = unrolling.append_step(&self.representatives);
            obligations.extend(&step.merged_states);
            obligations.extend(self.list_gate_claims(&mut unrolling.aig, &step));
            obligations.extend(system.iter_obligations().map(|pair| step.map_pair(pair)));
        }
        check_equivalence(&unrolling.aig, &obligations, conflict_limit, control) == CecResult::Unsat
    }

    fn check_inductive_step(
        &self,
        system: &TransitionSystem,
        conflict_limit: u32,
        control: &JobControl,
    ) -> bool {
        let mut unrolling = Unrolling::from_any_state(system);
        let mut hypotheses = Vec::new();
        for index in 0..self.depth {
            let step = unrolling.append_step(&self.representatives);
            // Nothing reads the merged bits of the first state, so merging them is the whole hypothesis.
            if index > 0 {
                hypotheses.extend(&step.merged_states);
            }
            hypotheses.extend(self.list_gate_claims(&mut unrolling.aig, &step));
        }
        let step = unrolling.append_step(&self.representatives);
        let mut obligations = step.merged_states.clone();
        obligations.extend(self.list_gate_claims(&mut unrolling.aig, &step));
        obligations.extend(system.iter_obligations().map(|pair| step.map_pair(pair)));

        let aig = &unrolling.aig;
        if hypotheses.is_empty() {
            return check_equivalence(aig, &obligations, conflict_limit, control)
                == CecResult::Unsat;
        }
        ConstrainedMiter::new(aig, &obligations, &hypotheses, control)
            .into_swept()
            .prove_all_pairs(conflict_limit)
    }

    /// Returns the invariant's claims about the gates and clauses of `step`, as pairs of equal literals of `aig`.
    fn list_gate_claims(&self, aig: &mut Aig, step: &UnrolledStep) -> Vec<(Lit, Lit)> {
        let mut claims = step.merged_gates.clone();
        for clause in &self.clauses {
            let lits: Vec<Lit> = clause
                .iter()
                .map(|lit| lit.map_through(&step.node_map))
                .collect();
            claims.push((aig.create_nary_or(&lits), Lit::TRUE));
        }
        claims
    }
}

impl Trace {
    /// Returns the first output that the specification cannot match under any power-up state and don't-care values, if there is one.
    pub fn find_mismatch(
        &self,
        system: &TransitionSystem,
        conflict_limit: u32,
        control: &JobControl,
    ) -> Option<TraceMismatch> {
        if !self.is_execution_of(system) {
            return None;
        }
        let mut aig = Aig::new();
        let mut power_up = Vec::with_capacity(self.power_up.len());
        for (kind, value) in system.power_up.iter().zip(&self.power_up) {
            power_up.push(match kind {
                PowerUpValue::Known(known) => Lit::from_bool(*known),
                PowerUpValue::Arbitrary => Lit::from_bool(*value),
                PowerUpValue::Selectable => aig.add_input(),
            });
        }
        let mut unrolling = Unrolling::new(system, aig, power_up);
        // Its clauses say that every output so far has matched.
        let mut solver = SatSolver::from_control(control);
        for (step_index, inputs) in self.inputs.iter().enumerate() {
            let mut lits: Vec<Lit> = inputs.iter().copied().map(Lit::from_bool).collect();
            lits[system.choice_inputs.clone()].fill_with(|| unrolling.aig.add_input());
            let step = unrolling.append_step_on(lits, &[]);
            let aig = &unrolling.aig;
            let is_settled = system.is_settled.map_through(&step.node_map);
            if solver.solve_miter(aig, is_settled, Lit::TRUE, conflict_limit) != SatResult::Unsat {
                return None;
            }
            if step_index < system.reset_steps.len() {
                continue;
            }
            for (output_index, pair) in system.output_pairs.iter().enumerate() {
                let (expected, actual) = step.map_pair(*pair);
                if expected == actual {
                    continue;
                }
                solver.assume_equal(aig, expected, actual);
                match solver.solve_assuming(aig, &[], conflict_limit) {
                    SatResult::Sat(()) => {}
                    SatResult::Unsat => {
                        return Some(TraceMismatch {
                            step_index,
                            output_index,
                        });
                    }
                    SatResult::Unknown => return None,
                }
            }
        }
        None
    }

    /// Returns whether the trace has the dimensions of `system`, and obeys its reset steps.
    fn is_execution_of(&self, system: &TransitionSystem) -> bool {
        let obeys_reset =
            system
                .reset_steps
                .iter()
                .zip(&self.inputs)
                .all(|(forced_inputs, inputs)| {
                    forced_inputs
                        .iter()
                        .zip(inputs)
                        .all(|(forced, value)| forced.is_none_or(|forced| forced == *value))
                });
        obeys_reset
            && self.power_up.len() == system.power_up.len()
            && self
                .inputs
                .iter()
                .all(|inputs| inputs.len() == system.input_count)
    }
}
