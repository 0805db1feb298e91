//! Moving logic between sheets and designs: copy, paste, and taking over an engine's result.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Feed, Form, PartId, Project, Sheet, SheetId};
use crate::base::Name;
use crate::elaboration::{BlockCatalog, Definition, Design, Point};

impl Project {
    /// Some parts as a design of their own, with the wires among them and the block types that they use.
    pub fn copy(&self, sheet: SheetId, parts: &BTreeSet<PartId>) -> Design {
        let source = &self.sheets[sheet.0];
        let mut clip = Sheet::named(source.name().clone());
        parts
            .iter()
            .filter_map(|id| source.part(*id))
            .for_each(|part| _ = clip.add(part.clone()));
        let left_behind = source
            .parts()
            .filter(|(id, _)| !parts.contains(id))
            .flat_map(|(_, part)| &part.outputs);
        clip.disconnect_readers(left_behind);
        clip.keep_port_names();
        Design::new(clip.definition(), self.blocks_used_by(&clip))
    }

    /// The design's own block types that a sheet needs, at any depth.
    pub(super) fn blocks_used_by(&self, sheet: &Sheet) -> Vec<Definition> {
        let (mut used, mut waiting) = (BTreeSet::new(), vec![sheet]);
        while let Some(sheet) = waiting.pop() {
            let blocks = sheet
                .parts()
                .filter_map(|(_, part)| self.block(part.form.type_name()));
            waiting.extend(
                blocks
                    .filter(|id| used.insert(id.0))
                    .map(|id| &*self.sheets[id.0]),
            );
        }
        used.into_iter()
            .map(|index| self.sheets[index].definition())
            .collect()
    }

    /// Adds a design's block types, and returns its top with the names that they have here.
    fn adopt(&mut self, design: &Design, libraries: &Arc<BlockCatalog>) -> Definition {
        let mut design = design.clone();
        let is_same = |id: SheetId, block: &Definition| {
            Definition {
                drawing: block.drawing.clone(),
                ..self.sheets[id.0].definition()
            } == *block
        };
        let clashes = design.blocks.iter().filter(|block| {
            self.block(&block.name)
                .is_some_and(|id| !is_same(id, block))
        });
        let taken = self
            .sheets
            .iter()
            .map(|sheet| sheet.name())
            .chain(design.blocks.iter().map(|block| &block.name));
        let mut names = super::sheet::Names::new(taken.cloned());
        for (old, new) in clashes
            .map(|block| (block.name.clone(), names.first_of(&[&block.name])))
            .collect_vec()
        {
            for definition in design.blocks.iter_mut().chain([&mut design.top]) {
                super::hierarchy::rename_calls(definition, &old, &new);
            }
            design
                .blocks
                .iter_mut()
                .filter(|block| block.name == old)
                .for_each(|block| block.name = new.clone());
        }
        design
            .blocks
            .retain(|block| self.block(&block.name).is_none());
        let catalog = self
            .signatures(libraries)
            .with_blocks(design.blocks.iter().cloned());
        self.sheets.extend(
            design
                .blocks
                .iter()
                .map(|block| Arc::new(Sheet::open(block, &catalog, &[]))),
        );
        design.top
    }

    pub(super) fn paste(
        &mut self,
        sheet: &mut Sheet,
        clip: &Design,
        at: Point,
        libraries: &Arc<BlockCatalog>,
    ) -> Vec<PartId> {
        let top = self.adopt(clip, libraries);
        let mut clip = Sheet::open(&top, &self.signatures(libraries), &[]);
        let corner = super::Bounds::around(clip.parts().map(|(_, part)| part.placement.position))
            .min
            .nearest_point();
        clip.shift(&clip.ids().into_iter().collect(), at - corner);
        let own_names: FxHashSet<&Name> = clip
            .parts()
            .flat_map(|(_, part)| &part.outputs)
            .filter(|it| it.has_own_name())
            .map(|it| &it.net)
            .collect();
        let ports: FxHashSet<Name> = clip.output_ports().map(|(_, port)| port.name).collect();
        let (mut names, mut renamed) = (sheet.names(), FxHashMap::default());
        let mut rename = |name: &mut Name| {
            let is_kept = own_names.contains(name) || ports.contains(name);
            let fresh = || {
                if is_kept {
                    names.first_of(&[name])
                } else {
                    names.numbered()
                }
            };
            *name = renamed.entry(name.clone()).or_insert_with(fresh).clone();
        };
        let paste = |(_, part): (PartId, &super::Part)| {
            let mut part = part.clone();
            part.outputs
                .iter_mut()
                .for_each(|output| rename(&mut output.net));
            for input in &mut part.inputs {
                if let Feed::Net(net) = &mut input.feed {
                    rename(net);
                }
            }
            if let Form::Output(port) = &mut part.form {
                rename(&mut port.name);
            }
            sheet.add(part)
        };
        clip.parts().map(paste).collect()
    }

    pub(super) fn rewritten(
        &mut self,
        sheet: &Sheet,
        design: &Design,
        libraries: &Arc<BlockCatalog>,
    ) -> Sheet {
        let Definition {
            name,
            about,
            drawing,
            ..
        } = sheet.definition();
        let top = Definition {
            name,
            about,
            drawing,
            ..self.adopt(design, libraries)
        };
        Sheet::open(&top, &self.signatures(libraries), &[])
    }

    /// Some parts as a design to look at, with a port for each net that crosses their border.
    pub fn isolate(
        &self,
        site: &super::Site,
        parts: &BTreeSet<PartId>,
        libraries: &Arc<BlockCatalog>,
    ) -> Design {
        let inner = self.enclose(site, parts, &self.signatures(libraries));
        Design::new(
            Definition {
                drawing: Default::default(),
                ..inner.definition()
            },
            self.blocks_used_by(&inner),
        )
    }
}
