//! What a command has to say, as text or as JSON, and its exit status.

use std::io::{ErrorKind, Write, stderr, stdout};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::verify::{Counterexample, Verified, format_word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Done = 0,
    No = 1,
    BadInput = 2,
    Undecided = 3,
}

/// Bad input or usage.
pub(super) type Failure = Box<dyn std::error::Error>;

pub(super) struct Report {
    pub status: Status,
    text: String,
    json: Map<String, Value>,
    notes: Vec<String>,
}

impl Report {
    pub fn new(status: Status, text: impl Into<String>) -> Self {
        Self {
            status,
            text: text.into(),
            json: Map::new(),
            notes: Vec::new(),
        }
    }

    /// Adds a line to the text.
    pub fn say(&mut self, line: impl AsRef<str>) {
        self.text
            .extend([if self.text.is_empty() { "" } else { "\n" }, line.as_ref()]);
    }

    /// Adds a key to the JSON.
    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.json.insert(key.into(), json!(value));
    }

    pub fn with_notes(mut self, notes: Vec<String>) -> Self {
        self.notes.extend(notes);
        self
    }

    /// Adds a line with the assumptions of `proof`, if it has any.
    pub fn say_assumptions<T>(&mut self, proof: &Verified<T>) {
        if let Some(line) = proof.format_assumptions() {
            self.say(line);
        }
    }

    /// Adds the assumptions of `proof` to the text and to the JSON. Without a proof, the JSON list is empty.
    pub fn report_assumptions<T>(&mut self, proof: Option<&Verified<T>>) {
        let assumptions = proof.into_iter().flat_map(Verified::assumptions);
        self.set(
            "assumptions",
            assumptions.map(ToString::to_string).collect::<Vec<_>>(),
        );
        if let Some(proof) = proof {
            self.say_assumptions(proof);
        }
    }

    pub fn set_counterexample(&mut self, counterexample: Option<&Counterexample>) {
        let describe = |found: &Counterexample| {
            let cycle = |cycle| {
                found
                    .iter_input_values(cycle)
                    .map(|(name, bits)| (name.to_string(), format_word(bits).into()))
                    .collect()
            };
            let cycles: Vec<Map<String, Value>> = (0..found.cycles.len()).map(cycle).collect();
            let power_up: Map<String, Value> = (found.power_up.iter())
                .map(|(name, value)| (name.to_string(), u8::from(*value).to_string().into()))
                .collect();
            json!({
                "output": found.output,
                "inputs": cycles.last(),
                "cycles": cycles,
                "is_event_based": found.is_event_based,
                "power_up": power_up,
                "fault": found.violation,
            })
        };
        self.set("counterexample", counterexample.map(describe));
    }
}

/// Prints `outcome`. The `warnings` are printed after a failure too, which they may explain.
pub(super) fn finish(
    outcome: Result<Report, Failure>,
    warnings: Vec<String>,
    as_json: bool,
) -> ExitCode {
    let mut report = outcome.unwrap_or_else(|failure| {
        _ = writeln!(stderr(), "error: {failure}");
        let mut report = Report::new(Status::BadInput, "");
        report.set("error", failure.to_string());
        report
    });
    report.notes.splice(0..0, warnings);
    report
        .notes
        .iter()
        .for_each(|note| _ = writeln!(stderr(), "note: {note}"));
    if as_json {
        report.set("notes", report.notes.clone());
        report.text = Value::Object(report.json).to_string();
    }
    // A reader that has gone away, as `head` does, is no error.
    if !report.text.is_empty()
        && let Err(error) = writeln!(stdout(), "{}", report.text)
        && error.kind() != ErrorKind::BrokenPipe
    {
        _ = writeln!(stderr(), "error: the report cannot be written: {error}");
        report.status = Status::BadInput;
    }
    ExitCode::from(report.status as u8)
}
