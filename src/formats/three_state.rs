//! Gives the `z` values of a source their final form: one three-state driver for each port or shared net that they reach.
//!
//! A reader turns each `z` into a driver that is never enabled. Here a value that may float is split into data and an
//! enable, which pass through multiplexers separately.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::undefined_bits::UndefinedBits;
use crate::base::{FormatError, Name};
use crate::ir::{
    Bit, Block, BlockType, Circuit, CircuitBuilder, Gate, Signal, ThreeStateElement, WordOperator,
};
use crate::technology::CellLibrary;

/// Fails if a `z` reaches other logic, or if a net has several drivers that are not all three-state.
pub(crate) fn resolve_three_state(
    circuit: Circuit,
    library: &CellLibrary,
) -> Result<Circuit, FormatError> {
    if !circuit.has_three_state() {
        return Ok(circuit);
    }
    let circuit = inline_floating_paths(circuit, library)?;
    let mut resolver = Resolver {
        circuit: &circuit,
        library,
        is_floating: mark_floating_bits(&circuit),
        is_exposed: mark_exposed_bits(&circuit),
        names: circuit.compute_bit_names(),
        split_values: FxHashMap::default(),
        undefined_bits: UndefinedBits::default(),
    };
    if let Some(bus) = circuit
        .iter_blocks()
        .find(|block| resolver.has_driver_conflict(*block))
    {
        let name = resolver.describe_net(bus.get_output(0));
        let line = circuit.get_block_line(bus.id);
        return Err(FormatError {
            line,
            cause: format!("{name} has several drivers, and not all of them are three-state"),
        });
    }

    let resolved = circuit
        .rebuild_with(|builder, block, inputs| resolver.resolve_block(builder, block, inputs))?;
    if !resolved
        .list_joined_bits()
        .iter()
        .map(|(driver, _)| driver)
        .all_unique()
    {
        return Err(FormatError::new(
            "one three-state net drives two others, which would join them",
        ));
    }
    resolver.undefined_bits.remove_markers(resolved)
}

fn is_driver(block_type: &BlockType) -> bool {
    block_type.as_three_state() == Some(ThreeStateElement::Driver)
}

fn is_three_state_cell(block_type: &BlockType, library: &CellLibrary) -> bool {
    block_type
        .find_instantiated_cell(&library.complex_cells)
        .is_some_and(|cell| cell.has_three_state_output())
}

/// Removes the buffers, and inlines the modules that have a three-state output or read a floating value.
fn inline_floating_paths(
    mut circuit: Circuit,
    library: &CellLibrary,
) -> Result<Circuit, FormatError> {
    let is_three_state = |block_type: &BlockType| {
        block_type.as_three_state().is_some() || is_three_state_cell(block_type, library)
    };
    loop {
        circuit = circuit.rebuild_with(|_, block, inputs| {
            matches!(
                block.block_type,
                BlockType::Gate {
                    gate: Gate::Buffer,
                    ..
                }
            )
            .then(|| inputs.into())
        })?;
        let is_floating = mark_floating_bits(&circuit);
        let should_inline = |block: Block| {
            matches!(block.block_type, BlockType::Composite(composite)
                if composite.body().has_boundary_type(&is_three_state) || block.inputs.iter().any(|bit| is_floating[bit.index()]))
        };
        if !circuit.iter_blocks().any(should_inline) {
            return Ok(circuit);
        }
        circuit = circuit.inline_blocks(should_inline);
    }
}

/// Marks the outputs of drivers, and of the multiplexers that pass them on.
fn mark_floating_bits(circuit: &Circuit) -> Vec<bool> {
    let mut is_floating = vec![false; circuit.bit_count()];
    for driver in circuit
        .iter_blocks()
        .filter(|block| is_driver(block.block_type))
    {
        is_floating[driver.get_output(0).index()] = true;
    }
    for mux in circuit
        .iter_blocks()
        .filter(|block| block.block_type.is_mux())
    {
        for (position, output) in mux.iter_outputs().enumerate() {
            let slice = mux.block_type.get_slice_inputs(mux.inputs, position);
            is_floating[output.index()] = slice[..2].iter().any(|arm| is_floating[arm.index()]);
        }
    }
    is_floating
}

/// Marks the bits that leave the circuit, through an output port or a black box.
fn mark_exposed_bits(circuit: &Circuit) -> Vec<bool> {
    let is_external = |block: &Block| {
        block.block_type.has_side_effects() && block.block_type.as_three_state().is_none()
    };
    let pins = circuit
        .iter_blocks()
        .filter(is_external)
        .flat_map(|block| block.inputs);
    let mut is_exposed = vec![false; circuit.bit_count()];
    for bit in pins.copied().chain(circuit.iter_output_bits()) {
        is_exposed[bit.index()] = true;
    }
    is_exposed
}

/// A value that may float, as two bits of the new circuit.
#[derive(Clone, Copy)]
struct SplitValue {
    data: Bit,
    enable: Bit,
}

struct Resolver<'a> {
    circuit: &'a Circuit,
    library: &'a CellLibrary,
    is_floating: Vec<bool>,
    is_exposed: Vec<bool>,
    names: Vec<Option<Name>>,
    /// The wires of each floating bit. They are created at their first use, which may precede their driver.
    split_values: FxHashMap<Bit, SplitValue>,
    undefined_bits: UndefinedBits,
}

impl Resolver<'_> {
    fn describe_net(&self, bit: Bit) -> Cow<'static, str> {
        self.names[bit.index()]
            .as_ref()
            .map_or("a net".into(), |name| format!("`{name}`").into())
    }

    /// Whether `bit` is a bus or the output of a three-state cell, which need no further driver.
    fn is_three_state_net(&self, bit: Bit) -> bool {
        self.circuit.get_driver(bit).is_some_and(|driver| {
            driver.block_type.is_net_junction()
                || is_three_state_cell(driver.block_type, self.library)
        })
    }

    fn has_driver_conflict(&self, block: Block) -> bool {
        block.block_type.as_three_state() == Some(ThreeStateElement::Bus)
            && block.inputs.len() > 1
            && block
                .inputs
                .iter()
                .any(|bit| !self.is_floating[bit.index()] && !self.is_three_state_net(*bit))
    }

    fn is_never_driven(&self, bit: Bit) -> bool {
        self.circuit
            .get_driver(bit)
            .is_some_and(|driver| is_driver(driver.block_type) && driver.inputs[1] == Bit::ZERO)
    }

    /// Returns the data and the enable of `bit`, whose value in the new circuit is `mapped`.
    fn split_value(&mut self, builder: &mut CircuitBuilder, bit: Bit, mapped: Bit) -> SplitValue {
        if !self.is_floating[bit.index()] {
            return SplitValue {
                data: mapped,
                enable: Bit::ONE,
            };
        }
        *self.split_values.entry(bit).or_insert_with(|| SplitValue {
            data: builder.create_wire(),
            enable: builder.create_wire(),
        })
    }

    /// Records `value` for the floating `bit`. Returns a new driver if `bit` leaves the circuit.
    fn define_value(
        &mut self,
        builder: &mut CircuitBuilder,
        bit: Bit,
        value: SplitValue,
    ) -> Option<Bit> {
        let wires = self.split_value(builder, bit, Bit::ZERO);
        builder
            .connect_bits(&[wires.data, wires.enable], &[value.data, value.enable])
            .expect("each bit is defined once");
        self.is_exposed[bit.index()]
            .then(|| builder.create_three_state_driver(value.data, value.enable))
    }

    fn resolve_block(
        &mut self,
        builder: &mut CircuitBuilder,
        block: Block,
        inputs: &[Bit],
    ) -> Option<Signal> {
        let output = match block.block_type.as_three_state() {
            None => return self.resolve_mux(builder, block, inputs),
            Some(ThreeStateElement::Driver) => self.resolve_driver(builder, block, inputs),
            Some(ThreeStateElement::Bus)
                if inputs.len() == 1 && !self.is_floating[block.inputs[0].index()] =>
            {
                inputs[0]
            }
            Some(ThreeStateElement::Bus) => {
                let drivers = self.create_drivers(builder, block.inputs, inputs);
                builder.create_bus(&drivers)
            }
            Some(ThreeStateElement::InoutPort) => {
                let drivers = self.create_drivers(builder, &block.inputs[1..], &inputs[1..]);
                builder.mark_inout_port(inputs[0], &drivers);
                return Some(Signal::new());
            }
        };
        Some([output][..].into())
    }

    fn resolve_driver(
        &mut self,
        builder: &mut CircuitBuilder,
        block: Block,
        inputs: &[Bit],
    ) -> Bit {
        let mut value = self.split_value(builder, block.inputs[0], inputs[0]);
        value.enable = match value.enable {
            Bit::ONE => inputs[1],
            inner_enable => builder.create_gate(Gate::And, &[&[inner_enable], &[inputs[1]]])[0],
        };
        let output = block.get_output(0);
        self.define_value(builder, output, value).unwrap_or_else(|| {
            let cause = format!(
                "the `z` on {} reaches a gate or a register: it may pass only through multiplexers, to a port or a net with several drivers",
                self.describe_net(output)
            );
            self.undefined_bits.create_marker(builder, FormatError { line: self.circuit.get_block_line(block.id), cause })
        })
    }

    fn resolve_mux(
        &mut self,
        builder: &mut CircuitBuilder,
        block: Block,
        inputs: &[Bit],
    ) -> Option<Signal> {
        let floating_positions = block
            .iter_outputs()
            .positions(|output| self.is_floating[output.index()])
            .collect_vec();
        if floating_positions.is_empty() {
            return None;
        }
        let mut outputs = builder.add_block(block.block_type, inputs);
        for position in floating_positions {
            let [arms, mapped] = [block.inputs, inputs]
                .map(|bits| block.block_type.get_slice_inputs(bits, position));
            let [first, second] =
                [0, 1].map(|arm| self.split_value(builder, arms[arm], mapped[arm]));
            let mut select = |first: Bit, second: Bit| {
                builder
                    .create_word_operator(WordOperator::Mux, &[&[first], &[second], &[mapped[2]]])
                    [0]
            };
            let data = match [0, 1].map(|arm| self.is_never_driven(arms[arm])) {
                [true, _] => second.data,
                [_, true] => first.data,
                _ => select(first.data, second.data),
            };
            let enable = select(first.enable, second.enable);
            if let Some(driver) = self.define_value(
                builder,
                block.get_output(position),
                SplitValue { data, enable },
            ) {
                outputs[position] = driver;
            }
        }
        Some(outputs)
    }

    /// Returns a three-state output for each of `bits`, whose values in the new circuit are `mapped`.
    fn create_drivers(
        &mut self,
        builder: &mut CircuitBuilder,
        bits: &[Bit],
        mapped: &[Bit],
    ) -> Signal {
        let mut drivers = Signal::new();
        for (bit, mapped) in bits.iter().zip(mapped) {
            if self.is_three_state_net(*bit) {
                drivers.push(*mapped);
            } else {
                let value = self.split_value(builder, *bit, *mapped);
                drivers.push(builder.create_three_state_driver(value.data, value.enable));
            }
        }
        drivers
    }
}
