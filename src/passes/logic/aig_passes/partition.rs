//! Runs an AIG pass on ranges of consecutive gates, for parallelism and cache locality.

use itertools::Itertools;
use rayon::prelude::*;

use crate::aig::{Aig, Lit, Node};
use crate::passes::logic::partition::{Partition, PartitionPass, Partitioning, merge_passes};
use crate::verify::GatePass;

/// Calls `run_pass` on partitions of at most `max_gates` gates and merges the resulting steps. No
/// step crosses a partition boundary. The inputs of `aig` must precede its gates.
pub(super) fn run_partitioned<E: Send>(
    aig: &Aig,
    max_gates: usize,
    run_pass: impl Fn(&Aig) -> Result<GatePass, E> + Sync,
) -> Result<GatePass, E> {
    if aig.gate_count() <= max_gates {
        return run_pass(aig);
    }
    let partition_count = aig.gate_count().div_ceil(max_gates).next_multiple_of(2);
    let partition_size = aig.gate_count().div_ceil(partition_count);

    let boundaries = (1 + aig.inputs().len()..aig.node_count())
        .step_by(partition_size)
        .chain([aig.node_count()]);
    let results = Partitioning::from_boundaries(aig, boundaries)
        .partitions
        .into_par_iter()
        .map(|partition| {
            let pass = run_pass(&copy_partition(aig, &partition, InputOrder::BeforeGates))?;
            Ok((pass, partition.list_parent_nodes()))
        })
        .collect::<Result<Vec<_>, E>>()?;

    let passes = results
        .into_iter()
        .map(|(pass, parent_nodes)| PartitionPass {
            pass,
            first_gate_index: parent_nodes.len(),
            to_parent_node: move |node: Node| parent_nodes[node.index()],
            literals: &mut [],
        });
    let mut merged_pass = GatePass::default();
    merge_passes(&mut merged_pass, aig.node_count(), passes);
    Ok(merged_pass)
}

/// The position of the inputs among the nodes of a copied partition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InputOrder {
    /// The copy has the local numbering of the partition.
    BeforeGates,
    /// Each input directly precedes the first gate that reads it.
    FirstUse,
}

/// Copies `partition` of `aig` into a new AIG, with one output for each gate that is read outside.
pub(super) fn copy_partition(aig: &Aig, partition: &Partition, input_order: InputOrder) -> Aig {
    let mut copy = Aig::with_capacity(partition.node_count());
    let mut node_map = vec![None::<Lit>; partition.node_count()];
    if input_order == InputOrder::BeforeGates {
        node_map[1..=partition.inputs.len()].fill_with(|| Some(copy.add_input()));
    }

    let get_local_index = |node: Node| partition.to_local_lit(node.to_lit()).node().index();
    for gate in partition.iter_gates() {
        let fanins = aig.get_fanins(gate).expect("a partition has only gates");
        let [a, b] = fanins.map(|fanin| {
            let mapped_fanin = &mut node_map[get_local_index(fanin.node())];
            *mapped_fanin.get_or_insert_with(|| copy.add_input()) ^ fanin.is_inverted()
        });
        node_map[get_local_index(gate)] = Some(copy.create_and(a, b));
    }

    copy.outputs = partition
        .outputs
        .iter()
        .map(|output| output.node())
        .dedup()
        .filter_map(|node| node_map[get_local_index(node)])
        .collect();
    copy
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::passes::logic::aig_passes::params::PassParams;
    use crate::passes::logic::aig_passes::resubstitution::resubstitute_aig;
    use crate::passes::logic::testing::{are_equivalent, generate_random_aig};

    #[test]
    fn run_partitioned_merges_steps_into_equivalent_pass() {
        let params = PassParams {
            min_gain: 0,
            preserve_depth: false,
        };
        let run_pass = |partition: &Aig| Ok::<_, ()>(resubstitute_aig::<4>(partition, 2, &params));
        for seed in 0..4 {
            let before = generate_random_aig(&mut Rng::with_seed(seed), 12, 900);
            let pass = run_partitioned(&before, 70, run_pass).unwrap();
            let after = pass.apply_steps(&before).to_aig().unwrap();
            assert!(after.gate_count() < before.gate_count());
            assert!(are_equivalent(&before, &after));
        }
    }
}
