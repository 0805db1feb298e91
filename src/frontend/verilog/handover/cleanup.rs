//! Restores in Yosys's netlist what its front ends lose, and removes what they add.

use rustc_hash::{FxHashMap, FxHashSet};

use super::job::{Job, parse_line};
use crate::base::{FormatError, Name};
use crate::formats::preservation::DONT_TOUCH_ATTRIBUTE;
use crate::formats::yosys::netlist::{
    Cell, Module, Netlist, ONE_BIT_BUS, Value, has_preserving_attribute, is_set, source_name,
};
use crate::frontend::verilog::outline::ModuleOutline;

/// The cells whose `x` inputs a front end may have generated for a value that is never selected.
const SELECTOR_CELLS: [&str; 4] = ["$mux", "$pmux", "$bmux", "$shiftx"];

/// Cleans every module of `netlist`, and returns warnings. `range_errors` are the selects that gave `x`.
pub(super) fn clean_netlist(
    netlist: &mut Netlist,
    job: &Job,
    range_errors: &[FormatError],
) -> Vec<FormatError> {
    let mut warnings = Vec::new();
    // Yosys keeps the backslash of an escaped name that starts with `$`.
    let remove_escape = |name: &Name| Name::new(name.trim_start_matches('\\'));
    netlist.modules = std::mem::take(&mut netlist.modules)
        .into_iter()
        .map(|(key, module)| (remove_escape(&key), module))
        .collect();
    // slang names a module after its instance, as in `adder$top.u`.
    let instance_suffix = format!("${}.", job.top);
    let mut black_box_parameters = FxHashMap::default();
    for (key, module) in &mut netlist.modules {
        let name = source_name(key);
        let name = name
            .split_once(&instance_suffix)
            .map_or(name, |(name, _)| name);
        module.source_name = Some(name.into());
        for cell in module.cells.values_mut() {
            cell.kind = remove_escape(&cell.kind);
            cell.line = cell.get_source_text().and_then(parse_line);
        }
        let Some(outline) = job.outline.find_module(name) else {
            continue;
        };
        module.line = Some(outline.lines.start);
        warnings.extend(restore_ports(module, outline));
        if is_set(&module.attributes, "blackbox") {
            let parameters = (outline, module.parameter_default_values.clone());
            black_box_parameters.insert(key.clone(), parameters);
            continue;
        }
        if outline.is_dont_touch {
            let attribute = DONT_TOUCH_ATTRIBUTE.into();
            module.attributes.insert(attribute, Value::Number(1));
        }
        clean_body(module, outline, job, range_errors);
    }

    let modules = netlist.modules.values_mut();
    for cell in modules.flat_map(|module| module.cells.values_mut()) {
        let Some((outline, values)) = black_box_parameters.get(&cell.kind) else {
            continue;
        };
        // Yosys's own reader moves an instance's parameters into a derived module, and slang adds the local ones.
        if cell.kind.starts_with("$paramod") {
            cell.parameters = values.clone();
        }
        let mut parameters = std::mem::take(&mut cell.parameters);
        for parameter in &outline.parameters {
            cell.parameters
                .extend(parameters.swap_remove_entry(parameter.name));
        }
    }
    warnings
}

/// Restores the order of the ports, and the range of those with one bit. Returns a warning if the order is unknown.
fn restore_ports(module: &mut Module, outline: &ModuleOutline) -> Option<FormatError> {
    let indices: FxHashMap<&str, usize> = outline.ports.iter().copied().zip(0..).collect();
    // The members of an interface port are named `port.member`, or `port[0].member`.
    let find_index = |name: &str| {
        let interface = name.split(['.', '[']).next().unwrap_or(name);
        indices.get(name).or(indices.get(interface)).copied()
    };
    module
        .ports
        .sort_by_cached_key(|name, _| find_index(name).unwrap_or(usize::MAX));
    for (name, port) in &mut module.ports {
        if port.bits.len() == 1 && outline.has_port_range.get(name.as_str()) == Some(&true) {
            port.attributes.insert(ONE_BIT_BUS.into(), Value::Number(1));
        }
    }

    let unlisted_port = module
        .ports
        .keys()
        .find(|name| find_index(name).is_none())?;
    let cause = format!(
        "the position of port `{unlisted_port}` of `{}` is unknown, so it follows the other ports",
        outline.name
    );
    Some(FormatError::at(outline.lines.start, cause))
}

fn clean_body(
    module: &mut Module,
    outline: &ModuleOutline,
    job: &Job,
    range_errors: &[FormatError],
) {
    sort_cells(module);
    restore_assignments(module, outline);

    // Where the source has no `x`, every `x` in the netlist has a cause that can be told from its cell.
    let features = [&outline.features, &job.outline.shared_features];
    if features
        .iter()
        .all(|features| !features.has_unknown_literal)
    {
        let is_in_module =
            |error: &&FormatError| error.line.is_some_and(|line| outline.lines.contains(&line));
        match range_errors.iter().find(is_in_module) {
            Some(error) => invalidate_unknown_bits(module, error),
            None => disconnect_unassigned_variables(module, outline),
        }
        if features
            .iter()
            .all(|features| features.case_pragmas.is_empty() && !features.has_case_modifier)
        {
            bypass_unused_branches(module);
        }
    }
    remove_dead_cells(module);
}

/// Sorts the cells in the order of their creation, so that equal instances become equal circuits. Yosys sorts them by
/// name, in which a counter of varying length follows the last `$`.
fn sort_cells(module: &mut Module) {
    module.cells.sort_by_cached_key(|name, _| {
        let (prefix, suffix) = name.rsplit_once('$').unwrap_or((name, ""));
        let digit_count = suffix.bytes().take_while(u8::is_ascii_digit).count();
        let counter = suffix[..digit_count].parse::<u64>().ok();
        (prefix.starts_with("$proc"), counter)
    });
}

/// Turns the buffers that stand for assignments into `$buf` cells, with the line of the assignment.
fn restore_assignments(module: &mut Module, outline: &ModuleOutline) {
    let mut assignment_lines = FxHashMap::default();
    for (name, net) in &module.netnames {
        let local_name = name.rsplit('.').next().unwrap_or(name);
        if let Some(line) = outline.assignment_lines.get(local_name) {
            assignment_lines.extend(net.bits.iter().map(|bit| (bit, *line)));
        }
    }
    for cell in module.cells.values_mut() {
        if cell.kind == "$_BUF_" {
            cell.kind = "$buf".into();
        }
        if cell.line.is_none() {
            let line = cell
                .iter_output_bits()
                .find_map(|bit| assignment_lines.get(bit));
            cell.line = line.copied();
        }
    }
}

/// Replaces each `x` that an out-of-range select gave by a net that causes `error` if it can affect an output.
fn invalidate_unknown_bits(module: &mut Module, error: &FormatError) {
    /// Yosys numbers its nets from 2.
    const INVALID_NET: i64 = -1;
    module.invalid_nets.push((INVALID_NET, error.clone()));
    for (name, cell) in &mut module.cells {
        let is_generated = name.starts_with("$proc") && cell.kind != "$eq";
        let is_selector = cell.kind != "$mux" && SELECTOR_CELLS.contains(&cell.kind.as_str());
        if is_generated || is_selector || cell.kind.starts_with("$mem") {
            continue;
        }
        let bits = cell.connections.values_mut().flatten();
        for bit in bits.filter(|bit| bit.is_unknown()) {
            *bit = Value::Number(INVALID_NET);
        }
    }
}

/// slang drives a variable that nothing assigns with `x`. This makes it a net without a driver, as on the other routes.
fn disconnect_unassigned_variables(module: &mut Module, outline: &ModuleOutline) {
    let named_nets = module
        .netnames
        .iter()
        .filter(|(name, _)| !name.starts_with('$'));
    let unassigned_bits: FxHashSet<&Value> = named_nets
        .filter(|(name, _)| {
            let local_name = name.rsplit('.').next().unwrap_or(name);
            !outline.assignment_lines.contains_key(local_name)
        })
        .flat_map(|(_, net)| &net.bits)
        .collect();
    module.cells.retain(|_, cell| {
        let is_unknown = |bits: &Vec<Value>| bits.iter().all(Value::is_unknown);
        let drives_unknown =
            cell.kind == "$buf" && cell.connections.get("A").is_some_and(is_unknown);
        !drives_unknown
            || !cell
                .iter_output_bits()
                .all(|bit| unassigned_bits.contains(bit))
    });
}

/// Replaces each two-way multiplexer of a procedure that has `x` on one side by its other side. `proc_mux` generates
/// these for the value of a variable in a branch that is not taken.
fn bypass_unused_branches(module: &mut Module) {
    for (name, cell) in &mut module.cells {
        if !name.starts_with("$procmux") || cell.kind != "$mux" {
            continue;
        }
        let is_unknown = |port: &&str| {
            let bits = cell.connections.get(*port);
            bits.is_some_and(|bits| bits.iter().all(Value::is_unknown))
        };
        let Some(unused_port) = ["A", "B"].into_iter().find(is_unknown) else {
            continue;
        };
        cell.kind = "$buf".into();
        cell.connections.swap_remove("S");
        let second_input = cell.connections.swap_remove("B").unwrap_or_default();
        if unused_port == "A" {
            cell.connections.insert("A".into(), second_input);
        }
    }
}

/// Removes the operators and registers that no output, instance, memory or don't-touch object depends on, such as those
/// of loop variables.
fn remove_dead_cells(module: &mut Module) {
    let live_bits = find_live_bits(module);
    let is_live = |bit: &Value| live_bits.contains(bit);
    module
        .cells
        .retain(|_, cell| is_root(cell) || cell.iter_output_bits().any(is_live));

    // slang assigns all variables of a procedure through one buffer.
    for cell in module
        .cells
        .values_mut()
        .filter(|cell| is_plain_buffer(cell))
    {
        let columns = cell.connections["A"].iter().zip(&cell.connections["Y"]);
        let (inputs, outputs) = columns
            .filter(|(_, output)| is_live(output))
            .map(|(input, output)| (input.clone(), output.clone()))
            .unzip();
        cell.connections = [("A".into(), inputs), ("Y".into(), outputs)].into();
        cell.parameters.clear();
    }
}

fn find_live_bits(module: &Module) -> FxHashSet<Value> {
    // The index of each cell that drives a bit, with the position of the bit among the cell's outputs.
    let mut drivers: FxHashMap<&Value, Vec<(usize, usize)>> = FxHashMap::default();
    let mut is_visited = vec![false; module.cells.len()];
    let mut pending: Vec<&Value> = Vec::new();
    for (index, cell) in module.cells.values().enumerate() {
        for (position, bit) in cell.iter_output_bits().enumerate() {
            drivers.entry(bit).or_default().push((index, position));
        }
        if is_root(cell) {
            pending.extend(cell.connections.values().flatten());
        }
    }
    let kept_nets = module
        .netnames
        .values()
        .filter(|net| has_preserving_attribute(&net.attributes));
    // The inputs count too, since one with a driver is an error that the reader reports.
    pending.extend(
        kept_nets
            .chain(module.ports.values())
            .flat_map(|net| &net.bits),
    );

    let mut live_bits = FxHashSet::default();
    while let Some(bit) = pending.pop() {
        if !live_bits.insert(bit.clone()) {
            continue;
        }
        for (index, position) in drivers.remove(bit).unwrap_or_default() {
            let cell = &module.cells[index];
            if is_plain_buffer(cell) {
                pending.push(&cell.connections["A"][position]);
            } else if !std::mem::replace(&mut is_visited[index], true) {
                let inputs = cell
                    .connections
                    .iter()
                    .filter(|(port, _)| !cell.is_output(port));
                pending.extend(inputs.flat_map(|(_, bits)| bits));
            }
        }
    }
    live_bits
}

fn is_plain_buffer(cell: &Cell) -> bool {
    let [input_width, output_width] =
        ["A", "Y"].map(|port| cell.connections.get(port).map(Vec::len));
    cell.kind == "$buf" && input_width.is_some() && input_width == output_width
}

fn is_root(cell: &Cell) -> bool {
    let is_instance = !cell.kind.starts_with('$') || cell.kind.starts_with("$paramod");
    let is_check = matches!(cell.kind.as_str(), "$check" | "$print");
    let is_kept = has_preserving_attribute(&cell.attributes) && !is_check;
    is_instance || is_kept || cell.kind.starts_with("$mem")
}
