//! The bits of numbers and strings.

use num_bigint::BigUint;

use super::scope::{Word, checked_width};
use super::{Result, Stop};
use crate::formats::words::resized;
use crate::ir::{Bit, CircuitBuilder, Signal, Signedness};

/// Converting from decimal takes quadratic time.
const MAX_DECIMAL_DIGITS: usize = 10_000;

/// A number such as `12`, `'hff` or `4'sb10_01`, split before its apostrophe.
pub fn number(size: &str, based: &str, builder: &mut CircuitBuilder) -> Result<Word> {
    let malformed = || Stop::new_error(format!("`{size:.20}{based:.40}` is not a number"));
    let rest = based.trim_start_matches('\'').to_ascii_lowercase();
    let signedness = if based.is_empty() || rest.starts_with('s') {
        Signedness::Signed
    } else {
        Signedness::Unsigned
    };
    let (base, digits) = rest
        .trim_start_matches('s')
        .split_at_checked(1)
        .unwrap_or(("d", size));
    let radix = [("b", 2), ("o", 8), ("h", 16)]
        .into_iter()
        .find(|(letter, _)| *letter == base)
        .map_or(10, |it| it.1);
    if digits.contains(['z', '?']) {
        return Err(Stop::beyond("a `z`"));
    } else if radix == 10 && digits.len() > MAX_DECIMAL_DIGITS {
        return Err(Stop::new_error(format!(
            "a decimal number has more than {MAX_DECIMAL_DIGITS} digits"
        )));
    }
    let digits = digits.trim().replace('_', "");
    let value =
        BigUint::parse_bytes(digits.replace('x', "0").as_bytes(), radix).ok_or_else(malformed)?;
    let width = match size.is_empty() || based.is_empty() {
        true => (value.bits() + u64::from(based.is_empty())).max(32) as i64,
        false => size
            .replace('_', "")
            .parse()
            .ok()
            .filter(|width| *width > 0)
            .ok_or_else(malformed)?,
    };
    // A leftmost `x` extends to the left (IEEE 1800, 5.7.1).
    let is_unknown = |position: usize| {
        let index_from_right = position / radix.ilog2() as usize;
        digits.as_bytes()[digits.len().saturating_sub(index_from_right + 1)] == b'x'
    };
    let values: Vec<Option<bool>> = (0..checked_width(width)?)
        .map(|position| (!is_unknown(position)).then(|| value.bit(position as u64)))
        .collect();
    let bits = builder.create_literal(&values);
    Ok(Word { bits, signedness })
}

/// A string has eight bits for each character.
pub fn text(quoted: &str) -> Result<Word> {
    let Some(inner) = quoted
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|it| !it.contains('\\'))
    else {
        return Err(Stop::beyond(format!("the value {quoted:.40}")));
    };
    convert_string(inner)
}

/// Returns the bits of a string with the characters of `contents`.
pub fn convert_string(contents: &str) -> Result<Word> {
    let bits: Signal = contents
        .bytes()
        .rev()
        .flat_map(|byte| (0..8).map(move |bit| Bit::from_bool(byte >> bit & 1 == 1)))
        .collect();
    Ok(Word::unsigned(resized(
        &bits,
        checked_width(bits.len().max(8) as i64)?,
        Signedness::Unsigned,
    )))
}
