//! The errors that make a set of blocks and connections an invalid circuit.

use itertools::Itertools;

use super::limits::MAX_GATES;
use crate::base::{Name, format_suggestion};

/// The maximum number of nets, and of line numbers, in one message. A loop can be arbitrarily long.
const MAX_LISTED_ITEMS: usize = 20;

/// A structural error in a circuit. Line numbers are those passed to
/// [`CircuitBuilder::set_line`](super::CircuitBuilder::set_line), or 0 if unknown.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CircuitError {
    #[error("`{net}` has two drivers{}", format_line_numbers(lines))]
    MultipleDrivers { net: Name, lines: [u32; 2] },
    #[error("`{net}` has no driver{}", format_suggestion(suggestion))]
    NoDriver {
        net: Name,
        line: u32,
        suggestion: Option<Name>,
    },
    #[error(
        "combinational loop through {}{}",
        format_net_names(nets),
        format_line_numbers(lines)
    )]
    Loop { nets: Vec<Name>, lines: Vec<u32> },
    #[error("the circuit has more than {MAX_GATES} gates")]
    TooLarge,
}

impl CircuitError {
    /// Returns the primary line number for a diagnostic, if it is known.
    pub fn get_line(&self) -> Option<u32> {
        let line = match self {
            Self::MultipleDrivers { lines, .. } => lines[1],
            Self::NoDriver { line, .. } => *line,
            Self::Loop { lines, .. } => lines.iter().copied().filter(|line| *line > 0).min()?,
            Self::TooLarge => 0,
        };
        (line > 0).then_some(line)
    }
}

fn format_net_names(nets: &[Name]) -> String {
    nets.iter()
        .take(MAX_LISTED_ITEMS)
        .map(|net| format!("`{net}`"))
        .join(", ")
}

/// Lists the distinct nonzero `lines`. A single line is omitted, because the diagnostic's location already shows it.
fn format_line_numbers(lines: &[u32]) -> String {
    let lines = lines
        .iter()
        .filter(|line| **line > 0)
        .sorted()
        .dedup()
        .take(MAX_LISTED_ITEMS)
        .collect_vec();
    match lines.as_slice() {
        [] | [_] => String::new(),
        [first, second] => format!(" (lines {first} and {second})"),
        _ => format!(" (lines {})", lines.iter().join(", ")),
    }
}
