//! Expands a stored rule into two complete definitions, one for each side, and classifies it.

use itertools::Itertools;

use super::error::GrammarError;
use super::function_index::FunctionIndex;
use super::library::Library;
use super::rule::{Rule, RuleOrigin, RuleValidity};
use super::rule_status::RuleStatus;
use crate::base::{Name, find_nearest_name};
use crate::elaboration::{
    AssignTarget, BlockCatalog, BodyStatement, Definition, PortDecl, WireExpr,
};
use crate::expression::Expr;
use crate::verify::RuleDirection;

/// Bounds the operator variants of one rule, whose number is exponential in the number of operator families.
const MAX_VARIANTS: usize = 64;

/// A rule whose sides can each be elaborated on their own.
#[derive(Clone, Debug)]
pub struct ExpandedRule {
    pub name: Name,
    pub description: String,
    pub library: Name,
    /// The block type that the rule refines, if it is a grammar rule.
    pub implements: Option<Name>,
    pub left: Definition,
    pub right: Definition,
    /// The condition of a role rule. It has the rule's inputs and one output.
    pub condition: Option<Box<Definition>>,
    pub operators: Vec<Vec<Name>>,
    /// Whether this rule was generated from the rule of the same name by substituting `operators`.
    pub is_variant: bool,
    /// Whether the right side contains transistors. Only transistor-level synthesis uses such a rule.
    pub has_transistors: bool,
    /// Whether either side contains a register, at any depth.
    pub has_state: bool,
    pub validity: RuleValidity,
    pub origin: Option<RuleOrigin>,
    pub status: RuleStatus,
}

impl ExpandedRule {
    /// `implemented` is the definition of the block type that `rule.implements` names, if there is one.
    pub(crate) fn new(
        rule: Rule,
        implemented: Option<&Definition>,
        library: &Name,
        catalog: &BlockCatalog,
    ) -> Result<Self, GrammarError> {
        let Rule {
            name,
            about: description,
            implements,
            parameters,
            mut guard,
            inputs,
            outputs,
            left,
            cases,
            right,
            condition,
            operators,
            origin,
        } = rule;
        let library = library.clone();

        let has_explicit_left =
            !(parameters.is_empty() && inputs.is_empty() && outputs.is_empty() && left.is_empty());
        let mut left = match (&implements, implemented) {
            (None, _) if !left.is_empty() => Definition {
                parameters,
                inputs,
                outputs,
                body: left,
                ..Definition::default()
            },
            // A learned block type only names the structure that was found, so its body is the left side.
            (_, Some(definition))
                if !has_explicit_left && origin.is_some() && definition.has_body() =>
            {
                definition.clone()
            }
            (_, Some(definition)) if !has_explicit_left => wrap_in_definition(definition),
            (Some(type_name), None) => {
                let definitions = catalog.list_definitions();
                let type_names = definitions
                    .iter()
                    .map(|definition| definition.name.as_str());
                let suggestion = find_nearest_name(type_name, type_names).map(Name::new);
                return Err(GrammarError::UnknownBlockType {
                    library,
                    rule: name,
                    block: type_name.clone(),
                    suggestion,
                });
            }
            _ => {
                return Err(GrammarError::InvalidSides {
                    library,
                    rule: name,
                });
            }
        };
        left.name = name.clone();
        left.guard.append(&mut guard);

        let build_definition = |body, cases, outputs| Definition {
            name: left.name.clone(),
            parameters: left.parameters.clone(),
            guard: left.guard.clone(),
            inputs: left.inputs.clone(),
            outputs,
            clock: left.clock.clone(),
            cases,
            body,
            ..Definition::default()
        };
        let right = build_definition(right, cases, left.outputs.clone());
        let condition = if condition.is_empty() {
            None
        } else {
            let outputs = vec![PortDecl::new("holds", 1)];
            Some(Box::new(build_definition(condition, Vec::new(), outputs)))
        };

        let is_uninterpreted = |name: &Name| {
            !catalog.is_primitive(name)
                && !catalog.is_cell(name)
                && catalog.get_definition(name).is_some_and(|definition| {
                    !definition.has_body() && definition.speeds.is_empty()
                })
        };
        let has_uninterpreted_block = left
            .iter_block_types()
            .chain(right.iter_block_types())
            .any(is_uninterpreted);
        let validity = if has_uninterpreted_block {
            RuleValidity::Assumed
        } else if condition.is_some() {
            RuleValidity::Role
        } else {
            RuleValidity::Behavior
        };

        Ok(Self {
            name,
            description,
            library,
            implements,
            left,
            right,
            condition,
            operators,
            is_variant: false,
            has_transistors: false,
            has_state: false,
            validity,
            origin,
            status: RuleStatus::Active,
        })
    }

    /// Copies of the rule for every combination of `operators` except the original one.
    pub(super) fn iter_variants(&self) -> impl Iterator<Item = Self> {
        let families = self.operators.iter().filter(|family| !family.is_empty());
        let combinations = families.clone().multi_cartesian_product().skip(1);
        combinations.take(MAX_VARIANTS).map(move |combination| {
            let mut variant = Self {
                is_variant: true,
                ..self.clone()
            };
            for (family, operator) in families.clone().zip(combination) {
                variant.left.replace_block_type(&family[0], operator);
                variant.right.replace_block_type(&family[0], operator);
            }
            variant
        })
    }

    /// The type name of each block in the left side, and then in the right side.
    pub(super) fn iter_block_types(&self) -> impl Iterator<Item = &Name> {
        self.left
            .iter_block_types()
            .chain(self.right.iter_block_types())
    }

    /// Whether the rule's name, description, library or block types contain `text`, ignoring case.
    pub fn contains_text(&self, text: &str) -> bool {
        [&self.name, &self.library]
            .into_iter()
            .chain(self.iter_block_types())
            .map(Name::as_str)
            .chain([self.description.as_str()])
            .any(|field| field.to_lowercase().contains(&text.to_lowercase()))
    }

    /// The side that results from applying the rule in `direction`.
    pub fn get_target_side(&self, direction: RuleDirection) -> &Definition {
        match direction {
            RuleDirection::Forward => &self.right,
            RuleDirection::Backward => &self.left,
        }
    }

    /// Whether the rule belongs in the [`FunctionIndex`]: it is unconditional and combinational, and has no
    /// parameters, at most [`FunctionIndex::MAX_INPUTS`] one-bit inputs and a single one-bit output.
    pub fn is_function_indexed(&self) -> bool {
        let Definition {
            parameters,
            inputs,
            outputs,
            ..
        } = &self.left;
        self.validity == RuleValidity::Behavior
            && parameters.is_empty()
            && inputs
                .iter()
                .chain(outputs)
                .all(|port| port.width == Expr::Int(1))
            && inputs.len() <= FunctionIndex::MAX_INPUTS
            && outputs.len() == 1
            && !self.has_state
    }

    /// Whether the rule was learned, or comes from a library other than the default ones.
    pub fn is_user_rule(&self) -> bool {
        self.origin.is_some() || !Library::is_default(&self.library)
    }

    /// Whether the rule replaces one structure by another. Every other rule refines a single block.
    pub fn is_rewrite(&self) -> bool {
        self.implements.is_none() || self.origin.is_some()
    }
}

/// An unnamed definition with the parameters, guard and ports of `definition`, whose body is one block of that type.
pub fn wrap_in_definition(definition: &Definition) -> Definition {
    let Definition {
        name,
        parameters,
        guard,
        inputs,
        outputs,
        clock,
        ..
    } = definition;
    let input_wires = inputs
        .iter()
        .map(|port| WireExpr::Net(port.name.clone()))
        .collect();
    let arguments = parameters
        .iter()
        .map(|parameter| (parameter.name.clone(), Expr::Name(parameter.name.clone())))
        .collect();
    let call = WireExpr::from_call(name.clone(), input_wires, arguments);
    let targets = outputs
        .iter()
        .map(|port| AssignTarget::Net(port.name.clone(), None))
        .collect();
    Definition {
        parameters: parameters.clone(),
        guard: guard.clone(),
        inputs: inputs.clone(),
        outputs: outputs.clone(),
        clock: clock.clone(),
        body: vec![BodyStatement::Assign(targets, call)],
        ..Definition::default()
    }
}
