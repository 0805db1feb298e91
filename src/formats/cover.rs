//! Sums of products and look-up tables, as the simplest block that computes each.

use std::sync::Arc;

use crate::aig::truth_table::{MAX_VARIABLES, VARIABLE_TABLES};
use crate::ir::{Bit, BlockType, CircuitBuilder, Gate, SopTable};

/// The most inputs of a look-up table, whose size doubles with each.
pub const MAX_LUT_INPUTS: usize = 16;

#[derive(Clone)]
pub enum Cover {
    Constant(bool),
    Wire,
    Block(BlockType),
}

impl Cover {
    pub fn new(table: SopTable) -> Self {
        if table.rows.is_empty() {
            return Self::Constant(!table.value);
        }
        if table.rows.iter().any(|row| row.iter().all(Option::is_none)) {
            return Self::Constant(table.value);
        }
        match gate_of(&table) {
            Some(Gate::Buffer) => Self::Wire,
            Some(gate) => Self::Block(BlockType::from_gate(gate, table.inputs)),
            None => Self::Block(BlockType::Table(Arc::new(table))),
        }
    }

    /// The first input is the least significant bit of the index that `value` takes.
    pub fn of_lut(inputs: usize, value: impl Fn(usize) -> bool) -> Self {
        if inputs <= MAX_VARIABLES {
            let word = (0..64).fold(0, |word, index| {
                word | u64::from(value(index % (1 << inputs))) << index
            });
            return Self::new(SopTable::from_truth_table(word, inputs));
        }
        let row = |index: usize| {
            (0..inputs)
                .map(|input| Some(index >> input & 1 == 1))
                .collect()
        };
        Self::new(SopTable {
            inputs,
            rows: (0..1 << inputs)
                .filter(|index| value(*index))
                .map(row)
                .collect(),
            value: true,
        })
    }

    pub fn add(&self, builder: &mut CircuitBuilder, inputs: &[Bit]) -> Bit {
        match self {
            Self::Constant(value) => Bit::from_bool(*value),
            Self::Wire => inputs[0],
            Self::Block(kind) => builder.add_block(kind, inputs)[0],
        }
    }
}

/// A parity gate has a row for every other pattern, so it should be narrow.
pub fn table_of_gate(gate: Gate, inputs: usize) -> SopTable {
    let all = |wanted, value| SopTable {
        inputs,
        rows: vec![vec![Some(wanted); inputs]],
        value,
    };
    match gate {
        Gate::Buffer | Gate::And => all(true, true),
        Gate::Nand => all(true, false),
        Gate::Not | Gate::Nor => all(false, true),
        Gate::Or => all(false, false),
        Gate::Xor | Gate::Xnor => {
            let parity = VARIABLE_TABLES[..inputs]
                .iter()
                .fold(0, |parity, variable| parity ^ variable);
            SopTable::from_truth_table(if gate.is_inverting() { !parity } else { parity }, inputs)
        }
    }
}

fn gate_of(table: &SopTable) -> Option<Gate> {
    let (unary, others) = Gate::ALL.split_at(2);
    let mut gates = if table.inputs == 1 { unary } else { others }
        .iter()
        .copied();
    if table.inputs > MAX_VARIABLES {
        return gates
            .take(4)
            .find(|gate| table_of_gate(*gate, table.inputs) == *table);
    }
    let word = truth_of(table);
    gates.find(|gate| truth_of(&table_of_gate(*gate, table.inputs)) == word)
}

fn truth_of(table: &SopTable) -> u64 {
    let literal = |(wanted, variable): (&Option<bool>, u64)| {
        wanted.map_or(!0, |it| if it { variable } else { !variable })
    };
    let product = |row: &Vec<Option<bool>>| {
        row.iter()
            .zip(VARIABLE_TABLES)
            .map(literal)
            .fold(!0, |all, one| all & one)
    };
    let sum = table.rows.iter().map(product).fold(0, |any, one| any | one);
    if table.value { sum } else { !sum }
}
