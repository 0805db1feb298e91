//! The truth-maintenance status of a rule or macrorule.

use crate::base::Name;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum RuleStatus {
    #[default]
    Active,
    Retracted,
    /// The rule depends on a retracted rule, or on a rule or block type that is not loaded.
    Unsupported,
    /// Re-analysis derived the rule from the listed rules. Analysis no longer uses it. Synthesis still does, because
    /// it combines steps that need not be profitable individually.
    Replaced(Vec<Name>),
}

impl RuleStatus {
    pub fn is_active(&self) -> bool {
        matches!(self, Self::Active | Self::Replaced(_))
    }
}
