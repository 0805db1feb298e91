//! The command-line interface: exit statuses, messages, JSON reports and output files.

use serde_json::Value;

use crate::engine::shell::Shell;

fn format_library(rule: &str) -> String {
    format!("Library(version: 1, name: \"mine\", rules: [\n{rule}\n])")
}

#[test]
fn netlist_and_derivation_pass_check() {
    let shell = Shell::new();
    let report = shell.run_json(
        "design designs/cam.ron --set width=3 -o cam.blif --derivation steps.ron",
        0,
    );
    for key in [
        "area",
        "delay",
        "cells",
        "steps",
        "candidates_costed",
        "macrorules_used",
    ] {
        assert!(report[key].is_number(), "{key}");
    }
    for check in [
        "check designs/cam.ron cam.blif --set width=3",
        "check steps.ron",
    ] {
        assert_eq!(shell.run_json(check, 0)["verdict"], "proved");
    }
    assert!(shell.run_json("optimize cam.blif", 0)["area"].as_f64() <= report["area"].as_f64());
}

#[test]
fn refutation_reports_counterexample() {
    let format_module =
        |operator| format!("module m(input a, b, output y); assign y = a {operator} b; endmodule");
    let shell = Shell::new()
        .with_file("or.v", &format_module("|"))
        .with_file("xor.v", &format_module("^"));
    let report = shell.run_json("check or.v xor.v", 1);
    assert_eq!(
        report["counterexample"]["inputs"],
        serde_json::json!({ "a": "1", "b": "1" })
    );
    assert_eq!(
        shell.run_json("learn or.v xor.v", 1)["rules"],
        serde_json::json!([])
    );
    assert!(!shell.has_file("personal.ron"));
}

#[test]
fn infeasible_delay_limit_reports_best_delay() {
    let output = Shell::new().run_command("design designs/adder.ron --max-delay 2");
    assert!(
        output.status == 1 && output.stdout.contains("the best delay found is"),
        "{}",
        output.stdout
    );
}

#[test]
fn invalid_input_reports_location_and_writes_nothing() {
    let format_design = |body: &str| {
        format!(
            "Design(version: 1, top: (name: \"t\", inputs: [\"a: 2\"], outputs: [\"y\"],\nbody: [\n{body}\n]))"
        )
    };
    let shell = Shell::new()
        .with_file("syntax.ron", &format_design("\"y = Not(a\""))
        .with_file("width.ron", &format_design("\"y = Not(a)\""))
        .with_file(
            "future.ron",
            &format_design("").replace("version: 1", "version: 9"),
        );
    shell.assert_refused(
        "design syntax.ron -o out.blif",
        &["syntax.ron:3:", "expected `,` or `)`"],
    );
    shell.assert_refused(
        "design width.ron -o out.blif",
        &["width.ron:3:", "`y` is 1 bits wide, but gets 2"],
    );
    shell.assert_refused(
        "design future.ron -o out.blif",
        &["future.ron:1:", "version 9"],
    );
    shell.assert_refused("design missing.ron -o out.blif", &["missing.ron"]);
    shell.assert_refused(
        "design designs/cam.ron --set widht=3 -o out.blif",
        &["did you mean `width`?"],
    );
    shell.assert_refused(
        "design designs/cam.ron --set depth=4000000 -o out.blif",
        &["more than"],
    );
    shell.assert_refused(
        "design designs/cam.ron --set width=wide -o out.blif",
        &["whole number"],
    );
    shell.assert_refused(
        "design designs/cam.ron -o out.blif --derivation nowhere/steps.ron",
        &["nowhere/steps.ron"],
    );
    shell.assert_refused("design designs/cam.ron -o out.pdf", &["out.pdf", ".blif"]);
    assert!(!shell.has_file("out.blif"));
}

#[test]
fn invalid_rule_or_unimplemented_block_is_reported() {
    let shell = Shell::new()
        .with_file(
            "false.ron",
            &format_library(r#"(name: "no-carries", implements: "Adder", right: ["sum = Xor(a, b)", "cout = cin"])"#),
        )
        .with_file("same.ron", &format_library(r#"(name: "itself", implements: "Adder", right: ["sum, cout = Adder(b, a, cin)"])"#))
        .with_file(
            "wider.ron",
            &format_library(r#"(name: "wider", implements: "Add", right: ["y = extend(Add({0, a}, {0, b}), width)"])"#),
        )
        .with_file(
            "hole.ron",
            r#"Design(version: 1, top: (name: "t", inputs: ["a"], outputs: ["y"], body: ["y = Magic(a)"]),
                             blocks: [(name: "Magic", inputs: ["a"], outputs: ["y"])])"#,
        );
    shell.assert_refused(
        "design designs/adder.ron --library false.ron",
        &["false.ron:2:", "`no-carries` is false at width = 8"],
    );
    shell.assert_refused(
        "design designs/adder.ron --library same.ron",
        &["`itself` recurses without end"],
    );
    shell.assert_refused(
        "design designs/alu.ron --bare --library wider.ron",
        &["`wider` recurses without end"],
    );
    shell.assert_refused("design hole.ron", &["Magic has no implementation"]);
    assert_eq!(
        shell.run_json("rules verify no-carries --library false.ron", 1)["rules"][0]["verdict"],
        "refuted"
    );
}

#[test]
fn retract_and_restore_toggle_learned_rule() {
    let shell = Shell::new();
    let measure_area = |options: &str| {
        shell.run_json(
            &format!("design designs/lessons/shift-once.target.v --effort low {options}"),
            0,
        )["area"]
            .as_f64()
    };
    let baseline_area = measure_area("");
    shell.run_json(
        "learn designs/lessons/shift-once.before.v designs/lessons/shift-once.after.v",
        0,
    );
    let improved_area = measure_area("");
    assert!(improved_area < baseline_area);
    assert_eq!(
        shell.run_json(
            "rules find designs/lessons/shift-once.target.v shift-once",
            0
        )["matches"]["shift-once"],
        1
    );
    assert_eq!(
        shell
            .run_command("rules find designs/lessons/shift-once.before.v")
            .stdout,
        "shift-once matches in 1 place, at y.\n"
    );
    shell.run_json("rules export -o copy.ron", 0);
    shell.run_json("rules retract shift-once", 0);
    assert_eq!(
        (
            measure_area(""),
            &shell.run_json("rules show shift-once", 0)["standing"]
        ),
        (baseline_area, &Value::from("retracted"))
    );
    shell.run_json("rules restore shift-once", 0);
    assert_eq!(measure_area(""), improved_area);
    assert_eq!(
        shell.run_json("rules list --bare --library copy.ron", 0)["rules"][0]["name"],
        "shift-once"
    );
}

#[test]
fn unparsable_library_is_never_overwritten() {
    let shell = Shell::new().with_file("broken.ron", "Library(version: 1, name:");
    shell.assert_refused(
        "learn designs/lessons --into broken.ron",
        &["broken.ron:1:"],
    );
    assert_eq!(shell.read_file("broken.ron"), "Library(version: 1, name:");
}

/// The input is a FIFO, so that SIGINT is certain to arrive while the process is running.
#[cfg(unix)]
#[test]
fn sigint_leaves_proved_result() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Command, Stdio};
    let shell = Shell::new();
    assert!(
        Command::new("mkfifo")
            .arg(shell.get_path("in.bench"))
            .status()
            .unwrap()
            .success()
    );
    let mut command = shell.build_command("optimize in.bench --effort high -o out.blif");
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = std::fs::File::options()
        .write(true)
        .open(shell.get_path("in.bench"))
        .unwrap();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    let mut stderr_lines = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(stderr_lines.any(|line| line.contains("best result so far")));
    let netlist = "INPUT(a)\nINPUT(b)\nOUTPUT(y)\nc = AND(a, b)\ny = XOR(a, c)\n";
    input.write_all(netlist.as_bytes()).unwrap();
    drop(input);
    assert!(child.wait().unwrap().success());
    assert_eq!(
        shell
            .with_file("copy.bench", netlist)
            .run_command("check copy.bench out.blif")
            .status,
        0
    );
}
