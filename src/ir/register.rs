//! Registers: flip-flops and latches, each with an explicit clock pin.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::port::Pin;

/// A word of storage bits with shared controls.
/// Its input pins are `d` and `clock`, then those of `enable`, `reset` and `set` that it has, in that order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Register {
    /// The power-up value of each bit, or `None` if it is unknown.
    pub initial: SmallVec<[Option<bool>; 16]>,
    pub clocking: Clocking,
    /// The active level of the enable pin, if there is one.
    pub enable: Option<Level>,
    pub reset: Option<Reset>,
    /// The active level of a second asynchronous control, which only a register with a `reset` may have. It forces the
    /// complement of the reset value for as long as it is active and the reset is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set: Option<Level>,
    /// Whether synthesis must keep the register where it is. This has no effect on its behavior.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dont_touch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Clocking {
    /// A flip-flop that samples `d` when its clock changes to this level.
    Edge(Level),
    /// A latch that is transparent while its clock is at this level.
    Latch(Level),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Level {
    Low,
    High,
}

/// An asynchronous reset. A synchronous reset is represented as combinational logic that drives `d`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reset {
    pub active: Level,
    pub value: SmallVec<[bool; 16]>,
}

impl Clocking {
    pub const RISING: Self = Self::Edge(Level::High);
}

impl Register {
    /// Creates a rising-edge flip-flop with no other control, which Hall's `Delay` stands for.
    pub fn new_delay(initial: impl IntoIterator<Item = Option<bool>>) -> Self {
        Self {
            initial: initial.into_iter().collect(),
            clocking: Clocking::RISING,
            enable: None,
            reset: None,
            set: None,
            dont_touch: false,
        }
    }

    pub fn width(&self) -> usize {
        self.initial.len()
    }

    /// Returns the one-bit register at `position`, with the same controls and without the don't-touch mark.
    pub fn extract_bit(&self, position: usize) -> Self {
        let initial = self.initial[position..=position].into();
        let reset = self.reset.as_ref().map(|reset| Reset {
            active: reset.active,
            value: reset.value[position..=position].into(),
        });
        Self {
            initial,
            reset,
            dont_touch: false,
            ..*self
        }
    }

    /// Selects the clock from `inputs`, which has one value per input bit.
    pub fn get_clock<T: Copy>(&self, inputs: &[T]) -> T {
        inputs[self.width()]
    }

    /// Selects `[clock, enable, reset, set]` from `inputs`, which has one value per input bit. An absent pin gives `None`.
    pub fn get_controls<T: Copy>(&self, inputs: &[T]) -> [Option<T>; 4] {
        let mut controls = inputs[self.width()..].iter().copied();
        self.get_control_mask()
            .map(|is_present| if is_present { controls.next() } else { None })
    }

    /// Like [`Self::get_controls`], but complements the active-low pins, so that each value is true when it is active.
    pub fn get_active_controls<T: Copy + Not<Output = T>>(&self, inputs: &[T]) -> [Option<T>; 4] {
        let (Clocking::Edge(clock_level) | Clocking::Latch(clock_level)) = self.clocking;
        let reset_level = self.reset.as_ref().map(|reset| reset.active);
        let levels = [Some(clock_level), self.enable, reset_level, self.set];
        let pins = self.get_controls(inputs);
        std::array::from_fn(|index| match levels[index]? {
            Level::High => pins[index],
            Level::Low => Some(!pins[index]?),
        })
    }

    /// Returns whether the clock, enable, reset and set pins are present.
    fn get_control_mask(&self) -> [bool; 4] {
        [
            true,
            self.enable.is_some(),
            self.reset.is_some(),
            self.set.is_some(),
        ]
    }

    pub(super) fn iter_input_pins(&self) -> impl Iterator<Item = Pin> {
        let control_pins = ["clock", "enable", "reset", "set"]
            .into_iter()
            .zip(self.get_control_mask())
            .filter(|(_, is_present)| *is_present)
            .map(|(name, _)| Pin::new(name, 1));
        std::iter::once(Pin::new("d", self.width())).chain(control_pins)
    }
}
