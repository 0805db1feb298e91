//! Checks, before a run starts, that none of its outputs replaces an input or another output.

use std::path::{Path, PathBuf};

use super::files::resolve_path;
use super::{LibrarySource, Setup, lock, settings, usage};
use crate::base::FileError;
use crate::formats::ReadOptions;
use crate::frontend::{SourceSet, list_included_files};

/// The files that one run names, besides those of its [`Setup`].
#[derive(Clone, Debug, Default)]
pub struct RunFiles {
    /// The circuits that are read.
    pub sources: Vec<SourceSet>,
    /// The options with which `sources` are read, which decide what they include.
    pub read_options: ReadOptions,
    /// The other files that are read.
    pub inputs: Vec<PathBuf>,
    /// The files that are replaced.
    pub outputs: Vec<PathBuf>,
    /// The library that the run updates. It may also be loaded.
    pub updated_library: Option<PathBuf>,
}

/// A file and its role in the run, which error messages name.
struct UsedFile {
    role: &'static str,
    path: PathBuf,
}

impl Setup {
    /// Returns an error that names both paths if a file that the run writes is also another file of the run.
    pub fn check_outputs(&self, files: &RunFiles) -> Result<(), FileError> {
        if files.outputs.is_empty() && files.updated_library.is_none() {
            return Ok(());
        }
        // An included file can be replaced only if it exists, so new outputs need no scan of the sources.
        let replaces_file = files
            .outputs
            .iter()
            .chain(&files.updated_library)
            .any(|path| resolve_path(path).exists());
        let mut used_files = Vec::new();
        let mut inputs = files.inputs.clone();
        for sources in &files.sources {
            inputs.extend(sources.iter_paths().map(PathBuf::from));
            inputs.extend_from_slice(sources.lists());
        }
        used_files.extend(inputs.into_iter().map(|path| UsedFile {
            role: "input",
            path,
        }));
        for sources in files.sources.iter().filter(|_| replaces_file) {
            let includes = list_included_files(sources, &files.read_options);
            used_files.extend(includes.into_iter().map(|path| UsedFile {
                role: "included file",
                path,
            }));
        }
        used_files.extend(self.cells.iter().cloned().map(|path| UsedFile {
            role: "cell library",
            path,
        }));
        for path in self
            .home
            .iter()
            .flat_map(|home| [home.join(settings::FILE), home.join(usage::USAGE_FILE)])
        {
            used_files.push(UsedFile {
                role: "lock file",
                path: lock::get_lock_path(&path),
            });
            used_files.push(UsedFile {
                role: "data file",
                path,
            });
        }
        if let Some(library) = &files.updated_library {
            add_written_file(
                &mut used_files,
                UsedFile {
                    role: "library",
                    path: library.clone(),
                },
            )?;
            add_written_file(
                &mut used_files,
                UsedFile {
                    role: "lock file",
                    path: lock::get_lock_path(library),
                },
            )?;
        }
        used_files.extend(self.list_library_files().into_iter().map(|path| UsedFile {
            role: "library",
            path,
        }));
        for path in &files.outputs {
            add_written_file(
                &mut used_files,
                UsedFile {
                    role: "output",
                    path: path.clone(),
                },
            )?;
        }
        Ok(())
    }

    /// The library files that are loaded, and the personal library even if it is not.
    fn list_library_files(&self) -> Vec<PathBuf> {
        let enabled = self
            .switches()
            .into_iter()
            .filter_map(|switch| match switch {
                (LibrarySource::File(path), true) => Some(path),
                _ => None,
            });
        self.libraries
            .iter()
            .cloned()
            .chain(self.personal_library())
            .chain(enabled)
            .collect()
    }
}

/// Appends `written` to `used_files`, unless it is the same file as one of them.
fn add_written_file(used_files: &mut Vec<UsedFile>, written: UsedFile) -> Result<(), FileError> {
    if let Some(UsedFile { role, path }) = used_files
        .iter()
        .find(|used| is_same_file(&used.path, &written.path))
    {
        let cause = format!(
            "this {} would replace the {role} {}; choose another path",
            written.role,
            path.display()
        );
        return Err(FileError::new(&written.path, cause));
    }
    used_files.push(written);
    Ok(())
}

/// Whether two paths refer to one file, which need not exist yet.
fn is_same_file(first: &Path, second: &Path) -> bool {
    let [first, second] = [first, second].map(resolve_path);
    // `same_file` opens both paths, which would block on a named pipe.
    if first.is_file() && second.is_file() {
        return first == second || same_file::is_same_file(&first, &second).unwrap_or(false);
    }
    // The default file systems of these platforms ignore case.
    if cfg!(any(windows, target_os = "macos")) {
        return first.as_os_str().eq_ignore_ascii_case(&second);
    }
    first == second
}
