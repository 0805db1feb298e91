//! A simulation that addresses nets by name, and records the port values of every cycle.

use std::sync::Arc;

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::cycle_simulator::{SimulationSetup, Simulator};
use super::voltage::Voltage;
use crate::base::{Name, find_nearest_name, format_suggestion};
use crate::ir::{Bit, Circuit, Direction, Net, Port, Signal};

/// The maximum number of input bits of a truth table, which limits it to 1,024 rows.
pub const MAX_TABLE_INPUTS: usize = 10;

pub struct SimulationTrace {
    circuit: Arc<Circuit>,
    simulator: Simulator,
    nets: FxHashMap<Name, Signal>,
    /// For each completed cycle, the port values just before its clock edge.
    cycles: Vec<Vec<BigUint>>,
    voltage_violations: Vec<(usize, Name, Voltage)>,
    unknown_registers: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TraceError {
    #[error("there is no input `{name}`{}", format_suggestion(suggestion))]
    NoSuchInput {
        name: Name,
        suggestion: Option<Name>,
    },
    #[error("{value} does not fit in `{name}`, whose width is {width}")]
    TooLarge {
        name: Name,
        value: BigUint,
        width: usize,
    },
    #[error("`{0}` is not a number; write it like 12, 0xc or 0b1100")]
    NotANumber(String),
    #[error("a truth table has at most {MAX_TABLE_INPUTS} input bits, and this one would have {0}")]
    TooManyInputs(usize),
    #[error("a circuit with state has no truth table")]
    HasState,
}

/// Parses a decimal, hexadecimal (`0x`) or binary (`0b`) number of any size. Underscores are ignored.
pub fn parse_word(text: &str) -> Result<BigUint, TraceError> {
    let literal = text.trim().replace('_', "");
    let (digits, radix) = match literal.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        Some(("0b" | "0B", digits)) => (digits, 2),
        _ => (literal.as_str(), 10),
    };
    BigUint::parse_bytes(digits.as_bytes(), radix)
        .ok_or_else(|| TraceError::NotANumber(text.into()))
}

/// Formats `value` in hexadecimal. A value below 10 needs no `0x` prefix.
pub fn format_word(value: &BigUint) -> String {
    if *value < BigUint::from(10_u8) {
        value.to_string()
    } else {
        format!("{value:#x}")
    }
}

/// Like [`format_word`], but replaces middle digits by an ellipsis to fit in `max_length` characters.
pub fn format_word_truncated(value: &BigUint, max_length: usize) -> String {
    let text = format_word(value);
    if text.len() <= max_length {
        return text;
    }
    let suffix_length = max_length.saturating_sub(2) / 2;
    let prefix_length = max_length.saturating_sub(suffix_length + 1);
    format!(
        "{}…{}",
        &text[..prefix_length],
        &text[text.len() - suffix_length..]
    )
}

impl SimulationTrace {
    pub fn new(circuit: Arc<Circuit>) -> Self {
        let named_nets = circuit
            .labels()
            .iter()
            .chain(circuit.ports().iter().map(|port| &port.net));
        // A design file splits a bus whose range is not `[width-1:0]` into scalars, so its bits are also named singly.
        let scalars = named_nets
            .clone()
            .filter(|net| net.range != Net::new("", &net.bits).range)
            .flat_map(Net::iter_named_bits)
            .map(|(name, bit)| (name, [bit][..].into()));
        let whole_nets = named_nets.map(|net| (net.name.clone(), net.bits.clone()));
        let nets = scalars.chain(whole_nets).collect();

        Self {
            simulator: Simulator::new(&circuit),
            circuit,
            nets,
            cycles: Vec::new(),
            voltage_violations: Vec::new(),
            unknown_registers: Vec::new(),
        }
    }

    /// Discards the recorded cycles, and starts again from power-up under `setup`.
    pub fn restart_with(&mut self, setup: &SimulationSetup) {
        (self.simulator, self.unknown_registers) = Simulator::from_setup(&self.circuit, setup);
        self.cycles.clear();
        self.voltage_violations.clear();
    }

    /// The names in the setup's power-up values that are no uninitialized register of the circuit.
    pub fn unknown_registers(&self) -> &[Name] {
        &self.unknown_registers
    }

    /// Makes `nets` addressable by name too, such as those of the circuit's schematic.
    pub fn with_nets(mut self, nets: &[Net]) -> Self {
        self.nets
            .extend(nets.iter().map(|net| (net.name.clone(), net.bits.clone())));
        self
    }

    /// Simulates the truth table of a combinational circuit, one row per cycle. The first input is most significant.
    pub fn from_exhaustive_inputs(circuit: Arc<Circuit>) -> Result<Self, TraceError> {
        if circuit.has_boundary() && circuit.bit_blast().has_state() {
            return Err(TraceError::HasState);
        }
        let input_bits: Vec<Bit> = circuit
            .iter_inputs()
            .flat_map(|net| net.bits.iter().rev().copied())
            .collect();
        if input_bits.len() > MAX_TABLE_INPUTS {
            return Err(TraceError::TooManyInputs(input_bits.len()));
        }

        let mut trace = Self::new(circuit);
        for row in 0..1 << input_bits.len() {
            let pattern = input_bits
                .iter()
                .rev()
                .enumerate()
                .map(|(position, bit)| (*bit, row >> position & 1 == 1));
            trace.simulator.set_inputs(pattern);
            trace.step_cycle();
        }
        Ok(trace)
    }

    pub fn circuit(&self) -> &Arc<Circuit> {
        &self.circuit
    }

    /// Iterates over all ports except the clock, which [`Self::step_cycle`] models.
    pub fn iter_ports(&self) -> impl Iterator<Item = &Port> + Clone {
        let clock = self.circuit.clock().or(self.simulator.two_phase_clock());
        let clock = clock.filter(|_| !self.simulator.is_event_based());
        let is_clock = move |port: &Port| {
            port.direction == Direction::Input
                && clock.is_some_and(|clock| port.net.bits.first() == Some(&clock))
        };
        self.circuit
            .ports()
            .iter()
            .filter(move |port| !is_clock(port))
    }

    /// Sets the named inputs to the given values. On an error, no input changes.
    pub fn set_inputs<'a>(
        &mut self,
        inputs: impl IntoIterator<Item = (&'a str, &'a BigUint)>,
    ) -> Result<(), TraceError> {
        let mut bit_values = Vec::new();
        for (name, value) in inputs {
            let bits = self.find_input(name)?;
            if value.bits() > bits.len() as u64 {
                return Err(TraceError::TooLarge {
                    name: name.into(),
                    value: value.clone(),
                    width: bits.len(),
                });
            }
            bit_values.extend(
                bits.iter()
                    .zip(0..)
                    .map(|(bit, position)| (*bit, value.bit(position))),
            );
        }
        self.simulator.set_inputs(bit_values);
        Ok(())
    }

    /// Returns the bits of the net `name`, which must all be input bits. An output port is rejected even if it is
    /// connected directly to inputs.
    fn find_input(&self, name: &str) -> Result<&Signal, TraceError> {
        let circuit = &self.circuit;
        let is_input_bit =
            |bit: &Bit| bit.as_constant().is_none() && circuit.get_driver(*bit).is_none();
        let is_output = circuit.iter_outputs().any(|net| net.name == name)
            && circuit.iter_inputs().all(|net| net.name != name);
        if let Some(bits) = self.nets.get(name)
            && bits.iter().all(is_input_bit)
            && !is_output
        {
            return Ok(bits);
        }

        let input_names = circuit.iter_inputs().map(|net| net.name.as_str());
        let suggestion = find_nearest_name(name, input_names).map(Name::new);
        Err(TraceError::NoSuchInput {
            name: name.into(),
            suggestion,
        })
    }

    fn read_word(&self, bits: &Signal) -> BigUint {
        let mut word = BigUint::ZERO;
        for (bit, position) in bits.iter().zip(0..) {
            word.set_bit(position, self.simulator.get_value(*bit));
        }
        word
    }

    pub fn get_value(&self, net_name: &str) -> Option<BigUint> {
        self.nets.get(net_name).map(|bits| self.read_word(bits))
    }

    /// Returns the current value of each port in [`Self::iter_ports`].
    pub fn sample_ports(&self) -> Vec<BigUint> {
        self.iter_ports()
            .map(|port| self.read_word(&port.net.bits))
            .collect()
    }

    /// Records the current cycle, and then clocks every register.
    pub fn step_cycle(&mut self) {
        let cycle = self.cycles.len();
        for net in self.circuit.iter_outputs() {
            for (position, bit) in net.bits.iter().enumerate() {
                if let Some(voltage) = self.simulator.get_voltage(*bit)
                    && !matches!(voltage, Voltage::Full(_))
                {
                    self.voltage_violations
                        .push((cycle, net.get_bit_name(position), voltage));
                }
            }
        }
        self.cycles.push(self.sample_ports());
        self.simulator.step_cycle();
    }

    /// Returns the voltage of the net `net_name`, if it is one bit wide and devices drive it.
    pub fn get_voltage(&self, net_name: &str) -> Option<Voltage> {
        let [bit] = self.nets.get(net_name)?[..] else {
            return None;
        };
        self.simulator.get_voltage(bit)
    }

    /// The cycle, bit name and voltage of each output sample that was not at full swing.
    pub fn voltage_violations(&self) -> &[(usize, Name, Voltage)] {
        &self.voltage_violations
    }

    pub fn cycles(&self) -> &[Vec<BigUint>] {
        &self.cycles
    }
}
