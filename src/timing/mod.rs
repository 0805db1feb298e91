//! Area and static timing of mapped circuits.

mod goal;
mod quality;

pub use goal::{Objective, OptimizationGoal};
pub use quality::QualityOfResults;
