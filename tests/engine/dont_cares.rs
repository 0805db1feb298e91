//! An assigned `x` is a choice: the optimizer uses it, and `check` accepts every choice and nothing else.

use crate::engine::refinement::{PROVED, REFUTED, assert_statuses, create_pair};
use crate::engine::shell::Shell;

/// Returns an encoder of a one-hot code of `width` bits, whose other codes give `default`.
fn format_encoder(width: usize, default: &str) -> String {
    let cases: String = (0..width)
        .map(|index| format!("request == {} ? 3'd{index} : ", 1 << index))
        .collect();
    format!(
        "module m(input [{}:0] request, output [2:0] y); assign y = {cases}{default}; endmodule",
        width - 1
    )
}

fn get_area(shell: &Shell, arguments: &str) -> f64 {
    shell.run_json(arguments, PROVED)["area"].as_f64().unwrap()
}

#[test]
fn unused_codes_shrink_an_encoder() {
    let by_hand = "module m(input [7:0] request, output [2:0] y);
        assign y = {|(request & 8'hf0), |(request & 8'hcc), |(request & 8'haa)}; endmodule";
    let shell = Shell::new()
        .with_file("a.v", &format_encoder(8, "3'bx"))
        .with_file("b.v", by_hand)
        .with_file("zero.v", &format_encoder(8, "3'b0"));
    let area = get_area(&shell, "design a.v -o out.v --derivation steps.ron");
    assert!(area <= get_area(&shell, "design b.v"), "{area}");
    assert!(2.0 * area < get_area(&shell, "design zero.v"), "{area}");
    assert_statuses(&shell, [PROVED, REFUTED]);
    shell.run_json("check a.v out.v", PROVED);
    shell.run_json("check steps.ron", PROVED);
    shell.run_json("check zero.v out.v", REFUTED);
}

#[test]
fn multiplexer_with_dont_care_input_costs_nothing() {
    let ports = "input s, t, input [7:0] a, b, output [7:0] y";
    let shell = create_pair(
        ports,
        [
            "assign y = s ? (t ? 8'bx : 8'hxx) : a + b;",
            "assign y = a + b;",
        ],
    );
    assert_eq!(
        get_area(&shell, "design a.v"),
        get_area(&shell, "design b.v")
    );
}

#[test]
fn only_the_defined_cases_constrain_an_implementation() {
    let ports = "input [1:0] s, input [3:0] a, b, output [3:0] y";
    let source = "assign y = (s == 0 ? a : s == 1 ? b : 4'bx) + a;";
    let other_choice = "assign y = s[1] ? a ^ b : s[0] ? a + b : a << 1;";
    assert_statuses(
        &create_pair(ports, [source, other_choice]),
        [PROVED, REFUTED],
    );
    let wrong_case = "assign y = s[0] ? a | b : a << 1;";
    assert_statuses(
        &create_pair(ports, [source, wrong_case]),
        [REFUTED, REFUTED],
    );
}

#[test]
fn one_dont_care_has_one_value_for_all_its_readers() {
    let ports = "input a, output y, z";
    let source = "wire w = 1'bx; assign y = w, z = ~w;";
    assert_statuses(
        &create_pair(ports, [source, "assign y = a, z = ~a;"]),
        [PROVED, REFUTED],
    );
    assert_statuses(
        &create_pair(ports, [source, "assign y = a, z = a;"]),
        [REFUTED, REFUTED],
    );
}

#[test]
fn stored_dont_care_matches_renamed_and_inverted_registers() {
    let ports = "input clk, s, input [3:0] a, b, output [3:0] y";
    let source =
        "reg [3:0] q, r; always @(posedge clk) begin q <= s ? a : 4'bx; r <= q; end assign y = r;";
    let format_netlist = |data: &str| {
        format!(
            "reg [3:0] m, n; always @(posedge clk) begin m <= ~({data}); n <= ~m; end assign y = n;"
        )
    };
    assert_statuses(
        &create_pair(ports, [source, &format_netlist("s ? a : a ^ b")]),
        [PROVED, REFUTED],
    );
    assert_statuses(
        &create_pair(ports, [source, &format_netlist("s ? a | b : a")]),
        [REFUTED, REFUTED],
    );
}

#[test]
fn design_file_keeps_its_dont_cares() {
    let shell = create_pair(
        "input s, a, output y",
        ["assign y = s ? a : 1'bx;", "assign y = a | ~s;"],
    );
    shell.run_json("convert a.v -o a.ron", PROVED);
    shell.run_json("check a.ron b.v", PROVED);
    shell.run_json("check b.v a.ron", REFUTED);
}

#[test]
fn derivation_with_choices_that_do_not_fit_is_rejected() {
    let shell = create_pair("input s, a, output y", ["assign y = a >> 1'bx;"; 2]);
    shell.run_json("design a.v --derivation steps.ron", PROVED);
    let steps = shell.read_file("steps.ron");
    let (before, rest) = steps.split_once("Choose([").unwrap();
    let (_, after) = rest.split_once("])").unwrap();
    // No choice, a bit that does not exist, and the output of the shifter that reads the don't-care.
    for choices in ["", "99", "5"] {
        let shell =
            Shell::new().with_file("steps.ron", &format!("{before}Choose([{choices}]){after}"));
        shell.run_json("check steps.ron", REFUTED);
    }
}
