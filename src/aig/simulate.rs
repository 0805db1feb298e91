//! Bit-parallel simulation of AIGs, and generation of random input patterns.

use std::array::from_fn;

use super::graph::Aig;
use super::literal::{Lit, Node};
use super::simulation_vector::SimulationVector;

/// The values of one net under a fixed number of input patterns, with one bit for each pattern.
pub trait SimulationWord: Copy {
    const ZERO: Self;

    /// The complement of this word if `invert` is set, and otherwise the word itself.
    fn invert_if(self, invert: bool) -> Self;

    /// The bitwise AND of this word and `other`.
    fn intersect_with(self, other: Self) -> Self;

    /// The word of an AND gate with `fanins`, where `values` holds the word of every node.
    #[inline]
    fn simulate_and([a, b]: [Lit; 2], values: &[Self]) -> Self {
        a.get_word(values).intersect_with(b.get_word(values))
    }
}

impl SimulationWord for u64 {
    const ZERO: Self = 0;

    #[inline]
    fn invert_if(self, invert: bool) -> Self {
        self ^ u64::from(invert).wrapping_neg()
    }

    #[inline]
    fn intersect_with(self, other: Self) -> Self {
        self & other
    }
}

impl<const WORDS: usize> SimulationWord for [u64; WORDS] {
    const ZERO: Self = [0; WORDS];

    #[inline]
    fn invert_if(self, invert: bool) -> Self {
        self.map(|word| word.invert_if(invert))
    }

    #[inline]
    fn intersect_with(self, other: Self) -> Self {
        from_fn(|index| self[index] & other[index])
    }
}

impl<const WORDS: usize> SimulationWord for SimulationVector<WORDS> {
    const ZERO: Self = Self([0; WORDS]);

    #[inline]
    fn invert_if(self, invert: bool) -> Self {
        // Resolves to the inherent method.
        SimulationVector::invert_if(self, invert)
    }

    #[inline]
    fn intersect_with(self, other: Self) -> Self {
        self & other
    }
}

impl Aig {
    /// The word of every node, given one word for each input.
    pub fn simulate_nodes<Word: SimulationWord>(
        &self,
        inputs: impl IntoIterator<Item = Word>,
    ) -> Vec<Word> {
        let mut values = vec![Word::ZERO; self.node_count()];
        for (node, word) in self.inputs().iter().zip(inputs) {
            values[node.index()] = word;
        }
        for (node, fanins) in self.iter_gates() {
            values[node.index()] = Word::simulate_and(fanins, &values);
        }
        values
    }

    /// [`Self::simulate_nodes`] on 64 patterns.
    pub fn simulate_words(&self, inputs: &[u64]) -> Vec<u64> {
        self.simulate_nodes(inputs.iter().copied())
    }

    /// The value of each output for one input pattern.
    pub fn evaluate_pattern(&self, inputs: &[bool]) -> Vec<bool> {
        let input_words: Vec<u64> = inputs.iter().copied().map(u64::from).collect();
        let values = self.simulate_words(&input_words);
        self.outputs
            .iter()
            .map(|output| output.get_word(&values) & 1 == 1)
            .collect()
    }
}

impl Lit {
    /// This literal's simulation word, where `values` holds the word of every node.
    #[inline]
    pub fn get_word<Word: SimulationWord>(self, values: &[Word]) -> Word {
        values[self.node().index()].invert_if(self.is_inverted())
    }
}

/// A seeded generator of random simulation words.
pub struct PatternGenerator {
    rng: fastrand::Rng,
    round: usize,
}

impl PatternGenerator {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed),
            round: 0,
        }
    }

    /// Generates one word for each of `input_count` inputs. Of every four calls, one is biased toward 0 and one toward
    /// 1, to toggle wide gates and long carry chains. The bias is stronger in the upper half of the word.
    pub fn generate_words(&mut self, input_count: usize) -> Vec<u64> {
        const LOW_HALF: u64 = 0xFFFF_FFFF;

        self.round += 1;
        let mut draw_word = || self.rng.u64(..);
        (0..input_count)
            .map(|_| match self.round % 4 {
                2 => {
                    draw_word()
                        & draw_word()
                        & draw_word()
                        & (draw_word() | LOW_HALF)
                        & (draw_word() | LOW_HALF)
                }
                0 => {
                    draw_word()
                        | draw_word()
                        | draw_word()
                        | (draw_word() & LOW_HALF)
                        | (draw_word() & LOW_HALF)
                }
                _ => draw_word(),
            })
            .collect()
    }

    /// Generates distance-1 patterns around a SAT `model`: bit 0 holds the model, and each other bit position flips one
    /// randomly chosen assigned input. Unassigned inputs get random words.
    pub fn generate_neighbors(&mut self, model: &[Option<bool>]) -> Vec<u64> {
        let mut words: Vec<u64> = model
            .iter()
            .map(|value| match value {
                Some(value) => u64::from(*value).wrapping_neg(),
                None => self.rng.u64(..),
            })
            .collect();

        let assigned_inputs: Vec<usize> = (0..model.len())
            .filter(|input| model[*input].is_some())
            .collect();
        for position in 1..64 {
            if let Some(input) = self.rng.choice(&assigned_inputs) {
                words[*input] ^= 1 << position;
            }
        }
        words
    }

    /// The value of each of `inputs` at bit `position` of the simulation words `values`.
    pub fn extract_pattern(values: &[u64], inputs: &[Node], position: u32) -> Vec<bool> {
        inputs
            .iter()
            .map(|input| values[input.index()] >> position & 1 == 1)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simulate_nodes_computes_xnor_for_every_word_type() {
        let mut aig = Aig::new();
        let a = aig.add_input();
        let b = aig.add_input();
        let xnor = !aig.create_xor(a, b);
        let inputs: [[u64; 2]; 2] = [[0b1100, 0b01], [0b1010, 0b11]];
        let expected: [u64; 2] = [!0b0110, !0b10];

        let words = aig.simulate_nodes(inputs.map(|input| input[0]));
        assert_eq!(xnor.get_word(&words), expected[0]);
        let arrays = aig.simulate_nodes(inputs);
        assert_eq!(xnor.get_word(&arrays), expected);
        let vectors = aig.simulate_nodes(inputs.map(SimulationVector));
        assert_eq!(xnor.get_word(&vectors), SimulationVector(expected));
    }
}
