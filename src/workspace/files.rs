//! Reading and writing whole files.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::base::FileError;
use crate::formats;

/// The limit of Linux. It ends the resolution of a cycle of symbolic links.
const MAX_SYMLINK_DEPTH: usize = 40;

/// The folder for the personal library and settings: `AKIN_HOME`, or else the platform's data folder.
pub fn home() -> Option<PathBuf> {
    let chosen = std::env::var_os("AKIN_HOME")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from);
    chosen.or_else(|| {
        Some(
            directories::ProjectDirs::from("", "", "akin")?
                .data_dir()
                .to_path_buf(),
        )
    })
}

pub fn read_text(path: &Path) -> Result<String, FileError> {
    std::fs::read(path)
        .map(|bytes| formats::text(&bytes).into_owned())
        .map_err(|error| FileError::new(path, error))
}

/// The file that a path leads to. Replacing a symbolic link would leave that file as it was.
pub(super) fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| resolve_path(path))
}

/// Like [`Path::canonicalize`], but also for missing files, missing directories and dangling symbolic links.
pub(super) fn resolve_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let mut remaining_links = MAX_SYMLINK_DEPTH;
    resolve_components(&absolute, &mut remaining_links)
}

fn resolve_components(path: &Path, remaining_links: &mut usize) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(component);
        if *remaining_links > 0
            && let Ok(target) = resolved.read_link()
        {
            *remaining_links -= 1;
            resolved.pop();
            resolved = resolve_components(&resolved.join(target), remaining_links);
        }
    }
    resolved
}

/// Refuses a path that cannot be saved to, so that a long job need not run first.
pub fn check_folder(path: &Path) -> Result<(), FileError> {
    let is_missing = path
        .parent()
        .is_some_and(|folder| !folder.as_os_str().is_empty() && !folder.is_dir());
    if is_missing || path.is_dir() {
        Err(FileError::new(path, "no file can be written there"))
    } else {
        Ok(())
    }
}

/// Replaces a file atomically. A symbolic link is followed, and a pipe or a device is written to and never replaced.
pub fn save(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let result = match path.metadata() {
        Ok(metadata) if !metadata.is_file() => write_in_place(path, bytes),
        Ok(metadata) if metadata.permissions().readonly() => {
            Err(io::Error::other("the file is read-only"))
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => replace_file(&resolved(path), bytes),
    };
    result.map_err(|error| FileError::new(path, error))
}

fn write_in_place(path: &Path, bytes: &[u8]) -> io::Result<()> {
    File::options().write(true).open(path)?.write_all(bytes)
}

fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = AtomicWriteFile::open(path)?;
    file.write_all(bytes)?;
    file.commit()
}
