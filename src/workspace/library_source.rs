//! Where a library comes from, and whether the user has enabled it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::Name;
use crate::rules::Library;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LibrarySource {
    BuiltIn(Name),
    Personal,
    File(PathBuf),
}

/// The libraries that the user has turned on or off.
pub type Switches = BTreeMap<LibrarySource, bool>;

impl LibrarySource {
    /// A built-in library's name, `personal`, or else a path.
    pub fn named(text: &str) -> Self {
        match text {
            "personal" => Self::Personal,
            _ if Library::iter_builtin_names().any(|name| name == text) => {
                Self::BuiltIn(text.into())
            }
            _ => Self::File(text.into()),
        }
    }

    pub fn title(&self) -> String {
        match self {
            Self::BuiltIn(name) => name.to_string(),
            Self::Personal => "personal".into(),
            Self::File(path) => path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
        }
    }

    pub(super) fn is_on(&self, switches: &Switches) -> bool {
        let by_default = match self {
            Self::BuiltIn(name) => !Library::is_optional(name),
            Self::Personal => true,
            Self::File(_) => false,
        };
        switches.get(self).copied().unwrap_or(by_default)
    }
}
