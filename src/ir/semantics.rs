//! The reference semantics of the combinational primitives, as the simplest AIG that computes each one.
//! Every rule is proved against these definitions.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::circuit::BlockType;
use super::primitive::{Gate, ShiftKind, Signedness, SopTable, WordOperator};
use crate::aig::{Aig, Lit};

impl BlockType {
    /// Adds the block's logic to `aig`, with `inputs` on its input pins, and appends its output literals to `outputs`.
    ///
    /// # Panics
    /// If the block is or contains a boundary, whose outputs are not a function of its inputs.
    pub fn lower_to_aig(&self, aig: &mut Aig, inputs: &[Lit], outputs: &mut Vec<Lit>) {
        match *self {
            Self::Gate { gate, width, .. } => {
                for position in 0..width {
                    let operands: SmallVec<[Lit; 8]> =
                        inputs[position..].iter().step_by(width).copied().collect();
                    outputs.push(lower_gate(aig, gate, &operands));
                }
            }
            Self::Word { operator, width } => {
                let (a, b) = inputs.split_at(width);
                outputs.extend(lower_word_operator(aig, operator, a, b));
            }
            Self::Multiply {
                a: a_width,
                width,
                signedness,
                ..
            } => {
                let (a, b) = inputs.split_at(a_width);
                outputs.extend(create_multiplier(aig, a, b, width, signedness));
            }
            Self::Shift { shift, width, .. } => {
                let (data, amount) = inputs.split_at(width);
                outputs.extend(create_shifter(aig, shift, data, amount));
            }
            Self::BitSum { ref heights } => {
                let mut bits = inputs.iter().copied();
                let columns = heights
                    .iter()
                    .map(|height| bits.by_ref().take(*height).collect());
                outputs.extend(sum_columns(aig, columns));
            }
            Self::Table(ref table) => outputs.push(lower_sop_table(aig, table, inputs)),
            Self::Cell(ref cell) => {
                for output in &cell.outputs {
                    outputs.push(aig.create_function(output.table, inputs));
                }
            }
            Self::Composite(ref composite) if !self.has_boundary() => {
                outputs.extend(aig.instantiate_aig(&composite.bit_level().aig, inputs));
            }
            Self::Composite(_) | Self::Register(_) | Self::BlackBox(_) => {
                panic!("{self} is not combinational")
            }
        }
    }
}

fn lower_gate(aig: &mut Aig, gate: Gate, operands: &[Lit]) -> Lit {
    let output = match gate {
        Gate::Buffer | Gate::Not | Gate::And | Gate::Nand => aig.create_nary_and(operands),
        Gate::Or | Gate::Nor => aig.create_nary_or(operands),
        Gate::Xor | Gate::Xnor => aig.create_nary_xor(operands),
    };
    output ^ gate.is_inverting()
}

/// `b` holds all the input bits after `a`: it is empty for a reduction, and ends with the select of a multiplexer.
fn lower_word_operator(aig: &mut Aig, operator: WordOperator, a: &[Lit], b: &[Lit]) -> Vec<Lit> {
    match operator {
        WordOperator::Mux => create_word_mux(aig, a, b, b[a.len()]),
        WordOperator::All => vec![aig.create_nary_and(a)],
        WordOperator::Any => vec![aig.create_nary_or(a)],
        WordOperator::Parity => vec![aig.create_nary_xor(a)],
        WordOperator::Add => create_adder(aig, a, b.iter().copied(), Lit::FALSE).0,
        WordOperator::Subtract => create_subtractor(aig, a, b).0,
        WordOperator::Divide => create_divider(aig, a, b).0,
        WordOperator::Remainder => create_divider(aig, a, b).1,
        WordOperator::Equal => {
            let equal_bits: Vec<Lit> = a
                .iter()
                .zip(b)
                .map(|(a, b)| !aig.create_xor(*a, *b))
                .collect();
            vec![aig.create_nary_and(&equal_bits)]
        }
        WordOperator::Less => vec![create_less_than(aig, a, b)],
    }
}

/// Creates a ripple comparator for the unsigned `a < b`, starting at the least significant bit.
fn create_less_than(aig: &mut Aig, a: &[Lit], b: &[Lit]) -> Lit {
    let mut is_less = Lit::FALSE;
    for (&a_bit, &b_bit) in a.iter().zip(b) {
        let is_bit_less = aig.create_and(!a_bit, b_bit);
        let is_bit_greater = aig.create_and(a_bit, !b_bit);
        let is_still_less = aig.create_and(is_less, !is_bit_greater);
        is_less = aig.create_or(is_bit_less, is_still_less);
    }
    is_less
}

fn create_word_mux(aig: &mut Aig, a: &[Lit], b: &[Lit], select: Lit) -> Vec<Lit> {
    a.iter()
        .zip(b)
        .map(|(a, b)| aig.create_mux(*a, *b, select))
        .collect()
}

/// Creates a ripple-carry adder as wide as the narrower operand. Returns the sum and the carry out.
fn create_adder(
    aig: &mut Aig,
    a: &[Lit],
    b: impl Iterator<Item = Lit>,
    mut carry: Lit,
) -> (Vec<Lit>, Lit) {
    let mut sum = Vec::with_capacity(a.len());
    for (&a_bit, b_bit) in a.iter().zip(b) {
        let (sum_bit, carry_out) = aig.create_full_adder(a_bit, b_bit, carry);
        sum.push(sum_bit);
        carry = carry_out;
    }
    (sum, carry)
}

/// Returns `a - b`, and the carry out, which is true when `a >= b`.
fn create_subtractor(aig: &mut Aig, a: &[Lit], b: &[Lit]) -> (Vec<Lit>, Lit) {
    create_adder(aig, a, b.iter().map(|b| !*b), Lit::TRUE)
}

/// Creates a restoring divider, and returns the quotient and the remainder. The partial remainder is only as wide as
/// the number of dividend bits consumed so far.
fn create_divider(aig: &mut Aig, dividend: &[Lit], divisor: &[Lit]) -> (Vec<Lit>, Vec<Lit>) {
    // `suffix_ors[i]` is the OR of `divisor[i..]`: whether the divisor is too large for `i` bits.
    let mut suffix_ors = vec![Lit::FALSE; divisor.len() + 1];
    for position in (0..divisor.len()).rev() {
        suffix_ors[position] = aig.create_or(suffix_ors[position + 1], divisor[position]);
    }

    let mut quotient = Vec::new();
    let mut remainder = Vec::new();
    for dividend_bit in dividend.iter().rev() {
        remainder.insert(0, *dividend_bit);
        let (difference, no_borrow) = create_subtractor(aig, &remainder, divisor);
        let quotient_bit = aig.create_and(no_borrow, !suffix_ors[remainder.len()]);
        remainder = create_word_mux(aig, &remainder, &difference, quotient_bit);
        quotient.insert(0, quotient_bit);
    }
    (quotient, remainder)
}

/// Creates the low `width` bits of `a * b` as the column sums of the partial products.
fn create_multiplier(
    aig: &mut Aig,
    a: &[Lit],
    b: &[Lit],
    width: usize,
    signedness: Signedness,
) -> Vec<Lit> {
    let is_sign_bit = |word: &[Lit], position: usize| {
        signedness == Signedness::Signed && position + 1 == word.len()
    };
    let mut columns = vec![Vec::new(); width];
    for (a_position, a_bit) in a.iter().enumerate().take(width) {
        for (b_position, b_bit) in b.iter().enumerate().take(width - a_position) {
            // A partial product with exactly one sign bit has a negative weight. It is added to every higher column
            // too, because -x = x + 2x + 4x + ... modulo 2^width.
            let is_negative = is_sign_bit(a, a_position) != is_sign_bit(b, b_position);
            let first_column = a_position + b_position;
            let end_column = if is_negative { width } else { first_column + 1 };
            let partial_product = aig.create_and(*a_bit, *b_bit);
            for column in &mut columns[first_column..end_column] {
                column.push(partial_product);
            }
        }
    }
    sum_columns(aig, columns.into_iter())
}

/// Reduces each column to one bit with full adders, least significant column first. The last carries are discarded.
fn sum_columns(aig: &mut Aig, columns: impl Iterator<Item = Vec<Lit>>) -> Vec<Lit> {
    let mut sum = Vec::with_capacity(columns.size_hint().0);
    let mut carries = Vec::new();
    for column in columns {
        let mut bits: VecDeque<Lit> = column
            .into_iter()
            .chain(carries.drain(..))
            .filter(|bit| *bit != Lit::FALSE)
            .collect();
        while bits.len() > 1 {
            let [a, b, c] = std::array::from_fn(|_| bits.pop_front().unwrap_or(Lit::FALSE));
            let (sum_bit, carry) = aig.create_full_adder(a, b, c);
            bits.push_back(sum_bit);
            carries.push(carry);
        }
        sum.push(bits.pop_front().unwrap_or(Lit::FALSE));
    }
    sum
}

/// Creates a logarithmic barrel shifter. A shift by the width of `data` or more returns only fill bits.
fn create_shifter(aig: &mut Aig, shift: ShiftKind, data: &[Lit], amount: &[Lit]) -> Vec<Lit> {
    let fill = match shift {
        ShiftKind::Left | ShiftKind::Right => Lit::FALSE,
        ShiftKind::RightSigned => data.last().copied().unwrap_or(Lit::FALSE),
    };
    let stage_count = data.len().next_power_of_two().ilog2() as usize;
    let (stage_selects, overflow_bits) = amount.split_at(amount.len().min(stage_count));

    let mut word = data.to_vec();
    for (stage, select) in stage_selects.iter().enumerate() {
        let get_shifted_bit = |position: usize| {
            let source_position = match shift {
                ShiftKind::Left => position.checked_sub(1 << stage)?,
                ShiftKind::Right | ShiftKind::RightSigned => position + (1 << stage),
            };
            word.get(source_position).copied()
        };
        let shifted: Vec<Lit> = (0..word.len())
            .map(|position| get_shifted_bit(position).unwrap_or(fill))
            .collect();
        word = create_word_mux(aig, &word, &shifted, *select);
    }

    let overflows = aig.create_nary_or(overflow_bits);
    create_word_mux(aig, &word, &vec![fill; word.len()], overflows)
}

fn lower_sop_table(aig: &mut Aig, table: &SopTable, inputs: &[Lit]) -> Lit {
    let mut products = Vec::with_capacity(table.rows.len());
    for row in &table.rows {
        let literals: Vec<Lit> = row
            .iter()
            .zip(inputs)
            .filter_map(|(required, input)| required.map(|value| *input ^ !value))
            .collect();
        products.push(aig.create_nary_and(&literals));
    }
    aig.create_nary_or(&products) ^ !table.value
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares `block_type` with `expected` on every input pattern. The arguments of `expected` are the value of the
    /// first pin, and the value of all the remaining input bits.
    fn assert_computes(block_type: BlockType, expected: impl Fn(i64, i64) -> i64) {
        let a_width = block_type.get_input_pins()[0].width;
        let output_mask = (1 << block_type.output_bit_count()) - 1;
        for pattern in 0..1_i64 << block_type.input_bit_count() {
            let inputs: Vec<Lit> = (0..block_type.input_bit_count())
                .map(|position| Lit::from_bool(pattern >> position & 1 == 1))
                .collect();
            let mut outputs = Vec::new();
            block_type.lower_to_aig(&mut Aig::new(), &inputs, &mut outputs);
            let actual = outputs
                .iter()
                .rev()
                .fold(0, |value, lit| value << 1 | i64::from(*lit == Lit::TRUE));

            let a = pattern & ((1 << a_width) - 1);
            let b = pattern >> a_width;
            assert_eq!(
                actual,
                expected(a, b) & output_mask,
                "{block_type} on {a} and {b}"
            );
        }
    }

    #[test]
    fn primitives_match_integer_arithmetic() {
        let sign_extend = |value: i64, width: u32| value << (64 - width) >> (64 - width);

        let create_operator = |operator| BlockType::Word { operator, width: 4 };
        assert_computes(create_operator(WordOperator::Add), |a, b| a + b);
        assert_computes(create_operator(WordOperator::Subtract), |a, b| a - b);
        assert_computes(create_operator(WordOperator::Divide), |a, b| {
            a.checked_div(b).unwrap_or(-1)
        });
        assert_computes(create_operator(WordOperator::Remainder), |a, b| {
            a.checked_rem(b).unwrap_or(a)
        });
        assert_computes(create_operator(WordOperator::Less), |a, b| (a < b).into());
        assert_computes(create_operator(WordOperator::Equal), |a, b| (a == b).into());
        assert_computes(create_operator(WordOperator::Mux), |a, b| {
            if b >> 4 == 1 { b } else { a }
        });

        for width in [2, 5, 9] {
            let create_multiply = |signedness| BlockType::Multiply {
                a: 3,
                b: 4,
                width,
                signedness,
            };
            assert_computes(create_multiply(Signedness::Unsigned), |a, b| a * b);
            assert_computes(create_multiply(Signedness::Signed), |a, b| {
                sign_extend(a, 3) * sign_extend(b, 4)
            });
        }

        let create_shift = |shift| BlockType::Shift {
            shift,
            width: 5,
            amount: 4,
        };
        assert_computes(create_shift(ShiftKind::Left), |a, b| a << b);
        assert_computes(create_shift(ShiftKind::Right), |a, b| a >> b);
        assert_computes(create_shift(ShiftKind::RightSigned), |a, b| {
            sign_extend(a, 5) >> b
        });

        let bit_sum = BlockType::BitSum {
            heights: [3, 0, 2, 0].into(),
        };
        assert_computes(bit_sum, |bits, _| {
            i64::from((bits & 7).count_ones() + 4 * (bits >> 3).count_ones())
        });
    }
}
