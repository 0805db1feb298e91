//! Register and signal correspondence (van Eijk, 1998): splits candidate equivalence classes until they are inductive.

use super::simulation::find_differing_patterns;
use crate::aig::{EquivalenceClasses, Lit, Node, PatternGenerator};
use crate::base::JobControl;
use crate::solver::{ConstrainedMiter, SatResult};
use crate::verify::{TransitionSystem, Unrolling};

/// The rounds of random simulation before each SAT-based check. One round splits many classes at once.
const RANDOM_ROUNDS: usize = 8;
/// The conflict limit of a query that only looks for an easy counterexample.
const QUICK_CONFLICT_LIMIT: u32 = 1000;

/// The nodes whose equivalences make up the invariant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CorrespondenceScope {
    /// Only state bits. At depth 1 the inductive step is then a combinational check, which SAT sweeping scales to
    /// whole processors.
    Registers,
    /// Also the gates that follow a state bit, such as the state decoders of a re-encoded machine.
    Decoders,
    /// All nodes, which relates retimed registers to the logic that they were moved across.
    Signals,
}

pub(super) struct Correspondence<'a> {
    pub system: &'a TransitionSystem,
    pub selections: &'a [Lit],
    pub scope: CorrespondenceScope,
    pub classes: EquivalenceClasses,
    pub conflict_limit: u32,
    pub control: &'a JobControl,
}

/// The claim that the classes hold in the last step of an unrolling, given that they hold in the steps before.
struct InductionQuery<'a> {
    unrolling: Unrolling<'a>,
    hypotheses: Vec<(Lit, Lit)>,
    obligations: Vec<(Lit, Lit)>,
    /// The primary inputs and the state of the last step, before any merging.
    last_sources: Vec<Lit>,
}

impl<'a> Correspondence<'a> {
    /// Returns the representative of each node under the largest refinement of the classes that is inductive at
    /// `depth`, or `None` if a SAT query exceeds its budget.
    pub fn find_inductive_classes(mut self, depth: usize) -> Option<Vec<Lit>> {
        let mut patterns = PatternGenerator::new(0);
        for step_count in 0..depth {
            while self.split_classes(self.build_query(step_count, true), &mut patterns)? {}
        }
        self.split_until_inductive(depth)?;
        Some(self.list_representatives())
    }

    /// Splits the classes until `depth` steps in which they hold imply that they hold in the next.
    pub fn split_until_inductive(&mut self, depth: usize) -> Option<()> {
        let mut patterns = PatternGenerator::new(1);
        while self.split_classes(self.build_query(depth, false), &mut patterns)? {}
        Some(())
    }

    fn list_representatives(&self) -> Vec<Lit> {
        let aig = &self.system.aig;
        let get_representative = |node| {
            let is_state = |node: Node| node != Node::CONSTANT && aig.get_fanins(node).is_none();
            let is_in_scope = |representative: &Lit| match self.scope {
                CorrespondenceScope::Registers => is_state(node),
                CorrespondenceScope::Decoders => is_state(node) || is_state(representative.node()),
                CorrespondenceScope::Signals => true,
            };
            self.classes
                .get_representative(node)
                .filter(is_in_scope)
                .unwrap_or(node.to_lit())
        };
        aig.iter_nodes().map(get_representative).collect()
    }

    /// Unrolls `assumed_step_count` steps and one more, from reset if `is_base_case` and otherwise from any state.
    fn build_query(&self, assumed_step_count: usize, is_base_case: bool) -> InductionQuery<'a> {
        let representatives = self.list_representatives();
        let mut unrolling = if is_base_case {
            Unrolling::from_reset(self.system, self.selections)
        } else {
            Unrolling::from_any_state(self.system)
        };
        let mut hypotheses = Vec::new();
        for index in 0..assumed_step_count {
            let step = unrolling.append_step(&representatives);
            // The earlier steps of a base case are already proved.
            if !is_base_case {
                hypotheses.extend(step.merged_states.into_iter().filter(|_| index > 0));
                hypotheses.extend(step.merged_gates);
            }
        }
        let state = unrolling.state.clone();
        let step = unrolling.append_step(&representatives);
        let last_sources = [&unrolling.inputs[unrolling.inputs.len() - 1][..], &state].concat();
        let obligations = [step.merged_states, step.merged_gates].concat();
        InductionQuery {
            unrolling,
            hypotheses,
            obligations,
            last_sources,
        }
    }

    /// Splits the classes on counterexamples to `query`, and returns whether there were any.
    fn split_classes(
        &mut self,
        query: InductionQuery,
        patterns: &mut PatternGenerator,
    ) -> Option<bool> {
        let aig = &query.unrolling.aig;
        if self.control.should_stop() {
            return None;
        }
        let mut has_split = false;
        for _ in 0..RANDOM_ROUNDS {
            has_split |= self.simulate_query(&query, &patterns.generate_words(aig.inputs().len()));
        }
        if has_split {
            return Some(true);
        }

        // The bits of a wide counter leave the constant class one in each round, which needs no SAT sweeping.
        let mut constant_pairs = query.obligations.clone();
        constant_pairs.retain(|(_, representative)| representative.is_constant());
        let miter = ConstrainedMiter::new(aig, &constant_pairs, &query.hypotheses, self.control);
        if self.split_on_counterexamples(
            &query,
            miter,
            &constant_pairs,
            QUICK_CONFLICT_LIMIT,
            patterns,
        ) == Some(true)
        {
            return Some(true);
        }
        let miter = ConstrainedMiter::new(aig, &query.obligations, &query.hypotheses, self.control)
            .into_swept();
        self.split_on_counterexamples(
            &query,
            miter,
            &query.obligations,
            self.conflict_limit,
            patterns,
        )
    }

    /// Solves each of the `pairs` of `miter`, and returns whether a counterexample split a class. Returns `None` if
    /// none did and a pair is undecided.
    fn split_on_counterexamples(
        &mut self,
        query: &InductionQuery,
        mut miter: ConstrainedMiter,
        pairs: &[(Lit, Lit)],
        conflict_limit: u32,
        patterns: &mut PatternGenerator,
    ) -> Option<bool> {
        let mut has_split = false;
        let mut is_refuted = vec![false; pairs.len()];
        for index in 0..pairs.len() {
            if is_refuted[index] {
                continue;
            }
            let model = match miter.solve_pair(index, conflict_limit) {
                SatResult::Unsat => continue,
                SatResult::Unknown => return has_split.then_some(true),
                SatResult::Sat(model) => model,
            };
            let words = patterns.generate_neighbors(&model);
            has_split |= self.simulate_query(query, &words);
            let values = query.unrolling.aig.simulate_words(&words);
            let valid_patterns =
                !find_differing_patterns(query.hypotheses.iter().copied(), &values);
            for (flag, pair) in is_refuted.iter_mut().zip(pairs) {
                *flag |= find_differing_patterns([*pair], &values) & valid_patterns != 0;
            }
        }
        Some(has_split)
    }

    /// Splits the classes on those patterns of `input_words` that satisfy the hypotheses of `query`. Returns whether
    /// any of them violates an obligation.
    fn simulate_query(&mut self, query: &InductionQuery, input_words: &[u64]) -> bool {
        let values = query.unrolling.aig.simulate_words(input_words);
        let valid_patterns = !find_differing_patterns(query.hypotheses.iter().copied(), &values);
        if valid_patterns & find_differing_patterns(query.obligations.iter().copied(), &values) == 0
        {
            return false;
        }
        // The other patterns repeat a valid one.
        let fill_patterns = |word: u64| {
            let filler = (word >> valid_patterns.trailing_zeros() & 1).wrapping_neg();
            word & valid_patterns | filler & !valid_patterns
        };
        let sources: Vec<u64> = query
            .last_sources
            .iter()
            .map(|lit| fill_patterns(lit.get_word(&values)))
            .collect();
        self.classes
            .refine_classes(&self.system.aig.simulate_words(&sources));
        true
    }
}
