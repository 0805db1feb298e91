//! Named nets, the ports of circuits and the pins of blocks.

use compact_str::format_compact;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::bit::{Bit, Signal};
use crate::base::Name;

/// The declared indices of a bus: `[7:0]` has `left` 7. `right` is the index of the least significant bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IndexRange {
    pub left: i32,
    pub right: i32,
}

/// A named signal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Net {
    pub name: Name,
    /// Least significant first.
    pub bits: Signal,
    /// `None` for a scalar.
    pub range: Option<IndexRange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Direction {
    Input,
    Output,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Port {
    pub direction: Direction,
    pub net: Net,
}

/// An input or output of a block type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pin {
    pub name: Name,
    pub width: usize,
}

impl IndexRange {
    /// Returns the declared index of the bit at `position`, where position 0 is the least significant bit.
    pub fn get_index(self, position: usize) -> i64 {
        if self.left >= self.right {
            i64::from(self.right) + position as i64
        } else {
            i64::from(self.right) - position as i64
        }
    }

    /// Returns the position of the declared `index`, or `None` if it is out of range.
    pub fn get_position(self, index: i64) -> Option<usize> {
        let indices = i64::from(self.left.min(self.right))..=i64::from(self.left.max(self.right));
        indices
            .contains(&index)
            .then(|| index.abs_diff(self.right.into()) as usize)
    }

    pub fn width(self) -> usize {
        self.left.abs_diff(self.right) as usize + 1
    }
}

impl Net {
    /// Creates a scalar if `bits` has one bit, and otherwise a bus `[width-1:0]`.
    pub fn new(name: impl Into<Name>, bits: &[Bit]) -> Self {
        let range = (bits.len() != 1).then_some(IndexRange {
            left: bits.len() as i32 - 1,
            right: 0,
        });
        Self {
            name: name.into(),
            bits: bits.into(),
            range,
        }
    }

    pub fn width(&self) -> usize {
        self.bits.len()
    }

    /// Returns a name such as `a[3]` for a bit of a bus, and the net's name for a scalar.
    pub fn get_bit_name(&self, position: usize) -> Name {
        match self.range {
            Some(range) => format_compact!("{}[{}]", self.name, range.get_index(position)),
            None => self.name.clone(),
        }
    }

    /// Creates a scalar named `name` with `suffix` before any subscript: `a[3]` and `_n` give `a_n[3]`.
    pub fn from_suffixed_name(name: &str, suffix: &str, bit: Bit) -> Self {
        let subscript_start = name.rfind('[').filter(|_| name.ends_with(']'));
        let (stem, subscript) = name.split_at(subscript_start.unwrap_or(name.len()));
        Self::new(format_compact!("{stem}{suffix}{subscript}"), &[bit])
    }

    pub fn iter_named_bits(&self) -> impl Iterator<Item = (Name, Bit)> {
        self.bits
            .iter()
            .enumerate()
            .map(|(position, bit)| (self.get_bit_name(position), *bit))
    }
}

impl Pin {
    pub fn new(name: impl Into<Name>, width: usize) -> Self {
        Self {
            name: name.into(),
            width,
        }
    }

    /// Splits `values`, which has one element per bit, into one slice per pin.
    pub fn split_values<'a, T>(pins: &[Self], mut values: &'a [T]) -> SmallVec<[&'a [T]; 4]> {
        pins.iter()
            .map(|pin| {
                values
                    .split_off(..pin.width)
                    .expect("`values` covers every pin bit")
            })
            .collect()
    }
}

/// Returns `count` pins of `width` bits, named `a` to `z`, then `a26`, `a27` and so on.
pub(super) fn iter_operand_pins(count: usize, width: usize) -> impl Iterator<Item = Pin> {
    (0..count).map(move |index| {
        let name = match "abcdefghijklmnopqrstuvwxyz".get(index..=index) {
            Some(letter) => Name::new(letter),
            None => format_compact!("a{index}"),
        };
        Pin::new(name, width)
    })
}
