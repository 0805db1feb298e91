//! Reads derivation files of every format version.

mod migration;
mod version_1;

use super::ron;
use crate::base::FormatError;
use crate::verify::Derivation;

/// Parses a derivation, and migrates one of version 1. The result still has to be checked.
pub fn parse_derivation(text: &str) -> Result<Derivation, FormatError> {
    // Each attempt stops at a `version` that is not its own, which Akin writes first.
    let current_error = match ron::parse(text) {
        Ok(derivation) => return Ok(derivation),
        Err(error) => error,
    };
    match ron::parse(text) {
        Ok(stored) => migration::migrate_derivation(stored),
        Err(error) if matches!(ron::field(text, "version"), Ok(Some("1"))) => Err(error),
        Err(_) => Err(current_error),
    }
}
