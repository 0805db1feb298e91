//! Tries Yosys's front ends in order, and builds the circuit from the first that accepts the source.

use itertools::Itertools;

use super::cleanup::clean_netlist;
use super::job::{Elaboration, Failure, Job};
use super::native::elaborate_natively;
use super::slang::elaborate_with_slang;
use super::stubs::format_cell_stubs;
use crate::base::{FormatError, SourceMap, format_count};
use crate::formats::part::Parts;
use crate::formats::settings::is_identifier;
use crate::formats::top::{choose_top, create_duplicate_module_error, no_such_parameter};
use crate::formats::yosys::netlist::{Value, is_set};
use crate::formats::yosys::read::{LineSource, build};
use crate::formats::{Notes, Request};
use crate::frontend::program::Program;
use crate::frontend::verilog::compilation_unit::CompilationUnit;
use crate::frontend::verilog::outline::{ModuleOutline, Outline};
use crate::frontend::verilog::settings::ParameterValue;
use crate::ir::{Circuit, MAX_WIDTH};

/// The most warnings that are shown.
const MAX_WARNINGS: usize = 50;

pub fn find_yosys() -> Option<Program> {
    Program::find("Yosys", "YOSYS", "yosys")
}

/// The line of an error is a global line of `unit`.
pub fn read_with_yosys(
    yosys: Program,
    unit: &CompilationUnit,
    request: &Request,
    notes: &mut Notes,
) -> Result<Circuit, FormatError> {
    let outline = Outline::from_text(&unit.text);
    let top = choose_top(&outline.list_top_candidates(request), request)?;
    let modules = outline
        .collect_hierarchy([top].into_iter())
        .into_iter()
        .filter_map(|name| outline.find_module(name))
        .collect_vec();
    check_modules(&outline, &modules, &unit.source_map)?;

    let mut parts = Parts::new(&request.context.cells);
    let job = Job {
        unit,
        outline: &outline,
        top,
        settings: select_settings(modules[0], request)?,
        cell_stubs: format_cell_stubs(&outline, &modules, &mut parts)?,
        modules,
        session: yosys
            .start_session(&request.options.control)
            .map_err(FormatError::new)?,
    };
    let Elaboration {
        mut netlist,
        mut warnings,
        range_errors,
    } = elaborate_source(&job, &mut parts)?;
    warnings.extend(clean_netlist(&mut netlist, &job, &range_errors));
    warnings.extend(list_pragma_warnings(&job.modules));
    // Signals take effect again once the session ends.
    drop(job);

    // Yosys's own reader renames a top module that has settings.
    let mut marked_modules = netlist
        .modules
        .iter()
        .filter(|(_, module)| is_set(&module.attributes, "top"));
    let (key, _) = netlist
        .modules
        .get_key_value(top)
        .or_else(|| marked_modules.next())
        .ok_or_else(|| FormatError::new(format!("Yosys found no module `{top}`")))?;
    let circuit = build(&netlist, key, LineSource::Map(&unit.source_map), request)?;
    report_warnings(warnings, &unit.source_map, notes);
    Ok(circuit)
}

fn elaborate_source(job: &Job, parts: &mut Parts) -> Result<Elaboration, FormatError> {
    let slang_error = match elaborate_with_slang(job)
        .and_then(|elaboration| reject_lost_floating_values(job, elaboration))
    {
        Ok(elaboration) => return Ok(elaboration),
        Err(Failure::Final(error)) => return Err(error),
        Err(Failure::Rejected(error)) => Some(error),
        Err(Failure::Unavailable) => None,
    };
    if let Some(FormatError { line, cause }) = &slang_error
        && let Some(name) = cause.strip_prefix("unknown module '")
        && !name.starts_with('$')
        && let Err(cause) = parts.leaf(name.trim_end_matches('\''))
    {
        return Err(FormatError { line: *line, cause });
    }

    match (elaborate_natively(job), slang_error) {
        (Ok(mut elaboration), slang_error) => {
            let warning = slang_error.map(|error| FormatError {
                cause: format!("Yosys's own reader is used, because slang reports: {error}"),
                ..error
            });
            elaboration.warnings.splice(0..0, warning);
            Ok(elaboration)
        }
        (Err(Failure::Final(error)), _) | (Err(_), Some(error)) => Err(error),
        (Err(Failure::Rejected(error)), None) => Err(FormatError {
            cause: format!(
                "{error} (this Yosys has no slang front end; Yosys 0.69 or later reads more of SystemVerilog)"
            ),
            ..error
        }),
        (Err(Failure::Unavailable), None) => Err(FormatError::new("Yosys cannot read Verilog")),
    }
}

/// slang keeps a `z` only in a conditional continuous assignment, and reads any other as `x`. Rejects `elaboration` if a
/// module with a `z` in its source has an `x` in its netlist.
fn reject_lost_floating_values(
    job: &Job,
    elaboration: Elaboration,
) -> Result<Elaboration, Failure> {
    for outline in &job.modules {
        let features = [&outline.features, &job.outline.shared_features];
        let Some(line) = features
            .iter()
            .find_map(|features| features.floating_literal_line)
        else {
            continue;
        };
        let is_instance = |key: &str| {
            key.strip_prefix(outline.name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('$'))
        };
        let modules = elaboration
            .netlist
            .modules
            .iter()
            .filter(|(key, _)| is_instance(key));
        let cells = modules.flat_map(|(_, module)| module.cells.values());
        if cells
            .flat_map(|cell| cell.connections.values().flatten())
            .any(Value::is_unknown)
        {
            let cause = "a `z` may be read as `x`, unless it is written as `assign net = enable ? value : 'z`";
            return Err(Failure::Rejected(FormatError::at(line, cause)));
        }
    }
    Ok(elaboration)
}

/// Refuses what Yosys would accept silently or report late. `modules` starts with the top module.
fn check_modules(
    outline: &Outline,
    modules: &[&ModuleOutline],
    source_map: &SourceMap,
) -> Result<(), FormatError> {
    for module in &outline.modules {
        let first = outline.find_module(module.name).unwrap_or(module);
        if first.range != module.range {
            let lines = [first.lines.start, module.lines.start];
            return Err(create_duplicate_module_error(
                module.name,
                lines,
                source_map,
            ));
        }
    }
    // The name becomes a word of a command.
    let top = modules[0];
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b";\"'#,".contains(&byte);
    if !top.name.bytes().all(is_plain) || top.name.starts_with(['-', '+']) {
        let cause = format!(
            "Yosys cannot select the top module `{}`: rename it",
            top.name
        );
        return Err(FormatError::at(top.lines.start, cause));
    }
    for module in modules {
        let (width, line) = module.features.widest_declaration;
        if width > MAX_WIDTH as u64 {
            let cause = format!("a width of {width} exceeds the limit of {MAX_WIDTH}");
            return Err(FormatError::at(line, cause));
        }
    }
    Ok(())
}

fn select_settings<'a>(
    top: &ModuleOutline,
    request: &'a Request,
) -> Result<Vec<(&'a str, ParameterValue)>, FormatError> {
    let find_parameter = |name: &str| {
        let mut parameters = top.parameters.iter();
        parameters
            .find(|parameter| parameter.name == name)
            .ok_or_else(|| {
                let names = top.parameters.iter().map(|parameter| parameter.name);
                FormatError::new(no_such_parameter(top.name, name, names))
            })
    };
    let mut settings = Vec::new();
    for (name, value) in request.select_hdl_settings(|name| find_parameter(name).map(drop))? {
        if !is_identifier(name) {
            let cause = format!("Yosys cannot set the parameter `{name}`: rename it");
            return Err(FormatError::new(cause));
        }
        let is_string = find_parameter(name)?.is_string;
        settings.push((name, ParameterValue::from_setting(name, value, is_string)?));
    }
    Ok(settings)
}

/// Returns one warning for each module that has `full_case` or `parallel_case`.
fn list_pragma_warnings(modules: &[&ModuleOutline]) -> Vec<FormatError> {
    let mut warnings = Vec::new();
    for module in modules {
        let pragmas = &module.features.case_pragmas;
        let Some(first) = pragmas.first() else {
            continue;
        };
        let names = pragmas
            .iter()
            .map(|pragma| pragma.text)
            .unique()
            .join(" and ");
        let cause = format!(
            "module `{}` uses {names}: where such a pragma does not hold, the circuit differs from a simulation",
            module.name
        );
        warnings.push(FormatError::at(first.line, cause));
    }
    warnings
}

fn report_warnings(warnings: Vec<FormatError>, source_map: &SourceMap, notes: &mut Notes) {
    let format_warning =
        |warning: FormatError| match warning.line.and_then(|line| source_map.get_span(line)) {
            Some(span) => format!("{span}: {warning}"),
            None => warning.cause,
        };
    let mut messages = warnings.into_iter().map(format_warning).unique();
    for message in messages.by_ref().take(MAX_WARNINGS) {
        notes.add(message);
    }
    let hidden_count = messages.count();
    if hidden_count > 0 {
        notes.add(format!(
            "and {}",
            format_count(hidden_count, "more warning")
        ));
    }
}
