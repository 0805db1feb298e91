//! Reads problems in fact domains.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::read_text;
use crate::base::FORMAT_VERSION;
use crate::base::{FileError, FormatError};
use crate::ebl::{FactDomain, Problem};
use crate::formats::ron;

macro_rules! problems {
    ($($folder:literal / $name:literal),*) => {
        &[$(($name, include_str!(concat!("../../designs", $folder, "/", $name, ".ron")))),*]
    };
}

/// The name and the text of each example problem.
pub const PROBLEMS: &[(&str, &str)] = problems![
    "" / "safe-to-stack",
    "/problems" / "mirrored",
    "/problems" / "subproblems",
    "/problems" / "maximal",
    "/problems" / "types",
    "/problems" / "blocks",
    "/problems" / "evaluations"
];

/// Whether a file starts as a problem does, rather than as a design.
pub fn holds_problem(path: &Path) -> bool {
    let Ok(file) = File::open(path) else {
        return false;
    };
    let mut lines = BufReader::new(file.take(1 << 16))
        .lines()
        .map_while(Result::ok)
        .map(|line| line.trim().to_owned());
    lines
        .find(|line| !line.is_empty() && !line.starts_with("//"))
        .is_some_and(|line| line.starts_with("Problem("))
}

pub fn read_problem(path: &Path) -> Result<FactDomain, FileError> {
    parse_problem(&read_text(path)?).map_err(|error| error.in_file(path))
}

pub fn parse_problem(text: &str) -> Result<FactDomain, FormatError> {
    let line_of = |landmark: &str| {
        text.lines()
            .position(|line| line.contains(landmark))
            .map(|index| index as u32 + 1)
    };
    let problem: Problem = ron::parse(text)?;
    if problem.version != FORMAT_VERSION {
        let cause = format!(
            "the file has format version {}, and this Akin reads {FORMAT_VERSION}",
            problem.version
        );
        return Err(FormatError {
            line: line_of("version:"),
            cause,
        });
    }
    FactDomain::new(problem).map_err(|error| FormatError {
        line: line_of(&error.get_source_snippet()),
        cause: error.to_string(),
    })
}
