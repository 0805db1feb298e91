//! Reads the source with Yosys's own `read_verilog`, and refuses what that is known to misread.

use rustc_hash::FxHashMap;

use super::job::{Elaboration, Failure, Invocation, Job, describe_failure, parse_line};
use crate::base::FormatError;
use crate::formats::yosys::netlist::{Cell, Module, Netlist, Value, source_name};
use crate::frontend::verilog::stop::create_lost_width_error;

/// SystemVerilog, and then Verilog, in which fewer words are reserved.
const DIALECTS: [&str; 2] = ["-sv", ""];
/// The operators whose result depends on the width of their context.
const CONTEXT_DETERMINED_CELLS: [&str; 9] = [
    "$add", "$sub", "$mul", "$pow", "$neg", "$not", "$xnor", "$shl", "$sshl",
];

pub(super) fn elaborate_natively(job: &Job) -> Result<Elaboration, Failure> {
    let mut script = format!("hierarchy -top \\{}", job.top);
    for (name, value) in &job.settings {
        let Some(number) = value.format_number() else {
            let cause = format!("only slang can set the parameter `{name}` to a named constant");
            return Err(Failure::Rejected(FormatError::new(cause)));
        };
        script += &format!(" -chparam {name} {number}");
    }
    // `proc` would make a register that reads a three-state net read one of that net's drivers instead.
    if job
        .modules
        .iter()
        .any(|module| module.features.floating_literal_line.is_some())
    {
        script += "; insbuf t:$mux %co1:+[Y] %a o:* %u";
    }
    // Without buffers, the netlist would merge the nets of an assignment, and so hide a second driver.
    script += "; proc -noopt; insbuf";

    let mut errors = Vec::new();
    for dialect in DIALECTS {
        let (output, _) = job.run_yosys(Invocation {
            frontend: format!("verilog -defer -icells -noblackbox {dialect}"),
            script: &script,
            edits: Vec::new(),
            working_directory: None,
        })?;
        if output.status.success() {
            return review_warnings(job, job.load_netlist()?, &output.stderr)
                .map_err(Failure::Rejected);
        }
        errors.push(describe_failure(job, &output));
        if !output.stderr.contains("syntax error") || job.unit.verilog_file_lines.is_empty() {
            break;
        }
    }
    // The dialect that got further is the likelier one.
    let errors = errors.into_iter().rev();
    let error = errors.max_by_key(|error| error.line.unwrap_or(u32::MAX));
    Err(Failure::Rejected(
        error.expect("each failed run has an error"),
    ))
}

/// Sorts the warnings in `stderr` into errors and notes.
fn review_warnings(job: &Job, netlist: Netlist, stderr: &str) -> Result<Elaboration, FormatError> {
    let mut warnings = Vec::new();
    let mut range_errors = Vec::new();
    let mut implicit_nets = Vec::new();
    let mut resized_ports = Vec::new();
    for line in stderr.lines() {
        let Some((location, message)) = line.split_once("Warning: ") else {
            continue;
        };
        let warning = FormatError {
            line: parse_line(location).or_else(|| parse_line(message)),
            cause: job.translate_locations(message),
        };
        if message.ends_with("is implicitly declared.") {
            let name = message.split(['`', '\'']).nth(1).unwrap_or_default();
            let name = name.trim_start_matches('\\');
            check_implicit_net(job, name, warning.line)?;
            implicit_nets.push(name);
        } else if message.contains("out of bounds") {
            range_errors.push(warning.clone());
        } else if let Some(description) = message.strip_prefix("Resizing cell port ") {
            resized_ports.extend(ResizedPort::find(&netlist, description));
        } else if message.contains("Replacing memory") || message.contains("_case' comment") {
            continue;
        }
        warnings.push(warning);
    }
    for port in resized_ports {
        port.check_meaning(&implicit_nets)?;
    }
    Ok(Elaboration {
        netlist,
        warnings,
        range_errors,
    })
}

/// Yosys declares any unknown name, wherever it stands, and does not warn if an assignment truncates a value into it.
fn check_implicit_net(job: &Job, name: &str, line: Option<u32>) -> Result<(), FormatError> {
    let module = line.and_then(|line| job.outline.find_module_at(line));
    // The name has the prefix of its generate block.
    let local_name = name.rsplit('.').next().unwrap_or(name);
    if module.is_some_and(|module| {
        module.connected_names.contains(local_name)
            && !module.assignment_lines.contains_key(local_name)
    }) {
        return Ok(());
    }
    Err(FormatError {
        line,
        cause: format!("`{name}` is not declared"),
    })
}

/// A connection that `hierarchy` has widened to its port.
struct ResizedPort<'a> {
    module: &'a Module,
    cell: &'a Cell,
    port: &'a str,
}

impl<'a> ResizedPort<'a> {
    /// Finds the connection in a `description` of the form `MODULE.INSTANCE.PORT from 4 bits to 5 bits.`.
    fn find(netlist: &'a Netlist, description: &'a str) -> Option<Self> {
        let words: Vec<&str> = description.split(' ').collect();
        let [path, "from", old_width, _, "to", new_width, ..] = words[..] else {
            return None;
        };
        if old_width.parse::<usize>().ok()? >= new_width.parse().ok()? {
            return None;
        }
        let (instance_path, port) = path.rsplit_once('.')?;
        netlist.modules.iter().find_map(|(name, module)| {
            let instance = [name.as_str(), source_name(name)]
                .into_iter()
                .find_map(|name| instance_path.strip_prefix(name)?.strip_prefix('.'))?;
            let cell = module.cells.get(instance)?;
            Some(Self { module, cell, port })
        })
    }

    /// Fails if the connection is an implicit net, or an expression that Yosys has evaluated at too small a width.
    fn check_meaning(&self, implicit_nets: &[&str]) -> Result<(), FormatError> {
        let Some(first_bit) = self
            .cell
            .connections
            .get(self.port)
            .and_then(|bits| bits.first())
        else {
            return Ok(());
        };
        let line = self.cell.get_source_text().and_then(parse_line);
        if self.cell.is_output(self.port) {
            let is_connected = |name: &&&str| {
                let net = self.module.netnames.get(**name);
                net.is_some_and(|net| net.bits.contains(first_bit))
            };
            return match implicit_nets.iter().find(is_connected) {
                Some(name) => Err(create_lost_width_error(name, line)),
                None => Ok(()),
            };
        }
        if self.is_context_determined(first_bit) {
            let cause = format!(
                "Yosys's own reader evaluates the expression on port `{}` at less than the port's width: assign it to a net first",
                self.port
            );
            return Err(FormatError { line, cause });
        }
        Ok(())
    }

    /// Whether `bit` comes from an operator of [`CONTEXT_DETERMINED_CELLS`] within the same expression.
    fn is_context_determined(&self, bit: &Value) -> bool {
        let mut drivers: FxHashMap<&Value, &Cell> = FxHashMap::default();
        for cell in self.module.cells.values() {
            drivers.extend(cell.iter_output_bits().map(|bit| (bit, cell)));
        }
        for (name, net) in &self.module.netnames {
            if !name.starts_with('$') {
                for bit in &net.bits {
                    drivers.remove(bit);
                }
            }
        }
        let mut pending = vec![bit];
        while let Some(bit) = pending.pop() {
            let Some(cell) = drivers.remove(bit) else {
                continue;
            };
            if CONTEXT_DETERMINED_CELLS.contains(&cell.kind.as_str()) {
                return true;
            }
            // The operands of a comparison or a reduction have their own context.
            if matches!(
                cell.kind.as_str(),
                "$_BUF_" | "$pos" | "$and" | "$or" | "$xor" | "$mux" | "$shr" | "$sshr" | "$div"
            ) {
                let operands = ["A", "B"].map(|port| cell.connections.get(port));
                pending.extend(operands.into_iter().flatten().flatten());
            }
        }
        false
    }
}
