//! The type that marks a value as proved, with the assumptions of its proof.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Deref;

use itertools::Itertools;

use crate::base::format_count;

/// A condition that a proof relied on and did not check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumption {
    /// Each register with no stated initial value was taken to start at 0.
    ZeroInitialValues,
    /// The input that the user named as the reset was active for `cycle_count` cycles after power-up.
    ResetApplied { cycle_count: u8 },
    /// The inputs that drive asynchronous resets were active after power-up.
    AsynchronousResetApplied,
    /// The initial values of the source were removed, at the user's request.
    InitialValuesIgnored,
    /// Initial values were removed because the resets give the registers the same values.
    ResetGivesInitialValues,
    /// An input was made to reset registers that the source does not reset.
    AddedResetStaysInactive,
    /// The cells were not compared with a cell library.
    StoredCells,
    /// Two black boxes of one type were paired, and taken to give equal outputs on equal inputs.
    EquivalentBlackBoxes,
    /// Latches were compared cycle by cycle, or the second clock phase was taken as the complement
    /// of the first.
    TwoPhaseClock,
    /// Storage elements were compared as latches with zero delay, which ignores races.
    SettledInputs,
    /// A transistor circuit reads the complement of an input from its environment.
    ComplementedInputs,
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ZeroInitialValues => "registers with no initial value start at 0",
            Self::ResetApplied { cycle_count } => {
                let cycles = format_count(usize::from(*cycle_count), "clock cycle");
                return write!(f, "the reset input is active for {cycles} before use");
            }
            Self::AsynchronousResetApplied => "the asynchronous resets are applied before use",
            Self::InitialValuesIgnored => "the initial values of registers are ignored",
            Self::ResetGivesInitialValues => "the reset inputs are active at power-up while the clocks run, which gives the registers their initial values",
            Self::AddedResetStaysInactive => "the reset that replaces initial values is inactive afterwards",
            Self::StoredCells => "the cells are as the derivation defines them",
            Self::EquivalentBlackBoxes => "black boxes of the same type behave alike",
            Self::TwoPhaseClock => "latches run on two clock phases that never overlap",
            Self::SettledInputs => "signals settle before the next input or clock change",
            Self::ComplementedInputs => {
                "the environment supplies the complements of dual-rail inputs"
            }
        })
    }
}

/// A value that the checker has proved correct under [`Self::assumptions`].
///
/// Only [`crate::verify`] can construct one, and it gives no mutable access to the value:
///
/// ```compile_fail
/// let forged = akin::verify::Verified::new((), Default::default());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verified<T> {
    value: T,
    assumptions: BTreeSet<Assumption>,
}

impl<T> Verified<T> {
    pub(super) fn new(value: T, assumptions: BTreeSet<Assumption>) -> Self {
        Self { value, assumptions }
    }

    pub fn assumptions(&self) -> &BTreeSet<Assumption> {
        &self.assumptions
    }

    /// Returns the line that lists the assumptions for a user, or `None` if there are none.
    pub fn format_assumptions(&self) -> Option<String> {
        if self.assumptions.is_empty() {
            return None;
        }
        Some(format!("Assuming: {}.", self.assumptions.iter().join("; ")))
    }

    /// Adds `assumptions`, which can only weaken the claim.
    pub fn with_assumptions(mut self, assumptions: impl IntoIterator<Item = Assumption>) -> Self {
        self.assumptions.extend(assumptions);
        self
    }

    /// Returns the proof without its value.
    pub fn to_proof(&self) -> Verified<()> {
        Verified::new((), self.assumptions.clone())
    }

    /// Returns the value without its proof.
    pub fn into_value(self) -> T {
        self.value
    }

    /// Returns the verdict as JSON and running text spell it. No other code spells it.
    pub fn get_verdict(&self) -> &'static str {
        "proved"
    }

    /// Returns the verdict as it starts a sentence or a label.
    pub fn get_capitalized_verdict(&self) -> &'static str {
        "Proved"
    }
}

impl Verified<usize> {
    /// Returns the number of `proofs`, under the assumptions of all of them, or `None` if there are
    /// no proofs.
    pub fn from_proofs<'a>(proofs: impl IntoIterator<Item = &'a Verified<()>>) -> Option<Self> {
        let mut combined = Self::new(0, BTreeSet::new());
        for proof in proofs {
            combined.value += 1;
            combined.assumptions.extend(&proof.assumptions);
        }
        (combined.value > 0).then_some(combined)
    }
}

impl<T> Deref for Verified<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
