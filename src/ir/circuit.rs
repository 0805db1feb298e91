//! The mutually recursive data types of the IR: a circuit contains block types, and a composite block type contains a
//! circuit and its bit-level form. Their operations are in the other files of this module.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::bit::{Bit, BlockId, Signal};
use super::black_box::BlackBox;
use super::port::{Net, Port};
use super::primitive::{Gate, ShiftKind, Signedness, SopTable, WordOperator};
use super::register::Register;
use super::source_table::SourceTable;
use crate::aig::{Aig, Lit};
use crate::base::Name;
use crate::expression::Value;
use crate::technology::Cell;

/// A dataflow graph of blocks, stored in compact arrays.
///
/// Only a [`CircuitBuilder`](super::CircuitBuilder) constructs one, which guarantees that:
/// - every bit has exactly one driver;
/// - each block comes after the blocks that drive its inputs, unless either of the two is a boundary;
/// - bits are numbered in order: the two constants, the input bits, then the output bits of each block.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "SerializedCircuit", try_from = "SerializedCircuit")]
pub struct Circuit {
    pub(crate) name: Name,
    pub(crate) ports: Vec<Port>,
    pub(crate) clock: Option<Bit>,
    pub(super) is_clock_supplied: bool,
    #[serde(rename = "kinds")]
    pub(crate) block_types: Vec<BlockType>,
    #[serde(rename = "slots")]
    pub(super) block_records: Vec<BlockRecord>,
    /// The input bits of all blocks, concatenated in block order.
    pub(crate) pins: Vec<Bit>,
    /// The block that drives each bit after the constants and the input bits.
    pub(super) drivers: Vec<BlockId>,
    pub(crate) input_bit_count: usize,
    pub(crate) labels: Vec<Net>,
    pub(super) block_names: BTreeMap<BlockId, Name>,
    pub(super) source_table: SourceTable,
    #[serde(rename = "size")]
    pub(crate) gate_estimate: u64,
    pub(crate) has_boundary: bool,
}

/// The location of one block's data in the arrays of its circuit or builder.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct BlockRecord {
    /// An index into `block_types`.
    pub type_index: u32,
    /// A range of indices into `pins`.
    pub pins: Range<u32>,
    /// The indices of the block's output bits.
    pub outputs: Range<u32>,
}

/// The form of a [`Circuit`] in derivation files. It omits all that the builder can recompute.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Stored")]
pub(crate) struct SerializedCircuit<Type = BlockType> {
    pub name: Name,
    pub ports: Vec<Port>,
    pub clock: Option<Bit>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_clock_supplied: bool,
    #[serde(rename = "kinds")]
    pub block_types: Vec<Type>,
    /// For each block, its index into `block_types` and its input bits.
    pub blocks: Vec<(usize, Signal)>,
    pub labels: Vec<Net>,
    /// Block indices, in ascending order, with their instance names.
    pub block_names: Vec<(usize, Name)>,
}

/// A block type with all its parameters bound, such as an 8-bit `Add`. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Kind")]
pub enum BlockType {
    /// A bitwise gate on `inputs` words of `width` bits.
    Gate {
        gate: Gate,
        inputs: usize,
        width: usize,
    },
    Word {
        operator: WordOperator,
        width: usize,
    },
    /// The low `width` bits of the product of two words that are `a` and `b` bits wide.
    Multiply {
        a: usize,
        b: usize,
        width: usize,
        signedness: Signedness,
    },
    /// Shifts a word of `width` bits by an unsigned distance that is `amount` bits wide.
    Shift {
        shift: ShiftKind,
        width: usize,
        amount: usize,
    },
    /// A weighted sum of bits: `heights[i]` of them have the weight 2^i. The sum has one bit per column.
    BitSum {
        heights: Arc<[usize]>,
    },
    Table(Arc<SopTable>),
    Register(Arc<Register>),
    Cell(Arc<Cell>),
    Composite(Arc<Composite>),
    BlackBox(Arc<BlackBox>),
}

/// A block type defined by a circuit: an elaborated library block, or a module from a source file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Composite {
    pub(super) body: Circuit,
    pub(super) parameters: Vec<(Name, Value)>,
    #[serde(skip)]
    pub(super) bit_level: OnceLock<BitLevelCircuit>,
}

// Two source files may define different modules with the same name, so equality compares the whole bodies.
impl PartialEq for Composite {
    fn eq(&self, other: &Self) -> bool {
        self.parameters == other.parameters && self.body == other.body
    }
}

impl Eq for Composite {}

impl Hash for Composite {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.body.name, &self.parameters).hash(state);
    }
}

/// A bit-blasted circuit: the combinational logic between its ports and its boundary elements.
#[derive(Clone, Debug, Default)]
pub struct BitLevelCircuit {
    /// The AIG's inputs are the circuit's input bits, then the outputs of each boundary element.
    /// Its outputs are the circuit's output bits, then the inputs of each boundary element.
    pub aig: Aig,
    pub boundary_elements: Vec<BoundaryElement>,
    /// The literal of each bit of the top-level circuit, by [`Bit::index`].
    pub bit_literals: Vec<Lit>,
}

/// A block that bit-blasting leaves outside the AIG: a one-bit register or a black box from any level of the hierarchy
/// or, during synthesis, a don't-touch primitive.
#[derive(Clone, Debug, PartialEq)]
pub struct BoundaryElement {
    pub block_type: BlockType,
    /// The hierarchical name of a register's output net or of a black box instance, such as `row3.word[0]`.
    pub name: Name,
    /// For a cell that holds a register: the position of the output that carries it, and the name of that net.
    pub output_label: Option<(usize, Name)>,
}
