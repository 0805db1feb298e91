//! Reuse of earlier derivations: Hall's Analogical Design, with the macrorules of Argo (Acosta and Huhns, 1988).

mod best_rules;
mod decision_graph;
mod idioms;
mod manual_steps;
mod module_recognition;
mod replay;
mod retrieval;
mod size_sweep;

pub use decision_graph::DecisionGraph;
pub use idioms::recognize_idioms;
pub(crate) use manual_steps::{list_manual_subgoals, retain_manual_steps};
pub use module_recognition::recognize_modules;
pub(crate) use replay::find_analogous_rewrite;
pub(crate) use retrieval::PlanRetriever;
pub use retrieval::{ReuseReport, SolutionSource, SolvedSubgoal};
pub use size_sweep::{SizeSweep, SizeSweepParams, sweep_sizes};
