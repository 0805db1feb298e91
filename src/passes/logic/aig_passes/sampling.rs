//! Predicts from a sample of a large AIG whether the AIG passes are worth their run time.

use super::params::{DepthPolicy, GainPolicy};
use super::partition::{InputOrder, copy_partition};
use super::pass::AigPass;
use crate::aig::{Aig, EditableAig};
use crate::passes::logic::partition::Partitioning;
use crate::rules::{Grammar, GrammarError};

/// The number of evenly spaced gate ranges in the sample, so that it spans the whole AIG.
const SLICE_COUNT: usize = 4;
/// The consecutive gates in each range; bounds the cost of the prediction.
const GATES_PER_SLICE: usize = 500;
/// Below this size, sampling would save too little time, so the passes always run.
const MIN_GATES_FOR_SAMPLING: usize = 4 * SLICE_COUNT * GATES_PER_SLICE;
/// The positive-gain steps per sampled gate that justify running the passes on the whole AIG.
const MIN_STEPS_PER_GATE: f64 = 0.005;

/// Whether resubstitution and rewriting are expected to reduce `aig` enough to be worth running.
pub(crate) fn is_gain_expected(aig: &Aig, grammar: &Grammar) -> Result<bool, GrammarError> {
    if aig.gate_count() < MIN_GATES_FOR_SAMPLING {
        return Ok(true);
    }

    // In depth-first order from the outputs, gates with close indices are close in the graph.
    let sample = sample_slices(
        &EditableAig::from_aig(aig)
            .to_aig()
            .expect("an unedited AIG is acyclic"),
    );
    let mut step_count = 0;
    for pass in [
        AigPass::Resubstitute(GainPolicy::PositiveGain),
        AigPass::Rewrite(GainPolicy::PositiveGain),
    ] {
        let result = pass.run_pass(&sample, grammar, DepthPolicy::Unconstrained)?;
        step_count += result.steps.len();
    }
    Ok(step_count as f64 >= MIN_STEPS_PER_GATE * sample.gate_count() as f64)
}

/// Copies evenly spaced ranges of gates into a new AIG. Fanins outside the sample become inputs,
/// and gates with fanouts outside the sample become outputs. The inputs of `aig` must precede its
/// gates.
fn sample_slices(aig: &Aig) -> Aig {
    let first_gate_index = 1 + aig.inputs().len();
    let stride = aig.gate_count() / SLICE_COUNT;
    let slice_length = GATES_PER_SLICE.min(stride);
    let slices = (first_gate_index + stride.div_ceil(2)..aig.node_count())
        .step_by(stride.max(1))
        .map(|start| start..aig.node_count().min(start + slice_length))
        .collect();
    let partitioning = Partitioning::from_gate_sets(aig, vec![slices]);
    copy_partition(aig, &partitioning.partitions[0], InputOrder::FirstUse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sample_slices_cuts_chain_into_separate_ranges() {
        let mut aig = Aig::new();
        let inputs = aig.add_inputs(MIN_GATES_FOR_SAMPLING + 1);
        let output = inputs.into_iter().reduce(|a, b| aig.create_and(a, b));
        aig.outputs.extend(output);

        let sample = sample_slices(&aig);
        assert_eq!(sample.gate_count(), SLICE_COUNT * GATES_PER_SLICE);
        assert_eq!(sample.inputs().len(), SLICE_COUNT * (GATES_PER_SLICE + 1));
        assert_eq!(sample.outputs.len(), SLICE_COUNT);
    }
}
