//! Who may use each point of the endless grid, and the search for a way across it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::elaboration::Point;

/// A net's number. Two nets may share a point only by crossing it straight, one along each axis.
pub(super) type Owner = u32;

const FREE: Owner = 0;
pub(super) const BLOCKED: Owner = Owner::MAX;
const TILE: i32 = 16;
const STEPS: [Point; 4] = [
    Point::new(1, 0),
    Point::new(0, 1),
    Point::new(-1, 0),
    Point::new(0, -1),
];

/// Longer wires are drawn as labels.
const MAX_LENGTH: i64 = 4000;
const MAX_VISITS: usize = 12_000;
const STEP_COST: i32 = 4;
/// Running along the net's own wire is cheaper, so that branches share a trunk.
const TRUNK_COST: i32 = 2;
const BEND_COST: i32 = 12;
const CROSSING_COST: i32 = 6;
const TEXT_COST: i32 = 24;

#[derive(Clone, Copy, Default)]
struct Cell {
    /// Along x, and along y.
    owners: [Owner; 2],
    has_text: bool,
}

#[derive(Default)]
pub(super) struct Grid {
    tiles: FxHashMap<(i32, i32), Box<[Cell; (TILE * TILE) as usize]>>,
}

/// A pin, and the step that a wire takes there, going from driver to reader. With no step, any will do.
#[derive(Clone, Copy)]
pub(super) struct End {
    pub at: Point,
    pub flow: Point,
}

impl End {
    fn takes(self, step: Point) -> bool {
        step == self.flow || self.flow == Point::default()
    }
}

fn address(point: Point) -> ((i32, i32), usize) {
    let tile = (point.x.div_euclid(TILE), point.y.div_euclid(TILE));
    (
        tile,
        (point.y.rem_euclid(TILE) * TILE + point.x.rem_euclid(TILE)) as usize,
    )
}

/// Each point between the ends of a path, with whether the path uses it along x and along y.
fn inner_points(path: &[Point]) -> impl Iterator<Item = (Point, [bool; 2])> {
    let points = path.iter().tuple_windows().flat_map(|(from, to)| {
        let step = from.get_unit_step(*to);
        (0..from.manhattan_distance(*to)).map(move |at| {
            (
                *from + step * at,
                [at == 0 || step.x != 0, at == 0 || step.y != 0],
            )
        })
    });
    points.skip(1)
}

/// The path with only its ends and corners.
pub(super) fn simplified(path: impl IntoIterator<Item = Point>) -> Vec<Point> {
    let mut corners: Vec<Point> = Vec::new();
    for point in path {
        if let [.., a, b] = corners[..]
            && (a.x == b.x && b.x == point.x || a.y == b.y && b.y == point.y)
        {
            corners.pop();
        }
        if corners.last() != Some(&point) {
            corners.push(point);
        }
    }
    corners
}

impl Grid {
    fn cell(&self, point: Point) -> Cell {
        let (tile, index) = address(point);
        self.tiles
            .get(&tile)
            .map_or_else(Cell::default, |tile| tile[index])
    }

    fn cell_mut(&mut self, point: Point) -> &mut Cell {
        let (tile, index) = address(point);
        &mut self
            .tiles
            .entry(tile)
            .or_insert_with(|| Box::new([Cell::default(); _]))[index]
    }

    pub fn block(&mut self, at: Point, size: Point) {
        for (y, x) in (0..=size.y).cartesian_product(0..=size.x) {
            self.cell_mut(at + Point::new(x, y)).owners = [BLOCKED; 2];
        }
    }

    /// Keeps a point for one net, if it is still free.
    pub fn reserve(&mut self, point: Point, owner: Owner) {
        let cell = self.cell_mut(point);
        if cell.owners == [FREE; 2] {
            cell.owners = [owner; 2];
        }
    }

    /// Makes new wires avoid a point where they can.
    pub fn mark_text(&mut self, point: Point) {
        self.cell_mut(point).has_text = true;
    }

    /// How many points of a path have text on them.
    pub fn text_under(&self, path: &[Point]) -> usize {
        inner_points(path)
            .filter(|(point, _)| self.cell(*point).has_text)
            .count()
    }

    /// Whether `path` joins the two pins at right angles, clear of symbols and of other nets.
    pub fn admits(&self, path: &[Point], from: End, to: End, net: Owner) -> bool {
        let segments = || path.iter().tuple_windows::<(_, _)>();
        let is_mine = |owner: Owner| owner == FREE || owner == net;
        path.first() == Some(&from.at)
            && path.last() == Some(&to.at)
            && segments().all(|(a, b)| (a.x == b.x) != (a.y == b.y))
            && segments()
                .map(|(a, b)| i64::from(a.manhattan_distance(*b)))
                .sum::<i64>()
                <= MAX_LENGTH
            && segments()
                .next()
                .is_none_or(|(a, b)| from.takes(a.get_unit_step(*b)))
            && segments()
                .last()
                .is_none_or(|(a, b)| to.takes(a.get_unit_step(*b)))
            && inner_points(path).all(|(point, uses)| {
                self.cell(point)
                    .owners
                    .into_iter()
                    .zip(uses)
                    .all(|(owner, used)| !used || is_mine(owner))
            })
    }

    pub fn claim(&mut self, path: &[Point], net: Owner) {
        for (point, uses) in inner_points(path) {
            let owners = &mut self.cell_mut(point).owners;
            (0..2)
                .filter(|axis| uses[*axis])
                .for_each(|axis| owners[axis] = net);
        }
    }

    /// A short path with few bends and crossings, by A*. `budget` is how many more points all searches may visit.
    pub fn search(&self, from: End, to: End, net: Owner, budget: &mut usize) -> Option<Vec<Point>> {
        type State = (Point, Point);
        if from.at == to.at {
            return Some(vec![from.at]);
        }
        let is_open = |point: Point| {
            self.cell(point)
                .owners
                .iter()
                .all(|owner| [FREE, net].contains(owner))
        };
        if from.at + from.flow != to.at
            && !(is_open(from.at + from.flow) && is_open(to.at - to.flow))
        {
            return None;
        }
        // Short wires get the best path. Long ones overestimate what is left, and so head for their end.
        let haste = if from.at.manhattan_distance(to.at) < 50 {
            TRUNK_COST + 1
        } else {
            STEP_COST + 2
        };
        let start: State = (from.at, from.flow);
        let mut reached: FxHashMap<State, (i32, State)> =
            FxHashMap::from_iter([(start, (0, start))]);
        let mut frontier = BinaryHeap::from([(Reverse(0), 0, start)]);
        for _ in 0..MAX_VISITS {
            *budget = budget.checked_sub(1)?;
            let (_, cost, state @ (at, heading)) = frontier.pop()?;
            if at == to.at {
                let back = std::iter::successors(Some(state), |state| {
                    (*state != start).then(|| reached[state].1)
                });
                return Some(simplified(
                    back.map(|(point, _)| point).collect_vec().into_iter().rev(),
                ));
            }
            let may_turn = if state == start {
                heading == Point::default()
            } else {
                is_open(at)
            };
            for step in STEPS
                .into_iter()
                .filter(|step| *step == heading || may_turn && *step != heading * -1)
            {
                let next = at + step;
                let entry = if next == to.at {
                    to.takes(step).then_some(0)
                } else {
                    self.entry_cost(next, step, net)
                };
                let Some(entry) = entry else { continue };
                let cost = cost + entry + if step == heading { 0 } else { BEND_COST };
                if reached
                    .get(&(next, step))
                    .is_none_or(|(known, _)| cost < *known)
                {
                    reached.insert((next, step), (cost, state));
                    let must_bend = next.x != to.at.x && next.y != to.at.y;
                    let estimate = cost
                        + haste * next.manhattan_distance(to.at)
                        + BEND_COST * i32::from(must_bend);
                    frontier.push((Reverse(estimate), cost, (next, step)));
                }
            }
        }
        None
    }

    fn entry_cost(&self, point: Point, step: Point, net: Owner) -> Option<i32> {
        let (cell, axis) = (self.cell(point), usize::from(step.y != 0));
        let crossing = if [FREE, net].contains(&cell.owners[1 - axis]) {
            0
        } else {
            CROSSING_COST
        };
        let text = if cell.has_text { TEXT_COST } else { 0 };
        match cell.owners[axis] {
            FREE => Some(STEP_COST + crossing + text),
            owner => (owner == net).then_some(TRUNK_COST + text),
        }
    }
}
