//! VHDL. Akin's own reader elaborates netlists and simple RTL from the syntax trees of `vhdl_lang`, and hands every
//! design that it is not sure of over to GHDL.
//!
//! The files of a design are read as one text, so a line number here is a global line of the [`SourceMap`].

mod attributes;
mod declarations;
mod design;
mod error;
mod evaluate;
mod ghdl;
mod initial_values;
mod instances;
mod library;
mod nesting;
mod operators;
mod scope;
mod sensitivity;
mod settings;
mod source_text;
mod statements;
mod type_classes;

use std::path::Path;

use self::error::{Error, ErrorKind};
use self::library::{Library, ParsedText, Top};
use self::source_text::SourceText;
use super::SourceSet;
use crate::base::{FileError, FormatError, SourceMap};
use crate::formats::{Notes, Request, contents, text};
use crate::ir::Circuit;

const INSTALL_ADVICE: &str =
    "GHDL would read it: install GHDL and put `ghdl` on the PATH, or name it in the variable GHDL";

/// Returns the concatenated text of `sources`, and the map from its lines to theirs.
pub(super) fn concatenate_sources(sources: &SourceSet) -> Result<(String, SourceMap), FileError> {
    let mut concatenation = String::new();
    let mut source_map = SourceMap::default();
    let mut next_line = 1;
    for path in sources.iter_paths() {
        let bytes = contents(path)?;
        source_map.start_segment(next_line, path.into(), 1);
        for line in text(&bytes).split_terminator('\n') {
            concatenation.push_str(line);
            concatenation.push('\n');
            next_line += 1;
        }
    }
    Ok((concatenation, source_map))
}

/// The design finds the files that it reads while it is elaborated in `directory`.
pub(super) fn read(
    text: &str,
    directory: &Path,
    request: &Request,
    notes: &mut Notes,
) -> Result<Circuit, FormatError> {
    let source = SourceText::preprocess(text)?;
    nesting::check(source.as_str())?;
    let parsed = ParsedText::parse(source)?;
    let library = Library::new(&parsed)?;
    let top = library.choose_top(request)?;
    sensitivity::check_processes(&library, &top)?;
    match settings::apply_settings(&library, &top, request)? {
        None => elaborate_top(&library, &top, directory, request, notes),
        Some(source) => {
            let parsed = ParsedText::parse(source)?;
            elaborate_top(&Library::new(&parsed)?, &top, directory, request, notes)
        }
    }
}

fn elaborate_top(
    library: &Library,
    top: &Top,
    directory: &Path,
    request: &Request,
    notes: &mut Notes,
) -> Result<Circuit, FormatError> {
    let mut own_notes = Notes::default();
    let Error { kind, mut error } = match design::elaborate(library, top, request, &mut own_notes) {
        Ok(circuit) => {
            *notes = own_notes;
            return Ok(circuit);
        }
        Err(error) => error,
    };
    if kind == ErrorKind::Invalid {
        return Err(error);
    }
    let Some(program) = ghdl::find_program() else {
        if kind == ErrorKind::Unsupported {
            let construct = error.cause;
            error.cause = format!("Akin does not read {construct} by itself. {INSTALL_ADVICE}");
        }
        return Err(error);
    };
    match ghdl::elaborate(program, library, top, request, directory, notes) {
        Ok(circuit) => Ok(circuit),
        Err(ghdl::Failure::Rejected(_)) if kind == ErrorKind::Doubtful => Err(error),
        Err(ghdl::Failure::Rejected(error) | ghdl::Failure::Other(error)) => Err(error),
    }
}
