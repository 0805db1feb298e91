//! Proves words equal by symbolic computer algebra: their difference, as a polynomial modulo
//! 2^width, is reduced by backward rewriting.
//!
//! A difference that reduces to zero is a proof. Any other result is inconclusive, so this method
//! never refutes.

use itertools::Itertools;
use num_bigint::BigInt;

use super::adder_checker::CheckedAdders;
use super::adder_claims::AdderSource;
use super::backward_rewriting::{BackwardRewriter, PolynomialLimits};
use super::polynomial::{PolynomialModel, has_adder_tree, is_arithmetic};
use super::remainder::prove_remainder_zero;
use crate::aig::Aig;
use crate::base::JobControl;
use crate::ir::{Bit, BlockType, Circuit, CircuitBuilder};

/// The limits for circuits of arithmetic blocks. They are high because no other method can prove a
/// wide multiplier. A Booth digit selects a whole partial-product row, so the growth that it causes
/// is proportional to the width.
const WORD_LEVEL_LIMITS: PolynomialLimits = PolynomialLimits {
    sat_column_counts: &[0],
    work_per_gate: 100,
    max_work: usize::MAX,
    growth_per_column: 8,
};
/// The limits for adders that were detected in gates. They are low because detection may have
/// missed some adders, in which case the rewriting diverges.
const GATE_LEVEL_LIMITS: PolynomialLimits = PolynomialLimits {
    sat_column_counts: &[0, 4, 7],
    work_per_gate: 10,
    max_work: 8_000_000,
    growth_per_column: 0,
};

/// Whether each output word of `first` is proved to be the same polynomial as that of `second`.
/// The circuits must be combinational and have identical ports.
pub(super) fn prove_word_level(first: &Circuit, second: &Circuit, control: &JobControl) -> bool {
    let (mut builder, inputs, outputs) = CircuitBuilder::from_interface(first);
    let first_outputs = builder.inline_circuit(first, &inputs, None);
    let second_outputs = builder.inline_circuit(second, &inputs, None);
    builder
        .connect_bits(&outputs, &first_outputs)
        .expect("the output wires have no driver yet");
    builder.add_output("", &second_outputs);
    let Ok(miter) = builder
        .build_circuit()
        .map(|miter| miter.flatten_hierarchy().to_normalized())
    else {
        return false;
    };

    let widths = first.iter_outputs().map(|net| net.width()).collect_vec();
    miter.block_types().iter().any(is_arithmetic)
        && prove_output_halves_equal(&miter, &widths, &WORD_LEVEL_LIMITS, control)
}

/// Like [`prove_word_level`], for the case that at least one of `circuits` has an adder tree made
/// of gates. The adders that `adder_source` claims are checked and lifted to blocks first.
pub(super) fn prove_gate_level(
    circuits: [&Circuit; 2],
    adder_source: AdderSource,
    control: &JobControl,
) -> bool {
    let lifted_trees = circuits.map(|circuit| {
        if has_adder_tree(circuit.block_types()) {
            None
        } else {
            CheckedAdders::from_source(&circuit.bit_blast().aig, adder_source)
        }
    });
    if lifted_trees.iter().all(Option::is_none) {
        return false;
    }

    let mut builder = CircuitBuilder::new("both");
    let inputs = builder.add_input("in", circuits[0].iter_input_bits().len());
    for (circuit, lifted_tree) in circuits.into_iter().zip(lifted_trees) {
        let outputs = match lifted_tree {
            Some(tree) => tree.add_to_builder(&mut builder, &inputs),
            None => builder.inline_circuit(&circuit.flatten_hierarchy(), &inputs, None),
        };
        builder.add_output("", &outputs);
    }
    let Ok(miter) = builder.build_circuit() else {
        return false;
    };

    // A netlist may have one port for each bit of a word, so all outputs are first tried as one.
    let port_widths = circuits[0]
        .iter_outputs()
        .map(|net| net.width())
        .collect_vec();
    let total_width = [port_widths.iter().sum()];
    let mut word_partitions = [&total_width, &port_widths[..]].into_iter().dedup();
    word_partitions
        .any(|widths| prove_output_halves_equal(&miter, widths, &GATE_LEVEL_LIMITS, control))
}

/// Whether `aig` is proved to implement the adder tree `block_type`. The first outputs of `aig` are
/// the block's inputs, and the remaining outputs are claimed to be the low bits of its result.
pub(super) fn prove_implements_block(
    aig: &Aig,
    block_type: &BlockType,
    adder_source: AdderSource,
    control: &JobControl,
) -> bool {
    if !has_adder_tree(std::slice::from_ref(block_type)) {
        return false;
    }
    let Some(tree) = CheckedAdders::from_source(aig, adder_source) else {
        return false;
    };

    let mut builder = CircuitBuilder::new("both");
    let inputs = builder.add_input("in", aig.inputs().len());
    let pins = tree.add_to_builder(&mut builder, &inputs);
    let (block_inputs, claimed) = pins.split_at(block_type.input_bit_count());
    let reference = Circuit::from_block_type(block_type);
    let expected = builder.inline_circuit(&reference.flatten_hierarchy(), block_inputs, None);
    builder.add_output("", &[claimed, &expected[..claimed.len()]].concat());
    let Ok(miter) = builder.build_circuit() else {
        return false;
    };

    prove_output_halves_equal(&miter, &[claimed.len()], &GATE_LEVEL_LIMITS, control)
}

/// Whether the first half of the output bits of `circuit` is proved equal to the second half. Each
/// half is divided into words of the given `widths`.
fn prove_output_halves_equal(
    circuit: &Circuit,
    widths: &[usize],
    limits: &PolynomialLimits,
    control: &JobControl,
) -> bool {
    let outputs = circuit.iter_output_bits().collect_vec();
    let (mut first_half, mut second_half) = outputs.split_at(outputs.len() / 2);
    widths.iter().all(|&width| {
        let words = [&mut first_half, &mut second_half].map(|bits| {
            bits.split_off(..width)
                .expect("each half has as many bits as the sum of the widths")
        });
        let model = PolynomialModel {
            circuit,
            modulus_mask: (BigInt::from(1) << width) - 1,
        };

        // SAT gets fewer than half of the columns.
        limits
            .sat_column_counts
            .iter()
            .copied()
            .filter(|&count| 2 * count < width || count == 0)
            .any(|count| prove_words_equal(&model, words, count, limits, control))
    })
}

/// Whether words `a` and `b` are proved equal. The top `sat_column_count` columns of their
/// difference are proved by SAT, and the others by backward rewriting.
fn prove_words_equal(
    model: &PolynomialModel,
    [a, b]: [&[Bit]; 2],
    sat_column_count: usize,
    limits: &PolynomialLimits,
    control: &JobControl,
) -> bool {
    let difference = model.build_difference(a, b);
    let split_column = a.len() - sat_column_count;
    let Some(remainder) =
        BackwardRewriter::compute_remainder(model, limits, difference, split_column, control)
    else {
        return false;
    };
    remainder.is_empty() || prove_remainder_zero(model.circuit, remainder, a.len())
}
