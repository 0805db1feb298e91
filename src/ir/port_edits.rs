//! Adds and removes input ports that no logic reads.

use super::bit::Bit;
use super::builder::CircuitBuilder;
use super::circuit::Circuit;
use super::port::{Direction, Net};

impl Circuit {
    /// Returns this circuit without the input ports that `filter` accepts, whose bits become 0.
    pub fn without_inputs(&self, filter: impl Fn(&Net) -> bool) -> Self {
        let mut builder = CircuitBuilder::new(self.name().clone());
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for port in self.ports() {
            if port.direction == Direction::Input && filter(&port.net) {
                inputs.resize(inputs.len() + port.net.width(), Bit::ZERO);
                continue;
            }
            let bits = builder.create_wires(port.net.width());
            match port.direction {
                Direction::Input => inputs.extend_from_slice(&bits),
                Direction::Output => outputs.extend_from_slice(&bits),
            }
            builder
                .add_port(
                    port.direction,
                    Net {
                        bits,
                        ..port.net.clone()
                    },
                )
                .expect("new wires are undriven");
        }
        if self
            .get_clock_index()
            .is_some_and(|index| inputs[index] != Bit::ZERO)
        {
            builder.copy_clock(self, &inputs);
        }
        let bit_map = builder.copy_blocks(self, &inputs, |builder, block, inputs| {
            self.copy_block(builder, block, inputs)
        });
        self.finish_copy(builder, &bit_map, &outputs)
            .expect("a constant input keeps the circuit valid")
    }

    /// Returns this circuit with a last, unread input port of one bit.
    pub fn with_extra_input(&self, name: &str) -> Self {
        let (mut builder, inputs, outputs) = CircuitBuilder::from_interface(self);
        builder.add_input(name, 1);
        let bit_map = builder.copy_blocks(self, &inputs, |builder, block, inputs| {
            self.copy_block(builder, block, inputs)
        });
        self.finish_copy(builder, &bit_map, &outputs)
            .expect("an unread input keeps the circuit valid")
    }
}
