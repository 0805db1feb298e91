//! Reconstructs the circuit after one entry of a derivation's summary, and the blocks that the entry changed.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::changed_gates::find_changed_gates;
use super::derivation_summary::{
    MAPPING_PART_INDEX, SummaryEntry, find_adjacent_covers, to_check_error, truncate_after_rule,
};
use super::origins::trace_word_level_stage;
use crate::aig::{Aig, Lit};
use crate::base::JobControl;
use crate::ir::{Bit, BitLevelCircuit, BlockId, BlockType, Circuit, CircuitBuilder, Gate};
use crate::verify::{
    CellCover, CellInstance, CheckError, Derivation, DerivationChecker, GatePass, Prover,
    Refinement, Stage,
};

/// The temporary instance name of a changed block, which identifies it after the builder has renumbered the blocks.
const CHANGED_MARKER: &str = "\0changed";

/// A circuit and its changed blocks.
type Snapshot = (Circuit, Vec<BlockId>);

impl SummaryEntry {
    /// Replays `derivation` through this entry. Returns the circuit, and the blocks that the entry created or refined.
    pub fn build_snapshot(
        &self,
        derivation: &Derivation,
        prover: &Prover,
        control: &JobControl,
    ) -> Result<(Circuit, Vec<BlockId>), CheckError> {
        let mut checker = DerivationChecker::new(derivation.start.clone(), prover, control);
        for stage in &derivation.stages[..self.stage_index] {
            checker.check_stage(stage)?;
        }

        let stage = &derivation.stages[self.stage_index];
        match (stage, checker.bit_level()) {
            (Stage::Inline(blocks), _) => {
                let replaced_blocks = blocks.iter().copied().collect();
                build_word_level_snapshot(checker, stage, &replaced_blocks, prover, control)
            }
            (Stage::Rewrite(rewrite), _) => {
                let replaced_blocks = rewrite
                    .steps
                    .iter()
                    .filter(|step| rewrite.instances[step.instance].rule == self.rule)
                    .flat_map(|step| &step.blocks)
                    .copied()
                    .collect();
                let partial_stage = Stage::Rewrite(truncate_after_rule(rewrite, self.part_index));
                build_word_level_snapshot(
                    checker,
                    &partial_stage,
                    &replaced_blocks,
                    prover,
                    control,
                )
            }
            (Stage::Refine(refinement), _) => Ok(build_refinement_snapshot(
                checker.circuit(),
                refinement,
                self.part_index,
            )),
            (Stage::Gates(pass), Some(bit_level)) => {
                self.build_gate_pass_snapshot(derivation, pass, bit_level, checker.circuit())
            }
            _ => {
                checker.check_stage(stage)?;
                let circuit = checker.circuit().clone();
                let cells = circuit
                    .iter_blocks()
                    .filter(|block| matches!(block.block_type, BlockType::Cell(_)))
                    .map(|block| block.id)
                    .collect();
                Ok((circuit, cells))
            }
        }
    }

    /// Builds the snapshot for an entry of `pass`, whose input is `before`. `interface` supplies the ports.
    fn build_gate_pass_snapshot(
        &self,
        derivation: &Derivation,
        pass: &GatePass,
        before: &BitLevelCircuit,
        interface: &Circuit,
    ) -> Result<Snapshot, CheckError> {
        let (aig, is_changed) = find_changed_gates(&before.aig, pass);
        let after = BitLevelCircuit {
            aig,
            boundary_elements: before.boundary_elements.clone(),
            bit_literals: Vec::new(),
        };
        match find_adjacent_covers(derivation, self.stage_index) {
            Some([cover, _]) if self.part_index == MAPPING_PART_INDEX => {
                let all_changed = vec![true; before.aig.node_count()];
                build_cell_snapshot(before, cover, interface, &all_changed)
            }
            Some([_, cover]) => build_cell_snapshot(&after, cover, interface, &is_changed),
            None => build_gate_snapshot(&after, interface, &is_changed),
        }
    }
}

/// Applies `stage` with `checker`. The changed blocks are those that originate from `replaced_blocks`.
fn build_word_level_snapshot(
    mut checker: DerivationChecker,
    stage: &Stage,
    replaced_blocks: &FxHashSet<BlockId>,
    prover: &Prover,
    control: &JobControl,
) -> Result<Snapshot, CheckError> {
    let (_, origins) = trace_word_level_stage(checker.circuit(), stage, prover, control)?;
    checker.check_stage(stage)?;
    let changed_blocks = checker
        .circuit()
        .iter_blocks()
        .zip(origins)
        .filter(|(_, origin)| origin.is_some_and(|origin| replaced_blocks.contains(&origin)))
        .map(|(block, _)| block.id)
        .collect();
    Ok((checker.circuit().clone(), changed_blocks))
}

/// Collects the blocks of `circuit` that are named [`CHANGED_MARKER`], and removes that name.
fn extract_changed_blocks(circuit: Circuit) -> Snapshot {
    let is_marked = |id: &BlockId| {
        circuit
            .get_block_name(*id)
            .is_some_and(|name| name == CHANGED_MARKER)
    };
    let changed_blocks = circuit
        .iter_blocks()
        .map(|block| block.id)
        .filter(is_marked)
        .collect();
    let unmarked = circuit.rebuild_with(|builder, block, inputs| {
        if !is_marked(&block.id) {
            return None;
        }
        Some(builder.add_block(block.block_type, inputs))
    });
    (
        unmarked.expect("a copy of a valid circuit is valid"),
        changed_blocks,
    )
}

/// Replaces each block that uses the implementation at `target_index`, at any depth, by that implementation's body.
fn build_refinement_snapshot(
    circuit: &Circuit,
    refinement: &Refinement,
    target_index: usize,
) -> Snapshot {
    // For each implementation that is or contains the target, its body with the target inlined and marked.
    let mut expanded_bodies: Vec<Option<Circuit>> = Vec::new();
    for (index, implementation) in refinement.implementations.iter().enumerate() {
        let contains_target = implementation
            .parts
            .iter()
            .flatten()
            .any(|part| expanded_bodies[*part].is_some());
        let expanded_body = if index == target_index {
            Some(mark_all_blocks(&implementation.body))
        } else if contains_target {
            Some(inline_expanded_bodies(
                &implementation.body,
                &implementation.parts,
                &expanded_bodies,
            ))
        } else {
            None
        };
        expanded_bodies.push(expanded_body);
    }
    extract_changed_blocks(inline_expanded_bodies(
        circuit,
        &refinement.parts,
        &expanded_bodies,
    ))
}

fn mark_all_blocks(circuit: &Circuit) -> Circuit {
    let marked = circuit.rebuild_with(|builder, block, inputs| {
        let outputs = builder.add_block(block.block_type, inputs);
        builder.name_last_block(CHANGED_MARKER);
        Some(outputs)
    });
    marked.expect("a copy of a valid circuit is valid")
}

/// Inlines each block of `circuit` whose implementation index, given by `parts`, has an entry in `expanded_bodies`.
/// Block names are copied without a prefix, which preserves the markers.
fn inline_expanded_bodies(
    circuit: &Circuit,
    parts: &[Option<usize>],
    expanded_bodies: &[Option<Circuit>],
) -> Circuit {
    let inlined = circuit.rebuild_with(|builder, block, inputs| {
        let body = expanded_bodies[parts[block.id.index()]?].as_ref()?;
        let bit_map = builder.copy_blocks(body, inputs, |builder, inner_block, inputs| {
            body.copy_block(builder, inner_block, inputs)
        });
        Some(
            body.iter_output_bits()
                .map(|bit| bit_map[bit.index()])
                .collect(),
        )
    });
    inlined.expect("an implementation has the same interface as its block")
}

/// Builds the netlist of `cover`. The changed cells are those that cover an AIG gate for which `is_changed` is set.
fn build_cell_snapshot(
    bit_level: &BitLevelCircuit,
    cover: &CellCover,
    interface: &Circuit,
    is_changed: &[bool],
) -> Result<Snapshot, CheckError> {
    let circuit = cover.build_circuit(bit_level, interface, |builder, instance| {
        if has_changed_gate(&bit_level.aig, instance, is_changed) {
            builder.name_last_block(CHANGED_MARKER);
        }
    })?;
    Ok(extract_changed_blocks(circuit))
}

/// Whether `is_changed` is set for a gate of `aig` between the leaves and the outputs of `instance`.
fn has_changed_gate(aig: &Aig, instance: &CellInstance, is_changed: &[bool]) -> bool {
    let mut pending = instance
        .outputs
        .iter()
        .flatten()
        .map(|lit| lit.node())
        .collect_vec();
    while let Some(node) = pending.pop() {
        if let Some(fanins) = aig.get_fanins(node)
            && !instance.leaves.contains(&node)
        {
            if is_changed[node.index()] {
                return true;
            }
            pending.extend(fanins.map(Lit::node));
        }
    }
    false
}

/// Builds a netlist of `And` and `Not` blocks. The changed blocks are the AIG gates for which `is_changed` is set.
fn build_gate_snapshot(
    bit_level: &BitLevelCircuit,
    interface: &Circuit,
    is_changed: &[bool],
) -> Result<Snapshot, CheckError> {
    let aig = &bit_level.aig;
    let circuit = bit_level.try_rebuild_circuit(interface, |builder, inputs| {
        let mut literal_bits = vec![None; 2 * aig.node_count()];
        literal_bits[Lit::FALSE.index()] = Some(Bit::ZERO);
        literal_bits[Lit::TRUE.index()] = Some(Bit::ONE);
        for (node, bit) in aig.inputs().iter().zip(inputs) {
            literal_bits[node.to_lit().index()] = Some(*bit);
        }

        for (node, fanins) in aig.iter_gates() {
            let [a, b] = fanins.map(|lit| materialize_literal(builder, &mut literal_bits, lit));
            let output = builder.create_gate(Gate::And, &[&[a], &[b]])[0];
            literal_bits[node.to_lit().index()] = Some(output);
            if is_changed[node.index()] {
                builder.name_last_block(CHANGED_MARKER);
            }
        }
        aig.outputs
            .iter()
            .map(|lit| materialize_literal(builder, &mut literal_bits, *lit))
            .collect()
    });
    circuit.map(extract_changed_blocks).map_err(to_check_error)
}

/// Returns the bit of `lit` in `literal_bits`, adding an inverter at the first use of a complemented literal.
fn materialize_literal(
    builder: &mut CircuitBuilder,
    literal_bits: &mut [Option<Bit>],
    lit: Lit,
) -> Bit {
    let node_bit =
        literal_bits[lit.node().to_lit().index()].expect("AIG nodes are in topological order");
    *literal_bits[lit.index()]
        .get_or_insert_with(|| builder.create_gate(Gate::Not, &[&[node_bit]])[0])
}
