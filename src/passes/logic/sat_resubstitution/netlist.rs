//! The topologically ordered netlist that resubstitution passes take and return.

use super::gate::{AND_TYPE, NetlistGate};
use super::gate_library::GateLibrary;
use crate::aig::{Aig, Lit, Node};

/// The boundary conditions at one input of a netlist.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NetlistInput {
    /// Whether the complement of the input is available at no area cost.
    pub has_inverse: bool,
    pub arrival: f32,
}

/// Gates of one [`GateLibrary`] in topological order.
#[derive(Clone, Debug)]
pub struct GateNetlist {
    /// Indexed by node: the constant, the inputs, then the gates.
    pub(super) gates: Vec<NetlistGate>,
    /// For each node, the literal that represents it in the AIG of the recorded derivation.
    pub(super) derivation_literals: Vec<Lit>,
    pub(super) inputs: Vec<NetlistInput>,
    pub(super) outputs: Vec<Lit>,
    /// The required time of each output; empty if delay is unconstrained.
    pub(super) required_times: Vec<f32>,
}

impl GateNetlist {
    /// A netlist without gates or outputs. Each of `inputs` is paired with its derivation literal.
    pub(super) fn with_inputs(inputs: impl IntoIterator<Item = (Lit, NetlistInput)>) -> Self {
        let (input_literals, inputs): (Vec<Lit>, Vec<NetlistInput>) = inputs.into_iter().unzip();
        Self {
            gates: vec![NetlistGate::INPUT; 1 + inputs.len()],
            derivation_literals: [Lit::FALSE].into_iter().chain(input_literals).collect(),
            inputs,
            outputs: Vec::new(),
            required_times: Vec::new(),
        }
    }

    /// A netlist with the inputs of `aig`, and no gates or outputs.
    pub(super) fn with_aig_inputs(aig: &Aig) -> Self {
        Self::with_inputs(
            aig.inputs()
                .iter()
                .map(|input| (input.to_lit(), NetlistInput::default())),
        )
    }

    /// Returns a netlist with the same inputs, and no gates or outputs.
    pub(super) fn clone_inputs(&self) -> Self {
        let input_literals = self.derivation_literals[1..].iter().copied();
        Self::with_inputs(input_literals.zip(self.inputs.iter().copied()))
    }

    /// Appends `gate`. If it has a sibling, that gate is linked back to the new node.
    pub(super) fn add_gate(&mut self, gate: NetlistGate, derivation_literal: Lit) -> Lit {
        let node = Node(self.gates.len() as u32);
        self.gates.push(gate);
        self.derivation_literals.push(derivation_literal);
        if gate.sibling != Node::CONSTANT {
            self.gates[gate.sibling.index()].sibling = node;
        }
        node.to_lit()
    }

    /// Appends a gate of another netlist. `node_map` has the literal in `self` of each node of that
    /// netlist that has been copied.
    pub(super) fn copy_gate(
        &mut self,
        gate: &NetlistGate,
        derivation_literal: Lit,
        node_map: &[Lit],
    ) -> Lit {
        let sibling = node_map
            .get(gate.sibling.index())
            .map_or(Node::CONSTANT, |sibling| sibling.node());
        self.add_gate(
            gate.map_through(node_map).with_sibling(sibling),
            derivation_literal,
        )
    }

    pub(super) fn first_gate_index(&self) -> usize {
        1 + self.inputs.len()
    }

    pub fn gate_count(&self) -> usize {
        self.gates.len() - self.first_gate_index()
    }

    /// Converts `aig`, whose inputs must precede its gates.
    pub fn from_aig(aig: &Aig) -> Self {
        let mut netlist = Self::with_aig_inputs(aig);
        for (node, fanins) in aig.iter_gates() {
            netlist.add_gate(NetlistGate::new(AND_TYPE, &fanins), node.to_lit());
        }
        Self {
            outputs: aig.outputs.clone(),
            ..netlist
        }
    }

    /// Sets the required time of every output; `None` leaves delay unconstrained.
    pub fn with_required_time(self, required_time: Option<f32>) -> Self {
        let required_times =
            required_time.map_or_else(Vec::new, |time| vec![time; self.outputs.len()]);
        Self {
            required_times,
            ..self
        }
    }

    /// Returns the netlist without dangling gates, in the order of [`Self::extract_output_cones`].
    pub(super) fn cleanup_dangling(&self) -> Self {
        self.extract_output_cones(
            &self.gates,
            &self.derivation_literals,
            &self.outputs,
            &self.mark_live_nodes(),
        )
    }

    fn mark_live_nodes(&self) -> Vec<bool> {
        let mut is_live = vec![false; self.gates.len()];
        for output in &self.outputs {
            is_live[output.node().index()] = true;
        }
        for (index, gate) in self.gates.iter().enumerate().rev() {
            for input in gate.inputs() {
                is_live[input.node().index()] |= is_live[index];
            }
        }
        is_live
    }

    /// Returns a netlist with the inputs and required times of `self`, and the `gates` in the cones
    /// of `outputs`. Gates are in depth-first postorder, so gates with close indices are close in
    /// the graph, and the two outputs of a cell are adjacent if `is_live` marks both.
    pub(super) fn extract_output_cones(
        &self,
        gates: &[NetlistGate],
        derivation_literals: &[Lit],
        outputs: &[Lit],
        is_live: &[bool],
    ) -> Self {
        let mut netlist = self.clone_inputs();
        let mut node_map = vec![Lit::FALSE; gates.len()];
        for (index, lit) in node_map[..netlist.first_gate_index()]
            .iter_mut()
            .enumerate()
        {
            *lit = Node(index as u32).to_lit();
        }

        let is_unmapped = |lit: &Lit, node_map: &[Lit]| {
            !lit.is_constant() && node_map[lit.node().index()] == Lit::FALSE
        };
        let mut stack = Vec::new();
        for output in outputs {
            if is_unmapped(output, &node_map) {
                stack.push(output.node().index());
            }
            while let Some(&index) = stack.last() {
                let gate = &gates[index];
                if let Some(input) = gate
                    .inputs()
                    .iter()
                    .find(|input| is_unmapped(input, &node_map))
                {
                    stack.push(input.node().index());
                    continue;
                }

                node_map[index] = netlist.copy_gate(gate, derivation_literals[index], &node_map);
                let sibling = gate.sibling.index();
                if gate.sibling != Node::CONSTANT && is_live[sibling] {
                    node_map[sibling] =
                        netlist.copy_gate(&gates[sibling], derivation_literals[sibling], &node_map);
                }
                stack.pop();
            }
            netlist.outputs.push(output.map_through(&node_map));
        }
        Self {
            required_times: self.required_times.clone(),
            ..netlist
        }
    }

    /// Returns, for each literal, whether a gate or an output reads it.
    fn mark_referenced_literals(&self) -> Vec<bool> {
        let mut is_referenced = vec![false; 2 * self.gates.len()];
        for gate in &self.gates {
            for input in gate.inputs() {
                is_referenced[input.index()] = true;
            }
        }
        for output in &self.outputs {
            is_referenced[output.index()] = true;
        }
        is_referenced
    }

    /// The area of the gates and the implicit inverters. A two-output cell counts once.
    pub fn compute_area(&self, library: &GateLibrary) -> f64 {
        let is_referenced = self.mark_referenced_literals();
        let has_free_inverse = |index: usize| {
            index == 0
                || self
                    .inputs
                    .get(index - 1)
                    .is_some_and(|input| input.has_inverse)
        };
        let inverter_count = (0..self.gates.len())
            .filter(|index| is_referenced[2 * index + 1] && !has_free_inverse(*index))
            .count();

        let gate_area: f64 = self
            .gates
            .iter()
            .enumerate()
            .filter(|(index, gate)| gate.sibling.index() < *index)
            .map(|(_, gate)| f64::from(library.get_type(gate.type_id).area))
            .sum();
        gate_area + inverter_count as f64 * f64::from(library.inverter_area)
    }

    /// Returns the arrival time of each literal.
    pub(super) fn compute_arrivals(&self, library: &GateLibrary) -> Vec<f32> {
        let mut arrivals = vec![0.0; 2 * self.gates.len()];
        for (index, gate) in self.gates.iter().enumerate().skip(1) {
            let arrival = match self.inputs.get(index - 1) {
                Some(input) => input.arrival,
                None => library.compute_arrival(gate, |lit| arrivals[lit.index()]),
            };
            arrivals[2 * index] = arrival;
            arrivals[2 * index + 1] = arrival + library.inverter_delay;
        }
        arrivals
    }

    /// The latest arrival time of an output.
    pub fn compute_delay(&self, library: &GateLibrary) -> f32 {
        let arrivals = self.compute_arrivals(library);
        self.outputs
            .iter()
            .map(|output| arrivals[output.index()])
            .fold(0.0, f32::max)
    }

    /// Expands each gate with `create_and` over the derivation literals of its inputs, and makes
    /// the result its new derivation literal.
    pub(super) fn rebuild_literals(
        &mut self,
        library: &GateLibrary,
        mut create_and: impl FnMut([Lit; 2]) -> Lit,
    ) {
        let mut node_map = Vec::new();
        for index in self.first_gate_index()..self.gates.len() {
            let gate = self.gates[index].map_through(&self.derivation_literals);
            let gate_aig = &library.get_type(gate.type_id).aig;
            self.derivation_literals[index] =
                gate_aig.copy_with(gate.inputs(), &mut node_map, &mut create_and);
        }
    }

    pub fn to_aig(&self, library: &GateLibrary) -> Aig {
        let mut aig = Aig::new();
        let inputs = aig.add_inputs(self.inputs.len());
        let mut netlist = self.clone();
        netlist.derivation_literals[1..self.first_gate_index()].copy_from_slice(&inputs);
        netlist.rebuild_literals(library, |[a, b]| aig.create_and(a, b));
        aig.outputs = self
            .outputs
            .iter()
            .map(|output| output.map_through(&netlist.derivation_literals))
            .collect();
        aig.to_compacted()
    }
}
