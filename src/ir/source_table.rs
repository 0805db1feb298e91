//! The side table that tells for each block from which source line, and which module instance, it comes.
//!
//! The instances are recorded here because inlining dissolves modules, and a module on a cycle is inlined at once.

use std::hash::{Hash, Hasher};

use crate::base::Name;

/// All tables are equal and hash alike, because circuits are cache keys, and the same logic on other lines is the same
/// circuit. They are not stored in files.
#[derive(Clone, Debug, Default)]
pub(super) struct SourceTable {
    /// One entry for each block, or none if no reader recorded them.
    pub blocks: Vec<BlockSource>,
    pub instances: Vec<InstanceRecord>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BlockSource {
    /// A global line (see [`SourceMap`](crate::base::SourceMap)), or 0 if it is unknown.
    pub line: u32,
    /// The index of the innermost inlined instance that contains the block or, for a module, of its own instance.
    pub instance: Option<u32>,
}

#[derive(Clone, Debug)]
pub(super) struct InstanceRecord {
    pub parent: Option<u32>,
    pub name: Name,
    pub module: Name,
}

/// An instance of a module in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceInstance {
    /// The hierarchical name, such as `core.alu`. It is empty for the top module.
    pub path: Name,
    pub module: Name,
}

impl PartialEq for SourceTable {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for SourceTable {}

impl Hash for SourceTable {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
