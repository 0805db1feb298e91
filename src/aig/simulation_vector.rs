//! Multi-word bit vectors for bit-parallel simulation.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::truth_table::MAX_VARIABLES;

/// The values of one net under `64 * WORDS` input patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(align(16))]
pub struct SimulationVector<const WORDS: usize>(pub [u64; WORDS]);

macro_rules! impl_bitwise_operator {
    ($trait:ident, $method:ident) => {
        impl<const WORDS: usize> $trait for SimulationVector<WORDS> {
            type Output = Self;

            #[inline]
            fn $method(mut self, other: Self) -> Self {
                for (word, other_word) in self.0.iter_mut().zip(&other.0) {
                    *word = word.$method(*other_word);
                }
                self
            }
        }
    };
}
impl_bitwise_operator!(BitAnd, bitand);
impl_bitwise_operator!(BitOr, bitor);
impl_bitwise_operator!(BitXor, bitxor);

impl<const WORDS: usize> Not for SimulationVector<WORDS> {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        self.invert_if(true)
    }
}

impl<const WORDS: usize> SimulationVector<WORDS> {
    pub const ZERO: Self = Self([0; WORDS]);
    pub const ONES: Self = Self([!0; WORDS]);
    /// The largest number of variables that one vector can simulate exhaustively.
    pub const VARIABLE_COUNT: usize = MAX_VARIABLES + WORDS.ilog2() as usize;

    /// Creates one vector for each variable, so that together they hold every input pattern once. The patterns are
    /// shuffled, so that any few bit positions are an unbiased sample.
    pub fn create_variables() -> Vec<Self> {
        let mut patterns: Vec<usize> = (0..64 * WORDS).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut patterns);

        let pack_word = |variable: usize, word_index: usize| {
            patterns[64 * word_index..][..64]
                .iter()
                .fold(0, |bits, pattern| {
                    bits << 1 | (pattern >> variable & 1) as u64
                })
        };
        (0..Self::VARIABLE_COUNT)
            .map(|variable| {
                Self(std::array::from_fn(|word_index| {
                    pack_word(variable, word_index)
                }))
            })
            .collect()
    }

    #[inline]
    pub fn invert_if(mut self, invert: bool) -> Self {
        let mask = u64::from(invert).wrapping_neg();
        for word in &mut self.0 {
            *word ^= mask;
        }
        self
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.0.iter().fold(0, |union, word| union | word) == 0
    }

    /// Whether some bit is set in both this vector and `other`, where `other` is complemented first if `inverted`.
    #[inline]
    pub fn intersects_with(&self, other: &Self, inverted: bool) -> bool {
        let mask = u64::from(inverted).wrapping_neg();
        self.0
            .iter()
            .zip(&other.0)
            .fold(0, |union, (a, b)| union | a & (b ^ mask))
            != 0
    }

    /// Selects up to 64 set bits of this vector, no two at the same bit offset within their words.
    #[inline]
    pub fn sample_ones(&self) -> VectorSample<WORDS> {
        let mut sample = VectorSample {
            masks: Self::ZERO,
            points: 0,
        };

        // The first pass gives each word every `WORDS`-th offset. The second pass fills the offsets that are still
        // free.
        for allowed_offsets in [u64::MAX / ((1 << WORDS) - 1), u64::MAX] {
            for (word_index, mask) in sample.masks.0.iter_mut().enumerate().rev() {
                let selected = self.0[word_index]
                    & allowed_offsets.rotate_left(word_index as u32)
                    & !sample.points;
                *mask |= selected;
                sample.points |= selected;
            }
        }
        sample
    }

    /// The position of the lowest set bit.
    pub fn find_first_one(&self) -> Option<usize> {
        let word_index = self.0.iter().position(|word| *word != 0)?;
        Some(64 * word_index + self.0[word_index].trailing_zeros() as usize)
    }

    #[inline]
    pub fn get_bit(&self, position: usize) -> bool {
        self.0[position / 64] >> (position % 64) & 1 == 1
    }

    #[inline]
    pub fn count_ones(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }
}

/// A selection of bit positions of a [`SimulationVector`], which have distinct offsets and so pack into one word.
pub struct VectorSample<const WORDS: usize> {
    /// The selected positions.
    masks: SimulationVector<WORDS>,
    /// The selected bit offsets: the OR of the words of `masks`.
    pub points: u64,
}

impl<const WORDS: usize> VectorSample<WORDS> {
    /// Packs the bits of `vector` at the selected positions into one word.
    #[inline]
    pub fn extract_bits(&self, vector: &SimulationVector<WORDS>) -> u64 {
        vector
            .0
            .iter()
            .zip(&self.masks.0)
            .fold(0, |packed, (word, mask)| packed | word & mask)
    }
}
