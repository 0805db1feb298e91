//! Random-simulation signatures of AIG nodes. They can refute a property, but only suggest that it holds.

use std::array::from_fn;

use super::graph::Aig;
use super::simulate::PatternGenerator;

/// The length of a signature in 64-pattern words. Longer signatures give fewer false matches and cost more time.
const SIGNATURE_WORDS: usize = 8;

pub type Signature = [u64; SIGNATURE_WORDS];

impl Aig {
    /// Computes the signature of every node on a fixed set of random patterns.
    pub(crate) fn simulate_signatures(&self) -> Vec<Signature> {
        let mut patterns = PatternGenerator::new(2);
        let rounds: [Vec<u64>; SIGNATURE_WORDS] =
            from_fn(|_| patterns.generate_words(self.inputs().len()));
        let input_signatures =
            (0..self.inputs().len()).map(|input| from_fn(|round| rounds[round][input]));
        self.simulate_nodes(input_signatures)
    }
}
