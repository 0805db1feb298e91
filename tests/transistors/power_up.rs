//! Transistors keep an unknown initial value unknown, and are written only as logic that simulates like them.

use crate::engine::shell::Shell;

const DESIGN: &str = "design source.v --target transistors --effort low";

/// Returns a module whose register `q` has the declaration suffix `initial`, and is written by `process`.
fn format_module(initial: &str, process: &str) -> String {
    format!("module m(input clk, d, output reg q {initial}); always {process}; endmodule")
}

#[test]
fn transistors_of_an_uninitialized_register_do_not_refine_one_that_starts_at_zero() {
    for process in [
        "@(posedge clk) q <= d",
        "@(negedge clk) q <= d",
        "@* if (clk) q <= d",
    ] {
        let shell = Shell::new()
            .with_file("source.v", &format_module("", process))
            .with_file("zero.v", &format_module("= 0", process));
        let report = shell.run_json(&format!("{DESIGN} -o made.ron --derivation steps.ron"), 0);
        assert!(
            !report["assumptions"].to_string().contains("start at 0"),
            "{report}"
        );
        shell.run_json("check steps.ron", 0);
        shell.run_json("check source.v made.ron", 0);
        assert_ne!(
            shell.run_command("check zero.v made.ron").status,
            0,
            "{process}"
        );
    }
}

#[test]
fn uninitialized_register_does_not_refine_transistors_that_start_at_zero() {
    for process in ["@(posedge clk) q <= d", "@* if (clk) q <= d"] {
        let shell = Shell::new()
            .with_file("source.v", &format_module("= 0", process))
            .with_file("unknown.v", &format_module("", process));
        shell.run_json(&format!("{DESIGN} -o made.ron"), 0);
        shell.run_json("check unknown.v made.ron", 0);
        assert_ne!(
            shell.run_command("check made.ron unknown.v").status,
            0,
            "{process}"
        );
    }
}

#[test]
fn transistors_that_start_at_one_refine_an_uninitialized_register() {
    for process in ["@(posedge clk) q <= d", "@* if (clk) q <= d"] {
        let shell = Shell::new()
            .with_file("source.v", &format_module("= 1", process))
            .with_file("unknown.v", &format_module("", process))
            .with_file(
                "inverted.v",
                &format_module("", &process.replace("= d", "= ~d")),
            );
        shell.run_json(&format!("{DESIGN} -o made.ron"), 0);
        shell.run_json("check unknown.v made.ron", 0);
        shell.run_json("check inverted.v made.ron", 1);
    }
}

#[test]
fn static_flip_flop_is_written_as_a_flip_flop_or_refused() {
    let shell = Shell::new().with_file("source.v", &format_module("= 0", "@(negedge clk) q <= d"));
    shell.run_json(&format!("{DESIGN} -o made.v"), 0);
    assert!(!shell.read_file("made.v").contains("always @*"));
    shell.run_json("check source.v made.v", 0);

    shell.run_json(&format!("{DESIGN} -o made.ron"), 0);
    shell.assert_refused(
        "convert made.ron -o converted.v",
        &["storage node", "glitch"],
    );
}
