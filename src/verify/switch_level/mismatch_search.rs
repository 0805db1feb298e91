//! Refutes a pair of latch models by random three-valued simulation.

use crate::aig::Lit;
use crate::ir::{BitLevelCircuit, BlockType, Circuit};
use crate::verify::port_map::{PortError, PortMap, PortPairing};
use crate::verify::verdict::Counterexample;

/// The number of random single-input transitions that are simulated.
const SIMULATED_TRANSITIONS: usize = 400;

/// Searches for inputs on which an output of `second` differs from that of `first`, however `first` starts. Each step
/// toggles a single input, so that the result does not depend on a race between inputs. Both circuits must be
/// [latch models](super::clocking::build_latch_model).
pub(super) fn find_mismatch_by_simulation(
    first: &Circuit,
    second: &Circuit,
    pairing: PortPairing,
) -> Result<Option<Counterexample>, PortError> {
    let aligned_second = PortMap::from_circuits(first, second, pairing)?.align_ports(first, second);
    let mut specification = LatchSimulation::new(first, None);
    let mut implementation = LatchSimulation::new(&aligned_second, Some(false));
    let mut rng = fastrand::Rng::with_seed(0);

    let mut inputs = vec![false; first.iter_input_bits().len()];
    let mut input_history = Vec::new();
    for _ in 0..SIMULATED_TRANSITIONS {
        input_history.push(inputs.clone());
        let expected_outputs = specification.settle_outputs(&inputs);
        let actual_outputs = implementation.settle_outputs(&inputs);
        let mismatch = expected_outputs
            .into_iter()
            .zip(actual_outputs)
            .position(|(expected, actual)| expected.is_some() && actual != expected);
        if let Some(output) = mismatch {
            return Ok(Some(Counterexample::new(first, input_history, output)));
        }
        if let Some(input) = rng.choice(0..inputs.len()) {
            inputs[input] ^= true;
        }
    }
    Ok(None)
}

/// The state of a circuit whose latches are always transparent. `None` is a value that depends on how they started.
struct LatchSimulation {
    bit_level: BitLevelCircuit,
    state: Vec<Option<bool>>,
}

impl LatchSimulation {
    /// A latch with no initial value starts at `default_initial`.
    fn new(model: &Circuit, default_initial: Option<bool>) -> Self {
        let bit_level = model.bit_blast();
        let mut state = Vec::new();
        for element in &bit_level.boundary_elements {
            if let BlockType::Register(latch) = &element.block_type {
                state.push(latch.initial[0].or(default_initial));
            }
        }
        Self { bit_level, state }
    }

    /// Applies `inputs`, with 0 on any further input port, and returns the outputs once the latches are stable. The
    /// number of iterations is bounded, so an oscillating loop keeps its last values.
    fn settle_outputs(&mut self, inputs: &[bool]) -> Vec<Option<bool>> {
        let mut node_values = self.evaluate_nodes(inputs);
        for _ in 0..=self.state.len() {
            let latch_pins = self.bit_level.iter_boundary_pins();
            let next_state: Vec<_> = latch_pins
                .map(|(_, pins, _)| get_value(pins[0], &node_values))
                .collect();
            if next_state == self.state {
                break;
            }
            self.state = next_state;
            node_values = self.evaluate_nodes(inputs);
        }
        let outputs = &self.bit_level.aig.outputs[..self.bit_level.port_output_count()];
        outputs
            .iter()
            .map(|output| get_value(*output, &node_values))
            .collect()
    }

    fn evaluate_nodes(&self, inputs: &[bool]) -> Vec<Option<bool>> {
        let aig = &self.bit_level.aig;
        let mut node_values = vec![Some(false); aig.node_count()];
        let (ports, latches) = aig.inputs().split_at(aig.inputs().len() - self.state.len());
        for (node, value) in ports.iter().zip(inputs) {
            node_values[node.index()] = Some(*value);
        }
        for (node, value) in latches.iter().zip(&self.state) {
            node_values[node.index()] = *value;
        }
        for (node, fanins) in aig.iter_gates() {
            node_values[node.index()] = match fanins.map(|fanin| get_value(fanin, &node_values)) {
                [Some(false), _] | [_, Some(false)] => Some(false),
                [Some(true), Some(true)] => Some(true),
                [None, _] | [_, None] => None,
            };
        }
        node_values
    }
}

fn get_value(lit: Lit, node_values: &[Option<bool>]) -> Option<bool> {
    node_values[lit.node().index()].map(|value| value ^ lit.is_inverted())
}
