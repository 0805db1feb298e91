//! The parameters of technology mapping.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MappingParams {
    /// The delay constraint at the outputs. If it is infeasible, the minimum delay is used instead.
    /// With `None`, only area is minimized.
    pub required_time: Option<f64>,
    /// `required_time` is raised to at least this multiple of the minimum delay.
    pub delay_relaxation: f32,
    /// The maximum number of rounds of exact area recovery.
    pub exact_area_rounds: usize,
    /// Seeds the annealing of two-output cells.
    pub seed: u64,
}

impl MappingParams {
    /// A fast, unconstrained mapping for comparing candidates by area.
    pub const AREA_ESTIMATE: Self = Self {
        required_time: None,
        delay_relaxation: 1.0,
        exact_area_rounds: 1,
        seed: 0,
    };
}
