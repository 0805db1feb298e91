//! Expresses three-state nets in two-state logic, for proofs and simulation.
//!
//! Such a net is two bits: whether some driver pulls it high, and whether some driver pulls it low. Logic that reads it
//! sees a don't-care while it floats.

use compact_str::format_compact;
use rustc_hash::FxHashMap;

use super::bit::{Bit, Signal};
use super::black_box::ThreeStateElement;
use super::builder::CircuitBuilder;
use super::circuit::{BlockType, Circuit};
use super::circuit_error::CircuitError;
use super::port::{Direction, Net};
use super::primitive::Gate;
use crate::base::Name;

impl Circuit {
    /// Lists the ports that some top-level three-state element drives.
    fn list_three_state_ports(&self) -> Vec<Name> {
        let mut is_driven = vec![false; self.bit_count()];
        for block in self
            .iter_blocks()
            .filter(|block| block.block_type.as_three_state().is_some())
        {
            match block.iter_outputs().next() {
                Some(output) => is_driven[output.index()] = true,
                None => is_driven[block.inputs[0].index()] |= block.inputs.len() > 1,
            }
        }
        let is_three_state = |net: &Net, direction| {
            net.bits.iter().any(|bit| {
                is_driven[bit.index()]
                    && (direction == Direction::Input) == self.get_driver(*bit).is_none()
            })
        };
        let ports = self
            .ports()
            .iter()
            .filter(|port| is_three_state(&port.net, port.direction));
        ports.map(|port| port.net.name.clone()).collect()
    }

    /// Returns `circuits` with no three-state element, or `None` if they have none. A port that is three-state in any
    /// of them gains the output `NAME.drives_0` in all. An output then tells whether it is driven with 1; for an `inout`
    /// port, the new output `NAME.drives_1` does.
    pub fn lower_three_state<const N: usize>(
        circuits: [&Self; N],
    ) -> Option<Result<Vec<Self>, CircuitError>> {
        if !circuits.iter().any(|circuit| circuit.has_three_state()) {
            return None;
        }
        let has_three_state = |block_type: &BlockType| {
            block_type
                .as_composite()
                .is_some_and(|composite| composite.body().has_three_state())
        };
        let circuits = circuits.map(|circuit| circuit.inline_recursively(has_three_state));
        let port_names: Vec<Name> = circuits
            .iter()
            .flat_map(|circuit| circuit.list_three_state_ports())
            .collect();
        Some(
            circuits
                .iter()
                .map(|circuit| circuit.to_two_state(&port_names))
                .collect(),
        )
    }

    fn to_two_state(&self, port_names: &[Name]) -> Result<Self, CircuitError> {
        let (mut builder, inputs, output_wires) = CircuitBuilder::from_interface(self);
        // For each three-state net and `inout` bit, whether it is pulled low and whether it is pulled high.
        let mut pulls: FxHashMap<Bit, [Bit; 2]> = FxHashMap::default();
        let mut inout_pulls = FxHashMap::default();
        for block in self
            .iter_blocks()
            .filter(|block| block.block_type.as_three_state().is_some())
        {
            pulls.extend(
                block
                    .iter_outputs()
                    .map(|net| (net, [(); 2].map(|()| builder.create_wire()))),
            );
        }
        let get_pulls = |builder: &mut CircuitBuilder, bit: Bit, mapped: Bit| {
            pulls
                .get(&bit)
                .copied()
                .unwrap_or_else(|| [builder.create_gate(Gate::Not, &[&[mapped]])[0], mapped])
        };
        let join_pulls = |builder: &mut CircuitBuilder, bits: &[Bit], mapped: &[Bit]| {
            bits.iter()
                .zip(mapped)
                .fold([Bit::ZERO; 2], |joined, (bit, mapped)| {
                    let next = get_pulls(builder, *bit, *mapped);
                    [0, 1].map(|level| {
                        builder.create_gate(Gate::Or, &[&[joined[level]], &[next[level]]])[0]
                    })
                })
        };

        let bit_map = builder.copy_blocks(self, &inputs, |builder, block, inputs| {
            let [low, high] = match block.block_type.as_three_state() {
                None => return self.copy_block(builder, block, inputs),
                Some(ThreeStateElement::Driver) => {
                    let inverted = builder.create_gate(Gate::Not, &[&inputs[..1]])[0];
                    [inverted, inputs[0]]
                        .map(|data| builder.create_gate(Gate::And, &[&[data], &inputs[1..]])[0])
                }
                Some(ThreeStateElement::Bus) => join_pulls(builder, block.inputs, inputs),
                Some(ThreeStateElement::InoutPort) => {
                    inout_pulls.insert(
                        block.inputs[0],
                        join_pulls(builder, &block.inputs[1..], &inputs[1..]),
                    );
                    return Signal::new();
                }
            };
            builder
                .connect_bits(&pulls[&block.get_output(0)], &[low, high])
                .expect("new wires are undriven");
            let unknown = builder.create_dont_care(1);
            let not_low = builder.create_gate(Gate::Not, &[&[low]]);
            let floats_high = builder.create_gate(Gate::And, &[&not_low, &unknown]);
            builder.create_gate(Gate::Or, &[&[high], &floats_high])
        });

        for (wire, bit) in output_wires.iter().zip(self.iter_output_bits()) {
            builder.connect_bit(
                *wire,
                pulls
                    .get(&bit)
                    .map_or(bit_map[bit.index()], |[_, high]| *high),
            )?;
        }
        for port in self
            .ports()
            .iter()
            .filter(|port| port_names.contains(&port.net.name))
        {
            let is_inout = port.direction == Direction::Input;
            let mut port_pulls = Vec::new();
            for bit in &port.net.bits {
                port_pulls.push(if is_inout {
                    inout_pulls.get(bit).copied().unwrap_or([Bit::ZERO; 2])
                } else {
                    get_pulls(&mut builder, *bit, bit_map[bit.index()])
                });
            }
            for level in 0..=usize::from(is_inout) {
                let net = Net {
                    name: format_compact!("{}.drives_{level}", port.net.name),
                    bits: port_pulls.iter().map(|pulls| pulls[level]).collect(),
                    range: port.net.range,
                };
                builder.add_port(Direction::Output, net)?;
            }
        }
        let unused_wires = builder.create_wires(output_wires.len());
        Ok(self
            .finish_copy(builder, &bit_map, &unused_wires)?
            .to_normalized())
    }
}
