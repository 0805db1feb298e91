//! Recognizes a user's module as a library block by equivalence checking, regardless of its name and structure. The
//! block's refinement rules, and the stored choices among them, then apply to the module.

use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::base::{JobControl, Name};
use crate::ir::{BlockType, Circuit, CircuitBuilder, Pin};
use crate::passes::datapath::refine::Refiner;
use crate::rules::{Grammar, GrammarError};
use crate::verify::{BitLiteral, RewriteStage, RewriteStep, RuleDirection, RuleInstance};

const RULE_NAME: &str = "recognize-module";
/// Smaller modules are left to gate-level optimization, and equivalence checks of larger ones take too long.
const GATE_COUNT_RANGE: RangeInclusive<u64> = 16..=4_000;
/// Bounds the input pins and the output pins of a module, since all permutations of both are tried.
const MAX_PINS: usize = 4;

/// A stage that replaces the instances of each module by the first library block that is proved equivalent to it,
/// provided that the block is smaller.
pub fn recognize_modules(
    circuit: &Circuit,
    refiner: &mut Refiner,
    control: &JobControl,
) -> Result<Option<RewriteStage>, GrammarError> {
    let grammar = refiner.grammar;
    let mut rewrite = RewriteStage::default();
    for block_type in circuit.block_types() {
        if !is_candidate(block_type, grammar) {
            continue;
        }
        let from = Circuit::from_block_type(block_type);
        let is_equivalent = |other: &Circuit| {
            grammar
                .prover()
                .prove_equivalence(&from, other, control)
                .is_proved()
        };
        let Some(to) = list_compatible_blocks(&from, grammar)
            .into_iter()
            .find(is_equivalent)
        else {
            continue;
        };
        if !refiner.is_smaller(&to, &from)? {
            continue;
        }

        let instance = RuleInstance {
            rule: RULE_NAME.into(),
            direction: RuleDirection::Forward,
            parameters: Vec::new(),
            from,
            to,
            only_refines: false,
        };
        for block in circuit
            .iter_blocks()
            .filter(|block| block.block_type == block_type)
        {
            let step = RewriteStep {
                instance: 0,
                blocks: vec![block.id],
                inputs: block.inputs.iter().copied().map(BitLiteral::from).collect(),
                outputs: block.iter_outputs().map(BitLiteral::from).collect(),
            };
            rewrite.push_step(&instance, step);
        }
    }
    Ok((!rewrite.steps.is_empty()).then_some(rewrite))
}

/// Whether `block_type` is a user's combinational module within the size limits. A module with a single block is
/// excluded, because inlining already exposes that block.
fn is_candidate(block_type: &BlockType, grammar: &Grammar) -> bool {
    matches!(block_type, BlockType::Composite(module) if module.body().block_count() > 1)
        && GATE_COUNT_RANGE.contains(&block_type.estimate_gate_count())
        && block_type.get_input_pins().len() <= MAX_PINS
        && block_type.get_output_pins().len() <= MAX_PINS
        && !block_type.has_boundary()
        && !block_type.has_dont_touch()
        && !grammar.catalog().has_block_type(block_type)
}

/// Single-block circuits with the ports of `module`: one for each combinational block type that has refinement rules,
/// and each assignment of its pins to ports of the same widths.
fn list_compatible_blocks(module: &Circuit, grammar: &Grammar) -> Vec<Circuit> {
    let catalog = grammar.catalog();
    let inputs = module.iter_inputs().collect_vec();
    let outputs = module.iter_outputs().collect_vec();
    let type_names = grammar
        .iter_active_rules()
        .filter(|(_, rule)| !rule.is_rewrite())
        .filter_map(|(_, rule)| rule.implements.as_ref())
        .unique();

    let mut circuits = Vec::new();
    for type_name in type_names {
        if catalog
            .get_definition(type_name)
            .is_none_or(|definition| definition.outputs.len() != outputs.len())
        {
            continue;
        }
        for input_order in (0..inputs.len()).permutations(inputs.len()) {
            let widths = input_order
                .iter()
                .map(|port| Some(inputs[*port].width()))
                .collect_vec();
            let Ok(block_type) = catalog.resolve_block_type(type_name, &[], &widths) else {
                continue;
            };
            if block_type.has_boundary() {
                continue;
            }

            let pins = block_type.get_output_pins();
            for output_order in (0..pins.len()).permutations(pins.len()) {
                let has_matching_widths = output_order
                    .iter()
                    .zip(&outputs)
                    .all(|(pin, port)| pins[*pin].width == port.width());
                if has_matching_widths
                    && let Some(circuit) =
                        wrap_block(module, type_name, &block_type, &input_order, &output_order)
                {
                    circuits.push(circuit);
                }
            }
        }
    }
    circuits
}

/// A circuit with the ports of `module` and one block of `block_type`. Input pin `index` reads port
/// `input_order[index]`, and output port `index` is driven by pin `output_order[index]`.
fn wrap_block(
    module: &Circuit,
    name: &Name,
    block_type: &BlockType,
    input_order: &[usize],
    output_order: &[usize],
) -> Option<Circuit> {
    let mut builder = CircuitBuilder::new(name.clone());
    let input_signals = module
        .iter_inputs()
        .map(|port| builder.add_input(port.name.clone(), port.width()))
        .collect_vec();
    let input_bits = input_order
        .iter()
        .flat_map(|port| &input_signals[*port])
        .copied()
        .collect_vec();
    let output_bits = builder.add_block(block_type, &input_bits);

    let pins = block_type.get_output_pins();
    let output_signals = Pin::split_values(&pins, &output_bits);
    for (port, &pin) in module.iter_outputs().zip(output_order) {
        builder.add_output(port.name.clone(), output_signals[pin]);
    }
    builder.build_circuit().ok()
}
