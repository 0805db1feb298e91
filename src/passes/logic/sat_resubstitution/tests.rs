//! Randomized tests of the circuit SAT solver and of partitioned resubstitution.

use fastrand::Rng;

use super::circuit_sat::{CircuitSatLimits, CircuitSatSolver, GateSource};
use super::*;
use crate::aig::{Lit, Node};
use crate::base::JobControl;
use crate::passes::logic::testing::{CONFLICT_LIMIT, are_equivalent, generate_random_aig};
use crate::passes::mapping::{CellTable, MappingParams, map_aig};
use crate::solver::{SatResult, SatSolver};
use crate::technology::CellLibrary;

struct EmptyGateSource;

impl GateSource for EmptyGateSource {
    fn expand_variable(&mut self, _: &mut CircuitSatSolver, _: Node) {}
}

#[test]
fn solve_goals_matches_cnf_solver() {
    let limits = CircuitSatLimits {
        conflicts: CONFLICT_LIMIT,
        propagations: 1 << 30,
    };
    let mut random = Rng::with_seed(1);
    let mut solver = CircuitSatSolver::default();
    let mut results = Vec::new();
    for _ in 0..200 {
        let aig = generate_random_aig(&mut random, 8, 120);
        solver.reset_state();
        let inputs: Vec<Lit> = aig
            .inputs()
            .iter()
            .map(|_| solver.add_variable(Node::CONSTANT, random.bool()))
            .collect();
        let mut node_map = Vec::new();
        aig.copy_with(&inputs, &mut node_map, |[a, b]| solver.create_and(a, b));
        let goals: Vec<Lit> = aig
            .outputs
            .iter()
            .take(4)
            .map(|output| *output ^ random.bool())
            .collect();
        let solver_goals: Vec<Lit> = goals
            .iter()
            .map(|goal| goal.map_through(&node_map))
            .collect();

        let actual = solver.solve_goals(&solver_goals, limits, &mut EmptyGateSource);
        let expected = SatSolver::default().solve_assuming(&aig, &goals, CONFLICT_LIMIT);
        assert_eq!(actual, expected);
        results.push(actual);
    }
    assert!(results.contains(&SatResult::Sat(())));
    assert!(results.contains(&SatResult::Unsat));
}

#[test]
fn optimize_partitions_preserves_function_and_delay() {
    let cell_table = CellTable::new(CellLibrary::default_cmos()).unwrap();
    let library = GateLibrary::from_cells(&cell_table);
    let control = JobControl::default();
    let optimize_partition =
        |partition: &GateNetlist, index: u64, recorder: &mut GatePassRecorder| {
            let mut resubstitution = SatResubstitution::new(partition, &library, index, &control);
            resubstitution.run_pass(
                partition,
                ResubParams::NORMAL,
                Temperature::Annealing(0.0),
                Some(recorder),
            )
        };
    for seed in 0..4 {
        let before = generate_random_aig(&mut Rng::with_seed(seed), 16, 600);
        let initial_mapping = map_aig(&before, &cell_table, &MappingParams::AREA_ESTIMATE);
        let (netlist, mut recorder) =
            GateNetlist::from_cover_with_recorder(&before, initial_mapping.cover, &library);
        let netlist = netlist.with_required_time(Some(initial_mapping.delay as f32));

        let optimized = optimize_partitions(
            &netlist,
            (40, 0.3),
            &library,
            &mut recorder,
            optimize_partition,
        );

        let (after, mapping) =
            optimized.to_mapping_result(&before, &recorder.pass, &library, &cell_table);
        assert!(mapping.area < initial_mapping.area);
        assert!(
            mapping.delay <= initial_mapping.delay + 0.01,
            "delay increased from {} to {}",
            initial_mapping.delay,
            mapping.delay
        );
        assert!(are_equivalent(&before, &after));
    }
}
