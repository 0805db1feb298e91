//! The result and the errors of a synthesis job.

use itertools::Itertools;

use crate::base::Name;
use crate::ir::{Circuit, CircuitError, MappedNetlist};
use crate::passes::datapath::{ReuseReport, list_manual_subgoals, retain_manual_steps};
use crate::passes::mapping::NoCellError;
use crate::passes::transistor::TransistorError;
use crate::rules::GrammarError;
use crate::timing::QualityOfResults;
use crate::verify::{CheckError, Derivation, RuleInstance, Verified};

#[derive(Clone, Debug)]
pub struct SynthesisResult {
    /// The cells or transistors, proved to refine the start of `derivation`. Its flip-flops and latches are registers,
    /// so it can be simulated and compared.
    pub circuit: Verified<Circuit>,
    /// Exactly the cells that are written, counted and timed. It is `None` for transistors.
    pub netlist: Option<Verified<MappedNetlist>>,
    pub quality: QualityOfResults,
    pub derivation: Derivation,
    /// False if no run met the delay limit. `circuit` is then the fastest result found.
    pub meets_max_delay: bool,
    /// The number of times that a candidate was mapped to cells to estimate its cost, over all runs.
    pub candidates_costed: usize,
    pub reuse: ReuseReport,
}

impl SynthesisResult {
    /// Returns the circuit of the netlist, or else the transistors. The block ids of the critical path refer to it.
    pub fn get_instances(&self) -> &Circuit {
        self.netlist
            .as_ref()
            .map_or(&self.circuit, |netlist| netlist.circuit())
    }

    /// Records `steps`, the refinements that a designer applied before synthesis, oldest first, as part of the plan.
    pub fn with_manual_steps(mut self, steps: &[RuleInstance]) -> Self {
        let steps = retain_manual_steps(steps, &self.derivation.start);
        self.reuse
            .subgoals
            .splice(0..0, list_manual_subgoals(&steps));
        self.derivation.manual_steps = steps;
        self
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SynthesisError {
    #[error(transparent)]
    Grammar(#[from] GrammarError),
    #[error(transparent)]
    Transistor(#[from] TransistorError),
    #[error("block type {0} has no implementation: it has no body, and no rule implements it")]
    NoImplementation(Name),
    #[error(transparent)]
    NoCell(#[from] NoCellError),
    #[error(
        "library cells cannot start at a value, and no reset gives these registers their initial values: {}. \
         Run akin with `--initial-values ignore` or `--initial-values reset=NAME`",
        format_register_names(.0)
    )]
    InitialValues(Vec<Name>),
    #[error("with the logic of its library cells, the circuit is invalid: {0}")]
    Expansion(#[from] CircuitError),
    #[error("the checker rejected a step, which is a bug in Akin: {0}")]
    Check(#[source] CheckError),
    #[error("the job was aborted")]
    Aborted,
}

/// Lists the first few of the registers that `bit_names` belong to.
fn format_register_names(bit_names: &[Name]) -> String {
    const MAX_LISTED_NAMES: usize = 20;
    let names = bit_names
        .iter()
        .map(|name| {
            name.strip_suffix(']')
                .and_then(|name| name.rsplit_once('['))
                .map_or(name.as_str(), |(stem, _)| stem)
        })
        .unique()
        .collect_vec();
    let listed = names
        .iter()
        .take(MAX_LISTED_NAMES)
        .map(|name| format!("`{name}`"))
        .join(", ");
    match names.len().saturating_sub(MAX_LISTED_NAMES) {
        0 => listed,
        omitted_count => format!("{listed} and {omitted_count} more"),
    }
}

impl From<CheckError> for SynthesisError {
    fn from(error: CheckError) -> Self {
        if error == CheckError::Stopped {
            Self::Aborted
        } else {
            Self::Check(error)
        }
    }
}
