//! Synthesis from specifications to transistors.

use akin::base::JobControl;
use akin::flow::{Effort, Objective, SynthesisParams};
use akin::formats::{Format, ron};
use akin::ir::{BlockType, Circuit};
use akin::passes::recognition::PROOF_SEARCH;
use akin::passes::transistor::NetworkLibrary;
use akin::simulation::{Simulator, Voltage};
use akin::technology::CellLibrary;
use akin::verify::{Derivation, Prover, Stage};
use itertools::Itertools;

use crate::engine::common::{
    DEFAULT_WORKSPACE, check_equivalence, load_example, parse_circuit, synthesize_default,
};
use crate::transistors::{load_vhdl_cell, synthesize_transistors, synthesize_transistors_with};

/// Applies `inputs` to the specification `circuits[0]` and the netlist `circuits[1]`, and asserts that each netlist
/// output has the specified value at full voltage.
fn assert_same_outputs(circuits: [&Circuit; 2], simulators: &mut [Simulator; 2], inputs: &[bool]) {
    for (circuit, simulator) in circuits.iter().zip(simulators.iter_mut()) {
        simulator.set_inputs(circuit.iter_input_bits().zip(inputs.iter().copied()));
    }
    for (expected_bit, actual_bit) in circuits[0]
        .iter_output_bits()
        .zip(circuits[1].iter_output_bits())
    {
        assert_eq!(
            simulators[1].get_voltage(actual_bit),
            Some(Voltage::Full(simulators[0].get_value(expected_bit))),
            "on {inputs:?}"
        );
    }
}

#[test]
fn default_cell_area_equals_transistor_count() {
    let library = NetworkLibrary::new(DEFAULT_WORKSPACE.grammar()).unwrap();
    let cmos = CellLibrary::default_cmos();
    for cell in &cmos.cells {
        let count = if cell.inputs.is_empty() {
            synthesize_transistors(
                &Circuit::from_block_type(&BlockType::Cell(cell.clone())),
                &[],
            )
            .circuit
            .transistor_count()
        } else {
            library.count_static_transistors(cell).unwrap()
        };
        assert_eq!(count as f64, cell.area, "{}", cell.name);
    }
    assert_eq!(
        synthesize_transistors(&parse_circuit("d, c -> q", "q = FlipFlop(d, c)"), &[])
            .quality
            .area,
        cmos.flip_flop_area
    );
}

#[test]
fn every_transistor_rule_is_proved() {
    for (_, rule) in DEFAULT_WORKSPACE.grammar().iter_transistor_rules() {
        let verdict = DEFAULT_WORKSPACE
            .grammar()
            .verify_rule(&rule.name, &JobControl::default())
            .unwrap();
        assert!(verdict.is_proved(), "{}: {verdict}", rule.name);
    }
}

#[test]
fn cam_cell_is_small_and_matches_vhdl_on_every_transition() {
    let specification = load_vhdl_cell("cam_cell");
    assert_eq!(
        synthesize_transistors(&specification, &[]).quality.area,
        15.0
    );
    let netlist = synthesize_transistors(&specification, &["write", "key"]).circuit;
    assert_eq!(netlist.transistor_count(), 13);
    let patterns = (0..16)
        .map(|row| (0..4).map(|input| row >> input & 1 == 1).collect_vec())
        .collect_vec();
    for ((stored, first), second) in [false, true]
        .into_iter()
        .cartesian_product(&patterns)
        .cartesian_product(&patterns)
    {
        let mut simulators = [&specification, &netlist].map(Simulator::new);
        for inputs in [
            &[true, stored, false, false][..],
            &[false, stored, false, false],
            first,
            second,
        ] {
            assert_same_outputs([&specification, &netlist], &mut simulators, inputs);
        }
    }
}

#[test]
fn cam_shares_master_latches_and_is_cycle_accurate() {
    let specification = load_example("cam", &[("width", 32), ("depth", 8)]);
    let low_effort = SynthesisParams {
        effort: Effort::Low,
        ..SynthesisParams::default()
    };
    let result = synthesize_transistors_with(&DEFAULT_WORKSPACE, &specification, &[], &low_effort);
    assert!(
        result.quality.area <= 14.0 * 32.0 * 8.0,
        "{}",
        result.quality.area
    );

    let specification = load_example("cam", &[("width", 3), ("depth", 4)]);
    let netlist = synthesize_transistors(&specification, &[]).circuit;
    let mut simulators = [&specification, &netlist].map(Simulator::new);
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..60 {
        let inputs = specification
            .iter_input_bits()
            .map(|bit| Some(bit) != specification.clock() && rng.bool());
        assert_same_outputs(
            [&specification, &netlist],
            &mut simulators,
            &inputs.collect_vec(),
        );
        for simulator in &mut simulators {
            simulator.step_cycle();
        }
    }
}

#[test]
fn transistor_count_is_below_cell_area() {
    for name in ["full_adder", "counter", "barrel_shifter"] {
        let specification = load_example(name, &[]);
        assert!(
            synthesize_transistors(&specification, &[]).quality.area
                < synthesize_default(&specification).quality.area,
            "{name}"
        );
    }
    let delay_params = SynthesisParams {
        objective: Objective::Delay,
        ..SynthesisParams::default()
    };
    let result = synthesize_transistors_with(
        &DEFAULT_WORKSPACE,
        &load_example("full_adder", &[]),
        &[],
        &delay_params,
    );
    assert!(
        result
            .derivation
            .list_refinement_rules()
            .iter()
            .all(|rule| rule.starts_with("static-"))
    );
}

#[test]
fn all_register_types_and_feedthroughs_are_synthesized() {
    let verilog = "module m(input c, k, r, e, d, output reg p, q, s, output y, z, one);
        always @(posedge c or posedge r) if (r) p <= 0; else if (e) p <= d;
        always @(negedge k or negedge e) if (!e) q <= 1; else q <= p ^ d;
        always @(posedge k) s <= p;
        assign y = d, z = !d, one = 1; endmodule";
    let parsed = akin::frontend::parse(
        verilog.as_bytes(),
        Format::Verilog,
        DEFAULT_WORKSPACE.context(),
        &Default::default(),
    )
    .unwrap();
    synthesize_transistors(&parsed.circuit, &["d"]);
    let initial = parse_circuit(
        "a: 3, hold -> y: 3",
        "x: 3 = Delay(Mux(a, x, hold), initial = 5); y = Delay(Not(x), initial = 6)",
    );
    synthesize_transistors(&initial.with_clock_port(), &[]);
}

#[test]
fn saved_derivation_replays_and_miswiring_is_rejected() {
    let result = synthesize_transistors(&load_example("counter", &[("width", 3)]), &["load"]);
    let derivation: Derivation = ron::parse(&ron::print_compactly(&result.derivation)).unwrap();
    let prover = Prover::new(PROOF_SEARCH);
    assert_eq!(
        derivation
            .check_stages(&prover, &JobControl::default())
            .unwrap(),
        result.circuit
    );
    let is_rejected = |corrupt_stage: &dyn Fn(&mut Stage)| {
        let mut derivation = derivation.clone();
        for stage in &mut derivation.stages {
            corrupt_stage(stage);
        }
        derivation
            .check_stages(&prover, &JobControl::default())
            .is_err()
    };
    assert!(is_rejected(
        &|stage| if let Stage::Transistors(wiring) = stage {
            wiring.outputs.swap(0, 1)
        }
    ));
    assert!(is_rejected(
        &|stage| if let Stage::Transistors(wiring) = stage {
            wiring.uses[2].inputs.reverse()
        }
    ));
    assert!(is_rejected(
        &|stage| if let Stage::Transistors(wiring) = stage {
            wiring.uses[2].inputs[0] = 1 << 30
        }
    ));
    assert!(is_rejected(
        &|stage| if let Stage::Transistors(wiring) = stage {
            wiring.networks[1].inputs[0].inverted ^= true
        }
    ));
    let other = load_example("counter", &[("width", 3)]).rebuild_with(|builder, block, pins| {
        Some(builder.add_block(block.block_type, &pins.iter().rev().copied().collect_vec()))
    });
    let other = synthesize_transistors(&other.unwrap(), &[])
        .derivation
        .stages;
    let latches = other
        .iter()
        .find(|stage| matches!(stage, Stage::Latches(_)))
        .unwrap();
    assert!(is_rejected(
        &|stage| if matches!(stage, Stage::Latches(_)) {
            *stage = latches.clone()
        }
    ));
}

#[test]
fn saved_netlist_stays_equivalent_in_ron_and_blif() {
    let specification = load_example("cam", &[("width", 2), ("depth", 2)]);
    let directory = tempfile::tempdir().unwrap();
    let netlist = synthesize_transistors(&specification, &["key"]).circuit;
    for (file, has_devices) in [("cam.ron", true), ("cam.blif", false)] {
        DEFAULT_WORKSPACE
            .write(&netlist, &directory.path().join(file), &Default::default())
            .unwrap();
        let parsed = DEFAULT_WORKSPACE
            .read(&directory.path().join(file), &Default::default())
            .unwrap()
            .circuit;
        assert_eq!(
            (
                parsed.has_devices(),
                check_equivalence(&specification, &parsed).is_proved()
            ),
            (has_devices, true),
            "{file}"
        );
    }
}

#[test]
fn unsupported_input_is_named_in_error() {
    let get_error_message = |circuit: &Circuit, dual_rail_inputs: &str| {
        let dual_rail_inputs = Vec::from_iter(dual_rail_inputs.split_whitespace().map(Into::into));
        DEFAULT_WORKSPACE
            .implement_transistors(
                circuit,
                &dual_rail_inputs,
                &SynthesisParams::default(),
                &JobControl::default(),
            )
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        get_error_message(&load_vhdl_cell("cam_cell"), "serch"),
        "there is no input `serch`; did you mean `search`?"
    );
    assert!(
        get_error_message(&parse_circuit("a -> y", "y = Nmos(a, 0)"), "").contains("`y` floats")
    );
    let verilog = b"module ram(input a, output y); endmodule module m(input a, output y); ram big(a, y); endmodule";
    let parsed = akin::frontend::parse(
        verilog,
        Format::Verilog,
        DEFAULT_WORKSPACE.context(),
        &Default::default(),
    )
    .unwrap();
    assert_eq!(
        get_error_message(&parsed.circuit, ""),
        "`big` has no transistors, because nothing is known of its inside"
    );
}
