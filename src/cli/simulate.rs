//! `akin simulate`.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;

use super::common::Common;
use super::report::{Failure, Report, Status};
use super::sources::SourceArgs;
use crate::base::FileError;
use crate::formats::{spice, vcd, vectors};
use crate::simulation::{SimulationTrace, format_word};
use crate::workspace::{read_text, save, write_bench};

#[derive(clap::Args)]
pub(super) struct SimulateArgs {
    #[command(flatten)]
    pub sources: SourceArgs,
    /// A line of port names, then a line of values for each cycle; without it, the whole truth table
    #[arg(long, value_name = "FILE")]
    pub vectors: Option<PathBuf>,
    /// Also write the waveforms to this .vcd file, or a SPICE test bench to this .sp file
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
}

pub(super) fn run(args: &SimulateArgs, common: &Common) -> Result<Report, Failure> {
    if let Some(path) = args.output.as_ref().filter(|path| {
        !spice::is_named_by(path)
            && path
                .extension()
                .is_none_or(|it| !it.eq_ignore_ascii_case("vcd"))
    }) {
        return Err(FileError::new(
            path,
            "waveforms are written as .vcd, and a test bench as .sp",
        )
        .into());
    }
    let sources = args.sources.to_source_set()?;
    let read = common
        .workspace()?
        .read_for_simulation(&sources, &common.read_options())?;
    let circuit = Arc::new(read.circuit);
    let (trace, mismatches) = match &args.vectors {
        Some(path) => {
            let mut trace = SimulationTrace::new(circuit);
            let mismatches =
                vectors::run(&read_text(path)?, &mut trace).map_err(|error| error.in_file(path))?;
            (trace, mismatches)
        }
        None => (
            SimulationTrace::from_exhaustive_inputs(circuit).map_err(|error| {
                FileError::new(sources.path(), format!("{error}; give --vectors"))
            })?,
            Vec::new(),
        ),
    };
    let notes = match &args.output {
        Some(path) if spice::is_named_by(path) => write_bench(&trace, path)?,
        Some(path) => save(path, &vcd::print(&trace)).map(|()| Vec::new())?,
        None => Vec::new(),
    };

    let names = trace
        .iter_ports()
        .map(|port| port.net.name.to_string())
        .collect_vec();
    let rows = trace
        .cycles()
        .iter()
        .map(|values| values.iter().map(format_word).collect_vec())
        .collect_vec();
    let mut report = Report::new(
        if mismatches.is_empty() {
            Status::Done
        } else {
            Status::No
        },
        table(&names, &rows),
    );
    let mut listed = Vec::new();
    for vectors::Mismatch {
        line,
        output,
        expected,
        found,
    } in mismatches
    {
        let [expected, found] = [&expected, &found].map(format_word);
        report.say(format!(
            "# line {line}: `{output}` is {found}, but {expected} was expected"
        ));
        listed
            .push(json!({ "line": line, "output": output, "expected": expected, "found": found }));
    }
    report.set("ports", names);
    report.set("cycles", rows);
    report.set("mismatches", listed);
    let unknown_registers = trace.unknown_registers().iter();
    let register_notes = unknown_registers.map(|name| {
        format!(
            "`@power_up` is skipped for `{name}`: no register of that name lacks an initial value"
        )
    });
    let notes = notes.into_iter().chain(register_notes).collect();
    super::transistors::describe_flaws(&trace, &mut report);
    Ok(report.with_notes(read.notes).with_notes(notes))
}

/// In the form of a vector file, so that one run's output can check the next.
fn table(names: &Vec<String>, rows: &[Vec<String>]) -> String {
    let lines = || std::iter::once(names).chain(rows);
    let widths = (0..names.len())
        .map(|column| lines().map(|line| line[column].len()).max().unwrap_or(0))
        .collect_vec();
    lines()
        .map(|line| {
            line.iter()
                .zip(&widths)
                .map(|(cell, width)| " ".repeat(width - cell.len()) + cell)
                .join("  ")
        })
        .join("\n")
}
