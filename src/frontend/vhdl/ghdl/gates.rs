//! The meaning of GHDL's combinational gates.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::dump::{Gate, GateId, Net, create_version_error};
use super::module::{Bits, ModuleBuilder, Result, STEADY, Selection, SituationId, ThreeStateValue};
use crate::base::FormatError;
use crate::formats::words::{Arithmetic, Comparison, Control, resized};
use crate::ir::Signedness::{Signed, Unsigned};
use crate::ir::{self, Bit, Level, ShiftKind, Signal, Signedness};

/// The widest subject of a `case` whose choices are counted to see that they cover it.
const MAX_COUNTED_SUBJECT_WIDTH: usize = 24;

/// A digit of a constant.
#[derive(Clone, Copy, PartialEq)]
enum Digit {
    Known(bool),
    Unknown,
    Floating,
}

fn get_arithmetic(type_name: &str) -> Option<(Arithmetic, Signedness)> {
    let bitwise = |gate| (Arithmetic::Bitwise(gate), Unsigned);
    Some(match type_name {
        "$and" => bitwise(ir::Gate::And),
        "$or" => bitwise(ir::Gate::Or),
        "$xor" => bitwise(ir::Gate::Xor),
        "$nand" => bitwise(ir::Gate::Nand),
        "$nor" => bitwise(ir::Gate::Nor),
        "$xnor" => bitwise(ir::Gate::Xnor),
        "$add" => (Arithmetic::Add, Unsigned),
        "$sub" => (Arithmetic::Subtract, Unsigned),
        "$umul" => (Arithmetic::Multiply, Unsigned),
        "$smul" => (Arithmetic::Multiply, Signed),
        "$udiv" => (Arithmetic::Divide, Unsigned),
        "$sdiv" => (Arithmetic::Divide, Signed),
        "$umod" => (Arithmetic::Remainder, Unsigned),
        "$srem" | "$smod" => (Arithmetic::Remainder, Signed),
        _ => return None,
    })
}

fn get_comparison(type_name: &str) -> Option<(Comparison, Signedness)> {
    Some(match type_name {
        "$eq" => (Comparison::Equal, Unsigned),
        "$ne" => (Comparison::Unequal, Unsigned),
        "$ult" | "$umin" => (Comparison::Less, Unsigned),
        "$ule" => (Comparison::AtMost, Unsigned),
        "$ugt" | "$umax" => (Comparison::Greater, Unsigned),
        "$uge" => (Comparison::AtLeast, Unsigned),
        "$slt" | "$smin" => (Comparison::Less, Signed),
        "$sle" => (Comparison::AtMost, Signed),
        "$sgt" | "$smax" => (Comparison::Greater, Signed),
        "$sge" => (Comparison::AtLeast, Signed),
        _ => return None,
    })
}

/// The `width` digits of `gate`, the least significant first, or `None` if it is no constant.
fn get_digits(gate: &Gate, width: usize) -> Option<Vec<Digit>> {
    let get_bit = |word: usize, position: usize| {
        let value = gate.parameters.get(word).copied().unwrap_or(0);
        value >> (position % 32) & 1 == 1
    };
    let get_digit = |position: usize| {
        let word = position / 32;
        let (value, is_metalogical) = match gate.type_name {
            "$const_UB32" | "$const_bit" => (get_bit(word, position), false),
            "$const_SB32" => (get_bit(0, position.min(31)), false),
            "$const_UL32" | "$const_log" => {
                (get_bit(2 * word, position), get_bit(2 * word + 1, position))
            }
            "$const_X" => (true, true),
            "$const_Z" => (false, true),
            _ => return None,
        };
        Some(match (value, is_metalogical) {
            (value, false) => Digit::Known(value),
            (true, true) => Digit::Unknown,
            (false, true) => Digit::Floating,
        })
    };
    (0..width).map(get_digit).collect()
}

/// Whether the gate called `type_name` only rearranges the bits of its inputs.
pub fn is_concatenation(type_name: &str) -> bool {
    matches!(
        type_name,
        "$concat2" | "$concat3" | "$concat4" | "$concatn" | "$port" | "$nop" | "$enable"
    )
}

pub fn is_mux(type_name: &str) -> bool {
    matches!(type_name, "$mux2" | "$mux4" | "$pmux")
}

pub fn invert_control((bit, level): Control) -> Control {
    match level {
        Level::High => (bit, Level::Low),
        Level::Low => (bit, Level::High),
    }
}

impl ModuleBuilder<'_> {
    pub fn evaluate_gate(
        &mut self,
        id: GateId,
        width: usize,
        situation: SituationId,
    ) -> Result<Signal> {
        let gate = &self.module.gates[id];
        if let Some(digits) = get_digits(gate, width) {
            // GHDL folds `a = 'X'` into a `'Z'` at the operator.
            let operator = self.source.get_text_from(gate.line, gate.column);
            if digits == [Digit::Floating] && operator.is_some_and(|text| text.starts_with('=')) {
                return Ok([Bit::ZERO][..].into());
            }
            return Ok(self.create_constant(&digits));
        }
        if is_mux(gate.type_name) {
            return self.evaluate_mux(id, situation);
        }
        let mut inputs = Vec::new();
        for index in 0..gate.inputs.len() {
            inputs.push(self.evaluate_net(gate.get_input(index)?, situation)?);
        }
        self.set_line(gate);
        match (gate.type_name, &inputs[..]) {
            (type_name, _) if is_concatenation(type_name) => Ok(inputs
                .iter()
                .rev()
                .flat_map(|bits| bits.iter().copied())
                .collect()),
            ("$extract", [input]) => {
                let offset = gate.get_parameter(0)? as usize;
                let bits = input.get(offset..offset + width);
                Ok(bits
                    .ok_or_else(|| FormatError::new("an index is out of range"))?
                    .into())
            }
            ("$utrunc" | "$strunc" | "$uextend", [input]) => Ok(resized(input, width, Unsigned)),
            ("$sextend", [input]) => Ok(resized(input, width, Signed)),
            ("$inout" | "$iinout", _) => {
                Err(FormatError::new("a port is `inout`, and must be in or out"))
            }
            ("$posedge" | "$negedge", _) => Err(FormatError::new(
                "a clock edge may only be a condition, or a term of its `and`",
            )),
            (type_name, [a, b])
                if let Some((comparison, signedness)) = get_comparison(type_name) =>
            {
                let holds = self.compare_words(gate, comparison, a, b, signedness)?;
                if type_name.ends_with("min") || type_name.ends_with("max") {
                    return Ok(self.words().choose(holds, a, b));
                }
                Ok([holds][..].into())
            }
            _ => {
                self.check_driven(inputs.iter().flat_map(|bits| bits.iter()))?;
                self.evaluate_operator(gate.type_name, &inputs, width)
            }
        }
    }

    fn create_constant(&mut self, digits: &[Digit]) -> Signal {
        let unknown_count = digits
            .iter()
            .filter(|digit| **digit == Digit::Unknown)
            .count();
        let mut unknown_bits = match unknown_count {
            0 => Signal::new(),
            _ => self.circuit.create_dont_care(unknown_count),
        };
        self.unknown_bits.extend(&unknown_bits);
        let create_bit = |digit: &Digit| match digit {
            Digit::Known(value) => Bit::from_bool(*value),
            Digit::Unknown => unknown_bits.pop().expect("one bit for each unknown digit"),
            Digit::Floating => self.create_floating_bit(Bit::ZERO, Bit::ZERO),
        };
        digits.iter().map(create_bit).collect()
    }

    fn create_floating_bit(&mut self, enable: Bit, data: Bit) -> Bit {
        let wire = self.circuit.create_wire();
        self.floating_bits
            .insert(wire, ThreeStateValue { enable, data });
        wire
    }

    /// `control ? then : otherwise`, either of which may be `'Z'`.
    fn choose_three_state(&mut self, control: Control, then: Bit, otherwise: Bit) -> Bit {
        let [then, otherwise] = [then, otherwise].map(|data| {
            let driven = ThreeStateValue {
                enable: Bit::ONE,
                data,
            };
            self.floating_bits.get(&data).copied().unwrap_or(driven)
        });
        let enable = self.choose_control_bit(control, then.enable, otherwise.enable);
        let data = match (then.enable, otherwise.enable) {
            (Bit::ZERO, _) => otherwise.data,
            (_, Bit::ZERO) => then.data,
            _ => self.choose_control_bit(control, then.data, otherwise.data),
        };
        if enable == Bit::ONE {
            data
        } else {
            self.create_floating_bit(enable, data)
        }
    }

    /// The value of each bit of `net`, which is `None` unless the bit is a constant 0 or 1.
    pub fn get_constant_values(&mut self, net: Net) -> Result<Vec<Option<bool>>> {
        let (_, gate) = self.get_driver(net)?;
        Ok(match get_digits(gate, net.width) {
            Some(digits) => (digits.into_iter())
                .map(|digit| {
                    if let Digit::Known(value) = digit {
                        Some(value)
                    } else {
                        None
                    }
                })
                .collect(),
            None => self
                .evaluate_net(net, STEADY)?
                .iter()
                .map(|bit| bit.as_constant())
                .collect(),
        })
    }

    pub fn check_driven<'b>(&self, mut bits: impl Iterator<Item = &'b Bit>) -> Result<()> {
        if !self.floating_bits.is_empty() && bits.any(|bit| self.floating_bits.contains_key(bit)) {
            return Err(FormatError::new(
                "a `Z` may only be assigned, and neither stored nor computed with",
            ));
        }
        Ok(())
    }

    fn evaluate_operator(
        &mut self,
        type_name: &str,
        inputs: &[Bits],
        width: usize,
    ) -> Result<Signal> {
        if let ("$not", [input]) = (type_name, inputs)
            && width == 1
        {
            return Ok(
                [self.create_active_bit(invert_control(self.to_control(input[0])))][..].into(),
            );
        }
        if let ("$and", [a, b]) = (type_name, inputs)
            && width == 1
            && let Some(position) = [a[0], b[0]].iter().position(|bit| *bit == Bit::ONE)
        {
            return Ok(inputs[1 - position][..].into());
        }
        let mut words = self.words();
        let mut reduce = |gate, input: &[Bit]| Signal::from_elem(words.reduce(gate, input), 1);
        Ok(match (type_name, inputs) {
            ("$red_or", [input]) => reduce(ir::Gate::Or, input),
            ("$red_and", [input]) => reduce(ir::Gate::And, input),
            ("$red_xor", [input]) => reduce(ir::Gate::Xor, input),
            ("$not", [input]) => words.gate(ir::Gate::Not, &[input]),
            ("$neg", [input]) => words.negate(input),
            ("$abs", [input]) => words.negate_if(input[input.len() - 1], input),
            ("$lsl", [input, amount]) => words.shift(ShiftKind::Left, input, amount),
            ("$lsr", [input, amount]) => words.shift(ShiftKind::Right, input, amount),
            ("$asr", [input, amount]) => words.shift(ShiftKind::RightSigned, input, amount),
            ("$rol" | "$ror", [input, amount]) => {
                self.rotate_word(input, amount, type_name == "$rol")
            }
            (_, [a, b]) if let Some((operator, signedness)) = get_arithmetic(type_name) => {
                let operand_width = width.max(a.len()).max(b.len());
                let [a, b] = [a, b].map(|operand| resized(operand, operand_width, signedness));
                let result = match type_name {
                    "$smod" => words.create_signed_modulo(&a, &b),
                    _ => words.arithmetic(operator, &a, &b, signedness),
                };
                result[..width].into()
            }
            _ => {
                return Err(FormatError::new(format!(
                    "GHDL's gate `{type_name}` is not supported"
                )));
            }
        })
    }

    /// One multiplexer for each bit of the unsigned `amount`, so that any width is handled without a division.
    fn rotate_word(&mut self, input: &[Bit], amount: &[Bit], is_left: bool) -> Signal {
        let mut result = Signal::from(input);
        let mut distance = 1 % input.len();
        for bit in amount {
            let mut rotated = result.clone();
            if is_left {
                rotated.rotate_right(distance);
            } else {
                rotated.rotate_left(distance);
            }
            if distance > 0 {
                result = self.words().choose(*bit, &rotated, &result);
            }
            distance = 2 * distance % input.len();
        }
        result
    }

    /// A signal is all 0 and 1, so it equals no literal that is not. GHDL builds `?=` as `=`, so only the source tells
    /// that such a digit matches anything.
    fn compare_words(
        &mut self,
        gate: &Gate,
        comparison: Comparison,
        a: &[Bit],
        b: &[Bit],
        signedness: Signedness,
    ) -> Result<Bit> {
        let is_metalogical =
            |bit: &Bit| self.unknown_bits.contains(bit) || self.floating_bits.contains_key(bit);
        if !a.iter().chain(b).any(is_metalogical) {
            return Ok(self.words().compare(comparison, a, b, signedness));
        }
        if !matches!(comparison, Comparison::Equal | Comparison::Unequal) {
            return Err(FormatError::new(
                "an ordering of values other than 0 and 1 is not supported",
            ));
        }
        let operator = self
            .source
            .get_text_from(gate.line, gate.column)
            .unwrap_or_default();
        if !operator.starts_with('?') {
            return Ok(Bit::from_bool(comparison == Comparison::Unequal));
        }
        let pairs = a.iter().copied().zip(b.iter().copied());
        let (a, b): (Signal, Signal) = pairs
            .filter(|(a, b)| !is_metalogical(a) && !is_metalogical(b))
            .unzip();
        Ok(self.words().compare(comparison, &a, &b, signedness))
    }

    /// The control that is active when `bit` is 1, on the input of its inverter if it has one.
    pub fn to_control(&self, bit: Bit) -> Control {
        match self.inverted_bits.get(&bit) {
            Some(input) => (*input, Level::Low),
            None => (bit, Level::High),
        }
    }

    /// The bit that is 1 while `control` is active.
    pub fn create_active_bit(&mut self, control: Control) -> Bit {
        self.choose_control_bit(control, Bit::ONE, Bit::ZERO)
    }

    /// `control ? then : otherwise`, simplified and shared.
    pub fn choose_control_bit(&mut self, control: Control, then: Bit, otherwise: Bit) -> Bit {
        let (select, level) = control;
        let [high, low] = if level == Level::High {
            [then, otherwise]
        } else {
            [otherwise, then]
        };
        let cofactor = |bit: Bit, value: bool| match self.to_control(bit) {
            (input, level) if input == select => Bit::from_bool(value == (level == Level::High)),
            _ => bit,
        };
        let [high, low] = [cofactor(high, true), cofactor(low, false)];
        if let Some(value) = select.as_constant() {
            return if value { high } else { low };
        }
        let cache_key = ((select, Level::High), high, low);
        if let Some(bit) = self.control_logic.get(&cache_key) {
            return *bit;
        }
        let mut words = self.words();
        let bit = match (high, low) {
            _ if high == low => high,
            (Bit::ONE, Bit::ZERO) => select,
            (Bit::ZERO, Bit::ONE) => {
                let inverse = words.not(select);
                self.inverted_bits.insert(inverse, select);
                inverse
            }
            (Bit::ONE, _) => words.gate(ir::Gate::Or, &[&[select], &[low]])[0],
            (_, Bit::ZERO) => words.gate(ir::Gate::And, &[&[select], &[high]])[0],
            _ => words.choose(select, &[high], &[low])[0],
        };
        self.control_logic.insert(cache_key, bit);
        bit
    }

    pub fn conjoin_controls(&mut self, first: Control, second: Control) -> Control {
        let second = self.create_active_bit(second);
        let bit = self.choose_control_bit(first, second, Bit::ZERO);
        self.to_control(bit)
    }

    fn evaluate_mux(&mut self, id: GateId, situation: SituationId) -> Result<Signal> {
        let gate = &self.module.gates[id];
        if gate.type_name == "$mux4" {
            let select = self.evaluate_net(gate.get_input(0)?, situation)?;
            let mut inputs = Vec::new();
            for index in 1..=4 {
                inputs.push(self.evaluate_net(gate.get_input(index)?, situation)?);
            }
            self.set_line(gate);
            let [low_select, high_select] = [select[0], select[1]].map(|bit| self.to_control(bit));
            let low = self.choose_words(low_select, &inputs[1], &inputs[0]);
            let high = self.choose_words(low_select, &inputs[3], &inputs[2]);
            return Ok(self.choose_words(high_select, &high, &low));
        }
        let Selection { arms, default } = self.get_selection(id, situation)?;
        let mut result = Signal::from(&self.evaluate_net(default, situation)?[..]);
        for (condition, net) in arms.into_iter().rev() {
            let value = self.evaluate_net(net, situation)?;
            self.set_line(gate);
            result = self.choose_words(condition, &value, &result);
        }
        Ok(result)
    }

    /// [`Self::get_selection`] between clock edges, which is needed for each bit.
    pub fn get_steady_selection(&mut self, id: GateId) -> Result<Rc<Selection>> {
        if let Some(selection) = self.steady_selections.get(&id) {
            return Ok(selection.clone());
        }
        let selection = Rc::new(self.get_selection(id, STEADY)?);
        self.steady_selections.insert(id, selection.clone());
        Ok(selection)
    }

    /// The alternatives of the multiplexer `id` that are possible in `situation`.
    fn get_selection(&mut self, id: GateId, situation: SituationId) -> Result<Selection> {
        let gate = &self.module.gates[id];
        let select = gate.get_input(0)?;
        let mut default = gate.get_input(1)?;
        let mut conditions = Vec::new();
        if gate.type_name == "$mux2"
            && let Some((edge, terms)) = self.split_edge(select)?
        {
            if self.get_situation(situation).edge != Some(edge) {
                self.read_edge_muxes.insert(id);
                return Ok(Selection {
                    arms: Vec::new(),
                    default,
                });
            }
            let mut condition = (Bit::ONE, Level::High);
            for term in terms {
                let bit = self.evaluate_net(term, situation)?[0];
                condition = self.conjoin_controls(condition, self.to_control(bit));
            }
            conditions.push(condition);
        } else {
            let bits = self.evaluate_net(select, situation)?;
            conditions.extend(bits.iter().map(|bit| self.to_control(*bit)));
        }
        if let ("$mux4", &[low, high]) = (gate.type_name, &conditions[..]) {
            let terms = [
                (invert_control(high), low),
                (high, invert_control(low)),
                (high, low),
            ];
            conditions = terms
                .map(|(first, second)| self.conjoin_controls(first, second))
                .into();
        }
        if conditions.len() + 2 != gate.inputs.len() {
            return Err(create_version_error(gate.type_name));
        }

        let mut arms = Vec::new();
        for (index, condition) in conditions.into_iter().enumerate() {
            let net = gate.get_input(index + 2)?;
            let inactive_controls = &self.get_situation(situation).inactive_controls;
            let constant = condition
                .0
                .as_constant()
                .map(|value| value == (condition.1 == Level::High));
            if constant == Some(true) || inactive_controls.contains(&invert_control(condition)) {
                return Ok(Selection {
                    arms: Vec::new(),
                    default: net,
                });
            }
            if constant.is_none() && !inactive_controls.contains(&condition) {
                arms.push((condition, net));
            }
        }
        if gate.type_name == "$pmux"
            && self.covers_subject(select)?
            && let Some((_, net)) = arms.pop()
        {
            default = net;
        }
        Ok(Selection { arms, default })
    }

    /// Whether the bits of `select` compare one subject with each of its values, so that `others` never applies.
    fn covers_subject(&mut self, select: Net) -> Result<bool> {
        let mut subject = None;
        let mut values = FxHashSet::default();
        let mut pending = vec![select];
        while let Some(net) = pending.pop() {
            let (_, gate) = self.get_driver(net)?;
            if gate.type_name == "$or" || is_concatenation(gate.type_name) {
                pending.extend(gate.inputs.iter().filter_map(|pin| pin.net));
            } else if gate.type_name == "$eq" {
                let [compared, constant] = [gate.get_input(0)?, gate.get_input(1)?];
                let choice = self.get_constant_values(constant)?;
                if *subject.get_or_insert(compared) == compared && !choice.contains(&None) {
                    values.insert(choice);
                }
            }
        }
        let width = subject
            .map(|net| net.width)
            .filter(|width| *width <= MAX_COUNTED_SUBJECT_WIDTH);
        Ok(width.is_some_and(|width| values.len() == 1 << width))
    }

    /// `control ? then : otherwise`. Where `then` is itself a conditional update of the stored bits `otherwise`, as in
    /// the write to a row of a memory, the two conditions are joined into one enable.
    fn choose_words(&mut self, control: Control, then: &[Bit], otherwise: &[Bit]) -> Signal {
        if self.check_driven(then.iter().chain(otherwise)).is_err() {
            let pairs = then.iter().zip(otherwise);
            return pairs
                .map(|(then, otherwise)| self.choose_three_state(control, *then, *otherwise))
                .collect();
        }
        let get_inner_update = |position: usize| {
            let (inner_control, stored, value) = *self.conditional_updates.get(&then[position])?;
            (stored == otherwise[position]).then_some((inner_control, value))
        };
        let updates = (0..then.len()).map(get_inner_update).collect_vec();
        let get_inner_control =
            |update: &Option<(Control, Bit)>| update.map(|(control, _)| control);
        let mut result = Signal::new();
        for run in updates.chunk_by(|a, b| get_inner_control(a) == get_inner_control(b)) {
            let positions = result.len()..result.len() + run.len();
            let stored = &otherwise[positions.clone()];
            let (condition, values) = match get_inner_control(&run[0]) {
                Some(inner_control) => {
                    let values = run.iter().flatten().map(|(_, value)| *value).collect();
                    (self.conjoin_controls(control, inner_control), values)
                }
                None => (control, Signal::from(&then[positions])),
            };
            let bits = match condition {
                _ if values[..] == *stored => values.clone(),
                _ if values[..] == [Bit::ONE] && stored == [Bit::ZERO] => {
                    [self.create_active_bit(condition)][..].into()
                }
                (select, Level::High) => self.words().choose(select, &values, stored),
                (select, Level::Low) => self.words().choose(select, stored, &values),
            };
            for ((bit, stored), value) in bits.iter().zip(stored).zip(values) {
                if self.stored_bits.contains(stored) && ![*stored, value].contains(bit) {
                    self.conditional_updates
                        .insert(*bit, (condition, *stored, value));
                }
            }
            result.extend(bits);
        }
        result
    }
}
