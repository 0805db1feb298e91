//! Three-state drivers, nets with several of them, and `inout` ports.
//!
//! Every bit of a circuit has one driver and two values, so each of these is a black box that passes preserve. The
//! output of a [`ThreeStateElement::Driver`] or a [`ThreeStateElement::Bus`] is a net that may float. An `inout` port is
//! an input port, which carries the value on its net, and whose bits go to [`ThreeStateElement::InoutPort`] blocks.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bit::Bit;
use super::black_box::{BlackBox, BlackBoxKind, ThreeStateElement};
use super::builder::{BitDriver, CircuitBuilder};
use super::circuit::{BlockType, Circuit};

impl BlockType {
    pub fn as_three_state(&self) -> Option<ThreeStateElement> {
        if let BlackBoxKind::ThreeState(element) = self.as_black_box()?.nature {
            Some(element)
        } else {
            None
        }
    }

    /// Whether the block only joins nets, so that a netlist has no instance for it.
    pub fn is_net_junction(&self) -> bool {
        self.as_three_state()
            .is_some_and(|element| element != ThreeStateElement::Driver)
    }
}

impl CircuitBuilder {
    fn add_three_state_element(
        &mut self,
        element: ThreeStateElement,
        inputs: &[Bit],
    ) -> Option<Bit> {
        let block_type =
            BlockType::BlackBox(Arc::new(BlackBox::from_three_state(element, inputs.len())));
        self.add_block(&block_type, inputs).first().copied()
    }

    /// Returns a net that is driven with `data` while `enable` is 1, and floats otherwise.
    pub fn create_three_state_driver(&mut self, data: Bit, enable: Bit) -> Bit {
        self.add_three_state_element(ThreeStateElement::Driver, &[data, enable])
            .expect("a driver has an output")
    }

    /// Returns the net that joins `drivers`, each of which is a three-state output.
    pub fn create_bus(&mut self, drivers: &[Bit]) -> Bit {
        self.add_three_state_element(ThreeStateElement::Bus, drivers)
            .expect("a bus has an output")
    }

    /// Whether any of `bits` comes from a three-state driver that was added so far, perhaps through multiplexers.
    pub fn may_float<'a>(&self, bits: impl IntoIterator<Item = &'a Bit>) -> bool {
        if !self
            .block_types
            .iter()
            .any(|block_type| block_type.as_three_state().is_some())
        {
            return false;
        }
        let mut pending: Vec<Bit> = bits.into_iter().copied().collect();
        let mut visited = FxHashSet::default();
        while let Some(bit) = pending.pop() {
            match self.bit_drivers[bit.index()].0 {
                BitDriver::Alias(source) if visited.insert(bit) => pending.push(source),
                BitDriver::Block(block) if visited.insert(bit) => {
                    let record = &self.block_records[block.index()];
                    let block_type = &self.block_types[record.type_index as usize];
                    if block_type.as_three_state() == Some(ThreeStateElement::Driver) {
                        return true;
                    }
                    if block_type.is_mux() {
                        let inputs =
                            &self.pins[record.pins.start as usize..record.pins.end as usize];
                        let position = (bit.0 - record.outputs.start) as usize;
                        pending.extend(&block_type.get_slice_inputs(inputs, position)[..2]);
                    }
                }
                BitDriver::Alias(_)
                | BitDriver::Block(_)
                | BitDriver::Undriven
                | BitDriver::External => {}
            }
        }
        false
    }

    /// Makes the input bit `port` bidirectional, with the three-state outputs `drivers` on its net.
    pub fn mark_inout_port(&mut self, port: Bit, drivers: &[Bit]) {
        self.add_three_state_element(ThreeStateElement::InoutPort, &[&[port], drivers].concat());
    }
}

impl Circuit {
    /// Whether there is a three-state element at any depth of hierarchy.
    pub fn has_three_state(&self) -> bool {
        self.has_boundary_type(&|block_type| block_type.as_three_state().is_some())
    }

    /// Returns this circuit with the input ports that `filter` accepts made bidirectional, with no drivers.
    pub fn with_inout_ports(&self, filter: impl Fn(&str) -> bool) -> Self {
        let (mut builder, inputs, outputs) = CircuitBuilder::from_interface(self);
        let bit_map = builder.copy_blocks(self, &inputs, |builder, block, inputs| {
            self.copy_block(builder, block, inputs)
        });
        for bit in self
            .iter_inputs()
            .filter(|net| filter(&net.name))
            .flat_map(|net| &net.bits)
        {
            builder.mark_inout_port(bit_map[bit.index()], &[]);
        }
        self.finish_copy(builder, &bit_map, &outputs)
            .expect("a block with no output closes no loop")
    }

    /// Lists each top-level three-state output that is joined to another net, with the bit of that net.
    pub fn list_joined_bits(&self) -> Vec<(Bit, Bit)> {
        let mut joined_bits = Vec::new();
        for block in self
            .iter_blocks()
            .filter(|block| block.block_type.is_net_junction())
        {
            let (net, drivers) = match block.iter_outputs().next() {
                Some(bus) => (bus, block.inputs),
                None => (block.inputs[0], &block.inputs[1..]),
            };
            joined_bits.extend(drivers.iter().map(|driver| (*driver, net)));
        }

        // A bus may itself be joined to a larger one. The bound ends a cycle of buses.
        let nets: FxHashMap<Bit, Bit> = joined_bits.iter().copied().collect();
        for (_, net) in &mut joined_bits {
            let outer_nets = std::iter::successors(Some(*net), |net| nets.get(net).copied());
            *net = outer_nets.take(nets.len()).last().unwrap_or(*net);
        }
        joined_bits
    }

    /// Lists the input bits that top-level blocks mark as bidirectional.
    pub fn list_inout_bits(&self) -> FxHashSet<Bit> {
        self.iter_blocks()
            .filter(|block| block.block_type.as_three_state() == Some(ThreeStateElement::InoutPort))
            .map(|block| block.inputs[0])
            .collect()
    }
}
