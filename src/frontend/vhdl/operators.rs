//! The operators and functions of `std_logic_1164` and `numeric_std`.

use vhdl_lang::ast::{Expression, Literal, Operator};

use super::declarations::get_sort;
use super::error::{Result, fail_as_doubtful, unsupported};
use super::evaluate::check_width;
use super::scope::{INTEGER_WIDTH, Overloads, Scope, Sort, Value};
use crate::formats::words::trim::signed_length;
use crate::formats::words::{Arithmetic, Comparison, integer, resized};
use crate::ir::{Bit, Gate, ShiftKind, Signal, Signedness};

fn gate(operator: Operator) -> Option<Gate> {
    Some(match operator {
        Operator::And => Gate::And,
        Operator::Nand => Gate::Nand,
        Operator::Or => Gate::Or,
        Operator::Nor => Gate::Nor,
        Operator::Xor => Gate::Xor,
        Operator::Xnor => Gate::Xnor,
        _ => return None,
    })
}

fn comparison(operator: Operator) -> Option<Comparison> {
    Some(match operator {
        Operator::EQ => Comparison::Equal,
        Operator::NE => Comparison::Unequal,
        Operator::LT => Comparison::Less,
        Operator::LTE => Comparison::AtMost,
        Operator::GT => Comparison::Greater,
        Operator::GTE => Comparison::AtLeast,
        _ => return None,
    })
}

/// The sort of what an operator makes of two values. A literal takes that of its neighbor.
fn common_sort(a: &Value, b: &Value) -> Sort {
    let sorts = [Sort::Signed, Sort::Unsigned, Sort::Vector, Sort::Integer];
    sorts
        .into_iter()
        .find(|sort| [a.sort, b.sort].contains(sort))
        .unwrap_or(Sort::Bit)
}

impl Value {
    /// A constant that is used as a width.
    pub fn width(&self) -> Result<usize> {
        if self.sort != Sort::Integer {
            return unsupported("a vector that gives a width");
        }
        let width = usize::try_from(self.constant()?).unwrap_or(0);
        check_width(width)?;
        Ok(width)
    }

    fn taken_as(self, sort: Sort) -> Self {
        if self.sort == Sort::Vector {
            Self { sort, ..self }
        } else {
            self
        }
    }
}

/// Whether `expression` is a literal with `'H'` or `'L'`, which the predefined `=` tells from `'1'` and `'0'`.
pub fn is_weak_literal(expression: &Expression) -> bool {
    let is_weak = |character: &u8| b"HL".contains(character);
    match expression {
        Expression::Literal(Literal::Character(character)) => is_weak(character),
        Expression::Literal(Literal::String(text)) => text.bytes.iter().any(is_weak),
        Expression::Literal(Literal::BitString(text)) => text.value.bytes.iter().any(is_weak),
        _ => false,
    }
}

/// The result of comparing a signal, which is all 0 and 1, with a literal that is not.
fn compare_with_unknown(comparison: Comparison, sort: Sort) -> Result<Bit> {
    match (comparison, sort) {
        (Comparison::Unequal, _) => Ok(Bit::ONE),
        (Comparison::Equal, _) | (_, Sort::Unsigned | Sort::Signed) => Ok(Bit::ZERO),
        _ => unsupported("an ordering of values other than 0 and 1"),
    }
}

/// Computes an operator on constant integers, which may need more than [`INTEGER_WIDTH`] bits. `None` on an overflow or
/// a division by zero.
fn fold_integers(operator: Operator, a: i64, b: i64) -> Option<i64> {
    match operator {
        Operator::Plus => a.checked_add(b),
        Operator::Minus => a.checked_sub(b),
        Operator::Times => a.checked_mul(b),
        Operator::Div => a.checked_div(b),
        Operator::Rem => a.checked_rem(b),
        Operator::Mod => a.checked_rem(b)?.checked_add(b)?.checked_rem(b),
        Operator::Pow => a.checked_pow(b.try_into().ok()?),
        _ => None,
    }
}

/// The `RESIZE` of `numeric_std`, in which a signed value keeps its sign whatever else is cut off.
fn resize_number(bits: &[Bit], width: usize, signedness: Signedness) -> Signal {
    let mut result = resized(bits, width, signedness);
    if signedness == Signedness::Signed {
        result[width - 1] = bits[bits.len() - 1];
    }
    result
}

impl Scope<'_> {
    /// Fails unless the arithmetic and relational operators on `sort` are the standard ones.
    fn check_overloads(&self, operator: impl std::fmt::Display, sort: Sort) -> Result<()> {
        let is_overloaded = match sort {
            Sort::Bit | Sort::Integer => false,
            Sort::Vector => self.overloads >= Overloads::PlainVectors,
            Sort::Unsigned | Sort::Signed => self.overloads == Overloads::Unknown,
        };
        if is_overloaded {
            return unsupported(format_args!(
                "`{operator}` of a package other than numeric_std"
            ));
        }
        Ok(())
    }

    pub fn unary(&mut self, operator: Operator, operand: Value) -> Result<Value> {
        if matches!(operator, Operator::Minus | Operator::Abs) {
            self.check_overloads(operator, operand.sort)?;
            if operand.sort == Sort::Integer
                && let Some(value) = integer(&operand.bits, Signedness::Signed)
            {
                let is_negated = operator == Operator::Minus || value < 0;
                return Ok(Value::integer(if is_negated {
                    value.saturating_neg()
                } else {
                    value
                }));
            }
        }
        let Value { bits, sort } = operand;
        let bits = match operator {
            Operator::Not => self.words().gate(Gate::Not, &[&bits]),
            Operator::Plus | Operator::QueQue => bits,
            Operator::Minus => self.words().negate(&bits),
            Operator::Abs => self.words().negate_if(bits[bits.len() - 1], &bits),
            _ if let Some(gate) = gate(operator) => {
                return Ok(Value::bit(self.words().reduce(gate, &bits)));
            }
            _ => return unsupported(format_args!("`{operator}`")),
        };
        Ok(Value { bits, sort })
    }

    pub fn binary(
        &mut self,
        operator: Operator,
        left: &Expression,
        right: &Expression,
    ) -> Result<Value> {
        if operator == Operator::Concat && self.is_null_aggregate(left)? {
            let value = self.value(right, None)?;
            let sort = if value.sort == Sort::Bit {
                Sort::Vector
            } else {
                value.sort
            };
            return Ok(Value { sort, ..value });
        }
        let a = self.value(left, None)?;
        let width = (operator != Operator::Concat).then_some(a.bits.len());
        let b = self.evaluate_operand(right, width)?;
        self.builder.check_size()?;
        let sort = common_sort(&a, &b);
        let bits = match operator {
            Operator::Concat => {
                check_width(a.bits.len() + b.bits.len())?;
                return Ok(Value {
                    bits: [b.bits, a.bits].concat().into(),
                    sort: if sort == Sort::Bit {
                        Sort::Vector
                    } else {
                        sort
                    },
                });
            }
            Operator::SLL | Operator::SRL | Operator::ROL | Operator::ROR => {
                return self.shift(operator, ShiftKind::Right, a, &b);
            }
            _ if let Some(comparison) = comparison(operator) => {
                let is_numeric = matches!(sort, Sort::Unsigned | Sort::Signed);
                if !is_numeric && (is_weak_literal(left) || is_weak_literal(right)) {
                    self.check_overloads(operator, sort)?;
                    return compare_with_unknown(comparison, sort).map(Value::bit);
                }
                return self.compare(comparison, a, b).map(Value::bit);
            }
            _ if let Some(gate) = gate(operator) => {
                let width = a.bits.len().max(b.bits.len());
                let spread = |it: &Value| {
                    if it.sort == Sort::Bit {
                        Ok(Signal::from_elem(it.bits[0], width))
                    } else {
                        it.fitted(width)
                    }
                };
                self.words().gate(gate, &[&spread(&a)?, &spread(&b)?])
            }
            Operator::SLA
            | Operator::SRA
            | Operator::QueEQ
            | Operator::QueNE
            | Operator::QueLT
            | Operator::QueLTE
            | Operator::QueGT
            | Operator::QueGTE => return unsupported(format_args!("`{operator}`")),
            _ if let Err(error) = self.check_overloads(operator, sort) => return Err(error),
            _ if sort == Sort::Integer
                && let Some(a) = integer(&a.bits, Signedness::Signed)
                && let Some(b) = integer(&b.bits, Signedness::Signed) =>
            {
                return match fold_integers(operator, a, b) {
                    Some(value) => Ok(Value::integer(value)),
                    None => fail_as_doubtful(format!("`{a} {operator} {b}` has no integer value")),
                };
            }
            _ if sort == Sort::Vector => {
                return fail_as_doubtful(format!(
                    "`{operator}` needs `unsigned` or `signed` operands"
                ));
            }
            _ => self.arithmetic(operator, a.taken_as(sort), b.taken_as(sort), sort)?,
        };
        Ok(Value { bits, sort })
    }

    /// Whether each bit of `value` is a constant or the don't-care of a literal.
    pub fn is_static(&self, value: &Value) -> bool {
        let is_literal = |bit: &Bit| bit.as_constant().is_some() || self.unknown_bits.contains(bit);
        value.bits.iter().all(is_literal)
    }

    pub fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Result<Bit> {
        let sort = common_sort(&a, &b);
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::Unequal);
        let has_one_type = [a.sort, b.sort]
            .iter()
            .all(|own| *own == sort || *own == Sort::Vector);
        let has_one_length = has_one_type && a.bits.len() == b.bits.len();
        // Every package agrees on the equality of vectors of one type and length.
        if !(is_equality && has_one_length) {
            self.check_overloads(if is_equality { "=" } else { "<" }, sort)?;
        }
        if sort == Sort::Vector && !has_one_length {
            return unsupported("a comparison of plain vectors of different lengths");
        }
        if a.bits
            .iter()
            .chain(&b.bits)
            .any(|bit| self.unknown_bits.contains(bit))
        {
            if [&a, &b].iter().all(|value| self.is_static(value)) {
                return unsupported("a comparison of constants that are not all 0 and 1");
            }
            return compare_with_unknown(comparison, sort);
        }
        if let (Sort::Bit, Comparison::Equal | Comparison::Unequal, Some(level)) =
            (sort, comparison, b.bits[0].as_constant())
        {
            return Ok(if level == (comparison == Comparison::Equal) {
                a.bits[0]
            } else {
                self.words().not(a.bits[0])
            });
        }
        let width = a.bits.len().max(b.bits.len()) + 1;
        let [a, b] = [a, b].map(|value| value.taken_as(sort).resized(width));
        Ok(self.words().compare(comparison, &a, &b, Signedness::Signed))
    }

    fn arithmetic(&mut self, operator: Operator, a: Value, b: Value, sort: Sort) -> Result<Signal> {
        // An integer takes the width of a vector beside it.
        let own = |it: &Value, other: &Value| {
            if it.sort == Sort::Integer && sort != Sort::Integer {
                other.bits.len()
            } else {
                it.bits.len()
            }
        };
        let (a_width, b_width, widest) = (own(&a, &b), own(&b, &a), a.bits.len().max(b.bits.len()));
        let signedness = if sort == Sort::Unsigned {
            Signedness::Unsigned
        } else {
            Signedness::Signed
        };
        let (operation, width) = match operator {
            Operator::Plus => (Arithmetic::Add, a_width.max(b_width)),
            Operator::Minus => (Arithmetic::Subtract, a_width.max(b_width)),
            Operator::Times => (
                Arithmetic::Multiply,
                if sort == Sort::Integer {
                    widest
                } else {
                    a_width + b_width
                },
            ),
            Operator::Div => (Arithmetic::Divide, a_width),
            Operator::Rem | Operator::Mod => (Arithmetic::Remainder, b_width),
            Operator::Pow if let Some(power) = self.words().power(&a.bits, &b.bits, signedness) => {
                return Ok(power);
            }
            _ => return unsupported(format_args!("`{operator}` on these operands")),
        };
        let is_mixed = sort != Sort::Integer && [a.sort, b.sort].contains(&Sort::Integer);
        let has_integer_divisor = is_mixed && b.sort == Sort::Integer && operator == Operator::Div;
        let [a, b] = [(a, a_width), (b, b_width)].map(|(value, own_width)| {
            let bits = if operator == Operator::Times {
                value.resized(own_width)
            } else {
                value.bits
            };
            let sort = if value.sort == Sort::Integer {
                sort
            } else {
                value.sort
            };
            Value { bits, sort }.resized(widest.max(width))
        });
        let mut words = self.words();
        let mut bits = match (operator, signedness) {
            (Operator::Mod, Signedness::Signed) => words.create_signed_modulo(&a, &b),
            _ => words.arithmetic(operation, &a, &b, signedness),
        };
        // The quotient is 0 if the divisor does not fit the dividend's width, also for the most negative dividend.
        if has_integer_divisor && sort == Sort::Signed && signed_length(&b) > width {
            let narrowed_divisor = resized(&b[..width], b.len(), signedness);
            let fits = words.compare(Comparison::Equal, &b, &narrowed_divisor, signedness);
            bits = words.choose(fits, &bits, &resized(&[], bits.len(), signedness));
        }
        if is_mixed && matches!(operation, Arithmetic::Divide | Arithmetic::Remainder) {
            // A quotient is computed in the fewest bits that hold the dividend, and overflows there.
            let length = match (operator, signedness) {
                (Operator::Div, Signedness::Signed) => signed_length(&a).max(width),
                _ => bits.len(),
            };
            return Ok(resize_number(&bits[..length], width, signedness));
        }
        Ok(bits[..width].into())
    }

    /// `right` is how the value moves toward its low end. A constant amount may be negative.
    fn shift(
        &mut self,
        operator: Operator,
        right: ShiftKind,
        Value { mut bits, sort }: Value,
        amount: &Value,
    ) -> Result<Value> {
        let (goes_left, width) = (
            matches!(operator, Operator::SLL | Operator::ROL),
            bits.len(),
        );
        match (operator, amount.constant()) {
            (Operator::ROL | Operator::ROR, Ok(amount)) => {
                bits.rotate_right(
                    (if goes_left {
                        amount
                    } else {
                        amount.saturating_neg()
                    })
                    .rem_euclid(width as i64) as usize,
                );
            }
            (Operator::ROL | Operator::ROR, _) => {
                return unsupported("a rotation by a variable amount");
            }
            _ => {
                let sign = amount.bits[amount.bits.len() - 1];
                let [forward, backward] = if goes_left {
                    [ShiftKind::Left, right]
                } else {
                    [right, ShiftKind::Left]
                };
                let mut words = self.words();
                let (distance, ahead) = (
                    words.negate(&amount.bits),
                    words.shift(forward, &bits, &amount.bits),
                );
                let back = words.shift(backward, &bits, &distance);
                bits = words.choose(sign, &back, &ahead);
            }
        }
        Ok(Value { bits, sort })
    }

    pub fn call(&mut self, function: &str, arguments: &[Value]) -> Result<Value> {
        let right = |value: &Value| {
            if value.sort == Sort::Signed {
                ShiftKind::RightSigned
            } else {
                ShiftKind::Right
            }
        };
        let is_plain = arguments
            .first()
            .is_some_and(|value| value.sort == Sort::Vector);
        if is_plain && matches!(function, "to_integer" | "resize") {
            self.check_overloads(function, Sort::Vector)?;
        }
        Ok(match (function, arguments) {
            // These map the other values to '0'.
            ("to_bit" | "to_bitvector" | "to_integer", [value])
                if value.bits.iter().any(|bit| self.unknown_bits.contains(bit)) =>
            {
                return unsupported(format_args!("`{function}` of a value other than 0 and 1"));
            }
            (_, [value]) if let Some(sort) = get_sort(function) => Value {
                sort,
                ..value.clone()
            },
            (
                "to_stdlogicvector" | "to_stdulogicvector" | "to_bitvector" | "to_stdulogic"
                | "to_bit" | "to_x01",
                [value],
            ) => value.clone(),
            ("to_integer", [value]) => Value {
                bits: value.resized(INTEGER_WIDTH.max(value.bits.len() + 1)),
                sort: Sort::Integer,
            },
            ("to_unsigned", [value, width]) => Value {
                bits: value.resized(width.width()?),
                sort: Sort::Unsigned,
            },
            ("to_signed", [value, width]) => Value {
                bits: value.resized(width.width()?),
                sort: Sort::Signed,
            },
            ("resize", [value, width]) => Value {
                bits: resize_number(&value.bits, width.width()?, value.signedness()),
                sort: value.sort,
            },
            ("shift_left", [value, amount]) => {
                self.shift(Operator::SLL, right(value), value.clone(), amount)?
            }
            ("shift_right", [value, amount]) => {
                self.shift(Operator::SRL, right(value), value.clone(), amount)?
            }
            ("rotate_left", [value, amount]) => {
                self.shift(Operator::ROL, right(value), value.clone(), amount)?
            }
            ("rotate_right", [value, amount]) => {
                self.shift(Operator::ROR, right(value), value.clone(), amount)?
            }
            _ => {
                return unsupported(format_args!("the function or array `{function}`"));
            }
        })
    }
}
