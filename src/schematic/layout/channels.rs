//! Gives each net an upright track between two columns, and so fixes where the columns stand.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Layers;
use super::columns::SMALL_SHEET;
use crate::elaboration::{Point, Route, RouteStyle};
use crate::schematic::grid::simplified;
use crate::schematic::placed::{Geometry, input_tag, output_tag, tag_length};
use crate::schematic::route::wants_wire;
use crate::schematic::{Form, Sheet};

/// On a large sheet, a wire that would climb further in one channel is drawn as labels.
const MAX_CLIMB: i32 = 90;
/// Room between a column and the nearest track, for width marks and for wires that run backward.
const MARGIN: i32 = 2;

/// The nets in one channel by the height at which they enter, each with the heights at which it leaves.
type Channel = BTreeMap<i32, Vec<i32>>;

impl Layers {
    fn height_of(&self, (node, offset): (usize, i32)) -> i32 {
        self.nodes[node].y + offset
    }

    pub(super) fn draw(&mut self, sheet: &mut Sheet, geometry: &Geometry) {
        let mut channels = vec![Channel::new(); self.columns.len()];
        let mut chains = std::mem::take(&mut self.chains);
        chains.retain(|chain| {
            let hops = || {
                chain
                    .stops
                    .iter()
                    .map(|stop| (stop.0, self.height_of(*stop)))
                    .tuple_windows()
            };
            if sheet.part_count() > SMALL_SHEET
                && hops().any(|((_, from), (_, to))| (from - to).abs() > MAX_CLIMB)
            {
                sheet.set_route(
                    chain.reader,
                    Route {
                        style: RouteStyle::Label,
                        path: Vec::new(),
                    },
                );
                return false;
            }
            hops().for_each(|((node, from), (_, to))| {
                channels[self.nodes[node].column]
                    .entry(from)
                    .or_default()
                    .push(to)
            });
            true
        });
        let (nets, mut x, mut tracks) = (sheet.nets(), 0, Vec::new());
        for (column, channel) in self.columns.iter().zip(&channels) {
            let parts = column
                .iter()
                .filter_map(|index| Some((self.nodes[*index].part?, self.nodes[*index].y)))
                .collect_vec();
            let (mut before, mut width, mut after) = (0, 0, 0);
            for (id, _) in &parts {
                let (part, own_width) = (&sheet[*id], geometry[id].size().x);
                let inputs = part
                    .inputs
                    .iter()
                    .map(|input| tag_length(&input_tag(part, input, wants_wire(input))));
                let outputs = part
                    .outputs
                    .iter()
                    .map(|it| tag_length(&output_tag(sheet, &nets, part, it, wants_wire)));
                (before, width) = (inputs.fold(before, i32::max), width.max(own_width));
                after = after.max(own_width + outputs.max().unwrap_or(0));
            }
            for (id, y) in parts {
                let indent = if matches!(sheet[id].form, Form::Input(_)) {
                    width - geometry[&id].size().x
                } else {
                    0
                };
                sheet.part_mut(id).expect("listed").placement.position =
                    Point::new(x + before + indent, y);
            }
            let (own, first) = (assign_tracks(channel), x + before + after + MARGIN);
            x = first + own.values().max().map_or(0, |last| *last) + MARGIN;
            tracks.push((first, own));
        }
        for chain in chains {
            let end = |(node, offset): (usize, i32), is_driver: bool| {
                let id = self.nodes[node].part.expect("chains end at parts");
                sheet[id].placement.position
                    + Point::new(if is_driver { geometry[&id].size().x } else { 0 }, offset)
            };
            let corners = chain.stops.iter().tuple_windows().flat_map(|(from, to)| {
                let (first, own) = &tracks[self.nodes[from.0].column];
                let x = first + own.get(&self.height_of(*from)).unwrap_or(&0);
                [from, to].map(|stop| Point::new(x, self.height_of(*stop)))
            });
            let (start, finish) = (
                end(chain.stops[0], true),
                end(chain.stops[chain.stops.len() - 1], false),
            );
            let path = simplified(std::iter::once(start).chain(corners).chain([finish]));
            sheet.set_route(
                chain.reader,
                Route {
                    style: RouteStyle::Automatic,
                    path,
                },
            );
        }
    }
}

/// The track of each net that needs one. Nets that run the same way are nested so that they do not cross.
fn assign_tracks(channel: &Channel) -> BTreeMap<i32, i32> {
    let span = |entry: i32| {
        channel[&entry]
            .iter()
            .fold((entry, entry), |(top, end), y| (top.min(*y), end.max(*y)))
    };
    let nesting = |entry: &i32| {
        let (top, bottom) = span(*entry);
        if bottom - entry > entry - top {
            (0, -entry)
        } else {
            (1, *entry)
        }
    };
    let mut waiting = channel
        .keys()
        .copied()
        .filter(|entry| span(*entry) != (*entry, *entry))
        .collect_vec();
    waiting.sort_by_cached_key(nesting);
    let (mut tracks, mut next_free) = (BTreeMap::new(), BTreeMap::<i32, i32>::new());
    while !waiting.is_empty() {
        // A net that leaves at the height where another enters must turn after that one has.
        let is_ready = |entry: &i32| {
            channel[entry]
                .iter()
                .all(|exit| exit == entry || !waiting.contains(exit))
        };
        let entry = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
        let (top, bottom) = span(entry);
        let track = next_free
            .range(top..=bottom)
            .map(|(_, free)| *free)
            .max()
            .unwrap_or(0);
        next_free.extend((top..=bottom).map(|y| (y, track + 1)));
        tracks.insert(entry, track);
    }
    tracks
}
