//! An event-driven reference simulator on integer arithmetic, which shares no evaluation code with the engine.

use std::iter::repeat_n;

use akin::ir::{
    Bit, Block, BlockType, Circuit, Clocking, Gate, Level, Pin, Register, ShiftKind, Signedness,
    WordOperator,
};
use itertools::Itertools;

/// Returns the output bits of `block_type` for the input `bits`, least significant first.
pub fn evaluate_block(block_type: &BlockType, bits: &[bool]) -> Vec<bool> {
    let pack_word = |bits: &&[bool]| {
        bits.iter()
            .rev()
            .fold(0, |word, bit| word << 1 | i128::from(*bit))
    };
    let result = match block_type {
        BlockType::BitSum { heights } => {
            let weights = heights
                .iter()
                .enumerate()
                .flat_map(|(column, height)| repeat_n(1 << column, *height));
            weights
                .zip(bits)
                .map(|(weight, bit)| weight * i128::from(*bit))
                .sum()
        }
        BlockType::Table(table) => {
            let matches_row = |row: &Vec<Option<bool>>| {
                row.iter()
                    .zip(bits)
                    .all(|(expected, bit)| *expected != Some(!bit))
            };
            (table.rows.iter().any(matches_row) == table.value).into()
        }
        _ => evaluate_words(
            block_type,
            &Pin::split_values(&block_type.get_input_pins(), bits)
                .iter()
                .map(pack_word)
                .collect_vec(),
        ),
    };
    (0..block_type.output_bit_count())
        .map(|index| result >> index & 1 == 1)
        .collect()
}

fn evaluate_words(block_type: &BlockType, inputs: &[i128]) -> i128 {
    let sign_extend = |value: i128, width: usize| value << (128 - width) >> (128 - width);
    match *block_type {
        BlockType::Gate { gate, .. } => {
            let apply_gate = |a, b| match gate {
                Gate::And | Gate::Nand => a & b,
                Gate::Or | Gate::Nor => a | b,
                _ => a ^ b,
            };
            inputs.iter().copied().reduce(apply_gate).unwrap() ^ -i128::from(gate.is_inverting())
        }
        BlockType::Shift {
            shift: ShiftKind::Left,
            ..
        } => inputs[0] << inputs[1].min(127),
        BlockType::Shift {
            shift: ShiftKind::Right,
            ..
        } => inputs[0] >> inputs[1].min(127),
        BlockType::Shift { width, .. } => sign_extend(inputs[0], width) >> inputs[1].min(127),
        BlockType::Multiply {
            signedness: Signedness::Unsigned,
            ..
        } => inputs[0] * inputs[1],
        BlockType::Multiply { a, b, .. } => sign_extend(inputs[0], a) * sign_extend(inputs[1], b),
        BlockType::Word { operator, width } => match operator {
            WordOperator::Mux => inputs[inputs[2] as usize],
            WordOperator::All => (inputs[0] == (1 << width) - 1).into(),
            WordOperator::Any => (inputs[0] != 0).into(),
            WordOperator::Parity => inputs[0].count_ones().into(),
            WordOperator::Add => inputs[0] + inputs[1],
            WordOperator::Subtract => inputs[0] - inputs[1],
            WordOperator::Equal => (inputs[0] == inputs[1]).into(),
            WordOperator::Less => (inputs[0] < inputs[1]).into(),
            _ => inputs[0].checked_div(inputs[1]).unwrap_or(-1),
        },
        BlockType::Cell(ref cell) => {
            let row = inputs.iter().rev().fold(0, |row, bit| row << 1 | bit);
            cell.outputs.iter().rev().fold(0, |word, output| {
                word << 1 | (output.table >> row & 1) as i128
            })
        }
        _ => panic!("{block_type} is not simulated"),
    }
}

/// Yields the register blocks of the flat `circuit`.
pub fn iter_registers(circuit: &Circuit) -> impl Iterator<Item = (Block<'_>, &Register)> {
    let boundary_blocks = circuit
        .iter_blocks()
        .filter(|block| block.block_type.is_boundary());
    boundary_blocks.map(|block| match block.block_type {
        BlockType::Register(register) => (block, &**register),
        other => panic!("{other} is not simulated"),
    })
}

/// Counts the register bits of the flat `circuit` that have no initial value.
pub fn count_unknown_bits(circuit: &Circuit) -> usize {
    let initial_values = iter_registers(circuit).flat_map(|(_, register)| &register.initial);
    initial_values.filter(|value| value.is_none()).count()
}

/// Simulates a flat circuit with zero delay. A flip-flop takes the data that it had before its clock changed.
pub struct ReferenceSimulator<'a> {
    circuit: &'a Circuit,
    values: Vec<bool>,
    /// `values` before the latest change. It is `None` at power-up, when no clock has an edge.
    previous_values: Option<Vec<bool>>,
}

impl<'a> ReferenceSimulator<'a> {
    /// The register bits with no initial value start at the bits of `power_up`, from the least significant.
    pub fn new(circuit: &'a Circuit, mut power_up: u64) -> Self {
        let mut values = vec![false; circuit.bit_count()];
        values[Bit::ONE.index()] = true;
        for (block, register) in iter_registers(circuit) {
            for (output, initial) in block.iter_outputs().zip(&register.initial) {
                values[output.index()] = initial.unwrap_or(power_up & 1 == 1);
                power_up = power_up.rotate_right(initial.is_none().into());
            }
        }
        Self {
            circuit,
            values,
            previous_values: None,
        }
    }

    /// Sets all input bits at once, and returns the output bits when no register changes any more.
    pub fn apply_inputs(&mut self, inputs: &[bool]) -> Vec<bool> {
        for (bit, value) in self.circuit.iter_input_bits().zip_eq(inputs) {
            self.values[bit.index()] = *value;
        }
        loop {
            self.evaluate_logic();
            let mut next_values = self.values.clone();
            for (block, register) in iter_registers(self.circuit) {
                for (position, output) in block.iter_outputs().enumerate() {
                    if let Some(value) = self.find_loaded_value(block, register, position) {
                        next_values[output.index()] = value;
                    }
                }
            }
            let is_stable = next_values == self.values;
            self.previous_values = Some(std::mem::replace(&mut self.values, next_values));
            if is_stable {
                return self
                    .circuit
                    .iter_output_bits()
                    .map(|bit| self.values[bit.index()])
                    .collect();
            }
        }
    }

    fn evaluate_logic(&mut self) {
        for block in self
            .circuit
            .iter_blocks()
            .filter(|block| !block.block_type.is_boundary())
        {
            let inputs = block
                .inputs
                .iter()
                .map(|bit| self.values[bit.index()])
                .collect_vec();
            for (bit, value) in block
                .iter_outputs()
                .zip(evaluate_block(block.block_type, &inputs))
            {
                self.values[bit.index()] = value;
            }
        }
    }

    /// Returns the value that the bit at `position` of a register takes now, or `None` if it holds its value.
    fn find_loaded_value(
        &self,
        block: Block,
        register: &Register,
        position: usize,
    ) -> Option<bool> {
        let is_active = |values: &[bool], pin: Option<Bit>, level: Level| {
            values[pin.unwrap().index()] == (level == Level::High)
        };
        let [clock, enable, reset, set] = register.get_controls(block.inputs);
        if let Some(forced) = &register.reset {
            if is_active(&self.values, reset, forced.active) {
                return Some(forced.value[position]);
            }
            if register
                .set
                .is_some_and(|level| is_active(&self.values, set, level))
            {
                return Some(!forced.value[position]);
            }
        }

        let Clocking::Edge(level) = register.clocking else {
            panic!("a latch is not simulated");
        };
        let previous = self.previous_values.as_deref()?;
        let has_edge = !is_active(previous, clock, level) && is_active(&self.values, clock, level);
        let is_enabled = register
            .enable
            .is_none_or(|level| is_active(previous, enable, level));
        (has_edge && is_enabled).then(|| previous[block.inputs[position].index()])
    }
}
