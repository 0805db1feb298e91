//! Copies the blocks of a circuit into a builder. Circuits are immutable, so every transformation is such a copy.

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::bit::{Bit, BlockId, Signal};
use super::builder::{BitDriver, CircuitBuilder};
use super::circuit::{BlockType, Circuit};
use super::circuit_error::CircuitError;
use super::graph::Block;
use super::port::Net;

impl CircuitBuilder {
    /// Adds the blocks of `circuit` with `inputs` for its input bits, and returns its output bits.
    /// If `instance_name` is given, labels, output ports and block names are preserved under that prefix.
    pub fn inline_circuit(
        &mut self,
        circuit: &Circuit,
        inputs: &[Bit],
        instance_name: Option<&str>,
    ) -> Signal {
        let bit_map = self.copy_blocks(circuit, inputs, |builder, block, inputs| {
            let outputs = builder.add_block(block.block_type, inputs);
            if let Some(prefix) = instance_name
                && let Some(name) = circuit.get_block_name(block.id)
            {
                builder.name_last_block(format_compact!("{prefix}.{name}"));
            }
            outputs
        });

        if let Some(prefix) = instance_name {
            for net in circuit.labels().iter().chain(circuit.iter_outputs()) {
                self.add_label(Net {
                    name: format_compact!("{prefix}.{}", net.name),
                    bits: net.bits.iter().map(|bit| bit_map[bit.index()]).collect(),
                    range: net.range,
                });
            }
        }
        circuit
            .iter_output_bits()
            .map(|bit| bit_map[bit.index()])
            .collect()
    }

    /// Copies `circuit` with `inputs` for its input bits. `copy_block` receives each block with its mapped input bits,
    /// and returns its mapped output bits. The result maps each bit index of `circuit` to a bit of this builder.
    pub fn copy_blocks(
        &mut self,
        circuit: &Circuit,
        inputs: &[Bit],
        mut copy_block: impl FnMut(&mut Self, Block, &[Bit]) -> Signal,
    ) -> Vec<Bit> {
        assert_eq!(
            inputs.len(),
            circuit.input_bit_count,
            "input bit count of {}",
            circuit.name()
        );
        let mut bit_map: Vec<Bit> = [Bit::ZERO, Bit::ONE]
            .iter()
            .chain(inputs)
            .copied()
            .collect();
        // Each block output starts as a placeholder wire, because a boundary's connections may refer to later blocks.
        bit_map.extend(self.create_wires(circuit.drivers.len()));

        let mut mapped_inputs = Vec::new();
        let outer_source = self.current_source;
        let get_source = self.import_sources(circuit);
        for block in circuit.iter_blocks() {
            self.current_source = get_source(block.id);
            mapped_inputs.clear();
            mapped_inputs.extend(block.inputs.iter().map(|bit| bit_map[bit.index()]));
            let mapped_outputs = copy_block(self, block, &mapped_inputs);
            for (output, mapped_output) in block.iter_outputs().zip_eq(mapped_outputs) {
                let placeholder = bit_map[output.index()];
                self.bit_drivers[placeholder.index()] =
                    (BitDriver::Alias(mapped_output), self.current_source.line);
                bit_map[output.index()] = mapped_output;
            }
        }
        self.current_source = outer_source;
        bit_map
    }

    /// Copies the distinct `blocks` of `circuit`, which may be in any order. `bit_map` must map every bit that they
    /// read from outside the subset, and receives their output bits.
    pub fn copy_block_subset(
        &mut self,
        circuit: &Circuit,
        blocks: impl Iterator<Item = BlockId> + Clone,
        bit_map: &mut FxHashMap<Bit, Bit>,
    ) {
        let blocks = blocks.map(|block| circuit.get_block(block));
        for output in blocks.clone().flat_map(|block| block.iter_outputs()) {
            bit_map.insert(output, self.create_wire());
        }
        for block in blocks {
            let inputs: Signal = block.inputs.iter().map(|bit| bit_map[bit]).collect();
            let outputs = self.add_block(block.block_type, &inputs);
            let wires: Signal = block.iter_outputs().map(|bit| bit_map[&bit]).collect();
            self.connect_bits(&wires, &outputs)
                .expect("new wires are undriven");
        }
    }
}

impl Circuit {
    /// Copies the circuit with its ports and names. `replace_block` receives each block with its mapped input bits, and
    /// returns either the output bits of a replacement, or `None` to copy the block unchanged.
    pub fn rebuild_with(
        &self,
        mut replace_block: impl FnMut(&mut CircuitBuilder, Block, &[Bit]) -> Option<Signal>,
    ) -> Result<Self, CircuitError> {
        let (mut builder, inputs, outputs) = CircuitBuilder::from_interface(self);
        let bit_map = builder.copy_blocks(self, &inputs, |builder, block, inputs| {
            replace_block(builder, block, inputs)
                .unwrap_or_else(|| self.copy_block(builder, block, inputs))
        });
        self.finish_copy(builder, &bit_map, &outputs)
    }

    /// Copies the circuit with each block type replaced by its image under `map_type`, which must have the same pins.
    pub fn map_block_types(&self, map_type: impl FnMut(&BlockType) -> BlockType) -> Self {
        let mapped_types = self.block_types().iter().map(map_type).collect_vec();
        self.replace_block_types(&mapped_types)
            .expect("a mapped block type has the same pins")
    }

    /// Copies the circuit with each block of the type that `new_types` has at its type index.
    pub(super) fn replace_block_types(
        &self,
        new_types: &[BlockType],
    ) -> Result<Self, CircuitError> {
        self.rebuild_with(|builder, block, inputs| {
            let outputs = builder.add_block(&new_types[block.type_index()], inputs);
            if let Some(name) = self.get_block_name(block.id) {
                builder.name_last_block(name.clone());
            }
            Some(outputs)
        })
    }

    /// Adds a copy of this circuit's `block` to `builder`, with its instance name.
    pub fn copy_block(&self, builder: &mut CircuitBuilder, block: Block, inputs: &[Bit]) -> Signal {
        let outputs = builder.add_block(block.block_type, inputs);
        if let Some(name) = self.get_block_name(block.id) {
            builder.name_last_block(name.clone());
        }
        outputs
    }

    /// Completes a copy of this circuit: transfers the labels through `bit_map`, drives the wires in `outputs`, and
    /// builds the result.
    pub fn finish_copy(
        &self,
        mut builder: CircuitBuilder,
        bit_map: &[Bit],
        outputs: &[Bit],
    ) -> Result<Self, CircuitError> {
        for label in self.labels() {
            let bits = label.bits.iter().map(|bit| bit_map[bit.index()]).collect();
            builder.add_label(Net {
                bits,
                ..label.clone()
            });
        }
        let output_sources: Signal = self
            .iter_output_bits()
            .map(|bit| bit_map[bit.index()])
            .collect();
        builder.connect_bits(outputs, &output_sources)?;
        builder.build_circuit()
    }
}
