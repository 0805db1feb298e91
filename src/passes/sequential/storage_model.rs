//! What a one-bit register or a library flip-flop does in one cycle of its clock.

use crate::aig::{Aig, Lit};
use crate::ir::{BlockType, CellExpansion, Circuit, Register};
use crate::technology::CellLibrary;

pub(super) struct StorageModel {
    /// Its inputs are the block's inputs and then its state. Its outputs are the block's outputs in the next cycle.
    pub aig: Aig,
    /// The position of an output that carries the state.
    pub state_output: usize,
    pub is_state_inverted: bool,
    pub has_initial_value: bool,
}

impl StorageModel {
    /// Returns `None` unless the block stores exactly one bit, which an output carries.
    pub fn from_block_type(block_type: &BlockType, library: &CellLibrary) -> Option<Self> {
        let instance = Circuit::from_block_type(block_type);
        let expanded = library
            .expand_instances(&instance, CellExpansion::All)
            .ok()?;
        let logic = expanded.bit_blast();
        let [element] = &logic.boundary_elements[..] else {
            return None;
        };
        let register = element.block_type.as_register()?;
        let (outputs, pins) = logic.aig.outputs.split_at(logic.port_output_count());
        let state = logic.aig.inputs().last()?.to_lit();
        let state_output = outputs
            .iter()
            .position(|output| output.node() == state.node())?;

        let mut aig = logic.aig.clone();
        let mut next_inputs: Vec<Lit> = aig.inputs().iter().map(|node| node.to_lit()).collect();
        next_inputs[logic.port_input_count()] = create_next_state(&mut aig, register, pins, state);
        aig.outputs = aig.instantiate_aig(&logic.aig.extract_cones(outputs), &next_inputs);
        Some(Self {
            aig,
            state_output,
            is_state_inverted: outputs[state_output].is_inverted(),
            has_initial_value: register.initial[0].is_some(),
        })
    }
}

fn create_next_state(aig: &mut Aig, register: &Register, pins: &[Lit], state: Lit) -> Lit {
    let [_, enable, reset, set] = register.get_active_controls(pins);
    let reset_value = Lit::from_bool(register.reset.as_ref().is_some_and(|reset| reset.value[0]));
    let loaded = aig.create_mux(state, pins[0], enable.unwrap_or(Lit::TRUE));
    let unless_reset = aig.create_mux(loaded, !reset_value, set.unwrap_or(Lit::FALSE));
    aig.create_mux(unless_reset, reset_value, reset.unwrap_or(Lit::FALSE))
}
