//! Electrical violations: the conditions under which a transistor circuit has no logic semantics.

use std::fmt;

use crate::base::Name;
use crate::ir::{Circuit, Pin};
use crate::verify::verdict::{Counterexample, Verdict};

/// The most transistors in series between a supply rail or an input and any net. The switch model
/// ignores resistance, which a longer stack would make significant.
pub const MAX_SERIES_DEPTH: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViolationKind {
    Floating,
    Contention,
    DegradedLevel,
    SeriesDepthExceeded,
    SneakPath,
    Loop,
    Oscillation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElectricalViolation {
    pub kind: ViolationKind,
    pub net: Name,
    /// Values of the input bits that cause the violation in some state of the storage nodes. `None`
    /// if the violation is structural, and so independent of the inputs.
    pub inputs: Option<Vec<bool>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ElectricalError {
    #[error("{0}")]
    Violation(ElectricalViolation),
    #[error("a fault on `{0}` could be neither found nor ruled out")]
    Undecided(Name),
}

impl fmt::Display for ElectricalViolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ", self.net)?;
        match self.kind {
            ViolationKind::Floating => f.write_str("floats"),
            ViolationKind::Contention => {
                f.write_str("is driven to both 0 and 1 with equal strength")
            }
            ViolationKind::DegradedLevel => f.write_str("has a weak level that nothing restores"),
            ViolationKind::SeriesDepthExceeded => {
                write!(
                    f,
                    "is behind more than {MAX_SERIES_DEPTH} transistors in series"
                )
            }
            ViolationKind::SneakPath => {
                f.write_str("is not strongly driven, and a sneak path can disturb it")
            }
            ViolationKind::Loop => f.write_str("is on a loop that has no StorageNode"),
            ViolationKind::Oscillation => f.write_str("oscillates"),
        }
    }
}

impl ElectricalError {
    pub(super) fn new_unconditional(kind: ViolationKind, net: Name) -> Self {
        Self::Violation(ElectricalViolation {
            kind,
            net,
            inputs: None,
        })
    }

    /// Converts a violation in `circuit` to a refutation, and an undecided check to that verdict.
    pub(super) fn into_verdict(self, circuit: &Circuit) -> Verdict {
        let Self::Violation(violation) = self else {
            return Verdict::Undecided(());
        };
        Verdict::Refuted(Counterexample {
            is_event_based: false,
            power_up: Vec::new(),
            inputs: circuit
                .iter_inputs()
                .map(|net| Pin::new(net.name.clone(), net.width()))
                .collect(),
            cycles: violation.inputs.iter().cloned().collect(),
            output: violation.net.clone(),
            violation: Some(violation.to_string().into()),
        })
    }
}
