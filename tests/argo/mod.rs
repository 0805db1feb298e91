//! Plans, macrorules and their reuse, in fact domains and for circuits.

mod circuits;
mod common;
mod composition;
mod facts;
mod lazy_loading;
mod maintenance;
mod paper;
mod synthetic_library;
mod verilog;
