//! Compares the search and the checker with explicit-state model checking, on small random systems.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::find_refinement_evidence;
use super::pdr::{Pdr, PdrFailure};
use crate::aig::{Aig, Lit};
use crate::base::JobControl;
use crate::verify::{Certificate, Evidence, PowerUpValue, TransitionSystem};

const CONFLICT_LIMIT: u32 = 100_000;
const INPUT_COUNT: usize = 2;
const STATE_COUNT: usize = 7;

/// Returns a system with random logic, whose property is that some conjunction of state bits is never true.
fn generate_system(rng: &mut Rng) -> TransitionSystem {
    let mut aig = Aig::new();
    let mut lits = aig.add_inputs(INPUT_COUNT + STATE_COUNT);
    let choose_lit = |rng: &mut Rng, lits: &[Lit]| lits[rng.usize(..lits.len())] ^ rng.bool();
    let cube: Vec<Lit> = (0..4)
        .map(|_| choose_lit(rng, &lits[INPUT_COUNT..]))
        .collect();
    let is_violated = aig.create_nary_and(&cube);
    for _ in 0..12 {
        let [a, b] = [(); 2].map(|()| choose_lit(rng, &lits));
        lits.push(if rng.bool() {
            aig.create_and(a, b)
        } else {
            aig.create_xor(a, b)
        });
    }
    aig.outputs = (0..STATE_COUNT)
        .map(|_| choose_lit(rng, &lits[INPUT_COUNT..]))
        .collect();
    let power_up = (0..STATE_COUNT)
        .map(|_| {
            if rng.u8(..5) == 0 {
                PowerUpValue::Arbitrary
            } else {
                PowerUpValue::Known(rng.bool())
            }
        })
        .collect();
    TransitionSystem {
        aig,
        input_count: INPUT_COUNT,
        choice_inputs: 0..0,
        power_up,
        specification_bit_count: 0,
        reset_steps: vec![vec![Some(true), None]; rng.usize(..2)],
        output_pairs: vec![(is_violated, Lit::FALSE)],
        is_settled: Lit::TRUE,
    }
}

/// Returns whether the property of `system` holds, by enumerating its reachable states.
fn check_by_enumeration(system: &TransitionSystem) -> bool {
    let to_bits = |value: usize, width: usize| {
        (0..width)
            .map(|bit| value >> bit & 1 == 1)
            .collect::<Vec<_>>()
    };
    let mut aig = system.aig.clone();
    aig.outputs.push(system.output_pairs[0].0);
    let run_step = |state: &[bool], inputs: usize| {
        let mut next_state =
            aig.evaluate_pattern(&[&to_bits(inputs, INPUT_COUNT)[..], state].concat());
        let is_violated = next_state.pop().unwrap();
        (next_state, is_violated)
    };
    let mut pending: Vec<Vec<bool>> = (0..1 << STATE_COUNT)
        .map(|state| to_bits(state, STATE_COUNT))
        .collect();
    pending.retain(|state| {
        state
            .iter()
            .zip(&system.power_up)
            .all(|(bit, value)| *value != PowerUpValue::Known(!bit))
    });
    for _ in &system.reset_steps {
        pending = pending
            .iter()
            .flat_map(|state| [0b01, 0b11].map(|inputs| run_step(state, inputs).0))
            .collect();
    }
    let mut visited = FxHashSet::default();
    while let Some(state) = pending.pop() {
        if !visited.insert(state.clone()) {
            continue;
        }
        for inputs in 0..1 << INPUT_COUNT {
            let (next_state, is_violated) = run_step(&state, inputs);
            if is_violated {
                return false;
            }
            pending.push(next_state);
        }
    }
    true
}

fn create_empty_certificate(system: &TransitionSystem) -> Certificate {
    Certificate {
        choices: None,
        selections: vec![Lit::FALSE; STATE_COUNT],
        depth: 1,
        representatives: system.aig.iter_nodes().map(|node| node.to_lit()).collect(),
        clauses: Vec::new(),
    }
}

/// Asserts that `find_evidence` decides 300 random systems as enumeration does, with evidence that the checker accepts.
fn assert_agrees_with_enumeration(
    find_evidence: impl Fn(&TransitionSystem, &JobControl) -> Evidence,
) {
    let control = JobControl::default();
    let mut proof_count = 0;
    for seed in 0..300 {
        let system = generate_system(&mut Rng::with_seed(seed));
        match find_evidence(&system, &control) {
            Evidence::Certificate(certificate) => {
                assert!(check_by_enumeration(&system), "seed {seed}");
                assert!(
                    certificate.proves_property(&system, CONFLICT_LIMIT, &control),
                    "seed {seed}"
                );
                proof_count += 1;
            }
            Evidence::Trace(trace) => {
                assert!(!check_by_enumeration(&system), "seed {seed}");
                assert!(
                    trace
                        .find_mismatch(&system, CONFLICT_LIMIT, &JobControl::default())
                        .is_some(),
                    "seed {seed}"
                );
            }
        }
    }
    assert!(
        (60..240).contains(&proof_count),
        "{proof_count} systems are safe"
    );
}

#[test]
fn search_agrees_with_enumeration() {
    assert_agrees_with_enumeration(|system, control| {
        find_refinement_evidence(system, &[None; STATE_COUNT], CONFLICT_LIMIT, control).unwrap()
    });
}

#[test]
fn pdr_alone_agrees_with_enumeration() {
    assert_agrees_with_enumeration(|system, control| {
        let empty = create_empty_certificate(system);
        match Pdr::new(
            system,
            &empty.selections,
            &empty.representatives,
            100_000,
            control,
        )
        .find_invariant()
        {
            Ok(clauses) => Evidence::Certificate(Certificate { clauses, ..empty }),
            Err(PdrFailure::Violation(trace)) => Evidence::Trace(trace),
            Err(PdrFailure::OutOfBudget) => panic!("PDR ran out of budget"),
        }
    });
}

#[test]
fn checker_accepts_no_random_certificate_of_an_unsafe_system() {
    let control = JobControl::default();
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let system = generate_system(&mut rng);
        if check_by_enumeration(&system) {
            continue;
        }
        let is_violated = system.output_pairs[0].0;
        let node_count = system.aig.node_count();
        for depth in 0..4 {
            let mut certificate = Certificate {
                depth,
                ..create_empty_certificate(&system)
            };
            // Each of these would prove the property if it were believed.
            match rng.u8(..3) {
                0 => certificate.clauses.push(vec![!is_violated]),
                1 => certificate.clauses.push(Vec::new()),
                _ => {
                    certificate.representatives[is_violated.node().index()] =
                        Lit::from_bool(is_violated.is_inverted())
                }
            }
            certificate.representatives[rng.usize(..node_count)] =
                Lit(rng.u32(..4 * node_count as u32));
            assert!(
                !certificate.proves_property(&system, CONFLICT_LIMIT, &control),
                "seed {seed}"
            );
        }
    }
}
