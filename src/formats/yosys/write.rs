//! Writes Yosys JSON that keeps modules, operators, gates and cells.

use compact_str::format_compact;
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::netlist::{Cell, Module, Netlist, Value, Wire, numbers};
use crate::base::FormatError;
use crate::base::Name;
use crate::formats::lower::check_expressible;
use crate::formats::modules::Modules;
use crate::formats::names::{Namer, Spelling, with_only};
use crate::formats::wiring::{Outputs, Wiring};
use crate::formats::{Context, Notes, WriteOptions};
use crate::ir::{Bit, BlackBox, Block, BlockType, Circuit, Clocking, Direction, Gate, Level};
use crate::ir::{Register, ShiftKind, Signal, Signedness, WordOperator};

/// Yosys allows no blank in a name, and keeps those that start with `$` or `\` for itself.
fn legal(name: &str) -> Name {
    let name = with_only(name, |c| c.is_ascii_graphic());
    if name.starts_with(['$', '\\']) {
        format_compact!("_{name}")
    } else {
        name
    }
}

const SPELLING: Spelling = Spelling::exact(legal);

/// Yosys leaves division by zero unknown, so a divider is written as its gates.
fn has_cell(kind: &BlockType) -> bool {
    match *kind {
        BlockType::Gate {
            gate: Gate::Nand | Gate::Nor,
            inputs,
            width,
        } => inputs == 2 && width == 1,
        BlockType::Gate { gate, inputs, .. } => inputs == 2 || gate <= Gate::Not,
        BlockType::Word { operator, .. } => {
            !matches!(operator, WordOperator::Divide | WordOperator::Remainder)
        }
        // `$dffsr` has a set and a clear for each bit, and its clear has priority.
        BlockType::Register(ref register) if register.set.is_some() => register
            .reset
            .as_ref()
            .is_some_and(|reset| reset.value[..] == [false]),
        _ => !matches!(kind, BlockType::Table(_) | BlockType::BitSum { .. }),
    }
}

pub fn write(
    circuit: &Circuit,
    context: &Context,
    options: &WriteOptions,
    notes: &mut Notes,
) -> Result<Vec<u8>, FormatError> {
    let modules = Modules::new(circuit, (context, options), SPELLING, has_cell, notes)?;
    let mut netlist = Netlist {
        creator: "Akin".into(),
        modules: Default::default(),
    };
    netlist.modules.extend(
        modules
            .black_boxes
            .values()
            .filter(|it| super::gate(&it.name).is_none())
            .map(|it| (it.name.clone(), declaration(it))),
    );
    for listed in &modules.list {
        check_expressible(&listed.circuit, "Yosys JSON", |kind| {
            let is_gated = matches!(kind, BlockType::Register(it) if matches!(it.clocking, Clocking::Latch(_)) && it.enable.is_some());
            is_gated.then_some("the enable of the latch")
        })?;
        netlist.modules.insert(
            listed.name.clone(),
            module(&listed.circuit, &modules, notes),
        );
    }
    netlist
        .modules
        .last_mut()
        .expect("the top module")
        .1
        .attributes
        .insert("top".into(), Value::Number(1));
    serde_json::to_vec_pretty(&netlist).map_err(FormatError::new)
}

fn direction_name(direction: Direction) -> Name {
    ["input", "output"][direction as usize].into()
}

/// A cell takes far more memory than its block, so each is made only as it is written.
#[derive(Default)]
struct Cells<'a> {
    blocks: Vec<(Name, Block<'a>, &'a Modules<'a>)>,
    /// The net of each three-state output that is joined to one.
    joined_nets: FxHashMap<Bit, Bit>,
}

impl Serialize for Cells<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.blocks
                .iter()
                .map(|(name, block, modules)| (name, cell(*block, modules, &self.joined_nets))),
        )
    }
}

fn declaration<'a>(black_box: &BlackBox) -> Module<Cells<'a>> {
    let mut module = Module {
        attributes: [("blackbox".into(), Value::Number(1))].into(),
        ..Module::default()
    };
    let mut nets = (2..).map(Value::Number);
    for (direction, pins) in [
        (Direction::Input, &black_box.inputs),
        (Direction::Output, &black_box.outputs),
    ] {
        for pin in pins {
            let bits = nets.by_ref().take(pin.width).collect();
            module.ports.insert(
                pin.name.clone(),
                Wire {
                    direction: direction_name(direction),
                    bits,
                    ..Wire::default()
                },
            );
        }
    }
    module
}

fn module<'a>(circuit: &'a Circuit, modules: &'a Modules, notes: &mut Notes) -> Module<Cells<'a>> {
    let (mut module, mut namer) = (Module::<Cells>::default(), Namer::new(SPELLING));
    let wiring = Wiring::new(circuit, &mut namer, Outputs::Readable);
    for declared in &wiring.nets {
        let (net, mut wire) = (&declared.net, Wire::of(&declared.net));
        if let Some(direction) = declared.direction {
            module.ports.insert(
                net.name.clone(),
                Wire {
                    direction: if declared.is_inout {
                        "inout".into()
                    } else {
                        direction_name(direction)
                    },
                    ..Wire::of(net)
                },
            );
        }
        wire.attributes.extend(
            declared
                .initial(circuit)
                .map(|bits| ("init".into(), Value::binary(bits.into_iter()))),
        );
        module.netnames.insert(net.name.clone(), wire);
    }
    module.cells.joined_nets = circuit.list_joined_bits().into_iter().collect();
    for block in circuit
        .iter_blocks()
        .filter(|block| !block.block_type.is_net_junction())
    {
        let name = circuit.get_block_name(block.id).map_or_else(
            || format_compact!("${}", block.id.index()),
            |it| namer.claim(it),
        );
        module.cells.blocks.push((name, block, modules));
    }
    namer.report(notes);
    module
}

impl Cell {
    fn new(kind: impl Into<Name>) -> Self {
        Self {
            kind: kind.into(),
            ..Self::default()
        }
    }

    fn set(&mut self, parameter: impl Into<Name>, value: usize) {
        self.parameters
            .insert(parameter.into(), Value::Number(value as i64));
    }

    fn connect(&mut self, port: &str, direction: Direction, bits: &[Bit]) {
        self.port_directions
            .insert(port.into(), direction_name(direction));
        self.connections.insert(port.into(), numbers(bits));
    }
}

fn cell(block: Block, modules: &Modules, joined_nets: &FxHashMap<Bit, Bit>) -> Cell {
    let (mut cell, ports): (Cell, Vec<Name>) = match block.block_type {
        BlockType::Register(register) => storage(register),
        block_type if block_type.as_three_state().is_some() => {
            (Cell::new("$_TBUF_"), ["A", "E", "Y"].map(Name::new).into())
        }
        BlockType::Cell(_) | BlockType::Composite(_) | BlockType::BlackBox(_) => {
            let (kind, ports) = modules.interface(block.block_type);
            let parameters = block
                .block_type
                .as_black_box()
                .into_iter()
                .flat_map(|it| &it.parameters);
            let parameters = parameters
                .map(|(name, value)| (name.clone(), Value::from_verilog(value)))
                .collect();
            (
                Cell {
                    parameters,
                    ..Cell::new(kind)
                },
                ports,
            )
        }
        kind => operator(kind),
    };
    let mut ports = ports.iter();
    block
        .get_input_signals()
        .into_iter()
        .zip(&mut ports)
        .for_each(|(bits, port)| cell.connect(port, Direction::Input, bits));
    for (bits, port) in block.get_output_signals().iter().zip(ports) {
        let nets: Signal = bits
            .iter()
            .map(|bit| *joined_nets.get(bit).unwrap_or(bit))
            .collect();
        cell.connect(port, Direction::Output, &nets);
    }
    cell
}

fn operator(kind: &BlockType) -> (Cell, Vec<Name>) {
    let pins = kind.get_input_pins();
    let ports = ["A", "B", "S"][..pins.len()]
        .iter()
        .chain(&["Y"])
        .map(|port| Name::new(port))
        .collect();
    let name = match *kind {
        BlockType::Gate {
            gate: Gate::Buffer,
            width: 1,
            ..
        } => "_BUF_".into(),
        BlockType::Gate { gate, width: 1, .. } => format!("_{}_", gate.get_name().to_uppercase()),
        BlockType::Gate {
            gate: Gate::Buffer, ..
        } => "pos".into(),
        BlockType::Gate { gate, .. } => gate.get_name().to_lowercase(),
        BlockType::Word { operator, .. } => [
            "mux",
            "reduce_and",
            "reduce_or",
            "reduce_xor",
            "add",
            "sub",
            "div",
            "mod",
            "eq",
            "lt",
        ][operator as usize]
            .into(),
        BlockType::Shift { shift, .. } => ["shl", "shr", "sshr"][shift as usize].into(),
        _ => "mul".into(),
    };
    let mut cell = Cell::new(format!("${name}"));
    if name == "mux" {
        cell.set("WIDTH", kind.output_bit_count());
    } else if !name.starts_with('_') {
        for (port, pin) in ["A", "B"].into_iter().zip(&pins) {
            let is_signed = matches!(
                (kind, port),
                (
                    BlockType::Multiply {
                        signedness: Signedness::Signed,
                        ..
                    },
                    _
                ) | (
                    BlockType::Shift {
                        shift: ShiftKind::RightSigned,
                        ..
                    },
                    "A"
                )
            );
            cell.set(format!("{port}_SIGNED"), is_signed.into());
            cell.set(format!("{port}_WIDTH"), pin.width);
        }
        cell.set("Y_WIDTH", kind.output_bit_count());
    }
    (cell, ports)
}

fn storage(register: &Register) -> (Cell, Vec<Name>) {
    let (stem, clock) = match register.clocking {
        Clocking::Edge(level) => ("dff", ("CLK", level)),
        Clocking::Latch(level) => ("dlatch", ("EN", level)),
    };
    let (prefix, infix) = match (&register.reset, register.set) {
        (None, _) => ("", ""),
        (Some(_), None) => ("a", ""),
        (Some(_), Some(_)) => ("", "sr"),
    };
    let reset_port = if register.set.is_some() {
        "CLR"
    } else {
        "ARST"
    };
    let suffix = register.enable.map_or("", |_| "e");
    let (mut cell, mut ports) = (
        Cell::new(format!("${prefix}{stem}{infix}{suffix}")),
        vec![Name::new("D")],
    );
    cell.set("WIDTH", register.width());
    let controls = [
        Some(clock),
        register.enable.map(|it| ("EN", it)),
        register
            .reset
            .as_ref()
            .map(|reset| (reset_port, reset.active)),
        register.set.map(|level| ("SET", level)),
    ];
    for (port, level) in controls.into_iter().flatten() {
        cell.set(format!("{port}_POLARITY"), (level == Level::High).into());
        ports.push(port.into());
    }
    let only_reset = register.reset.iter().filter(|_| register.set.is_none());
    cell.parameters.extend(only_reset.map(|it| {
        (
            "ARST_VALUE".into(),
            Value::binary(it.value.iter().copied().map(Some)),
        )
    }));
    ports.push("Q".into());
    (cell, ports)
}
