//! Size limits, which turn an oversized input into an error before it exhausts the memory or the stack.

/// The maximum width of a net, in bits.
pub const MAX_WIDTH: usize = 1 << 22;
/// The maximum estimated number of two-input gates in a bit-blasted circuit.
pub const MAX_GATES: u64 = 1 << 25;
/// The maximum nesting depth of composite blocks.
pub const MAX_DEPTH: usize = 128;
/// The maximum number of bits, and of block input pins, in a circuit. Wires have no gates for [`MAX_GATES`] to count.
pub(super) const MAX_BITS: u64 = 4 * MAX_GATES;
