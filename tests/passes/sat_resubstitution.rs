//! SAT-based resubstitution on AND gates and on cells, and simulated annealing.

use akin::base::JobControl;
use akin::passes::logic::{
    AnnealingParams, DescentParams, GateLibrary, GateNetlist, GatePassRecorder, anneal_netlist,
    run_descent,
};
use akin::verify::Stage;

use crate::engine::common::parse_circuit;
use crate::passes::harness::{bit_blast, find_mapping, get_cell_table};
use crate::passes::text::{assert_text, format_aig, format_cells};

const SEED: u64 = 0;
/// Sharing `a & c` saves a gate, but only after a move that saves none has created that gate.
const LOCAL_MINIMUM: &str = "y = And(And(a, b), c); z = And(And(a, d), c)";

/// Checks the steps that `optimize` records on the AND gates of a circuit.
fn optimize_gates(
    ports: &str,
    body: &str,
    optimize: impl FnOnce(&GateNetlist, &GateLibrary, &mut GatePassRecorder) -> GateNetlist,
) -> String {
    let circuit = parse_circuit(ports, body);
    let mut builder = bit_blast(&circuit);
    let aig = builder.get_aig();
    let mut recorder = GatePassRecorder::new(aig.node_count());
    optimize(
        &GateNetlist::from_aig(aig),
        &GateLibrary::for_aig(),
        &mut recorder,
    );
    builder.apply_stage(Stage::Gates(recorder.pass)).unwrap();
    format_aig(&builder)
}

fn resubstitute_gates(ports: &str, body: &str) -> String {
    optimize_gates(ports, body, |netlist, library, recorder| {
        run_descent(
            netlist,
            library,
            &DescentParams::GREEDY_GATES,
            SEED,
            recorder,
            &JobControl::default(),
        )
    })
}

fn anneal_gates(ports: &str, body: &str) -> String {
    // The pass count, which is proportional to the gate count, ends the annealing.
    let params = AnnealingParams {
        initial_temperature: 1.4,
        work_limit: f64::INFINITY,
        seed: SEED,
    };
    optimize_gates(ports, body, |netlist, library, recorder| {
        anneal_netlist(netlist, library, &params, recorder, &JobControl::default())
    })
}

fn resubstitute_cells(ports: &str, body: &str) -> String {
    let circuit = parse_circuit(ports, body);
    let mut builder = bit_blast(&circuit);
    let aig = builder.get_aig();
    let library = GateLibrary::from_cells(get_cell_table());
    let cover = find_mapping(&builder, None).cover;
    let (netlist, mut recorder) = GateNetlist::from_cover_with_recorder(aig, cover, &library);
    let netlist = run_descent(
        &netlist,
        &library,
        &DescentParams::CELLS,
        SEED,
        &mut recorder,
        &JobControl::default(),
    );
    let (_, mapping) = netlist.to_mapping_result(aig, &recorder.pass, &library, get_cell_table());
    builder.apply_stage(Stage::Gates(recorder.pass)).unwrap();
    builder.apply_stage(Stage::Cover(mapping.cover)).unwrap();
    format_cells(builder.get_circuit())
}

/// `p` is observable only while `a` is 1, and then it equals `b`.
#[test]
fn resubstitution_uses_observability_dont_care() {
    let actual = resubstitute_gates(
        "a, b, c, d, e -> y",
        "p = And(a, b); y = And(a, Or(e, And(d, Or(c, p))))",
    );
    assert_text(
        &actual,
        "gates 4, depth 4
         y = a & (e | (d & (b | c)))",
    );
}

#[test]
fn resubstitution_keeps_gate_that_is_always_observable() {
    let actual = resubstitute_gates(
        "a, b, c, d, e -> y, p",
        "p = And(a, b); y = And(a, Or(e, And(d, Or(c, p))))",
    );
    assert_text(
        &actual,
        "gates 5, depth 5
         n1 = a & b
         y = a & (e | (d & (c | n1)))
         p = n1",
    );
}

/// The cells read `b` in place of `p`.
#[test]
fn resubstitution_on_cells_uses_observability_dont_care() {
    let actual = resubstitute_cells(
        "a, b, c, d, e -> y",
        "p = And(a, b); y = Nand(a, Or(e, And(d, Or(c, p))))",
    );
    assert_text(
        &actual,
        "area 14, delay 5.0
         y = OAI21(e, INV(OAI21(c, b, d)), a)",
    );
}

#[test]
fn greedy_resubstitution_stays_in_local_minimum() {
    let actual = resubstitute_gates("a, b, c, d -> y, z", LOCAL_MINIMUM);
    assert_text(
        &actual,
        "gates 4, depth 2
         y = c & (a & b)
         z = c & (a & d)",
    );
}

#[test]
fn annealing_leaves_local_minimum() {
    let actual = anneal_gates("a, b, c, d -> y, z", LOCAL_MINIMUM);
    assert_text(
        &actual,
        "gates 3, depth 2
         n1 = a & c
         y = b & n1
         z = d & n1",
    );
}

#[test]
fn annealing_returns_to_minimum_circuit() {
    let actual = anneal_gates("a, b, c, d -> y", "y = And(Or(a, b), Or(c, d))");
    assert_text(
        &actual,
        "gates 3, depth 2
         y = (c | d) & (a | b)",
    );
}
