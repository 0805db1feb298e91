//! Converts adder blocks to the word operators `+` and `-`, for output languages that lack the library's block types.

use itertools::Itertools;

use crate::base::JobControl;
use crate::ir::{Bit, BlockType, Circuit, CircuitBuilder, Pin, Signal, WordOperator};
use crate::rules::Grammar;

/// What becomes of the blocks of one type.
enum BlockConversion {
    /// This equivalent circuit of word operators is inlined.
    Inline(Box<Circuit>),
    /// The block takes this type, whose body has been converted.
    Retype(BlockType),
    Unchanged,
}

/// Replaces each adder block of `circuit`, at any depth of hierarchy, with word operators that are proved equivalent.
pub fn convert_adders_to_operators(circuit: &Circuit, grammar: &Grammar) -> Circuit {
    let conversions = circuit
        .block_types()
        .iter()
        .map(|block_type| convert_block_type(block_type, grammar))
        .collect_vec();
    let converted =
        circuit.rebuild_with(
            |builder, block, inputs| match &conversions[block.type_index()] {
                BlockConversion::Inline(body) => Some(builder.inline_circuit(body, inputs, None)),
                BlockConversion::Retype(block_type) => {
                    let outputs = builder.add_block(block_type, inputs);
                    if let Some(name) = circuit.get_block_name(block.id) {
                        builder.name_last_block(name.clone());
                    }
                    Some(outputs)
                }
                BlockConversion::Unchanged => None,
            },
        );
    converted.expect("each replacement has the interface of its block")
}

fn convert_block_type(block_type: &BlockType, grammar: &Grammar) -> BlockConversion {
    if let Some(body) = build_operator_body(block_type) {
        let reference = Circuit::from_block_type(block_type);
        // A stopped job still writes its result, so this proof has no job control.
        if grammar
            .prover()
            .prove_equivalence(&reference, &body, &JobControl::default())
            .is_proved()
        {
            return BlockConversion::Inline(Box::new(body));
        }
    }

    let BlockType::Composite(module) = block_type else {
        return BlockConversion::Unchanged;
    };
    let body = convert_adders_to_operators(module.body(), grammar);
    BlockConversion::Retype(BlockType::from_body(body, module.parameters().into()))
}

/// Builds the sum or difference that the name of `block_type` suggests. The caller must prove it equivalent.
fn build_operator_body(block_type: &BlockType) -> Option<Circuit> {
    let (mut builder, inputs, outputs) =
        CircuitBuilder::from_interface(&Circuit::from_block_type(block_type));
    let width = outputs.len();
    let pin_values = Pin::split_values(&block_type.get_input_pins(), &inputs);

    let operands: Vec<Vec<Bit>> = match (block_type, block_type.get_type_name()) {
        (BlockType::BitSum { heights }, _) => {
            let column_pins = heights
                .iter()
                .map(|height| Pin::new("", *height))
                .collect_vec();
            let columns = Pin::split_values(&column_pins, &inputs);
            let collect_row = |row: usize| {
                columns
                    .iter()
                    .map(|column| column.get(row).copied().unwrap_or(Bit::ZERO))
                    .collect()
            };
            (0..*heights.iter().max()?).map(collect_row).collect()
        }
        (_, "Adder" | "Subtractor" | "Increment" | "FullAdder" | "HalfAdder") => {
            pin_values.iter().map(|bits| bits.to_vec()).collect()
        }
        (_, "PopCount") => inputs.chunks(1).map(Vec::from).collect(),
        (_, "Sum") => inputs.chunks(width).map(Vec::from).collect(),
        _ => return None,
    };
    let operator = if block_type.get_type_name() == "Subtractor" {
        WordOperator::Subtract
    } else {
        WordOperator::Add
    };

    let extended_operands = operands.into_iter().map(|operand| {
        operand
            .into_iter()
            .pad_using(width, |_| Bit::ZERO)
            .collect::<Signal>()
    });
    let total = extended_operands
        .reduce(|total, operand| builder.create_word_operator(operator, &[&total, &operand]))?;
    builder.connect_bits(&outputs, &total).ok()?;
    builder.build_circuit().ok()
}
