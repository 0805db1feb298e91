//! Netlists for layout: with a Liberty library, every written cell is a library cell, and is proved, counted and timed.

use akin::base::JobControl;
use akin::flow::{Effort, SynthesisParams};
use akin::ir::Net;
use akin::report::{summarize_derivation, trace_origins};
use akin::workspace::{InitialValueChoice, Setup, Workspace};
use itertools::Itertools;
use serde_json::Value;

use crate::engine::shell::Shell;

const LIBRARY: &str = include_str!("physical.lib");

/// Returns a shell with `cells.lib`, and `m.v`, which holds a module with `ports` and `body`.
fn create_shell(ports: &str, body: &str) -> Shell {
    Shell::new()
        .with_file("cells.lib", LIBRARY)
        .with_file("m.v", &format!("module m({ports}); {body} endmodule"))
}

/// Lists the cell of each instance in the Verilog `netlist`, sorted.
fn list_cells(netlist: &str) -> Vec<&str> {
    let first_words = netlist
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    first_words
        .filter(|word| LIBRARY.contains(&format!("cell ({word})")))
        .sorted()
        .collect()
}

/// Runs `command` on `m.v` with `options`, and asserts that `out.v` is a netlist for layout that refines the source.
fn synthesize_checked(shell: &Shell, command: &str, options: &str) -> (Value, String) {
    let options = format!("--cells cells.lib {options}");
    let report = shell.run_json(
        &format!("{command} m.v -o out.v --effort low --derivation steps.ron {options}"),
        0,
    );
    let netlist = shell.read_file("out.v");
    for forbidden in ["always", "assign", "'b", "initial"] {
        assert!(!netlist.contains(forbidden), "{netlist}");
    }
    assert_eq!(report["cells"], list_cells(&netlist).len(), "{netlist}");
    shell.run_json(&format!("check m.v out.v {options}"), 0);
    (report, netlist)
}

fn list_storage_cells(netlist: &str) -> String {
    list_cells(netlist)
        .into_iter()
        .filter(|cell| cell.starts_with("FF_") || *cell == "LATCH")
        .join(" ")
}

#[test]
fn each_kind_of_register_gets_the_cheapest_cell() {
    for (gate, pins, expected) in [
        ("DFF_P", ".C(c)", "FF_PLAIN"),
        ("DFF_N", ".C(c)", "FF_PLAIN"),
        ("DFFE_PP", ".C(c), .E(e)", "FF_ENABLE"),
        ("DFF_PP1", ".C(c), .R(r)", "FF_CLEAR"),
        ("DFFE_PN0N", ".C(c), .R(r), .E(e)", "FF_CLEAR"),
        ("DFFSR_PPP", ".C(c), .R(r), .S(e)", "FF_BOTH"),
        ("DFFSR_PPP", ".C(c), .R(1'b0), .S(e)", "FF_CLEAR"),
        ("DLATCH_N", ".E(c)", "LATCH"),
    ] {
        let shell = create_shell(
            "input c, r, e, d, output q",
            &format!(r"\$_{gate}_ u ({pins}, .D(d), .Q(q));"),
        );
        let (report, netlist) = synthesize_checked(&shell, "design", "");
        assert_eq!(list_storage_cells(&netlist), expected, "{gate}");
        assert_eq!(report["registers"], 1);
    }
}

#[test]
fn dont_use_selects_an_inverting_flip_flop_or_leaves_none() {
    let shell = create_shell("input c, d, output reg q", "always @(negedge c) q <= d;");
    let (report, netlist) = synthesize_checked(&shell, "design", "--dont-use *PLAIN");
    assert_eq!(list_cells(&netlist), ["FF_INVERTING", "INV"]);
    assert_eq!(report["area"], 23.0);
    shell.assert_refused(
        "design m.v --cells cells.lib --dont-use FF_*",
        &["no usable cell", "`q`", "flip-flop"],
    );
}

#[test]
fn ports_get_ties_and_buffers_and_registers_keep_their_names() {
    let shell = create_shell(
        "input c, d, output [4:0] y",
        "reg held; always @(posedge c) held <= d; assign y = {held, held, d, 2'b01};",
    );
    let (_, netlist) = synthesize_checked(&shell, "design", "");
    assert_eq!(
        list_cells(&netlist),
        ["BUF", "BUF", "FF_PLAIN", "INV", "TIE1", "TIE1"]
    );
    assert!(netlist.contains("FF_PLAIN held_reg "), "{netlist}");
}

#[test]
fn every_format_holds_the_same_cells() {
    let shell = create_shell(
        "input c, r, d, output q",
        r"\$_DFF_PP1_ u (.C(c), .R(r), .D(d), .Q(q));",
    );
    for (file, pattern) in [
        ("out.json", "\"type\": \"{}\""),
        ("out.vhd", ": {} port map"),
        ("out.blif", ".gate {} "),
    ] {
        shell.run_json(
            &format!("design m.v --cells cells.lib --effort low -o {file}"),
            0,
        );
        let text = shell.read_file(file);
        let counts =
            ["FF_CLEAR", "INV"].map(|cell| text.matches(&pattern.replace("{}", cell)).count());
        assert_eq!(counts, [1, 3], "{text}");
    }
}

#[test]
fn generic_enable_multiplexer_is_timed_and_counted() {
    let shell = create_shell(
        "input c, e, d, output q",
        r"\$_DFFE_PP_ u (.C(c), .E(e), .D(d), .Q(q));",
    );
    let report = shell.run_json("optimize m.v --max-delay 0 --effort low -o out.blif", 1);
    let blif = shell.read_file("out.blif");
    assert_eq!(
        report["cells"],
        blif.matches(".gate").count() + blif.matches(".latch").count()
    );
}

#[test]
fn complementary_output_replaces_an_inverter() {
    let shell = create_shell(
        "input c, d, output reg q, output n",
        "always @(posedge c) q <= d; assign n = ~q;",
    );
    assert_eq!(synthesize_checked(&shell, "design", "").0["area"], 20.0);
}

#[test]
fn optimize_keeps_scan_cells_clock_gates_and_macros() {
    let shell = create_shell(
        "input c, e, d, si, se, output q",
        "wire g; CLOCK_GATE a (.CK(c), .E(e), .GCK(g)); SCAN b (.CK(g), .D(d), .SI(si), .SE(se), .Q(q));",
    );
    assert_eq!(
        list_cells(&synthesize_checked(&shell, "optimize", "").1),
        ["CLOCK_GATE", "SCAN"]
    );

    let shell = create_shell("input [3:0] a, output [3:0] q", "ROM u (.A(~a), .Q(q));");
    assert_eq!(synthesize_checked(&shell, "optimize", "").0["area"], 1008.0);
}

#[test]
fn check_sees_through_clock_gates_and_physical_cells() {
    let shell = create_shell(
        "input c, e, d, output reg q",
        "always @(posedge c) if (e) q <= d;",
    );
    let routed =
        "module m(input c, e, d, inout vdd, output q); wire t, g; BUF tree (.A(c), .Y(t), .VDD(vdd));
        CLOCK_GATE gate (.CK(t), .E(e), .GCK(g), .VDDA(vdd)); FF_PLAIN r (.CK(g), .D(d), .Q(q));
        ANTENNA diode (.A(d)); FILL space (); TAP unlisted (.VDD(vdd)); endmodule";
    let shell = shell
        .with_file("routed.v", routed)
        .with_file("wrong.v", &routed.replace(".E(e)", ".E(d)"));
    shell.run_json("check m.v routed.v --cells cells.lib", 0);
    shell.run_json("check m.v wrong.v --cells cells.lib", 1);
}

#[test]
fn checker_rejects_a_wrong_sequential_cell() {
    let shell = create_shell(
        "input c, r, d, output q",
        r"\$_DFF_PP0_ u (.C(c), .R(r), .D(d), .Q(q));",
    );
    synthesize_checked(&shell, "design", "");
    let steps = shell.read_file("steps.ron");
    let shell = shell
        .with_file(
            "forged.ron",
            &steps.replace("clear:\"!RN\"", "clear:\"RN\""),
        )
        .with_file(
            "other.lib",
            &LIBRARY.replace("clear : \"!RN\"; }", "clear : \"RN\"; }"),
        );
    shell.run_json("check steps.ron --cells cells.lib", 0);
    shell.run_json("check forged.ron", 1);
    shell.run_json("check steps.ron --cells other.lib", 1);
}

fn assert_assumes(report: &Value, fragment: &str) {
    assert!(
        report["assumptions"].to_string().contains(fragment),
        "{report}"
    );
}

#[test]
fn initial_values_that_no_reset_gives_need_a_choice() {
    let shell = create_shell(
        "input c, rst_n, d, output reg [1:0] free = 1, output reg given = 1",
        "always @(posedge c) begin free <= {free[0], d}; given <= !rst_n | d & given; end",
    );
    shell.assert_refused(
        "design m.v --cells cells.lib",
        &["values: `free`.", "--initial-values"],
    );

    let (report, netlist) = synthesize_checked(&shell, "design", "--initial-values ignore");
    assert_assumes(&report, "are ignored");
    assert_eq!(list_storage_cells(&netlist), "FF_PLAIN FF_PLAIN FF_PLAIN");
    assert_assumes(&shell.run_json("check steps.ron", 0), "are ignored");
    shell.run_json("check m.v out.v --cells cells.lib", 1);

    for name in ["boot", "rst_n"] {
        let (report, netlist) =
            synthesize_checked(&shell, "design", &format!("--initial-values reset={name}"));
        assert_assumes(&report, "is inactive afterwards");
        assert_eq!(list_storage_cells(&netlist), "FF_CLEAR FF_CLEAR FF_PLAIN");
        assert!(netlist.contains(&format!("input {name};")), "{netlist}");
    }
}

#[test]
fn initial_values_that_a_reset_gives_are_accepted() {
    let shell = create_shell(
        "input c, rst, d, output reg q = 0",
        "always @(posedge c) q <= rst ? 0 : d;",
    );
    assert_assumes(
        &synthesize_checked(&shell, "design", "").0,
        "gives the registers their initial values",
    );

    let shell = create_shell(
        "input c, rst, d, output reg q = 1",
        "always @(posedge c) q <= rst ? 0 : d;",
    );
    shell.assert_refused("design m.v --cells cells.lib", &["`q`"]);
}

#[test]
fn drawn_design_gains_a_reset_that_loads_its_initial_values() {
    let design = r#"Design(version: 1, top: (name: "m", inputs: ["d: 2"], outputs: ["q: 2"],
        body: ["q = Delay(d, initial = 2)"]))"#;
    let shell = Shell::new()
        .with_file("cells.lib", LIBRARY)
        .with_file("m.ron", design)
        .with_file(
            "expected.v",
            "module m(input clk, input [1:0] d, output reg [1:0] q, input reset);
        always @(posedge clk or posedge reset) if (reset) q <= 2; else q <= d; endmodule",
        );
    shell.run_json("design m.ron --cells cells.lib --effort low -o out.v", 0);
    shell.run_json("check expected.v out.v --cells cells.lib", 0);
    shell.run_json("check m.ron out.v --cells cells.lib", 0);
}

#[test]
fn every_cell_of_a_netlist_has_an_origin_and_the_summary_ends_at_its_area() {
    let shell = create_shell(
        "input c, r, a, b, output reg q = 0, output reg p",
        "always @(posedge c) q <= a ^ p; always @(posedge c or posedge r) if (r) p <= 1; else p <= b & q;",
    );
    let setup = Setup {
        cells: vec![shell.get_path("cells.lib")],
        ..Setup::default()
    };
    let workspace = Workspace::open(setup).unwrap();
    let source = workspace
        .read(&shell.get_path("m.v"), &Default::default())
        .unwrap()
        .circuit;
    let (source, initial_values) = workspace
        .prepare_initial_values(&source, InitialValueChoice::NewReset)
        .unwrap();
    let params = SynthesisParams {
        initial_values,
        effort: Effort::Low,
        ..SynthesisParams::default()
    };
    let (grammar, control) = (workspace.grammar(), JobControl::default());
    let result = workspace.implement(&source, &params, &control).unwrap();

    let origins = trace_origins(&result.derivation, grammar.prover(), &control).unwrap();
    assert_eq!(origins.iter().flatten().count(), result.quality.cell_count);
    let entries = summarize_derivation(
        &result.derivation,
        grammar,
        workspace.cell_table().unwrap(),
        &control,
    )
    .unwrap();
    assert_eq!(entries.last().unwrap().cost[1], result.quality.area);

    let (behavior, nets) = workspace
        .context()
        .cells
        .expand_with_nets(result.get_instances(), result.get_instances().labels())
        .unwrap();
    let is_register = |net: &Net| {
        behavior
            .get_driver(net.bits[0])
            .unwrap()
            .block_type
            .as_register()
            .is_some()
    };
    assert_eq!(nets.iter().filter(|net| is_register(net)).count(), 2);
}
