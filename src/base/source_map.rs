//! Numbers the lines of several source files consecutively, so that one integer identifies a file and a line.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::{FileError, FormatError};

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceSpan {
    pub path: Arc<Path>,
    pub line: u32,
}

/// Maps *global lines* to source spans. Global lines start at 1, and 0 means unknown.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// Each run of consecutive lines: its first global line, in ascending order, and the span of that line.
    segments: Vec<(u32, SourceSpan)>,
}

impl SourceMap {
    /// Returns the map in which each global line is the same line of `path`.
    pub fn from_file(path: &Path) -> Self {
        let mut map = Self::default();
        map.start_segment(1, path.into(), 1);
        map
    }

    /// Maps `global_line` and those after it to the lines of `path` from `line` on. Call it in ascending order.
    pub fn start_segment(&mut self, global_line: u32, path: Arc<Path>, line: u32) {
        self.segments.push((global_line, SourceSpan { path, line }));
    }

    pub fn get_span(&self, global_line: u32) -> Option<SourceSpan> {
        let segment_count = self
            .segments
            .partition_point(|(start, _)| *start <= global_line);
        let (start, span) = self.segments[..segment_count].last()?;
        Some(SourceSpan {
            path: span.path.clone(),
            line: span.line + (global_line - start),
        })
    }

    /// Converts `error`, whose line is a global line. An error without a line is attributed to `default_path`.
    pub fn locate_error(&self, error: FormatError, default_path: &Path) -> FileError {
        match error.line.and_then(|line| self.get_span(line)) {
            Some(span) => FormatError::at(span.line, error.cause).in_file(&span.path),
            None => FileError::new(default_path, error.cause),
        }
    }
}

impl fmt::Display for SourceSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path.display(), self.line)
    }
}
