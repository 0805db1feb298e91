//! The primitives that spell a register in a definition. Each has its own list of pins; the polarities and values are
//! parameters.

use itertools::iproduct;

use super::register::{Clocking, Register};

/// Indexed by [`StorageKind`], by the presence of an enable, and by [`AsynchronousPins`].
const NAMES: [[[&str; 3]; 2]; 3] = [
    [
        ["Delay", "ResetDelay", "SetResetDelay"],
        ["EnableDelay", "EnableResetDelay", "EnableSetResetDelay"],
    ],
    [
        ["FlipFlop", "ResetFlipFlop", "SetResetFlipFlop"],
        [
            "EnableFlipFlop",
            "EnableResetFlipFlop",
            "EnableSetResetFlipFlop",
        ],
    ],
    [
        ["Latch", "ResetLatch", "SetResetLatch"],
        ["EnableLatch", "EnableResetLatch", "EnableSetResetLatch"],
    ],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageKind {
    /// A rising-edge flip-flop whose clock the sheet supplies.
    Delay,
    FlipFlop,
    Latch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsynchronousPins {
    None,
    Reset,
    SetAndReset,
}

/// One register primitive, such as `EnableResetFlipFlop`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterForm {
    pub kind: StorageKind,
    pub has_enable: bool,
    pub asynchronous_pins: AsynchronousPins,
}

impl RegisterForm {
    pub fn iter_all() -> impl Iterator<Item = Self> {
        iproduct!(
            [
                StorageKind::Delay,
                StorageKind::FlipFlop,
                StorageKind::Latch
            ],
            [false, true],
            [
                AsynchronousPins::None,
                AsynchronousPins::Reset,
                AsynchronousPins::SetAndReset
            ]
        )
        .map(|(kind, has_enable, asynchronous_pins)| Self {
            kind,
            has_enable,
            asynchronous_pins,
        })
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::iter_all().find(|form| form.get_name() == name)
    }

    /// Returns the form that has an argument for each pin of `register`.
    pub fn from_register(register: &Register) -> Self {
        let kind = match register.clocking {
            Clocking::Edge(_) => StorageKind::FlipFlop,
            Clocking::Latch(_) => StorageKind::Latch,
        };
        let asynchronous_pins = match (&register.reset, register.set) {
            (None, _) => AsynchronousPins::None,
            (Some(_), None) => AsynchronousPins::Reset,
            (Some(_), Some(_)) => AsynchronousPins::SetAndReset,
        };
        Self {
            kind,
            has_enable: register.enable.is_some(),
            asynchronous_pins,
        }
    }

    pub fn get_name(self) -> &'static str {
        NAMES[self.kind as usize][usize::from(self.has_enable)][self.asynchronous_pins as usize]
    }

    /// Returns the form with the same controls that is of `kind`.
    pub fn with_kind(self, kind: StorageKind) -> Self {
        Self { kind, ..self }
    }

    /// Whether this is `Delay`, `FlipFlop`, `Latch` or `ResetFlipFlop`.
    pub fn is_basic(self) -> bool {
        let is_reset_flip_flop =
            self.kind == StorageKind::FlipFlop && self.asynchronous_pins == AsynchronousPins::Reset;
        !self.has_enable && (self.asynchronous_pins == AsynchronousPins::None || is_reset_flip_flop)
    }
}
