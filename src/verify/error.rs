//! The errors with which the checker rejects a derivation.

use super::verdict::Counterexample;
use crate::base::{JobControl, Name};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CheckError {
    #[error("rule `{rule}` is false here: {counterexample}")]
    Refuted {
        rule: Name,
        counterexample: Box<Counterexample>,
    },
    #[error("rule `{0}` could be neither proved nor refuted here")]
    Undecided(Name),
    #[error("the check was stopped before its end")]
    Stopped,
    #[error("{0}")]
    Invalid(String),
}

/// Returns [`CheckError::Invalid`] with the text from `format_message` unless `condition` holds.
pub(super) fn ensure_valid(
    condition: bool,
    format_message: impl FnOnce() -> String,
) -> Result<(), CheckError> {
    if condition {
        Ok(())
    } else {
        Err(CheckError::Invalid(format_message()))
    }
}

/// Returns [`CheckError::Stopped`] if `control` has stopped.
pub(super) fn ensure_running(control: &JobControl) -> Result<(), CheckError> {
    if control.should_stop() {
        Err(CheckError::Stopped)
    } else {
        Ok(())
    }
}
