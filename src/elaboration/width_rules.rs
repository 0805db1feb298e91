//! The width rules of slices and reshapes. With [`super::resolved_call`], which has those of block calls, they are shared
//! by elaboration, the size estimate and the analysis of a schematic.

use std::ops::Range;

use super::error::ElaborateErrorKind;
use super::syntax::Reshape;
use crate::expression::{EvalError, Expr, Scope};

/// The evaluated bounds of `net[high:low]`. The slice is empty if `high` is `low - 1`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SliceBounds {
    high: i64,
    low: i64,
}

impl SliceBounds {
    /// Evaluates the bounds in `scope`. Without `low`, the slice is the single bit `high`.
    pub fn from_exprs(high: &Expr, low: Option<&Expr>, scope: &Scope) -> Result<Self, EvalError> {
        let high = high.evaluate_int(scope)?;
        let low = low.map_or(Ok(high), |low| low.evaluate_int(scope))?;
        Ok(Self { high, low })
    }

    /// The width of the slice, which does not depend on its net. It is negative if the bounds are reversed.
    pub fn compute_width(self) -> i64 {
        self.high.saturating_sub(self.low).saturating_add(1)
    }

    /// Returns the bit indices of the slice, or an error if it is not within the `net_width` bits of `net`.
    pub fn resolve_range(
        self,
        net: &str,
        net_width: usize,
    ) -> Result<Range<usize>, ElaborateErrorKind> {
        let Self { high, low } = self;
        if self.compute_width() == 0 {
            return Ok(0..0);
        }
        if 0 <= low && low <= high && high < net_width as i64 {
            return Ok(low as usize..high as usize + 1);
        }
        Err(ElaborateErrorKind::SliceOutOfRange {
            net: net.into(),
            high,
            low,
            width: net_width,
        })
    }
}

impl Reshape {
    /// Whether the size argument is the width of the result, whatever the width of the operand.
    pub(crate) fn has_explicit_width(self) -> bool {
        match self {
            Self::Extend | Self::SignExtend => true,
            Self::Repeat => false,
        }
    }

    /// Returns the width of the result, or `None` if it depends on an unknown `operand_width` or overflows.
    pub(super) fn infer_width(self, operand_width: Option<usize>, size: usize) -> Option<usize> {
        if self.has_explicit_width() {
            Some(size)
        } else {
            operand_width?.checked_mul(size)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolve_range_accepts_only_empty_or_contained_slices() {
        for (high, low, expected) in [
            (3, 1, Some(1..4)),
            (8, 9, Some(0..0)),
            (4, 1, None),
            (0, -1, None),
            (0, 2, None),
            (i64::MAX, i64::MIN, None),
        ] {
            let range = SliceBounds { high, low }.resolve_range("a", 4);
            assert_eq!(range.ok(), expected, "[{high}:{low}]");
        }
    }

    #[test]
    fn infer_width_needs_operand_only_for_repeat() {
        assert_eq!(Reshape::Extend.infer_width(None, 8), Some(8));
        assert_eq!(Reshape::Repeat.infer_width(None, 8), None);
        assert_eq!(Reshape::Repeat.infer_width(Some(3), 8), Some(24));
    }
}
