//! Black boxes: blocks that have pins but no Boolean semantics.

use serde::{Deserialize, Serialize};

use super::device::{Device, Strength};
use super::port::{Pin, iter_operand_pins};
use crate::base::Name;

/// A block with no known implementation. Every pass preserves it unchanged.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlackBox {
    pub name: Name,
    /// Parameter names with their values as Verilog text.
    pub parameters: Vec<(Name, Name)>,
    pub inputs: Vec<Pin>,
    pub outputs: Vec<Pin>,
    pub nature: BlackBoxKind,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Nature")]
pub enum BlackBoxKind {
    /// External hardware, such as a memory macro or a pad. It may have state and side effects.
    #[default]
    Foreign,
    /// An uninterpreted function of its inputs, such as Hall's f and g.
    Undefined,
    /// A gear mechanism, whose nets are shafts. Each output's speed is a linear combination of the input speeds: the
    /// element `[output][input]` is the coefficient, as a numerator and a denominator.
    Gears(Vec<Vec<(i64, i64)>>),
    /// An element of a transistor-level circuit.
    Device(Device),
    /// The value `x`, which an implementation may choose.
    DontCare,
    /// A part of a net that may float or have several drivers.
    ThreeState(ThreeStateElement),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ThreeStateElement {
    /// Drives its output with its first input while its second is 1.
    Driver,
    /// Joins three-state outputs into one net.
    Bus,
    /// Joins three-state outputs to its first input, which is a bit of an input port.
    InoutPort,
}

/// The type name of a don't-care.
pub const DONT_CARE_NAME: &str = "DontCare";

impl BlackBox {
    pub(super) fn new_dont_care(width: usize) -> Self {
        Self {
            name: DONT_CARE_NAME.into(),
            parameters: vec![("width".into(), width.to_string().into())],
            inputs: Vec::new(),
            outputs: vec![Pin::new("y", width)],
            nature: BlackBoxKind::DontCare,
        }
    }

    pub(super) fn from_three_state(element: ThreeStateElement, input_count: usize) -> Self {
        let operands = iter_operand_pins(input_count.max(1), 1).collect();
        let (name, inputs, output) = match element {
            ThreeStateElement::Driver => (
                "ThreeStateDriver",
                vec![Pin::new("data", 1), Pin::new("enable", 1)],
                Some("y"),
            ),
            ThreeStateElement::Bus => ("ThreeStateBus", operands, Some("y")),
            ThreeStateElement::InoutPort => ("InoutPort", operands, None),
        };
        Self {
            name: name.into(),
            parameters: Vec::new(),
            inputs,
            outputs: output.map(|name| Pin::new(name, 1)).into_iter().collect(),
            nature: BlackBoxKind::ThreeState(element),
        }
    }

    pub fn is_dont_care(&self) -> bool {
        self.nature == BlackBoxKind::DontCare
    }

    /// Returns the black box of `device`. `input_count` applies only to junctions and storage nodes.
    pub(super) fn from_device(device: Device, input_count: usize) -> Self {
        let create_flag = |name: &str, is_set: bool| {
            vec![(Name::new(name), Name::new(if is_set { "1" } else { "0" }))]
        };
        let create_pins = |count| iter_operand_pins(count, 1).collect();
        let (parameters, inputs, output_name) = match device {
            Device::Transistor(_, strength) => (
                create_flag("weak", strength == Strength::Weak),
                vec![Pin::new("gate", 1), Pin::new("source", 1)],
                "drain",
            ),
            Device::Junction => (Vec::new(), create_pins(input_count), "y"),
            Device::StorageNode {
                initial,
                is_unknown,
            } => {
                let mut flags = create_flag("initial", initial);
                if is_unknown {
                    flags.extend(create_flag("known", false));
                }
                (flags, create_pins(input_count), "y")
            }
            Device::GivenInverse | Device::OtherPhase => (Vec::new(), create_pins(1), "y"),
        };
        Self {
            name: device.get_name().into(),
            parameters,
            inputs,
            outputs: vec![Pin::new(output_name, 1)],
            nature: BlackBoxKind::Device(device),
        }
    }

    /// Whether the pins and parameters are consistent with the black box's kind.
    pub(crate) fn is_well_formed(&self) -> bool {
        match &self.nature {
            BlackBoxKind::Foreign | BlackBoxKind::Undefined => true,
            BlackBoxKind::Device(device) => *self == Self::from_device(*device, self.inputs.len()),
            BlackBoxKind::ThreeState(element) => {
                *self == Self::from_three_state(*element, self.inputs.len())
            }
            BlackBoxKind::DontCare => {
                let first_output = self.outputs.first();
                first_output.is_some_and(|pin| *self == Self::new_dont_care(pin.width))
            }
            BlackBoxKind::Gears(ratios) => {
                let is_valid_row = |row: &Vec<(i64, i64)>| {
                    row.len() == self.inputs.len()
                        && row.iter().all(|(_, denominator)| *denominator != 0)
                };
                let mut pins = self.inputs.iter().chain(&self.outputs);
                pins.all(|pin| pin.width == 1)
                    && ratios.len() == self.outputs.len()
                    && ratios.iter().all(is_valid_row)
            }
        }
    }
}
