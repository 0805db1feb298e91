//! Expands the right side of a transistor rule down to devices, enumerating the combinations of rules for its subgoals.

use itertools::Itertools;

use crate::base::Name;
use crate::ebl::Macrorule;
use crate::ir::{BitLevelCircuit, Block, BlockType, Circuit, MAX_DEPTH};
use crate::rules::{Grammar, GrammarError, RuleId};
use crate::verify::{RuleDirection, RuleTree};

/// Bounds the combinations of subgoal expansions for one body, whose number is exponential in the subgoal count.
const MAX_COMBINATIONS: usize = 256;

/// One expansion of a rule body down to devices.
#[derive(Clone)]
pub(super) struct DeviceExpansion {
    /// The devices are its boundary elements; a complemented literal represents an inverter.
    pub bit_level: BitLevelCircuit,
    /// The rules that were applied.
    pub recipe: RuleTree,
}

/// Restricts an expansion to the rules of a macrorule: holds the macrorule and the index of the part that corresponds
/// to the current body. A subgoal that has no link from that part is expanded without restriction.
pub(super) type MacroruleGuide<'a> = Option<(&'a Macrorule, usize)>;

pub(super) struct TransistorRuleExpander<'a> {
    pub grammar: &'a Grammar,
    /// The rule whose right side is being expanded. A recursion error names it.
    pub root_rule: RuleId,
}

impl TransistorRuleExpander<'_> {
    /// Returns the expansions of `body`, which implements the block type `goal` by `rule`. Its composite blocks are the
    /// subgoals. `depth` is the current recursion depth.
    pub fn expand_body(
        &self,
        [goal, rule]: [&str; 2],
        body: &Circuit,
        guide: MacroruleGuide,
        depth: usize,
    ) -> Result<Vec<DeviceExpansion>, GrammarError> {
        if depth > MAX_DEPTH {
            let root = self.grammar.get_rule(self.root_rule);
            return Err(GrammarError::InfiniteRecursion {
                library: root.library.clone(),
                rule: root.name.clone(),
            });
        }
        let (subgoals, primitives): (Vec<Block>, Vec<Block>) = body
            .iter_blocks()
            .partition(|block| matches!(block.block_type, BlockType::Composite(_)));
        let leaves = primitives
            .iter()
            .filter(|block| {
                block
                    .block_type
                    .as_device()
                    .is_none_or(|device| !device.is_junction())
            })
            .map(|block| Name::new(block.block_type.get_type_name()))
            .collect_vec();

        let mut subgoal_expansions = Vec::new();
        for (index, subgoal) in subgoals.iter().enumerate() {
            let subgoal_guide = guide.and_then(|(macrorule, part)| {
                let link = macrorule
                    .links
                    .iter()
                    .find(|link| link.from == part && link.consequent == index)?;
                Some((macrorule, link.to))
            });
            subgoal_expansions.push(self.expand_subgoal(
                subgoal.block_type,
                subgoal_guide,
                depth,
            )?);
        }

        let combine_parts = |parts: Vec<&DeviceExpansion>| {
            let find_implementation = |block: Block| {
                let index = subgoals.iter().position(|subgoal| subgoal.id == block.id)?;
                Some(&parts[index].bit_level)
            };
            let bit_level = body.bit_blast_with(find_implementation);
            let recipe = RuleTree {
                goal: goal.into(),
                rule: rule.into(),
                parts: parts.iter().map(|part| part.recipe.clone()).collect(),
                leaves: leaves.clone(),
            };
            DeviceExpansion { bit_level, recipe }
        };
        let combinations = subgoal_expansions
            .iter()
            .multi_cartesian_product()
            .take(MAX_COMBINATIONS);
        Ok(combinations.map(combine_parts).collect())
    }

    /// Returns the expansions of a composite `block_type`: first by its definition, then by each transistor rule that
    /// implements it.
    fn expand_subgoal(
        &self,
        block_type: &BlockType,
        guide: MacroruleGuide,
        depth: usize,
    ) -> Result<Vec<DeviceExpansion>, GrammarError> {
        let BlockType::Composite(composite) = block_type else {
            return Ok(Vec::new());
        };
        let goal = block_type.get_type_name();
        let is_allowed = |rule_name: &str| {
            guide.is_none_or(|(macrorule, part)| {
                macrorule
                    .parts
                    .get(part)
                    .is_some_and(|name| name == rule_name)
            })
        };

        let mut expansions = Vec::new();
        if is_allowed(goal) {
            expansions = self.expand_body([goal, goal], composite.body(), guide, depth + 1)?;
        }
        for (rule_id, rule) in self.grammar.iter_transistor_rules() {
            if rule.implements.as_deref() != Some(goal) || !is_allowed(&rule.name) {
                continue;
            }
            let settings = block_type.get_parameters();
            if let Some(body) =
                self.grammar
                    .elaborate_side(rule_id, RuleDirection::Forward, &settings)?
            {
                expansions.extend(self.expand_body([goal, &rule.name], &body, guide, depth + 1)?);
            }
        }
        Ok(expansions)
    }
}
