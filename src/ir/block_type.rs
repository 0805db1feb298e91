//! The constructors, pins and structural properties of block types.

use std::sync::{Arc, OnceLock};

use smallvec::{SmallVec, smallvec};

use super::bit::{Bit, Signal};
use super::black_box::{BlackBox, BlackBoxKind};
use super::circuit::{BitLevelCircuit, BlockType, Circuit, Composite};
use super::port::{Net, Pin, iter_operand_pins};
use super::primitive::{Gate, WordOperator};
use super::register::Register;
use crate::base::Name;
use crate::expression::Value;

type PinList = SmallVec<[Pin; 4]>;

/// The estimated two-input gates in an XOR, or in one bit of a comparator.
const XOR_GATES: usize = 3;
/// The estimated two-input gates in a 2:1 multiplexer.
const MUX_GATES: usize = 3;
/// The estimated two-input gates in a full adder.
const FULL_ADDER_GATES: usize = 7;
/// The maximum number of barrel shifter stages in an estimate. Higher bits of the shift amount add no stage, because
/// they exceed the maximum net width.
const MAX_SHIFTER_STAGES: usize = 24;

impl BlockType {
    /// Returns a one-bit gate with `input_count` inputs.
    pub fn from_gate(gate: Gate, input_count: usize) -> Self {
        Self::Gate {
            gate,
            inputs: input_count,
            width: 1,
        }
    }

    pub fn from_register(register: Register) -> Self {
        Self::Register(Arc::new(register))
    }

    /// Returns a composite block type with the name, ports and behavior of `body`.
    pub fn from_body(body: Circuit, parameters: Vec<(Name, Value)>) -> Self {
        Self::Composite(Arc::new(Composite {
            body,
            parameters,
            bit_level: OnceLock::new(),
        }))
    }

    pub fn get_input_pins(&self) -> PinList {
        use WordOperator::*;
        match *self {
            Self::Gate { inputs, width, .. } => iter_operand_pins(inputs, width).collect(),
            Self::Word { operator, width } => match operator {
                Mux => smallvec![
                    Pin::new("a", width),
                    Pin::new("b", width),
                    Pin::new("select", 1)
                ],
                All | Any | Parity => smallvec![Pin::new("a", width)],
                Add | Subtract | Divide | Remainder | Equal | Less => {
                    smallvec![Pin::new("a", width), Pin::new("b", width)]
                }
            },
            Self::Multiply { a, b, .. } => smallvec![Pin::new("a", a), Pin::new("b", b)],
            Self::Shift { width, amount, .. } => {
                smallvec![Pin::new("a", width), Pin::new("amount", amount)]
            }
            Self::BitSum { ref heights } => smallvec![Pin::new("bits", heights.iter().sum())],
            Self::Table(ref table) => iter_operand_pins(table.inputs, 1).collect(),
            Self::Register(ref register) => register.iter_input_pins().collect(),
            Self::Cell(ref cell) => cell
                .inputs
                .iter()
                .map(|name| Pin::new(name.clone(), 1))
                .collect(),
            Self::Composite(ref composite) => composite.body.iter_inputs().map(to_pin).collect(),
            Self::BlackBox(ref black_box) => black_box.inputs.as_slice().into(),
        }
    }

    pub fn get_output_pins(&self) -> PinList {
        match self {
            Self::Register(register) => smallvec![Pin::new("q", register.width())],
            Self::Cell(cell) => cell
                .outputs
                .iter()
                .map(|output| Pin::new(output.name.clone(), 1))
                .collect(),
            Self::Composite(composite) => composite.body.iter_outputs().map(to_pin).collect(),
            Self::BlackBox(black_box) => black_box.outputs.as_slice().into(),
            Self::Gate { .. }
            | Self::Word { .. }
            | Self::Multiply { .. }
            | Self::Shift { .. }
            | Self::BitSum { .. }
            | Self::Table(_) => smallvec![Pin::new("y", self.output_bit_count())],
        }
    }

    pub fn input_bit_count(&self) -> usize {
        self.get_input_pins().iter().map(|pin| pin.width).sum()
    }

    pub fn output_bit_count(&self) -> usize {
        use WordOperator::*;
        match self {
            Self::Word { operator, width } => match operator {
                All | Any | Parity | Equal | Less => 1,
                Mux | Add | Subtract | Divide | Remainder => *width,
            },
            Self::Gate { width, .. } | Self::Multiply { width, .. } | Self::Shift { width, .. } => {
                *width
            }
            Self::BitSum { heights } => heights.len(),
            Self::Table(_) => 1,
            Self::Cell(cell) => cell.outputs.len(),
            Self::Register(_) | Self::Composite(_) | Self::BlackBox(_) => {
                self.get_output_pins().iter().map(|pin| pin.width).sum()
            }
        }
    }

    /// Whether the block delimits combinational logic: its outputs act as primary inputs, and cycles may pass through
    /// it.
    pub fn is_boundary(&self) -> bool {
        matches!(self, Self::Register(_) | Self::BlackBox(_))
    }

    pub fn as_register(&self) -> Option<&Register> {
        if let Self::Register(register) = self {
            Some(register)
        } else {
            None
        }
    }

    pub fn as_black_box(&self) -> Option<&BlackBox> {
        if let Self::BlackBox(black_box) = self {
            Some(black_box)
        } else {
            None
        }
    }

    pub(super) fn as_composite(&self) -> Option<&Composite> {
        if let Self::Composite(composite) = self {
            Some(composite)
        } else {
            None
        }
    }

    /// Whether the block is a boundary or contains one at any depth.
    pub fn has_boundary(&self) -> bool {
        self.is_boundary()
            || matches!(self, Self::Composite(composite) if composite.body.has_boundary())
    }

    /// Whether the block is or contains a foreign black box, a device or a three-state element. Such a block is live even with no fanouts.
    pub fn has_side_effects(&self) -> bool {
        match self {
            Self::BlackBox(black_box) => match black_box.nature {
                BlackBoxKind::Foreign | BlackBoxKind::Device(_) | BlackBoxKind::ThreeState(_) => {
                    true
                }
                BlackBoxKind::Undefined | BlackBoxKind::Gears(_) | BlackBoxKind::DontCare => false,
            },
            Self::Composite(composite) => {
                let body = &composite.body;
                body.has_boundary() && body.block_types().iter().any(Self::has_side_effects)
            }
            Self::Gate { .. }
            | Self::Word { .. }
            | Self::Multiply { .. }
            | Self::Shift { .. }
            | Self::BitSum { .. }
            | Self::Table(_)
            | Self::Register(_)
            | Self::Cell(_) => false,
        }
    }

    /// Returns the one-bit version of a bitwise block (a gate or a multiplexer), and `None` for any other block.
    pub fn to_bit_slice(&self) -> Option<Self> {
        match *self {
            Self::Gate { gate, inputs, .. } => Some(Self::from_gate(gate, inputs)),
            Self::Word { operator, .. } => {
                (operator == WordOperator::Mux).then_some(Self::Word { operator, width: 1 })
            }
            Self::Multiply { .. }
            | Self::Shift { .. }
            | Self::BitSum { .. }
            | Self::Table(_)
            | Self::Register(_)
            | Self::Cell(_)
            | Self::Composite(_)
            | Self::BlackBox(_) => None,
        }
    }

    /// Selects from the block's `inputs` the inputs of [`Self::to_bit_slice`] for the output bit at `position`.
    pub fn get_slice_inputs(&self, inputs: &[Bit], position: usize) -> Signal {
        // The modulo gives every slice of a multiplexer the same one-bit select.
        inputs
            .chunks(self.output_bit_count())
            .map(|word| word[position % word.len()])
            .collect()
    }

    /// Whether the output is invariant under any permutation of the input pins.
    pub fn is_commutative(&self) -> bool {
        match self {
            Self::Gate { .. } => true,
            Self::Word { operator, .. } => {
                matches!(operator, WordOperator::Add | WordOperator::Equal)
            }
            Self::Multiply { a, b, .. } => a == b,
            Self::Shift { .. }
            | Self::BitSum { .. }
            | Self::Table(_)
            | Self::Register(_)
            | Self::Cell(_)
            | Self::Composite(_)
            | Self::BlackBox(_) => false,
        }
    }

    /// Estimates the number of two-input gates after bit-blasting. The result is at least the number of output bits.
    pub fn estimate_gate_count(&self) -> u64 {
        use WordOperator::*;
        let gate_count = match *self {
            Self::Gate {
                gate: Gate::Xor | Gate::Xnor,
                inputs,
                width,
            } => multiply_saturating(&[XOR_GATES, inputs.max(1) - 1, width]),
            Self::Gate { inputs, width, .. } => multiply_saturating(&[inputs.max(1) - 1, width]),
            Self::Word { operator, width } => match operator {
                All | Any => width as u64,
                Mux => multiply_saturating(&[MUX_GATES, width]),
                Parity | Equal | Less => multiply_saturating(&[XOR_GATES, width]),
                Add | Subtract => multiply_saturating(&[FULL_ADDER_GATES, width]),
                Divide | Remainder => {
                    multiply_saturating(&[FULL_ADDER_GATES + MUX_GATES, width, width])
                }
            },
            Self::Multiply { a, b, width, .. } => {
                // Each partial product bit takes one AND gate and one full adder.
                multiply_saturating(&[1 + FULL_ADDER_GATES, a.min(width), b.min(width)])
            }
            Self::Shift { width, amount, .. } => {
                multiply_saturating(&[MUX_GATES, width, amount.min(MAX_SHIFTER_STAGES)])
            }
            Self::BitSum { .. } => multiply_saturating(&[FULL_ADDER_GATES, self.input_bit_count()]),
            Self::Table(ref table) => multiply_saturating(&[table.inputs, table.rows.len()]),
            Self::Cell(ref cell) => cell.inputs.len() as u64,
            Self::Composite(ref composite) => composite.body.gate_estimate(),
            Self::Register(_) | Self::BlackBox(_) => 0,
        };
        gate_count.max(self.output_bit_count() as u64)
    }
}

fn to_pin(net: &Net) -> Pin {
    Pin::new(net.name.clone(), net.width())
}

fn multiply_saturating(factors: &[usize]) -> u64 {
    factors.iter().fold(1, |product: u64, factor| {
        product.saturating_mul(*factor as u64)
    })
}

impl Composite {
    pub fn body(&self) -> &Circuit {
        &self.body
    }

    pub fn parameters(&self) -> &[(Name, Value)] {
        &self.parameters
    }

    /// Returns the bit-blasted body, which is computed once and shared by all blocks of this type.
    pub fn bit_level(&self) -> &BitLevelCircuit {
        self.bit_level.get_or_init(|| self.body.bit_blast())
    }
}
