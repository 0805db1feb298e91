//! Recognizes two-operand adders, subtractors and incrementers as chains of bit adders. A lookahead or prefix adder
//! is a chain too, because the adder network includes the bit adders that its carries imply.

use std::cmp::Reverse;

use itertools::Itertools;

use super::adder_trees::AdderGraph;
use super::search::{BlockRecognizer, MIN_WORD_WIDTH};
use crate::aig::{Lit, Node};
use crate::verify::BitAdder;

/// A chain counts as a lookahead adder if at least one in this many of its bit adders is implied rather than local.
const MAX_ADDERS_PER_IMPLIED_ADDER: usize = 3;

const CARRY_CHAIN_EVIDENCE: &str = "Each position adds its operands to the carry of the one below";

/// The addition of two words and a carry-in.
struct CarryChain {
    /// The two operand bits of each position, least significant first.
    operands: Vec<[Lit; 2]>,
    carry_in: Lit,
    sum: Vec<Lit>,
    carry_out: Option<Lit>,
}

impl AdderGraph {
    /// Returns the adder that reads the carry of the adder at `index`, unless it is a plain local XOR.
    fn find_carry_successor(&self, index: usize) -> Option<usize> {
        let carry = self.network.adders[index].carry?;
        let successor_index = *self.fanout_adders.get(&carry.node())?;
        let successor = &self.network.adders[successor_index];
        (successor.carry.is_some() || !successor.is_local).then_some(successor_index)
    }

    /// Returns disjoint chains of adder indices. Where two chains merge, the longer one continues.
    fn list_adder_chains(&self) -> Vec<Vec<usize>> {
        let adders = &self.network.adders;
        let mut has_predecessor = vec![false; adders.len()];
        for successor_index in
            (0..adders.len()).filter_map(|index| self.find_carry_successor(index))
        {
            has_predecessor[successor_index] = true;
        }

        let iter_chain = |start_index: usize| {
            std::iter::successors(Some(start_index), |index| self.find_carry_successor(*index))
                .take(adders.len())
        };
        let start_indices = (0..adders.len())
            .filter(|index| !has_predecessor[*index] && adders[*index].carry.is_some())
            .sorted_by_cached_key(|index| Reverse(iter_chain(*index).count()));

        let mut is_visited = vec![false; adders.len()];
        let mut chains = Vec::new();
        for start_index in start_indices {
            let mut chain = Vec::new();
            for index in iter_chain(start_index) {
                if is_visited[index] {
                    break;
                }
                is_visited[index] = true;
                chain.push(index);
            }
            chains.push(chain);
        }
        chains
    }
}

impl CarryChain {
    /// Complements every pin, which preserves the addition because it is self-dual.
    fn to_inverted(&self) -> Self {
        Self {
            operands: self
                .operands
                .iter()
                .map(|pair| pair.map(|lit| !lit))
                .collect(),
            carry_in: !self.carry_in,
            sum: self.sum.iter().map(|lit| !*lit).collect(),
            carry_out: self.carry_out.map(|lit| !lit),
        }
    }

    fn get_operand(&self, operand_index: usize) -> Vec<Lit> {
        self.operands
            .iter()
            .map(|pair| pair[operand_index])
            .collect()
    }
}

impl BlockRecognizer<'_> {
    /// Adds a candidate for each chain that is a lookahead adder or has a sum bit for which `is_covered` is false.
    /// Returns, for each bit adder, whether it is only an implied position of a recognized lookahead adder.
    pub(super) fn find_carry_chains(
        &mut self,
        adder_graph: &AdderGraph,
        is_covered: impl Fn(Node) -> bool,
    ) -> Vec<bool> {
        let all_adders = &adder_graph.network.adders;
        let mut is_lookahead = vec![false; all_adders.len()];

        // In topological order, each sum is in the word layout before the chains that read it sort their operands.
        let mut chains = adder_graph.list_adder_chains();
        chains.sort_by_key(|indices| indices.last().map(|index| all_adders[*index].sum));
        for adder_indices in chains {
            let adders = adder_indices
                .iter()
                .map(|index| all_adders[*index])
                .collect_vec();
            let implied_count = adders.iter().filter(|adder| !adder.is_local).count();
            let is_lookahead_chain = implied_count >= MIN_WORD_WIDTH
                && MAX_ADDERS_PER_IMPLIED_ADDER * implied_count >= adders.len();
            let is_redundant =
                !is_lookahead_chain && adders.iter().all(|adder| is_covered(adder.sum.node()));
            if adders.len() < 2 || is_redundant {
                continue;
            }

            let chain = self.build_carry_chain(&adders, adder_graph);
            let candidate_index = self.recognize_carry_chain(chain);
            if candidate_index.is_some() && is_lookahead_chain {
                for index in adder_indices {
                    is_lookahead[index] = !all_adders[index].is_local;
                }
            }
        }
        is_lookahead
    }

    /// Chooses the carry-in among the inputs of `adders[0]`, preferring one in no word that `adders[1]` reads.
    fn choose_carry_in(&self, adders: &[BitAdder]) -> Lit {
        let operand_word_ids = adders[1]
            .inputs
            .map(|input| self.word_layout.get_word_id(input));
        let is_operand_bit = |lit: Lit| {
            self.word_layout
                .get_word_id(lit)
                .is_some_and(|word_id| operand_word_ids.contains(&Some(word_id)))
        };
        adders[0]
            .inputs
            .into_iter()
            .max_by_key(|lit| {
                (
                    !is_operand_bit(*lit),
                    self.word_layout.get_operand_key(*lit),
                )
            })
            .expect("an adder has three inputs")
    }

    /// Builds the addition of at least two chained `adders`, including a most significant bit that is summed by XORs.
    fn build_carry_chain(&self, adders: &[BitAdder], adder_graph: &AdderGraph) -> CarryChain {
        let carry_in = self.choose_carry_in(adders);
        let mut chain = CarryChain {
            operands: Vec::new(),
            carry_in,
            sum: Vec::new(),
            carry_out: Some(carry_in),
        };
        for adder in adders {
            let Some(carry) = chain.carry_out else { break };
            let adder = adder.invert_if(!adder.inputs.contains(&carry));
            let carry_pin = adder
                .inputs
                .iter()
                .position(|input| *input == carry)
                .expect("each adder of a chain reads the previous carry");
            chain
                .operands
                .push([1, 2].map(|offset| adder.inputs[(carry_pin + offset) % 3]));
            chain.sum.push(adder.sum);
            chain.carry_out = adder.carry;
        }

        let mut msb_inputs = Vec::new();
        let mut msb_outputs = Vec::from_iter(chain.carry_out);
        let last_operands = chain.operands.last().into_iter().flatten();
        let max_height = last_operands.filter(|lit| !lit.is_constant()).count();
        adder_graph.absorb_msb_xors(&mut msb_inputs, &mut msb_outputs, max_height);
        if let [msb_sum] = msb_outputs[..]
            && matches!(msb_inputs.len(), 1 | 2)
        {
            let second_input = msb_inputs.get(1).copied().unwrap_or(Lit::FALSE);
            chain.operands.push([msb_inputs[0], second_input]);
            chain.sum.push(msb_sum);
            chain.carry_out = None;
            self.fix_msb_polarity(&mut chain);
        }

        let fanout_counts = &adder_graph.network.fanout_counts;
        chain.carry_out = chain
            .carry_out
            .filter(|carry| fanout_counts[carry.node().index()] > 0);
        chain
    }

    /// Gives the most significant operand bits the polarities of the previous position, and adjusts the sum bit to
    /// match. An XOR does not determine the polarities of its inputs.
    fn fix_msb_polarity(&self, chain: &mut CarryChain) {
        let [.., previous_pair, msb_pair] = &mut chain.operands[..] else {
            return;
        };
        previous_pair.sort_by_key(|lit| self.word_layout.get_operand_key(*lit));
        msb_pair.sort_by_key(|lit| self.word_layout.get_operand_key(*lit));

        for (&previous_bit, msb) in previous_pair.iter().zip(msb_pair) {
            let previous_score = self.word_layout.score_polarity(&[previous_bit]);
            let msb_score = self.word_layout.score_polarity(&[*msb]);
            if previous_score * msb_score < 0 || msb.is_constant() && previous_bit == !*msb {
                *msb = !*msb;
                if let Some(msb_sum) = chain.sum.last_mut() {
                    *msb_sum = !*msb_sum;
                }
            }
        }
    }

    /// Returns `chain` or its complement, whichever needs fewer inverters, and whether it subtracts its second operand.
    fn normalize_chain_polarity(&self, mut chain: CarryChain) -> (CarryChain, bool) {
        let mut inverted_chain = chain.to_inverted();
        let (inverted_score, is_inverted_subtraction) =
            self.sort_and_score_operands(&mut inverted_chain);
        let (score, is_subtraction) = self.sort_and_score_operands(&mut chain);
        if inverted_score > score {
            (inverted_chain, is_inverted_subtraction)
        } else {
            (chain, is_subtraction)
        }
    }

    /// Assigns the bits of each position to the two operands, with a subtrahend second. Returns a score that rewards
    /// preferred polarities and penalizes constant 1s, and whether `chain` is the subtraction `a + !b + 1`.
    fn sort_and_score_operands(&self, chain: &mut CarryChain) -> (isize, bool) {
        for pair in &mut chain.operands {
            pair.sort_by_key(|lit| self.word_layout.get_operand_key(*lit));
        }
        let [a_score, b_score] =
            [0, 1].map(|index| self.word_layout.score_polarity(&chain.get_operand(index)));
        let is_carry_in_one = chain.carry_in == Lit::TRUE;
        let is_subtraction =
            is_carry_in_one && a_score.min(b_score) < 0 && a_score.max(b_score) >= 0;
        if is_subtraction && a_score < b_score {
            for pair in &mut chain.operands {
                pair.swap(0, 1);
            }
        }

        let operand_score = if is_subtraction {
            a_score.abs() + b_score.abs()
        } else {
            a_score + b_score
        };
        let sum_score = self.word_layout.score_polarity(&chain.sum);
        let one_count = chain
            .operands
            .iter()
            .flatten()
            .filter(|lit| **lit == Lit::TRUE)
            .count() as isize;
        // The carry-in only breaks ties.
        let score = 2 * (operand_score + sum_score - one_count) - isize::from(is_carry_in_one);
        (score, is_subtraction)
    }

    fn recognize_carry_chain(&mut self, chain: CarryChain) -> Option<usize> {
        let (chain, is_subtraction) = self.normalize_chain_polarity(chain);
        let carry_in = chain.carry_in;
        let mut a = chain.get_operand(0);
        let b = chain
            .get_operand(1)
            .into_iter()
            .map(|lit| lit ^ is_subtraction)
            .collect_vec();
        // The borrow of a subtraction is the complement of the carry.
        let carry_out = chain.carry_out.map(|carry| carry ^ is_subtraction);
        let outputs = chain.sum.iter().copied().chain(carry_out).collect_vec();
        if outputs.len() < MIN_WORD_WIDTH {
            return None;
        }

        let is_increment = carry_in == Lit::FALSE && b[1..].iter().all(|lit| *lit == Lit::FALSE);
        let claim = match (is_subtraction, carry_out) {
            (true, None) => self.create_claim("Subtract", &[&a, &b], &[]),
            (true, Some(_)) => self.create_claim("Subtractor", &[&a, &b], &[]),
            _ if is_increment => {
                // Of the two lowest bits, the one in the same word as `a[1]` belongs to the operand.
                let mut step = b[0];
                let word_id = self.word_layout.get_word_id(a[1]);
                if self.word_layout.get_word_id(step) == word_id
                    && self.word_layout.get_word_id(a[0]) != word_id
                {
                    std::mem::swap(&mut a[0], &mut step);
                }
                a.resize(outputs.len(), Lit::FALSE);
                self.create_claim("Increment", &[&a, &[step]], &[])
            }
            (_, None) if carry_in == Lit::FALSE => self.create_claim("Add", &[&a, &b], &[]),
            _ => self.create_claim("Adder", &[&a, &b, &[carry_in]], &[]),
        };
        let candidate_index = self.try_add_with_outputs(claim, &outputs, CARRY_CHAIN_EVIDENCE)?;

        self.word_layout.add_ordered_word(&a);
        self.word_layout.add_ordered_word(&chain.sum);
        if !is_increment {
            self.word_layout.add_ordered_word(&b);
        }
        Some(candidate_index)
    }
}
