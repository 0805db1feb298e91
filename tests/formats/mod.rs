//! Reading and writing every file format.

mod cells;
mod common;
mod forms;
mod handover;
mod hostile;
mod random;
mod round_trip;
mod set_reset;
mod source_sets;
mod source_spans;
mod verilog;
mod verilog_meaning;
mod verilog_shell;
mod vhdl;
mod written_files;
mod yosys_cells;
