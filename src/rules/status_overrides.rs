//! Computes which rules and macrorules are IN, given the retracted ones, by justification-based truth maintenance
//! (Doyle, 1979).
//!
//! A macrorule is justified by its parts. A rule found by re-analysis is justified by its parent rule and by the rules
//! that explained the remainder of the parent. A rule counts as replaced only while all of its replacements are IN.

use rustc_hash::{FxHashMap, FxHashSet};

use super::expanded_rule::ExpandedRule;
use super::library::Library;
use super::macrorule_store::MacroruleStore;
use super::rule::RuleReplacement;
use super::rule_status::RuleStatus;
use crate::base::Name;
use crate::ebl::TruthMaintenance;
use crate::elaboration::BlockCatalog;

/// The retractions and replacements of all libraries. Each may refer to a rule of another library.
#[derive(Debug)]
pub(super) struct StatusOverrides {
    retracted: FxHashSet<Name>,
    replaced: FxHashMap<Name, Vec<Name>>,
}

impl StatusOverrides {
    pub fn from_libraries(libraries: &[Library]) -> Self {
        let retracted = libraries
            .iter()
            .flat_map(|library| library.retracted.iter().cloned())
            .collect();
        let replaced = libraries
            .iter()
            .flat_map(|library| library.replaced.iter().cloned())
            .map(|RuleReplacement { rule, by }| (rule, by))
            .collect();
        Self {
            retracted,
            replaced,
        }
    }

    /// Sets the status of each rule and macrorule, and returns the justification network that determined it.
    pub fn assign_statuses(
        &self,
        rules: &mut [ExpandedRule],
        macrorule_store: &mut MacroruleStore,
        catalog: &BlockCatalog,
    ) -> TruthMaintenance {
        let truth_maintenance = self.build_justifications(rules, macrorule_store, catalog);
        let believed = truth_maintenance.compute_believed();
        let is_believed = |name: &Name| believed.contains(name.as_str());
        let compute_status = |name: &Name| {
            if self.retracted.contains(name) {
                RuleStatus::Retracted
            } else if !is_believed(name) {
                RuleStatus::Unsupported
            } else if let Some(replacements) = self.replaced.get(name)
                && replacements.iter().all(is_believed)
            {
                RuleStatus::Replaced(replacements.clone())
            } else {
                RuleStatus::Active
            }
        };

        for rule in rules {
            rule.status = compute_status(&rule.name);
        }
        for stored in &mut macrorule_store.macrorules {
            stored.status = compute_status(&stored.macrorule.name);
        }
        truth_maintenance
    }

    fn build_justifications(
        &self,
        rules: &[ExpandedRule],
        macrorule_store: &MacroruleStore,
        catalog: &BlockCatalog,
    ) -> TruthMaintenance {
        let mut truth_maintenance = TruthMaintenance::default();
        let is_block_type = |name: &Name| catalog.get_definition(name).is_some();
        let parents: FxHashMap<&Name, Option<&Name>> = rules
            .iter()
            .map(|rule| {
                let parent = rule
                    .origin
                    .as_ref()
                    .and_then(|origin| origin.out_of.as_ref());
                (&rule.name, parent)
            })
            .collect();

        for rule in rules.iter().filter(|rule| !rule.is_variant) {
            // A rule that was copied to another library has its own proof, so supporters that are not loaded are
            // ignored.
            let parent = parents[&rule.name].filter(|parent| parents.contains_key(parent));
            let replacements = parent.and_then(|parent| self.replaced.get(parent));
            // Rules with the same parent do not support one another.
            let supporters = replacements.into_iter().flatten().filter(|name| {
                parents
                    .get(name)
                    .is_some_and(|other_parent| *other_parent != parent)
            });
            // A learned rule may use the block types of a library that is now disabled.
            if rule.origin.is_none() || rule.iter_block_types().all(is_block_type) {
                truth_maintenance.add_justification(
                    &rule.name,
                    parent.into_iter().chain(supporters).map(Name::as_str),
                );
            }
        }

        // A replacement may name a block type's definition, which is a premise.
        for name in self.replaced.values().flatten() {
            if is_block_type(name) {
                truth_maintenance.add_justification(name, []);
            }
        }

        for stored in macrorule_store.iter() {
            let parts: Vec<Name> = stored.iter_dependencies().collect();
            for part in &parts {
                let is_premise = stored.macrorule.context.is_none()
                    || part == MacroruleStore::WHOLE_DESIGN
                    || is_block_type(part);
                if is_premise {
                    truth_maintenance.add_justification(part, []);
                }
            }
            truth_maintenance
                .add_justification(&stored.macrorule.name, parts.iter().map(Name::as_str));
        }

        for name in &self.retracted {
            truth_maintenance.retract_datum(name);
        }
        truth_maintenance
    }
}
