//! Verdicts on circuits with state: unknown initial values, resets, several clocks and latches.

use akin::verify::Assumption;
use serde_json::{Value, json};

use crate::engine::shell::Shell;

pub(super) const PROVED: i32 = 0;
pub(super) const REFUTED: i32 = 1;

/// Returns a shell with the files `a.v` and `b.v`, which hold `bodies` as modules with `ports`.
pub(super) fn create_pair(ports: &str, bodies: [&str; 2]) -> Shell {
    let [first, second] = bodies.map(|body| format!("module m({ports}); {body} endmodule"));
    Shell::new()
        .with_file("a.v", &first)
        .with_file("b.v", &second)
}

/// Asserts the exit status of checking `b.v` against `a.v`, and of the opposite direction.
#[track_caller]
pub(super) fn assert_statuses(shell: &Shell, expected: [i32; 2]) {
    for (command, status) in ["check a.v b.v", "check b.v a.v"].into_iter().zip(expected) {
        let output = shell.run_command(command);
        assert_eq!(
            output.status, status,
            "{command}: {}{}",
            output.stdout, output.stderr
        );
    }
}

#[test]
fn lock_up_state_is_refuted_and_never_learned() {
    let shift = "always @(posedge clk) q <= {q[2:0], y};";
    let recovering = format!("reg [3:0] q; assign y = (q[3] ~^ q[2]) & ~&q; {shift}");
    let locking = format!("reg [3:0] q; assign y = q[3] ~^ q[2]; {shift}");
    let shell = create_pair("input clk, output y", [&recovering, &locking]);
    let counterexample = &shell.run_json("check a.v b.v", REFUTED)["counterexample"];
    let power_up = counterexample["power_up"].as_object().unwrap();
    assert_eq!(power_up.len(), 4);
    assert_eq!(
        shell.run_command("learn a.v b.v --into learned.ron").status,
        REFUTED
    );
    assert!(!shell.has_file("learned.ron"));
}

#[test]
fn initial_value_refines_unknown_value_but_not_the_reverse() {
    for value in ["0", "1"] {
        let update = "always @(posedge clk) q <= d; assign y = q;";
        let shell = create_pair(
            "input clk, d, output y",
            [
                &format!("reg q; {update}"),
                &format!("reg q = {value}; {update}"),
            ],
        );
        assert_statuses(&shell, [PROVED, REFUTED]);
    }
}

#[test]
fn merging_duplicated_registers_refines_but_duplicating_does_not() {
    let shell = create_pair(
        "input clk, d, output y, z",
        [
            "reg p, q; always @(posedge clk) begin p <= d; q <= d; end assign y = p; assign z = q;",
            "reg r; always @(posedge clk) r <= d; assign y = r; assign z = r;",
        ],
    );
    assert_statuses(&shell, [PROVED, REFUTED]);
}

#[test]
fn renamed_and_inverted_registers_correspond() {
    let shell = create_pair(
        "input clk, load, input [15:0] d, output [15:0] y",
        [
            "reg [15:0] q; always @(posedge clk) if (load) q <= d; assign y = q;",
            "reg [15:0] n; always @(posedge clk) if (load) n <= ~d; assign y = ~n;",
        ],
    );
    assert_statuses(&shell, [PROVED; 2]);
}

#[test]
fn uninitialized_registers_retime_in_both_directions() {
    let shell = create_pair(
        "input clk, input [7:0] a, b, output [7:0] y",
        [
            "reg [7:0] p, q; always @(posedge clk) begin p <= a; q <= b; end assign y = p + q;",
            "reg [7:0] r; always @(posedge clk) r <= a + b; assign y = r;",
        ],
    );
    assert_statuses(&shell, [PROVED; 2]);
}

#[test]
fn recoded_state_machine_needs_its_reset() {
    let shell = create_pair(
        "input clk, rst_n, step, output y, z",
        [
            "reg [1:0] s; always @(posedge clk) if (!rst_n) s <= 0; else if (step) s <= s + 1;
             assign y = s == 1; assign z = s == 3;",
            "reg [3:0] h; always @(posedge clk) if (!rst_n) h <= 1; else if (step) h <= {h[2:0], h[3]};
             assign y = h[1]; assign z = h[3];",
        ],
    );
    shell.run_json("check a.v b.v", REFUTED);
    shell.run_json("check a.v b.v --reset rst_n", REFUTED);
    shell.run_json("explain b.v --against a.v", REFUTED);
    shell.run_json("explain b.v --against a.v --reset rst_n=0", PROVED);
    shell.run_json("learn a.v b.v --into learned.ron", REFUTED);
    let report = shell.run_command("learn a.v b.v --into learned.ron --reset rst_n=0");
    assert!(
        !report.stdout.contains("not equivalent"),
        "{}",
        report.stdout
    );
    assert!(
        !shell.has_file("learned.ron"),
        "no rule may rely on the reset"
    );
    assert_eq!(
        shell.run_json("check a.v b.v --reset rst_n=0", PROVED)["assumptions"],
        json!(["the reset input is active for 1 clock cycle before use"])
    );
    shell.assert_refused(
        "check a.v b.v --reset rst_m",
        &["`rst_m`", "did you mean `rst_n`"],
    );
}

#[test]
fn counter_that_counts_down_needs_an_invariant_beyond_equivalences() {
    let shell = create_pair(
        "input clk, start, input [3:0] period, output done",
        [
            "reg [3:0] count = 0, limit = 0; assign done = count == limit;
             always @(posedge clk) if (start) begin count <= 0; limit <= period; end else if (!done) count <= count + 1;",
            "reg [3:0] left = 0; assign done = left == 0;
             always @(posedge clk) if (start) left <= period; else if (!done) left <= left - 1;",
        ],
    );
    assert_statuses(&shell, [PROVED; 2]);
}

#[test]
fn asynchronous_reset_is_assumed_applied_and_differs_from_synchronous() {
    let format_body = |events: &str, width: usize, next: &str| {
        format!(
            "reg [{}:0] q; always @({events}) if (rst) q <= 1; else q <= {next}; assign y = q[0];",
            width - 1
        )
    };
    let asynchronous = "posedge clk or posedge rst";
    let toggle = format_body(asynchronous, 1, "~q");
    let shell = create_pair(
        "input clk, rst, output y",
        [&toggle, &format_body(asynchronous, 2, "{q[0], q[1]}")],
    );
    assert_eq!(
        shell.run_json("check a.v b.v", PROVED)["assumptions"],
        json!(["the asynchronous resets are applied before use"])
    );
    let shell = create_pair(
        "input clk, rst, output y",
        [&toggle, &format_body("posedge clk", 1, "~q")],
    );
    assert_statuses(&shell, [REFUTED; 2]);
}

#[test]
fn clocks_and_edges_are_told_apart() {
    let format_body = |event: &str| format!("reg q = 0; always @({event}) q <= d; assign y = q;");
    for event in ["negedge c1", "posedge c2"] {
        let shell = create_pair(
            "input c1, c2, d, output y",
            [&format_body("posedge c1"), &format_body(event)],
        );
        assert_statuses(&shell, [REFUTED; 2]);
        let counterexample = &shell.run_json("check a.v b.v", REFUTED)["counterexample"];
        assert_eq!(counterexample["is_event_based"], Value::Bool(true));
    }
}

/// Returns a shell with the designs `a.ron` and `b.ron`, which have the inputs `clk`, `en` and `d` and the output `y`.
fn create_drawn_pair(bodies: [&[&str]; 2]) -> Shell {
    let [first, second] = bodies.map(|body| {
        format!(r#"Design(version: 1, top: (name: "m", inputs: ["clk", "en", "d"], outputs: ["y"], body: {body:?}))"#)
    });
    Shell::new()
        .with_file("a.ron", &first)
        .with_file("b.ron", &second)
}

#[test]
fn clock_gate_equals_enable_only_with_its_latch() {
    // The toggling register `t` changes only after a rising edge, when the gate's latch is closed.
    let enable = "t = FlipFlop(Xor(t, en), clk)";
    let multiplexed: &[&str] = &[enable, "y = FlipFlop(Mux(y, d, t), clk)"];
    let latched: &[&str] = &[enable, "y = FlipFlop(d, And(clk, Latch(t, Not(clk))))"];
    let unlatched: &[&str] = &[enable, "y = FlipFlop(d, And(clk, t))"];
    create_drawn_pair([multiplexed, latched]).run_json("check a.ron b.ron", PROVED);
    create_drawn_pair([multiplexed, unlatched]).run_json("check a.ron b.ron", REFUTED);
}

#[test]
fn rule_cannot_move_registers_to_the_implicit_clock() {
    let library = r#"Library(version: 1, name: "mine", rules: [(
        name: "drop-clock", inputs: ["a", "b", "x"], outputs: ["y"],
        left: ["y = And(FlipFlop(a, x), FlipFlop(b, x))"], right: ["y = Delay(And(a, b))"])])"#;
    let shell = Shell::new().with_file("mine.ron", library);
    let output = shell.run_command("rules verify drop-clock --library mine.ron");
    assert_eq!(output.status, REFUTED, "{}{}", output.stdout, output.stderr);
}

#[test]
fn derivation_is_checked_against_the_given_cells() {
    let format_cells = |nand: &str| {
        format!(
            "GATE inv 1 y=!a; PIN * INV 1 1 1 0 1 0\nGATE nand 2 y={nand}; PIN * INV 1 1 1 0 1 0\n"
        )
    };
    let shell = Shell::new()
        .with_file(
            "m.v",
            "module m(input a, b, output y); assign y = a & b; endmodule",
        )
        .with_file("right.genlib", &format_cells("!(a*b)"))
        .with_file("wrong.genlib", &format_cells("!(a+b)"));
    shell.run_json(
        "design m.v --cells right.genlib --derivation steps.ron",
        PROVED,
    );
    assert_eq!(
        shell.run_json("check steps.ron --cells right.genlib", PROVED)["assumptions"],
        json!([])
    );
    shell.run_json("check steps.ron --cells wrong.genlib", REFUTED);
    assert_eq!(
        shell.run_json("check steps.ron", PROVED)["assumptions"],
        json!(["the cells are as the derivation defines them"])
    );
}

#[test]
fn netlist_must_refine_the_specification_that_it_is_explained_against() {
    let register = "always @(posedge clk) r <= d; assign q = r;";
    let shell = create_pair(
        "input clk, d, output q",
        [
            &format!("reg r; {register}"),
            &format!("reg r = 1; {register}"),
        ],
    );
    shell.run_json("explain b.v --against a.v --derivation steps.ron", PROVED);
    assert_eq!(
        shell.run_json("check steps.ron", PROVED)["assumptions"],
        json!([])
    );
    shell.run_json("explain a.v --against b.v", REFUTED);
}

#[test]
fn clock_that_is_read_as_data_is_compared_in_transistors() {
    let register = "reg q = 0; always @(posedge clk) q <= d; assign z = q;";
    let shell = create_pair(
        "input clk, d, output y, z",
        [
            &format!("{register} assign y = q & clk;"),
            &format!("{register} assign y = 0;"),
        ],
    );
    for (source, other) in [("a", "b"), ("b", "a")] {
        shell.run_json(
            &format!("design {source}.v --target transistors -o {source}.ron"),
            PROVED,
        );
        shell.run_json(&format!("check {source}.v {source}.ron"), PROVED);
        shell.run_json(&format!("check {other}.v {source}.ron"), REFUTED);
    }
}

#[test]
fn version_1_derivation_that_needs_a_zero_start_says_so() {
    let shell = Shell::new().with_file(
        "steps.ron",
        include_str!("version-1/zero-start-derivation.ron"),
    );
    assert_eq!(
        shell.run_json("check steps.ron", PROVED)["assumptions"],
        json!([Assumption::ZeroInitialValues.to_string()])
    );
}

#[test]
fn counterexample_replays_in_the_simulator() {
    let pairs = [
        // Only one power-up state shows the difference.
        [
            "reg [2:0] q; always @(posedge clk) q <= {q, d}; assign y = 0;",
            "reg [2:0] q; always @(posedge clk) q <= {q, 1'b0}; assign y = &q;",
        ],
        [
            "reg q = 0; always @(posedge clk) q <= d; assign y = q;",
            "reg q = 0; always @(posedge other) q <= d; assign y = q;",
        ],
        [
            "reg q = 0; always @(posedge clk) q <= d; assign y = q;",
            "reg q = 0; always @(negedge clk) q <= d; assign y = q;",
        ],
        [
            "reg q = 1; always @(posedge clk or negedge other) if (!other) q <= 0; else q <= d; assign y = q;",
            "reg q = 1; always @(posedge clk) q <= d & other; assign y = q;",
        ],
        ["assign y = d & other;", "assign y = d;"],
    ];
    for bodies in pairs {
        let shell = create_pair("input clk, other, d, output y", bodies);
        shell.run_json("check a.v b.v --counterexample trace.txt", REFUTED);
        shell.run_json("simulate a.v --vectors trace.txt", PROVED);
        let report = shell.run_json("simulate b.v --vectors trace.txt", REFUTED);
        assert_eq!(report["mismatches"][0]["output"], "y", "{bodies:?}");
    }
}
