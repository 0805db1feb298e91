//! Yosys's one-bit cells, such as `$_AND_` and `$_DFFE_PN0P_`, which any of its netlists may use without defining.

use rustc_hash::FxHashMap;

use crate::base::Name;
use crate::formats::cover::Cover;
use crate::formats::words::Control;
use crate::ir::{
    Bit, BlockType, Circuit, CircuitBuilder, Clocking, Gate, Level, Register, Reset, Signal,
    SopTable, WordOperator,
};
use crate::technology::FormulaParser;

const FORMULAS: [(&str, &str, &str); 16] = [
    ("BUF", "A", "A"),
    ("NOT", "A", "!A"),
    ("AND", "AB", "A*B"),
    ("NAND", "AB", "!(A*B)"),
    ("OR", "AB", "A+B"),
    ("NOR", "AB", "!(A+B)"),
    ("XOR", "AB", "A^B"),
    ("XNOR", "AB", "!(A^B)"),
    ("ANDNOT", "AB", "A*!B"),
    ("ORNOT", "AB", "A+!B"),
    ("NMUX", "ABS", "!(A*!S+B*S)"),
    ("MUX4", "ABCDST", "!T*(A*!S+B*S)+T*(C*!S+D*S)"),
    ("AOI3", "ABC", "!(A*B+C)"),
    ("OAI3", "ABC", "!((A+B)*C)"),
    ("AOI4", "ABCD", "!(A*B+C*D)"),
    ("OAI4", "ABCD", "!((A+B)*(C+D))"),
];

/// Any of Yosys's flip-flops and latches that a register can stand for.
#[derive(Clone, Default)]
pub struct Storage {
    pub clock: Option<(Bit, Clocking)>,
    pub enable: Option<Control>,
    pub reset: Option<(Control, Signal)>,
    /// See [`Register::set`].
    pub set: Option<Control>,
    pub timing: ResetTiming,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ResetTiming {
    #[default]
    Asynchronous,
    AtClock,
    AtEnabledClock,
}

impl Storage {
    /// Adds the register. A synchronous reset becomes logic in front of it.
    pub fn add(
        mut self,
        builder: &mut CircuitBuilder,
        data: &[Bit],
        initial: &[Option<bool>],
    ) -> Signal {
        let mut inputs = Signal::from(data);
        if let Some(((reset, active), value)) = self
            .reset
            .take_if(|_| self.timing != ResetTiming::Asynchronous)
        {
            let mut unless_reset =
                |otherwise: &[Bit], forced: &[Bit]| match active {
                    Level::High => builder
                        .create_word_operator(WordOperator::Mux, &[otherwise, forced, &[reset]]),
                    Level::Low => builder
                        .create_word_operator(WordOperator::Mux, &[forced, otherwise, &[reset]]),
                };
            inputs = unless_reset(data, &value);
            if let Some((enable, level)) = self
                .enable
                .as_mut()
                .filter(|_| self.timing == ResetTiming::AtClock)
            {
                *enable = unless_reset(&[*enable], &[Bit::from_bool(*level == Level::High)])[0];
            }
        }
        let (clock, clocking) = self
            .clock
            .unwrap_or_else(|| (builder.get_or_supply_clock(), Clocking::RISING));
        inputs.push(clock);
        inputs.extend(self.enable.map(|(bit, _)| bit));
        inputs.extend(self.reset.as_ref().map(|((bit, _), _)| *bit));
        inputs.extend(self.set.map(|(bit, _)| bit));
        let reset = |((_, active), value): (Control, Signal)| Reset {
            active,
            value: value.iter().map(|bit| *bit == Bit::ONE).collect(),
        };
        let register = Register {
            initial: initial.into(),
            clocking,
            enable: self.enable.map(|(_, level)| level),
            reset: self.reset.map(reset),
            set: self.set.map(|(_, level)| level),
            dont_touch: false,
        };
        builder.add_block(&BlockType::from_register(register), &inputs)
    }
}

/// The asynchronous controls of a one-bit register that can be forced to either value.
pub enum AsynchronousControls {
    /// `clear` has priority over `set`.
    SetAndClear { set: Control, clear: Control },
    /// The register follows `data` while `load` is active.
    Load { load: Control, data: Bit },
    /// The register loads its own value, as the bits of a vector do that its reset leaves out.
    Hold(Control),
}

impl AsynchronousControls {
    /// Sets the controls of `storage`. A control that is never active is left out.
    pub fn apply_to(self, builder: &mut CircuitBuilder, storage: &mut Storage) {
        let (clear, set) = match self {
            Self::SetAndClear { set, clear } => (clear, set),
            Self::Hold((hold, level)) => {
                let may_load = (
                    hold,
                    if level == Level::High {
                        Level::Low
                    } else {
                        Level::High
                    },
                );
                storage.enable = Some(match storage.enable {
                    None => may_load,
                    Some(enable) => {
                        let [first, second] =
                            [enable, may_load].map(|control| to_active_high(builder, control));
                        (
                            builder.create_gate(Gate::And, &[&[first], &[second]])[0],
                            Level::High,
                        )
                    }
                });
                return;
            }
            Self::Load { load, data } if data.as_constant().is_some() => {
                storage.reset = Some((load, [data][..].into()));
                return;
            }
            Self::Load { load, data } => {
                let is_loading = to_active_high(builder, load);
                let is_zero = builder.create_gate(Gate::Not, &[&[data]]);
                let clear = builder.create_gate(Gate::And, &[&[is_loading], &is_zero])[0];
                let set = builder.create_gate(Gate::And, &[&[is_loading], &[data]])[0];
                ((clear, Level::High), (set, Level::High))
            }
        };
        let mut controls = [(clear, Bit::ZERO), (set, Bit::ONE)]
            .into_iter()
            .filter(|((bit, level), _)| *bit != Bit::from_bool(*level == Level::Low));
        storage.reset = controls
            .next()
            .map(|(control, value)| (control, [value][..].into()));
        storage.set = controls.next().map(|(control, _)| control);
    }
}

fn to_active_high(builder: &mut CircuitBuilder, (bit, level): Control) -> Bit {
    match level {
        Level::High => bit,
        Level::Low => builder.create_gate(Gate::Not, &[&[bit]])[0],
    }
}

/// The clock of a set-reset latch, which has no data input.
pub const NEVER_TRANSPARENT: (Bit, Clocking) = (Bit::ZERO, Clocking::Latch(Level::High));

/// The built-in cell of this name, if there is one.
pub fn gate(name: &str) -> Option<Circuit> {
    let inner = name.strip_prefix("$_")?.strip_suffix('_')?;
    let (family, code) = inner.split_once('_').unwrap_or((inner, ""));
    let mut builder = CircuitBuilder::new(name);
    let (pin, output) = if let Some(output) = logic(&mut builder, inner) {
        ("Y", output)
    } else if let Some(pins) = get_set_reset_pins(family) {
        (
            "Q",
            add_set_reset_storage(&mut builder, pins, code.as_bytes())?,
        )
    } else {
        ("Q", storage(&mut builder, family, code.as_bytes())?)
    };
    builder.add_output(pin, &[output]);
    Some(builder.build_circuit().expect("one gate is a circuit"))
}

/// Returns the input pins, in port order, of a cell family with two asynchronous controls or an asynchronous load.
fn get_set_reset_pins(family: &str) -> Option<&'static [&'static str]> {
    Some(match family {
        "DFFSR" => &["C", "S", "R", "D"],
        "DFFSRE" => &["C", "S", "R", "E", "D"],
        "ALDFF" => &["D", "C", "L", "AD"],
        "ALDFFE" => &["D", "C", "L", "AD", "E"],
        "DLATCHSR" => &["E", "S", "R", "D"],
        "SR" => &["S", "R"],
        _ => return None,
    })
}

/// Adds the input `pins` and the register behind them. `code` has the polarity of each control pin, in order.
fn add_set_reset_storage(builder: &mut CircuitBuilder, pins: &[&str], code: &[u8]) -> Option<Bit> {
    let mut polarities = code.iter();
    let mut inputs = FxHashMap::default();
    for pin in pins {
        let is_data = pin.ends_with('D');
        let level = if is_data {
            Level::High
        } else {
            parse_level(*polarities.next()?)?
        };
        inputs.insert(*pin, (builder.add_input(*pin, 1)[0], level));
    }
    if polarities.next().is_some() {
        return None;
    }

    let mut storage = Storage::default();
    storage.clock = Some(match (inputs.get("C"), inputs.get("E")) {
        (Some((clock, level)), enable) => {
            storage.enable = enable.copied();
            (*clock, Clocking::Edge(*level))
        }
        (None, Some((enable, level))) => (*enable, Clocking::Latch(*level)),
        (None, None) => NEVER_TRANSPARENT,
    });
    let controls = match inputs.get("L") {
        Some(load) => AsynchronousControls::Load {
            load: *load,
            data: inputs["AD"].0,
        },
        None => AsynchronousControls::SetAndClear {
            set: inputs["S"],
            clear: inputs["R"],
        },
    };
    controls.apply_to(builder, &mut storage);
    let data = inputs.get("D").map_or(Bit::ZERO, |(bit, _)| *bit);
    Some(storage.add(builder, &[data], &[None])[0])
}

fn parse_level(letter: u8) -> Option<Level> {
    match letter {
        b'N' => Some(Level::Low),
        b'P' => Some(Level::High),
        _ => None,
    }
}

fn logic(builder: &mut CircuitBuilder, name: &str) -> Option<Bit> {
    if name == "TBUF" {
        let [data, enable] = ["A", "E"].map(|pin| builder.add_input(pin, 1)[0]);
        return Some(builder.create_three_state_driver(data, enable));
    }
    if name == "MUX" {
        let [a, b, select] = ["A", "B", "S"].map(|pin| builder.add_input(pin, 1));
        return Some(builder.create_word_operator(WordOperator::Mux, &[&a, &b, &select])[0]);
    }
    let (_, pins, formula) = FORMULAS.iter().find(|(known, ..)| *known == name)?;
    let pins: Vec<Name> = pins
        .chars()
        .map(|pin| std::iter::once(pin).collect())
        .collect();
    let inputs: Signal = pins
        .iter()
        .flat_map(|pin| builder.add_input(pin.clone(), 1))
        .collect();
    Some(
        match Cover::new(SopTable::from_truth_table(
            FormulaParser::parse_truth_table(formula, &pins).expect("tested"),
            pins.len(),
        )) {
            Cover::Wire => builder.create_gate(Gate::Buffer, &[&inputs])[0],
            cover => cover.add(builder, &inputs),
        },
    )
}

/// The letters of `code` give the polarity of the clock, then the reset's with its value, then the enable's.
fn storage(builder: &mut CircuitBuilder, family: &str, code: &[u8]) -> Option<Bit> {
    let timing = match (family, code.len()) {
        ("FF", 0) | ("DFF" | "DLATCH", 1 | 3) | ("DFFE", 2 | 4) => ResetTiming::Asynchronous,
        ("SDFF", 3) | ("SDFFE", 4) => ResetTiming::AtClock,
        ("SDFFCE", 4) => ResetTiming::AtEnabledClock,
        _ => return None,
    };
    let data = builder.add_input("D", 1);
    let mut control = |pin: &str, letter: u8| {
        let level = parse_level(letter)?;
        Some((builder.add_input(pin, 1)[0], level))
    };
    let mut storage = Storage {
        timing,
        ..Storage::default()
    };
    if let [clock, rest @ ..] = code {
        storage.clock = Some(match family {
            "DLATCH" => control("E", *clock).map(|(bit, level)| (bit, Clocking::Latch(level)))?,
            _ => control("C", *clock).map(|(bit, level)| (bit, Clocking::Edge(level)))?,
        });
        if let [reset, value, ..] = rest {
            let value = b"01"
                .contains(value)
                .then_some(Bit::from_bool(*value == b'1'))?;
            storage.reset = Some((control("R", *reset)?, [value][..].into()));
        }
        if let [enable] | [_, _, enable] = rest {
            storage.enable = Some(control("E", *enable)?);
        }
    }
    Some(storage.add(builder, &data, &[None])[0])
}
