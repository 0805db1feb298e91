//! The semantics of gear trains: the speed of each shaft is a linear combination of the input
//! speeds, with exact rational coefficients.

use num_bigint::BigInt;
use num_rational::BigRational;

use super::port_map::FIRST_INPUT_BIT;
use crate::ir::{BlackBoxKind, BlockType, Circuit};

/// The coefficient of each input's speed in the speed of a shaft.
pub type ShaftSpeed = Vec<BigRational>;

/// Computes the speed of each bit of `circuit`. A constant has speed 0. Returns `None` if the
/// circuit has a cycle, or a block that is not a gear mechanism.
pub fn compute_shaft_speeds(circuit: &Circuit) -> Option<Vec<ShaftSpeed>> {
    let ratios_by_type: Vec<_> = circuit
        .block_types()
        .iter()
        .map(get_gear_ratios)
        .collect::<Option<_>>()?;

    let input_count = circuit.iter_input_bits().len();
    let create_initial_speed = |bit: usize| {
        (0..input_count)
            .map(|input| BigInt::from(u8::from(FIRST_INPUT_BIT + input == bit)).into())
            .collect()
    };
    let mut speeds: Vec<ShaftSpeed> = (0..circuit.bit_count()).map(create_initial_speed).collect();

    let to_rational = |&(numerator, denominator): &(i64, i64)| {
        BigRational::new(numerator.into(), denominator.into())
    };
    for id in petgraph::algo::toposort(&circuit.to_graph(), None).ok()? {
        let block = circuit.iter_blocks().nth(id.index())?;
        for (output, ratios) in block.iter_outputs().zip(ratios_by_type[block.type_index()]) {
            let compute_coefficient = |input: usize| {
                block
                    .inputs
                    .iter()
                    .zip(ratios)
                    .map(|(bit, ratio)| &speeds[bit.index()][input] * to_rational(ratio))
                    .sum()
            };
            speeds[output.index()] = (0..input_count).map(compute_coefficient).collect();
        }
    }
    Some(speeds)
}

/// Returns the ratio of each output of a gear mechanism to each of its inputs, as a numerator and a
/// denominator. Returns `None` for any other `block_type`.
fn get_gear_ratios(block_type: &BlockType) -> Option<&[Vec<(i64, i64)>]> {
    match &block_type.as_black_box()?.nature {
        BlackBoxKind::Gears(ratios) => Some(ratios),
        BlackBoxKind::Foreign
        | BlackBoxKind::Undefined
        | BlackBoxKind::Device(_)
        | BlackBoxKind::ThreeState(_)
        | BlackBoxKind::DontCare => None,
    }
}

/// Compares two gear trains with identical ports. Returns `None` if either circuit is not a gear
/// train, `Some(None)` if they are equivalent, and otherwise the indices of an output and of an
/// input whose coefficient in that output differs.
pub(super) fn find_speed_mismatch(
    first: &Circuit,
    second: &Circuit,
) -> Option<Option<(usize, usize)>> {
    let first_speeds = compute_shaft_speeds(first)?;
    let second_speeds = compute_shaft_speeds(second)?;

    let output_pairs = first.iter_output_bits().zip(second.iter_output_bits());
    for (output, (first_bit, second_bit)) in output_pairs.enumerate() {
        let first_speed = &first_speeds[first_bit.index()];
        let second_speed = &second_speeds[second_bit.index()];
        if let Some(input) = first_speed
            .iter()
            .zip(second_speed)
            .position(|(a, b)| a != b)
        {
            return Some(Some((output, input)));
        }
    }
    Some(None)
}
