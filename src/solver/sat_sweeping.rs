//! SAT sweeping (Kuehlmann, 2004), also called fraiging. Simulation groups nodes into candidate equivalence classes.
//! In topological order, SAT then either proves a node equal to its representative, or yields a counterexample that
//! refines the classes.

use super::result::SatResult;
use super::sat::SatSolver;
use crate::aig::{Aig, EquivalenceClasses, Lit, PatternGenerator};
use crate::base::JobControl;

/// The number of 64-pattern simulation rounds that form the initial classes, to avoid most satisfiable SAT queries.
const RANDOM_ROUNDS: usize = 16;
/// Sweeping stops after this many queries reach the conflict limit, because the remaining nodes are unlikely to merge.
const MAX_UNDECIDED_QUERIES: usize = 200;

/// An AIG in which the nodes that were proved equivalent are merged.
pub struct SweptAig {
    /// Has the inputs and outputs of the original AIG, and may contain dangling gates.
    pub aig: Aig,
    /// The literal in `aig` of each node of the original AIG.
    pub node_map: Vec<Lit>,
}

impl SweptAig {
    /// Sweeps `original`, with at most `conflict_limit` conflicts for each SAT query.
    pub fn from_aig(original: &Aig, conflict_limit: u32, control: &JobControl) -> Self {
        let mut patterns = PatternGenerator::new(1);
        let mut simulate_round =
            || original.simulate_words(&patterns.generate_words(original.inputs().len()));
        let mut classes = EquivalenceClasses::new(&simulate_round());
        for _ in 1..RANDOM_ROUNDS {
            classes.refine_classes(&simulate_round());
        }

        let mut aig = Aig::with_capacity(original.node_count());
        let mut node_map = vec![Lit::FALSE; original.node_count()];
        for input in original.inputs() {
            node_map[input.index()] = aig.add_input();
        }

        let mut solver = SatSolver::from_control(control);
        let mut undecided_count = 0;
        for (node, [a, b]) in original.iter_gates() {
            let mut mapped_lit = aig.create_and(a.map_through(&node_map), b.map_through(&node_map));
            while let Some(representative) = classes.get_representative(node) {
                let candidate = representative.map_through(&node_map);
                if candidate == mapped_lit
                    || undecided_count >= MAX_UNDECIDED_QUERIES
                    || control.should_stop()
                {
                    break;
                }

                if solver.should_recycle() {
                    solver = SatSolver::from_control(control);
                }
                match solver.solve_miter(&aig, mapped_lit, candidate, conflict_limit) {
                    SatResult::Unsat => mapped_lit = candidate,
                    SatResult::Sat(()) => {
                        let input_words = patterns.generate_neighbors(&solver.get_model(&aig));
                        classes.refine_classes(&original.simulate_words(&input_words));
                    }
                    SatResult::Unknown => {
                        undecided_count += 1;
                        break;
                    }
                }
            }
            node_map[node.index()] = mapped_lit;
        }

        aig.outputs = original
            .outputs
            .iter()
            .map(|output| output.map_through(&node_map))
            .collect();
        Self { aig, node_map }
    }
}
