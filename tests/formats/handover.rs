//! The hand-over to Yosys, with a shell script in its place. `.ci/verilog_routes.py` tests the real one.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::verilog_shell::{YOSYS_FILE, assert_error, build_command, create_shell, run_command};
use crate::engine::shell::Shell;

const SOURCE: &str = "module m #(parameter NAME = \"\") (output y, input [0:0] a);
  generate endgenerate
  assign typo = {a, a};
  assign y = ~a;
endmodule";
/// Records the arguments, and sets `log` and `netlist` to the paths that Yosys should write.
const PROLOGUE: &str = r#"#!/bin/sh
printf '%s\n' "$*" >> runs
case "$*" in *"-f slang "*) frontend=slang;; *) frontend=verilog;; esac
while [ $# -gt 0 ]; do
  case "$1" in -l) log=$2;; -o) netlist=$2;; esac
  shift
done
"#;
const TIMEOUT: Duration = Duration::from_secs(20);

fn create_mock(script: &str, diagnostics: Value) -> Shell {
    // As slang does, this netlist has the ports in another order, and no range on `a`.
    let netlist = json!({"modules": {"m": {
        "ports": {"a": {"direction": "input", "bits": [2]}, "y": {"direction": "output", "bits": [3]}},
        "cells": {"$0": {"type": "$not", "connections": {"A": [2], "Y": [3]}}},
    }}});
    let shell = create_shell(&[
        ("m.sv", SOURCE),
        ("netlist", &netlist.to_string()),
        (
            "diagnostics",
            &serde_json::to_string_pretty(&diagnostics).unwrap(),
        ),
        (YOSYS_FILE, &format!("{PROLOGUE}{script}")),
    ]);
    std::fs::set_permissions(shell.get_path(YOSYS_FILE), PermissionsExt::from_mode(0o755)).unwrap();
    shell
}

fn create_diagnostic(severity: &str, option: &str, message: &str, position: &str) -> Value {
    let location = format!("/tmp/akin-source.sv:{position}");
    json!({"severity": severity, "optionName": option, "message": message, "location": location, "symbolPath": "m"})
}

fn count_runs(shell: &Shell) -> usize {
    shell.read_file("runs").lines().count()
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TIMEOUT, "timeout");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn one_run_gives_the_circuit_with_its_ports_and_warnings() {
    // The macro of -D takes the first two lines of the text that Yosys reads.
    let diagnostics = json!([create_diagnostic(
        "warning",
        "latch",
        "a latch is inferred",
        "6:3"
    )]);
    let shell = create_mock("cp diagnostics $log; cp netlist $netlist", diagnostics);
    let output = run_command(&shell, "convert m.sv -DSECRET --set NAME=a;b -o out.v");
    assert_eq!(output.stderr, "note: m.sv:4: a latch is inferred\n");

    let written: String = shell.read_file("out.v").split_whitespace().collect();
    assert!(written.contains("(y,a);outputy;input[0:0]a;"), "{written}");
    let runs = shell.read_file("runs");
    assert_eq!(count_runs(&shell), 1);
    assert!(
        runs.contains("-G NAME=\"a\\073b\"") && !runs.contains("SECRET"),
        "{runs}"
    );
}

#[test]
fn library_cells_must_be_connected_by_their_pin_names() {
    for (instance, expected_message) in [
        (
            "INV u(a, y);",
            "m.sv:2: instance `u`: a library gives no order",
        ),
        (
            "INV u(.A(a), .Q(y));",
            "m.sv:2: instance `u`: there is no port `Q`",
        ),
    ] {
        let source = format!("module m(input logic a, output y);\n{instance} endmodule");
        let shell = create_mock("exit 1", json!([])).with_file("m.sv", &source);
        assert_error(&shell, "convert m.sv -o out.v", expected_message);
    }
}

#[test]
fn the_native_reader_is_tried_after_slang() {
    let script = "cp diagnostics $log; [ $frontend = verilog ] && cp netlist $netlist";
    let diagnostics = json!([create_diagnostic(
        "error",
        "",
        "two asynchronous loads",
        "2:3"
    )]);
    let output = run_command(&create_mock(script, diagnostics), "convert m.sv -o out.v");
    assert_eq!(output.status, 0);
    assert!(
        output.stderr.contains("m.sv:2: Yosys's own reader is used"),
        "{}",
        output.stderr
    );

    let diagnostics = json!([create_diagnostic(
        "error",
        "",
        "use of undeclared identifier 'b'",
        "4:3"
    )]);
    let shell = create_mock(script, diagnostics);
    assert_error(
        &shell,
        "convert m.sv -o out.v",
        "m.sv:4: use of undeclared identifier 'b'",
    );
    assert_eq!(count_runs(&shell), 1);
}

#[test]
fn a_lost_width_is_an_error_on_both_routes() {
    let diagnostics = json!([
        create_diagnostic(
            "warning",
            "implicit-net",
            "implicit net 'typo' created",
            "3:10"
        ),
        create_diagnostic(
            "warning",
            "width-trunc",
            "implicit conversion truncates",
            "3:15"
        ),
    ]);
    let native_script = r#"
        [ $frontend = slang ] && { echo "ERROR: No such frontend: slang" >&2; exit 1; }
        printf '%s\n' "akin-source.sv:3: Warning: Identifier \`\\typo' is implicitly declared." >&2
        cp netlist $netlist"#;
    for script in ["cp diagnostics $log; cp netlist $netlist", native_script] {
        let shell = create_mock(script, diagnostics.clone());
        assert_error(
            &shell,
            "convert m.sv -o out.v",
            "m.sv:3: `typo` is not declared",
        );
    }
}

#[test]
fn the_child_has_a_memory_limit_and_is_not_retried_when_it_is_exceeded() {
    let shell = create_mock(
        "ulimit -v > limit; echo std::bad_alloc >&2; exit 1",
        json!([]),
    );
    assert_error(&shell, "convert m.sv -o out.v", "Yosys ran out of memory");
    assert_eq!(count_runs(&shell), 1);
    if cfg!(target_os = "linux") {
        assert!(shell.read_file("limit").trim().parse::<u64>().is_ok());
    }
}

#[test]
fn the_time_limit_and_signals_end_the_child_and_its_descendants() {
    // The descendant holds a named pipe open, so that its end is visible as the end of that file.
    let script = "echo $netlist > netlist_path; sleep 60 > pipe & wait";
    for (options, signal) in [("--time-limit 0", None), ("", Some(15))] {
        let shell = create_mock(script, json!([]));
        assert!(
            Command::new("mkfifo")
                .arg(shell.get_path("pipe"))
                .status()
                .unwrap()
                .success()
        );
        let mut command = build_command(&shell, &format!("convert m.sv -o out.v {options}"));
        let mut akin = command.stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| shell.has_file("netlist_path"));
        let pipe = std::fs::File::open(shell.get_path("pipe")).unwrap();

        let start = Instant::now();
        if let Some(signal) = signal {
            let kill = format!("kill -{signal} {}", akin.id());
            assert!(
                Command::new("sh")
                    .args(["-c", &kill])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let status = akin.wait().unwrap();
        std::io::read_to_string(pipe).unwrap();
        assert!(start.elapsed() < TIMEOUT);
        assert_eq!(
            (status.signal(), status.code()),
            (signal, signal.is_none().then_some(2))
        );
        assert_eq!(count_runs(&shell), 1);
        let netlist_path = shell.read_file("netlist_path");
        assert!(
            !std::path::Path::new(&netlist_path)
                .parent()
                .unwrap()
                .exists()
        );
    }
}
