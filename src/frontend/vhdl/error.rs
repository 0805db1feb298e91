//! The errors of Akin's own VHDL reader, which decide whether GHDL gets the design.

use std::fmt::Display;

use crate::base::FormatError;
use crate::ir::CircuitError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// No reader could build the design.
    Invalid,
    /// The text appears to be wrong. It may be legal under a rule that this reader lacks, so GHDL decides if it is
    /// installed.
    Doubtful,
    /// The cause names a construct that only GHDL reads.
    Unsupported,
}

#[derive(Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub error: FormatError,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(kind: ErrorKind, cause: impl ToString) -> Self {
        let error = FormatError::new(cause);
        Self { kind, error }
    }

    /// Sets the line number to `line`, unless the error already has one.
    pub fn or_at(self, line: u32) -> Self {
        let error = self.error.or_at(line);
        Self { error, ..self }
    }
}

impl From<CircuitError> for Error {
    fn from(error: CircuitError) -> Self {
        let kind = match error {
            CircuitError::NoDriver { .. } | CircuitError::TooLarge => ErrorKind::Invalid,
            CircuitError::MultipleDrivers { .. } => ErrorKind::Doubtful,
            CircuitError::Loop { .. } => ErrorKind::Unsupported,
        };
        let mut error = FormatError::from(error);
        if kind == ErrorKind::Unsupported {
            error.cause = format!("the latch or {}", error.cause);
        }
        Self { kind, error }
    }
}

/// Fails with [`ErrorKind::Doubtful`].
pub fn fail_as_doubtful<T>(cause: impl ToString) -> Result<T> {
    Err(Error::new(ErrorKind::Doubtful, cause))
}

/// Fails with [`ErrorKind::Unsupported`].
pub fn unsupported<T>(construct: impl Display) -> Result<T> {
    let construct = format!("{:.120}", construct.to_string());
    Err(Error::new(ErrorKind::Unsupported, construct))
}
