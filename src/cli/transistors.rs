//! What `akin design` and `akin simulate` have to say about transistors.

use itertools::Itertools;
use serde_json::json;

use super::report::{Report, Status};
use crate::flow::SynthesisResult;
use crate::ir::{Circuit, Device};
use crate::learning::learn_design_macrorules;
use crate::passes::transistor::build_derivation_plan;
use crate::simulation::SimulationTrace;
use crate::verify::MAX_SERIES_DEPTH;

/// The names of the inputs beside which a device asks for one more port.
fn supplied(circuit: &Circuit, device: Device) -> Vec<String> {
    let (names, blocks) = (
        circuit.compute_bit_names(),
        circuit
            .iter_blocks()
            .filter(|block| block.block_type.as_device() == Some(device)),
    );
    blocks
        .map(|block| block.inputs[0])
        .sorted()
        .filter_map(|bit| Some(names[bit.index()].as_ref()?.to_string()))
        .collect()
}

pub(super) fn describe(
    SynthesisResult {
        circuit,
        derivation,
        ..
    }: &SynthesisResult,
    report: &mut Report,
) {
    report.say(format!(
        "No net floats or fights, no weak level is left unrestored, no sneak path reaches storage, and no chain is \
         longer than {MAX_SERIES_DEPTH}."
    ));
    let [clocks, given] =
        [Device::OtherPhase, Device::GivenInverse].map(|device| supplied(circuit, device));
    for clock in &clocks {
        report.say(format!(
            "Two-phase clock: in each cycle the added port {clock}_n is high first, then {clock}, and never both."
        ));
    }
    if !given.is_empty() {
        report.say(format!("Needs the inverse of: {}", given.join(", ")));
    }
    let plan = build_derivation_plan(derivation);
    let macrorules = learn_design_macrorules(&plan).learned;
    let levels = plan.iter_levels().enumerate().map(|(level, plan)| {
        let own = macrorules.iter().filter(|it| it.level == level).map(|it| it.to_macrorule(circuit.name()).to_string());
        json!({ "steps": plan.steps.iter().map(|step| &step.name).collect_vec(), "macrorules": own.collect_vec() })
    });
    report.set("plan", levels.collect_vec());
    report.set("transistors", circuit.transistor_count());
    report.set("two_phase_clock", clocks.first());
    report.set("given_inverses", given);
}

/// An output that is not at a full level is a failure, whatever was expected of it.
pub(super) fn describe_flaws(trace: &SimulationTrace, report: &mut Report) {
    for (cycle, output, voltage) in trace.voltage_violations() {
        report.status = Status::No;
        report.say(format!(
            "# cycle {cycle}: `{output}` is not at a full level: {voltage}"
        ));
    }
    let flaws = trace.voltage_violations().iter().map(
        |(cycle, output, it)| json!({ "cycle": cycle, "output": output, "level": it.to_string() }),
    );
    report.set("flaws", flaws.collect_vec());
}
