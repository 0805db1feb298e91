//! Explains as much of a residue as possible with the known rules, by Hall's hill climbing with bounded lookahead.

use std::collections::{HashMap, VecDeque};

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::correspondence::JointCircuit;
use super::isolate::{MergePolicy, Residue, ResidueIsolation};
use super::isomorphism::are_pairs_isomorphic;
use crate::base::{JobControl, Name};
use crate::ir::{Bit, BlockType, Circuit};
use crate::rules::{
    Grammar, GrammarError, RuleId, RuleStatus, RuleValidity, SubjectCircuit, get_type_family,
    trace_source,
};
use crate::verify::{
    BitLiteral, RewriteStage, RewriteStep, RuleDirection, RuleInstance, apply_rewrite,
};

/// The maximum number of rule applications in one lookahead, whose state count grows exponentially with it.
const LOOKAHEAD_DEPTH: usize = 4;
/// The work budget of one lookahead: the number of states visited times the block count of the residue.
const MAX_WORK: usize = 1200;
/// The minimum charge against [`MAX_WORK`] for one state, which bounds the state count of very small residues.
const MIN_WORK_PER_STATE: usize = 4;
/// The maximum block count of a lookahead state, over both sides. Larger states are pruned as too costly to search.
pub(super) const MAX_BLOCKS: usize = 60;

/// One application of a known rule in an explanation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename = "Explained")]
pub struct ExplanationStep {
    pub rule: Name,
    #[serde(rename = "way")]
    pub direction: RuleDirection,
    /// The side that the rule rewrites: 0 for `before`, 1 for `after`.
    pub side: usize,
}

pub(super) struct ResidueExplainer<'a> {
    pub grammar: &'a Grammar,
    /// The rule that is being re-analyzed, which must not explain itself.
    pub excluded_rule: Option<&'a str>,
    pub control: &'a JobControl,
}

/// The steps that explain part of a residue, and the residues that remain after them.
#[derive(Default)]
pub(super) struct ResidueExplanation {
    pub steps: Vec<ExplanationStep>,
    pub unexplained: Vec<Residue>,
}

/// The pair of circuits that results from one rule application.
struct LookaheadNeighbor {
    step: ExplanationStep,
    /// Whether the rule replaces its blocks with plain wires.
    only_removes_blocks: bool,
    sides: [Circuit; 2],
}

impl ResidueExplainer<'_> {
    /// Repeats the lookahead on `residue` and on the smaller residues that it yields, until none can be reduced.
    pub fn explain_residue(&self, residue: Residue) -> Result<ResidueExplanation, GrammarError> {
        let mut explanation = ResidueExplanation::default();
        let mut pending = vec![residue];
        while let Some(residue) = pending.pop() {
            match self.search_lookahead(&residue)? {
                Some(partial) => {
                    explanation.steps.extend(partial.steps);
                    pending.extend(partial.unexplained.into_iter().rev());
                }
                None => explanation.unexplained.push(residue),
            }
        }
        Ok(explanation)
    }

    /// Searches breadth first for the step sequence that leaves the smallest residue. A sequence qualifies if it makes
    /// more blocks of the two sides match, or if it only replaces blocks with wires. Hall accepts the first sequence
    /// that makes progress, and notes that this is too greedy.
    fn search_lookahead(
        &self,
        residue: &Residue,
    ) -> Result<Option<ResidueExplanation>, GrammarError> {
        if let Some(rule) = self.find_covering_rule(residue)? {
            let step = ExplanationStep {
                rule,
                direction: RuleDirection::Forward,
                side: 0,
            };
            return Ok(Some(ResidueExplanation {
                steps: vec![step],
                unexplained: Vec::new(),
            }));
        }
        let initial_size = count_matchable_blocks(&residue.sides);
        if initial_size > MAX_BLOCKS || residue.condition.is_some() {
            return Ok(None);
        }

        let max_states = MAX_WORK / initial_size.max(MIN_WORK_PER_STATE);
        let mut visited = IndexSet::from([residue.sides.clone()]);
        let mut queue = VecDeque::from([(residue.sides.clone(), Vec::new(), true)]);
        let mut best: Option<(usize, ResidueExplanation)> = None;
        while visited.len() < max_states
            && let Some((sides, prefix, prefix_only_removes_blocks)) = queue.pop_front()
        {
            for neighbor in self.list_neighbors(&sides)? {
                let size = count_matchable_blocks(&neighbor.sides);
                if visited.len() >= max_states || self.control.should_stop() || size > MAX_BLOCKS {
                    continue;
                }
                if !visited.insert(neighbor.sides.clone()) {
                    continue;
                }
                let mut steps = prefix.clone();
                steps.push(neighbor.step);
                let only_removes_blocks =
                    prefix_only_removes_blocks && neighbor.only_removes_blocks;

                // The unmatchable blocks are a cheap lower bound on the size of the residues.
                if count_unmatchable_blocks(&neighbor.sides) < initial_size
                    && let Some((remaining_size, unexplained)) =
                        self.isolate_residues(&neighbor.sides)
                    && remaining_size < initial_size
                {
                    let explanation = ResidueExplanation {
                        steps: steps.clone(),
                        unexplained,
                    };
                    if remaining_size == 0 {
                        return Ok(Some(explanation));
                    }
                    let qualifies = remaining_size < size || only_removes_blocks;
                    if qualifies
                        && best
                            .as_ref()
                            .is_none_or(|(best_size, _)| remaining_size < *best_size)
                    {
                        best = Some((remaining_size, explanation));
                    }
                }
                if steps.len() < LOOKAHEAD_DEPTH {
                    queue.push_back((neighbor.sides, steps, only_removes_blocks));
                }
            }
        }
        Ok(best.map(|(_, explanation)| explanation))
    }

    /// Returns the total count of matchable blocks in the residues of `sides`, and those residues. Returns `None` if any
    /// region is undecided.
    fn isolate_residues(&self, sides: &[Circuit; 2]) -> Option<(usize, Vec<Residue>)> {
        let joint = JointCircuit::new(sides.each_ref(), self.control);
        let isolation = ResidueIsolation::from_joint_circuit(
            &joint,
            self.grammar.prover(),
            MergePolicy::LargeOverlapping,
            self.control,
        );
        if isolation.undecided_count > 0 {
            return None;
        }
        let size = isolation
            .residues
            .iter()
            .map(|residue| count_matchable_blocks(&residue.sides))
            .sum();
        Some((size, isolation.residues))
    }

    /// Returns the name of a known rule whose two sides are those of `residue`.
    fn find_covering_rule(&self, residue: &Residue) -> Result<Option<Name>, GrammarError> {
        let rule_id = if residue.condition.is_some() {
            self.find_covering_role_rule(&residue.sides)?
        } else {
            self.find_covering_indexed_rule(&residue.sides)?
        };
        Ok(rule_id.map(|id| self.grammar.get_rule(id).name.clone()))
    }

    /// Finds a role rule whose sides are isomorphic to `sides`.
    fn find_covering_role_rule(
        &self,
        sides: &[Circuit; 2],
    ) -> Result<Option<RuleId>, GrammarError> {
        let mut instances = Vec::new();
        for (id, rule) in self.grammar.iter_rules() {
            if rule.validity == RuleValidity::Role
                && self.is_usable(id)
                && let Some(instance) =
                    self.grammar
                        .instantiate_rule(id, RuleDirection::Forward, &[])?
            {
                instances.push((id, instance));
            }
        }
        let covering = instances.into_iter().find(|(_, instance)| {
            are_pairs_isomorphic([&instance.from, &instance.to], sides.each_ref())
        });
        Ok(covering.map(|(id, _)| id))
    }

    /// Finds a rule that the function index lists for both `sides`.
    fn find_covering_indexed_rule(
        &self,
        sides: &[Circuit; 2],
    ) -> Result<Option<RuleId>, GrammarError> {
        let index = self.grammar.function_index()?;
        let [before_rules, after_rules] = sides
            .each_ref()
            .map(|side| index.find_rules_by_structure(side));
        let common_rule = before_rules
            .into_iter()
            .find(|id| self.is_usable(*id) && after_rules.contains(id));
        // Two sides with identical AIGs both match the same side of a rule, so that rule does not relate them.
        Ok(common_rule.filter(|_| has_different_gates(sides)))
    }

    fn is_usable(&self, id: RuleId) -> bool {
        let rule = self.grammar.get_rule(id);
        rule.status == RuleStatus::Active && self.excluded_rule != Some(&rule.name)
    }

    fn is_usable_unconditionally(&self, id: RuleId) -> bool {
        self.is_usable(id) && self.grammar.get_rule(id).condition.is_none()
    }

    fn is_assumed(&self, id: RuleId) -> bool {
        self.grammar.get_rule(id).validity == RuleValidity::Assumed
    }

    /// Whether rule `id` is assumed, or else proves at the parameters of `instance`.
    fn is_valid_instance(&self, id: RuleId, instance: &RuleInstance) -> Result<bool, GrammarError> {
        if self.is_assumed(id) {
            return Ok(true);
        }
        self.grammar.prove_application(id, instance, self.control)
    }

    /// Lists every pair of circuits that results from one rule application to one of `sides`.
    fn list_neighbors(&self, sides: &[Circuit; 2]) -> Result<Vec<LookaheadNeighbor>, GrammarError> {
        let mut neighbors = Vec::new();
        for (side, circuit) in sides.iter().enumerate() {
            let mut rewrites = self.find_pattern_rewrites(circuit)?;
            rewrites.extend(self.find_refinements(circuit, &sides[1 - side])?);

            for (instance, rewrite_step) in rewrites {
                let step = ExplanationStep {
                    rule: instance.rule.clone(),
                    direction: instance.direction,
                    side,
                };
                let only_removes_blocks = instance.to.block_count() == 0;
                let Ok(rewritten) =
                    apply_rewrite(circuit, &RewriteStage::from_step(instance, rewrite_step))
                else {
                    continue;
                };
                let mut next_sides = sides.clone();
                next_sides[side] = rewritten;
                neighbors.push(LookaheadNeighbor {
                    step,
                    only_removes_blocks,
                    sides: next_sides,
                });
            }
        }
        Ok(neighbors)
    }

    /// Finds the valid, self-contained matches in `circuit` of the rules in the pattern index.
    fn find_pattern_rewrites(
        &self,
        circuit: &Circuit,
    ) -> Result<Vec<(RuleInstance, RewriteStep)>, GrammarError> {
        let grammar = self.grammar;
        let subject = SubjectCircuit::new(circuit);
        let candidates =
            grammar
                .pattern_index()
                .find_candidate_matches(grammar, &subject, |id| {
                    self.is_usable_unconditionally(id)
                })?;

        let mut rewrites = Vec::new();
        for candidate in candidates {
            let instance = &candidate.instance;
            if !self.is_valid_instance(candidate.rule, instance)? {
                continue;
            }
            let is_assumed = self.is_assumed(candidate.rule);
            for step in candidate.steps {
                if is_self_contained(circuit, &step)
                    && (is_assumed || subject.prove_match(grammar, instance, &step, self.control))
                {
                    rewrites.push((instance.clone(), step));
                }
            }
        }
        Ok(rewrites)
    }

    /// Finds the rewrites that replace one block of `circuit` with the right side of a grammar rule, or with its own body.
    /// Skips the block types that `other_side` has too, because refining those makes the sides less similar.
    fn find_refinements(
        &self,
        circuit: &Circuit,
        other_side: &Circuit,
    ) -> Result<Vec<(RuleInstance, RewriteStep)>, GrammarError> {
        let mut rewrites = Vec::new();
        for block in circuit.iter_blocks() {
            let block_type = block.block_type;
            if other_side.block_types().contains(block_type) {
                continue;
            }
            let step = RewriteStep {
                instance: 0,
                blocks: vec![block.id],
                inputs: block.inputs.iter().copied().map(BitLiteral::from).collect(),
                outputs: block.iter_outputs().map(BitLiteral::from).collect(),
            };

            for &id in self.grammar.get_refinement_rules(block_type).iter() {
                if self.is_usable_unconditionally(id)
                    && let Some(instance) = self.grammar.instantiate_rule(
                        id,
                        RuleDirection::Forward,
                        &block_type.get_parameters(),
                    )?
                    && instance.to.block_count() <= MAX_BLOCKS
                    && instance.to.iter_input_bits().len() == step.inputs.len()
                    && self.is_valid_instance(id, &instance)?
                {
                    rewrites.push((instance, step.clone()));
                }
            }
            if let BlockType::Composite(composite) = block_type {
                let instance = RuleInstance {
                    rule: block_type.get_type_name().into(),
                    direction: RuleDirection::Forward,
                    parameters: block_type.get_parameters(),
                    from: Circuit::from_block_type(block_type),
                    to: composite.body().clone(),
                    only_refines: false,
                };
                rewrites.push((instance, step));
            }
        }
        Ok(rewrites)
    }
}

/// The type family of each block of `circuit`, except inverters and buffers.
fn iter_type_families(circuit: &Circuit) -> impl Iterator<Item = &str> {
    circuit
        .iter_blocks()
        .filter_map(|block| get_type_family(block.block_type.get_type_name()))
}

/// Counts the blocks of both `sides`, except inverters and buffers: matching skips those, so moving one is not progress.
fn count_matchable_blocks(sides: &[Circuit; 2]) -> usize {
    sides.iter().flat_map(iter_type_families).count()
}

/// Counts the blocks that cannot be paired with a block of the same type family on the other side.
fn count_unmatchable_blocks(sides: &[Circuit; 2]) -> usize {
    let [before, after] = sides
        .each_ref()
        .map(|side| iter_type_families(side).counts());
    let get_count =
        |counts: &HashMap<&str, usize>, family| counts.get(family).copied().unwrap_or(0);
    let families = before.keys().chain(after.keys()).unique();
    families
        .map(|family| get_count(&before, family).abs_diff(get_count(&after, family)))
        .sum()
}

/// Whether the two `sides` bit-blast to different AIGs.
fn has_different_gates(sides: &[Circuit; 2]) -> bool {
    let [before, after] = sides.each_ref().map(|side| {
        side.bit_blast()
            .aig
            .to_compacted()
            .iter_gates()
            .collect_vec()
    });
    before != after
}

/// Whether the internal blocks of `step` have no fanout outside it. Rewriting across such a fanout would duplicate logic
/// instead of explaining it.
fn is_self_contained(circuit: &Circuit, step: &RewriteStep) -> bool {
    let output_drivers: FxHashSet<_> = step
        .outputs
        .iter()
        .filter_map(|output| Some(circuit.get_driver(output.bit)?.id))
        .collect();
    let is_internal = |bit: &Bit| {
        let source = trace_source(circuit, (*bit).into(), |_| ());
        circuit.get_driver(source.bit).is_some_and(|driver| {
            step.blocks.contains(&driver.id)
                && !output_drivers.contains(&driver.id)
                && !driver.inputs.is_empty()
        })
    };
    let external_blocks = circuit
        .iter_blocks()
        .filter(|block| !step.blocks.contains(&block.id));
    !external_blocks
        .flat_map(|block| block.inputs)
        .any(is_internal)
        && !circuit.iter_output_bits().any(|bit| is_internal(&bit))
}
