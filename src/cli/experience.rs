//! Words what concerns macrorules in `akin design`, `akin solve` and `akin rules`.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use serde_json::json;

use super::report::{Failure, Report, Status};
use crate::base::Name;
use crate::ebl::{Macrorule, find_abstractions};
use crate::passes::datapath::{ReuseReport, SolutionSource, SolvedSubgoal};
use crate::rules::RuleStatus;
use crate::rules::StoredMacrorule;
use crate::workspace::{PruneParams, Remembered, Usage, Workspace};

#[derive(Args)]
pub(super) struct PruneArgs {
    /// The library to prune, in place of the personal one
    #[arg(value_name = "LIB")]
    pub pruned: Option<PathBuf>,
    /// Keep what at least this many runs have used
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub min_uses: u64,
    /// Also retract the learned rules that were used less
    #[arg(long)]
    pub rules: bool,
    /// Only say what would go
    #[arg(long)]
    pub dry_run: bool,
}

pub(super) fn prune(args: &PruneArgs, workspace: &Workspace) -> Result<Report, Failure> {
    let params = PruneParams {
        min_uses: args.min_uses,
        includes_rules: args.rules,
        is_dry_run: args.dry_run,
    };
    let (pruned, mut report) = (
        workspace.prune(args.pruned.as_deref(), &params)?,
        Report::new(Status::Done, ""),
    );
    let verbs = if args.dry_run {
        ["Would remove", "Would retract"]
    } else {
        ["Removed", "Retracted"]
    };
    for (verb, names) in verbs
        .into_iter()
        .zip([&pruned.macrorules, &pruned.rules])
        .filter(|it| !it.1.is_empty())
    {
        report.say(format!(
            "{verb} from {}: {}",
            pruned.library.display(),
            names.iter().join(", ")
        ));
    }
    if pruned.is_usage_unknown {
        report.say(format!(
            "Kept all macrorules of {}: the data directory has no use counts for them.",
            pruned.library.display()
        ));
    } else if pruned.macrorules.is_empty() && pruned.rules.is_empty() {
        report.say(format!("Nothing to prune in {}.", pruned.library.display()));
    }
    report.set("macrorules", pruned.macrorules);
    report.set("rules", pruned.rules);
    Ok(report)
}

pub(super) fn retract(
    name: &str,
    is_dry_run: bool,
    workspace: &Workspace,
) -> Result<Report, Failure> {
    workspace.library_of(name)?;
    let (lost, mut report) = (
        workspace
            .grammar()
            .truth_maintenance()
            .find_dependents(name),
        Report::new(Status::Done, ""),
    );
    if !is_dry_run {
        report.say(format!(
            "Retracted {name}, in {}.",
            workspace.retract(name)?.display()
        ));
    }
    report.say(match (lost.is_empty(), is_dry_run) {
        (true, _) => "Nothing else rests on it.".into(),
        (false, true) => format!("These would go out with it: {}", lost.join(", ")),
        (false, false) => format!("These go out with it: {}", lost.join(", ")),
    });
    report.set("out", lost);
    Ok(report)
}

fn as_json(stored: &StoredMacrorule, uses: u64) -> serde_json::Value {
    let Macrorule {
        name,
        source,
        level,
        context: good_for,
        when,
        then,
        parts,
        ..
    } = &stored.macrorule;
    json!({
        "name": name,
        "library": stored.library,
        "standing": standing(&stored.status),
        "source": source,
        "level": level,
        "good_for": good_for,
        "antecedents": when,
        "consequents": then,
        "parts": parts,
        "uses": uses,
    })
}

fn uses(stored: &StoredMacrorule, usage: &Usage, workspace: &Workspace) -> u64 {
    workspace.count_runs(usage, &stored.macrorule.name)
}

/// Adds the macrorules that mention `text` to a list of rules.
pub(super) fn list(workspace: &Workspace, text: &str, report: &mut Report) {
    let usage = workspace.usage().unwrap_or_default();
    let listed = workspace
        .grammar()
        .macrorule_store()
        .iter()
        .filter(|stored| stored.contains_text(text));
    let listed = listed
        .map(|stored| (stored, uses(stored, &usage, workspace)))
        .collect_vec();
    let width = listed
        .iter()
        .map(|(it, _)| it.macrorule.name.chars().count())
        .max()
        .unwrap_or(0);
    for (
        StoredMacrorule {
            library,
            macrorule,
            status: own,
        },
        uses,
    ) in &listed
    {
        let (name, is_netlist) = (&macrorule.name, macrorule.netlists.is_some());
        let parts = if is_netlist {
            macrorule.when.concat()
        } else {
            macrorule.parts.join(" + ")
        };
        report.say(format!(
            "{name:width$}  {library:12} macrorule of {parts} ({}, uses: {uses})",
            standing(own)
        ));
    }
    report.set(
        "macrorules",
        listed
            .iter()
            .map(|(stored, uses)| as_json(stored, *uses))
            .collect_vec(),
    );
}

pub(super) fn show(stored: &StoredMacrorule, workspace: &Workspace) -> Report {
    let (macrorule, experience) = (&stored.macrorule, workspace.grammar().macrorule_store());
    let uses = uses(stored, &workspace.usage().unwrap_or_default(), workspace);
    let mut report = Report::new(
        Status::Done,
        heading(&macrorule.name, &stored.library, &stored.status),
    );
    report.say(macrorule.describe_origin());
    report.say(format!("  {macrorule}"));
    if stored.iter_dependencies().next().is_some() {
        report.say(format!(
            "Rests on: {}",
            stored.iter_dependencies().unique().join(", ")
        ));
    }
    report.say(format!("Uses: {uses}"));
    let abstractions = find_abstractions(macrorule, experience.iter().map(|it| &it.macrorule));
    let abstractions = abstractions.into_iter().map(|it| &it.name).collect_vec();
    if !abstractions.is_empty() {
        report.say(format!(
            "Nearest abstractions: {}",
            abstractions.iter().join(", ")
        ));
    }
    as_json(stored, uses)
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| report.set(key, value));
    report.set("abstractions", abstractions);
    report
}

pub(super) fn describe_reuse(reuse: &ReuseReport, report: &mut Report) {
    if let Some(whole) = &reuse.whole_design {
        report.say(format!("The plan as a whole is {whole}."));
    }
    if reuse
        .subgoals
        .iter()
        .any(|part| part.provenance != SolutionSource::Search)
    {
        for provenance in reuse
            .subgoals
            .iter()
            .map(|part| part.provenance.to_string())
            .unique()
        {
            let parts = reuse
                .subgoals
                .iter()
                .filter(|part| part.provenance.to_string() == provenance);
            report.say(format!(
                "{}: {provenance}",
                parts
                    .map(|part| part.block_type.get_type_name())
                    .unique()
                    .join(", ")
            ));
        }
    }
    if !reuse.cached_netlists.is_empty() {
        report.say(format!(
            "Gates from earlier deep searches: {}",
            reuse.cached_netlists.iter().join(", ")
        ));
    }
    let part = |SolvedSubgoal {
                    block_type: kind,
                    rule,
                    provenance,
                }: &SolvedSubgoal| json!({ "block": kind.to_string(), "rule": rule, "from": provenance.get_source_design() });
    report.set("macrorules_used", reuse.list_used_macrorules().len());
    report.set(
        "whole_plan_from",
        reuse
            .whole_design
            .as_ref()
            .and_then(SolutionSource::get_source_design),
    );
    report.set("parts", reuse.subgoals.iter().map(part).collect_vec());
    report.set(
        "retrieval",
        json!({ "macrorules_tried": reuse.macrorules_tried, "parts_matched": reuse.parts_matched }),
    );
}

pub(super) fn describe_remembered(remembered: &Remembered, report: &mut Report) {
    report.say(format!(
        "New macrorules in {}: {}.",
        remembered.library.display(),
        remembered.added.len()
    ));
    if remembered.is_capped {
        report.say("The cap on macrorules was hit, so some were not kept.");
    }
    report.set("remembered", &remembered.added);
    report.set(
        "candidates_costed_to_remember",
        remembered.candidates_costed,
    );
}

pub(super) fn standing(standing: &RuleStatus) -> String {
    match standing {
        RuleStatus::Unsupported => "out".into(),
        RuleStatus::Active => "in".into(),
        RuleStatus::Retracted => "retracted".into(),
        RuleStatus::Replaced(by) => format!("replaced by {}", by.iter().join(", ")),
    }
}

pub(super) fn heading(name: &Name, library: &Name, of: &RuleStatus) -> String {
    let standing = match of {
        RuleStatus::Active => "in use".into(),
        RuleStatus::Unsupported => "out of use, with something that it rests on".into(),
        _ => standing(of),
    };
    format!("{name}, in library {library}: {standing}")
}
