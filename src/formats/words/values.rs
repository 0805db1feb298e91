//! Constants and extensions of words, which need no blocks.

use crate::ir::{Bit, Signal, Signedness};

/// `bits`, cut or extended to `width`.
pub fn resized(bits: &[Bit], width: usize, signedness: Signedness) -> Signal {
    let fill = bits
        .last()
        .copied()
        .filter(|_| signedness == Signedness::Signed)
        .unwrap_or(Bit::ZERO);
    bits.iter()
        .copied()
        .chain(std::iter::repeat(fill))
        .take(width)
        .collect()
}

/// `value` in two's complement.
pub fn constant(value: i64, width: usize) -> Signal {
    (0..width)
        .map(|position| Bit::from_bool(value >> position.min(63) & 1 == 1))
        .collect()
}

/// The value of constant bits, held at the ends of the range of an `i64`.
pub fn integer(bits: &[Bit], signedness: Signedness) -> Option<i64> {
    let is_negative = signedness == Signedness::Signed && bits.last() == Some(&Bit::ONE);
    let append = |value: i64, bit: &Bit| {
        Some(
            value
                .saturating_mul(2)
                .saturating_add(bit.as_constant()?.into()),
        )
    };
    bits.iter().rev().try_fold(-i64::from(is_negative), append)
}
