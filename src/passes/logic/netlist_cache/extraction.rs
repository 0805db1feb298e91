//! Creates cache entries from a derivation. Its first and last AIG form a precedent, which is split
//! into independent groups of outputs.

use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashSet;

use super::cones::CanonicalCones;
use super::pin_names::{list_input_names, list_output_names};
use super::serialization::{format_aig, format_literals};
use crate::aig::{Aig, Lit};
use crate::base::JobControl;
use crate::ebl::{DesignContext, Macrorule, NetlistPair};
use crate::passes::mapping::{CellTable, MappingParams, map_aig_with_hints};
use crate::verify::{Derivation, DerivationChecker, Prover, Stage};

/// Returns a macrorule for each structurally distinct group of outputs that shares no gate with the
/// other outputs and whose mapped area `derivation` reduced. The macrorules apply in `context`.
/// Returns none if the derivation cannot be replayed.
pub fn extract_netlist_macrorules(
    derivation: &Derivation,
    prover: &Prover,
    cell_table: &CellTable,
    context: &DesignContext,
    control: &JobControl,
) -> Vec<Macrorule> {
    // Replay through bit-blasting, register mapping and canonical ordering, to the AIG that a later lookup sees.
    let mut checker =
        DerivationChecker::new(derivation.start.clone(), prover, &control.to_abort_only());
    let mut stages = derivation.stages.iter().peekable();
    let keeps_logic = |stage: &Stage| match stage {
        Stage::Gates(pass) => pass.is_reorder_only(),
        _ => matches!(stage, Stage::PowerUpReset(_) | Stage::Bind(_)),
    };
    while let Some(stage) =
        stages.next_if(|stage| checker.bit_level().is_none() || keeps_logic(stage))
    {
        if checker.check_stage(stage).is_err() {
            return Vec::new();
        }
    }
    let Some(bit_level) = checker.bit_level() else {
        return Vec::new();
    };
    let Some((final_aig, cell_outputs)) = apply_gate_stages(&bit_level.aig, stages) else {
        return Vec::new();
    };

    let input_names = list_input_names(checker.circuit(), bit_level);
    let output_names = list_output_names(checker.circuit(), bit_level);
    let estimate_area = |aig: &Aig, hints: &[Lit]| {
        map_aig_with_hints(aig, hints, cell_table, &MappingParams::AREA_ESTIMATE).area
    };

    // The lowest area and its macrorule, by the text of the original AIG.
    let mut best_entries: IndexMap<String, (f64, Macrorule)> = IndexMap::new();
    for output_indices in partition_outputs([&bit_level.aig, &final_aig]) {
        let mut inputs = IndexSet::new();
        let [original_cones, optimized_cones] = [&bit_level.aig, &final_aig].map(|aig| {
            let outputs = output_indices
                .iter()
                .map(|index| aig.outputs[*index])
                .collect();
            CanonicalCones::from_outputs(aig, outputs, &mut inputs)
        });
        let original = original_cones.to_aig(&inputs);
        let optimized = optimized_cones.to_hinted_aig(&inputs, |lit| cell_outputs.contains(&lit));

        let original_text = format_aig(&original);
        let area = estimate_area(&optimized.aig, &optimized.cell_outputs);
        let best_area = match best_entries.get(&original_text) {
            Some((best_area, _)) => *best_area,
            None => estimate_area(&original, &[]),
        };
        if area < best_area {
            let netlists = NetlistPair {
                inputs: inputs
                    .iter()
                    .map(|input| input_names[input.index() - 1].clone())
                    .collect(),
                outputs: output_indices
                    .iter()
                    .map(|index| output_names[*index].clone())
                    .collect(),
                before: original_text.clone(),
                after: format_aig(&optimized.aig),
                mapped_literals: format_literals(optimized.cell_outputs),
            };
            let macrorule = Macrorule {
                source: derivation.start.name().clone(),
                context: Some(context.clone()),
                when: vec![format!(
                    "{} gates from {} inputs to {} outputs",
                    original.gate_count(),
                    inputs.len(),
                    output_indices.len()
                )],
                then: vec![format!(
                    "{} gates of area {area}",
                    optimized.aig.gate_count()
                )],
                netlists: Some(netlists),
                ..Macrorule::default()
            };
            best_entries.insert(original_text, (area, macrorule));
        }
    }
    best_entries
        .into_values()
        .map(|(_, macrorule)| macrorule)
        .collect()
}

/// Applies the leading gate passes of `stages` to `initial_aig`. Returns the resulting AIG and, if
/// a cover follows the passes, its cell outputs. Returns `None` if a pass creates a cycle.
fn apply_gate_stages<'a>(
    initial_aig: &Aig,
    stages: impl Iterator<Item = &'a Stage>,
) -> Option<(Aig, FxHashSet<Lit>)> {
    let mut aig = initial_aig.clone();
    let mut cell_outputs = FxHashSet::default();
    for stage in stages {
        match stage {
            Stage::Gates(pass) => aig = pass.apply_steps(&aig).to_aig()?,
            Stage::Cover(cover) => {
                for instance in &cover.gates {
                    cell_outputs.extend(instance.outputs.iter().flatten().copied());
                }
                break;
            }
            _ => break,
        }
    }
    Some((aig, cell_outputs))
}

/// Partitions the output indices into groups that share no gate in either of `aigs`.
fn partition_outputs(aigs: [&Aig; 2]) -> Vec<Vec<usize>> {
    // The union-find elements are the outputs, then the nodes of each AIG.
    let output_count = aigs[0].outputs.len();
    let node_offsets = [output_count, output_count + aigs[0].node_count()];
    let mut components = UnionFind::new(node_offsets[1] + aigs[1].node_count());
    for (aig, node_offset) in aigs.into_iter().zip(node_offsets) {
        let gate_edges = aig
            .iter_gates()
            .flat_map(|(node, fanins)| fanins.map(|fanin| (node_offset + node.index(), fanin)));
        let output_edges = aig.outputs.iter().copied().enumerate();
        for (element, fanin) in gate_edges.chain(output_edges) {
            if aig.get_fanins(fanin.node()).is_some() {
                components.union(element, node_offset + fanin.node().index());
            }
        }
    }

    let mut groups: IndexMap<usize, Vec<usize>> = IndexMap::new();
    for output_index in 0..output_count {
        let component = components.find_mut(output_index);
        groups.entry(component).or_default().push(output_index);
    }
    groups.into_values().collect()
}
