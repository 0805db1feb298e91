//! What a proof about circuits with state may assume of their environment.

use crate::base::{Name, find_nearest_name, format_suggestion};
use crate::ir::Circuit;

/// What the ports of the compared circuits are connected to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ProofScope {
    /// The environment, which applies the asynchronous resets before use.
    #[default]
    WholeCircuit,
    /// Arbitrary nets of a larger circuit. No reset is known to be applied.
    RuleInstance,
    /// As for whole circuits, but the switch-level prover has already reduced their clocking to cycles.
    SwitchLevel,
}

/// An input through which a circuit is reset before it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResetInput {
    /// Its position among the input bits of the specification.
    pub(super) index: usize,
    pub(super) active_level: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the first circuit has no one-bit input `{name}` to be its reset{}",
    format_suggestion(suggestion)
)]
pub struct UnknownResetError {
    name: Name,
    suggestion: Option<Name>,
}

impl ResetInput {
    /// Finds the input bit of `specification` called `name`, which resets it while at `active_level`.
    pub fn from_name(
        specification: &Circuit,
        name: &str,
        active_level: bool,
    ) -> Result<Self, UnknownResetError> {
        let names: Vec<Name> = specification
            .iter_inputs()
            .flat_map(|net| net.iter_named_bits())
            .map(|(name, _)| name)
            .collect();
        match names.iter().position(|candidate| candidate == name) {
            Some(index) => Ok(Self {
                index,
                active_level,
            }),
            None => Err(UnknownResetError {
                name: name.into(),
                suggestion: find_nearest_name(name, names.iter().map(Name::as_str)).map(Name::new),
            }),
        }
    }

    /// Returns the same input in `extended`, which is `original` with further inputs before the others.
    pub fn rebase_on(self, original: &Circuit, extended: &Circuit) -> Self {
        let offset = extended.iter_input_bits().len() - original.iter_input_bits().len();
        Self {
            index: self.index + offset,
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProofConditions {
    pub scope: ProofScope,
    pub reset: Option<ResetInput>,
    /// Whether registers with no initial value start at 0. The verdict then says so, if there are any.
    pub assumes_zero_start: bool,
}

impl ProofConditions {
    pub fn from_reset(reset: Option<ResetInput>) -> Self {
        Self {
            reset,
            ..Self::default()
        }
    }
}
