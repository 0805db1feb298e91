//! The index of rewrite rules by structure. Each side of a rule is a pattern, keyed by the type families of its blocks,
//! so that a search skips the patterns whose block types do not all occur in the circuit.

use std::sync::{Arc, Mutex, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::expanded_rule::ExpandedRule;
use super::rule::RuleId;
use super::subject_circuit::{SubjectCircuit, get_type_family};
use crate::base::Name;
use crate::elaboration::Definition;
use crate::expression::Value;
use crate::ir::Circuit;
use crate::verify::RuleDirection;

/// Values for the parameters of a rule.
pub(super) type RuleBindings = Vec<(Name, Value)>;

/// The sides of rewrite rules, keyed by the sorted type families of their blocks.
#[derive(Debug, Default)]
pub struct PatternIndex {
    by_types: FxHashMap<Vec<Name>, Vec<RulePattern>>,
}

/// The side that `rule` replaces when it is applied in `direction`.
#[derive(Debug)]
pub(super) struct RulePattern {
    pub rule: RuleId,
    pub direction: RuleDirection,
    pub estimators: OnceLock<Vec<ParameterEstimator>>,
    /// Elaborated sides, cached because learning matches the same ones in thousands of small circuits.
    pub side_cache: Mutex<FxHashMap<RuleBindings, Option<Arc<Circuit>>>>,
}

/// A linear relation from which a rule parameter is inferred: in some pattern block of type family `family`, the
/// parameter at `parameter_index` equals `slope * parameter + offset`.
#[derive(Debug)]
pub(super) struct ParameterEstimator {
    pub parameter: Name,
    pub family: Name,
    pub parameter_index: usize,
    pub slope: i64,
    pub offset: i64,
}

impl PatternIndex {
    /// Indexes both sides of each rewrite rule among `rules`.
    pub(super) fn from_rules<'a>(rules: impl Iterator<Item = (RuleId, &'a ExpandedRule)>) -> Self {
        let mut index = Self::default();
        for (id, rule) in rules.filter(|(_, rule)| rule.is_rewrite()) {
            for direction in [RuleDirection::Forward, RuleDirection::Backward] {
                let families = list_type_families(rule.get_target_side(direction.to_opposite()));
                let pattern = RulePattern {
                    rule: id,
                    direction,
                    estimators: OnceLock::new(),
                    side_cache: Mutex::default(),
                };
                index.by_types.entry(families).or_default().push(pattern);
            }
        }
        index
    }

    /// Whether some pattern has a block whose type family is `type_name`.
    pub fn contains_block_type(&self, type_name: &str) -> bool {
        self.by_types.keys().flatten().any(|name| name == type_name)
    }

    /// The non-empty patterns whose type families all occur in `subject`, in unspecified order.
    pub(super) fn iter_candidate_patterns(
        &self,
        subject: &SubjectCircuit,
    ) -> impl Iterator<Item = &RulePattern> {
        let is_present = |family: &Name| !subject.get_family_blocks(family).is_empty();
        self.by_types
            .iter()
            .filter(move |(families, _)| !families.is_empty() && families.iter().all(is_present))
            .flat_map(|(_, patterns)| patterns)
    }
}

fn list_type_families(side: &Definition) -> Vec<Name> {
    side.iter_block_types()
        .filter_map(|name| get_type_family(name))
        .sorted()
        .dedup()
        .map(Name::new)
        .collect()
}
