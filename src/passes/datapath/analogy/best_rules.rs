//! Determines the best refinement rules for a block type without cost estimates: either there is only one candidate, or
//! a stored choice records the result of an earlier search.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::Name;
use crate::ebl::DesignContext;
use crate::ir::BlockType;
use crate::rules::{Grammar, RuleId, hash_cell_library, hash_refinement_conditions};
use crate::technology::CellLibrary;

pub(crate) struct BestRuleCache<'a> {
    pub grammar: &'a Grammar,
    /// The objective and cell library that a stored choice or macrorule must have been found for.
    pub good_for: DesignContext,
    cells: &'a CellLibrary,
    cells_hash: Option<u64>,
    dependency_hashes: FxHashMap<Name, Name>,
    best_by_type: FxHashMap<BlockType, Arc<[Name]>>,
}

impl<'a> BestRuleCache<'a> {
    /// A delay constraint and the delay objective need the same Pareto fronts, so both use the context `delay`.
    pub fn new(grammar: &'a Grammar, cells: &'a CellLibrary, is_timing_driven: bool) -> Self {
        let objective = if is_timing_driven { "delay" } else { "area" };
        let good_for = DesignContext {
            objective: objective.into(),
            cells: cells.name.clone(),
        };
        Self {
            grammar,
            good_for,
            cells,
            cells_hash: None,
            dependency_hashes: FxHashMap::default(),
            best_by_type: FxHashMap::default(),
        }
    }

    /// The refinement rules whose guards `block_type` satisfies, preceded by `None` if it has a definition of its own.
    pub fn list_candidates(&self, block_type: &BlockType) -> Vec<Option<RuleId>> {
        let mut candidates = Vec::new();
        if matches!(block_type, BlockType::Composite(_)) {
            candidates.push(None);
        }
        for &rule in self.grammar.get_refinement_rules(block_type) {
            let body = &self.grammar.get_rule(rule).right;
            if body
                .resolve_parameters(&block_type.get_parameters())
                .is_ok()
            {
                candidates.push(Some(rule));
            }
        }
        candidates
    }

    /// The name of the rule `candidate`, or the type name if it is `None`.
    pub fn get_candidate_name<'b>(
        &self,
        candidate: Option<RuleId>,
        block_type: &'b BlockType,
    ) -> &'b str
    where
        'a: 'b,
    {
        match candidate {
            Some(rule) => &self.grammar.get_rule(rule).name,
            None => block_type.get_type_name(),
        }
    }

    /// The names of the candidates that a search would keep for `block_type`. Empty if they are unknown.
    pub fn get_best_rules(&mut self, block_type: &BlockType) -> Arc<[Name]> {
        if let Some(best_rules) = self.best_by_type.get(block_type) {
            return best_rules.clone();
        }
        let best_rules: Arc<[Name]> = match self.list_candidates(block_type)[..] {
            [] => [].into(),
            [candidate] => [self.get_candidate_name(candidate, block_type).into()].into(),
            _ => self.find_stored_choice(block_type).into(),
        };
        self.best_by_type
            .insert(block_type.clone(), best_rules.clone());
        best_rules
    }

    /// The rules of the first stored choice that covers `block_type` in this context and has a current dependency hash.
    fn find_stored_choice(&mut self, block_type: &BlockType) -> &'a [Name] {
        let type_name = block_type.get_type_name();
        let parameters = block_type.get_parameters();
        for choice in self.grammar.macrorule_store().get_choices(type_name) {
            if choice.good_for == self.good_for
                && choice.covers_parameters(&parameters)
                && choice.conditions == self.get_dependency_hash(type_name)
            {
                return &choice.best;
            }
        }
        &[]
    }

    /// A hash of everything that a search for `type_name` depends on: the cells, and the contents, but not the names,
    /// of all reachable definitions and rules.
    pub fn get_dependency_hash(&mut self, type_name: &str) -> Name {
        if let Some(hash) = self.dependency_hashes.get(type_name) {
            return hash.clone();
        }
        let cells_hash = *self
            .cells_hash
            .get_or_insert_with(|| hash_cell_library(self.cells));
        let definitions = self.grammar.list_reachable_definitions(&[type_name]);
        let hash = hash_refinement_conditions(cells_hash, &definitions);
        self.dependency_hashes
            .insert(type_name.into(), hash.clone());
        hash
    }
}
