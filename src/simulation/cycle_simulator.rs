//! A two-state simulator that evaluates one input pattern at a time, by clock cycles or by events.

use super::switch_simulator::SwitchSimulator;
use super::voltage::Voltage;
use crate::base::Name;
use crate::ir::{Bit, BitLevelCircuit, Circuit, CircuitState, Clocking, Device};

/// How a simulation starts and advances.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SimulationSetup {
    /// The power-up values of register bits, by name.
    pub power_up: Vec<(Name, bool)>,
    /// Whether each flip-flop follows its own clock net. Otherwise every step clocks all of them.
    pub is_event_based: bool,
}

/// The simulation state of a circuit. Unknown initial values and the outputs of black boxes read as 0.
pub struct Simulator {
    state: CircuitState,
    switch_simulator: Option<SwitchSimulator>,
    two_phase_clock: Option<Bit>,
    is_event_based: bool,
    /// Whether inputs were set. The first values are levels, and cause no clock edge.
    has_inputs: bool,
}

impl Simulator {
    /// Starts with every input at 0 and every register at its initial value.
    pub fn new(circuit: &Circuit) -> Self {
        Self::from_setup(circuit, &SimulationSetup::default()).0
    }

    /// Also returns the names in `setup` that are no uninitialized register of `circuit`.
    pub fn from_setup(circuit: &Circuit, setup: &SimulationSetup) -> (Self, Vec<Name>) {
        let mut state = CircuitState::new(circuit);
        let mut unknown_names = Vec::new();
        for (name, value) in &setup.power_up {
            if !state.set_register(name, *value) {
                unknown_names.push(name.clone());
            }
        }
        let switch_simulator = circuit
            .has_devices()
            .then(|| SwitchSimulator::new(&state.bit_level));
        let two_phase_clock = find_two_phase_clock(circuit, &state.bit_level);
        let mut simulator = Self {
            state,
            switch_simulator,
            two_phase_clock,
            is_event_based: setup.is_event_based && !circuit.has_devices(),
            has_inputs: false,
        };
        if simulator.is_event_based {
            // Inputs at 0 must not yet act on resets and latches.
            simulator.state.evaluate_logic();
        } else {
            simulator.propagate_values();
        }
        (simulator, unknown_names)
    }

    pub fn is_event_based(&self) -> bool {
        self.is_event_based
    }

    /// Sets the given input bits of the circuit, and propagates the changes.
    pub fn set_inputs(&mut self, inputs: impl IntoIterator<Item = (Bit, bool)>) {
        self.state.set_inputs(inputs);
        if !self.is_event_based {
            self.propagate_values();
            return;
        }
        if !self.has_inputs {
            self.has_inputs = true;
            self.state.node_values.clear();
        }
        self.state.settle_event();
    }

    pub fn get_value(&self, bit: Bit) -> bool {
        self.state.get_value(bit)
    }

    /// Returns the voltage of `bit` if devices drive it. [`Self::get_value`] reads a floating or conflicting net as 0.
    pub fn get_voltage(&self, bit: Bit) -> Option<Voltage> {
        self.switch_simulator
            .as_ref()?
            .get_voltage(self.state.bit_level.bit_literals[bit.index()])
    }

    /// The input bit that carries the first phase of a two-phase clock, if the circuit has one.
    pub fn two_phase_clock(&self) -> Option<Bit> {
        self.two_phase_clock
    }

    /// Advances one clock cycle. Every enabled flip-flop samples its input, regardless of its clock net, and then the
    /// two-phase clock pulses once. In an event-based simulation only the inputs advance time, and this does nothing.
    pub fn step_cycle(&mut self) {
        if self.is_event_based {
            return;
        }
        self.state
            .update_registers(|register| !matches!(register.clocking, Clocking::Latch(_)));
        self.propagate_values();
        if let Some(clock) = self.two_phase_clock {
            self.set_inputs([(clock, true)]);
            self.set_inputs([(clock, false)]);
        }
    }

    /// Iterates the logic, the devices, the transparent latches and the asynchronous resets to a fixpoint. The
    /// number of iterations is bounded, so an oscillating loop keeps its last values.
    fn propagate_values(&mut self) {
        let state = &mut self.state;
        let Some(switch_simulator) = &mut self.switch_simulator else {
            state.propagate_values();
            return;
        };

        for _ in 0..=2 * state.bit_level.boundary_elements.len() {
            state.evaluate_logic();
            if switch_simulator.propagate_values(&state.node_values, &mut state.input_values) {
                continue;
            }

            // Storage is updated only once all else is stable, so that the evaluation order does not decide a race.
            let mut has_changed = state.update_registers(|_| false);
            has_changed |= switch_simulator.update_storage_nodes();
            if !has_changed {
                break;
            }
        }
    }
}

/// Returns the input bit that drives the first `OtherPhase` device.
fn find_two_phase_clock(circuit: &Circuit, bit_level: &BitLevelCircuit) -> Option<Bit> {
    let (_, inputs, _) = bit_level
        .iter_boundary_pins()
        .find(|(element, ..)| element.block_type.as_device() == Some(Device::OtherPhase))?;
    circuit
        .iter_input_bits()
        .find(|bit| bit_level.bit_literals[bit.index()] == inputs[0])
}
