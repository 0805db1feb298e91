//! Akin designs circuits with a grammar of proved rules, and learns new rules from before/after pairs.
//!
//! A [`workspace::Workspace`] holds the rule and cell libraries, and runs the jobs. This example learns a factoring rule
//! from a pair of 4-bit circuits, which then reduces the area of a 6-bit design:
//!
//! ```
//! use akin::base::{FormatError, JobControl};
//! use akin::flow::SynthesisParams;
//! use akin::formats::Format;
//! use akin::frontend;
//! use akin::ir::Circuit;
//! use akin::learning::Precedent;
//! use akin::passes::recognition::PROOF_SEARCH;
//! use akin::verify::{PortPairing, ProofBudget, prove_equivalence};
//! use akin::workspace::{Setup, Workspace};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let home = tempfile::tempdir()?;
//! let setup = Setup { home: Some(home.path().into()), ..Setup::default() };
//! let workspace = Workspace::open(setup.clone())?;
//! let control = JobControl::default();
//! let params = SynthesisParams::default();
//! let parse_module = |msb: usize, expression: &str| -> Result<Circuit, FormatError> {
//!     let text = format!("module m(input [{msb}:0] a, b, c, output [{msb}:0] y); assign y = {expression}; endmodule");
//!     Ok(frontend::parse(text.as_bytes(), Format::Verilog, workspace.context(), &Default::default())?.circuit)
//! };
//!
//! let design = parse_module(5, "a * b + a * c")?;
//! let baseline = workspace.implement(&design, &params, &control)?;
//!
//! let precedent = Precedent {
//!     name: "factor".into(),
//!     before: parse_module(3, "a * b + a * c")?,
//!     after: parse_module(3, "a * (b + c)")?,
//!     pairing: PortPairing::ByName,
//!     sources: ["before".into(), "after".into()],
//!     reset: None,
//! };
//! workspace.learn(&precedent, None, &control)?;
//!
//! let improved = Workspace::open(setup)?.implement(&design, &params, &control)?;
//! assert!(improved.quality.area < baseline.quality.area);
//!
//! let verdict = prove_equivalence(&design, &improved.circuit, PortPairing::ByName, ProofBudget::CHECK, PROOF_SEARCH, &control)?;
//! assert!(verdict.is_proved());
//! # Ok(())
//! # }
//! ```
//!
//! Each module uses only those listed above it; `docs/architecture.md` says what each is for.

pub mod base;

pub mod expression;

pub mod aig;

pub mod solver;

pub mod technology;

pub mod ir;

pub mod verify;

pub mod elaboration;

pub mod simulation;

pub mod timing;

pub mod formats;

pub mod frontend;

pub mod ebl;

pub mod rules;

pub mod passes;

pub mod flow;

pub mod learning;

pub mod report;

pub mod schematic;

pub mod workspace;

#[cfg(feature = "gui")]
pub mod gui;

pub mod cli;
