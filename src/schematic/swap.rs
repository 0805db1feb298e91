//! Putting other logic in the place of some parts, and locking parts so that nothing does.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{BlockUse, Bounds, Feed, Form, Part, PartId, Placed, Project, Refusal, Sheet, Site};
use crate::base::Name;
use crate::elaboration::{BlockCatalog, BodyStatement, Definition, Design, Point};
use crate::expression::{Expr, Scope};
use crate::ir::DONT_TOUCH_PARAMETER;

/// The room that is left around a group of new parts, in grid steps.
const MARGIN: i32 = 4;

/// Lines to put in the place of some parts. They read and drive the sheet's own nets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Swap {
    /// What the Undo menu calls it.
    pub name: String,
    pub parts: BTreeSet<PartId>,
    pub lines: Vec<BodyStatement>,
    /// Block types that the lines need, and the design lacks.
    pub blocks: Vec<Definition>,
    /// Conditions on the sheet's parameters that the lines need.
    pub guards: Vec<Expr>,
    /// Those that only the parts needed.
    pub spent_guards: Vec<Expr>,
    /// The `let` names that were made for the parts. They go unless something else reads them.
    pub spent_lets: Vec<Name>,
}

impl Part {
    pub fn is_locked(&self) -> bool {
        matches!(&self.form, Form::Block(block) if block.is_locked())
    }
}

impl BlockUse {
    fn is_locked(&self) -> bool {
        self.parameters
            .iter()
            .any(|(name, value)| name == DONT_TOUCH_PARAMETER && *value != Expr::Int(0))
    }
}

impl Swap {
    /// A region that [`Project::region`] gave for these parts, with the lines in their place.
    pub fn applied_to(&self, region: &Design) -> Design {
        let lets = region
            .top
            .body
            .iter()
            .filter(|line| matches!(line, BodyStatement::Let(..)));
        let top = Definition {
            body: lets.chain(&self.lines).cloned().collect(),
            ..region.top.clone()
        };
        Design::new(
            top,
            region.blocks.iter().chain(&self.blocks).cloned().collect(),
        )
    }
}

impl Project {
    /// Some parts as a design, with all of this one's block types. Its outputs are the nets that the rest of the sheet
    /// reads, or else all that nothing reads.
    pub fn region(
        &self,
        site: &Site,
        parts: &BTreeSet<PartId>,
        libraries: &Arc<BlockCatalog>,
    ) -> Design {
        let mut inner = self.enclose(site, parts, &self.signatures(libraries));
        let nets = self.sheets[site.sheet.0].nets();
        let (unread, read): (Vec<_>, Vec<_>) = inner
            .output_ports()
            .partition(|(_, port)| nets[&port.name].readers.is_empty());
        unread
            .into_iter()
            .filter(|_| !read.is_empty())
            .for_each(|(id, _)| _ = inner.remove(id));
        Design::new(
            inner.definition_with_named_nets(),
            self.sheets[1..].iter().map(|it| it.definition()).collect(),
        )
    }

    pub(super) fn swap(
        &mut self,
        sheet: &mut Sheet,
        swap: &Swap,
        libraries: &Arc<BlockCatalog>,
    ) -> Result<Vec<PartId>, Refusal> {
        let catalog = self
            .signatures(libraries)
            .with_blocks(swap.blocks.iter().cloned());
        self.sheets.extend(
            swap.blocks
                .iter()
                .map(|block| Arc::new(Sheet::open(block, &catalog, &[]))),
        );
        let geometry = sheet.geometry(&catalog);
        let bounds = swap
            .parts
            .iter()
            .map(|id| geometry.get(id).map(Placed::bounds))
            .collect::<Option<Bounds>>();
        let bounds = bounds.ok_or_else(Refusal::gone)?;
        let (mut group, _) = Sheet::read(
            &Definition {
                body: swap.lines.clone(),
                ..Definition::default()
            },
            &Scope::default(),
        );
        group.rename_anonymous_nets(sheet);
        swap.parts.iter().for_each(|id| _ = sheet.remove(*id));
        group.lay_out(&catalog);
        sheet.make_room(&mut group, bounds, &catalog);
        let made = group
            .parts()
            .map(|(_, part)| sheet.add(part.clone()))
            .collect();
        sheet.lets.append(&mut group.lets);
        sheet.drop_unread_lets(&swap.spent_lets);
        let guard = &mut Arc::make_mut(&mut sheet.header).guard;
        guard.retain(|condition| !swap.spent_guards.contains(condition));
        guard.extend(swap.guards.iter().cloned());
        Ok(made)
    }
}

impl Sheet {
    pub(super) fn lock(&mut self, parts: &BTreeSet<PartId>, is_locked: bool) -> Option<()> {
        for id in parts {
            if let Form::Block(block) = &mut self.part_mut(*id)?.form {
                block
                    .parameters
                    .retain(|(name, _)| name != DONT_TOUCH_PARAMETER);
                block
                    .parameters
                    .extend(is_locked.then(|| (DONT_TOUCH_PARAMETER.into(), Expr::Int(1))));
            }
        }
        Some(())
    }

    /// Gives the nets that the lines left unnamed names which `other` does not have.
    fn rename_anonymous_nets(&mut self, other: &Self) {
        let ports = other.output_ports().map(|(_, port)| port.name);
        let mut names = super::sheet::Names::new(
            other
                .nets()
                .into_keys()
                .chain(ports)
                .chain(self.nets().into_keys()),
        );
        for pins in self.nets().into_values() {
            let Some(driver) = pins
                .drivers
                .first()
                .filter(|pin| self[pin.0].outputs[pin.1].anonymous)
            else {
                continue;
            };
            let name = names.numbered();
            pins.readers.iter().for_each(|pin| {
                self.input_mut(*pin).expect("listed").feed = Feed::Net(name.clone())
            });
            self.part_mut(driver.0).expect("listed").outputs[driver.1].net = name;
        }
    }

    /// Moves `group` to where `gap` starts, and what is in its way to the right.
    fn make_room(&mut self, group: &mut Self, gap: Bounds, catalog: &BlockCatalog) {
        let needed: Bounds = group
            .geometry(catalog)
            .values()
            .map(Placed::bounds)
            .collect();
        if needed.is_nothing() {
            return;
        }
        let (size, middle) = (needed.size().nearest_point(), gap.center().nearest_point());
        let corner = Point::new(gap.min.nearest_point().x, middle.y - size.y / 2);
        group.shift(
            &group.ids().into_iter().collect(),
            corner - needed.min.nearest_point(),
        );
        let room = Bounds::around([corner, corner + size]).grown(1.0);
        let others = self
            .geometry(catalog)
            .into_iter()
            .map(|(id, placed)| (id, placed.bounds()))
            .collect_vec();
        // What the gap fed must stay to the right of the group, even if it is not in its way.
        let is_displaced = |bounds: &Bounds| bounds.intersects(room) || bounds.min.x >= gap.max.x;
        let displaced = others.iter().filter(|(_, bounds)| is_displaced(bounds));
        let Some(edge) = displaced
            .map(|(_, bounds)| bounds.min.nearest_point().x)
            .min()
        else {
            return;
        };
        let moved = others.iter().filter(|(_, bounds)| {
            is_displaced(bounds) || bounds.min.nearest_point().x >= edge.max(corner.x)
        });
        if edge <= corner.x + size.x {
            self.shift(
                &moved.map(|(id, _)| *id).collect(),
                Point::new(corner.x + size.x + MARGIN - edge, 0),
            );
        }
    }

    fn drop_unread_lets(&mut self, spent: &[Name]) {
        for name in spent.iter().rev() {
            let is_own =
                |line: &BodyStatement| matches!(line, BodyStatement::Let(own, _) if own == name);
            let mut read = FxHashSet::default();
            let Definition { body, cases, .. } = self.definition();
            for mut line in body
                .into_iter()
                .chain(cases.into_iter().flat_map(|case| case.body))
                .filter(|it| !is_own(it))
            {
                line.substitute_names(&mut |name| {
                    Expr::Name(read.replace(name.clone()).unwrap_or_else(|| name.clone()))
                });
            }
            self.lets
                .retain(|line| !is_own(line) || read.contains(name));
        }
    }
}
