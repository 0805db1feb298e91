//! The commands and their options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::choices::{parse_effort, parse_objective, parse_target};
use super::common::{Common, amount};
use super::learn::LearnArgs;
use super::reset::ResetArgs;
use super::sources::SourceArgs;
use crate::base::Name;
use crate::flow::{Effort, Objective, SynthesisTarget};

/// Designs circuits with a grammar of proved rules, and learns new rules from before/after pairs.
#[derive(Parser)]
#[command(name = "akin", version, after_help = AFTER_HELP)]
pub(super) struct Cli {
    // The circuit to open in the window.
    #[command(flatten)]
    pub sources: SourceArgs,
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub common: Common,
}

const AFTER_HELP: &str = "\
Examples:
  akin examples .
  akin design cam.ron --set width=32 --set depth=64 -o cam.blif
  akin learn lessons/one-shifter.before.v lessons/one-shifter.after.v
  akin check cam.ron cam.blif --set width=32 --set depth=64

Exit status: 0 done; 1 the answer is no; 2 bad input or usage; 3 undecided.";

#[derive(Subcommand)]
pub(super) enum Command {
    /// Refine a specification into cells or transistors
    #[command(after_help = "Examples:
  akin design cam.ron --set width=32 --set depth=64 -o cam.v
  akin design rtl/ -I include -D FAST --top core --cells library.lib -o core.v
  akin design adder.ron --objective delay --derivation fast.ron
  akin design alu.ron --like fast.ron
  akin design cam_cell.vhd --target transistors -o cell.sp --bench bench.sp")]
    Design(DesignArgs),
    /// Turn a netlist into fewer or faster cells, never worse than it was
    #[command(after_help = "Examples:
  akin optimize netlist.blif -o smaller.blif
  akin optimize netlist.v --cells library.lib --max-delay 2.5")]
    Optimize(DesignArgs),
    /// Parse a netlist into the blocks that it implements
    #[command(after_help = "Examples:
  akin explain netlist.blif -o blocks.v
  akin explain netlist.blif --against netlist.v --derivation why.ron")]
    Explain(super::explain::ExplainArgs),
    /// Learn rules from a circuit before and after an improvement
    #[command(
        after_help = "Examples:
  akin learn lessons/one-shifter.before.v lessons/one-shifter.after.v
  akin learn lessons --into team.ron",
        override_usage = "akin learn [OPTIONS] <BEFORE> <AFTER>\n       akin learn [OPTIONS] <PRECEDENT.ron | DIRECTORY of NAME.before.* and NAME.after.*>"
    )]
    Learn(LearnArgs),
    /// Solve a problem in a fact domain, and compute the macrorules of its plan
    #[command(after_help = "Examples:
  akin solve problems/safe-to-stack.ron --explanation cpg
  akin solve problems/safe-to-stack.ron --remember")]
    Solve(super::solve::SolveArgs),
    /// Prove that a second circuit does what the first does, or replay a derivation
    #[command(
        after_help = "Examples:
  akin check cam.ron cam.v --set width=32 --set depth=64
  akin check -f sources.f netlist.v --top core --cells library.lib
  akin check fast.ron",
        override_usage = "akin check [OPTIONS] <SOURCE> <RESULT>\n       akin check [OPTIONS] <DERIVATION>"
    )]
    Check(CheckArgs),
    /// Run a circuit on test vectors, or list its truth table
    #[command(after_help = "Examples:
  akin simulate full_adder.ron
  akin simulate counter.ron --vectors counter.txt -o counter.vcd")]
    Simulate(super::simulate::SimulateArgs),
    /// List, prove and manage the rules of the loaded libraries
    #[command(after_help = "Examples:
  akin rules list adder
  akin rules show sklansky
  akin rules retract sklansky --dry-run")]
    #[command(subcommand)]
    Rules(super::rules::RulesCommand),
    /// Write a circuit in another format, or draw it as .svg
    #[command(after_help = "Examples:
  akin convert cam.ron -o cam.vhd
  akin convert netlist.v -o netlist.svg")]
    Convert {
        #[command(flatten)]
        sources: SourceArgs,
        /// The file to write; its extension names the format
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,
        /// Write cells and blocks as logic that needs no library
        #[arg(long)]
        plain: bool,
        /// In an .svg, draw repeated blocks one by one, rather than once with their count
        #[arg(long)]
        unfold: bool,
    },
    /// Write the example designs, lessons and problems into a folder. Files that are there already stay as they are
    #[command(after_help = "Examples:
  akin examples
  akin design examples/cam.ron")]
    Examples {
        #[arg(default_value = "examples")]
        folder: PathBuf,
    },
    /// Print a script with which a shell completes Akin's commands and options
    #[command(after_help = "Examples:
  akin completions bash > ~/.local/share/bash-completion/completions/akin
  akin completions fish > ~/.config/fish/completions/akin.fish")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(super) struct DesignArgs {
    #[command(flatten)]
    pub sources: SourceArgs,
    /// Write the cells to this file; its extension names the format
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// What to make least
    #[arg(long, value_parser = parse_objective(), default_value = "area")]
    pub objective: Objective,
    /// The longest path allowed, in the unit of the cells
    #[arg(long, value_name = "N", value_parser = amount)]
    pub max_delay: Option<f64>,
    /// Where refinement ends
    #[arg(long, value_parser = parse_target(), default_value = "cells")]
    pub target: SynthesisTarget,
    /// For transistors: the inputs whose inverses you supply too, each on a port NAME_n
    #[arg(long, value_name = "INPUTS", value_delimiter = ',')]
    pub both_polarities: Vec<Name>,
    /// For transistors: also write a SPICE test bench with generic devices
    #[arg(long, value_name = "FILE")]
    pub bench: Option<PathBuf>,
    /// How long to search
    #[arg(long, value_parser = parse_effort(), default_value = "normal")]
    pub effort: Effort,
    /// Another seed gives another search
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Write the steps to this file, for `akin check`
    #[arg(long, value_name = "FILE")]
    pub derivation: Option<PathBuf>,
    /// Keep this run's plan, and at high effort its gates too, in the personal library or in this one
    #[arg(long, value_name = "LIB")]
    pub remember: Option<Option<PathBuf>>,
    /// Replay this derivation: take each of its steps that has an analog here
    #[arg(long, value_name = "DERIVATION")]
    pub like: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct CheckArgs {
    #[command(flatten)]
    pub sources: SourceArgs,
    #[command(flatten)]
    pub reset: ResetArgs,
    /// If the circuits differ, write test vectors that show it in `akin simulate`
    #[arg(long, value_name = "FILE")]
    pub counterexample: Option<PathBuf>,
}
