//! An equivalence that was learned from a precedent, and its conversion to library entries.

use crate::base::Name;
use crate::elaboration::{BodyStatement, Definition};
use crate::ir::Circuit;
use crate::rules::{Rule, RuleOrigin, RuleValidity};
use crate::verify::{InducedRole, Verified};

#[derive(Clone, Debug)]
pub struct LearnedRule {
    pub name: Name,
    /// The two sides as they occur in the precedent, at its widths.
    pub concrete_sides: [Circuit; 2],
    /// The most general parameterization of the two sides that was proved.
    pub generalized_sides: [Definition; 2],
    /// See [`Rule::condition`].
    pub condition: Vec<BodyStatement>,
    /// See [`Rule::operators`].
    pub operators: Vec<Vec<Name>>,
    pub validity: RuleValidity,
    /// The proof of `concrete_sides`, under `condition` if there is one. `None` for an assumed rule.
    pub proof: Option<Verified<()>>,
    /// The role that the precedent induces on the first instance, if that has one output and at most six inputs.
    pub induced_role: Option<InducedRole>,
    pub origin: RuleOrigin,
    /// The definitions of the block types that the sides use and that no loaded library defines.
    pub required_definitions: Vec<Definition>,
}

impl LearnedRule {
    /// Returns a single rule if a side has at most one block, or if this is a role rule. Otherwise returns a new block
    /// type whose body is the first side, and a rule that implements it as the second side. That definition and that rule
    /// correspond to Hall's two grammar rules with a common left side.
    pub fn to_library_entries(&self) -> (Option<Definition>, Rule) {
        let [left, right] = self.generalized_sides.clone();
        let mut rule = Rule {
            name: self.name.clone(),
            right: right.body,
            condition: self.condition.clone(),
            operators: self.operators.clone(),
            origin: Some(self.origin.clone()),
            ..Rule::default()
        };

        let has_single_block_side = self
            .concrete_sides
            .iter()
            .any(|side| side.block_count() <= 1);
        if has_single_block_side || self.validity == RuleValidity::Role {
            rule.parameters = left.parameters;
            rule.guard = left.guard;
            rule.inputs = left.inputs;
            rule.outputs = left.outputs;
            rule.left = left.body;
            return (None, rule);
        }

        let type_name = make_type_name(&self.name);
        rule.implements = Some(type_name.clone());
        let definition = Definition {
            name: type_name,
            about: format!("Learned from {}.", self.origin.before),
            ..left
        };
        (Some(definition), rule)
    }
}

/// Converts `rule_name` to the name of its block type: `one-shifter` becomes `OneShifter`.
pub(super) fn make_type_name(rule_name: &str) -> Name {
    let capitalize_word = |word: &str| {
        let initial = word.chars().take(1).flat_map(char::to_uppercase);
        initial.chain(word.chars().skip(1)).collect::<String>()
    };
    rule_name.split('-').map(capitalize_word).collect()
}
