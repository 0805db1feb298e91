//! Enumerates reassociations of chains of one associative, commutative operator, so that a rule can match two operands
//! that the source did not group together.

use itertools::Itertools;

use crate::ir::{
    Bit, Block, BlockId, BlockType, Circuit, CircuitBuilder, Gate, Signal, WordOperator,
};
use crate::verify::{BitLiteral, RewriteStep, RuleInstance, SubcircuitBuilder};

const RULE_NAME: &str = "regroup";
/// A chain with fewer operands has only one grouping.
const MIN_OPERANDS: usize = 3;
/// Longer chains are skipped, since the number of reassociations is quadratic in the operand count.
const MAX_OPERANDS: usize = 8;

/// A word, and whether it is subtracted.
type ChainOperand = (Signal, bool);

/// Unproved steps that rebuild each chain as a left-deep tree. For each pair of operands, one step combines the pair
/// first, and two steps apply it last, in either order.
pub(super) fn enumerate_reassociations(circuit: &Circuit) -> Vec<(RuleInstance, RewriteStep)> {
    let fanout_counts = circuit.count_fanouts();
    let mut is_in_chain = vec![false; circuit.block_count()];
    let mut reassociations = Vec::new();
    for root in circuit.iter_blocks().rev() {
        if is_in_chain[root.id.index()] {
            continue;
        }
        let Some(operator) = get_chain_operator(root.block_type) else {
            continue;
        };
        let (blocks, operands) = collect_chain(circuit, root, &operator, &fanout_counts);
        for block in &blocks {
            is_in_chain[block.index()] = true;
        }
        if !(MIN_OPERANDS..=MAX_OPERANDS).contains(&operands.len()) {
            continue;
        }

        for (first, second) in (0..operands.len()).tuple_combinations() {
            let others = (0..operands.len()).filter(|index| ![first, second].contains(index));
            let orders = [
                [first, second]
                    .into_iter()
                    .chain(others.clone())
                    .collect_vec(),
                others.clone().chain([first, second]).collect(),
                others.chain([second, first]).collect(),
            ];
            for order in orders {
                let outputs = root.iter_outputs().map(BitLiteral::from).collect();
                reassociations.push(RewriteStep::from_replacement(
                    RULE_NAME,
                    circuit,
                    blocks.clone(),
                    outputs,
                    |subcircuit| build_chain(subcircuit, &operator, &operands, &order),
                ));
            }
        }
    }
    reassociations
}

/// The two-input operator of the chains that can contain a block of `block_type`. One-bit gates are excluded, because
/// the function index matches them under any grouping.
fn get_chain_operator(block_type: &BlockType) -> Option<BlockType> {
    match *block_type {
        BlockType::Word {
            operator: WordOperator::Add | WordOperator::Subtract,
            width,
        } => Some(BlockType::Word {
            operator: WordOperator::Add,
            width,
        }),
        BlockType::Gate {
            gate: gate @ (Gate::And | Gate::Or | Gate::Xor),
            width: width @ 2..,
            ..
        } => Some(BlockType::Gate {
            gate,
            inputs: 2,
            width,
        }),
        BlockType::Multiply { a, b, width, .. } if a == width && b == width => {
            Some(block_type.clone())
        }
        _ => None,
    }
}

/// The blocks and the leaf operands of the maximal fanout-free tree of `operator` blocks whose root is `root`.
fn collect_chain(
    circuit: &Circuit,
    root: Block,
    operator: &BlockType,
    fanout_counts: &[u32],
) -> (Vec<BlockId>, Vec<ChainOperand>) {
    let mut blocks = Vec::new();
    let mut operands = Vec::new();
    let mut pending = vec![(root, false)];
    while let Some((block, is_block_subtracted)) = pending.pop() {
        blocks.push(block.id);
        let is_subtractor = matches!(
            block.block_type,
            BlockType::Word {
                operator: WordOperator::Subtract,
                ..
            }
        );
        for (pin, word) in block.get_input_signals().into_iter().enumerate() {
            let is_subtracted = is_block_subtracted != (is_subtractor && pin == 1);
            if let Some(driver) = word.first().and_then(|bit: &Bit| circuit.get_driver(*bit))
                && driver.iter_outputs().eq(word.iter().copied())
                && word.iter().all(|bit| fanout_counts[bit.index()] == 1)
                && get_chain_operator(driver.block_type).as_ref() == Some(operator)
            {
                pending.push((driver, is_subtracted));
            } else {
                operands.push((word.into(), is_subtracted));
            }
        }
    }
    (blocks, operands)
}

/// Combines `operands` from left to right, in the order of the indices in `order`.
fn build_chain(
    subcircuit: &mut SubcircuitBuilder,
    operator: &BlockType,
    operands: &[ChainOperand],
    order: &[usize],
) -> Signal {
    let mut mapped_operands = Vec::with_capacity(order.len());
    for &index in order {
        let (word, is_subtracted) = &operands[index];
        let literals = word.iter().copied().map(BitLiteral::from).collect_vec();
        mapped_operands.push((subcircuit.map_literals(&literals), *is_subtracted));
    }

    // The leftmost operand of the original chain is never subtracted, so the result is not negated.
    let (result, _) = mapped_operands
        .into_iter()
        .reduce(|left, right| combine_operands(&mut subcircuit.builder, operator, left, right))
        .expect("a chain has at least MIN_OPERANDS operands");
    result
}

/// Combines two operands with one block. The result is marked as subtracted only if both operands are.
fn combine_operands(
    builder: &mut CircuitBuilder,
    operator: &BlockType,
    (left, is_left_subtracted): ChainOperand,
    (right, is_right_subtracted): ChainOperand,
) -> ChainOperand {
    let result = match (is_left_subtracted, is_right_subtracted) {
        (false, true) => builder.create_word_operator(WordOperator::Subtract, &[&left, &right]),
        (true, false) => builder.create_word_operator(WordOperator::Subtract, &[&right, &left]),
        _ => builder.add_block(operator, &[left, right].concat()),
    };
    (result, is_left_subtracted && is_right_subtracted)
}
