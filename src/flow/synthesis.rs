//! The entry points that synthesize a circuit to cells.

use std::borrow::Cow;

use super::context::SynthesisContext;
use super::dont_cares::resolve_dont_cares;
use super::initial_values::remove_initial_values;
use super::mapped_input::{isolate_mapped_logic, keep_mapped_logic};
use super::portfolio::Portfolio;
use super::result::{SynthesisError, SynthesisResult};
use super::run::InputKind;
use crate::ir::{CellExpansion, Circuit};
use crate::passes::datapath::DecisionGraph;
use crate::verify::DerivationBuilder;

/// Refines `specification` into cells: Hall's Top-Down Design.
pub fn synthesize_circuit(
    specification: &Circuit,
    context: SynthesisContext,
) -> Result<SynthesisResult, SynthesisError> {
    synthesize_with_precedent(specification, None, context)
}

/// Like [`synthesize_circuit`], but takes each decision of `precedent` that has an analog in `specification`.
pub fn synthesize_with_precedent(
    specification: &Circuit,
    precedent: Option<&DecisionGraph>,
    context: SynthesisContext,
) -> Result<SynthesisResult, SynthesisError> {
    let expanded = expand_replaceable_cells(specification, context)?;
    let start = start_derivation(&expanded, context)?;
    let portfolio =
        Portfolio::run_alternatives(&start, InputKind::Specification(precedent), context)?;
    portfolio.into_result()
}

/// Optimizes `netlist` and keeps its registers. If `netlist` is already mapped to the target cells, the result is never
/// worse than it.
pub fn optimize_netlist(
    netlist: &Circuit,
    context: SynthesisContext,
) -> Result<SynthesisResult, SynthesisError> {
    let expanded = expand_replaceable_cells(netlist, context)?;
    let isolated = isolate_mapped_logic(netlist, context.cell_table.library());
    let start = start_derivation(&expanded, context)?;
    let mut portfolio = Portfolio::run_alternatives(&start, InputKind::Netlist, context)?;
    if let Some(isolated) = &isolated {
        portfolio.offer_candidate(keep_mapped_logic(
            start_derivation(isolated, context)?,
            context,
        )?);
    }
    portfolio.into_result()
}

fn expand_replaceable_cells<'a>(
    circuit: &'a Circuit,
    context: SynthesisContext,
) -> Result<Cow<'a, Circuit>, SynthesisError> {
    Ok(context
        .cell_table
        .library()
        .expand_instances(circuit, CellExpansion::Replaceable)?)
}

/// Starts a derivation with the stages that all runs share.
fn start_derivation<'a>(
    circuit: &'a Circuit,
    context: SynthesisContext<'a>,
) -> Result<DerivationBuilder<'a>, SynthesisError> {
    let mut start = DerivationBuilder::new(circuit, context.grammar.prover(), context.control);
    resolve_dont_cares(&mut start, context.grammar.prover(), context.control)?;
    remove_initial_values(&mut start, context)?;
    Ok(start)
}
