//! Builds a circuit for each module of GHDL's netlist, with the names and index ranges of the source.

use std::cell::RefCell;
use std::rc::Rc;

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::annotation::{Annotations, BOUND_PREFIXES, ENTITY_PROBE, EntityNames};
use super::annotation::{INDEX_BLOCK, INDEX_PROBE, RANGE_BLOCK, get_bound_probe_name};
use super::dump::{Gate, Module, NameSegment, Netlist, Pin, create_version_error, split_name};
use super::module::ModuleBuilder;
use crate::base::{FormatError, Name};
use crate::formats::Notes;
use crate::formats::part::{Instance, Part, Parts};
use crate::formats::undefined_bits::UndefinedBits;
use crate::formats::words::narrowed;
use crate::frontend::vhdl::library::{key, spelling};
use crate::frontend::vhdl::source_text::SourceText;
use crate::ir::{Bit, Circuit, CircuitBuilder, Direction, IndexRange, Net, Signal};
use crate::technology::CellLibrary;

pub struct Design<'a> {
    pub netlist: &'a Netlist<'a>,
    pub annotations: &'a Annotations,
    /// The text that GHDL has read.
    pub source: &'a SourceText,
    pub cells: &'a CellLibrary,
    pub undefined_bits: RefCell<UndefinedBits>,
}

/// Translates GHDL's names within one module.
struct SourceNames<'a> {
    entity: Option<&'a EntityNames>,
    /// The value of each probe, by its name in the netlist.
    probes: FxHashMap<&'a str, i32>,
}

impl Design<'_> {
    pub fn build_top(&self, notes: &mut Notes) -> Result<Circuit, FormatError> {
        let (name, module) = self.netlist.first().expect("the netlist has a top module");
        let mut parts = Parts::new(self.cells);
        parts.open(name).map_err(FormatError::new)?;
        let circuit = self.build_module(module, &mut parts, notes)?;
        self.undefined_bits.take().remove_markers(circuit)
    }

    fn build_module(
        &self,
        module: &Module,
        parts: &mut Parts,
        notes: &mut Notes,
    ) -> Result<Circuit, FormatError> {
        let names = SourceNames::new(module, self.annotations);
        let interface = &module.gates[0];
        let name = names.entity.map_or_else(
            || names.format_name(interface.type_name),
            |entity| entity.name.clone(),
        );
        let mut builder = ModuleBuilder::new(module, self.source, CircuitBuilder::new(name));
        builder.circuit.keep_lines();
        builder.set_line(interface);

        // The module's own instance drives its inputs.
        let inputs = interface.outputs.iter().map(|pin| (Direction::Input, pin));
        let outputs = interface.inputs.iter().map(|pin| (Direction::Output, pin));
        let ports = inputs
            .chain(outputs)
            .sorted_by_key(|(_, pin)| names.get_port_index(pin));
        let mut output_names = FxHashMap::default();
        for (direction, pin) in ports {
            let bits = builder.get_pin_bits(pin)?;
            if direction == Direction::Output {
                output_names.extend(pin.net.map(|net| (module.drivers[&net.id], pin.name)));
            }
            if !bits.is_empty() {
                builder
                    .circuit
                    .add_port(direction, names.create_net(pin.name, &bits))?;
            }
        }
        for gate in module.gates[1..].iter().filter(|gate| !gate.is_built_in()) {
            let part = self.get_part(gate, &names, parts, notes);
            let added = part.and_then(|part| self.add_instance(&mut builder, gate, &part, &names));
            added.map_err(|error| error.or_at(gate.line))?;
        }

        let mut preserved_wires = Vec::new();
        for gate in &module.gates {
            if gate.is_storage() && names.is_preserved(gate.name) {
                preserved_wires.extend(builder.get_pin_bits(&gate.outputs[0])?.iter());
            }
        }

        let mut labels = Vec::new();
        while let Some(storage) = builder.pop_pending_storage() {
            let gate = &module.gates[storage.gate];
            let port_name = output_names
                .get(&storage.gate)
                .filter(|_| gate.type_name.ends_with("output"));
            let name = port_name.copied().unwrap_or(gate.name);
            let net = names.create_net(name, &storage.wires);
            let is_implicit = self.has_implicit_initial_value(gate, name);
            let is_register = builder.drive_storage(&storage, &net, is_implicit, self.cells, notes);
            let is_register = is_register.map_err(|error| error.or_at(gate.line))?;
            if !net.name.is_empty() && (is_register || port_name.is_none()) {
                labels.push((!is_register, storage.gate, net));
            }
        }
        builder.check_clock_edges()?;
        // A register takes the first name of its net.
        labels.sort_by_key(|(is_logic, gate, _)| (*is_logic, *gate));
        for (_, _, net) in labels {
            builder.circuit.add_label(net);
        }
        builder.circuit.preserve_nets(&preserved_wires);
        self.undefined_bits
            .borrow_mut()
            .mark_undriven_bits(&mut builder.circuit)?;
        Ok(narrowed(builder.circuit.build_circuit()?)?)
    }

    fn has_implicit_initial_value(&self, gate: &Gate, name: &str) -> bool {
        let declared = &self.annotations.implicitly_initialized;
        split_name(name).into_iter().any(|segment| {
            matches!(segment, NameSegment::Identifier(text) if declared.contains(&(gate.line, key(text))))
        })
    }

    fn get_part(
        &self,
        gate: &Gate,
        names: &SourceNames,
        parts: &mut Parts,
        notes: &mut Notes,
    ) -> Result<Rc<Part>, FormatError> {
        let module = self
            .netlist
            .get(gate.type_name)
            .ok_or_else(|| create_version_error(gate.type_name))?;
        if module.gates.is_empty() {
            return Ok(Rc::new(parts.declared(&create_interface(gate, names)?)));
        }
        if let Some(part) = parts.open(gate.type_name).map_err(FormatError::new)? {
            return Ok(part);
        }
        let circuit = self.build_module(module, parts, notes)?;
        let part = parts.defined(circuit);
        Ok(parts.close(part))
    }

    fn add_instance(
        &self,
        builder: &mut ModuleBuilder,
        gate: &Gate,
        part: &Part,
        names: &SourceNames,
    ) -> Result<(), FormatError> {
        let label = names.format_name(gate.name);
        let in_instance = |cause| FormatError::new(format!("instance `{label}`: {cause}"));
        let find_positions = |pin: &Pin| {
            let name = SourceNames::format_plain_name(pin.name);
            let found = part
                .ports
                .values()
                .find(|port| port.net.name.eq_ignore_ascii_case(&name));
            let port = part.port(&name).or_else(|cause| found.ok_or(cause));
            port.map(|port| port.positions.clone()).map_err(in_instance)
        };
        let has_bits = |pin: &&Pin| pin.net.is_some_and(|net| net.width > 0);
        let mut inputs = vec![None; part.input_bits];
        for pin in gate.inputs.iter().filter(has_bits) {
            for (position, bit) in
                find_positions(pin)?.zip(builder.get_pin_bits(pin)?.iter().copied())
            {
                inputs[position] = Some(bit);
            }
        }
        let instance = Instance {
            name: Some(&label),
            parameters: &gate.generics,
        };
        builder.set_line(gate);
        let first_block = builder.circuit.block_count();
        let outputs = part
            .add(&mut builder.circuit, &inputs, &instance)
            .map_err(in_instance)?;
        if names.is_preserved(gate.name) {
            builder.circuit.preserve_blocks_from(first_block);
        }
        for pin in gate.outputs.iter().filter(has_bits) {
            let wires = builder.get_pin_bits(pin)?;
            builder
                .circuit
                .connect_bits(&wires, &outputs[find_positions(pin)?])?;
        }
        Ok(())
    }
}

/// A circuit of only the ports of the black box that `gate` instantiates.
fn create_interface(gate: &Gate, names: &SourceNames) -> Result<Circuit, FormatError> {
    let mut builder = CircuitBuilder::new(SourceNames::format_plain_name(gate.type_name));
    let inputs = gate.inputs.iter().map(|pin| (Direction::Input, pin));
    for (direction, pin) in inputs.chain(gate.outputs.iter().map(|pin| (Direction::Output, pin))) {
        let width = pin.net.map_or(0, |net| net.width);
        let name = names.format_name(pin.name);
        match direction {
            _ if width == 0 => {}
            Direction::Input => _ = builder.add_input(name, width),
            Direction::Output => builder.add_output(name, &Signal::from_elem(Bit::ZERO, width)),
        }
    }
    Ok(builder.build_circuit()?)
}

impl<'a> SourceNames<'a> {
    fn new(module: &'a Module, annotations: &'a Annotations) -> Self {
        let mut probes = FxHashMap::default();
        for gate in &module.gates {
            if gate.type_name == "$isignal"
                && gate.name.contains("\\akin_")
                && let Some(net) = gate.inputs[1].net
                && let [value] = module.gates[module.drivers[&net.id]].parameters[..]
            {
                probes.insert(gate.name, value.cast_signed());
            }
        }
        let entity_index = probes.get(format!("\\{RANGE_BLOCK}.\\{ENTITY_PROBE}").as_str());
        let entity =
            entity_index.and_then(|index| annotations.entities.get(usize::try_from(*index).ok()?));
        Self { entity, probes }
    }

    fn is_preserved(&self, name: &str) -> bool {
        match (split_name(name).last(), self.entity) {
            (Some(NameSegment::Identifier(text)), Some(entity)) => {
                entity.preserved.contains(&key(text))
            }
            _ => false,
        }
    }

    fn get_port_index(&self, pin: &Pin) -> Option<usize> {
        let NameSegment::Identifier(name) = *split_name(pin.name).first()? else {
            return None;
        };
        let name = key(name);
        self.entity?.ports.iter().position(|port| *port == name)
    }

    fn format_plain_name(name: &str) -> Name {
        let names = SourceNames {
            entity: None,
            probes: FxHashMap::default(),
        };
        names.format_name(name)
    }

    /// Formats a hierarchical name as Akin's own reader does, such as `rows[3].cell`. Unnamed processes are left out.
    fn format_name(&self, name: &str) -> Name {
        let mut formatted = Name::default();
        let mut length = 0;
        for segment in split_name(name) {
            let (NameSegment::Identifier(text) | NameSegment::Number(text)) = segment;
            length += usize::from(length > 0) + 1 + text.len();
            if let NameSegment::Number(_) = segment {
                let probe = format!("{}.\\{INDEX_BLOCK}.\\{INDEX_PROBE}", &name[..length]);
                if let Some(index) = self.probes.get(probe.as_str()) {
                    formatted += &format_compact!("[{index}]");
                } else if !formatted.is_empty() {
                    formatted += &format_compact!("_{text}");
                }
                continue;
            }
            if !formatted.is_empty() {
                formatted.push('.');
            }
            let source_text = self.entity.and_then(|entity| entity.spellings.get(text));
            formatted += &spelling(source_text.map_or(text, Name::as_str));
        }
        formatted
    }

    /// The net called `name` in the netlist, with its declared index range if that has been probed.
    fn create_net(&self, name: &str, bits: &[Bit]) -> Net {
        let net = Net::new(self.format_name(name), bits);
        let range = self
            .find_range(name)
            .filter(|range| range.width() == bits.len());
        Net {
            range: range.or(net.range),
            ..net
        }
    }

    fn find_range(&self, name: &str) -> Option<IndexRange> {
        let NameSegment::Identifier(identifier) = *split_name(name).last()? else {
            return None;
        };
        let path = &name[..name.len() - identifier.len() - 1];
        let [left, right] = BOUND_PREFIXES.map(|prefix| {
            let probe = get_bound_probe_name(prefix, &key(identifier));
            self.probes
                .get(format!("{path}\\{RANGE_BLOCK}.\\{probe}").as_str())
                .copied()
        });
        Some(IndexRange {
            left: left?,
            right: right?,
        })
    }
}
