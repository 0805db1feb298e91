//! Random AIGs and an equivalence check for the unit tests of the logic passes.

use fastrand::Rng;
use itertools::Itertools;

use crate::aig::{Aig, Lit};
use crate::base::JobControl;
use crate::solver::{CecResult, check_equivalence};

/// The SAT conflict limit of each equivalence check; it keeps a failing test short.
pub const CONFLICT_LIMIT: u32 = 10_000;

/// Generates about `gate_count` gates of ANDs and full adders, then removes the dangling ones.
pub fn generate_random_aig(random: &mut Rng, input_count: usize, gate_count: usize) -> Aig {
    let mut aig = Aig::new();
    let mut lits = aig.add_inputs(input_count);
    while aig.gate_count() < gate_count {
        // Drawing one fanin from the most recent half of the literals makes the graph deep.
        let [a, b, c] = [0, lits.len() / 2, 0]
            .map(|min_index| lits[random.usize(min_index..lits.len())] ^ random.bool());
        match random.u8(..8) {
            0 => lits.extend(<[Lit; 2]>::from(aig.create_full_adder(a, b, c))),
            _ => lits.push(aig.create_and(a, b)),
        }
    }
    aig.outputs = lits.split_off(lits.len() - gate_count / 8);
    aig.to_compacted()
}

/// Whether `left` and `right` are proved equivalent, with inputs and outputs paired by index.
pub fn are_equivalent(left: &Aig, right: &Aig) -> bool {
    let mut miter = left.clone();
    let inputs = left
        .inputs()
        .iter()
        .map(|input| input.to_lit())
        .collect_vec();
    let right_outputs = miter.instantiate_aig(right, &inputs);
    let output_pairs = right_outputs
        .into_iter()
        .zip_eq(left.outputs.iter().copied())
        .collect_vec();
    check_equivalence(
        &miter,
        &output_pairs,
        CONFLICT_LIMIT,
        &JobControl::default(),
    ) == CecResult::Unsat
}
