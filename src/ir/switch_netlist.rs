//! The switch-level view of a bit-blasted circuit: nets, and the transistor channels that connect them. All other logic
//! is modeled as ideal drivers.

use petgraph::unionfind::UnionFind;

use super::circuit::BitLevelCircuit;
use super::device::{Channel, Device, Strength};
use crate::aig::{Lit, Node};
use crate::base::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SwitchNetId(usize);

/// An electrical node: a set of device outputs that junctions short together.
#[derive(Clone, Debug)]
pub struct SwitchNet {
    /// The name of the net's storage node or, if it has none, of another of its devices.
    pub name: Name,
    /// The power-up value of a storage node. `None` for any other net.
    pub initial: Option<bool>,
    /// Whether a storage node may also start at the complement of `initial`.
    pub is_unknown: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SwitchTerminal {
    Net(SwitchNetId),
    /// A supply rail, an input port or a logic output, which always drives strongly and at full swing.
    Ideal(Lit),
}

/// A transistor, or a wire from an ideal driver to a junction.
#[derive(Clone, Copy, Debug)]
pub struct SwitchEdge {
    /// The transistor's channel type and gate signal. `None` for a wire.
    pub gate: Option<(Channel, Lit)>,
    pub strength: Strength,
    pub source: SwitchTerminal,
    pub drain: SwitchNetId,
}

#[derive(Clone, Debug)]
pub struct SwitchNetlist {
    /// The storage nodes, then the other junctions, then the remaining drains, each in boundary element order.
    pub nets: Vec<SwitchNet>,
    pub edges: Vec<SwitchEdge>,
    /// The net of each AIG node that is a device output.
    net_by_node: Vec<Option<SwitchNetId>>,
}

/// A transistor or junction, with its connections to the AIG.
struct DeviceInstance<'a> {
    device: Device,
    name: &'a Name,
    inputs: &'a [Lit],
    output: Node,
}

impl SwitchNetId {
    pub fn index(self) -> usize {
        self.0
    }
}

impl SwitchEdge {
    /// Whether the edge passes `value` without a threshold drop.
    pub fn passes_full_swing(&self, value: bool) -> bool {
        self.gate
            .is_none_or(|(channel, _)| channel.get_active_level() != value)
    }
}

impl SwitchNetlist {
    pub fn from_bit_level(bit_level: &BitLevelCircuit) -> Self {
        let instances = list_device_instances(bit_level);
        let node_count = bit_level.aig.node_count();
        let mut shorted_nodes = merge_junction_nodes(&instances, node_count);

        let mut netlist = Self {
            nets: Vec::new(),
            edges: Vec::new(),
            net_by_node: vec![None; node_count],
        };
        let mut net_by_root = vec![None; node_count];
        for instance in &instances {
            let root = shorted_nodes.find_mut(instance.output.index());
            if net_by_root[root].is_none() {
                net_by_root[root] = Some(netlist.add_net(instance));
            }
            netlist.net_by_node[instance.output.index()] = net_by_root[root];
        }

        for instance in &instances {
            netlist.add_edges(instance);
        }
        netlist
    }

    /// Adds a net with the name and initial value of `instance`.
    fn add_net(&mut self, instance: &DeviceInstance) -> SwitchNetId {
        let initial = if let Device::StorageNode { initial, .. } = instance.device {
            Some(initial)
        } else {
            None
        };
        self.nets.push(SwitchNet {
            name: instance.name.clone(),
            initial,
            is_unknown: matches!(
                instance.device,
                Device::StorageNode {
                    is_unknown: true,
                    ..
                }
            ),
        });
        SwitchNetId(self.nets.len() - 1)
    }

    /// Adds the channel of a transistor, or one wire for each ideal driver of a junction.
    fn add_edges(&mut self, instance: &DeviceInstance) {
        let drain = self
            .find_net(instance.output)
            .expect("every device output has a net");
        if let Device::Transistor(channel, strength) = instance.device {
            let gate = Some((channel, instance.inputs[0]));
            let source = self.get_terminal(instance.inputs[1]);
            self.edges.push(SwitchEdge {
                gate,
                strength,
                source,
                drain,
            });
            return;
        }
        for input in instance.inputs {
            let source = self.get_terminal(*input);
            if matches!(source, SwitchTerminal::Ideal(_)) {
                self.edges.push(SwitchEdge {
                    gate: None,
                    strength: Strength::Strong,
                    source,
                    drain,
                });
            }
        }
    }

    pub fn iter_net_ids(&self) -> impl Iterator<Item = SwitchNetId> + use<> {
        (0..self.nets.len()).map(SwitchNetId)
    }

    pub fn find_net(&self, node: Node) -> Option<SwitchNetId> {
        self.net_by_node[node.index()]
    }

    /// Returns the terminal that `lit` denotes. A complemented net is modeled as the output of an ideal inverter.
    pub fn get_terminal(&self, lit: Lit) -> SwitchTerminal {
        match self.find_net(lit.node()) {
            Some(net) if !lit.is_inverted() => SwitchTerminal::Net(net),
            _ => SwitchTerminal::Ideal(lit),
        }
    }
}

/// Lists the storage nodes, then the other junctions, then the transistors. A net takes its name and initial value from
/// the first of its devices in this order.
fn list_device_instances(bit_level: &BitLevelCircuit) -> Vec<DeviceInstance<'_>> {
    let mut instances = Vec::new();
    for (element, inputs, outputs) in bit_level.iter_boundary_pins() {
        if let Some(device) = element.block_type.as_device()
            && !device.is_external_input()
        {
            instances.push(DeviceInstance {
                device,
                name: &element.name,
                inputs,
                output: outputs[0],
            });
        }
    }
    instances.sort_by_key(|instance| {
        let is_storage_node = matches!(instance.device, Device::StorageNode { .. });
        (!is_storage_node, !instance.device.is_junction())
    });
    instances
}

/// Partitions the AIG nodes so that each junction shares a set with the device outputs on its inputs.
fn merge_junction_nodes(instances: &[DeviceInstance], node_count: usize) -> UnionFind<usize> {
    let mut is_device_output = vec![false; node_count];
    for instance in instances {
        is_device_output[instance.output.index()] = true;
    }

    let mut shorted_nodes = UnionFind::new(node_count);
    for junction in instances
        .iter()
        .filter(|instance| instance.device.is_junction())
    {
        for input in junction.inputs {
            if !input.is_inverted() && is_device_output[input.node().index()] {
                shorted_nodes.union(input.node().index(), junction.output.index());
            }
        }
    }
    shorted_nodes
}
