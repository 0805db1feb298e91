//! Picks the top module of a file that has several.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Request;
use crate::base::{FormatError, SourceMap};
use crate::base::{Name, find_nearest_name, format_suggestion};

pub struct Candidate<'a> {
    pub name: &'a str,
    pub is_marked: bool,
    pub is_black_box: bool,
    /// The modules that it instantiates.
    pub uses: Vec<&'a str>,
}

/// The module that `--top` names, or the one that is marked, or the only one that no other uses.
pub fn choose_top<'a>(
    modules: &[Candidate<'a>],
    request: &Request,
) -> Result<&'a str, FormatError> {
    let find_module = |name: &str| {
        let found = modules.iter().find(|module| module.name == name);
        found.ok_or_else(|| {
            FormatError::new(no_such_module(
                name,
                modules.iter().map(|module| module.name),
            ))
        })
    };
    let top = match request.select_top(find_module)? {
        Some(module) => module,
        None => modules
            .iter()
            .filter(|module| module.is_marked)
            .exactly_one()
            .or_else(|_| only_root(modules, request))?,
    };
    if top.is_black_box {
        Err(FormatError::new(format!(
            "module `{}` has no body",
            top.name
        )))
    } else {
        Ok(top.name)
    }
}

fn only_root<'m, 'a>(
    modules: &'m [Candidate<'a>],
    request: &Request,
) -> Result<&'m Candidate<'a>, FormatError> {
    let mut used_names = FxHashSet::default();
    for module in modules {
        used_names.extend(
            module
                .uses
                .iter()
                .copied()
                .filter(|name| *name != module.name),
        );
    }
    let mut roots = modules
        .iter()
        .filter(|module| !used_names.contains(module.name) && !module.is_black_box)
        .collect_vec();
    // A netlist may come with the models of all cells of its library.
    let is_cell_model = |module: &Candidate| {
        let is_defined = |name: &&str| modules.iter().any(|other| other.name == *name);
        request.context.cells.has_cell(module.name) && !module.uses.iter().any(is_defined)
    };
    if !roots.iter().all(|module| is_cell_model(module)) {
        roots.retain(|module| !is_cell_model(module));
    }
    match roots[..] {
        [] => modules
            .iter()
            .min_by_key(|module| module.is_black_box)
            .ok_or_else(|| FormatError::new("the file holds no module")),
        [only] => Ok(only),
        ref several => {
            let names = several
                .iter()
                .take(20)
                .map(|module| format!("`{}`", module.name))
                .join(", ");
            Err(FormatError::new(format!(
                "choose the top module with --top NAME: it could be {names}"
            )))
        }
    }
}

/// Removes the testbenches from `modules`, each of which comes with whether it has ports. A testbench has none, and is a
/// candidate only if it is named, marked or alone.
pub fn remove_testbenches<'a>(
    mut modules: Vec<(Candidate<'a>, bool)>,
    request: &Request,
) -> Vec<Candidate<'a>> {
    let is_design = |(module, has_ports): &(Candidate, bool)| {
        *has_ports && !module.is_black_box && !request.context.cells.has_cell(module.name)
    };
    if modules.iter().any(is_design) {
        let top = request.options.top.as_deref();
        modules.retain(|(module, has_ports)| {
            *has_ports || module.is_marked || top == Some(module.name)
        });
    }
    modules.into_iter().map(|(module, _)| module).collect()
}

/// Creates the error for two definitions of the module `name`, at the global `lines`.
pub fn create_duplicate_module_error(
    name: &str,
    lines: [u32; 2],
    source_map: &SourceMap,
) -> FormatError {
    let mut cause = format!("module `{name}` is defined twice");
    if let Some(span) = source_map.get_span(lines[0]) {
        cause += &format!(", first at {span}");
    }
    FormatError::at(lines[1], cause)
}

pub fn no_such_module<'a>(name: &str, modules: impl IntoIterator<Item = &'a str>) -> String {
    format!(
        "there is no module `{name}`{}",
        format_suggestion(&find_nearest_name(name, modules).map(Name::new))
    )
}

pub fn no_such_parameter<'a>(
    module: &str,
    name: &str,
    parameters: impl IntoIterator<Item = &'a str>,
) -> String {
    format!(
        "`{module}` has no parameter `{name}`{}",
        format_suggestion(&find_nearest_name(name, parameters).map(Name::new))
    )
}
