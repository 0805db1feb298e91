//! Implements `dont_touch` blocks. Their primitives stay out of logic optimization, and each is mapped by itself.

use super::context::SynthesisContext;
use super::result::SynthesisError;
use crate::ir::{BlockType, Circuit};
use crate::passes::mapping::map_aig;
use crate::verify::{
    BitLiteral, CheckError, DerivationBuilder, Refinement, RewriteStage, RewriteStep,
    RuleDirection, RuleInstance, Stage,
};

/// The rule name that a derivation records for the step from a `dont_touch` primitive to its cells.
const DONT_TOUCH_RULE_NAME: &str = "as-drawn";

/// Inlines blocks until each `dont_touch` block is a single primitive at the top level, which bit-blasting then keeps
/// as a boundary element.
pub(super) fn hoist_dont_touch_primitives(
    builder: &mut DerivationBuilder,
) -> Result<(), CheckError> {
    builder.inline_blocks_recursively(|block_type| {
        block_type.has_dont_touch() && !block_type.is_synthesis_boundary()
    })
}

/// Replaces each `dont_touch` primitive of an otherwise mapped circuit by cells.
pub(super) fn map_dont_touch_primitives(
    builder: &mut DerivationBuilder,
    context: SynthesisContext,
) -> Result<(), SynthesisError> {
    let circuit = builder.get_circuit();
    let mut rewrite = RewriteStage::default();
    for (type_index, block_type) in circuit.block_types().iter().enumerate() {
        if matches!(
            block_type.as_dont_touch_primitive(),
            None | Some(BlockType::Cell(_))
        ) {
            continue;
        }
        for block in circuit
            .iter_blocks()
            .filter(|block| block.type_index() == type_index)
        {
            rewrite.steps.push(RewriteStep {
                instance: rewrite.instances.len(),
                blocks: vec![block.id],
                inputs: block.inputs.iter().copied().map(BitLiteral::from).collect(),
                outputs: block.iter_outputs().map(BitLiteral::from).collect(),
            });
        }
        let from = Circuit::from_block_type(block_type);
        // The cells are `dont_touch` too, so that the rewrite does not merge equal ones.
        let to = map_without_optimization(&from.inline_blocks(|_| true), context)?.to_dont_touch();
        rewrite.instances.push(RuleInstance {
            rule: DONT_TOUCH_RULE_NAME.into(),
            direction: RuleDirection::Forward,
            parameters: Vec::new(),
            from,
            to,
            only_refines: false,
        });
    }
    if !rewrite.steps.is_empty() {
        builder.apply_stage(Stage::Rewrite(rewrite))?;
    }
    builder.inline_blocks(|block_type| block_type.is_dont_touch() && !block_type.is_boundary())?;
    Ok(())
}

/// Maps the reference semantics of the blocks of `circuit`.
pub(super) fn map_without_optimization(
    circuit: &Circuit,
    context: SynthesisContext,
) -> Result<Circuit, CheckError> {
    let mut builder = DerivationBuilder::new(circuit, context.grammar.prover(), context.control);
    builder.apply_stage(Stage::Refine(Refinement {
        implementations: Vec::new(),
        parts: vec![None; circuit.block_count()],
    }))?;
    let mapping = map_aig(
        builder.get_aig(),
        context.cell_table,
        &context.params.to_mapping_params(),
    );
    builder.apply_stage(Stage::Cover(mapping.cover))?;
    Ok(builder.get_circuit().clone())
}
