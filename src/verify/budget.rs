//! Effort limits for equivalence proofs.

/// The conflict limit of each SAT call. A proof that exceeds it is undecided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProofBudget(pub u32);

impl ProofBudget {
    /// For one rule at one width. A run proves many rule instances, so each must fail quickly.
    pub const RULE: Self = Self(30_000);
    /// For a comparison of two whole circuits, such as one that the user requests.
    pub const CHECK: Self = Self(500_000);
}
