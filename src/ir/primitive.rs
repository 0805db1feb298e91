//! The operations of the combinational primitives, and the block type names that libraries use for them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Gate {
    Buffer,
    Not,
    And,
    Nand,
    Or,
    Nor,
    Xor,
    Xnor,
}

/// An operator on unsigned words of equal width. Arithmetic is modulo 2^width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Operator")]
pub enum WordOperator {
    /// `a` when `select` is 0, and `b` when it is 1.
    Mux,
    /// AND reduction.
    All,
    /// OR reduction.
    Any,
    /// XOR reduction.
    Parity,
    Add,
    Subtract,
    /// Division by zero returns all ones.
    Divide,
    /// Division by zero returns the dividend.
    Remainder,
    Equal,
    Less,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Shift")]
pub enum ShiftKind {
    Left,
    Right,
    /// An arithmetic shift, which fills with the sign bit.
    RightSigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Signedness {
    Unsigned,
    Signed,
}

/// A sum of products over any number of one-bit inputs, as in a BLIF `.names` table.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Table")]
pub struct SopTable {
    pub inputs: usize,
    /// One cube per row: the required value of each input, or `None` for a don't-care.
    pub rows: Vec<Vec<Option<bool>>>,
    /// The output value when some row matches.
    pub value: bool,
}

impl Gate {
    pub const ALL: [Self; 8] = [
        Self::Buffer,
        Self::Not,
        Self::And,
        Self::Nand,
        Self::Or,
        Self::Nor,
        Self::Xor,
        Self::Xnor,
    ];

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|gate| gate.get_name() == name)
    }

    /// Returns the gate called `name`, if it accepts any number of inputs.
    pub fn from_variadic_name(name: &str) -> Option<Self> {
        Self::from_name(name).filter(|gate| !matches!(gate, Self::Buffer | Self::Not))
    }

    pub fn is_inverting(self) -> bool {
        matches!(self, Self::Not | Self::Nand | Self::Nor | Self::Xnor)
    }

    pub fn get_name(self) -> &'static str {
        match self {
            Self::Buffer => "Buffer",
            Self::Not => "Not",
            Self::And => "And",
            Self::Nand => "Nand",
            Self::Or => "Or",
            Self::Nor => "Nor",
            Self::Xor => "Xor",
            Self::Xnor => "Xnor",
        }
    }
}

impl WordOperator {
    const VARIANTS: [Self; 10] = [
        Self::Mux,
        Self::All,
        Self::Any,
        Self::Parity,
        Self::Add,
        Self::Subtract,
        Self::Divide,
        Self::Remainder,
        Self::Equal,
        Self::Less,
    ];

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::VARIANTS
            .into_iter()
            .find(|operator| operator.get_name() == name)
    }

    pub(super) fn get_name(self) -> &'static str {
        match self {
            Self::Mux => "Mux",
            Self::All => "All",
            Self::Any => "Any",
            Self::Parity => "Parity",
            Self::Add => "Add",
            Self::Subtract => "Subtract",
            Self::Divide => "Divide",
            Self::Remainder => "Remainder",
            Self::Equal => "Equal",
            Self::Less => "Less",
        }
    }
}

impl ShiftKind {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        [Self::Left, Self::Right, Self::RightSigned]
            .into_iter()
            .find(|shift| shift.get_name() == name)
    }

    pub(super) fn get_name(self) -> &'static str {
        match self {
            Self::Left => "ShiftLeft",
            Self::Right => "ShiftRight",
            Self::RightSigned => "ShiftRightSigned",
        }
    }
}

impl Signedness {
    pub(crate) fn from_multiplier_name(name: &str) -> Option<Self> {
        [Self::Unsigned, Self::Signed]
            .into_iter()
            .find(|signedness| signedness.get_multiplier_name() == name)
    }

    pub(super) fn get_multiplier_name(self) -> &'static str {
        match self {
            Self::Unsigned => "Multiply",
            Self::Signed => "MultiplySigned",
        }
    }
}
