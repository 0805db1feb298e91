//! Errors with a source location: a line number, and optionally a file path.

use std::fmt;
use std::path::{Path, PathBuf};

/// An error in text or bytes whose file is not yet known. [`Self::in_file`] adds the path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct FormatError {
    pub line: Option<u32>,
    pub cause: String,
}

/// An error in a file, displayed as `file:line: cause`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct FileError {
    pub path: PathBuf,
    pub line: Option<u32>,
    pub cause: String,
}

impl FormatError {
    pub fn new(cause: impl ToString) -> Self {
        Self {
            line: None,
            cause: cause.to_string(),
        }
    }

    pub fn at(line: u32, cause: impl ToString) -> Self {
        Self {
            line: Some(line),
            cause: cause.to_string(),
        }
    }

    /// Sets the line number to `line`, unless the error already has one.
    pub fn or_at(self, line: u32) -> Self {
        Self {
            line: self.line.or(Some(line)),
            ..self
        }
    }

    pub fn in_file(self, path: &Path) -> FileError {
        FileError {
            path: path.into(),
            line: self.line,
            cause: self.cause,
        }
    }
}

impl FileError {
    pub fn new(path: &Path, cause: impl ToString) -> Self {
        FormatError::new(cause).in_file(path)
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.cause)
    }
}
