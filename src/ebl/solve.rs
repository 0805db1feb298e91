//! Solves a fact domain by forward chaining, trying the most specific macrorules first, and records the resulting plan.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::abstraction_order::sort_by_specificity;
use super::macrorule::Macrorule;
use super::plan::{Plan, PlanLink};
use super::problem::FactDomain;
use super::production::Production;
use super::term::Term;
use super::unify::Substitution;
use super::working_memory::{FactId, Firing, ProductionMatcher, WorkingMemory};
use crate::base::{JobControl, Name};

/// The searches to try in sequence, each with its budget in facts examined. Breadth-first search is first because it
/// finds a shortest solution.
const SEARCH_BUDGETS: [(SearchOrder, usize); 2] = [
    (SearchOrder::BreadthFirst, 200_000),
    (SearchOrder::DepthFirst, 2_000_000),
];
/// The maximum search depth in firings, which stops rule sets that never terminate.
const MAX_FIRINGS: usize = 300;

#[derive(Clone, Debug)]
pub struct Solution {
    /// The rules and macrorules that fired, each with the facts that it added.
    pub firings: Vec<(Name, Vec<Term>)>,
    /// The firings with each macrorule expanded into the domain's rules.
    pub plan: Plan,
    /// The facts that satisfy the goal.
    pub goal_facts: Vec<Term>,
    pub macrorules_used: Vec<Name>,
    /// The number of expressions evaluated by the firings.
    pub evaluation_count: usize,
    pub states_searched: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SolveError {
    #[error("no sequence of rules reaches the goal")]
    Unreachable,
    #[error("the search reached its limit before the goal; the rules may run without end")]
    Undecided,
}

#[derive(Clone, Copy, PartialEq)]
enum SearchOrder {
    BreadthFirst,
    /// For long solutions, where there are too many short sequences to try them all.
    DepthFirst,
}

/// A domain rule, or a recomposed macrorule with its stored form.
struct SearchOperator<'a> {
    rule: Production,
    macrorule: Option<&'a Macrorule>,
}

/// The index of a [`SearchOperator`], and one firing of it.
type OperatorFiring = Rc<(usize, Firing)>;

/// A search state: a working memory, and the firings that produced it from the initial memory.
struct ChainingState {
    memory: WorkingMemory,
    firings: Vec<OperatorFiring>,
}

impl FactDomain {
    /// Searches for firings that satisfy the goal, using the domain's rules and those `macrorules` that follow from
    /// them.
    pub fn solve_goal<'a>(
        &self,
        macrorules: impl IntoIterator<Item = &'a Macrorule>,
        control: &JobControl,
    ) -> Result<Solution, SolveError> {
        let fact_macrorules = macrorules
            .into_iter()
            .filter(|macrorule| macrorule.context.is_none() && macrorule.parts.len() > 1);
        let mut operators = Vec::new();
        for macrorule in sort_by_specificity(fact_macrorules) {
            if let Some(rule) = self.recompose_macrorule(macrorule) {
                operators.push(SearchOperator {
                    rule,
                    macrorule: Some(macrorule),
                });
            }
        }
        let macrorule_count = operators.len();
        for rule in &self.rules {
            operators.push(SearchOperator {
                rule: rule.clone(),
                macrorule: None,
            });
        }

        let mut chainer = ForwardChainer {
            domain: self,
            operators: &operators,
            state_count: 0,
            control,
        };
        // Macrorules raise the branching factor. If the search with them is undecided, it is repeated without them, so
        // that they never lose a solution that the domain's rules alone would find.
        for first_operator in [0, macrorule_count].into_iter().dedup() {
            chainer.operators = &operators[first_operator..];
            for (order, budget) in SEARCH_BUDGETS {
                match chainer.run_search(order, budget) {
                    Ok(firings) => {
                        return chainer
                            .build_solution(&firings)
                            .ok_or(SolveError::Undecided);
                    }
                    Err(SolveError::Unreachable) => return Err(SolveError::Unreachable),
                    Err(SolveError::Undecided) => {}
                }
            }
        }
        Err(SolveError::Undecided)
    }
}

struct ForwardChainer<'a> {
    domain: &'a FactDomain,
    operators: &'a [SearchOperator<'a>],
    state_count: usize,
    control: &'a JobControl,
}

impl ForwardChainer<'_> {
    /// Returns the first sequence of firings, in search order `order`, that satisfies the goal within `budget`.
    fn run_search(
        &mut self,
        order: SearchOrder,
        budget: usize,
    ) -> Result<Vec<OperatorFiring>, SolveError> {
        let mut matcher = ProductionMatcher::new(&self.domain.lattice, budget);
        let mut visited_hashes = FxHashSet::default();
        let initial_state = Rc::new(ChainingState {
            memory: self.domain.initial_memory.clone(),
            firings: Vec::new(),
        });

        // Each entry is a parent state and a firing, which is applied only when the entry is dequeued.
        let mut frontier = VecDeque::from([(initial_state, None::<OperatorFiring>)]);
        while let Some((parent, next_firing)) = frontier.pop_front() {
            let mut state = ChainingState {
                memory: parent.memory.clone(),
                firings: parent.firings.clone(),
            };
            if let Some(operator_firing) = next_firing {
                state.memory.apply_firing(&operator_firing.1);
                state.firings.push(operator_firing);
            }

            if self.control.should_stop()
                || !matcher.charge_budget(1 + state.memory.iter_facts().len())
            {
                return Err(SolveError::Undecided);
            }
            if !visited_hashes.insert(hash_memory(&state.memory)) {
                continue;
            }
            self.state_count += 1;
            let goal_matches = matcher.find_firings(&self.domain.goal, &state.memory);
            if !goal_matches.is_empty() {
                return Ok(state.firings);
            }

            let firings = self.list_firings(&state, order, &mut matcher);
            let state = Rc::new(state);
            let successors = firings
                .into_iter()
                .map(|firing| (state.clone(), Some(firing)));
            match order {
                SearchOrder::BreadthFirst => frontier.extend(successors),
                SearchOrder::DepthFirst => {
                    for successor in successors.rev() {
                        frontier.push_front(successor);
                    }
                }
            }
        }

        if matcher.is_incomplete {
            Err(SolveError::Undecided)
        } else {
            Err(SolveError::Unreachable)
        }
    }

    /// Lists the firings that change the memory of `state`, with macrorules first. For depth-first search, the other
    /// firings are sorted by their newest matched fact, so that none is postponed indefinitely.
    fn list_firings(
        &self,
        state: &ChainingState,
        order: SearchOrder,
        matcher: &mut ProductionMatcher,
    ) -> Vec<OperatorFiring> {
        let mut firings = Vec::new();
        for (operator_index, operator) in self.operators.iter().enumerate() {
            for firing in matcher.find_firings(&operator.rule, &state.memory) {
                if state.memory.is_changed_by(&firing) {
                    firings.push(Rc::new((operator_index, firing)));
                }
            }
        }

        if state.firings.len() >= MAX_FIRINGS && !firings.is_empty() {
            matcher.is_incomplete = true;
            firings.clear();
        }
        if order == SearchOrder::DepthFirst {
            firings.sort_by_key(|operator_firing| {
                let (operator, firing) = self.resolve_firing(operator_firing);
                let is_domain_rule = operator.macrorule.is_none();
                is_domain_rule.then(|| firing.matched.iter().map(|(id, _)| *id).max())
            });
        }
        firings
    }

    fn resolve_firing<'f>(
        &self,
        operator_firing: &'f OperatorFiring,
    ) -> (&SearchOperator<'_>, &'f Firing) {
        let (operator_index, firing) = &**operator_firing;
        (&self.operators[*operator_index], firing)
    }

    /// Replays `firings` with each macrorule expanded into its component rules, and keeps the steps that the goal
    /// depends on. Returns `None` if the replay fails.
    fn build_solution(&self, firings: &[OperatorFiring]) -> Option<Solution> {
        let mut recorder = PlanRecorder::new(self.domain);
        // The index of the first plan step of each firing.
        let mut first_steps = Vec::new();
        for operator_firing in firings {
            let (operator, firing) = self.resolve_firing(operator_firing);
            first_steps.push(recorder.plan.steps.len());
            if let Some(macrorule) = operator.macrorule {
                let components = self.domain.find_component_rules(macrorule)?;
                recorder.replay_components(&components, &macrorule.links, firing)?;
            } else {
                recorder.replay_components(std::slice::from_ref(&operator.rule), &[], firing)?;
            }
        }

        let goal_matches = recorder
            .matcher
            .find_firings(&self.domain.goal, &recorder.memory);
        let goal_match = goal_matches.into_iter().next()?;
        let producer_steps = goal_match
            .matched
            .iter()
            .filter_map(|(id, _)| Some(recorder.producers.get(id)?.0));
        let erasing_steps = recorder.find_enabling_erasures(&goal_match);
        let required_steps = recorder
            .plan
            .find_required_steps(producer_steps.chain(erasing_steps));
        let required_firings = required_steps
            .iter()
            .map(|step| first_steps.partition_point(|first_step| first_step <= step) - 1)
            .dedup()
            .map(|index| self.resolve_firing(&firings[index]))
            .collect_vec();

        Some(Solution {
            firings: required_firings
                .iter()
                .map(|(operator, firing)| (operator.rule.name.clone(), firing.added.clone()))
                .collect(),
            plan: recorder.plan.extract_subplan(&required_steps),
            goal_facts: goal_match
                .matched
                .into_iter()
                .map(|(_, fact)| fact)
                .collect(),
            macrorules_used: required_firings
                .iter()
                .filter_map(|(operator, _)| Some(operator.macrorule?.name.clone()))
                .collect(),
            evaluation_count: required_steps
                .iter()
                .map(|step| recorder.evaluation_counts[*step])
                .sum(),
            states_searched: self.state_count,
        })
    }
}

/// Hashes the multiset of facts in `memory`, independently of their order and ids.
fn hash_memory(memory: &WorkingMemory) -> u64 {
    let hasher = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default();
    memory
        .iter_facts()
        .fold(0, |sum, fact| sum.wrapping_add(hasher.hash_one(fact)))
}

/// Builds a plan from firings, by tracking which step added and which step erased each fact.
struct PlanRecorder<'a> {
    matcher: ProductionMatcher<'a>,
    memory: WorkingMemory,
    plan: Plan,
    /// The step index and consequent index that added each fact. Initial facts have no entry.
    producers: FxHashMap<FactId, (usize, usize)>,
    /// Each erased fact, with the index of the step that erased it.
    erased_facts: Vec<(usize, Term)>,
    /// The number of expressions that each step evaluated.
    evaluation_counts: Vec<usize>,
}

impl<'a> PlanRecorder<'a> {
    fn new(domain: &'a FactDomain) -> Self {
        Self {
            matcher: ProductionMatcher::new(&domain.lattice, usize::MAX),
            memory: domain.initial_memory.clone(),
            plan: Plan::default(),
            producers: FxHashMap::default(),
            erased_facts: Vec::new(),
            evaluation_counts: Vec::new(),
        }
    }

    /// Fires and records `components` in order. A literal matches the consequent that `links` names for it, or else the
    /// next fact that `composite_firing` matched. Returns `None` if a component cannot fire on those facts.
    fn replay_components(
        &mut self,
        components: &[Production],
        links: &[PlanLink],
        composite_firing: &Firing,
    ) -> Option<()> {
        let mut external_facts = composite_firing.matched.iter().map(|(_, fact)| fact);
        let mut added_facts = Vec::<Vec<Term>>::new();
        for (index, component) in components.iter().enumerate() {
            let mut expected_facts = Vec::new();
            for (position, _) in component.iter_literals() {
                let incoming_link = links
                    .iter()
                    .find(|link| (link.to, link.antecedent) == (index, position));
                let fact = match incoming_link {
                    Some(link) => &added_facts[link.from][link.consequent],
                    None => external_facts.next()?,
                };
                expected_facts.push(fact);
            }

            let firings = self.matcher.find_firings(component, &self.memory);
            let firing = firings.into_iter().find(|firing| {
                let matched_facts = firing.matched.iter().map(|(_, fact)| fact);
                matched_facts.eq(expected_facts.iter().copied())
            })?;
            self.record_firing(component, &firing);
            added_facts.push(firing.added);
        }
        Some(())
    }

    /// Applies `firing` to the memory, and appends `rule` to the plan with its links and erasure dependencies.
    fn record_firing(&mut self, rule: &Production, firing: &Firing) {
        let step = self.plan.steps.len();
        let erasure_dependencies = self
            .find_enabling_erasures(firing)
            .map(|from| (from, step))
            .collect_vec();
        self.plan.erasure_dependencies.extend(erasure_dependencies);

        for ((antecedent, _), (id, fact)) in rule.iter_literals().zip(&firing.matched) {
            if let Some(&(from, consequent)) = self.producers.get(id) {
                self.plan.links.push(PlanLink {
                    to: step,
                    antecedent,
                    from,
                    consequent,
                });
            }
            if firing.erased.contains(id) {
                self.erased_facts.push((step, fact.clone()));
            }
        }

        let previous_evaluation_count = self.memory.evaluation_count();
        let added_ids = self.memory.apply_firing(firing);
        for (consequent, id) in added_ids.into_iter().enumerate() {
            self.producers.insert(id, (step, consequent));
        }
        self.evaluation_counts
            .push(self.memory.evaluation_count() - previous_evaluation_count);
        self.plan.steps.push(rule.clone());
    }

    /// The indices of the steps that erased a fact that would have matched an `UNLESS` pattern of `firing`.
    fn find_enabling_erasures(&self, firing: &Firing) -> impl Iterator<Item = usize> {
        let blocks_firing = |fact| {
            firing.absent_patterns.iter().any(|pattern| {
                Substitution::default().unify_terms(pattern, fact, self.matcher.lattice)
            })
        };
        self.erased_facts
            .iter()
            .filter(move |(_, fact)| blocks_firing(fact))
            .map(|(step, _)| *step)
    }
}
