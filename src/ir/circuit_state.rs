//! The operational semantics of registers: the two-state values of a circuit, and how they change.

use super::bit::{Bit, CONSTANT_BIT_COUNT};
use super::circuit::{BitLevelCircuit, BlockType, Circuit};
use super::register::{Clocking, Level, Register};
use crate::aig::Lit;

/// The values of all nets and registers of a circuit under one input pattern. Unknown initial values read as 0, and so
/// do the outputs of black boxes and devices unless the caller writes them to `input_values`.
pub(crate) struct CircuitState {
    pub bit_level: BitLevelCircuit,
    /// The value of each AIG input, in bit 0 of its word.
    pub input_values: Vec<u64>,
    /// The value of each AIG node, in bit 0 of its word. It is empty until the logic is first evaluated.
    pub node_values: Vec<u64>,
    has_registers: bool,
}

impl CircuitState {
    /// Sets every input to 0 and every register to its initial value, without evaluating the logic.
    pub fn new(circuit: &Circuit) -> Self {
        let bit_level = circuit.bit_blast();
        let mut input_values = vec![0; bit_level.port_input_count()];
        let mut has_registers = false;
        for element in &bit_level.boundary_elements {
            let mut initial_value = 0;
            if let BlockType::Register(register) = &element.block_type {
                has_registers = true;
                initial_value = u64::from(register.initial[0] == Some(true));
            }
            input_values.extend(std::iter::repeat_n(
                initial_value,
                element.block_type.output_bit_count(),
            ));
        }

        Self {
            bit_level,
            input_values,
            node_values: Vec::new(),
            has_registers,
        }
    }

    /// Sets the given input bits of the circuit, without evaluating the logic.
    pub fn set_inputs(&mut self, inputs: impl IntoIterator<Item = (Bit, bool)>) {
        for (input, value) in inputs {
            self.input_values[input.index() - CONSTANT_BIT_COUNT] = value.into();
        }
    }

    pub fn get_value(&self, bit: Bit) -> bool {
        self.is_high(self.bit_level.bit_literals[bit.index()])
    }

    fn is_high(&self, lit: Lit) -> bool {
        lit.get_word(&self.node_values) & 1 == 1
    }

    /// Computes `node_values` from `input_values`.
    pub fn evaluate_logic(&mut self) {
        self.node_values = self.bit_level.aig.simulate_words(&self.input_values);
    }

    /// Iterates the logic, the transparent latches and the asynchronous resets to a fixpoint. The number of iterations
    /// is bounded, so an oscillating loop keeps its last values.
    pub fn propagate_values(&mut self) {
        for _ in 0..=self.bit_level.boundary_elements.len() {
            self.evaluate_logic();
            if !self.update_registers(|_| false) {
                break;
            }
        }
    }

    /// Runs delta cycles after a change of the inputs, until no register changes. A flip-flop whose clock has an active
    /// edge takes the data of the delta cycle before. With no `node_values` yet, the first delta cycle has no edge.
    pub fn settle_event(&mut self) {
        for _ in 0..=self.bit_level.boundary_elements.len() + 1 {
            let previous = std::mem::take(&mut self.node_values);
            self.evaluate_logic();
            let has_changed = self.store_next_states(|state, register, inputs| {
                let [clock, ..] = register.get_controls(inputs);
                let (Clocking::Edge(level), Some(clock)) = (register.clocking, clock) else {
                    return state.compute_next_state(register, inputs, None);
                };
                let has_edge = !previous.is_empty()
                    && !is_at_level(clock, level, &previous)
                    && is_at_level(clock, level, &state.node_values);
                state.compute_next_state(register, inputs, has_edge.then_some(&previous))
            });
            if !has_changed {
                break;
            }
        }
    }

    /// Sets the uninitialized register bit called `name`, without evaluating the logic. Returns whether there is one.
    pub fn set_register(&mut self, name: &str, value: bool) -> bool {
        let mut input_index = self.bit_level.port_input_count();
        for element in &self.bit_level.boundary_elements {
            if element.name == name
                && matches!(&element.block_type, BlockType::Register(register) if register.initial[0].is_none())
            {
                self.input_values[input_index] = value.into();
                return true;
            }
            input_index += element.block_type.output_bit_count();
        }
        false
    }

    /// Stores the next state of all registers simultaneously, and returns whether any changed. `has_clock_edge` selects
    /// the registers that receive an active clock edge.
    pub fn update_registers(&mut self, has_clock_edge: impl Fn(&Register) -> bool) -> bool {
        self.store_next_states(|state, register, inputs| {
            let sampled = has_clock_edge(register).then_some(&state.node_values[..]);
            state.compute_next_state(register, inputs, sampled)
        })
    }

    fn store_next_states(
        &mut self,
        get_next_state: impl Fn(&Self, &Register, &[Lit]) -> Option<bool>,
    ) -> bool {
        if !self.has_registers {
            return false;
        }
        let mut toggled_nodes = Vec::new();
        for (element, inputs, outputs) in self.bit_level.iter_boundary_pins() {
            if let BlockType::Register(register) = &element.block_type
                && let Some(next_state) = get_next_state(self, register, inputs)
                && next_state != self.is_high(outputs[0].to_lit())
            {
                toggled_nodes.push(outputs[0]);
            }
        }

        for node in &toggled_nodes {
            let input_index = self
                .bit_level
                .aig
                .inputs()
                .binary_search(node)
                .expect("a register output is an AIG input");
            self.input_values[input_index] ^= 1;
        }
        !toggled_nodes.is_empty()
    }

    /// Returns the value that the one-bit `register` loads, or `None` if it holds its state. `sampled` has the node
    /// values that an active clock edge samples, if there is one.
    fn compute_next_state(
        &self,
        register: &Register,
        inputs: &[Lit],
        sampled: Option<&[u64]>,
    ) -> Option<bool> {
        let is_active = |pin: Option<Lit>, level: Level| {
            pin.is_some_and(|lit| is_at_level(lit, level, &self.node_values))
        };
        let [clock_pin, enable_pin, reset_pin, set_pin] = register.get_controls(inputs);
        if let Some(reset) = &register.reset {
            if is_active(reset_pin, reset.active) {
                return Some(reset.value[0]);
            }
            if register.set.is_some_and(|level| is_active(set_pin, level)) {
                return Some(!reset.value[0]);
            }
        }

        let is_transparent =
            matches!(register.clocking, Clocking::Latch(level) if is_active(clock_pin, level));
        let values = sampled.or(is_transparent.then_some(&self.node_values))?;
        let is_enabled = (enable_pin.zip(register.enable))
            .is_none_or(|(lit, level)| is_at_level(lit, level, values));
        is_enabled.then(|| is_at_level(inputs[0], Level::High, values))
    }
}

fn is_at_level(lit: Lit, level: Level, node_values: &[u64]) -> bool {
    (lit.get_word(node_values) & 1 == 1) == (level == Level::High)
}
