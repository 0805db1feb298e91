//! Boolean matching of transistor networks to cells, by exhaustive enumeration of NPN transforms.

use std::hash::Hash;

use itertools::Itertools;

use super::network::CharacterizedNetwork;
use crate::aig::npn::{NegationOrder, NpnTransform, enumerate_np_transforms};
use crate::aig::truth_table::MAX_VARIABLES;
use crate::ir::BlockType;
use crate::verify::PinLiteral;

/// Bounds the enumeration of the n! * 2^n input transforms. A cell with more inputs is matched only with its inputs in
/// their original order and polarity.
const MAX_PERMUTED_INPUTS: usize = 4;

/// Which networks may implement a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogicStyle {
    /// Only static CMOS networks that match exactly, so that the cell's delays remain valid.
    Static,
    /// Any matching network, including pass-transistor logic.
    Any,
}

/// A network whose pins are assigned to those of the block type that it implements.
#[derive(Clone)]
pub(super) struct NetworkMatch {
    pub characterized: CharacterizedNetwork,
    /// Whether the block type's pins have the order and polarity of the rule's.
    pub is_exact: bool,
}

/// Returns the matches of `cell` among `networks`. Matches of one network that differ only by a symmetry of its inputs
/// are listed once.
pub(super) fn match_cell(cell: &BlockType, networks: &[CharacterizedNetwork]) -> Vec<NetworkMatch> {
    let input_count = cell.input_bit_count();
    if input_count > MAX_VARIABLES {
        return Vec::new();
    }
    let cell_tables = get_truth_tables(cell);
    // The first transform is the identity.
    let transform_limit = if input_count > MAX_PERMUTED_INPUTS {
        1
    } else {
        usize::MAX
    };
    // A transform connects the inputs of a network's function to the pins of `cell`.
    let transforms = enumerate_np_transforms(input_count, NegationOrder::BinaryByInput)
        .take(transform_limit)
        .collect_vec();

    let mut matches = Vec::new();
    for candidate in networks {
        let function = &candidate.network.function;
        let network_tables = get_truth_tables(function);
        if function.input_bit_count() != input_count || network_tables.len() != cell_tables.len() {
            continue;
        }
        let match_transform = |(transform_index, transform): (usize, &NpnTransform)| {
            let differences = network_tables
                .iter()
                .zip(&cell_tables)
                .map(|(network_table, cell_table)| {
                    transform.transform_table(*network_table) ^ cell_table
                })
                .collect_vec();
            // Each output must equal the cell's or its complement.
            if !differences
                .iter()
                .all(|difference| [0, u64::MAX].contains(difference))
            {
                return None;
            }

            let mut characterized = candidate.clone();
            let network = &mut characterized.network;
            for input in &mut network.inputs {
                input.inverted ^= transform.is_input_inverted(input.pin);
                input.pin = transform.get_variable(input.pin);
            }
            for output in &mut network.outputs {
                output.inverted ^= differences[output.pin] != 0;
            }
            network.function = cell.clone();
            let is_exact =
                transform_index == 0 && differences.iter().all(|difference| *difference == 0);
            Some(NetworkMatch {
                characterized,
                is_exact,
            })
        };
        let network_matches = transforms.iter().enumerate().filter_map(match_transform);
        matches.extend(network_matches.unique_by(NetworkMatch::get_symmetry_key));
    }
    matches
}

/// Returns the truth table of each output of a cell, or no tables if `block_type` is not a cell.
pub(super) fn get_truth_tables(block_type: &BlockType) -> Vec<u64> {
    match block_type {
        BlockType::Cell(cell) => cell.outputs.iter().map(|output| output.table).collect(),
        _ => Vec::new(),
    }
}

impl NetworkMatch {
    pub fn is_allowed_by(&self, style: LogicStyle) -> bool {
        style == LogicStyle::Any || (self.is_exact && self.characterized.is_static())
    }

    /// Returns the transistor count when no complement is available: the network, plus one inverter of `inverter_size`
    /// transistors for each complemented input and for each output that exists only in complemented form.
    pub fn count_standalone_transistors(&self, inverter_size: usize) -> usize {
        let network = &self.characterized.network;
        let input_inverters = network.inputs.iter().filter(|input| input.inverted).count();
        let output_inverters = (0..network.function.output_bit_count())
            .filter(|&pin| {
                !network.outputs.contains(&PinLiteral {
                    pin,
                    inverted: false,
                })
            })
            .count();
        self.characterized.transistor_count + (input_inverters + output_inverters) * inverter_size
    }

    /// Returns a key that is equal for two matches of one network that differ only by a symmetry of its inputs.
    fn get_symmetry_key(&self) -> impl Eq + Hash + use<> {
        let CharacterizedNetwork {
            network,
            input_depths,
            ..
        } = &self.characterized;
        let inputs = network
            .inputs
            .iter()
            .copied()
            .zip(input_depths.iter().copied());
        (inputs.sorted().collect_vec(), network.outputs.clone())
    }
}
