//! Validates a resubstitution candidate with a miter: searches for an input pattern on which the
//! candidate differs from its root and the difference reaches an output of the ODC window.

use smallvec::SmallVec;

use super::candidate::ResubCandidate;
use super::circuit_sat::{CircuitSatLimits, CircuitSatSolver, GateSource};
use super::gate::INPUT_TYPE;
use super::network::ResubNetwork;
use super::odc_window::WindowNode;
use super::simulation::{IncrementalSimulator, ResubSignature};
use crate::aig::{Lit, Node, NodeMarks, traverse_preorder};
use crate::solver::SatResult;

#[derive(Default)]
pub(super) struct ResubMiter {
    pub solver: CircuitSatSolver,
    variable_map: SolverVariableMap,
    /// For the root and the internal window nodes, two solver literals: the value after the
    /// replacement, and whether it differs from the original value.
    changes: NodeMarks<[Lit; 2]>,
    /// The gates in the unsatisfiable cores of the last validation.
    core_gates: NodeMarks<()>,
    visited: NodeMarks<()>,
}

/// The solver literals of the network nodes that the current query has loaded.
#[derive(Default)]
struct SolverVariableMap {
    variables: NodeMarks<Lit>,
    loaded_nodes: Vec<Node>,
    /// The simulation pattern that supplies the phase hints.
    hint_pattern_index: usize,
}

/// Loads network gates into the solver on demand.
struct MiterEncoder<'a> {
    variable_map: &'a mut SolverVariableMap,
    network: &'a ResubNetwork<'a>,
    simulator: &'a IncrementalSimulator,
}

type LiteralBuffer = SmallVec<[Lit; 16]>;

impl MiterEncoder<'_> {
    /// Returns the solver literal of `lit`, adding an unexpanded variable on the first call.
    fn encode_literal(&mut self, solver: &mut CircuitSatSolver, lit: Lit) -> Lit {
        let node = lit.node();
        if let Some(solver_lit) = self.variable_map.variables.get(node) {
            return solver_lit ^ lit.is_inverted();
        }

        // The variable represents the last AND of the gate's AIG, whose output may be inverted.
        let gate_type = self
            .network
            .library
            .get_type(self.network.get_gate(node).type_id);
        let is_inverted = gate_type.aig.outputs[0].is_inverted();
        let simulated_value = self
            .simulator
            .get_signature(node)
            .get_bit(self.variable_map.hint_pattern_index);
        let solver_lit = solver.add_variable(node, simulated_value != is_inverted) ^ is_inverted;
        self.variable_map.variables.insert(node, solver_lit);
        self.variable_map.loaded_nodes.push(node);
        solver_lit ^ lit.is_inverted()
    }

    /// Defines the gate `node` in the solver. Returns the solver literal of each node of its AIG.
    fn encode_gate(&mut self, solver: &mut CircuitSatSolver, node: Node) -> LiteralBuffer {
        let gate = self.network.get_gate(node);
        let gate_aig = &self.network.library.get_type(gate.type_id).aig;
        let output_variable = self.encode_literal(solver, node.to_lit()).node();
        let mut node_map = LiteralBuffer::from_slice(&[Lit::FALSE]);
        node_map.extend(
            gate.inputs()
                .iter()
                .map(|input| self.encode_literal(solver, *input)),
        );

        for index in node_map.len()..gate_aig.node_count() {
            let fanins = gate_aig
                .get_fanins(Node(index as u32))
                .expect("the inputs of a gate's AIG precede its AND nodes");
            let [a, b] = fanins.map(|fanin| fanin.map_through(&node_map));
            if index + 1 < gate_aig.node_count() {
                node_map.push(solver.create_and(a, b));
            } else {
                solver.define_and(output_variable, [a, b]);
                node_map.push(output_variable.to_lit());
            }
        }
        node_map
    }

    /// Returns two solver literals for the gate `node`: its value given the fanin `changes`, and
    /// whether that differs from its original value.
    fn encode_difference(
        &mut self,
        solver: &mut CircuitSatSolver,
        node: Node,
        changes: &NodeMarks<[Lit; 2]>,
    ) -> [Lit; 2] {
        let gate = self.network.get_gate(node);
        let gate_aig = &self.network.library.get_type(gate.type_id).aig;
        let old_values = self.encode_gate(solver, node);
        let mut new_values = old_values.clone();
        let mut differences = LiteralBuffer::from_elem(Lit::FALSE, old_values.len());
        for (pin, input) in gate.inputs().iter().enumerate() {
            if let Some([new_value, difference]) = changes.get(input.node()) {
                new_values[1 + pin] = new_value ^ input.is_inverted();
                differences[1 + pin] = difference;
            }
        }

        for (and_node, [a, b]) in gate_aig.iter_gates() {
            let fanin_differences = [a, b].map(|fanin| differences[fanin.node().index()]);
            if fanin_differences == [Lit::FALSE; 2] {
                continue;
            }
            let index = and_node.index();
            new_values[index] =
                solver.create_and(a.map_through(&new_values), b.map_through(&new_values));
            // A difference on only one fanin propagates exactly when the other fanin is 1.
            differences[index] = match fanin_differences {
                [Lit::FALSE, difference] => {
                    solver.create_and(difference, a.map_through(&old_values))
                }
                [difference, Lit::FALSE] => {
                    solver.create_and(difference, b.map_through(&old_values))
                }
                _ => solver.create_xor(old_values[index], new_values[index]),
            };
        }

        let output = gate_aig.outputs[0];
        [
            output.map_through(&new_values),
            differences[output.node().index()],
        ]
    }
}

impl GateSource for MiterEncoder<'_> {
    fn expand_variable(&mut self, solver: &mut CircuitSatSolver, node: Node) {
        if self.network.get_gate(node).type_id != INPUT_TYPE {
            self.encode_gate(solver, node);
        }
    }
}

impl ResubMiter {
    /// Returns `Sat` if `candidate` can change an output among `window_nodes`, or its root if the
    /// window is empty. One query is solved per original value of the root, each within `limits`.
    /// `care_sets` has the simulated on-set and off-set of the root, which supply the phase hints.
    pub fn find_difference(
        &mut self,
        network: &ResubNetwork,
        simulator: &IncrementalSimulator,
        candidate: &ResubCandidate,
        window_nodes: &[WindowNode],
        care_sets: &[ResubSignature; 2],
        limits: CircuitSatLimits,
    ) -> SatResult {
        self.core_gates.clear(network.node_count());
        for (care_set, old_value) in care_sets.iter().zip([true, false]) {
            self.variable_map.hint_pattern_index = care_set.find_first_one().unwrap_or(0);
            self.variable_map.loaded_nodes.clear();
            self.variable_map.variables.clear(network.node_count());
            self.variable_map
                .variables
                .insert(Node::CONSTANT, Lit::FALSE);
            let solver = &mut self.solver;
            solver.reset_state();

            let mut encoder = MiterEncoder {
                variable_map: &mut self.variable_map,
                network,
                simulator,
            };
            encoder.encode_gate(solver, candidate.root);
            let inputs: LiteralBuffer = candidate
                .inputs
                .iter()
                .map(|input| encoder.encode_literal(solver, *input))
                .collect();
            let new_root = candidate.build_gates(&inputs, |gate| {
                let gate_aig = &network.library.get_type(gate.type_id).aig;
                gate_aig.copy_with(gate.inputs(), &mut Vec::new(), |[a, b]| {
                    solver.create_and(a, b)
                })
            });

            // Propagate the inversion of the root through the window.
            self.changes.clear(network.node_count());
            self.changes
                .insert(candidate.root, [Lit::from_bool(!old_value), Lit::TRUE]);
            let mut is_observable = Lit::from_bool(window_nodes.is_empty());
            for window_node in window_nodes {
                let [new_value, difference] =
                    encoder.encode_difference(solver, window_node.node, &self.changes);
                if window_node.is_output {
                    is_observable = !solver.create_and(!is_observable, !difference);
                } else {
                    self.changes
                        .insert(window_node.node, [new_value, difference]);
                }
            }

            let old_root = encoder.encode_literal(solver, candidate.root.to_lit());
            let goals = [new_root ^ old_value, old_root ^ !old_value, is_observable];
            let result = solver.solve_goals(&goals, limits, &mut encoder);
            if result != SatResult::Unsat {
                return result;
            }

            for &node in &self.variable_map.loaded_nodes {
                if self
                    .variable_map
                    .variables
                    .get(node)
                    .is_some_and(|lit| solver.is_in_core(lit))
                {
                    self.core_gates.insert(node, ());
                }
            }
        }
        SatResult::Unsat
    }

    /// After a `Sat` result, iterates over the true literals of the assigned primary inputs.
    pub fn iter_counterexample<'a>(
        &'a self,
        network: &'a ResubNetwork,
    ) -> impl Iterator<Item = Lit> {
        self.variable_map
            .loaded_nodes
            .iter()
            .filter(|node| network.get_gate(**node).type_id == INPUT_TYPE)
            .filter_map(|node| {
                let solver_lit = self.variable_map.variables.get(*node)?;
                let value = self.solver.get_value(solver_lit)?;
                Some(node.to_lit() ^ !value)
            })
    }

    /// After an `Unsat` result, returns a cut over which `candidate` is valid: the fanin boundary
    /// of the root, `window_nodes` and the unsatisfiable cores.
    pub fn compute_proof_cut(
        &mut self,
        network: &ResubNetwork,
        candidate: &ResubCandidate,
        window_nodes: &[WindowNode],
    ) -> Vec<Node> {
        let mut stack: Vec<Node> = window_nodes
            .iter()
            .map(|window_node| window_node.node)
            .chain([candidate.root])
            .collect();
        for node in &stack {
            self.core_gates.insert(*node, ());
        }
        stack.extend(candidate.inputs.iter().map(|input| input.node()));

        self.visited.clear(network.node_count());
        self.visited.insert(Node::CONSTANT, ());
        let mut leaves = Vec::new();
        traverse_preorder(stack, |node| {
            if !self.visited.insert(node, ()) {
                return None;
            }
            if !self.core_gates.contains(node) {
                leaves.push(node);
                return None;
            }
            Some(network.get_fanins(node).iter().copied())
        });
        leaves
    }
}
