//! Word-level passes: rule-based rewriting, top-down refinement, architecture selection and plan reuse.

mod adder_trees;
mod analogy;
mod architecture_selection;
mod area_bounds;
mod equivalent_blocks;
mod reassociation;
mod refine;
mod role_conditions;
mod word_rewriting;

pub(crate) use adder_trees::MERGE_RULE_NAME;
pub use analogy::{
    DecisionGraph, ReuseReport, SizeSweep, SizeSweepParams, SolutionSource, SolvedSubgoal,
    recognize_idioms, recognize_modules, sweep_sizes,
};
pub(crate) use analogy::{find_analogous_rewrite, list_manual_subgoals, retain_manual_steps};
pub use architecture_selection::{SelectionParams, select_architectures};
pub use equivalent_blocks::find_equivalent_blocks;
pub use refine::Refiner;
pub(crate) use refine::compute_register_area;
pub use word_rewriting::WordRewriter;
