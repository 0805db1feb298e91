//! Reads Yosys JSON.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::body::Body;
use super::cell_order::sort_cells_topologically;
use super::memory::{MemoryBuilder, get_memory_name, get_priority};
use super::netlist::{Cell, Module, Netlist, has_preserving_attribute, is_set, source_name};
use super::shared_nets::{format_driver_port, has_three_state, list_shared_nets};
use super::unknown_comparison::resolve_unknown_comparison;
use crate::base::{FormatError, Name, SourceMap, format_count};
use crate::formats::part::{Instance, Part, Parts};
use crate::formats::three_state::resolve_three_state;
use crate::formats::top::{Candidate, choose_top};
use crate::formats::undefined_bits::UndefinedBits;
use crate::formats::words::narrowed;
use crate::formats::{Request, convert_circuit_error};
use crate::ir::{BlockType, Circuit, CircuitError, Direction};
use crate::technology::CellLibrary;

/// Cells that describe or check a design, and drive nothing in it.
const SKIPPED: [&str; 11] = [
    "$scopeinfo",
    "$specify2",
    "$specify3",
    "$specrule",
    "$print",
    "$check",
    "$assert",
    "$assume",
    "$cover",
    "$live",
    "$fair",
];

pub fn parse(text: &str) -> Result<Netlist, FormatError> {
    serde_json::from_str(text).map_err(|error| {
        let cause = error.to_string();
        FormatError::at(
            error.line().max(1) as u32,
            cause.split(" at line ").next().unwrap_or(&cause),
        )
    })
}

pub fn read(text: &str, request: &Request) -> Result<Circuit, FormatError> {
    let netlist = parse(text)?;
    let candidates = netlist.modules.iter().map(|(name, module)| Candidate {
        name,
        is_marked: is_set(&module.attributes, "top"),
        is_black_box: is_set(&module.attributes, "blackbox"),
        uses: module
            .cells
            .values()
            .flat_map(|cell| [&cell.kind, source_name(&cell.kind)])
            .unique()
            .collect(),
    });
    let top = choose_top(&candidates.collect_vec(), request)?;
    build(&netlist, top, LineSource::Json(text), request)
}

/// What the line numbers of a netlist refer to.
#[derive(Clone, Copy)]
pub enum LineSource<'a> {
    /// The text of the JSON file, which is searched for a cell only to report an error.
    Json(&'a str),
    /// The sources that Yosys read. The modules and cells have their global lines, and the circuit keeps them.
    Map(&'a SourceMap),
}

/// Builds the circuit of the module with the key `top`.
pub fn build(
    netlist: &Netlist,
    top: &str,
    line_source: LineSource,
    request: &Request,
) -> Result<Circuit, FormatError> {
    let mut reader = Reader {
        netlist,
        line_source,
        parts: Parts::new(&request.context.cells),
        module_types: FxHashSet::default(),
        undefined_bits: UndefinedBits::default(),
        top,
        library: &request.context.cells,
        has_three_state: has_three_state(netlist, &request.context.cells),
    };
    reader.parts.open(top).map_err(FormatError::new)?;
    let module = &netlist.modules[top];
    let circuit = reader.build_module(top, module)?;
    let circuit = reader.undefined_bits.remove_markers(circuit)?;
    let circuit = resolve_three_state(circuit, reader.library)?;
    Ok(if module.is_dont_touch() {
        circuit.to_dont_touch()
    } else {
        circuit
    })
}

struct Reader<'a> {
    netlist: &'a Netlist,
    line_source: LineSource<'a>,
    parts: Parts<'a>,
    /// The distinct modules so far. slang writes a module for each instance.
    module_types: FxHashSet<BlockType>,
    undefined_bits: UndefinedBits,
    /// The key of the top module.
    top: &'a str,
    library: &'a CellLibrary,
    has_three_state: bool,
}

impl Reader<'_> {
    fn build_module(&mut self, key: &str, module: &Module) -> Result<Circuit, FormatError> {
        let mut body = Body::new(module.source_name.as_deref().unwrap_or(source_name(key)));
        if let LineSource::Map(_) = self.line_source {
            body.builder.keep_lines();
        }
        body.builder.set_line(module.line.unwrap_or(0));
        let locate_error = |error: FormatError| FormatError {
            line: error.line.or(module.line),
            ..error
        };
        body.add_ports(module).map_err(locate_error)?;
        body.add_labels(module).map_err(locate_error)?;
        for (net, error) in &module.invalid_nets {
            let marker = self
                .undefined_bits
                .create_marker(&mut body.builder, error.clone());
            let wire = body.get_wire(*net);
            body.drive_wires(&[wire], &[marker])?;
        }

        if self.has_three_state {
            for net in list_shared_nets(module, self.netlist, self.library) {
                body.share_net(net);
            }
        }
        self.add_cells(&mut body, key, module)?;
        let memory_cells = module
            .cells
            .values()
            .filter_map(|cell| Some((get_memory_name(cell)?, cell)))
            .into_group_map();
        for (name, cells) in memory_cells.into_iter().sorted_by_key(|(name, _)| *name) {
            let line = cells.iter().find_map(|cell| cell.line).or(module.line);
            body.builder.set_line(line.unwrap_or(0));
            add_memory(&mut body, module, name, cells).map_err(|cause| FormatError {
                line,
                cause: format!("memory `{name}`: {cause}"),
            })?;
        }
        self.finish_circuit(body, key == self.top)
            .map_err(|error| locate_error(self.convert_error(error)))
    }

    fn finish_circuit(&mut self, mut body: Body, is_top: bool) -> Result<Circuit, CircuitError> {
        body.join_shared_nets(is_top)?;
        body.apply_net_attributes()?;
        self.undefined_bits.mark_undriven_bits(&mut body.builder)?;
        narrowed(body.builder.build_circuit()?)
    }

    fn convert_error(&self, error: CircuitError) -> FormatError {
        match self.line_source {
            LineSource::Json(_) => error.into(),
            LineSource::Map(source_map) => convert_circuit_error(error, source_map),
        }
    }

    /// Adds the cells of `module`, except those of its memories.
    fn add_cells(
        &mut self,
        body: &mut Body,
        key: &str,
        module: &Module,
    ) -> Result<(), FormatError> {
        let order = sort_cells_topologically(module);
        // A cell that the front end generated takes the line of the next cell, which usually reads it.
        let mut lines = vec![module.line; order.len() + 1];
        for (position, index) in order.iter().enumerate().rev() {
            lines[position] = module.cells[*index].line.or(lines[position + 1]);
        }

        for (index, line) in order.into_iter().zip(lines) {
            let (name, cell) = module.cells.get_index(index).expect("an index of a cell");
            if SKIPPED.contains(&cell.kind.as_str()) || get_memory_name(cell).is_some() {
                continue;
            }
            body.builder.set_line(line.unwrap_or(0));
            let first_block = body.builder.block_count();
            self.add_cell(body, name, cell, line)
                .map_err(|error| self.locate_cell_error(error, key, name, line))?;
            let definition = self.netlist.modules.get(&cell.kind);
            if has_preserving_attribute(&cell.attributes)
                || definition.is_some_and(Module::is_dont_touch)
            {
                body.builder.preserve_blocks_from(first_block);
            }
        }
        Ok(())
    }

    fn locate_cell_error(
        &self,
        error: FormatError,
        module: &str,
        name: &str,
        line: Option<u32>,
    ) -> FormatError {
        if error.line.is_some() {
            return error;
        }
        let (line, cause) = match self.line_source {
            LineSource::Json(text) => (
                find_cell_line(text, module, name),
                format!("cell `{name}`: {error}"),
            ),
            LineSource::Map(_) if name.starts_with('$') => (line, error.cause),
            LineSource::Map(_) => (line, format!("instance `{name}`: {error}")),
        };
        FormatError { line, cause }
    }

    fn add_cell(
        &mut self,
        body: &mut Body,
        name: &str,
        cell: &Cell,
        line: Option<u32>,
    ) -> Result<(), FormatError> {
        let is_word_level = cell.kind.starts_with('$') && !cell.kind.starts_with("$_");
        if !is_word_level || self.netlist.modules.contains_key(&cell.kind) {
            return self.add_instance(body, name, cell, line);
        }
        let replacement = resolve_unknown_comparison(cell);
        let word_cell = body
            .connect_cell(replacement.as_ref().unwrap_or(cell), &[])
            .map_err(FormatError::new)?;
        let outputs = word_cell
            .add(&mut body.builder, |wire| {
                body.initial_values.get(&wire).copied()
            })
            .map_err(FormatError::new)?;
        for (wires, bits) in outputs {
            body.drive_wires(wires, &bits)
                .map_err(|error| self.convert_error(error))?;
        }
        Ok(())
    }

    fn add_instance(
        &mut self,
        body: &mut Body,
        name: &str,
        cell: &Cell,
        line: Option<u32>,
    ) -> Result<(), FormatError> {
        let part = self.get_part(cell)?;
        let mut inputs = vec![None; part.input_bits];
        let mut outputs = Vec::new();
        for (pin, values) in cell.connections.iter().filter(|(_, bits)| !bits.is_empty()) {
            let port = part.port(pin).map_err(FormatError::new)?;
            if values.len() != port.net.width() {
                return Err(FormatError::new(format!(
                    "port {pin} has {}, not {}",
                    format_count(values.len(), "bit"),
                    port.net.width()
                )));
            }
            match port.direction {
                Direction::Input => {
                    let bits = body.get_sources(values).map_err(FormatError::new)?;
                    for (position, bit) in port.positions.clone().zip(bits) {
                        inputs[position] = Some(bit);
                    }
                    if self.has_three_state
                        && let Some(driver) = part.ports.get(&format_driver_port(pin))
                    {
                        let wires = body.get_wires(values).map_err(FormatError::new)?;
                        outputs.push((wires, driver.positions.clone()));
                    }
                }
                Direction::Output => {
                    let wires = body.get_wires(values).map_err(FormatError::new)?;
                    outputs.push((wires, port.positions.clone()));
                }
            }
        }

        let parameters: Vec<(Name, Name)> = cell
            .parameters
            .iter()
            .map(|(name, value)| (name.clone(), value.to_verilog()))
            .collect();
        let instance = Instance {
            name: Some(name).filter(|name| !name.starts_with('$')),
            parameters: &parameters,
        };
        let bits = self
            .undefined_bits
            .add_instance(&mut body.builder, &part, inputs, &instance, line)
            .map_err(FormatError::new)?;
        for (wires, positions) in outputs {
            body.drive_wires(&wires, &bits[positions])
                .map_err(|error| self.convert_error(error))?;
        }
        Ok(())
    }

    fn get_part(&mut self, cell: &Cell) -> Result<Rc<Part>, FormatError> {
        let Some(module) = self.netlist.modules.get(&cell.kind) else {
            return self.parts.leaf(&cell.kind).map_err(FormatError::new);
        };
        let is_black_box = is_set(&module.attributes, "blackbox");
        if !is_black_box && !cell.parameters.is_empty() {
            return Err(FormatError::new(
                "its parameters have not been applied: run `hierarchy` in Yosys",
            ));
        }
        if let Some(part) = self.parts.open(&cell.kind).map_err(FormatError::new)? {
            return Ok(part);
        }
        let circuit = self.build_module(&cell.kind, module)?;
        let part = if is_black_box {
            self.parts.declared(&circuit)
        } else {
            self.parts.defined(circuit)
        };
        Ok(self
            .parts
            .close(part.with_shared_type(&mut self.module_types)))
    }
}

/// Adds the memory `name` of `module`, whose ports and initializers are `cells`.
fn add_memory(
    body: &mut Body,
    module: &Module,
    name: &str,
    mut cells: Vec<&Cell>,
) -> Result<(), String> {
    let declaration = module.memories.get(name).ok_or("it is not declared")?;
    cells.sort_by_key(|cell| get_priority(cell));
    let iter_cells = |prefix: &'static str| {
        let cells = cells.iter().copied();
        cells.filter(move |cell| cell.kind.starts_with(prefix))
    };
    let port_count = cells.len() - iter_cells("$meminit").count();
    let mut memory = MemoryBuilder::new(&mut body.builder, name, declaration, port_count)?;
    for cell in iter_cells("$meminit") {
        memory.initialize_words(cell, |value| body.get_constant(value))?;
    }
    for cell in iter_cells("$memwr") {
        let port = body.connect_cell(cell, &[])?;
        memory.add_write_port(&mut body.builder, &port)?;
    }
    memory.add_storage(&mut body.builder)?;
    if has_preserving_attribute(&declaration.attributes) {
        for word in memory.iter_words() {
            body.builder.preserve_nets(word);
        }
    }
    for cell in iter_cells("$memrd") {
        if let Some(line) = cell.line {
            body.builder.set_line(line);
        }
        let port = body.connect_cell(cell, &["CLK", "EN"])?;
        let data = memory.add_read_port(&mut body.builder, &port)?;
        body.drive_wires(port.sized_port("DATA", data.len())?, &data)
            .map_err(|error| error.to_string())?;
    }
    Ok(())
}

/// JSON values keep no positions, so the line of the cell `name` of `module` is that of its key in `text`.
fn find_cell_line(text: &str, module: &str, name: &str) -> Option<u32> {
    let format_key = |name: &str| format!("{}:", serde_json::Value::from(name));
    let module_offset = text.find(&format_key(module))?;
    let offset = module_offset + text[module_offset..].find(&format_key(name))?;
    Some(text[..offset].matches('\n').count() as u32 + 1)
}
