//! Incremental SAT solving on an AIG with CaDiCaL. The cones that a query needs are Tseitin-encoded on demand.

use cadical_sys::{CaDiCal, Status, Terminator};

use super::result::SatResult;
use crate::aig::{Aig, Lit, Node};
use crate::base::JobControl;

/// Above this variable count, clauses from earlier queries slow the solver enough to justify recycling it.
const RECYCLE_VARIABLE_THRESHOLD: usize = 2000;
/// A solver is recycled only after more than this many queries, to amortize the cost of encoding cones again.
const RECYCLE_QUERY_THRESHOLD: usize = 200;

/// An incremental solver for one AIG, which may grow between queries.
pub struct SatSolver {
    cadical: CaDiCal,
    /// The SAT variable of each node, or 0 if the node is not yet encoded.
    variables: Vec<i32>,
    variable_count: usize,
    query_count: usize,
}

impl Default for SatSolver {
    fn default() -> Self {
        let mut cadical = CaDiCal::new();
        // Lucky phases and bounded variable addition help on one hard query, but add overhead to each of many easy
        // ones.
        for option in ["lucky", "factor"] {
            cadical.set(option, 0);
        }
        Self {
            cadical,
            variables: Vec::new(),
            variable_count: 0,
            query_count: 0,
        }
    }
}

impl Terminator for JobControl {
    fn terminated(&mut self) -> bool {
        self.should_stop()
    }
}

impl SatSolver {
    /// Returns a solver whose queries end with `Unknown` as soon as `control` stops.
    pub fn from_control(control: &JobControl) -> Self {
        let mut solver = Self::default();
        solver.cadical.connect_terminator(control.clone());
        solver
    }

    /// Solves under the assumption that all of `lits` are true. Returns `Unknown` after `conflict_limit` conflicts.
    pub fn solve_assuming(&mut self, aig: &Aig, lits: &[Lit], conflict_limit: u32) -> SatResult {
        self.solve_with_clause(aig, lits, &[], conflict_limit)
    }

    /// Like [`Self::solve_assuming`], with `clause` as a constraint on this query alone, unless it is empty.
    pub fn solve_with_clause(
        &mut self,
        aig: &Aig,
        lits: &[Lit],
        clause: &[Lit],
        conflict_limit: u32,
    ) -> SatResult {
        let assumptions = self.encode_cones(aig, lits);
        if !clause.is_empty() {
            for sat_literal in self.encode_cones(aig, clause) {
                self.cadical.constrain(sat_literal);
            }
            self.cadical.constrain(0);
        }
        for assumption in assumptions {
            self.cadical.assume(assumption);
        }

        self.cadical
            .limit("conflicts", conflict_limit.min(i32::MAX as u32) as i32);
        self.query_count += 1;
        match self.cadical.solve() {
            Status::SATISFIABLE => SatResult::Sat(()),
            Status::UNSATISFIABLE => SatResult::Unsat,
            Status::UNKNOWN => SatResult::Unknown,
        }
    }

    /// Searches for a pattern on which `a` and `b` differ, with one query of `conflict_limit` for each polarity.
    pub fn solve_miter(&mut self, aig: &Aig, a: Lit, b: Lit, conflict_limit: u32) -> SatResult {
        if a == b {
            return SatResult::Unsat;
        }
        match self.solve_assuming(aig, &[a, !b], conflict_limit) {
            SatResult::Unsat => self.solve_assuming(aig, &[!a, b], conflict_limit),
            result => result,
        }
    }

    /// Adds the clauses of `a == b`, which constrain all later queries.
    pub fn assume_equal(&mut self, aig: &Aig, a: Lit, b: Lit) {
        let a = self.encode_cone(aig, a);
        let b = self.encode_cone(aig, b);
        self.cadical.clause2(a, -b);
        self.cadical.clause2(-a, b);
    }

    /// Adds the disjunction of `lits`, which constrains all later queries.
    pub fn add_clause(&mut self, aig: &Aig, lits: &[Lit]) {
        let clause = self.encode_cones(aig, lits);
        self.cadical.clause6(&clause);
    }

    /// Returns the value of `lit` after a satisfiable query. A node outside all encoded cones reads as 0.
    pub fn get_value(&mut self, lit: Lit) -> bool {
        let variable = self.variables.get(lit.node().index()).copied().unwrap_or(0);
        (variable != 0 && self.cadical.val(variable) > 0) != lit.is_inverted()
    }

    /// Returns whether the last query, which was unsatisfiable, needed its assumption `lit`.
    pub fn is_in_core(&mut self, lit: Lit) -> bool {
        let variable = self.variables[lit.node().index()];
        self.cadical.failed(if lit.is_inverted() {
            -variable
        } else {
            variable
        })
    }

    fn encode_cones(&mut self, aig: &Aig, lits: &[Lit]) -> Vec<i32> {
        lits.iter().map(|lit| self.encode_cone(aig, *lit)).collect()
    }

    /// The value of each input after a [`SatResult::Sat`]. Inputs outside all encoded cones are `None`.
    pub fn get_model(&mut self, aig: &Aig) -> Vec<Option<bool>> {
        let find_variable = |input: &Node| {
            self.variables
                .get(input.index())
                .copied()
                .filter(|variable| *variable != 0)
        };
        aig.inputs()
            .iter()
            .map(|input| find_variable(input).map(|variable| self.cadical.val(variable) > 0))
            .collect()
    }

    /// Whether the solver has accumulated enough variables and queries that the caller should replace it with a new
    /// one.
    pub fn should_recycle(&self) -> bool {
        self.variable_count > RECYCLE_VARIABLE_THRESHOLD
            && self.query_count > RECYCLE_QUERY_THRESHOLD
    }

    /// Adds the clauses of the gates in the cone of `lit` that are not yet encoded, and returns the SAT literal of
    /// `lit`.
    fn encode_cone(&mut self, aig: &Aig, lit: Lit) -> i32 {
        self.variables.resize(aig.node_count(), 0);
        let mut pending = Vec::new();
        let sat_literal = self.get_sat_literal(lit, &mut pending);
        while let Some(node) = pending.pop() {
            let output = self.variables[node.index()];
            if let Some(fanins) = aig.get_fanins(node) {
                let [a, b] = fanins.map(|fanin| self.get_sat_literal(fanin, &mut pending));
                self.cadical.clause2(-output, a);
                self.cadical.clause2(-output, b);
                self.cadical.clause3(output, -a, -b);
            } else if node == Node::CONSTANT {
                self.cadical.clause1(-output);
            }
        }
        sat_literal
    }

    /// Returns the SAT literal of `lit`. If its node has no variable, allocates one and pushes the node onto `pending`.
    fn get_sat_literal(&mut self, lit: Lit, pending: &mut Vec<Node>) -> i32 {
        let variable = &mut self.variables[lit.node().index()];
        if *variable == 0 {
            *variable = self.cadical.declare_one_more_variable();
            self.variable_count += 1;
            pending.push(lit.node());
        }
        if lit.is_inverted() {
            -*variable
        } else {
            *variable
        }
    }
}
