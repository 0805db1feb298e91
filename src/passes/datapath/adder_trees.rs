//! Operator merging: replaces a tree of additions, subtractions and constant multiplications by one `BitSum` block,
//! which can be refined into a compressor tree regardless of how the source grouped the operands.

use itertools::Itertools;
use num_bigint::BigInt;

use crate::ir::{Bit, Block, BlockId, BlockType, Circuit, Signedness, WordOperator};
use crate::verify::{BitLiteral, RewriteStep, RuleInstance, SubcircuitBuilder};

pub(crate) const MERGE_RULE_NAME: &str = "gather-sum";

/// The shortest run of ones in a constant factor for which a difference of two terms saves an operand.
const MIN_RECODED_RUN: usize = 3;

/// A summand with the value `bits << shift`.
#[derive(Clone, Copy)]
struct ShiftedOperand<'a> {
    bits: &'a [Bit],
    shift: usize,
    is_subtracted: bool,
}

/// An unproved merge step for each maximal adder tree of several blocks, and for each remaining constant multiplier.
pub(super) fn find_adder_tree_merges(circuit: &Circuit) -> Vec<(RuleInstance, RewriteStep)> {
    let is_arithmetic = |block_type: &BlockType| {
        is_add_or_subtract(block_type) || matches!(block_type, BlockType::Multiply { .. })
    };
    if !circuit.block_types().iter().any(is_arithmetic) {
        return Vec::new();
    }

    let fanout_counts = circuit.count_fanouts();
    let mut is_merged = vec![false; circuit.block_count()];
    let mut merges = Vec::new();
    for root in circuit.iter_blocks().rev() {
        if is_merged[root.id.index()] || list_operands(root).is_none() {
            continue;
        }
        let sum = WeightedBitSum::from_root(circuit, root, &fanout_counts);
        for block in &sum.blocks {
            is_merged[block.index()] = true;
        }
        if sum.blocks.len() > 1 || !is_add_or_subtract(root.block_type) {
            merges.push(sum.into_step(circuit, root));
        }
    }
    merges
}

fn is_add_or_subtract(block_type: &BlockType) -> bool {
    matches!(
        block_type,
        BlockType::Word {
            operator: WordOperator::Add | WordOperator::Subtract,
            ..
        }
    )
}

/// The summands of `block`, if it is an addition, a subtraction or an unsigned multiplication by a constant.
fn list_operands(block: Block<'_>) -> Option<Vec<ShiftedOperand<'_>>> {
    let inputs = block.get_input_signals();
    match block.block_type {
        BlockType::Word { operator, .. } if is_add_or_subtract(block.block_type) => Some(vec![
            ShiftedOperand {
                bits: inputs[0],
                shift: 0,
                is_subtracted: false,
            },
            ShiftedOperand {
                bits: inputs[1],
                shift: 0,
                is_subtracted: *operator == WordOperator::Subtract,
            },
        ]),
        BlockType::Multiply {
            signedness: Signedness::Unsigned,
            ..
        } => {
            let constant_pin = inputs
                .iter()
                .position(|word| word.iter().all(|bit| bit.as_constant().is_some()))?;
            let bits = inputs[1 - constant_pin];
            let digits = recode_signed_digits(inputs[constant_pin]).into_iter();
            Some(
                digits
                    .map(|(shift, is_subtracted)| ShiftedOperand {
                        bits,
                        shift,
                        is_subtracted,
                    })
                    .collect(),
            )
        }
        _ => None,
    }
}

/// Signed-digit recoding of the constant `factor`: the position of each nonzero digit and whether it is negative. A
/// long run of ones in positions `start..end` becomes `2^end - 2^start`.
fn recode_signed_digits(factor: &[Bit]) -> Vec<(usize, bool)> {
    let mut digits = Vec::new();
    let mut start = 0;
    for run in factor.chunk_by(|left, right| left == right) {
        let end = start + run.len();
        if run[0] != Bit::ZERO {
            if run.len() >= MIN_RECODED_RUN {
                digits.extend([(start, true), (end, false)]);
            } else {
                digits.extend((start..end).map(|shift| (shift, false)));
            }
        }
        start = end;
    }
    digits
}

/// The value of an adder tree, modulo 2 to the power of the root's width.
struct WeightedBitSum {
    blocks: Vec<BlockId>,
    /// `columns[index]` holds the literals of weight `2^index`.
    columns: Vec<Vec<BitLiteral>>,
    constant: BigInt,
}

impl WeightedBitSum {
    /// Collects the maximal tree whose root is `root`. The operands of a multiplier root are not expanded.
    fn from_root(circuit: &Circuit, root: Block, fanout_counts: &[u32]) -> Self {
        let width = root.iter_outputs().len();
        let is_root_adder = is_add_or_subtract(root.block_type);
        let mut sum = Self {
            blocks: vec![root.id],
            columns: vec![Vec::new(); width],
            constant: BigInt::ZERO,
        };

        let mut pending =
            list_operands(root).expect("the root is an adder or a constant multiplier");
        while let Some(ShiftedOperand {
            bits,
            shift,
            is_subtracted,
        }) = pending.pop()
        {
            let bits = &bits[..bits.len().min(width.saturating_sub(shift))];
            let Some(trailing_zeros) = bits.iter().position(|bit| *bit != Bit::ZERO) else {
                continue;
            };
            let fanin_shift = shift + trailing_zeros;
            if is_root_adder
                && let Some(fanin) = find_mergeable_sum(
                    circuit,
                    &bits[trailing_zeros..],
                    width - fanin_shift,
                    fanout_counts,
                )
            {
                sum.blocks.push(fanin.id);
                for operand in list_operands(fanin).into_iter().flatten() {
                    pending.push(ShiftedOperand {
                        bits: operand.bits,
                        shift: fanin_shift + operand.shift,
                        is_subtracted: is_subtracted != operand.is_subtracted,
                    });
                }
            } else {
                for (position, bit) in bits.iter().enumerate() {
                    sum.add_bit(*bit, shift + position, is_subtracted);
                }
            }
        }

        for (index, column) in sum.columns.iter_mut().enumerate() {
            if sum.constant.bit(index as u64) {
                column.push(Bit::ONE.into());
            }
        }
        sum
    }

    fn add_bit(&mut self, bit: Bit, column: usize, is_subtracted: bool) {
        let weight = BigInt::from(if is_subtracted { -1 } else { 1 }) << column;
        match bit.as_constant() {
            Some(false) => {}
            Some(true) => self.constant += weight,
            None => {
                // For one bit, -x = (NOT x) - 1.
                self.columns[column].push(BitLiteral::from(bit) ^ is_subtracted);
                if is_subtracted {
                    self.constant += weight;
                }
            }
        }
    }

    fn into_step(self, circuit: &Circuit, root: Block) -> (RuleInstance, RewriteStep) {
        let outputs = root.iter_outputs().map(BitLiteral::from).collect();
        let build_bit_sum = |subcircuit: &mut SubcircuitBuilder| {
            let bits = subcircuit.map_literals(&self.columns.concat());
            let heights = self.columns.iter().map(Vec::len).collect();
            subcircuit
                .builder
                .add_block(&BlockType::BitSum { heights }, &bits)
        };
        RewriteStep::from_replacement(
            MERGE_RULE_NAME,
            circuit,
            self.blocks,
            outputs,
            build_bit_sum,
        )
    }
}

/// The adder or constant multiplier whose zero-extended result is `word`, provided that it has no other fanout and that
/// its result equals the exact sum in the low `required_width` bits.
fn find_mergeable_sum<'a>(
    circuit: &'a Circuit,
    word: &[Bit],
    required_width: usize,
    fanout_counts: &[u32],
) -> Option<Block<'a>> {
    let driver = circuit.get_driver(word[0])?;
    let driver_width = driver.iter_outputs().len();
    let extended_outputs = driver.iter_outputs().chain(std::iter::repeat(Bit::ZERO));
    let is_whole_result = word.iter().copied().eq(extended_outputs.take(word.len()))
        && word.len() >= required_width.min(driver_width);
    let has_single_fanout = driver
        .iter_outputs()
        .enumerate()
        .all(|(position, bit)| fanout_counts[bit.index()] == u32::from(position < word.len()));

    let upper_bound: Option<BigInt> = list_operands(driver)?.iter().map(compute_upper_bound).sum();
    let is_exact = driver_width >= required_width
        || upper_bound.is_some_and(|bound| bound.bits() <= driver_width as u64);
    (is_whole_result && has_single_fanout && is_exact).then_some(driver)
}

/// The maximum value of `operand`. Returns `None` if it is subtracted, since the sum may then underflow.
fn compute_upper_bound(operand: &ShiftedOperand) -> Option<BigInt> {
    if operand.is_subtracted {
        return None;
    }
    let positions = operand.bits.iter().positions(|bit| *bit != Bit::ZERO);
    Some(
        positions
            .map(|position| BigInt::from(1) << (position + operand.shift))
            .sum(),
    )
}
