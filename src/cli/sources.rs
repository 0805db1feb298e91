//! The arguments that name source files, directories and file lists.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use itertools::Itertools;

use super::report::Failure;
use crate::base::FileError;
use crate::frontend::{PathBase, SourceSet};

/// The id, option letter and help of each option that names a file list, with the base of its relative paths.
const LIST_OPTIONS: [(&str, char, &str, PathBase); 2] = [
    (
        "list",
        'f',
        "A file list, as simulators take it; may repeat",
        PathBase::WorkingDirectory,
    ),
    (
        "relative_list",
        'F',
        "A file list whose paths are relative to its own directory; may repeat",
        PathBase::ListDirectory,
    ),
];
const PATHS_ID: &str = "sources";

#[derive(Clone, Debug)]
pub(super) struct SourceArgument {
    pub path: PathBuf,
    /// `Some` if `-f` or `-F` gave the path.
    list_base: Option<PathBase>,
}

/// The positional sources and the `-f` lists, in the order of the command line.
#[derive(Clone, Debug)]
pub(super) struct SourceArgs {
    pub arguments: Vec<SourceArgument>,
}

impl SourceArgument {
    fn add_to(&self, sources: &mut SourceSet) -> Result<(), FileError> {
        match self.list_base {
            Some(base) => sources.add_list(&self.path, base),
            None => sources.add_path(&self.path),
        }
    }

    pub fn to_source_set(&self) -> Result<SourceSet, FileError> {
        let mut sources = SourceSet::default();
        self.add_to(&mut sources)?;
        Ok(sources)
    }
}

impl SourceArgs {
    /// Returns the sources of the one circuit that all arguments form.
    pub fn to_source_set(&self) -> Result<SourceSet, Failure> {
        if self.arguments.is_empty() {
            return Err("no source is given: name files, a directory or a list (-f LIST)".into());
        }
        let mut sources = SourceSet::default();
        for argument in &self.arguments {
            argument.add_to(&mut sources)?;
        }
        Ok(sources)
    }

    /// Returns the first argument, and the second if there is one. Each stands for a whole circuit.
    pub fn to_pair(&self) -> Result<(&SourceArgument, Option<&SourceArgument>), Failure> {
        match self.arguments.as_slice() {
            [first] => Ok((first, None)),
            [first, second] => Ok((first, Some(second))),
            arguments => Err(format!(
                "expected two circuits, found {}; for a circuit of several files, name a directory or a .f list",
                arguments.len()
            )
            .into()),
        }
    }
}

impl FromArgMatches for SourceArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let list_ids = LIST_OPTIONS.map(|(id, _, _, base)| (id, Some(base)));
        let mut indexed_arguments = Vec::new();
        for (id, list_base) in list_ids.into_iter().chain([(PATHS_ID, None)]) {
            let indices = matches.indices_of(id).into_iter().flatten();
            let paths = matches.get_many::<PathBuf>(id).into_iter().flatten();
            for (index, path) in indices.zip(paths.cloned()) {
                indexed_arguments.push((index, SourceArgument { path, list_base }));
            }
        }
        let arguments = indexed_arguments
            .into_iter()
            .sorted_by_key(|(index, _)| *index)
            .map(|(_, argument)| argument)
            .collect();
        Ok(Self { arguments })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Args for SourceArgs {
    fn augment_args(command: Command) -> Command {
        let create_path_argument = |id: &'static str| {
            Arg::new(id)
                .action(ArgAction::Append)
                .value_parser(value_parser!(PathBuf))
        };
        let paths = create_path_argument(PATHS_ID)
            .value_name("SOURCE")
            .help("A file, a directory of Verilog or VHDL, or a .f list");
        let lists = LIST_OPTIONS.map(|(id, letter, help, _)| {
            create_path_argument(id)
                .short(letter)
                .value_name("LIST")
                .help(help)
        });
        command.arg(paths).args(lists)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
