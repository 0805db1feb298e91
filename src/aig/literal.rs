//! AIG node indices, and literals: nodes with a polarity.

use std::fmt;
use std::ops::{BitXor, Not};

use serde::{Deserialize, Serialize};

/// The index of an AIG node: the constant 0, an input or an AND gate.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Node(pub u32);

/// A node or its complement, encoded as in AIGER: twice the node index, plus 1 if inverted.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Lit(pub u32);

impl Node {
    pub const CONSTANT: Self = Self(0);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn to_lit(self) -> Lit {
        Lit(self.0 << 1)
    }
}

impl From<Node> for usize {
    #[inline]
    fn from(node: Node) -> Self {
        node.index()
    }
}

impl Lit {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    #[inline]
    pub fn from_bool(value: bool) -> Self {
        Self(value.into())
    }

    #[inline]
    pub fn node(self) -> Node {
        Node(self.0 >> 1)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 < 2
    }

    /// All ones if the literal is inverted, else zero. XOR with the node's simulation word gives the literal's word.
    #[inline]
    pub fn inversion_mask(self) -> u64 {
        u64::from(self.0 & 1).wrapping_neg()
    }

    /// Translates this literal to another AIG, in which `node_map` gives the literal of each node.
    #[inline]
    pub fn map_through(self, node_map: &[Lit]) -> Self {
        node_map[self.node().index()] ^ self.is_inverted()
    }
}

impl Not for Lit {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl BitXor<bool> for Lit {
    type Output = Self;

    #[inline]
    fn bitxor(self, invert: bool) -> Self {
        Self(self.0 ^ u32::from(invert))
    }
}

impl fmt::Debug for Lit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.is_inverted() { "!" } else { "" };
        write!(f, "{prefix}n{}", self.node().0)
    }
}
