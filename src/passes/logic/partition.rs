//! Cuts ranges of consecutive gates out of a topologically ordered graph, and merges the gate
//! passes that were recorded on the resulting partitions.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::aig::{Aig, Lit, Node};
use crate::verify::GatePass;

/// A graph in which node 0 is the constant and each gate follows its fanins.
pub(super) trait TopologicalGraph: Sync {
    fn node_count(&self) -> usize;

    /// Iterates over the fanins of the node at `index`. Inputs and the constant have none.
    fn iter_fanins(&self, index: usize) -> impl Iterator<Item = Lit>;

    fn outputs(&self) -> &[Lit];
}

impl TopologicalGraph for Aig {
    fn node_count(&self) -> usize {
        Aig::node_count(self)
    }

    #[inline]
    fn iter_fanins(&self, index: usize) -> impl Iterator<Item = Lit> {
        self.get_fanins(Node(index as u32)).into_iter().flatten()
    }

    fn outputs(&self) -> &[Lit] {
        &self.outputs
    }
}

/// Ascending, disjoint ranges of the node indices of gates.
pub(super) type GateRanges = Vec<Range<usize>>;

/// A set of gates of a parent graph, with its boundary. Its local numbering has the constant, then
/// the inputs, then the gates.
pub(super) struct Partition {
    gate_ranges: GateRanges,
    /// The parent nodes outside the partition that its gates read, in ascending order, without the
    /// constant.
    pub inputs: Vec<Node>,
    /// The parent literals of its gates that are read outside the partition, in ascending order.
    pub outputs: Vec<Lit>,
    /// The local node of the constant and of each input.
    input_map: FxHashMap<Node, Node>,
}

pub(super) struct Partitioning {
    pub partitions: Vec<Partition>,
    /// For each literal, whether it is an output of the graph or is read across a partition
    /// boundary.
    pub is_exported: Vec<bool>,
}

impl Partitioning {
    /// Cuts one partition out of `graph` between each two adjacent node indices in `boundaries`.
    pub fn from_boundaries(
        graph: &impl TopologicalGraph,
        boundaries: impl Iterator<Item = usize>,
    ) -> Self {
        let gate_sets = boundaries
            .tuple_windows()
            .map(|(start, end)| std::iter::once(start..end).collect())
            .collect();
        Self::from_gate_sets(graph, gate_sets)
    }

    /// Cuts one partition out of `graph` for each of the disjoint `gate_sets`, which need not cover
    /// the graph.
    pub fn from_gate_sets(graph: &impl TopologicalGraph, gate_sets: Vec<GateRanges>) -> Self {
        let is_exported = mark_exported_literals(graph, &gate_sets);
        let partitions = gate_sets
            .into_par_iter()
            .map(|gate_ranges| Partition::new(graph, gate_ranges, &is_exported))
            .collect();
        Self {
            partitions,
            is_exported,
        }
    }
}

fn mark_exported_literals(graph: &impl TopologicalGraph, gate_sets: &[GateRanges]) -> Vec<bool> {
    const NO_PARTITION: u32 = u32::MAX;
    let mut partition_indices = vec![NO_PARTITION; graph.node_count()];
    for (partition_index, gate_ranges) in gate_sets.iter().enumerate() {
        for range in gate_ranges {
            partition_indices[range.clone()].fill(partition_index as u32);
        }
    }

    let mut is_exported = vec![false; 2 * graph.node_count()];
    for output in graph.outputs() {
        is_exported[output.index()] = true;
    }
    for (index, partition_index) in partition_indices.iter().enumerate() {
        for fanin in graph.iter_fanins(index) {
            if partition_indices[fanin.node().index()] != *partition_index {
                is_exported[fanin.index()] = true;
            }
        }
    }
    is_exported
}

/// Returns the position of `node` among the gates in `gate_ranges`.
#[inline]
fn find_gate_offset(gate_ranges: &[Range<usize>], node: Node) -> Option<usize> {
    let mut range_offset = 0;
    for range in gate_ranges {
        if range.contains(&node.index()) {
            return Some(range_offset + node.index() - range.start);
        }
        range_offset += range.len();
    }
    None
}

impl Partition {
    fn new(graph: &impl TopologicalGraph, gate_ranges: GateRanges, is_exported: &[bool]) -> Self {
        let inputs = gate_ranges
            .iter()
            .flat_map(Range::clone)
            .flat_map(|index| graph.iter_fanins(index))
            .map(Lit::node)
            .filter(|node| *node != Node::CONSTANT)
            .filter(|node| find_gate_offset(&gate_ranges, *node).is_none())
            .sorted_unstable()
            .dedup()
            .collect_vec();
        let outputs = gate_ranges
            .iter()
            .flat_map(|range| 2 * range.start..2 * range.end)
            .filter(|lit_index| is_exported[*lit_index])
            .map(|lit_index| Lit(lit_index as u32))
            .collect();
        let input_map = std::iter::once(Node::CONSTANT)
            .chain(inputs.iter().copied())
            .zip((0..).map(Node))
            .collect();
        Self {
            gate_ranges,
            inputs,
            outputs,
            input_map,
        }
    }

    /// The number of local nodes.
    pub fn node_count(&self) -> usize {
        let gate_count: usize = self.gate_ranges.iter().map(|range| range.len()).sum();
        self.input_map.len() + gate_count
    }

    /// Iterates over the parent node of each gate, in topological order.
    pub fn iter_gates(&self) -> impl Iterator<Item = Node> {
        self.gate_ranges
            .iter()
            .flat_map(Range::clone)
            .map(|index| Node(index as u32))
    }

    /// Lists the parent node of each local node.
    pub fn list_parent_nodes(&self) -> Vec<Node> {
        std::iter::once(Node::CONSTANT)
            .chain(self.inputs.iter().copied())
            .chain(self.iter_gates())
            .collect()
    }

    /// Translates a parent literal of a gate, an input or the constant to the local numbering.
    #[inline]
    pub fn to_local_lit(&self, lit: Lit) -> Lit {
        let node = match find_gate_offset(&self.gate_ranges, lit.node()) {
            Some(offset) => Node((self.input_map.len() + offset) as u32),
            None => self.input_map[&lit.node()],
        };
        node.to_lit() ^ lit.is_inverted()
    }
}

/// A gate pass that was recorded on one partition, in a node numbering of its own.
pub(super) struct PartitionPass<'a, F> {
    pub pass: GatePass,
    /// The node index of the first gate in `pass.gates`.
    pub first_gate_index: usize,
    /// Translates the nodes below `first_gate_index` to the numbering of the merged pass.
    pub to_parent_node: F,
    /// Further literals in the numbering of `pass`, which the merge translates in place.
    pub literals: &'a mut [Lit],
}

/// Appends `partition_passes`, which are in topological order, to `merged_pass`. The first gate in
/// `merged_pass.gates` has the node index `first_gate_index`.
pub(super) fn merge_passes<'a, F: Fn(Node) -> Node>(
    merged_pass: &mut GatePass,
    first_gate_index: usize,
    partition_passes: impl DoubleEndedIterator<Item = PartitionPass<'a, F>>,
) {
    // The steps of a partition refer to its original input nodes, so they must precede the steps
    // of the earlier partitions, which replace those nodes.
    for partition in partition_passes.rev() {
        let next_gate_index = first_gate_index + merged_pass.gates.len();
        let map_node = |node: Node| match node.index().checked_sub(partition.first_gate_index) {
            Some(offset) => Node((next_gate_index + offset) as u32),
            None => (partition.to_parent_node)(node),
        };
        for lit in partition.literals {
            *lit = map_node(lit.node()).to_lit() ^ lit.is_inverted();
        }
        merged_pass.append_pass(partition.pass, map_node);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Inputs 1 to 3, and gates 4 = 1 & 2, 5 = 3 & !4, 6 = 1 & !5 and the output 7 = 4 & 6.
    fn build_test_aig() -> Aig {
        let mut aig = Aig::new();
        let inputs = aig.add_inputs(3);
        let first = aig.create_and(inputs[0], inputs[1]);
        let second = aig.create_and(inputs[2], !first);
        let third = aig.create_and(inputs[0], !second);
        aig.outputs = vec![aig.create_and(first, third)];
        aig
    }

    #[test]
    fn from_boundaries_finds_inputs_and_outputs() {
        let partitioning = Partitioning::from_boundaries(&build_test_aig(), [4, 6, 8].into_iter());
        let [first, second] = &partitioning.partitions[..] else {
            panic!("three boundaries delimit two partitions");
        };
        assert_eq!(first.inputs, [1, 2, 3].map(Node));
        assert_eq!(first.outputs, [Node(4).to_lit(), !Node(5).to_lit()]);
        assert_eq!(second.list_parent_nodes(), [0, 1, 4, 5, 6, 7].map(Node));
        assert_eq!(second.outputs, [Node(7).to_lit()]);
        assert_eq!(second.to_local_lit(!Node(5).to_lit()), !Node(3).to_lit());
    }

    #[test]
    fn from_gate_sets_keeps_edges_between_ranges_internal() {
        let partitioning = Partitioning::from_gate_sets(&build_test_aig(), vec![vec![4..6, 7..8]]);
        let partition = &partitioning.partitions[0];
        assert_eq!(partition.inputs, [1, 2, 3, 6].map(Node));
        assert_eq!(partition.outputs, [!Node(5).to_lit(), Node(7).to_lit()]);
        assert_eq!(partition.to_local_lit(Node(6).to_lit()), Node(4).to_lit());
        assert_eq!(partition.to_local_lit(Node(7).to_lit()), Node(7).to_lit());
    }

    #[test]
    fn merge_passes_renumbers_gates_of_last_partition_first() {
        let mut literals = [[!Node(3).to_lit()]; 2];
        let passes = literals.iter_mut().map(|literals| PartitionPass {
            pass: GatePass {
                gates: vec![[Node(1).to_lit(), Node(2).to_lit()]],
                ..GatePass::default()
            },
            first_gate_index: 3,
            to_parent_node: |node: Node| Node(2 * node.0),
            literals,
        });
        let mut merged_pass = GatePass::default();
        merge_passes(&mut merged_pass, 10, passes);
        assert_eq!(merged_pass.gates, [[Node(2).to_lit(), Node(4).to_lit()]; 2]);
        assert_eq!(literals, [[!Node(11).to_lit()], [!Node(10).to_lit()]]);
    }
}
