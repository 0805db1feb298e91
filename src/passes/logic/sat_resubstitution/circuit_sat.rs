//! A circuit-based SAT solver for the many small queries of resubstitution. It propagates values
//! directly on AND gates, decides by justifying gates that are 0, and learns first-UIP clauses.
//!
//! A gate is loaded only when its variable is first propagated, so the cost of a query depends on
//! the gates that it touches, not on the size of the netlist. The solver is outside the trusted
//! base: the derivation checker proves each accepted step independently.

use crate::aig::{Aig, Lit, Node};
use crate::solver::SatResult;

/// The value of an unassigned literal; assigned literals are 0 or 1.
const UNASSIGNED: u8 = 2;
const END_OF_LIST: u32 = u32::MAX;
/// The fanins of a variable that is not defined as a gate.
const NO_FANINS: [Lit; 2] = [Lit::FALSE; 2];

/// Supplies gate definitions to the solver on demand.
pub(super) trait GateSource {
    /// Calls [`CircuitSatSolver::define_and`] for the variable that was added with `tag`, unless it
    /// is a primary input.
    fn expand_variable(&mut self, solver: &mut CircuitSatSolver, tag: Node);
}

/// The maximum numbers of conflicts and of propagated assignments in one query.
#[derive(Clone, Copy)]
pub(super) struct CircuitSatLimits {
    pub conflicts: u32,
    pub propagations: u64,
}

#[derive(Clone, Copy)]
enum AssignmentReason {
    Decision,
    /// The gate that implied the assignment, and the true antecedent literals (possibly equal).
    Gate(Node, [Lit; 2]),
    /// The index of the learned clause that became unit.
    Clause(u32),
}

#[derive(Clone, Copy)]
struct SolverVariable {
    /// [`NO_FANINS`] unless the variable is a gate.
    fanins: [Lit; 2],
    /// The argument for [`GateSource::expand_variable`]; [`Node::CONSTANT`] once expanded.
    tag: Node,
    /// The value in one simulated pattern. Decisions that agree with it rarely cause conflicts.
    phase_hint: bool,
    /// The mark of conflict analysis. At level 0 it persists, for the unsatisfiable core.
    is_seen: bool,
    /// Whether the variable's gate contributed to a conflict.
    is_in_core: bool,
    /// The decision level of the assignment.
    level: u32,
    reason: AssignmentReason,
    /// The number of the last conflict that involved the variable.
    activity: u32,
    /// The head of the fanout list. A link is `2 * gate_index + fanin_index`.
    first_fanout: u32,
    /// For each fanin of this gate, the next link in the fanout list of that fanin.
    next_fanouts: [u32; 2],
    /// For each polarity, the head of its occurrence list in `occurrence_links`.
    first_clauses: [u32; 2],
}

#[derive(Default)]
pub(super) struct CircuitSatSolver {
    variables: Vec<SolverVariable>,
    /// The value of each literal: 0, 1 or [`UNASSIGNED`].
    values: Vec<u8>,
    /// The true literals in order of assignment.
    assignment_stack: Vec<Lit>,
    /// The index in `assignment_stack` of the next literal to propagate.
    propagation_head: usize,
    /// The index in `assignment_stack` of the first literal that may be unjustified.
    justification_head: usize,
    /// The length of `assignment_stack` and the `justification_head` before each decision.
    decisions: Vec<(usize, usize)>,
    /// The concatenated literals of the learned clauses.
    clause_literals: Vec<Lit>,
    /// The start and end of each learned clause in `clause_literals`.
    clauses: Vec<(u32, u32)>,
    /// Linked-list entries: a clause index and the index of the next entry.
    occurrence_links: Vec<(u32, u32)>,
    /// The true literals of the current conflict that have not been analyzed yet.
    conflict: Vec<Lit>,
    learned_clause: Vec<Lit>,
    /// The assignments propagated in all queries so far, as a measure of work.
    pub propagation_count: u64,
}

impl CircuitSatSolver {
    /// Removes all variables and clauses and adds the constant. Required before each query.
    pub fn reset_state(&mut self) {
        self.variables.clear();
        self.values.clear();
        self.assignment_stack.clear();
        self.decisions.clear();
        self.clause_literals.clear();
        self.clauses.clear();
        self.occurrence_links.clear();
        self.propagation_head = 0;
        self.justification_head = 0;

        self.add_variable(Node::CONSTANT, false);
        self.assign_literal(Lit::TRUE, AssignmentReason::Decision);
    }

    /// Adds a variable. Unless `tag` is [`Node::CONSTANT`], the [`GateSource`] expands the variable
    /// when it is first propagated.
    pub fn add_variable(&mut self, tag: Node, phase_hint: bool) -> Lit {
        self.variables.push(SolverVariable {
            fanins: NO_FANINS,
            tag,
            phase_hint,
            is_seen: false,
            is_in_core: false,
            level: 0,
            reason: AssignmentReason::Decision,
            activity: 0,
            first_fanout: END_OF_LIST,
            next_fanouts: [END_OF_LIST; 2],
            first_clauses: [END_OF_LIST; 2],
        });
        self.values.extend([UNASSIGNED; 2]);
        Node(self.variables.len() as u32 - 1).to_lit()
    }

    /// Defines the variable `gate` as the AND of `fanins`.
    pub fn define_and(&mut self, gate: Node, fanins: [Lit; 2]) {
        let next_fanouts = [0, 1].map(|fanin_index: usize| {
            let link = 2 * gate.0 + fanin_index as u32;
            let fanin = &mut self.variables[fanins[fanin_index].node().index()];
            std::mem::replace(&mut fanin.first_fanout, link)
        });

        let variable = &mut self.variables[gate.index()];
        // `0 & 0` would be mistaken for `NO_FANINS`, so it is stored as `0 & 1`.
        variable.fanins = if fanins == NO_FANINS {
            [Lit::FALSE, Lit::TRUE]
        } else {
            fanins
        };
        variable.next_fanouts = next_fanouts;
        variable.tag = Node::CONSTANT;
    }

    pub fn create_and(&mut self, a: Lit, b: Lit) -> Lit {
        let fanins = match Aig::simplify_and(a, b) {
            Ok(lit) => return lit,
            Err(fanins) => fanins,
        };
        let phase_hint = self.get_phase_hint(a) && self.get_phase_hint(b);
        let gate = self.add_variable(Node::CONSTANT, phase_hint);
        self.define_and(gate.node(), fanins);
        gate
    }

    pub fn create_xor(&mut self, a: Lit, b: Lit) -> Lit {
        let both_true = self.create_and(a, b);
        let both_false = self.create_and(!a, !b);
        self.create_and(!both_true, !both_false)
    }

    fn get_phase_hint(&self, lit: Lit) -> bool {
        self.variables[lit.node().index()].phase_hint != lit.is_inverted()
    }

    #[inline]
    pub fn get_value(&self, lit: Lit) -> Option<bool> {
        let value = self.values[lit.index()];
        (value != UNASSIGNED).then_some(value == 1)
    }

    #[inline]
    fn assign_literal(&mut self, lit: Lit, reason: AssignmentReason) {
        self.values[lit.index()] = 1;
        self.values[(!lit).index()] = 0;
        let variable = &mut self.variables[lit.node().index()];
        variable.level = self.decisions.len() as u32;
        variable.reason = reason;
        self.assignment_stack.push(lit);
    }

    /// Decides whether all `goals` can be true. Returns `Unknown` when `limits` is exceeded.
    pub fn solve_goals(
        &mut self,
        goals: &[Lit],
        limits: CircuitSatLimits,
        source: &mut impl GateSource,
    ) -> SatResult {
        for goal in goals {
            match self.get_value(*goal) {
                None => self.assign_literal(*goal, AssignmentReason::Decision),
                Some(false) => return SatResult::Unsat,
                Some(true) => {}
            }
        }

        let propagation_limit = self.propagation_count + limits.propagations;
        let mut conflict_count = 0;
        while self.propagation_count < propagation_limit && conflict_count <= limits.conflicts {
            if !self.propagate_assignments(source) {
                if self.decisions.is_empty() {
                    self.mark_unsat_core();
                    return SatResult::Unsat;
                }
                conflict_count += 1;
                self.analyze_conflict(conflict_count);
            } else if !self.make_decision() {
                return SatResult::Sat(());
            }
        }
        SatResult::Unknown
    }

    /// Justifies the first gate that is 0 with both fanins unassigned, by setting one fanin to 0.
    /// Returns `false` if every gate is justified.
    fn make_decision(&mut self) -> bool {
        while let Some(lit) = self.assignment_stack.get(self.justification_head) {
            let [a, b] = self.variables[lit.node().index()].fanins;
            if lit.is_inverted() && self.get_value(a).is_none() && self.get_value(b).is_none() {
                // Prefer the fanin in the more recent conflict, then one whose phase hint is 0.
                let get_priority = |fanin: Lit| {
                    (
                        self.variables[fanin.node().index()].activity,
                        !self.get_phase_hint(fanin),
                    )
                };
                let fanin = if get_priority(a) >= get_priority(b) {
                    a
                } else {
                    b
                };
                self.decisions
                    .push((self.assignment_stack.len(), self.justification_head));
                self.assign_literal(!fanin, AssignmentReason::Decision);
                return true;
            }
            self.justification_head += 1;
        }
        false
    }

    /// Propagates pending assignments through gates and learned clauses. Returns `false` on a
    /// conflict, whose true literals are then in `self.conflict`.
    fn propagate_assignments(&mut self, source: &mut impl GateSource) -> bool {
        while let Some(&lit) = self.assignment_stack.get(self.propagation_head) {
            self.propagation_head += 1;
            self.propagation_count += 1;
            let tag = std::mem::take(&mut self.variables[lit.node().index()].tag);
            if tag != Node::CONSTANT {
                source.expand_variable(self, tag);
            }

            let SolverVariable {
                fanins,
                first_fanout,
                first_clauses,
                ..
            } = self.variables[lit.node().index()];
            if fanins != NO_FANINS && !self.propagate_gate(lit.node()) {
                return false;
            }

            let mut link = first_fanout;
            while link != END_OF_LIST {
                if !self.propagate_gate(Node(link / 2)) {
                    return false;
                }
                link = self.variables[link as usize / 2].next_fanouts[link as usize % 2];
            }

            // Visit the clauses that contain `!lit`.
            let mut link = first_clauses[usize::from(!lit.is_inverted())];
            while link != END_OF_LIST {
                let (clause_index, next_link) = self.occurrence_links[link as usize];
                if !self.propagate_clause(clause_index) {
                    return false;
                }
                link = next_link;
            }
        }
        true
    }

    /// Makes the forward and backward implications of one AND gate. Returns `false` on a conflict.
    #[inline]
    fn propagate_gate(&mut self, gate: Node) -> bool {
        let output = gate.to_lit();
        let [a, b] = self.variables[gate.index()].fanins;
        match [output, a, b].map(|lit| self.values[lit.index()]) {
            [1, 0, _] => return self.record_conflict(gate, [output, !a]),
            [1, _, 0] => return self.record_conflict(gate, [output, !b]),
            [0, 1, 1] => return self.record_conflict(gate, [!output, a, b]),
            [1, UNASSIGNED, _] => {
                self.assign_literal(a, AssignmentReason::Gate(gate, [output; 2]));
                return self.propagate_gate(gate);
            }
            [1, _, UNASSIGNED] => self.assign_literal(b, AssignmentReason::Gate(gate, [output; 2])),
            [0, 1, UNASSIGNED] => {
                self.assign_literal(!b, AssignmentReason::Gate(gate, [!output, a]))
            }
            [0, UNASSIGNED, 1] => {
                self.assign_literal(!a, AssignmentReason::Gate(gate, [!output, b]))
            }
            [UNASSIGNED, 0, _] => {
                self.assign_literal(!output, AssignmentReason::Gate(gate, [!a; 2]))
            }
            [UNASSIGNED, _, 0] => {
                self.assign_literal(!output, AssignmentReason::Gate(gate, [!b; 2]))
            }
            [UNASSIGNED, 1, 1] => self.assign_literal(output, AssignmentReason::Gate(gate, [a, b])),
            _ => {}
        }
        true
    }

    /// Assigns the remaining literal if the clause is unit. Returns `false` on a conflict.
    fn propagate_clause(&mut self, clause_index: u32) -> bool {
        let (start, end) = self.clauses[clause_index as usize];
        let clause = &self.clause_literals[start as usize..end as usize];
        let mut unit_literal = None;
        for &lit in clause {
            match self.values[lit.index()] {
                0 => {}
                UNASSIGNED if unit_literal.is_none() => unit_literal = Some(lit),
                _ => return true,
            }
        }

        let Some(lit) = unit_literal else {
            self.conflict.clear();
            self.conflict.extend(clause.iter().map(|lit| !*lit));
            return false;
        };
        self.assign_literal(lit, AssignmentReason::Clause(clause_index));
        true
    }

    /// Stores the `true_literals` that contradict `gate`. Returns `false`, the conflict result.
    fn record_conflict<const N: usize>(&mut self, gate: Node, true_literals: [Lit; N]) -> bool {
        self.variables[gate.index()].is_in_core = true;
        self.conflict.clear();
        self.conflict.extend(true_literals);
        false
    }

    /// Adds the true literals that implied `lit` to `self.conflict`.
    fn add_antecedents(&mut self, lit: Lit) {
        match self.variables[lit.node().index()].reason {
            AssignmentReason::Gate(gate, antecedents) => {
                self.variables[gate.index()].is_in_core = true;
                self.conflict.extend(antecedents);
            }
            AssignmentReason::Clause(clause_index) => {
                let (start, end) = self.clauses[clause_index as usize];
                let clause = &self.clause_literals[start as usize..end as usize];
                self.conflict.extend(
                    clause
                        .iter()
                        .filter(|other| **other != lit)
                        .map(|other| !*other),
                );
            }
            AssignmentReason::Decision => {}
        }
    }

    /// Completes the unsatisfiable core by tracing the final conflict, and the level-0 assignments
    /// that earlier conflicts used, back to the goals.
    fn mark_unsat_core(&mut self) {
        for stack_index in (0..self.assignment_stack.len()).rev() {
            for lit in self.conflict.drain(..) {
                self.variables[lit.node().index()].is_seen = true;
            }
            let lit = self.assignment_stack[stack_index];
            if self.variables[lit.node().index()].is_seen {
                self.add_antecedents(lit);
            }
        }
    }

    /// After an `Unsat` result, whether the refutation may depend on the definition of `gate`.
    pub fn is_in_core(&self, gate: Lit) -> bool {
        self.variables[gate.node().index()].is_in_core
    }

    /// Learns the clause at the first unique implication point (UIP), backjumps to the level at
    /// which it is unit, and asserts it. `conflict_number` becomes the activity of its variables.
    fn analyze_conflict(&mut self, conflict_number: u32) {
        let conflict_level = self.decisions.len() as u32;
        let mut unresolved_count = 0;
        let mut stack_index = self.assignment_stack.len();
        self.learned_clause.clear();
        let asserting_literal = loop {
            for lit in self.conflict.drain(..) {
                let variable = &mut self.variables[lit.node().index()];
                let was_seen = std::mem::replace(&mut variable.is_seen, true);
                if was_seen || variable.level == 0 {
                    continue;
                }
                variable.activity = conflict_number;
                if variable.level == conflict_level {
                    unresolved_count += 1;
                } else {
                    self.learned_clause.push(!lit);
                }
            }

            stack_index = self.assignment_stack[..stack_index]
                .iter()
                .rposition(|lit| self.variables[lit.node().index()].is_seen)
                .expect("a conflict has a literal at the current decision level");
            let lit = self.assignment_stack[stack_index];
            self.variables[lit.node().index()].is_seen = false;
            unresolved_count -= 1;
            if unresolved_count == 0 {
                break !lit;
            }
            self.add_antecedents(lit);
        };

        let mut backjump_level = 0;
        for lit in &self.learned_clause {
            let variable = &mut self.variables[lit.node().index()];
            variable.is_seen = false;
            backjump_level = backjump_level.max(variable.level);
        }
        self.backtrack_to_level(backjump_level as usize);

        self.learned_clause.push(asserting_literal);
        let clause_index = self.store_learned_clause();
        self.assign_literal(asserting_literal, AssignmentReason::Clause(clause_index));
    }

    /// Undoes all assignments above decision level `level`.
    #[inline]
    fn backtrack_to_level(&mut self, level: usize) {
        let (stack_length, justification_head) = self.decisions[level];
        self.propagation_head = stack_length;
        self.justification_head = justification_head;
        self.decisions.truncate(level);
        for lit in self.assignment_stack.drain(stack_length..) {
            self.values[lit.index()] = UNASSIGNED;
            self.values[(!lit).index()] = UNASSIGNED;
        }
    }

    /// Adds `self.learned_clause` to the clauses and occurrence lists, and returns its index.
    #[inline]
    fn store_learned_clause(&mut self) -> u32 {
        let clause_index = self.clauses.len() as u32;
        let start = self.clause_literals.len() as u32;
        self.clause_literals.extend_from_slice(&self.learned_clause);
        self.clauses
            .push((start, self.clause_literals.len() as u32));

        for lit in &self.learned_clause {
            let variable = &mut self.variables[lit.node().index()];
            let head = &mut variable.first_clauses[usize::from(lit.is_inverted())];
            let next_link = std::mem::replace(head, self.occurrence_links.len() as u32);
            self.occurrence_links.push((clause_index, next_link));
        }
        clause_index
    }
}
