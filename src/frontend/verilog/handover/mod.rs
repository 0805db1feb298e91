//! Hands Verilog over to Yosys: first to its slang front end, then to its own reader.

mod cleanup;
mod job;
mod native;
mod routes;
mod slang;
mod stubs;

pub(super) use routes::{find_yosys, read_with_yosys};
