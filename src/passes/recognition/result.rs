//! The result of block recognition: a tree of proved blocks and the unexplained gates, with statistics, net names and
//! conversions to a circuit or a derivation.

use std::cmp::Reverse;

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::block_selection::{BlockSelector, RecognizedBlock};
use super::net_names::RecognizedNetNames;
use super::search::BlockRecognizer;
use crate::aig::{Aig, Lit, Node, ShapeGraph};
use crate::base::Name;
use crate::expression::Value;
use crate::ir::{BitLevelCircuit, BlockId, Circuit, Pin};
use crate::verify::{AssembledBlock, Derivation, RecognitionGraph, RecognitionStage, Stage};

/// A netlist and the blocks that it implements. Gate counts are in AIG nodes: two-input ANDs, excluding inverters.
pub struct RecognitionResult {
    pub netlist: Circuit,
    /// The top-level blocks: those with registers, then the combinational ones in topological order.
    pub blocks: Vec<RecognizedBlock>,
    pub gate_count: usize,
    /// The number of gates that are still needed in addition to `blocks`.
    pub unexplained_gate_count: usize,
    /// The number of gates that are covered by word-level blocks only.
    pub word_level_gate_count: usize,
    pub(super) graph: RecognitionGraph,
    original_node_count: usize,
    pub(super) unexplained_nodes: Vec<Node>,
    net_names: RecognizedNetNames,
    /// For each node of `graph`, the blocks of `netlist` that it represents.
    source_blocks: FxHashMap<Node, Vec<BlockId>>,
}

/// Blocks that are reported under one name.
pub struct BlockGroup<'a> {
    pub name: String,
    pub blocks: Vec<&'a RecognizedBlock>,
}

/// The name of a pin, and the name of the net on each of its bits, least significant first.
pub type PinNets = (Name, Vec<Name>);

/// The origin of a block in the result of [`RecognitionResult::build_partial_circuit`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecognitionOrigin {
    /// The recognized block at this index of the `blocks` argument.
    Block(usize),
    /// A gate of a recognized block that was not in `blocks`. See [`RecognizedBlock::gates`].
    Gate(Node),
    Unexplained,
    /// An inverter, a register or a black box.
    Other,
}

impl<'a> BlockGroup<'a> {
    /// Groups `blocks` by `get_name`, in descending order of gate count.
    pub fn group_by_name(
        blocks: &'a [RecognizedBlock],
        get_name: impl Fn(&RecognizedBlock) -> String,
    ) -> Vec<Self> {
        let blocks_by_name = blocks.iter().into_group_map_by(|block| get_name(block));
        blocks_by_name
            .into_iter()
            .map(|(name, blocks)| Self { name, blocks })
            .sorted_by_cached_key(|group| (Reverse(group.gate_count()), group.name.clone()))
            .collect()
    }

    pub fn gate_count(&self) -> usize {
        self.blocks
            .iter()
            .flat_map(|block| &block.gates)
            .unique()
            .count()
    }
}

impl RecognizedBlock {
    pub fn type_name(&self) -> &str {
        self.claim.block_type.get_type_name()
    }

    /// Formats the block type, with its parameters unless the block is bit-level or a parameter is a list.
    pub fn format_title(&self) -> String {
        let block_type = &self.claim.block_type;
        let has_list_parameter = block_type
            .get_parameters()
            .iter()
            .any(|(_, value)| matches!(value, Value::List(_)));
        if self.is_word_level && !has_list_parameter {
            block_type.to_string()
        } else {
            self.type_name().into()
        }
    }

    /// Formats the evidence for the block, its proof method and the assumptions of the proof.
    pub fn format_justification(&self) -> String {
        let proof = &self.proof_method;
        let sentence = format!(
            "{}. {} {}.",
            self.evidence,
            proof.get_capitalized_verdict(),
            proof.get_description()
        );
        [sentence]
            .into_iter()
            .chain(proof.format_assumptions())
            .join(" ")
    }

    /// Formats the number of children of each type, such as `7 FullAdder, 1 HalfAdder`.
    pub fn format_child_counts(&self) -> String {
        BlockGroup::group_by_name(&self.children, Self::format_title)
            .iter()
            .map(|group| format!("{} {}", group.blocks.len(), group.name))
            .join(", ")
    }
}

/// Maps each node of `source_aig` that has fanout to the node of `shapes` that represents it. A node whose counterpart
/// is dangling, because its fanout was merged with a duplicate, takes the representative of one of its fanouts.
fn find_representatives(
    source_aig: &Aig,
    fanout_counts: &[u32],
    shapes: &ShapeGraph,
) -> Vec<Option<Node>> {
    let mut representatives = vec![None; source_aig.node_count()];
    for node in source_aig.iter_nodes().rev() {
        if fanout_counts[node.index()] == 0 {
            continue;
        }
        let mapped_node = shapes.node_map[node.index()].node();
        if shapes.has_fanout(mapped_node) {
            representatives[node.index()] = Some(mapped_node);
        }
        for fanin in source_aig.get_fanins(node).into_iter().flatten() {
            representatives[fanin.node().index()] = representatives[node.index()];
        }
    }
    representatives
}

impl RecognitionResult {
    /// Selects and proves blocks among the candidates of `recognizer`.
    pub(super) fn new(
        netlist: Circuit,
        bit_level: BitLevelCircuit,
        mut recognizer: BlockRecognizer,
    ) -> Self {
        let mut selector = BlockSelector::new(&mut recognizer);
        let selection = selector.select_proved_blocks(None);
        let blocks = selection
            .blocks
            .into_iter()
            .map(|index| selector.build_block_tree(index))
            .collect_vec();
        let BlockRecognizer {
            graph,
            original_node_count,
            ..
        } = recognizer;

        // Statistics count the gates of the netlist's own AIG, before duplicates were merged.
        let source_aig = &bit_level.aig;
        let fanout_counts = source_aig.count_fanouts();
        let representatives = find_representatives(source_aig, &fanout_counts, &graph.shapes);
        let count_source_gates = |nodes: &FxHashSet<Node>| {
            source_aig
                .iter_gates()
                .filter_map(|(gate, _)| representatives[gate.index()])
                .filter(|node| nodes.contains(node))
                .count()
        };
        let iter_block_gates = |is_word_level: bool| {
            blocks
                .iter()
                .filter(move |block| block.is_word_level == is_word_level)
                .flat_map(|block| &block.gates)
        };
        let unexplained_gates: FxHashSet<Node> =
            selection.uncovered_gates.iter().copied().collect();
        let mut word_level_gates: FxHashSet<Node> = iter_block_gates(true).copied().collect();
        for gate in iter_block_gates(false).chain(&unexplained_gates) {
            word_level_gates.remove(gate);
        }

        let mut source_blocks: FxHashMap<Node, Vec<BlockId>> = FxHashMap::default();
        for block in netlist.iter_blocks() {
            for bit in block.iter_outputs() {
                let source_node = bit_level.bit_literals[bit.index()].node();
                if let Some(node) = representatives[source_node.index()] {
                    source_blocks.entry(node).or_default().push(block.id);
                }
            }
        }

        Self {
            gate_count: source_aig
                .iter_gates()
                .filter(|(gate, _)| fanout_counts[gate.index()] > 0)
                .count(),
            unexplained_gate_count: count_source_gates(&unexplained_gates),
            word_level_gate_count: count_source_gates(&word_level_gates),
            net_names: RecognizedNetNames::new(&netlist, &graph, &blocks),
            unexplained_nodes: selection.uncovered_gates,
            source_blocks,
            netlist,
            blocks,
            graph,
            original_node_count,
        }
    }

    /// Formats the gate count and the explained percentages on one line.
    pub fn format_summary(&self) -> String {
        // Rounds down, so that 100 % means every gate.
        let to_percent = |gate_count: usize| {
            (100 * gate_count)
                .checked_div(self.gate_count)
                .unwrap_or(100)
        };
        let explained_percent = to_percent(self.gate_count - self.unexplained_gate_count);
        let word_level_percent = to_percent(self.word_level_gate_count);
        let adder_suffix = match self.count_blocks("FullAdder") {
            0 => String::new(),
            adder_count => format!("; {adder_count} full adders"),
        };
        format!(
            "{} gates, {explained_percent} % explained, {word_level_percent} % by word-level blocks{adder_suffix}",
            self.gate_count
        )
    }

    /// Counts the blocks of type `type_name` at any depth. Blocks with the same output nets count once.
    pub fn count_blocks(&self, type_name: &str) -> usize {
        let mut stack = self.blocks.iter().collect_vec();
        let mut distinct_outputs = FxHashSet::default();
        while let Some(block) = stack.pop() {
            if block.type_name() == type_name {
                distinct_outputs.insert(&block.claim.outputs);
            }
            stack.extend(&block.children);
        }
        distinct_outputs.len()
    }

    /// Returns the instance name of `self.blocks[index]` in reports and output files.
    pub fn get_instance_name(&self, index: usize) -> Name {
        RecognizedNetNames::format_instance_name(&self.blocks[index], index)
    }

    /// Returns the nets on the input pins of `block` other than the main clock, and those on its connected output pins.
    pub fn list_connections(&self, block: &RecognizedBlock) -> [Vec<PinNets>; 2] {
        let block_type = &block.claim.block_type;
        let mut inputs = block.claim.inputs.iter().copied().map(Some).collect_vec();
        let main_clock = self
            .netlist
            .clock()
            .map(|clock| self.graph.bit_literals[clock.index()]);
        if let Some(position) = block_type.find_clock_position()
            && inputs[position] == main_clock
        {
            inputs[position] = None;
        }
        [
            self.list_pin_nets(&block_type.get_input_pins(), &inputs),
            self.list_pin_nets(&block_type.get_output_pins(), &block.claim.outputs),
        ]
    }

    /// Splits `nets` among `pins`. An unconnected bit is named `_`, and a pin without any connection is omitted.
    fn list_pin_nets(&self, pins: &[Pin], nets: &[Option<Lit>]) -> Vec<PinNets> {
        let get_net_name =
            |net: &Option<Lit>| net.map_or("_".into(), |lit| self.net_names.get_literal_name(lit));
        pins.iter()
            .zip(Pin::split_values(pins, nets))
            .filter(|(_, pin_nets)| pin_nets.iter().any(Option::is_some))
            .map(|(pin, pin_nets)| {
                (
                    pin.name.clone(),
                    pin_nets.iter().map(get_net_name).collect(),
                )
            })
            .collect()
    }

    /// Returns the names of the root nets of the unexplained logic.
    pub fn list_unexplained_nets(&self) -> Vec<Name> {
        self.list_root_nets(&self.unexplained_nodes)
    }

    /// Returns the names of the `gates` that drive an output of the graph or have no fanout among `gates`.
    pub(super) fn list_root_nets(&self, gates: &[Node]) -> Vec<Name> {
        let aig = self.graph.get_aig();
        let mut internal_nodes: FxHashSet<Node> = gates
            .iter()
            .filter_map(|gate| aig.get_fanins(*gate))
            .flatten()
            .map(Lit::node)
            .collect();
        for output in &aig.outputs {
            internal_nodes.remove(&output.node());
        }
        gates
            .iter()
            .filter(|gate| !internal_nodes.contains(gate))
            .map(|gate| self.net_names.get_node_name(*gate))
            .collect()
    }

    /// Returns the blocks of the netlist that lie within the recognized `block`.
    pub fn list_source_blocks(&self, block: &RecognizedBlock) -> Vec<BlockId> {
        let register_outputs = block
            .claim
            .registers
            .iter()
            .map(|index| self.graph.elements[*index].outputs[0].node());
        self.map_to_source_blocks(block.gates.iter().copied().chain(register_outputs))
    }

    /// Returns the blocks of the netlist that correspond to unexplained gates.
    pub fn list_unexplained_blocks(&self) -> Vec<BlockId> {
        self.map_to_source_blocks(self.unexplained_nodes.iter().copied())
    }

    fn map_to_source_blocks(&self, nodes: impl Iterator<Item = Node>) -> Vec<BlockId> {
        nodes
            .filter_map(|node| self.source_blocks.get(&node))
            .flatten()
            .copied()
            .unique()
            .collect()
    }

    /// Returns the derivation from the netlist to its top-level blocks.
    pub fn to_derivation(&self) -> Derivation {
        let claims = self
            .blocks
            .iter()
            .map(|block| block.claim.clone())
            .collect();
        let stage = RecognitionStage::new(&self.graph, self.original_node_count, claims);
        Derivation::new(self.netlist.clone(), vec![Stage::Recognize(stage)])
    }

    /// Returns the netlist with the top-level blocks substituted for their gates.
    pub fn to_circuit(&self) -> Circuit {
        let get_name = |assembled_block| match assembled_block {
            AssembledBlock::Claim(index) => Some(self.get_instance_name(index)),
            AssembledBlock::Gate(_) => None,
        };
        let claims = self.blocks.iter().map(|block| &block.claim).collect_vec();
        self.graph
            .assemble_circuit(&self.netlist, &claims, get_name)
            .expect("the selected blocks form no combinational loop")
    }

    /// Returns the netlist with only `blocks` substituted for their gates, and the origin of each block of that
    /// circuit. Returns `None` if `blocks` would form a combinational loop.
    pub fn build_partial_circuit(
        &self,
        blocks: &[&RecognizedBlock],
    ) -> Option<(Circuit, Vec<RecognitionOrigin>)> {
        let format_name = |assembled_block| match assembled_block {
            AssembledBlock::Claim(index) => {
                format_compact!("{}{index}", blocks[index].type_name().to_lowercase())
            }
            AssembledBlock::Gate(node) => format_compact!("n{}", node.0),
        };
        let claims = blocks.iter().map(|block| &block.claim).collect_vec();
        let circuit = self
            .graph
            .assemble_circuit(&self.netlist, &claims, |block| Some(format_name(block)))
            .ok()?;

        // The blocks of `circuit` are traced back through their names.
        let claim_blocks = (0..blocks.len()).map(AssembledBlock::Claim);
        let gate_blocks = self.graph.get_aig().iter_nodes().map(AssembledBlock::Gate);
        let blocks_by_name: FxHashMap<Name, AssembledBlock> = claim_blocks
            .chain(gate_blocks)
            .map(|block| (format_name(block), block))
            .collect();
        let unexplained_nodes: FxHashSet<&Node> = self.unexplained_nodes.iter().collect();
        let find_origin = |id: BlockId| match circuit
            .get_block_name(id)
            .and_then(|name| blocks_by_name.get(name))
        {
            Some(AssembledBlock::Claim(index)) => RecognitionOrigin::Block(*index),
            Some(AssembledBlock::Gate(node)) if unexplained_nodes.contains(node) => {
                RecognitionOrigin::Unexplained
            }
            Some(AssembledBlock::Gate(node)) => RecognitionOrigin::Gate(*node),
            None => RecognitionOrigin::Other,
        };
        let origins = circuit
            .iter_blocks()
            .map(|block| find_origin(block.id))
            .collect();
        Some((circuit, origins))
    }
}
