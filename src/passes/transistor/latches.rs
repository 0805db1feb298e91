//! Converts registers to latches, which separates storage from combinational logic (step MD of Argo-V).
//!
//! Each register bit on the main clock becomes a master and a slave latch on a two-phase clock. A master depends
//! only on its data input, so all register bits with the same data share one. Where several bits hold their values
//! under the same condition, that condition gates the clock of their slaves and replaces their feedback multiplexers.

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::error::TransistorError;
use crate::ir::{
    Bit, Block, BlockType, Circuit, CircuitBuilder, Clocking, Device, Direction, Gate, Level, Net,
    Register, Signal, WordOperator,
};
use crate::verify::BitLiteral;

/// The fewest register bits that must share a load condition for their clock to be gated. A gated clock costs about as
/// many transistors as this many multiplexers.
const MIN_GATED_BITS: usize = 2;

/// One bit of a register on the main clock.
struct RegisterBit {
    output: Bit,
    /// The register's data input.
    next: Bit,
    initial: Option<bool>,
    /// The load condition and the data that is loaded, if the bit holds its value while the condition is false.
    load: Option<(BitLiteral, Bit)>,
    /// Whether `load` comes from an enable pin. There is then no feedback multiplexer, so the clock must be gated.
    has_enable: bool,
}

/// Returns a copy of `circuit` whose storage elements are one-bit latches or flip-flops.
/// No composite block of `circuit` may contain state.
pub fn convert_to_latches(circuit: &Circuit) -> Result<Circuit, TransistorError> {
    let registers = list_registers(circuit)?;

    // Copy the logic, with an undriven wire for each register output.
    let (mut builder, inputs, outputs) = create_unclocked_builder(circuit);
    let bit_map = builder.copy_blocks(circuit, &inputs, |builder, block, pins| {
        match block.block_type {
            BlockType::Register(register) => builder.create_wires(register.width()),
            _ => circuit.copy_block(builder, block, pins),
        }
    });

    let is_delay = |(block, register): &(Block, &Register), clock: Bit| {
        register.clocking == Clocking::RISING
            && register.reset.is_none()
            && register.get_clock(block.inputs) == clock
    };
    let count_fanouts = |clock: Bit| {
        let pins = circuit
            .iter_blocks()
            .flat_map(|block| block.inputs)
            .copied();
        pins.chain(circuit.iter_output_bits())
            .filter(|bit| *bit == clock)
            .count()
    };
    if let Some(clock) = circuit.clock()
        && registers.iter().all(|register| is_delay(register, clock))
        && count_fanouts(clock) == registers.len()
    {
        let register_bits = registers
            .iter()
            .flat_map(|(block, register)| iter_register_bits(circuit, *block, register))
            .collect_vec();
        add_two_phase_latches(&mut builder, circuit, &register_bits, clock, &bit_map);
    } else {
        for (block, register) in &registers {
            add_normalized_register(&mut builder, *block, register, &bit_map);
        }
    }
    Ok(circuit
        .finish_copy(builder, &bit_map, &outputs)
        .expect("every cycle through a register passes through a latch"))
}

/// Returns the register blocks of `circuit`, or an error for the first boundary block that cannot be converted.
fn list_registers(circuit: &Circuit) -> Result<Vec<(Block<'_>, &Register)>, TransistorError> {
    let mut registers = Vec::new();
    for block in circuit
        .iter_blocks()
        .filter(|block| block.block_type.is_boundary())
    {
        let create_error = |reason| {
            TransistorError::Unsupported(
                format_compact!("`{}`", circuit.get_instance_name(block)),
                reason,
            )
        };
        let BlockType::Register(register) = block.block_type else {
            return Err(create_error("nothing is known of its inside"));
        };
        let is_latch = matches!(register.clocking, Clocking::Latch(_));
        if is_latch && (register.enable.is_some() || register.reset.is_some()) {
            return Err(create_error("it is a latch with a reset or an enable"));
        }
        if register.set.is_some() {
            return Err(create_error("it has both an asynchronous set and a reset"));
        }
        registers.push((block, &**register));
    }
    Ok(registers)
}

/// Like [`CircuitBuilder::from_interface`], but the clock port of `model` becomes an ordinary input.
fn create_unclocked_builder(model: &Circuit) -> (CircuitBuilder, Vec<Bit>, Vec<Bit>) {
    let mut builder = CircuitBuilder::new(model.name().clone());
    let mut inputs = Vec::new();
    let mut outputs = Vec::new();
    for port in model.ports() {
        let bits = builder.create_wires(port.net.width());
        if port.direction == Direction::Input {
            inputs.extend_from_slice(&bits);
        } else {
            outputs.extend_from_slice(&bits);
        }
        builder
            .add_port(
                port.direction,
                Net {
                    bits,
                    ..port.net.clone()
                },
            )
            .expect("new wires have no driver");
    }
    (builder, inputs, outputs)
}

fn iter_register_bits<'a>(
    circuit: &'a Circuit,
    block: Block<'a>,
    register: &'a Register,
) -> impl Iterator<Item = RegisterBit> {
    let [_, enable_bit, ..] = register.get_controls(block.inputs);
    let is_active_low = register.enable == Some(Level::Low);
    let enable = enable_bit.map(|bit| BitLiteral::from(bit) ^ is_active_low);

    block
        .iter_outputs()
        .zip(block.inputs)
        .zip(&register.initial)
        .map(move |((output, &next), initial)| {
            let load = match enable {
                Some(enable) => Some((enable, next)),
                None => match_feedback_mux(circuit, output, next),
            };
            RegisterBit {
                output,
                next,
                initial: *initial,
                load,
                has_enable: enable.is_some(),
            }
        })
}

/// If `next` is driven by a multiplexer that has `output` as a data input, returns the condition under which the
/// other data input is selected, and that input.
fn match_feedback_mux(circuit: &Circuit, output: Bit, next: Bit) -> Option<(BitLiteral, Bit)> {
    let driver = circuit.get_driver(next)?;
    if !matches!(
        driver.block_type,
        BlockType::Word {
            operator: WordOperator::Mux,
            ..
        }
    ) {
        return None;
    }
    let mux_inputs = driver
        .block_type
        .get_slice_inputs(driver.inputs, driver.get_output_position(next));
    match mux_inputs[..] {
        [feedback, data, select] if feedback == output => Some((select.into(), data)),
        [data, feedback, select] if feedback == output => Some((!BitLiteral::from(select), data)),
        _ => None,
    }
}

/// Adds a master and a slave latch for each of `register_bits`. `bit_map` maps the bits of `circuit`, including
/// `clock`, to those of `builder`.
fn add_two_phase_latches(
    builder: &mut CircuitBuilder,
    circuit: &Circuit,
    register_bits: &[RegisterBit],
    clock: Bit,
    bit_map: &[Bit],
) {
    let bit_names = circuit.compute_bit_names();
    let slave_clock = bit_map[clock.index()];
    let master_clock = builder.add_block(&Device::OtherPhase.to_block_type(1), &[slave_clock])[0];
    // The gate is dont_touch, so that logic optimization cannot introduce a glitch on a clock.
    let clock_gate = BlockType::from_gate(Gate::And, 2).to_dont_touch();

    let mut masters = FxHashMap::<BitLiteral, Bit>::default();
    let mut get_or_create_master = |builder: &mut CircuitBuilder, literal: BitLiteral| {
        *masters.entry(literal).or_insert_with(|| {
            let mut data = bit_map[literal.bit.index()];
            if literal.inverted {
                data = builder.create_gate(Gate::Not, &[&[data]])[0];
            }
            if data.as_constant().is_some() {
                return data;
            }
            // A master is written before it is read, so no proof relies on its initial value.
            let master =
                builder.add_block(&create_latch_type(Some(false)), &[data, master_clock])[0];
            if let Some(name) = &bit_names[literal.bit.index()] {
                builder.add_label(Net::from_suffixed_name(name, "_held", master));
            }
            master
        })
    };

    let bit_counts_by_enable = register_bits
        .iter()
        .filter_map(|bit| bit.load)
        .counts_by(|(enable, _)| enable);
    let mut gated_clocks = FxHashMap::<BitLiteral, Bit>::default();
    for bit in register_bits {
        let (data, latch_clock) = match bit.load {
            Some((enable, data))
                if bit.has_enable || bit_counts_by_enable[&enable] >= MIN_GATED_BITS =>
            {
                let latched_enable = get_or_create_master(builder, enable);
                let gated_clock = *gated_clocks.entry(enable).or_insert_with(|| {
                    builder.add_block(&clock_gate, &[slave_clock, latched_enable])[0]
                });
                (data, gated_clock)
            }
            _ => (bit.next, slave_clock),
        };
        let master = get_or_create_master(builder, data.into());
        let slave = builder.add_block(&create_latch_type(bit.initial), &[master, latch_clock])[0];
        builder
            .connect_bit(bit_map[bit.output.index()], slave)
            .expect("the register's output wire has no driver yet");
    }
}

/// Returns the type of a one-bit latch that is transparent while its clock is high.
fn create_latch_type(initial: Option<bool>) -> BlockType {
    BlockType::from_register(Register {
        clocking: Clocking::Latch(Level::High),
        ..Register::new_delay([initial])
    })
}

/// Adds a copy of `register` that has active-high controls and no enable pin.
fn add_normalized_register(
    builder: &mut CircuitBuilder,
    block: Block,
    register: &Register,
    bit_map: &[Bit],
) {
    let mapped_pins: Signal = block
        .inputs
        .iter()
        .map(|bit| bit_map[bit.index()])
        .collect();
    let outputs = match register.to_normalized_circuit() {
        Some(normalized) => builder.inline_circuit(&normalized, &mapped_pins, None),
        None => builder.add_block(block.block_type, &mapped_pins),
    };
    let wires: Signal = block
        .iter_outputs()
        .map(|bit| bit_map[bit.index()])
        .collect();
    builder
        .connect_bits(&wires, &outputs)
        .expect("the register's output wires have no driver yet");
}
