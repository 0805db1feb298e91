//! The result of an equivalence check: proved, refuted with a counterexample, or undecided.

use std::fmt;

use itertools::Itertools;
use num_bigint::BigUint;

use super::verified::{Assumption, Verified};
use crate::base::Name;
use crate::ir::{Circuit, Pin};

/// The answer that a user gets. `T` is what was proved, `R` is the evidence of a refutation, and `U`
/// describes what remains undecided.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict<T = (), R = Counterexample, U = ()> {
    Proved(Verified<T>),
    Refuted(R),
    /// Neither a proof nor a counterexample was found within the budget, or before the job stopped.
    Undecided(U),
}

/// An input sequence on which two circuits differ, in terms of the first circuit's ports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    pub inputs: Vec<Pin>,
    /// The value of each input bit in each clock cycle since power-up. The outputs differ in the
    /// last cycle.
    pub cycles: Vec<Vec<bool>>,
    /// Whether each entry of `cycles` is one change of the inputs, clocks included, and not a clock cycle.
    pub is_event_based: bool,
    /// The power-up value of each register of the second circuit that has no initial value.
    pub power_up: Vec<(Name, bool)>,
    /// The name of an output bit that differs.
    pub output: Name,
    /// The description of an electrical violation, if that is what refutes the equivalence.
    /// `output` then names the net that has the violation.
    pub violation: Option<Box<str>>,
}

impl<T, R, U> Verdict<T, R, U> {
    pub fn is_proved(&self) -> bool {
        matches!(self, Self::Proved(_))
    }

    pub fn is_undecided(&self) -> bool {
        matches!(self, Self::Undecided(_))
    }

    pub fn as_proof(&self) -> Option<&Verified<T>> {
        match self {
            Self::Proved(proof) => Some(proof),
            Self::Refuted(_) | Self::Undecided(_) => None,
        }
    }

    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Proved(proof) => proof.get_verdict(),
            Self::Refuted(_) => "refuted",
            Self::Undecided(_) => "undecided",
        }
    }
}

impl Verdict {
    /// The verdict for a finished proof that relied on `assumptions`.
    pub(super) fn from_assumptions(assumptions: impl IntoIterator<Item = Assumption>) -> Self {
        Self::Proved(Verified::new((), assumptions.into_iter().collect()))
    }

    /// Adds `assumptions` to a proof. Any other verdict is returned unchanged.
    pub(super) fn with_assumptions(
        self,
        assumptions: impl IntoIterator<Item = Assumption>,
    ) -> Self {
        match self {
            Self::Proved(proof) => Self::Proved(proof.with_assumptions(assumptions)),
            Self::Refuted(_) | Self::Undecided(()) => self,
        }
    }
}

impl Counterexample {
    /// `output_index` is the position of the differing bit among the output bits of `circuit`.
    pub(crate) fn new(circuit: &Circuit, cycles: Vec<Vec<bool>>, output_index: usize) -> Self {
        let inputs = circuit
            .iter_inputs()
            .map(|net| Pin::new(net.name.clone(), net.width()))
            .collect();
        let (output, _) = circuit
            .iter_outputs()
            .flat_map(|net| net.iter_named_bits())
            .nth(output_index)
            .expect("output_index is below the output bit count");
        Self {
            inputs,
            cycles,
            output,
            violation: None,
            is_event_based: false,
            power_up: Vec::new(),
        }
    }

    /// Iterates over the input ports with their values in `cycle`, least significant bit first.
    pub fn iter_input_values(&self, cycle: usize) -> impl Iterator<Item = (&Name, &[bool])> {
        self.inputs
            .iter()
            .map(|pin| &pin.name)
            .zip(Pin::split_values(&self.inputs, &self.cycles[cycle]))
    }
}

/// Formats a single bit as `0` or `1`, and a wider word in hexadecimal.
pub fn format_word(bits: &[bool]) -> String {
    let digits: Vec<u8> = bits.iter().map(|bit| u8::from(*bit)).collect();
    let number = BigUint::from_radix_le(&digits, 2).unwrap_or_default();
    if bits.len() == 1 {
        number.to_string()
    } else {
        format!("{number:#x}")
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_inputs = |cycle| {
            self.iter_input_values(cycle)
                .map(|(name, bits)| format!("{name} = {}", format_word(bits)))
                .join(", ")
        };

        if let Some(violation) = &self.violation {
            write!(f, "{violation}")?;
            for cycle in 0..self.cycles.len() {
                write!(f, " when {}", format_inputs(cycle))?;
            }
            return Ok(());
        }
        if self.cycles.len() == 1 {
            write!(f, "`{}` differs when {}", self.output, format_inputs(0))?;
        } else {
            let steps = if self.is_event_based {
                "input changes"
            } else {
                "cycles"
            };
            write!(f, "`{}` differs in the last of these {steps}:", self.output)?;
            for cycle in 0..self.cycles.len() {
                write!(f, "\n  {cycle}: {}", format_inputs(cycle))?;
            }
        }
        if !self.power_up.is_empty() {
            let set_registers = self
                .power_up
                .iter()
                .filter(|(_, value)| *value)
                .map(|(name, _)| name);
            write!(
                f,
                "\nThe second circuit starts with its uninitialized registers at 0"
            )?;
            if set_registers.clone().next().is_some() {
                write!(f, ", except for {}", set_registers.format(", "))?;
            }
            write!(f, ".")?;
        }
        Ok(())
    }
}
