//! Problems in fact domains: their serialized form (`Problem`) and their validated form (`FactDomain`).

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;

use super::compose::compose_macrorule;
use super::macrorule::Macrorule;
use super::macrorule_learning::{MacroruleParams, MacroruleSet};
use super::plan::Plan;
use super::production::{Antecedent, Production, ProductionError};
use super::term::Term;
use super::type_lattice::{TypeError, TypeLattice};
use super::working_memory::{ProductionMatcher, WorkingMemory};
use crate::base::Name;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Problem {
    pub version: u32,
    pub name: Name,
    #[serde(default)]
    pub about: String,
    /// Whether every rule erases the facts that it matches, as in the inference model of Acosta and Huhns (1988).
    #[serde(default)]
    pub rewriting: bool,
    /// The direct supertypes of each type.
    #[serde(default)]
    pub types: IndexMap<Name, Vec<Name>>,
    /// The type of each object.
    #[serde(default)]
    pub objects: IndexMap<Name, Name>,
    pub rules: Vec<Production>,
    pub facts: Vec<Term>,
    pub goal: Vec<Antecedent>,
    /// The predicates that can be observed, besides those of `facts`.
    #[serde(default)]
    pub operational: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ProblemError {
    #[error(transparent)]
    Type(#[from] TypeError),
    #[error("in rule {0}: {1}")]
    Rule(Name, ProductionError),
    #[error("there are two rules called {0}")]
    Duplicate(Name),
    #[error("in the facts: {0}")]
    Facts(ProductionError),
    #[error("the fact `{0}` has no value, or is too large")]
    NoValue(Term),
    #[error("in the goal: {0}")]
    Goal(ProductionError),
}

/// A validated [`Problem`], with its type lattice and initial working memory.
#[derive(Clone, Debug)]
pub struct FactDomain {
    pub name: Name,
    pub lattice: TypeLattice,
    pub rules: Vec<Production>,
    pub initial_memory: WorkingMemory,
    pub(super) goal: Production,
    observable_predicates: Vec<Name>,
}

impl FactDomain {
    pub fn new(problem: Problem) -> Result<Self, ProblemError> {
        let Problem {
            name,
            rewriting,
            rules,
            facts,
            goal,
            mut operational,
            ..
        } = problem;
        let lattice = TypeLattice::new(&problem.types, &problem.objects)?;
        if let Some(name) = rules.iter().map(|rule| &rule.name).duplicates().next() {
            return Err(ProblemError::Duplicate(name.clone()));
        }

        let validate_rule = |mut rule: Production| {
            let name = rule.name.clone();
            rule.is_rewrite_rule = rewriting;
            rule.into_validated(&lattice)
                .map_err(|error| ProblemError::Rule(name, error))
        };
        let rules = rules.into_iter().map(validate_rule).try_collect()?;
        let goal = Production {
            antecedents: goal,
            ..Production::default()
        };
        let goal = goal.into_validated(&lattice).map_err(ProblemError::Goal)?;

        operational.extend(facts.iter().filter_map(Term::get_head).unique().cloned());
        Ok(Self {
            name,
            initial_memory: assert_facts(facts, &lattice)?,
            lattice,
            rules,
            goal,
            observable_predicates: operational,
        })
    }

    pub fn learn_macrorules(&self, plan: &Plan, params: &MacroruleParams) -> MacroruleSet {
        plan.learn_macrorules(params, &self.lattice, |predicate| {
            self.observable_predicates.contains(predicate)
        })
    }

    /// Looks up the component rules of `macrorule` by name. Returns `None` if this domain lacks one of them.
    pub(super) fn find_component_rules(&self, macrorule: &Macrorule) -> Option<Vec<Production>> {
        macrorule
            .parts
            .iter()
            .map(|part| self.rules.iter().find(|rule| rule.name == *part).cloned())
            .collect()
    }

    /// Recomposes `macrorule` from the rules of this domain. Returns `None` if that fails, or if the result differs
    /// from the stored antecedents and consequents.
    pub fn recompose_macrorule(&self, macrorule: &Macrorule) -> Option<Production> {
        let components = self.find_component_rules(macrorule)?;
        let rule = compose_macrorule(&components, &macrorule.links, &self.lattice)?;

        let antecedents = rule.antecedents.iter().map(ToString::to_string);
        let consequents = rule.consequents.iter().map(ToString::to_string);
        if !antecedents.eq(macrorule.when.iter().cloned())
            || !consequents.eq(macrorule.then.iter().cloned())
        {
            return None;
        }
        Some(Production {
            name: macrorule.name.clone(),
            ..rule
        })
    }
}

/// Builds the initial working memory. Each fact is fired as a rule with no antecedents, which evaluates its
/// expressions.
fn assert_facts(facts: Vec<Term>, lattice: &TypeLattice) -> Result<WorkingMemory, ProblemError> {
    let mut memory = WorkingMemory::default();
    for fact in facts {
        let rule = Production {
            consequents: vec![fact.clone()],
            ..Production::default()
        };
        let rule = rule.into_validated(lattice).map_err(ProblemError::Facts)?;
        let firing = ProductionMatcher::new(lattice, usize::MAX)
            .find_firings(&rule, &memory)
            .pop();
        memory.apply_firing(&firing.ok_or(ProblemError::NoValue(fact))?);
    }
    Ok(memory)
}

impl ProblemError {
    /// A substring of the source line that caused the error, by which the caller can locate that line.
    pub fn get_source_snippet(&self) -> String {
        match self {
            Self::Type(TypeError::Unknown(name) | TypeError::Cycle(name))
            | Self::Rule(name, _)
            | Self::Duplicate(name) => {
                format!("{:?}", name.as_str())
            }
            Self::Facts(_) | Self::NoValue(_) => "facts:".into(),
            Self::Goal(_) => "goal:".into(),
        }
    }
}
