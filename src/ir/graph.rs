//! Read access to a circuit: its ports, bits, blocks and names.

use compact_str::format_compact;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bit::{Bit, BlockId, CONSTANT_BIT_COUNT, Signal};
use super::circuit::{BlockRecord, BlockType, Circuit};
use super::port::{Direction, Net, Pin, Port};
use crate::base::Name;

/// A view of one block of a circuit.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub id: BlockId,
    pub block_type: &'a BlockType,
    /// The bits on all input pins, in pin order.
    pub inputs: &'a [Bit],
    record: &'a BlockRecord,
}

impl Circuit {
    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn with_name(self, name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Gives each bus port the index range of the bus of `other` with the same name, direction and width. Bits of equal
    /// significance then have equal names.
    pub fn with_port_ranges_of(mut self, other: &Self) -> Self {
        let other_ranges: FxHashMap<_, _> = other
            .ports
            .iter()
            .filter_map(|Port { direction, net }| {
                Some(((*direction, net.name.clone(), net.width()), net.range?))
            })
            .collect();
        for Port { direction, net } in &mut self.ports {
            if let Some(range) = other_ranges.get(&(*direction, net.name.clone(), net.width()))
                && net.range.is_some()
            {
                net.range = Some(*range);
            }
        }
        self
    }

    /// The ports in declaration order.
    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    pub fn iter_port_nets(&self, direction: Direction) -> impl Iterator<Item = &Net> + Clone {
        self.ports
            .iter()
            .filter(move |port| port.direction == direction)
            .map(|port| &port.net)
    }

    pub fn iter_inputs(&self) -> impl Iterator<Item = &Net> + Clone {
        self.iter_port_nets(Direction::Input)
    }

    pub fn iter_outputs(&self) -> impl Iterator<Item = &Net> + Clone {
        self.iter_port_nets(Direction::Output)
    }

    pub fn iter_input_bits(&self) -> impl ExactSizeIterator<Item = Bit> + Clone + use<> {
        let first_index = CONSTANT_BIT_COUNT as u32;
        (first_index..first_index + self.input_bit_count as u32).map(Bit)
    }

    pub fn iter_output_bits(&self) -> impl Iterator<Item = Bit> + Clone {
        self.iter_outputs().flat_map(|net| net.bits.iter().copied())
    }

    /// The named internal nets. A bit may belong to any number of them.
    pub fn labels(&self) -> &[Net] {
        &self.labels
    }

    pub fn get_block_name(&self, block: BlockId) -> Option<&Name> {
        self.block_names.get(&block)
    }

    /// Returns the name of `block`. An unnamed block gets its lowercase type name and its index, such as `add3`.
    pub fn get_instance_name(&self, block: Block) -> Name {
        if let Some(name) = self.get_block_name(block.id) {
            return name.clone();
        }
        let type_name = block.block_type.get_type_name().to_lowercase();
        format_compact!("{type_name}{}", block.id.index())
    }

    /// The distinct types of the top-level blocks.
    pub fn block_types(&self) -> &[BlockType] {
        &self.block_types
    }

    pub fn bit_count(&self) -> usize {
        CONSTANT_BIT_COUNT + self.input_bit_count + self.drivers.len()
    }

    pub fn iter_bits(&self) -> impl Iterator<Item = Bit> + use<> {
        (0..self.bit_count() as u32).map(Bit)
    }

    /// Returns the bit whose [`Bit::index`] is `index`, or `None` if it is out of range.
    pub fn get_bit(&self, index: usize) -> Option<Bit> {
        (index < self.bit_count()).then_some(Bit(index as u32))
    }

    pub fn block_count(&self) -> usize {
        self.block_records.len()
    }

    /// The estimated number of two-input gates after bit-blasting.
    pub fn gate_estimate(&self) -> u64 {
        self.gate_estimate
    }

    /// Whether the circuit contains a register or a black box at any depth.
    pub fn has_boundary(&self) -> bool {
        self.has_boundary
    }

    pub fn get_block(&self, id: BlockId) -> Block<'_> {
        let record = &self.block_records[id.index()];
        let block_type = &self.block_types[record.type_index as usize];
        let inputs = &self.pins[record.pins.start as usize..record.pins.end as usize];
        Block {
            id,
            block_type,
            inputs,
            record,
        }
    }

    /// Iterates over the blocks in topological order.
    pub fn iter_blocks(
        &self,
    ) -> impl DoubleEndedIterator<Item = Block<'_>> + ExactSizeIterator + Clone {
        (0..self.block_records.len() as u32).map(|id| self.get_block(BlockId(id)))
    }

    /// Returns the block that drives `bit`, or `None` for an input or a constant.
    pub fn get_driver(&self, bit: Bit) -> Option<Block<'_>> {
        let driver_index = bit
            .index()
            .checked_sub(CONSTANT_BIT_COUNT + self.input_bit_count)?;
        Some(self.get_block(self.drivers[driver_index]))
    }

    /// Returns for each bit the number of block inputs and output ports that read it.
    pub fn count_fanouts(&self) -> Vec<u32> {
        let mut fanout_counts = vec![0; self.bit_count()];
        for bit in self.pins.iter().copied().chain(self.iter_output_bits()) {
            fanout_counts[bit.index()] += 1;
        }
        fanout_counts
    }

    /// Returns a graph with one edge from each block to each of its fanouts. Node indices equal block indices.
    pub fn to_graph(&self) -> DiGraph<BlockId, ()> {
        let mut graph = DiGraph::with_capacity(self.block_count(), self.block_count() * 2);
        for block in self.iter_blocks() {
            graph.add_node(block.id);
        }
        for block in self.iter_blocks() {
            let mut fanins: SmallVec<[BlockId; 8]> = block
                .inputs
                .iter()
                .filter_map(|bit| Some(self.get_driver(*bit)?.id))
                .collect();
            fanins.sort_unstable();
            fanins.dedup();
            for fanin in fanins {
                graph.add_edge(NodeIndex::from(fanin.0), NodeIndex::from(block.id.0), ());
            }
        }
        graph
    }

    /// Returns the name of each non-constant bit that has one. Input ports take precedence over labels, and labels over
    /// output ports.
    pub fn compute_bit_names(&self) -> Vec<Option<Name>> {
        let mut names = vec![None; self.bit_count()];
        let nets = self
            .iter_inputs()
            .chain(&self.labels)
            .chain(self.iter_outputs());
        for net in nets {
            for (position, bit) in net.bits.iter().enumerate() {
                if bit.as_constant().is_none() {
                    names[bit.index()].get_or_insert_with(|| net.get_bit_name(position));
                }
            }
        }
        names
    }
}

impl<'a> Block<'a> {
    /// Iterates over the bits on all output pins, in pin order.
    pub fn iter_outputs(
        &self,
    ) -> impl DoubleEndedIterator<Item = Bit> + ExactSizeIterator + Clone + use<> {
        self.record.outputs.clone().map(Bit)
    }

    pub fn get_output(&self, position: usize) -> Bit {
        Bit(self.record.outputs.start + position as u32)
    }

    /// Returns the position of `output` among this block's output bits. The block must drive `output`.
    pub fn get_output_position(&self, output: Bit) -> usize {
        (output.0 - self.record.outputs.start) as usize
    }

    /// The index of this block's type in [`Circuit::block_types`].
    pub fn type_index(&self) -> usize {
        self.record.type_index as usize
    }

    /// Returns the signal on each input pin.
    pub fn get_input_signals(&self) -> SmallVec<[&'a [Bit]; 4]> {
        Pin::split_values(&self.block_type.get_input_pins(), self.inputs)
    }

    /// Returns the signal on each output pin.
    pub fn get_output_signals(&self) -> SmallVec<[Signal; 2]> {
        let mut bits = self.iter_outputs();
        self.block_type
            .get_output_pins()
            .iter()
            .map(|pin| bits.by_ref().take(pin.width).collect())
            .collect()
    }
}
