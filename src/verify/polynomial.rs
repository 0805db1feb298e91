//! Models words and blocks as polynomials in the bits of a circuit, modulo 2^width.
//!
//! A gate output is modeled by the polynomial of its truth table. An arithmetic block is modeled as
//! a whole, by solving its word equation for the lowest output: `y0 = value - 2 y1 - 4 y2 - ...`.
//! Its internal carries therefore never appear. Every substitution is an identity.

use itertools::Itertools;
use num_bigint::BigInt;
use smallvec::{SmallVec, smallvec};

use crate::aig::{Aig, Lit};
use crate::ir::{Bit, Block, BlockType, Circuit, Signal, Signedness, WordOperator};

/// The most inputs of a function that is expanded from its truth table, which gives up to 2^n
/// terms. The output of a wider function is a free variable.
const MAX_GATE_INPUTS: usize = 6;
/// The input count of a full adder. A block with more inputs is more than one adder cell.
pub(super) const FULL_ADDER_INPUT_COUNT: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum PolynomialVariable {
    /// A bit that is never substituted.
    Free(Bit),
    /// The carry out of the arithmetic block whose lowest output is this bit. It may be any
    /// integer.
    Overflow(Bit),
    /// A bit to be substituted, and whether it is the lowest output of an arithmetic block.
    Rewritten(Bit, bool),
}

impl PolynomialVariable {
    pub fn as_bit(self) -> Option<Bit> {
        match self {
            Self::Free(bit) | Self::Rewritten(bit, _) => Some(bit),
            Self::Overflow(_) => None,
        }
    }
}

/// A product of variables, in descending order.
pub(super) type Monomial = SmallVec<[PolynomialVariable; 4]>;
/// A sum of monomials with their coefficients.
pub(super) type Polynomial = Vec<(Monomial, BigInt)>;

/// The operation of a block whose output word is a polynomial in its input bits, modulo 2^width.
#[derive(Clone, Copy)]
enum ArithmeticOperation<'a> {
    Add,
    Subtract,
    Multiply(Signedness),
    /// The number of input bits in each column.
    BitSum(&'a [usize]),
}

impl<'a> ArithmeticOperation<'a> {
    /// Classifies `block_type`, and returns `None` if it is not arithmetic. The match has no
    /// catch-all arm, so a new block type or operator must be classified before it compiles.
    fn from_block_type(block_type: &'a BlockType) -> Option<Self> {
        match block_type {
            BlockType::Word { operator, .. } => match operator {
                WordOperator::Add => Some(Self::Add),
                WordOperator::Subtract => Some(Self::Subtract),
                WordOperator::Mux
                | WordOperator::All
                | WordOperator::Any
                | WordOperator::Parity
                | WordOperator::Divide
                | WordOperator::Remainder
                | WordOperator::Equal
                | WordOperator::Less => None,
            },
            BlockType::Multiply { signedness, .. } => Some(Self::Multiply(*signedness)),
            BlockType::BitSum { heights } => Some(Self::BitSum(heights)),
            BlockType::Gate { .. }
            | BlockType::Shift { .. }
            | BlockType::Table(_)
            | BlockType::Register(_)
            | BlockType::Cell(_)
            | BlockType::Composite(_)
            | BlockType::BlackBox(_) => None,
        }
    }

    /// Returns the operation of `block` if the block is arithmetic and `bit` is its lowest output.
    fn from_lowest_output(block: Block<'a>, bit: Bit) -> Option<Self> {
        Self::from_block_type(block.block_type).filter(|_| block.get_output_position(bit) == 0)
    }
}

pub(super) fn is_arithmetic(block_type: &BlockType) -> bool {
    ArithmeticOperation::from_block_type(block_type).is_some()
}

/// Whether one of `block_types`, at any depth of hierarchy, bit-blasts to a tree of adders.
pub(super) fn has_adder_tree(block_types: &[BlockType]) -> bool {
    block_types.iter().any(|block_type| {
        if let BlockType::Composite(composite) = block_type {
            return has_adder_tree(composite.body().block_types());
        }
        match ArithmeticOperation::from_block_type(block_type) {
            Some(ArithmeticOperation::Multiply(_)) => true,
            Some(ArithmeticOperation::BitSum(_)) => {
                block_type.input_bit_count() > FULL_ADDER_INPUT_COUNT
            }
            Some(ArithmeticOperation::Add | ArithmeticOperation::Subtract) | None => false,
        }
    })
}

/// Builds the polynomials of the words and blocks of one circuit.
pub(super) struct PolynomialModel<'a> {
    pub circuit: &'a Circuit,
    /// 2^width - 1, for the width of the words that are compared.
    pub modulus_mask: BigInt,
}

impl PolynomialModel<'_> {
    /// Builds the polynomial `a - b` of two unsigned words.
    pub fn build_difference(&self, a: &[Bit], b: &[Bit]) -> Polynomial {
        let mut terms = self.build_word_polynomial(a, Signedness::Unsigned);
        terms.extend(negate_polynomial(
            self.build_word_polynomial(b, Signedness::Unsigned),
        ));
        terms
    }

    /// Builds the polynomial that replaces the variable [`PolynomialVariable::Rewritten`] of `bit`.
    pub fn build_substitution(&self, bit: Bit) -> Polynomial {
        let block = self
            .circuit
            .get_driver(bit)
            .expect("a rewritten bit is the output of a block");
        let Some(operation) = ArithmeticOperation::from_lowest_output(block, bit) else {
            return self.build_gate_polynomial(block, bit);
        };

        let mut terms = self.build_block_polynomial(block, operation);
        let outputs: Signal = block.iter_outputs().collect();
        let block_modulus = BigInt::from(1) << outputs.len();
        let coefficient_sum: BigInt = terms.iter().map(|(_, coefficient)| coefficient).sum();
        let can_wrap = coefficient_sum >= block_modulus
            || terms
                .iter()
                .any(|(_, coefficient)| *coefficient < BigInt::ZERO);
        if can_wrap {
            terms.push((smallvec![PolynomialVariable::Overflow(bit)], -block_modulus));
        }

        // The first term of the output word is `bit` itself.
        let output_word = self.build_word_polynomial(&outputs, Signedness::Unsigned);
        terms.extend(negate_polynomial(output_word).skip(1));
        terms
    }

    /// Returns the monomial of `bit`: the empty product for constant 1, and `None` for constant 0.
    fn get_bit_monomial(&self, bit: Bit) -> Option<Monomial> {
        if let Some(value) = bit.as_constant() {
            return value.then(Monomial::new);
        }

        let variable = match self.circuit.get_driver(bit) {
            Some(block) if ArithmeticOperation::from_lowest_output(block, bit).is_some() => {
                PolynomialVariable::Rewritten(bit, true)
            }
            Some(block) if get_bit_slice(block, bit).is_some() => {
                PolynomialVariable::Rewritten(bit, false)
            }
            _ => PolynomialVariable::Free(bit),
        };
        Some(smallvec![variable])
    }

    fn build_word_polynomial(&self, bits: &[Bit], signedness: Signedness) -> Polynomial {
        let compute_weight = |position: usize| {
            let is_sign_bit = signedness == Signedness::Signed && position + 1 == bits.len();
            BigInt::from(if is_sign_bit { -1 } else { 1 }) << position
        };
        bits.iter()
            .enumerate()
            .filter_map(|(position, bit)| {
                Some((self.get_bit_monomial(*bit)?, compute_weight(position)))
            })
            .collect()
    }

    /// Builds the integer value of `operation` on the inputs of `block`, before it is truncated to
    /// the block's output width.
    fn build_block_polynomial(&self, block: Block, operation: ArithmeticOperation) -> Polynomial {
        let inputs = block.get_input_signals();
        match operation {
            ArithmeticOperation::Add => {
                let mut terms = self.build_word_polynomial(inputs[0], Signedness::Unsigned);
                terms.extend(self.build_word_polynomial(inputs[1], Signedness::Unsigned));
                terms
            }
            ArithmeticOperation::Subtract => self.build_difference(inputs[0], inputs[1]),
            ArithmeticOperation::Multiply(signedness) => {
                let a_terms = self.build_word_polynomial(inputs[0], signedness);
                let b_terms = self.build_word_polynomial(inputs[1], signedness);
                a_terms
                    .iter()
                    .cartesian_product(&b_terms)
                    .map(|((a, a_weight), (b, b_weight))| {
                        (multiply_monomials(a, b), a_weight * b_weight)
                    })
                    .collect()
            }
            ArithmeticOperation::BitSum(heights) => {
                let columns = heights
                    .iter()
                    .enumerate()
                    .flat_map(|(column, height)| std::iter::repeat_n(column, *height));
                let build_term = |(bit, column): (&Bit, usize)| {
                    Some((self.get_bit_monomial(*bit)?, BigInt::from(1) << column))
                };
                block
                    .inputs
                    .iter()
                    .zip(columns)
                    .filter_map(build_term)
                    .collect()
            }
        }
    }

    /// Builds the polynomial of output `bit` of `block`: the Möbius transform of its truth table.
    fn build_gate_polynomial(&self, block: Block, bit: Bit) -> Polynomial {
        let (slice_type, inputs, output_index) =
            get_bit_slice(block, bit).expect("a rewritten gate output has a bit slice");
        let evaluate_row = |row: usize| {
            let input_values: SmallVec<[Lit; MAX_GATE_INPUTS]> = (0..inputs.len())
                .map(|input| Lit::from_bool(row >> input & 1 == 1))
                .collect();
            let mut output_values = Vec::new();
            slice_type.lower_to_aig(&mut Aig::new(), &input_values, &mut output_values);
            i64::from(output_values[output_index] == Lit::TRUE)
        };

        let mut coefficients: Vec<i64> = (0..1 << inputs.len()).map(evaluate_row).collect();
        for (input, row) in (0..inputs.len()).cartesian_product(0..coefficients.len()) {
            if row >> input & 1 == 1 {
                coefficients[row] -= coefficients[row ^ 1 << input];
            }
        }

        let build_term = |(row, coefficient): (usize, i64)| {
            let mut monomial = Monomial::new();
            for (input, input_bit) in inputs.iter().enumerate() {
                if row >> input & 1 == 1 {
                    monomial = multiply_monomials(&monomial, &self.get_bit_monomial(*input_bit)?);
                }
            }
            Some((monomial, coefficient.into()))
        };
        coefficients
            .into_iter()
            .enumerate()
            .filter(|(_, coefficient)| *coefficient != 0)
            .filter_map(build_term)
            .collect()
    }
}

/// Returns the smallest block type that computes output `bit` of `block`, its input bits, and the
/// index of `bit` among its outputs. Returns `None` if it has more than [`MAX_GATE_INPUTS`] inputs.
fn get_bit_slice(block: Block, bit: Bit) -> Option<(BlockType, Signal, usize)> {
    let position = block.get_output_position(bit);
    let (slice_type, inputs, output_index) = match block.block_type.to_bit_slice() {
        Some(slice_type) => {
            let inputs = block.block_type.get_slice_inputs(block.inputs, position);
            (slice_type, inputs, 0)
        }
        None if block.inputs.len() <= MAX_GATE_INPUTS => {
            (block.block_type.clone(), block.inputs.into(), position)
        }
        None => return None,
    };
    (inputs.len() <= MAX_GATE_INPUTS).then_some((slice_type, inputs, output_index))
}

/// Multiplies two monomials, and reduces `x * x` to `x` for Boolean variables. The lowest output of
/// an arithmetic block keeps its powers, so that powers of the block's whole output word cancel.
pub(super) fn multiply_monomials(a: &Monomial, b: &Monomial) -> Monomial {
    let is_idempotent_pair = |a: &&PolynomialVariable, b: &&PolynomialVariable| {
        a == b
            && matches!(
                a,
                PolynomialVariable::Free(_) | PolynomialVariable::Rewritten(_, false)
            )
    };
    a.iter()
        .merge_by(b, |a, b| a > b)
        .dedup_by(is_idempotent_pair)
        .copied()
        .collect()
}

fn negate_polynomial(terms: Polynomial) -> impl Iterator<Item = (Monomial, BigInt)> {
    terms
        .into_iter()
        .map(|(monomial, coefficient)| (monomial, -coefficient))
}
