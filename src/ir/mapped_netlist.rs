//! The result of technology mapping: exactly the cells that a netlist file holds.

use std::borrow::Cow;
use std::sync::Arc;

use super::cell_instance::CellExpansion;
use super::circuit::{BlockType, Circuit};
use super::circuit_error::CircuitError;
use crate::technology::ComplexCell;

/// A flat circuit in which every block is one instance: a combinational cell, a complex cell or a black box. For a
/// library without sequential cells, such as the default one, each bit of a register with no enable is an instance too.
#[derive(Clone, Debug)]
pub struct MappedNetlist {
    circuit: Circuit,
    /// The definitions of the flip-flops, latches and three-state drivers that mapping selected.
    complex_cells: Vec<Arc<ComplexCell>>,
}

impl MappedNetlist {
    /// Returns `None` if `circuit` has a block that is not an instance.
    pub fn new(circuit: Circuit, complex_cells: Vec<Arc<ComplexCell>>) -> Option<Self> {
        let mut registers = circuit
            .block_types()
            .iter()
            .filter_map(BlockType::as_register);
        let is_netlist = circuit.is_mapped() && registers.all(|register| register.enable.is_none());
        is_netlist.then_some(Self {
            circuit,
            complex_cells,
        })
    }

    pub fn circuit(&self) -> &Circuit {
        &self.circuit
    }

    /// Returns the circuit with registers in place of the sequential cells that mapping selected.
    pub fn to_behavior(&self) -> Result<Cow<'_, Circuit>, CircuitError> {
        self.circuit
            .expand_instances(&self.complex_cells, CellExpansion::All)
    }
}

impl Circuit {
    /// Whether every top-level block is a cell, a register or a black box.
    pub fn is_mapped(&self) -> bool {
        self.block_types()
            .iter()
            .all(|block_type| block_type.is_boundary() || matches!(block_type, BlockType::Cell(_)))
    }
}
