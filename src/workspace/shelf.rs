//! The libraries that the user has, and which of them are turned on.

use std::path::{Path, PathBuf};

use super::files::resolved;
use super::libraries::{self, load_without_rules, suggest_turning_off};
use super::library_source::{LibrarySource, Switches};
use super::{Error, Settings, Setup, settings};
use crate::base::FileError;
use crate::passes::recognition::PROOF_SEARCH;
use crate::rules::{Grammar, Library};
use crate::technology::CellLibrary;

/// A library that can be turned on and off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shelved {
    pub source: LibrarySource,
    pub is_on: bool,
}

impl Setup {
    pub(super) fn switches(&self) -> Switches {
        let settings = self
            .home
            .as_deref()
            .filter(|_| !self.bare)
            .and_then(Settings::load);
        settings
            .map(|settings| settings.libraries)
            .unwrap_or_default()
    }

    /// One message for each file that a run skips: damaged settings, an enabled library that is missing, and a
    /// disabled personal library that does not load.
    pub fn list_library_warnings(&self) -> Vec<String> {
        let Some(home) = self.home.as_deref().filter(|_| !self.bare) else {
            return Vec::new();
        };
        let mut warnings = Vec::new();
        let settings_path = home.join(settings::FILE);
        if settings_path.exists()
            && let Err(error) = Settings::read(&settings_path)
        {
            warnings.push(format!(
                "{error}; the settings are ignored, so only the default libraries are on"
            ));
        }
        let switches = self.switches();
        for library in self.shelf() {
            let path = match &library.source {
                LibrarySource::BuiltIn(_) => None,
                // The personal library need not exist, but a link to it must have a target.
                LibrarySource::Personal => self
                    .personal_library()
                    .filter(|path| path.symlink_metadata().is_ok()),
                LibrarySource::File(path) => Some(path.clone()),
            };
            let Some(path) = path else {
                continue;
            };
            if library.source.is_on(&switches) {
                if let Err(error) = path.metadata() {
                    let error = FileError::new(&path, format!("the library is skipped: {error}"));
                    warnings.push(suggest_turning_off(error, &library.source).to_string());
                }
            } else if library.source == LibrarySource::Personal
                && let Err(error) = load_without_rules(&path, libraries::load)
            {
                warnings.push(format!(
                    "{error}; the library is off, and its block types and retractions are skipped too"
                ));
            }
        }
        warnings
    }

    /// The built-in libraries, the personal one, and the added files, except those that are both off and missing.
    pub fn shelf(&self) -> Vec<Shelved> {
        let switches = self.switches();
        let built_in =
            Library::iter_builtin_names().map(|name| LibrarySource::BuiltIn(name.into()));
        let files = switches.keys().filter(|source| {
            matches!(source, LibrarySource::File(path) if source.is_on(&switches) || path.exists())
        });
        let sources = built_in
            .chain(self.home.as_ref().map(|_| LibrarySource::Personal))
            .chain(files.cloned());
        sources
            .map(|source| Shelved {
                is_on: !self.bare && source.is_on(&switches),
                source,
            })
            .collect()
    }

    /// The title and the path of each library file that rules can be added to.
    pub fn writable<'a>(
        &'a self,
        shelf: &'a [Shelved],
    ) -> impl Iterator<Item = (String, PathBuf)> + 'a {
        let for_this_run = self.libraries.iter().cloned().map(LibrarySource::File);
        shelf
            .iter()
            .map(|it| it.source.clone())
            .chain(for_this_run)
            .filter_map(|source| match &source {
                LibrarySource::BuiltIn(_) => None,
                LibrarySource::Personal => Some((source.title(), self.personal_library()?)),
                LibrarySource::File(path) => Some((source.title(), path.clone())),
            })
    }

    /// Turns a library on or off for all later runs. Refuses to leave a set of libraries that does not load.
    pub fn switch(&self, source: &LibrarySource, is_on: bool) -> Result<(), Error> {
        let usual = Self {
            bare: false,
            ..self.clone()
        };
        let mut switches = usual.switches();
        let source = match source {
            LibrarySource::File(path) => {
                // A file that is missing, or whose path has become a link, is turned off under its stored path.
                let absolute_path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
                let stored = [absolute_path, resolved(path)]
                    .map(LibrarySource::File)
                    .into_iter()
                    .find(|stored| !is_on && switches.contains_key(stored));
                match stored {
                    Some(stored) => stored,
                    None => self.source_of(path)?,
                }
            }
            other => other.clone(),
        };
        // Turning a library off is also the way out of a set that does not load.
        let must_load = is_on || usual.check(&switches).is_ok();
        switches.insert(source.clone(), is_on);
        if must_load {
            usual.check(&switches)?;
        }
        self.change_switches(|switches| _ = switches.insert(source, is_on))
    }

    fn check(&self, switches: &Switches) -> Result<(), Error> {
        let libraries = self
            .load_switched(switches, &[], libraries::load)?
            .into_iter()
            .map(|(library, _)| library);
        Ok(Grammar::new(
            libraries.collect(),
            &CellLibrary::default_cmos(),
            PROOF_SEARCH,
        )
        .map(drop)?)
    }

    /// Puts a file on the shelf, turned off, unless it is there already.
    pub fn shelve(&self, path: &Path) -> Result<(), Error> {
        match self.source_of(path)? {
            source @ LibrarySource::File(_) => {
                self.change_switches(|switches| _ = switches.entry(source).or_default())
            }
            _ => Ok(()),
        }
    }

    fn source_of(&self, path: &Path) -> Result<LibrarySource, FileError> {
        let path = path
            .canonicalize()
            .map_err(|error| FileError::new(path, error))?;
        match self.personal_library() {
            Some(personal) if resolved(&personal) == path => Ok(LibrarySource::Personal),
            _ if path.to_str().is_none() => {
                Err(FileError::new(&path, "the settings cannot hold this path"))
            }
            _ => Ok(LibrarySource::File(path)),
        }
    }

    fn change_switches(&self, change: impl FnOnce(&mut Switches)) -> Result<(), Error> {
        Ok(Settings::update(
            self.home.as_deref().ok_or(Error::NoHome)?,
            |settings| change(&mut settings.libraries),
        )?)
    }
}
