//! Switch-level verification: proves transistor circuits free of electrical violations, extracts
//! their logic, and compares their latches with other registers.

mod aig_circuit_builder;
mod clocking;
mod drive;
mod extraction;
mod mismatch_search;
mod requirements;
mod violation;
mod window;

pub use extraction::extract_behavior;
pub use violation::{ElectricalError, ElectricalViolation, MAX_SERIES_DEPTH, ViolationKind};

use std::borrow::Cow;

use self::clocking::{OutputSampling, build_cycle_model, build_latch_model};
use self::extraction::extract_drive_conditions;
use self::mismatch_search::find_mismatch_by_simulation;
use super::assumptions::{
    find_latch_assumption, has_unknown_initial_state, list_environment_assumptions,
};
use super::budget::ProofBudget;
use super::conditions::{ProofConditions, ProofScope};
use super::logic_prover::prove_logic;
use super::port_map::{PortError, PortPairing};
use super::proof_search::ProofSearch;
use super::verdict::Verdict;
use super::verified::Assumption;
use crate::base::JobControl;
use crate::ir::Circuit;

const SWITCH_LEVEL_CONDITIONS: ProofConditions = ProofConditions {
    scope: ProofScope::SwitchLevel,
    reset: None,
    assumes_zero_start: false,
};

/// Like [`super::prove_equivalence`], for circuits that contain devices or in which latches
/// implement other registers.
///
/// A circuit with an electrical violation is refuted. Two-phase latch circuits are compared with
/// unit delays cycle by cycle. Other circuits must agree whenever their inputs have settled.
pub fn prove_at_switch_level(
    circuits: [&Circuit; 2],
    pairing: PortPairing,
    budget: ProofBudget,
    search: ProofSearch,
    control: &JobControl,
) -> Result<Verdict, PortError> {
    let behaviors = circuits.map(extract_behavior);
    if let Err(ElectricalError::Violation(violation)) = &behaviors[0]
        && violation.kind == ViolationKind::Floating
        && let Some(verdict) = prove_drive_equivalence(circuits, pairing, budget, search, control)?
    {
        return Ok(verdict);
    }
    let [first, second] = match behaviors {
        [Ok(first), Ok(second)] => [first, second],
        [Err(error), _] => return Ok(error.into_verdict(circuits[0])),
        [_, Err(error)] => return Ok(error.into_verdict(circuits[1])),
    };

    let prove_models = |first: &Circuit, second: &Circuit| {
        prove_logic(
            first,
            second,
            pairing,
            budget,
            SWITCH_LEVEL_CONDITIONS,
            search,
            control,
        )
    };
    let mut assumptions = list_environment_assumptions(circuits);
    if let Some(first_model) = build_cycle_model(&first, &second)
        && let Some(second_model) = build_cycle_model(&second, &first)
    {
        assumptions.extend(find_latch_assumption([&first, &second]));
        let verdict = prove_models(&first_model, &second_model)?;
        return Ok(verdict.with_assumptions(assumptions));
    }

    assumptions.push(Assumption::SettledInputs);
    for sampling in [OutputSampling::Always, OutputSampling::WhenStable] {
        let Some(first_model) = build_latch_model(&first, sampling) else {
            break;
        };
        let Some(second_model) = build_latch_model(&second, sampling) else {
            break;
        };

        let verdict = prove_models(&first_model, &second_model)?;
        if !verdict.is_undecided() {
            return Ok(verdict.with_assumptions(assumptions));
        }
        // A model stores a register that starts at 1 complemented, which may also be how the specification starts.
        if has_unknown_initial_state(&first)
            && let Some(high_model) = build_latch_model(&first.with_unknown_bits_high(), sampling)
            && let verdict @ Verdict::Proved(_) = prove_models(&high_model, &second_model)?
        {
            return Ok(verdict.with_assumptions(assumptions));
        }
        if let Some(counterexample) =
            find_mismatch_by_simulation(&first_model, &second_model, pairing)?
        {
            return Ok(Verdict::Refuted(counterexample));
        }
    }
    Ok(Verdict::Undecided(()))
}

/// Like [`extract_behavior`], but also removes the second clock phase: latches on a two-phase clock
/// become unit delays where possible.
pub fn extract_logic(circuit: &Circuit) -> Result<Cow<'_, Circuit>, ElectricalError> {
    let behavior = extract_behavior(circuit)?;
    if !behavior.has_devices() {
        return Ok(behavior);
    }

    let model = build_cycle_model(&behavior, &behavior)
        .or_else(|| build_latch_model(&behavior, OutputSampling::Always));
    Ok(model.map_or(behavior, Cow::Owned))
}

/// Compares two transistor networks whose outputs may float. They are equivalent if they drive each
/// output to 0, and to 1, under the same conditions. Signal levels are checked later, in the
/// circuit that instantiates a network. Returns `None` if the conditions of either cannot be
/// extracted.
fn prove_drive_equivalence(
    circuits: [&Circuit; 2],
    pairing: PortPairing,
    budget: ProofBudget,
    search: ProofSearch,
    control: &JobControl,
) -> Result<Option<Verdict>, PortError> {
    let mut assumptions = list_environment_assumptions(circuits);
    for value in [false, true] {
        let conditions = circuits.map(|circuit| {
            if circuit.has_devices() {
                extract_drive_conditions(circuit, value).ok()
            } else {
                None
            }
        });
        let [Some(first), Some(second)] = conditions else {
            return Ok(None);
        };

        let verdict = prove_at_switch_level([&first, &second], pairing, budget, search, control)?;
        let Verdict::Proved(proof) = verdict else {
            return Ok(Some(verdict));
        };
        assumptions.extend(proof.assumptions());
    }
    Ok(Some(Verdict::from_assumptions(assumptions)))
}
