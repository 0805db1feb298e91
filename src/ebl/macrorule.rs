//! The serialized form of macrorules in library files.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::plan::PlanLink;
use crate::base::Name;

/// The goal of a plan that starts from a specification, rather than from one block.
pub const DESIGN_GOAL: &str = "Design";

/// A stored macrorule. `when` and `then` are not trusted: the rule is recomposed from `parts` and `links` at each use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Macrorule {
    pub name: Name,
    /// The design or problem whose plan it came from.
    pub source: Name,
    /// The abstraction level: how many times the leaves of that plan were removed.
    pub level: usize,
    /// `None` in a fact domain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "good_for")]
    pub context: Option<DesignContext>,
    pub when: Vec<String>,
    pub then: Vec<String>,
    /// The component rules, in order. They are its justification.
    pub parts: Vec<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<PlanLink>,
    /// Replaces `parts` if the derivation was too long to store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub netlists: Option<NetlistPair>,
}

/// The encoded netlists before and after a long optimization run. They are proved equivalent at each use.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(rename = "Netlists")]
pub struct NetlistPair {
    pub inputs: Vec<Name>,
    #[serde(default)]
    pub outputs: Vec<Name>,
    pub before: String,
    pub after: String,
    /// The literals of `after` that were outputs of mapped cells.
    #[serde(default)]
    #[serde(rename = "made")]
    pub mapped_literals: String,
}

/// The optimization objective and the cell library for which a macrorule was learned.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(rename = "GoodFor")]
pub struct DesignContext {
    pub objective: Name,
    pub cells: Name,
}

impl Macrorule {
    /// Describes the macrorule's source and design context in one sentence, for display.
    pub fn describe_origin(&self) -> String {
        let context_suffix = match &self.context {
            Some(context) => format!(", for {} on {}", context.objective, context.cells),
            None => String::new(),
        };
        let origin = match self.netlists {
            Some(_) => "a deep search on".into(),
            None => format!("level {} of the plan of", self.level),
        };
        format!("A macrorule from {origin} {}{context_suffix}.", self.source)
    }

    /// Describes which blocks a circuit macrorule implements and which it leaves unrefined, for display.
    pub fn describe_effect(&self) -> String {
        let goal = self
            .when
            .iter()
            .map(|goal| {
                if goal == DESIGN_GOAL {
                    "the whole design"
                } else {
                    goal
                }
            })
            .join(", ");
        let unrefined_blocks = self.then.iter().unique().join(" and ");
        if unrefined_blocks.is_empty() {
            format!("Builds {goal} completely")
        } else {
            format!("Builds {goal}, but for inner {unrefined_blocks} blocks")
        }
    }

    /// A key for duplicate detection, which ignores `name`, `source` and `level`.
    pub fn get_content_key(&self) -> impl Eq + std::hash::Hash {
        (
            &self.context,
            &self.when,
            &self.then,
            &self.parts,
            &self.links,
            &self.netlists,
        )
    }
}

impl fmt::Display for Macrorule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.context, &self.netlists) {
            (Some(_), None) => f.write_str(&self.describe_effect()),
            _ => write!(
                f,
                "{{{}}} => {{{}}}",
                self.when.join(", "),
                self.then.join(", ")
            ),
        }
    }
}
