//! The one spelling in blocks of the operators that Verilog, VHDL and Yosys share.
//!
//! `a > b` is `Less(b, a)`; `<=`, `>=` and `!=` invert a `Less` or an `Equal`; a signed comparison inverts the sign
//! bits; and what only moves bits is wiring. Operators on constants are computed, so parameters need no other evaluator.

pub(crate) mod narrow;
pub(crate) mod process;
pub(crate) mod trim;
mod values;

pub use narrow::narrowed;
pub use process::Control;
pub use trim::add_block;
pub use values::{constant, integer, resized};

use crate::ir::{
    Bit, BlockType, CircuitBuilder, Gate, IndexRange, MAX_GATES, ShiftKind, Signal, Signedness,
    WordOperator,
};

/// An operator whose result is as wide as its operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Has the sign of the dividend.
    Remainder,
    Bitwise(Gate),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// Adds operators to a builder. The operands of each have one width, unless it says otherwise.
pub struct Words<'a>(pub &'a mut CircuitBuilder);

impl Words<'_> {
    fn operate(&mut self, operator: WordOperator, inputs: &[&[Bit]]) -> Signal {
        add_block(
            self.0,
            &BlockType::Word {
                operator,
                width: inputs[0].len(),
            },
            inputs,
            inputs[0].len(),
        )
    }

    pub fn gate(&mut self, gate: Gate, inputs: &[&[Bit]]) -> Signal {
        let width = inputs[0].len();
        add_block(
            self.0,
            &BlockType::Gate {
                gate,
                inputs: inputs.len(),
                width,
            },
            inputs,
            width,
        )
    }

    pub fn not(&mut self, bit: Bit) -> Bit {
        self.gate(Gate::Not, &[&[bit]])[0]
    }

    pub fn negate(&mut self, a: &[Bit]) -> Signal {
        self.operate(WordOperator::Subtract, &[&constant(0, a.len()), a])
    }

    /// `condition ? then : otherwise`
    pub fn choose(&mut self, condition: Bit, then: &[Bit], otherwise: &[Bit]) -> Signal {
        self.operate(WordOperator::Mux, &[otherwise, then, &[condition]])
    }

    /// The gate across all bits of a word.
    pub fn reduce(&mut self, gate: Gate, a: &[Bit]) -> Bit {
        let operator = match gate {
            Gate::And | Gate::Nand => WordOperator::All,
            Gate::Xor | Gate::Xnor => WordOperator::Parity,
            _ => WordOperator::Any,
        };
        let bit = self.operate(operator, &[a])[0];
        if gate.is_inverting() {
            self.not(bit)
        } else {
            bit
        }
    }

    pub fn arithmetic(
        &mut self,
        operator: Arithmetic,
        a: &[Bit],
        b: &[Bit],
        signedness: Signedness,
    ) -> Signal {
        let width = a.len();
        match operator {
            Arithmetic::Add => self.operate(WordOperator::Add, &[a, b]),
            Arithmetic::Subtract => self.operate(WordOperator::Subtract, &[a, b]),
            Arithmetic::Multiply => add_block(
                self.0,
                &BlockType::Multiply {
                    a: width,
                    b: width,
                    width,
                    signedness,
                },
                &[a, b],
                width,
            ),
            Arithmetic::Divide => self.divide(WordOperator::Divide, a, b, signedness),
            Arithmetic::Remainder => self.divide(WordOperator::Remainder, a, b, signedness),
            Arithmetic::Bitwise(gate) => self.gate(gate, &[a, b]),
        }
    }

    fn divide(
        &mut self,
        operator: WordOperator,
        a: &[Bit],
        b: &[Bit],
        signedness: Signedness,
    ) -> Signal {
        let (Signedness::Signed, Some(&a_sign), Some(&b_sign)) = (signedness, a.last(), b.last())
        else {
            return self.operate(operator, &[a, b]);
        };
        let width = trim::signed_length(a).max(trim::signed_length(b));
        let magnitudes = [
            self.negate_if(a_sign, &a[..width]),
            self.negate_if(b_sign, &b[..width]),
        ];
        let magnitude = self.operate(operator, &[&magnitudes[0], &magnitudes[1]]);
        let sign = if operator == WordOperator::Divide {
            self.gate(Gate::Xor, &[&[a_sign], &[b_sign]])[0]
        } else {
            a_sign
        };
        self.negate_if(sign, &resized(&magnitude, a.len(), Signedness::Unsigned))
    }

    /// The remainder of the signed `a` by `b` that has the sign of `b`.
    pub fn create_signed_modulo(&mut self, a: &[Bit], b: &[Bit]) -> Signal {
        let remainder = self.arithmetic(Arithmetic::Remainder, a, b, Signedness::Signed);
        let signs_differ = self.gate(Gate::Xor, &[&a[a.len() - 1..], &b[b.len() - 1..]]);
        let is_nonzero = self.reduce(Gate::Or, &remainder);
        let needs_correction = self.gate(Gate::And, &[&signs_differ, &[is_nonzero]])[0];
        let corrected = self.arithmetic(Arithmetic::Add, &remainder, b, Signedness::Signed);
        self.choose(needs_correction, &corrected, &remainder)
    }

    pub fn negate_if(&mut self, condition: Bit, a: &[Bit]) -> Signal {
        if condition == Bit::ZERO {
            return a.into();
        }
        let negated = self.negate(a);
        self.choose(condition, &negated, a)
    }

    /// `base` to an unsigned power of any width. One of the two must be a constant, and only 2 may be such a base.
    pub fn power(
        &mut self,
        base: &[Bit],
        exponent: &[Bit],
        signedness: Signedness,
    ) -> Option<Signal> {
        let mut power = constant(1, base.len());
        if integer(base, Signedness::Unsigned) == Some(2) {
            return Some(self.shift(ShiftKind::Left, &power, exponent));
        }
        let exponent =
            integer(exponent, Signedness::Unsigned).filter(|it| (*it as u64) < MAX_GATES)?;
        for position in (0..i64::BITS - exponent.leading_zeros()).rev() {
            power = self.arithmetic(Arithmetic::Multiply, &power, &power, signedness);
            if exponent >> position & 1 == 1 {
                power = self.arithmetic(Arithmetic::Multiply, &power, base, signedness);
            }
        }
        Some(power)
    }

    /// Verilog's `**` (IEEE 1800, table 11-4), at the width of `base`. The exponent may have any width.
    pub fn create_power(
        &mut self,
        (base, base_signedness): (&[Bit], Signedness),
        (exponent, exponent_signedness): (&[Bit], Signedness),
    ) -> Signal {
        let (is_negative, magnitude) = match exponent.split_last() {
            Some((sign, rest)) if exponent_signedness == Signedness::Signed => (*sign, rest),
            _ => (Bit::ZERO, exponent),
        };
        let power = self.create_natural_power(base, magnitude, base_signedness);
        if is_negative == Bit::ZERO {
            return power;
        }
        // The reciprocal is 0, unless the base is 1 or -1, whose powers depend only on the exponent's lowest bit. Verilog
        // gives x for a base of 0.
        let mut is_base_equal = |value| {
            self.compare(
                Comparison::Equal,
                base,
                &constant(value, base.len()),
                Signedness::Unsigned,
            )
        };
        let mut units = vec![is_base_equal(1)];
        if base_signedness == Signedness::Signed {
            units.push(is_base_equal(-1));
        }
        let is_unit = self.reduce(Gate::Or, &units);
        let unit_power = self.choose(exponent[0], base, &constant(1, base.len()));
        let reciprocal = self.choose(is_unit, &unit_power, &constant(0, base.len()));
        self.choose(is_negative, &reciprocal, &power)
    }

    /// Squares and multiplies. Stops early if the circuit becomes too large, which the caller's size check reports.
    fn create_natural_power(
        &mut self,
        base: &[Bit],
        exponent: &[Bit],
        signedness: Signedness,
    ) -> Signal {
        if let Some(power) = self.power(base, exponent, signedness) {
            return power;
        }
        let mut power = constant(1, base.len());
        for bit in exponent.iter().rev() {
            if self.0.check_size().is_err() {
                break;
            }
            power = self.arithmetic(Arithmetic::Multiply, &power, &power, signedness);
            let product = self.arithmetic(Arithmetic::Multiply, &power, base, signedness);
            power = self.choose(*bit, &product, &power);
        }
        power
    }

    /// The operands may differ in width.
    pub fn compare(
        &mut self,
        comparison: Comparison,
        a: &[Bit],
        b: &[Bit],
        signedness: Signedness,
    ) -> Bit {
        let is_signed = signedness == Signedness::Signed;
        let length = |word: &[Bit]| {
            if is_signed {
                trim::signed_length(word)
            } else {
                word.len()
            }
        };
        let width = length(a).max(length(b)).max(1);
        let [mut a, mut b] = [a, b].map(|word| resized(word, width, signedness));
        if is_signed && !matches!(comparison, Comparison::Equal | Comparison::Unequal) {
            [&mut a, &mut b]
                .into_iter()
                .for_each(|word| word[width - 1] = self.not(word[width - 1]));
        }
        let bit = match comparison {
            Comparison::Equal | Comparison::Unequal => {
                self.operate(WordOperator::Equal, &[&a, &b])[0]
            }
            Comparison::Less | Comparison::AtLeast => {
                self.operate(WordOperator::Less, &[&a, &b])[0]
            }
            Comparison::Greater | Comparison::AtMost => {
                self.operate(WordOperator::Less, &[&b, &a])[0]
            }
        };
        let inverts = matches!(
            comparison,
            Comparison::Unequal | Comparison::AtLeast | Comparison::AtMost
        );
        if inverts { self.not(bit) } else { bit }
    }

    /// The amount is unsigned, and of any width.
    pub fn shift(&mut self, shift: ShiftKind, a: &[Bit], amount: &[Bit]) -> Signal {
        add_block(
            self.0,
            &BlockType::Shift {
                shift,
                width: a.len(),
                amount: amount.len(),
            },
            &[a, amount],
            a.len(),
        )
    }

    /// The `width` bits of a bus, of which the least significant has the declared index `base + offset`.
    pub fn select(
        &mut self,
        bus: &[Bit],
        range: IndexRange,
        base: (&[Bit], Signedness),
        offset: i64,
        width: usize,
    ) -> Signal {
        let wide = base.0.len().max(32) + 2;
        let (index, origin) = (
            resized(base.0, wide, base.1),
            constant(i64::from(range.right) - offset, wide),
        );
        let [from, less] = if range.left >= range.right {
            [&index, &origin]
        } else {
            [&origin, &index]
        };
        let position = self.operate(WordOperator::Subtract, &[from, less]);
        self.window(bus, &position, Signedness::Signed, width)
    }

    /// The `width` bits of `a` from `offset` up. Those outside `a` are 0.
    pub fn window(
        &mut self,
        a: &[Bit],
        offset: &[Bit],
        signedness: Signedness,
        width: usize,
    ) -> Signal {
        let sign = offset
            .last()
            .copied()
            .filter(|sign| signedness == Signedness::Signed && *sign != Bit::ZERO);
        let padded = resized(a, a.len().max(width), Signedness::Unsigned);
        let Some(sign) = sign else {
            return self.shift(ShiftKind::Right, &padded, offset)[..width].into();
        };
        let (down, distance) = (
            self.shift(ShiftKind::Right, &padded, offset),
            self.negate(offset),
        );
        let up = self.shift(ShiftKind::Left, &padded[..width], &distance);
        self.choose(sign, &up, &down[..width])
    }
}
