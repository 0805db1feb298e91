//! Applies word-level rewrite steps: instantiates the `to` side of each rule, redirects the fanouts
//! of the replaced outputs, and removes dead blocks.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::bit_literal::BitLiteral;
use super::derivation::RewriteStage;
use super::error::{CheckError, ensure_valid};
use crate::ir::{Bit, Circuit, CircuitBuilder, CircuitError, Gate, Signal};

/// Returns `circuit` after all steps of `rewrite`. Fails if two steps replace the same output, or
/// if the steps create a combinational loop.
pub fn apply_rewrite(circuit: &Circuit, rewrite: &RewriteStage) -> Result<Circuit, CircuitError> {
    let (mut builder, inputs, outputs) = CircuitBuilder::from_interface(circuit);
    let replacement_wires: FxHashMap<Bit, Bit> = rewrite
        .steps
        .iter()
        .flat_map(|step| &step.outputs)
        .map(|literal| (literal.bit, builder.create_wire()))
        .collect();
    let bit_map = builder.copy_blocks(circuit, &inputs, |builder, block, block_inputs| {
        // A replaced block is left out here, since a don't-touch one would not be removed as dead.
        let replacements: Option<Signal> = block
            .iter_outputs()
            .map(|output| replacement_wires.get(&output).copied())
            .collect();
        if let Some(wires) =
            replacements.filter(|_| block.block_type.as_dont_touch_primitive().is_some())
        {
            return wires;
        }
        let copied_outputs = circuit.copy_block(builder, block, block_inputs);
        block
            .iter_outputs()
            .zip(copied_outputs)
            .map(|(output, copy)| replacement_wires.get(&output).copied().unwrap_or(copy))
            .collect()
    });

    for step in &rewrite.steps {
        let input_literals = step.inputs.iter().map(|literal| BitLiteral {
            bit: bit_map[literal.bit.index()],
            ..*literal
        });
        let rule_inputs = materialize_literals(&mut builder, input_literals);
        let rule_outputs =
            builder.inline_circuit(&rewrite.instances[step.instance].to, &rule_inputs, None);

        let output_literals = step
            .outputs
            .iter()
            .zip(rule_outputs)
            .map(|(literal, bit)| BitLiteral { bit, ..*literal });
        let replacements = materialize_literals(&mut builder, output_literals);
        let connections = step
            .outputs
            .iter()
            .zip(replacements)
            .unique_by(|(literal, _)| literal.bit);
        for (literal, replacement) in connections {
            builder.connect_bit(replacement_wires[&literal.bit], replacement)?;
        }
    }

    let rewritten = circuit.finish_copy(builder, &bit_map, &outputs)?;
    Ok(rewritten.to_normalized())
}

/// Returns `circuit` with its don't-cares driven by `choices`. Fails unless they fit it and create no loop.
pub fn apply_choices(circuit: &Circuit, choices: &[Bit]) -> Result<Circuit, CheckError> {
    let is_in_range = |bit: &Bit| bit.index() < circuit.bit_count();
    ensure_valid(
        choices.len() == circuit.iter_dont_care_bits().count() && choices.iter().all(is_in_range),
        || "its choices do not fit the don't-cares of its circuit".into(),
    )?;
    circuit
        .replace_dont_cares(choices)
        .map_err(|error| CheckError::Invalid(error.to_string()))
}

/// Returns one bit for each of `literals`. The inverted literals share a single inverter block.
pub fn materialize_literals(
    builder: &mut CircuitBuilder,
    literals: impl Iterator<Item = BitLiteral>,
) -> Signal {
    let literals: Vec<BitLiteral> = literals.collect();
    let inverter_inputs: Signal = literals
        .iter()
        .filter(|literal| literal.inverted)
        .map(|literal| literal.bit)
        .collect();
    let inverter_outputs = if inverter_inputs.is_empty() {
        Signal::new()
    } else {
        builder.create_gate(Gate::Not, &[&inverter_inputs])
    };

    let mut inverted_bits = inverter_outputs.into_iter();
    let mut bits = Signal::new();
    for literal in literals {
        if literal.inverted {
            bits.extend(inverted_bits.next());
        } else {
            bits.push(literal.bit);
        }
    }
    bits
}
