//! Adds the refinement steps that a designer applied manually to the result of the synthesis run that followed them.

use rustc_hash::FxHashSet;

use super::retrieval::{SolutionSource, SolvedSubgoal};
use crate::ir::{BlockType, Circuit};
use crate::verify::RuleInstance;

/// Returns those of the manual `steps`, given oldest first, that still contribute to `specification`. A step is omitted
/// if a block type that it introduced is neither in `specification` nor refined by a later retained step.
pub(crate) fn retain_manual_steps(
    steps: &[RuleInstance],
    specification: &Circuit,
) -> Vec<RuleInstance> {
    let mut live_types = FxHashSet::default();
    add_block_types(specification, &mut live_types);

    let mut live_steps = Vec::new();
    for step in steps.iter().rev() {
        let mut introduced_types = step.to.block_types().iter().map(BlockType::get_type_name);
        if introduced_types.all(|name| live_types.contains(name)) {
            live_types.extend(step.from.block_types().iter().map(BlockType::get_type_name));
            live_steps.push(step.clone());
        }
    }
    live_steps.reverse();
    live_steps
}

/// Returns the subgoal that each of the manual `steps` solved.
pub(crate) fn list_manual_subgoals(steps: &[RuleInstance]) -> impl Iterator<Item = SolvedSubgoal> {
    steps.iter().filter_map(|step| {
        Some(SolvedSubgoal {
            block_type: step.from.block_types().last()?.clone(),
            rule: step.rule.clone(),
            provenance: SolutionSource::Manual,
        })
    })
}

/// Adds the type names in `circuit` at any depth, since a step may have been applied inside a composite block.
fn add_block_types<'a>(circuit: &'a Circuit, type_names: &mut FxHashSet<&'a str>) {
    for block_type in circuit.block_types() {
        let is_new = type_names.insert(block_type.get_type_name());
        if is_new && let BlockType::Composite(composite) = block_type {
            add_block_types(composite.body(), type_names);
        }
    }
}
