//! Lists the files that each command reads and writes.

use std::path::PathBuf;

use super::args::Command;
use super::common::Common;
use super::report::Failure;
use super::rules::RulesCommand;
use super::sources::SourceArgs;
use crate::frontend::SourceSet;
use crate::workspace::{PrecedentFiles, RunFiles};

pub(super) fn list_run_files(command: &Command, common: &Common) -> Result<RunFiles, Failure> {
    let setup = common.setup();
    let select_library = |path: &Option<PathBuf>| path.clone().or_else(|| setup.personal_library());
    let mut files = RunFiles {
        read_options: common.read_options(),
        ..RunFiles::default()
    };
    match command {
        Command::Design(args) | Command::Optimize(args) => {
            files.sources.push(args.sources.to_source_set()?);
            files.inputs.extend(args.like.clone());
            files.outputs.extend(
                [&args.output, &args.bench, &args.derivation]
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
            files.updated_library = args.remember.as_ref().and_then(select_library);
        }
        Command::Explain(args) => {
            files.sources.push(args.sources.to_source_set()?);
            if let Some(path) = &args.against {
                files.sources.push(SourceSet::from_path(path)?);
            }
            files.outputs.extend(
                [&args.output, &args.derivation]
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
        }
        Command::Learn(args) => {
            files.sources = list_precedent_sources(&args.sources)?;
            files.updated_library = select_library(&args.into);
        }
        Command::Solve(args) => {
            files.inputs.push(args.problem.clone());
            files.updated_library = args.remember.as_ref().and_then(select_library);
        }
        Command::Simulate(args) => {
            files.sources.push(args.sources.to_source_set()?);
            files.inputs.extend(args.vectors.clone());
            files.outputs.extend(args.output.clone());
        }
        Command::Convert {
            sources, output, ..
        } => {
            files.sources.push(sources.to_source_set()?);
            files.outputs.push(output.clone());
        }
        Command::Rules(RulesCommand::Generate { output }) => files.outputs.push(output.clone()),
        Command::Rules(RulesCommand::Export { output, .. }) => {
            files.updated_library = Some(output.clone())
        }
        Command::Rules(RulesCommand::Reanalyze { into }) => {
            files.updated_library = select_library(into)
        }
        Command::Rules(RulesCommand::Prune(args)) => {
            files.updated_library = select_library(&args.pruned)
        }
        Command::Check(args) => {
            if let Some(path) = &args.counterexample {
                files.sources = list_precedent_sources(&args.sources)?;
                files.outputs.push(path.clone());
            }
        }
        // These take no output path, except `examples`, which skips existing files.
        Command::Rules(_) | Command::Examples { .. } | Command::Completions { .. } => {}
    }
    Ok(files)
}

/// The circuits that `akin learn` reads: its two arguments, one precedent file, or the pairs in one directory.
fn list_precedent_sources(arguments: &SourceArgs) -> Result<Vec<SourceSet>, Failure> {
    let mut sources = Vec::new();
    match arguments.to_pair()? {
        (directory, None) if directory.path.is_dir() => {
            for pair in PrecedentFiles::in_folder(&directory.path)? {
                sources.push(SourceSet::from_path(&pair.before)?);
                sources.push(SourceSet::from_path(&pair.after)?);
            }
        }
        _ => {
            for argument in &arguments.arguments {
                sources.push(argument.to_source_set()?);
            }
        }
    }
    Ok(sources)
}
