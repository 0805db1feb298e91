//! The ISCAS .bench format, with ABC's look-up tables and rails.

use std::fmt;

use itertools::Itertools;

use super::cover::{Cover, MAX_LUT_INPUTS};
use super::lower::{check_expressible, constants_used, find_unlisted_clock, lowered, on_one_clock};
use super::names::{BitNames, Namer, Spelling, with_only};
use super::nets::Nets;
use super::{Notes, Request};
use crate::base::Name;
use crate::base::{FormatError, format_count};
use crate::ir::{Bit, BlockType, Circuit, Direction, Gate, Register, Signal};

/// In the order of [`Gate::ALL`].
const GATES: [&str; 8] = ["BUFF", "NOT", "AND", "NAND", "OR", "NOR", "XOR", "XNOR"];

pub fn read(text: &str, request: &Request) -> Result<Circuit, FormatError> {
    super::check_line_ends(text)?;
    let (mut nets, mut is_empty) = (Nets::new(request.name), true);
    for (line, code) in (1..).zip(text.lines()) {
        let code = code.split_once('#').map_or(code, |(code, _)| code).trim();
        if !code.is_empty() {
            is_empty = false;
            nets.builder.set_line(line);
            statement(&mut nets, code, line).map_err(|error| error.or_at(line))?;
        }
    }
    if is_empty {
        Err(FormatError::new("the file holds no circuit"))
    } else {
        nets.finish()
    }
}

fn statement<'a>(nets: &mut Nets<'a>, code: &'a str, line: u32) -> Result<(), FormatError> {
    let malformed = || {
        FormatError::new(format!(
            "expected INPUT(a), OUTPUT(y) or y = GATE(a, b), found `{code:.40}`"
        ))
    };
    let (output, call) = code
        .split_once('=')
        .map_or((None, code), |(output, call)| (Some(output.trim()), call));
    let (function, arguments) = match call.split_once('(') {
        Some((function, rest)) => (
            function,
            rest.strip_suffix(')').ok_or_else(malformed)?.trim(),
        ),
        None => (call, ""),
    };
    let function = Name::new(function.trim()).to_ascii_uppercase();
    let names = arguments
        .split(',')
        .map(str::trim)
        .filter(|_| !arguments.is_empty());
    if names.clone().chain(output).any(str::is_empty) {
        return Err(malformed());
    }
    let Some(output) = output else {
        let direction = match function.as_str() {
            "INPUT" => Direction::Input,
            "OUTPUT" => Direction::Output,
            _ => return Err(malformed()),
        };
        names.for_each(|name| nets.port(direction, name, line));
        return Ok(());
    };
    // ABC writes each flip-flop as `DFFRSE(data, gnd, gnd, gnd, gnd)`.
    let mut pin_count = usize::MAX;
    if function == "DFFRSE" {
        if !names.clone().skip(1).eq(["gnd"; 4]) {
            return Err(FormatError::new(format!(
                "the DFFRSE `{output}` must have `gnd` on its four control inputs"
            )));
        }
        pin_count = 1;
    }
    let mut inputs: Signal = names.take(pin_count).map(|name| nets.bit(name)).collect();
    let cover = function_of(&function, inputs.len()).map_err(FormatError::new)?;
    let is_register = matches!(cover, Cover::Block(BlockType::Register(_)));
    if is_register {
        inputs.push(nets.builder.get_or_supply_clock());
    }
    let bit = cover.add(&mut nets.builder, &inputs);
    Ok(if is_register {
        nets.drive_from_register(output, bit)
    } else {
        nets.drive(output, bit)
    }?)
}

fn function_of(function: &str, inputs: usize) -> Result<Cover, String> {
    let delay = |initial| Cover::Block(BlockType::from_register(Register::new_delay([initial])));
    let (cover, takes) = match function {
        "VDD" | "GND" => (Cover::Constant(function == "VDD"), 0),
        "DFF" | "DFFRSE" => (delay(None), 1),
        "DFF0" | "DFF1" => (delay(Some(function == "DFF1")), 1),
        "BUF" | "BUFF" => (Cover::Block(BlockType::from_gate(Gate::Buffer, 1)), 1),
        "NOT" | "INV" => (Cover::Block(BlockType::from_gate(Gate::Not, 1)), 1),
        _ if function.starts_with("LUT") => (lut(function["LUT".len()..].trim(), inputs)?, inputs),
        _ => {
            let known = GATES.iter().position(|gate| *gate == function);
            let gate = Gate::ALL[known.ok_or_else(|| format!("unknown gate `{function}`"))?];
            (
                Cover::Block(BlockType::from_gate(gate, inputs)),
                inputs.max(1),
            )
        }
    };
    if inputs == takes {
        Ok(cover)
    } else {
        Err(format!(
            "{function} takes {}, not {inputs}",
            format_count(takes, "input")
        ))
    }
}

fn lut(table: &str, inputs: usize) -> Result<Cover, String> {
    if inputs > MAX_LUT_INPUTS {
        return Err(format!(
            "a look-up table has {inputs} inputs, and the limit is {MAX_LUT_INPUTS}"
        ));
    }
    let digits: Option<Vec<u32>> = table.strip_prefix("0X").and_then(|digits| {
        digits
            .chars()
            .rev()
            .map(|digit| digit.to_digit(16))
            .collect()
    });
    let digits = digits.ok_or("LUT needs a table in hexadecimal, such as 0x8")?;
    Ok(Cover::of_lut(inputs, |index| {
        digits
            .get(index / 4)
            .is_some_and(|digit| digit >> (index % 4) & 1 == 1)
    }))
}

/// ABC reads only ASCII, and takes a line that starts with INPUT or OUTPUT for a port, whatever follows.
fn legal(name: &str) -> Name {
    let mut name = with_only(name, |c| c.is_ascii_graphic() && !"#=(),".contains(c));
    if name.starts_with("INPUT") || name.starts_with("OUTPUT") {
        name.insert(0, '_');
    }
    name
}

pub fn write(circuit: &Circuit, notes: &mut Notes) -> Result<String, FormatError> {
    let circuit = on_one_clock(circuit, ".bench", notes)?;
    // Tools disagree on what a wider XOR means.
    let circuit = lowered(circuit, |kind| match *kind {
        BlockType::Gate {
            gate,
            inputs,
            width,
        } => width == 1 && (inputs == 2 || !matches!(gate, Gate::Xor | Gate::Xnor)),
        BlockType::Register(ref register) => register.width() == 1,
        _ => false,
    })?;
    check_expressible(&circuit, ".bench", |kind| {
        matches!(kind, BlockType::Register(register) if register.initial[0] == Some(true))
            .then_some("the initial value 1 of")
    })?;
    if circuit
        .block_types()
        .iter()
        .any(|kind| matches!(kind, BlockType::Register(register) if register.initial[0].is_some()))
    {
        notes.add("a DFF in .bench has no initial value; these registers are meant to start at 0");
    }
    let mut namer = Namer::new(Spelling::exact(legal));
    let names = BitNames::new(&circuit, &mut namer);
    namer.report(notes);
    Ok(fmt::from_fn(|f| print(f, &circuit, &names)).to_string())
}

fn print(f: &mut fmt::Formatter<'_>, circuit: &Circuit, names: &BitNames) -> fmt::Result {
    writeln!(f, "# {}", legal(circuit.name()))?;
    let unlisted_clock = find_unlisted_clock(circuit);
    circuit
        .iter_input_bits()
        .filter(|bit| Some(*bit) != unlisted_clock)
        .try_for_each(|bit| writeln!(f, "INPUT({})", names.of(bit)))?;
    names
        .outputs
        .iter()
        .try_for_each(|(name, _)| writeln!(f, "OUTPUT({name})"))?;
    for bit in constants_used(circuit) {
        writeln!(
            f,
            "{} = {}",
            names.of(bit),
            if bit == Bit::ONE { "vdd" } else { "gnd" }
        )?;
    }
    for block in circuit.iter_blocks() {
        let (function, inputs) = if let BlockType::Gate { gate, .. } = block.block_type {
            (GATES[*gate as usize], block.inputs)
        } else {
            ("DFF", &block.inputs[..1])
        };
        let inputs = inputs.iter().map(|bit| names.of(*bit)).format(", ");
        writeln!(
            f,
            "{} = {function}({inputs})",
            names.of(block.get_output(0))
        )?;
    }
    names
        .copies()
        .try_for_each(|(name, bit)| writeln!(f, "{name} = BUFF({})", names.of(*bit)))
}
