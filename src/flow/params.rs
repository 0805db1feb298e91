//! The user's options for a synthesis job.

use crate::timing::{Objective, OptimizationGoal};
use crate::verify::PowerUpInput;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SynthesisParams {
    pub objective: Objective,
    /// The limit on the critical path's delay, in the cell library's unit.
    pub max_delay: Option<f64>,
    pub effort: Effort,
    pub seed: u64,
    pub initial_values: InitialValuePolicy,
}

/// What becomes of the initial values that no reset gives, if the cells cannot hold them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InitialValuePolicy {
    #[default]
    Refuse,
    Ignore,
    /// This input resets the registers to them.
    Reset(PowerUpInput),
}

impl InitialValuePolicy {
    pub fn get_reset_input(self) -> Option<PowerUpInput> {
        match self {
            Self::Reset(input) => Some(input),
            Self::Refuse | Self::Ignore => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Low,
    #[default]
    Normal,
    High,
}

/// The kind of element that the result is built from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SynthesisTarget {
    #[default]
    Cells,
    Transistors,
}

impl SynthesisParams {
    pub fn get_goal(&self) -> OptimizationGoal {
        OptimizationGoal {
            objective: self.objective,
            max_delay: self.max_delay,
        }
    }
}
