//! Learns a cube (a conjunction of literals) from positive and negative simulation patterns by
//! greedily adding the literal with the highest FOIL information gain (Quinlan, 1990).

use crate::aig::{Lit, Node};

/// The labels of the 64 patterns of one simulation word.
#[derive(Clone, Copy, Default)]
pub(super) struct ExampleMasks {
    /// The cube should cover as many of these patterns as possible.
    pub positive: u64,
    /// The cube must cover none of these patterns.
    pub negative: u64,
}

/// The simulation word of each node, and the labels of its patterns.
type LabeledWord<'a> = (&'a [u64], ExampleMasks);

impl ExampleMasks {
    fn restrict_to(self, mask: u64) -> Self {
        Self {
            positive: self.positive & mask,
            negative: self.negative & mask,
        }
    }
}

/// Returns a short cube over `divisors` that covers at least one positive example in `words` and no
/// negative example, or `None` if the greedy search finds none.
pub(super) fn learn_cube(words: &[LabeledWord], divisors: &[Node]) -> Option<Vec<Lit>> {
    let mut cube = Vec::new();
    let mut covered_words = words.to_vec();
    loop {
        covered_words.retain(|(_, examples)| examples.positive | examples.negative != 0);
        if covered_words
            .iter()
            .all(|(_, examples)| examples.positive == 0)
        {
            return None;
        }
        if covered_words
            .iter()
            .all(|(_, examples)| examples.negative == 0)
        {
            break;
        }

        let lit = select_best_literal(&covered_words, divisors)?;
        for (values, examples) in &mut covered_words {
            *examples = examples.restrict_to(lit.get_word(values));
        }
        cube.push(lit);
    }

    // Remove the literals that later literals made redundant.
    for index in (0..cube.len()).rev() {
        let removed_lit = cube.remove(index);
        let covers_negative = |(values, examples): &LabeledWord| {
            cube.iter()
                .fold(examples.negative, |mask, lit| mask & lit.get_word(values))
                != 0
        };
        if words.iter().any(covers_negative) {
            cube.insert(index, removed_lit);
        }
    }
    Some(cube)
}

/// Returns the literal of `divisors` with the highest FOIL gain, among those that keep a positive
/// example and exclude a negative one.
fn select_best_literal(words: &[LabeledWord], divisors: &[Node]) -> Option<Lit> {
    let (positive_counts, positive_total) =
        count_examples(words, divisors, |examples| examples.positive);
    let (negative_counts, negative_total) =
        count_examples(words, divisors, |examples| examples.negative);
    let compute_log_precision =
        |positives: u32, negatives: u32| (positives as f32 / (positives + negatives) as f32).ln();
    let initial_log_precision = compute_log_precision(positive_total, negative_total);

    let mut best_lit = None;
    let mut best_gain = f32::NEG_INFINITY;
    for (divisor, positive_count, negative_count) in
        itertools::izip!(divisors, positive_counts, negative_counts)
    {
        let polarities = [
            (divisor.to_lit(), positive_count, negative_count),
            (
                !divisor.to_lit(),
                positive_total - positive_count,
                negative_total - negative_count,
            ),
        ];
        for (lit, positives, negatives) in polarities {
            // The gain is highest if no negative example remains; this bound avoids the logarithm.
            let max_gain = -initial_log_precision * positives as f32;
            if positives > 0 && negatives < negative_total && max_gain > best_gain {
                let gain = positives as f32
                    * (compute_log_precision(positives, negatives) - initial_log_precision);
                if gain > best_gain {
                    best_lit = Some(lit);
                    best_gain = gain;
                }
            }
        }
    }
    best_lit
}

/// Counts the examples that `get_mask` selects: those on which each divisor is 1, and the total.
fn count_examples(
    words: &[LabeledWord],
    divisors: &[Node],
    get_mask: fn(&ExampleMasks) -> u64,
) -> (Vec<u32>, u32) {
    let mut counts = vec![0; divisors.len()];
    let mut total = 0;
    for (values, examples) in words {
        let mask = get_mask(examples);
        if mask == 0 {
            continue;
        }
        total += mask.count_ones();
        for (count, divisor) in counts.iter_mut().zip(divisors) {
            *count += (values[divisor.index()] & mask).count_ones();
        }
    }
    (counts, total)
}
