//! Generates a stimulus for a circuit that has no test vectors.

use std::sync::Arc;

use itertools::Itertools;
use num_bigint::BigUint;

use super::trace::SimulationTrace;
use crate::ir::{Circuit, Direction};

/// The maximum number of input bits for an exhaustive stimulus, which keeps the trace within 64 cycles.
const MAX_EXHAUSTIVE_BITS: usize = 6;
/// The length of a random stimulus, of the same order as that of the longest exhaustive one.
const RANDOM_CYCLE_COUNT: usize = 48;

impl SimulationTrace {
    /// Simulates every input pattern of a small combinational circuit, and random patterns otherwise. If the circuit
    /// has state and its clocks are ordinary inputs, only one bit changes per cycle, which avoids races.
    pub fn from_generated_stimulus(circuit: Arc<Circuit>) -> Self {
        if circuit.iter_input_bits().len() <= MAX_EXHAUSTIVE_BITS
            && let Ok(trace) = Self::from_exhaustive_inputs(circuit.clone())
        {
            return trace;
        }

        let mut trace = Self::new(circuit.clone());
        let has_clock_port = trace.iter_ports().count() != circuit.ports().len();
        let can_race = circuit.bit_blast().has_state() && !has_clock_port;
        let mut input_values = trace
            .iter_ports()
            .filter(|port| port.direction == Direction::Input)
            .map(|port| (port.net.clone(), BigUint::ZERO))
            .collect_vec();
        let mut input_bits = Vec::new();
        for (port_index, (net, _)) in input_values.iter().enumerate() {
            input_bits.extend((0..net.width() as u64).map(|position| (port_index, position)));
        }

        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..RANDOM_CYCLE_COUNT {
            let toggled_bits = if can_race {
                Vec::from_iter(rng.choice(&input_bits))
            } else {
                input_bits.iter().filter(|_| rng.bool()).collect()
            };
            for &(port_index, position) in toggled_bits {
                input_values[port_index].1 ^= BigUint::from(1_u8) << position;
            }
            // This fails only if an input's name resolves to another net. The inputs then keep their values.
            _ = trace.set_inputs(
                input_values
                    .iter()
                    .map(|(net, value)| (net.name.as_str(), value)),
            );
            trace.step_cycle();
        }
        trace
    }
}
