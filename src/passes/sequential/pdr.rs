//! Property-directed reachability (Bradley, 2011; Eén, Mishchenko and Brayton, 2011).
//!
//! Frame `i` over-approximates the states that are reachable in at most `i` steps. A cube is stored in the last frame
//! that excludes it. When a frame stores no cube, it equals the next one and is an inductive invariant.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::aig::Lit;
use crate::base::JobControl;
use crate::solver::{SatResult, SatSolver};
use crate::verify::{Trace, TransitionSystem, Unrolling};

/// The conflict limit of one query. Typical queries need fewer than a hundred, and one past this limit ends the search.
const QUERY_CONFLICT_LIMIT: u32 = 20_000;
/// Generalization gives up on a cube after failing to drop this many literals in a row.
const MAX_FAILED_DROPS: usize = 24;

/// Why the search ended without an invariant.
pub(super) enum PdrFailure {
    Violation(Trace),
    OutOfBudget,
}

/// A state bit, or its complement, in the system and on both sides of the transition.
#[derive(Clone, Copy, PartialEq, Eq)]
struct StateLiteral {
    system: Lit,
    current: Lit,
    next: Lit,
}

type Cube = Vec<StateLiteral>;

/// States from which the property can be violated.
struct ProofObligation {
    cube: Cube,
    /// The primary inputs that take each state of `cube` into its successor, or to the violation if there is none.
    inputs: Vec<bool>,
    successor: Option<usize>,
}

struct Frame {
    /// The assumption that enables the clauses of this frame.
    activation: Lit,
    blocked_cubes: Vec<Cube>,
}

pub(super) struct Pdr<'a> {
    /// The reset steps, and one step from an unconstrained state.
    unrolling: Unrolling<'a>,
    solver: SatSolver,
    /// The positive literal of each state bit that no equivalence has merged.
    state_bits: Vec<StateLiteral>,
    is_violated: Lit,
    /// Frame 0 is exactly the states after reset.
    frames: Vec<Frame>,
    remaining_queries: usize,
    control: &'a JobControl,
}

impl<'a> Pdr<'a> {
    /// The equivalences in `representatives`, which has a literal for each node, must be invariant.
    pub fn new(
        system: &'a TransitionSystem,
        selections: &[Lit],
        representatives: &[Lit],
        query_limit: usize,
        control: &'a JobControl,
    ) -> Self {
        let mut unrolling = Unrolling::from_reset(system, selections);
        let current_state = unrolling.aig.add_inputs(unrolling.state.len());
        let initial_state = std::mem::replace(&mut unrolling.state, current_state.clone());
        let step = unrolling.append_step(representatives);

        let aig = &mut unrolling.aig;
        let mut differences = Vec::new();
        for pair in system.iter_obligations() {
            let (first, second) = step.map_pair(pair);
            differences.push(aig.create_xor(first, second));
        }
        let is_violated = aig.create_nary_or(&differences);
        let is_initial = aig.add_input();

        let mut solver = SatSolver::from_control(control);
        for (first, second) in &step.merged_gates {
            solver.assume_equal(aig, *first, *second);
        }
        let mut state_bits = Vec::new();
        for (index, lit) in system.list_state_lits().into_iter().enumerate() {
            if representatives[lit.node().index()] == lit {
                let current = current_state[index];
                solver.add_clause(aig, &[!is_initial, current, !initial_state[index]]);
                solver.add_clause(aig, &[!is_initial, !current, initial_state[index]]);
                state_bits.push(StateLiteral {
                    system: lit,
                    current,
                    next: unrolling.state[index],
                });
            }
        }
        let frames = vec![Frame {
            activation: is_initial,
            blocked_cubes: Vec::new(),
        }];
        Self {
            unrolling,
            solver,
            state_bits,
            is_violated,
            frames,
            remaining_queries: query_limit,
            control,
        }
    }

    /// Returns clauses over the system's state that, with the equivalences, are inductive and imply the property.
    pub fn find_invariant(mut self) -> Result<Vec<Vec<Lit>>, PdrFailure> {
        loop {
            let last_level = self.frames.len() - 1;
            while self.solve_in_frame(last_level, &[self.is_violated], &[])? {
                let obligation = self.lift_model(&[self.is_violated], None)?;
                self.block_obligation(obligation)?;
            }
            let activation = self.unrolling.aig.add_input();
            self.frames.push(Frame {
                activation,
                blocked_cubes: Vec::new(),
            });

            for level in 1..=last_level {
                for cube in std::mem::take(&mut self.frames[level].blocked_cubes) {
                    match self.find_inductive_core(&cube, level + 1)? {
                        Some(_) => self.add_blocked_cube(cube, level + 1),
                        None => self.frames[level].blocked_cubes.push(cube),
                    }
                }
                if self.frames[level].blocked_cubes.is_empty() {
                    let cubes = self.frames[level..]
                        .iter()
                        .flat_map(|frame| &frame.blocked_cubes);
                    return Ok(cubes
                        .map(|cube| cube.iter().map(|literal| !literal.system).collect())
                        .collect());
                }
            }
        }
    }

    /// Excludes the states of `root` from the last frame, after recursively excluding their predecessors.
    fn block_obligation(&mut self, root: ProofObligation) -> Result<(), PdrFailure> {
        let last_level = self.frames.len() - 1;
        let mut obligations = vec![root];
        let mut queue = BinaryHeap::from([(Reverse(last_level), 0)]);
        while let Some((Reverse(level), index)) = queue.pop() {
            let cube = obligations[index].cube.clone();
            if self.contains_initial_state(&cube)? {
                return Err(PdrFailure::Violation(
                    self.extract_trace(&obligations, index),
                ));
            }
            if self.is_blocked(&cube, level) {
                continue;
            }
            let Some(core) = self.find_inductive_core(&cube, level)? else {
                let targets: Vec<Lit> = cube.iter().map(|literal| literal.next).collect();
                obligations.push(self.lift_model(&targets, Some(index))?);
                queue.push((Reverse(level), index));
                queue.push((Reverse(level - 1), obligations.len() - 1));
                continue;
            };
            let cube = self.generalize_cube(core, level)?;
            let mut blocked_level = level;
            while blocked_level < last_level
                && self
                    .find_inductive_core(&cube, blocked_level + 1)?
                    .is_some()
            {
                blocked_level += 1;
            }
            self.add_blocked_cube(cube, blocked_level);
            // Trying the same states one frame later finds traces that are longer than the number of frames.
            if blocked_level < last_level {
                queue.push((Reverse(blocked_level + 1), index));
            }
        }
        Ok(())
    }

    /// Drops literals from `cube` for as long as its complement stays inductive relative to frame `level - 1`.
    fn generalize_cube(&mut self, mut cube: Cube, level: usize) -> Result<Cube, PdrFailure> {
        let mut failure_count = 0;
        for literal in cube.clone() {
            if !cube.contains(&literal) {
                continue;
            }
            let smaller: Cube = cube
                .iter()
                .copied()
                .filter(|other| *other != literal)
                .collect();
            if !self.contains_initial_state(&smaller)?
                && let Some(core) = self.find_inductive_core(&smaller, level)?
            {
                cube = core;
                failure_count = 0;
            } else {
                failure_count += 1;
                if failure_count == MAX_FAILED_DROPS {
                    break;
                }
            }
        }
        Ok(cube)
    }

    /// If no state of frame `level - 1` outside `cube` steps into `cube`, returns a subset of its literals for which
    /// that still holds and which excludes the initial states. Otherwise the solver's model is such a step.
    fn find_inductive_core(
        &mut self,
        cube: &Cube,
        level: usize,
    ) -> Result<Option<Cube>, PdrFailure> {
        let targets: Vec<Lit> = cube.iter().map(|literal| literal.next).collect();
        let complement: Vec<Lit> = cube.iter().map(|literal| !literal.current).collect();
        if self.solve_in_frame(level - 1, &targets, &complement)? {
            return Ok(None);
        }
        let core: Cube = cube
            .iter()
            .copied()
            .filter(|literal| self.solver.is_in_core(literal.next))
            .collect();
        if core.len() < cube.len() && !self.contains_initial_state(&core)? {
            return Ok(Some(core));
        }
        Ok(Some(cube.clone()))
    }

    /// Generalizes the state of the solver's model to a cube in which its inputs make all of `targets` true.
    fn lift_model(
        &mut self,
        targets: &[Lit],
        successor: Option<usize>,
    ) -> Result<ProofObligation, PdrFailure> {
        let input_lits = &self.unrolling.inputs[self.unrolling.inputs.len() - 1];
        let inputs: Vec<bool> = input_lits
            .iter()
            .map(|lit| self.solver.get_value(*lit))
            .collect();
        let mut assumptions: Vec<Lit> = input_lits
            .iter()
            .zip(&inputs)
            .map(|(lit, value)| *lit ^ !value)
            .collect();
        let mut cube = Cube::new();
        for bit in &self.state_bits {
            let invert = !self.solver.get_value(bit.current);
            cube.push(StateLiteral {
                system: bit.system ^ invert,
                current: bit.current ^ invert,
                next: bit.next ^ invert,
            });
            assumptions.push(bit.current ^ invert);
        }
        let misses_target: Vec<Lit> = targets.iter().map(|target| !*target).collect();
        if !self.solve_query(&assumptions, &misses_target)? {
            cube.retain(|literal| self.solver.is_in_core(literal.current));
        }
        Ok(ProofObligation {
            cube,
            inputs,
            successor,
        })
    }

    fn contains_initial_state(&mut self, cube: &Cube) -> Result<bool, PdrFailure> {
        let assumptions: Vec<Lit> = cube.iter().map(|literal| literal.current).collect();
        self.solve_in_frame(0, &assumptions, &[])
    }

    fn is_blocked(&self, cube: &Cube, level: usize) -> bool {
        let mut blocked_cubes = self.frames[level..]
            .iter()
            .flat_map(|frame| &frame.blocked_cubes);
        blocked_cubes.any(|blocked| subsumes_cube(blocked, cube))
    }

    fn add_blocked_cube(&mut self, cube: Cube, level: usize) {
        for frame in &mut self.frames[1..=level] {
            frame
                .blocked_cubes
                .retain(|blocked| !subsumes_cube(&cube, blocked));
        }
        let mut clause: Vec<Lit> = cube.iter().map(|literal| !literal.current).collect();
        clause.push(!self.frames[level].activation);
        self.solver.add_clause(&self.unrolling.aig, &clause);
        self.frames[level].blocked_cubes.push(cube);
    }

    /// Returns the trace from the initial state in the solver's model, through the obligation at `index`.
    fn extract_trace(&mut self, obligations: &[ProofObligation], index: usize) -> Trace {
        let model = self.solver.get_model(&self.unrolling.aig);
        let pattern: Vec<bool> = model.into_iter().map(|value| value == Some(true)).collect();
        let mut trace = self
            .unrolling
            .extract_trace(&pattern, self.unrolling.inputs.len() - 1);
        let path = std::iter::successors(Some(index), |index| obligations[*index].successor);
        trace
            .inputs
            .extend(path.map(|index| obligations[index].inputs.clone()));
        trace
    }

    fn solve_in_frame(
        &mut self,
        level: usize,
        assumptions: &[Lit],
        clause: &[Lit],
    ) -> Result<bool, PdrFailure> {
        let frames = if level == 0 {
            &self.frames[..1]
        } else {
            &self.frames[level..]
        };
        let activations = frames.iter().map(|frame| frame.activation);
        let assumptions: Vec<Lit> = activations.chain(assumptions.iter().copied()).collect();
        self.solve_query(&assumptions, clause)
    }

    /// Returns whether `assumptions` are satisfiable together with `clause`, which is left out if it is empty.
    fn solve_query(&mut self, assumptions: &[Lit], clause: &[Lit]) -> Result<bool, PdrFailure> {
        if self.remaining_queries == 0 || self.control.should_stop() {
            return Err(PdrFailure::OutOfBudget);
        }
        self.remaining_queries -= 1;
        match self.solver.solve_with_clause(
            &self.unrolling.aig,
            assumptions,
            clause,
            QUERY_CONFLICT_LIMIT,
        ) {
            SatResult::Sat(()) => Ok(true),
            SatResult::Unsat => Ok(false),
            SatResult::Unknown => Err(PdrFailure::OutOfBudget),
        }
    }
}

/// Returns whether every literal of `general` is in `specific`. Both are in the order of the state bits.
fn subsumes_cube(general: &Cube, specific: &Cube) -> bool {
    let mut remaining = specific.iter();
    general
        .iter()
        .all(|literal| remaining.any(|other| other == literal))
}
