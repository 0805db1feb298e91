//! Event-driven switch-level simulation, after Bryant's switch-level model. A transistor is a bidirectional switch, and
//! the strongest conducting paths to a net determine its value.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

use super::voltage::{Conduction, DriveState, Voltage};
use crate::aig::{Lit, Node};
use crate::ir::{
    BitLevelCircuit, Strength, SwitchEdge, SwitchNetId, SwitchNetlist, SwitchTerminal,
};

#[derive(Clone, Copy, PartialEq)]
enum PropagationMode {
    /// From source to drain only.
    Forward,
    Bidirectional,
}

/// A channel-connected component: the nets that transistor channels connect, which must be solved together.
#[derive(Clone, Default)]
struct ChannelComponent {
    nets: Vec<SwitchNetId>,
    edges: Vec<SwitchEdge>,
}

/// The indices of the components that must be solved again, without duplicates.
struct ComponentQueue {
    pending: Vec<usize>,
    is_pending: Vec<bool>,
}

impl ComponentQueue {
    fn enqueue_all(&mut self, components: &[usize]) {
        for &component in components {
            if !self.is_pending[component] {
                self.is_pending[component] = true;
                self.pending.push(component);
            }
        }
    }
}

/// An AIG node outside the switch netlist that drives a transistor gate or an ideal terminal.
struct WatchedNode {
    node: Node,
    /// The node's value at the last propagation.
    value: bool,
    /// The components that read the node.
    components: Vec<usize>,
}

pub(super) struct SwitchSimulator {
    netlist: SwitchNetlist,
    /// Indexed by each component's representative net. The other entries are empty.
    components: Vec<ChannelComponent>,
    /// For each net, the components that read it through a transistor gate or an ideal inverter.
    fanouts: Vec<Vec<usize>>,
    watched_nodes: Vec<WatchedNode>,
    /// The index of each AIG input that a device drives, with the literal that supplies its value.
    outputs: Vec<(usize, Lit)>,
    queue: ComponentQueue,
    drive_states: Vec<DriveState>,
    /// The value of each net as transistor gates read it, or `None` if unknown. For a storage node, it changes only in
    /// [`Self::update_storage_nodes`].
    gate_values: Vec<Option<bool>>,
}

impl SwitchSimulator {
    pub fn new(bit_level: &BitLevelCircuit) -> Self {
        let netlist = SwitchNetlist::from_bit_level(bit_level);
        let net_count = netlist.nets.len();
        let component_by_net = label_components(&netlist);
        let mut components = vec![ChannelComponent::default(); net_count];
        for net in netlist.iter_net_ids() {
            components[component_by_net[net.index()]].nets.push(net);
        }

        let mut fanouts = vec![Vec::new(); net_count];
        let mut node_fanouts = BTreeMap::<Node, Vec<usize>>::new();
        for edge in &netlist.edges {
            let component = component_by_net[edge.drain.index()];
            components[component].edges.push(*edge);

            let gate = edge.gate.map(|(_, gate)| gate);
            let ideal_source = match edge.source {
                SwitchTerminal::Ideal(lit) => Some(lit),
                SwitchTerminal::Net(_) => None,
            };
            for lit in [gate, ideal_source].into_iter().flatten() {
                match netlist.find_net(lit.node()) {
                    Some(net) => fanouts[net.index()].push(component),
                    None => node_fanouts.entry(lit.node()).or_default().push(component),
                }
            }
        }
        let watched_nodes = node_fanouts
            .into_iter()
            .map(|(node, components)| WatchedNode {
                node,
                value: false,
                components,
            })
            .collect();

        Self {
            components,
            fanouts,
            watched_nodes,
            outputs: list_device_outputs(bit_level),
            queue: ComponentQueue {
                pending: (0..net_count).collect(),
                is_pending: vec![true; net_count],
            },
            drive_states: vec![DriveState::default(); net_count],
            gate_values: netlist.nets.iter().map(|net| net.initial).collect(),
            netlist,
        }
    }

    /// Returns the voltage of `lit`, or `None` if it is not a net of the switch netlist.
    pub fn get_voltage(&self, lit: Lit) -> Option<Voltage> {
        let SwitchTerminal::Net(net) = self.netlist.get_terminal(lit) else {
            return None;
        };
        Some(self.drive_states[net.index()].to_voltage())
    }

    /// Returns the value of `lit` as a transistor gate reads it. `node_values` supplies the nodes that are not nets.
    fn get_gate_value(&self, lit: Lit, node_values: &[u64]) -> Option<bool> {
        match self.netlist.find_net(lit.node()) {
            Some(net) => self.gate_values[net.index()].map(|value| value != lit.is_inverted()),
            None => Some(lit.get_word(node_values) & 1 == 1),
        }
    }

    /// Solves the components affected by changes in the AIG's `node_values`, and writes the device outputs to the AIG's
    /// `input_values`. Returns whether `input_values` changed.
    pub fn propagate_values(&mut self, node_values: &[u64], input_values: &mut [u64]) -> bool {
        for watched in &mut self.watched_nodes {
            let value = node_values[watched.node.index()] & 1 == 1;
            if watched.value != value {
                watched.value = value;
                self.queue.enqueue_all(&watched.components);
            }
        }

        // During a transition, a net and its complement are briefly equal. The resulting transient conflict would
        // persist if it propagated back to them, so values settle forward first, and only then in both directions.
        let solved_components = self.solve_to_fixpoint(PropagationMode::Forward, node_values);
        self.queue.enqueue_all(&solved_components);
        self.solve_to_fixpoint(PropagationMode::Bidirectional, node_values);

        let mut has_changed = false;
        for &(input_index, lit) in &self.outputs {
            let value = u64::from(self.get_gate_value(lit, node_values) == Some(true));
            has_changed |= input_values[input_index] != value;
            input_values[input_index] = value;
        }
        has_changed
    }

    /// Solves pending components until the queue is empty, and returns all that were solved. The number of rounds is
    /// bounded, so an oscillating loop keeps its last values.
    fn solve_to_fixpoint(&mut self, mode: PropagationMode, node_values: &[u64]) -> Vec<usize> {
        let mut solved_components = Vec::new();
        for _ in 0..=2 * self.components.len() {
            let batch = std::mem::take(&mut self.queue.pending);
            if batch.is_empty() {
                break;
            }
            for &component in &batch {
                self.queue.is_pending[component] = false;
                self.solve_component(component, mode, node_values);
                self.update_gate_values(component);
            }
            solved_components.extend(batch);
        }
        solved_components
    }

    /// Updates the gate values of the nets of `component` other than storage nodes, and enqueues the affected fanouts.
    fn update_gate_values(&mut self, component: usize) {
        for net in &self.components[component].nets {
            let index = net.index();
            let is_storage_node = self.netlist.nets[index].initial.is_some();
            let value = self.drive_states[index].to_voltage().to_bool();
            if !is_storage_node && self.gate_values[index] != value {
                self.gate_values[index] = value;
                self.queue.enqueue_all(&self.fanouts[index]);
            }
        }
    }

    /// Updates all storage nodes simultaneously to the values that drive them. Returns whether any changed.
    pub fn update_storage_nodes(&mut self) -> bool {
        let mut has_changed = false;
        let storage_nodes = self
            .netlist
            .nets
            .iter()
            .take_while(|net| net.initial.is_some());
        for index in 0..storage_nodes.count() {
            let voltage = self.drive_states[index].to_voltage();
            // A floating storage node retains its charge.
            if voltage != Voltage::Floating && self.gate_values[index] != voltage.to_bool() {
                self.gate_values[index] = voltage.to_bool();
                self.queue.enqueue_all(&self.fanouts[index]);
                has_changed = true;
            }
        }
        has_changed
    }

    /// Returns `None` if `edge` is a transistor that is off.
    fn get_conduction(&self, edge: &SwitchEdge, node_values: &[u64]) -> Option<Conduction> {
        let Some((channel, gate)) = edge.gate else {
            return Some(Conduction::Definite);
        };
        match self.get_gate_value(gate, node_values) {
            Some(value) => (value == channel.get_active_level()).then_some(Conduction::Definite),
            None => Some(Conduction::Possible),
        }
    }

    /// Recomputes the drive states of the nets of `component`: a fixpoint over its strong edges, then one over all.
    fn solve_component(&mut self, component: usize, mode: PropagationMode, node_values: &[u64]) {
        let ChannelComponent { nets, edges } = &self.components[component];
        let mut conducting_edges = Vec::new();
        for edge in edges {
            let Some(conduction) = self.get_conduction(edge, node_values) else {
                continue;
            };
            let ideal_state = match edge.source {
                SwitchTerminal::Ideal(lit) => {
                    DriveState::from_ideal_driver(self.get_gate_value(lit, node_values))
                }
                SwitchTerminal::Net(_) => DriveState::default(),
            };
            conducting_edges.push((edge, conduction, ideal_state));
        }

        let states = &mut self.drive_states;
        for net in nets {
            states[net.index()] = DriveState::default();
        }
        for min_strength in [Strength::Strong, Strength::Weak] {
            let mut has_changed = true;
            while has_changed {
                has_changed = false;
                for &(edge, conduction, ideal_state) in &conducting_edges {
                    if edge.strength == Strength::Weak && min_strength == Strength::Strong {
                        continue;
                    }
                    let drain = edge.drain.index();
                    let SwitchTerminal::Net(source) = edge.source else {
                        has_changed |=
                            states[drain].merge_through_edge(ideal_state, edge, conduction);
                        continue;
                    };

                    let source_state = states[source.index()];
                    let drain_state = states[drain];
                    has_changed |= states[drain].merge_through_edge(source_state, edge, conduction);
                    if mode == PropagationMode::Bidirectional {
                        has_changed |= states[source.index()].merge_through_edge(
                            drain_state,
                            edge,
                            conduction,
                        );
                    }
                }
            }
            for net in nets {
                states[net.index()].resolve_if_driven();
            }
        }
    }
}

/// Returns for each net the index of the representative net of its channel-connected component.
fn label_components(netlist: &SwitchNetlist) -> Vec<usize> {
    let mut connected_nets = UnionFind::new(netlist.nets.len());
    for edge in &netlist.edges {
        if let SwitchTerminal::Net(source) = edge.source {
            connected_nets.union(source.index(), edge.drain.index());
        }
    }
    connected_nets.into_labeling()
}

/// Returns the index of each AIG input that a device drives, with the literal that supplies its value. A device that
/// represents an external input is modeled as an inverter.
fn list_device_outputs(bit_level: &BitLevelCircuit) -> Vec<(usize, Lit)> {
    let device_outputs = bit_level
        .iter_boundary_pins()
        .filter_map(|(element, inputs, outputs)| {
            let device = element.block_type.as_device()?;
            let input_index = bit_level.aig.inputs().binary_search(&outputs[0]).ok()?;
            let lit = if device.is_external_input() {
                !inputs[0]
            } else {
                outputs[0].to_lit()
            };
            Some((input_index, lit))
        });
    device_outputs.collect()
}
