//! Test vectors: a line of port names, then a line of values for each clock cycle.
//!
//! ```text
//! a b     sum   # a column for an output holds what it is expected to be
//! 1 0x0f  16
//! - 2     -     # `-` keeps an input as it was, and expects nothing of an output
//! ```
//!
//! Before the port names, `@power_up VALUE NAME` gives a register bit its start value, and `@events` makes each line
//! one change of the inputs, clocks included.

use itertools::Itertools;
use num_bigint::BigUint;

use super::check_line_ends;
use crate::base::FormatError;
use crate::base::{Name, find_nearest_name, format_suggestion};
use crate::simulation::{SimulationSetup, SimulationTrace, parse_word};

pub(super) const EVENTS_DIRECTIVE: &str = "@events";
pub(super) const POWER_UP_DIRECTIVE: &str = "@power_up";

/// An output that was not what its vector expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub line: u32,
    pub output: Name,
    pub expected: BigUint,
    pub found: BigUint,
}

/// Runs the vectors in `text`, one cycle each.
///
/// A file with only input columns is a stimulus. A file with no vector, or with output columns but no expected value,
/// is an error, since it would pass for every circuit.
pub fn run(text: &str, trace: &mut SimulationTrace) -> Result<Vec<Mismatch>, FormatError> {
    check_line_ends(text)?;
    let (setup, directive_line_count) = parse_directives(text)?;
    if setup != SimulationSetup::default() {
        trace.restart_with(&setup);
    }
    let lines = (1..)
        .zip(text.lines())
        .skip(directive_line_count)
        .map(|(number, line)| (number, words(line)));
    let mut lines = lines.filter(|(_, words)| !words.is_empty());
    let (heading, names) = lines
        .next()
        .ok_or_else(|| FormatError::new("expected a line of port names"))?;
    let circuit = trace.circuit().clone();
    let ports = || circuit.ports().iter().map(|port| port.net.name.as_str());
    if let Some(name) = names.iter().find(|name| ports().all(|port| port != **name)) {
        let suggestion = format_suggestion(&find_nearest_name(name, ports()).map(Name::new));
        return Err(FormatError::at(
            heading,
            format!("{} has no port `{name}`{suggestion}", circuit.name()),
        ));
    }
    let is_input: Vec<bool> = names
        .iter()
        .map(|name| circuit.iter_inputs().any(|net| net.name == *name))
        .collect();
    if let Some(name) = names.iter().duplicates().next() {
        let cause = format!("port `{name}` has more than one column");
        return Err(FormatError::at(heading, cause));
    }
    if lines.clone().next().is_none() {
        let cause = "no line of values follows the port names, so nothing would be checked";
        return Err(FormatError::at(heading, cause));
    }
    let mut mismatches = Vec::new();
    let mut has_expected_value = false;
    for (line, words) in lines {
        if words.len() != names.len() {
            return Err(FormatError::at(
                line,
                format!("expected {} values, found {}", names.len(), words.len()),
            ));
        }
        let given = words.iter().enumerate().filter(|(_, word)| **word != "-");
        let values: Result<Vec<_>, _> = given
            .map(|(column, word)| parse_word(word).map(|value| (column, value)))
            .collect();
        let (inputs, outputs): (Vec<_>, Vec<_>) = values
            .map_err(|error| FormatError::at(line, error))?
            .into_iter()
            .partition(|(column, _)| is_input[*column]);
        trace
            .set_inputs(inputs.iter().map(|(column, value)| (names[*column], value)))
            .map_err(|error| FormatError::at(line, error))?;
        has_expected_value |= !outputs.is_empty();
        for (column, expected) in outputs {
            let found = trace.get_value(names[column]).unwrap_or_default();
            mismatches.extend((found != expected).then(|| Mismatch {
                line,
                output: names[column].into(),
                expected,
                found,
            }));
        }
        trace.step_cycle();
    }
    if !has_expected_value && let Some(column) = is_input.iter().position(|is_input| !is_input) {
        let cause = format!(
            "every expected value is `-`, as for `{}`, so nothing is checked; to only apply inputs, remove the output columns",
            names[column]
        );
        return Err(FormatError::at(heading, cause));
    }
    Ok(mismatches)
}

/// Returns the setup that the directives of `text` give, and the number of lines before its port names.
fn parse_directives(text: &str) -> Result<(SimulationSetup, usize), FormatError> {
    let mut setup = SimulationSetup::default();
    let mut line_count = 0;
    for (number, line) in (1..).zip(text.lines()) {
        match words(line)[..] {
            [] => {}
            [directive] if directive.eq_ignore_ascii_case(EVENTS_DIRECTIVE) => {
                setup.is_event_based = true
            }
            [directive, ..] if directive.eq_ignore_ascii_case(POWER_UP_DIRECTIVE) => {
                // A register's name may contain the characters that otherwise separate words or start a comment.
                let fields: Vec<&str> = line.split_whitespace().collect();
                let [_, value @ ("0" | "1"), name, ..] = fields[..] else {
                    let cause = format!(
                        "expected `{POWER_UP_DIRECTIVE} VALUE NAME`, with a value of 0 or 1"
                    );
                    return Err(FormatError::at(number, cause));
                };
                setup.power_up.push((name.into(), value == "1"));
            }
            _ => break,
        }
        line_count += 1;
    }
    Ok((setup, line_count))
}

fn words(line: &str) -> Vec<&str> {
    let line = line.split_once('#').map_or(line, |(before, _)| before);
    line.split(|letter: char| letter.is_whitespace() || letter == ',')
        .filter(|word| !word.is_empty())
        .collect()
}
