//! Lays a sheet out from left to right, after Sugiyama: columns, their order, heights, then a track for each wire.

mod channels;
mod columns;
mod rows;
mod stages;

use itertools::Itertools;

use super::placed::Geometry;
use super::{Bounds, Form, PartId, Placed, Sheet, Spot};
use crate::elaboration::{BlockCatalog, Placement, Point};

/// A part, or a place where a wire passes through a column.
#[derive(Default)]
struct Node {
    part: Option<PartId>,
    column: usize,
    height: i32,
    y: i32,
    /// The links to the column before, and to the one after.
    links: [Vec<Link>; 2],
}

/// A piece of wire between neighboring columns, seen from one of its ends.
#[derive(Clone, Copy, PartialEq)]
struct Link {
    other: usize,
    /// How far below the top of each node it is attached.
    own_offset: i32,
    other_offset: i32,
}

/// A wire from left to right: each node that it touches, and how far below that node's top.
struct Chain {
    reader: super::InputPin,
    stops: Vec<(usize, i32)>,
}

struct Layers {
    nodes: Vec<Node>,
    columns: Vec<Vec<usize>>,
    chains: Vec<Chain>,
}

impl Sheet {
    /// Gives every part and wire a new place. Wires that run backward are left to the router.
    pub(super) fn lay_out(&mut self, catalog: &BlockCatalog) {
        for id in self.ids() {
            let part = self.part_mut(id).expect("listed");
            part.placement = Placement::default();
            part.inputs
                .iter_mut()
                .for_each(|input| input.route = Default::default());
        }
        let geometry = self.geometry(catalog);
        let mut top = if self.has_transistors(catalog) {
            self.lay_out_stages(catalog);
            self.parts()
                .map(|(_, part)| part.placement.position.y)
                .min()
                .unwrap_or(0)
                - 3
        } else {
            let mut layers = Layers::new(self, &geometry);
            layers.reduce_crossings();
            layers.assign_heights();
            layers.draw(self, &geometry);
            layers.nodes.iter().map(|node| node.y).min().unwrap_or(0) - 1
        };
        for id in self.ids().into_iter().rev() {
            if matches!(self[id].form, Form::Note(_)) {
                top -= geometry[&id].size().y + 1;
                self.part_mut(id).expect("listed").placement.position = Point::new(0, top);
            }
        }
    }

    /// Finds room for some parts near those that they are joined to, and moves nothing else.
    pub(super) fn fit_in(&mut self, unplaced: &[PartId], catalog: &BlockCatalog) {
        if unplaced.len() * 2 > self.part_count() {
            return self.lay_out(catalog);
        }
        let (mut settled, nets) = (self.geometry(catalog), self.nets());
        let waiting = unplaced
            .iter()
            .filter_map(|id| settled.remove_entry(id))
            .collect_vec();
        for (id, mut placed) in waiting {
            let part = &self[id];
            let drivers = part.read_nets().flat_map(|net| &nets[net].drivers);
            let after = drivers
                .filter_map(|pin| Some(settled.get(&pin.0)?.output(pin.1) + Point::new(4, -1)));
            let readers = part
                .outputs
                .iter()
                .flat_map(|output| &nets[&output.net].readers);
            let before = Point::new(placed.size().x + 4, 1);
            let before = readers.filter_map(|pin| Some(settled.get(&pin.0)?.input(pin.1) - before));
            let wanted = before.min().or(after.max()).unwrap_or_default();
            placed.placement.position = free_place(&settled, &placed, wanted);
            self.part_mut(id).expect("listed").placement = placed.placement;
            settled.insert(id, placed);
        }
    }
}

/// The nearest place above or below `wanted` where a symbol touches no other.
fn free_place(settled: &Geometry, placed: &Placed, wanted: Point) -> Point {
    let room = |at: Point| Bounds::around([at, at + placed.size()].map(Spot::from)).grown(1.5);
    let shares_column =
        |other: &Bounds| other.min.x <= room(wanted).max.x && room(wanted).min.x <= other.max.x;
    let column = settled
        .values()
        .map(Placed::bounds)
        .filter(shares_column)
        .collect_vec();
    let mut candidates = (0..)
        .flat_map(|away| [away, -away])
        .map(|away| wanted + Point::new(0, away));
    candidates
        .find(|at| column.iter().all(|other| !other.intersects(room(*at))))
        .expect("the sheet is endless")
}
