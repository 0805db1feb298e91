//! Records the source of each block in the side table of its circuit, and looks it up.

use compact_str::format_compact;

use super::bit::BlockId;
use super::builder::CircuitBuilder;
use super::circuit::Circuit;
use super::source_table::{BlockSource, InstanceRecord, SourceInstance, SourceTable};
use crate::base::Name;

impl Circuit {
    /// Returns the global line of the source text that `block` comes from, if the reader recorded it.
    pub fn get_block_line(&self, block: BlockId) -> Option<u32> {
        let line = self.source_table.blocks.get(block.index())?.line;
        (line > 0).then_some(line)
    }

    /// Returns the instance that `block` comes from or, if it is a module, that it is. Paths start below this circuit.
    pub fn get_source_instance(&self, block: BlockId) -> SourceInstance {
        let table = &self.source_table;
        let get_record = |index: Option<u32>| Some(&table.instances[index? as usize]);
        let source = table.blocks.get(block.index()).copied().unwrap_or_default();
        let Some(innermost) = get_record(source.instance) else {
            return SourceInstance {
                path: Name::default(),
                module: self.name().clone(),
            };
        };
        let mut path = innermost.name.clone();
        let mut record = innermost;
        while let Some(parent) = get_record(record.parent) {
            path = format_compact!("{}.{path}", parent.name);
            record = parent;
        }
        SourceInstance {
            path,
            module: innermost.module.clone(),
        }
    }

    /// Gives each block the line and instance of the block of `earlier` that `origins` names for it.
    pub fn with_sources_of(mut self, earlier: &Self, origins: &[Option<BlockId>]) -> Self {
        let sources = &earlier.source_table.blocks;
        let get_source = |origin: &Option<BlockId>| {
            let source = origin.and_then(|block| sources.get(block.index()));
            source.copied().unwrap_or_default()
        };
        self.source_table = SourceTable {
            blocks: origins.iter().map(get_source).collect(),
            instances: earlier.source_table.instances.clone(),
        };
        self
    }
}

impl CircuitBuilder {
    /// Makes the circuit remember the line and the instance of each block. Copies of it do so too.
    pub fn keep_lines(&mut self) {
        self.keeps_lines = true;
    }

    /// Records that the most recently added block is the instance `name` of the source's `module`.
    pub fn mark_last_block_as_instance(&mut self, name: &str, module: &str) {
        if let Some(source) = self.block_sources.last_mut().filter(|_| self.keeps_lines) {
            let parent = source.instance.replace(self.instances.len() as u32);
            self.instances.push(InstanceRecord {
                parent,
                name: name.into(),
                module: module.into(),
            });
        }
    }

    /// Adds the instances of `circuit` below the current instance. Returns a function that gives the source, in this
    /// builder, for a copy of each block of `circuit`. What `circuit` does not record is inherited.
    pub(super) fn import_sources<'a>(
        &mut self,
        circuit: &'a Circuit,
    ) -> impl Fn(BlockId) -> BlockSource + use<'a> {
        let outer = self.current_source;
        let table = Some(&circuit.source_table).filter(|_| self.keeps_lines);
        let offset = self.instances.len() as u32;
        let map_instance =
            move |index: Option<u32>| index.map(|index| index + offset).or(outer.instance);
        for record in table.into_iter().flat_map(|table| &table.instances) {
            self.instances.push(InstanceRecord {
                parent: map_instance(record.parent),
                ..record.clone()
            });
        }
        move |block| match table.and_then(|table| table.blocks.get(block.index())) {
            Some(source) => BlockSource {
                line: if source.line > 0 {
                    source.line
                } else {
                    outer.line
                },
                instance: map_instance(source.instance),
            },
            None => outer,
        }
    }
}
