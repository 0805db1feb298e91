//! Replaces the blocks that a format has no word for by simpler ones.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Notes;
use crate::aig::Aig;
use crate::base::FormatError;
use crate::ir::{
    Bit, Block, BlockType, Circuit, CircuitBuilder, Clocking, Gate, Level, Net, Pin, Register,
    Signal, WordOperator,
};

/// Lowers each of a circuit's own blocks that `keeps` refuses: to one block for each bit if it keeps those, and
/// otherwise to AND gates and inverters. It must keep every block that holds a boundary, but for wide registers.
pub fn lowered<'a>(
    circuit: Cow<'a, Circuit>,
    keeps: impl Fn(&BlockType) -> bool,
) -> Result<Cow<'a, Circuit>, FormatError> {
    if circuit.block_types().iter().all(&keeps) {
        return Ok(circuit);
    }
    let mut meanings: FxHashMap<usize, Aig> = FxHashMap::default();
    let rebuilt = circuit.rebuild_with(|builder, block, inputs| {
        (!keeps(block.block_type)).then(|| {
            if let BlockType::Register(register) = block.block_type
                && register.set.is_some()
            {
                return add_clear_priority_bits(builder, register, inputs);
            }
            bit_by_bit(builder, block, inputs, &keeps).unwrap_or_else(|| {
                let meaning = meanings
                    .entry(block.type_index())
                    .or_insert_with(|| block.block_type.to_aig().to_compacted());
                builder.add_aig(meaning, inputs)
            })
        })
    })?;
    Ok(Cow::Owned(rebuilt))
}

/// Adds `register`, which has a set, as one-bit registers whose reset value is 0.
fn add_clear_priority_bits(
    builder: &mut CircuitBuilder,
    register: &Register,
    inputs: &[Bit],
) -> Signal {
    let (data, controls) = inputs.split_at(register.width());
    let mut state = Signal::new();
    for (position, data_bit) in data.iter().enumerate() {
        let mut pins = [&[*data_bit], controls].concat();
        let mut bit_register = register.extract_bit(position);
        if let (Some(reset), Some(set_level)) = (&mut bit_register.reset, &mut bit_register.set)
            && let [.., reset_pin, set_pin] = &mut pins[..]
            && reset.value[0]
        {
            // The controls change roles, so the former set is masked by the former reset.
            let mut convert_level = |pin: Bit, level: Level, target: Level| {
                if level == target {
                    pin
                } else {
                    builder.create_gate(Gate::Not, &[&[pin]])[0]
                }
            };
            let is_set = convert_level(*set_pin, *set_level, Level::High);
            let is_released = convert_level(*reset_pin, reset.active, Level::Low);
            let clear = builder.create_gate(Gate::And, &[&[is_set], &[is_released]])[0];
            (*reset_pin, *set_pin) = (clear, *reset_pin);
            *set_level = reset.active;
            reset.active = Level::High;
            reset.value[0] = false;
        }
        state.extend(builder.add_block(&BlockType::from_register(bit_register), &pins));
    }
    state
}

fn bit_by_bit(
    builder: &mut CircuitBuilder,
    block: Block,
    inputs: &[Bit],
    keeps: impl Fn(&BlockType) -> bool,
) -> Option<Signal> {
    let words = Pin::split_values(&block.block_type.get_input_pins(), inputs);
    let narrow = |position| match block.block_type {
        BlockType::Register(register) => {
            Some(BlockType::from_register(register.extract_bit(position)))
        }
        kind => kind.to_bit_slice(),
    };
    let add_bit = |position: usize| {
        let column: Signal = words
            .iter()
            .map(|word| word[position % word.len()])
            .collect();
        Some(builder.add_block(&narrow(position).filter(&keeps)?, &column)[0])
    };
    (0..block.iter_outputs().len()).map(add_bit).collect()
}

/// Turns each enable into a multiplexer in front of its register.
pub fn without_enables(circuit: Cow<'_, Circuit>) -> Result<Cow<'_, Circuit>, FormatError> {
    if !circuit
        .block_types()
        .iter()
        .any(|kind| matches!(kind, BlockType::Register(register) if register.enable.is_some()))
    {
        return Ok(circuit);
    }
    let rebuilt = circuit.rebuild_with(|builder, block, inputs| {
        let BlockType::Register(register) = block.block_type else {
            return None;
        };
        let ([clock, enable, reset, set], state) = (
            register.get_controls(inputs),
            builder.create_wires(register.width()),
        );
        let (enable, level) = enable.zip(register.enable)?;
        let next = |(held, data): (&Bit, &Bit)| {
            let pins = if level == Level::High {
                [*held, *data, enable]
            } else {
                [*data, *held, enable]
            };
            builder.add_block(
                &BlockType::Word {
                    operator: WordOperator::Mux,
                    width: 1,
                },
                &pins,
            )[0]
        };
        let pins: Signal = state
            .iter()
            .zip(inputs)
            .map(next)
            .chain(clock)
            .chain(reset)
            .chain(set)
            .collect();
        let outputs = builder.add_block(
            &BlockType::from_register(Register {
                enable: None,
                ..Register::clone(register)
            }),
            &pins,
        );
        builder
            .connect_bits(&state, &outputs)
            .expect("the wires are new");
        Some(outputs)
    })?;
    Ok(Cow::Owned(rebuilt))
}

/// The constants that a block or an output reads.
pub fn constants_used(circuit: &Circuit) -> impl Iterator<Item = Bit> {
    let is_used = |bit: &Bit| {
        circuit.iter_output_bits().any(|output| output == *bit)
            || circuit
                .iter_blocks()
                .any(|block| block.inputs.contains(bit))
    };
    [Bit::ZERO, Bit::ONE].into_iter().filter(is_used)
}

/// Refuses the first block of a flat circuit in which `lacking` finds something that `format` cannot express.
pub fn check_expressible(
    circuit: &Circuit,
    format: &str,
    lacking: impl Fn(&BlockType) -> Option<&'static str>,
) -> Result<(), FormatError> {
    check_blocks(circuit, format, |block| lacking(block.block_type))
}

/// Like [`check_expressible`], but `lacking` also sees the connections of each block.
fn check_blocks(
    circuit: &Circuit,
    format: &str,
    mut lacking: impl FnMut(Block) -> Option<&'static str>,
) -> Result<(), FormatError> {
    let Some((block, what)) = circuit
        .iter_blocks()
        .find_map(|block| Some((block, lacking(block)?)))
    else {
        return Ok(());
    };
    let name = match block.block_type {
        BlockType::Register(_) => circuit.compute_bit_names()[block.get_output(0).index()].take(),
        _ => None,
    };
    let name = name.unwrap_or_else(|| circuit.get_instance_name(block));
    Err(FormatError::new(format!(
        "{format} cannot express {what} `{name}`; write Verilog instead"
    )))
}

/// Returns the supplied clock of the flat `circuit`, if only the clock pins of rising-edge flip-flops read it. A format
/// that can leave clocks out then lists the same ports as the source did.
pub fn find_unlisted_clock(circuit: &Circuit) -> Option<Bit> {
    let clock = circuit.supplied_clock()?;
    let reads_as_data = |block: Block| {
        let clock_position = block.block_type.find_clock_position();
        (block.inputs.iter().enumerate())
            .any(|(position, bit)| *bit == clock && Some(position) != clock_position)
    };
    let is_data = circuit.iter_blocks().any(reads_as_data)
        || circuit.iter_output_bits().any(|bit| bit == clock);
    (!is_data).then_some(clock)
}

/// A flat circuit whose only state is flip-flops on the rising edge of one input, for a format that knows no clocks.
pub fn on_one_clock<'a>(
    circuit: &'a Circuit,
    format: &str,
    notes: &mut Notes,
) -> Result<Cow<'a, Circuit>, FormatError> {
    let circuit = circuit.flatten_hierarchy();
    let mut first_clock = None;
    let mut is_common_clock = |clock: Bit| {
        let is_input = clock.as_constant().is_none() && circuit.get_driver(clock).is_none();
        is_input && *first_clock.get_or_insert(clock) == clock
    };
    check_blocks(&circuit, format, |block| match block.block_type {
        BlockType::BlackBox(_) => Some("the black box"),
        BlockType::Register(register) if register.reset.is_some() => {
            Some("the asynchronous reset of")
        }
        BlockType::Register(register) => match register.clocking {
            Clocking::RISING if is_common_clock(register.get_clock(block.inputs)) => None,
            Clocking::Edge(_) => {
                Some("a second clock, a derived clock or a falling edge, as in the register")
            }
            Clocking::Latch(_) => Some("the level-sensitive latch"),
        },
        _ => None,
    })?;
    if let Some(clock) = first_clock.filter(|clock| Some(*clock) != find_unlisted_clock(&circuit)) {
        let mut inputs = circuit.iter_inputs().flat_map(Net::iter_named_bits);
        let (name, _) = inputs
            .find(|(_, bit)| *bit == clock)
            .expect("the clock is an input");
        notes.add(format!(
            "{format} has one unnamed clock: `{name}` stays an input, but no longer clocks the registers"
        ));
    }
    without_enables(circuit)
}
