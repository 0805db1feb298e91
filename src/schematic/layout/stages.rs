//! Lays out a sheet of transistors as stages from left to right. Each has its output on the middle line, its PMOS
//! network above that up to the supply, and its NMOS network below it down to ground.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::elaboration::{BlockCatalog, Placement, Point, RouteStyle};
use crate::ir::Channel;
use crate::schematic::device_symbols::{CHANNEL_X, DOT, GATE, SOURCE, TRANSISTOR_SIZE};
use crate::schematic::placed::{Geometry, input_tag, tag_length};
use crate::schematic::{Form, InputPin, Nets, PartId, Sheet};

/// From the middle line to the nearest transistors, and from one in series to the next.
const FIRST_ROW: i32 = 3;
const ROW_PITCH: i32 = 9;
/// Keeps a source that is not on a rail from looking as if it were.
const RAIL_CLEARANCE: i32 = 3;
const STAGE_GAP: i32 = 6;
const PORT_PITCH: i32 = 4;
/// Deeper networks are no circuit that anyone means, and start a new stage.
const MAX_DEPTH: i32 = 16;

struct Stages<'a> {
    sheet: &'a Sheet,
    catalog: &'a BlockCatalog,
    nets: Nets,
    geometry: Geometry,
    placements: FxHashMap<PartId, Placement>,
    /// The stage that each part is in.
    stages: FxHashMap<PartId, usize>,
    stage: usize,
    /// The transistors on a rail, and whether that is the one above. They move out to it at the end.
    on_rails: Vec<(PartId, bool)>,
    /// How far from the middle line those are, below and then above.
    to_rails: [i32; 2],
    column_pitch: i32,
}

impl Sheet {
    pub(crate) fn has_transistors(&self, catalog: &BlockCatalog) -> bool {
        self.parts()
            .any(|(_, part)| part.channel(catalog).is_some())
    }

    /// Places every part but the notes. Gates and sources that are far from their drivers get labels.
    pub(super) fn lay_out_stages(&mut self, catalog: &BlockCatalog) {
        let gates = self
            .parts()
            .filter(|(_, part)| part.channel(catalog).is_some());
        let label = gates
            .map(|(_, part)| tag_length(&input_tag(part, &part.inputs[GATE], false)))
            .max()
            .unwrap_or(0);
        let (placements, stages, on_rails, to_rails) = Default::default();
        let (nets, geometry, column_pitch) = (
            self.nets(),
            self.geometry(catalog),
            TRANSISTOR_SIZE.x + label.max(3) + 1,
        );
        let mut layout = Stages {
            sheet: self,
            catalog,
            nets,
            geometry,
            placements,
            stages,
            stage: 0,
            on_rails,
            to_rails,
            column_pitch,
        };
        layout.place_all();
        let labeled = self
            .inputs()
            .map(|(pin, _)| pin)
            .filter(|pin| layout.wants_label(*pin))
            .collect_vec();
        for (id, placement) in layout.placements {
            self.part_mut(id).expect("listed").placement = placement;
        }
        labeled
            .into_iter()
            .for_each(|pin| self.input_mut(pin).expect("listed").route.style = RouteStyle::Label);
    }
}

impl Stages<'_> {
    fn driver(&self, pin: InputPin) -> Option<PartId> {
        Some(
            self.nets
                .get(self.sheet.input(pin)?.net()?)?
                .drivers
                .first()?
                .0,
        )
    }

    fn drivers(&self, id: PartId) -> impl DoubleEndedIterator<Item = PartId> {
        (0..self.sheet[id].inputs.len()).filter_map(move |pin| self.driver(InputPin(id, pin)))
    }

    fn is_junction(&self, id: PartId) -> bool {
        self.sheet[id].is_junction(self.catalog)
    }

    /// Whether a device only leads on to junctions and sources, and so is drawn within their stage.
    fn is_inner(&self, id: PartId) -> bool {
        let part = &self.sheet[id];
        if part.channel(self.catalog).is_none() && !self.is_junction(id) {
            return false;
        }
        let readers = &self.nets[&part.outputs[0].net].readers;
        let is_joined = |pin: &InputPin| self.is_junction(pin.0);
        let is_source =
            |pin: &InputPin| pin.1 == SOURCE && self.sheet[pin.0].channel(self.catalog).is_some();
        let is_one_sided = || {
            matches!(
                self.drivers(id)
                    .map(|it| self.sheet[it].channel(self.catalog))
                    .all_equal_value(),
                Ok(Some(_))
            )
        };
        readers.iter().any(is_joined)
            || !readers.is_empty()
                && readers.iter().all(is_source)
                && (!self.is_junction(id) || is_one_sided())
    }

    /// Every part that is no port, each after those that it reads as far as loops allow.
    fn in_order(&self) -> Vec<PartId> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let outputs = self
            .sheet
            .output_ports()
            .map(|(id, _)| id)
            .chain(self.sheet.ids());
        let mut waiting = outputs.map(|id| (id, false)).collect_vec();
        waiting.reverse();
        while let Some((id, is_ready)) = waiting.pop() {
            if is_ready {
                order.extend(
                    (!self.sheet[id].form.is_port()
                        && !matches!(self.sheet[id].form, Form::Note(_)))
                    .then_some(id),
                );
            } else if seen.insert(id) {
                waiting.push((id, true));
                waiting.extend(self.drivers(id).rev().map(|driver| (driver, false)));
            }
        }
        order
    }

    fn put(&mut self, id: PartId, at: Point) {
        self.placements.insert(
            id,
            Placement {
                position: at,
                ..Placement::default()
            },
        );
        self.stages.insert(id, self.stage);
    }

    fn place_ports(&mut self, ports: Vec<PartId>, x: i32) -> i32 {
        let width = ports
            .iter()
            .map(|id| self.geometry[id].size().x)
            .max()
            .unwrap_or(0);
        let top = -1 - PORT_PITCH * (ports.len() as i32 - 1) / 2;
        ports
            .into_iter()
            .zip(0..)
            .for_each(|(id, row)| self.put(id, Point::new(x, top + row * PORT_PITCH)));
        x + width
    }

    fn place_all(&mut self) {
        let mut x = self.place_ports(self.sheet.input_ports().map(|(id, _)| id).collect(), 0);
        let (inner, outer): (Vec<_>, Vec<_>) = self
            .in_order()
            .into_iter()
            .partition(|id| self.is_inner(*id));
        for id in outer.into_iter().chain(inner) {
            if !self.placements.contains_key(&id) {
                self.stage += 1;
                x = self.place_stage(id, x + STAGE_GAP);
            }
        }
        self.stage += 1;
        self.place_ports(
            self.sheet.output_ports().map(|(id, _)| id).collect(),
            x + STAGE_GAP,
        );
        for &(id, is_above) in &self.on_rails {
            self.placements.get_mut(&id).expect("placed").position.y =
                top_at(self.to_rails[usize::from(is_above)], is_above);
        }
    }

    /// Returns where the stage ends.
    fn place_stage(&mut self, root: PartId, left: i32) -> i32 {
        let first = left + self.column_pitch - TRANSISTOR_SIZE.x - 1;
        if self.sheet[root].channel(self.catalog).is_none() && !self.is_junction(root) {
            let size = self.geometry[&root].size();
            let middle = self.geometry[&root]
                .symbol
                .outputs
                .first()
                .map_or(size.y / 2, |pin| pin.y);
            self.put(root, Point::new(first, -middle));
            return first + size.x;
        }
        // For each side, below and then above, where its next column is.
        let (mut next, mut dots, mut waiting) = ([first; 2], Vec::new(), vec![root]);
        while let Some(id) = waiting.pop() {
            if self.placements.contains_key(&id) || id != root && !self.is_inner(id) {
                continue;
            } else if let Some(channel) = self.sheet[id].channel(self.catalog) {
                let is_above = channel == Channel::P;
                next[usize::from(is_above)] =
                    self.place_branch(id, next[usize::from(is_above)], 0, is_above);
            } else {
                if id != root {
                    next = [next[0].max(next[1]); 2];
                    dots.push(next[0]);
                }
                self.put(id, Point::new(next[0] + CHANNEL_X, 0) - DOT);
                waiting.extend(self.drivers(id).rev());
            }
        }
        let last = (next[0].max(next[1]) - self.column_pitch).max(first);
        let dot = last
            + CHANNEL_X
            + if dots.iter().any(|x| *x >= last) {
                3
            } else {
                0
            };
        if self.is_junction(root) {
            self.put(root, Point::new(dot, 0) - DOT);
        }
        dot + 1
    }

    /// Places a transistor or a junction in a row, and all behind it further out. Returns the next free column.
    fn place_branch(&mut self, id: PartId, x: i32, row: i32, is_above: bool) -> i32 {
        let is_free = |own: &Self, id: &PartId| {
            !own.placements.contains_key(id) && own.is_inner(*id) && row < MAX_DEPTH
        };
        let Some(channel) = self.sheet[id].channel(self.catalog) else {
            let from_middle = FIRST_ROW + row * ROW_PITCH - 2;
            self.put(
                id,
                Point::new(
                    x + CHANNEL_X,
                    if is_above { -from_middle } else { from_middle },
                ) - DOT,
            );
            let branches = self.drivers(id).collect_vec().into_iter();
            return branches.fold(x, |x, it| {
                if is_free(self, &it) {
                    self.place_branch(it, x, row, is_above)
                } else {
                    x
                }
            });
        };
        let near = FIRST_ROW + row * ROW_PITCH;
        self.put(id, Point::new(x, top_at(near, is_above)));
        if (channel == Channel::P) != is_above {
            let placement = self.placements.get_mut(&id).expect("placed");
            (placement.quarter_turns, placement.is_flipped) = (2, true);
        }
        let (is_on_rail, to_rail) = (
            self.sheet[id].constant_on(SOURCE) == Some(is_above),
            &mut self.to_rails[usize::from(is_above)],
        );
        *to_rail = (*to_rail).max(near + if is_on_rail { 0 } else { RAIL_CLEARANCE });
        self.on_rails.extend(is_on_rail.then_some((id, is_above)));
        let behind = self
            .driver(InputPin(id, SOURCE))
            .filter(|it| is_free(self, it));
        behind
            .map_or(x, |it| self.place_branch(it, x, row + 1, is_above))
            .max(x + self.column_pitch)
    }

    fn wants_label(&self, pin: InputPin) -> bool {
        let stages = self
            .driver(pin)
            .and_then(|driver| Some((*self.stages.get(&driver)?, *self.stages.get(&pin.0)?)));
        let (Some((from, to)), part) = (stages, &self.sheet[pin.0]) else {
            return false;
        };
        let x = |id: &PartId| self.placements[id].position.x;
        let is_first = || {
            self.stages
                .iter()
                .filter(|(_, stage)| **stage == to)
                .all(|(other, _)| x(other) >= x(&pin.0))
        };
        match part.channel(self.catalog) {
            Some(_) if pin.1 == GATE => !(from > 0 && from + 1 == to && is_first()),
            Some(_) => from != to,
            None => !self.is_junction(pin.0) && from + 1 != to,
        }
    }
}

/// The top of a transistor whose near end is this far from the middle line.
fn top_at(near: i32, is_above: bool) -> i32 {
    if is_above {
        -near - TRANSISTOR_SIZE.y
    } else {
        near
    }
}
