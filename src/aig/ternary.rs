//! Three-valued simulation, in which a net is 0, 1 or unknown.

use super::simulate::SimulationWord;

/// The values of one net under 64 patterns. A pattern that is in neither mask is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TernaryWord {
    pub zeros: u64,
    pub ones: u64,
}

impl TernaryWord {
    pub const UNKNOWN: Self = Self { zeros: 0, ones: 0 };

    pub fn from_binary(word: u64) -> Self {
        Self {
            zeros: !word,
            ones: word,
        }
    }

    /// Returns the mask of the patterns in which the value is 0 or 1.
    pub fn get_known_mask(self) -> u64 {
        self.zeros | self.ones
    }

    /// Returns `if_true` where this word is 1, `if_false` where it is 0, and elsewhere the value on which both agree.
    pub fn select_word(self, if_true: Self, if_false: Self) -> Self {
        let select_mask =
            |if_true: u64, if_false: u64| (if_true | self.zeros) & (if_false | self.ones);
        Self {
            zeros: select_mask(if_true.zeros, if_false.zeros),
            ones: select_mask(if_true.ones, if_false.ones),
        }
    }

    /// Returns the value under the pattern at `index`, or `None` if it is unknown.
    pub fn get_value(self, index: u32) -> Option<bool> {
        (self.get_known_mask() >> index & 1 == 1).then_some(self.ones >> index & 1 == 1)
    }
}

impl std::ops::Not for TernaryWord {
    type Output = Self;

    fn not(self) -> Self {
        self.invert_if(true)
    }
}

impl SimulationWord for TernaryWord {
    const ZERO: Self = Self { zeros: !0, ones: 0 };

    #[inline]
    fn invert_if(self, invert: bool) -> Self {
        if !invert {
            return self;
        }
        Self {
            zeros: self.ones,
            ones: self.zeros,
        }
    }

    #[inline]
    fn intersect_with(self, other: Self) -> Self {
        Self {
            zeros: self.zeros | other.zeros,
            ones: self.ones & other.ones,
        }
    }
}
