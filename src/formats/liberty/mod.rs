//! Reads cell libraries in the Liberty format.

mod cell;
mod delays;
mod files;
mod groups;
mod state;

use std::path::Path;

use itertools::Itertools;

use cell::CellReader;
use delays::DelayModel;
use files::LibertyFile;
use groups::Group;

use crate::base::FileError;
use crate::technology::CellLibrary;

/// Reads every `library` group of `paths` into one library called `name`.
pub fn read_files(paths: &[&Path], name: &str) -> Result<CellLibrary, FileError> {
    let files: Vec<LibertyFile> = paths
        .iter()
        .map(|path| LibertyFile::load_with_includes(path, 0))
        .try_collect()?;
    let top_level_groups: Vec<Vec<Group>> =
        files.iter().map(LibertyFile::parse_groups).try_collect()?;
    let mut library_groups = Vec::new();
    for (path, groups) in paths.iter().zip(&top_level_groups) {
        let previous_count = library_groups.len();
        library_groups.extend(groups.iter().filter(|group| group.keyword == "library"));
        if library_groups.len() == previous_count {
            return Err(FileError::new(path, "the file holds no `library` group"));
        }
        if let Some(cell) = groups.iter().find(|group| group.keyword == "cell") {
            return Err(cell.create_error(format!(
                "cell `{}` is outside the `library` group",
                cell.name()
            )));
        }
    }

    let mut library = CellLibrary {
        name: name.into(),
        is_physical: true,
        buffers_ports: true,
        ..CellLibrary::default()
    };
    for (group, delays) in library_groups
        .iter()
        .zip(DelayModel::from_libraries(&library_groups)?)
    {
        let mut cells = CellLibrary::default();
        for cell in group.iter_members("cell") {
            CellReader::new(cell, group)
                .and_then(|reader| reader.add_to_library(&mut cells, &delays))
                .map_err(|error| FileError {
                    cause: format!("cell `{}`: {}", cell.name(), error.cause),
                    ..error
                })?;
        }
        library
            .merge_cells(cells)
            .map_err(|error| group.create_error(error))?;
    }
    let flip_flops = library
        .storage_cells
        .iter()
        .filter(|storage| !storage.is_latch);
    library.flip_flop_area = flip_flops
        .map(|storage| storage.cell.area)
        .reduce(f64::min)
        .unwrap_or(0.0);
    Ok(library)
}
