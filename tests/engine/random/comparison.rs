//! Tests refinement by running two circuits on one random stimulus, from random power-up states.

use akin::ir::{Bit, Circuit};
use fastrand::Rng;
use itertools::Itertools;

use super::simulator::{ReferenceSimulator, count_unknown_bits, iter_registers};

/// The number of times that the data inputs change.
const STEP_COUNT: usize = 200;
/// The number of random power-up states from which an implementation with uninitialized registers is run.
const POWER_UP_SAMPLES: usize = 3;

/// Whether each sampled run of `implementation` is a run of `specification` from one of its power-up states. Ports are
/// paired by position.
pub fn refines_in_simulation(specification: &Circuit, implementation: &Circuit) -> bool {
    let [specification, implementation] =
        [specification, implementation].map(Circuit::flatten_hierarchy);
    let mut rng = Rng::with_seed(7);
    let events = generate_events([&specification, &implementation], &mut rng);

    let sample_count = if count_unknown_bits(&implementation) == 0 {
        1
    } else {
        POWER_UP_SAMPLES
    };
    (0..sample_count).all(|_| {
        let mut simulator = ReferenceSimulator::new(&implementation, rng.u64(..));
        let actual_outputs = events
            .iter()
            .map(|inputs| simulator.apply_inputs(inputs))
            .collect_vec();
        (0..1 << count_unknown_bits(&specification)).any(|power_up| {
            let mut simulator = ReferenceSimulator::new(&specification, power_up);
            (events.iter().zip(&actual_outputs))
                .all(|(inputs, actual)| simulator.apply_inputs(inputs) == *actual)
        })
    })
}

/// Returns the input bits after each event. Changes of all data inputs alternate with changes of one clock or reset.
fn generate_events(circuits: [&Circuit; 2], rng: &mut Rng) -> Vec<Vec<bool>> {
    let control_positions = circuits
        .into_iter()
        .flat_map(list_control_inputs)
        .sorted()
        .dedup()
        .collect_vec();
    let mut inputs = circuits[0]
        .iter_input_bits()
        .map(|_| rng.bool())
        .collect_vec();
    let mut events = Vec::new();
    for _ in 0..STEP_COUNT {
        for (position, value) in inputs.iter_mut().enumerate() {
            if !control_positions.contains(&position) {
                *value = rng.bool();
            }
        }
        events.push(inputs.clone());
        if let Some(position) = rng.choice(&control_positions) {
            inputs[*position] ^= true;
            events.push(inputs.clone());
        }
    }
    events
}

/// Returns the positions of the input bits that reach a clock, reset or set pin through logic.
fn list_control_inputs(circuit: &Circuit) -> Vec<usize> {
    let mut is_control = vec![false; circuit.bit_count()];
    for (block, register) in iter_registers(circuit) {
        let [clock, _, reset, set] = register.get_controls(block.inputs);
        for bit in [clock, reset, set].into_iter().flatten() {
            is_control[bit.index()] = true;
        }
    }
    for block in circuit.iter_blocks().rev() {
        if !block.block_type.is_boundary()
            && block.iter_outputs().any(|bit| is_control[bit.index()])
        {
            for bit in block.inputs {
                is_control[bit.index()] = true;
            }
        }
    }
    circuit
        .iter_input_bits()
        .positions(|bit: Bit| is_control[bit.index()])
        .collect()
}
