//! What is written reads back the same, or is refused by name.

use akin::formats::Format::{self, *};
use akin::ir::{BlockType, Circuit, CircuitBuilder, Gate, Register};
use itertools::Itertools;

use crate::formats::common::{assert_same, bit_names, parse, write};
use crate::formats::random::{self, State};

pub const FORMATS: [Format; 7] = [Verilog, Vhdl, YosysJson, Blif, Aiger, AsciiAiger, Bench];

#[track_caller]
fn through(format: Format, circuit: &Circuit) -> Circuit {
    let bytes = write(format, circuit).unwrap().bytes;
    parse(format, &bytes)
        .unwrap_or_else(|error| panic!("{error:?} in\n{}", String::from_utf8_lossy(&bytes)))
}

/// Yosys keeps names with a leading `$` for itself.
fn without_dollar(format: Format, circuit: Circuit) -> Circuit {
    let text = String::from_utf8(write(Verilog, &circuit).unwrap().bytes).unwrap();
    if format == YosysJson {
        parse(Verilog, text.replace("\\$d", "\\d")).unwrap()
    } else {
        circuit
    }
}

#[test]
fn random_circuits_keep_their_function_and_ports() {
    for (seed, format) in (0..25).cartesian_product(FORMATS) {
        let circuit = without_dollar(format, random::circuit(seed, State::Plain));
        let again = through(format, &circuit);
        assert_same(&again, &circuit, &format!("{format:?} with seed {seed}"));
        let ports = |circuit: &Circuit| {
            bit_names(
                circuit
                    .ports()
                    .iter()
                    .map(|port| &port.net)
                    .filter(|net| net.name != "clk"),
            )
        };
        assert_eq!(ports(&again), ports(&circuit));
    }
}

/// The form of each one-bit register, but for its enable, which may come back as a multiplexer.
fn register_forms(circuit: &Circuit) -> Vec<String> {
    let form = |kind: BlockType| {
        let BlockType::Register(register) = kind else {
            unreachable!()
        };
        format!(
            "{:?}",
            Register {
                enable: None,
                ..Register::clone(&register)
            }
        )
    };
    circuit
        .bit_blast()
        .boundary_elements
        .into_iter()
        .map(|kept| form(kept.block_type))
        .sorted()
        .collect()
}

#[test]
fn every_form_of_register_survives_the_formats_that_have_it() {
    for (seed, format) in (0..25).cartesian_product([Verilog, Vhdl, YosysJson]) {
        let circuit = without_dollar(format, random::circuit(seed, State::Any));
        let again = through(format, &circuit);
        assert_same(&again, &circuit, &format!("{format:?} with seed {seed}"));
        assert_eq!(
            register_forms(&again),
            register_forms(&circuit),
            "{format:?} with seed {seed}"
        );
    }
}

#[test]
fn a_format_refuses_what_it_lacks_by_name() {
    let text = "module m(input c, r, d, output y); reg state; assign y = state;
        always @(posedge c or negedge r) if (!r) state <= 1; else state <= d; endmodule";
    for format in [Blif, Aiger, Bench] {
        let error = write(format, &parse(Verilog, text).unwrap()).unwrap_err();
        assert!(
            error
                .cause
                .contains("cannot express the asynchronous reset of `state`"),
            "{error}"
        );
    }
}

#[test]
fn registers_keep_their_names() {
    let circuit = parse(Bench, "INPUT(d)\nOUTPUT(y)\nstate = DFF(d)\ny = NOT(state)").unwrap();
    for format in FORMATS {
        assert_eq!(
            through(format, &circuit).bit_blast().boundary_elements[0].name,
            "state",
            "{format:?}"
        );
    }
}

#[test]
fn black_boxes_keep_their_pins_and_parameters() {
    let text = "(* blackbox *) module ram #(parameter depth = 1) (input [1:0] at, output q); endmodule
        module top(input [1:0] a, output y); ram #(.depth(3'b101)) store (.at(~a), .q(y)); endmodule";
    let circuit = parse(Verilog, text).unwrap();
    assert_eq!(
        circuit.bit_blast().boundary_elements[0]
            .block_type
            .as_black_box()
            .unwrap()
            .parameters,
        [("depth".into(), "3'b101".into())]
    );
    for format in [Verilog, Vhdl, YosysJson, Blif] {
        assert_eq!(
            through(format, &circuit).bit_blast().boundary_elements,
            circuit.bit_blast().boundary_elements,
            "{format:?}"
        );
    }
}

#[test]
fn a_name_never_becomes_syntax() {
    let names = [
        "a b",
        "a_b",
        "x#y=(z),",
        "\nendmodule",
        "`q\"//",
        "back\\",
        "A_B",
        "größe",
        "",
    ];
    let mut builder = CircuitBuilder::new("two words");
    let inputs = names.map(|name| builder.add_input(name, 1)[0]);
    let output = builder.add_block(&BlockType::from_gate(Gate::And, names.len()), &inputs);
    builder.add_output("a_b", &output);
    let circuit = builder.build_circuit().unwrap();
    for format in FORMATS {
        let found = bit_names(
            through(format, &circuit)
                .ports()
                .iter()
                .map(|port| &port.net),
        );
        assert_eq!(
            (found.iter().unique().count(), found[1].as_str()),
            (names.len() + 1, "a_b"),
            "{format:?}"
        );
        assert!(
            write(format, &circuit)
                .unwrap()
                .notes
                .concat()
                .contains("`a b` to `a_b_1`"),
            "{format:?}"
        );
    }
}

#[test]
fn a_design_file_holds_a_register_or_refuses_it() {
    for seed in 0..25 {
        let circuit = random::circuit(seed, State::Any);
        for kept in circuit.bit_blast().boundary_elements {
            let alone = Circuit::from_block_type(&kept.block_type).with_name("alone");
            match write(Design, &alone) {
                Ok(written) => assert_same(
                    &parse(Design, written.bytes).unwrap(),
                    &alone,
                    &format!("{:?}", kept.block_type),
                ),
                Err(error) => {
                    assert!(
                        error
                            .cause
                            .contains("cannot express the asynchronous reset of this Latch"),
                        "{error}"
                    )
                }
            }
        }
    }
}
