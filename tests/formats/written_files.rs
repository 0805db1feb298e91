//! Written files are valid in the cases that other tools are strict about, and those tools' files are read.

use akin::formats::Format::{self, Bench, Blif, Verilog, Vhdl};
use akin::ir::{BlockType, Circuit, CircuitBuilder};

use crate::formats::common::{assert_same, evaluate, parse, write};

const BLACK_BOX: &str = r#"
    (* blackbox *) module bb #(parameter N = 0, M = 0, F = 1.0, S = "a", V = 2'b00) (input a, output y); endmodule
    module m(input a, output y, z);
      bb #(.N(10), .M(-3), .F(2.5), .S("fast"), .V(2'b10)) u(.a(a), .y(y));
      bb #(.N(1)) v(.a(a), .y(z));
    endmodule"#;

/// Returns the text of `circuit` in `format`, and the writer's notes.
fn write_text(format: Format, circuit: &Circuit) -> (String, String) {
    let written = write(format, circuit).unwrap();
    (
        String::from_utf8(written.bytes).unwrap(),
        written.notes.join("\n"),
    )
}

fn convert_verilog(source: &str, format: Format) -> (String, String) {
    write_text(format, &parse(Verilog, source).unwrap())
}

#[test]
fn zero_width_ports_are_left_out() {
    let mut leaf = CircuitBuilder::new("leaf");
    leaf.add_input("address", 0);
    let data = leaf.add_input("data", 1);
    leaf.add_output("y", &data);
    let leaf = BlockType::from_body(leaf.build_circuit().unwrap(), Vec::new());
    let mut top = CircuitBuilder::new("top");
    let data = top.add_input("data", 1);
    let output = top.add_block(&leaf, &data);
    top.add_output("y", &output);
    top.add_output("index", &[]);
    let top = top.build_circuit().unwrap();
    for format in [Verilog, Vhdl] {
        let (text, notes) = write_text(format, &top);
        assert_eq!(notes, "port `index` has no bits, and is left out");
        assert_same(&parse(format, &text).unwrap(), &top, &text);
    }
}

#[test]
fn black_box_parameters_survive_blif() {
    let (blif, _) = convert_verilog(BLACK_BOX, Blif);
    assert!(
        blif.contains(".param N 00000000000000000000000000001010\n"),
        "{blif}"
    );
    let (verilog, _) = write_text(Verilog, &parse(Blif, blif).unwrap());
    let expected = r#"#(.N(10), .M(-3), .F(2.5), .S("fast"), .V(2'b10)) u"#;
    assert!(verilog.contains(expected), "{verilog}");
}

#[test]
fn vhdl_component_declares_only_the_generics_that_its_instance_sets() {
    let (vhdl, _) = convert_verilog(BLACK_BOX, Vhdl);
    assert!(vhdl.contains("generic (N : integer);"), "{vhdl}");
    assert!(
        vhdl.contains("generic (N : integer; M : integer; F : real;"),
        "{vhdl}"
    );
}

#[test]
fn negative_indices_are_raised_in_vhdl() {
    let source = "module m(input [1:-2] a, output y); assign y = a[-1]; endmodule";
    let (vhdl, notes) = convert_verilog(source, Vhdl);
    assert!(notes.contains("port `a` are raised by 2"), "{notes}");
    assert!(vhdl.contains("std_logic_vector(3 downto 0)"), "{vhdl}");
    assert!(vhdl.contains("y <= a(1);"), "{vhdl}");
}

#[test]
fn vhdl_flip_flops_have_a_delay_only_with_a_derived_clock() {
    for (clock, has_delay) in [("clk", false), ("clk & enable", true)] {
        let source = format!(
            "module m(input clk, enable, d, output reg q); reg stage; wire second = {clock};
             always @(posedge clk) stage <= d; always @(posedge second) q <= stage; endmodule"
        );
        let (vhdl, _) = convert_verilog(&source, Vhdl);
        assert_eq!(vhdl.contains("after 1 ps"), has_delay, "{vhdl}");
        parse(Vhdl, vhdl).unwrap();
    }
}

#[test]
fn formats_without_clocks_say_what_becomes_of_the_clock_port() {
    let source =
        "module m(input clock, d, output reg q); always @(posedge clock) q <= d; endmodule";
    for format in [Bench, Format::AsciiAiger] {
        let (_, notes) = convert_verilog(source, format);
        assert!(notes.contains("`clock` stays an input"), "{notes}");
    }
}

#[test]
fn bench_names_are_ascii() {
    let circuit = parse(Blif, ".inputs é\n.outputs y\n.names é y\n0 1\n").unwrap();
    let (bench, notes) = write_text(Bench, &circuit);
    assert!(bench.is_ascii() && notes.contains("`é` to `_`"), "{notes}");
}

#[test]
fn flip_flops_and_constants_of_abc_are_read() {
    let parse_register = |gate: &str| parse(Bench, format!("INPUT(d)\nOUTPUT(q)\nq = {gate}\n"));
    let register = parse_register("DFFRSE( d, gnd, gnd, gnd, gnd )").unwrap();
    assert_same(&register, &parse_register("DFF(d)").unwrap(), "DFFRSE");
    let error = parse_register("DFFRSE( d, d, gnd, gnd, gnd )").unwrap_err();
    assert_eq!(error.line, Some(3));
    let constants = ".outputs y z\n.gate _const0_ z=y\n.gate _const1_ z=z\n";
    assert_eq!(evaluate(&parse(Blif, constants).unwrap(), 0), 0b10);
}
