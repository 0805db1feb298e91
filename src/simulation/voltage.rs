//! The signal values of switch-level simulation, and their propagation through a transistor.

use std::fmt;

use crate::ir::SwitchEdge;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voltage {
    Full(bool),
    /// One threshold drop from the rail: a 1 driven only through NMOS transistors, or a 0 only through PMOS ones.
    Degraded(bool),
    Floating,
    /// Driven to both values with equal strength, or through a transistor whose gate value is unknown.
    Conflict,
}

impl Voltage {
    pub fn to_bool(self) -> Option<bool> {
        match self {
            Self::Full(value) | Self::Degraded(value) => Some(value),
            Self::Floating | Self::Conflict => None,
        }
    }
}

impl fmt::Display for Voltage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full(value) => write!(f, "{}", u8::from(*value)),
            Self::Degraded(value) => write!(f, "weak {}", u8::from(*value)),
            Self::Floating => f.write_str("floating"),
            Self::Conflict => f.write_str("conflict"),
        }
    }
}

/// A set of logic values, as a mask in which bit 0 represents the value 0 and bit 1 the value 1.
type ValueSet = u8;

const NO_VALUES: ValueSet = 0b00;
const ONLY_ZERO: ValueSet = 0b01;
const ONLY_ONE: ValueSet = 0b10;
const BOTH_VALUES: ValueSet = 0b11;

/// The state of an edge that is not known to be off.
#[derive(Clone, Copy)]
pub(super) enum Conduction {
    /// The value on the transistor's gate is unknown.
    Possible,
    Definite,
}

/// The values that drive a net.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct DriveState {
    /// The values that arrive through a path that may conduct.
    possible_values: ValueSet,
    /// The values that arrive through a path that definitely conducts.
    definite_values: ValueSet,
    /// The definite values that arrive without a threshold drop.
    full_swing_values: ValueSet,
    /// Whether stronger paths have determined the value. Weaker paths can then only restore it to full swing.
    is_resolved: bool,
}

impl DriveState {
    /// Returns the state of an ideal driver of `value`, which is `None` if unknown.
    pub fn from_ideal_driver(value: Option<bool>) -> Self {
        let (possible_values, definite_values) = match value {
            Some(false) => (ONLY_ZERO, ONLY_ZERO),
            Some(true) => (ONLY_ONE, ONLY_ONE),
            None => (BOTH_VALUES, NO_VALUES),
        };
        Self {
            possible_values,
            definite_values,
            full_swing_values: definite_values,
            is_resolved: true,
        }
    }

    /// Adds the values that arrive through `edge` from a terminal in the state `driver`. Returns true on a change.
    pub fn merge_through_edge(
        &mut self,
        driver: Self,
        edge: &SwitchEdge,
        conduction: Conduction,
    ) -> bool {
        let definite_mask = match conduction {
            Conduction::Possible => NO_VALUES,
            Conduction::Definite => BOTH_VALUES,
        };
        let full_swing_mask =
            u8::from(edge.passes_full_swing(false)) | u8::from(edge.passes_full_swing(true)) << 1;

        let previous = *self;
        if !self.is_resolved {
            self.possible_values |= driver.possible_values;
            self.definite_values |= driver.definite_values & definite_mask;
        }
        self.full_swing_values |=
            driver.full_swing_values & definite_mask & full_swing_mask & self.definite_values;
        *self != previous
    }

    /// Ends the propagation at one strength: a net with a definite value accepts no new value from weaker paths.
    pub fn resolve_if_driven(&mut self) {
        self.is_resolved = self.definite_values != NO_VALUES;
    }

    pub fn to_voltage(self) -> Voltage {
        let value = match self.possible_values {
            NO_VALUES => return Voltage::Floating,
            ONLY_ZERO => false,
            ONLY_ONE => true,
            _ => return Voltage::Conflict,
        };
        if self.full_swing_values == self.possible_values {
            Voltage::Full(value)
        } else if self.definite_values == self.possible_values {
            Voltage::Degraded(value)
        } else {
            Voltage::Conflict
        }
    }
}
