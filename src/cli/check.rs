//! `akin check`.

use std::path::Path;

use super::args::CheckArgs;
use super::common::Common;
use super::report::{Failure, Report, Status};
use crate::base::FileError;
use crate::formats::counterexample::format_vectors;
use crate::ir::Circuit;
use crate::passes::recognition::PROOF_SEARCH;
use crate::timing::QualityOfResults;
use crate::verify::{CheckError, Derivation, Stage};
use crate::verify::{
    ProofBudget, ProofConditions, Prover, Verdict, is_nondeterministic, prove_under_conditions,
};
use crate::workspace::{read_derivation, save};

pub(super) fn run(args: &CheckArgs, common: &Common) -> Result<Report, Failure> {
    let (first, second) = args.sources.to_pair()?;
    let Some(second) = second else {
        if args.reset.name_and_level.is_some() {
            return Err("--reset needs two circuits".into());
        }
        return replay(&first.path, common);
    };
    let sources = [&first.to_source_set()?, &second.to_source_set()?];
    let (control, workspace) = (common.control(), common.workspace()?);
    let ([first, second], source_assumptions) =
        workspace.read_for_comparison(sources, &common.read_options())?;
    control.report_progress("proving", 0.0);
    let conditions = ProofConditions::from_reset(args.reset.find_input(&first.circuit)?);
    let compare = || {
        prove_under_conditions(
            [&first.circuit, &second.circuit],
            common.pairing(),
            ProofBudget::CHECK,
            conditions,
            PROOF_SEARCH,
            &control,
        )
    };
    let verdict = match super::progress::shown(&control, compare)? {
        Verdict::Proved(proof) => Verdict::Proved(proof.with_assumptions(source_assumptions)),
        verdict => verdict,
    };
    let claim = if is_nondeterministic(&first.circuit) {
        "the second circuit refines the first"
    } else {
        "the circuits are equivalent"
    };
    let (status, text, counterexample) = match &verdict {
        Verdict::Proved(proof) => (
            Status::Done,
            format!("{}: {claim}.", proof.get_capitalized_verdict()),
            None,
        ),
        Verdict::Refuted(found) => (Status::No, format!("Refuted: {found}"), Some(found)),
        Verdict::Undecided(()) => (
            Status::Undecided,
            "Undecided: neither a proof nor a difference was found.".into(),
            None,
        ),
    };
    if let Some((path, found)) = args.counterexample.as_ref().zip(counterexample) {
        save(
            path,
            format_vectors(found, [&first.circuit, &second.circuit]).as_bytes(),
        )?;
    }
    let mut report = Report::new(status, text)
        .with_notes(first.notes)
        .with_notes(second.notes);
    report.set("verdict", verdict.as_str());
    report.report_assumptions(verdict.as_proof());
    report.set_counterexample(counterexample);
    Ok(report)
}

fn replay(path: &Path, common: &Common) -> Result<Report, Failure> {
    let with_hint = |error: FileError| FileError {
        cause: format!("{}; to compare circuits, name two", error.cause),
        ..error
    };
    let control = common.control();
    let derivation = read_derivation(path).map_err(with_hint)?;
    let library = if !common.cells.is_empty() {
        Some(common.workspace()?.context().cells.clone())
    } else {
        None
    };
    let checked = derivation
        .check_stages(&Prover::new(PROOF_SEARCH), &control)
        .and_then(|result| derivation.check_cells(result, library.as_deref()));
    let (status, verdict, text) = match &checked {
        Ok(result) => {
            let text = format!(
                "{}: {} steps lead from {} to {}.",
                result.get_capitalized_verdict(),
                derivation.step_count(),
                derivation.start.name(),
                describe_result(&derivation, result, common)?
            );
            (Status::Done, result.get_verdict(), text)
        }
        Err(error @ (CheckError::Undecided(_) | CheckError::Stopped)) => (
            Status::Undecided,
            "undecided",
            format!("Undecided: {error}."),
        ),
        Err(error) => (
            Status::No,
            "refuted",
            format!("The derivation does not hold: {error}"),
        ),
    };
    let mut report = Report::new(status, text);
    report.set("verdict", verdict);
    report.report_assumptions(checked.as_ref().ok());
    report.set_counterexample(
        if let Err(CheckError::Refuted { counterexample, .. }) = &checked {
            Some(counterexample)
        } else {
            None
        },
    );
    Ok(report)
}

/// Describes `result`, the final circuit of `derivation`, as a noun phrase.
fn describe_result(
    derivation: &Derivation,
    result: &Circuit,
    common: &Common,
) -> Result<String, Failure> {
    if derivation.get_transistor_stage().is_some() {
        return Ok(format!("{} transistors", result.transistor_count()));
    }
    Ok(match derivation.stages.last() {
        Some(Stage::Specification(_)) => format!("the specification {}", result.name()),
        Some(Stage::Recognize(_)) => "its blocks".into(),
        _ => {
            let quality =
                QualityOfResults::from_circuit(result, &common.workspace()?.context().cells);
            format!("{} cells of area {}", quality.cell_count, quality.area)
        }
    })
}
