//! Yosys's netlists and the cells that they are made of.

mod body;
mod cell_order;
mod cells;
mod gates;
mod memory;
pub(crate) mod netlist;
pub(crate) mod read;
mod shared_nets;
mod unknown_comparison;
mod write;

pub(crate) use gates::gate;
pub(crate) use read::read;
pub(crate) use write::write;
