//! Decides refinement from the evidence of a search, and states what the decision assumed.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::certificate::{Evidence, TraceMismatch};
use super::clocking::ClockedModel;
use super::system::{PowerUpValue, Trace, TransitionSystem};
use crate::aig::Lit;
use crate::base::JobControl;
use crate::ir::Circuit;
use crate::verify::conditions::{ProofConditions, ProofScope, ResetInput};
use crate::verify::product_machine::{SequentialMiter, StorageBit};
use crate::verify::verdict::{Counterexample, Verdict};
use crate::verify::verified::Assumption;

/// The lengths of reset that are tried, in clock cycles. The first is the weakest assumption. The second lets a reset
/// pass through synchronizers and pipelines, so a refutation is reported only at that length.
const RESET_CYCLE_COUNTS: [u8; 2] = [1, 16];

/// An untrusted search for evidence about a system, within a conflict limit. Its second argument has, for each state
/// bit of the specification, the implementation's bit of the same name.
pub type EvidenceSource =
    fn(&TransitionSystem, &[Option<Lit>], u32, &JobControl) -> Option<Evidence>;

/// Checks whether the second circuit of `miter` refines `specification`, its first. `dont_care_ports` has, for each
/// circuit, the ports of the miter that stand for its don't-cares.
pub(in crate::verify) fn prove_refinement_by_evidence(
    specification: &Circuit,
    miter: &SequentialMiter,
    dont_care_ports: [Range<usize>; 2],
    conditions: ProofConditions,
    find_evidence: EvidenceSource,
    conflict_limit: u32,
    control: &JobControl,
) -> Verdict {
    let Some(bits) = miter.list_storage_bits() else {
        return Verdict::Undecided(());
    };
    let power_up = bits
        .iter()
        .map(|bit| get_power_up_value(bit, conditions))
        .collect();
    let mut model = ClockedModel::new(miter, &bits, power_up);
    if conditions.scope == ProofScope::SwitchLevel && model.clock_inputs.is_some() {
        return Verdict::Undecided(());
    }
    model.system.choice_inputs = dont_care_ports[0].clone();
    let is_dont_care = |port: &usize| dont_care_ports.iter().any(|ports| ports.contains(port));
    // A trace fixes the previous value of each clock input, which would restrict a don't-care that drives a clock.
    let can_refute = !model.clock_inputs.iter().flatten().any(is_dont_care);
    let name_matches = match_names(&bits, &model.system);

    let mut assumptions = Vec::new();
    if conditions.assumes_zero_start && bits.iter().any(|bit| bit.initial.is_none()) {
        assumptions.push(Assumption::ZeroInitialValues);
    }
    let mut asynchronous_resets = Vec::new();
    if conditions.scope == ProofScope::WholeCircuit {
        asynchronous_resets = list_asynchronous_resets(miter, &bits);
        asynchronous_resets.retain(|reset| !is_dont_care(&reset.index));
    }
    if !asynchronous_resets.is_empty() {
        assumptions.push(Assumption::AsynchronousResetApplied);
    }
    // The user's polarity overrides that of the reset pins.
    let resets = asynchronous_resets
        .into_iter()
        .chain(conditions.reset)
        .collect_vec();

    let cycle_counts = if conditions.reset.is_some() {
        &RESET_CYCLE_COUNTS[..]
    } else {
        &[0]
    };
    let mut verdict = Verdict::Undecided(());
    for cycle_count in cycle_counts {
        model.system.reset_steps = list_reset_steps(miter, &bits, &model, &resets, *cycle_count);
        for forced_inputs in &mut model.system.reset_steps {
            for ports in dont_care_ports.clone() {
                forced_inputs[ports].fill(None);
            }
        }
        let system = &model.system;
        verdict = match find_evidence(system, &name_matches, conflict_limit, control) {
            Some(Evidence::Certificate(certificate))
                if certificate.proves_property(system, conflict_limit, control) =>
            {
                let reset = conditions.reset.map(|_| Assumption::ResetApplied {
                    cycle_count: *cycle_count,
                });
                return Verdict::from_assumptions(assumptions.into_iter().chain(reset));
            }
            Some(Evidence::Trace(trace))
                if can_refute
                    && let Some(mismatch) =
                        trace.find_mismatch(system, conflict_limit, control) =>
            {
                Verdict::Refuted(build_counterexample(
                    specification,
                    &bits,
                    &model,
                    &trace,
                    mismatch,
                ))
            }
            Some(_) | None => Verdict::Undecided(()),
        };
    }
    verdict
}

fn get_power_up_value(bit: &StorageBit, conditions: ProofConditions) -> PowerUpValue {
    match bit.initial {
        Some(value) => PowerUpValue::Known(value),
        None if conditions.assumes_zero_start => PowerUpValue::Known(false),
        None if bit.is_in_specification => PowerUpValue::Selectable,
        None => PowerUpValue::Arbitrary,
    }
}

/// Returns, for each state bit of `system`, the implementation's state bit of the same name.
fn match_names(bits: &[StorageBit], system: &TransitionSystem) -> Vec<Option<Lit>> {
    let implementation_lits: FxHashMap<&str, Lit> = (bits.iter().zip(system.list_state_lits()))
        .filter(|(bit, _)| !bit.is_in_specification)
        .map(|(bit, lit)| (bit.name, lit))
        .collect();
    let mut matches = bits
        .iter()
        .map(|bit| implementation_lits.get(bit.name).copied())
        .collect_vec();
    matches.resize(system.power_up.len(), None);
    matches
}

/// Returns the ports that directly drive the asynchronous reset of a register with no initial value. A port that does
/// so in both polarities is left out.
fn list_asynchronous_resets(miter: &SequentialMiter, bits: &[StorageBit]) -> Vec<ResetInput> {
    let reset_lits = bits
        .iter()
        .filter(|bit| bit.initial.is_none())
        .map(|bit| bit.reset)
        .unique()
        .collect_vec();
    let to_reset_input = |lit: &Lit| {
        Some(ResetInput {
            index: miter.find_port(*lit)?,
            active_level: !lit.is_inverted(),
        })
    };
    reset_lits
        .iter()
        .filter(|lit| !reset_lits.contains(&!**lit))
        .filter_map(to_reset_input)
        .collect()
}

/// Returns the steps in which all of `resets` are active: `cycle_count` cycles of every clock, or else one step.
fn list_reset_steps(
    miter: &SequentialMiter,
    bits: &[StorageBit],
    model: &ClockedModel,
    resets: &[ResetInput],
    cycle_count: u8,
) -> Vec<Vec<Option<bool>>> {
    if resets.is_empty() {
        return Vec::new();
    }
    let build_step = |clock_ports: &[usize], clock_level: bool| {
        let mut forced_inputs = vec![None; miter.port_count];
        for port in clock_ports {
            forced_inputs[*port] = Some(clock_level);
        }
        for reset in resets {
            forced_inputs[reset.index] = Some(reset.active_level);
        }
        forced_inputs
    };
    let (Some(clock_inputs), 1..) = (&model.clock_inputs, cycle_count) else {
        return vec![build_step(&[], false); usize::from(cycle_count.max(1))];
    };
    // An input that only gates a clock stays free, unless every clock is gated.
    let direct_ports = bits
        .iter()
        .filter_map(|bit| miter.find_port(bit.clock))
        .unique()
        .collect_vec();
    let clock_ports = if direct_ports.is_empty() {
        clock_inputs
    } else {
        &direct_ports
    };
    (0..=2 * cycle_count)
        .map(|half_cycle| build_step(clock_ports, half_cycle % 2 == 1))
        .collect()
}

fn build_counterexample(
    specification: &Circuit,
    bits: &[StorageBit],
    model: &ClockedModel,
    trace: &Trace,
    mismatch: TraceMismatch,
) -> Counterexample {
    let steps = &trace.inputs[..=mismatch.step_index];
    let mut rows = match &model.clock_inputs {
        None => steps.to_vec(),
        Some(clock_inputs) => list_events(steps, clock_inputs, &trace.power_up[bits.len()..]),
    };
    for row in &mut rows {
        row.truncate(specification.iter_input_bits().len());
    }
    let power_up = (bits.iter().zip(&model.system.power_up).zip(&trace.power_up))
        .filter(|((_, kind), _)| **kind == PowerUpValue::Arbitrary)
        .map(|((bit, _), value)| (bit.name.into(), *value))
        .collect();
    Counterexample {
        power_up,
        is_event_based: model.clock_inputs.is_some(),
        ..Counterexample::new(specification, rows, mismatch.output_index)
    }
}

/// Returns the inputs after each event of `steps`, up to the first event of the last step. `initial_clocks` are the
/// values of `clock_inputs` at power-up.
fn list_events(
    steps: &[Vec<bool>],
    clock_inputs: &[usize],
    initial_clocks: &[bool],
) -> Vec<Vec<bool>> {
    let mut clocks = initial_clocks.to_vec();
    let mut events = Vec::new();
    for inputs in steps {
        let mut data_event = inputs.clone();
        for (port, clock) in clock_inputs.iter().zip(&mut clocks) {
            data_event[*port] = std::mem::replace(clock, inputs[*port]);
        }
        events.extend([data_event, inputs.clone()]);
    }
    events.pop();
    events.dedup();
    events
}
