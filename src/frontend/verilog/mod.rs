//! Verilog and SystemVerilog. The built-in reader takes netlists, continuous assignments and plain registers, and hands
//! everything else over to slang and Yosys.

mod always;
mod compilation_unit;
mod conditionals;
mod elaborate;
mod evaluate;
mod expressions;
mod file_selection;
mod handover;
mod instances;
mod lexer;
mod literal;
mod outline;
mod parser;
mod pragmas;
mod reader;
mod scope;
mod settings;
mod stop;
mod syntax;
mod token_groups;

pub use file_selection::list_included_files;
pub(super) use reader::{read, read_sources};

use self::stop::{Result, Stop};
