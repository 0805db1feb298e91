//! Reads BLIF.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::parameters::to_verilog_literal;
use super::statements::{Models, Statements, models};
use crate::base::Name;
use crate::base::{FormatError, format_count};
use crate::formats::cover::Cover;
use crate::formats::nets::Nets;
use crate::formats::part::{Instance, Part, Parts};
use crate::formats::top::no_such_module;
use crate::formats::{Notes, Request, check_line_ends};
use crate::ir::{Bit, BlockType, Circuit, Clocking, Direction, Level, Register, Signal, SopTable};

/// Delays, loads and areas, which say nothing about function.
const IGNORED: [&str; 21] = [
    ".area",
    ".delay",
    ".wire_load_slope",
    ".wire",
    ".input_arrival",
    ".default_input_arrival",
    ".output_required",
    ".default_output_required",
    ".input_drive",
    ".default_input_drive",
    ".max_input_load",
    ".default_max_input_load",
    ".output_load",
    ".default_output_load",
    ".input_required",
    ".output_arrival",
    ".and_gate_delay",
    ".cycle",
    ".clock_event",
    ".latch_order",
    ".no_merge",
];

pub fn read(text: &str, request: &Request, notes: &mut Notes) -> Result<Circuit, FormatError> {
    check_line_ends(text)?;
    let models = models(text, request.name)?;
    let first = *models
        .keys()
        .next()
        .ok_or_else(|| FormatError::new("the file holds no model"))?;
    let find_model = |name: &str| {
        let found = models.keys().copied().find(|model| *model == name);
        found.ok_or_else(|| FormatError::new(no_such_module(name, models.keys().copied())))
    };
    let top = request.select_top(find_model)?.unwrap_or(first);
    let statements = models[top];
    let mut reader = Reader {
        models,
        parts: Parts::new(&request.context.cells),
        covers: FxHashMap::default(),
        notes,
    };
    reader.parts.open(top).map_err(FormatError::new)?;
    match reader.model(top, statements)? {
        Model::Logic(circuit) => Ok(circuit),
        Model::BlackBox(_) => Err(FormatError::new(format!("model `{top}` is a black box"))),
    }
}

enum Model {
    Logic(Circuit),
    BlackBox(Circuit),
}

struct Reader<'a, 'r> {
    models: Models<'a>,
    parts: Parts<'r>,
    /// The cover for each text of rows, since a large file repeats a few.
    covers: FxHashMap<Name, Cover>,
    notes: &'r mut Notes,
}

impl<'a> Reader<'a, '_> {
    fn model(&mut self, name: &str, mut statements: Statements<'a>) -> Result<Model, FormatError> {
        let (mut nets, mut words, mut more) = (Nets::new(name), Vec::new(), Vec::new());
        let mut clocks = Vec::new();
        while let Some(line) = statements.next(&mut words) {
            nets.builder.set_line(line);
            let done = match words[..] {
                [".names", ref inputs @ .., output] => {
                    let cover = self.cover(output, inputs.len(), &mut statements, &mut more)?;
                    let inputs: Signal = inputs.iter().map(|name| nets.bit(name)).collect();
                    let bit = cover.add(&mut nets.builder, &inputs);
                    nets.drive(output, bit).map_err(FormatError::from)
                }
                // ABC adds these two gates to every Liberty library.
                [".gate", gate @ ("_const0_" | "_const1_"), pin]
                    if let Some((_, net)) = pin.split_once('=') =>
                {
                    let value = Bit::from_bool(gate == "_const1_");
                    nets.drive(net, value).map_err(FormatError::from)
                }
                [".gate" | ".subckt", part, ref pins @ ..] => {
                    self.instance(&mut nets, part, pins, &mut statements)
                }
                [".latch", input, output, ref rest @ ..] => latch(&mut nets, input, output, rest),
                [".conn" | ".barbuf", source, wire] => {
                    let source = nets.bit(source);
                    nets.drive(wire, source).map_err(FormatError::from)
                }
                [keyword @ (".inputs" | ".outputs"), ref names @ ..] => {
                    let direction = if keyword == ".inputs" {
                        Direction::Input
                    } else {
                        Direction::Output
                    };
                    names
                        .iter()
                        .for_each(|name| nets.port(direction, name, line));
                    continue;
                }
                [".clock", ref names @ ..] => {
                    clocks.extend(names.iter().map(|name| (*name, line)));
                    continue;
                }
                [".blackbox"] => return nets.finish_as_interface().map(Model::BlackBox),
                [".end" | ".model", ..] => break,
                [".exdc", ..] => {
                    self.notes.add("the don't-care network (.exdc) is not used");
                    break;
                }
                _ => self.skip(&words),
            };
            done.map_err(|error| error.or_at(line))?;
        }
        clocks
            .into_iter()
            .for_each(|(name, line)| nets.input_unless_known(name, line));
        for (name, value) in [
            ("$false", Bit::ZERO),
            ("$true", Bit::ONE),
            ("$undef", Bit::ZERO),
        ] {
            nets.undriven(name)
                .into_iter()
                .try_for_each(|wire| nets.builder.connect_bit(wire, value))?;
        }
        nets.finish().map(Model::Logic)
    }

    fn skip(&mut self, words: &[&str]) -> Result<(), FormatError> {
        match words[0] {
            ".attr" | ".attrib" | ".cname" | ".param" => {}
            keyword if IGNORED.contains(&keyword) => {
                self.notes.add("timing and load directives are skipped")
            }
            keyword @ (".names" | ".gate" | ".subckt" | ".latch" | ".conn" | ".barbuf") => {
                return Err(FormatError::new(format!(
                    "`{keyword}` has the wrong number of names"
                )));
            }
            keyword if keyword.starts_with('.') => {
                return Err(FormatError::new(format!(
                    "the directive `{keyword}` is not supported"
                )));
            }
            word => {
                return Err(FormatError::new(format!(
                    "expected a directive such as `.names`, found `{word}`"
                )));
            }
        }
        Ok(())
    }

    fn cover(
        &mut self,
        output: &str,
        inputs: usize,
        statements: &mut Statements<'a>,
        words: &mut Vec<&'a str>,
    ) -> Result<Cover, FormatError> {
        let (mut rows, mut value) = (Name::default(), None);
        while let Some(line) = statements.next_if(words, |word| !word.starts_with('.')) {
            let start = rows.len();
            words.iter().for_each(|word| rows.push_str(word));
            let row = &rows.as_bytes()[start..];
            let has_value = words.len() > 1 || inputs == 0;
            let problem = if let Some(odd) = rows[start..].chars().find(|c| !"01-".contains(*c)) {
                format!("a row of `{output}` holds `{odd}`, which is not 0, 1 or -")
            } else if row.len() != inputs + 1 && !has_value {
                format!("a row of `{output}` has no output value")
            } else if row.len() != inputs + 1 {
                format!(
                    "`{output}` has {}, but the row has {}",
                    format_count(inputs, "input"),
                    row.len() - 1
                )
            } else if row[inputs] == b'-' || *value.get_or_insert(row[inputs]) != row[inputs] {
                format!("the rows of `{output}` must all end in 1, or all in 0")
            } else {
                rows.push('\n');
                continue;
            };
            return Err(FormatError::at(line, problem));
        }
        let cover = self.covers.entry(rows).or_insert_with_key(|rows| {
            let row = |row: &str| {
                row.bytes()
                    .take(inputs)
                    .map(|c| (c != b'-').then_some(c == b'1'))
                    .collect()
            };
            Cover::new(SopTable {
                inputs,
                rows: rows.lines().map(row).collect(),
                value: value != Some(b'0'),
            })
        });
        Ok(cover.clone())
    }

    fn part(&mut self, name: &str) -> Result<Rc<Part>, FormatError> {
        let Some(&statements) = self.models.get(name) else {
            return self
                .parts
                .leaf(name.trim_matches('"'))
                .map_err(FormatError::new);
        };
        if let Some(part) = self.parts.open(name).map_err(FormatError::new)? {
            return Ok(part);
        }
        let part = match self.model(name, statements)? {
            Model::Logic(circuit) => self.parts.defined(circuit),
            Model::BlackBox(interface) => self.parts.declared(&interface),
        };
        Ok(self.parts.close(part))
    }

    fn instance(
        &mut self,
        nets: &mut Nets<'a>,
        part_name: &str,
        pins: &[&'a str],
        statements: &mut Statements<'a>,
    ) -> Result<(), FormatError> {
        let part = self.part(part_name)?;
        let in_instance =
            |cause: String| FormatError::new(format!("in an instance of `{part_name}`, {cause}"));
        let (mut inputs, mut outputs) = (vec![None; part.input_bits], Vec::new());
        for word in pins {
            let (pin, net) = word
                .split_once('=')
                .ok_or_else(|| in_instance(format!("`{word}` is not PIN=NET")))?;
            let (port, position) = part.port_bit(pin).map_err(in_instance)?;
            if port.direction == Direction::Output {
                outputs.extend((!net.is_empty()).then_some((net, position)));
            } else if inputs[position].replace(nets.bit(net)).is_some() {
                return Err(in_instance(format!("`{pin}` is connected twice")));
            }
        }
        let (mut name, mut parameters, mut words) = (None, Vec::new(), Vec::new());
        let mut attributes = Vec::new();
        while statements
            .next_if(&mut words, |word| {
                [".cname", ".attr", ".param"].contains(&word)
            })
            .is_some()
        {
            match words[..] {
                [".cname", given] => name = Some(given),
                [".param", parameter, ref value @ ..] => {
                    parameters.push((parameter, value.join(" ")))
                }
                [".attr", attribute, value] => attributes.push((attribute, value)),
                _ => {}
            }
        }
        let parameters = parameters
            .into_iter()
            .map(|(name, value)| (name.into(), to_verilog_literal(name, &value, &attributes)))
            .collect_vec();
        let bits = part.add(
            &mut nets.builder,
            &inputs,
            &Instance {
                name,
                parameters: &parameters,
            },
        );
        let bits = bits.map_err(in_instance)?;
        Ok(outputs
            .into_iter()
            .try_for_each(|(net, position)| nets.drive(net, bits[position]))?)
    }
}

fn latch<'a>(
    nets: &mut Nets<'a>,
    input: &'a str,
    output: &'a str,
    rest: &[&'a str],
) -> Result<(), FormatError> {
    let (control, initial) = rest.split_at(rest.len().min(2) & !1);
    let initial = match initial {
        [value @ ("0" | "1")] => Some(*value == "1"),
        [] | ["2" | "3"] => None,
        _ => {
            return Err(FormatError::new(format!(
                "the initial value of `{output}` must be 0, 1, 2 or 3"
            )));
        }
    };
    let clocking = match control {
        [] | [_, "NIL"] => Clocking::RISING,
        ["re", _] => Clocking::Edge(Level::High),
        ["fe", _] => Clocking::Edge(Level::Low),
        ["ah", _] => Clocking::Latch(Level::High),
        ["al", _] => Clocking::Latch(Level::Low),
        [other, ..] => {
            return Err(FormatError::new(format!(
                "latch type `{other}` is not re, fe, ah or al"
            )));
        }
    };
    let data = nets.bit(input);
    let clock = match control {
        [_, name] if *name != "NIL" => nets.bit(name),
        _ => nets.builder.get_or_supply_clock(),
    };
    let state = nets.builder.add_block(
        &BlockType::from_register(Register {
            clocking,
            ..Register::new_delay([initial])
        }),
        &[data, clock],
    );
    Ok(nets.drive_from_register(output, state[0])?)
}
