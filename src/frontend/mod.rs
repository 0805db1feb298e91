//! Reads source sets: selects the reader by extension, and elaborates Verilog and VHDL.

mod dispatch;
mod file_list;
mod process_control;
mod program;
mod source_set;
mod verilog;
mod vhdl;

pub use dispatch::{parse, read, read_sources, read_with_declared_options};
pub use file_list::PathBase;
pub use source_set::{LIST_EXTENSION, SourceSet};
pub use verilog::list_included_files;
