//! The switch-level checker and simulator, on explicit transistor circuits and on mutants of them.

use akin::ir::{Bit, Channel, Circuit, Device};
use akin::simulation::{Simulator, Voltage};
use akin::verify::{ElectricalError, Verdict, ViolationKind, extract_behavior};
use itertools::Itertools;

use crate::engine::common::{check_equivalence, parse_circuit};
use crate::transistors::{load_vhdl_cell, synthesize_transistors};

const RESTORED_MUX: &str =
    "x = StorageNode(Nmos(Not(s), a), Nmos(s, b), Pmos(y, 1, weak = 1)); y = CmosInverter(x)";

fn find_violation(ports: &str, body: &str) -> Option<(ViolationKind, String)> {
    match extract_behavior(&parse_circuit(ports, body)) {
        Ok(_) => None,
        Err(ElectricalError::Violation(violation)) => Some((violation.kind, violation.net.into())),
        Err(undecided) => panic!("{undecided}"),
    }
}

/// Returns the voltage of the first output for each input pattern, with the first input as the least significant bit.
fn simulate_all_patterns(circuit: &Circuit) -> Vec<Voltage> {
    let mut simulator = Simulator::new(circuit);
    let output = circuit.iter_output_bits().next().unwrap();
    let simulate_pattern = |row: usize| {
        simulator.set_inputs(
            circuit
                .iter_input_bits()
                .enumerate()
                .map(|(position, bit)| (bit, row >> position & 1 == 1)),
        );
        simulator.get_voltage(output).unwrap()
    };
    (0..1 << circuit.iter_input_bits().len())
        .map(simulate_pattern)
        .collect()
}

#[test]
fn simulator_models_floating_conflict_strength_and_threshold_drop() {
    use Voltage::*;
    let simulate_body = |body| simulate_all_patterns(&parse_circuit("a, b -> y", body));
    assert_eq!(
        simulate_body("y = Nmos(a, b)"),
        [Floating, Full(false), Floating, Degraded(true)]
    );
    assert_eq!(
        simulate_body("y = Pmos(a, b)"),
        [Degraded(false), Floating, Full(true), Floating]
    );
    assert_eq!(
        simulate_body("y = Junction(Pmos(a, 1), Nmos(b, 0))"),
        [Full(true), Floating, Conflict, Full(false)]
    );
    assert_eq!(
        simulate_body("y = Junction(Pmos(a, 1, weak = 1), Nmos(b, 0))"),
        [Full(true), Floating, Full(false), Full(false)]
    );
    // Current also flows from drain to source.
    let backward = "y = Pmos(0, 1, weak = 1); z = Junction(Nmos(a, y), Nmos(b, 0))";
    assert_eq!(
        simulate_body(backward),
        [Full(true), Full(true), Full(true), Full(false)]
    );
}

#[test]
fn each_violation_kind_is_reported_on_its_net() {
    let get_violation = |body| find_violation("a, b, s -> y", body).unwrap();
    assert_eq!(
        get_violation("y = Junction(Pmos(a, Pmos(b, 1)), Nmos(a, 0))"),
        (ViolationKind::Floating, "y".into())
    );
    assert_eq!(
        get_violation("y = Junction(Pmos(a, 1), Nmos(a, 0), Nmos(b, 0))"),
        (ViolationKind::Contention, "y".into())
    );
    assert_eq!(
        get_violation("y = Junction(Nmos(Not(s), a), Nmos(s, b))"),
        (ViolationKind::DegradedLevel, "y".into())
    );
    assert_eq!(
        get_violation("x: 1 = Junction(Pmos(y, 1), Nmos(y, 0)); y = CmosInverter(x)").0,
        ViolationKind::Loop
    );
    assert_eq!(
        get_violation("y = StorageNode(Pmos(y, 1), Nmos(y, 0))"),
        (ViolationKind::Oscillation, "y".into())
    );
    let format_chain = |length| {
        format!(
            "y = {}a{}",
            "TransmissionGate(1, 0, ".repeat(length),
            ")".repeat(length)
        )
    };
    assert_eq!(find_violation("a -> y", &format_chain(5)), None);
    assert_eq!(
        find_violation("a -> y", &format_chain(6)),
        Some((ViolationKind::SeriesDepthExceeded, "y".into()))
    );
}

#[test]
fn storage_node_may_drive_gates_but_not_channels() {
    let format_reader =
        |net| format!("q = InverterLoop(Nmos(write, d)); y = PassCascade({net}, d, s)");
    assert_eq!(
        find_violation("d, write, s -> y", &format_reader("CmosInverter(q)")),
        None
    );
    assert_eq!(
        find_violation("d, write, s -> y", &format_reader("q")),
        Some((ViolationKind::SneakPath, "q".into()))
    );
}

#[test]
fn full_strength_keeper_causes_contention() {
    let format_latch = |weak| {
        format!(
            "q = StorageNode(Nmos(c, d), Pmos(Not(q), 1, weak = {weak}), Nmos(Not(q), 0, weak = {weak}))"
        )
    };
    assert!(
        check_equivalence(
            &parse_circuit("d, c -> q", "q = Latch(d, c)"),
            &parse_circuit("d, c -> q", &format_latch(1))
        )
        .is_proved()
    );
    assert_eq!(
        find_violation("d, c -> q", &format_latch(0)),
        Some((ViolationKind::Contention, "q".into()))
    );
}

#[test]
fn missing_level_restorer_is_refuted() {
    let mux = parse_circuit("a, b, s -> y", "y = Not(Mux(a, b, s))");
    assert!(check_equivalence(&mux, &parse_circuit("a, b, s -> y", RESTORED_MUX)).is_proved());
    let unrestored = parse_circuit(
        "a, b, s -> y",
        &RESTORED_MUX.replace(", Pmos(y, 1, weak = 1)", ""),
    );
    let Verdict::Refuted(counterexample) = check_equivalence(&mux, &unrestored) else {
        panic!("not refuted")
    };
    assert!(
        counterexample
            .to_string()
            .starts_with("`x` has a weak level that nothing restores when a = "),
        "{counterexample}"
    );
}

#[test]
fn nine_transistor_cam_cell_is_proved() {
    let netlist = "q = StorageNode(Nmos(write, d), Pmos(p, 1, weak = 1), Nmos(p, 0, weak = 1)); \
        p: 1 = Junction(Nmos(write, Not(d)), Pmos(q, 1, weak = 1), Nmos(q, 0, weak = 1)); \
        differs = Junction(Nmos(q, Not(key)), Nmos(p, key)); y = Junction(Pmos(0, 1, weak = 1), Nmos(differs, 0))";
    let [specification, netlist] = ["y = Xnor(Latch(d, write), key)", netlist]
        .map(|body| parse_circuit("write, d, key -> y", body));
    assert!(check_equivalence(&specification, &netlist).is_proved());
}

#[test]
fn latch_pair_equals_register_only_as_master_and_slave() {
    let delay = parse_circuit("d -> q", "q = Delay(d)").with_clock_port();
    let check_latch_pair = |master, slave| {
        let body = format!(
            "other = OtherPhase(clk); q = SwitchedLoop(SwitchedLoop(d, {master}, Not({master})), {slave}, Not({slave}))"
        );
        check_equivalence(&delay, &parse_circuit("clk, d -> q", &body))
    };
    assert!(check_latch_pair("other", "clk").is_proved());
    for (master, slave) in [("clk", "clk"), ("clk", "other"), ("other", "other")] {
        assert!(
            matches!(check_latch_pair(master, slave), Verdict::Refuted(_)),
            "master on {master}, slave on {slave}"
        );
    }
}

#[test]
fn every_swapped_or_missing_device_of_the_cam_cell_is_refuted() {
    let specification = load_vhdl_cell("cam_cell");
    let flattened = synthesize_transistors(&specification, &["write", "key"])
        .circuit
        .flatten_hierarchy()
        .into_owned();
    let mut mutant_count = 0;
    for target in flattened.iter_blocks() {
        let Some(Device::Transistor(channel, strength)) = target.block_type.as_device() else {
            continue;
        };
        let opposite_channel = if channel == Channel::N {
            Channel::P
        } else {
            Channel::N
        };
        let swapped = (
            Device::Transistor(opposite_channel, strength).to_block_type(2),
            None,
        );
        let missing = (
            target.block_type.clone(),
            Some(Bit::from_bool(!channel.get_active_level())),
        );
        for (block_type, gate) in [swapped, missing] {
            let mutant = flattened.rebuild_with(|builder, block, pins| {
                if block.id != target.id {
                    return None;
                }
                Some(builder.add_block(&block_type, &[gate.unwrap_or(pins[0]), pins[1]]))
            });
            assert!(
                matches!(
                    check_equivalence(&specification, &mutant.unwrap()),
                    Verdict::Refuted(_)
                ),
                "{block_type} for {:?}",
                target.id
            );
            mutant_count += 1;
        }
    }
    assert_eq!(mutant_count, 2 * flattened.transistor_count());
}

/// The checker propagates drive only from source to drain, whereas the simulator treats channels as bidirectional.
#[test]
fn accepted_networks_simulate_as_their_extracted_logic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted_count = 0;
    for _ in 0..12 {
        let mut nets = ["a", "b", "c"].map(String::from).to_vec();
        let mut lines = Vec::new();
        for _ in 0..60 {
            let [gate, second_gate] = [0; 2].map(|_| rng.choice(&nets).unwrap().clone());
            let mut pick_source = || {
                rng.choice(
                    nets.iter()
                        .map(String::as_str)
                        .chain(["0", "1"])
                        .collect_vec(),
                )
                .unwrap()
            };
            let branches = [
                format!("Pmos({gate}, {})", pick_source()),
                format!("Nmos({gate}, {})", pick_source()),
                format!("PassGate({second_gate}, {})", pick_source()),
                format!("PassGate(Not({second_gate}), {})", pick_source()),
                format!("Pmos(0, {}, weak = 1)", pick_source()),
                format!("Nmos({second_gate}, Nmos({gate}, {}))", pick_source()),
            ];
            let name = format!("n{}", nets.len());
            let count = rng.usize(2..4);
            let line = format!(
                "{name} = Junction({})",
                rng.choose_multiple(branches, count).join(", ")
            );
            let outputs = nets[3..].iter().chain([&name]).rev().join(", ");
            let netlist = parse_circuit(
                &format!("a, b, c -> {outputs}"),
                &lines.iter().chain([&line]).join(";"),
            );
            let Ok(logic) = extract_behavior(&netlist) else {
                continue;
            };
            let [mut switch_simulator, mut logic_simulator] =
                [&netlist, &*logic].map(Simulator::new);
            for row in 0..8 {
                let iter_input_values = || {
                    netlist
                        .iter_input_bits()
                        .enumerate()
                        .map(|(position, bit)| (bit, row >> position & 1 == 1))
                };
                switch_simulator.set_inputs(iter_input_values());
                logic_simulator.set_inputs(iter_input_values());
                for (net, value) in netlist.iter_output_bits().zip(logic.iter_output_bits()) {
                    assert_eq!(
                        switch_simulator.get_voltage(net),
                        Some(Voltage::Full(logic_simulator.get_value(value))),
                        "{lines:?} {line} on {row}"
                    );
                }
            }
            accepted_count += 1;
            nets.push(name);
            lines.push(line);
        }
    }
    assert!(
        accepted_count >= 30,
        "only {accepted_count} networks were sound"
    );
}
