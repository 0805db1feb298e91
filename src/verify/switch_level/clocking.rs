//! Two normal forms in which latches can be compared pin by pin with other registers: a cycle model
//! of unit delays, and a latch model of transparent latches.
//!
//! In both, a register whose initial value is 1 is stored complemented. Every state bit with an initial
//! value thus starts at 0, and the polarity in which a circuit stores it does not matter.

use itertools::Itertools;

use super::aig_circuit_builder::AigCircuitBuilder;
use crate::aig::{Aig, Lit};
use crate::base::Name;
use crate::ir::{BitLevelCircuit, BlockType, Circuit, Clocking, Device, Level, Register};

/// A boundary element with one output.
enum StateElement<'a> {
    /// A one-bit register, with its name and the literals on its input pins.
    Register(&'a Register, &'a Name, &'a [Lit]),
    /// The non-overlapping complement of a clock literal.
    OtherPhase(Lit),
}

/// Returns `None` if `bit_level` has a boundary element that is not a register or a clock phase.
fn collect_state_elements(bit_level: &BitLevelCircuit) -> Option<Vec<StateElement<'_>>> {
    bit_level
        .iter_boundary_pins()
        .map(|(element, pins, _)| match &element.block_type {
            BlockType::Register(register) => {
                Some(StateElement::Register(register, &element.name, pins))
            }
            BlockType::BlackBox(_) => {
                let is_other_phase = element.block_type.as_device() == Some(Device::OtherPhase);
                is_other_phase.then(|| StateElement::OtherPhase(pins[0]))
            }
            BlockType::Gate { .. }
            | BlockType::Word { .. }
            | BlockType::Multiply { .. }
            | BlockType::Shift { .. }
            | BlockType::BitSum { .. }
            | BlockType::Table(_)
            | BlockType::Cell(_)
            | BlockType::Composite(_) => None,
        })
        .collect()
}

fn is_initially_high(register: &Register) -> bool {
    register.initial[0] == Some(true)
}

/// Returns the initial value of the state bit that models `register`.
fn get_stored_initial(register: &Register) -> Option<bool> {
    register.initial[0].map(|_| false)
}

/// Returns the output value of each of `elements`, given the `wires` of the normalized state bits.
fn decode_state(elements: &[StateElement], wires: &[Lit]) -> Vec<Lit> {
    let is_stored_inverted = |element: &StateElement| match element {
        StateElement::Register(register, ..) => is_initially_high(register),
        StateElement::OtherPhase(_) => false,
    };
    elements
        .iter()
        .zip(wires)
        .map(|(element, wire)| *wire ^ is_stored_inverted(element))
        .collect()
}

/// Returns the condition that a control `pin` is at its active `level`, mapped through `node_map`.
/// Returns `None` if the register does not have that control.
fn get_active_condition(pin: Option<Lit>, level: Option<Level>, node_map: &[Lit]) -> Option<Lit> {
    Some(pin?.map_through(node_map) ^ (level? == Level::Low))
}

/// Returns the condition that `register` is transparent, mapped through `node_map`. Returns `None`
/// unless it is a latch without an enable.
fn get_transparency_condition(register: &Register, pins: &[Lit], node_map: &[Lit]) -> Option<Lit> {
    match register.clocking {
        Clocking::Latch(level) if register.enable.is_none() => {
            get_active_condition(Some(register.get_clock(pins)), Some(level), node_map)
        }
        Clocking::Latch(_) | Clocking::Edge(_) => None,
    }
}

/// Returns the index of the input bit that clocks `circuit`. In order of preference, it is the
/// input of its first clock phase, its declared clock, or the input named like the clock of
/// `other`.
fn find_clock_port(
    circuit: &Circuit,
    bit_level: &BitLevelCircuit,
    other: &Circuit,
) -> Option<usize> {
    let phase_input = bit_level
        .iter_boundary_pins()
        .find(|(element, ..)| element.block_type.as_device() == Some(Device::OtherPhase))
        .and_then(|(_, pins, _)| {
            bit_level
                .aig
                .inputs()
                .iter()
                .position(|input| input.to_lit() == pins[0])
        });
    let find_by_name = || {
        let (clock_name, _) = other
            .iter_inputs()
            .flat_map(|net| net.iter_named_bits())
            .nth(other.get_clock_index()?)?;
        circuit
            .iter_inputs()
            .flat_map(|net| net.iter_named_bits())
            .position(|(name, _)| name == clock_name)
    };
    phase_input
        .or(circuit.get_clock_index())
        .or_else(find_by_name)
        .filter(|index| *index < bit_level.port_input_count())
}

/// Builds the cycle-by-cycle behavior of `circuit` from unit delays. `other` is the circuit that it
/// is compared with. Returns `None` unless `circuit` follows the two-phase clocking discipline:
///
/// - A master latch is transparent exactly while the clock is low. A slave latch never is then.
/// - The outputs and the masters read only inputs and slaves.
/// - While the clock is high, the data and enables of the slaves read only masters.
pub(super) fn build_cycle_model(circuit: &Circuit, other: &Circuit) -> Option<Circuit> {
    let bit_level = circuit.bit_blast();
    let mut builder = AigCircuitBuilder::new(circuit);
    let elements = collect_state_elements(&bit_level)?;
    let clock_port = find_clock_port(circuit, &bit_level, other);
    let wires = builder.aig.add_inputs(elements.len());

    // Appends a copy of the logic with the clock held constant, and returns its node map.
    let append_phase = |aig: &mut Aig, is_clock_high: bool, mut inputs: Vec<Lit>, state: &[Lit]| {
        if let Some(port) = clock_port {
            inputs[port] = Lit::from_bool(is_clock_high);
        }
        for (element, value) in elements.iter().zip(state) {
            inputs.push(match element {
                StateElement::Register(..) => *value,
                StateElement::OtherPhase(_) => Lit::from_bool(!is_clock_high),
            });
        }
        aig.append_aig(&bit_level.aig, &inputs)
    };
    let state = decode_state(&elements, &wires);
    let low_phase = append_phase(&mut builder.aig, false, builder.ports.clone(), &state);

    // In the high phase, each master holds the data that it read in the low phase. The other
    // elements and the ports become undriven wires, so `build_circuit` fails if they are read.
    let mut high_phase_state = Vec::with_capacity(elements.len());
    for element in &elements {
        if let StateElement::Register(register, _, pins) = element
            && get_transparency_condition(register, pins, &low_phase) == Some(Lit::TRUE)
        {
            high_phase_state.push(pins[0].map_through(&low_phase));
        } else {
            high_phase_state.push(builder.aig.add_input());
        }
    }
    let undriven_ports = builder.aig.add_inputs(builder.ports.len());
    let has_latches = elements.iter().any(|element| match element {
        StateElement::Register(register, ..) => matches!(register.clocking, Clocking::Latch(_)),
        StateElement::OtherPhase(_) => false,
    });
    let high_phase = if has_latches {
        append_phase(&mut builder.aig, true, undriven_ports, &high_phase_state)
    } else {
        Vec::new()
    };

    let clock_literal = clock_port.map(|port| bit_level.aig.inputs()[port].to_lit());
    for ((element, wire), &current_value) in elements.iter().zip(wires).zip(&state) {
        let (register, name, pins) = match *element {
            StateElement::Register(register, name, pins) if register.reset.is_none() => {
                (register, name, pins)
            }
            StateElement::OtherPhase(clock) if Some(clock) == clock_literal => continue,
            _ => return None,
        };

        let (data, is_enabled) = if register.clocking == Clocking::RISING {
            // The model has one clock, so it cannot contain a register on another net.
            if Some(register.get_clock(pins)) != clock_literal {
                return None;
            }
            let [_, enable, ..] = register.get_controls(pins);
            let is_enabled =
                get_active_condition(enable, register.enable, &low_phase).unwrap_or(Lit::TRUE);
            (pins[0].map_through(&low_phase), is_enabled)
        } else {
            let transparent_when_low = get_transparency_condition(register, pins, &low_phase)?;
            let transparent_when_high = get_transparency_condition(register, pins, &high_phase)?;
            match (transparent_when_low, transparent_when_high) {
                // A master keeps no state from one cycle to the next.
                (Lit::TRUE, Lit::FALSE) => continue,
                (Lit::FALSE, is_enabled) => (pins[0].map_through(&high_phase), is_enabled),
                _ => return None,
            }
        };
        let next_value = builder.aig.create_mux(current_value, data, is_enabled);
        let stored_value = next_value ^ is_initially_high(register);
        let clock = builder.ports[clock_port?];
        builder.add_delay(
            name.clone(),
            wire,
            get_stored_initial(register),
            [stored_value, clock],
        );
    }

    // An output that reads the clock as data has a function in each phase.
    let clock = clock_port.map_or(Lit::FALSE, |port| builder.ports[port]);
    let high_outputs = append_phase(&mut builder.aig, true, builder.ports.clone(), &state);
    for output in &bit_level.aig.outputs[..bit_level.port_output_count()] {
        let [low, high] = [&low_phase, &high_outputs].map(|phase| output.map_through(phase));
        builder
            .outputs
            .push(builder.aig.create_mux(low, high, clock));
    }
    builder.clock = clock_port;
    builder.build_circuit(circuit).ok()
}

/// When the outputs of a latch model are compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OutputSampling {
    Always,
    /// The outputs are forced to 0 while any latch is about to change. Two nodes of one storage
    /// loop need to agree only once it has settled.
    WhenStable,
}

/// Builds a model of `circuit` in which every register consists of always-transparent latches that
/// hold their value through a feedback multiplexer. A flip-flop becomes a master and a slave.
pub(super) fn build_latch_model(circuit: &Circuit, sampling: OutputSampling) -> Option<Circuit> {
    let bit_level = circuit.bit_blast();
    let mut builder = AigCircuitBuilder::new(circuit);
    let elements = collect_state_elements(&bit_level)?;
    let wires = builder.aig.add_inputs(elements.len());
    let inputs = builder
        .ports
        .iter()
        .copied()
        .chain(decode_state(&elements, &wires))
        .collect_vec();
    let node_map = builder.aig.append_aig(&bit_level.aig, &inputs);

    let mut is_settled = Lit::TRUE;
    for (element, wire) in elements.iter().zip(wires) {
        let (register, name, pins) = match *element {
            StateElement::Register(register, name, pins) => (register, name, pins),
            StateElement::OtherPhase(clock) => {
                builder.connect_wire(wire, !clock.map_through(&node_map));
                continue;
            }
        };

        let [clock_pin, enable_pin, reset_pin, set_pin] = register.get_controls(pins);
        let is_stored_inverted = is_initially_high(register);
        let (Clocking::Edge(clock_level) | Clocking::Latch(clock_level)) = register.clocking;
        let clock = get_active_condition(clock_pin, Some(clock_level), &node_map)?;
        let is_enabled =
            get_active_condition(enable_pin, register.enable, &node_map).unwrap_or(Lit::TRUE);
        let stored_data = pins[0].map_through(&node_map) ^ is_stored_inverted;
        let mut data = builder.aig.create_mux(wire, stored_data, is_enabled);

        let mut add_latch =
            |builder: &mut AigCircuitBuilder, wire: Lit, data: Lit, is_transparent: Lit| {
                let mut next_value = builder.aig.create_mux(wire, data, is_transparent);
                if let Some(reset) = &register.reset {
                    let is_reset = get_active_condition(reset_pin, Some(reset.active), &node_map)
                        .expect("a register with a reset has a reset pin");
                    let reset_value = Lit::from_bool(reset.value[0] != is_stored_inverted);
                    if let Some(is_set) = get_active_condition(set_pin, register.set, &node_map) {
                        next_value = builder.aig.create_mux(next_value, !reset_value, is_set);
                    }
                    next_value = builder.aig.create_mux(next_value, reset_value, is_reset);
                }
                if sampling == OutputSampling::WhenStable {
                    let is_changing = builder.aig.create_xor(wire, next_value);
                    is_settled = builder.aig.create_and(is_settled, !is_changing);
                }
                builder.add_latch(
                    name.clone(),
                    wire,
                    get_stored_initial(register),
                    [next_value, Lit::TRUE],
                );
            };
        if !matches!(register.clocking, Clocking::Latch(_)) {
            let master = builder.aig.add_input();
            add_latch(&mut builder, master, data, !clock);
            data = master;
        }
        add_latch(&mut builder, wire, data, clock);
    }

    for output in &bit_level.aig.outputs[..bit_level.port_output_count()] {
        let sampled = builder
            .aig
            .create_and(output.map_through(&node_map), is_settled);
        builder.outputs.push(sampled);
    }
    builder.build_circuit(circuit).ok()
}
