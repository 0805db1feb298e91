//! The bit-level part of the flow: logic optimization, technology mapping and resubstitution on mapped cells.

mod annealing;
mod normal_effort;
mod pipeline;
mod steps;

pub(super) use steps::{MappedAig, OptimizationScript};
