//! The nets of one module of a Yosys netlist while its circuit is built.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::WordCell;
use super::netlist::{Cell, Module, Value, Wire, has_preserving_attribute, is_set};
use super::shared_nets::format_driver_port;
use crate::base::{FormatError, Name};
use crate::ir::{Bit, CircuitBuilder, CircuitError, Direction, Net, Signal};

pub(super) struct Body {
    pub builder: CircuitBuilder,
    /// The wire of each net number.
    wires: FxHashMap<i64, Bit>,
    /// The source of each wire that is driven so far. Operators that read sources see constants and repeated bits.
    sources: FxHashMap<Bit, Bit>,
    /// The wires of the don't-touch nets, which are never bypassed.
    kept_wires: FxHashSet<Bit>,
    pub initial_values: FxHashMap<Bit, bool>,
    /// The drivers so far of each wire that may have several.
    shared_drivers: IndexMap<Bit, Signal>,
    inout_ports: Vec<Net>,
}

impl Body {
    pub fn new(name: &str) -> Self {
        Self {
            builder: CircuitBuilder::new(name),
            wires: FxHashMap::default(),
            sources: FxHashMap::default(),
            kept_wires: FxHashSet::default(),
            initial_values: FxHashMap::default(),
            shared_drivers: IndexMap::new(),
            inout_ports: Vec::new(),
        }
    }

    pub fn get_wire(&mut self, net: i64) -> Bit {
        *self
            .wires
            .entry(net)
            .or_insert_with(|| self.builder.create_wire())
    }

    /// Returns the wires and constants of `values`, with a new don't-care for each `x`.
    pub fn get_wires(&mut self, values: &[Value]) -> Result<Signal, String> {
        let unknown_count = values.iter().filter(|value| value.is_unknown()).count();
        let unknown_bits = self.builder.create_literal(&vec![None; unknown_count]);
        let mut unknown_bits = unknown_bits.into_iter();
        let convert_value = |value: &Value| match value {
            Value::Number(net) => Ok(self.get_wire(*net)),
            Value::Text(text) => match text.as_str() {
                "0" => Ok(Bit::ZERO),
                "1" => Ok(Bit::ONE),
                "x" => Ok(unknown_bits.next().expect("each x was counted")),
                "z" => Ok(self.builder.create_three_state_driver(Bit::ZERO, Bit::ZERO)),
                _ => Err(format!("`{text:.20}` is neither a net nor a constant")),
            },
        };
        values.iter().map(convert_value).collect()
    }

    /// Like [`Self::get_wires`], but replaces each wire that is already driven by its source.
    pub fn get_sources(&mut self, values: &[Value]) -> Result<Signal, String> {
        let mut bits = self.get_wires(values)?;
        for bit in &mut bits {
            *bit = self.sources.get(bit).copied().unwrap_or(*bit);
        }
        Ok(bits)
    }

    /// Returns the value of a bit of a connection, if it is 0 or 1, or a wire that such a constant drives so far.
    pub fn get_constant(&self, value: &Value) -> Option<bool> {
        match value {
            Value::Number(net) => self.sources.get(self.wires.get(net)?)?.as_constant(),
            Value::Text(_) => value.as_constant_bit(),
        }
    }

    /// Returns the built-in `cell` with sources on its inputs and wires on its outputs. Omits the `ignored_ports`.
    pub fn connect_cell<'a>(
        &mut self,
        cell: &'a Cell,
        ignored_ports: &[&str],
    ) -> Result<WordCell<'a>, String> {
        let mut ports = IndexMap::new();
        for (port, values) in &cell.connections {
            if cell.is_output(port) {
                ports.insert(port.as_str(), self.get_wires(values)?);
            } else if !ignored_ports.contains(&port.as_str()) {
                ports.insert(port.as_str(), self.get_sources(values)?);
            }
        }
        Ok(WordCell { cell, ports })
    }

    /// A constant on an output port is a bit that nothing reads.
    pub fn drive_wires(&mut self, wires: &[Bit], sources: &[Bit]) -> Result<(), CircuitError> {
        for (wire, source) in wires.iter().zip(sources) {
            if wire.as_constant().is_some() {
                continue;
            }
            if let Some(drivers) = self.shared_drivers.get_mut(wire) {
                drivers.push(*source);
                continue;
            }
            self.builder.connect_bit(*wire, *source)?;
            if !self.kept_wires.contains(wire) {
                self.sources.insert(*wire, *source);
            }
        }
        self.builder.check_size()
    }

    fn create_net(&mut self, name: &Name, wire: &Wire) -> Result<Net, FormatError> {
        let bits = self
            .get_wires(&wire.bits)
            .map_err(|cause| FormatError::new(format!("net `{name}`: {cause}")))?;
        Ok(Net {
            name: name.clone(),
            bits,
            range: wire.range(),
        })
    }

    pub fn add_ports(&mut self, module: &Module) -> Result<(), FormatError> {
        for (name, wire) in &module.ports {
            if wire.bits.is_empty() {
                continue;
            }
            let mut net = self.create_net(name, wire)?;
            let named_net = module
                .netnames
                .get(name)
                .filter(|net| net.bits == wire.bits);
            net.range = net.range.or(named_net.and_then(Wire::range));
            let direction = match wire.direction.as_str() {
                "input" => Direction::Input,
                "output" => Direction::Output,
                "inout" => {
                    self.shared_drivers
                        .extend(net.bits.iter().map(|bit| (*bit, Signal::new())));
                    self.inout_ports.push(net.clone());
                    Direction::Input
                }
                other => {
                    return Err(FormatError::new(format!(
                        "port `{name}` is `{other}`, and must be input, output or inout"
                    )));
                }
            };
            if direction == Direction::Output && is_set(&module.attributes, "blackbox") {
                net.bits.fill(Bit::ZERO);
            }
            self.builder.add_port(direction, net)?;
        }
        Ok(())
    }

    /// Names the nets, and records their initial values and attributes. A register takes the first name of its net, so
    /// the nets with an initial value come first, and then those on the output of a register.
    pub fn add_labels(&mut self, module: &Module) -> Result<(), FormatError> {
        let register_outputs = module
            .cells
            .values()
            .filter_map(|cell| cell.connections.get("Q"));
        let register_bits: FxHashSet<&Value> = register_outputs.flatten().collect();
        let has_initial_value = |wire: &Wire| wire.attributes.contains_key("init");
        let is_register = |wire: &Wire| {
            has_initial_value(wire) || wire.bits.iter().any(|bit| register_bits.contains(bit))
        };
        let nets = module.netnames.iter();
        for (name, wire) in
            nets.sorted_by_cached_key(|(_, wire)| (!has_initial_value(wire), !is_register(wire)))
        {
            let is_port = module.ports.contains_key(name);
            let is_labeled = !name.starts_with('$') && (!is_port || is_register(wire));
            let is_kept =
                has_preserving_attribute(&wire.attributes) && (!is_port || is_register(wire));
            let is_known =
                |bit: &Value| matches!(bit, Value::Number(_)) || bit.as_constant_bit().is_some();
            if !(is_labeled || is_kept || has_initial_value(wire)) || wire.bits.is_empty() {
                continue;
            }
            if !wire.bits.iter().all(is_known) && !has_initial_value(wire) {
                continue;
            }

            let net = self.create_net(name, wire)?;
            if let Some(initial) = wire.attributes.get("init") {
                for (position, bit) in net.bits.iter().enumerate() {
                    self.initial_values
                        .extend(initial.bit(position).map(|value| (*bit, value)));
                }
            }
            if is_kept {
                self.kept_wires.extend(&net.bits);
            }
            if is_labeled {
                self.builder.add_label(net);
            }
        }
        Ok(())
    }

    /// Lets `net` have several drivers, unless it is an input port.
    pub fn share_net(&mut self, net: i64) {
        let wire = self.get_wire(net);
        if !self.builder.is_driven(wire) {
            self.shared_drivers.entry(wire).or_default();
        }
    }

    /// Joins the drivers of each shared net, after all cells are added. Below the top module, the drivers of an `inout`
    /// port leave through an extra output, since the net belongs to the module above.
    pub fn join_shared_nets(&mut self, is_top: bool) -> Result<(), CircuitError> {
        let mut shared_drivers = std::mem::take(&mut self.shared_drivers);
        for port in std::mem::take(&mut self.inout_ports) {
            let drivers = port
                .bits
                .iter()
                .map(|bit| shared_drivers.swap_remove(bit).unwrap_or_default())
                .collect_vec();
            if is_top {
                for (bit, drivers) in port.bits.iter().zip(&drivers) {
                    self.builder.mark_inout_port(*bit, drivers);
                }
            } else if drivers.iter().any(|drivers| !drivers.is_empty()) {
                let join_drivers = |drivers: &Signal| match drivers[..] {
                    [] => self.builder.create_three_state_driver(Bit::ZERO, Bit::ZERO),
                    [driver] => driver,
                    _ => self.builder.create_bus(drivers),
                };
                let bits: Signal = drivers.iter().map(join_drivers).collect();
                self.builder
                    .add_output(format_driver_port(&port.name), &bits);
            }
        }
        for (wire, drivers) in shared_drivers
            .into_iter()
            .filter(|(_, drivers)| !drivers.is_empty())
        {
            let bus = self.builder.create_bus(&drivers);
            self.builder.connect_bit(wire, bus)?;
        }
        Ok(())
    }

    /// Applies the initial values and the attributes of the nets, after all cells are added.
    pub fn apply_net_attributes(&mut self) -> Result<(), CircuitError> {
        let initial_values = self.initial_values.drain().sorted();
        self.builder.apply_initial_values(initial_values)?;
        let kept_wires = self.kept_wires.drain().sorted().collect_vec();
        self.builder.preserve_nets(&kept_wires);
        Ok(())
    }
}
