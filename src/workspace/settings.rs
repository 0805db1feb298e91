//! What the window remembers from one start to the next.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::library_source::Switches;
use super::{LibraryFile, files, read_text, save};
use crate::base::FileError;
use crate::formats::ron;

pub(super) const FILE: &str = "settings.ron";
const MAX_RECENT: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// `None` follows the system.
    pub dark: Option<bool>,
    /// Asks for paths in Akin's own dialog rather than the desktop's.
    pub type_paths: bool,
    /// The latest first.
    pub recent: Vec<PathBuf>,
    /// The libraries that have been turned on or off. Commands in the shell follow these too.
    pub libraries: Switches,
}

impl Settings {
    /// `None` on the first start, or if the file is damaged.
    pub fn load(home: &Path) -> Option<Self> {
        Self::read(&home.join(FILE)).ok()
    }

    pub(super) fn read(path: &Path) -> Result<Self, FileError> {
        ron::parse(&read_text(path)?).map_err(|error| error.in_file(path))
    }

    pub fn store(&self, home: &Path) -> Result<(), FileError> {
        std::fs::create_dir_all(home).map_err(|error| FileError::new(home, error))?;
        save(&home.join(FILE), ron::print(self).as_bytes())
    }

    /// Changes the stored settings under a lock, since a window and a shell may both be at them.
    pub fn update(home: &Path, change: impl FnOnce(&mut Self)) -> Result<(), FileError> {
        let (file, stored) = (LibraryFile::lock(&home.join(FILE))?, Self::load(home));
        // The file may be damaged, or a newer Akin's, and it lists the user's libraries.
        if stored.is_none() && file.path().exists() {
            let aside = file.path().with_added_extension("unreadable");
            std::fs::rename(file.path(), &aside).map_err(|error| FileError::new(&aside, error))?;
        }
        let mut settings = stored.unwrap_or_default();
        change(&mut settings);
        settings.store(home)
    }

    pub fn remember(&mut self, path: &Path) {
        let path = files::resolved(path);
        self.recent.retain(|other| *other != path);
        // The file holds text, so a path that is none cannot be remembered.
        self.recent.splice(0..0, path.to_str().map(PathBuf::from));
        self.recent.truncate(MAX_RECENT);
    }
}
