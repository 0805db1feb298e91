//! Resolves the don't-cares of a circuit, before any other pass sees them.

use super::result::SynthesisError;
use crate::base::JobControl;
use crate::ir::BlockType;
use crate::passes::dont_care::{choose_dont_cares, minimize_selections};
use crate::verify::{DerivationBuilder, Prover, Stage};

/// Appends the stages that leave the circuit of `builder` with no don't-care.
pub(super) fn resolve_dont_cares(
    builder: &mut DerivationBuilder,
    prover: &Prover,
    control: &JobControl,
) -> Result<(), SynthesisError> {
    if !builder.get_circuit().has_dont_care() {
        return Ok(());
    }
    builder.inline_blocks_recursively(|block_type| {
        matches!(block_type, BlockType::Composite(_)) && block_type.has_dont_care()
    })?;
    let minimized = minimize_selections(builder.get_circuit(), prover, control);
    if !minimized.steps.is_empty() {
        builder.apply_stage(Stage::Rewrite(minimized))?;
    }
    builder.apply_stage(Stage::Choose(choose_dont_cares(builder.get_circuit())))?;
    Ok(())
}
