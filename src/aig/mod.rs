//! And-inverter graphs (AIGs), with truth tables, NPN transforms, cut enumeration and bit-parallel simulation.

mod cut_enumeration;
mod cuts;
mod editable;
mod equivalence_classes;
mod gate_shapes;
mod graph;
mod literal;
mod node_marks;
pub mod npn;
mod signatures;
mod simulate;
mod simulation_vector;
mod strash_table;
mod ternary;
mod traversal;
pub mod truth_table;

pub use cut_enumeration::{CutEnumerator, enumerate_cuts};
pub use cuts::Cut;
pub use editable::EditableAig;
pub(crate) use equivalence_classes::EquivalenceClasses;
pub use gate_shapes::{GateShape, ShapeFunction, ShapeGraph};
pub use graph::Aig;
pub use literal::{Lit, Node};
pub(crate) use node_marks::NodeMarks;
pub use signatures::Signature;
pub use simulate::{PatternGenerator, SimulationWord};
pub use simulation_vector::SimulationVector;
pub(crate) use strash_table::StrashTable;
pub use ternary::TernaryWord;
pub(crate) use traversal::{ConeTraversal, traverse_preorder};
