//! The `--reset` option.

use clap::Args;

use crate::base::Name;
use crate::ir::Circuit;
use crate::verify::{ResetInput, UnknownResetError};

#[derive(Args)]
pub(super) struct ResetArgs {
    /// The circuits are reset through this input before they are used; NAME=0 for active low
    #[arg(id = "reset", long, value_name = "NAME[=0]", value_parser = parse_reset)]
    pub name_and_level: Option<(Name, bool)>,
}

impl ResetArgs {
    pub fn find_input(&self, circuit: &Circuit) -> Result<Option<ResetInput>, UnknownResetError> {
        let find_input =
            |(name, level): &(Name, bool)| ResetInput::from_name(circuit, name, *level);
        self.name_and_level.as_ref().map(find_input).transpose()
    }
}

/// Parses the name of a reset input, and its active level.
fn parse_reset(text: &str) -> Result<(Name, bool), String> {
    match text
        .split_once('=')
        .map_or((text, "1"), |(name, level)| (name, level.trim()))
    {
        (name, "1") => Ok((name.trim().into(), true)),
        (name, "0") => Ok((name.trim().into(), false)),
        (_, level) => Err(format!("the active level is `{level}`, but must be 0 or 1")),
    }
}
