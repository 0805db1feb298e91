//! Library files: loading them, and changing one under a lock.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::files::resolved;
use super::library_source::Switches;
use super::lock::Lock;
use super::{LibrarySource, Setup, read_text, save};
use crate::base::{FileError, FormatError};
use crate::formats::ron;
use crate::learning::LibraryChanges;
use crate::passes::recognition::PROOF_SEARCH;
use crate::rules::{Grammar, GrammarError, Library};
use crate::technology::CellLibrary;

pub(super) fn load(path: &Path) -> Result<Library, FileError> {
    ron::parse(&read_text(path)?).map_err(|error| error.in_file(path))
}

impl Setup {
    /// The file and line of a fault in one of these libraries.
    pub fn locate(&self, error: &GrammarError) -> Option<FileError> {
        let (library, name) = error.get_location()?;
        let path = self
            .load(&[])
            .ok()?
            .into_iter()
            .find(|(loaded, _)| loaded.name == *library)?
            .1?;
        let text = read_text(&path).ok()?;
        let line = match error {
            GrammarError::Elaborate { error, .. } => ron::locate(error, &text).line,
            _ => ron::line_of_name(name, &text),
        };
        Some(FileError {
            path,
            line,
            cause: error.to_string(),
        })
    }

    /// Each library with its file, but for those in `left_out`. A file that two paths lead to is loaded once.
    pub(super) fn load(
        &self,
        left_out: &[&Path],
    ) -> Result<Vec<(Library, Option<PathBuf>)>, FileError> {
        self.load_switched(&self.switches(), left_out, load)
    }

    pub(super) fn load_switched(
        &self,
        switches: &Switches,
        left_out: &[&Path],
        mut load: impl FnMut(&Path) -> Result<Library, FileError>,
    ) -> Result<Vec<(Library, Option<PathBuf>)>, FileError> {
        let is_on = |name: &str| !self.bare && LibrarySource::BuiltIn(name.into()).is_on(switches);
        let mut libraries = Library::load_defaults();
        libraries
            .iter_mut()
            .filter(|library| !is_on(&library.name))
            .for_each(Library::disable_rules);
        let mut paths = vec![None; libraries.len()];
        let personal = self
            .personal_library()
            .filter(|path| !self.bare && path.exists());
        let added = switches.iter().filter_map(|switch| match switch {
            (LibrarySource::File(path), true) if path.exists() => Some(path),
            _ => None,
        });
        let is_among = |path: &Path, others: &[PathBuf]| {
            others.iter().any(|other| resolved(other) == resolved(path))
        };
        for path in personal
            .iter()
            .chain(added)
            .chain(&self.libraries)
            .unique_by(|path| resolved(path))
        {
            if left_out
                .iter()
                .any(|other| resolved(other) == resolved(path))
            {
                continue;
            }
            let source = if Some(path) == personal.as_ref() {
                LibrarySource::Personal
            } else {
                LibrarySource::File(path.clone())
            };
            let library = if is_among(path, &self.libraries) {
                load(path)?
            } else if source.is_on(switches) {
                load(path).map_err(|error| suggest_turning_off(error, &source))?
            } else if let Ok(library) = load_without_rules(path, &mut load) {
                library
            } else {
                // `list_library_warnings` reports this.
                continue;
            };
            libraries.push(library);
            paths.push(Some(path.clone()));
        }
        // These come last, so that turning one on renames none of the user's rules. A file of the same name stands in.
        libraries.extend(Library::load_optional(|name| {
            is_on(name) && libraries.iter().all(|other| other.name != name)
        }));
        paths.resize(libraries.len(), None);
        name_apart(&mut libraries);
        Ok(libraries.into_iter().zip(paths).collect())
    }
}

/// Loads what a disabled personal library still contributes: its block types and retractions.
pub(super) fn load_without_rules(
    path: &Path,
    load: impl FnOnce(&Path) -> Result<Library, FileError>,
) -> Result<Library, FileError> {
    let mut library = load(path)?;
    library.disable_rules();
    if !library.blocks.is_empty() {
        let mut libraries = Library::load_defaults();
        libraries.push(library.clone());
        name_apart(&mut libraries);
        Grammar::new(libraries, &CellLibrary::default_cmos(), PROOF_SEARCH)
            .map_err(|error| FileError::new(path, error))?;
    }
    Ok(library)
}

/// Appends to `error` the command that turns `source` off.
pub(super) fn suggest_turning_off(error: FileError, source: &LibrarySource) -> FileError {
    let argument = match source {
        LibrarySource::File(path) => path.display().to_string(),
        LibrarySource::BuiltIn(_) | LibrarySource::Personal => source.title(),
    };
    let cause = format!(
        "{}; `akin rules off {argument}` turns this library off",
        error.cause
    );
    FileError { cause, ..error }
}

/// Rules say which library they are from by its name.
pub(super) fn name_apart(libraries: &mut [Library]) {
    for index in 1..libraries.len() {
        while libraries[..index]
            .iter()
            .any(|earlier| earlier.name == libraries[index].name)
        {
            libraries[index].name.push('+');
        }
    }
}

/// The text of a library with the retractions and replacements of `library`.
pub(super) fn with_standings(text: &str, library: &Library) -> Result<String, FormatError> {
    let text = ron::append(
        &ron::clear(text, "retracted")?,
        "retracted",
        &library.retracted,
    )?;
    ron::append(
        &ron::clear(&text, "replaced")?,
        "replaced",
        &library.replaced,
    )
}

/// A library that no other Akin changes for as long as this lives. The file need not exist yet.
pub struct LibraryFile {
    path: PathBuf,
    _lock: Lock,
}

impl LibraryFile {
    pub(super) fn lock(path: &Path) -> Result<Self, FileError> {
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(FileError::new(path, "a library must be a regular file"));
        }
        Ok(Self {
            _lock: Lock::beside(path).map_err(|error| FileError::new(path, error))?,
            path: path.into(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn empty(&self) -> Library {
        Library::new(self.path.file_stem().unwrap_or_default().to_string_lossy())
    }

    pub fn load(&self) -> Result<Library, FileError> {
        if self.path.exists() {
            load(&self.path)
        } else {
            Ok(self.empty())
        }
    }

    pub fn add(
        &self,
        LibraryChanges {
            blocks,
            rules,
            replacements: replaced,
        }: &LibraryChanges,
    ) -> Result<(), FileError> {
        if rules.is_empty() && replaced.is_empty() {
            return Ok(());
        }
        self.change(|text| {
            ron::append(
                &ron::append(&ron::append(text, "blocks", blocks)?, "rules", rules)?,
                "replaced",
                replaced,
            )
        })
    }

    pub(super) fn edit_standings(&self, edit: impl FnOnce(&mut Library)) -> Result<(), FileError> {
        let mut library = self.load()?;
        edit(&mut library);
        self.change(|text| with_standings(text, &library))
    }

    /// Edits the text, so that the comments and layout of a written library stay. One that does not load is left alone.
    pub fn change(
        &self,
        edit: impl FnOnce(&str) -> Result<String, FormatError>,
    ) -> Result<(), FileError> {
        let text = if self.path.exists() {
            read_text(&self.path)?
        } else {
            format!("Library{}", ron::print(&self.empty()))
        };
        let loads = |text: &str| ron::parse::<Library>(text).map(drop);
        let edited = loads(&text)
            .and_then(|()| edit(&text))
            .and_then(|edited| loads(&edited).map(|()| edited));
        save(
            &self.path,
            edited
                .map_err(|error| error.in_file(&self.path))?
                .as_bytes(),
        )
    }
}
