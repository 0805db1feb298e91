//! Adds an operator no wider than its operands need.

use smallvec::SmallVec;

use super::{constant, integer, resized};
use crate::aig::{Aig, Lit};
use crate::ir::Signedness::{Signed, Unsigned};
use crate::ir::{
    Bit, BlockType, CircuitBuilder, Gate, ShiftKind, Signal, Signedness, WordOperator,
};

/// A larger block on constants is built and not computed, so that the limit on gates bounds the time spent.
const MAX_FOLDED_GATES: u64 = 1 << 22;

/// The length of a word without the zeros at its top.
fn length(word: &[Bit]) -> usize {
    word.iter()
        .rposition(|bit| *bit != Bit::ZERO)
        .map_or(0, |top| top + 1)
}

/// The length of a word without the copies of its sign.
pub fn signed_length(word: &[Bit]) -> usize {
    word.iter()
        .rposition(|bit| Some(bit) != word.last())
        .map_or(word.len().min(1), |below| below + 2)
}

/// Adds an operator with a word on each pin, and returns the low `width` bits of its result, or the one bit of a test.
/// It reads only the low `width` bits of an operand whose higher bits cannot reach those.
pub fn add_block(
    builder: &mut CircuitBuilder,
    kind: &BlockType,
    inputs: &[&[Bit]],
    width: usize,
) -> Signal {
    match *kind {
        BlockType::Gate {
            gate,
            inputs: count,
            ..
        } => by_column(builder, inputs, &[], width, |width| BlockType::Gate {
            gate,
            inputs: count,
            width,
        }),
        BlockType::Word {
            operator: WordOperator::Mux,
            ..
        } => match inputs[2][0].as_constant() {
            Some(select) => inputs[usize::from(select)][..width].into(),
            None => by_column(builder, &inputs[..2], inputs[2], width, |width| {
                word(WordOperator::Mux, width)
            }),
        },
        BlockType::Word {
            operator: operator @ (WordOperator::Add | WordOperator::Subtract),
            ..
        } => sum(builder, operator, &inputs[0][..width], &inputs[1][..width]),
        BlockType::Word {
            operator: operator @ (WordOperator::Divide | WordOperator::Remainder),
            ..
        } => resized(
            &divide(builder, operator, inputs[0], inputs[1]),
            width,
            Unsigned,
        ),
        BlockType::Word {
            operator: operator @ (WordOperator::Equal | WordOperator::Less),
            ..
        } => compare(builder, operator, inputs[0], inputs[1]),
        BlockType::Word { operator, .. } => {
            match if operator == WordOperator::All {
                inputs[0]
            } else {
                &inputs[0][..length(inputs[0])]
            } {
                [] => constant((operator == WordOperator::All).into(), 1),
                only @ [_] => only.into(),
                bits => folded(builder, &word(operator, bits.len()), &[bits]),
            }
        }
        BlockType::Multiply { signedness, .. } => multiply(
            builder,
            &resized(inputs[0], width, signedness),
            &resized(inputs[1], width, signedness),
        ),
        BlockType::Shift {
            shift: ShiftKind::Left,
            ..
        } => shift(builder, ShiftKind::Left, &inputs[0][..width], inputs[1]),
        BlockType::Shift { shift: right, .. } => {
            shift(builder, right, inputs[0], inputs[1])[..width].into()
        }
        _ => builder.add_block(kind, &inputs.concat()),
    }
}

fn word(operator: WordOperator, width: usize) -> BlockType {
    BlockType::Word { operator, width }
}

/// Adds a block, or computes it if its inputs are constant.
fn folded(builder: &mut CircuitBuilder, kind: &BlockType, inputs: &[&[Bit]]) -> Signal {
    let inputs: SmallVec<[Bit; 16]> = inputs.iter().copied().flatten().copied().collect();
    let values: Option<Vec<Lit>> = inputs
        .iter()
        .map(|bit| bit.as_constant().map(Lit::from_bool))
        .collect();
    let Some(values) = values.filter(|_| kind.estimate_gate_count() <= MAX_FOLDED_GATES) else {
        return builder.add_block(kind, &inputs);
    };
    let mut outputs = Vec::new();
    kind.lower_to_aig(&mut Aig::new(), &values, &mut outputs);
    outputs
        .into_iter()
        .map(|lit| Bit::from_bool(lit == Lit::TRUE))
        .collect()
}

/// A block that treats each position alone. Positions at the top that are constant or repeat another are left out.
fn by_column(
    builder: &mut CircuitBuilder,
    words: &[&[Bit]],
    shared: &[Bit],
    width: usize,
    kind: impl Fn(usize) -> BlockType,
) -> Signal {
    let column = |position: usize| words.iter().map(move |word| word[position]);
    let (mut kept, mut constants) = (width, Signal::new());
    while let Some(value) = kept
        .checked_sub(1)
        .and_then(|top| constant_column(&kind(1), column(top)))
    {
        constants.push(Bit::from_bool(value));
        kept -= 1;
    }
    let distinct = (1..kept)
        .rfind(|top| !column(*top).eq(column(top - 1)))
        .map_or(kept.min(1), |top| top + 1);
    let pins: SmallVec<[Bit; 16]> = words
        .iter()
        .flat_map(|word| &word[..distinct])
        .chain(shared)
        .copied()
        .collect();
    let low = if distinct == 0 {
        Signal::new()
    } else {
        builder.add_block(&kind(distinct), &pins)
    };
    let mut bits = resized(&low, kept, Signed);
    bits.extend(constants.into_iter().rev());
    bits
}

fn constant_column(kind: &BlockType, bits: impl Iterator<Item = Bit> + Clone) -> Option<bool> {
    let mut values = bits.map(Bit::as_constant);
    let BlockType::Gate { gate, .. } = *kind else {
        return values
            .next()?
            .filter(|first| values.next() == Some(Some(*first)));
    };
    let value = match gate {
        Gate::Xor | Gate::Xnor => values.try_fold(false, |parity, value| Some(parity ^ value?))?,
        _ => {
            let decisive = matches!(gate, Gate::Or | Gate::Nor);
            let is_decided = values.clone().any(|value| value == Some(decisive));
            (is_decided || values.all(|value| value.is_some())).then_some(decisive == is_decided)?
        }
    };
    Some(value ^ gate.is_inverting())
}

fn sum(builder: &mut CircuitBuilder, operator: WordOperator, a: &[Bit], b: &[Bit]) -> Signal {
    if length(b) == 0 || length(a) == 0 && operator == WordOperator::Add {
        return if length(b) == 0 { a } else { b }.into();
    }
    let (unsigned, signed) = (
        length(a).max(length(b)),
        signed_length(a).max(signed_length(b)),
    );
    let width = a.len().min(unsigned.min(signed) + 1);
    let extension = if operator == WordOperator::Add && unsigned <= signed {
        Unsigned
    } else {
        Signed
    };
    resized(
        &folded(builder, &word(operator, width), &[&a[..width], &b[..width]]),
        a.len(),
        extension,
    )
}

/// The position of the only 1 of a constant.
fn log2(word: &[Bit]) -> Option<usize> {
    length(word)
        .checked_sub(1)
        .filter(|top| word[*top] == Bit::ONE && length(&word[..*top]) == 0)
}

fn multiply(builder: &mut CircuitBuilder, a: &[Bit], b: &[Bit]) -> Signal {
    if length(a) == 0 || length(b) == 0 {
        return constant(0, a.len());
    }
    if let Some((word, distance)) = log2(b).map(|it| (a, it)).or(log2(a).map(|it| (b, it))) {
        return moved(ShiftKind::Left, word, distance);
    }
    let (unsigned, signed) = (length(a) + length(b), signed_length(a) + signed_length(b));
    // A word such as `{x, x}` is no extension, so an operand that fills the width leaves the product unsigned.
    let is_signed = signed < unsigned && signed_length(a).max(signed_length(b)) < a.len();
    let (needed, signedness): (_, Signedness) = if is_signed {
        (signed, Signed)
    } else {
        (unsigned, Unsigned)
    };
    let width = a.len().min(needed);
    let product = if a.iter().chain(b).all(|bit| bit.as_constant().is_some()) {
        folded(
            builder,
            &BlockType::Multiply {
                a: width,
                b: width,
                width,
                signedness: Unsigned,
            },
            &[&a[..width], &b[..width]],
        )
    } else {
        builder.create_multiplier(a, b, width, signedness)
    };
    resized(&product, a.len(), signedness)
}

fn divide(builder: &mut CircuitBuilder, operator: WordOperator, a: &[Bit], b: &[Bit]) -> Signal {
    match log2(b) {
        Some(distance) if operator == WordOperator::Divide => a[distance..].into(),
        Some(distance) => a[..distance].into(),
        None => {
            let width = length(a).max(length(b)).max(1);
            folded(builder, &word(operator, width), &[&a[..width], &b[..width]])
        }
    }
}

fn compare(builder: &mut CircuitBuilder, operator: WordOperator, a: &[Bit], b: &[Bit]) -> Signal {
    let matters = |top: &usize| {
        a[*top] != b[*top] && (*top == 0 || (a[*top], b[*top]) != (a[top - 1], b[top - 1]))
    };
    let Some(top) = (0..a.len()).rfind(matters) else {
        return constant((operator == WordOperator::Equal).into(), 1);
    };
    match (a[top].as_constant(), b[top].as_constant()) {
        (Some(_), Some(b_is_set)) => {
            constant((operator == WordOperator::Less && b_is_set).into(), 1)
        }
        // `a == 0` and `!a` get one spelling, so that a rule learned from either fits both.
        _ if operator == WordOperator::Equal
            && top > 0
            && let Some(word) = [(a, b), (b, a)]
                .iter()
                .find(|(_, zero)| length(&zero[..=top]) == 0) =>
        {
            let any = builder.create_word_operator(WordOperator::Any, &[&word.0[..=top]]);
            builder.create_gate(Gate::Not, &[&any])
        }
        _ => builder.create_word_operator(operator, &[&a[..=top], &b[..=top]]),
    }
}

fn moved(shift: ShiftKind, a: &[Bit], distance: usize) -> Signal {
    let distance = distance.min(a.len());
    match shift {
        ShiftKind::Left => std::iter::repeat_n(Bit::ZERO, distance)
            .chain(a.iter().copied())
            .take(a.len())
            .collect(),
        ShiftKind::Right => resized(&a[distance..], a.len(), Unsigned),
        ShiftKind::RightSigned => resized(
            &a[distance.min(a.len().saturating_sub(1))..],
            a.len(),
            Signed,
        ),
    }
}

fn shift(builder: &mut CircuitBuilder, shift: ShiftKind, a: &[Bit], amount: &[Bit]) -> Signal {
    let amount = &amount[..length(amount)];
    if let Some(distance) = integer(amount, Unsigned).or((length(a) == 0).then_some(0)) {
        return moved(shift, a, distance as usize);
    }
    let (shift, width, extension) = match shift {
        ShiftKind::Left => (
            shift,
            a.len().min(length(a) + (1 << amount.len().min(30)) - 1),
            Unsigned,
        ),
        ShiftKind::RightSigned if length(a) == a.len() => (shift, signed_length(a), Signed),
        ShiftKind::Right | ShiftKind::RightSigned => (ShiftKind::Right, length(a), Unsigned),
    };
    let shifted = builder.add_block(
        &BlockType::Shift {
            shift,
            width,
            amount: amount.len(),
        },
        &[&a[..width], amount].concat(),
    );
    resized(&shifted, a.len(), extension)
}
