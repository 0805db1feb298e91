//! Writes Verilog-2005 that keeps modules, operators, gates and cells as they are.

use std::fmt::{self, Display, Formatter, from_fn};

use itertools::Itertools;

use super::modules::{Module, Modules};
use super::names::{Namer, Spelling, with_only};
use super::verilog_keywords::{GATES, is_keyword, is_later_keyword};
use super::wiring::{Declared, Driver, Outputs, Run, Wiring, digits, note_empty_ports};
use super::{Context, Notes, WriteOptions};
use crate::base::FormatError;
use crate::base::Name;
use crate::ir::{Bit, BlackBox, Block, BlockType, Circuit, Clocking, Direction, Gate, Level, Net};
use crate::ir::{Register, ShiftKind, Signal, Signedness, WordOperator};

/// An escaped name may hold any printable ASCII. But a preprocessor that runs first would act on a macro, a string
/// or a comment in it.
fn legal(name: &str) -> Name {
    let name = with_only(name, |c| c.is_ascii_graphic() && !"`\"".contains(c));
    if name.contains('/') {
        name.replace("//", "/_").replace("/*", "/_").into()
    } else {
        name
    }
}

const SPELLING: Spelling = Spelling::exact(legal);

/// A legal name, escaped if it must be.
fn identifier(name: &str) -> impl Display {
    from_fn(move |f| {
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
        if is_plain && !is_keyword(name) && !is_later_keyword(name) {
            f.write_str(name)
        } else {
            write!(f, "\\{name} ")
        }
    })
}

pub fn write(
    circuit: &Circuit,
    context: &Context,
    options: &WriteOptions,
    notes: &mut Notes,
) -> Result<String, FormatError> {
    let keeps = |kind: &BlockType| {
        !matches!(kind, BlockType::Table(_) | BlockType::BitSum { .. }) && !has_empty_operand(kind)
    };
    note_empty_ports(circuit, notes);
    let modules = Modules::new(circuit, (context, options), SPELLING, keeps, notes)?;
    let mut texts = Vec::new();
    for module in modules.list.iter().rev() {
        let mut namer = Namer::new(SPELLING);
        let wiring = Wiring::new(&module.circuit, &mut namer, Outputs::Readable);
        let is_instance = |kind: &BlockType| {
            matches!(kind, BlockType::Cell(_) | BlockType::Composite(_)) || kind.is_boundary()
        };
        let instances = namer.instances(&module.circuit, is_instance);
        namer.report(notes);
        let interfaces = module
            .circuit
            .block_types()
            .iter()
            .map(|kind| modules.interface(kind))
            .collect();
        texts.push(
            Printer {
                module,
                wiring,
                instances,
                interfaces,
            }
            .to_string(),
        );
    }
    texts.extend(
        modules
            .black_boxes
            .values()
            .map(|black_box| from_fn(|f| declare_black_box(f, black_box)).to_string()),
    );
    Ok(texts.join("\n"))
}

/// Whether `block_type` is an operator with a pin of no bits, for which Verilog has no expression.
fn has_empty_operand(block_type: &BlockType) -> bool {
    let input_pins = block_type.get_input_pins().into_iter();
    let mut pins = input_pins.chain(block_type.get_output_pins());
    !matches!(block_type, BlockType::Composite(_))
        && !block_type.is_boundary()
        && pins.any(|pin| pin.width == 0)
}

fn declare_black_box(f: &mut Formatter, black_box: &BlackBox) -> fmt::Result {
    let pins = black_box
        .inputs
        .iter()
        .map(|pin| ("input", pin))
        .chain(black_box.outputs.iter().map(|pin| ("output", pin)))
        .filter(|(_, pin)| pin.width > 0);
    let names = pins
        .clone()
        .map(|(_, pin)| identifier(&legal(&pin.name)).to_string())
        .join(", ");
    writeln!(
        f,
        "(* blackbox *)\nmodule {} ({names});",
        identifier(&legal(&black_box.name))
    )?;
    for (name, value) in &black_box.parameters {
        writeln!(f, "  parameter {} = {value};", identifier(&legal(name)))?;
    }
    for (direction, pin) in pins {
        writeln!(
            f,
            "  {direction} {};",
            declarator(&Net::new(legal(&pin.name), &vec![Bit::ZERO; pin.width]))
        )?;
    }
    writeln!(f, "endmodule")
}

fn declarator(net: &Net) -> impl Display {
    from_fn(|f| {
        net.range
            .iter()
            .try_for_each(|range| write!(f, "[{}:{}] ", range.left, range.right))?;
        identifier(&net.name).fmt(f)
    })
}

fn operand(f: &mut Formatter, run: Run) -> fmt::Result {
    match run {
        Run::Constants(bits) => write!(f, "{}'b{}", bits.len(), digits(bits)),
        Run::Slice(net, positions) => {
            identifier(&net.name).fmt(f)?;
            match net.range.filter(|_| positions.len() < net.width()) {
                Some(range) if positions.len() == 1 => {
                    write!(f, "[{}]", range.get_index(positions.start))
                }
                Some(range) => write!(
                    f,
                    "[{}:{}]",
                    range.get_index(positions.end - 1),
                    range.get_index(positions.start)
                ),
                None => Ok(()),
            }
        }
    }
}

struct Printer<'a> {
    module: &'a Module<'a>,
    wiring: Wiring,
    /// The name of each block, or nothing where it needs none.
    instances: Vec<Name>,
    interfaces: Vec<(Name, Vec<Name>)>,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let ports = self
            .wiring
            .nets
            .iter()
            .filter(|net| net.direction.is_some());
        let port_names = ports.map(|port| &port.net.name).collect_vec();
        let lines = port_names
            .chunks(8)
            .map(|line| line.iter().map(|name| identifier(name)).join(", "));
        writeln!(
            f,
            "module {} ({});",
            identifier(&self.module.name),
            lines.format(",\n    ")
        )?;
        self.wiring
            .nets
            .iter()
            .try_for_each(|declared| self.declare(f, declared))?;
        self.module
            .circuit
            .iter_blocks()
            .try_for_each(|block| self.block(f, block))?;
        for net in self.wiring.copies() {
            writeln!(
                f,
                "  assign {} = {};",
                identifier(&net.name),
                self.signal(&net.bits)
            )?;
        }
        writeln!(f, "endmodule")
    }
}

impl Printer<'_> {
    fn signal(&self, bits: &[Bit]) -> impl Display {
        from_fn(move |f| match self.wiring.runs(bits).exactly_one() {
            Ok(run) => operand(f, run),
            Err(runs) => {
                runs.enumerate().try_for_each(|(count, run)| {
                    f.write_str(if count == 0 { "{" } else { ", " })
                        .and_then(|()| operand(f, run))
                })?;
                f.write_str("}")
            }
        })
    }

    fn declare(
        &self,
        f: &mut Formatter,
        Declared {
            net,
            direction,
            is_inout,
            driver,
        }: &Declared,
    ) -> fmt::Result {
        let is_reg = *driver == Driver::Registers;
        let keyword = match direction {
            Some(Direction::Input) if *is_inout => "inout",
            Some(Direction::Input) => "input",
            Some(Direction::Output) if is_reg => "output reg",
            Some(Direction::Output) => "output",
            None if is_reg => "reg",
            None => "wire",
        };
        writeln!(f, "  {keyword} {};", declarator(net))
    }

    fn block(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let outputs: Signal = block.iter_outputs().collect();
        match block.block_type {
            BlockType::Gate {
                gate,
                inputs,
                width: 1,
            } if *inputs > 1 || *gate <= Gate::Not => {
                write!(f, "  {} ", GATES[*gate as usize])?;
                let name = &self.instances[block.id.index()];
                if !name.is_empty() {
                    write!(f, "{} ", identifier(name))?;
                }
                let terminals = outputs
                    .chunks(1)
                    .chain(block.inputs.chunks(1))
                    .map(|bit| self.signal(bit));
                writeln!(f, "({});", terminals.format(", "))
            }
            block_type if block_type.is_net_junction() => Ok(()),
            block_type if block_type.as_three_state().is_some() => {
                let (data, enable) = block.inputs.split_at(1);
                let [output, data, enable] =
                    [&outputs[..], data, enable].map(|bits| self.signal(bits));
                writeln!(f, "  assign {output} = {enable} ? {data} : 1'bz;")
            }
            BlockType::Register(register) => self.register(f, block, register),
            BlockType::Cell(_) | BlockType::Composite(_) | BlockType::BlackBox(_) => {
                let ((kind, pins), outputs) = (
                    &self.interfaces[block.type_index()],
                    block.get_output_signals(),
                );
                let signals = block
                    .get_input_signals()
                    .into_iter()
                    .chain(outputs.iter().map(|bits| &bits[..]));
                self.instance(f, block, kind, pins.iter().zip(signals))
            }
            _ => writeln!(
                f,
                "  assign {} = {};",
                self.signal(&outputs),
                from_fn(|f| self.expression(f, block))
            ),
        }
    }

    fn instance<'p>(
        &self,
        f: &mut Formatter,
        block: Block,
        kind: &str,
        pins: impl Iterator<Item = (&'p Name, &'p [Bit])>,
    ) -> fmt::Result {
        write!(f, "  {} ", identifier(&legal(kind)))?;
        if let Some(black_box) = block
            .block_type
            .as_black_box()
            .filter(|it| !it.parameters.is_empty())
        {
            let parameter =
                |(name, value): &(Name, Name)| format!(".{}({value})", identifier(&legal(name)));
            write!(
                f,
                "#({}) ",
                black_box.parameters.iter().map(parameter).format(", ")
            )?;
        }
        let pins = pins.filter(|(_, bits)| !bits.is_empty());
        let pins = pins.format_with(", ", |(pin, bits), f| {
            f(&format_args!(
                ".{}({})",
                identifier(&legal(pin)),
                self.signal(bits)
            ))
        });
        writeln!(
            f,
            "{} ({pins});",
            identifier(&self.instances[block.id.index()])
        )
    }

    fn expression(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let inputs = block.get_input_signals();
        let (a, b) = (
            self.signal(inputs[0]),
            self.signal(inputs.get(1).copied().unwrap_or_default()),
        );
        match *block.block_type {
            BlockType::Gate { gate, .. } => {
                let symbol = ["", " & ", " | ", " ^ "][gate as usize / 2];
                let words = inputs.iter().map(|bits| self.signal(bits)).format(symbol);
                if gate.is_inverting() {
                    write!(f, "~({words})")
                } else {
                    words.fmt(f)
                }
            }
            BlockType::Word { operator, width } => match operator {
                WordOperator::Mux => write!(f, "{} ? {b} : {a}", self.signal(inputs[2])),
                WordOperator::All => write!(f, "&{a}"),
                WordOperator::Any => write!(f, "|{a}"),
                WordOperator::Parity => write!(f, "^{a}"),
                WordOperator::Add => write!(f, "{a} + {b}"),
                WordOperator::Subtract => write!(f, "{a} - {b}"),
                // Verilog leaves division by zero unknown.
                WordOperator::Divide => write!(f, "|{b} ? {a} / {b} : ~{width}'b0"),
                WordOperator::Remainder => write!(f, "|{b} ? {a} % {b} : {a}"),
                WordOperator::Equal => write!(f, "{a} == {b}"),
                WordOperator::Less => write!(f, "{a} < {b}"),
            },
            BlockType::Multiply {
                signedness: Signedness::Signed,
                ..
            } => write!(f, "$signed({a}) * $signed({b})"),
            BlockType::Multiply { .. } => write!(f, "{a} * {b}"),
            BlockType::Shift {
                shift: ShiftKind::Left,
                ..
            } => write!(f, "{a} << {b}"),
            BlockType::Shift {
                shift: ShiftKind::Right,
                ..
            } => write!(f, "{a} >> {b}"),
            BlockType::Shift { .. } => write!(f, "$signed({a}) >>> {b}"),
            _ => unreachable!("{} was lowered", block.block_type),
        }
    }

    fn register(&self, f: &mut Formatter, block: Block, register: &Register) -> fmt::Result {
        let state: Signal = block.iter_outputs().collect();
        let known = state
            .iter()
            .zip(&register.initial)
            .filter_map(|(bit, value)| Some((*bit, Bit::from_bool((*value)?))));
        let (known, values): (Signal, Signal) = known.unzip();
        if !known.is_empty() {
            writeln!(
                f,
                "  initial {} = {};",
                self.signal(&known),
                self.signal(&values)
            )?;
        }
        let [clock, enable, reset, set] = register
            .get_controls(block.inputs)
            .map(|bit| self.signal(bit.as_slice()).to_string());
        let edge = |level, bit: &str| {
            format!(
                "{} {bit}",
                if level == Level::High {
                    "posedge"
                } else {
                    "negedge"
                }
            )
        };
        let test =
            |level, bit: &str| format!("{}{bit}", if level == Level::High { "" } else { "!" });
        // The masked set rises when the reset is released, which an `always` block would miss on the set pin itself.
        let masked_set = identifier(&self.instances[block.id.index()]);
        if let Some((level, forced)) = register.set.zip(register.reset.as_ref()) {
            let (is_set, is_reset) = (test(level, &set), test(forced.active, &reset));
            writeln!(f, "  wire {masked_set} = {is_set} && !({is_reset});")?;
        }
        let mut conditions = Vec::new();
        match register.clocking {
            Clocking::Edge(level) => {
                let edges = std::iter::once(edge(level, &clock))
                    .chain(register.reset.iter().map(|it| edge(it.active, &reset)))
                    .chain(register.set.map(|_| format!("posedge {masked_set}")));
                write!(f, "  always @({}) ", edges.format(" or "))?;
            }
            Clocking::Latch(level) => {
                conditions.push(test(level, &clock));
                write!(f, "  always @* ")?;
            }
        }
        if let Some(forced) = &register.reset {
            let value: Signal = forced.value.iter().copied().map(Bit::from_bool).collect();
            write!(
                f,
                "if ({}) {} <= {}; else ",
                test(forced.active, &reset),
                self.signal(&state),
                self.signal(&value)
            )?;
            if register.set.is_some() {
                let (state, value) = (self.signal(&state), self.signal(&value));
                write!(f, "if ({masked_set}) {state} <= ~{value}; else ")?;
            }
        }
        conditions.extend(register.enable.map(|level| test(level, &enable)));
        if !conditions.is_empty() {
            write!(f, "if ({}) ", conditions.join(" && "))?;
        }
        writeln!(
            f,
            "{} <= {};",
            self.signal(&state),
            self.signal(&block.inputs[..state.len()])
        )
    }
}
