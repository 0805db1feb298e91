//! The format versions of RON files.

use std::ops::RangeInclusive;

use serde::{Deserialize, Deserializer};

/// The version of the libraries and problems that this release writes, and of each design that needs no later one.
pub const FORMAT_VERSION: u32 = 1;
/// The version of derivations, and of the designs that name a clock or give port ranges.
pub const LATEST_FORMAT_VERSION: u32 = 2;

/// Deserializes a file's `version` field, and rejects a version that this release does not know.
pub fn deserialize_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    deserialize_version_in(deserializer, FORMAT_VERSION..=LATEST_FORMAT_VERSION)
}

/// Like [`deserialize_version`], for a type that holds only the syntax of `VERSION`.
pub fn deserialize_exact_version<'de, const VERSION: u32, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<u32, D::Error> {
    deserialize_version_in(deserializer, VERSION..=VERSION)
}

fn deserialize_version_in<'de, D: Deserializer<'de>>(
    deserializer: D,
    versions: RangeInclusive<u32>,
) -> Result<u32, D::Error> {
    let version = u32::deserialize(deserializer)?;
    if versions.contains(&version) {
        return Ok(version);
    }
    Err(serde::de::Error::custom(format!(
        "the file has format version {version}, and this Akin reads up to version {LATEST_FORMAT_VERSION}; try a newer Akin"
    )))
}
