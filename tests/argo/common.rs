//! Helpers for fact domains and for running the command line with a temporary home directory.

use std::process::Command;

use akin::base::JobControl;
use akin::ebl::{ExplanationStructure, FactDomain, LearnedMacrorule, MacroruleParams, Solution};
use akin::workspace::{PROBLEMS, parse_problem};
use serde_json::Value;
use tempfile::TempDir;

pub fn get_problem_text(name: &str) -> &'static str {
    PROBLEMS
        .iter()
        .find(|(problem_name, _)| *problem_name == name)
        .unwrap()
        .1
}

pub fn load_problem(name: &str) -> FactDomain {
    parse_problem(get_problem_text(name)).unwrap()
}

pub fn solve_problem(domain: &FactDomain) -> Solution {
    domain.solve_goal([], &JobControl::default()).unwrap()
}

pub fn create_params(explanation: ExplanationStructure) -> MacroruleParams {
    MacroruleParams {
        explanation,
        ..MacroruleParams::default()
    }
}

/// Solves `domain` and returns the macrorules of abstraction level 0, the untrimmed plan.
pub fn learn_untrimmed_macrorules(
    domain: &FactDomain,
    params: MacroruleParams,
) -> Vec<LearnedMacrorule> {
    domain
        .learn_macrorules(&solve_problem(domain).plan, &params)
        .learned
        .into_iter()
        .filter(|macrorule| macrorule.level == 0)
        .collect()
}

pub fn format_macrorule(learned: &LearnedMacrorule) -> String {
    learned.to_macrorule(&"test".into()).to_string()
}

/// A temporary `AKIN_HOME`. Commands run in the repository root.
pub struct TestHome {
    pub directory: TempDir,
}

impl TestHome {
    pub fn new() -> Self {
        Self {
            directory: TempDir::new().unwrap(),
        }
    }

    /// Runs `akin` with `arguments`, in which `~` expands to the home directory. Returns the exit status and the JSON
    /// report.
    pub fn run_with_status(&self, arguments: &str) -> (i32, Value) {
        let expanded_arguments = arguments
            .split(' ')
            .map(|argument| argument.replace('~', self.directory.path().to_str().unwrap()));
        let mut command = Command::new(env!("CARGO_BIN_EXE_akin"));
        command
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .env("AKIN_HOME", self.directory.path())
            .args(expanded_arguments)
            .arg("--json");
        let output = command.output().unwrap();
        let json = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{arguments}: {output:?}"));
        (output.status.code().unwrap(), json)
    }

    pub fn run_json(&self, arguments: &str) -> Value {
        let (status, json) = self.run_with_status(arguments);
        assert_eq!(status, 0, "{arguments}: {json}");
        json
    }

    pub fn write_file(&self, name: &str, text: &str) {
        std::fs::write(self.directory.path().join(name), text).unwrap();
    }

    pub fn read_file(&self, name: &str) -> String {
        std::fs::read_to_string(self.directory.path().join(name)).unwrap()
    }
}
