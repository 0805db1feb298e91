//! Runs the binary on Verilog files, with no Yosys or with a mock of it.

use crate::engine::shell::{CommandOutput, Shell};

/// The file in the shell's directory that the variable `YOSYS` names. Unless a test writes it, Yosys is missing.
pub const YOSYS_FILE: &str = "yosys";

pub fn create_shell(files: &[(&str, &str)]) -> Shell {
    let mut shell = Shell::new();
    for (name, text) in files {
        std::fs::create_dir_all(shell.get_path(name).parent().unwrap()).unwrap();
        shell = shell.with_file(name, text);
    }
    shell
}

pub fn build_command(shell: &Shell, arguments: &str) -> std::process::Command {
    let mut command = shell.build_command(&format!("{arguments} --bare"));
    command.env("YOSYS", shell.get_path(YOSYS_FILE));
    command.env("PROJECT_RTL", "rtl");
    command
}

pub fn run_command(shell: &Shell, arguments: &str) -> CommandOutput {
    let output = build_command(shell, arguments).output().unwrap();
    CommandOutput {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Returns the last column of the truth table of the circuit that `sources` name.
#[track_caller]
pub fn list_output_values(shell: &Shell, sources: &str) -> Vec<String> {
    let output = run_command(shell, &format!("simulate {sources}"));
    assert_eq!(output.status, 0, "{sources}: {}", output.stderr);
    let rows = output.stdout.lines().skip(1);
    rows.map(|row| row.split(' ').next_back().unwrap().into())
        .collect()
}

#[track_caller]
pub fn assert_error(shell: &Shell, arguments: &str, expected_message: &str) {
    let output = run_command(shell, arguments);
    assert_eq!(output.status, 2, "{arguments}: {}", output.stdout);
    assert!(
        output.stderr.contains(expected_message),
        "{arguments}: {}",
        output.stderr
    );
}
