//! Keeps every wire legal: at right angles, around symbols, and off other nets. Legal wires are left alone,
//! unless a tag has come to lie on one.

use itertools::Itertools;

use super::devices::Rail;
use super::grid::{BLOCKED, End, Grid, Owner, simplified};
use super::placed::{Geometry, input_tag, output_tag, tag_length};
use super::{Form, Input, InputPin, Nets, Sheet};
use crate::elaboration::{BlockCatalog, Point, Route, RouteStyle};

/// How many points one routing may visit. Wires that are left over show as labels until the next.
const SEARCH_BUDGET: usize = 1_500_000;

struct Connection {
    pin: InputPin,
    net: Owner,
    from: End,
    to: End,
    route: Route,
}

impl Sheet {
    pub(super) fn route(&mut self, catalog: &BlockCatalog) {
        let (geometry, nets) = (self.geometry(catalog), self.nets());
        let owners = self
            .joined_nets(&nets, catalog)
            .into_iter()
            .map(|index| index as Owner + 1)
            .collect_vec();
        let mut grid = self.obstacles(&geometry, &nets, &owners, catalog);
        let mut connections = self.connections(&geometry, &nets, &owners);
        connections.sort_by_key(|it| it.route.style != RouteStyle::Pinned);
        let (mut broken, mut covered) = (Vec::new(), Vec::new());
        for mut it in connections {
            if it.route.style == RouteStyle::Pinned {
                it.route.path = stretched(&it.route.path, it.from.at, it.to.at);
            }
            if grid.admits(&it.route.path, it.from, it.to, it.net) {
                grid.claim(&it.route.path, it.net);
                self.set_route(it.pin, it.route.clone());
                covered.extend(
                    (it.route.style == RouteStyle::Automatic
                        && grid.text_under(&it.route.path) > 0)
                        .then_some(it),
                );
            } else {
                broken.push(it);
            }
        }
        // Straight wires first, since they have no other good way.
        broken.sort_by_key(|it| {
            (
                it.from.at.y != it.to.at.y,
                it.from.at.manhattan_distance(it.to.at),
            )
        });
        let mut budget = SEARCH_BUDGET;
        for it in broken {
            let path = grid
                .search(it.from, it.to, it.net, &mut budget)
                .unwrap_or_default();
            grid.claim(&path, it.net);
            self.set_route(
                it.pin,
                Route {
                    style: RouteStyle::Automatic,
                    path,
                },
            );
        }
        for it in covered {
            let found = grid.search(it.from, it.to, it.net, &mut budget);
            if let Some(path) =
                found.filter(|path| grid.text_under(path) < grid.text_under(&it.route.path))
            {
                grid.claim(&path, it.net);
                self.set_route(
                    it.pin,
                    Route {
                        style: RouteStyle::Automatic,
                        path,
                    },
                );
            }
        }
    }

    pub(super) fn set_route(&mut self, pin: InputPin, route: Route) {
        if self.input(pin).is_some_and(|input| input.route != route) {
            self.input_mut(pin).expect("just seen").route = route;
        }
    }

    /// The inputs that need a wire. All others lose the one that they had.
    fn connections(
        &mut self,
        geometry: &Geometry,
        nets: &Nets,
        owners: &[Owner],
    ) -> Vec<Connection> {
        let connection = |(pin, input): (InputPin, &Input)| {
            let found = input
                .net()
                .filter(|_| wants_wire(input))
                .and_then(|net| nets.get_full(net));
            let Some((index, driver)) =
                found.and_then(|(index, _, pins)| Some((index, pins.drivers.first()?)))
            else {
                return Err((pin, input.route.style));
            };
            let (source, sink) = (&geometry[&driver.0], &geometry[&pin.0]);
            let from = End {
                at: source.output(driver.1),
                flow: source.output_flow(driver.1),
            };
            let to = End {
                at: sink.input(pin.1),
                flow: sink.input_flow(pin.1),
            };
            Ok(Connection {
                pin,
                net: owners[index],
                from,
                to,
                route: input.route.clone(),
            })
        };
        let (connections, unwired): (Vec<_>, Vec<_>) =
            self.inputs().map(connection).partition_result();
        unwired.into_iter().for_each(|(pin, style)| {
            self.set_route(
                pin,
                Route {
                    style,
                    path: Vec::new(),
                },
            )
        });
        connections
    }

    fn obstacles(
        &self,
        geometry: &Geometry,
        nets: &Nets,
        owners: &[Owner],
        catalog: &BlockCatalog,
    ) -> Grid {
        let mut grid = Grid::default();
        for (id, _) in self
            .parts()
            .filter(|(_, part)| !matches!(part.form, Form::Note(_)) && !part.is_junction(catalog))
        {
            grid.block(geometry[&id].placement.position, geometry[&id].size());
        }
        for [left, right] in Rail::all(
            self.parts().map(|(id, part)| (part, &geometry[&id])),
            catalog,
        )
        .iter()
        .map(Rail::ends)
        {
            grid.claim(&[left, right], BLOCKED);
        }
        let owner = |net| {
            nets.get_index_of(net)
                .map_or(BLOCKED, |index| owners[index])
        };
        let may_have_buses = !self.has_transistors(catalog);
        for (id, part) in self.parts() {
            let placed = &geometry[&id];
            if part.is_junction(catalog) {
                grid.reserve(placed.output(0), owner(&part.outputs[0].net));
                continue;
            }
            let above = Point::new(placed.flow().y, -placed.flow().x)
                * if placed.placement.is_flipped { -1 } else { 1 };
            let mut keep_clear =
                |pin: Point, outward: Point, owner: Owner, tag: &str, lift: i32| {
                    grid.reserve(pin + outward, owner);
                    (1..=tag_length(tag))
                        .for_each(|step| grid.mark_text(pin + outward * step + above * lift));
                };
            for (index, input) in part.inputs.iter().enumerate() {
                let net = input.net().filter(|_| wants_wire(input));
                let tag = input_tag(part, input, net.is_some());
                keep_clear(
                    placed.input(index),
                    placed.input_flow(index) * -1,
                    net.map_or(BLOCKED, owner),
                    &tag,
                    net.is_some().into(),
                );
            }
            for (index, output) in part.outputs.iter().enumerate() {
                let tag = output_tag(self, nets, part, output, wants_wire);
                keep_clear(
                    placed.output(index),
                    placed.output_flow(index),
                    owner(&output.net),
                    &tag,
                    1,
                );
            }
            // Where the width of a bus stands.
            for index in (0..part.outputs.len()).filter(|_| may_have_buses) {
                grid.mark_text(placed.output(index) + placed.output_flow(index) - above);
            }
        }
        grid
    }

    /// Slides a segment sideways until it passes through `to`, in every wire of its net that runs along it.
    pub(super) fn move_segment(&mut self, pin: InputPin, segment: usize, to: Point) -> Option<()> {
        let input = self.input(pin)?;
        let (a, b) = (
            *input.route.path.get(segment)?,
            *input.route.path.get(segment + 1)?,
        );
        let shift = if a.y == b.y {
            Point::new(0, to.y - a.y)
        } else {
            Point::new(to.x - a.x, 0)
        };
        let overlaps = |(c, d): (&Point, &Point)| {
            let is_in_line = if a.y == b.y {
                c.y == a.y && d.y == a.y
            } else {
                c.x == a.x && d.x == a.x
            };
            is_in_line && *c.min(d) <= a.max(b) && a.min(b) <= *c.max(d)
        };
        for reader in self.nets().swap_remove(input.net()?)?.readers {
            let path = &self.input(reader)?.route.path;
            if let Some(index) = path.iter().tuple_windows().position(overlaps) {
                let path = with_segment_shifted(path, index, shift);
                self.set_route(
                    reader,
                    Route {
                        style: RouteStyle::Pinned,
                        path,
                    },
                );
            }
        }
        Some(())
    }
}

pub(super) fn wants_wire(input: &Input) -> bool {
    input.route.style != RouteStyle::Label
}

/// A segment at a pin leaves a short piece of itself there.
fn with_segment_shifted(path: &[Point], index: usize, shift: Point) -> Vec<Point> {
    let step = path[index].get_unit_step(path[index + 1]);
    let start = path[index] + step * i32::from(index == 0);
    let end = path[index + 1] - step * i32::from(index + 2 == path.len());
    let moved = [start, start + shift, end + shift, end];
    simplified(
        path[..=index]
            .iter()
            .chain(&moved)
            .chain(&path[index + 1..])
            .copied(),
    )
}

/// The path with new ends, and the segments between its first and last on the lines where they were.
fn stretched(path: &[Point], from: Point, to: Point) -> Vec<Point> {
    let mut path = path.to_vec();
    if path.len() >= 4 {
        for end in [to, from] {
            path.reverse();
            path[1] = if path[0].y == path[1].y {
                Point::new(path[1].x, end.y)
            } else {
                Point::new(end.x, path[1].y)
            };
            path[0] = end;
        }
    }
    simplified(path)
}
