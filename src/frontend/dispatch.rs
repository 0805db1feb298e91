//! Selects the reader for a source file.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::base::run_on_deep_stack;
use crate::base::{FileError, FormatError, SourceMap};
use crate::formats::options::SkippedOption;
use crate::formats::options::UndeclaredOptions;
use crate::formats::{Context, Format, Notes, Read, ReadOptions, Request};
use crate::formats::{aiger, bench, blif, clock, contents, ron, text, top, without_mark, yosys};
use crate::frontend::source_set::SourceSet;
use crate::frontend::{verilog, vhdl};

/// Reads the circuit in a file, a directory or a `.f` list.
pub fn read(path: &Path, context: &Context, options: &ReadOptions) -> Result<Read, FileError> {
    read_sources(&SourceSet::from_path(path)?, context, options)
}

/// Reads the circuit in `sources`, in the format that their extensions name.
pub fn read_sources(
    sources: &SourceSet,
    context: &Context,
    options: &ReadOptions,
) -> Result<Read, FileError> {
    read_source_set(sources, context, options, UndeclaredOptions::Reject)
}

/// Like [`read_sources`], but applies only the `options` that the sources declare, and returns the others.
pub fn read_with_declared_options(
    sources: &SourceSet,
    context: &Context,
    options: &ReadOptions,
) -> Result<(Read, Vec<SkippedOption>), FileError> {
    let skipped = Mutex::default();
    let read = read_source_set(sources, context, options, UndeclaredOptions::Skip(&skipped))?;
    Ok((
        read,
        skipped.into_inner().unwrap_or_else(PoisonError::into_inner),
    ))
}

fn read_source_set(
    sources: &SourceSet,
    context: &Context,
    options: &ReadOptions,
    undeclared_options: UndeclaredOptions,
) -> Result<Read, FileError> {
    let format = sources.get_format()?;
    let request = Request {
        name: &sources.get_default_name(),
        context,
        options,
        undeclared_options,
    };
    if format == Format::Vhdl {
        return run_on_deep_stack(|| read_vhdl_sources(sources, &request));
    }
    run_on_deep_stack(|| {
        if format == Format::Verilog {
            let mut notes = Notes::default();
            let (circuit, source_map) = verilog::read_sources(sources, &request, &mut notes)?;
            return Ok(Read {
                circuit: clock::adopt_clock(circuit),
                notes: notes.0.into_iter().collect(),
                source_map,
            });
        }
        let Some(path) = sources.as_single_file() else {
            return Err(FileError::new(sources.path(), "expected one file"));
        };
        let read = parse_request(&contents(path)?, format, &request);
        Ok(Read {
            source_map: SourceMap::from_file(path),
            ..read.map_err(|error| error.in_file(path))?
        })
    })
}

fn read_vhdl_sources(sources: &SourceSet, request: &Request) -> Result<Read, FileError> {
    let (text, source_map) = vhdl::concatenate_sources(sources)?;
    let directory = sources.iter_paths().next().and_then(Path::parent);
    let mut notes = Notes::default();
    let circuit = vhdl::read(
        &text,
        directory.unwrap_or(Path::new("")),
        request,
        &mut notes,
    )
    .map_err(|error| source_map.locate_error(error, sources.path()))?;
    Ok(Read {
        circuit: clock::adopt_clock(circuit),
        notes: notes.0.into_iter().collect(),
        source_map,
    })
}

/// Reads the circuit in `bytes`, the contents of a file.
pub fn parse(
    bytes: &[u8],
    format: Format,
    context: &Context,
    options: &ReadOptions,
) -> Result<Read, FormatError> {
    let request = Request {
        name: "top",
        context,
        options,
        undeclared_options: UndeclaredOptions::Reject,
    };
    run_on_deep_stack(|| parse_request(bytes, format, &request))
}

fn parse_request(bytes: &[u8], format: Format, request: &Request) -> Result<Read, FormatError> {
    let mut notes = Notes::default();
    if !matches!(format, Format::Design | Format::Verilog | Format::Vhdl) {
        request.select_settings(|name| {
            Err(FormatError::new(format!(
                "there is no parameter `{name}`: this format has none"
            )))
        })?;
    }
    // These formats have no module names. Read alone, they ignore `--top`; of two files, the other must declare it.
    if matches!(format, Format::Aiger | Format::AsciiAiger | Format::Bench)
        && matches!(request.undeclared_options, UndeclaredOptions::Skip(_))
    {
        request.select_top(|name| Err::<(), _>(FormatError::new(top::no_such_module(name, []))))?;
    }
    let circuit = match format {
        Format::Design => {
            return ron::read(&text(bytes), request).map(|circuit| Read {
                circuit,
                notes: Vec::new(),
                source_map: SourceMap::default(),
            });
        }
        Format::Verilog => verilog::read(&text(bytes), request, &mut notes)?,
        Format::Vhdl => vhdl::read(&text(bytes), Path::new(""), request, &mut notes)?,
        Format::Blif => blif::read(&text(bytes), request, &mut notes)?,
        Format::Aiger | Format::AsciiAiger => {
            aiger::read(without_mark(bytes), request, &mut notes)?
        }
        Format::YosysJson => yosys::read(&text(bytes), request)?,
        Format::Bench => bench::read(&text(bytes), request)?,
    };
    Ok(Read {
        circuit: clock::adopt_clock(circuit),
        notes: notes.0.into_iter().collect(),
        source_map: SourceMap::default(),
    })
}
