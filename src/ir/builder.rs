//! The only constructor of circuits. Ports, blocks and connections may be added in any order.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::bit::{Bit, BlockId, CONSTANT_BIT_COUNT, Signal};
use super::circuit::{BlockRecord, BlockType, Circuit};
use super::circuit_error::CircuitError;
use super::limits::{MAX_BITS, MAX_DEPTH, MAX_GATES};
use super::port::{Direction, Net, Port};
use super::primitive::{Gate, Signedness, WordOperator};
use super::register::Register;
use super::source_table::{BlockSource, InstanceRecord};
use crate::aig::{Aig, Lit};
use crate::base::Name;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum BitDriver {
    Undriven,
    /// A constant or an input port.
    External,
    Block(BlockId),
    /// Another bit, which this one is connected to.
    Alias(Bit),
}

/// Cached sizes of a block type.
#[derive(Clone, Copy)]
struct BlockTypeSize {
    input_bit_count: usize,
    output_bit_count: usize,
    gate_estimate: u64,
}

/// Builds a [`Circuit`]. [`Self::build_circuit`] renumbers the bits, so the builder's bits are not valid in the result.
///
/// ```
/// use akin::ir::{CircuitBuilder, Gate};
///
/// let mut builder = CircuitBuilder::new("half_adder");
/// let a = builder.add_input("a", 1);
/// let b = builder.add_input("b", 1);
/// let sum = builder.create_gate(Gate::Xor, &[&a, &b]);
/// builder.add_output("sum", &sum);
/// assert_eq!(builder.build_circuit().unwrap().block_count(), 1);
/// ```
pub struct CircuitBuilder {
    pub(crate) name: Name,
    /// Each port with its source line.
    pub(crate) ports: Vec<(Port, u32)>,
    pub(crate) clock: Option<Bit>,
    pub(super) is_clock_supplied: bool,
    pub(crate) block_types: IndexSet<BlockType, FxBuildHasher>,
    pub(super) block_records: Vec<BlockRecord>,
    /// The input bits of all blocks, concatenated in block order.
    pub(crate) pins: Vec<Bit>,
    /// The driver of each bit, with the source line that set it.
    pub(super) bit_drivers: Vec<(BitDriver, u32)>,
    pub(crate) labels: Vec<Net>,
    /// Instance names by block index. The vector ends at the last named block.
    pub(super) block_names: Vec<Option<Name>>,
    pub(super) block_sources: Vec<BlockSource>,
    pub(super) instances: Vec<InstanceRecord>,
    /// Parallel to `block_types`.
    type_sizes: Vec<BlockTypeSize>,
    gate_estimate: u64,
    pub(super) current_source: BlockSource,
    /// Whether the circuit gets `block_sources` as its side table.
    pub(super) keeps_lines: bool,
}

impl CircuitBuilder {
    pub fn new(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            ports: Vec::new(),
            clock: None,
            is_clock_supplied: false,
            block_types: IndexSet::default(),
            block_records: Vec::new(),
            pins: Vec::new(),
            bit_drivers: vec![(BitDriver::External, 0); CONSTANT_BIT_COUNT],
            labels: Vec::new(),
            block_names: Vec::new(),
            block_sources: Vec::new(),
            instances: Vec::new(),
            type_sizes: Vec::new(),
            gate_estimate: 0,
            current_source: BlockSource::default(),
            keeps_lines: false,
        }
    }

    /// Starts a circuit with the name, ports and clock of `interface`. Returns the builder, its input bits, and one
    /// undriven wire per output bit.
    pub fn from_interface(interface: &Circuit) -> (Self, Vec<Bit>, Vec<Bit>) {
        let mut builder = Self::new(interface.name().clone());
        builder.keeps_lines = !interface.source_table.blocks.is_empty();
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        for Port { direction, net } in interface.ports() {
            let bits = builder.create_wires(net.width());
            match direction {
                Direction::Input => inputs.extend_from_slice(&bits),
                Direction::Output => outputs.extend_from_slice(&bits),
            }
            builder
                .add_port(
                    *direction,
                    Net {
                        bits,
                        ..net.clone()
                    },
                )
                .expect("new wires are undriven");
        }
        builder.copy_clock(interface, &inputs);
        (builder, inputs, outputs)
    }

    /// Sets the source line that errors report for everything added after this call.
    pub fn set_line(&mut self, line: u32) {
        self.current_source.line = line;
    }

    pub fn block_count(&self) -> usize {
        self.block_records.len()
    }

    /// Creates an undriven bit, which may be used as an input before it is connected.
    pub fn create_wire(&mut self) -> Bit {
        self.bit_drivers
            .push((BitDriver::Undriven, self.current_source.line));
        Bit(self.bit_drivers.len() as u32 - 1)
    }

    pub fn create_wires(&mut self, width: usize) -> Signal {
        let first_index = self.bit_drivers.len();
        self.bit_drivers.resize(
            first_index + width,
            (BitDriver::Undriven, self.current_source.line),
        );
        (first_index as u32..self.bit_drivers.len() as u32)
            .map(Bit)
            .collect()
    }

    pub fn is_driven(&self, bit: Bit) -> bool {
        self.bit_drivers[bit.index()].0 != BitDriver::Undriven
    }

    /// Drives `wire` from `source`. Fails if `wire` already has a driver.
    pub fn connect_bit(&mut self, wire: Bit, source: Bit) -> Result<(), CircuitError> {
        self.set_driver(wire, BitDriver::Alias(source))
    }

    pub fn connect_bits(&mut self, wires: &[Bit], sources: &[Bit]) -> Result<(), CircuitError> {
        for (wire, source) in wires.iter().zip_eq(sources) {
            self.connect_bit(*wire, *source)?;
        }
        Ok(())
    }

    fn set_driver(&mut self, wire: Bit, driver: BitDriver) -> Result<(), CircuitError> {
        if self.is_driven(wire) {
            let net = self.describe_bit(wire);
            let lines = [self.bit_drivers[wire.index()].1, self.current_source.line];
            return Err(CircuitError::MultipleDrivers { net, lines });
        }
        self.bit_drivers[wire.index()] = (driver, self.current_source.line);
        Ok(())
    }

    pub(crate) fn iter_named_bits(&self) -> impl Iterator<Item = (Name, Bit)> {
        self.ports
            .iter()
            .map(|(port, _)| &port.net)
            .chain(&self.labels)
            .flat_map(Net::iter_named_bits)
    }

    /// Returns the first name of `bit` for an error message, or a placeholder if it has none.
    pub(super) fn describe_bit(&self, bit: Bit) -> Name {
        self.iter_named_bits()
            .find(|(_, named_bit)| *named_bit == bit)
            .map_or("a net".into(), |(name, _)| name)
    }

    /// Adds a port. The bits of an input port must be undriven wires, which the port then drives.
    pub fn add_port(&mut self, direction: Direction, net: Net) -> Result<(), CircuitError> {
        let driven_wires = match direction {
            Direction::Input => net.bits.clone(),
            Direction::Output => Signal::new(),
        };
        self.ports
            .push((Port { direction, net }, self.current_source.line));
        for wire in driven_wires {
            self.set_driver(wire, BitDriver::External)?;
        }
        Ok(())
    }

    pub fn add_input(&mut self, name: impl Into<Name>, width: usize) -> Signal {
        let bits = self.create_wires(width);
        self.add_port(Direction::Input, Net::new(name, &bits))
            .expect("new wires are undriven");
        bits
    }

    pub fn add_output(&mut self, name: impl Into<Name>, bits: &[Bit]) {
        let port = Port {
            direction: Direction::Output,
            net: Net::new(name, bits),
        };
        self.ports.push((port, self.current_source.line));
    }

    /// Names an internal net.
    pub fn add_label(&mut self, net: Net) {
        self.labels.push(net);
    }

    /// Adds a block with `inputs` on its input pins, in pin order. Returns the bits on its output pins.
    ///
    /// # Panics
    /// If `inputs.len()` differs from `block_type.input_bit_count()`.
    pub fn add_block(&mut self, block_type: &BlockType, inputs: &[Bit]) -> Signal {
        let type_index = self.intern_block_type(block_type);
        let size = self.type_sizes[type_index];
        assert_eq!(
            inputs.len(),
            size.input_bit_count,
            "input bit count of {block_type}"
        );
        let id = BlockId(self.block_records.len() as u32);

        let first_pin = self.pins.len() as u32;
        self.pins.extend_from_slice(inputs);

        let first_output = self.bit_drivers.len();
        self.bit_drivers.resize(
            first_output + size.output_bit_count,
            (BitDriver::Block(id), self.current_source.line),
        );
        let outputs = first_output as u32..self.bit_drivers.len() as u32;

        self.block_records.push(BlockRecord {
            type_index: type_index as u32,
            pins: first_pin..self.pins.len() as u32,
            outputs: outputs.clone(),
        });
        self.block_sources.push(self.current_source);
        self.gate_estimate = self.gate_estimate.saturating_add(size.gate_estimate);
        outputs.map(Bit).collect()
    }

    /// Implements the bitwise `block_type` on `inputs` with one `bit_slice` block per output bit.
    pub(super) fn add_bit_slices(
        &mut self,
        block_type: &BlockType,
        bit_slice: &BlockType,
        inputs: &[Bit],
    ) -> Signal {
        let mut outputs = Signal::with_capacity(block_type.output_bit_count());
        for position in 0..block_type.output_bit_count() {
            let slice_inputs = block_type.get_slice_inputs(inputs, position);
            outputs.push(self.add_block(bit_slice, &slice_inputs)[0]);
        }
        outputs
    }

    /// Sets the instance name of the most recently added block.
    pub fn name_last_block(&mut self, name: impl Into<Name>) {
        self.block_names.resize(self.block_records.len() - 1, None);
        self.block_names.push(Some(name.into()));
    }

    /// Makes each value the initial value of the register that drives its wire. An undriven wire becomes a constant.
    pub fn apply_initial_values(
        &mut self,
        values: impl IntoIterator<Item = (Bit, bool)>,
    ) -> Result<(), CircuitError> {
        for (wire, value) in values {
            if self.is_driven(wire) {
                self.set_initial_value(wire, value);
            } else {
                self.connect_bit(wire, Bit::from_bool(value))?;
            }
        }
        Ok(())
    }

    /// Sets the initial value of the register bit that drives `wire`, if there is one and it has no initial value yet.
    fn set_initial_value(&mut self, wire: Bit, value: bool) {
        let Some(wire) = self.find_root(wire) else {
            return;
        };
        let BitDriver::Block(block) = self.bit_drivers[wire.index()].0 else {
            return;
        };

        let record = &self.block_records[block.index()];
        let position = (wire.0 - record.outputs.start) as usize;
        if let BlockType::Register(register) = &self.block_types[record.type_index as usize]
            && register.initial[position].is_none()
        {
            let mut register = Register::clone(register);
            register.initial[position] = Some(value);
            let type_index = self.intern_block_type(&BlockType::from_register(register));
            self.block_records[block.index()].type_index = type_index as u32;
        }
    }

    /// Follows the aliases from `wire`. The walk is bounded, because they may form a cycle that `build_circuit` reports.
    pub(super) fn find_root(&self, mut wire: Bit) -> Option<Bit> {
        for _ in 0..MAX_DEPTH {
            let BitDriver::Alias(source) = self.bit_drivers[wire.index()].0 else {
                return Some(wire);
            };
            wire = source;
        }
        None
    }

    pub(super) fn intern_block_type(&mut self, block_type: &BlockType) -> usize {
        if let Some(index) = self.block_types.get_index_of(block_type) {
            return index;
        }
        self.type_sizes.push(BlockTypeSize {
            input_bit_count: block_type.input_bit_count(),
            output_bit_count: block_type.output_bit_count(),
            gate_estimate: block_type.estimate_gate_count(),
        });
        self.block_types.insert_full(block_type.clone()).0
    }

    /// Fails if the circuit exceeds the size limits. Call it while adding blocks to detect that early.
    pub fn check_size(&self) -> Result<(), CircuitError> {
        let bit_count = self.bit_drivers.len().max(self.pins.len()) as u64;
        if self.gate_estimate > MAX_GATES || bit_count > MAX_BITS {
            return Err(CircuitError::TooLarge);
        }
        Ok(())
    }

    /// Adds a bitwise gate on words of equal width.
    pub fn create_gate(&mut self, gate: Gate, inputs: &[&[Bit]]) -> Signal {
        let block_type = BlockType::Gate {
            gate,
            inputs: inputs.len(),
            width: inputs[0].len(),
        };
        self.add_block(&block_type, &inputs.concat())
    }

    /// Adds `aig` as `And` and `Not` blocks, with `inputs` on its inputs. Returns the bits of its outputs.
    pub fn add_aig(&mut self, aig: &Aig, inputs: &[Bit]) -> Signal {
        let mut literal_bits = vec![None; 2 * aig.node_count()];
        literal_bits[Lit::FALSE.index()] = Some(Bit::ZERO);
        literal_bits[Lit::TRUE.index()] = Some(Bit::ONE);
        for (node, bit) in aig.inputs().iter().zip(inputs) {
            literal_bits[node.to_lit().index()] = Some(*bit);
        }

        for (node, fanins) in aig.iter_gates() {
            let fanin_bits = fanins.map(|lit| self.materialize_literal(&mut literal_bits, lit));
            let output = self.add_block(&BlockType::from_gate(Gate::And, 2), &fanin_bits)[0];
            literal_bits[node.to_lit().index()] = Some(output);
        }
        aig.outputs
            .iter()
            .map(|lit| self.materialize_literal(&mut literal_bits, *lit))
            .collect()
    }

    /// Returns the bit of `lit` in `literal_bits`, adding an inverter if only the complement has one so far.
    fn materialize_literal(&mut self, literal_bits: &mut [Option<Bit>], lit: Lit) -> Bit {
        if let Some(bit) = literal_bits[lit.index()] {
            return bit;
        }
        let complement = literal_bits[(!lit).index()].expect("AIG nodes are in topological order");
        let bit = self.create_gate(Gate::Not, &[&[complement]])[0];
        literal_bits[lit.index()] = Some(bit);
        bit
    }

    /// Adds a word operator whose width is that of its first input.
    pub fn create_word_operator(&mut self, operator: WordOperator, inputs: &[&[Bit]]) -> Signal {
        let width = inputs[0].len();
        self.add_block(&BlockType::Word { operator, width }, &inputs.concat())
    }

    /// Adds a multiplier for the low `width` bits of `a * b`, without the operands' zero or sign extension bits.
    pub fn create_multiplier(
        &mut self,
        a: &[Bit],
        b: &[Bit],
        width: usize,
        mut signedness: Signedness,
    ) -> Signal {
        let a = trim_operand(a, width, signedness);
        let b = trim_operand(b, width, signedness);
        // Signedness affects only the product bits above the width of the narrower operand.
        if a.len().min(b.len()) >= width {
            signedness = Signedness::Unsigned;
        }
        let block_type = BlockType::Multiply {
            a: a.len(),
            b: b.len(),
            width,
            signedness,
        };
        self.add_block(&block_type, &[a, b].concat())
    }
}

/// Truncates `operand` to `width` bits and removes its zero or sign extension. The lowest bit is never removed.
fn trim_operand(operand: &[Bit], width: usize, signedness: Signedness) -> Signal {
    let mut trimmed = Signal::from(&operand[..operand.len().min(width)]);
    while let [.., lower_bit, top_bit] = trimmed[..] {
        let extension_bit = match signedness {
            Signedness::Signed => lower_bit,
            Signedness::Unsigned => Bit::ZERO,
        };
        if top_bit != extension_bit {
            break;
        }
        trimmed.pop();
    }
    trimmed
}
