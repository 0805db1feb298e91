//! Builds a transistor network from a rule expansion, and characterizes it by transistor count and series depth.
//!
//! The series depth of a net is the largest number of transistor channels on a path to it from an ideal driver.

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::expansion::DeviceExpansion;
use crate::aig::Lit;
use crate::base::Name;
use crate::ir::{
    Bit, BlockType, Circuit, CircuitBuilder, Net, SwitchNetId, SwitchNetlist, SwitchTerminal,
};
use crate::verify::{PinLiteral, TransistorNetwork};

/// A network with its transistor count and the series depths at its pins.
#[derive(Clone, Debug)]
pub(super) struct CharacterizedNetwork {
    pub network: TransistorNetwork,
    pub transistor_count: usize,
    /// For each input, the largest number of transistors that it drives in series: 0 if it drives only gate terminals.
    pub input_depths: Vec<usize>,
    /// For each output, its series depths, or `None` for a storage node, which may drive only gate terminals.
    pub output_depths: Vec<Option<SeriesDepths>>,
}

/// The series depths of one output of a network.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SeriesDepths {
    /// The largest depth from any driver, the supply rails included.
    pub max_depth: usize,
    /// For each input, the largest depth from that input, or `None` if no channel path connects it to the output.
    pub from_inputs: Vec<Option<usize>>,
}

/// Builds the network that implements `function` from `expansion`, an expansion of the rule side `body`.
///
/// A complemented input becomes a separate pin, and a complemented internal net is driven by a copy of `inverter`.
/// Each output gets one pin for each polarity that exists in the network. Returns `None` if the expansion contains
/// logic other than inversions, or an output that no device drives.
pub(super) fn build_network(
    function: &BlockType,
    body: &Circuit,
    expansion: &DeviceExpansion,
    inverter: Option<&BlockType>,
) -> Option<TransistorNetwork> {
    let DeviceExpansion { bit_level, recipe } = expansion;
    let has_only_devices = bit_level.boundary_elements.iter().all(|element| {
        element
            .block_type
            .as_device()
            .is_some_and(|device| !device.is_external_input())
    });
    if !has_only_devices || bit_level.aig.to_compacted().gate_count() != 0 {
        return None;
    }

    let (input_nodes, device_nodes) = bit_level
        .aig
        .inputs()
        .split_at(bit_level.port_input_count());
    let (output_literals, device_inputs) = bit_level
        .aig
        .outputs
        .split_at(bit_level.port_output_count());
    let mut builder = CircuitBuilder::new(
        recipe
            .rule
            .replace(|character: char| !character.is_alphanumeric(), "_"),
    );
    let mut bit_map = FxHashMap::from_iter([(Lit::FALSE, Bit::ZERO), (Lit::TRUE, Bit::ONE)]);

    // One input pin for each polarity that a device reads.
    let mut inputs = Vec::new();
    let named_inputs = body.iter_inputs().flat_map(Net::iter_named_bits);
    for (pin, (node, (name, _))) in input_nodes.iter().zip(named_inputs).enumerate() {
        for inverted in [false, true] {
            let lit = node.to_lit() ^ inverted;
            if device_inputs.contains(&lit) {
                let bit = builder.add_input(format_pin_name(&name, inverted), 1)[0];
                bit_map.insert(lit, bit);
                inputs.push(PinLiteral { pin, inverted });
            }
        }
    }

    // One wire for each device output, and an inverter for each whose complement is read.
    for node in device_nodes {
        bit_map.insert(node.to_lit(), builder.create_wire());
    }
    for node in device_nodes {
        let lit = node.to_lit();
        if device_inputs.contains(&!lit) {
            let BlockType::Composite(inverter) = inverter? else {
                return None;
            };
            let complement = builder.inline_circuit(inverter.body(), &[bit_map[&lit]], None)[0];
            bit_map.insert(!lit, complement);
        }
    }

    for (element, input_literals, output_nodes) in bit_level.iter_boundary_pins() {
        let input_bits = input_literals.iter().map(|lit| bit_map[lit]).collect_vec();
        let output = builder.add_block(&element.block_type, &input_bits)[0];
        builder
            .connect_bit(bit_map[&output_nodes[0].to_lit()], output)
            .ok()?;
    }

    let mut outputs = Vec::new();
    let named_outputs = body.iter_outputs().flat_map(Net::iter_named_bits);
    for (pin, (lit, (name, _))) in output_literals.iter().zip(named_outputs).enumerate() {
        if !device_nodes.contains(&lit.node()) {
            return None;
        }
        for inverted in [false, true] {
            if let Some(bit) = bit_map.get(&(*lit ^ inverted)) {
                builder.add_output(format_pin_name(&name, inverted), &[*bit]);
                outputs.push(PinLiteral { pin, inverted });
            }
        }
    }

    // Internal nets keep the names that they have in the rule.
    for (name, body_bit) in body.labels().iter().flat_map(Net::iter_named_bits) {
        let lit = bit_level.bit_literals[body_bit.index()];
        let is_internal = output_literals
            .iter()
            .all(|output| output.node() != lit.node());
        if is_internal && let Some(bit) = bit_map.get(&lit) {
            builder.add_label(Net::new(name, &[*bit]));
        }
    }

    let devices = BlockType::from_body(builder.build_circuit().ok()?, Vec::new());
    Some(TransistorNetwork {
        function: function.clone(),
        devices,
        inputs,
        outputs,
        recipe: recipe.clone(),
    })
}

fn format_pin_name(name: &Name, inverted: bool) -> Name {
    if inverted {
        format_compact!("{name}_n")
    } else {
        name.clone()
    }
}

impl CharacterizedNetwork {
    /// Characterizes `network`, which must already be proved: the proof excludes loops of channels, on which the depth
    /// computation would not terminate.
    pub fn from_network(network: TransistorNetwork) -> Self {
        let bit_level = Circuit::from_block_type(&network.devices).bit_blast();
        let switches = SwitchNetlist::from_bit_level(&bit_level);
        let input_nodes = &bit_level.aig.inputs()[..bit_level.port_input_count()];
        let output_literals = &bit_level.aig.outputs[..bit_level.port_output_count()];

        let compute_depth_from_input = |net, input: usize| {
            compute_series_depth(&switches, net, &|lit| lit.node() == input_nodes[input])
        };
        let compute_input_depth = |input| {
            switches
                .iter_net_ids()
                .filter_map(|net| compute_depth_from_input(net, input))
                .max()
                .unwrap_or(0)
        };
        let compute_output_depths = |output: &Lit| {
            let net = switches.find_net(output.node())?;
            let is_storage_node = switches.nets[net.index()].initial.is_some();
            if is_storage_node {
                return None;
            }
            let from_inputs = (0..input_nodes.len())
                .map(|input| compute_depth_from_input(net, input))
                .collect();
            let max_depth = compute_series_depth(&switches, net, &|_| true)?;
            Some(SeriesDepths {
                max_depth,
                from_inputs,
            })
        };

        Self {
            transistor_count: network.devices.transistor_count(),
            input_depths: (0..input_nodes.len()).map(compute_input_depth).collect(),
            output_depths: output_literals.iter().map(compute_output_depths).collect(),
            network,
        }
    }

    /// Whether every input drives only gate terminals, as in static CMOS.
    pub fn is_static(&self) -> bool {
        self.input_depths.iter().all(|depth| *depth == 0)
    }

    /// Whether this network dominates `other`, a network for the same function: it has no more transistors, reads no
    /// further input polarity, has the same output pins, and has no greater series depth at any pin.
    pub fn is_dominant_over(&self, other: &Self) -> bool {
        let is_input_no_deeper = |(input, depth): (&PinLiteral, &usize)| {
            let mut other_inputs = other.network.inputs.iter().zip(&other.input_depths);
            other_inputs
                .any(|(other_input, other_depth)| input == other_input && depth <= other_depth)
        };
        let get_max_depth = |depths: &Option<SeriesDepths>| {
            depths
                .as_ref()
                .map_or(usize::MAX, |depths| depths.max_depth)
        };
        let is_output_no_deeper =
            |(depths, other_depths)| get_max_depth(depths) <= get_max_depth(other_depths);

        self.transistor_count <= other.transistor_count
            && self
                .network
                .inputs
                .iter()
                .zip(&self.input_depths)
                .all(is_input_no_deeper)
            && self.network.outputs == other.network.outputs
            && self
                .output_depths
                .iter()
                .zip(&other.output_depths)
                .all(is_output_no_deeper)
    }
}

/// Returns the largest number of transistors in series between `net` and an ideal driver that satisfies `is_source`,
/// or `None` if there is no such path.
fn compute_series_depth(
    switches: &SwitchNetlist,
    net: SwitchNetId,
    is_source: &dyn Fn(Lit) -> bool,
) -> Option<usize> {
    let incoming_edges = switches.edges.iter().filter(|edge| edge.drain == net);
    let depths = incoming_edges.filter_map(|edge| {
        let source_depth = match edge.source {
            SwitchTerminal::Net(source) => compute_series_depth(switches, source, is_source)?,
            SwitchTerminal::Ideal(lit) if is_source(lit) => 0,
            SwitchTerminal::Ideal(_) => return None,
        };
        Some(source_depth + usize::from(edge.gate.is_some()))
    });
    depths.max()
}
