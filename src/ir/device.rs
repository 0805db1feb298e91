//! Devices: transistors and the other elements of a transistor-level circuit.
//!
//! A device is a boundary, because its output is not a function of its inputs alone. Only a whole network of devices
//! has Boolean semantics, which the switch-level prover in `verify` extracts.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Device {
    /// Connects its drain to its source while its gate is at the active level.
    Transistor(Channel, Strength),
    /// Shorts its inputs and its output into one net.
    Junction,
    /// A junction that may hold its value through feedback. Every cycle of transistors passes through one.
    StorageNode {
        initial: bool,
        /// Whether the node may start at either value. Only simulations then start it at `initial`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_unknown: bool,
    },
    /// The complement of an input, supplied by the environment.
    GivenInverse,
    /// The second phase of a two-phase clock, supplied by the environment. The two phases are never both high.
    OtherPhase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Channel {
    N,
    P,
}

/// The drive strength of a transistor. A path of strong transistors overrides any path that contains a weak one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Strength {
    Strong,
    Weak,
}

impl Channel {
    /// Returns the gate value that turns the transistor on. The opposite value passes without a threshold drop.
    pub fn get_active_level(self) -> bool {
        self == Self::N
    }
}

impl Device {
    /// Returns the device of the primitive block type `name`, with default parameters.
    pub fn from_name(name: &str) -> Option<Self> {
        let devices = [
            Self::Transistor(Channel::N, Strength::Strong),
            Self::Transistor(Channel::P, Strength::Strong),
            Self::Junction,
            Self::StorageNode {
                initial: false,
                is_unknown: false,
            },
            Self::GivenInverse,
            Self::OtherPhase,
        ];
        devices.into_iter().find(|device| device.get_name() == name)
    }

    pub fn get_name(self) -> &'static str {
        match self {
            Self::Transistor(Channel::N, _) => "Nmos",
            Self::Transistor(Channel::P, _) => "Pmos",
            Self::Junction => "Junction",
            Self::StorageNode { .. } => "StorageNode",
            Self::GivenInverse => "GivenInverse",
            Self::OtherPhase => "OtherPhase",
        }
    }

    /// Whether the device shorts any number of inputs into one net.
    pub fn is_junction(self) -> bool {
        matches!(self, Self::Junction | Self::StorageNode { .. })
    }

    /// Whether the device represents an additional input port.
    pub fn is_external_input(self) -> bool {
        matches!(self, Self::GivenInverse | Self::OtherPhase)
    }
}
