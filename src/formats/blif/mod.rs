//! The Berkeley Logic Interchange Format, with the additions of Yosys and ABC.

mod latch_cells;
mod parameters;
mod read;
mod statements;
mod write;

pub(crate) use read::read;
pub(crate) use write::write;
