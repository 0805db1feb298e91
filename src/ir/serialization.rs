//! Converts circuits to and from their form in derivation files. Files are untrusted, so loading validates everything.

use super::bit::CONSTANT_BIT_COUNT;
use super::builder::CircuitBuilder;
use super::circuit::{BlockType, Circuit, SerializedCircuit};
use super::limits::{MAX_BITS, MAX_WIDTH};
use super::port::Direction;
use super::primitive::Gate;
use crate::aig::truth_table::{MAX_VARIABLES, depends_on};

impl From<Circuit> for SerializedCircuit {
    fn from(circuit: Circuit) -> Self {
        let blocks = circuit
            .iter_blocks()
            .map(|block| (block.type_index(), block.inputs.into()))
            .collect();
        let block_names = circuit
            .block_names
            .into_iter()
            .map(|(block, name)| (block.index(), name))
            .collect();
        Self {
            name: circuit.name,
            ports: circuit.ports,
            clock: circuit.clock,
            is_clock_supplied: circuit.is_clock_supplied,
            block_types: circuit.block_types,
            blocks,
            labels: circuit.labels,
            block_names,
        }
    }
}

impl TryFrom<SerializedCircuit> for Circuit {
    type Error = String;

    fn try_from(serialized: SerializedCircuit) -> Result<Self, String> {
        let name = serialized.name.clone();
        serialized
            .into_circuit()
            .ok_or_else(|| format!("the circuit `{name}` is damaged"))
    }
}

impl SerializedCircuit {
    /// Rebuilds the circuit, or returns `None` if the data is invalid.
    fn into_circuit(self) -> Option<Circuit> {
        if !self.block_types.iter().all(BlockType::is_well_formed) {
            return None;
        }
        let input_bit_count: usize = self
            .ports
            .iter()
            .filter(|port| port.direction == Direction::Input)
            .map(|port| port.net.width())
            .sum();
        let wire_count = input_bit_count + self.count_block_outputs()?;
        if wire_count as u64 > MAX_BITS || !self.has_bits_below(CONSTANT_BIT_COUNT + wire_count) {
            return None;
        }

        // The first wires of a new builder have the same indices as the bits in the file.
        let mut builder = CircuitBuilder::new(self.name);
        let mut output_wires = builder
            .create_wires(wire_count)
            .into_iter()
            .skip(input_bit_count);
        for port in self.ports {
            builder.add_port(port.direction, port.net).ok()?;
        }

        let mut block_names = self.block_names.into_iter().peekable();
        for (index, (type_index, inputs)) in self.blocks.iter().enumerate() {
            for output in builder.add_block(&self.block_types[*type_index], inputs) {
                builder.connect_bit(output_wires.next()?, output).ok()?;
            }
            if let Some((_, name)) = block_names.next_if(|(named_index, _)| *named_index == index) {
                builder.name_last_block(name);
            }
        }

        for label in self.labels {
            builder.add_label(label);
        }
        if let Some(clock) = self.clock {
            let input_indices = CONSTANT_BIT_COUNT..CONSTANT_BIT_COUNT + input_bit_count;
            let is_first_port = builder.ports.first()?.0.net.bits[..] == [clock];
            if !input_indices.contains(&clock.index()) || (self.is_clock_supplied && !is_first_port)
            {
                return None;
            }
            builder.clock = Some(clock);
            builder.is_clock_supplied = self.is_clock_supplied;
        }
        builder.build_circuit().ok()
    }

    /// Counts the output bits of all blocks. Returns `None` if a block has an invalid type index or input count.
    fn count_block_outputs(&self) -> Option<usize> {
        let mut output_bit_count = 0;
        for (type_index, inputs) in &self.blocks {
            let block_type = self.block_types.get(*type_index)?;
            if block_type.input_bit_count() != inputs.len() {
                return None;
            }
            output_bit_count += block_type.output_bit_count();
        }
        Some(output_bit_count)
    }

    /// Whether every bit of a port, a label or a block input has an index less than `bit_count`.
    fn has_bits_below(&self, bit_count: usize) -> bool {
        let nets = self.ports.iter().map(|port| &port.net).chain(&self.labels);
        let block_inputs = self.blocks.iter().map(|(_, inputs)| inputs);
        nets.map(|net| &net.bits)
            .chain(block_inputs)
            .flatten()
            .all(|bit| bit.index() < bit_count)
    }
}

impl BlockType {
    /// Whether a deserialized block type satisfies the invariants and width limits of a constructed one.
    pub fn is_well_formed(&self) -> bool {
        let are_valid_widths = |widths: &[usize]| widths.iter().all(|width| *width <= MAX_WIDTH);
        match self {
            Self::Gate {
                gate: Gate::Buffer | Gate::Not,
                inputs,
                width,
            } => *inputs == 1 && are_valid_widths(&[*width]),
            Self::Gate { inputs, width, .. } => *inputs > 0 && are_valid_widths(&[*inputs, *width]),
            Self::Word { width, .. } => are_valid_widths(&[*width]),
            Self::Multiply { a, b, width, .. } => are_valid_widths(&[*a, *b, *width]),
            Self::Shift { width, amount, .. } => are_valid_widths(&[*width, *amount]),
            Self::BitSum { heights } => are_valid_widths(heights),
            Self::Table(table) => {
                are_valid_widths(&[table.inputs])
                    && table.rows.iter().all(|row| row.len() == table.inputs)
            }
            Self::Register(register) => match &register.reset {
                Some(reset) => reset.value.len() == register.width(),
                None => register.set.is_none(),
            },
            Self::Cell(cell) => {
                let input_count = cell.inputs.len();
                let depends_only_on_inputs = |table| {
                    (input_count..MAX_VARIABLES).all(|variable| !depends_on(table, variable))
                };
                input_count <= MAX_VARIABLES
                    && cell.outputs.iter().all(|output| {
                        output.delays.len() == input_count && depends_only_on_inputs(output.table)
                    })
            }
            // The body was validated when it was deserialized.
            Self::Composite(_) => true,
            Self::BlackBox(black_box) => {
                let mut pins = black_box.inputs.iter().chain(&black_box.outputs);
                black_box.is_well_formed() && pins.all(|pin| pin.width <= MAX_WIDTH)
            }
        }
    }
}
