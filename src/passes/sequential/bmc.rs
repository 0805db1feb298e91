//! Bounded model checking (Biere, Cimatti, Clarke and Zhu, 1999).

use crate::aig::Lit;
use crate::base::JobControl;
use crate::solver::{CecResult, Mismatch, check_equivalence};
use crate::verify::{Trace, TransitionSystem, Unrolling};

/// Bounds the memory of an unrolling.
const MAX_UNROLLED_NODES: usize = 2_000_000;

/// Returns a trace that violates the property of `system`. The equivalences in `representatives` must be invariant.
/// `depths` are searched in ascending order, so that traces are short.
pub(super) fn find_bounded_violation(
    system: &TransitionSystem,
    selections: &[Lit],
    representatives: &[Lit],
    depths: &[usize],
    conflict_limit: u32,
    control: &JobControl,
) -> Option<Trace> {
    let pairs_per_step = system.iter_obligations().count();
    let mut unrolling = Unrolling::from_reset(system, selections);
    let mut checked_depth = 0;
    for &depth in depths {
        if depth * system.aig.node_count() > MAX_UNROLLED_NODES || control.should_stop() {
            break;
        }
        let first_step_index = unrolling.inputs.len();
        let mut pairs = Vec::new();
        for _ in checked_depth..depth {
            let step = unrolling.append_step(representatives);
            pairs.extend(system.iter_obligations().map(|pair| step.map_pair(pair)));
        }
        match check_equivalence(&unrolling.aig, &pairs, conflict_limit, control) {
            CecResult::Unsat => checked_depth = depth,
            CecResult::Sat(Mismatch {
                pair_index: index,
                inputs: pattern,
            }) => {
                return Some(
                    unrolling
                        .extract_trace(&pattern, first_step_index + index / pairs_per_step + 1),
                );
            }
            CecResult::Unknown => break,
        }
    }
    None
}
