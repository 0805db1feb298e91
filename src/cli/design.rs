//! `akin design` and `akin optimize`.

use std::io::Write;

use itertools::Itertools;

use super::args::DesignArgs;
use super::common::Common;
use super::experience::{describe_remembered, describe_reuse};
use super::report::{Failure, Report, Status};
use crate::base::JobControl;
use crate::flow::{SynthesisParams, SynthesisResult, SynthesisTarget};
use crate::ir::Circuit;
use crate::simulation::SimulationTrace;
use crate::timing::QualityOfResults;
use crate::verify::is_nondeterministic;
use crate::workspace::{self, InitialValueChoice, Workspace};

type Job = fn(
    &Workspace,
    &Circuit,
    &SynthesisParams,
    &JobControl,
) -> Result<SynthesisResult, workspace::Error>;

pub(super) fn run(args: &DesignArgs, common: &Common, job: Job) -> Result<Report, Failure> {
    args.output
        .as_deref()
        .map(workspace::check_format)
        .transpose()?;
    let to_transistors = args.target == SynthesisTarget::Transistors;
    if to_transistors && args.like.is_some() {
        return Err("--like works only with --target cells".into());
    } else if !to_transistors && (args.bench.is_some() || !args.both_polarities.is_empty()) {
        return Err("--bench and --both-polarities need --target transistors".into());
    }
    args.output
        .iter()
        .chain(&args.derivation)
        .chain(&args.bench)
        .try_for_each(|path| workspace::check_folder(path))?;
    let sources = args.sources.to_source_set()?;
    let (control, options) = (common.control(), common.read_options());
    let params = SynthesisParams {
        objective: args.objective,
        max_delay: args.max_delay,
        effort: args.effort,
        seed: args.seed,
        ..SynthesisParams::default()
    };
    stop_on_interrupt(control.clone())?;
    let precedent = args
        .like
        .as_deref()
        .map(workspace::read_derivation)
        .transpose()?;
    let job = |workspace: &Workspace, circuit: &Circuit| {
        super::memory::require_room_for(circuit.gate_estimate());
        let default_choice = InitialValueChoice::from_format(sources.get_format()?);
        let (circuit, initial_values) =
            workspace.prepare_initial_values(circuit, default_choice)?;
        let params = SynthesisParams {
            initial_values,
            ..params
        };
        match &precedent {
            Some(precedent) => workspace.implement_like(&circuit, precedent, &params, &control),
            None => job(workspace, &circuit, &params, &control),
        }
    };
    let run = || match args.target {
        SynthesisTarget::Cells => {
            workspace::least_size(&sources, &options)
                .into_iter()
                .for_each(super::memory::require_room_for);
            Workspace::run_on(common.setup(), (&sources, &options), job)
        }
        SynthesisTarget::Transistors => {
            let workspace = common.workspace()?;
            let read = workspace.read_sources(&sources, &options)?;
            let outcome = workspace.implement_transistors(
                &read.circuit,
                &args.both_polarities,
                &params,
                &control,
            )?;
            Ok((workspace, read, outcome))
        }
    };
    let (workspace, read, outcome) = super::progress::shown(&control, run)?;
    let mut report = build_report(&outcome, &workspace, &params).with_notes(read.notes);
    if let Some(port) = outcome
        .circuit
        .ports()
        .get(read.circuit.ports().len())
        .filter(|_| !to_transistors)
    {
        report.say(format!(
            "Added the input `{}`, which resets the registers to their initial values.",
            port.net.name
        ));
    }
    if let Some(path) = &args.output {
        report = report.with_notes(workspace.write_result(&outcome, path)?);
        report.say(format!("Wrote {}.", path.display()));
    }
    if let Some(path) = &args.bench {
        report = report.with_notes(workspace::write_bench(
            &SimulationTrace::from_generated_stimulus(Circuit::clone(&outcome.circuit).into()),
            path,
        )?);
        report.say(format!("Wrote {}.", path.display()));
    }
    if let Some(path) = &args.derivation {
        workspace::write_derivation(path, &outcome.derivation)?;
        report.say(format!("Wrote {}.", path.display()));
    }
    if let Some(into) = &args.remember {
        let remember =
            || workspace.remember_design(&outcome.derivation, &params, into.as_deref(), &control);
        describe_remembered(&super::progress::shown(&control, remember)?, &mut report);
    }
    Ok(report)
}

/// The first Ctrl-C ends the search, and the best result so far is proved and written. A second ends the program.
fn stop_on_interrupt(control: JobControl) -> Result<(), ctrlc::Error> {
    const INTERRUPTED: i32 = 130;
    ctrlc::set_handler(move || {
        if control.is_cancelled() {
            std::process::exit(INTERRUPTED);
        }
        control.request_cancellation();
        _ = writeln!(
            std::io::stderr(),
            "\nFinishing with the best result so far. Press Ctrl-C again to give up."
        );
    })
}

fn build_report(
    outcome: &SynthesisResult,
    workspace: &Workspace,
    params: &SynthesisParams,
) -> Report {
    let SynthesisResult {
        circuit,
        quality: score,
        derivation,
        ..
    } = outcome;
    let (steps, libraries) = (derivation.step_count(), workspace.grammar().library_names());
    let mut report = Report::new(
        if outcome.meets_max_delay {
            Status::Done
        } else {
            Status::No
        },
        "",
    );
    let (
        name,
        QualityOfResults {
            area,
            delay,
            cell_count: cells,
            ..
        },
    ) = (circuit.name(), score);
    report.say(match derivation.get_transistor_stage() {
        Some(_) => format!("{name}: {area} transistors, delay {delay} as static cells"),
        None => format!("{name}: area {area}, delay {delay}, {cells} cells"),
    });
    if let Some(limit) = params.max_delay.filter(|_| !outcome.meets_max_delay) {
        report.say(format!(
            "The delay limit of {limit} is not met: the best delay found is {}.",
            score.delay
        ));
    }
    let relation = if is_nondeterministic(&derivation.start) {
        "to refine"
    } else {
        "equal to"
    };
    report.say(format!(
        "{} {relation} its input: all {steps} steps were checked.",
        circuit.get_capitalized_verdict()
    ));
    report.report_assumptions(Some(circuit));
    if derivation.get_transistor_stage().is_some() {
        super::transistors::describe(outcome, &mut report);
    }
    let (rewrites, refinements) = (
        derivation.count_rewrites_by_rule(),
        derivation.list_refinement_rules(),
    );
    if !rewrites.is_empty() {
        report.say(format!(
            "Rewritten by: {}",
            rewrites
                .iter()
                .map(|(rule, count)| format!("{rule} ({count}x)"))
                .join(", ")
        ));
    }
    if !refinements.is_empty() {
        report.say(format!("Refined by: {}", refinements.iter().join(", ")));
    }
    report.say(format!(
        "Libraries: {}. Cells: {}.",
        libraries.iter().join(", "),
        workspace.context().cells.name
    ));
    report.set("area", score.area);
    report.set("delay", score.delay);
    report.set("cells", score.cell_count);
    report.set("registers", score.register_count);
    report.set("verdict", circuit.get_verdict());
    report.set("steps", steps);
    report.set("candidates_costed", outcome.candidates_costed);
    describe_reuse(&outcome.reuse, &mut report);
    report.set("meets_limit", outcome.meets_max_delay);
    report.set("rewrites", rewrites);
    report.set("refinements", refinements);
    report.set("libraries", libraries);
    report
}
