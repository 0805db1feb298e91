//! Word propagation. Orders the bit positions of bit-sliced blocks to agree with adjacent words, and groups parallel
//! two-input gates on ordered words into bitwise operations.

use indexmap::IndexMap;
use itertools::Itertools;

use super::search::{BlockRecognizer, MIN_WORD_WIDTH, RecognitionEffort, UnorderedWords};
use crate::aig::{Lit, ShapeFunction};
use crate::ir::{BlockType, Gate};
use crate::verify::BlockClaim;

/// The number of propagation passes. Each extends bit order by at least one block, or bitwise gates by one level.
const PASS_COUNT: usize = 3;

const BITWISE_GATE_EVIDENCE: &str = "The same gate stands at each position of a word";

/// The properties that all bit slices of a bitwise operation share.
#[derive(PartialEq, Eq, Hash)]
struct BitwiseGateKey {
    gate: Gate,
    first_word_id: u32,
    second_operand: SecondOperand,
    /// The polarity score of each input.
    polarities: [isize; 2],
}

#[derive(PartialEq, Eq, Hash)]
enum SecondOperand {
    /// The same position of the word with this id.
    Word(u32),
    /// One bit for all positions.
    Broadcast(Lit),
}

/// The two inputs and the output of one gate.
type BitSlice = [Lit; 3];

impl BlockRecognizer<'_> {
    pub(super) fn find_words(&mut self) {
        for pass in 0..=PASS_COUNT {
            for candidate_index in 0..self.candidates.len() {
                self.order_block_bits(candidate_index, pass == PASS_COUNT);
            }
        }

        // In synthesis, only a user's rule can benefit from bitwise operations on words.
        if self.effort != RecognitionEffort::Thorough && !self.grammar.has_user_rules() {
            return;
        }
        for _ in 0..PASS_COUNT {
            let previous_count = self.candidates.len();
            self.find_bitwise_gates();
            if self.candidates.len() == previous_count {
                break;
            }
        }
    }

    /// Permutes the bit positions of an unordered candidate to match one of its words that is already ordered. If
    /// there is none, the candidate is skipped, except that the last pass sorts it by its first word.
    fn order_block_bits(&mut self, candidate_index: usize, is_last_pass: bool) {
        let candidate = &mut self.candidates[candidate_index];
        let Some(UnorderedWords { width, word_count }) = candidate.unordered_words else {
            return;
        };
        let first_input = usize::from(candidate.claim.block_type.has_supplied_clock());
        let list_words = |claim: &BlockClaim| {
            let mut words = claim.inputs[first_input..]
                .chunks(width)
                .take(word_count)
                .map(<[Lit]>::to_vec)
                .collect_vec();
            let outputs = claim.outputs.iter().flatten().copied().collect_vec();
            if outputs.len() == width {
                words.push(outputs);
            }
            words
        };

        let words = list_words(&candidate.claim);
        let ordered_word = words
            .iter()
            .find(|word| self.word_layout.is_ordered_word(word));
        let fallback_word = if is_last_pass { words.first() } else { None };
        let Some(reference_word) = ordered_word.or(fallback_word) else {
            return;
        };
        let permutation = (0..width)
            .sorted_by_key(|position| {
                self.word_layout
                    .get_bit_order_key(reference_word[*position])
            })
            .collect_vec();

        let claim = &mut candidate.claim;
        for word in claim.inputs[first_input..]
            .chunks_mut(width)
            .take(word_count)
        {
            apply_permutation(word, &permutation);
        }
        apply_permutation(&mut claim.outputs, &permutation);
        apply_permutation(&mut claim.registers, &permutation);
        candidate.unordered_words = None;
        if !permutation.is_sorted() {
            // The claim has changed, so it must be proved again.
            candidate.proof_method = None;
        }

        for word in list_words(&candidate.claim) {
            self.word_layout.add_ordered_word(&word);
        }
    }

    fn find_bitwise_gates(&mut self) {
        for (key, mut slices) in self.group_bit_slices() {
            if slices.len() <= MIN_WORD_WIDTH {
                continue;
            }
            slices.sort_by_key(|slice| self.word_layout.get_bit_order_key(slice[0]));

            // An AND of complemented inputs is reported as an OR.
            let is_or = key.gate == Gate::And && key.polarities[0] < 0 && key.polarities[1] <= 0;
            let [a, b, outputs] =
                [0, 1, 2].map(|pin| slices.iter().map(|slice| slice[pin] ^ is_or).collect_vec());
            let block_type = BlockType::Gate {
                gate: if is_or { Gate::Or } else { key.gate },
                inputs: 2,
                width: slices.len(),
            };
            let claim = BlockClaim::new(block_type, [a, b].concat(), []);
            if self.consume_budget(1)
                && self
                    .try_add_with_outputs(Some(claim), &outputs, BITWISE_GATE_EVIDENCE)
                    .is_some()
            {
                self.word_layout.add_ordered_word(&outputs);
            }
        }
    }

    /// Groups the uncovered XORs and ANDs that read a bit of an ordered word by the operation that they are slices of.
    fn group_bit_slices(&self) -> IndexMap<BitwiseGateKey, Vec<BitSlice>> {
        let xor_gates = self
            .graph
            .shapes
            .iter_shapes(ShapeFunction::Xor2)
            .filter(|xor| self.is_uncovered(xor.output.node()))
            .map(|xor| (Gate::Xor, [xor.inputs[0], xor.inputs[1]], xor.output));
        let is_inside_xor = |node| {
            !self.is_graph_output(node)
                && self
                    .get_fanouts(node)
                    .iter()
                    .all(|fanout| self.get_xor_inputs(fanout.to_lit()).is_some())
        };
        let and_gates = self
            .list_uncovered_gates()
            .into_iter()
            .filter(|(node, _)| !is_inside_xor(*node))
            .map(|(node, fanins)| (Gate::And, fanins, node.to_lit()));

        let layout = &self.word_layout;
        let mut groups: IndexMap<BitwiseGateKey, Vec<BitSlice>> = IndexMap::new();
        for (gate, mut inputs, mut output) in xor_gates.chain(and_gates) {
            inputs.sort_by_key(|lit| {
                let position = layout.get_ordered_position(*lit);
                (position.is_none(), position)
            });
            let Some(first_position) = layout.get_ordered_position(inputs[0]) else {
                continue;
            };

            if gate == Gate::Xor {
                // Move input complements to the output.
                for input in &mut inputs {
                    let preferred_lit = layout.get_preferred_literal(input.node());
                    output = output ^ (preferred_lit != *input);
                    *input = preferred_lit;
                }
            }

            let second_operand = match layout.get_ordered_position(inputs[1]) {
                Some(position) if position.bit_index == first_position.bit_index => {
                    SecondOperand::Word(position.word_id)
                }
                _ => SecondOperand::Broadcast(inputs[1]),
            };
            let key = BitwiseGateKey {
                gate,
                first_word_id: first_position.word_id,
                second_operand,
                polarities: inputs.map(|lit| layout.score_polarity(&[lit])),
            };
            groups
                .entry(key)
                .or_default()
                .push([inputs[0], inputs[1], output]);
        }
        groups
    }
}

/// Moves `items[permutation[i]]` to index `i`. Does nothing if the lengths differ, as for the output of an equality.
fn apply_permutation<T: Copy>(items: &mut [T], permutation: &[usize]) {
    if items.len() == permutation.len() {
        let permuted = permutation.iter().map(|index| items[*index]).collect_vec();
        items.copy_from_slice(&permuted);
    }
}
