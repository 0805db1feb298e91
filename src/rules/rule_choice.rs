//! Stored results of architecture searches: the best refinement rules for a block type over ranges of its parameters.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::base::{Name, stored_as_text};
use crate::ebl::DesignContext;
use crate::expression::{Expr, Scope, SyntaxError, TokenCursor, Value};

/// Records that, at the parameter values in `at`, a search over all rules for `block` kept exactly the rules in `best`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(rename = "Choice")]
pub struct RuleChoice {
    pub block: Name,
    pub good_for: DesignContext,
    /// A hash of the cells and rules that were available to the search. The choice is valid only while it matches.
    pub conditions: Name,
    pub best: Vec<Name>,
    pub at: Vec<ParameterRange>,
}

/// Values of a block type's parameters in declaration order, such as `8, 3`. The last may be a half-open range,
/// `5..17`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParameterRange {
    values: Vec<Value>,
    end: Option<i64>,
}

impl RuleChoice {
    pub fn covers_parameters(&self, parameters: &[(Name, Value)]) -> bool {
        let point = ParameterRange::from_values(list_values(parameters));
        self.at.iter().any(|range| range.contains_range(&point))
    }

    /// The smallest set of ranges that contains exactly the parameter assignments in `bindings`.
    pub fn coalesce_ranges(bindings: &[Vec<(Name, Value)>]) -> Vec<ParameterRange> {
        let points = bindings
            .iter()
            .map(|parameters| list_values(parameters))
            .sorted()
            .dedup()
            .map(ParameterRange::from_values);
        points
            .coalesce(|range, point| {
                let end = range
                    .split_range()
                    .map(|(_, span)| span.end.saturating_add(1));
                let extended = ParameterRange {
                    end,
                    ..range.clone()
                };
                if extended.contains_range(&point) {
                    Ok(extended)
                } else {
                    Err((range, point))
                }
            })
            .collect()
    }

    /// This choice without the ranges that a choice in `stored_choices` covers for the same block type, context and
    /// conditions. Returns `None` if no range remains.
    pub fn subtract_known(&self, stored_choices: &[Self]) -> Option<Self> {
        let has_same_key = |other: &&Self| {
            other.block == self.block
                && other.good_for == self.good_for
                && other.conditions == self.conditions
        };
        let is_covered = |range: &ParameterRange| {
            stored_choices
                .iter()
                .filter(has_same_key)
                .flat_map(|choice| &choice.at)
                .any(|stored| stored.contains_range(range))
        };
        let new_ranges = self
            .at
            .iter()
            .filter(|range| !is_covered(range))
            .cloned()
            .collect_vec();
        if new_ranges.is_empty() {
            return None;
        }
        Some(Self {
            at: new_ranges,
            ..self.clone()
        })
    }
}

fn list_values(parameters: &[(Name, Value)]) -> Vec<Value> {
    parameters.iter().map(|(_, value)| value.clone()).collect()
}

impl ParameterRange {
    /// The range that contains only `values`.
    fn from_values(values: Vec<Value>) -> Self {
        Self { values, end: None }
    }

    /// The values of the leading parameters and the range of the last one, or `None` if that is not an integer.
    fn split_range(&self) -> Option<(&[Value], Range<i64>)> {
        let (Value::Int(start), leading) = self.values.split_last()? else {
            return None;
        };
        Some((leading, *start..self.end.unwrap_or(start.saturating_add(1))))
    }

    fn contains_range(&self, other: &Self) -> bool {
        match (self.split_range(), other.split_range()) {
            (Some((leading, outer)), Some((other_leading, inner))) => {
                leading == other_leading && outer.start <= inner.start && inner.end <= outer.end
            }
            _ => self == other,
        }
    }
}

impl fmt::Display for ParameterRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.values.iter().format(", "))?;
        if let Some(end) = self.end {
            write!(f, "..{end}")?;
        }
        Ok(())
    }
}

impl FromStr for ParameterRange {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        TokenCursor::parse_all(text, |tokens| {
            let mut values = Vec::new();
            while tokens.peek_token().is_some() && (values.is_empty() || tokens.consume_if(",")) {
                let value = Expr::parse_tokens(tokens)?
                    .evaluate_value(&Scope::default())
                    .map_err(|error| SyntaxError(error.to_string()))?;
                values.push(value);
            }
            let end = if tokens.consume_if("..") {
                tokens.parse_integer()?
            } else {
                None
            };
            Ok(Self { values, end })
        })
    }
}

stored_as_text!(ParameterRange);
