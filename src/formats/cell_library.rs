//! Reads the cell library files of a run as one library.

use std::path::Path;

use itertools::Itertools;

use super::compressed::read_compressed_text;
use super::{genlib, liberty};
use crate::base::FileError;
use crate::technology::CellLibrary;

#[derive(Clone, Copy, PartialEq)]
enum LibraryFormat {
    Genlib,
    Liberty,
}

/// Returns the library name and the format that the file name of `path` gives.
fn parse_file_name(path: &Path) -> Result<(String, LibraryFormat), FileError> {
    let has_extension = |path: &Path, expected| {
        path.extension()
            .is_some_and(|actual| actual.eq_ignore_ascii_case(expected))
    };
    let uncompressed_path = if has_extension(path, "gz") {
        path.with_extension("")
    } else {
        path.into()
    };
    let format = if has_extension(&uncompressed_path, "genlib") {
        LibraryFormat::Genlib
    } else if has_extension(&uncompressed_path, "lib")
        || has_extension(&uncompressed_path, "liberty")
    {
        LibraryFormat::Liberty
    } else {
        return Err(FileError::new(
            path,
            "the extension names no cell library; use .genlib, .lib or .lib.gz",
        ));
    };
    let name = uncompressed_path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    Ok((name.into(), format))
}

/// Reads a cell library, in the format that the file's extension names.
pub fn read_cells(path: &Path) -> Result<CellLibrary, FileError> {
    read_cell_files(&[path])
}

/// Reads the cells of all `paths`, which must have one format. Of two cells with the same name, the first is kept.
pub fn read_cell_files(paths: &[impl AsRef<Path>]) -> Result<CellLibrary, FileError> {
    let paths = paths.iter().map(AsRef::as_ref).collect_vec();
    let mut names = Vec::new();
    let mut common_format = None;
    for path in &paths {
        let (name, format) = parse_file_name(path)?;
        if *common_format.get_or_insert(format) != format {
            return Err(FileError::new(
                path,
                "genlib and Liberty files cannot be combined",
            ));
        }
        names.push(name);
    }

    let name = names.join(" + ");
    if common_format == Some(LibraryFormat::Liberty) {
        return liberty::read_files(&paths, &name);
    }
    let mut library: Option<CellLibrary> = None;
    for path in paths {
        let next = genlib::read(&read_compressed_text(path)?, &name)
            .map_err(|error| error.in_file(path))?;
        match &mut library {
            None => library = Some(next),
            Some(library) => library
                .merge_cells(next)
                .map_err(|error| FileError::new(path, error))?,
        }
    }
    Ok(library.unwrap_or_default())
}
