//! Errors from loading libraries and from instantiating their rules.

use crate::base::{Name, format_suggestion};
use crate::elaboration::ElaborateError;
use crate::verify::Counterexample;

/// An error in a library, with the rule or block type that causes it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum GrammarError {
    #[error("library {library}: there is already a block type `{name}`")]
    DuplicateBlockType { library: Name, name: Name },
    #[error(
        "library {library}: rule `{rule}` implements `{block}`, but there is no such block type{}",
        format_suggestion(suggestion)
    )]
    UnknownBlockType {
        library: Name,
        rule: Name,
        block: Name,
        suggestion: Option<Name>,
    },
    #[error(
        "library {library}: rule `{rule}` needs either `implements`, or else its own ports and a `left` side"
    )]
    InvalidSides { library: Name, rule: Name },
    #[error("library {library}: {error}")]
    Elaborate {
        library: Name,
        error: ElaborateError,
    },
    #[error("library {library}: rule `{rule}` is false{at}: {counterexample}")]
    Refuted {
        library: Name,
        rule: Name,
        at: String,
        counterexample: Box<Counterexample>,
    },
    #[error("library {library}: rule `{rule}` recurses without end")]
    InfiniteRecursion { library: Name, rule: Name },
    /// Not a defect of a library: the owner of the [`LoadTriggers`](super::LoadTriggers) must load the triggered
    /// entries and restart the job.
    #[error("the circuit may use rules that are not loaded yet")]
    RulesNotLoaded,
}

impl GrammarError {
    /// The names of the library and of the rule or block type that has the error.
    pub fn get_location(&self) -> Option<(&Name, &Name)> {
        match self {
            Self::DuplicateBlockType { library, name } => Some((library, name)),
            Self::Elaborate { library, error } => Some((library, &error.definition)),
            Self::UnknownBlockType { library, rule, .. }
            | Self::InvalidSides { library, rule }
            | Self::Refuted { library, rule, .. }
            | Self::InfiniteRecursion { library, rule } => Some((library, rule)),
            Self::RulesNotLoaded => None,
        }
    }
}
