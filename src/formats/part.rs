//! What a netlist may instantiate: its own modules, library cells, black boxes and the gates that Yosys has built in.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::yosys;
use crate::aig::Lit;
use crate::aig::truth_table::VARIABLE_TABLES;
use crate::base::{Name, find_nearest_name, format_suggestion};
use crate::ir::{
    Bit, BlackBox, BlockType, Circuit, CircuitBuilder, Direction, MAX_DEPTH, Net, Pin, Port,
    Signal, Signedness,
};
use crate::technology::{CellLibrary, SUPPLY_PIN_NAMES};

pub struct Part {
    /// In the order in which positional connections bind them.
    pub ports: IndexMap<Name, PartPort, FxBuildHasher>,
    pub input_bits: usize,
    /// The number of those that are signals. The rest are the supply pins of a library cell, which are ignored.
    signal_input_count: usize,
    body: Body,
    /// How many levels of modules it holds, itself included.
    height: usize,
}

pub struct PartPort {
    pub direction: Direction,
    /// Where its bits are among the part's input bits, or among its output bits.
    pub positions: Range<usize>,
    pub net: Net,
    /// How an output extends to a wider connection.
    pub signedness: Signedness,
}

enum Body {
    Block(BlockType),
    /// A few blocks that stand in the instance's place.
    Inlined(Box<Circuit>),
}

impl Part {
    /// Returns Yosys's built-in gate cell called `name`, if there is one.
    pub fn from_built_in_gate(name: &str) -> Option<Self> {
        yosys::gate(name).map(Self::inlined)
    }

    fn new(interface: &Circuit, body: Body) -> Self {
        let mut counts = [0, 0];
        let ports = interface.ports().iter().map(|port| {
            let count = &mut counts[port.direction as usize];
            let positions = *count..*count + port.net.width();
            *count = positions.end;
            (
                port.net.name.clone(),
                PartPort {
                    direction: port.direction,
                    positions,
                    net: port.net.clone(),
                    signedness: Signedness::Unsigned,
                },
            )
        });
        Self {
            ports: ports.collect(),
            input_bits: interface.iter_input_bits().len(),
            signal_input_count: interface.iter_input_bits().len(),
            body,
            height: 0,
        }
    }

    fn module(body: Circuit) -> Self {
        let kind = BlockType::from_body(body, Vec::new());
        let BlockType::Composite(composite) = &kind else {
            unreachable!("just made")
        };
        Self::new(composite.body(), Body::Block(kind.clone()))
    }

    pub fn block(kind: BlockType) -> Self {
        Self::new(&Circuit::from_block_type(&kind), Body::Block(kind))
    }

    /// A cell of `library`, which also accepts connections to supply pins.
    fn from_library_cell(block_type: BlockType, library: &CellLibrary) -> Self {
        let mut part = Self::block(block_type);
        let usual_names = SUPPLY_PIN_NAMES
            .iter()
            .filter(|_| library.is_physical)
            .map(Name::new);
        for name in library.power_pins.iter().cloned().chain(usual_names) {
            part.ports.entry(name.clone()).or_insert_with(|| {
                part.input_bits += 1;
                PartPort {
                    direction: Direction::Input,
                    positions: part.input_bits - 1..part.input_bits,
                    net: Net::new(name, &[Bit::ZERO]),
                    signedness: Signedness::Unsigned,
                }
            });
        }
        part
    }

    pub fn is_supply_port(&self, port: &PartPort) -> bool {
        port.direction == Direction::Input && port.positions.start >= self.signal_input_count
    }

    pub fn inlined(body: Circuit) -> Self {
        Self::new(&body.clone(), Body::Inlined(Box::new(body)))
    }

    /// A black box with the name and ports of `interface`.
    fn black_box(interface: &Circuit) -> Self {
        let pins = |direction| {
            interface
                .iter_port_nets(direction)
                .map(|net| Pin::new(net.name.clone(), net.width()))
        };
        let (inputs, outputs) = (
            pins(Direction::Input).collect(),
            pins(Direction::Output).collect(),
        );
        let black_box = BlackBox {
            name: interface.name().clone(),
            inputs,
            outputs,
            ..BlackBox::default()
        };
        Self::new(
            interface,
            Body::Block(BlockType::BlackBox(Arc::new(black_box))),
        )
    }

    /// Returns this part with the equal block type from `known_types`, so that equal modules are one. Adds a new type.
    pub fn with_shared_type(mut self, known_types: &mut FxHashSet<BlockType>) -> Self {
        if let Body::Block(block_type) = &mut self.body {
            match known_types.get(block_type) {
                Some(known_type) => *block_type = known_type.clone(),
                None => _ = known_types.insert(block_type.clone()),
            }
        }
        self
    }

    /// The circuit of a module.
    pub fn circuit(&self) -> Option<&Circuit> {
        match &self.body {
            Body::Block(BlockType::Composite(composite)) => Some(composite.body()),
            _ => None,
        }
    }

    /// Whether a file gave its ports an order, as a cell library does not.
    pub fn has_port_order(&self) -> bool {
        self.height > 0
    }

    /// The same part with its ports in the order of `interface`, if that has just these ports.
    fn with_ports_of(mut self, interface: &Circuit) -> Option<Self> {
        let port = |port: &Port| {
            let found = self.ports.swap_remove_entry(&port.net.name);
            found.filter(|(_, own)| {
                own.direction == port.direction && own.net.width() == port.net.width()
            })
        };
        let ports = interface.ports().iter().map(port).collect::<Option<_>>()?;
        let has_all_signals = self.ports.values().all(|port| self.is_supply_port(port));
        has_all_signals.then_some(Self { ports, ..self })
    }

    pub fn port(&self, name: &str) -> Result<&PartPort, String> {
        self.ports.get(name).ok_or_else(|| {
            let suggestion =
                find_nearest_name(name, self.ports.keys().map(Name::as_str)).map(Name::new);
            format!(
                "there is no port `{name}`{}",
                format_suggestion(&suggestion)
            )
        })
    }

    /// The port that a bit-level format means by `a` or `a[3]`, and the position of that bit.
    pub fn port_bit(&self, name: &str) -> Result<(&PartPort, usize), String> {
        let of_bus = || {
            let (bus, index) = name.strip_suffix(']')?.rsplit_once('[')?;
            let port = self.ports.get(bus)?;
            let position = port.net.range?.get_position(index.parse().ok()?)?;
            Some((port, port.positions.start + position))
        };
        of_bus().map_or_else(
            || self.port(name).map(|port| (port, port.positions.start)),
            Ok,
        )
    }

    /// Adds an instance, and returns its output bits. An input may be left open only if nothing reads it.
    pub fn add(
        &self,
        builder: &mut CircuitBuilder,
        inputs: &[Option<Bit>],
        instance: &Instance,
    ) -> Result<Signal, String> {
        let mut inputs = inputs.to_vec();
        if self.circuit().and_then(Circuit::supplied_clock).is_some() {
            inputs[0] = Some(builder.get_or_supply_clock());
        }
        let inputs = &inputs[..self.signal_input_count];
        if inputs.contains(&None) {
            self.check_open_inputs(inputs)?;
        }
        let inputs: Signal = inputs.iter().map(|bit| bit.unwrap_or(Bit::ZERO)).collect();
        let kind = match &self.body {
            Body::Inlined(body) => return Ok(builder.inline_circuit(body, &inputs, None)),
            Body::Block(kind) if kind.output_bit_count() == 0 && !kind.has_boundary() => {
                return Ok(Signal::new());
            }
            Body::Block(BlockType::BlackBox(it)) if !instance.parameters.is_empty() => {
                &BlockType::BlackBox(Arc::new(BlackBox {
                    parameters: instance.parameters.to_vec(),
                    ..BlackBox::clone(it)
                }))
            }
            Body::Block(kind) => kind,
        };
        let outputs = builder.add_block(kind, &inputs);
        instance
            .name
            .into_iter()
            .for_each(|name| builder.name_last_block(name));
        if let Some(body) = self.circuit() {
            builder.mark_last_block_as_instance(instance.name.unwrap_or(body.name()), body.name());
        }
        builder.check_size().map_err(|error| error.to_string())?;
        Ok(outputs)
    }

    fn check_open_inputs(&self, inputs: &[Option<Bit>]) -> Result<(), String> {
        let is_read = |bit: Bit| {
            self.circuit().is_none_or(|body| {
                body.iter_blocks().any(|block| block.inputs.contains(&bit))
                    || body.iter_output_bits().contains(&bit)
            })
        };
        for port in self
            .ports
            .values()
            .filter(|port| port.direction == Direction::Input && !self.is_supply_port(port))
        {
            let mut bits = port
                .net
                .iter_named_bits()
                .zip(&inputs[port.positions.clone()]);
            if let Some(((name, _), _)) =
                bits.find(|((_, bit), source)| source.is_none() && is_read(*bit))
            {
                return Err(format!("input `{name}` is not connected"));
            }
        }
        Ok(())
    }
}

/// What a file says of one use of a part, besides its connections.
#[derive(Default)]
pub struct Instance<'a> {
    pub name: Option<&'a str>,
    /// Kept for a black box, with each value as Verilog text.
    pub parameters: &'a [(Name, Name)],
}

/// The parts that a file has used so far, and the modules that are being built.
pub struct Parts<'a> {
    cells: &'a CellLibrary,
    leaves: FxHashMap<Name, Rc<Part>>,
    modules: FxHashMap<Name, Rc<Part>>,
    /// Each open module, with the greatest height of what it has used.
    open: Vec<(Name, usize)>,
}

impl<'a> Parts<'a> {
    pub fn new(cells: &'a CellLibrary) -> Self {
        Self {
            cells,
            leaves: FxHashMap::default(),
            modules: FxHashMap::default(),
            open: Vec::new(),
        }
    }

    /// A part that the file does not define.
    pub fn leaf(&mut self, name: &str) -> Result<Rc<Part>, String> {
        if let Some(part) = self.leaves.get(name) {
            return Ok(part.clone());
        }
        let part = self.built_in(name)?;
        Ok(self
            .leaves
            .entry(name.into())
            .or_insert(Rc::new(part))
            .clone())
    }

    /// Whether `name` is a library cell or a built-in gate.
    pub fn has_leaf(&self, name: &str) -> bool {
        self.cells.has_cell(name) || yosys::gate(name).is_some()
    }

    /// Whether the library is for layout and lacks the cell `name`. Such libraries often omit cells without signal pins.
    pub fn may_omit_cell(&self, name: &str) -> bool {
        self.cells.is_physical && !self.cells.has_cell(name)
    }

    fn built_in(&self, name: &str) -> Result<Part, String> {
        if let Some(cell) = self.cells.find_cell(name) {
            Ok(Part::from_library_cell(
                BlockType::Cell(cell.clone()),
                self.cells,
            ))
        } else if let Some(cell) = self.cells.find_complex_cell(name) {
            Ok(Part::from_library_cell(
                BlockType::from_complex_cell(cell),
                self.cells,
            ))
        } else if self.cells.unsupported_cells.iter().any(|cell| cell == name) {
            Err(format!(
                "the library's cell `{name}` has a bidirectional signal pin: declare it as a black box"
            ))
        } else {
            Part::from_built_in_gate(name).ok_or_else(|| self.unknown(name))
        }
    }

    /// A module of which a file gives only the ports: the library's cell if it has that one, or else a black box.
    pub fn declared(&self, interface: &Circuit) -> Part {
        let known = self
            .built_in(interface.name())
            .ok()
            .and_then(|part| part.with_ports_of(interface));
        known.unwrap_or_else(|| Part::black_box(interface))
    }

    /// A module that a file defines. The model of a library cell stands for that cell.
    pub fn defined(&self, body: Circuit) -> Part {
        let cell = self
            .cells
            .find_cell(body.name())
            .filter(|_| !body.has_boundary())
            .and_then(|cell| {
                let part = Part::block(BlockType::Cell(cell.clone())).with_ports_of(&body)?;
                let position = |net: &Net| part.ports[&net.name].positions.start;
                let aig = body.bit_blast().aig;
                let values = aig.simulate_words(
                    &body
                        .iter_inputs()
                        .map(|net| VARIABLE_TABLES[position(net)])
                        .collect_vec(),
                );
                let agrees = |(net, lit): (&Net, &Lit)| {
                    lit.get_word(&values) == cell.outputs[position(net)].table
                };
                body.iter_outputs()
                    .zip(&aig.outputs)
                    .all(agrees)
                    .then_some(part)
            });
        cell.unwrap_or_else(|| Part::module(body))
    }

    fn unknown(&self, name: &str) -> String {
        let suggestion =
            find_nearest_name(name, self.cells.cells.iter().map(|cell| cell.name.as_str()))
                .map(Name::new);
        format!(
            "unknown cell `{name}`: define it in the sources, or supply its library with --cells FILE{}",
            format_suggestion(&suggestion)
        )
    }

    /// The module `key` if it has been built. Otherwise it is now open: build it, and call [`Self::close`].
    pub fn open(&mut self, key: &str) -> Result<Option<Rc<Part>>, String> {
        let built = self.modules.get(key).cloned();
        if self.open.len() + built.as_ref().map_or(1, |part| part.height) > MAX_DEPTH {
            return Err(format!("modules nest more than {MAX_DEPTH} deep"));
        }
        match &built {
            Some(part) => self.count_use_of(part),
            None => {
                if let Some(first) = self.open.iter().position(|(open, _)| open == key) {
                    let cycle = self.open[first..].iter().map(|(open, _)| open).join(" -> ");
                    return Err(format!("recursive instantiation: {cycle} -> {key}"));
                }
                self.open.push((key.into(), 0));
            }
        }
        Ok(built)
    }

    pub fn close(&mut self, mut part: Part) -> Rc<Part> {
        let (key, height) = self.open.pop().expect("an open module");
        part.height = height + 1;
        self.count_use_of(&part);
        self.modules.entry(key).or_insert(Rc::new(part)).clone()
    }

    fn count_use_of(&mut self, part: &Part) {
        self.open
            .last_mut()
            .into_iter()
            .for_each(|(_, height)| *height = part.height.max(*height));
    }
}
