//! What surrounds the canvas. Each panel reads the app and emits actions.

pub mod bars;
pub mod inspector;
pub mod palette;
pub mod problems;
pub mod start;
pub mod tabs;
pub mod waves;
