//! Replays a chosen derivation on a new specification. Every step that has an analog is applied, regardless of its
//! gain.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::decision_graph::{DecisionGraph, RuleDecision};
use crate::base::{JobControl, Name};
use crate::ir::{BlockType, Circuit};
use crate::rules::{Grammar, GrammarError, RuleId, RuleMatch};
use crate::verify::{RewriteStage, RuleDirection, apply_rewrite};

impl DecisionGraph {
    /// The rules that refined blocks with the type name of `block_type`, those closest to it in gate count first.
    pub(super) fn iter_analogous_rules(
        &self,
        block_type: &BlockType,
    ) -> impl Iterator<Item = &Name> {
        self.nodes
            .iter()
            .filter(|decision| {
                decision.direction == RuleDirection::Forward
                    && decision.block_type.get_type_name() == block_type.get_type_name()
            })
            .sorted_by_key(|decision| {
                decision
                    .block_type
                    .estimate_gate_count()
                    .abs_diff(block_type.estimate_gate_count())
            })
            .map(|decision| &decision.rule)
    }

    pub(crate) fn uses_rule(&self, rule: &str) -> bool {
        self.nodes.iter().any(|decision| decision.rule == rule)
    }
}

/// Returns the stage that repeats `decision` at all of its non-overlapping matches in `circuit`, or `None` if its rule
/// is not a loaded rewrite rule or has no match.
pub(crate) fn find_analogous_rewrite(
    decision: &RuleDecision,
    circuit: &Circuit,
    grammar: &Grammar,
    control: &JobControl,
) -> Result<Option<RewriteStage>, GrammarError> {
    match grammar.find_rule(&decision.rule) {
        Some((id, rule)) if rule.is_rewrite() => {
            rewrite_all_matches(id, decision.direction, circuit, grammar, control)
        }
        _ => Ok(None),
    }
}

/// A stage with the proved, non-overlapping matches of rule `id` and its operator variants in `direction`. Returns
/// `None` for a role rule, if there is no match, or if the stage cannot be applied to `circuit`.
fn rewrite_all_matches(
    id: RuleId,
    direction: RuleDirection,
    circuit: &Circuit,
    grammar: &Grammar,
    control: &JobControl,
) -> Result<Option<RewriteStage>, GrammarError> {
    let rule_name = &grammar.get_rule(id).name;
    let is_unconditional_variant = |other_id: RuleId| {
        let rule = grammar.get_rule(other_id);
        rule.name == *rule_name && rule.condition.is_none()
    };

    let mut rewrite = RewriteStage::default();
    let mut used_blocks = FxHashSet::default();
    for RuleMatch {
        rule,
        instance,
        steps,
    } in grammar.find_matches(circuit, is_unconditional_variant, control)?
    {
        if instance.direction != direction
            || !grammar.prove_application(rule, &instance, control)?
        {
            continue;
        }
        for step in steps {
            if step.blocks.iter().all(|block| !used_blocks.contains(block)) {
                used_blocks.extend(step.blocks.iter().copied());
                rewrite.push_step(&instance, step);
            }
        }
    }

    let is_applicable = !rewrite.steps.is_empty() && apply_rewrite(circuit, &rewrite).is_ok();
    Ok(is_applicable.then_some(rewrite))
}
