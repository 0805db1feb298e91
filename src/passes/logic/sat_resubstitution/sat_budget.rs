//! Adaptive SAT limits. The limits of a class of queries decay exponentially with the work spent on
//! undecided queries, so that the wasted work grows only with the size of the netlist.

use super::candidate::GainClass;
use super::circuit_sat::CircuitSatLimits;
use crate::solver::SatResult;

/// The limits that a budget fraction of 1 adds to [`MIN_LIMITS`]; bounds the time of one query.
const MAX_LIMITS: CircuitSatLimits = CircuitSatLimits {
    conflicts: 500,
    propagations: 200_000,
};
/// The limits of a query when its budget is exhausted, so that easy queries are still decided.
pub(super) const MIN_LIMITS: CircuitSatLimits = CircuitSatLimits {
    conflicts: 8,
    propagations: 400,
};
/// Added to the gate count in per-gate budgets, so that small netlists get a useful budget.
pub(super) const GATE_COUNT_OFFSET: usize = 1000;

/// Merges of equivalent gates get the largest budget, because one merge enables the next.
const EXACT_MERGE_PARAMS: SatBudgetParams = SatBudgetParams {
    max_fraction: 1.0,
    decay_work_per_gate: 100.0,
    success_credit: 5000.0,
};
/// For all other candidates that reduce the area.
const POSITIVE_GAIN_PARAMS: SatBudgetParams = SatBudgetParams {
    max_fraction: 0.15,
    decay_work_per_gate: 8.0,
    success_credit: 5000.0,
};
/// Candidates that only perturb the structure get the smallest budget.
const NO_GAIN_PARAMS: SatBudgetParams = SatBudgetParams {
    max_fraction: 0.03,
    decay_work_per_gate: 4.0,
    success_credit: 100.0,
};

/// The tuning of one class of queries; see the fields of [`SatBudget`].
struct SatBudgetParams {
    max_fraction: f32,
    decay_work_per_gate: f32,
    success_credit: f32,
}

/// The budget of one class of queries.
pub(super) struct SatBudget {
    /// The current fraction of [`MAX_LIMITS`].
    fraction: f32,
    min_fraction: f32,
    max_fraction: f32,
    /// The propagations in undecided queries that reduce `fraction` by a factor of e.
    decay_work: f32,
    /// The propagations in undecided queries that one proved candidate offsets.
    success_credit: f32,
}

impl SatBudget {
    /// `is_exact` says that the candidates of the class preserve the function of their root.
    pub fn new(
        gain_class: GainClass,
        is_exact: bool,
        gate_count: usize,
        min_fraction: f32,
    ) -> Self {
        let SatBudgetParams {
            max_fraction,
            decay_work_per_gate,
            success_credit,
        } = match gain_class {
            GainClass::Merge if is_exact => EXACT_MERGE_PARAMS,
            GainClass::Merge | GainClass::PositiveGain => POSITIVE_GAIN_PARAMS,
            GainClass::NoGain => NO_GAIN_PARAMS,
        };
        Self {
            fraction: max_fraction,
            min_fraction: min_fraction.min(max_fraction),
            max_fraction,
            decay_work: decay_work_per_gate * (gate_count + GATE_COUNT_OFFSET) as f32,
            success_credit,
        }
    }

    pub fn get_limits(&self) -> CircuitSatLimits {
        CircuitSatLimits {
            conflicts: MIN_LIMITS.conflicts + (MAX_LIMITS.conflicts as f32 * self.fraction) as u32,
            propagations: MIN_LIMITS.propagations
                + (MAX_LIMITS.propagations as f32 * self.fraction) as u64,
        }
    }

    /// Raises the budget after a decided query and lowers it after an undecided one.
    pub fn record_result(&mut self, result: SatResult, propagation_count: u64) {
        let work = propagation_count as f32;
        let credit = match result {
            SatResult::Unsat => self.success_credit + work / 2.0,
            SatResult::Sat(()) => work / 2.0,
            SatResult::Unknown => -work,
        };
        let scale = (credit / self.decay_work).exp();
        self.fraction = (self.fraction * scale).clamp(self.min_fraction, self.max_fraction);
    }
}
