//! The working memory of a production system, and a backtracking matcher that finds the firings of a production.

use super::production::{AntecedentKind, Production};
use super::term::Term;
use super::term_evaluation::{TermEvalError, TermEvaluator};
use super::type_lattice::TypeLattice;
use super::unify::Substitution;

/// The number of [`may_match`] tests that are charged to the budget as one unification, because they are much cheaper.
const PREFILTERS_PER_UNIFICATION: usize = 16;

/// Facts are numbered in the order in which they were asserted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FactId(usize);

/// A multiset of facts. A fact that is asserted twice has two entries, so that it can represent two identical blocks.
#[derive(Clone, Debug, Default)]
pub struct WorkingMemory {
    facts: Vec<(FactId, Term)>,
    next_fact_id: usize,
    evaluator: TermEvaluator,
}

/// One instantiation of a production: the facts that it matches, erases and adds.
#[derive(Clone, Debug, Default)]
pub struct Firing {
    /// For each of the production's literals, the fact that it matched.
    pub matched: Vec<(FactId, Term)>,
    pub erased: Vec<FactId>,
    /// The patterns that no fact matched.
    pub absent_patterns: Vec<Term>,
    pub added: Vec<Term>,
    evaluator: TermEvaluator,
}

/// Matches productions against a working memory, within a work budget.
pub struct ProductionMatcher<'a> {
    pub lattice: &'a TypeLattice,
    /// The remaining work, in facts examined.
    pub budget: usize,
    /// Whether some firing may have been missed, because the budget ran out or a value grew too large.
    pub is_incomplete: bool,
}

impl WorkingMemory {
    pub fn new(facts: impl IntoIterator<Item = Term>) -> Self {
        let mut memory = Self::default();
        memory.apply_firing(&Firing {
            added: facts.into_iter().collect(),
            ..Firing::default()
        });
        memory
    }

    pub fn iter_facts(&self) -> impl ExactSizeIterator<Item = &Term> {
        self.facts.iter().map(|(_, fact)| fact)
    }

    /// How many expressions the firings so far have evaluated.
    pub fn evaluation_count(&self) -> usize {
        self.evaluator.evaluation_count
    }

    /// Whether `firing` erases a fact, or adds one that is not yet in the memory.
    pub fn is_changed_by(&self, firing: &Firing) -> bool {
        !firing.erased.is_empty()
            || firing
                .added
                .iter()
                .any(|added| self.iter_facts().all(|fact| fact != added))
    }

    /// Erases and adds the facts of `firing`, and returns the ids of the added facts.
    pub fn apply_firing(&mut self, firing: &Firing) -> Vec<FactId> {
        let ids: Vec<FactId> = (self.next_fact_id..)
            .take(firing.added.len())
            .map(FactId)
            .collect();
        self.facts.retain(|(id, _)| !firing.erased.contains(id));
        self.facts
            .extend(ids.iter().copied().zip(firing.added.iter().cloned()));
        self.next_fact_id += ids.len();
        self.evaluator = firing.evaluator;
        ids
    }
}

/// A match of the antecedents before `next_antecedent`.
#[derive(Clone, Default)]
struct PartialFiring {
    next_antecedent: usize,
    bindings: Substitution,
    firing: Firing,
}

impl<'a> ProductionMatcher<'a> {
    pub fn new(lattice: &'a TypeLattice, budget: usize) -> Self {
        Self {
            lattice,
            budget,
            is_incomplete: false,
        }
    }

    /// Finds all firings of `production` in `memory` by depth-first search. Firings on older facts come first.
    pub fn find_firings(&mut self, production: &Production, memory: &WorkingMemory) -> Vec<Firing> {
        let mut empty_match = PartialFiring::default();
        empty_match.firing.evaluator = memory.evaluator;

        let mut firings = Vec::new();
        let mut stack = vec![empty_match];
        while let Some(mut partial) = stack.pop() {
            if !self.charge_budget(1 + partial.next_antecedent) {
                break;
            }
            if partial.next_antecedent < production.antecedents.len() {
                let extensions = self.extend_match(partial, production, memory);
                stack.extend(extensions.into_iter().rev());
            } else if let Some(added) = self.evaluate_terms(&production.consequents, &mut partial) {
                firings.push(Firing {
                    added,
                    ..partial.firing
                });
            }
        }
        firings
    }

    /// Subtracts `work` from the budget, and returns whether any budget remains.
    pub fn charge_budget(&mut self, work: usize) -> bool {
        self.budget = self.budget.saturating_sub(work);
        self.is_incomplete |= self.budget == 0;
        self.budget > 0
    }

    /// Returns all extensions of `partial` that satisfy its next antecedent.
    fn extend_match(
        &mut self,
        mut partial: PartialFiring,
        production: &Production,
        memory: &WorkingMemory,
    ) -> Vec<PartialFiring> {
        let antecedent = &production.antecedents[partial.next_antecedent];
        let Some(terms) = self.evaluate_terms(&antecedent.terms, &mut partial) else {
            return Vec::new();
        };
        partial.next_antecedent += 1;

        let lattice = self.lattice;
        let is_satisfied = match (&antecedent.kind, terms.as_slice()) {
            (AntecedentKind::Fact | AntecedentKind::Erase, [pattern]) => {
                let is_erasing = production.is_erasing(antecedent);
                return self.match_pattern(pattern, &partial, memory, is_erasing);
            }
            (AntecedentKind::Unless, [pattern]) => {
                partial.firing.absent_patterns.push(pattern.clone());
                self.match_pattern(pattern, &partial, memory, false)
                    .is_empty()
            }
            (AntecedentKind::Mismatch, [pattern, value]) => {
                !Substitution::default().unify_terms(pattern, value, lattice)
            }
            (AntecedentKind::Less, [Term::Number(left), Term::Number(right)]) => left < right,
            (AntecedentKind::Test, [Term::Number(condition)]) => condition.is_true(),
            (AntecedentKind::Let, [pattern, value]) => {
                partial.bindings.unify_terms(pattern, value, lattice)
            }
            (AntecedentKind::HasType(type_name), [value]) => lattice.is_instance(type_name, value),
            _ => false,
        };
        if is_satisfied {
            vec![partial]
        } else {
            Vec::new()
        }
    }

    /// Returns one extension of `partial` for each fact that unifies with `pattern` and that `partial` has not erased.
    fn match_pattern(
        &mut self,
        pattern: &Term,
        partial: &PartialFiring,
        memory: &WorkingMemory,
        is_erasing: bool,
    ) -> Vec<PartialFiring> {
        self.charge_budget(memory.facts.len() / PREFILTERS_PER_UNIFICATION);

        let mut extensions = Vec::new();
        for (id, fact) in &memory.facts {
            if !may_match(pattern, fact) || partial.firing.erased.contains(id) {
                continue;
            }
            self.charge_budget(1);
            if Substitution::default().unify_terms(pattern, fact, self.lattice) {
                let mut extended = partial.clone();
                extended.bindings.unify_terms(pattern, fact, self.lattice);
                extended.firing.matched.push((*id, fact.clone()));
                if is_erasing {
                    extended.firing.erased.push(*id);
                }
                extensions.push(extended);
            }
        }
        extensions
    }

    /// Applies the bindings of `partial` to `terms` and evaluates them. Returns `None` if one of them has no value.
    fn evaluate_terms(&mut self, terms: &[Term], partial: &mut PartialFiring) -> Option<Vec<Term>> {
        let PartialFiring {
            bindings, firing, ..
        } = partial;
        let evaluate_term = |term| {
            if !bindings.is_within_size_limit(term) {
                return Err(TermEvalError::TooLarge);
            }
            firing.evaluator.evaluate_term(&bindings.apply_to(term))
        };
        let values: Result<_, _> = terms.iter().map(evaluate_term).collect();
        self.is_incomplete |= values == Err(TermEvalError::TooLarge);
        values.ok()
    }
}

/// A fast necessary condition for unification: `pattern` and `fact` have the same predicate, and no argument position
/// holds two different symbols.
fn may_match(pattern: &Term, fact: &Term) -> bool {
    let are_compatible = |(pattern_argument, fact_argument): (&Term, &Term)| {
        pattern_argument
            .get_head()
            .zip(fact_argument.get_head())
            .is_none_or(|(a, b)| a == b)
    };
    pattern.get_head() == fact.get_head()
        && pattern
            .get_arguments()
            .iter()
            .zip(fact.get_arguments())
            .all(are_compatible)
}
