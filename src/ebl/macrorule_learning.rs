//! Learns the macrorules of each connected component of a plan, at each abstraction level (Acosta and Huhns, 1988).

use std::ops::ControlFlow;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::compose::MacroruleComposer;
use super::explanation::{EnumerationStopped, ExplanationStructure, GraphEnumerator};
use super::macrorule::Macrorule;
use super::plan::{Plan, PlanLink};
use super::production::Production;
use super::type_lattice::TypeLattice;
use crate::base::Name;

/// The enumeration budget for each macrorule that `max_macrorules` allows, in links and literals examined.
/// It bounds the search on plans with exponentially many graphs.
const WORK_PER_MACRORULE: usize = 2_000;
/// Added to `max_macrorules` when the budget is computed, so that a small limit still leaves a usable budget.
const EXTRA_BUDGET_MACRORULES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MacroruleParams {
    pub explanation: ExplanationStructure,
    /// Keeps only graphs to which no link can be added.
    pub only_maximal: bool,
    /// Keeps only macrorules whose antecedents can all be observed in a problem.
    pub only_operational: bool,
    pub max_macrorules: usize,
}

impl Default for MacroruleParams {
    fn default() -> Self {
        Self {
            explanation: ExplanationStructure::default(),
            only_maximal: false,
            only_operational: false,
            max_macrorules: 200,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct LearnedMacrorule {
    pub rule: Production,
    /// The abstraction level: how many times the leaves of the plan were removed.
    pub level: usize,
    pub component_rules: Vec<Name>,
    pub links: Vec<PlanLink>,
    pub is_operational: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MacroruleSet {
    /// In ascending abstraction level, so the most specific come first.
    pub learned: Vec<LearnedMacrorule>,
    /// Whether `max_macrorules` or the work budget stopped the enumeration, so that more macrorules may exist.
    pub is_capped: bool,
}

impl Plan {
    /// Learns the distinct macrorules of each level. A macrorule is operational if `is_observable` accepts the
    /// predicates of all its literals.
    pub fn learn_macrorules(
        &self,
        params: &MacroruleParams,
        lattice: &TypeLattice,
        is_observable: impl Fn(&Name) -> bool,
    ) -> MacroruleSet {
        let mut learned = Vec::new();
        let mut seen_rules = FxHashSet::default();
        let mut budget = params
            .max_macrorules
            .saturating_add(EXTRA_BUDGET_MACRORULES)
            .saturating_mul(WORK_PER_MACRORULE);
        let mut learn_from_component = |level: usize, plan: Plan| {
            let composer = MacroruleComposer::new(&plan.steps, lattice);
            let enumerator =
                GraphEnumerator::new(&plan, &composer, params.explanation, params.only_maximal);
            enumerator.visit_graphs(&mut budget, |graph, budget| {
                let Some(rule) = composer.build_macrorule(graph) else {
                    return ControlFlow::Continue(());
                };
                *budget = budget.saturating_sub(rule.antecedents.len().pow(2));

                let is_operational = rule
                    .iter_literals()
                    .all(|(_, literal)| literal.get_head().is_some_and(&is_observable));
                if params.only_operational && !is_operational {
                    return ControlFlow::Continue(());
                }
                if !seen_rules.insert((level, rule.antecedents.clone(), rule.consequents.clone())) {
                    return ControlFlow::Continue(());
                }
                if learned.len() == params.max_macrorules {
                    return ControlFlow::Break(EnumerationStopped);
                }

                learned.push(LearnedMacrorule {
                    rule,
                    level,
                    component_rules: plan.steps.iter().map(|step| step.name.clone()).collect(),
                    links: graph.links.clone(),
                    is_operational,
                });
                ControlFlow::Continue(())
            })
        };

        let mut is_capped = false;
        'levels: for (level, plan) in self.iter_levels().enumerate() {
            let edges = params.explanation.list_edges(&plan);
            for component in plan.find_connected_components(&edges) {
                if learn_from_component(level, component).is_break() {
                    is_capped = true;
                    break 'levels;
                }
            }
        }
        MacroruleSet { learned, is_capped }
    }
}

impl LearnedMacrorule {
    /// Converts to the serialized form, with an empty name. `source` names the design or problem of the plan.
    pub fn to_macrorule(&self, source: &Name) -> Macrorule {
        Macrorule {
            source: source.clone(),
            level: self.level,
            when: self
                .rule
                .antecedents
                .iter()
                .map(ToString::to_string)
                .collect(),
            then: self
                .rule
                .consequents
                .iter()
                .map(ToString::to_string)
                .collect(),
            parts: self.component_rules.clone(),
            links: self.links.iter().copied().sorted().collect(),
            ..Macrorule::default()
        }
    }
}
