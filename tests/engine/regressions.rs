//! Inputs that once gave a wrong verdict or lost a file.

use akin::base::JobControl;
use akin::formats::Format;
use akin::ir::Circuit;
use akin::passes::recognition::PROOF_SEARCH;
use akin::verify::{Derivation, PortTable, Prover, Stage, Verdict};

use crate::engine::common::{DEFAULT_WORKSPACE, check_equivalence, parse_circuit};
use crate::engine::shell::Shell;

#[track_caller]
fn assert_status(shell: &Shell, command: &str, expected: i32) {
    let result = shell.run_command(command);
    assert_eq!(
        result.status, expected,
        "{command}: {}{}",
        result.stdout, result.stderr
    );
}

fn format_flip_flop(clock: &str) -> String {
    format!(
        "module m(input clk1, clk2, d, output reg q); always @(posedge {clock}) q <= d; endmodule"
    )
}

fn parse_verilog(text: &str) -> Circuit {
    akin::frontend::parse(
        text.as_bytes(),
        Format::Verilog,
        DEFAULT_WORKSPACE.context(),
        &Default::default(),
    )
    .unwrap()
    .circuit
}

fn format_design(inputs: &str, body: &str) -> String {
    format!(
        r#"Design(version: 1, top: (name: "m", inputs: [{inputs}], outputs: ["q"], body: ["{body}"]))"#
    )
}

#[test]
fn registers_on_different_clocks_are_refuted() {
    let format_explicit = |clock| {
        format_design(
            r#""clk1", "clk2", "d""#,
            &format!("q = FlipFlop(d, {clock})"),
        )
    };
    let shell = Shell::new()
        .with_file("clk1.v", &format_flip_flop("clk1"))
        .with_file("clk2.v", &format_flip_flop("clk2"))
        .with_file("clk1.ron", &format_explicit("clk1"))
        .with_file("clk2.ron", &format_explicit("clk2"));
    for command in [
        "check FIRST SECOND",
        "learn FIRST SECOND",
        "explain FIRST --against SECOND",
    ] {
        for (first, second) in [("v", "v"), ("v", "ron"), ("ron", "v"), ("ron", "ron")] {
            let command = command.replace("FIRST", &format!("clk1.{first}"));
            assert_status(
                &shell,
                &command.replace("SECOND", &format!("clk2.{second}")),
                1,
            );
            assert_status(
                &shell,
                &command.replace("SECOND", &format!("clk2.{second} --by-position")),
                1,
            );
        }
    }
    assert!(!shell.has_file("personal.ron"));
    for second in ["clk1.v", "clk1.ron"] {
        assert_status(&shell, &format!("check clk1.v {second}"), 0);
        assert_status(&shell, &format!("explain {second} --against clk1.v"), 0);
    }
    assert_status(&shell, "learn clk1.v clk1.v", 0);
}

#[test]
fn clocks_are_compared_after_port_pairing() {
    let swapped = format_flip_flop("clk1").replace("clk1, clk2", "clk2, clk1");
    let shell = Shell::new()
        .with_file("clk1.v", &format_flip_flop("clk1"))
        .with_file("swapped.v", &swapped);
    assert_status(&shell, "check clk1.v swapped.v", 0);
    assert_status(&shell, "check clk1.v swapped.v --by-position", 1);

    let [first, second] = ["clk1", "clk2"].map(|clock| parse_verilog(&format_flip_flop(clock)));
    let mut table = PortTable::new([&first, &second]).unwrap();
    assert!(matches!(
        check_equivalence(&first, &table.to_port_map().align_ports(&first, &second)),
        Verdict::Refuted(_)
    ));
    table.swap_partners([0, 1]);
    assert!(
        check_equivalence(&first, &table.to_port_map().align_ports(&first, &second)).is_proved()
    );
}

#[test]
fn implicit_clock_is_compared_beside_a_second_clock() {
    let format_module = |clock: &str| {
        format!(
            "module m(input clk, other, d, output reg q = 0); reg r = 0;
             always @(posedge {clock}) r <= d; always @(posedge other) q <= r; endmodule"
        )
    };
    let shell = Shell::new()
        .with_file(
            "design.ron",
            &format_design(
                r#""other", "d""#,
                r#"r = Delay(d)", "q = FlipFlop(r, other)"#,
            ),
        )
        .with_file("two_clocks.v", &format_module("clk"))
        .with_file("one_clock.v", &format_module("other"));
    assert_status(&shell, "check design.ron two_clocks.v", 0);
    assert_status(&shell, "check design.ron one_clock.v", 1);
}

#[test]
fn design_without_clock_port_is_proved_against_verilog() {
    let shell = Shell::new()
        .with_file("design.ron", &format_design(r#""d""#, "q = Delay(d)"))
        .with_file("delay.bench", "INPUT(d)\nOUTPUT(q)\nq = DFF(d)\n")
        .with_file(
            "zero.v",
            "module m(input d, clk, output reg q = 0); always @(posedge clk) q <= d; endmodule",
        )
        .with_file(
            "unknown.v",
            "module m(input d, clk, output reg q); always @(posedge clk) q <= d; endmodule",
        );
    // `Delay` starts at 0, and BENCH has no initial values.
    for (other, verilog) in [("design.ron", "zero.v"), ("delay.bench", "unknown.v")] {
        for (first, second) in [(other, verilog), (verilog, other)] {
            assert_status(&shell, &format!("check {first} {second}"), 0);
            assert_status(
                &shell,
                &format!("explain {first} --against {second} --derivation steps.ron"),
                0,
            );
            assert_status(&shell, "check steps.ron", 0);
        }
    }
}

#[test]
fn meet_stage_cannot_change_the_clock() {
    let [first, second] = ["clk1", "clk2"].map(|clock| parse_verilog(&format_flip_flop(clock)));
    let without_clock = parse_circuit("clk1, clk2, d -> q", "q = Delay(d)");
    let is_accepted = |specifications: &[&Circuit]| {
        let stages = specifications
            .iter()
            .map(|&circuit| Stage::Specification(Box::new(circuit.clone())))
            .collect();
        Derivation::new(first.clone(), stages)
            .check_stages(&Prover::new(PROOF_SEARCH), &JobControl::default())
            .is_ok()
    };
    assert!(is_accepted(&[&first]));
    assert!(!is_accepted(&[&second]));
    assert!(!is_accepted(&[&without_clock, &second]));
}

const SPECIFICATION: &str = "module top #(parameter MODE = 0, UNUSED = 0) (input a, b, output y); assign y = a & b; endmodule";
/// Equal to `SPECIFICATION` only at `MODE = 0`.
const FAULTY_VERILOG: &str = "module faulty #(parameter MODE = 0) (input a, b, output y); assign y = MODE ? a | b : a & b; endmodule";
const FAULTY_VHDL: &str = "library ieee; use ieee.std_logic_1164.all;
    entity faulty is generic (mode : integer := 0); port (a, b : in std_logic; y : out std_logic); end;
    architecture rtl of faulty is begin y <= a or b when mode = 1 else a and b; end;";
const FAULTY_DEFINITION: &str = r#"(name: "faulty", parameters: ["MODE = 0"], inputs: ["a", "b"], outputs: ["y"],
    body: ["y = Mux(And(a, b), Or(a, b), number(MODE, 1))"])"#;

#[test]
fn each_circuit_gets_the_settings_that_it_declares() {
    let shell = Shell::new()
        .with_file("top.v", SPECIFICATION)
        .with_file("faulty.v", FAULTY_VERILOG)
        .with_file("faulty.vhd", FAULTY_VHDL)
        .with_file(
            "faulty.ron",
            &format!("Design(version: 1, top: {FAULTY_DEFINITION})"),
        );
    for faulty in ["faulty.v", "faulty.vhd", "faulty.ron"] {
        for command in [
            format!("check top.v {faulty}"),
            format!("check {faulty} top.v --top top"),
            format!("explain {faulty} --against top.v"),
            format!("learn top.v {faulty}"),
        ] {
            assert_status(&shell, &format!("{command} --set MODE=1 --set UNUSED=1"), 1);
            shell.assert_refused(
                &format!("{command} --set MODE=0 --set MISSING=1"),
                &["MISSING", "top.v", faulty],
            );
        }
        assert_status(
            &shell,
            &format!("check top.v {faulty} --set MODE=0 --set UNUSED=1"),
            0,
        );
    }
}

#[test]
fn precedents_get_the_settings_that_they_declare() {
    let before = r#"(name: "top", parameters: ["UNUSED = 0"], inputs: ["a", "b"], outputs: ["y"],
        body: ["y = And(a, b)"])"#;
    let shell = Shell::new()
        .with_file("pair.before.v", SPECIFICATION)
        .with_file("pair.after.v", FAULTY_VERILOG)
        .with_file(
            "pair.ron",
            &format!("Precedent(version: 1, before: {before}, after: {FAULTY_DEFINITION})"),
        );
    for precedent in [".", "pair.ron"] {
        assert_status(
            &shell,
            &format!("learn {precedent} --set MODE=1 --set UNUSED=1"),
            1,
        );
        shell.assert_refused(&format!("learn {precedent} --set MISSING=1"), &["MISSING"]);
    }
}

#[test]
fn read_error_under_a_setting_is_reported() {
    let guarded = FAULTY_DEFINITION.replace("inputs:", r#"guard: ["MODE == 0"], inputs:"#);
    let shell = Shell::new().with_file("top.v", SPECIFICATION).with_file(
        "guarded.ron",
        &format!("Design(version: 1, top: {guarded})"),
    );
    assert_status(&shell, "check top.v guarded.ron", 0);
    shell.assert_refused(
        "check top.v guarded.ron --set MODE=1",
        &["guarded.ron", "MODE == 0"],
    );
    shell.assert_refused(
        "check guarded.ron top.v --set MODE=1",
        &["guarded.ron", "MODE == 0"],
    );
}

#[test]
fn netlist_skips_the_options_of_the_other_circuit() {
    let shell = Shell::new().with_file("faulty.v", FAULTY_VERILOG);
    for netlist in ["or.blif", "or.aig", "or.bench", "or.json"] {
        assert_status(
            &shell,
            &format!("convert faulty.v --set MODE=1 -o {netlist}"),
            0,
        );
        assert_status(
            &shell,
            &format!("check faulty.v {netlist} --set MODE=1 --top faulty"),
            0,
        );
        shell.assert_refused(
            &format!("check faulty.v {netlist} --top missing"),
            &["missing"],
        );
    }
}

/// Asserts that `command` exits with status 2, names `paths`, and leaves the files of the working directory unchanged.
#[track_caller]
fn assert_collision(shell: &Shell, command: &str, paths: &[&str]) {
    let read_files = || {
        let paths = shell
            .get_path("")
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path());
        paths
            .map(|path| (path.clone(), std::fs::read(path).ok()))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    let expected = read_files();
    shell.assert_refused(command, &[paths, &["would replace"]].concat());
    assert_eq!(read_files(), expected, "{command}");
}

#[test]
fn output_cannot_replace_an_input() {
    let shell = Shell::new()
        .with_file("top.v", SPECIFICATION)
        .with_file("other.v", FAULTY_VERILOG)
        .with_file("vectors.vcd", "a b\n0 1\n")
        .with_file(
            "cells.genlib",
            "GATE nand 1 Y=!(A*B); PIN * INV 1 999 1 0 1 0\n",
        )
        .with_file("team.ron", r#"Library(version: 1, name: "team")"#)
        .with_file("enabled.ron", r#"Library(version: 1, name: "enabled")"#)
        .with_file("including.v", "`include \"header.vh\"\n")
        .with_file("header.vh", "`include \"top.v\"\n");
    assert_status(&shell, "design top.v --derivation steps.ron", 0);
    assert_status(&shell, "rules on enabled.ron", 0);
    for (command, path) in [
        ("design top.v -o", "top.v"),
        ("design top.v --derivation", "top.v"),
        ("design top.v --remember", "top.v"),
        ("design top.v --target transistors --bench", "top.v"),
        ("design top.v --like steps.ron --derivation", "steps.ron"),
        (
            "design top.v --cells cells.genlib --derivation",
            "cells.genlib",
        ),
        ("design top.v --library team.ron -o", "team.ron"),
        ("design top.v -o", "enabled.ron"),
        ("design top.v -o", "personal.ron"),
        ("design top.v -o", "settings.ron"),
        ("design including.v -o", "top.v"),
        ("optimize top.v -o", "top.v"),
        ("convert top.v -o", "top.v"),
        ("explain top.v --derivation", "top.v"),
        ("explain top.v --against other.v -o", "other.v"),
        ("learn top.v other.v --into", "other.v"),
        ("simulate top.v --vectors vectors.vcd -o", "vectors.vcd"),
        ("rules generate --library team.ron -o", "team.ron"),
    ] {
        assert_collision(&shell, &format!("{command} {path}"), &[path]);
    }
    // A loaded library may be updated, and the output of an earlier run may be replaced.
    assert_status(
        &shell,
        "design top.v --library team.ron --remember team.ron --derivation steps.ron",
        0,
    );
    assert_status(
        &shell,
        "learn top.v other.v --library team.ron --into team.ron",
        0,
    );
}

#[test]
fn output_cannot_replace_another_output() {
    let shell = Shell::new().with_file("top.v", SPECIFICATION);
    assert_collision(
        &shell,
        "design top.v -o out.v --derivation ./out.v",
        &["./out.v", " out.v"],
    );
    assert_collision(
        &shell,
        "explain top.v -o out.v --derivation out.v",
        &["out.v"],
    );
    assert_collision(
        &shell,
        "design top.v -o out.ron --remember new/../out.ron",
        &["new/../out.ron"],
    );
    assert_collision(
        &shell,
        "design top.v --derivation team.ron.lock --remember team.ron",
        &["team.ron.lock"],
    );
}

#[test]
fn output_cannot_replace_a_file_through_an_alias() {
    let shell = Shell::new().with_file("top.v", SPECIFICATION);
    std::fs::create_dir(shell.get_path("directory")).unwrap();
    std::fs::hard_link(shell.get_path("top.v"), shell.get_path("hard_link.v")).unwrap();
    assert_collision(
        &shell,
        "convert top.v -o directory/../top.v",
        &["directory/../top.v", " top.v"],
    );
    assert_collision(
        &shell,
        "convert top.v -o hard_link.v",
        &["hard_link.v", "top.v"],
    );
    #[cfg(unix)]
    {
        for (target, link) in [
            ("top.v", "symlink.v"),
            ("out.v", "dangling.v"),
            (".", "linked_directory"),
        ] {
            std::os::unix::fs::symlink(target, shell.get_path(link)).unwrap();
        }
        assert_collision(
            &shell,
            "convert top.v -o symlink.v",
            &["symlink.v", "top.v"],
        );
        assert_collision(
            &shell,
            "convert symlink.v -o top.v",
            &["symlink.v", "top.v"],
        );
        assert_collision(
            &shell,
            "design top.v -o out.v --derivation dangling.v",
            &["dangling.v", "out.v"],
        );
        assert_collision(
            &shell,
            "design top.v -o out.v --derivation linked_directory/out.v",
            &["linked_directory"],
        );
    }
}

#[test]
fn declared_buses_pair_by_significance() {
    let format_module = |range: &str, expression: &str| {
        format!(
            "module m(input [{range}] a, output [{range}] y); assign y = {expression}; endmodule"
        )
    };
    let shell = Shell::new()
        .with_file("down.v", &format_module("3:0", "a + 1"))
        .with_file("up.v", &format_module("0:3", "a + 1"))
        .with_file("offset.v", &format_module("4:1", "a + 1"))
        .with_file("lsb.v", &format_module("3:0", "{4{a[0]}}"))
        .with_file("msb.v", &format_module("0:3", "{4{a[0]}}"));
    assert_status(&shell, "check down.v up.v", 0);
    assert_status(&shell, "check offset.v up.v", 0);
    assert_status(&shell, "check lsb.v msb.v", 1);
    for copy in ["copy.blif", "copy.aig", "copy.ron", "copy.vhd", "copy.json"] {
        assert_status(&shell, &format!("convert up.v -o {copy}"), 0);
        assert_status(&shell, &format!("check up.v {copy}"), 0);
    }
}
