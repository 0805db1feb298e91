//! The files of one circuit, collected from paths, directories and file lists.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;

use super::file_list::{ListEntry, PathBase, parse_file_list};
use crate::base::{FileError, FormatError, Name};
use crate::formats::{Format, PreprocessorOptions, contents, text};

/// The extension of a file list.
pub const LIST_EXTENSION: &str = "f";
const HEADER_EXTENSIONS: [&str; 5] = ["vh", "svh", "h", "inc", "svi"];

/// How a file came into a [`SourceSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileRole {
    /// The user named the file, and so chose its position.
    Named,
    /// The file is in a directory that the user named.
    Discovered,
    /// The file is read only if it defines a module that no other file does.
    Library,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SourceFile {
    pub path: PathBuf,
    pub role: FileRole,
}

/// The source files of one circuit. Only Verilog and VHDL may have more than one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceSet {
    /// The first path that was added, whether a file, a directory or a list.
    path: PathBuf,
    /// The files in order, by canonical path, so that each is read once.
    files: IndexMap<PathBuf, SourceFile>,
    lists: Vec<PathBuf>,
    /// The include directories and macros that the lists and directories give.
    pub(super) preprocessor: PreprocessorOptions,
}

impl SourceSet {
    /// Returns the sources that `path` stands for. See [`Self::add_path`].
    pub fn from_path(path: &Path) -> Result<Self, FileError> {
        let mut sources = Self::default();
        sources.add_path(path)?;
        Ok(sources)
    }

    /// Adds a file, the entries of a `.f` list, or the Verilog and VHDL files at any depth in a directory.
    pub fn add_path(&mut self, path: &Path) -> Result<(), FileError> {
        self.set_first_path(path);
        self.add_source(path, &mut Vec::new())
    }

    /// Adds the entries of the file list at `path`, whatever its extension.
    pub fn add_list(&mut self, path: &Path, base: PathBase) -> Result<(), FileError> {
        self.set_first_path(path);
        self.add_list_entries(path, base, &mut Vec::new())
    }

    /// The path that stands for the whole set in titles, and in errors that concern no single file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name of a circuit whose format gives it none.
    pub fn get_default_name(&self) -> Name {
        let path = self.as_single_file().unwrap_or(&self.path);
        let stem = path.file_stem().unwrap_or_default();
        stem.to_string_lossy().into()
    }

    /// The source files in order, without lists and included files.
    pub fn iter_paths(&self) -> impl Iterator<Item = &Path> + Clone {
        self.iter_files().map(|file| file.path.as_path())
    }

    pub(super) fn iter_files(&self) -> impl Iterator<Item = &SourceFile> + Clone {
        self.files.values()
    }

    /// The file lists that were read, at any depth.
    pub fn lists(&self) -> &[PathBuf] {
        &self.lists
    }

    pub fn as_single_file(&self) -> Option<&Path> {
        self.iter_paths().exactly_one().ok()
    }

    /// Returns the format of the files. Fails if there are none, or if they cannot form one circuit.
    pub fn get_format(&self) -> Result<Format, FileError> {
        let mut paths = self.iter_paths();
        let Some(first_path) = paths.next() else {
            return Err(FileError::new(&self.path, "no source file is listed"));
        };
        let format = get_source_format(first_path)?;
        for path in paths {
            if get_source_format(path)? != format || !is_hdl(format) {
                let cause = format!(
                    "cannot be read together with {}: the files of one circuit must be all Verilog or all VHDL",
                    first_path.display()
                );
                return Err(FileError::new(path, cause));
            }
        }
        Ok(format)
    }

    fn set_first_path(&mut self, path: &Path) {
        if self.path.as_os_str().is_empty() {
            self.path = path.into();
        }
    }

    /// `open_lists` has the canonical paths of the lists that are being read.
    fn add_source(&mut self, path: &Path, open_lists: &mut Vec<PathBuf>) -> Result<(), FileError> {
        if path.is_dir() {
            if self.add_directory(path, FileRole::Discovered)? == 0 {
                let cause = "the directory has no Verilog or VHDL file";
                return Err(FileError::new(path, cause));
            }
        } else if has_extension(path, &[LIST_EXTENSION]) {
            self.add_list_entries(path, PathBase::ListDirectory, open_lists)?;
        } else {
            self.add_file(path, FileRole::Named);
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, role: FileRole) {
        let key = path.canonicalize().unwrap_or_else(|_| path.into());
        let path = path.into();
        let file = self.files.entry(key).or_insert(SourceFile { path, role });
        if file.role == FileRole::Library {
            file.role = role;
        }
    }

    /// Adds the HDL files under `directory` by name, and returns their count. Hidden entries and links to directories
    /// are skipped. Each directory that has headers becomes an include directory.
    fn add_directory(&mut self, directory: &Path, role: FileRole) -> Result<usize, FileError> {
        let entries: Vec<_> = std::fs::read_dir(directory)
            .and_then(Iterator::collect)
            .map_err(|error| FileError::new(directory, error))?;
        let paths = entries
            .iter()
            .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
            .map(std::fs::DirEntry::path)
            .sorted()
            .collect_vec();
        if paths.iter().any(|path| is_header(path)) {
            self.preprocessor.include_directories.push(directory.into());
        }

        let mut file_count = 0;
        for path in paths {
            if path.is_dir() && !path.is_symlink() && role != FileRole::Library {
                file_count += self.add_directory(&path, role)?;
            } else if path.is_file() && Format::of(&path).is_ok_and(is_hdl) {
                self.add_file(&path, role);
                file_count += 1;
            }
        }
        Ok(file_count)
    }

    fn add_list_entries(
        &mut self,
        list: &Path,
        base: PathBase,
        open_lists: &mut Vec<PathBuf>,
    ) -> Result<(), FileError> {
        let entries =
            parse_file_list(&text(&contents(list)?)).map_err(|error| error.in_file(list))?;
        let canonical_path = list.canonicalize().unwrap_or_else(|_| list.into());
        if open_lists.contains(&canonical_path) {
            return Err(FileError::new(list, "the file list includes itself"));
        }
        // A second reading adds nothing, and lists that repeat each other would take exponential time.
        if self.lists.iter().any(|known| known == &canonical_path) {
            return Ok(());
        }
        self.lists.push(canonical_path.clone());
        open_lists.push(canonical_path);

        for (line, entry) in entries {
            let resolve = |name: &str| {
                resolve_listed_path(name, list, base).ok_or_else(|| {
                    FormatError::at(line, format!("`{name}` does not exist")).in_file(list)
                })
            };
            match entry {
                ListEntry::Source(name) => self.add_source(&resolve(&name)?, open_lists)?,
                ListEntry::List(name, nested_base) => {
                    // A list that is relative to its own directory must not depend on the working directory.
                    let nested_base = match base {
                        PathBase::ListDirectory => base,
                        PathBase::WorkingDirectory => nested_base,
                    };
                    self.add_list_entries(&resolve(&name)?, nested_base, open_lists)?;
                }
                // Simulators accept an include directory that does not exist.
                ListEntry::IncludeDirectory(name) => {
                    let directories = &mut self.preprocessor.include_directories;
                    directories.extend(resolve(&name).ok());
                }
                ListEntry::Macro(definition) => self.preprocessor.macros.push(definition),
                ListEntry::Library(name) => match resolve(&name)? {
                    path if path.is_dir() => _ = self.add_directory(&path, FileRole::Library)?,
                    path => self.add_file(&path, FileRole::Library),
                },
            }
        }
        open_lists.pop();
        Ok(())
    }
}

/// Finds the file or directory `name` that `list` names.
fn resolve_listed_path(name: &str, list: &Path, base: PathBase) -> Option<PathBuf> {
    let list_directory = list.parent().unwrap_or(Path::new(""));
    let mut candidates = [list_directory.join(name), PathBuf::from(name)];
    if base == PathBase::WorkingDirectory {
        candidates.reverse();
    }
    candidates.into_iter().find(|path| path.exists())
}

/// Like [`Format::of`], but also accepts a Verilog header, which projects list for its macros.
fn get_source_format(path: &Path) -> Result<Format, FileError> {
    if is_header(path) {
        return Ok(Format::Verilog);
    }
    Format::of(path)
}

fn is_hdl(format: Format) -> bool {
    matches!(format, Format::Verilog | Format::Vhdl)
}

fn is_header(path: &Path) -> bool {
    has_extension(path, &HEADER_EXTENSIONS)
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let extension = path.extension().unwrap_or(OsStr::new(""));
    extensions
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}
