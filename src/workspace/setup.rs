//! The choice of libraries and cells for a run.

use std::path::PathBuf;
use std::sync::Arc;

use super::home;
use crate::base::{FileError, Name};
use crate::formats;
use crate::technology::CellLibrary;

/// Which libraries and cells to work with.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub libraries: Vec<PathBuf>,
    /// Leaves out the shipped rules and the personal library. The shipped block types stay.
    pub bare: bool,
    /// The files of the cell library. With none, it is the default one.
    pub cells: Vec<PathBuf>,
    /// The names of the cells that synthesis must not select.
    pub dont_use: Vec<glob::Pattern>,
    /// The user's choice, if there is one. The default depends on whether the design is drawn or imported.
    pub initial_values: Option<InitialValueChoice>,
    /// Where the personal library is, if there is one. See [`home`].
    pub home: Option<PathBuf>,
}

/// What becomes of the initial values that no reset of a circuit gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum InitialValueChoice {
    #[default]
    Refuse,
    Ignore,
    /// The input `name`, which is added if there is none, resets the registers to them. By default an existing reset
    /// keeps its active level, and any other input is active high.
    Reset {
        name: Name,
        active_level: Option<bool>,
    },
    /// A new input resets the registers to them. This is the default for drawn designs.
    NewReset,
}

impl Setup {
    /// The shipped libraries, the user's personal one and the default cells.
    pub fn personal() -> Self {
        Self {
            home: home(),
            ..Self::default()
        }
    }

    pub(super) fn read_cells(&self) -> Result<Arc<CellLibrary>, FileError> {
        let mut library = if self.cells.is_empty() {
            CellLibrary::default_cmos()
        } else {
            Arc::new(formats::read_cell_files(&self.cells)?)
        };
        if !self.dont_use.is_empty() {
            Arc::make_mut(&mut library)
                .exclude_cells(|name| self.dont_use.iter().any(|pattern| pattern.matches(name)));
        }
        Ok(library)
    }

    pub fn personal_library(&self) -> Option<PathBuf> {
        self.home.as_ref().map(|home| home.join("personal.ron"))
    }
}
