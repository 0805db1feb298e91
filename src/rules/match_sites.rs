//! Lists the match sites of rules in a circuit, for display.

use itertools::Itertools;

use super::error::GrammarError;
use super::expanded_rule::ExpandedRule;
use super::grammar::Grammar;
use crate::base::{JobControl, Name};
use crate::ir::{BlockId, Circuit};
use crate::verify::RuleDirection;

impl Grammar {
    /// The rule name and the blocks of each distinct match of the rules that pass `filter`. A refinement rule matches
    /// every block of its type whose parameters satisfy its guard.
    pub fn list_match_sites(
        &self,
        circuit: &Circuit,
        filter: impl Fn(&ExpandedRule) -> bool,
        control: &JobControl,
    ) -> Result<Vec<(&Name, Vec<BlockId>)>, GrammarError> {
        let mut sites = Vec::new();
        for rule_match in self.find_matches(circuit, |id| filter(self.get_rule(id)), control)? {
            let name = &self.get_rule(rule_match.rule).name;
            sites.extend(rule_match.steps.into_iter().map(|step| (name, step.blocks)));
        }

        for block in circuit.iter_blocks() {
            for &id in self.get_refinement_rules(block.block_type) {
                let rule = self.get_rule(id);
                if !filter(rule) {
                    continue;
                }
                let parameters = block.block_type.get_parameters();
                if let Ok(Some(_)) = self.elaborate_side(id, RuleDirection::Forward, &parameters) {
                    sites.push((&rule.name, vec![block.id]));
                }
            }
        }
        Ok(sites.into_iter().unique().collect())
    }
}
