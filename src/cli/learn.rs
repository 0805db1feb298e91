//! `akin learn`.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::json;

use super::common::Common;
use super::report::{Failure, Report, Status};
use super::reset::ResetArgs;
use super::sources::SourceArgs;
use crate::base::{Name, format_count};
use crate::elaboration::{BodyStatement, Definition};
use crate::learning::{LearnedRule, Precedent, PrecedentAnalysis};
use crate::rules::RuleValidity;
use crate::verify::RuleDirection;
use crate::workspace::{Kept, Reanalysis, is_decided};

/// Longer sides are in the library for whoever wants them.
const MAX_LINES_SHOWN: usize = 16;

pub(super) fn run(args: &LearnArgs, common: &Common) -> Result<Report, Failure> {
    let (control, workspace) = (common.control(), common.workspace()?);
    let (options, pairing) = (common.read_options(), common.pairing());
    let mut precedents = match args.sources.to_pair()? {
        (only, None) => workspace.read_precedents(&only.path, None, &options, pairing)?,
        (before, Some(after)) => {
            let sources = [&before.to_source_set()?, &after.to_source_set()?];
            vec![workspace.read_precedent_pair(sources, &options, pairing)?]
        }
    };
    for precedent in &mut precedents {
        precedent.reset = args.reset.find_input(&precedent.before)?;
    }
    let reanalysis = if args.no_reanalysis {
        Reanalysis::Skip
    } else {
        Reanalysis::Run
    };
    let learn = || workspace.learn_all(&precedents, args.into.as_deref(), reanalysis, &control);
    let (outcomes, kept) = super::progress::shown(&control, learn)?;

    let mut report = Report::new(Status::Done, "");
    let mut analyses = Vec::new();
    let is_stored = outcomes.iter().all(is_decided);
    for (Precedent { name, .. }, outcome) in precedents.iter().zip(&outcomes) {
        match outcome {
            Ok(analysis) if is_stored => {
                describe(name, analysis, &mut report);
                analyses.push(analysis);
            }
            Ok(analysis) if analysis.undecided_count == 0 => {
                report.say(format!(
                    "{name}: nothing was learned, because another pair failed."
                ));
            }
            Ok(analysis) => {
                if report.status == Status::Done {
                    report.status = Status::Undecided;
                }
                report.say(format!(
                    "{name}: {} could be neither proved nor refuted, so nothing was learned.",
                    format_count(analysis.undecided_count, "difference")
                ));
            }
            Err(counterexample) => {
                report.status = Status::No;
                report.say(format!(
                    "{name}: not equivalent, so nothing was learned: {counterexample}"
                ));
                report.set_counterexample(Some(counterexample));
            }
        }
    }
    let has_new_rules = analyses
        .iter()
        .any(|analysis| !analysis.learned_rules.is_empty());
    let all_kept = Vec::from_iter(has_new_rules.then_some(kept));
    describe_kept(&all_kept, &mut report);
    report.set(
        "rules",
        analyses
            .iter()
            .flat_map(|analysis| &analysis.learned_rules)
            .map(as_json)
            .collect_vec(),
    );
    report.set(
        "explained",
        analyses
            .iter()
            .flat_map(|it| &it.differences)
            .flat_map(|part| &part.steps)
            .collect_vec(),
    );
    report.set("libraries", workspace.grammar().library_names());
    Ok(report)
}

fn describe(name: &str, analysis: &PrecedentAnalysis, report: &mut Report) {
    let explained = analysis
        .differences
        .iter()
        .filter(|part| !part.steps.is_empty())
        .map(|part| &part.steps)
        .collect_vec();
    for steps in explained.iter().unique() {
        let words = steps.iter().map(|it| {
            format!(
                "{}{}",
                it.rule,
                if it.direction == RuleDirection::Backward {
                    " backward"
                } else {
                    ""
                }
            )
        });
        let places = explained.iter().filter(|other| *other == steps).count();
        report.say(format!(
            "Explained in {}: {}",
            format_count(places, "place"),
            words.format(", then ")
        ));
    }
    analysis
        .learned_rules
        .iter()
        .for_each(|lesson| describe_lesson(lesson, report));
    if analysis.learned_rules.is_empty() {
        report.say(format!(
            "{name}: fully explained, so there is nothing to learn."
        ));
    }
}

pub(super) fn describe_kept(all: &[Kept], report: &mut Report) {
    for kept in all {
        kept.reanalyzed
            .iter()
            .for_each(|lesson| describe_lesson(lesson, report));
        kept.replaced.iter().for_each(|it| {
            report.say(format!(
                "Re-analysis replaced {} by {}.",
                it.rule,
                it.by.iter().join(", ")
            ))
        });
    }
    all.first()
        .into_iter()
        .for_each(|kept| report.say(format!("Library: {}", kept.library.display())));
    report.set(
        "library",
        all.first().map(|kept| kept.library.to_string_lossy()),
    );
    report.set(
        "reanalyzed",
        all.iter()
            .flat_map(|kept| &kept.reanalyzed)
            .map(as_json)
            .collect_vec(),
    );
    report.set(
        "replaced",
        all.iter().flat_map(|kept| &kept.replaced).collect_vec(),
    );
}

fn as_json(lesson: &LearnedRule) -> serde_json::Value {
    json!({
        "name": lesson.name,
        "before_blocks": lesson.concrete_sides[0].block_count(),
        "after_blocks": lesson.concrete_sides[1].block_count(),
        "instances": lesson.origin.instances,
        "validity": lesson.validity,
        "parameters": lesson.generalized_sides[0].parameters,
        "dont_cares": lesson.induced_role.map(|role| role.count_dont_cares()),
    })
}

fn describe_lesson(lesson: &LearnedRule, report: &mut Report) {
    let validity = match &lesson.proof {
        Some(proof) if lesson.validity == RuleValidity::Role => {
            format!("{} under its condition", proof.get_verdict())
        }
        Some(proof) => proof.get_verdict().into(),
        None => "assumed on the word of its precedent".into(),
    };
    let general = lesson.generalized_sides[0]
        .parameters
        .iter()
        .map(|parameter| &parameter.name)
        .join(" and ");
    let general = if general.is_empty() {
        general
    } else {
        format!(", for any {general}")
    };
    report.say(format!(
        "Learned {}: {validity}{general}, {}",
        lesson.name,
        format_count(lesson.origin.instances, "instance")
    ));
    if let Some(proof) = &lesson.proof {
        report.say_assumptions(proof);
    }
    describe_sides(
        lesson.generalized_sides.each_ref(),
        ["before", "after"],
        &lesson.condition,
        &lesson.operators,
        report,
    );
}

pub(super) fn describe_sides(
    sides: [&Definition; 2],
    headings: [&str; 2],
    condition: &[BodyStatement],
    operators: &[Vec<Name>],
    report: &mut Report,
) {
    let mut say = |heading: &str, items: Vec<String>, separator: &str| match items.len() {
        0 => {}
        1..=MAX_LINES_SHOWN => report.say(format!("  {heading:<8}{}", items.join(separator))),
        count => report.say(format!("  {heading:<8}({count}, too many to show)")),
    };
    fn texts<T: ToString>(items: &[T]) -> Vec<String> {
        items.iter().map(T::to_string).collect()
    }
    say("inputs", texts(&sides[0].inputs), ", ");
    say("guard", texts(&sides[0].guard), " && ");
    headings
        .into_iter()
        .zip(sides)
        .for_each(|(heading, side)| say(heading, texts(&side.body), "\n          "));
    say("only if", texts(condition), "\n          ");
    say(
        "also",
        operators
            .iter()
            .filter_map(|it| Some(format!("{} for {}", it.get(1..)?.join(" or "), it.first()?)))
            .collect(),
        "; ",
    );
}

#[derive(clap::Args)]
pub(super) struct LearnArgs {
    #[command(flatten)]
    pub sources: SourceArgs,
    /// The library to add to, in place of the personal one
    #[arg(long, value_name = "LIB")]
    pub into: Option<PathBuf>,
    /// Leave the library's older rules as they are
    #[arg(long)]
    pub no_reanalysis: bool,
    #[command(flatten)]
    pub reset: ResetArgs,
}
