//! Identifiers of the bits and blocks of a circuit.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The number of constant bits, [`Bit::ZERO`] and [`Bit::ONE`]. It is also the index of a circuit's first input bit.
pub(crate) const CONSTANT_BIT_COUNT: usize = 2;

/// One wire: a constant, a bit of an input port, or an output bit of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bit(pub(super) u32);

/// The bits of a word, least significant first. Slicing and concatenation need no blocks.
pub type Signal = SmallVec<[Bit; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BlockId(pub(super) u32);

impl Bit {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    pub fn from_bool(value: bool) -> Self {
        Self(value.into())
    }

    /// The bit whose [`Self::index`] is `index`, in any circuit that has so many.
    pub(crate) fn from_index(index: usize) -> Self {
        Self(index.try_into().unwrap_or(u32::MAX))
    }

    pub fn as_constant(self) -> Option<bool> {
        (self.index() < CONSTANT_BIT_COUNT).then_some(self == Self::ONE)
    }

    /// A dense index for per-bit tables, less than the circuit's `bit_count()`.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    /// A dense index for per-block tables, less than the circuit's `block_count()`.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
