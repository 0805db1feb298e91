//! Searches for a proof or a refutation that an implementation refines a specification. The checker verifies either.

use rustc_hash::FxHashMap;

use super::bmc::find_bounded_violation;
use super::choices::synthesize_choices;
use super::correspondence::{Correspondence, CorrespondenceScope};
use super::dual_rail::encode_dual_rail;
use super::pdr::{Pdr, PdrFailure};
use super::power_up::{guess_selections, synthesize_selections};
use super::simulation::RandomSimulation;
use crate::aig::{Aig, Lit};
use crate::base::JobControl;
use crate::solver::{CecResult, check_equivalence};
use crate::verify::{Certificate, Evidence, PowerUpValue, Trace, TransitionSystem, Unrolling};

/// The inductions that are tried, the cheapest first.
const INDUCTIONS: [(CorrespondenceScope, usize); 4] = [
    (CorrespondenceScope::Registers, 1),
    (CorrespondenceScope::Decoders, 1),
    (CorrespondenceScope::Signals, 1),
    (CorrespondenceScope::Signals, 3),
];
/// Induction deeper than one step is skipped on systems with more nodes than this, where PDR is the cheaper method.
const MAX_DEEP_INDUCTION_NODES: usize = 5000;
/// PDR gets one query for this many conflicts of the proof's budget.
const CONFLICTS_PER_PDR_QUERY: u32 = 2;
/// The most selections that are synthesized after the guesses have failed.
const MAX_SYNTHESIS_ROUNDS: usize = 64;
/// The random steps that are appended to a trace. A specification can often imitate a wrong implementation for a few
/// steps from another power-up state, but not for long.
const TRACE_EXTENSION_STEPS: usize = 32;
/// The random extensions of a trace that are tried against the specification's don't-cares.
const TRACE_EXTENSION_COUNT: usize = 16;
/// The depths of bounded model checking before PDR and after it. A deep unrolling costs most where the property holds.
const BMC_DEPTHS: [&[usize]; 2] = [&[4, 12], &[64]];

/// Returns evidence about the property of `system`, or `None` if the search is out of budget. `name_matches` has, for
/// each state bit of the specification, the implementation's bit of the same name. It is only a hint.
pub fn find_refinement_evidence(
    system: &TransitionSystem,
    name_matches: &[Option<Lit>],
    conflict_limit: u32,
    control: &JobControl,
) -> Option<Evidence> {
    let evidence = if system.choice_inputs.is_empty() {
        search_power_up_states(system, name_matches, conflict_limit, control)
    } else {
        search_choices(system, name_matches, conflict_limit, control)
    };
    evidence.or_else(|| {
        find_three_valued_mismatch(system, conflict_limit, control).map(Evidence::Trace)
    })
}

/// Returns a trace on which an output differs although the specification's don't-cares and power-up state are unknown.
fn find_three_valued_mismatch(
    system: &TransitionSystem,
    conflict_limit: u32,
    control: &JobControl,
) -> Option<Trace> {
    let is_deterministic =
        system.choice_inputs.is_empty() && !system.power_up.contains(&PowerUpValue::Selectable);
    if is_deterministic || control.should_stop() {
        return None;
    }
    let dual_rail = encode_dual_rail(system);
    let selections = vec![Lit::FALSE; dual_rail.power_up.len()];
    let simulated = RandomSimulation::new(&dual_rail, &selections)
        .find_classes()
        .err();
    let mut trace = simulated.or_else(|| {
        find_bounded_violation(
            &dual_rail,
            &selections,
            &[],
            BMC_DEPTHS[0],
            conflict_limit,
            control,
        )
    })?;
    trace.power_up.truncate(system.power_up.len());
    Some(trace)
}

/// Model-checks `system` under one proposal for the specification's don't-cares after another.
fn search_choices(
    system: &TransitionSystem,
    name_matches: &[Option<Lit>],
    conflict_limit: u32,
    control: &JobControl,
) -> Option<Evidence> {
    let mut zeros = Aig::new();
    zeros.add_inputs(system.aig.inputs().len());
    zeros.outputs = vec![Lit::FALSE; system.choice_inputs.len()];
    let mut rng = fastrand::Rng::with_seed(0);
    for choices in synthesize_choices(system, name_matches, control)
        .into_iter()
        .chain([zeros])
    {
        let resolved = system.resolve_choices(&choices)?;
        let state_map: FxHashMap<Lit, Lit> =
            std::iter::zip(system.list_state_lits(), resolved.list_state_lits()).collect();
        let name_matches: Vec<_> = name_matches
            .iter()
            .map(|lit| Some(state_map[&(*lit)?]))
            .collect();
        match search_power_up_states(&resolved, &name_matches, conflict_limit, control) {
            Some(Evidence::Certificate(certificate)) => {
                let choices = Some(choices);
                return Some(Evidence::Certificate(Certificate {
                    choices,
                    ..certificate
                }));
            }
            // The trace only rules out these choices, unless no values of the don't-cares match it.
            Some(Evidence::Trace(trace)) => {
                for _ in 0..TRACE_EXTENSION_COUNT {
                    let extended = extend_trace(trace.clone(), system.input_count, &mut rng);
                    if extended
                        .find_mismatch(system, conflict_limit, control)
                        .is_some()
                    {
                        return Some(Evidence::Trace(extended));
                    }
                }
            }
            None => {}
        }
    }
    None
}

/// Model-checks `system`, which has no choice inputs, from one proposed power-up state of the specification after
/// another.
fn search_power_up_states(
    system: &TransitionSystem,
    name_matches: &[Option<Lit>],
    conflict_limit: u32,
    control: &JobControl,
) -> Option<Evidence> {
    let has_selectable_bits = system.power_up.contains(&PowerUpValue::Selectable);
    let mut guesses = guess_selections(system, name_matches, conflict_limit, control).into_iter();
    let mut traces = Vec::new();
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..guesses.len() + MAX_SYNTHESIS_ROUNDS {
        let selections = guesses
            .next()
            .or_else(|| synthesize_selections(system, &traces, conflict_limit, control))?;
        let trace = match check_model(system, selections, conflict_limit, control)? {
            Evidence::Trace(trace) if has_selectable_bits => trace,
            evidence => return Some(evidence),
        };
        // The trace only rules out these selections, unless no power-up state of the specification matches it.
        let extended = extend_trace(trace.clone(), system.input_count, &mut rng);
        if extended
            .find_mismatch(system, conflict_limit, control)
            .is_some()
        {
            return Some(Evidence::Trace(extended));
        }
        traces.push(trace);
    }
    None
}

fn extend_trace(mut trace: Trace, input_count: usize, rng: &mut fastrand::Rng) -> Trace {
    for _ in 0..TRACE_EXTENSION_STEPS {
        trace
            .inputs
            .push((0..input_count).map(|_| rng.bool()).collect());
    }
    trace
}

/// Model-checks `system` from the power-up state that `selections` gives: simulation, induction, BMC and then PDR.
fn check_model(
    system: &TransitionSystem,
    selections: Vec<Lit>,
    conflict_limit: u32,
    control: &JobControl,
) -> Option<Evidence> {
    if control.should_stop() {
        return None;
    }
    let classes = match RandomSimulation::new(system, &selections).find_classes() {
        Ok(classes) => classes,
        Err(trace) => return Some(Evidence::Trace(trace)),
    };
    let mut certificate = Certificate {
        choices: None,
        selections,
        depth: 1,
        representatives: system.aig.iter_nodes().map(|node| node.to_lit()).collect(),
        clauses: Vec::new(),
    };
    for (scope, depth) in INDUCTIONS {
        if depth > 1 && system.aig.node_count() > MAX_DEEP_INDUCTION_NODES {
            continue;
        }
        let selections = &certificate.selections;
        let correspondence = Correspondence {
            system,
            selections,
            scope,
            classes: classes.clone(),
            conflict_limit,
            control,
        };
        let Some(representatives) = correspondence.find_inductive_classes(depth) else {
            break;
        };
        certificate.representatives = representatives;
        certificate.depth = depth;
        if implies_property(
            system,
            &certificate.representatives,
            conflict_limit,
            control,
        ) {
            return Some(Evidence::Certificate(certificate));
        }
    }

    let Certificate {
        selections,
        representatives,
        ..
    } = &certificate;
    let run_bmc = |depths| {
        find_bounded_violation(
            system,
            selections,
            representatives,
            depths,
            conflict_limit,
            control,
        )
        .map(Evidence::Trace)
    };
    if let Some(evidence) = run_bmc(BMC_DEPTHS[0]) {
        return Some(evidence);
    }
    let query_limit = (conflict_limit / CONFLICTS_PER_PDR_QUERY) as usize;
    match Pdr::new(system, selections, representatives, query_limit, control).find_invariant() {
        Ok(clauses) => Some(Evidence::Certificate(Certificate {
            clauses,
            ..certificate
        })),
        Err(PdrFailure::Violation(trace)) => Some(Evidence::Trace(trace)),
        Err(PdrFailure::OutOfBudget) => run_bmc(BMC_DEPTHS[1]),
    }
}

/// Returns whether the property holds in every state in which the equivalences of `representatives` do.
fn implies_property(
    system: &TransitionSystem,
    representatives: &[Lit],
    conflict_limit: u32,
    control: &JobControl,
) -> bool {
    let mut unrolling = Unrolling::from_any_state(system);
    let step = unrolling.append_step(representatives);
    let pairs: Vec<_> = system
        .iter_obligations()
        .map(|pair| step.map_pair(pair))
        .collect();
    check_equivalence(&unrolling.aig, &pairs, conflict_limit, control) == CecResult::Unsat
}
