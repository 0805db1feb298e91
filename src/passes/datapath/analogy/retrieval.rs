//! Macrorule retrieval, as in Argo: finds the most specific applicable macrorule for each subgoal, so that refinement
//! estimates costs only for the subgoals that remain.
//!
//! A macrorule applies only if each of its parts is known to be among the best rules at the parameters of the block
//! that it matches. The result therefore equals that of a search without macrorules.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::best_rules::BestRuleCache;
use super::decision_graph::DecisionGraph;
use crate::base::Name;
use crate::ebl::{Macrorule, sort_by_specificity};
use crate::ir::{BlockType, Circuit};
use crate::rules::{Grammar, MacroruleStore, RuleId};
use crate::technology::CellLibrary;
use crate::verify::{Derivation, Stage};

/// The results of earlier designs that a synthesis run reused.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReuseReport {
    /// Each distinct pair of a refined block type and its rule, outermost first.
    pub subgoals: Vec<SolvedSubgoal>,
    /// The whole-design macrorule that applied, if any.
    pub whole_design: Option<SolutionSource>,
    /// The names of the macrorules whose cached gate-level netlists were used.
    pub cached_netlists: Vec<Name>,
    /// The number of macrorules that retrieval tried to match.
    pub macrorules_tried: usize,
    /// The number of attempts to match a part of a macrorule with a block type.
    pub parts_matched: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SolvedSubgoal {
    pub block_type: BlockType,
    pub rule: Name,
    pub provenance: SolutionSource,
}

/// How the rule for a subgoal was selected.
#[derive(Clone, Debug, PartialEq)]
pub enum SolutionSource {
    Search,
    Manual,
    Macrorule {
        name: Name,
        source: Name,
        level: usize,
    },
    /// Copied from the derivation of the named design, which the user chose to replay.
    Replayed(Name),
}

impl ReuseReport {
    /// The distinct names of all macrorules that were used, including those of cached netlists.
    pub fn list_used_macrorules(&self) -> Vec<&Name> {
        let subgoal_sources = self.subgoals.iter().map(|subgoal| &subgoal.provenance);
        self.whole_design
            .iter()
            .chain(subgoal_sources)
            .filter_map(|source| match source {
                SolutionSource::Macrorule { name, .. } => Some(name),
                _ => None,
            })
            .chain(&self.cached_netlists)
            .unique()
            .collect()
    }
}

impl SolutionSource {
    /// The name of the earlier design that the solution came from, if any.
    pub fn get_source_design(&self) -> Option<&Name> {
        match self {
            Self::Search | Self::Manual => None,
            Self::Macrorule { source, .. } | Self::Replayed(source) => Some(source),
        }
    }
}

impl fmt::Display for SolutionSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Search => f.write_str("solved afresh"),
            Self::Manual => f.write_str("chosen by hand"),
            Self::Macrorule {
                name,
                source,
                level,
            } => write!(f, "from {source} (macrorule {name}, level {level})"),
            Self::Replayed(source) => write!(f, "replayed from {source}"),
        }
    }
}

pub(crate) struct PlanRetriever<'a> {
    pub best_rules: BestRuleCache<'a>,
    /// A derivation to replay. If it is set, its decisions are followed and macrorules are not retrieved.
    pub precedent: Option<&'a DecisionGraph>,
    /// The block types whose rules were selected by a macrorule or by the precedent.
    resolved: FxHashMap<BlockType, SolutionSource>,
    /// The block types that result from refining a block type with a named candidate.
    subgoal_cache: FxHashMap<(BlockType, Name), Arc<[BlockType]>>,
    report: ReuseReport,
}

impl<'a> PlanRetriever<'a> {
    pub fn new(grammar: &'a Grammar, cells: &'a CellLibrary, is_timing_driven: bool) -> Self {
        Self {
            best_rules: BestRuleCache::new(grammar, cells, is_timing_driven),
            precedent: None,
            resolved: FxHashMap::default(),
            subgoal_cache: FxHashMap::default(),
            report: ReuseReport::default(),
        }
    }

    /// Sets `precedent`. If there is none, retrieves a whole-design macrorule that matches `specification`.
    pub fn begin_design(&mut self, specification: &Circuit, precedent: Option<&'a DecisionGraph>) {
        self.precedent = precedent;
        if precedent.is_none() {
            let first_parts = [MacroruleStore::WHOLE_DESIGN.into()];
            self.report.whole_design =
                self.retrieve_macrorule(&first_parts, |retriever, macrorule, matched_types| {
                    retriever.match_children(
                        macrorule,
                        0,
                        specification.block_types(),
                        matched_types,
                    )
                });
        }
    }

    /// Removes the `candidates` for `block_type` that the precedent or a macrorule excludes.
    pub fn prune_candidates<T>(
        &mut self,
        block_type: &BlockType,
        candidates: &mut Vec<(Option<RuleId>, T)>,
    ) {
        if let Some(precedent) = self.precedent {
            self.prune_by_precedent(precedent, block_type, candidates);
        } else if self.best_rules.grammar.macrorule_store().has_macrorules() {
            self.prune_by_macrorules(block_type, candidates);
        }
    }

    /// Keeps only the candidate that `precedent` used for the most similar block, if there is one.
    fn prune_by_precedent<T>(
        &mut self,
        precedent: &DecisionGraph,
        block_type: &BlockType,
        candidates: &mut Vec<(Option<RuleId>, T)>,
    ) {
        let analogous_index = precedent.iter_analogous_rules(block_type).find_map(|name| {
            candidates
                .iter()
                .position(|(rule, _)| self.best_rules.get_candidate_name(*rule, block_type) == name)
        });
        if let Some(index) = analogous_index {
            *candidates = vec![candidates.swap_remove(index)];
            let source = SolutionSource::Replayed(precedent.source.clone());
            self.resolved.insert(block_type.clone(), source);
        }
    }

    /// Keeps only the best rules, provided that a macrorule covers `block_type` and all of them are among `candidates`.
    fn prune_by_macrorules<T>(
        &mut self,
        block_type: &BlockType,
        candidates: &mut Vec<(Option<RuleId>, T)>,
    ) {
        let best_names = self.best_rules.get_best_rules(block_type);
        if !self.resolved.contains_key(block_type) {
            self.retrieve_macrorule(&best_names, |retriever, macrorule, matched_types| {
                retriever.match_part(macrorule, 0, block_type, matched_types)
            });
        }

        let is_best = |rule: Option<RuleId>| {
            let rule_name = self.best_rules.get_candidate_name(rule, block_type);
            best_names.iter().any(|name| name == rule_name)
        };
        if self.resolved.contains_key(block_type)
            && candidates.iter().filter(|(rule, _)| is_best(*rule)).count() == best_names.len()
        {
            candidates.retain(|(rule, _)| is_best(*rule));
        } else {
            self.resolved.remove(block_type);
        }
    }

    /// The retrieval statistics, with the source of the rule for each block type that `derivation` refines.
    pub fn build_report(&self, derivation: &Derivation) -> ReuseReport {
        let refinements = derivation.stages.iter().filter_map(|stage| match stage {
            Stage::Refine(refinement) => Some(refinement),
            _ => None,
        });
        let subgoals = refinements
            .flat_map(|refinement| refinement.implementations.iter().rev())
            .unique_by(|implementation| (&implementation.block_type, &implementation.rule))
            .map(|implementation| SolvedSubgoal {
                block_type: implementation.block_type.clone(),
                rule: implementation.rule.clone(),
                provenance: self
                    .resolved
                    .get(&implementation.block_type)
                    .cloned()
                    .unwrap_or(SolutionSource::Search),
            })
            .collect();
        ReuseReport {
            subgoals,
            ..self.report.clone()
        }
    }

    /// Finds the most specific macrorule for this context that starts with one of `first_parts` and that `try_match`
    /// accepts. The block types that `try_match` collects are marked as resolved, unless they already are.
    fn retrieve_macrorule(
        &mut self,
        first_parts: &[Name],
        try_match: impl Fn(&mut Self, &Macrorule, &mut Vec<BlockType>) -> bool,
    ) -> Option<SolutionSource> {
        let store = self.best_rules.grammar.macrorule_store();
        let candidates = first_parts
            .iter()
            .flat_map(|part| store.iter_by_first_part(part))
            .filter(|macrorule| macrorule.context.as_ref() == Some(&self.best_rules.good_for));

        for macrorule in sort_by_specificity(candidates) {
            self.report.macrorules_tried += 1;
            let mut matched_types = Vec::new();
            if !try_match(self, macrorule, &mut matched_types) {
                continue;
            }

            let source = SolutionSource::Macrorule {
                name: macrorule.name.clone(),
                source: macrorule.source.clone(),
                level: macrorule.level,
            };
            for block_type in matched_types {
                self.resolved
                    .entry(block_type)
                    .or_insert_with(|| source.clone());
            }
            return Some(source);
        }
        None
    }

    /// Whether part `part_index` of `macrorule` is a best rule for `block_type`, and its descendants match the
    /// resulting subgoals. On success, appends all block types that these parts refine to `matched_types`.
    fn match_part(
        &mut self,
        macrorule: &Macrorule,
        part_index: usize,
        block_type: &BlockType,
        matched_types: &mut Vec<BlockType>,
    ) -> bool {
        self.report.parts_matched += 1;
        let Some(rule) = macrorule.parts.get(part_index) else {
            return false;
        };
        if !self.best_rules.get_best_rules(block_type).contains(rule) {
            return false;
        }

        let subgoals = self.get_subgoals(block_type, rule);
        let previous_count = matched_types.len();
        matched_types.push(block_type.clone());
        let is_match = self.match_children(macrorule, part_index, &subgoals, matched_types);
        if !is_match {
            matched_types.truncate(previous_count);
        }
        is_match
    }

    /// Whether every child of part `part_index` matches at least one of `subgoals`. Each child is tried on all
    /// subgoals, so that `matched_types` receives every match.
    fn match_children(
        &mut self,
        macrorule: &Macrorule,
        part_index: usize,
        subgoals: &[BlockType],
        matched_types: &mut Vec<BlockType>,
    ) -> bool {
        for link in macrorule
            .links
            .iter()
            .filter(|link| link.from == part_index)
        {
            let mut has_match = false;
            for subgoal in subgoals {
                has_match |= self.match_part(macrorule, link.to, subgoal, matched_types);
            }
            if !has_match {
                return false;
            }
        }
        true
    }

    /// The block types that result from refining `block_type` with the candidate `rule_name`, through the cache.
    fn get_subgoals(&mut self, block_type: &BlockType, rule_name: &Name) -> Arc<[BlockType]> {
        self.subgoal_cache
            .entry((block_type.clone(), rule_name.clone()))
            .or_insert_with(|| {
                compute_subgoals(&self.best_rules, block_type, rule_name).unwrap_or_default()
            })
            .clone()
    }
}

/// Returns `None` if `block_type` has no candidate called `rule_name`, or if that rule does not elaborate.
fn compute_subgoals(
    best_rules: &BestRuleCache,
    block_type: &BlockType,
    rule_name: &Name,
) -> Option<Arc<[BlockType]>> {
    let candidate = best_rules
        .list_candidates(block_type)
        .into_iter()
        .find(|candidate| best_rules.get_candidate_name(*candidate, block_type) == rule_name)?;
    match (candidate, block_type) {
        (Some(rule), _) => {
            let body = best_rules
                .grammar
                .elaborate_refinement(rule, block_type)
                .ok()??;
            Some(body.block_types().into())
        }
        (None, BlockType::Composite(composite)) => Some(composite.body().block_types().into()),
        (None, _) => None,
    }
}
