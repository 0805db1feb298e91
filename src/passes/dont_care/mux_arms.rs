//! Chooses each don't-care on a data input of a multiplexer to equal the other data input, which removes the multiplexer.

use crate::ir::{Bit, Block, Circuit};

/// Returns a choice for each of [`Circuit::iter_dont_care_bits`]. A don't-care that removes no multiplexer becomes 0.
pub fn choose_dont_cares(circuit: &Circuit) -> Vec<Bit> {
    let is_free = mark_free_bits(circuit);
    let mut choices = vec![Bit::ZERO; circuit.bit_count()];
    // A free bit has one fanout, which comes later, so its choice is final when its driver is visited.
    for mux in iter_muxes(circuit).rev() {
        for (output, [first, second]) in iter_mux_slices(mux) {
            let choice = match [first, second].map(|arm| is_free[arm.index()]) {
                [true, true] => choices[output.index()],
                [true, false] => second,
                [false, true] => first,
                [false, false] => continue,
            };
            for arm in [first, second] {
                if is_free[arm.index()] {
                    choices[arm.index()] = choice;
                }
            }
        }
    }
    circuit
        .iter_dont_care_bits()
        .map(|bit| choices[bit.index()])
        .collect()
}

/// Marks the bits that can take any value without affecting another: the don't-cares with one fanout, and the outputs
/// with one fanout of multiplexers between two such bits.
fn mark_free_bits(circuit: &Circuit) -> Vec<bool> {
    let fanout_counts = count_bit_fanouts(circuit);
    let mut is_free = vec![false; circuit.bit_count()];
    for bit in circuit.iter_dont_care_bits() {
        is_free[bit.index()] = fanout_counts[bit.index()] == 1;
    }
    for (output, arms) in iter_muxes(circuit).flat_map(iter_mux_slices) {
        is_free[output.index()] =
            fanout_counts[output.index()] == 1 && arms.iter().all(|arm| is_free[arm.index()]);
    }
    is_free
}

/// Counts, for each bit, the block input pins and output ports that read it.
pub(super) fn count_bit_fanouts(circuit: &Circuit) -> Vec<u32> {
    let mut fanout_counts = vec![0; circuit.bit_count()];
    let pins = circuit.iter_blocks().flat_map(|block| block.inputs);
    for bit in pins.copied().chain(circuit.iter_output_bits()) {
        fanout_counts[bit.index()] += 1;
    }
    fanout_counts
}

fn iter_muxes(circuit: &Circuit) -> impl DoubleEndedIterator<Item = Block<'_>> {
    circuit
        .iter_blocks()
        .filter(|block| block.block_type.is_mux())
}

/// Iterates over the output bits of `mux`, each with its two data inputs.
fn iter_mux_slices(mux: Block<'_>) -> impl Iterator<Item = (Bit, [Bit; 2])> {
    let width = mux.iter_outputs().len();
    let get_arms = move |position: usize| [mux.inputs[position], mux.inputs[width + position]];
    mux.iter_outputs().zip((0..width).map(get_arms))
}
