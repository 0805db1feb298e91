//! Cuts each operator down to the bits that are used. Only a finished circuit shows which those are.

use super::add_block;
use crate::ir::{Block, BlockType, Circuit, CircuitError, Pin, ShiftKind, WordOperator};

/// Narrowing one operator may uncover zeros that narrow those before it, but seldom more than once.
const MAX_ROUNDS: usize = 3;

pub fn narrowed(mut circuit: Circuit) -> Result<Circuit, CircuitError> {
    for _ in 0..MAX_ROUNDS {
        if !circuit.block_types().iter().any(is_operator) {
            break;
        }
        let (size, widths) = (circuit.gate_estimate(), used_widths(&circuit));
        circuit = circuit.rebuild_with(|builder, block, inputs| {
            is_operator(block.block_type).then(|| {
                let mut outputs = match widths[block.id.index()] {
                    0 => Default::default(),
                    width => add_block(
                        builder,
                        block.block_type,
                        &Pin::split_values(&block.block_type.get_input_pins(), inputs),
                        width,
                    ),
                };
                outputs.extend(builder.create_wires(block.iter_outputs().len() - outputs.len()));
                outputs
            })
        })?;
        if circuit.gate_estimate() == size {
            break;
        }
    }
    remove_unread_dont_cares(circuit)
}

/// Removes each don't-care that no block or port reads, such as that of an `x` in an initial value.
fn remove_unread_dont_cares(circuit: Circuit) -> Result<Circuit, CircuitError> {
    if !circuit.block_types().iter().any(BlockType::is_dont_care) {
        return Ok(circuit);
    }
    let mut is_read = vec![false; circuit.bit_count()];
    let pins = circuit.iter_blocks().flat_map(|block| block.inputs);
    for bit in pins.copied().chain(circuit.iter_output_bits()) {
        is_read[bit.index()] = true;
    }
    circuit.rebuild_with(|builder, block, _| {
        let is_unread = block.block_type.is_dont_care()
            && !block.iter_outputs().any(|bit| is_read[bit.index()]);
        is_unread.then(|| builder.create_wires(block.iter_outputs().len()))
    })
}

/// Gates on single bits are not operators: they stay as they were written.
fn is_operator(kind: &BlockType) -> bool {
    matches!(
        kind,
        BlockType::Gate { width: 2.., .. }
            | BlockType::Word { .. }
            | BlockType::Multiply { .. }
            | BlockType::Shift { .. }
    )
}

/// How many of each operator's low output bits are read.
fn used_widths(circuit: &Circuit) -> Vec<usize> {
    let (operators, others): (Vec<Block>, Vec<Block>) = circuit
        .iter_blocks()
        .partition(|block| is_operator(block.block_type));
    let (mut is_used, mut widths) = (
        vec![false; circuit.bit_count()],
        vec![0; circuit.block_count()],
    );
    let read_by_others = others.iter().flat_map(|block| block.inputs).copied();
    circuit
        .iter_output_bits()
        .chain(read_by_others)
        .for_each(|bit| is_used[bit.index()] = true);
    for block in operators.into_iter().rev() {
        let Some(top) = block.iter_outputs().rposition(|bit| is_used[bit.index()]) else {
            continue;
        };
        widths[block.id.index()] = top + 1;
        for (pin, bits) in block.get_input_signals().into_iter().enumerate() {
            let reach = if only_moves_upward(block.block_type, pin) {
                top + 1
            } else {
                bits.len()
            };
            bits.iter()
                .take(reach)
                .for_each(|bit| is_used[bit.index()] = true);
        }
    }
    widths
}

/// Whether each bit on this pin leaves the output's lower bits alone.
fn only_moves_upward(kind: &BlockType, pin: usize) -> bool {
    match kind {
        BlockType::Word { operator, .. } => {
            matches!(
                operator,
                WordOperator::Add | WordOperator::Subtract | WordOperator::Mux
            )
        }
        BlockType::Shift { shift, .. } => *shift == ShiftKind::Left && pin == 0,
        _ => true,
    }
}
