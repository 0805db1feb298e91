//! Traces each block or cell of a result back to the module instance and the source line that it comes from.

use super::origins::visit_stage_origins;
use crate::base::{JobControl, SourceMap, SourceSpan};
use crate::ir::{BlockId, Circuit, SourceInstance};
use crate::verify::{CheckError, Derivation, Prover, Stage};

/// Where a block comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    pub instance: SourceInstance,
    /// `None` if the format has no lines, or if the block implements no block of the source, as a tie cell may not.
    pub span: Option<SourceSpan>,
}

impl SourceLocation {
    /// Locates `block` of `circuit`, which was read with `source_map`, or is a module at any depth of such a circuit.
    pub fn from_block(circuit: &Circuit, block: BlockId, source_map: &SourceMap) -> Self {
        let line = circuit.get_block_line(block);
        Self {
            instance: circuit.get_source_instance(block),
            span: line.and_then(|line| source_map.get_span(line)),
        }
    }
}

/// Locates each block of the result of `derivation`, whose start was read with `source_map`. The list is empty for a
/// transistor netlist.
///
/// The cells of a module that is not inlined, because a rule implements it whole, have the line of its instance.
pub fn trace_source_locations(
    derivation: &Derivation,
    source_map: &SourceMap,
    prover: &Prover,
    control: &JobControl,
) -> Result<Vec<SourceLocation>, CheckError> {
    if derivation.get_transistor_stage().is_some() {
        return Ok(Vec::new());
    }
    let mut circuit = derivation.start.clone();
    visit_stage_origins(derivation, prover, control, |stage, result, origins| {
        circuit = if let Stage::Inline(blocks) = stage {
            // Inlining carries the lines and instances within each module to the top level.
            let mut is_inlined = vec![false; circuit.block_count()];
            for block in blocks {
                is_inlined[block.index()] = true;
            }
            circuit.inline_blocks(|block| is_inlined[block.id.index()])
        } else {
            result.clone().with_sources_of(&circuit, &origins)
        };
    })?;
    let blocks = circuit.iter_blocks();
    Ok(blocks
        .map(|block| SourceLocation::from_block(&circuit, block.id, source_map))
        .collect())
}
