//! Engineering change order (ECO) patching: edits a cached optimized AIG, one small patch at a
//! time, until it is equivalent to a modified target.
//!
//! A patch forces one signal to a constant wherever a cube of other signals is true. It corrects
//! some outputs on some patterns and introduces no error. The search is counterexample-guided: the
//! cube is learned from simulation, and SAT either proves it safe or supplies another pattern.

use itertools::Itertools;

use super::cube_learning::{ExampleMasks, learn_cube};
use super::eco_miter::{EcoMiter, EcoSatResult};
use super::hinted_aig::HintedAig;
use super::patch_site::PatchSite;
use crate::aig::truth_table::{get_variable_word, word_count};
use crate::aig::{Aig, Lit, Node, PatternGenerator};
use crate::base::JobControl;

/// The initial words of random patterns, when simulation is not exhaustive.
const RANDOM_WORDS: usize = 8;
/// Up to this many inputs, simulation is exhaustive and SAT is not needed.
pub(super) const MAX_EXHAUSTIVE_INPUTS: usize = 12;
/// The best-ranked internal sites that are tried per patch; each costs a simulation of the AIG.
const MAX_SITES: usize = 8;
/// The counterexample words kept per failing output after a patch; bounds the simulation time.
const WORDS_PER_OUTPUT: usize = 6;
/// The patch limit is this number times `1 + target size / cached size`. Patching then takes about
/// half as long as optimizing the target from scratch.
const MAX_PATCHES: usize = 16;
/// The counterexamples after which a patch candidate is abandoned.
const MAX_COUNTEREXAMPLES: usize = 40;
/// Added to the literal count in the cost of a patch, so that the empty cube has a finite score.
const BASE_PATCH_COST: f32 = 0.5;

#[derive(Clone, Copy, PartialEq)]
enum OutputStatus {
    /// Not yet proved equivalent; holds the output's share of the patch gates added so far.
    Pending(f32),
    Equivalent,
    /// No longer patched, and ignored when other outputs are patched.
    Aborted,
}

/// The simulation of 64 patterns.
struct SimulationWord {
    inputs: Vec<u64>,
    /// The value of each node of the patched AIG.
    values: Vec<u64>,
    /// The value of each output of the target.
    expected: Vec<u64>,
}

/// The effect of forcing `site` on every pattern.
struct PatchCandidate {
    site: PatchSite,
    /// The patched AIG with `site` forced unconditionally.
    forced_aig: Aig,
    /// For each word, the patterns on which forcing only corrects outputs (positive), and those on
    /// which it corrupts an output (negative).
    examples: Vec<ExampleMasks>,
    /// For each word, the index of each corrected output with the mask of the corrected patterns.
    corrected_outputs: Vec<Vec<(usize, u64)>>,
}

struct EcoPatcher<'a> {
    target: &'a Aig,
    patched: HintedAig,
    statuses: Vec<OutputStatus>,
    words: Vec<SimulationWord>,
    /// The number of leading `words` that are never pruned. The rest are counterexamples.
    permanent_word_count: usize,
    pattern_generator: PatternGenerator,
    /// `None` if `words` is exhaustive.
    miter: Option<EcoMiter>,
}

/// Patches `optimized`, which is equivalent to `original`, toward `target`. All three have the same
/// inputs and outputs. Also returns, for each output, whether it is now equivalent to the target.
pub(super) fn compute_eco_patch(
    original: &Aig,
    optimized: HintedAig,
    target: &Aig,
    control: &JobControl,
) -> (HintedAig, Vec<bool>) {
    let mut patcher = EcoPatcher::new(original, optimized, target);
    let patch_limit = MAX_PATCHES * (target.node_count() / patcher.patched.aig.node_count() + 1);
    for _ in 0..patch_limit {
        let Some(output) = patcher.find_failing_output() else {
            break;
        };
        if control.should_stop() {
            break;
        }
        patcher.patch_output(output);
    }

    // Update the statuses of the outputs that the last patch corrected.
    patcher.find_failing_output();
    let is_equivalent = patcher
        .statuses
        .iter()
        .map(|status| *status == OutputStatus::Equivalent)
        .collect();
    (patcher.patched, is_equivalent)
}

impl<'a> EcoPatcher<'a> {
    fn new(original: &Aig, optimized: HintedAig, target: &'a Aig) -> Self {
        let miter = EcoMiter::new(target, original, &optimized.aig);
        let statuses = miter
            .iter_changed_flags()
            .map(|is_changed| {
                if is_changed {
                    OutputStatus::Pending(0.0)
                } else {
                    OutputStatus::Equivalent
                }
            })
            .collect();

        let input_count = target.inputs().len();
        let is_exhaustive = input_count <= MAX_EXHAUSTIVE_INPUTS;
        let permanent_word_count = if is_exhaustive {
            word_count(input_count)
        } else {
            RANDOM_WORDS
        };
        let mut patcher = Self {
            target,
            patched: optimized,
            statuses,
            words: Vec::with_capacity(permanent_word_count),
            permanent_word_count,
            pattern_generator: PatternGenerator::new(1),
            miter: (!is_exhaustive).then_some(miter),
        };
        for word_index in 0..permanent_word_count {
            let inputs = if is_exhaustive {
                (0..input_count)
                    .map(|variable| get_variable_word(variable, word_index))
                    .collect()
            } else {
                patcher.pattern_generator.generate_words(input_count)
            };
            patcher.add_word(inputs);
        }
        patcher
    }

    /// Simulates the target and the patched AIG on `inputs`, and appends the result to `words`.
    fn add_word(&mut self, inputs: Vec<u64>) {
        let target_values = self.target.simulate_words(&inputs);
        let expected = self
            .target
            .outputs
            .iter()
            .map(|output| output.get_word(&target_values))
            .collect();
        let values = self.patched.aig.simulate_words(&inputs);
        self.words.push(SimulationWord {
            inputs,
            values,
            expected,
        });
    }

    /// Adds a word of patterns in the neighborhood of the SAT model `model`.
    fn add_counterexample(&mut self, model: &[Option<bool>]) {
        let inputs = self.pattern_generator.generate_neighbors(model);
        self.add_word(inputs);
    }

    /// The patterns of `word` on which the output at index `output` differs from the target.
    fn get_error_mask(&self, word: &SimulationWord, output: usize) -> u64 {
        self.patched.aig.outputs[output].get_word(&word.values) ^ word.expected[output]
    }

    fn iter_pending_outputs(&self) -> impl Iterator<Item = usize> {
        self.statuses
            .iter()
            .positions(|status| matches!(status, OutputStatus::Pending(_)))
    }

    /// Iterates over the outputs that a patch must not corrupt: all that are not aborted.
    fn iter_active_outputs(&self) -> impl Iterator<Item = usize> {
        self.statuses
            .iter()
            .positions(|status| *status != OutputStatus::Aborted)
    }

    /// Proves, aborts or finds a counterexample for each pending output without a simulated error.
    /// Returns the first output that is still pending, unless the SAT budget is exhausted.
    fn find_failing_output(&mut self) -> Option<usize> {
        let mut node_map = None;
        for output in self.iter_pending_outputs().collect_vec() {
            if self
                .words
                .iter()
                .any(|word| self.get_error_mask(word, output) != 0)
            {
                continue;
            }
            let Some(miter) = &mut self.miter else {
                self.statuses[output] = OutputStatus::Equivalent;
                continue;
            };

            let node_map = node_map.get_or_insert_with(|| miter.import_aig(&self.patched.aig));
            miter.reset_solver();
            let actual = self.patched.aig.outputs[output].map_through(node_map);
            let mismatch = miter.create_mismatch(output, actual);
            match miter.solve_conjunction(&[mismatch]) {
                EcoSatResult::Unsat => self.statuses[output] = OutputStatus::Equivalent,
                EcoSatResult::Sat(model) => self.add_counterexample(&model),
                EcoSatResult::Unknown => self.statuses[output] = OutputStatus::Aborted,
            }
        }

        if self
            .miter
            .as_ref()
            .is_some_and(EcoMiter::is_budget_exhausted)
        {
            return None;
        }
        self.iter_pending_outputs().next()
    }

    /// Applies the best proved patch for `output`, or aborts the output if there is none.
    fn patch_output(&mut self, output: usize) {
        let target_cone = self
            .target
            .extract_cones(&self.target.outputs[output..=output]);
        let Some((candidate, cube)) = self.find_best_patch(output, &target_cone) else {
            self.statuses[output] = OutputStatus::Aborted;
            return;
        };

        // The corrected outputs share the cost of the patch equally.
        let correction_ratios = self.compute_correction_ratios(&candidate, &cube);
        for (corrected_output, _) in &correction_ratios {
            if let OutputStatus::Pending(patch_cost) = &mut self.statuses[*corrected_output] {
                *patch_cost += cube.len() as f32 / correction_ratios.len() as f32;
            }
        }
        // Abort once the patches cost more gates than the unoptimized cone in the target.
        if let OutputStatus::Pending(patch_cost) = self.statuses[output]
            && patch_cost > target_cone.gate_count() as f32
        {
            self.statuses[output] = OutputStatus::Aborted;
        }

        self.patched = candidate.site.apply_patch(&self.patched, &cube);
        for word in &mut self.words {
            word.values = self.patched.aig.simulate_words(&word.inputs);
        }
        self.prune_counterexamples();
    }

    /// Ranks the candidates for `output` by corrected errors per gate, and returns the first whose
    /// cube is proved. Cubes use only the support of `output` in `target_cone` or the patched AIG.
    fn find_best_patch(
        &mut self,
        output: usize,
        target_cone: &Aig,
    ) -> Option<(PatchCandidate, Vec<Lit>)> {
        let patched_cone = self
            .patched
            .aig
            .extract_cones(&self.patched.aig.outputs[output..=output]);
        let cone_fanout_counts = [target_cone, &patched_cone].map(Aig::count_fanouts);
        let is_in_support = |input: Node| {
            cone_fanout_counts
                .iter()
                .any(|fanout_counts| fanout_counts[input.index()] > 0)
        };

        let mut scored_candidates = Vec::new();
        for site in self.rank_sites(output) {
            let candidate = self.create_candidate(site);
            let divisors = site.collect_divisors(&self.patched.aig, is_in_support);
            if let Some(cube) = self.find_cube(&candidate, &divisors) {
                let correction_ratios = self.compute_correction_ratios(&candidate, &cube);
                let gain: f32 = correction_ratios.iter().map(|(_, ratio)| ratio).sum();
                let score = gain / (cube.len() as f32 + BASE_PATCH_COST);
                scored_candidates.push((score, candidate, divisors));
            }
        }
        scored_candidates.sort_by(|(a_score, ..), (b_score, ..)| b_score.total_cmp(a_score));

        for (_, mut candidate, divisors) in scored_candidates {
            self.update_examples(&mut candidate);
            if let Some(cube) = self.find_proved_cube(&mut candidate, &divisors) {
                return Some((candidate, cube));
            }
        }
        None
    }

    /// Keeps the last [`WORDS_PER_OUTPUT`] counterexample words that expose an error of each
    /// pending output. The words that are kept end up in reverse order.
    fn prune_counterexamples(&mut self) {
        let counterexamples = self.words.split_off(self.permanent_word_count);
        let mut word_counts = vec![0; self.statuses.len()];
        for word in counterexamples.into_iter().rev() {
            let mut is_needed = false;
            for output in self.iter_pending_outputs() {
                if self.get_error_mask(&word, output) != 0 {
                    word_counts[output] += 1;
                    is_needed |= word_counts[output] <= WORDS_PER_OUTPUT;
                }
            }
            if is_needed {
                self.words.push(word);
            }
        }
    }

    /// Returns the sites to try for `output`: up to [`MAX_SITES`] literals in its cone, ranked by
    /// the estimated patterns on which forcing them corrects an output and corrupts none, followed
    /// by both polarities of the output itself.
    fn rank_sites(&self, output: usize) -> Vec<PatchSite> {
        let aig = &self.patched.aig;
        let mut correction_counts = vec![0; 2 * aig.node_count()];
        let mut corrects_output = vec![false; 2 * aig.node_count()];
        for word in &self.words {
            let get_errors = |index: usize| self.get_error_mask(word, index);
            if self
                .iter_pending_outputs()
                .all(|index| get_errors(index) == 0)
            {
                continue;
            }

            let failing_masks = self
                .iter_active_outputs()
                .map(|index| (index, get_errors(index)));
            let passing_masks = self
                .iter_active_outputs()
                .map(|index| (index, !get_errors(index)));
            let correcting_masks = compute_observability(aig, word, failing_masks);
            let corrupting_masks = compute_observability(aig, word, passing_masks);
            let output_masks = compute_observability(aig, word, [(output, get_errors(output))]);
            for (node, _) in aig.iter_gates() {
                for lit in [node.to_lit(), !node.to_lit()] {
                    let safe_mask = !lit.get_word(&word.values) & !corrupting_masks[node.index()];
                    correction_counts[lit.index()] +=
                        (safe_mask & correcting_masks[node.index()]).count_ones();
                    corrects_output[lit.index()] |= safe_mask & output_masks[node.index()] != 0;
                }
            }
        }

        // Ties go to the lower literal index.
        let net_sites = corrects_output
            .iter()
            .positions(|corrects| *corrects)
            .k_largest_by_key(MAX_SITES, |lit_index| {
                (correction_counts[*lit_index], !*lit_index)
            })
            .map(|lit_index| PatchSite::Net(Lit(lit_index as u32)));
        let output_sites = [false, true].map(|forces_zero| PatchSite::Output {
            index: output,
            forces_zero,
        });
        net_sites.chain(output_sites).collect()
    }

    fn create_candidate(&self, site: PatchSite) -> PatchCandidate {
        let forced_aig = site.apply_patch(&self.patched, &[]).aig;
        let mut candidate = PatchCandidate {
            site,
            forced_aig,
            examples: Vec::new(),
            corrected_outputs: Vec::new(),
        };
        self.update_examples(&mut candidate);
        candidate
    }

    /// Extends the examples of `candidate` to the words added since its last update.
    fn update_examples(&self, candidate: &mut PatchCandidate) {
        for word in &self.words[candidate.examples.len()..] {
            let forced_values = candidate.forced_aig.simulate_words(&word.inputs);
            let mut examples = ExampleMasks::default();
            let mut corrected_outputs = Vec::new();
            for output in self.iter_active_outputs() {
                let old_errors = self.get_error_mask(word, output);
                let new_errors = candidate.forced_aig.outputs[output].get_word(&forced_values)
                    ^ word.expected[output];
                let corrected_mask = old_errors & !new_errors;
                examples.positive |= corrected_mask;
                examples.negative |= new_errors & !old_errors;
                if corrected_mask != 0 {
                    corrected_outputs.push((output, corrected_mask));
                }
            }

            examples.positive &= !examples.negative;
            candidate.examples.push(examples);
            candidate.corrected_outputs.push(corrected_outputs);
        }
    }

    /// Learns a cube over `divisors` from the simulated examples of `candidate`.
    fn find_cube(&self, candidate: &PatchCandidate, divisors: &[Node]) -> Option<Vec<Lit>> {
        let labeled_words = self
            .words
            .iter()
            .map(|word| &word.values[..])
            .zip(candidate.examples.iter().copied())
            .collect_vec();
        learn_cube(&labeled_words, divisors)
    }

    /// Returns each output that `candidate` improves under `cube`, with the fraction of its
    /// simulated errors that are corrected.
    fn compute_correction_ratios(
        &self,
        candidate: &PatchCandidate,
        cube: &[Lit],
    ) -> Vec<(usize, f32)> {
        let mut correction_counts = vec![0; self.statuses.len()];
        for (word, corrected_outputs) in self.words.iter().zip(&candidate.corrected_outputs) {
            let cube_mask = cube
                .iter()
                .fold(!0, |mask, lit| mask & lit.get_word(&word.values));
            for (output, corrected_mask) in corrected_outputs {
                correction_counts[*output] += (corrected_mask & cube_mask).count_ones();
            }
        }

        let count_errors = |output| {
            self.words
                .iter()
                .map(|word| self.get_error_mask(word, output).count_ones())
                .sum::<u32>()
        };
        correction_counts
            .iter()
            .positions(|count| *count > 0)
            .map(|output| {
                (
                    output,
                    correction_counts[output] as f32 / count_errors(output) as f32,
                )
            })
            .collect()
    }

    /// Finds a cube over `divisors` under which `candidate` provably corrupts no active output.
    fn find_proved_cube(
        &mut self,
        candidate: &mut PatchCandidate,
        divisors: &[Node],
    ) -> Option<Vec<Lit>> {
        let Some(miter) = &mut self.miter else {
            return self.find_cube(candidate, divisors);
        };
        miter.reset_solver();
        let patched_node_map = miter.import_aig(&self.patched.aig);
        let forced_node_map = miter.import_aig(&candidate.forced_aig);

        // Forcing the site corrupts an output where it changes a correct value.
        let mut corruptions = Vec::new();
        for (output, status) in self.statuses.iter().enumerate() {
            let current = self.patched.aig.outputs[output].map_through(&patched_node_map);
            let forced = candidate.forced_aig.outputs[output].map_through(&forced_node_map);
            let difference = miter.aig.create_xor(current, forced);
            let is_correct = match status {
                OutputStatus::Pending(_) if difference != Lit::FALSE => {
                    !miter.create_mismatch(output, current)
                }
                OutputStatus::Pending(_) | OutputStatus::Aborted => Lit::FALSE,
                OutputStatus::Equivalent => Lit::TRUE,
            };
            corruptions.push(miter.aig.create_and(difference, is_correct));
        }
        let any_corruption = miter.aig.create_nary_or(&corruptions);

        for _ in 0..MAX_COUNTEREXAMPLES {
            let cube = self.find_cube(candidate, divisors)?;
            let assumptions = cube
                .iter()
                .map(|lit| lit.map_through(&patched_node_map))
                .chain([any_corruption])
                .collect_vec();
            match self.miter.as_mut()?.solve_conjunction(&assumptions) {
                EcoSatResult::Unsat => return Some(cube),
                EcoSatResult::Sat(model) => self.add_counterexample(&model),
                EcoSatResult::Unknown => break,
            }
            self.update_examples(candidate);
        }
        None
    }
}

/// Returns, for each node, the patterns of `word` on which inverting it changes an observed output.
/// `output_masks` pairs output indices with their observed patterns. This is critical path tracing
/// without reconvergence analysis, so the result is approximate.
fn compute_observability(
    aig: &Aig,
    word: &SimulationWord,
    output_masks: impl IntoIterator<Item = (usize, u64)>,
) -> Vec<u64> {
    let mut observability = vec![0; aig.node_count()];
    for (output, mask) in output_masks {
        observability[aig.outputs[output].node().index()] |= mask;
    }
    for (node, [a, b]) in aig.iter_gates().rev() {
        observability[a.node().index()] |= observability[node.index()] & b.get_word(&word.values);
        observability[b.node().index()] |= observability[node.index()] & a.get_word(&word.values);
    }
    observability
}
