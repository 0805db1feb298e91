//! Elaboration errors, with messages for the author of the definition.

use std::fmt;

use super::definition::Definition;
use super::syntax::BodyStatement;
use crate::base::{Name, format_suggestion};
use crate::expression::EvalError;
use crate::ir::{CircuitError, MAX_DEPTH, MAX_WIDTH, Pin};

/// An elaboration error with its location: the definition and, if known, the body statement.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct ElaborateError {
    pub definition: Name,
    pub line: Option<Box<BodyStatement>>,
    pub cause: Box<ElaborateErrorKind>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ElaborateErrorKind {
    #[error(transparent)]
    Eval(#[from] EvalError),
    #[error(transparent)]
    Circuit(#[from] CircuitError),
    #[error("there is no block type `{name}`{}", format_suggestion(suggestion))]
    NoSuchBlock {
        name: Name,
        suggestion: Option<Name>,
    },
    #[error("there is no net `{name}`{}", format_suggestion(suggestion))]
    NoSuchNet {
        name: Name,
        suggestion: Option<Name>,
    },
    #[error("{block} has no parameter `{name}`{}", format_suggestion(suggestion))]
    NoSuchParameter {
        block: Name,
        name: Name,
        suggestion: Option<Name>,
    },
    #[error("{block} needs a value for `{name}`")]
    MissingParameter { block: Name, name: Name },
    #[error("{block} needs `{condition}`")]
    GuardFailed { block: Name, condition: String },
    #[error("{block} takes {} inputs ({}), not {given}", pins.len(), pins.join(", "))]
    InputCount {
        block: Name,
        pins: Vec<Name>,
        given: usize,
    },
    #[error("input `{}` of {block} is {} bits wide, but gets {given}", pin.name, pin.width)]
    InputWidth { block: Name, pin: Pin, given: usize },
    #[error("there are {outputs} outputs here, but {targets} names for them")]
    OutputCount { outputs: usize, targets: usize },
    #[error("`{net}` is {width} bits wide, but gets {given}")]
    NetWidth {
        net: Name,
        width: usize,
        given: usize,
    },
    #[error("{width} bits cannot be dealt out among {count} copies")]
    IndivisibleWidth { width: usize, count: usize },
    #[error("[{high}:{low}] is outside `{net}`, which is {width} bits wide")]
    SliceOutOfRange {
        net: Name,
        high: i64,
        low: i64,
        width: usize,
    },
    #[error("`{0}` is {1}, but a width or a count lies between 0 and {MAX_WIDTH}")]
    InvalidWidth(String, i64),
    #[error("the heights of a BitSum must be a list")]
    InvalidHeights,
    #[error("{0} needs one speed for each output, and every shaft is one bit wide")]
    InvalidSpeeds(Name),
    #[error("an input is not connected")]
    UnconnectedInput,
    #[error("the name `{0}` is used twice")]
    DuplicateName(Name),
    #[error("the clock `{0}` is not a one-bit input")]
    InvalidClock(Name),
    #[error("`ranges` gives {width} indices for `{port}`, but there is no such port of that width")]
    InvalidRange { port: Name, width: usize },
    #[error("as a list, `{parameter}` needs {width} items that are each 0 or 1")]
    InvalidBitList { parameter: Name, width: usize },
    #[error("feedback hides the width of `{0}`; write `{0}: width = ...`")]
    UninferredWidth(Name),
    #[error("{0} recurses without end, or more than {MAX_DEPTH} deep")]
    RecursionLimit(Name),
    /// An error in the definition of a block that the statement calls.
    #[error(transparent)]
    Nested(ElaborateError),
}

impl ElaborateError {
    pub(crate) fn new(
        definition: &Definition,
        statement: Option<&BodyStatement>,
        cause: ElaborateErrorKind,
    ) -> Self {
        Self {
            definition: definition.name.clone(),
            line: statement.cloned().map(Box::new),
            cause: Box::new(cause),
        }
    }
}

impl fmt::Display for ElaborateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.line {
            Some(statement) => write!(f, "in {}, \"{statement}\": {}", self.definition, self.cause),
            None => write!(f, "in {}: {}", self.definition, self.cause),
        }
    }
}

impl ElaborateErrorKind {
    /// Wraps the `error` of a called block. Only the innermost location is kept, and none for a recursion or size
    /// limit, so that a deep hierarchy gives a short message.
    pub(super) fn from_nested(error: ElaborateError) -> Self {
        match *error.cause {
            Self::Nested(_) | Self::RecursionLimit(_) | Self::Circuit(CircuitError::TooLarge) => {
                *error.cause
            }
            _ => Self::Nested(error),
        }
    }
}
