//! `akin explain`.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::common::Common;
use super::report::{Failure, Report, Status};
use super::reset::ResetArgs;
use super::sources::SourceArgs;
use crate::base::Name;
use crate::formats::{Format, Read, ron};
use crate::frontend::SourceSet;
use crate::passes::recognition::{
    BlockGroup, PinNets, RecognitionResult, RecognizedBlock, SpecificationVerdict, UnprovedRegion,
    format_concatenation,
};
use crate::workspace;

/// The text gives the pins of this many blocks of a kind, this many runs of each word, and this many nets.
const MAX_INSTANCES: usize = 4;
const MAX_RUNS: usize = 32;
const MAX_NETS: usize = 12;

#[derive(Args)]
pub(super) struct ExplainArgs {
    #[command(flatten)]
    pub sources: SourceArgs,
    /// Prove that the netlist does what this circuit does, or say where it does not
    #[arg(long, value_name = "SPEC")]
    pub against: Option<PathBuf>,
    /// Write the blocks, and the gates that are left, to this file; its extension names the format
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Write the steps to this file, for `akin check`
    #[arg(long, value_name = "FILE", conflicts_with = "reset")]
    pub derivation: Option<PathBuf>,
    #[command(flatten)]
    pub reset: ResetArgs,
}

pub(super) fn run(args: &ExplainArgs, common: &Common) -> Result<Report, Failure> {
    args.output.as_deref().map(Format::of).transpose()?;
    args.output
        .iter()
        .chain(&args.derivation)
        .try_for_each(|path| workspace::check_folder(path))?;
    let (control, workspace, options) =
        (common.control(), common.workspace()?, common.read_options());
    let sources = args.sources.to_source_set()?;
    let (netlist, specification) = match &args.against {
        Some(path) => workspace
            .read_both([&sources, &SourceSet::from_path(path)?], &options)
            .map(|[ours, theirs]| (ours, Some(theirs)))?,
        None => (workspace.read_sources(&sources, &options)?, None),
    };
    let reset = args.reset.find_input(&netlist.circuit)?;
    let explanation =
        super::progress::shown(&control, || workspace.explain(&netlist.circuit, &control))?;
    let against = |it: &Read| {
        super::progress::shown(&control, || {
            explanation.check_specification(&it.circuit, common.pairing(), reset, &control)
        })
    };
    let justification = specification.as_ref().map(against).transpose()?;
    let notes = netlist
        .notes
        .into_iter()
        .chain(specification.iter().flat_map(|it| it.notes.clone()));
    let mut report = Report::new(Status::Done, "").with_notes(notes.collect());
    describe(&explanation, &mut report);
    set_keys(&explanation, &mut report);
    if control.should_stop() {
        report.say("The search was stopped early, so there may be more blocks.");
    }
    let libraries = workspace.grammar().library_names();
    report.say(format!(
        "Libraries: {}.",
        if libraries.is_empty() {
            "none".into()
        } else {
            libraries.iter().join(", ")
        }
    ));
    report.set("libraries", libraries);
    justification
        .iter()
        .for_each(|justification| describe_verdict(justification, &mut report));
    if let Some(path) = &args.output {
        report = report.with_notes(workspace.write_blocks(&explanation, path)?);
        report.say(format!("Wrote {}.", path.display()));
    }
    if let Some(path) = &args.derivation
        && justification
            .as_ref()
            .is_none_or(SpecificationVerdict::is_proved)
    {
        let derivation = match &specification {
            Some(read) => {
                explanation.to_specification_derivation(&read.circuit, common.pairing())?
            }
            None => explanation.to_derivation(),
        };
        workspace::save(path, ron::print_compactly(&derivation).as_bytes())?;
        report.say(format!("Wrote {}.", path.display()));
    }
    Ok(report)
}

fn describe(explanation: &RecognitionResult, report: &mut Report) {
    report.say(format!(
        "{}: {}",
        explanation.netlist.name(),
        explanation.format_summary()
    ));
    for tally in BlockGroup::group_by_name(&explanation.blocks, RecognizedBlock::format_title) {
        report.say(format!(
            "{:>6} {}: {} gates",
            tally.blocks.len(),
            tally.name,
            tally.gate_count()
        ));
        let Some(first) = tally.blocks.first().filter(|first| first.is_word_level) else {
            continue;
        };
        for block in tally.blocks.iter().take(MAX_INSTANCES) {
            let pins = |pins: Vec<PinNets>| {
                pins.iter()
                    .map(|(pin, nets)| format!("{pin} = {}", format_concatenation(nets, MAX_RUNS)))
                    .join(", ")
            };
            report.say(format!(
                "         {}",
                explanation.list_connections(block).map(pins).join(" -> ")
            ));
        }
        if tally.blocks.len() > MAX_INSTANCES {
            report.say(format!(
                "         and {} more, which --json lists",
                tally.blocks.len() - MAX_INSTANCES
            ));
        }
        report.say(format!("         {}", first.format_justification()));
        if !first.children.is_empty() {
            let subject = if tally.blocks.len() == 1 {
                "Within it"
            } else {
                "Within the first"
            };
            report.say(format!(
                "         {subject}: {}.",
                first.format_child_counts()
            ));
        }
    }
    if explanation.unexplained_gate_count > 0 {
        let nets = listed(&explanation.list_unexplained_nets());
        report.say(format!(
            "Unexplained: {} gates, which drive {nets}.",
            explanation.unexplained_gate_count
        ));
    }
}

pub(super) fn listed(nets: &[Name]) -> String {
    let more = nets
        .len()
        .checked_sub(MAX_NETS + 1)
        .map(|more| format!(" and {} more", more + 1));
    nets.iter().take(MAX_NETS).join(", ") + &more.unwrap_or_default()
}

fn tallies(blocks: &[RecognizedBlock]) -> Vec<Value> {
    let tallies = BlockGroup::group_by_name(blocks, |block| block.type_name().into());
    tallies
        .iter()
        .map(|it| json!({ "type": it.name, "count": it.blocks.len(), "gates": it.gate_count() }))
        .collect()
}

fn set_keys(explanation: &RecognitionResult, report: &mut Report) {
    let instance = |(index, block): (usize, &RecognizedBlock)| {
        let pins = |pins: Vec<PinNets>| {
            pins.into_iter()
                .map(|(pin, nets)| (pin.to_string(), json!(nets)))
                .collect()
        };
        let [inputs, outputs]: [Map<String, Value>; 2] =
            explanation.list_connections(block).map(pins);
        let parameter = |(name, value): (Name, crate::expression::Value)| match value {
            crate::expression::Value::Int(number) => (name.to_string(), json!(number)),
            crate::expression::Value::List(numbers) => (name.to_string(), json!(numbers[..])),
        };
        json!({
            "name": explanation.get_instance_name(index),
            "type": block.type_name(),
            "parameters": block.claim.block_type.get_parameters().into_iter().map(parameter).collect::<Map<_, _>>(),
            "inputs": inputs,
            "outputs": outputs,
            "gates": block.gates.len(),
            "justification": block.format_justification(),
            "blocks": tallies(&block.children),
        })
    };
    report.set("blocks", tallies(&explanation.blocks));
    report.set("full_adders", explanation.count_blocks("FullAdder"));
    report.set("gates", explanation.gate_count);
    report.set("unexplained_gates", explanation.unexplained_gate_count);
    report.set("word_level_gates", explanation.word_level_gate_count);
    report.set(
        "instances",
        explanation
            .blocks
            .iter()
            .enumerate()
            .map(instance)
            .collect_vec(),
    );
    report.set("unexplained_nets", explanation.list_unexplained_nets());
}

fn describe_verdict(justification: &SpecificationVerdict, report: &mut Report) {
    let (status, text, counterexample, mystery) = match justification {
        SpecificationVerdict::Proved(proof) => {
            let text = format!(
                "{}: the gates are these blocks, and the blocks do what the specification does.",
                proof.get_capitalized_verdict()
            );
            (Status::Done, text, None, None)
        }
        SpecificationVerdict::Refuted((found, mystery)) => (
            Status::No,
            format!("Refuted: {found}"),
            Some(found),
            Some(mystery),
        ),
        SpecificationVerdict::Undecided(mystery) => {
            let text = format!(
                "Undecided: neither a proof nor a difference was found for {}.",
                listed(&mystery.outputs)
            );
            (Status::Undecided, text, None, Some(mystery))
        }
    };
    report.status = status;
    report.say(text);
    report.report_assumptions(justification.as_proof());
    if let Some(UnprovedRegion {
        gate_count: gates @ 1..,
        nets,
        ..
    }) = mystery
    {
        report.say(format!(
            "Not understood there: {gates} gates, which drive {}.",
            listed(nets)
        ));
    }
    report.set("verdict", justification.as_str());
    report.set_counterexample(counterexample);
    report.set(
        "not_understood",
        mystery.map(|it| json!({ "outputs": it.outputs, "gates": it.gate_count, "nets": it.nets })),
    );
}
