//! Bit-blasting: lowers a circuit to an AIG that is cut at its registers and black boxes, and rebuilds a circuit from
//! that form.

use compact_str::format_compact;

use super::bit::Bit;
use super::builder::CircuitBuilder;
use super::circuit::{BitLevelCircuit, BlockType, BoundaryElement, Circuit, Composite};
use super::circuit_error::CircuitError;
use super::device::Device;
use super::graph::Block;
use super::port::Net;
use crate::aig::{Aig, Lit, Node};
use crate::base::Name;

/// The maximum number of AIG nodes to preallocate, which bounds the memory wasted when the gate estimate is too high.
const MAX_PREALLOCATED_NODES: u64 = 1 << 22;

impl Circuit {
    pub fn bit_blast(&self) -> BitLevelCircuit {
        self.bit_blast_with(|_| None)
    }

    /// Bit-blasts each block with the logic that `get_implementation` returns or, for `None`, with its semantics.
    pub fn bit_blast_with<'a>(
        &'a self,
        get_implementation: impl Fn(Block<'a>) -> Option<&'a BitLevelCircuit>,
    ) -> BitLevelCircuit {
        self.bit_blast_with_boundary(BlockType::is_boundary, get_implementation)
    }

    /// Like [`Self::bit_blast_with`], but `is_boundary` selects the top-level blocks that become boundary elements.
    pub fn bit_blast_with_boundary<'a>(
        &'a self,
        is_boundary: fn(&BlockType) -> bool,
        get_implementation: impl Fn(Block<'a>) -> Option<&'a BitLevelCircuit>,
    ) -> BitLevelCircuit {
        let (boundary_blocks, logic_blocks): (Vec<Block>, Vec<Block>) = self
            .iter_blocks()
            .partition(|block| is_boundary(block.block_type));

        let mut aig = Aig::with_capacity(self.gate_estimate().min(MAX_PREALLOCATED_NODES) as usize);
        let mut bit_literals = vec![Lit::FALSE; self.bit_count()];
        bit_literals[Bit::ONE.index()] = Lit::TRUE;
        let boundary_outputs = boundary_blocks.iter().flat_map(Block::iter_outputs);
        for bit in self.iter_input_bits().chain(boundary_outputs) {
            bit_literals[bit.index()] = aig.add_input();
        }

        // Decomposing a cell's truth table is slow, so it is done once per block type.
        let cell_aigs: Vec<Option<Aig>> = self
            .block_types()
            .iter()
            .map(|block_type| matches!(block_type, BlockType::Cell(_)).then(|| block_type.to_aig()))
            .collect();
        // The boundary elements inside logic blocks, and the literals on their inputs.
        let mut nested_elements = Vec::new();
        let mut nested_element_inputs = Vec::new();
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        for block in logic_blocks {
            inputs.clear();
            outputs.clear();
            inputs.extend(block.inputs.iter().map(|bit| bit_literals[bit.index()]));

            let implementation = get_implementation(block)
                .or_else(|| block.block_type.as_composite().map(Composite::bit_level));
            if let Some(implementation) = implementation {
                // The outputs of the nested boundary elements become additional AIG inputs.
                inputs.resize_with(implementation.aig.inputs().len(), || aig.add_input());
                outputs = aig.instantiate_aig(&implementation.aig, &inputs);
                nested_element_inputs.extend_from_slice(&outputs[block.iter_outputs().len()..]);
                for element in &implementation.boundary_elements {
                    nested_elements.push(element.with_prefix(&self.get_instance_name(block)));
                }
            } else if let Some(cell_aig) = &cell_aigs[block.type_index()] {
                outputs = aig.instantiate_aig(cell_aig, &inputs);
            } else {
                block
                    .block_type
                    .lower_to_aig(&mut aig, &inputs, &mut outputs);
            }

            for (bit, lit) in block.iter_outputs().zip(&outputs) {
                bit_literals[bit.index()] = *lit;
            }
        }

        aig.outputs = self
            .iter_output_bits()
            .map(|bit| bit_literals[bit.index()])
            .collect();
        let mut bit_level = BitLevelCircuit {
            aig,
            boundary_elements: Vec::new(),
            bit_literals,
        };
        self.add_boundary_elements(&boundary_blocks, &mut bit_level);
        bit_level.aig.outputs.extend(nested_element_inputs);
        bit_level.boundary_elements.extend(nested_elements);
        bit_level
    }

    /// Appends `blocks` to the boundary elements of `bit_level`, and their inputs to its AIG outputs. A register gives
    /// one element per bit.
    fn add_boundary_elements(&self, blocks: &[Block], bit_level: &mut BitLevelCircuit) {
        if blocks.is_empty() {
            return;
        }
        let mut bit_names = self.compute_bit_names();
        for block in blocks {
            let inputs: Vec<Lit> = block
                .inputs
                .iter()
                .map(|bit| bit_level.bit_literals[bit.index()])
                .collect();
            let BlockType::Register(register) = block.block_type else {
                bit_level.boundary_elements.push(BoundaryElement::new(
                    block.block_type.clone(),
                    self.get_instance_name(*block),
                ));
                bit_level.aig.outputs.extend(inputs);
                continue;
            };

            let (data, controls) = inputs.split_at(register.width());
            for (position, output) in block.iter_outputs().enumerate() {
                let block_type = if data.len() == 1 && !register.dont_touch {
                    block.block_type.clone()
                } else {
                    BlockType::from_register(register.extract_bit(position))
                };
                let name = bit_names[output.index()].take().unwrap_or_else(|| {
                    format_compact!("{}[{position}]", self.get_instance_name(*block))
                });
                bit_level
                    .boundary_elements
                    .push(BoundaryElement::new(block_type, name));
                bit_level.aig.outputs.push(data[position]);
                bit_level.aig.outputs.extend(controls);
            }
        }
    }
}

impl BlockType {
    /// Returns the semantics of a combinational block as an AIG of its own.
    pub fn to_aig(&self) -> Aig {
        let mut aig = Aig::new();
        let inputs = aig.add_inputs(self.input_bit_count());
        let mut outputs = Vec::new();
        self.lower_to_aig(&mut aig, &inputs, &mut outputs);
        aig.outputs = outputs;
        aig
    }
}

impl BoundaryElement {
    pub fn new(block_type: BlockType, name: Name) -> Self {
        Self {
            block_type,
            name,
            output_label: None,
        }
    }

    fn with_prefix(&self, instance_name: &str) -> Self {
        Self::new(
            self.block_type.clone(),
            format_compact!("{instance_name}.{}", self.name),
        )
    }
}

impl BitLevelCircuit {
    /// Removes dangling gates. That renumbers the nodes, so the result has no `bit_literals`.
    pub fn into_compacted(self) -> Self {
        Self {
            aig: self.aig.to_compacted(),
            boundary_elements: self.boundary_elements,
            bit_literals: Vec::new(),
        }
    }

    /// Iterates over the boundary elements, each with the literals on its inputs and the AIG inputs that it drives.
    pub fn iter_boundary_pins(&self) -> impl Iterator<Item = (&BoundaryElement, &[Lit], &[Node])> {
        let mut remaining_inputs = &self.aig.outputs[self.port_output_count()..];
        let mut remaining_outputs = &self.aig.inputs()[self.port_input_count()..];
        self.boundary_elements.iter().map(move |element| {
            let inputs = remaining_inputs
                .split_off(..element.block_type.input_bit_count())
                .expect("each boundary input is an AIG output");
            let outputs = remaining_outputs
                .split_off(..element.block_type.output_bit_count())
                .expect("each boundary output is an AIG input");
            (element, inputs, outputs)
        })
    }

    /// Whether any boundary element may hold state. Only don't-cares, and devices other than storage nodes, are known to
    /// be stateless.
    pub fn has_state(&self) -> bool {
        self.boundary_elements.iter().any(|element| {
            !element.block_type.is_dont_care()
                && matches!(
                    element.block_type.as_device(),
                    None | Some(Device::StorageNode { .. })
                )
        })
    }

    /// Counts the AIG inputs that are bits of input ports.
    pub fn port_input_count(&self) -> usize {
        let boundary_output_count: usize = self
            .boundary_elements
            .iter()
            .map(|element| element.block_type.output_bit_count())
            .sum();
        self.aig.inputs().len() - boundary_output_count
    }

    /// Counts the AIG outputs that are bits of output ports.
    pub fn port_output_count(&self) -> usize {
        let boundary_input_count: usize = self
            .boundary_elements
            .iter()
            .map(|element| element.block_type.input_bit_count())
            .sum();
        self.aig.outputs.len() - boundary_input_count
    }

    /// Builds a circuit with the ports of `interface` and these boundary elements, which are added last and in order.
    /// `add_logic` adds the combinational blocks: it receives one bit per AIG input, and returns one per AIG output.
    pub fn rebuild_circuit(
        &self,
        interface: &Circuit,
        add_logic: impl FnOnce(&mut CircuitBuilder, &[Bit]) -> Vec<Bit>,
    ) -> Circuit {
        self.try_rebuild_circuit(interface, add_logic)
            .expect("the logic between boundaries is acyclic")
    }

    /// Like [`Self::rebuild_circuit`], but fallible. Use it when the boundary elements may include don't-touch
    /// primitives: those are combinational, so a cycle through them is an error.
    pub fn try_rebuild_circuit(
        &self,
        interface: &Circuit,
        add_logic: impl FnOnce(&mut CircuitBuilder, &[Bit]) -> Vec<Bit>,
    ) -> Result<Circuit, CircuitError> {
        let (mut builder, mut logic_inputs, output_wires) =
            CircuitBuilder::from_interface(interface);
        let port_input_count = logic_inputs.len();
        logic_inputs.extend(builder.create_wires(self.aig.inputs().len() - port_input_count));

        let logic_outputs = add_logic(&mut builder, &logic_inputs);
        let (port_outputs, mut remaining_inputs) = logic_outputs.split_at(output_wires.len());
        builder
            .connect_bits(&output_wires, port_outputs)
            .expect("new wires are undriven");

        let mut remaining_wires = &logic_inputs[port_input_count..];
        for BoundaryElement {
            block_type,
            name,
            output_label,
        } in &self.boundary_elements
        {
            let inputs = remaining_inputs
                .split_off(..block_type.input_bit_count())
                .expect("`add_logic` returns a bit for each boundary input");
            let outputs = builder.add_block(block_type, inputs);
            let wires = remaining_wires
                .split_off(..outputs.len())
                .expect("each boundary output has a wire");
            builder
                .connect_bits(wires, &outputs)
                .expect("new wires are undriven");

            if matches!(block_type, BlockType::Register(_)) {
                builder.add_label(Net::new(name.clone(), &outputs));
            } else {
                builder.name_last_block(name.clone());
            }
            if let Some((position, label)) = output_label {
                builder.add_label(Net::new(label.clone(), &[outputs[*position]]));
            }
        }
        builder.build_circuit()
    }
}
