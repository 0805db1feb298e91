//! Selects the route by which Verilog is read.

use std::path::Path;

use super::compilation_unit::CompilationUnit;
use super::file_selection::load_compilation_unit;
use super::handover::{find_yosys, read_with_yosys};
use super::stop::Stop;
use super::{elaborate, parser};
use crate::base::{FileError, FormatError, SourceMap};
use crate::formats::{Notes, PreprocessorOptions, Request, convert_circuit_error};
use crate::frontend::source_set::SourceSet;
use crate::ir::Circuit;

/// The file name of a text that has no file.
const TEXT_NAME: &str = "source.v";
const INSTALL_ADVICE: &str = "Install Yosys 0.69 or later, which has the slang front end, and put `yosys` on the PATH \
    or name it in the variable YOSYS";

/// Reads the Verilog files of `sources`. The map gives the files and lines of the circuit's blocks.
pub fn read_sources(
    sources: &SourceSet,
    request: &Request,
    notes: &mut Notes,
) -> Result<(Circuit, SourceMap), FileError> {
    let unit = load_compilation_unit(sources, request.options)?;
    match read_unit(&unit, request, notes) {
        Ok(circuit) => Ok((circuit, unit.source_map)),
        Err(error) => Err(unit.source_map.locate_error(error, sources.path())),
    }
}

/// Reads Verilog that has no file. Its includes are relative to the working directory.
pub fn read(text: &str, request: &Request, notes: &mut Notes) -> Result<Circuit, FormatError> {
    let path = Path::new(TEXT_NAME);
    let remove_path = |error: FileError| FormatError {
        line: error.line,
        cause: error.cause,
    };
    let options = [
        &PreprocessorOptions::default(),
        &request.options.preprocessor,
    ];
    let mut unit = CompilationUnit::new(options);
    unit.append_source(path, text).map_err(remove_path)?;
    read_unit(&unit, request, notes)
        .map_err(|error| remove_path(unit.source_map.locate_error(error, path)))
}

/// The line of an error is a global line of `unit`.
fn read_unit(
    unit: &CompilationUnit,
    request: &Request,
    notes: &mut Notes,
) -> Result<Circuit, FormatError> {
    let result = match parser::modules(&unit.text) {
        Ok(modules) => elaborate::top(&modules, &unit.source_map, request),
        // The text may be valid in a way that the built-in parser does not know.
        Err(Stop::Error(error)) if find_yosys().is_some() => Err(Stop::Beyond(error)),
        Err(stop) => Err(stop),
    };
    match result {
        Ok(circuit) => Ok(circuit),
        Err(Stop::Error(error) | Stop::Limit(error)) => Err(error),
        Err(Stop::Circuit(error)) => Err(convert_circuit_error(error, &unit.source_map)),
        Err(Stop::Beyond(FormatError { line, cause })) => match find_yosys() {
            Some(yosys) => read_with_yosys(yosys, unit, request, notes),
            None => Err(FormatError {
                line,
                cause: format!("Akin does not read {cause} by itself. {INSTALL_ADVICE}"),
            }),
        },
    }
}
