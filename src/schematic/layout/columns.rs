//! Puts each part in a column, and decides which connections are wires and which are labels.

use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use rustc_hash::FxHashMap;

use super::{Chain, Layers, Link, Node};
use crate::elaboration::{Route, RouteStyle};
use crate::schematic::placed::Geometry;
use crate::schematic::{Form, InputPin, OutputPin, PartId, Sheet};

/// A net with more readers is drawn as labels.
const MAX_FAN_OUT: usize = 8;
/// On a sheet with more parts, long wires are drawn as labels too.
pub(super) const SMALL_SHEET: usize = 60;
const MAX_COLUMNS_CROSSED: usize = 5;

struct Edge {
    driver: OutputPin,
    reader: InputPin,
    from: usize,
    to: usize,
    is_popular: bool,
}

impl Layers {
    pub(super) fn new(sheet: &mut Sheet, geometry: &Geometry) -> Self {
        let parts = sheet
            .parts()
            .filter(|(_, part)| !matches!(part.form, Form::Note(_)))
            .map(|(id, _)| id)
            .collect_vec();
        let edges = edges(sheet, &parts);
        let columns = columns(sheet, &parts, &edges);
        let node = |(id, column): (&PartId, &usize)| Node {
            part: Some(*id),
            column: *column,
            height: geometry[id].size().y,
            ..Node::default()
        };
        let mut layers = Self {
            nodes: parts.iter().zip(&columns).map(node).collect(),
            columns: Vec::new(),
            chains: Vec::new(),
        };
        let mut lanes = FxHashMap::default();
        for edge in edges {
            let is_long = parts.len() > SMALL_SHEET
                && columns[edge.from].abs_diff(columns[edge.to]) > MAX_COLUMNS_CROSSED;
            if edge.is_popular || is_long {
                sheet.set_route(
                    edge.reader,
                    Route {
                        style: RouteStyle::Label,
                        path: Vec::new(),
                    },
                );
            } else if columns[edge.from] < columns[edge.to] {
                layers.add_chain(&edge, geometry, &mut lanes);
            }
        }
        layers.columns = vec![Vec::new(); columns.iter().max().map_or(0, |last| last + 1)];
        layers
            .nodes
            .iter()
            .enumerate()
            .for_each(|(index, node)| layers.columns[node.column].push(index));
        layers
    }

    /// All wires of a net share one lane through each column.
    fn add_chain(
        &mut self,
        edge: &Edge,
        geometry: &Geometry,
        lanes: &mut FxHashMap<(OutputPin, usize), usize>,
    ) {
        let mut stops = vec![(
            edge.from,
            geometry[&edge.driver.0].symbol.outputs[edge.driver.1].y,
        )];
        for column in self.nodes[edge.from].column + 1..self.nodes[edge.to].column {
            let lane = *lanes.entry((edge.driver, column)).or_insert_with(|| {
                self.nodes.push(Node {
                    column,
                    ..Node::default()
                });
                self.nodes.len() - 1
            });
            stops.push((lane, 0));
        }
        stops.push((
            edge.to,
            geometry[&edge.reader.0].symbol.inputs[edge.reader.1].y,
        ));
        for (&(left, left_offset), &(right, right_offset)) in stops.iter().tuple_windows() {
            let backward = Link {
                other: left,
                own_offset: right_offset,
                other_offset: left_offset,
            };
            if self.nodes[right].links[0].last() != Some(&backward) {
                self.nodes[right].links[0].push(backward);
                self.nodes[left].links[1].push(Link {
                    other: right,
                    own_offset: left_offset,
                    other_offset: right_offset,
                });
            }
        }
        self.chains.push(Chain {
            reader: edge.reader,
            stops,
        });
    }
}

fn edges(sheet: &Sheet, parts: &[PartId]) -> Vec<Edge> {
    let index = |id: PartId| parts.binary_search(&id).expect("only notes are left out");
    let mut edges = Vec::new();
    for pins in sheet.nets().values() {
        let Some(&driver) = pins.drivers.first() else {
            continue;
        };
        let is_popular = pins.readers.len() > MAX_FAN_OUT;
        let edge = |&reader: &InputPin| Edge {
            driver,
            reader,
            from: index(driver.0),
            to: index(reader.0),
            is_popular,
        };
        edges.extend(pins.readers.iter().map(edge));
    }
    edges
}

/// Inputs come first and outputs last. Every other part is as far left as it can be, unless it has more wires to the right.
fn columns(sheet: &Sheet, parts: &[PartId], edges: &[Edge]) -> Vec<usize> {
    let order = drivers_first(sheet, parts, edges);
    let mut rank = vec![0; parts.len()];
    order
        .iter()
        .enumerate()
        .for_each(|(position, node)| rank[*node] = position);
    let (mut readers, mut wires_in) = (vec![Vec::new(); parts.len()], vec![0; parts.len()]);
    for edge in edges.iter().filter(|edge| rank[edge.from] < rank[edge.to]) {
        readers[edge.from].push(edge.to);
        wires_in[edge.to] += usize::from(!edge.is_popular);
    }
    let form = |node: usize| &sheet[parts[node]].form;
    let mut columns = (0..parts.len())
        .map(|node| usize::from(!matches!(form(node), Form::Input(_))))
        .collect_vec();
    for &node in &order {
        readers[node]
            .iter()
            .for_each(|reader| columns[*reader] = columns[*reader].max(columns[node] + 1));
    }
    let is_output = |node: usize| matches!(form(node), Form::Output(_));
    let last = (0..parts.len())
        .filter(|node| !is_output(*node))
        .map(|node| columns[node] + 1)
        .max()
        .unwrap_or(1);
    for &node in order.iter().rev() {
        let nearest = readers[node]
            .iter()
            .filter(|reader| !is_output(**reader))
            .map(|reader| columns[*reader])
            .min();
        match nearest {
            _ if is_output(node) => columns[node] = last,
            Some(nearest) if !form(node).is_port() && wires_in[node] <= 1 => {
                columns[node] = nearest - 1
            }
            _ => {}
        }
    }
    columns
}

/// An order in which only feedback runs backward: depth first from the outputs, against the flow.
fn drivers_first(sheet: &Sheet, parts: &[PartId], edges: &[Edge]) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    parts.iter().for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges.iter().map(|edge| (edge.to as u32, edge.from as u32)));
    let (mut search, mut order) = (DfsPostOrder::empty(&graph), Vec::new());
    for start in
        (0..parts.len()).sorted_by_key(|node| !matches!(sheet[parts[*node]].form, Form::Output(_)))
    {
        search.move_to(NodeIndex::new(start));
        order.extend(std::iter::from_fn(|| search.next(&graph)).map(NodeIndex::index));
    }
    order
}
