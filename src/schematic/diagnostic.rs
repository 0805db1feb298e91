//! A problem in a drawn sheet, with the objects to highlight.

use super::{InputPin, PartId};
use crate::base::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub severity: Severity,
    /// Names the object and the cause.
    pub message: String,
    pub remedy: String,
    pub parts: Vec<PartId>,
    pub pins: Vec<InputPin>,
    pub nets: Vec<Name>,
}

/// Either kind keeps a circuit from being simulated or implemented.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Unfinished,
}
