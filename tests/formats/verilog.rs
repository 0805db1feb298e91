//! Verilog's rules for widths and signs, and the blocks that its operators become.

use akin::expression::Value;
use akin::formats::Format::{Verilog, YosysJson};
use akin::formats::ReadOptions;
use akin::ir::Circuit;

use crate::formats::common::{blocks, context, evaluate, parse, write};

fn assigning(width: usize, expression: &str) -> Circuit {
    let ports = format!("input [3:0] a, b, output [{}:0] y", width - 1);
    parse(
        Verilog,
        format!(
            "module m({ports}); wire signed [3:0] s = a, t = b; assign y = {expression}; endmodule"
        ),
    )
    .unwrap()
}

#[test]
fn expressions_follow_the_rules_for_width_and_sign() {
    fn signed(value: i64) -> i64 {
        value << 60 >> 60
    }
    type Meaning = fn(i64, i64) -> i64;
    let cases: [(&str, Meaning); 14] = [
        ("(a + b) >> 1", |a, b| (a + b) >> 1),
        ("{a + b} >> 1", |a, b| ((a + b) & 15) >> 1),
        ("a - b", |a, b| a - b),
        ("s + t", |a, b| signed(a) + signed(b)),
        ("s + b", |a, b| a + b),
        ("s * t", |a, b| signed(a) * signed(b)),
        ("s >>> b", |a, b| signed(a) >> b),
        ("(s >>> 1) + b", |a, b| (a >> 1) + b),
        ("s <= t", |a, b| (signed(a) <= signed(b)).into()),
        ("s > -2", |a, _| (signed(a) > -2).into()),
        ("b ? s / t : 0", |a, b| {
            signed(a).checked_div(signed(b)).unwrap_or(0)
        }),
        ("b ? s % t : 0", |a, b| {
            signed(a).checked_rem(signed(b)).unwrap_or(0)
        }),
        ("a[b[0] + 1 -: 2] + 2 ** b[2:1]", |a, b| {
            (a >> (b & 1) & 3) + (1 << (b >> 1 & 3))
        }),
        ("-a ** 2", |a, _| a * a),
    ];
    for (expression, meaning) in cases {
        let circuit = assigning(8, expression);
        for (a, b) in itertools::iproduct!(0..16, 0..16) {
            assert_eq!(
                evaluate(&circuit, (b << 4 | a) as u64),
                meaning(a, b) as u64 & 255,
                "{expression} on {a}, {b}"
            );
        }
    }
}

#[test]
fn operators_are_only_as_wide_as_they_need_to_be() {
    for (width, expression, expected) in [
        (4, "a + b + 1", "Add(width = 4) Add(width = 4)"),
        (16, "a + b", "Add(width = 5)"),
        (1, "a == 3", "Equal(width = 4)"),
        (1, "a >= b", "Less(width = 4) Not(width = 1)"),
        (4, "a << b[1:0]", "ShiftLeft(width = 4, amount_width = 2)"),
        (
            16,
            "s * t",
            "MultiplySigned(a_width = 4, b_width = 4, width = 8)",
        ),
        (8, "{a, b} >> 3", ""),
    ] {
        let circuit = assigning(width, expression);
        assert_eq!(blocks(&circuit), expected);
        assert_eq!(
            blocks(&parse(YosysJson, write(YosysJson, &circuit).unwrap().bytes).unwrap()),
            expected
        );
    }
}

#[test]
fn parameters_come_from_instances_and_settings() {
    let text = "module add #(parameter w = 1, k = 0) (input [w-1:0] a, output [w:0] y); assign y = a + k; endmodule
        module top #(parameter n = 2) (input [n-1:0] a, output [n:0] y); add #(n, $clog2(n)) u (a, y); endmodule";
    let read = |name: &str| {
        let options = ReadOptions {
            settings: vec![(name.into(), Value::Int(8))],
            ..ReadOptions::default()
        };
        akin::frontend::parse(text.as_bytes(), Verilog, &context(), &options)
    };
    assert_eq!(evaluate(&read("n").unwrap().circuit, 255), 258);
    assert_eq!(
        read("size").unwrap_err().cause,
        "`top` has no parameter `size`"
    );
}

#[test]
fn the_models_of_cells_read_back_as_those_cells() {
    let mapped = parse(
        Verilog,
        "module m(input a, b, output y); NAND2 u (.A(a), .B(b), .Y(y)); endmodule",
    )
    .unwrap();
    let text = String::from_utf8(write(Verilog, &mapped).unwrap().bytes).unwrap();
    assert!(text.contains("module NAND2"), "{text}");
    assert!(parse(Verilog, &text).unwrap().is_mapped());
    let impostor = parse(Verilog, text.replace("  and (", "  or (")).unwrap();
    assert!(!impostor.is_mapped());
}
