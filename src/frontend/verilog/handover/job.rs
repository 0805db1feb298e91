//! What both of Yosys's front ends are given, and what they return.

use std::path::{Path, PathBuf};

use crate::base::FormatError;
use crate::formats::yosys::netlist::Netlist;
use crate::formats::yosys::read::parse;
use crate::frontend::program::{ProgramError, ProgramOutput, ProgramSession};
use crate::frontend::verilog::compilation_unit::{CompilationUnit, TextEdit, apply_edits};
use crate::frontend::verilog::outline::{ModuleOutline, Outline};
use crate::frontend::verilog::settings::{ParameterValue, format_string_literal};
use crate::ir::MAX_WIDTH;

/// The name of the one file that Yosys reads.
const SOURCE_NAME: &str = "akin-source.sv";

pub(super) struct Job<'a> {
    pub session: ProgramSession,
    pub unit: &'a CompilationUnit,
    pub outline: &'a Outline<'a>,
    pub top: &'a str,
    /// The top module and those that it may instantiate.
    pub modules: Vec<&'a ModuleOutline<'a>>,
    pub settings: Vec<(&'a str, ParameterValue)>,
    /// Black-box declarations of the library cells that the sources instantiate.
    pub cell_stubs: String,
}

/// One run of Yosys.
pub(super) struct Invocation<'a> {
    /// The front end with its options.
    pub frontend: String,
    pub script: &'a str,
    /// Changes to the source for this run.
    pub edits: Vec<TextEdit>,
    pub working_directory: Option<&'a Path>,
}

/// The netlist that a front end made. All lines are global lines.
pub(super) struct Elaboration {
    pub netlist: Netlist,
    pub warnings: Vec<FormatError>,
    /// The constant selects that are outside the range of their net.
    pub range_errors: Vec<FormatError>,
}

pub(super) enum Failure {
    /// This Yosys does not have the front end.
    Unavailable,
    /// The front end refused the source, which another may accept.
    Rejected(FormatError),
    /// No other front end may be tried.
    Final(FormatError),
}

impl From<ProgramError> for Failure {
    fn from(error: ProgramError) -> Self {
        Self::Final(FormatError::new(error))
    }
}

impl Job<'_> {
    /// Runs Yosys, and returns its output and its log.
    pub fn run_yosys(&self, invocation: Invocation) -> Result<(ProgramOutput, String), Failure> {
        let source = self.build_source(invocation.edits);
        let source_path = self.session.write_file(SOURCE_NAME, source.as_bytes())?;
        let log_path = self.session.write_file("log", b"")?;
        let width_check = format!("select -assert-none s:{}:{}", MAX_WIDTH + 1, i32::MAX);
        let output = self.session.run(|command| {
            command.args(["-q", "-f", &invocation.frontend]);
            command.args(["-p", invocation.script, "-p", &width_check]);
            command.arg("-l").arg(&log_path);
            command.args(["-b", "json", "-o"]);
            command.arg(self.get_netlist_path()).arg(&source_path);
            if let Some(directory) = invocation.working_directory {
                command.current_dir(directory);
            }
        })?;
        if output.stderr.contains("selection is not empty") {
            let net = output.stderr.lines().last().unwrap_or_default();
            let cause = format!("`{net}` is wider than the limit of {MAX_WIDTH} bits");
            return Err(Failure::Final(FormatError::new(cause)));
        }
        let log = std::fs::read(&log_path).unwrap_or_default();
        Ok((output, String::from_utf8_lossy(&log).into_owned()))
    }

    /// Loads the netlist of a successful run.
    pub fn load_netlist(&self) -> Result<Netlist, Failure> {
        let create_failure = |cause: String| {
            Failure::Final(FormatError::new(format!(
                "cannot read the netlist that Yosys wrote: {cause}"
            )))
        };
        let bytes = std::fs::read(self.get_netlist_path())
            .map_err(|error| create_failure(error.to_string()))?;
        parse(&String::from_utf8_lossy(&bytes)).map_err(|error| create_failure(error.cause))
    }

    /// Replaces each location in the temporary source that `message` names by the user's file and line.
    pub fn translate_locations(&self, message: &str) -> String {
        let translate_word = |word: &str| {
            let span = parse_line(word).and_then(|line| self.unit.source_map.get_span(line));
            span.map_or_else(|| word.to_owned(), |span| span.to_string())
        };
        let words: Vec<String> = message.split(' ').map(translate_word).collect();
        words.join(" ")
    }

    fn get_netlist_path(&self) -> PathBuf {
        self.session.directory().join("netlist.json")
    }

    fn build_source(&self, mut edits: Vec<TextEdit>) -> String {
        // The front ends search for memory files only relative to the working directory.
        for (range, path) in self.unit.list_memory_files() {
            if path != Path::new(self.unit.text[range.clone()].trim_matches('"')) {
                let path = std::path::absolute(&path).unwrap_or(path);
                edits.push((range, format_string_literal(&path.to_string_lossy())));
            }
        }
        for module in self.modules.iter().filter(|module| module.is_stub) {
            let start = module.range.start;
            edits.push((start..start, "(* blackbox *) ".into()));
        }
        apply_edits(&self.unit.text, edits) + &self.cell_stubs
    }
}

/// Parses the first line number in a text that has a location in the temporary source, such as `NAME:12.3-12.9`.
pub(super) fn parse_line(text: &str) -> Option<u32> {
    let (_, location) = text.split_once(SOURCE_NAME)?;
    let mut numbers = location
        .strip_prefix(':')?
        .split(|character: char| !character.is_ascii_digit());
    numbers.next()?.parse().ok().filter(|line| *line > 0)
}

/// Describes why Yosys failed, from the first line of its standard error that reports an error.
pub(super) fn describe_failure(job: &Job, output: &ProgramOutput) -> FormatError {
    let mut messages = output.stderr.lines();
    let Some((location, cause)) = messages.find_map(|line| line.split_once("ERROR: ")) else {
        return FormatError::new(format!("Yosys failed: {}", output.status));
    };
    FormatError {
        line: parse_line(location).or_else(|| parse_line(cause)),
        cause: format!("Yosys: {}", job.translate_locations(cause.trim())),
    }
}
