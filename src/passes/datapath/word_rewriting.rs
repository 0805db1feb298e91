//! Word-level rewriting (Hall's Optimization): replaces one side of a rule by the other wherever that reduces area.
//!
//! A rule only states an equivalence. The gain of each match is estimated by mapping a window around it before and
//! after the step, which accounts for shared logic. Steps with disjoint windows are then selected greedily, by gain.

use std::cell::LazyCell;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::adder_trees::find_adder_tree_merges;
use super::area_bounds::cannot_reduce_area;
use super::reassociation::enumerate_reassociations;
use super::refine::Refiner;
use super::role_conditions::RoleConditionChecker;
use crate::base::JobControl;
use crate::ir::{Bit, BlockId, Circuit};
use crate::rules::{GrammarError, RuleId, RuleMatch, SubjectCircuit};
use crate::verify::{
    BitLiteral, RewriteStage, RewriteStep, RuleInstance, SubcircuitBuilder, apply_rewrite,
};

/// Bounds the blocks that are added to a step's window because the replacement might share logic with them.
const MAX_NEIGHBORS: usize = 8;
/// Bounds the fanouts of one input that are searched for such blocks, so that high-fanout nets stay cheap.
const MAX_SCANNED_FANOUTS: usize = 4 * MAX_NEIGHBORS;
/// A gain below this fraction of the window's area is within the noise of the area estimate.
const MIN_RELATIVE_GAIN: f64 = 0.005;
/// The gain threshold for merging adder trees. It is negative because merging reduces delay, and may cost a little
/// area.
const MIN_RELATIVE_MERGE_GAIN: f64 = -4.0 * MIN_RELATIVE_GAIN;
/// Bounds the reassociations tried times the circuit's bit count, since each attempt copies the circuit.
const REASSOCIATION_WORK_LIMIT: usize = 1_000_000;

/// A step whose gain has not been estimated and whose validity has not been proved.
struct RewriteCandidate<'a> {
    /// `None` for a generated step that belongs to no library rule.
    rule: Option<RuleId>,
    /// The elaborated condition of a role rule.
    condition: Option<Rc<Circuit>>,
    instance: &'a RuleInstance,
    step: &'a RewriteStep,
}

/// A candidate with its estimated area gain over the blocks in `window`.
struct ScoredCandidate<'a> {
    candidate: RewriteCandidate<'a>,
    gain: f64,
    window: Vec<BlockId>,
}

pub struct WordRewriter<'a, 'b> {
    refiner: &'b mut Refiner<'a>,
    area_cache: FxHashMap<Circuit, f64>,
}

impl<'a, 'b> WordRewriter<'a, 'b> {
    pub fn new(refiner: &'b mut Refiner<'a>) -> Self {
        Self {
            refiner,
            area_cache: FxHashMap::default(),
        }
    }

    /// A stage of proved, non-overlapping steps that reduce area, using the rules that pass `filter`.
    pub fn find_rule_rewrite(
        &mut self,
        circuit: &Circuit,
        filter: impl Fn(RuleId) -> bool,
        control: &JobControl,
    ) -> Result<Option<RewriteStage>, GrammarError> {
        let grammar = self.refiner.grammar;
        let subject = SubjectCircuit::new(circuit);
        let matches = grammar
            .pattern_index()
            .find_candidate_matches(grammar, &subject, filter)?;

        let role_checker = LazyCell::new(|| RoleConditionChecker::new(circuit));
        let mut candidates = Vec::new();
        for RuleMatch {
            rule,
            instance,
            steps,
        } in &matches
        {
            let condition = grammar.elaborate_condition(*rule, instance)?.map(Rc::new);
            for step in steps {
                if let Some(condition) = &condition
                    && !role_checker.holds_in_simulation(condition, step)
                {
                    continue;
                }
                candidates.push(RewriteCandidate {
                    rule: Some(*rule),
                    condition: condition.clone(),
                    instance,
                    step,
                });
            }
        }

        let candidates = candidates
            .into_iter()
            .take_while(|_| !control.should_stop());
        self.select_candidates(&subject, candidates, MIN_RELATIVE_GAIN, control)
    }

    /// Finds the first reassociation after which a learned rule that passes `filter` reduces area. Returns the
    /// reassociation stage and the rule's stage, or no stages.
    pub fn find_reassociated_rewrites(
        &mut self,
        circuit: &Circuit,
        filter: impl Fn(RuleId) -> bool,
        control: &JobControl,
    ) -> Result<Vec<RewriteStage>, GrammarError> {
        let grammar = self.refiner.grammar;
        let is_eligible = |id: RuleId| filter(id) && grammar.get_rule(id).origin.is_some();
        let has_parameterized_rule = grammar
            .iter_active_rules()
            .any(|(id, rule)| is_eligible(id) && !rule.left.parameters.is_empty());
        if !has_parameterized_rule {
            return Ok(Vec::new());
        }

        let attempt_limit = REASSOCIATION_WORK_LIMIT / circuit.bit_count();
        for (instance, step) in enumerate_reassociations(circuit)
            .into_iter()
            .take(attempt_limit)
        {
            let reassociation = RewriteStage::from_step(instance, step);
            let Ok(reassociated) = apply_rewrite(circuit, &reassociation) else {
                continue;
            };
            let RuleInstance { from, to, .. } = &reassociation.instances[0];
            if let Some(rewrite) = self.find_rule_rewrite(&reassociated, is_eligible, control)?
                && grammar
                    .prover()
                    .prove_equivalence(from, to, control)
                    .is_proved()
            {
                return Ok(vec![reassociation, rewrite]);
            }
        }
        Ok(Vec::new())
    }

    /// A stage that replaces adder trees by `BitSum` blocks, unless the area gain is below `MIN_RELATIVE_MERGE_GAIN`.
    pub fn merge_adder_trees(
        &mut self,
        circuit: &Circuit,
        control: &JobControl,
    ) -> Result<Option<RewriteStage>, GrammarError> {
        let merges = find_adder_tree_merges(circuit);
        if merges.is_empty() {
            return Ok(None);
        }
        let candidates = merges.iter().map(|(instance, step)| RewriteCandidate {
            rule: None,
            condition: None,
            instance,
            step,
        });
        self.select_candidates(
            &SubjectCircuit::new(circuit),
            candidates,
            MIN_RELATIVE_MERGE_GAIN,
            control,
        )
    }

    /// Selects candidates in descending order of gain, skipping those that overlap a selected one or cannot be proved.
    fn select_candidates<'c>(
        &mut self,
        subject: &SubjectCircuit,
        candidates: impl Iterator<Item = RewriteCandidate<'c>>,
        min_relative_gain: f64,
        control: &JobControl,
    ) -> Result<Option<RewriteStage>, GrammarError> {
        let circuit = subject.circuit;
        let grammar = self.refiner.grammar;
        let prover = grammar.prover();
        let role_checker = LazyCell::new(|| RoleConditionChecker::new(circuit));

        let mut rewrite = RewriteStage::default();
        let mut used_blocks = FxHashSet::default();
        for scored in self.score_candidates(subject, candidates, min_relative_gain)? {
            let RewriteCandidate {
                rule,
                condition,
                instance,
                step,
            } = scored.candidate;
            let is_overlapping = scored
                .window
                .iter()
                .any(|block| used_blocks.contains(block));
            if is_overlapping || !subject.prove_match(grammar, instance, step, control) {
                continue;
            }
            let unconditional_step = match &condition {
                Some(condition) => {
                    role_checker.extend_with_context(instance, condition, step, prover, control)
                }
                None => Some((instance.clone(), step.clone())),
            };
            let Some((instance, step)) = unconditional_step else {
                continue;
            };

            let is_proved = match rule {
                Some(rule) => grammar.prove_application(rule, &instance, control)?,
                None => prover
                    .prove_equivalence(&instance.from, &instance.to, control)
                    .is_proved(),
            };
            if is_proved {
                used_blocks.extend(scored.window);
                rewrite.push_step(&instance, step);
                rewrite.gains.push(scored.gain);
            }
        }

        // Individually valid steps can form a combinational loop, in which a step's inputs depend on its outputs.
        while !rewrite.steps.is_empty() && apply_rewrite(circuit, &rewrite).is_err() {
            rewrite.steps.truncate(rewrite.steps.len() / 2);
        }
        Ok((!rewrite.steps.is_empty()).then_some(rewrite))
    }

    /// The candidates whose gain exceeds `min_relative_gain` times the area of their window, in descending order of
    /// gain.
    fn score_candidates<'c>(
        &mut self,
        subject: &SubjectCircuit,
        candidates: impl Iterator<Item = RewriteCandidate<'c>>,
        min_relative_gain: f64,
    ) -> Result<Vec<ScoredCandidate<'c>>, GrammarError> {
        let circuit = subject.circuit;
        let mut scored = Vec::new();
        for candidate in candidates {
            let RewriteCandidate { instance, step, .. } = candidate;
            let window = step
                .blocks
                .iter()
                .copied()
                .chain(find_neighbor_blocks(subject, step))
                .sorted()
                .dedup()
                .collect_vec();
            let window_circuits = extract_step_windows(
                circuit,
                step,
                &window,
                &instance.to,
                subject.fanout_counts(),
            );
            let Some([area_before, area_after]) = self.estimate_step_areas(window_circuits)? else {
                continue;
            };
            let gain = area_before - area_after;
            if gain > min_relative_gain * area_before {
                scored.push(ScoredCandidate {
                    candidate,
                    gain,
                    window,
                });
            }
        }
        scored.sort_by(|left, right| right.gain.total_cmp(&left.gain));
        Ok(scored)
    }

    /// The areas of a window before and after a step. Returns `None`, without mapping, if the window has registers and
    /// the area bounds exclude a gain.
    fn estimate_step_areas(
        &mut self,
        [before, after]: [Circuit; 2],
    ) -> Result<Option<[f64; 2]>, GrammarError> {
        if after.has_boundary() {
            let bit_level_after = self.refiner.bit_blast_min_area(&after)?;
            let bit_level_before = self.refiner.bit_blast_min_area(&before)?;
            if cannot_reduce_area(&bit_level_after, &bit_level_before, self.refiner.cell_table) {
                return Ok(None);
            }
        }
        Ok(Some([
            self.estimate_area(before)?,
            self.estimate_area(after)?,
        ]))
    }

    fn estimate_area(&mut self, circuit: Circuit) -> Result<f64, GrammarError> {
        if let Some(area) = self.area_cache.get(&circuit) {
            return Ok(*area);
        }
        let bit_level = self.refiner.bit_blast_min_area(&circuit)?;
        let area = self.refiner.estimate_area(&bit_level);
        self.area_cache.insert(circuit, area);
        Ok(area)
    }
}

/// Blocks outside `step` that read only its inputs and constants.
fn find_neighbor_blocks(subject: &SubjectCircuit, step: &RewriteStep) -> Vec<BlockId> {
    let input_bits = step.inputs.iter().map(|input| input.bit);
    let available_bits: FxHashSet<Bit> = input_bits.clone().chain([Bit::ZERO, Bit::ONE]).collect();
    let is_neighbor = |block: &BlockId| {
        !step.blocks.contains(block)
            && subject
                .circuit
                .get_block(*block)
                .inputs
                .iter()
                .all(|bit| available_bits.contains(bit))
    };
    input_bits
        .filter(|bit| bit.as_constant().is_none())
        .flat_map(|bit| subject.get_fanouts(bit).iter().take(MAX_SCANNED_FANOUTS))
        .copied()
        .unique()
        .filter(is_neighbor)
        .take(MAX_NEIGHBORS)
        .collect()
}

/// The blocks in `window` as two circuits: before `step`, and after it has inserted `replacement`. Their outputs are
/// the bits with fanouts outside the window, and the step outputs that have any fanout.
fn extract_step_windows(
    circuit: &Circuit,
    step: &RewriteStep,
    window: &[BlockId],
    replacement: &Circuit,
    fanout_counts: &[u32],
) -> [Circuit; 2] {
    let blocks = window.iter().map(|block| circuit.get_block(*block));
    let internal_fanout_counts = blocks.clone().flat_map(|block| block.inputs).counts();
    let replaced_bits: FxHashSet<Bit> = step.outputs.iter().map(|output| output.bit).collect();
    let has_external_fanout = |bit: &Bit| {
        fanout_counts[bit.index()] as usize > internal_fanout_counts.get(bit).copied().unwrap_or(0)
    };
    let side_outputs = blocks
        .flat_map(|block| block.iter_outputs())
        .filter(|bit| has_external_fanout(bit) && !replaced_bits.contains(bit))
        .map(BitLiteral::from)
        .collect_vec();

    [None, Some(replacement)].map(|replacement| {
        let mut subcircuit =
            SubcircuitBuilder::new(circuit, window, step.inputs.iter().map(|input| input.bit));
        let step_outputs = subcircuit.build_step_outputs(step, replacement);
        let mut outputs = subcircuit.map_literals(&side_outputs);
        for (mapped_bit, output) in step_outputs.into_iter().zip(&step.outputs) {
            if fanout_counts[output.bit.index()] > 0 {
                outputs.push(mapped_bit);
            }
        }
        subcircuit.into_circuit(&outputs)
    })
}
