//! The stored form of a rule, and the small types that identify and classify rules.

use serde::{Deserialize, Serialize};

use crate::base::Name;
use crate::elaboration::{BodyStatement, ConditionalBody, Parameter, PortDecl};
use crate::expression::Expr;

/// The index of a rule in a [`Grammar`](super::Grammar).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RuleId(pub(super) usize);

/// Two circuits with the same ports, of which the right refines the left. If they are equivalent, either may replace the
/// other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: Name,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// In a grammar rule the left side is one block of this type, which also supplies the parameters and the ports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub implements: Option<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Parameter>,
    /// Constraints on the parameters. The rule applies only where all of them are true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guard: Vec<Expr>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<PortDecl>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<PortDecl>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<BodyStatement>,
    /// Right sides for special parameter values. The first whose condition is true replaces `right`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<ConditionalBody>,
    pub right: Vec<BodyStatement>,
    /// For a role rule, statements that compute the net `holds` from the inputs. The rule fires only where `holds` is
    /// proved to be 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub condition: Vec<BodyStatement>,
    /// Operator families. The rule also holds with the first block type of a family replaced by any other member.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operators: Vec<Vec<Name>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<RuleOrigin>,
}

/// The precedent that a rule was learned from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(rename = "Origin")]
pub struct RuleOrigin {
    pub before: String,
    pub after: String,
    /// The number of instances of the rule in the precedent.
    pub instances: usize,
    /// The parent rule, if this one was derived by rule re-analysis.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub out_of: Option<Name>,
}

/// Records that re-analysis derived `rule` from the rules in `by`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(rename = "Replacement")]
pub struct RuleReplacement {
    pub rule: Name,
    pub by: Vec<Name>,
}

/// The kind of equivalence that a rule states. It is computed from the rule's contents and never read from a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[serde(rename = "Validity")]
pub enum RuleValidity {
    /// The sides are equal on all inputs. Each instance is proved before it is used.
    Behavior,
    /// The sides are equal only under the rule's condition.
    Role,
    /// The rule has blocks without semantics, so its precedent is its only justification.
    Assumed,
}

impl RuleValidity {
    /// A user-facing explanation.
    pub fn get_description(self) -> &'static str {
        match self {
            Self::Behavior => {
                "Behavior: claims equality on all inputs, and needs a proof at each width where it is used"
            }
            Self::Role => {
                "Role: claims equality only under its condition, which needs a proof wherever it is used"
            }
            Self::Assumed => {
                "Assumed: it has blocks with no defined meaning, so it rests on its precedent"
            }
        }
    }
}
