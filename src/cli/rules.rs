//! `akin rules`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Subcommand;
use itertools::Itertools;
use serde_json::json;

use super::common::Common;
use super::experience::{self, PruneArgs, heading, standing};
use super::learn::{describe_kept, describe_sides};
use super::report::{Failure, Report, Status};
use crate::base::{JobControl, Name, format_count};
use crate::ir::Circuit;
use crate::passes::logic::generate_npn_rules;
use crate::rules::{ExpandedRule, RuleId, RuleStatus, RuleValidity, RuleVerdict, UndecidedRule};
use crate::workspace::{LibrarySource, Setup, Shelved, Workspace};

#[derive(Subcommand)]
pub(super) enum RulesCommand {
    /// List the loaded rules
    List {
        /// Only rules with this text in their name, library or block types
        text: Option<String>,
    },
    /// Show both sides of a rule, and where it came from
    Show { name: Name },
    /// Take a rule or macrorule out of use, with all that rests on it
    Retract {
        name: Name,
        /// Only say what would go out with it
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove the macrorules that runs do not use
    Prune(PruneArgs),
    /// Put a retracted or replaced rule back in use
    Restore { name: Name },
    /// Give a rule of your own another name
    Rename { name: Name, new_name: Name },
    /// Explain each learned rule by the others, and replace those that they derive
    Reanalyze {
        /// The library to re-analyze, in place of the personal one
        #[arg(long, value_name = "LIB")]
        into: Option<PathBuf>,
    },
    /// Prove rules at several sizes; all of them if none is named
    Verify { names: Vec<Name> },
    /// Copy rules to another library; all learned ones if none is named
    Export {
        names: Vec<Name>,
        #[arg(short, long, value_name = "LIB")]
        output: PathBuf,
    },
    /// Search for the smallest gates of each small function, and write the built-in library `functions`
    Generate {
        #[arg(short, long, value_name = "LIB")]
        output: PathBuf,
    },
    /// List the libraries, and say which are on
    Libraries,
    /// Use a library in all later runs: a built-in one such as `lessons`, `personal`, or a file
    On { name: String },
    /// Stop using a library
    Off { name: String },
    /// Find where rules match a circuit
    Find {
        circuit: PathBuf,
        /// Only these rules
        names: Vec<Name>,
    },
}

pub(super) fn run(command: &RulesCommand, common: &Common) -> Result<Report, Failure> {
    // A library that no longer loads can still be turned off.
    if let RulesCommand::On { name } | RulesCommand::Off { name } = command {
        common.setup().switch(
            &LibrarySource::named(name),
            matches!(command, RulesCommand::On { .. }),
        )?;
        return Ok(libraries(&common.setup()));
    }
    if let RulesCommand::Libraries = command {
        return Ok(libraries(&common.setup()));
    }
    let workspace = common.workspace()?;
    let done = |text: String| Report::new(Status::Done, text);
    Ok(match command {
        RulesCommand::List { text } => list(&workspace, text.as_deref().unwrap_or_default()),
        RulesCommand::Show { name } => {
            match workspace.grammar().macrorule_store().find_by_name(name) {
                Some(stored) => experience::show(stored, &workspace),
                None => show(workspace.rule(name)?.0, &workspace, &common.control()),
            }
        }
        RulesCommand::Retract { name, dry_run } => experience::retract(name, *dry_run, &workspace)?,
        RulesCommand::Prune(args) => experience::prune(args, &workspace)?,
        RulesCommand::Restore { name } => workspace
            .restore(name)
            .map(|()| done(format!("Restored {name}.")))?,
        RulesCommand::Rename { name, new_name } => workspace
            .rename(name, new_name)
            .map(|()| done(format!("Renamed {name} to {new_name}.")))?,
        RulesCommand::Reanalyze { into } => {
            let kept = workspace.keep(&[], into.as_deref(), &common.control())?;
            let mut report = done(if kept.replaced.is_empty() {
                "No rule can be derived from the others.".into()
            } else {
                String::new()
            });
            describe_kept(&[kept], &mut report);
            report
        }
        RulesCommand::Libraries | RulesCommand::On { .. } | RulesCommand::Off { .. } => {
            libraries(workspace.setup())
        }
        RulesCommand::Generate { output } => {
            let library = generate_npn_rules();
            crate::workspace::save(output, crate::formats::ron::print(&library).as_bytes())?;
            let mut report = done(format!(
                "Wrote {} rules to {}.",
                library.rules.len(),
                output.display()
            ));
            report.set(
                "rules",
                library.rules.iter().map(|rule| &rule.name).collect_vec(),
            );
            report
        }
        RulesCommand::Verify { names } => verify(&workspace, names, &common.control())?,
        RulesCommand::Export { names, output } => {
            let learned =
                listed(&workspace).filter(|rule| rule.origin.is_some() && rule.status.is_active());
            let names = if names.is_empty() {
                learned.map(|rule| rule.name.clone()).collect()
            } else {
                names.clone()
            };
            let copied = workspace.copy_rules(&names, Some(output))?;
            let mut report = done(match names.len() {
                0 => "There are no learned rules, so nothing was written.".into(),
                all => format!(
                    "Added {} of {all} rules to {}.",
                    copied.len(),
                    output.display()
                ),
            });
            report.set("rules", copied);
            report
        }
        RulesCommand::Find { circuit, names } => find(
            &workspace,
            &workspace.read(circuit, &common.read_options())?.circuit,
            names,
        )?,
    })
}

/// Each place goes by the name of a net that its last block drives, if one has a name.
fn find(workspace: &Workspace, circuit: &Circuit, names: &[Name]) -> Result<Report, Failure> {
    names
        .iter()
        .try_for_each(|name| workspace.rule(name).map(drop))?;
    let mut nets = vec![None; circuit.block_count()];
    for net in circuit.iter_outputs().chain(circuit.labels()) {
        net.bits
            .iter()
            .filter_map(|bit| circuit.get_driver(*bit))
            .for_each(|it| _ = nets[it.id.index()].get_or_insert(&net.name));
    }
    let wanted =
        |rule: &ExpandedRule| names.contains(&rule.name) || names.is_empty() && rule.is_rewrite();
    let mut places: BTreeMap<&Name, Vec<Option<&Name>>> = BTreeMap::new();
    for (rule, blocks) in
        workspace
            .grammar()
            .list_match_sites(circuit, wanted, &JobControl::default())?
    {
        places
            .entry(rule)
            .or_default()
            .push(blocks.last().and_then(|block| nets[block.index()]));
    }
    let mut report = Report::new(
        Status::Done,
        if places.is_empty() {
            "No rule matches."
        } else {
            ""
        },
    );
    for (rule, nets) in &places {
        let named = nets
            .iter()
            .flatten()
            .unique()
            .copied()
            .cloned()
            .collect_vec();
        let at = if named.is_empty() {
            String::new()
        } else {
            format!(", at {}", super::explain::listed(&named))
        };
        report.say(format!(
            "{rule} matches in {}{at}.",
            format_count(nets.len(), "place")
        ));
    }
    report.set(
        "matches",
        places
            .iter()
            .map(|(rule, nets)| (rule, nets.len()))
            .collect::<BTreeMap<_, _>>(),
    );
    report.set("places", places);
    Ok(report)
}

fn libraries(setup: &Setup) -> Report {
    let entry = |Shelved { source, is_on }| match source {
        LibrarySource::File(path) => (path.display().to_string(), is_on),
        _ => (source.title(), is_on),
    };
    let entries = setup.shelf().into_iter().map(entry).collect_vec();
    let mut lines = entries
        .iter()
        .map(|(name, is_on)| format!("{:4} {name}", if *is_on { "on" } else { "off" }));
    let mut report = Report::new(Status::Done, lines.join("\n"));
    report.set(
        "libraries",
        entries
            .iter()
            .map(|(name, is_on)| json!({ "name": name, "on": is_on }))
            .collect_vec(),
    );
    report
}

fn listed(workspace: &Workspace) -> impl Iterator<Item = &ExpandedRule> {
    workspace
        .grammar()
        .iter_rules()
        .map(|(_, rule)| rule)
        .filter(|rule| !rule.is_variant)
}

fn as_json(rule: &ExpandedRule) -> serde_json::Value {
    json!({
        "name": rule.name,
        "library": rule.library,
        "implements": rule.implements,
        "validity": rule.validity,
        "standing": standing(&rule.status),
        "parameters": rule.left.parameters,
        "guard": rule.left.guard,
        "origin": rule.origin,
    })
}

fn list(workspace: &Workspace, text: &str) -> Report {
    let rules = listed(workspace)
        .filter(|rule| rule.contains_text(text))
        .collect_vec();
    let width = rules
        .iter()
        .map(|rule| rule.name.chars().count())
        .max()
        .unwrap_or(0);
    let line = |rule: &&ExpandedRule| {
        let kind = rule
            .implements
            .as_ref()
            .filter(|_| rule.origin.is_none())
            .map_or("rewrites".into(), |it| format!("implements {it}"));
        let standing = if rule.status == RuleStatus::Active {
            String::new()
        } else {
            format!(" ({})", standing(&rule.status))
        };
        format!("{:width$}  {:12} {kind}{standing}", rule.name, rule.library)
    };
    let has_macrorules = workspace
        .grammar()
        .macrorule_store()
        .iter()
        .any(|stored| stored.contains_text(text));
    let lines = if rules.is_empty() && !has_macrorules {
        "No rules.".into()
    } else {
        rules.iter().map(line).join("\n")
    };
    let (mut report, usage) = (
        Report::new(Status::Done, lines),
        workspace.usage().unwrap_or_default(),
    );
    let with_uses = |rule: &ExpandedRule| {
        let mut json = as_json(rule);
        json["uses"] = workspace.record(&usage, rule).runs.into();
        json
    };
    report.set("rules", rules.into_iter().map(with_uses).collect_vec());
    experience::list(workspace, text, &mut report);
    report
}

fn show(id: RuleId, workspace: &Workspace, control: &JobControl) -> Report {
    let rule = workspace.grammar().get_rule(id);
    let mut report = Report::new(
        Status::Done,
        heading(&rule.name, &rule.library, &rule.status),
    );
    Some(&rule.description)
        .filter(|about| !about.is_empty())
        .into_iter()
        .for_each(|about| report.say(about));
    if let Some(origin) = &rule.origin {
        let reanalyzed = origin
            .out_of
            .as_ref()
            .map(|rule| format!(", by re-analysis of {rule}"))
            .unwrap_or_default();
        report.say(format!(
            "Learned from {} and {}{reanalyzed}.",
            origin.before, origin.after
        ));
    }
    if rule.validity == RuleValidity::Assumed {
        report.say("It has blocks with no defined meaning, so it rests on its precedent.");
    }
    let only_refines = workspace.grammar().is_refinement_only(id, control);
    if only_refines {
        report.say("It only refines: the left side allows behavior that the right does not, so it never runs backward.");
    }
    report.set("only_refines", only_refines);
    let replaced = workspace
        .grammar()
        .iter_replaced_by(&rule.name)
        .collect_vec();
    if !replaced.is_empty() {
        report.say(format!(
            "Re-analysis used it to replace {}.",
            replaced.iter().join(", ")
        ));
    }
    let record = workspace.record(&workspace.usage().unwrap_or_default(), rule);
    report.say(format!("Used {record}."));
    report.set("replaces", replaced);
    report.set("uses", record.runs);
    report.set("area_saved", record.area_saved);
    let condition = rule
        .condition
        .iter()
        .flat_map(|condition| &condition.body)
        .cloned()
        .collect_vec();
    describe_sides(
        [&rule.left, &rule.right],
        ["left", "right"],
        &condition,
        &rule.operators,
        &mut report,
    );
    let serde_json::Value::Object(keys) = as_json(rule) else {
        unreachable!("it is an object")
    };
    keys.into_iter()
        .for_each(|(key, value)| report.set(&key, value));
    report.set("left", &rule.left.body);
    report.set("right", &rule.right.body);
    report.set("condition", condition);
    report.set("operators", &rule.operators);
    report
}

fn verify(workspace: &Workspace, names: &[Name], control: &JobControl) -> Result<Report, Failure> {
    names
        .iter()
        .try_for_each(|name| workspace.rule(name).map(drop))?;
    let (grammar, mut report, mut rules) = (
        workspace.grammar(),
        Report::new(Status::Done, ""),
        Vec::new(),
    );
    let chosen = grammar
        .iter_active_rules()
        .chain(grammar.iter_transistor_rules())
        .filter(|(_, rule)| names.is_empty() || names.contains(&rule.name));
    for name in chosen.map(|(_, rule)| &rule.name).dedup() {
        let judgement = grammar.verify_rule(name, control)?;
        report.status = match (&judgement, report.status) {
            (RuleVerdict::Refuted(_), _) => Status::No,
            (RuleVerdict::Undecided(UndecidedRule::Inconclusive(_)), Status::Done) => {
                Status::Undecided
            }
            (_, status) => status,
        };
        report.say(format!("{name}: {judgement}"));
        if let Some(proof) = judgement.as_proof() {
            report.say_assumptions(proof);
        }
        rules.push(json!({ "name": name, "verdict": judgement.get_label() }));
    }
    report.set("rules", rules);
    Ok(report)
}
