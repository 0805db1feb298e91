//! Runs the `akin` binary as a subprocess.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// A temporary working directory, which is also `AKIN_HOME`.
pub struct Shell {
    pub directory: tempfile::TempDir,
}

pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Shell {
    pub fn new() -> Self {
        Self {
            directory: tempfile::tempdir().unwrap(),
        }
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn with_file(self, name: &str, text: &str) -> Self {
        std::fs::write(self.get_path(name), text).unwrap();
        self
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.get_path(name).exists()
    }

    pub fn read_file(&self, name: &str) -> String {
        std::fs::read_to_string(self.get_path(name)).unwrap()
    }

    /// Splits `arguments` at whitespace. Those that start with `designs/` or `libraries/` are resolved against the
    /// repository root.
    pub fn build_command(&self, arguments: &str) -> Command {
        let resolve_argument = |argument: &str| {
            if argument.starts_with("designs/") || argument.starts_with("libraries/") {
                format!("{}/{argument}", env!("CARGO_MANIFEST_DIR"))
            } else {
                argument.into()
            }
        };
        let mut command = Command::new(env!("CARGO_BIN_EXE_akin"));
        command
            .args(arguments.split_whitespace().map(resolve_argument))
            .current_dir(self.directory.path())
            .env("AKIN_HOME", self.directory.path());
        command
    }

    pub fn run_command(&self, arguments: &str) -> CommandOutput {
        let output = self.build_command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        CommandOutput {
            status: output.status.code().unwrap(),
            stdout,
            stderr,
        }
    }

    /// Runs with `--json`, asserts the exit status, and returns the parsed output.
    pub fn run_json(&self, arguments: &str, expected_status: i32) -> Value {
        let output = self.run_command(&format!("{arguments} --json"));
        assert_eq!(
            output.status, expected_status,
            "{arguments}: {}",
            output.stderr
        );
        serde_json::from_str(&output.stdout).unwrap()
    }

    /// Asserts exit status 2, empty standard output, and that standard error contains each of `expected_fragments`.
    pub fn assert_refused(&self, arguments: &str, expected_fragments: &[&str]) {
        let output = self.run_command(arguments);
        assert_eq!(
            (output.status, output.stdout.as_str()),
            (2, ""),
            "{arguments}: {}",
            output.stderr
        );
        assert!(
            expected_fragments
                .iter()
                .all(|fragment| output.stderr.contains(fragment)),
            "{arguments}: {}",
            output.stderr
        );
    }
}
