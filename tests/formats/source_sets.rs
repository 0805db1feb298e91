//! Circuits of several files: directories, file lists, include directories, macros and settings.

use super::verilog_shell::{assert_error, create_shell, list_output_values, run_command};
use crate::engine::shell::Shell;

const TOP: &str = "`include \"operator.vh\"
module top(input a, output y);
  leaf u(a, y);
endmodule
";
const LEAF: &str = "module leaf(input a, output y);
`ifdef CONSTANT
  assign y = `CONSTANT;
`else
  assign y = `OPERATOR a;
`endif
endmodule";
const INVERTER: &str = "module top(input a, output y); assign y = !a; endmodule";

fn create_project() -> Shell {
    create_shell(&[
        ("rtl/a_top.v", TOP),
        ("rtl/core/leaf.v", LEAF),
        ("rtl/include/operator.vh", "`define OPERATOR ~"),
        ("rtl/notes.txt", "not a source"),
        (
            "rtl/files.f",
            "+incdir+missing+include\na_top.v -F core/files.lst",
        ),
        ("rtl/core/files.lst", "leaf.v\r\n"),
        (
            "all.lst",
            "\u{feff}// comment\n# comment\n-I rtl/include /* comment\n */ -sv $PROJECT_RTL/a_top.v \\\n\"${PROJECT_RTL}/core/leaf.v\"",
        ),
        ("constant.f", "+define+UNUSED+CONSTANT=1'b1 -f all.lst"),
        (
            "library.f",
            "-Irtl/include rtl/a_top.v -v library.v -y rtl/core",
        ),
        (
            "library.v",
            "module other(input a, output y); always @* case (a) endcase endmodule",
        ),
        ("inverter.v", INVERTER),
    ])
}

#[test]
fn files_directories_and_lists_give_the_same_circuit() {
    let shell = create_project();
    for sources in [
        "rtl/a_top.v rtl/core/leaf.v -I rtl/include",
        "-Irtl/include rtl/a_top.v rtl/core rtl/core/leaf.v",
        "rtl",
        "rtl/files.f",
        "-f all.lst",
        "-fall.lst",
        "library.f",
    ] {
        assert_eq!(list_output_values(&shell, sources), ["1", "0"], "{sources}");
    }
}

#[test]
fn macros_come_from_lists_and_options() {
    let shell = create_project();
    assert_eq!(list_output_values(&shell, "constant.f"), ["1", "1"]);
    assert_eq!(list_output_values(&shell, "rtl -DCONSTANT"), ["1", "1"]);
    assert_eq!(
        list_output_values(&shell, "constant.f -D CONSTANT=0"),
        ["0", "0"]
    );
}

#[test]
fn each_circuit_of_a_pair_may_be_a_directory_or_a_list() {
    let shell = create_project();
    for (arguments, expected_status) in [
        ("check rtl inverter.v", 0),
        ("check inverter.v -f all.lst", 0),
        ("check constant.f rtl", 1),
        ("explain inverter.v --against rtl", 0),
        ("learn constant.f -f all.lst --into rules.ron", 1),
        ("check rtl/a_top.v rtl/core/leaf.v inverter.v", 2),
    ] {
        let output = run_command(&shell, arguments);
        assert_eq!(
            output.status, expected_status,
            "{arguments}: {}",
            output.stderr
        );
    }
}

#[test]
fn no_output_replaces_a_file_that_is_read() {
    let rom = "module rom(output y); reg m [0:0]; initial $readmemh(\"rom.blif\", m); assign y = m[0]; endmodule";
    let shell = create_project()
        .with_file("rom.v", rom)
        .with_file("rom.blif", "1");
    for arguments in [
        "convert rtl -o rtl/core/leaf.v",
        "design -f all.lst --derivation rtl/include/operator.vh",
        "design rtl/files.f --derivation rtl/core/files.lst",
        "convert rom.v -o rom.blif",
    ] {
        assert_error(&shell, arguments, "would replace");
    }
}

#[test]
fn errors_name_the_file_and_line_that_the_user_wrote() {
    let shell = create_shell(&[
        ("header.vh", "// one\n// two\nwire w;\n"),
        (
            "drivers.v",
            "module m(input a, output y);\n`include \"header.vh\"\nassign y = a;\nassign y = w;\nendmodule",
        ),
        ("outer.v", "\n\n`include \"inner.vh\""),
        (
            "inner.vh",
            "\nmodule m(output y); assign y = typo; endmodule",
        ),
        ("endless.v", "`include \"endless.v\""),
        ("missing.v", "\n`include \"nowhere.vh\""),
        ("first.v", INVERTER),
        ("second.v", INVERTER),
        ("cycle.f", "-f cycle.f"),
        ("option.f", "first.v\n--frobnicate"),
        ("variable.f", "\n\n$AKIN_UNSET_VARIABLE/first.v"),
        ("absent.f", "first.v\nthird.v"),
    ]);
    for (sources, expected_message) in [
        (
            "drivers.v -DA -DB",
            "drivers.v:4: `y` has two drivers (lines 3 and 4)",
        ),
        ("outer.v", "inner.vh:2: `typo` is not declared"),
        (
            "endless.v",
            "endless.v:1: \"endless.v\" is included without end",
        ),
        (
            "missing.v",
            "missing.v:2: the included file `nowhere.vh` is not found",
        ),
        (
            "first.v second.v",
            "second.v:1: module `top` is defined twice, first at first.v:1",
        ),
        (
            "first.v other.blif",
            "other.blif: cannot be read together with first.v",
        ),
        ("cycle.f", "cycle.f: the file list includes itself"),
        ("option.f", "option.f:2: unknown option `--frobnicate`"),
        (
            "variable.f",
            "variable.f:3: the environment variable `AKIN_UNSET_VARIABLE`",
        ),
        ("absent.f", "absent.f:2: `third.v` does not exist"),
        ("", "no source is given"),
    ] {
        assert_error(&shell, &format!("simulate {sources}"), expected_message);
    }
}

#[test]
fn settings_may_be_strings_and_wide_numbers() {
    let source =
        "module m #(parameter MODE = \"slow\", parameter [99:0] KEY = 0) (input a, output y);
        assign y = a ? MODE == \"fast\" : KEY[99]; endmodule";
    let shell = create_shell(&[("m.v", source)]);
    for (settings, expected_values) in [
        ("", ["0", "0"]),
        ("--set MODE=fast", ["0", "1"]),
        (
            "--set MODE=\"fast\" --set KEY=100'h8_00000000_00000000_00000000",
            ["1", "1"],
        ),
        ("--set KEY=633825300114114700748351602688", ["1", "0"]),
        ("--set KEY=-1", ["1", "0"]),
    ] {
        assert_eq!(
            list_output_values(&shell, &format!("m.v {settings}")),
            expected_values,
            "{settings}"
        );
    }
    assert_error(
        &shell,
        "simulate m.v --set KEY=wide",
        "`KEY` must be a whole number",
    );
}
