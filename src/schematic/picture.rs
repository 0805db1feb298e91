//! Which parts of a drawing stand for which blocks of a circuit.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Form, MAX_DRAWN_BLOCKS, PartId, Project, Scene, Sheet, drawable};
use crate::elaboration::{BlockCatalog, BodyStatement, Design, Repetition};
use crate::ir::{BlockId, Circuit};

/// A drawing of a circuit that knows where each block is.
pub struct Picture {
    pub sheet: Arc<Sheet>,
    pub scene: Scene,
    /// Whether the circuit is so large that it is drawn as one block.
    pub is_closed: bool,
    /// By block. One that no design can name, such as a truth table, is drawn as several gates.
    parts: Vec<Vec<PartId>>,
}

impl Picture {
    pub fn of(circuit: &Circuit, libraries: &Arc<BlockCatalog>) -> Self {
        let design = drawable(circuit, libraries, Repetition::Unfolded).design;
        let is_closed = circuit.block_count() > MAX_DRAWN_BLOCKS;
        let (project, scene) = Project::sketched(&design, libraries);
        let sheet = project.sheets[0].clone();
        let parts = if is_closed {
            Vec::new()
        } else {
            sheet.parts_of_lines(&design, circuit.block_count())
        };
        Self {
            sheet,
            scene,
            is_closed,
            parts,
        }
    }

    pub fn parts_of(&self, block: BlockId) -> &[PartId] {
        self.parts.get(block.index()).map_or(&[], Vec::as_slice)
    }
}

impl Sheet {
    /// The block parts of each of the first lines of a design. A described circuit has a line for each block, in order.
    fn parts_of_lines(&self, design: &Design, count: usize) -> Vec<Vec<PartId>> {
        let nets = self.nets();
        let driver = |net: &_| Some(nets.get(net)?.drivers.first()?.0);
        let parts_of = |line: &BodyStatement| {
            let BodyStatement::Assign(targets, _) = line else {
                return Vec::new();
            };
            let (mut parts, mut waiting) = (
                Vec::new(),
                Vec::from_iter(driver(&super::read::line_key(targets))),
            );
            while let Some(id) = waiting.pop() {
                parts.extend(matches!(self[id].form, Form::Block(_)).then_some(id));
                let drivers = self[id].read_nets().filter_map(driver);
                waiting
                    .extend(drivers.filter(|inner| {
                        self[*inner].outputs.iter().all(|output| output.anonymous)
                    }));
            }
            parts
        };
        design.top.body.iter().take(count).map(parts_of).collect()
    }

    /// The part that each block came from, where `circuit` was elaborated from this sheet.
    pub fn parts_of_blocks(&self, circuit: &Circuit) -> FxHashMap<BlockId, PartId> {
        let blocks = self
            .parts()
            .filter(|(_, part)| matches!(part.form, Form::Block(_)));
        let drivers: FxHashMap<_, _> = blocks
            .flat_map(|(id, part)| part.outputs.iter().map(move |output| (&output.net, id)))
            .collect();
        let nets = circuit.labels().iter().chain(circuit.iter_outputs());
        let driven = nets.filter_map(|net| Some((&net.bits, *drivers.get(&net.name)?)));
        let blocks = driven.flat_map(|(bits, part)| {
            bits.iter()
                .filter_map(move |bit| Some((circuit.get_driver(*bit)?.id, part)))
        });
        blocks.dedup().collect()
    }
}
