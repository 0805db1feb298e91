//! Explanation-based learning (Acosta and Huhns, 1988): productions, plans, macrorules and truth maintenance.

mod abstraction_order;
mod compose;
mod explanation;
mod macrorule;
mod macrorule_learning;
mod plan;
mod problem;
mod production;
mod solve;
mod term;
mod term_evaluation;
mod truth_maintenance;
mod type_lattice;
mod unify;
mod working_memory;

pub use abstraction_order::{find_abstractions, find_refinements, sort_by_specificity};
pub use compose::compose_macrorule;
pub use explanation::ExplanationStructure;
pub use macrorule::{DESIGN_GOAL, DesignContext, Macrorule, NetlistPair};
pub use macrorule_learning::{LearnedMacrorule, MacroruleParams, MacroruleSet};
pub use plan::{Plan, PlanLink};
pub use problem::{FactDomain, Problem, ProblemError};
pub use production::{Antecedent, AntecedentKind, Production, ProductionError};
pub use solve::{Solution, SolveError};
pub use term::{Term, TermOperation};
pub use truth_maintenance::TruthMaintenance;
pub use type_lattice::{TypeError, TypeLattice};
pub use unify::Substitution;
pub use working_memory::{FactId, Firing, ProductionMatcher, WorkingMemory};
