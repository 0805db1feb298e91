//! Writes flat VHDL-93: an assignment for each gate, a process for each register and an instance for each cell.

use std::fmt::{self, Display, Formatter, from_fn};
use std::sync::LazyLock;

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::modules::{Module, Modules};
use super::names::{Namer, Spelling, with_only};
use super::wiring::{Outputs, Run, Wiring, known_digits, note_empty_ports};
use super::{Context, Notes, WriteOptions};
use crate::base::FormatError;
use crate::base::Name;
use crate::ir::{
    Bit, Block, BlockId, BlockType, Circuit, Clocking, Direction, Gate, IndexRange, Level, Net,
    Pin, Register, WordOperator,
};

/// The reserved words of VHDL-2008, and the names that the written text relies on.
const RESERVED: &str = "abs access after alias all and architecture array assert assume assume_guarantee attribute begin \
    block body buffer bus case component configuration constant context cover default disconnect downto else elsif end \
    entity exit fairness file for force function generate generic group guarded if impure in inertial inherit inout is \
    label library linkage literal loop map mod nand new next nor not null of on open or others out package parameter \
    port postponed procedure process property protected pure range record register reject release rem report restrict \
    restrict_guarantee return rol ror select sequence severity shared signal sla sll sra srl strong subtype then to \
    transport type unaffected units until use variable vmode vprop vunit wait when while with xnor xor \
    falling_edge false ieee integer ps real rising_edge std std_logic std_logic_vector string true work";

const SPELLING: Spelling = Spelling {
    legal,
    key: |name| {
        if is_basic(name) {
            name.to_lowercase().into()
        } else {
            format_compact!("\\{name}")
        }
    },
};

fn legal(name: &str) -> Name {
    with_only(name, |c| c.is_ascii_graphic() && c != '\\')
}

fn is_basic(name: &str) -> bool {
    static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| RESERVED.split(' ').collect());
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name
            .split('_')
            .all(|part| !part.is_empty() && part.bytes().all(|c| c.is_ascii_alphanumeric()))
        && !WORDS.contains(Name::new(name).to_ascii_lowercase().as_str())
}

/// Any other name is kept as an extended identifier.
fn identifier(name: &str) -> impl Display {
    from_fn(move |f| {
        if is_basic(name) {
            f.write_str(name)
        } else {
            write!(f, "\\{}\\", legal(name))
        }
    })
}

pub fn write(
    circuit: &Circuit,
    context: &Context,
    options: &WriteOptions,
    notes: &mut Notes,
) -> Result<String, FormatError> {
    let circuit = circuit.flatten_hierarchy();
    let keeps = |kind: &BlockType| match kind {
        BlockType::Gate { width, .. }
        | BlockType::Word {
            operator: WordOperator::Mux,
            width,
        } => *width == 1,
        BlockType::Register(register) => register.width() == 1,
        _ => kind.is_boundary(),
    };
    let modules = Modules::new(&circuit, (context, options), SPELLING, keeps, notes)?;
    note_empty_ports(&circuit, notes);
    for port in circuit.ports().iter().filter(|port| port.net.width() > 0) {
        let offset = port.net.range.map_or(0, get_index_offset);
        if offset > 0 {
            let name = &port.net.name;
            notes.add(format!(
                "a std_logic_vector has no negative indices, so those of port `{name}` are raised by {offset}"
            ));
        }
    }
    let entity = |module: &Module| {
        let mut namer = Namer::new(SPELLING);
        components(module).for_each(|kind| namer.reserve(kind.get_type_name()));
        let wiring = Wiring::new(&module.circuit, &mut namer, Outputs::WriteOnly);
        let labels = namer.instances(&module.circuit, is_component);
        let scopes = name_instance_scopes(&module.circuit, &labels, &mut namer);
        namer.report(notes);
        Printer {
            module,
            wiring,
            labels,
            scopes,
            delays_flip_flops: has_derived_clock(&module.circuit),
        }
        .to_string()
    };
    Ok(modules.list.iter().map(entity).join("\n"))
}

fn is_component(kind: &BlockType) -> bool {
    matches!(kind, BlockType::Cell(_) | BlockType::BlackBox(_)) && kind.as_three_state().is_none()
}

fn components<'a>(module: &'a Module) -> impl Iterator<Item = &'a BlockType> {
    module
        .circuit
        .block_types()
        .iter()
        .filter(|kind| is_component(kind))
        .unique_by(|kind| kind.get_type_name())
}

/// Whether logic or a register drives the clock of a flip-flop. Such a clock arrives some delta cycles late, and would
/// sample the new state of the other flip-flops if their outputs had no delay.
fn has_derived_clock(circuit: &Circuit) -> bool {
    circuit.iter_blocks().any(|block| {
        let BlockType::Register(register) = block.block_type else {
            return false;
        };
        let [clock, ..] = register.get_controls(block.inputs);
        matches!(register.clocking, Clocking::Edge(_))
            && clock.is_some_and(|clock| circuit.get_driver(clock).is_some())
    })
}

/// The name and the VHDL type of each generic that instances of `block_type` set.
fn list_generics(block_type: &BlockType) -> Vec<(&Name, &'static str)> {
    let black_box = block_type.as_black_box().into_iter();
    black_box
        .flat_map(|black_box| &black_box.parameters)
        .map(|(name, value)| (name, generic(value).0))
        .collect()
}

/// Names a block statement for each instance that sets other generics than the first instance of its component. There
/// it gets a component declaration of its own, so that the entity's defaults apply to the generics that it omits.
fn name_instance_scopes(
    circuit: &Circuit,
    labels: &[Name],
    namer: &mut Namer,
) -> FxHashMap<BlockId, Name> {
    let mut declared_generics = FxHashMap::default();
    let mut needs_scope = Vec::new();
    for block_type in circuit.block_types() {
        let generics = list_generics(block_type);
        let declared = declared_generics
            .entry(block_type.get_type_name())
            .or_insert_with(|| generics.clone());
        needs_scope.push(is_component(block_type) && *declared != generics);
    }
    let mut scopes = FxHashMap::default();
    for block in circuit.iter_blocks() {
        if needs_scope[block.type_index()] {
            let stem = format_compact!("{}_scope", labels[block.id.index()]);
            scopes.insert(block.id, namer.invent(&stem));
        }
    }
    scopes
}

/// What must be added to the indices of `range` to make them natural numbers.
fn get_index_offset(range: IndexRange) -> i64 {
    -i64::from(range.left.min(range.right).min(0))
}

fn type_of(net: &Net) -> impl Display {
    from_fn(|f| {
        let Some(range) = net.range else {
            return f.write_str("std_logic");
        };
        let [left, right] =
            [range.left, range.right].map(|index| i64::from(index) + get_index_offset(range));
        let direction = if left < right { "to" } else { "downto" };
        write!(f, "std_logic_vector({left} {direction} {right})")
    })
}

fn get_port_mode(direction: Direction, is_inout: bool) -> &'static str {
    match direction {
        Direction::Input if is_inout => "inout",
        Direction::Input => "in",
        Direction::Output => "out",
    }
}

fn port_clause<'a>(
    f: &mut Formatter,
    ports: impl Iterator<Item = (&'static str, &'a Net)>,
) -> fmt::Result {
    let port = |(mode, net): (&str, &Net)| {
        format!("    {} : {mode} {}", identifier(&net.name), type_of(net))
    };
    let ports = ports.map(port).join(";\n");
    if ports.is_empty() {
        Ok(())
    } else {
        writeln!(f, "  port (\n{ports});")
    }
}

fn pin_nets(kind: &BlockType) -> Vec<(Direction, Net)> {
    let net =
        |direction| move |pin: Pin| (direction, Net::new(pin.name, &vec![Bit::ZERO; pin.width]));
    kind.get_input_pins()
        .into_iter()
        .map(net(Direction::Input))
        .chain(
            kind.get_output_pins()
                .into_iter()
                .map(net(Direction::Output)),
        )
        .filter(|(_, net)| net.width() > 0)
        .collect()
}

/// The type and the value of a parameter that is given as Verilog text.
fn generic(value: &str) -> (&'static str, String) {
    match value.split_once('b') {
        _ if value.starts_with('"') => ("string", value.replace("\\\"", "\"\"")),
        Some((_, digits)) => ("std_logic_vector", format!("\"{}\"", digits.to_uppercase())),
        None => (
            if value.contains('.') {
                "real"
            } else {
                "integer"
            },
            value.into(),
        ),
    }
}

struct Printer<'a> {
    module: &'a Module<'a>,
    wiring: Wiring,
    labels: Vec<Name>,
    /// See [`name_instance_scopes`].
    scopes: FxHashMap<BlockId, Name>,
    /// See [`has_derived_clock`].
    delays_flip_flops: bool,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (name, circuit) = (identifier(&self.module.name), &self.module.circuit);
        writeln!(
            f,
            "library ieee;\nuse ieee.std_logic_1164.all;\n\nentity {name} is"
        )?;
        port_clause(
            f,
            self.wiring.nets.iter().filter_map(|port| {
                Some((get_port_mode(port.direction?, port.is_inout), &port.net))
            }),
        )?;
        writeln!(f, "end entity;\n\narchitecture netlist of {name} is")?;
        components(self.module).try_for_each(|kind| self.component(f, kind))?;
        for declared in self.wiring.nets.iter().filter(|it| it.direction.is_none()) {
            write!(
                f,
                "  signal {} : {}",
                identifier(&declared.net.name),
                type_of(&declared.net)
            )?;
            let quote = if declared.net.range.is_some() {
                '"'
            } else {
                '\''
            };
            declared.initial(circuit).into_iter().try_for_each(|it| {
                write!(f, " := {quote}{}{quote}", known_digits(it.into_iter(), 'U'))
            })?;
            writeln!(f, ";")?;
        }
        writeln!(f, "begin")?;
        if self.delays_flip_flops {
            writeln!(
                f,
                "  -- The flip-flops have a delay, so that a derived clock samples their old state."
            )?;
        }
        circuit
            .iter_blocks()
            .try_for_each(|block| self.block(f, block))?;
        for net in self.wiring.copies() {
            net.bits.iter().enumerate().try_for_each(|(at, bit)| {
                writeln!(f, "  {} <= {};", element(net, at), self.bit(*bit))
            })?;
        }
        writeln!(f, "end architecture;")
    }
}

fn element(net: &Net, position: usize) -> impl Display {
    from_fn(move |f| {
        identifier(&net.name).fmt(f)?;
        net.range.iter().try_for_each(|range| {
            write!(
                f,
                "({})",
                range.get_index(position) + get_index_offset(*range)
            )
        })
    })
}

impl Printer<'_> {
    fn bit(&self, bit: Bit) -> impl Display {
        from_fn(move |f| match self.wiring.runs(&[bit]).next() {
            Some(Run::Slice(net, positions)) => element(net, positions.start).fmt(f),
            _ => write!(f, "std_logic'('{}')", bit.index()),
        })
    }

    fn component(&self, f: &mut Formatter, kind: &BlockType) -> fmt::Result {
        writeln!(f, "  component {} is", identifier(kind.get_type_name()))?;
        let generics = list_generics(kind)
            .into_iter()
            .map(|(name, type_name)| format!("{} : {type_name}", identifier(name)))
            .join("; ");
        if !generics.is_empty() {
            writeln!(f, "  generic ({generics});")?;
        }
        port_clause(
            f,
            pin_nets(kind)
                .iter()
                .map(|(direction, net)| (get_port_mode(*direction, false), net)),
        )?;
        writeln!(f, "  end component;")
    }

    fn block(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let input = |pin: usize| self.bit(block.inputs[pin]);
        match block.block_type {
            BlockType::Gate { gate, .. } => {
                let operator = ["", " and ", " or ", " xor "][*gate as usize / 2];
                let (output, inputs) = (
                    self.bit(block.get_output(0)),
                    block
                        .inputs
                        .iter()
                        .map(|bit| self.bit(*bit))
                        .format(operator),
                );
                match gate {
                    Gate::Nand | Gate::Nor | Gate::Xnor if block.inputs.len() == 2 => {
                        writeln!(
                            f,
                            "  {output} <= {} {} {};",
                            input(0),
                            gate.get_name().to_lowercase(),
                            input(1)
                        )
                    }
                    _ if gate.is_inverting() => writeln!(f, "  {output} <= not ({inputs});"),
                    _ => writeln!(f, "  {output} <= {inputs};"),
                }
            }
            BlockType::Word { .. } => writeln!(
                f,
                "  {} <= {} when {} = '1' else {};",
                self.bit(block.get_output(0)),
                input(1),
                input(2),
                input(0)
            ),
            block_type if block_type.is_net_junction() => Ok(()),
            block_type if block_type.as_three_state().is_some() => {
                let output = self.bit(block.get_output(0));
                writeln!(
                    f,
                    "  {output} <= {} when {} = '1' else 'Z';",
                    input(0),
                    input(1)
                )
            }
            BlockType::Register(register) => self.register(f, block, register),
            _ if let Some(scope) = self.scopes.get(&block.id) => {
                writeln!(f, "  {} : block", identifier(scope))?;
                self.component(f, block.block_type)?;
                writeln!(f, "  begin")?;
                self.instance(f, block)?;
                writeln!(f, "  end block;")
            }
            _ => self.instance(f, block),
        }
    }

    fn instance(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        write!(
            f,
            "  {} : {}",
            identifier(&self.labels[block.id.index()]),
            identifier(block.block_type.get_type_name())
        )?;
        if let Some(black_box) = block
            .block_type
            .as_black_box()
            .filter(|it| !it.parameters.is_empty())
        {
            let generics = black_box
                .parameters
                .iter()
                .map(|(name, value)| format!("{} => {}", identifier(name), generic(value).1));
            write!(f, " generic map ({})", generics.format(", "))?;
        }
        let (nets, bits) = (
            pin_nets(block.block_type),
            block.inputs.iter().copied().chain(block.iter_outputs()),
        );
        let pins = nets
            .iter()
            .flat_map(|(_, net)| (0..net.width()).map(move |position| element(net, position)));
        let map = pins
            .zip(bits)
            .map(|(pin, bit)| format!("{pin} => {}", self.bit(bit)))
            .join(", ");
        if map.is_empty() {
            writeln!(f, ";")
        } else {
            writeln!(f, " port map ({map});")
        }
    }

    fn register(&self, f: &mut Formatter, block: Block, register: &Register) -> fmt::Result {
        let (state, data) = (self.bit(block.get_output(0)), self.bit(block.inputs[0]));
        let [clock, enable, reset, set] = register.get_controls(block.inputs);
        let test = |bit: Bit, level: Level| format!("{} = '{}'", self.bit(bit), level as u8);
        let (clock, enable) = (
            clock.expect("a clock pin"),
            enable
                .zip(register.enable)
                .map(|(bit, level)| test(bit, level)),
        );
        let is_delayed = self.delays_flip_flops && matches!(register.clocking, Clocking::Edge(_));
        let delay = if is_delayed { " after 1 ps" } else { "" };
        let load = format!("{state} <= {data}{delay};");
        let (condition, body) = match (register.clocking, enable) {
            (Clocking::Latch(level), enable) => (
                std::iter::once(test(clock, level))
                    .chain(enable)
                    .join(" and "),
                load,
            ),
            (clocking, enable) => {
                let edge = if clocking == Clocking::Edge(Level::Low) {
                    "falling_edge"
                } else {
                    "rising_edge"
                };
                let edge = if clock.as_constant().is_some() {
                    "false".into()
                } else {
                    format!("{edge}({})", self.bit(clock))
                };
                (
                    edge,
                    enable.map_or(load.clone(), |enable| {
                        format!("if {enable} then {load} end if;")
                    }),
                )
            }
        };
        let signals = block
            .inputs
            .iter()
            .copied()
            .filter(|bit| bit.as_constant().is_none())
            .chain(block.iter_outputs());
        write!(
            f,
            "  process ({}) begin ",
            signals.unique().map(|bit| self.bit(bit)).format(", ")
        )?;
        if let Some((bit, reset)) = reset.zip(register.reset.as_ref()) {
            write!(
                f,
                "if {} then {state} <= '{}'; els",
                test(bit, reset.active),
                u8::from(reset.value[0])
            )?;
            if let Some((bit, level)) = set.zip(register.set) {
                let value = u8::from(!reset.value[0]);
                write!(f, "if {} then {state} <= '{value}'; els", test(bit, level))?;
            }
        }
        writeln!(f, "if {condition} then {body} end if; end process;")
    }
}
