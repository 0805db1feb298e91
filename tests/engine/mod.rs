//! Tests of the engine, through the library API and through the command line.

mod cancellation;
mod command_line;
pub mod common;
mod derivations;
mod design;
mod documentation;
mod failed_learning;
mod fault_injection;
mod fuzzing;
mod learning;
mod libraries;
mod manual_steps;
mod netlists;
mod optimize;
mod portfolio;
mod random;
mod refinement;
mod registers;
mod regressions;
mod rule_direction;
mod serde_schema;
pub(crate) mod shell;
mod stored_choices;
mod stored_names;
mod verdicts;
mod version_1;
mod workspace_files;
