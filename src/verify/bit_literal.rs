//! Bits of a word-level circuit with an optional inversion.

use std::ops::{BitXor, Not};

use serde::{Deserialize, Serialize};

use crate::ir::Bit;

/// A bit of a circuit, or its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename = "Tap")]
pub struct BitLiteral {
    pub bit: Bit,
    pub inverted: bool,
}

impl From<Bit> for BitLiteral {
    fn from(bit: Bit) -> Self {
        Self {
            bit,
            inverted: false,
        }
    }
}

impl BitXor<bool> for BitLiteral {
    type Output = Self;

    /// Folds the inversion into a constant bit, so that each constant has one representation.
    fn bitxor(self, invert: bool) -> Self {
        match self.bit.as_constant() {
            Some(value) => Bit::from_bool(value ^ self.inverted ^ invert).into(),
            None => Self {
                bit: self.bit,
                inverted: self.inverted ^ invert,
            },
        }
    }
}

impl Not for BitLiteral {
    type Output = Self;

    fn not(self) -> Self {
        self ^ true
    }
}
