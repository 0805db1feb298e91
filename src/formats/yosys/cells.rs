//! Yosys's word-level cells, such as `$add` and `$adff`.

use indexmap::IndexMap;
use itertools::Itertools;

use super::gates::{AsynchronousControls, NEVER_TRANSPARENT, ResetTiming, Storage};
use super::netlist::{Cell, Value, is_set};
use crate::base::format_count;
use crate::formats::cover::{Cover, MAX_LUT_INPUTS};
use crate::formats::words::{Arithmetic, Comparison, Control, Words, resized};
use crate::ir::Signedness::{Signed, Unsigned};
use crate::ir::{Bit, CircuitBuilder, Clocking, Gate, Level, ShiftKind, Signal, Signedness};

type Result<T> = std::result::Result<T, String>;

/// A cell with the bits on its ports.
pub struct WordCell<'a> {
    pub cell: &'a Cell,
    pub ports: IndexMap<&'a str, Signal>,
}

fn arithmetic(kind: &str) -> Option<Arithmetic> {
    Some(match kind {
        "add" => Arithmetic::Add,
        "sub" => Arithmetic::Subtract,
        "mul" => Arithmetic::Multiply,
        "div" => Arithmetic::Divide,
        "mod" => Arithmetic::Remainder,
        _ => Arithmetic::Bitwise(bitwise(kind)?),
    })
}

fn bitwise(kind: &str) -> Option<Gate> {
    [Gate::And, Gate::Or, Gate::Xor, Gate::Xnor]
        .into_iter()
        .find(|gate| gate.get_name().eq_ignore_ascii_case(kind))
}

fn comparison(kind: &str) -> Option<Comparison> {
    Some(match kind {
        "eq" | "eqx" => Comparison::Equal,
        "ne" | "nex" => Comparison::Unequal,
        "lt" => Comparison::Less,
        "le" => Comparison::AtMost,
        "gt" => Comparison::Greater,
        "ge" => Comparison::AtLeast,
        _ => return None,
    })
}

impl<'a> WordCell<'a> {
    /// Adds the cell, and returns the bits for each of its output ports. `initial` knows the wires on those.
    pub fn add(
        &self,
        builder: &mut CircuitBuilder,
        initial: impl Fn(Bit) -> Option<bool>,
    ) -> Result<Vec<(&[Bit], Signal)>> {
        let kind = &self.cell.kind[1..];
        if self.ports.contains_key("Q") {
            let state = self.port("Q", "WIDTH")?;
            return Ok(vec![(
                state,
                self.storage(
                    builder,
                    kind,
                    &state.iter().map(|bit| initial(*bit)).collect_vec(),
                )?,
            )]);
        }
        let words = &mut Words(builder);
        let outputs = match kind {
            "alu" => self.alu(words)?,
            "tribuf" => {
                let enable = self.sized_port("EN", 1)?[0];
                let data = self.port("A", "WIDTH")?.iter();
                vec![(
                    "Y",
                    data.map(|bit| words.0.create_three_state_driver(*bit, enable))
                        .collect(),
                )]
            }
            "fa" => self.full_adders(words)?,
            "mux" | "pmux" | "bmux" | "lut" => vec![("Y", self.selector(words, kind)?)],
            "demux" => vec![("Y", self.add_demultiplexer(words)?)],
            "bwmux" => vec![("Y", self.add_bitwise_multiplexer(words)?)],
            _ if kind.starts_with("mem") => {
                return Err("memories are not read: run `memory_map` in Yosys".into());
            }
            _ if self.ports.contains_key("Y") && self.ports.contains_key("A") => {
                vec![("Y", self.operator(words, kind)?)]
            }
            _ => return Err(self.unsupported()),
        };
        let fitted = |(name, bits): (&str, Signal)| {
            self.any_port(name)
                .map(|wires| (wires, resized(&bits, wires.len(), Unsigned)))
        };
        outputs.into_iter().map(fitted).collect()
    }

    fn unsupported(&self) -> String {
        format!(
            "the cell type `{}` is not supported: run `techmap` on it in Yosys",
            self.cell.kind
        )
    }

    fn parameter(&self, name: &str) -> Result<&Value> {
        self.cell
            .parameters
            .get(name)
            .ok_or_else(|| format!("the parameter {name} is missing"))
    }

    pub fn any_port(&self, name: &str) -> Result<&[Bit]> {
        self.ports
            .get(name)
            .map(Signal::as_slice)
            .ok_or_else(|| format!("port {name} is not connected"))
    }

    pub fn sized_port(&self, name: &str, width: usize) -> Result<&[Bit]> {
        let bits = self.any_port(name)?;
        if bits.len() == width {
            Ok(bits)
        } else {
            Err(format!(
                "port {name} has {}, not {width}",
                format_count(bits.len(), "bit")
            ))
        }
    }

    /// The bits of a port, which must be as many as the parameter `width` says.
    fn port(&self, name: &str, width: &str) -> Result<&[Bit]> {
        let bits = self.any_port(name)?;
        match self
            .cell
            .parameters
            .get(width)
            .and_then(Value::number)
            .filter(|given| *given != bits.len() as i64)
        {
            Some(given) => Err(format!(
                "port {name} has {}, but {width} is {given}",
                format_count(bits.len(), "bit")
            )),
            None => Ok(bits),
        }
    }

    fn operand(&self, name: &str) -> Result<(&[Bit], Signedness)> {
        let signedness = if is_set(&self.cell.parameters, &format!("{name}_SIGNED")) {
            Signed
        } else {
            Unsigned
        };
        Ok((self.port(name, &format!("{name}_WIDTH"))?, signedness))
    }

    fn operator(&self, words: &mut Words, kind: &str) -> Result<Signal> {
        let ((a, a_sign), width) = (self.operand("A")?, self.port("Y", "Y_WIDTH")?.len());
        let one = |bit: Bit| Signal::from(&[bit][..]);
        let extended = resized(a, a.len().max(width), a_sign);
        Ok(match kind {
            "pos" | "buf" => extended,
            "not" => words.gate(Gate::Not, &[&extended[..width]]),
            "neg" => words.negate(&extended[..width]),
            "logic_not" => one(words.reduce(Gate::Nor, a)),
            "reduce_bool" => one(words.reduce(Gate::Or, a)),
            _ if let Some(gate) = kind.strip_prefix("reduce_").and_then(bitwise) => {
                one(words.reduce(gate, a))
            }
            _ => {
                let (b, b_sign) = self.operand("B").map_err(|cause| {
                    if self.ports.contains_key("B") {
                        cause
                    } else {
                        self.unsupported()
                    }
                })?;
                let signedness = if a_sign == b_sign { a_sign } else { Unsigned };
                match kind {
                    "shl" | "sshl" => words.shift(ShiftKind::Left, &extended[..width], b),
                    "sshr" if a_sign == Signed => words.shift(ShiftKind::RightSigned, &extended, b),
                    "shr" | "sshr" => words.shift(ShiftKind::Right, &extended, b),
                    "shift" | "shiftx" => words.window(&extended, b, b_sign, width),
                    "concat" => [a, b].concat().into(),
                    "pow" => words.create_power((&extended, a_sign), (b, b_sign)),
                    _ if let Some(gate) = kind.strip_prefix("logic_").and_then(bitwise) => {
                        let [a, b] = [a, b].map(|word| words.reduce(Gate::Or, word));
                        words.gate(gate, &[&[a], &[b]])
                    }
                    _ if let Some(comparison) = comparison(kind) => {
                        one(words.compare(comparison, a, b, signedness))
                    }
                    _ => {
                        let operator = arithmetic(kind).ok_or_else(|| self.unsupported())?;
                        let [a, b] = [a, b]
                            .map(|word| resized(word, extended.len().max(b.len()), signedness));
                        words.arithmetic(operator, &a, &b, signedness)
                    }
                }
            }
        })
    }

    fn selector(&self, words: &mut Words, kind: &str) -> Result<Signal> {
        if kind == "lut" {
            let (inputs, table) = (self.port("A", "WIDTH")?, self.parameter("LUT")?);
            if inputs.len() > MAX_LUT_INPUTS {
                return Err(format!(
                    "a look-up table has {} inputs, and the limit is {MAX_LUT_INPUTS}",
                    inputs.len()
                ));
            }
            return Ok([
                Cover::of_lut(inputs.len(), |index| table.bit(index) == Some(true))
                    .add(words.0, inputs),
            ][..]
                .into());
        }
        let (width, selects) = (self.port("Y", "WIDTH")?.len(), self.port("S", "S_WIDTH")?);
        if width == 0 {
            return Ok(Signal::new());
        }
        if kind == "bmux" {
            let all = Signal::from(self.sized_port("A", width << selects.len().min(32))?);
            let half = |all: Signal, select: &Bit| {
                words.choose(*select, &all[all.len() / 2..], &all[..all.len() / 2])
            };
            return Ok(selects.iter().rev().fold(all, half));
        }
        let default = self.sized_port("A", width)?;
        let cases = selects
            .iter()
            .copied()
            .zip(self.sized_port("B", width * selects.len())?.chunks(width));
        let mut cases = cases.collect_vec();
        // A `z` passes only through two-way multiplexers.
        if cases.len() <= 2
            || words
                .0
                .may_float(cases.iter().flat_map(|(_, word)| *word).chain(default))
        {
            return Ok(cases
                .into_iter()
                .fold(default.into(), |rest, (select, word)| {
                    words.choose(select, word, &rest)
                }));
        }
        // At most one select is 1, so the cases need no order.
        if default.iter().any(|bit| *bit != Bit::ZERO) {
            cases.push((words.reduce(Gate::Nor, selects), default));
        }
        let masked = cases
            .into_iter()
            .map(|(select, word)| words.gate(Gate::And, &[word, &vec![select; width]]))
            .collect_vec();
        Ok(words.gate(Gate::Or, &masked.iter().map(Signal::as_slice).collect_vec()))
    }

    /// `$demux` puts `A` into the word of `Y` that `S` selects, and 0 into the others.
    fn add_demultiplexer(&self, words: &mut Words) -> Result<Signal> {
        let mut outputs = Signal::from(self.port("A", "WIDTH")?);
        let selects = self.port("S", "S_WIDTH")?;
        self.sized_port("Y", outputs.len() << selects.len().min(32))?;
        for select in selects.iter().filter(|_| !self.ports["Y"].is_empty()) {
            let masks = [words.not(*select), *select].map(|bit| vec![bit; outputs.len()]);
            let halves = masks.map(|mask| words.gate(Gate::And, &[&outputs, &mask]));
            outputs = halves.concat().into();
        }
        Ok(outputs)
    }

    /// `$bwmux` has one select bit for each data bit.
    fn add_bitwise_multiplexer(&self, words: &mut Words) -> Result<Signal> {
        let selects = self.port("S", "WIDTH")?;
        let a = self.sized_port("A", selects.len())?;
        let b = self.sized_port("B", selects.len())?;
        let mut outputs = Signal::new();
        for run in selects.chunk_by(Bit::eq) {
            let positions = outputs.len()..outputs.len() + run.len();
            outputs.extend(words.choose(run[0], &b[positions.clone()], &a[positions]));
        }
        Ok(outputs)
    }

    fn alu(&self, words: &mut Words) -> Result<Vec<(&'a str, Signal)>> {
        let ((a, a_sign), (b, b_sign), width) = (
            self.operand("A")?,
            self.operand("B")?,
            self.port("Y", "Y_WIDTH")?.len(),
        );
        let [a, b] = [a, b].map(|word| {
            resized(
                word,
                width,
                if a_sign == b_sign { a_sign } else { Unsigned },
            )
        });
        let b = words.gate(Gate::Xor, &[&b, &vec![self.sized_port("BI", 1)?[0]; width]]);
        let [a, b, carry] =
            [&a[..], &b, self.sized_port("CI", 1)?].map(|word| resized(word, width + 1, Unsigned));
        let partial = words.arithmetic(Arithmetic::Add, &a, &b, Unsigned);
        let (sum, differ) = (
            words.arithmetic(Arithmetic::Add, &partial, &carry, Unsigned),
            words.gate(Gate::Xor, &[&a, &b]),
        );
        let carries = words.gate(Gate::Xor, &[&sum[1..], &differ[1..]]);
        Ok(vec![("Y", sum), ("X", differ), ("CO", carries)])
    }

    fn full_adders(&self, words: &mut Words) -> Result<Vec<(&'a str, Signal)>> {
        let a = self.port("A", "WIDTH")?;
        let (b, c) = (
            self.sized_port("B", a.len())?,
            self.sized_port("C", a.len())?,
        );
        let differ = words.gate(Gate::Xor, &[a, b]);
        let carries = [
            words.gate(Gate::And, &[a, b]),
            words.gate(Gate::And, &[&differ, c]),
        ];
        Ok(vec![
            ("Y", words.gate(Gate::Xor, &[&differ, c])),
            ("X", words.gate(Gate::Or, &[&carries[0], &carries[1]])),
        ])
    }

    fn level(&self, port: &str) -> Level {
        if is_set(&self.cell.parameters, &format!("{port}_POLARITY")) {
            Level::High
        } else {
            Level::Low
        }
    }

    pub fn control(&self, port: &str) -> Result<Option<Control>> {
        self.ports
            .contains_key(port)
            .then(|| Ok((self.sized_port(port, 1)?[0], self.level(port))))
            .transpose()
    }

    fn storage(
        &self,
        builder: &mut CircuitBuilder,
        kind: &str,
        initial: &[Option<bool>],
    ) -> Result<Signal> {
        let has_set = matches!(
            kind,
            "dffsr" | "dffsre" | "aldff" | "aldffe" | "dlatchsr" | "sr"
        );
        let (reset, timing) = match kind {
            "ff" | "dff" | "dffe" | "adff" | "adffe" | "dlatch" | "adlatch" => {
                ("ARST", ResetTiming::Asynchronous)
            }
            "sdff" | "sdffe" => ("SRST", ResetTiming::AtClock),
            "sdffce" => ("SRST", ResetTiming::AtEnabledClock),
            _ if has_set => ("", ResetTiming::Asynchronous),
            _ => return Err(self.unsupported()),
        };
        let mut storage = Storage {
            timing,
            enable: self.control("EN")?,
            ..Storage::default()
        };
        storage.clock = match kind.contains("latch") {
            true => storage
                .enable
                .take()
                .map(|(bit, level)| (bit, Clocking::Latch(level))),
            false => self
                .control("CLK")?
                .map(|(bit, level)| (bit, Clocking::Edge(level))),
        };
        if let Some(load) = self.control("ALOAD")?
            && let value = self.sized_port("AD", initial.len())?
            && value.iter().all(|bit| bit.as_constant().is_some())
        {
            // slang writes an asynchronous reset as the load of a constant.
            storage.reset = Some((load, value.into()));
        } else if has_set {
            return self.add_set_reset_storage(builder, &storage, initial);
        }
        if let Some(control) = self.control(reset)? {
            storage.reset = Some((
                control,
                self.parameter(&format!("{reset}_VALUE"))?
                    .bits(initial.len()),
            ));
        }
        let data = self.sized_port("D", initial.len())?;
        Ok(if data.is_empty() {
            Signal::new()
        } else {
            storage.add(builder, data, initial)
        })
    }

    /// Adds one register for each bit of a cell with an asynchronous load, or with a set and a clear for each bit.
    fn add_set_reset_storage(
        &self,
        builder: &mut CircuitBuilder,
        storage: &Storage,
        initial: &[Option<bool>],
    ) -> Result<Signal> {
        let mut state = Signal::new();
        for position in 0..initial.len() {
            let get_bit = |port| {
                self.sized_port(port, initial.len())
                    .map(|bits| bits[position])
            };
            let controls = match self.control("ALOAD")? {
                Some(load) if get_bit("AD")? == get_bit("Q")? => AsynchronousControls::Hold(load),
                Some(load) => AsynchronousControls::Load {
                    load,
                    data: get_bit("AD")?,
                },
                None => AsynchronousControls::SetAndClear {
                    set: (get_bit("SET")?, self.level("SET")),
                    clear: (get_bit("CLR")?, self.level("CLR")),
                },
            };
            let mut storage = storage.clone();
            controls.apply_to(builder, &mut storage);
            let data = if self.cell.kind == "$sr" {
                storage.clock = Some(NEVER_TRANSPARENT);
                Bit::ZERO
            } else {
                get_bit("D")?
            };
            state.extend(storage.add(builder, &[data], &initial[position..=position]));
        }
        Ok(state)
    }
}
