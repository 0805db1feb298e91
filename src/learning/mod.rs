//! Learns rules from precedents, by Hall's Learning by Failing to Explain: isolates the differences between two equivalent
//! circuits that the known rules cannot derive, generalizes them and stores them as rules. Also learns macrorules from
//! the plans of finished designs, as Argo does.

mod analysis;
mod correspondence;
mod explain;
mod generalize;
mod isolate;
mod isomorphism;
mod learned_rule;
mod learner;
mod plan_learning;
mod region;
mod transistors;

pub use analysis::{DifferingRegion, LearnError, Precedent, PrecedentAnalysis};
pub use explain::ExplanationStep;
pub use learned_rule::LearnedRule;
pub use learner::{Learner, LibraryChanges};
pub use plan_learning::{LearnedPlans, learn_design_macrorules, learn_from_derivation};
