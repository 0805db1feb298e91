//! Builds expressions by the rules for width and sign of IEEE 1364-2005, sections 5.4 and 5.5.

use super::scope::{Role, Scope, Word, checked_width};
use super::syntax::{Binary, Expr, Selection, Unary};
use super::{Result, Stop};
use crate::formats::words::{Arithmetic, Words, constant, integer, resized};
use crate::frontend::verilog::literal;
use crate::ir::Signedness::{Signed, Unsigned};
use crate::ir::{Bit, Gate, IndexRange, ShiftKind, Signal, Signedness};

/// An expression whose context is not yet known. Its operands all take that context's width and sign before any
/// step is made.
struct Term {
    first: Signal,
    steps: Vec<Step>,
    width: usize,
    signedness: Signedness,
}

enum Step {
    /// Replaces the bits above those of `first` by `x`.
    ExtendUnknown,
    Invert,
    Negate,
    Arithmetic(Arithmetic, Term),
    Shift(ShiftKind, Signal),
    Power(Word),
    /// Takes the other term where the bit is 1.
    Unless(Bit, Term),
}

enum IndexKind {
    Constant,
    Variable,
    OutOfRange,
}

impl From<Word> for Term {
    fn from(Word { bits, signedness }: Word) -> Self {
        Self {
            width: bits.len(),
            first: bits,
            steps: Vec::new(),
            signedness,
        }
    }
}

impl From<Bit> for Term {
    fn from(bit: Bit) -> Self {
        Word::unsigned([bit][..].into()).into()
    }
}

impl Term {
    fn context_with(&self, other: &Self) -> (usize, Signedness) {
        (
            self.width.max(other.width),
            if self.signedness == other.signedness {
                self.signedness
            } else {
                Unsigned
            },
        )
    }

    fn then(mut self, step: Step) -> Self {
        if let Step::Arithmetic(_, other) | Step::Unless(_, other) = &step {
            (self.width, self.signedness) = self.context_with(other);
        }
        self.steps.push(step);
        self
    }
}

impl<'a> Scope<'a> {
    fn words(&mut self) -> Words<'_> {
        Words(&mut self.builder)
    }

    /// The value of an expression on its own.
    pub fn value(&mut self, expr: &Expr) -> Result<Word> {
        let term = self.term(expr)?;
        self.settle(term)
    }

    /// The value of an expression that is assigned to `width` bits.
    pub fn assigned(&mut self, expr: &Expr, width: usize) -> Result<Signal> {
        let term = self.term(expr)?;
        let mut bits = self.build(&term, (term.width.max(width), term.signedness))?;
        bits.truncate(width);
        Ok(bits)
    }

    pub fn truth(&mut self, expr: &Expr) -> Result<Bit> {
        let bits = self.value(expr)?.bits;
        Ok(self.words().reduce(Gate::Or, &bits))
    }

    pub fn integer(&mut self, expr: &Expr) -> Result<i64> {
        self.index(expr)?
            .map_err(|_| Stop::new_error("this value must be a constant"))
    }

    /// The value of a constant, or else the bits of the expression.
    fn index(&mut self, expr: &Expr) -> Result<std::result::Result<i64, Word>> {
        if let Expr::Number(digits, "") = expr
            && let Ok(value) = digits.parse()
        {
            return Ok(Ok(value));
        }
        let word = self.value(expr)?;
        Ok(integer(&word.bits, word.signedness).ok_or(word))
    }

    /// The wires that an assignment drives, variable by variable from the least significant.
    pub fn targets(
        &mut self,
        expr: &Expr<'a>,
        found: &mut impl FnMut(&'a str, &[Bit]),
    ) -> Result<()> {
        let (name, bits) = match expr {
            Expr::Join(parts) => {
                return parts
                    .iter()
                    .rev()
                    .try_for_each(|part| self.targets(part, found));
            }
            Expr::Name(name) => (name, self.variable(name)?.word.bits.clone()),
            Expr::Select(name, selection) => match self.select(name, selection)? {
                (bits, IndexKind::Constant) => (name, bits),
                (_, IndexKind::Variable) => {
                    return Err(Stop::beyond("an assignment at a variable index"));
                }
                (_, IndexKind::OutOfRange) => {
                    return Err(Stop::beyond(format!(
                        "an assignment outside the range of `{name}`"
                    )));
                }
            },
            _ => {
                return Err(Stop::new_error(
                    "only a net, a part of one or a concatenation of those can be driven",
                ));
            }
        };
        if bits.iter().any(|bit| bit.as_constant().is_some()) {
            return Err(Stop::new_error(format!(
                "`{name}` is a parameter, and cannot be driven"
            )));
        }
        found(name, &bits);
        Ok(())
    }

    pub fn target(&mut self, expr: &Expr<'a>) -> Result<Signal> {
        let mut wires = Signal::new();
        self.targets(expr, &mut |_, bits| wires.extend_from_slice(bits))?;
        Ok(wires)
    }

    fn settle(&mut self, term: Term) -> Result<Word> {
        let signedness = term.signedness;
        let bits = if term.steps.is_empty() {
            term.first
        } else {
            self.build(&term, (term.width, signedness))?
        };
        Ok(Word { bits, signedness })
    }

    fn build(
        &mut self,
        term: &Term,
        context @ (width, signedness): (usize, Signedness),
    ) -> Result<Signal> {
        let mut bits = resized(&term.first, width, signedness);
        for step in &term.steps {
            bits = match step {
                Step::ExtendUnknown => {
                    let extension = vec![None; width.saturating_sub(term.first.len())];
                    let extension = self.builder.create_literal(&extension);
                    term.first
                        .iter()
                        .copied()
                        .chain(extension)
                        .take(width)
                        .collect()
                }
                Step::Invert => self.words().gate(Gate::Not, &[&bits]),
                Step::Negate => self.words().negate(&bits),
                Step::Arithmetic(operator, other) => {
                    let other = self.build(other, context)?;
                    self.words()
                        .arithmetic(*operator, &bits, &other, signedness)
                }
                Step::Shift(ShiftKind::RightSigned, amount) if signedness == Unsigned => {
                    self.words().shift(ShiftKind::Right, &bits, amount)
                }
                Step::Shift(shift, amount) => self.words().shift(*shift, &bits, amount),
                Step::Power(exponent) => self
                    .words()
                    .create_power((&bits, signedness), (&exponent.bits, exponent.signedness)),
                Step::Unless(condition, other) => {
                    let other = self.build(other, context)?;
                    self.words().choose(*condition, &other, &bits)
                }
            };
            self.builder.check_size()?;
        }
        Ok(bits)
    }

    fn term(&mut self, expr: &Expr) -> Result<Term> {
        let word = match expr {
            Expr::Name(name) => self.variable(name)?.word.clone(),
            Expr::Number(size, based) => return self.create_number(size, based),
            Expr::Text(quoted) => literal::text(quoted)?,
            Expr::Select(name, selection) => Word::unsigned(self.select(name, selection)?.0),
            Expr::Join(_) | Expr::Repeat(_) => match self.joined(expr)? {
                bits if bits.is_empty() => {
                    return Err(Stop::new_error("a concatenation has no bits"));
                }
                bits => Word::unsigned(bits),
            },
            Expr::Unary(operator, operand) => return self.unary(*operator, operand),
            Expr::Chain(first, rest) => {
                let first = self.term(first)?;
                return rest.iter().try_fold(first, |left, (operator, right)| {
                    self.binary(left, *operator, right)
                });
            }
            Expr::Choice(arms, last) => {
                let last = self.term(last)?;
                return arms
                    .iter()
                    .rev()
                    .try_fold(last, |rest, [condition, value]| {
                        Ok(rest.then(Step::Unless(self.truth(condition)?, self.term(value)?)))
                    });
            }
        };
        Ok(word.into())
    }

    fn create_number(&mut self, size: &str, based: &str) -> Result<Term> {
        let word = literal::number(size, based, &mut self.builder)?;
        let is_unknown = |bit: &&Bit| bit.as_constant().is_none();
        self.unknown_bits
            .extend(word.bits.iter().filter(is_unknown));
        // An unsized number extends a leading `x` to the width of its context (IEEE 1800, 5.7.1).
        let extends_unknown = size.is_empty() && word.bits.last().filter(is_unknown).is_some();
        let mut term = Term::from(word);
        if extends_unknown {
            term.steps.push(Step::ExtendUnknown);
        }
        Ok(term)
    }

    /// A part of a concatenation, which may be repeated no times.
    fn joined(&mut self, expr: &Expr) -> Result<Signal> {
        match expr {
            Expr::Join(parts) => parts
                .iter()
                .rev()
                .try_fold(Signal::new(), |mut bits, part| {
                    bits.extend(self.joined(part)?);
                    checked_width(bits.len() as i64).map(|_| bits)
                }),
            Expr::Repeat(parts) => {
                let (count, bits) = (self.integer(&parts[0])?, self.joined(&parts[1])?);
                let width = checked_width(count.saturating_mul(bits.len() as i64))?;
                Ok(bits.iter().copied().cycle().take(width).collect())
            }
            _ => Ok(self.value(expr)?.bits),
        }
    }

    fn unary(&mut self, operator: Unary, operand: &Expr) -> Result<Term> {
        Ok(match operator {
            Unary::Plus => self.term(operand)?,
            Unary::Negate => self.term(operand)?.then(Step::Negate),
            Unary::Invert => self.term(operand)?.then(Step::Invert),
            Unary::Reduce(gate) => {
                let bits = self.value(operand)?.bits;
                self.words().reduce(gate, &bits).into()
            }
            Unary::Cast(signedness) => Word {
                signedness,
                ..self.value(operand)?
            }
            .into(),
            Unary::Clog2 => {
                let log = u64::BITS - (self.integer(operand)?.max(1) as u64 - 1).leading_zeros();
                Word {
                    bits: constant(log.into(), 32),
                    signedness: Signed,
                }
                .into()
            }
        })
    }

    fn binary(&mut self, left: Term, operator: Binary, right: &Expr) -> Result<Term> {
        Ok(match operator {
            Binary::Arithmetic(operator) => {
                left.then(Step::Arithmetic(operator, self.term(right)?))
            }
            Binary::Shift(shift) => left.then(Step::Shift(shift, self.value(right)?.bits)),
            Binary::Power => left.then(Step::Power(self.value(right)?)),
            Binary::Compare(comparison) => {
                let right = self.term(right)?;
                let context = left.context_with(&right);
                let (a, b) = (self.build(&left, context)?, self.build(&right, context)?);
                if a.iter()
                    .chain(&b)
                    .any(|bit| self.unknown_bits.contains(bit))
                {
                    return Err(Stop::beyond("a comparison with `x`"));
                }
                self.words().compare(comparison, &a, &b, context.1).into()
            }
            Binary::Logical(gate) => {
                let left = self.settle(left)?.bits;
                let (a, b) = (self.words().reduce(Gate::Or, &left), self.truth(right)?);
                self.words().gate(gate, &[&[a], &[b]])[0].into()
            }
        })
    }

    fn select(&mut self, name: &str, selection: &Selection) -> Result<(Signal, IndexKind)> {
        let variable = self.variable(name)?;
        let implied = IndexRange {
            left: variable.word.bits.len() as i32 - 1,
            right: 0,
        };
        let range = variable
            .range
            .or((variable.role == Role::Parameter).then_some(implied));
        let range = range.ok_or_else(|| {
            Stop::new_error(format!("`{name}` is a single bit, and takes no index"))
        })?;
        let descends = range.left >= range.right;
        // The base, and how far the index of the least significant bit lies from it.
        let (base, offset, width) = match selection {
            Selection::Bit(index) => (self.index(index)?, 0, 1),
            Selection::Range(left, right) => {
                let (left, right) = (self.integer(left)?, self.integer(right)?);
                if left != right && (left > right) != descends {
                    return Err(Stop::new_error(format!(
                        "`{name}[{left}:{right}]` runs against the declared direction"
                    )));
                }
                (
                    Ok(right),
                    0,
                    left.saturating_sub(right)
                        .saturating_abs()
                        .saturating_add(1),
                )
            }
            Selection::Up(base, width) | Selection::Down(base, width) => {
                let width = checked_width(self.integer(width)?)? as i64;
                let is_up = matches!(selection, Selection::Up(..));
                (
                    self.index(base)?,
                    (width - 1) * (i64::from(is_up) - i64::from(descends)),
                    width,
                )
            }
        };
        let width = Some(checked_width(width)?)
            .filter(|width| *width > 0)
            .ok_or_else(|| Stop::new_error("a select has no bits"))?;
        let first = match base {
            Ok(base) => base.saturating_add(offset),
            Err(base) => {
                let bus = self.variable(name)?.word.bits.clone();
                return Ok((
                    self.words()
                        .select(&bus, range, (&base.bits, base.signedness), offset, width),
                    IndexKind::Variable,
                ));
            }
        };
        let step = if descends { 1 } else { -1 };
        let mut bits = Signal::new();
        let mut undefined_bit = None;
        let variable_index = self
            .variables
            .get_index_of(name)
            .expect("the variable was found above");
        for index in (0..width as i64).map(|offset| first.saturating_add(offset * step)) {
            bits.push(match range.get_position(index) {
                Some(position) => self.variables[variable_index].word.bits[position],
                None => *undefined_bit.get_or_insert_with(|| {
                    let IndexRange { left, right } = range;
                    self.create_undefined_bit(format!(
                        "`{name}[{index}]` is outside `{name}[{left}:{right}]`"
                    ))
                }),
            });
        }
        Ok((
            bits,
            if undefined_bit.is_some() {
                IndexKind::OutOfRange
            } else {
                IndexKind::Constant
            },
        ))
    }
}
