//! Exact rational arithmetic, for the numbers in fact domains.

use std::cmp::Ordering;
use std::fmt;

use super::operator::BinaryOperator;

/// The most fractional digits that `Display` writes. A value that needs more is written as a quotient.
const MAX_FRACTION_DIGITS: u32 = 18;

/// A fraction in lowest terms, with a positive denominator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rational {
    numerator: i64,
    denominator: i64,
}

impl Rational {
    /// Reduces a fraction by Euclid's algorithm. Returns `None` if `denominator` is zero or the result overflows `i64`.
    fn new(numerator: i128, denominator: i128) -> Option<Self> {
        let mut gcd = numerator.abs();
        let mut remainder = denominator.abs();
        while remainder != 0 {
            (gcd, remainder) = (remainder, gcd % remainder);
        }

        let divisor = gcd * denominator.signum();
        let reduce_term = |term: i128| i64::try_from(term.checked_div(divisor)?).ok();
        Some(Self {
            numerator: reduce_term(numerator)?,
            denominator: reduce_term(denominator)?,
        })
    }

    /// Parses a number with a decimal point, such as `0.1`.
    pub(super) fn from_decimal(text: &str) -> Option<Self> {
        let (integer_digits, fraction_digits) = text.split_once('.')?;
        let numerator = [integer_digits, fraction_digits].concat().parse().ok()?;
        let denominator = 10_i128.checked_pow(fraction_digits.len().try_into().ok()?)?;
        Self::new(numerator, denominator)
    }

    pub fn as_int(self) -> Option<i64> {
        (self.denominator == 1).then_some(self.numerator)
    }

    pub(crate) fn is_true(self) -> bool {
        self.numerator != 0
    }

    /// Applies `operator` to `self` and `other`. Division is exact; shifts, remainders and exponents require integers.
    /// Returns `None` if the result is undefined or overflows.
    pub(crate) fn apply_operator(self, operator: BinaryOperator, other: Self) -> Option<Self> {
        // The operands are a/b and c/d.
        let [a, b, c, d] = [
            self.numerator,
            self.denominator,
            other.numerator,
            other.denominator,
        ]
        .map(i128::from);
        match operator {
            BinaryOperator::Add => Self::new((a * d).checked_add(c * b)?, b * d),
            BinaryOperator::Subtract => Self::new((a * d).checked_sub(c * b)?, b * d),
            BinaryOperator::Multiply => Self::new(a * c, b * d),
            BinaryOperator::Divide => Self::new(a * d, b * c),
            BinaryOperator::Power => {
                let raise_to_power = |base| {
                    operator
                        .apply_to_ints(base, other.as_int()?)
                        .map(i128::from)
                };
                Self::new(
                    raise_to_power(self.numerator)?,
                    raise_to_power(self.denominator)?,
                )
            }
            BinaryOperator::And | BinaryOperator::Or => operator
                .apply_to_ints(self.numerator, other.numerator)
                .map(Self::from),
            BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight | BinaryOperator::Remainder => {
                operator
                    .apply_to_ints(self.as_int()?, other.as_int()?)
                    .map(Self::from)
            }
            comparison => comparison
                .apply_to_ints(self.cmp(&other) as i64, 0)
                .map(Self::from),
        }
    }
}

impl From<i64> for Rational {
    fn from(numerator: i64) -> Self {
        Self {
            numerator,
            denominator: 1,
        }
    }
}

impl Ord for Rational {
    fn cmp(&self, other: &Self) -> Ordering {
        let cross_multiply =
            |a: &Self, b: &Self| i128::from(a.numerator) * i128::from(b.denominator);
        cross_multiply(self, other).cmp(&cross_multiply(other, self))
    }
}

impl PartialOrd for Rational {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Rational {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let magnitude = i128::from(self.numerator).abs();
        let denominator = i128::from(self.denominator);
        match (0..=MAX_FRACTION_DIGITS)
            .find(|digit_count| 10_i128.pow(*digit_count) % denominator == 0)
        {
            Some(0) => write!(f, "{}", self.numerator),
            Some(digit_count) => {
                let sign = if self.numerator < 0 { "-" } else { "" };
                let width = digit_count as usize;
                let fraction = magnitude % denominator * 10_i128.pow(digit_count) / denominator;
                write!(f, "{sign}{}.{fraction:0width$}", magnitude / denominator)
            }
            None => write!(f, "({} / {denominator})", self.numerator),
        }
    }
}
