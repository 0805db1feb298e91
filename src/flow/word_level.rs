//! Drives the word-level passes to their fixed points.

use super::context::SynthesisContext;
use super::result::SynthesisError;
use crate::ir::BlockType;
use crate::passes::datapath::{
    DecisionGraph, MERGE_RULE_NAME, Refiner, WordRewriter, find_analogous_rewrite,
    recognize_modules,
};
use crate::rules::{ExpandedRule, Grammar, RuleValidity};
use crate::verify::{DerivationBuilder, RewriteStage, Stage};

/// Each round lowers the estimated area, so rewriting ends by itself. This limit only bounds long chains of steps that
/// enable one another.
const MAX_REWRITE_ROUNDS: usize = 32;

/// The rules that word-level rewriting may use.
#[derive(Clone, Copy)]
pub(super) enum RuleSet {
    All,
    /// The rules that were not learned from a precedent.
    Written,
    Empty,
}

#[derive(Clone, Copy)]
pub(super) struct RuleFilter {
    pub rule_set: RuleSet,
    /// Whether written rules may move registers. A learned rule always may, since the user showed that move.
    pub allows_retiming: bool,
}

impl RuleFilter {
    fn is_enabled(self, rule: &ExpandedRule) -> bool {
        let is_learned = rule.origin.is_some();
        let is_in_set = match self.rule_set {
            RuleSet::All => true,
            RuleSet::Written => !is_learned,
            RuleSet::Empty => false,
        };
        // Cut rewriting applies the rules of the function index, after bit-blasting.
        is_in_set
            && (self.allows_retiming || is_learned || !rule.has_state)
            && !rule.is_function_indexed()
            && rule.validity != RuleValidity::Assumed
    }
}

/// The kinds of rule that a derivation's word-level stages used.
#[derive(Clone, Copy, Default)]
pub(super) struct RuleUsage {
    pub has_learned_rule: bool,
    /// Merging adder trees does not count, since every rule set does that.
    pub has_rewrite_rule: bool,
}

impl RuleUsage {
    pub fn from_stages<'s>(stages: impl Iterator<Item = &'s Stage>, grammar: &Grammar) -> Self {
        let mut usage = Self::default();
        for stage in stages {
            let Stage::Rewrite(rewrite) = stage else {
                continue;
            };
            for instance in &rewrite.instances {
                let rule = grammar.find_rule(&instance.rule);
                usage.has_learned_rule |= rule.is_some_and(|(_, rule)| rule.origin.is_some());
                usage.has_rewrite_rule |= instance.rule != MERGE_RULE_NAME;
            }
        }
        usage
    }
}

/// Inlines the modules that no rule mentions, so that rules can match across their ports. At each level, a module that
/// is equivalent to a smaller library block first becomes that block.
pub(super) fn inline_modules(
    builder: &mut DerivationBuilder,
    refiner: &mut Refiner,
    context: SynthesisContext,
) -> Result<(), SynthesisError> {
    // Module recognition compares area only.
    let recognizes_modules = !context.params.get_goal().is_timing_driven();
    loop {
        if recognizes_modules
            && let Some(stage) = recognize_modules(builder.get_circuit(), refiner, context.control)?
        {
            builder.apply_stage(Stage::Rewrite(stage))?;
        }
        if !builder.inline_blocks(|block_type| is_inlinable(block_type, context.grammar))? {
            return Ok(());
        }
    }
}

fn is_inlinable(block_type: &BlockType, grammar: &Grammar) -> bool {
    let BlockType::Composite(composite) = block_type else {
        return false;
    };
    let name = block_type.get_type_name();
    let is_recursive = composite
        .body()
        .block_types()
        .iter()
        .any(|child| child.get_type_name() == name);
    !block_type.is_dont_touch()
        && !is_recursive
        && grammar.get_refinement_rules(block_type).is_empty()
        && !grammar.pattern_index().contains_block_type(name)
}

/// Applies the rewrites of `precedent` in their order, each wherever it matches, whatever its cost.
pub(super) fn replay_precedent(
    builder: &mut DerivationBuilder,
    precedent: &DecisionGraph,
    context: SynthesisContext,
) -> Result<(), SynthesisError> {
    for decision in &precedent.nodes {
        if let Some(stage) = find_analogous_rewrite(
            decision,
            builder.get_circuit(),
            context.grammar,
            context.control,
        )? {
            builder.apply_stage(Stage::Rewrite(stage))?;
        }
    }
    Ok(())
}

/// Applies the rules that `filter` enables for as long as the estimated area falls, and then merges adder trees.
pub(super) fn rewrite_words(
    builder: &mut DerivationBuilder,
    refiner: &mut Refiner,
    filter: RuleFilter,
    context: SynthesisContext,
) -> Result<(), SynthesisError> {
    let SynthesisContext {
        grammar, control, ..
    } = context;
    // Rules are learned from circuits whose duplicate blocks are merged. An empty stage merges them here too.
    if grammar
        .iter_active_rules()
        .any(|(_, rule)| rule.origin.is_some() && filter.is_enabled(rule))
    {
        builder.apply_stage(Stage::Rewrite(RewriteStage::default()))?;
    }

    // A rule that the precedent applied must not run backward and undo that step.
    let precedent = refiner.recall.precedent;
    let is_enabled = |id| {
        let rule = grammar.get_rule(id);
        filter.is_enabled(rule)
            && !precedent.is_some_and(|precedent| precedent.uses_rule(&rule.name))
    };
    let mut rewriter = WordRewriter::new(refiner);
    for _ in 0..MAX_REWRITE_ROUNDS {
        let stages = match rewriter.find_rule_rewrite(builder.get_circuit(), is_enabled, control)? {
            Some(stage) => vec![stage],
            None => {
                rewriter.find_reassociated_rewrites(builder.get_circuit(), is_enabled, control)?
            }
        };
        if stages.is_empty() {
            break;
        }
        for stage in stages {
            builder.apply_stage(Stage::Rewrite(stage))?;
        }
    }

    while let Some(stage) = rewriter.merge_adder_trees(builder.get_circuit(), control)? {
        builder.apply_stage(Stage::Rewrite(stage))?;
    }
    Ok(())
}
