//! The intermediate representation: word-level circuits, block types and their semantics.
//!
//! A [`Circuit`] is an immutable dataflow graph of blocks whose widths are all known. Elaboration and the file readers
//! construct one through a [`CircuitBuilder`]. [`Circuit::bit_blast`] lowers it to a [`BitLevelCircuit`]: an
//! and-inverter graph (AIG) between registers and black boxes.

mod bit;
mod bit_blast;
mod black_box;
mod block_sources;
mod block_type;
mod boundary_area;
mod builder;
mod cell_instance;
mod circuit;
mod circuit_error;
mod circuit_state;
mod clock;
mod copy;
mod device;
mod device_blocks;
mod dont_care;
mod dont_touch;
mod finalize;
mod graph;
mod hierarchy;
mod initial_values;
mod limits;
mod mapped_netlist;
mod normalize;
mod port;
mod port_edits;
mod primitive;
mod register;
mod register_form;
mod semantics;
mod serialization;
mod source_table;
mod switch_netlist;
mod three_state;
mod traversal;
mod two_state;
mod type_name;

pub use bit::{Bit, BlockId, Signal};
pub use black_box::{BlackBox, BlackBoxKind, DONT_CARE_NAME, ThreeStateElement};
pub use builder::CircuitBuilder;
pub use cell_instance::CellExpansion;
pub(crate) use circuit::SerializedCircuit;
pub use circuit::{BitLevelCircuit, BlockType, BoundaryElement, Circuit, Composite};
pub use circuit_error::CircuitError;
pub(crate) use circuit_state::CircuitState;
pub use device::{Channel, Device, Strength};
pub use graph::Block;
pub use limits::{MAX_DEPTH, MAX_GATES, MAX_WIDTH};
pub use mapped_netlist::MappedNetlist;
pub use port::{Direction, IndexRange, Net, Pin, Port};
pub use primitive::{Gate, ShiftKind, Signedness, SopTable, WordOperator};
pub use register::{Clocking, Level, Register, Reset};
pub use register_form::{AsynchronousPins, RegisterForm, StorageKind};
pub use source_table::SourceInstance;
pub use switch_netlist::{SwitchEdge, SwitchNet, SwitchNetId, SwitchNetlist, SwitchTerminal};
pub use type_name::DONT_TOUCH_PARAMETER;
