//! The synthesis passes. Each proposes derivation stages, and none is trusted: [`crate::verify`] checks them.

pub mod datapath;
pub mod dont_care;
pub mod logic;
pub mod mapping;
pub mod recognition;
pub mod sequential;
pub mod transistor;
