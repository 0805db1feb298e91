//! Recognizes regular wiring, such as every second bit of a bus, and writes it as slices, repetitions and comprehensions.

use itertools::Itertools;

use super::syntax::{Reshape, WireExpr};
use crate::base::Name;
use crate::expression::{BinaryOperator, Expr, LoopHeader};
use crate::ir::Bit;

/// The loop variables of a comprehension, innermost first. Their number bounds the axes of a strided pattern.
const LOOP_INDEX_NAMES: [&str; 3] = ["i", "j", "k"];
/// The maximum number of streams in an interleaved pattern. Each count up to it is tried for every prefix.
const MAX_INTERLEAVED_NETS: usize = 4;
/// The minimum repeat count of an interleaved pattern. Two repeats are no evidence: any two bits define a stride.
const MIN_INTERLEAVED_REPEATS: usize = 3;

/// The index of the net that contains a bit, and the position of the bit in that net.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct BitLocation {
    pub net: usize,
    pub position: usize,
}

/// The location of each bit of a circuit, by bit index. Constants have none.
pub(super) type BitLocations = [Option<BitLocation>];

/// One loop of a strided pattern: `count` iterations, each of which advances the position by `stride`.
#[derive(Clone, Copy)]
pub(super) struct StrideAxis {
    count: usize,
    stride: isize,
}

pub(super) enum WiringPattern {
    /// Bits of one net whose positions are an affine function of nested loop indices. The first axis is the innermost.
    Strided {
        first: BitLocation,
        axes: Vec<StrideAxis>,
    },
    /// Several streams in round-robin order. Each stream has its own first location and stride.
    Interleaved {
        streams: Vec<(BitLocation, isize)>,
        repeat_count: usize,
    },
}

impl WiringPattern {
    /// Returns the longest pattern that is a prefix of `bits`, or `None` if the first bit has no location.
    pub fn match_prefix(bits: &[Bit], locations: &BitLocations) -> Option<Self> {
        let get_location = |index: usize| locations[bits.get(index)?.index()];
        let get_offset = |from_index: usize, to_index: usize| {
            let from = get_location(from_index)?;
            let to = get_location(to_index)?;
            (from.net == to.net).then(|| to.position as isize - from.position as isize)
        };
        // Counts the consecutive copies of the first `period` bits, in which bit `i` advances by `get_stride(i)` per copy.
        let count_repeats = |period: usize, get_stride: &dyn Fn(usize) -> isize| {
            let continues_pattern = |index: &usize| {
                get_offset(index - period, *index) == Some(get_stride(index % period))
            };
            1 + (period..).take_while(continues_pattern).count() / period
        };

        let first = get_location(0)?;
        let mut axes = Vec::new();
        let mut length = 1;
        while axes.len() < LOOP_INDEX_NAMES.len()
            && let Some(stride) = get_offset(0, length)
        {
            let count = count_repeats(length, &|_| stride);
            if count < 2 {
                break;
            }
            axes.push(StrideAxis { count, stride });
            length *= count;
        }
        // Any two slices of a net are some stride apart, so an outer axis with only two iterations is no evidence.
        while axes
            .last()
            .is_some_and(|axis| axis.count == 2 && axis.stride.abs() > 1)
        {
            axes.pop();
        }

        let mut longest = Self::Strided { first, axes };
        for stream_count in 2..=MAX_INTERLEAVED_NETS {
            let streams: Option<Vec<_>> = (0..stream_count)
                .map(|stream| get_location(stream).zip(get_offset(stream, stream + stream_count)))
                .collect();
            let Some(streams) = streams else {
                continue;
            };
            let repeat_count = count_repeats(stream_count, &|stream| streams[stream].1);
            let is_advancing = streams.iter().any(|(_, stride)| *stride != 0);
            if repeat_count >= MIN_INTERLEAVED_REPEATS
                && is_advancing
                && stream_count * repeat_count > longest.len()
            {
                longest = Self::Interleaved {
                    streams,
                    repeat_count,
                };
            }
        }
        Some(longest)
    }

    /// The number of bits in the pattern.
    pub fn len(&self) -> usize {
        match self {
            Self::Strided { axes, .. } => axes.iter().map(|axis| axis.count).product(),
            Self::Interleaved {
                streams,
                repeat_count,
            } => streams.len() * repeat_count,
        }
    }

    /// Returns the pattern as an expression. `nets` has the name and the width of each net.
    pub fn to_wire(&self, nets: &[(Name, usize)]) -> WireExpr {
        match self {
            Self::Strided { first, axes } => build_strided_wire(*first, axes, nets),
            Self::Interleaved {
                streams,
                repeat_count,
            } => {
                let parts = streams
                    .iter()
                    .rev()
                    .map(|(first, stride)| build_slice(*first, 1, &[*stride], nets));
                wrap_in_loops(WireExpr::Concat(parts.collect()), &[*repeat_count])
            }
        }
    }
}

/// Builds the expression for a strided pattern. An innermost axis with stride 1 becomes a slice, the axes with stride 0 at
/// either end become `repeat`, and the others become loops.
fn build_strided_wire(first: BitLocation, axes: &[StrideAxis], nets: &[(Name, usize)]) -> WireExpr {
    let (slice_width, axes) = match axes {
        [StrideAxis { count, stride: 1 }, outer_axes @ ..] => (*count, outer_axes),
        _ => (1, axes),
    };
    let inner_repeat_count = axes.iter().take_while(|axis| axis.stride == 0).count();
    let (inner_repeats, axes) = axes.split_at(inner_repeat_count);
    let loop_count = axes
        .iter()
        .rposition(|axis| axis.stride != 0)
        .map_or(0, |last| last + 1);
    let (loop_axes, outer_repeats) = axes.split_at(loop_count);
    let (strides, counts): (Vec<_>, Vec<_>) = loop_axes
        .iter()
        .map(|axis| (axis.stride, axis.count))
        .unzip();

    let wrap_in_repeat = |wire, axis: &StrideAxis| {
        WireExpr::Reshape(Reshape::Repeat, Box::new(wire), axis.count.into())
    };
    let slice = build_slice(first, slice_width, &strides, nets);
    let item = inner_repeats.iter().fold(slice, wrap_in_repeat);
    outer_repeats
        .iter()
        .fold(wrap_in_loops(item, &counts), wrap_in_repeat)
}

/// Builds a slice of `width` bits that starts at `first`, offset by each loop variable times its entry in `strides`.
fn build_slice(
    first: BitLocation,
    width: usize,
    strides: &[isize],
    nets: &[(Name, usize)],
) -> WireExpr {
    let (name, net_width) = &nets[first.net];
    if *net_width == width {
        return WireExpr::Net(name.clone());
    }
    WireExpr::Slice {
        net: name.clone(),
        high: build_index_expr(first.position + width - 1, strides),
        low: (width > 1).then(|| build_index_expr(first.position, strides)),
    }
}

/// Builds `start + strides[0] * i + strides[1] * j + ...`, without zero terms and unit factors.
fn build_index_expr(start: usize, strides: &[isize]) -> Expr {
    let mut sum = Expr::from(start);
    for (&stride, variable) in strides.iter().zip(LOOP_INDEX_NAMES) {
        let variable = Expr::Name(variable.into());
        let term = match stride.unsigned_abs() {
            0 => continue,
            1 => variable,
            factor => Expr::from(factor).into_binary(BinaryOperator::Multiply, variable),
        };
        sum = if stride < 0 {
            sum.into_binary(BinaryOperator::Subtract, term)
        } else if sum == Expr::Int(0) {
            term
        } else {
            sum.into_binary(BinaryOperator::Add, term)
        };
    }
    sum
}

/// Wraps `item` in a comprehension with one loop for each of `counts`, innermost first.
fn wrap_in_loops(item: WireExpr, counts: &[usize]) -> WireExpr {
    if counts.is_empty() {
        return item;
    }
    let build_header = |(count, variable): (&usize, &str)| LoopHeader {
        index: variable.into(),
        start: Expr::Int(0),
        end: (*count).into(),
    };
    let loops = counts
        .iter()
        .zip(LOOP_INDEX_NAMES)
        .rev()
        .map(build_header)
        .collect_vec();
    WireExpr::Comprehension(Box::new(item), loops)
}

/// Returns the shortest prefix of `bits` that gives `bits` when repeated a whole number of times.
pub(super) fn find_period(bits: &[Bit]) -> &[Bit] {
    let is_period = |length: &usize| {
        bits.len().is_multiple_of(*length) && bits[*length..] == bits[..bits.len() - length]
    };
    let length = (1..=bits.len() / 2).find(is_period).unwrap_or(bits.len());
    &bits[..length]
}

/// Counts the patterns and constant runs in a greedy cover of one period of `bits`.
pub(super) fn count_patterns(bits: &[Bit], locations: &BitLocations) -> usize {
    let mut remaining = find_period(bits);
    let mut pattern_count = 0;
    while !remaining.is_empty() {
        let length = match WiringPattern::match_prefix(remaining, locations) {
            Some(pattern) => pattern.len(),
            None => remaining
                .iter()
                .take_while(|bit| locations[bit.index()].is_none())
                .count(),
        };
        remaining = &remaining[length..];
        pattern_count += 1;
    }
    pattern_count
}
