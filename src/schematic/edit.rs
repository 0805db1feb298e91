//! Every change to a project. Each is one step to undo, and leaves every wire legal.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Refusal;
use super::{
    BitRange, Bounds, Form, InputPin, OutputPin, Part, PartId, Placed, Project, Selection, Sheet,
    Site, Spot, Swap, Symbols,
};
use crate::base::Name;
use crate::elaboration::{BlockCatalog, Design, Parameter, Point, Route, RouteStyle, WireExpr};

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// A new part, with its top left corner at a point.
    Add(Form, Point),
    Move(BTreeSet<PartId>, Point),
    Rotate(BTreeSet<PartId>),
    Flip(BTreeSet<PartId>),
    LayOut,
    MoveSegment {
        wire: InputPin,
        segment: usize,
        to: Point,
    },
    /// Draws these connections as labels, or routes them afresh.
    Restyle(BTreeSet<InputPin>, RouteStyle),
    Connect(OutputPin, InputPin),
    /// Puts two outputs on one net.
    Merge(OutputPin, OutputPin),
    SetBits(InputPin, Option<BitRange>),
    /// Feeds an input as a line would: from a net, some of its bits, a constant or nothing.
    SetInput(InputPin, WireExpr),
    SetEach(InputPin, bool),
    Delete(Selection),
    /// Renames a port, or the net on one output of any other part.
    Rename(OutputPin, Name),
    /// Changes what a part is. Wires stay on the pins that it still has.
    SetForm(PartId, Form),
    /// [`Self::SetForm`] for several parts at once.
    Replace(BTreeSet<PartId>, Form),
    SetInputCount(PartId, usize),
    /// Two ports trade places in the order of the pins. Uses of the block keep their connections.
    SwapPorts(PartId, PartId),
    /// Adds what [`Project::copy`] gave, with its top left corner at a point.
    Paste(Arc<Design>, Point),
    MakeBlock(BTreeSet<PartId>, Name),
    SetHeader {
        name: Name,
        about: String,
        parameters: Vec<Parameter>,
    },
    /// Takes this design's top as the sheet's logic. Parts that drive the same nets as before stay where they are.
    Rewrite(Arc<Design>),
    Swap(Arc<Swap>),
    Lock(BTreeSet<PartId>),
    Unlock(BTreeSet<PartId>),
}

impl Edit {
    /// What the Undo menu calls it.
    pub fn name(&self) -> String {
        match self {
            Self::Add(form, _) => return format!("Add {}", form.type_name()),
            Self::SetForm(_, form) => return format!("Change {}", form.type_name()),
            Self::Swap(swap) => &swap.name,
            Self::Lock(_) => "Lock",
            Self::Unlock(_) => "Unlock",
            Self::Move(..) => "Move",
            Self::Rotate(_) => "Rotate",
            Self::Flip(_) => "Flip",
            Self::LayOut => "Lay Out",
            Self::MoveSegment { .. } => "Move Wire",
            Self::Restyle(..) => "Redraw Wire",
            Self::Connect(..) | Self::Merge(..) => "Connect",
            Self::SetBits(..) => "Tap Bits",
            Self::SetInput(..) => "Set Input",
            Self::Replace(..) => "Replace",
            Self::SetEach(..) => "Share Input",
            Self::Delete(_) => "Delete",
            Self::Rename(..) => "Rename",
            Self::SetInputCount(..) => "Change Inputs",
            Self::SwapPorts(..) => "Reorder Ports",
            Self::Paste(..) => "Paste",
            Self::MakeBlock(..) => "Make Block",
            Self::SetHeader { .. } => "Change Sheet",
            Self::Rewrite(_) => "Use Result",
        }
        .into()
    }

    /// Roughly how much logic it brings with it.
    pub fn added_lines(&self) -> usize {
        if let Self::Swap(swap) = self {
            return swap.lines.len();
        }
        let (Self::Paste(design, _) | Self::Rewrite(design)) = self else {
            return 0;
        };
        design
            .blocks
            .iter()
            .chain([&design.top])
            .map(|definition| definition.body.len())
            .sum()
    }

    /// Whether it changes only the drawing.
    pub fn is_geometric(&self) -> bool {
        matches!(
            self,
            Self::Move(..)
                | Self::Rotate(_)
                | Self::Flip(_)
                | Self::LayOut
                | Self::MoveSegment { .. }
                | Self::Restyle(..)
        )
    }
}

impl Project {
    /// The project after an edit to one sheet, and the parts that the edit made.
    pub fn edited(
        &self,
        site: &Site,
        edit: &Edit,
        libraries: &Arc<BlockCatalog>,
    ) -> Result<(Self, Vec<PartId>), Refusal> {
        let (mut next, before) = (
            self.clone(),
            self.sheet(site.sheet).ok_or_else(Refusal::gone)?,
        );
        let mut sheet = (**before).clone();
        let made = match edit {
            Edit::Paste(clip, at) => next.paste(&mut sheet, clip, *at, libraries),
            Edit::MakeBlock(parts, name) => {
                vec![next.make_block(&mut sheet, site, parts, name, libraries)?]
            }
            Edit::Swap(swap) => next.swap(&mut sheet, swap, libraries)?,
            Edit::Rewrite(design) => {
                sheet = next.rewritten(&sheet, design, libraries);
                Vec::new()
            }
            Edit::SetHeader { name, .. } if name != before.name() => {
                self.check_block_name(
                    name,
                    (site.sheet != super::SheetId::TOP).then_some(libraries),
                )?;
                sheet.apply(edit, libraries)?
            }
            Edit::SwapPorts(..) if site.sheet != super::SheetId::TOP => {
                self.check_uses_are_drawn(before.name())?;
                sheet.apply(edit, libraries)?
            }
            _ => sheet.apply(edit, &self.signatures(libraries))?,
        };
        sheet.keep_port_names();
        next.sheets[site.sheet.0] = Arc::new(sheet);
        let mut touched = next.update_uses(
            site.sheet,
            before,
            matches!(edit, Edit::Rewrite(_) | Edit::SwapPorts(..)),
        );
        touched.insert(site.sheet.0);
        let catalog = next.signatures(libraries);
        touched
            .into_iter()
            .for_each(|index| Arc::make_mut(&mut next.sheets[index]).route(&catalog));
        Ok((next, made))
    }
}

impl Sheet {
    fn apply(&mut self, edit: &Edit, catalog: &BlockCatalog) -> Result<Vec<PartId>, Refusal> {
        let done = match edit {
            Edit::Add(form, at) => {
                let mut part = Part::fresh(form.clone(), catalog, &mut self.names());
                part.placement.position = at.clamp_to_grid();
                return Ok(vec![self.add(part)]);
            }
            Edit::Move(parts, by) => self.shift(parts, *by),
            Edit::Rotate(parts) => self.reorient(parts, catalog, Turn::Clockwise),
            Edit::Flip(parts) => self.reorient(parts, catalog, Turn::Mirror),
            Edit::LayOut => {
                self.lay_out(catalog);
                Some(())
            }
            Edit::MoveSegment { wire, segment, to } => {
                self.move_segment(*wire, *segment, to.clamp_to_grid())
            }
            Edit::Restyle(wires, style) => wires.iter().try_for_each(|pin| {
                self.input_mut(*pin).map(|it| {
                    it.route = Route {
                        style: *style,
                        path: Vec::new(),
                    }
                })
            }),
            Edit::Connect(from, to) => self.connect(*from, *to),
            Edit::Merge(a, b) => Some(self.merge(*a, *b)?),
            Edit::SetBits(pin, bits) => self.input_mut(*pin).map(|input| input.bits = bits.clone()),
            Edit::SetInput(pin, wire) => Some(self.set_input(*pin, wire)?),
            Edit::Replace(parts, form) => parts
                .iter()
                .try_for_each(|id| self.set_form(*id, form, catalog)),
            Edit::SetEach(pin, each) => self.input_mut(*pin).map(|input| input.each = *each),
            Edit::Delete(selection) => self.delete(selection),
            Edit::Rename(pin, name) => Some(self.rename(*pin, name)?),
            Edit::SetForm(id, form) => self.set_form(*id, form, catalog),
            Edit::SetInputCount(id, count) => self
                .part_mut(*id)
                .map(|it| it.inputs.resize_with(*count, Default::default)),
            Edit::SwapPorts(a, b) => self.swap(*a, *b),
            Edit::SetHeader {
                name,
                about,
                parameters,
            } => {
                let header = Arc::make_mut(&mut self.header);
                (header.name, header.about, header.parameters) =
                    (name.clone(), about.clone(), parameters.clone());
                Some(())
            }
            Edit::Lock(parts) | Edit::Unlock(parts) => {
                self.lock(parts, matches!(edit, Edit::Lock(_)))
            }
            Edit::Paste(..) | Edit::MakeBlock(..) | Edit::Rewrite(_) | Edit::Swap(_) => {
                unreachable!("these change the whole project")
            }
        };
        done.map(|()| Vec::new()).ok_or_else(Refusal::gone)
    }

    /// Wires with both ends among the parts move with them.
    pub(super) fn shift(&mut self, parts: &BTreeSet<PartId>, by: Point) -> Option<()> {
        let nets = self.nets();
        let moves = |net: &Name| {
            nets[net]
                .drivers
                .first()
                .is_some_and(|driver| parts.contains(&driver.0))
        };
        for id in parts {
            let part = self.part_mut(*id)?;
            part.placement.position = (part.placement.position + by).clamp_to_grid();
            let carried = part
                .inputs
                .iter_mut()
                .filter(|input| input.net().is_some_and(moves));
            carried
                .flat_map(|input| &mut input.route.path)
                .for_each(|point| *point = *point + by);
        }
        Some(())
    }

    /// Turns or mirrors parts as one group, about its middle.
    fn reorient(
        &mut self,
        parts: &BTreeSet<PartId>,
        catalog: &BlockCatalog,
        turn: Turn,
    ) -> Option<()> {
        let mut symbols = Symbols::new(catalog);
        let placed = |id: &PartId| {
            self.part(*id).map(|it| Placed {
                symbol: symbols.of(it),
                placement: it.placement,
            })
        };
        let placed: Vec<Placed> = parts.iter().map(placed).collect::<Option<_>>()?;
        let Bounds { min, max } = placed.iter().map(Placed::bounds).collect();
        let [min, max] = [min, max].map(Spot::nearest_point);
        // Rounding toward zero makes two turns cancel, so four of them come home.
        let excess = ((max.x - min.x) - (max.y - min.y)) / 2;
        for (id, placed) in parts.iter().zip(placed) {
            let (near, far) = (
                placed.placement.position - min,
                max - placed.placement.position - placed.size(),
            );
            let part = self.part_mut(*id)?;
            let it = &mut part.placement;
            match turn {
                Turn::Clockwise => {
                    (it.position, it.quarter_turns) = (
                        min + Point::new(excess + far.y, near.x - excess),
                        (it.quarter_turns + 1) % 4,
                    )
                }
                Turn::Mirror => {
                    (it.position.x, it.quarter_turns, it.is_flipped) =
                        (min.x + far.x, (4 - it.quarter_turns) % 4, !it.is_flipped)
                }
            }
        }
        Some(())
    }
}

#[derive(Clone, Copy)]
enum Turn {
    Clockwise,
    Mirror,
}
