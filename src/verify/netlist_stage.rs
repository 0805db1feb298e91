//! The last stage of a mapped netlist, which adds what layout requires and logic does not.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::error::{CheckError, ensure_valid};
use crate::aig::truth_table::{MAX_VARIABLES, VARIABLE_TABLES};
use crate::ir::{Bit, Block, BlockType, Circuit, CircuitBuilder, Signal};
use crate::technology::{
    CHAIN_INPUT_TABLE, CellChain, CellSources, ChainLink, ComplexCell, STATE_TABLE,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NetlistStage {
    /// The complex cells that the circuit instantiates. Where one has two complementary outputs, each replaces the
    /// inverters that the other drives.
    pub complex_cells: Vec<Arc<ComplexCell>>,
    /// The drivers of the constants 0 and 1. Without one, that constant stays.
    pub tie_low: Option<CellChain>,
    pub tie_high: Option<CellChain>,
    /// If present, it gives each output port a net of its own, which no other port shares.
    pub buffer: Option<CellChain>,
}

impl NetlistStage {
    /// Checks the function of each chain, and returns `circuit` with the cells of this stage.
    pub(super) fn apply_checked(&self, circuit: &Circuit) -> Result<Circuit, CheckError> {
        let expected_tables = [
            (&self.tie_low, 0),
            (&self.tie_high, u64::MAX),
            (&self.buffer, CHAIN_INPUT_TABLE),
        ];
        for (chain, table) in expected_tables {
            let is_valid = chain.as_ref().is_none_or(|chain| {
                chain
                    .links
                    .iter()
                    .all(|link| BlockType::Cell(link.cell.clone()).is_well_formed())
                    && chain.compute_table() == Some(table)
            });
            ensure_valid(is_valid, || {
                "a tie cell or a buffer has another function".into()
            })?;
        }

        let complements = self.find_replaced_inverters(circuit);
        let (mut builder, inputs, output_wires) = CircuitBuilder::from_interface(circuit);
        let mut shared_ties = [None; 2];
        let mut tie_constant = |builder: &mut CircuitBuilder, bit: Bit| {
            let Some(value) = bit.as_constant().map(usize::from) else {
                return bit;
            };
            *shared_ties[value].get_or_insert_with(|| {
                add_chain(builder, [&self.tie_low, &self.tie_high][value], bit)
            })
        };
        let bit_map = builder.copy_blocks(circuit, &inputs, |builder, block, inputs| {
            if block
                .iter_outputs()
                .any(|output| complements.contains_key(&output))
            {
                return builder.create_wires(1);
            }
            let inputs: Signal = inputs
                .iter()
                .map(|bit| tie_constant(builder, *bit))
                .collect();
            circuit.copy_block(builder, block, &inputs)
        });
        for (inverter_output, complement) in &complements {
            builder
                .connect_bit(
                    bit_map[inverter_output.index()],
                    bit_map[complement.index()],
                )
                .expect("a new wire is undriven");
        }

        let mut port_bits: FxHashSet<Bit> = circuit.iter_input_bits().collect();
        for (wire, output) in output_wires.iter().zip(circuit.iter_output_bits()) {
            let output = complements.get(&output).copied().unwrap_or(output);
            let mut source = tie_constant(&mut builder, bit_map[output.index()]);
            let is_shared = !port_bits.insert(output);
            if is_shared && source.as_constant().is_none() && !self.may_float(circuit, output) {
                source = add_chain(&mut builder, &self.buffer, source);
            }
            builder
                .connect_bit(*wire, source)
                .expect("a new wire is undriven");
        }
        let unused_wires = builder.create_wires(output_wires.len());
        circuit
            .finish_copy(builder, &bit_map, &unused_wires)
            .map_err(|error| CheckError::Invalid(error.to_string()))
    }

    /// Maps the output of each inverter that a complementary output can replace to that output.
    fn find_replaced_inverters(&self, circuit: &Circuit) -> FxHashMap<Bit, Bit> {
        let has_complement = |block_type: &BlockType| {
            block_type
                .find_instantiated_cell(&self.complex_cells)
                .is_some_and(|cell| has_complementary_outputs(cell))
        };
        let has_complement = circuit
            .block_types()
            .iter()
            .map(has_complement)
            .collect_vec();
        let find_complement = |block: Block| {
            if !matches!(block.block_type, BlockType::Cell(cell) if cell.is_inverter()) {
                return None;
            }
            let instance = circuit
                .get_driver(block.inputs[0])
                .filter(|driver| has_complement[driver.type_index()])?;
            Some((
                block.get_output(0),
                instance.get_output(1 - instance.get_output_position(block.inputs[0])),
            ))
        };
        circuit.iter_blocks().filter_map(find_complement).collect()
    }

    /// Whether `bit` is a three-state net, which a buffer would drive at all times.
    fn may_float(&self, circuit: &Circuit, bit: Bit) -> bool {
        circuit.get_driver(bit).is_some_and(|driver| {
            let cell = driver
                .block_type
                .find_instantiated_cell(&self.complex_cells);
            driver.block_type.as_three_state().is_some()
                || cell.is_some_and(|cell| cell.has_three_state_output())
        })
    }
}

/// Whether `cell` has two outputs, and they differ for all inputs and states.
fn has_complementary_outputs(cell: &ComplexCell) -> bool {
    let Some(inputs) = VARIABLE_TABLES[..MAX_VARIABLES - 1].get(..cell.inputs.len()) else {
        return false;
    };
    !cell.has_three_state_output()
        && [0, u64::MAX].into_iter().all(|undefined| {
            let logic = cell.evaluate_logic(CellSources {
                inputs,
                state: STATE_TABLE,
                undefined: [undefined; 2],
            });
            logic.is_some_and(
                |logic| matches!(logic.outputs[..], [first, second] if first == !second),
            )
        })
}

/// Adds the cells of `chain`, if any, and returns its output.
fn add_chain(builder: &mut CircuitBuilder, chain: &Option<CellChain>, input: Bit) -> Bit {
    chain.iter().flat_map(|chain| &chain.links).fold(
        input,
        |bit, ChainLink { cell, output_index }| {
            builder.add_block(
                &BlockType::Cell(cell.clone()),
                &vec![bit; cell.inputs.len()],
            )[*output_index]
        },
    )
}
