//! Hall's induced role: the behavior that a circuit requires of one of its subcircuits, computed by
//! SAT as the complement of the satisfiability and observability don't-cares.

use crate::aig::truth_table::{MAX_VARIABLES, VARIABLE_TABLES};
use crate::aig::{Aig, Lit};
use crate::solver::{SatResult, SatSolver};

/// The SAT conflict limit per query. It is low because each input pattern takes two queries.
const CONFLICT_LIMIT: u32 = 2000;

/// Truth tables over the inputs of a single-output subcircuit. A pattern on which SAT is undecided
/// is conservatively included in a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InducedRole {
    pub input_count: usize,
    /// The input patterns that can occur.
    pub reachable_set: u64,
    /// The reachable patterns on which the subcircuit's output is observable at a primary output.
    pub care_set: u64,
}

impl InducedRole {
    /// Computes the role of the subcircuit of `aig` between `inputs` and `output`. Returns `None`
    /// if it has more than six inputs.
    pub fn from_aig(aig: &Aig, inputs: &[Lit], output: Lit) -> Option<Self> {
        if inputs.len() > MAX_VARIABLES {
            return None;
        }

        // The miter compares `aig` with a copy in which `output` is complemented.
        let mut miter = aig.clone();
        let mut node_map: Vec<Lit> = aig.iter_nodes().map(|node| node.to_lit()).collect();
        for (node, [a, b]) in aig.iter_gates() {
            let copy = miter.create_and(a.map_through(&node_map), b.map_through(&node_map));
            node_map[node.index()] = copy ^ (node == output.node());
        }
        let differences: Vec<Lit> = aig
            .outputs
            .iter()
            .map(|lit| miter.create_xor(*lit, lit.map_through(&node_map)))
            .collect();
        let is_observable = miter.create_nary_or(&differences);

        let mut role = Self {
            input_count: inputs.len(),
            reachable_set: 0,
            care_set: 0,
        };
        let mut solver = SatSolver::default();
        for pattern in 0..1 << inputs.len() {
            let is_low = |input: usize| pattern >> input & 1 == 0;
            let minterm = (0..inputs.len()).fold(!0, |minterm, input| {
                minterm & (VARIABLE_TABLES[input] ^ u64::from(is_low(input)).wrapping_neg())
            });

            let mut assumptions: Vec<Lit> = inputs
                .iter()
                .enumerate()
                .map(|(input, lit)| *lit ^ is_low(input))
                .collect();
            if solver.solve_assuming(&miter, &assumptions, CONFLICT_LIMIT) != SatResult::Unsat {
                role.reachable_set |= minterm;
            }

            assumptions.push(is_observable);
            if solver.solve_assuming(&miter, &assumptions, CONFLICT_LIMIT) != SatResult::Unsat {
                role.care_set |= minterm;
            }
        }
        Some(role)
    }

    /// Whether the role has no don't-cares. By Hall's criterion, any two circuits that fill such a
    /// role are equivalent in every context.
    pub fn is_fully_specified(&self) -> bool {
        self.care_set == !0
    }

    /// Counts the input patterns on which the output is a don't-care.
    pub fn count_dont_cares(&self) -> u32 {
        self.care_set.count_zeros() >> (MAX_VARIABLES - self.input_count)
    }
}
