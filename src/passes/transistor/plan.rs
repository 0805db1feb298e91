//! Builds the plan (rule-dependency graph) of a derivation, including the rules that produced its transistor networks.

use itertools::Itertools;

use crate::ebl::{Antecedent, AntecedentKind, Plan, PlanLink, Production, Term};
use crate::ir::BlockType;
use crate::passes::datapath::DecisionGraph;
use crate::verify::{Derivation, RuleTree, TransistorNetwork};

/// Builds the plan of `derivation`. The rule trees of its transistor networks, if any, become subgoals of the first
/// step; those of registers are grouped under one `separate storage` step.
pub fn build_derivation_plan(derivation: &Derivation) -> Plan {
    let mut plan = DecisionGraph::from_derivation(derivation).build_plan();
    let Some(stage) = derivation.get_transistor_stage() else {
        return plan;
    };
    let (storage_networks, logic_networks): (Vec<_>, Vec<_>) = stage
        .networks
        .iter()
        .filter(|network| network.devices.as_device().is_none())
        .partition(|network| matches!(network.function, BlockType::Register(_)));

    let mut recipes = Vec::new();
    if !storage_networks.is_empty() {
        recipes.push(RuleTree {
            goal: "Storage".into(),
            rule: "separate storage".into(),
            parts: list_distinct_recipes(&storage_networks),
            leaves: Vec::new(),
        });
    }
    recipes.extend(list_distinct_recipes(&logic_networks));

    for recipe in &recipes {
        let consequents = &mut plan.steps[0].consequents;
        let consequent = consequents.len();
        consequents.push(Term::new_constant(recipe.goal.clone()));
        recipe.add_to_plan(&mut plan, Some((0, consequent)));
    }
    plan
}

fn list_distinct_recipes(networks: &[&TransistorNetwork]) -> Vec<RuleTree> {
    networks
        .iter()
        .map(|network| network.recipe.clone())
        .sorted()
        .dedup()
        .collect_vec()
}

impl RuleTree {
    pub fn to_plan(&self) -> Plan {
        let mut plan = Plan::default();
        self.add_to_plan(&mut plan, None);
        plan
    }

    /// Appends one step for each node of this tree, in preorder. `source` is the step index and consequent index that
    /// the root's antecedent is linked to.
    fn add_to_plan(&self, plan: &mut Plan, source: Option<(usize, usize)>) {
        let step_index = plan.steps.len();
        let consequent_names = self.parts.iter().map(|part| &part.goal).chain(&self.leaves);
        plan.steps.push(Production {
            name: self.rule.clone(),
            antecedents: vec![Antecedent::new(
                AntecedentKind::Fact,
                [Term::new_constant(self.goal.clone())],
            )],
            consequents: consequent_names.cloned().map(Term::new_constant).collect(),
            is_rewrite_rule: true,
        });
        if let Some((from, consequent)) = source {
            plan.links.push(PlanLink {
                to: step_index,
                antecedent: 0,
                from,
                consequent,
            });
        }

        for (part_index, part) in self.parts.iter().enumerate() {
            part.add_to_plan(plan, Some((step_index, part_index)));
        }
    }
}
