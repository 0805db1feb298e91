//! Reads VHDL through `ghdl --synth`.
//!
//! GHDL only elaborates. Its inference of flip-flops, latches and memories is turned off, since that of GHDL 2.0 loses
//! latches and fails on some memories, and [`storage`] infers registers instead. The netlist is read from GHDL's dump,
//! since its Verilog lacks the default of a `case`, and divides and shifts signed values as unsigned.

mod annotation;
mod black_boxes;
mod corrections;
mod dump;
mod gates;
mod hierarchy;
mod indexing;
mod module;
mod partial_assignments;
mod storage;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use vhdl_lang::VHDLStandard;

use self::annotation::Annotations;
use self::dump::SOURCE_FILE_NAME;
use super::library::{Library, Top};
use super::source_text::SourceText;
use crate::base::FormatError;
use crate::formats::{Notes, Request};
use crate::frontend::program::{Program, ProgramError, ProgramSession};
use crate::ir::Circuit;

const CORRECTIONS_FILE_NAME: &str = "akin_corrections.vhd";
const OPTIONS: [&str; 10] = [
    "-fsynopsys",
    "-fexplicit",
    "-frelaxed",
    "-fno-caret-diagnostics",
    "-fno-color-diagnostics",
    "--no-formal",
    // No inference, no memories, no expansion of indices, and no removal of the gates that stand for signals.
    "-di",
    "-dm",
    "-de",
    "-dc",
];
/// Parts of the warnings about what Akin reports by itself, or what [`Annotations`] has added.
const IGNORED_WARNINGS: [&str; 6] = [
    "-Wbinding",
    "-Whide",
    "(in default configuration",
    "no assignment for",
    "never assigned",
    "akin_",
];

pub enum Failure {
    /// GHDL did not accept the text.
    Rejected(FormatError),
    Other(FormatError),
}

impl From<ProgramError> for Failure {
    fn from(error: ProgramError) -> Self {
        Self::Other(FormatError::new(error))
    }
}

impl From<FormatError> for Failure {
    fn from(error: FormatError) -> Self {
        Self::Other(error)
    }
}

pub fn find_program() -> Option<Program> {
    Program::find("GHDL", "GHDL", "ghdl")
}

/// The runs of GHDL on one top unit.
struct Synthesizer<'a> {
    session: ProgramSession,
    corrections_path: PathBuf,
    top_unit: &'a str,
    /// The directory in which the design finds the files that it reads, such as the contents of a ROM.
    working_directory: &'a Path,
}

struct SynthesisOutput {
    netlist: String,
    warnings: Vec<FormatError>,
}

pub fn elaborate(
    program: Program,
    library: &Library,
    top: &Top,
    request: &Request,
    working_directory: &Path,
    notes: &mut Notes,
) -> Result<Circuit, Failure> {
    let annotations = Annotations::new(library, top)?;
    let session = program.start_session(&request.options.control)?;
    let corrections = corrections::format_package(&annotations.corrections);
    let synthesizer = Synthesizer {
        corrections_path: session.write_file(CORRECTIONS_FILE_NAME, corrections.as_bytes())?,
        session,
        top_unit: top.configuration.as_ref().unwrap_or(&top.entity),
        working_directory,
    };
    let standards: &[&str] = match library.standard {
        VHDLStandard::VHDL1993 => &["--std=93c"],
        VHDLStandard::VHDL2008 | VHDLStandard::VHDL2019 => &["--std=08", "--std=93c"],
    };
    let mut rejection = None;
    for source in annotations.iter_sources(library.source) {
        let mut errors = Vec::new();
        for standard in standards {
            let output = match synthesizer.run(&source, standard, "--out=dump") {
                Err(Failure::Rejected(error)) => {
                    errors.push(error);
                    continue;
                }
                result => result?,
            };
            let mut netlist = dump::parse_dump(&output.netlist)?;
            if black_boxes::has_generics(&netlist) {
                let verilog = synthesizer.run(&source, standard, "--out=verilog")?.netlist;
                black_boxes::read_generics(&verilog, &mut netlist)?;
            }
            drop(synthesizer);
            netlist
                .values_mut()
                .try_for_each(indexing::expand_indices)?;
            for warning in output.warnings {
                notes.add(format!("GHDL warns: {warning}"));
            }
            let design = hierarchy::Design {
                netlist: &netlist,
                annotations: &annotations,
                source: &source,
                cells: &request.context.cells,
                undefined_bits: Default::default(),
            };
            return Ok(design.build_top(notes)?);
        }
        rejection = errors.into_iter().next();
    }
    Err(Failure::Rejected(
        rejection.expect("there is at least one attempt"),
    ))
}

impl Synthesizer<'_> {
    fn run(
        &self,
        source: &SourceText,
        standard: &str,
        format: &str,
    ) -> Result<SynthesisOutput, Failure> {
        let path = self
            .session
            .write_file(SOURCE_FILE_NAME, &to_latin1(source.as_str()))?;
        let mut library_option = PathBuf::from("--workdir=").into_os_string();
        library_option.push(self.session.directory());
        let output = self.session.run(|command| {
            command.current_dir(Path::new(".").join(self.working_directory));
            command.args(["--synth", standard, format]).args(OPTIONS);
            command
                .arg(library_option)
                .arg(&self.corrections_path)
                .arg(path)
                .args(["-e", self.top_unit]);
        })?;
        let (warnings, errors): (Vec<_>, Vec<_>) = (output.stderr.lines())
            .filter(|line| !line.trim().is_empty() && !line.contains(":note:"))
            .partition(|line| line.contains(":warning:"));
        let netlist = output
            .stdout
            .iter()
            .copied()
            .map(char::from)
            .collect::<String>();
        if output.status.success() {
            let is_relevant =
                |line: &&str| !IGNORED_WARNINGS.iter().any(|text| line.contains(text));
            let warnings = warnings.into_iter().filter(is_relevant).map(parse_message);
            return Ok(SynthesisOutput {
                netlist,
                warnings: warnings.collect(),
            });
        }
        let crash = netlist
            .lines()
            .chain(output.stderr.lines())
            .find(|line| line.starts_with("raised "));
        let is_located = |line: &&&str| line.contains(".vhd:");
        let located_error = errors.iter().find(is_located);
        let mut error = match (located_error, crash) {
            (Some(line), _) => parse_message(line),
            (None, Some(line)) => {
                FormatError::new(format!("an internal error has occurred ({line})"))
            }
            (None, None) => FormatError::new(errors.iter().take(2).join("; ")),
        };
        error.cause = format!("GHDL says: {}", error.cause);
        Err(Failure::Rejected(error))
    }
}

/// VHDL's character set. The parser has accepted `text`, so each character is in it.
fn to_latin1(text: &str) -> Vec<u8> {
    text.chars()
        .map(|character| u8::try_from(character).unwrap_or(b'?'))
        .collect()
}

/// Parses `path/design.vhd:12:3:warning: text`.
fn parse_message(message: &str) -> FormatError {
    let location = message
        .split_once(SOURCE_FILE_NAME)
        .map(|(_, rest)| rest.splitn(4, ':').collect_vec());
    let Some(["", line, _, text]) = location.as_deref() else {
        let is_in_corrections = message.contains(CORRECTIONS_FILE_NAME);
        let text = message.split_once(": ").filter(|_| is_in_corrections);
        return FormatError::new(text.map_or(message, |(_, text)| text));
    };
    let cause = text
        .trim_start_matches("warning:")
        .trim_start_matches("error:")
        .trim();
    FormatError {
        line: line.parse().ok(),
        cause: cause.into(),
    }
}
