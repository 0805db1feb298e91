//! Extracts gates and latches from a transistor circuit by symbolic switch-level analysis, and
//! proves that the extraction is valid.
//!
//! Drive is propagated from source to drain only. A transistor conducts in both directions, but
//! that has no effect if there is no contention and no sneak path through a net that is not
//! strongly driven. Both conditions are proved.

use std::borrow::Cow;

use itertools::Itertools;
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use super::aig_circuit_builder::AigCircuitBuilder;
use super::drive::NetDrive;
use super::requirements::{NetRequirement, compute_net_requirements};
use super::violation::{ElectricalError, ElectricalViolation, MAX_SERIES_DEPTH, ViolationKind};
use super::window::{compute_cofactors, is_constant_false};
use crate::aig::{Lit, Node};
use crate::base::Name;
use crate::ir::{
    BitLevelCircuit, BoundaryElement, Circuit, Device, SwitchEdge, SwitchNetId, SwitchNetlist,
    SwitchTerminal,
};
use crate::solver::{SatResult, SatSolver};
use crate::verify::budget::ProofBudget;

/// Returns `circuit` with its transistors replaced by gates and latches. Fails unless it is proved
/// free of electrical violations for all inputs and states.
pub fn extract_behavior(circuit: &Circuit) -> Result<Cow<'_, Circuit>, ElectricalError> {
    if circuit.has_devices() {
        extract_circuit(circuit, None).map(Cow::Owned)
    } else {
        Ok(Cow::Borrowed(circuit))
    }
}

/// Returns a circuit in which each output is 1 when that output of `network` is driven to `value`.
/// The outputs of `network` may float or carry degraded levels.
pub(super) fn extract_drive_conditions(
    network: &Circuit,
    value: bool,
) -> Result<Circuit, ElectricalError> {
    extract_circuit(network, Some(value))
}

/// Extracts the logic values of the outputs or, if `driven_value` is given, the conditions under
/// which they are driven to it.
fn extract_circuit(
    circuit: &Circuit,
    driven_value: Option<bool>,
) -> Result<Circuit, ElectricalError> {
    let bit_level = circuit.bit_blast();
    let mut extractor = LogicExtractor::new(circuit, &bit_level, driven_value.is_none());
    extractor.propagate_drives()?;
    extractor.collect_sneak_paths();
    extractor.infer_latches();
    extractor.copy_retained_elements();
    extractor.check_violations()?;

    for output in &bit_level.aig.outputs[..bit_level.port_output_count()] {
        let extracted = match driven_value {
            Some(value) => {
                let drive = extractor.get_drive(extractor.switches.get_terminal(*output));
                drive.create_driven_condition(&mut extractor.builder.aig, value)
            }
            None => output.map_through(&extractor.node_map),
        };
        extractor.builder.outputs.push(extracted);
    }
    extractor.builder.build_circuit(circuit).map_err(|_| {
        ElectricalError::new_unconditional(ViolationKind::Loop, circuit.name().clone())
    })
}

/// A violation that occurs if `condition` is satisfiable.
struct ViolationCandidate {
    kind: ViolationKind,
    net: SwitchNetId,
    condition: Lit,
}

struct LogicExtractor<'a> {
    circuit: &'a Circuit,
    bit_level: &'a BitLevelCircuit,
    switches: SwitchNetlist,
    /// For each net, the edges whose drain it is.
    incoming_edges: Vec<Vec<SwitchEdge>>,
    requirements: Vec<NetRequirement>,
    builder: AigCircuitBuilder,
    /// Maps each node of `bit_level` to a literal of `builder`.
    node_map: Vec<Lit>,
    drives: Vec<NetDrive>,
    /// The logic value of each net. For a storage node it is a wire that its latch drives.
    net_values: Vec<Lit>,
    violation_candidates: Vec<ViolationCandidate>,
}

impl<'a> LogicExtractor<'a> {
    fn new(circuit: &'a Circuit, bit_level: &'a BitLevelCircuit, are_outputs_read: bool) -> Self {
        let switches = SwitchNetlist::from_bit_level(bit_level);
        let net_count = switches.nets.len();
        let mut incoming_edges = vec![Vec::new(); net_count];
        for edge in &switches.edges {
            incoming_edges[edge.drain.index()].push(*edge);
        }

        let mut builder = AigCircuitBuilder::new(circuit);
        let mut node_map = vec![Lit::FALSE; bit_level.aig.node_count()];
        for (node, port) in bit_level.aig.inputs().iter().zip(&builder.ports) {
            node_map[node.index()] = *port;
        }
        for (element, _, outputs) in bit_level.iter_boundary_pins() {
            if is_retained(element) {
                for node in outputs {
                    node_map[node.index()] = builder.aig.add_input();
                }
            }
        }

        let mut net_values = vec![Lit::FALSE; net_count];
        for (value, net) in net_values.iter_mut().zip(&switches.nets) {
            if net.initial.is_some() {
                *value = builder.aig.add_input();
            }
        }

        let requirements = compute_net_requirements(bit_level, &switches, are_outputs_read);
        Self {
            circuit,
            bit_level,
            switches,
            incoming_edges,
            requirements,
            builder,
            node_map,
            drives: vec![NetDrive::default(); net_count],
            net_values,
            violation_candidates: Vec::new(),
        }
    }

    fn is_storage_node(&self, net: SwitchNetId) -> bool {
        self.switches.nets[net.index()].initial.is_some()
    }

    /// Returns the name of the last named bit on `net`, or else the name in the switch netlist.
    fn get_net_name(&self, net: SwitchNetId) -> Name {
        self.circuit
            .compute_bit_names()
            .into_iter()
            .zip(&self.bit_level.bit_literals)
            .filter(|(_, lit)| self.switches.get_terminal(**lit) == SwitchTerminal::Net(net))
            .filter_map(|(name, _)| name)
            .next_back()
            .unwrap_or_else(|| self.switches.nets[net.index()].name.clone())
    }

    fn get_conduction_condition(&self, edge: &SwitchEdge) -> Lit {
        edge.gate.map_or(Lit::TRUE, |(channel, gate)| {
            gate.map_through(&self.node_map) ^ !channel.get_active_level()
        })
    }

    fn get_drive(&self, terminal: SwitchTerminal) -> NetDrive {
        match terminal {
            SwitchTerminal::Net(net) => self.drives[net.index()].clone(),
            SwitchTerminal::Ideal(lit) => NetDrive::new_ideal(lit.map_through(&self.node_map), 0),
        }
    }

    /// Evaluates every AIG node and every net in topological order. Fails if there is a loop
    /// without a storage node, or a transistor stack that is too deep.
    fn propagate_drives(&mut self) -> Result<(), ElectricalError> {
        let aig = &self.bit_level.aig;
        let nets = self.switches.iter_net_ids().collect_vec();
        let given_inverses: FxHashMap<Node, Lit> = self
            .bit_level
            .iter_boundary_pins()
            .filter(|(element, ..)| element.block_type.as_device() == Some(Device::GivenInverse))
            .map(|(_, inputs, outputs)| (outputs[0], inputs[0]))
            .collect();

        let graph = self.build_dependency_graph(&given_inverses);
        let get_net = |vertex: usize| {
            vertex
                .checked_sub(aig.node_count())
                .map(|index| nets[index])
        };
        let order = toposort(&graph, None).map_err(|cycle| {
            let vertex = cycle.node_id().index();
            let net = get_net(vertex).or_else(|| self.switches.find_net(Node(vertex as u32)));
            let name = net.map_or(self.circuit.name().clone(), |net| self.get_net_name(net));
            ElectricalError::new_unconditional(ViolationKind::Loop, name)
        })?;

        for vertex in order.into_iter().map(|id| id.index()) {
            let node = Node(vertex as u32);
            if let Some(net) = get_net(vertex) {
                self.evaluate_net(net)?;
            } else if let Some(fanins) = aig.get_fanins(node) {
                let [a, b] = fanins.map(|lit| lit.map_through(&self.node_map));
                self.node_map[vertex] = self.builder.aig.create_and(a, b);
            } else if let Some(net) = self.switches.find_net(node) {
                self.node_map[vertex] = self.net_values[net.index()];
            } else if let Some(input) = given_inverses.get(&node) {
                self.node_map[vertex] = !input.map_through(&self.node_map);
            }
        }
        Ok(())
    }

    /// Builds the graph of evaluation dependencies. Its vertices are the AIG nodes, followed by the
    /// nets. `given_inverses` maps the output of each [`Device::GivenInverse`] to its input.
    fn build_dependency_graph(&self, given_inverses: &FxHashMap<Node, Lit>) -> DiGraph<(), ()> {
        let aig = &self.bit_level.aig;
        let get_vertex = |net: SwitchNetId| (aig.node_count() + net.index()) as u32;

        let mut dependencies = aig
            .iter_gates()
            .flat_map(|(node, fanins)| fanins.map(|lit| (lit.node().0, node.0)))
            .collect_vec();
        dependencies.extend(
            given_inverses
                .iter()
                .map(|(node, lit)| (lit.node().0, node.0))
                .sorted(),
        );
        for node in aig.inputs() {
            // The value of a storage node is a wire, which breaks its feedback loop.
            if let Some(net) = self.switches.find_net(*node)
                && !self.is_storage_node(net)
            {
                dependencies.push((get_vertex(net), node.0));
            }
        }
        for edge in &self.switches.edges {
            let drain = get_vertex(edge.drain);
            if let Some((_, gate)) = edge.gate {
                dependencies.push((gate.node().0, drain));
            }
            let source = match edge.source {
                SwitchTerminal::Net(net) => get_vertex(net),
                SwitchTerminal::Ideal(lit) => lit.node().0,
            };
            dependencies.push((source, drain));
        }

        let mut graph = DiGraph::new();
        for _ in 0..aig.node_count() + self.switches.nets.len() {
            graph.add_node(());
        }
        graph.extend_with_edges(dependencies);
        graph
    }

    /// Computes the drive and the value of `net`, and records the contention, degraded-level and
    /// floating conditions that local simulation cannot rule out.
    fn evaluate_net(&mut self, net: SwitchNetId) -> Result<(), ElectricalError> {
        let requirement = self.requirements[net.index()];
        let edges = self.incoming_edges[net.index()]
            .iter()
            .map(|edge| {
                let conducts = self.get_conduction_condition(edge);
                (*edge, conducts, self.get_drive(edge.source))
            })
            .collect_vec();
        let has_multiple_drivers = edges.len() > 1;
        let drive = NetDrive::from_edges(&mut self.builder.aig, edges);
        if drive.series_depth > MAX_SERIES_DEPTH {
            return Err(ElectricalError::new_unconditional(
                ViolationKind::SeriesDepthExceeded,
                self.get_net_name(net),
            ));
        }

        let is_storage_node = self.is_storage_node(net);
        let aig = &mut self.builder.aig;
        let value = drive.create_driven_condition(aig, true);
        let mut conditions = Vec::new();
        if has_multiple_drivers {
            conditions.push((
                ViolationKind::Contention,
                drive.create_contention_condition(aig),
            ));
        }

        // A net is ideal if it is always strongly driven to one value, at full swing.
        let degraded = [false, true].map(|value| drive.create_degraded_condition(aig, value));
        let is_strong = drive.create_strong_condition(aig);
        let has_contention = drive.create_contention_condition(aig);
        let is_non_ideal =
            aig.create_nary_or(&[!is_strong, has_contention, degraded[0], degraded[1]]);
        let is_ideal = (has_multiple_drivers || requirement.is_read)
            && is_constant_false(aig, is_non_ideal, &drive.support);

        if requirement.is_read {
            // A keeper restores a level only after its feedback loop has switched.
            let is_settled = if is_storage_node {
                !aig.create_xor(value, self.net_values[net.index()])
            } else {
                Lit::TRUE
            };
            for (is_degraded, needs_full_swing) in
                degraded.into_iter().zip(requirement.needs_full_swing)
            {
                if needs_full_swing {
                    let condition = aig.create_and(is_degraded, is_settled);
                    conditions.push((ViolationKind::DegradedLevel, condition));
                }
            }
            conditions.push((
                ViolationKind::Floating,
                drive.create_floating_condition(aig),
            ));
        }
        for (kind, condition) in conditions {
            if !is_ideal && !is_constant_false(aig, condition, &drive.support) {
                self.violation_candidates.push(ViolationCandidate {
                    kind,
                    net,
                    condition,
                });
            }
        }

        if !is_storage_node {
            self.net_values[net.index()] = value;
        }
        self.drives[net.index()] = if is_ideal && !is_storage_node {
            NetDrive::new_ideal(value, drive.series_depth)
        } else {
            drive
        };
        Ok(())
    }

    /// Records the conditions for sneak paths. A net that is not strongly driven can be driven
    /// backward through a conducting transistor whose source it is. If the net is read, no such
    /// transistor may conduct. Otherwise it must not connect two drains that differ in value.
    fn collect_sneak_paths(&mut self) {
        let fanouts_by_net = self
            .switches
            .edges
            .iter()
            .filter_map(|edge| match edge.source {
                SwitchTerminal::Net(source) => {
                    Some((source, (edge.drain, self.get_conduction_condition(edge))))
                }
                SwitchTerminal::Ideal(_) => None,
            })
            .into_group_map();

        for (net, fanouts) in fanouts_by_net.into_iter().sorted_by_key(|(net, _)| *net) {
            let aig = &mut self.builder.aig;
            let is_strong = self.drives[net.index()].create_strong_condition(aig);
            if is_strong == Lit::TRUE {
                continue;
            }

            let mut path_conditions = Vec::new();
            if self.requirements[net.index()].is_read {
                path_conditions.extend(fanouts.iter().map(|(_, conducts)| *conducts));
            } else {
                for (&(drain_a, conducts_a), &(drain_b, conducts_b)) in
                    fanouts.iter().tuple_combinations()
                {
                    if drain_a == drain_b {
                        continue;
                    }
                    let [both_low, both_high] = [false, true].map(|value| {
                        let a = self.drives[drain_a.index()].create_driven_condition(aig, value);
                        let b = self.drives[drain_b.index()].create_driven_condition(aig, value);
                        aig.create_and(a, b)
                    });
                    path_conditions.push(
                        aig.create_nary_and(&[conducts_a, conducts_b, !both_low, !both_high]),
                    );
                }
            }

            let has_path = aig.create_nary_or(&path_conditions);
            let condition = aig.create_and(has_path, !is_strong);
            if condition != Lit::FALSE {
                self.violation_candidates.push(ViolationCandidate {
                    kind: ViolationKind::SneakPath,
                    net,
                    condition,
                });
            }
        }
    }

    /// Turns each storage node into a latch, from the cofactors of its next value with respect to
    /// its current value. The node holds where the next value equals the current one, and
    /// oscillates where it is the complement.
    fn infer_latches(&mut self) {
        for net in self.switches.iter_net_ids() {
            let switch_net = &self.switches.nets[net.index()];
            let Some(initial) = switch_net.initial else {
                continue;
            };

            let drive = &self.drives[net.index()];
            let wire = self.net_values[net.index()];
            let aig = &mut self.builder.aig;
            let next_value = drive.create_driven_condition(aig, true);
            let [next_if_low, next_if_high] = compute_cofactors(aig, next_value, wire.node(), &[]);
            let holds = aig.create_and(!next_if_low, next_if_high);
            let toggles = aig.create_and(next_if_low, !next_if_high);
            if !is_constant_false(aig, toggles, &drive.support) {
                self.violation_candidates.push(ViolationCandidate {
                    kind: ViolationKind::Oscillation,
                    net,
                    condition: toggles,
                });
            }

            if is_constant_false(aig, holds, &drive.support) {
                // The feedback of a level restorer never holds a value, so it needs no latch.
                self.builder.connect_wire(wire, next_if_low);
            } else {
                // The enclosing network instance has the name of the register that it implements.
                let name = match switch_net.name.rsplit_once('.') {
                    Some((instance_name, _)) => instance_name.into(),
                    None => switch_net.name.clone(),
                };
                if switch_net.is_unknown {
                    // The latch is 0 while the node is at `initial`, which keeps the polarity of its register.
                    let stored = self.builder.aig.add_input();
                    self.builder
                        .add_latch(name, stored, None, [next_if_low ^ initial, !holds]);
                    self.builder.connect_wire(wire, stored ^ initial);
                } else {
                    self.builder
                        .add_latch(name, wire, Some(initial), [next_if_low, !holds]);
                }
            }
        }
    }

    fn copy_retained_elements(&mut self) {
        for (element, inputs, outputs) in self.bit_level.iter_boundary_pins() {
            if is_retained(element) {
                let inputs = inputs
                    .iter()
                    .map(|lit| lit.map_through(&self.node_map))
                    .collect();
                let wires = outputs
                    .iter()
                    .map(|node| self.node_map[node.index()])
                    .collect();
                self.builder.add_element(element.clone(), inputs, wires);
            }
        }
    }

    /// Proves every violation candidate unsatisfiable. A storage node must be writable from any
    /// state. The other candidates, and all degraded levels, are checked only in the states in
    /// which every storage node has settled.
    fn check_violations(&mut self) -> Result<(), ElectricalError> {
        if self.violation_candidates.is_empty() {
            return Ok(());
        }

        let storage_nodes = self
            .switches
            .iter_net_ids()
            .filter(|net| self.is_storage_node(*net))
            .collect_vec();
        let next_values = storage_nodes
            .iter()
            .map(|net| {
                self.drives[net.index()].create_driven_condition(&mut self.builder.aig, true)
            })
            .collect_vec();

        // Floating or contention causes secondary violations in the fanout of a net, so degraded
        // levels are reported last.
        self.violation_candidates
            .sort_by_key(|candidate| candidate.kind == ViolationKind::DegradedLevel);
        let (any_state_candidates, settled_state_candidates): (Vec<_>, Vec<_>) =
            self.violation_candidates.iter().partition(|candidate| {
                self.is_storage_node(candidate.net)
                    && candidate.kind != ViolationKind::DegradedLevel
            });

        let mut solver = SatSolver::default();
        for candidate in any_state_candidates {
            self.check_violation(candidate, &mut solver)?;
        }
        if settled_state_candidates.is_empty() {
            return Ok(());
        }

        for (net, next_value) in storage_nodes.into_iter().zip(next_values) {
            solver.assume_equal(&self.builder.aig, self.net_values[net.index()], next_value);
        }
        for candidate in settled_state_candidates {
            self.check_violation(candidate, &mut solver)?;
        }
        Ok(())
    }

    fn check_violation(
        &self,
        candidate: &ViolationCandidate,
        solver: &mut SatSolver,
    ) -> Result<(), ElectricalError> {
        let ViolationCandidate {
            kind,
            net,
            condition,
        } = *candidate;
        match solver.solve_assuming(&self.builder.aig, &[condition], ProofBudget::RULE.0) {
            SatResult::Unsat => Ok(()),
            SatResult::Unknown => Err(ElectricalError::Undecided(self.get_net_name(net))),
            SatResult::Sat(()) => {
                let inputs = solver
                    .get_model(&self.builder.aig)
                    .into_iter()
                    .take(self.builder.ports.len())
                    .map(|value| value == Some(true))
                    .collect();
                Err(ElectricalError::Violation(ElectricalViolation {
                    kind,
                    net: self.get_net_name(net),
                    inputs: Some(inputs),
                }))
            }
        }
    }
}

/// Whether `element` remains in the extracted circuit, instead of being replaced by logic.
fn is_retained(element: &BoundaryElement) -> bool {
    match element.block_type.as_device() {
        None | Some(Device::OtherPhase) => true,
        Some(
            Device::Transistor(..)
            | Device::Junction
            | Device::StorageNode { .. }
            | Device::GivenInverse,
        ) => false,
    }
}
