//! The optimization goal, and the order that it puts on results.

/// The delay objective minimizes `area * delay ^ DELAY_EXPONENT`, so 1 % of delay is worth 2 % of area. Minimizing
/// delay alone would double the area for the last few percent.
const DELAY_EXPONENT: f64 = 2.0;
/// A delay may exceed its limit by this much, which covers the rounding of a sum of cell delays.
const DELAY_TOLERANCE: f64 = 1e-6;
/// Ranks are integers, so that rounding noise decides no comparison. These are the steps per unit of each term.
const VIOLATION_RESOLUTION: f64 = 200.0;
const AREA_RESOLUTION: f64 = 1000.0;
const LOG_COST_RESOLUTION: f64 = 1e6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Objective {
    /// Minimum area.
    #[default]
    Area,
    /// Minimum delay, as long as 1 % less delay costs under 2 % more area.
    Delay,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct OptimizationGoal {
    pub objective: Objective,
    /// The limit on the critical path's delay, in the cell library's unit.
    pub max_delay: Option<f64>,
}

impl OptimizationGoal {
    /// Returns the required time at the outputs: 0 for the delay objective, and `None` if only area matters.
    pub fn get_required_time(self) -> Option<f64> {
        match self.objective {
            Objective::Area => self.max_delay,
            Objective::Delay => Some(0.0),
        }
    }

    pub fn is_timing_driven(self) -> bool {
        self.get_required_time().is_some()
    }

    pub fn is_within_max_delay(self, delay: f64) -> bool {
        self.max_delay
            .is_none_or(|max_delay| delay <= max_delay + DELAY_TOLERANCE)
    }

    /// Returns a sort key, lowest for the best result: the violation of `max_delay`, and then the objective's cost.
    pub fn compute_rank(self, area: f64, delay: f64) -> (i64, i64) {
        let violation = self
            .max_delay
            .map_or(0.0, |max_delay| (delay - max_delay).max(0.0));
        let cost = match self.objective {
            Objective::Area => area * AREA_RESOLUTION,
            Objective::Delay => (area.ln() + DELAY_EXPONENT * delay.ln()) * LOG_COST_RESOLUTION,
        };
        (
            (violation * VIOLATION_RESOLUTION).round() as i64,
            cost.round() as i64,
        )
    }
}
