//! NPN transforms (input negation, input permutation and output negation) of functions of up to six
//! inputs, and their exhaustive enumeration for Boolean matching.

use itertools::Itertools;

use super::literal::Lit;
use super::truth_table::{MAX_VARIABLES, VARIABLE_TABLES, compose_tables, flip_variable};

/// Connects each input of a function to a distinct variable, in either polarity, and optionally
/// inverts the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NpnTransform {
    /// For each input, twice the index of its variable, plus one if it is inverted.
    inputs: [u8; MAX_VARIABLES],
    input_count: u8,
    pub is_output_inverted: bool,
}

/// The order in which the input negations of one permutation are enumerated. It breaks ties for a
/// caller that keeps the first of several transforms with the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NegationOrder {
    /// Binary counting, in which bit `i` inverts input `i`.
    BinaryByInput,
    /// Binary counting, in which bit `i` inverts the input that reads variable `i`.
    BinaryByVariable,
    /// Reflected Gray code, in which bit `i` inverts input `i`.
    GrayByInput,
}

impl NpnTransform {
    fn from_permutation(variables: &[u8]) -> Self {
        let mut inputs = [0; MAX_VARIABLES];
        for (input, variable) in variables.iter().enumerate() {
            inputs[input] = variable << 1;
        }
        Self {
            inputs,
            input_count: variables.len() as u8,
            is_output_inverted: false,
        }
    }

    pub fn input_count(self) -> usize {
        usize::from(self.input_count)
    }

    /// The index of the variable that `input` reads.
    #[inline]
    pub fn get_variable(self, input: usize) -> usize {
        usize::from(self.inputs[input] >> 1)
    }

    #[inline]
    pub fn is_input_inverted(self, input: usize) -> bool {
        self.inputs[input] & 1 == 1
    }

    /// Whether `input` is inverted, or reads a variable with a different index.
    pub fn changes_input(self, input: usize) -> bool {
        self.get_variable(input) != input || self.is_input_inverted(input)
    }

    /// The literal that drives `input`, where `variables[i]` is the literal of variable `i`.
    #[inline]
    pub fn get_input_lit(self, input: usize, variables: &[Lit]) -> Lit {
        variables[self.get_variable(input)] ^ self.is_input_inverted(input)
    }

    /// Converts `table`, a function of the inputs, to the transformed function of the variables.
    pub fn transform_table(self, table: u64) -> u64 {
        let input_tables: [u64; MAX_VARIABLES] = std::array::from_fn(|input| {
            let inversion_mask = u64::from(self.is_input_inverted(input)).wrapping_neg();
            VARIABLE_TABLES[self.get_variable(input)] ^ inversion_mask
        });
        let output_table = compose_tables(table, &input_tables[..self.input_count()]);
        output_table ^ u64::from(self.is_output_inverted).wrapping_neg()
    }
}

impl NegationOrder {
    /// Returns the negation mask with sequence number `step`.
    #[inline]
    fn get_mask(self, step: u32) -> u32 {
        match self {
            Self::BinaryByInput | Self::BinaryByVariable => step,
            Self::GrayByInput => step ^ (step >> 1),
        }
    }
}

/// Enumerates the `n! * 2^n` transforms of `n = input_count` inputs that do not invert the output,
/// each with the function that it makes of `table`. Permutations are in lexicographic order, and
/// the first transform is the identity. `input_count` must not exceed [`MAX_VARIABLES`].
pub fn enumerate_np_variants(
    table: u64,
    input_count: usize,
    order: NegationOrder,
) -> impl Iterator<Item = (NpnTransform, u64)> {
    let permutations = (0..input_count as u8).permutations(input_count);
    permutations.flat_map(move |variables| {
        let mut transform = NpnTransform::from_permutation(&variables);
        let mut variant = transform.transform_table(table);
        let mut input_by_bit: [usize; MAX_VARIABLES] = std::array::from_fn(|bit| bit);
        if order == NegationOrder::BinaryByVariable {
            for input in 0..input_count {
                input_by_bit[transform.get_variable(input)] = input;
            }
        }

        // Each step derives its truth table from the previous one by flipping the changed inputs.
        (0..1_u32 << input_count).map(move |step| {
            let mut changed_bits = order.get_mask(step) ^ order.get_mask(step.saturating_sub(1));
            while changed_bits != 0 {
                let input = input_by_bit[changed_bits.trailing_zeros() as usize];
                transform.inputs[input] ^= 1;
                variant = flip_variable(variant, transform.get_variable(input));
                changed_bits &= changed_bits - 1;
            }
            (transform, variant)
        })
    })
}

/// Enumerates the transforms of [`enumerate_np_variants`], without truth tables.
pub fn enumerate_np_transforms(
    input_count: usize,
    order: NegationOrder,
) -> impl Iterator<Item = NpnTransform> {
    enumerate_np_variants(0, input_count, order).map(|(transform, _)| transform)
}

/// Enumerates the NPN class of `table`: each result of [`enumerate_np_variants`], followed by the
/// same with an inverted output. A function with symmetries occurs several times.
pub fn enumerate_npn_variants(
    table: u64,
    input_count: usize,
    order: NegationOrder,
) -> impl Iterator<Item = (NpnTransform, u64)> {
    enumerate_np_variants(table, input_count, order).flat_map(|(transform, variant)| {
        let inverted_transform = NpnTransform {
            is_output_inverted: true,
            ..transform
        };
        [(transform, variant), (inverted_transform, !variant)]
    })
}

#[cfg(test)]
mod tests {
    use super::NegationOrder::{BinaryByInput, BinaryByVariable, GrayByInput};
    use super::*;

    #[test]
    fn variants_match_their_transforms() {
        let table = 0x1BD6 * 0x0001_0001_0001_0001;
        for order in [BinaryByInput, BinaryByVariable, GrayByInput] {
            let variants = enumerate_npn_variants(table, 4, order).collect_vec();
            assert_eq!(variants.len(), 24 * 16 * 2);
            assert_eq!(variants[0].1, table);
            for (transform, variant) in variants {
                assert_eq!(transform.transform_table(table), variant);
            }
        }
    }

    #[test]
    fn three_input_functions_form_14_classes() {
        let find_representative = |function: u64| {
            enumerate_npn_variants(function * 0x0101_0101_0101_0101, 3, GrayByInput)
                .map(|(_, variant)| variant)
                .min()
        };
        assert_eq!((0..256).map(find_representative).unique().count(), 14);
    }

    #[test]
    fn negations_follow_the_requested_order() {
        let list_swapped_inputs = |order| {
            enumerate_np_transforms(2, order)
                .skip(4)
                .map(|transform| [transform.inputs[0], transform.inputs[1]])
                .collect_vec()
        };
        assert_eq!(
            list_swapped_inputs(BinaryByInput),
            [[2, 0], [3, 0], [2, 1], [3, 1]]
        );
        assert_eq!(
            list_swapped_inputs(BinaryByVariable),
            [[2, 0], [2, 1], [3, 0], [3, 1]]
        );
        assert_eq!(
            list_swapped_inputs(GrayByInput),
            [[2, 0], [3, 0], [3, 1], [2, 1]]
        );
    }
}
