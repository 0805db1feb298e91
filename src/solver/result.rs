//! The three-valued result that all decision procedures share.

/// The result of a search for a counterexample to a property. `C` is the counterexample, or `()` if the caller reads
/// it from the solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SatResult<C = ()> {
    /// The query is unsatisfiable, so the property holds. For a miter, the two sides are equivalent.
    Unsat,
    /// The query has a satisfying assignment, which is a counterexample to the property.
    Sat(C),
    /// The budget was exhausted, or the job was stopped.
    Unknown,
}
