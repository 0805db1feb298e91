//! The last stage of a derivation to transistors, and its checker.
//!
//! Each distinct network is proved equivalent to a cell or a register, assuming ideal inputs. The
//! whole circuit is then proved free of electrical violations, which discharges that assumption.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::bit_literal::BitLiteral;
use super::error::{CheckError, ensure_valid};
use super::port_map::FIRST_INPUT_BIT;
use super::switch_level::extract_behavior;
use super::verified::Verified;
use crate::aig::truth_table::VARIABLE_TABLES;
use crate::base::Name;
use crate::ir::{
    Bit, BlockId, BlockType, Circuit, CircuitBuilder, CircuitError, Device, Gate, Net, Pin, Signal,
};

/// Transistor networks that together implement a circuit of cells and registers.
///
/// Nets are numbered in this order: the two supply rails, the input bits, and then the outputs of
/// each element of `uses`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename = "Wiring")]
pub struct TransistorStage {
    pub networks: Vec<TransistorNetwork>,
    pub uses: Vec<NetworkInstance>,
    /// The net of each output bit.
    pub outputs: Vec<usize>,
}

/// A block of transistors, `devices`, that implements the block type `function`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "Network")]
pub struct TransistorNetwork {
    pub function: BlockType,
    pub devices: BlockType,
    /// For each input of `devices`, the input of `function` that it carries.
    pub inputs: Vec<PinLiteral>,
    /// For each output of `devices`, the output of `function` that it carries.
    pub outputs: Vec<PinLiteral>,
    pub recipe: RuleTree,
}

/// A pin, or its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename = "Polarity")]
pub struct PinLiteral {
    pub pin: usize,
    pub inverted: bool,
}

/// The rules that produced a network. They are part of the plan, and no proof depends on them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename = "Recipe")]
pub struct RuleTree {
    pub goal: Name,
    /// The name of the rule, or `goal` if the goal's definition was used.
    pub rule: Name,
    /// One subtree for each block of the rule that is a subgoal.
    pub parts: Vec<RuleTree>,
    /// The type of each transistor and inverter that the rule instantiates directly.
    pub leaves: Vec<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "NetworkUse")]
pub struct NetworkInstance {
    /// An index into [`TransistorStage::networks`].
    pub network: usize,
    /// The block that the instance implements, or `None` for an added inverter on an earlier net.
    pub block: Option<BlockId>,
    /// The net on each input of the network.
    pub inputs: Vec<usize>,
}

impl RuleTree {
    /// Lists the rules of the tree in preorder. Definitions are omitted.
    pub fn list_rules(&self) -> Vec<&Name> {
        let mut rules = Vec::new();
        if self.rule != self.goal {
            rules.push(&self.rule);
        }
        rules.extend(self.parts.iter().flat_map(Self::list_rules));
        rules
    }
}

impl TransistorNetwork {
    /// Builds the two circuits that must be equivalent: `function` with inverters on its outputs,
    /// and `devices` with inverters on its inputs, wherever the pin literals are inverted.
    pub fn build_sides(&self) -> [Circuit; 2] {
        let function_side = self.build_side(|builder, inputs| {
            let outputs = builder.add_block(&self.function, inputs);
            select_pins(builder, &outputs, &self.outputs)
        });
        let device_side = self.build_side(|builder, inputs| {
            let device_inputs = select_pins(builder, inputs, &self.inputs);
            builder.add_block(&self.devices, &device_inputs)
        });
        [function_side, device_side]
    }

    /// Builds a circuit with the input ports of `function` and the output ports of `devices`.
    /// `build_body` computes the output bits from the input bits.
    fn build_side(
        &self,
        build_body: impl FnOnce(&mut CircuitBuilder, &[Bit]) -> Signal,
    ) -> Circuit {
        let mut builder = CircuitBuilder::new(self.function.get_type_name());
        let mut inputs = Signal::new();
        for pin in self.function.get_input_pins() {
            inputs.extend(builder.add_input(pin.name, pin.width));
        }

        let outputs = build_body(&mut builder, &inputs);
        let output_pins = self.devices.get_output_pins();
        for (pin, bits) in output_pins
            .iter()
            .zip(Pin::split_values(&output_pins, &outputs))
        {
            builder.add_output(pin.name.clone(), bits);
        }
        builder
            .build_circuit()
            .expect("one block with inverters on its pins is a valid circuit")
    }

    /// Whether both block types are well formed, `devices` contains no logic, and the pin literals
    /// match the pins of both.
    fn is_well_formed(&self) -> bool {
        let Self {
            function,
            devices,
            inputs,
            outputs,
            ..
        } = self;
        let is_internal_device = |block_type: &BlockType| {
            block_type
                .as_device()
                .is_some_and(|device| !device.is_external_input())
        };
        let has_only_devices = match devices {
            BlockType::Composite(composite) => composite
                .body()
                .block_types()
                .iter()
                .all(is_internal_device),
            BlockType::BlackBox(_) => devices.as_device().is_some_and(Device::is_external_input),
            BlockType::Gate { .. }
            | BlockType::Word { .. }
            | BlockType::Multiply { .. }
            | BlockType::Shift { .. }
            | BlockType::BitSum { .. }
            | BlockType::Table(_)
            | BlockType::Register(_)
            | BlockType::Cell(_) => false,
        };
        let are_pins_in_range = |literals: &[PinLiteral], pin_count: usize| {
            literals.iter().all(|literal| literal.pin < pin_count)
        };

        has_only_devices
            && function.is_well_formed()
            && devices.is_well_formed()
            && devices.input_bit_count() == inputs.len()
            && devices.output_bit_count() == outputs.len()
            && are_pins_in_range(inputs, function.input_bit_count())
            && are_pins_in_range(outputs, function.output_bit_count())
    }
}

/// Returns the element of `bits` for each of `literals`, through an inverter if it is inverted.
fn select_pins(builder: &mut CircuitBuilder, bits: &[Bit], literals: &[PinLiteral]) -> Signal {
    let select_pin = |&PinLiteral { pin, inverted }: &PinLiteral| {
        if inverted {
            builder.create_gate(Gate::Not, &[&[bits[pin]]])[0]
        } else {
            bits[pin]
        }
    };
    literals.iter().map(select_pin).collect()
}

/// Resolves each bit of the mapped circuit `cells` through inverter, buffer and constant cells, to
/// a literal of the bit that ultimately drives it.
pub fn resolve_bit_literals(cells: &Circuit) -> Vec<BitLiteral> {
    let buffer_table = VARIABLE_TABLES[0];
    let mut literals = cells.iter_bits().map(BitLiteral::from).collect_vec();
    for block in cells.iter_blocks() {
        let BlockType::Cell(cell) = block.block_type else {
            continue;
        };
        if block.iter_outputs().len() != 1 {
            continue;
        }

        let table = cell.outputs[0].table;
        let output_index = block.get_output(0).index();
        if table == 0 || table == u64::MAX {
            literals[output_index] = Bit::from_bool(table != 0).into();
        } else if table == buffer_table || table == !buffer_table {
            literals[output_index] = literals[block.inputs[0].index()] ^ (table != buffer_table);
        }
    }
    literals
}

impl TransistorStage {
    /// Checks the stage against the mapped circuit `cells`, and returns the transistor circuit.
    /// `prove_equivalent` proves the two sides of each network.
    pub(super) fn check_networks(
        &self,
        cells: &Circuit,
        prove_equivalent: impl Fn(&Name, &Circuit, &Circuit) -> Result<Verified<()>, CheckError>,
    ) -> Result<Verified<Circuit>, CheckError> {
        let mut assumptions = BTreeSet::new();
        for network in &self.networks {
            ensure_valid(network.is_well_formed(), || {
                format!("the network of `{}` is damaged", network.recipe.rule)
            })?;
            let [function, devices] = network.build_sides();
            let proof = prove_equivalent(&network.recipe.rule, &function, &devices)?;
            assumptions.extend(proof.assumptions());
        }

        let net_literals = self
            .compute_net_literals(cells)
            .ok_or_else(|| CheckError::Invalid("a network is wired to the wrong nets".into()))?;
        let circuit = self
            .build_circuit(cells, &net_literals)
            .map_err(|error| CheckError::Invalid(error.to_string()))?;
        extract_behavior(&circuit).map_err(|error| CheckError::Invalid(error.to_string()))?;
        Ok(Verified::new(circuit, assumptions))
    }

    /// Computes the literal of `cells` that each net carries. Returns `None` unless every instance
    /// input and every primary output is connected to a net with the literal that it requires.
    fn compute_net_literals(&self, cells: &Circuit) -> Option<Vec<BitLiteral>> {
        let bit_literals = resolve_bit_literals(cells);
        let input_nets = FIRST_INPUT_BIT..FIRST_INPUT_BIT + cells.iter_input_bits().len();
        let mut net_literals = bit_literals[..input_nets.end].to_vec();
        for instance in &self.uses {
            let network = self.networks.get(instance.network)?;
            if network.inputs.len() != instance.inputs.len() {
                return None;
            }
            // A network that is a single device stands for an externally supplied complement, which
            // is available only for a primary input.
            let is_external = network.devices.as_device().is_some();
            if is_external && !instance.inputs.iter().all(|net| input_nets.contains(net)) {
                return None;
            }

            let function_outputs = if let Some(id) = instance.block {
                if id.index() >= cells.block_count() {
                    return None;
                }
                let block = cells.get_block(id);
                if *block.block_type != network.function {
                    return None;
                }
                block
                    .iter_outputs()
                    .map(|bit| bit_literals[bit.index()])
                    .collect()
            } else {
                if network.function != BlockType::from_gate(Gate::Not, 1) {
                    return None;
                }
                let ([input], [net]) = (&network.inputs[..], &instance.inputs[..]) else {
                    return None;
                };
                vec![*net_literals.get(*net)? ^ !input.inverted]
            };
            for output in &network.outputs {
                net_literals.push(function_outputs[output.pin] ^ output.inverted);
            }
        }

        let carries_bit = |net: usize, bit: Bit, inverted: bool| {
            net_literals.get(net) == Some(&(bit_literals[bit.index()] ^ inverted))
        };
        let has_correct_inputs = |instance: &NetworkInstance| {
            let mut connections = self.networks[instance.network]
                .inputs
                .iter()
                .zip(&instance.inputs);
            instance.block.is_none_or(|id| {
                connections.all(|(input, net)| {
                    carries_bit(*net, cells.get_block(id).inputs[input.pin], input.inverted)
                })
            })
        };
        let has_correct_outputs = self.outputs.len() == cells.iter_output_bits().count()
            && self
                .outputs
                .iter()
                .zip(cells.iter_output_bits())
                .all(|(net, bit)| carries_bit(*net, bit, false));
        if !has_correct_outputs || !self.uses.iter().all(has_correct_inputs) {
            return None;
        }
        Some(net_literals)
    }

    /// Builds the transistor circuit with the ports of `cells`. Each net is labeled with the name
    /// of its element of `net_literals`.
    fn build_circuit(
        &self,
        cells: &Circuit,
        net_literals: &[BitLiteral],
    ) -> Result<Circuit, CircuitError> {
        let (mut builder, inputs, outputs) = CircuitBuilder::from_interface(cells);
        let mut net_bits = [&[Bit::ZERO, Bit::ONE], &inputs[..]].concat();
        let mut bit_names = cells.compute_bit_names();
        for block in cells.iter_blocks() {
            if block.block_type.as_device() == Some(Device::OtherPhase) {
                let clock_name = bit_names[block.inputs[0].index()].as_ref();
                bit_names[block.get_output(0).index()] =
                    clock_name.map(|name| Net::from_suffixed_name(name, "_n", Bit::ZERO).name);
            }
        }

        // A net that is read before its driver is added passes through a junction. Otherwise the
        // builder would inline every network on the feedback loop. An entry holds the input wire
        // and the output of the junction.
        let mut feedback_junctions: FxHashMap<usize, [Bit; 2]> = FxHashMap::default();
        for instance in &self.uses {
            let mut input_bits = Vec::with_capacity(instance.inputs.len());
            for &net in &instance.inputs {
                if let Some(bit) = net_bits.get(net) {
                    input_bits.push(*bit);
                    continue;
                }
                let [_, junction_output] = *feedback_junctions.entry(net).or_insert_with(|| {
                    let wire = builder.create_wire();
                    let output = builder.add_block(&Device::Junction.to_block_type(1), &[wire])[0];
                    [wire, output]
                });
                input_bits.push(junction_output);
            }
            net_bits
                .extend(builder.add_block(&self.networks[instance.network].devices, &input_bits));

            if let Some(block) = instance.block.map(|id| cells.get_block(id))
                && matches!(block.block_type, BlockType::Register(_))
                && let Some(name) = &bit_names[block.get_output(0).index()]
            {
                builder.name_last_block(name.clone());
            }
        }
        for (net, [wire, _]) in feedback_junctions {
            builder.connect_bit(wire, net_bits[net])?;
        }
        let output_bits = self.outputs.iter().map(|net| net_bits[*net]).collect_vec();
        builder.connect_bits(&outputs, &output_bits)?;

        let mut used_names: FxHashSet<Name> = cells
            .ports()
            .iter()
            .flat_map(|port| port.net.iter_named_bits())
            .map(|(name, _)| name)
            .collect();
        for (bit, literal) in net_bits.iter().zip(net_literals) {
            let Some(name) = &bit_names[literal.bit.index()] else {
                continue;
            };
            let suffix = if literal.inverted { "_n" } else { "" };
            let label = Net::from_suffixed_name(name, suffix, *bit);
            if used_names.insert(label.name.clone()) {
                builder.add_label(label);
            }
        }
        builder.build_circuit()
    }
}
