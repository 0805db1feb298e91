//! The errors of transistor-level synthesis.

use crate::base::{Name, format_suggestion};
use crate::passes::mapping::IncompleteLibraryError;
use crate::rules::GrammarError;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TransistorError {
    #[error(transparent)]
    Grammar(#[from] GrammarError),
    #[error("the transistor rules are too few: {0}")]
    Cells(#[from] IncompleteLibraryError),
    #[error("no transistor rule implements {0}")]
    NoRule(Name),
    #[error("{0} has no transistors, because {1}")]
    Unsupported(Name, &'static str),
    #[error("rule `{0}` mixes transistors with logic other than Not")]
    MixedLogic(Name),
    #[error("there is no input `{name}`{}", format_suggestion(suggestion))]
    NoSuchInput {
        name: Name,
        suggestion: Option<Name>,
    },
}
