//! Reading and writing circuits, with one module for each file format.

pub(crate) mod aiger;
pub(crate) mod bench;
pub(crate) mod blif;
mod cell_library;
pub(crate) mod clock;
mod compressed;
pub mod counterexample;
mod cover;
pub mod derivation;
mod genlib;
mod liberty;
mod lower;
mod modules;
mod names;
mod nets;
pub(crate) mod options;
mod output;
pub(crate) mod part;
pub(crate) mod preservation;
pub mod ron;
pub(crate) mod settings;
pub mod spice;
pub(crate) mod three_state;
pub(crate) mod top;
pub(crate) mod undefined_bits;
pub mod vcd;
pub mod vectors;
mod verilog;
pub(crate) mod verilog_keywords;
mod vhdl;
pub(crate) mod wiring;
pub(crate) mod words;
pub(crate) mod yosys;

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;

pub use cell_library::{read_cell_files, read_cells};
pub(crate) use options::Request;
pub use options::{ReadOption, ReadOptions, SkippedOption};
pub use output::write;
pub use settings::{MacroDefinition, PreprocessorOptions, SettingValue};

use crate::base::{FileError, FormatError, SourceMap};
use crate::elaboration::BlockCatalog;
use crate::ir::Circuit;
use crate::ir::CircuitError;
use crate::technology::CellLibrary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Design,
    Blif,
    Aiger,
    AsciiAiger,
    Bench,
    Verilog,
    Vhdl,
    YosysJson,
}

/// Each format with the extensions of its files.
pub const EXTENSIONS: &[(Format, &str)] = &[
    (Format::Design, "ron"),
    (Format::Verilog, "v"),
    (Format::Verilog, "sv"),
    (Format::Verilog, "vg"),
    (Format::Vhdl, "vhd"),
    (Format::Vhdl, "vhdl"),
    (Format::YosysJson, "json"),
    (Format::Blif, "blif"),
    (Format::Blif, "eblif"),
    (Format::Aiger, "aig"),
    (Format::AsciiAiger, "aag"),
    (Format::Bench, "bench"),
];

impl Format {
    /// Whether a file states the significance of the bits of a bus. A bit-level format only names them.
    pub fn declares_buses(self) -> bool {
        match self {
            Self::Design | Self::Verilog | Self::Vhdl | Self::YosysJson => true,
            Self::Blif | Self::Aiger | Self::AsciiAiger | Self::Bench => false,
        }
    }

    pub fn of(path: &Path) -> Result<Self, FileError> {
        let extension = path.extension().unwrap_or_default();
        let found = EXTENSIONS
            .iter()
            .find(|(_, known)| extension.eq_ignore_ascii_case(known));
        found.map(|(format, _)| *format).ok_or_else(|| {
            let known: Vec<String> = EXTENSIONS
                .iter()
                .map(|(_, known)| format!(".{known}"))
                .collect();
            FileError::new(
                path,
                format!(
                    "the extension names no format; use one of {}",
                    known.join(" ")
                ),
            )
        })
    }
}

/// What the names in a file may refer to.
#[derive(Clone, Debug)]
pub struct Context {
    pub catalog: Arc<BlockCatalog>,
    pub cells: Arc<CellLibrary>,
}

#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// Writes cells and blocks as logic that needs no library.
    pub plain: bool,
}

#[derive(Clone, Debug)]
pub struct Read {
    pub circuit: Circuit,
    /// What was skipped or assumed, for the user to see.
    pub notes: Vec<String>,
    /// The files and lines that the circuit's global lines refer to.
    pub source_map: SourceMap,
}

#[derive(Clone, Debug)]
pub struct Written {
    pub bytes: Vec<u8>,
    /// What had to be renamed, for the user to see.
    pub notes: Vec<String>,
}

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 1 << 31;

/// How deep expressions and statements may nest.
pub const MAX_NESTING: usize = 2000;

const BARE_CARRIAGE_RETURN: &str =
    "lines end in a bare carriage return: save the file with LF or CRLF";

/// Remarks for the user, each made once.
#[derive(Default)]
pub(crate) struct Notes(pub IndexSet<String>);

impl Notes {
    pub(crate) fn add(&mut self, note: impl Into<String>) {
        self.0.insert(note.into());
    }
}

pub(crate) fn contents(path: &Path) -> Result<Vec<u8>, FileError> {
    if path
        .metadata()
        .is_ok_and(|file| file.len() > MAX_FILE_BYTES)
    {
        return Err(FileError::new(
            path,
            format!("the file is larger than {} GiB", MAX_FILE_BYTES >> 30),
        ));
    }
    let bytes = std::fs::read(path).map_err(|error| FileError::new(path, error))?;
    if !bytes.contains(&b'\n') && bytes.trim_ascii_end().contains(&b'\r') {
        return Err(FileError::new(path, BARE_CARRIAGE_RETURN));
    }
    Ok(bytes)
}

/// Returns an error if a carriage return ends a line alone. A comment before it would hide the lines that follow.
pub(crate) fn check_line_ends(text: &str) -> Result<(), FormatError> {
    if !text.contains('\r') {
        return Ok(());
    }
    match (1..)
        .zip(text.lines())
        .find(|(_, line)| line.trim().contains('\r'))
    {
        Some((line_number, _)) => Err(FormatError::at(line_number, BARE_CARRIAGE_RETURN)),
        None => Ok(()),
    }
}

/// A file's text, without its byte-order mark.
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(without_mark(bytes))
}

pub(crate) fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Converts `error`, whose lines are global lines. The result has a global line, and its text has the lines of the file.
pub(crate) fn convert_circuit_error(
    mut error: CircuitError,
    source_map: &SourceMap,
) -> FormatError {
    let line = error.get_line();
    let listed_lines = match &mut error {
        CircuitError::MultipleDrivers { lines, .. } => lines.as_mut_slice(),
        CircuitError::Loop { lines, .. } => lines,
        CircuitError::NoDriver { .. } | CircuitError::TooLarge => &mut [],
    };
    for line in listed_lines {
        *line = source_map.get_span(*line).map_or(0, |span| span.line);
    }
    FormatError {
        line,
        cause: error.to_string(),
    }
}

impl From<CircuitError> for FormatError {
    fn from(error: CircuitError) -> Self {
        Self {
            line: error.get_line(),
            cause: error.to_string(),
        }
    }
}
