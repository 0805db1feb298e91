//! Idiom recognition: finds wide reductions and decoders, which have no HDL operator and are therefore written as one
//! statement per row.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::base::JobControl;
use crate::ir::{Bit, Block, BlockType, Circuit, Gate, Signal, WordOperator};
use crate::passes::datapath::refine::Refiner;
use crate::rules::{Grammar, GrammarError};
use crate::verify::{
    BitLiteral, RewriteStage, RewriteStep, RuleInstance, SubcircuitBuilder, apply_rewrite,
};

const CHAIN_RULE_NAME: &str = "gather-chain";
const DECODER_RULE_NAME: &str = "gather-decoder";

/// Structures with fewer rows are left to gate-level optimization, which handles them equally well.
const MIN_ROWS: usize = 8;
/// One less than `MIN_ROWS`, because the comparison with address 0 may have been written as a reduction.
const MIN_DECODER_COMPARISONS: usize = MIN_ROWS - 1;
/// Bounds the size of a decoder, which is exponential in its address width.
const MAX_ADDRESS_BITS: usize = 12;
/// A decoder may have at most this many outputs per used output. Sparser comparisons are left as they are.
const MAX_OUTPUTS_PER_ROW: usize = 4;

/// A proved stage that replaces long chains of word-wide AND or OR gates by one reduction per bit. If `is_area_only`,
/// it also replaces the comparisons of one address with many constants by a decoder, where that is smaller.
pub fn recognize_idioms(
    circuit: &Circuit,
    refiner: &mut Refiner,
    is_area_only: bool,
    control: &JobControl,
) -> Result<Option<RewriteStage>, GrammarError> {
    let grammar = refiner.grammar;
    let mut candidates = find_reduction_chains(circuit);
    if is_area_only {
        for (instance, step) in find_decoders(circuit, grammar) {
            if refiner.is_smaller(&instance.to, &instance.from)? {
                candidates.push((instance, step));
            }
        }
    }

    let mut rewrite = RewriteStage::default();
    for (instance, step) in candidates {
        if grammar
            .prover()
            .prove_equivalence(&instance.from, &instance.to, control)
            .is_proved()
        {
            rewrite.push_step(&instance, step);
        }
    }
    let is_applicable = !rewrite.steps.is_empty() && apply_rewrite(circuit, &rewrite).is_ok();
    Ok(is_applicable.then_some(rewrite))
}

/// The reduction operator that corresponds to a multi-bit AND or OR gate.
fn get_reduction_operator(block_type: &BlockType) -> Option<WordOperator> {
    match block_type {
        BlockType::Gate {
            gate: Gate::And,
            width: 2..,
            ..
        } => Some(WordOperator::All),
        BlockType::Gate {
            gate: Gate::Or,
            width: 2..,
            ..
        } => Some(WordOperator::Any),
        _ => None,
    }
}

/// An unproved step for each maximal fanout-free tree of at least `MIN_ROWS - 1` multi-bit AND or OR gates.
fn find_reduction_chains(circuit: &Circuit) -> Vec<(RuleInstance, RewriteStep)> {
    if !circuit
        .block_types()
        .iter()
        .any(|block_type| get_reduction_operator(block_type).is_some())
    {
        return Vec::new();
    }

    let fanout_counts = circuit.count_fanouts();
    let mut is_in_chain = vec![false; circuit.block_count()];
    let mut steps = Vec::new();
    for root in circuit.iter_blocks().rev() {
        if is_in_chain[root.id.index()] {
            continue;
        }
        let Some(operator) = get_reduction_operator(root.block_type) else {
            continue;
        };

        let mut blocks = vec![root.id];
        let mut operands = Vec::new();
        let mut pending = root.get_input_signals().to_vec();
        while let Some(word) = pending.pop() {
            if let Some(driver) = circuit.get_driver(word[0])
                && word.iter().all(|bit| fanout_counts[bit.index()] == 1)
                && driver.iter_outputs().eq(word.iter().copied())
                && get_reduction_operator(driver.block_type) == Some(operator)
            {
                blocks.push(driver.id);
                pending.extend(driver.get_input_signals());
            } else {
                operands.push(word);
            }
        }
        for block in &blocks {
            is_in_chain[block.index()] = true;
        }
        if blocks.len() + 1 < MIN_ROWS {
            continue;
        }

        let width = root.iter_outputs().len();
        let outputs = root.iter_outputs().map(BitLiteral::from).collect();
        steps.push(RewriteStep::from_replacement(
            CHAIN_RULE_NAME,
            circuit,
            blocks,
            outputs,
            |subcircuit| build_reductions(subcircuit, operator, &operands, width),
        ));
    }
    steps
}

/// For each of `width` bit positions, reduces that bit of all `operands`, in reverse order, with `operator`. Constant
/// bits that are the operator's identity are omitted.
fn build_reductions(
    subcircuit: &mut SubcircuitBuilder,
    operator: WordOperator,
    operands: &[&[Bit]],
    width: usize,
) -> Signal {
    let identity = Bit::from_bool(operator == WordOperator::All);
    let mut outputs = Signal::with_capacity(width);
    for position in 0..width {
        let column = operands
            .iter()
            .rev()
            .map(|word| word[position])
            .filter(|bit| *bit != identity)
            .map(BitLiteral::from)
            .collect_vec();
        let bits = subcircuit.map_literals(&column);
        if bits.is_empty() {
            outputs.push(identity);
        } else {
            let reduction = BlockType::Word {
                operator,
                width: bits.len(),
            };
            outputs.push(subcircuit.builder.add_block(&reduction, &bits)[0]);
        }
    }
    outputs
}

/// If `block` tests an address for equality with a constant in its range, returns the address without its leading
/// zeros, and the constant.
fn match_constant_comparison(block: Block<'_>) -> Option<(&[Bit], usize)> {
    let BlockType::Word {
        operator: WordOperator::Equal,
        width,
    } = block.block_type
    else {
        return None;
    };
    let (first, second) = block.inputs.split_at(*width);
    [(first, second), (second, first)]
        .into_iter()
        .find_map(|(address, constant)| {
            let address_width = address.iter().rposition(|bit| *bit != Bit::ZERO)? + 1;
            let value = constant.iter().try_rfold(0_usize, |value, bit| {
                Some(value.checked_mul(2)? + usize::from(bit.as_constant()?))
            })?;
            let is_in_range = address_width <= MAX_ADDRESS_BITS && value < 1 << address_width;
            is_in_range.then_some((&address[..address_width], value))
        })
}

/// The logic that selects one row of an array.
struct DecoderRow<'a> {
    comparison: Block<'a>,
    /// The AND of the comparison and an enable, or the comparison itself if there is no enable.
    select: Block<'a>,
    /// The constant that the address is compared with.
    index: usize,
}

/// An unproved step for each large, dense group of constant comparisons that share an address and an enable.
fn find_decoders(circuit: &Circuit, grammar: &Grammar) -> Vec<(RuleInstance, RewriteStep)> {
    let comparisons = circuit.iter_blocks().filter_map(match_constant_comparison);
    if comparisons.take(MIN_DECODER_COMPARISONS).count() < MIN_DECODER_COMPARISONS {
        return Vec::new();
    }

    // Maps each input of a two-input AND gate to that gate and its other input.
    let and_type = BlockType::from_gate(Gate::And, 2);
    let and_fanouts: FxHashMap<Bit, (Block, Bit)> = circuit
        .iter_blocks()
        .filter(|block| *block.block_type == and_type)
        .flat_map(|gate| [0, 1].map(|pin| (gate.inputs[pin], (gate, gate.inputs[1 - pin]))))
        .collect();
    let fanout_counts = circuit.count_fanouts();

    let mut groups = IndexMap::<_, Vec<DecoderRow>>::new();
    for comparison in circuit.iter_blocks() {
        let Some((address, index)) = match_constant_comparison(comparison) else {
            continue;
        };
        let output = comparison.get_output(0);
        let (select, enable) = match and_fanouts.get(&output) {
            Some(&(gate, enable)) if fanout_counts[output.index()] == 1 => (gate, enable),
            _ => (comparison, Bit::ONE),
        };
        groups
            .entry((address, enable))
            .or_default()
            .push(DecoderRow {
                comparison,
                select,
                index,
            });
    }

    groups
        .into_iter()
        .filter(|((address, _), rows)| {
            rows.len() >= MIN_DECODER_COMPARISONS
                && MAX_OUTPUTS_PER_ROW * rows.len() >= 1 << address.len()
        })
        .filter_map(|((address, enable), rows)| {
            build_decoder_step(circuit, grammar, address, enable, &rows)
        })
        .collect()
}

/// The step that replaces `rows` by one `Decoder` block, or `None` if the grammar has no such block type.
fn build_decoder_step(
    circuit: &Circuit,
    grammar: &Grammar,
    address: &[Bit],
    enable: Bit,
    rows: &[DecoderRow],
) -> Option<(RuleInstance, RewriteStep)> {
    let decoder_type = grammar
        .catalog()
        .resolve_block_type("Decoder", &[], &[Some(address.len()), Some(1)])
        .ok()?;
    let blocks = rows
        .iter()
        .flat_map(|row| [row.comparison.id, row.select.id])
        .unique()
        .collect();
    let outputs = rows
        .iter()
        .map(|row| row.select.get_output(0).into())
        .collect();
    let build_decoder = |subcircuit: &mut SubcircuitBuilder| {
        let literals = address
            .iter()
            .copied()
            .chain([enable])
            .map(BitLiteral::from)
            .collect_vec();
        let inputs = subcircuit.map_literals(&literals);
        let selects = subcircuit.builder.add_block(&decoder_type, &inputs);
        rows.iter().map(|row| selects[row.index]).collect()
    };
    Some(RewriteStep::from_replacement(
        DECODER_RULE_NAME,
        circuit,
        blocks,
        outputs,
        build_decoder,
    ))
}
