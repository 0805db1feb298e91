//! The error type of the Verilog reader, which tells bad input from constructs that only Yosys reads.

use crate::base::FormatError;
use crate::ir::CircuitError;

/// Why the reader stopped.
#[derive(Debug)]
pub(super) enum Stop {
    Error(FormatError),
    /// An error whose text lists global lines.
    Circuit(CircuitError),
    /// The text exceeds a limit that holds on every route.
    Limit(FormatError),
    /// At a construct that only Yosys reads, which the cause names.
    Beyond(FormatError),
}

pub(super) type Result<T> = std::result::Result<T, Stop>;

impl Stop {
    pub(super) fn new_error(cause: impl ToString) -> Self {
        Self::Error(FormatError::new(cause))
    }

    pub(super) fn beyond(construct: impl ToString) -> Self {
        Self::Beyond(FormatError::new(construct))
    }

    pub(super) fn new_limit(cause: impl ToString) -> Self {
        Self::Limit(FormatError::new(cause))
    }

    pub(super) fn or_at(self, line: u32) -> Self {
        match self {
            Self::Error(error) => Self::Error(error.or_at(line)),
            Self::Beyond(error) => Self::Beyond(error.or_at(line)),
            Self::Limit(error) => Self::Limit(error.or_at(line)),
            Self::Circuit(_) => self,
        }
    }
}

impl From<CircuitError> for Stop {
    fn from(error: CircuitError) -> Self {
        match error.get_line() {
            Some(_) => Self::Circuit(error),
            None => Self::Error(error.into()),
        }
    }
}

pub(super) fn create_lost_width_error(net: &str, line: Option<u32>) -> FormatError {
    FormatError {
        line,
        cause: format!(
            "`{net}` is not declared, so it is an implicit net of one bit, and a wider value is lost through it"
        ),
    }
}
