//! The command line. It parses options and words reports; the work is the workspace's.

mod args;
mod check;
mod choices;
mod common;
mod design;
mod experience;
mod explain;
mod files;
mod learn;
mod memory;
mod progress;
mod report;
mod reset;
mod rules;
mod simulate;
mod solve;
mod sources;
mod transistors;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use common::Common;
pub use memory::Allocator;
use report::{Failure, Report, Status};
use sources::SourceArgs;

use crate::base::run_on_deep_stack;
use crate::elaboration::Repetition;
use crate::flow::SynthesisError;
use crate::formats::WriteOptions;
use crate::learning::LearnError;
use crate::schematic::svg::is_named_by;
use crate::workspace::Error;

pub fn main() -> ExitCode {
    let Cli {
        sources,
        command,
        common,
    } = Cli::parse();
    let Some(command) = command else {
        return report::finish(open_window(&sources, &common), Vec::new(), false);
    };
    if !sources.arguments.is_empty() {
        let failure = "the sources must come after the command".into();
        return report::finish(Err(failure), Vec::new(), common.json);
    }
    let json = common.json;
    json.then(memory::report_in_json);
    run_on_deep_stack(|| {
        let library_warnings = common.setup().list_library_warnings();
        report::finish(
            run(command, &common).map_err(|failure| located(failure, &common)),
            library_warnings,
            json,
        )
    })
}

fn run(command: Command, common: &Common) -> Result<Report, Failure> {
    let setup = common.setup();
    setup.check_outputs(&files::list_run_files(&command, common)?)?;
    match command {
        Command::Design(args) => design::run(&args, common, crate::workspace::Workspace::implement),
        Command::Optimize(args) if args.like.is_some() => {
            Err("--like may make a circuit worse, so only `akin design` takes it".into())
        }
        Command::Optimize(args) => {
            design::run(&args, common, crate::workspace::Workspace::optimize)
        }
        Command::Explain(args) => explain::run(&args, common),
        Command::Learn(args) => learn::run(&args, common),
        Command::Solve(args) => solve::run(&args, common),
        Command::Rules(command) => rules::run(&command, common),
        Command::Check(args) => check::run(&args, common),
        Command::Examples { folder } => {
            let count = crate::workspace::write_examples(&folder)?;
            let place = if folder.as_os_str() == "." {
                "this folder".into()
            } else {
                folder.to_string_lossy()
            };
            let mut report = Report::new(Status::Done, format!("Wrote {count} files to {place}."));
            report.set("files", count);
            Ok(report)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "akin", &mut script);
            let mut report = Report::new(Status::Done, String::from_utf8_lossy(&script).trim_end());
            report.set("script", String::from_utf8_lossy(&script));
            Ok(report)
        }
        Command::Simulate(args) => simulate::run(&args, common),
        Command::Convert {
            sources,
            output,
            unfold,
            ..
        } if is_named_by(&output) => {
            let repetition = if unfold {
                Repetition::Unfolded
            } else {
                Repetition::Folded
            };
            Ok(written(&output).with_notes(common.workspace()?.draw(
                &sources.to_source_set()?,
                &common.read_options(),
                repetition,
                &output,
            )?))
        }
        Command::Convert {
            sources,
            output,
            plain,
            ..
        } => {
            crate::workspace::check_format(&output)?;
            let workspace = common.workspace()?;
            let read =
                workspace.read_with_instances(&sources.to_source_set()?, &common.read_options())?;
            let notes = workspace.write(&read.circuit, &output, &WriteOptions { plain })?;
            Ok(written(&output).with_notes(read.notes).with_notes(notes))
        }
    }
}

/// A fault in a library shows only when its rule is used, by which time the file is long closed.
fn located(failure: Failure, common: &Common) -> Failure {
    let fault = match failure.downcast_ref() {
        Some(
            Error::Grammar(fault)
            | Error::Design(SynthesisError::Grammar(fault))
            | Error::Learn(LearnError::Grammar(fault)),
        ) => Some(fault),
        _ => failure.downcast_ref(),
    };
    fault
        .and_then(|fault| common.setup().locate(fault))
        .map_or(failure, Failure::from)
}

fn written(output: &std::path::Path) -> Report {
    let mut report = Report::new(Status::Done, format!("Wrote {}.", output.display()));
    report.set("output", output.to_string_lossy());
    report
}

#[cfg(feature = "gui")]
fn open_window(sources: &SourceArgs, common: &Common) -> Result<Report, Failure> {
    // A mistyped command must not pass for a file, and open a window.
    for sources::SourceArgument { path, .. } in &sources.arguments {
        path.metadata()
            .map_err(|error| crate::base::FileError::new(path, error))?;
    }
    let circuit = if sources.arguments.is_empty() {
        None
    } else {
        Some((sources.to_source_set()?, common.read_options()))
    };
    crate::gui::run(common.workspace()?, circuit)?;
    Ok(Report::new(Status::Done, ""))
}

#[cfg(not(feature = "gui"))]
fn open_window(_: &SourceArgs, _: &Common) -> Result<Report, Failure> {
    Err("this build has no window; run `akin --help` for its commands".into())
}
