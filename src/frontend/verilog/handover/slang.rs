//! Reads the source with `read_slang`, which follows IEEE 1800.

use std::path::Path;

use itertools::Itertools;
use serde::Deserialize;

use super::job::{Elaboration, Failure, Invocation, Job, describe_failure, parse_line};
use crate::base::FormatError;
use crate::frontend::verilog::compilation_unit::TextEdit;
use crate::frontend::verilog::lexer::{Class, Lexer};
use crate::frontend::verilog::stop::create_lost_width_error;
use crate::frontend::verilog::token_groups::find_group_end;
use crate::ir::{MAX_DEPTH, MAX_WIDTH};

/// The options of every run. They accept what simulators and synthesis tools commonly do.
const OPTIONS: &str = "-j 1 --diag-json - --ignore-assertions --no-default-translate-off-format \
    --allow-use-before-declare --allow-merging-ansi-ports --allow-toplevel-iface-ports --allow-macro-trailing-space \
    --allow-genblk-reference --allow-hierarchical-const --relax-enum-conversions --relax-string-conversions \
    --timescale 1ns/1ps -Wimplicit-net -Wwidth-trunc -Wport-width-trunc -Wno-error=range-oob -Wno-error=index-oob \
    -Wno-error=range-width-oob -Wno-unconnected-output-port";
/// The iterations of the loops in one procedure. It is enough to initialize any memory that fits a circuit.
const UNROLL_LIMIT: usize = 1 << 18;
/// Parts of the messages for errors that Yosys's own reader would miss, or take long to find.
const FINAL_ERRORS: [&str; 6] = [
    "undeclared identifier",
    "exceeded maximum depth",
    "infinitely recursive",
    "unroll limit",
    "$error encountered",
    "$fatal encountered",
];
const TRUNCATION_WARNINGS: [&str; 2] = ["width-trunc", "port-width-trunc"];

/// The ways in which a run may depart from the default, each in response to an error.
#[derive(Clone, Copy, Default, PartialEq)]
struct Mode<'a> {
    /// Inlines all modules but those that are don't-touch, so that references may cross them.
    flattens: bool,
    /// Reads `.v` files with the keywords of Verilog-2005.
    uses_verilog_keywords: bool,
    working_directory: Option<&'a Path>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Diagnostic {
    severity: String,
    message: String,
    #[serde(default)]
    option_name: String,
    /// `FILE:LINE:COLUMN`.
    #[serde(default)]
    location: String,
    /// The instance in which it occurs.
    #[serde(default)]
    symbol_path: String,
}

impl Diagnostic {
    fn to_error(&self) -> FormatError {
        // Akin's users cannot pass the options that slang recommends.
        let message = self.message.split(" (ignore with '--").next();
        FormatError {
            line: parse_line(&self.location),
            cause: message.unwrap_or_default().into(),
        }
    }
}

pub(super) fn elaborate_with_slang(job: &Job) -> Result<Elaboration, Failure> {
    let top_span = job.unit.source_map.get_span(job.modules[0].lines.start);
    let top_directory = top_span.as_ref().and_then(|span| span.path.parent());
    let mut mode = Mode::default();
    let mut errors: Vec<FormatError> = Vec::new();
    loop {
        let error = match run_slang(job, mode) {
            Ok(mut elaboration) => {
                let cause = errors.into_iter().find(is_hierarchy_error);
                elaboration.warnings.extend(cause.map(|error| FormatError {
                    cause: format!("the hierarchy is flattened: {}", error.cause),
                    ..error
                }));
                return Ok(elaboration);
            }
            Err(Failure::Rejected(error)) => error,
            Err(failure) => return Err(failure),
        };

        let previous_mode = mode;
        if is_hierarchy_error(&error) {
            mode.flattens = true;
        } else if error.cause.contains("open file") {
            mode.working_directory = top_directory.filter(|directory| directory.is_dir());
        } else if !job.unit.verilog_file_lines.is_empty() && is_syntax_error(&error) {
            mode.uses_verilog_keywords = true;
        }
        errors.push(error);
        if mode == previous_mode {
            return Err(select_failure(errors));
        }
    }
}

fn is_hierarchy_error(error: &FormatError) -> bool {
    error.cause.contains("module boundary")
}

fn is_syntax_error(error: &FormatError) -> bool {
    error.cause.contains("expected") || error.cause.contains("keyword")
}

/// Selects the error to report from those of all runs: the last, unless an earlier dialect parsed further.
fn select_failure(errors: Vec<FormatError>) -> Failure {
    let get_progress = |error: &FormatError| {
        let syntax_line = error.line.filter(|_| is_syntax_error(error));
        syntax_line.unwrap_or(u32::MAX)
    };
    let error = errors
        .into_iter()
        .max_by_key(get_progress)
        .expect("each failed run has an error");
    if FINAL_ERRORS.iter().any(|part| error.cause.contains(part)) {
        Failure::Final(error)
    } else {
        Failure::Rejected(error)
    }
}

fn run_slang(job: &Job, mode: Mode) -> Result<Elaboration, Failure> {
    let (output, log) = job.run_yosys(Invocation {
        frontend: format_frontend(job, mode),
        // These are exact. They remove the branches that `proc_mux` generates for nested conditions, and never takes.
        script: "opt_merge t:$eq t:$logic_not t:$reduce_or; opt_muxtree",
        edits: list_edits(job, mode),
        working_directory: mode.working_directory,
    })?;
    if output.stderr.contains("No such frontend") {
        return Err(Failure::Unavailable);
    }

    let diagnostics = parse_diagnostics(&log);
    if !output.status.success() {
        let first_error = diagnostics
            .iter()
            .find(|diagnostic| diagnostic.severity.ends_with("error"));
        let error =
            first_error.map_or_else(|| describe_failure(job, &output), Diagnostic::to_error);
        return Err(Failure::Rejected(error));
    }
    check_implicit_nets(job, &diagnostics).map_err(Failure::Final)?;

    let mut elaboration = Elaboration {
        netlist: job.load_netlist()?,
        warnings: Vec::new(),
        range_errors: Vec::new(),
    };
    for diagnostic in &diagnostics {
        // Truncation in assignments is ordinary Verilog. That warning is on only for `check_implicit_nets`.
        if diagnostic.severity == "warning" && diagnostic.option_name != "width-trunc" {
            elaboration.warnings.push(diagnostic.to_error());
        }
        if diagnostic.option_name.ends_with("-oob") {
            elaboration.range_errors.push(diagnostic.to_error());
        }
    }
    Ok(elaboration)
}

fn format_frontend(job: &Job, mode: Mode) -> String {
    let mut words = vec![
        format!("slang {OPTIONS} --top {}", job.top),
        format!("--max-hierarchy-depth {MAX_DEPTH} --unroll-limit {UNROLL_LIMIT}"),
        format!("--max-constant-size {}", 4 * MAX_WIDTH),
    ];
    if !mode.flattens {
        words.push("--best-effort-hierarchy".into());
    }
    // Besides delays, this option drops the event controls within a procedure, which would change its meaning.
    let features = job.modules.iter().map(|module| &module.features);
    if !features
        .chain([&job.outline.shared_features])
        .any(|features| features.has_inner_event_control)
    {
        words.push("--ignore-timing".into());
    }
    for (name, value) in &job.settings {
        words.push(format!("-G {name}={}", value.format_expression()));
    }
    words.join(" ")
}

fn list_edits(job: &Job, mode: Mode) -> Vec<TextEdit> {
    let mut insertions = Vec::new();
    if mode.uses_verilog_keywords {
        let line_ends = job
            .unit
            .text
            .match_indices('\n')
            .map(|(offset, _)| offset + 1);
        let line_offsets = std::iter::once(0).chain(line_ends).collect_vec();
        for lines in &job.unit.verilog_file_lines {
            let [start, end] = [lines.start, lines.end].map(|line| line_offsets[line as usize - 1]);
            insertions.push((start, "`begin_keywords \"1364-2005\" "));
            insertions.push((end, "`end_keywords "));
        }
    }
    if mode.flattens {
        let offsets = job.outline.preserving_attribute_offsets.iter().dedup();
        insertions.extend(offsets.map(|offset| (*offset, "(* keep_hierarchy *) ")));
    }
    insertions
        .into_iter()
        .map(|(offset, text)| (offset..offset, text.into()))
        .collect()
}

/// Parses the array that `--diag-json` writes into the log.
fn parse_diagnostics(log: &str) -> Vec<Diagnostic> {
    let Some(start) = log.find("[\n  {") else {
        return Vec::new();
    };
    let mut arrays = serde_json::Deserializer::from_str(&log[start..]).into_iter();
    arrays.next().and_then(Result::ok).unwrap_or_default()
}

/// Fails if a value is truncated on its way into an implicit net.
fn check_implicit_nets(job: &Job, diagnostics: &[Diagnostic]) -> Result<(), FormatError> {
    let implicit_nets = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.option_name == "implicit-net")
        .filter_map(|diagnostic| {
            let name = diagnostic.message.split('\'').nth(1)?;
            Some((name, &diagnostic.symbol_path))
        })
        .collect_vec();
    if implicit_nets.is_empty() {
        return Ok(());
    }

    let lines = job.unit.text.lines().collect_vec();
    for diagnostic in diagnostics {
        if !TRUNCATION_WARNINGS.contains(&diagnostic.option_name.as_str()) {
            continue;
        }
        let line = parse_line(&diagnostic.location);
        let text = line.and_then(|line| lines.get(line as usize - 1));
        let column = diagnostic.location.rsplit(':').next();
        let (Some(text), Some(Ok(column))) = (text, column.map(str::parse::<usize>)) else {
            continue;
        };
        for target in list_truncation_targets(text, column.saturating_sub(1)) {
            let is_implicit = |(name, path): &(&str, &String)| {
                *name == target && diagnostic.symbol_path.starts_with(*path)
            };
            if implicit_nets.iter().any(is_implicit) {
                return Err(create_lost_width_error(target, line));
            }
        }
    }
    Ok(())
}

/// Returns the names that receive the value which a warning at byte `offset` of `line` is about. The warning points at
/// the `=` of an assignment, or at the connection of a port.
fn list_truncation_targets(line: &str, offset: usize) -> Vec<&str> {
    let mut lexer = Lexer::new_tolerant(line);
    let tokens = std::iter::repeat_with(|| lexer.next_valid_token())
        .take_while(|token| token.class != Class::End)
        .collect_vec();
    let (before, after) = tokens.split_at(tokens.partition_point(|token| token.offset < offset));
    let targets = match after.first().map(|token| token.text) {
        Some("=") => {
            let is_concatenation = before.last().is_some_and(|last| last.text == "}");
            let brace = before.iter().rposition(|token| token.text == "{");
            let start = brace.filter(|_| is_concatenation);
            &before[start.unwrap_or(before.len().saturating_sub(1))..]
        }
        Some("{") => &after[..find_group_end(after, 0)],
        _ => &after[..after.len().min(1)],
    };
    targets.iter().map(|token| token.text).collect()
}
