//! What the built-in Verilog reader accepts, refuses and preserves.

use akin::formats::Format::Verilog;
use akin::ir::Circuit;

use super::common::{blocks, evaluate, parse};
use super::verilog_shell::{assert_error, create_shell};
use crate::engine::common::{list_cell_names, synthesize_default};

fn parse_module(body: &str) -> Result<Circuit, String> {
    let text = format!(
        "module pair(input [1:0] a, input b, output [1:0] y, output z, output unused); assign y = ~a, z = b; endmodule
        module m(input [3:0] a, output [7:0] y); {body} endmodule"
    );
    let text = text.replace("module m(", "(* top *) module m(");
    parse(Verilog, text).map_err(|error| error.cause)
}

#[test]
fn translate_off_has_many_spellings() {
    for (off, on) in [
        ("// synopsys translate_off", "// synopsys translate_on"),
        (
            "/* synthesis translate_off */",
            "/*synthesis translate_on*/",
        ),
        ("//PRAGMA  TRANSLATE_OFF\r", "//\tpragma Translate_On\r"),
        ("// pragma synthesis_off", "// pragma synthesis_on"),
        ("// synthesis translate off", "// synthesis translate on"),
        ("// translate_off", "// translate_on"),
    ] {
        let body = format!("assign y = a\n{off}\n + 1 `include \"none.vh\" \"\n{on}\n + 2;");
        assert_eq!(evaluate(&parse_module(&body).unwrap(), 1), 3, "{off}");
    }
    let prose = parse_module("// no translate_off is needed here\nassign y = a;");
    assert_eq!(evaluate(&prose.unwrap(), 5), 5);
    let unclosed = parse_module("// synopsys translate_off\n");
    assert!(unclosed.unwrap_err().contains("has no `translate_on`"));
}

#[test]
fn an_override_has_the_width_of_its_parameter() {
    let text = "module k #(parameter W = 1, parameter [W-1:0] P = 0) (output [7:0] y); assign y = P; endmodule
        module m(output [7:0] y, z); k #(.P(4'hf + 4'h1), .W(8)) u(y); k #(3, 1'b1 << 2) v(z); endmodule";
    assert_eq!(evaluate(&parse(Verilog, text).unwrap(), 0), 4 << 8 | 16);
}

#[test]
fn undefined_bits_are_errors_only_if_they_can_affect_an_output() {
    for body in [
        "pair u(.a(a[1:0]), .y(y[1:0])); assign y[7:2] = 0;",
        "wire w; wire spare = w & a[7]; assign y = {6'b0, ~a[1:0]};",
        "assign y = 0 ? a[4] : {6'b0, ~a[1:0]};",
    ] {
        assert_eq!(evaluate(&parse_module(body).unwrap(), 1), 2, "{body}");
    }
    for (body, expected_error) in [
        (
            "pair u(.a(a[1:0]), .z(y));",
            "instance `u`: input `b` is not connected",
        ),
        ("pair u(.a(a[1:0]), .unused(y));", "`unused` has no driver"),
        (
            "wire w; reg q; always @(posedge a[0]) q <= w; assign y = q;",
            "`w` has no driver",
        ),
        ("assign y = a[4:1];", "`a[4]` is outside `a[3:0]`"),
    ] {
        assert_eq!(parse_module(body).unwrap_err(), expected_error);
    }
}

#[test]
fn an_implicit_net_must_not_lose_bits() {
    for body in [
        "assign typo = a; assign y = typo;",
        "pair u(.a(a[1:0]), .y(typo)); assign y = typo;",
    ] {
        assert!(
            parse_module(body)
                .unwrap_err()
                .contains("`typo` is not declared")
        );
    }
    let one_bit = parse_module("assign n = a[0] ? 0 : 1; assign y = n;");
    assert_eq!(evaluate(&one_bit.unwrap(), 2), 1);
}

#[test]
fn a_power_may_have_any_base_and_exponent() {
    let circuit = parse_module("assign y = $signed(a[3:2]) ** $signed(a[1:0]);").unwrap();
    for (base, exponent, expected) in [
        (3, 3, 255),
        (3, 2, 1),
        (2, 3, 0),
        (1, 2, 1),
        (2, 1, 254),
        (2, 0, 1),
    ] {
        assert_eq!(evaluate(&circuit, base << 2 | exponent), expected);
    }
    assert_eq!(
        evaluate(&parse_module("assign y = 3 ** a;").unwrap(), 5),
        243
    );
}

#[test]
fn a_reset_may_be_compared_with_a_constant() {
    let parse_register = |condition: &str| {
        let body = format!(
            "reg q; always @(posedge a[0], negedge a[1]) if ({condition}) q <= 1; else q <= a[2]; assign y = q;"
        );
        parse_module(&body).unwrap()
    };
    for condition in ["a[1] == 1'b0", "a[1] != 1"] {
        assert_eq!(parse_register(condition), parse_register("!a[1]"));
    }
}

#[test]
fn the_top_module_is_the_root_that_is_no_testbench_or_cell_model() {
    let half = "module half(input a, output y); assign y = a; endmodule";
    let model = "module INV(input A, output Y); not (Y, A); endmodule";
    for (text, expected_name) in [
        (
            format!("{half} module FA(input a, output y); half u(a, y); endmodule {model}"),
            "FA",
        ),
        (format!("{model} {half}"), "half"),
        (
            format!("module tb; wire a = 0, y; half u(a, y); endmodule {half}"),
            "half",
        ),
        (
            format!("(* blackbox *) module pad(input a, output y); endmodule {model}"),
            "INV",
        ),
    ] {
        assert_eq!(parse(Verilog, text).unwrap().name(), expected_name);
    }
}

#[test]
fn a_missing_yosys_is_reported_with_the_construct_and_its_line() {
    for (item, construct) in [
        ("generate endgenerate", "`generate`"),
        ("assign y = a === 1'bx;", "a comparison with `x`"),
        (
            "assign y = a + (* ripple *) a;",
            "an attribute at this position",
        ),
    ] {
        let shell = create_shell(&[(
            "m.v",
            &format!("module m(input a, output y);\n{item}\nendmodule"),
        )]);
        let expected_message =
            format!("m.v:2: Akin does not read {construct} by itself. Install Yosys 0.69");
        assert_error(&shell, "simulate m.v", &expected_message);
    }
}

#[test]
fn kept_cells_and_nets_survive_synthesis() {
    for (body, expected_cells) in [
        ("INV u(.A(a[0]), .Y(n)), v(.A(n), .Y(w));", ""),
        (
            "(* keep *) INV u(.A(a[0]), .Y(n)), v(.A(n), .Y(w));",
            "INV INV",
        ),
        (
            "(* DONT_TOUCH = \"false\" *) INV u(.A(a[0]), .Y(n)), v(.A(n), .Y(w));",
            "",
        ),
        (
            "(* dont_touch = \"yes\" *) INV spare(.A(a[0]), .Y()); assign w = a[0];",
            "INV",
        ),
        ("(* keep *) wire n = ~a[0]; assign w = ~n;", "INV INV"),
    ] {
        let result = synthesize_default(&parse_module(&format!("{body} assign y = w;")).unwrap());
        let mut cell_names = list_cell_names(&result);
        cell_names.retain(|name| *name != "ZERO");
        assert_eq!(cell_names.join(" "), expected_cells, "{body}");
    }
}

#[test]
fn kept_registers_are_not_retimed_or_removed() {
    let list_registers = |attribute: &str| {
        let body = format!(
            "{attribute} reg p = 0, q = 0, spare = 0;
            always @(posedge a[0]) begin p <= a[1]; q <= a[2]; spare <= ~spare; end
            assign y = p & q;"
        );
        let circuit = parse_module(&body).unwrap();
        assert_eq!(
            blocks(&circuit).contains("LockedFlipFlop"),
            !attribute.is_empty()
        );
        let bit_level = synthesize_default(&circuit).circuit.bit_blast();
        let mut names: Vec<_> = bit_level
            .boundary_elements
            .into_iter()
            .map(|element| element.name)
            .collect();
        names.sort();
        names
    };
    assert_eq!(
        list_registers("(* ASYNC_REG = \"TRUE\" *)"),
        ["p", "q", "spare"]
    );
    assert!(list_registers("").len() < 3);
}
