//! Recognizes compressor trees. Groups connected half and full adders, assigns a column (a binary weight) to each
//! input and output bit, and classifies each tree as a multiplier, a population count or a multi-operand sum.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::adder_extraction::{AdderNetwork, CarryTraceBudget};
use super::search::{BlockRecognizer, MIN_WORD_WIDTH, NodeCoverage, RecognitionEffort};
use crate::aig::{Lit, Node};
use crate::ir::BlockType;
use crate::verify::{BitAdder, BlockClaim};

const SUM_EVIDENCE: &str = "Its adders pass their sums and carries only to one another";
const BIT_ADDER_EVIDENCE: &str = "One net is the parity of its inputs, and another their carry";

/// The bit adders of a graph, indexed by their inputs.
pub(super) struct AdderGraph {
    pub network: AdderNetwork,
    /// The index of an adder that reads each node. Adders with a carry output take precedence over plain XORs.
    pub fanout_adders: FxHashMap<Node, usize>,
}

/// Adders that are connected by single-fanout nets. The weighted sum of `inputs` equals that of `outputs`.
#[derive(Default)]
pub(super) struct AdderTree {
    /// The bits of each column, least significant column first.
    pub inputs: Vec<Vec<Lit>>,
    outputs: Vec<Vec<Lit>>,
    adder_count: usize,
}

/// An adder and its index in the network.
type IndexedAdder = (usize, BitAdder);

impl AdderGraph {
    fn new(network: AdderNetwork) -> Self {
        // Later entries overwrite earlier ones.
        let fanout_adders = network
            .adders
            .iter()
            .enumerate()
            .sorted_by_key(|(_, adder)| adder.carry.is_some())
            .flat_map(|(index, adder)| adder.inputs.map(|input| (input.node(), index)))
            .filter(|(node, _)| *node != Node::CONSTANT)
            .collect();
        Self {
            network,
            fanout_adders,
        }
    }

    /// Returns the adder that drives `lit` and the adder that reads it, if `lit` has no other fanout.
    fn find_exclusive_edge(&self, lit: Lit) -> Option<[IndexedAdder; 2]> {
        let driver_index = self.network.get_driver(lit.node())?;
        let fanout_index = *self.fanout_adders.get(&lit.node())?;
        if self.network.fanout_counts[lit.node().index()] != 1 {
            return None;
        }
        Some([driver_index, fanout_index].map(|index| (index, self.network.adders[index])))
    }

    /// Returns the connected components of adders with carry outputs, largest first.
    fn find_adder_trees(&self) -> Vec<AdderTree> {
        let mut is_visited = vec![false; self.network.adders.len()];
        let mut trees = Vec::new();
        for (index, adder) in self.network.adders.iter().enumerate() {
            if adder.carry.is_some() && !is_visited[index] {
                trees.extend(self.collect_adder_tree(index, &mut is_visited));
            }
        }
        trees.sort_by_key(|tree| Reverse(tree.adder_count));
        trees
    }

    /// Traverses the component of the adder at `start_index`, assigning columns relative to that adder. Returns `None`
    /// if the component has fewer than [`MIN_WORD_WIDTH`] adders.
    fn collect_adder_tree(&self, start_index: usize, is_visited: &mut [bool]) -> Option<AdderTree> {
        const INPUT_SIDE: usize = 0;
        const OUTPUT_SIDE: usize = 1;

        is_visited[start_index] = true;
        let mut stack = vec![(0_isize, self.network.adders[start_index])];
        let mut boundary_pins = [Vec::new(), Vec::new()];
        let mut adder_count = 0;
        while let Some((adder_column, adder)) = stack.pop() {
            adder_count += 1;
            let input_pins = adder.inputs.map(|lit| (INPUT_SIDE, adder_column, lit));
            let output_pins = adder
                .iter_outputs()
                .zip(adder_column..)
                .map(|(lit, column)| (OUTPUT_SIDE, column, lit));

            for (side, column, lit) in input_pins.into_iter().chain(output_pins) {
                let edge = self
                    .find_exclusive_edge(lit)
                    .filter(|edge| edge.iter().all(|(_, adder)| adder.carry.is_some()));
                let Some(edge) = edge else {
                    boundary_pins[side].push((column, lit));
                    continue;
                };
                let (neighbor_index, neighbor) = edge[side];
                if is_visited[neighbor_index] {
                    continue;
                }
                is_visited[neighbor_index] = true;

                // An adder is self-dual, so the neighbor can be complemented to agree with the polarity of `lit`.
                let is_inverted = neighbor
                    .inputs
                    .into_iter()
                    .chain(neighbor.iter_outputs())
                    .contains(&!lit);
                let is_carry_in = side == INPUT_SIDE && neighbor.sum.node() != lit.node();
                stack.push((
                    column - isize::from(is_carry_in),
                    neighbor.invert_if(is_inverted),
                ));
            }
        }
        (adder_count >= MIN_WORD_WIDTH).then(|| AdderTree::new(boundary_pins, adder_count))
    }

    /// Extends the most significant column, given by its `inputs` and `outputs`, over adjacent XORs. That column's
    /// carries are discarded, so plain XORs sum it. It grows beyond `max_height` inputs only to merge its outputs.
    pub fn absorb_msb_xors(
        &self,
        inputs: &mut Vec<Lit>,
        outputs: &mut Vec<Lit>,
        max_height: usize,
    ) {
        let iter_operands =
            |xor: BitAdder| xor.inputs.into_iter().filter(|input| *input != Lit::FALSE);
        loop {
            let has_capacity = inputs.len() < max_height;
            let find_driver =
                |(index, input): (usize, &Lit)| Some((index, self.find_driver_xor(*input)?));
            if has_capacity
                && let Some((index, xor)) = inputs.iter().enumerate().find_map(find_driver)
            {
                let input = inputs.remove(index);
                inputs.extend(iter_operands(xor.invert_if(xor.sum != input)));
            } else if (outputs.len() > 1 || has_capacity)
                && let Some(xor) = outputs
                    .iter()
                    .filter_map(|output| self.find_fanout_xor(*output))
                    .min_by_key(|xor| xor.sum)
            {
                inputs.extend(iter_operands(xor));
                outputs.push(xor.sum);
            } else {
                break;
            }
            cancel_common_bits(inputs, outputs);
        }
    }

    /// Returns the plain XOR that drives `lit`, if the only fanout of `lit` is an adder.
    fn find_driver_xor(&self, lit: Lit) -> Option<BitAdder> {
        let [(_, driver), _] = self.find_exclusive_edge(lit)?;
        driver.carry.is_none().then_some(driver)
    }

    fn find_fanout_xor(&self, lit: Lit) -> Option<BitAdder> {
        let adder = self.network.adders[*self.fanout_adders.get(&lit.node())?];
        adder.carry.is_none().then_some(adder)
    }
}

/// Simplifies a column that is summed modulo 2, by removing constant inputs and nodes that are both an input and an
/// output. Each constant 1 that this leaves is folded into the polarity of the last output.
fn cancel_common_bits(inputs: &mut Vec<Lit>, outputs: &mut Vec<Lit>) {
    for input_index in (0..inputs.len()).rev() {
        let input = inputs[input_index];
        let leaves_one = match outputs
            .iter()
            .position(|output| output.node() == input.node())
        {
            Some(output_index) => outputs.remove(output_index) != input,
            None if input.is_constant() => true,
            None => continue,
        };
        inputs.remove(input_index);
        if let Some(last_output) = outputs.last_mut() {
            *last_output = *last_output ^ leaves_one;
        }
    }
}

impl AdderTree {
    /// `boundary_pins` holds the inputs and the outputs, each with its column relative to an arbitrary origin.
    fn new(boundary_pins: [Vec<(isize, Lit)>; 2], adder_count: usize) -> Self {
        let (min_column, max_column) = boundary_pins
            .iter()
            .flatten()
            .map(|(column, _)| *column)
            .minmax()
            .into_option()
            .unwrap_or_default();
        let [inputs, outputs] = boundary_pins.map(|pins| {
            let mut columns = vec![Vec::new(); (max_column - min_column + 1) as usize];
            for (column, lit) in pins {
                columns[(column - min_column) as usize].push(lit);
            }
            columns
        });
        Self {
            inputs,
            outputs,
            adder_count,
        }
    }

    /// Returns the topologically last output of each column that has one.
    pub fn get_sum_bits(&self) -> Vec<Lit> {
        self.outputs
            .iter()
            .filter_map(|column| column.iter().copied().max())
            .collect()
    }

    /// Whether the tree has more adders than a ripple-carry chain with the same number of columns.
    fn is_compressor_tree(&self) -> bool {
        self.adder_count >= self.outputs.len()
    }
}

impl BlockRecognizer<'_> {
    /// Finds all arithmetic blocks: multipliers, then other compressor trees, carry chains and single bit adders.
    pub(super) fn find_sums(&mut self) {
        let trace_budget = match self.effort {
            RecognitionEffort::Thorough => {
                CarryTraceBudget::from_node_count(self.get_aig().node_count())
            }
            RecognitionEffort::Fast => CarryTraceBudget {
                steps: self.remaining_steps / 2,
                sat_queries: 0,
            },
        };
        let network =
            AdderNetwork::from_shapes(&mut self.graph.shapes, &mut self.signatures, trace_budget);
        let adder_graph = AdderGraph::new(network);
        let mut trees = adder_graph.find_adder_trees();
        trees.retain(AdderTree::is_compressor_tree);
        self.find_multipliers(&trees);

        // Carry chains inside multipliers and population counts are not reported. This is the coverage up to the last
        // such block.
        let mut opaque_coverage = self.coverage.clone();
        for tree in trees {
            if !self.consume_budget(self.original_node_count / 8) {
                continue;
            }
            let has_uncovered_output = tree
                .get_sum_bits()
                .iter()
                .any(|lit| self.is_uncovered(lit.node()));
            if has_uncovered_output && self.recognize_sum(tree, &adder_graph) == Some(true) {
                opaque_coverage.clone_from(&self.coverage);
            }
        }

        let is_covered = |node: Node| {
            opaque_coverage
                .get(node.index())
                .is_none_or(|coverage| *coverage != NodeCoverage::Uncovered)
        };
        let is_lookahead = self.find_carry_chains(&adder_graph, is_covered);
        if self.effort == RecognitionEffort::Thorough {
            let adders = adder_graph.network.adders.iter().zip(is_lookahead);
            self.add_bit_adders(
                adders
                    .filter(|(_, is_lookahead)| !is_lookahead)
                    .map(|(adder, _)| *adder),
            );
        }
    }

    /// Adds a candidate for `tree`. On success, returns whether it is a population count.
    fn recognize_sum(&mut self, mut tree: AdderTree, adder_graph: &AdderGraph) -> Option<bool> {
        self.normalize_tree_polarity(&mut tree);
        let msb_column = tree.inputs.len() - 1;
        let max_height = tree.inputs[msb_column - 1].len();
        adder_graph.absorb_msb_xors(
            &mut tree.inputs[msb_column],
            &mut tree.outputs[msb_column],
            max_height,
        );
        if tree.outputs[..msb_column]
            .iter()
            .any(|column| column.len() != 1)
        {
            return None;
        }

        for column in &mut tree.inputs {
            column.sort_by_key(|lit| self.word_layout.get_operand_key(*lit));
        }
        let is_pop_count = tree.inputs[1..].iter().all(Vec::is_empty);
        let mut claim = if is_pop_count {
            self.create_claim("PopCount", &[&tree.inputs[0]], &[])?
        } else {
            self.create_sum_claim(&tree.inputs)?
        };

        claim.outputs = self.find_output_nets(&claim, &tree.get_sum_bits());
        let sum_bits = claim.outputs.iter().copied().while_some().collect_vec();
        if sum_bits.len() < msb_column.min(claim.outputs.len()) {
            return None;
        }
        self.try_add_with_outputs(Some(claim), &sum_bits, SUM_EVIDENCE)?;
        self.word_layout.add_ordered_word(&sum_bits);
        Some(is_pop_count)
    }

    /// Complements all pins of `tree` if that gives more of them their preferred polarity, which is 0 for a constant.
    /// Then removes the pins that are constant 0.
    fn normalize_tree_polarity(&self, tree: &mut AdderTree) {
        let iter_pins = || tree.inputs.iter().chain(&tree.outputs).flatten();
        let count_pins = |value: Lit| iter_pins().filter(|lit| **lit == value).count() as isize;
        let polarity_score = self.word_layout.score_polarity(iter_pins()) + count_pins(Lit::FALSE)
            - count_pins(Lit::TRUE);
        let is_inverted = polarity_score < 0;
        for column in tree.inputs.iter_mut().chain(&mut tree.outputs) {
            *column = column
                .iter()
                .map(|lit| *lit ^ is_inverted)
                .filter(|lit| *lit != Lit::FALSE)
                .collect();
        }
    }

    /// Returns a `Sum` of words if all nonempty `columns` have the same height, and a `BitSum` otherwise.
    fn create_sum_claim(&self, columns: &[Vec<Lit>]) -> Option<BlockClaim> {
        let heights = columns.iter().map(Vec::len).collect_vec();
        let Ok(word_count) = heights
            .iter()
            .copied()
            .filter(|height| *height > 0)
            .all_equal_value()
        else {
            let block_type = BlockType::BitSum {
                heights: heights.into(),
            };
            return Some(BlockClaim::new(block_type, columns.concat(), []));
        };

        let operand_bits = (0..word_count)
            .cartesian_product(columns)
            .map(|(row, column)| column.get(row).copied().unwrap_or(Lit::FALSE))
            .collect_vec();
        self.create_claim(
            "Sum",
            &[&operand_bits],
            &[("count", word_count), ("width", columns.len())],
        )
    }

    /// Adds a `HalfAdder` or `FullAdder` candidate for each of `adders` that has a carry output.
    fn add_bit_adders(&mut self, adders: impl Iterator<Item = BitAdder>) {
        let resolve_type = |type_name, input_count| {
            let placeholder_inputs = vec![&[Lit::FALSE][..]; input_count];
            Some(
                self.create_claim(type_name, &placeholder_inputs, &[])?
                    .block_type,
            )
        };
        let (Some(half_adder), Some(full_adder)) =
            (resolve_type("HalfAdder", 2), resolve_type("FullAdder", 3))
        else {
            return;
        };

        for adder in adders.filter(|adder| adder.carry.is_some()) {
            let mut adder = adder.invert_if(adder.inputs.contains(&Lit::TRUE));
            if adder.is_full() {
                adder = adder.invert_if(self.word_layout.score_polarity(&adder.inputs) < 0);
            }
            let (block_type, inputs) = if adder.is_full() {
                (&full_adder, &adder.inputs[..])
            } else {
                (&half_adder, &adder.inputs[..2])
            };
            let outputs = adder.iter_outputs().collect_vec();
            self.add_bit_level_candidate(block_type, inputs, &outputs, BIT_ADDER_EVIDENCE);
        }
    }
}
