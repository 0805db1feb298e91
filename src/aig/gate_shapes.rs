//! Detects XOR, majority and multiplexer functions in an AIG by Boolean matching of 3-input cuts, independently of
//! their polarity and gate structure.

use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cut_enumeration::CutEnumerator;
use super::cuts::Cut;
use super::graph::Aig;
use super::literal::{Lit, Node};
use super::npn::{NegationOrder, NpnTransform, enumerate_npn_variants};
use super::truth_table::VARIABLE_TABLES;

/// The most cuts stored for one node, which bounds the quadratic cost of merging the cuts of two fanins.
const MAX_CUTS: usize = 16;
/// The most leaves of a cut: the input count of the widest [`ShapeFunction`].
const MAX_CUT_LEAVES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ShapeFunction {
    /// A two-input AND that is implemented by several gates. Its third input is the constant 0.
    And2,
    /// Its third input is the constant 0.
    Xor2,
    Xor3,
    Majority,
    /// The select is the last input, and is never inverted.
    Mux,
}

/// A match `output = function(inputs)`. The inputs of an XOR, and the output of a majority or a multiplexer,
/// are never inverted.
#[derive(Clone, Copy, Debug)]
pub struct GateShape {
    pub function: ShapeFunction,
    pub inputs: [Lit; 3],
    pub output: Lit,
}

/// An AIG with its gate shapes, in which nodes with the same shape on the same inputs are merged.
/// Technology-mapped netlists contain many such duplicates.
#[derive(Clone)]
pub struct ShapeGraph {
    /// Has the inputs and outputs of the original AIG, and may contain dangling gates.
    pub aig: Aig,
    /// The literal in `aig` of each node of the original AIG.
    pub node_map: Vec<Lit>,
    /// The fanout count of each node of `aig`, including outputs.
    pub fanout_counts: Vec<u32>,
    /// Sorted by output node.
    pub shapes: Vec<GateShape>,
}

/// For each 3-variable truth table, the function that it matches, if any, and the transform from that function.
static SHAPE_MATCHES: LazyLock<[Option<(ShapeFunction, NpnTransform)>; 256]> =
    LazyLock::new(|| {
        let [a, b, c, ..] = VARIABLE_TABLES;
        let functions = [
            (ShapeFunction::And2, a & b),
            (ShapeFunction::Xor2, a ^ b),
            (ShapeFunction::Xor3, a ^ b ^ c),
            (ShapeFunction::Majority, a & b | c & (a | b)),
            (ShapeFunction::Mux, a & !c | b & c),
        ];
        let mut matches = [None; 256];
        for (function, table) in functions {
            for (transform, variant) in
                enumerate_npn_variants(table, MAX_CUT_LEAVES, NegationOrder::GrayByInput)
            {
                if function.is_canonical_transform(transform) {
                    matches[usize::from(variant as u8)] = Some((function, transform));
                }
            }
        }
        matches
    });

impl ShapeFunction {
    /// Whether `transform` gives the input order and polarities of a [`GateShape`]. At most one transform does for
    /// each truth table.
    fn is_canonical_transform(self, transform: NpnTransform) -> bool {
        let keeps_order = (0..MAX_CUT_LEAVES).all(|input| transform.get_variable(input) == input);
        match self {
            Self::And2 => keeps_order && !transform.is_input_inverted(2),
            Self::Xor2 | Self::Xor3 => {
                !(0..MAX_CUT_LEAVES).any(|input| transform.changes_input(input))
            }
            Self::Majority => keeps_order && !transform.is_output_inverted,
            Self::Mux => !transform.is_input_inverted(2) && !transform.is_output_inverted,
        }
    }
}

impl GateShape {
    fn from_cut(node: Node, cut: &Cut) -> Option<Self> {
        let (function, transform) = SHAPE_MATCHES[usize::from(cut.truth_table as u8)]?;
        let leaves = cut.leaves();
        let has_two_inputs = matches!(function, ShapeFunction::And2 | ShapeFunction::Xor2);
        if has_two_inputs != (leaves.len() == 2) {
            return None;
        }

        let inputs = std::array::from_fn(|input| {
            leaves
                .get(transform.get_variable(input))
                .map_or(Lit::FALSE, |leaf| {
                    leaf.to_lit() ^ transform.is_input_inverted(input)
                })
        });
        Some(Self {
            function,
            inputs,
            output: node.to_lit() ^ transform.is_output_inverted,
        })
    }

    /// The equivalent shape whose first input is not inverted, obtained by complementing the data inputs and the output
    /// of a majority or a multiplexer. Other shapes are unchanged.
    fn normalize_polarity(self) -> Self {
        let [a, b, c] = self.inputs;
        let invert = a.is_inverted() && self.function != ShapeFunction::And2;
        let invert_third = invert && self.function != ShapeFunction::Mux;
        Self {
            inputs: [a ^ invert, b ^ invert, c ^ invert_third],
            output: self.output ^ invert,
            ..self
        }
    }

    pub fn get_leaves(&self) -> [Node; 3] {
        self.inputs.map(Lit::node)
    }
}

impl ShapeGraph {
    /// Copies the output cones of `original` in topological order, and matches the cuts of each new gate. A gate with
    /// the same shape as an earlier one is replaced by it.
    pub fn from_aig(original: &Aig) -> Self {
        let mut aig = Aig::with_capacity(original.node_count());
        let mut node_map = vec![Lit::FALSE; original.node_count()];
        for input in original.inputs() {
            node_map[input.index()] = aig.add_input();
        }

        // For each node of `aig`, the earlier literal that it duplicates, or its own literal.
        let mut replacements = aig.iter_nodes().map(Node::to_lit).collect_vec();
        let mut cut_enumerator = CutEnumerator::new(MAX_CUT_LEAVES, original.node_count());
        let mut shapes = Vec::<GateShape>::new();
        let mut outputs_by_shape = FxHashMap::default();
        let original_fanout_counts = original.count_fanouts();
        for (original_node, original_fanins) in original.iter_gates() {
            if original_fanout_counts[original_node.index()] == 0 {
                continue;
            }

            let fanins = original_fanins.map(|fanin| fanin.map_through(&node_map));
            let gate = aig.create_and(fanins[0], fanins[1]);
            let is_new_gate = gate.node().index() == replacements.len();
            if is_new_gate {
                let first_new_shape = shapes.len();
                let is_fanin = |leaf: &Node| fanins.iter().any(|fanin| fanin.node() == *leaf);
                cut_enumerator.enumerate_gate(gate.node(), fanins, |cuts| {
                    for cut in cuts.iter() {
                        if !cut.leaves().iter().all(is_fanin)
                            && let Some(shape) = GateShape::from_cut(gate.node(), cut)
                        {
                            shapes.push(shape);
                        }
                    }
                    cuts.truncate(MAX_CUTS);
                });

                let new_shapes = shapes[first_new_shape..]
                    .iter()
                    .map(|shape| shape.normalize_polarity());
                let duplicate = new_shapes.clone().find_map(|shape| {
                    let earlier_output: Lit =
                        *outputs_by_shape.get(&(shape.function, shape.inputs))?;
                    Some(earlier_output ^ shape.output.is_inverted())
                });
                if duplicate.is_none() {
                    outputs_by_shape.extend(
                        new_shapes.map(|shape| ((shape.function, shape.inputs), shape.output)),
                    );
                } else {
                    cut_enumerator.free_cuts(gate.node());
                }
                replacements.push(duplicate.unwrap_or(gate));
            }
            node_map[original_node.index()] = gate.map_through(&replacements);
        }

        aig.outputs = original
            .outputs
            .iter()
            .map(|output| output.map_through(&node_map))
            .collect();
        let fanout_counts = aig.count_fanouts();
        shapes.retain(|shape| fanout_counts[shape.output.node().index()] > 0);
        Self {
            aig,
            node_map,
            fanout_counts,
            shapes,
        }
    }

    pub fn iter_shapes(&self, function: ShapeFunction) -> impl Iterator<Item = &GateShape> {
        self.shapes
            .iter()
            .filter(move |shape| shape.function == function)
    }

    /// Finds the first shape with `function` whose output is `node`.
    pub fn find_shape(&self, node: Node, function: ShapeFunction) -> Option<&GateShape> {
        let start = self
            .shapes
            .partition_point(|shape| shape.output.node() < node);
        self.shapes[start..]
            .iter()
            .take_while(|shape| shape.output.node() == node)
            .find(|shape| shape.function == function)
    }

    /// Whether `node` is in the cone of some output. False for gates added to `aig` after construction.
    pub fn has_fanout(&self, node: Node) -> bool {
        self.fanout_counts
            .get(node.index())
            .is_some_and(|count| *count > 0)
    }
}
