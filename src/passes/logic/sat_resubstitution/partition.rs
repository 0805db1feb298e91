//! Splits a netlist into ranges of consecutive gates, optimizes them independently, and joins the
//! results. Partitioning gives parallelism and cache locality, and keeps the SAT queries small.

use itertools::Itertools;
use rayon::prelude::*;

use super::gate_library::GateLibrary;
use super::netlist::{GateNetlist, NetlistInput};
use super::recorder::GatePassRecorder;
use crate::aig::{Lit, Node};
use crate::passes::logic::partition::{Partition, Partitioning, TopologicalGraph};

impl TopologicalGraph for GateNetlist {
    fn node_count(&self) -> usize {
        self.gates.len()
    }

    #[inline]
    fn iter_fanins(&self, index: usize) -> impl Iterator<Item = Lit> {
        self.gates[index].inputs().iter().copied()
    }

    fn outputs(&self) -> &[Lit] {
        &self.outputs
    }
}

struct NetlistPartition {
    netlist: GateNetlist,
    /// The literal in the parent netlist of each input of `netlist`.
    inputs: Vec<Lit>,
    /// The literal in the parent netlist of each output of `netlist`.
    outputs: Vec<Lit>,
}

/// Calls `optimize` on partitions of at most about `partition_size` gates, with the index of each,
/// and joins the results. `boundary_shift`, from 0 to 1, moves the partition boundaries by that
/// fraction of a partition.
pub(crate) fn optimize_partitions(
    netlist: &GateNetlist,
    (partition_size, boundary_shift): (usize, f32),
    library: &GateLibrary,
    recorder: &mut GatePassRecorder,
    optimize: impl Fn(&GateNetlist, u64, &mut GatePassRecorder) -> GateNetlist + Sync,
) -> GateNetlist {
    let partition_count = netlist.gate_count().div_ceil(partition_size);
    if partition_count <= 1 {
        return optimize(netlist, 0, recorder);
    }

    let partitions = split_netlist(
        netlist,
        partition_count.next_multiple_of(2),
        boundary_shift,
        library,
    );
    let (mut optimized_netlists, branches): (Vec<_>, Vec<_>) = partitions
        .par_iter()
        .enumerate()
        .map(|(index, partition)| {
            let mut branch = recorder.create_branch();
            let optimized = optimize(&partition.netlist, index as u64, &mut branch);
            (optimized, branch)
        })
        .unzip();

    recorder.merge_branches(branches, &mut optimized_netlists);
    join_partitions(netlist, partitions.iter().zip(&optimized_netlists))
}

/// Splits `parent` into `partition_count` partitions; a nonzero `boundary_shift` may add one more.
fn split_netlist(
    parent: &GateNetlist,
    partition_count: usize,
    boundary_shift: f32,
    library: &GateLibrary,
) -> Vec<NetlistPartition> {
    let compute_boundary = |partition_index: usize| {
        let gate_offset = parent.gate_count() as f64
            * (partition_index as f64 + f64::from(boundary_shift))
            / partition_count as f64;
        let boundary = parent.first_gate_index() + gate_offset as usize;
        match parent.gates.get(boundary) {
            // Keep the two outputs of a cell in the same partition.
            Some(gate) if gate.sibling.index() + 1 == boundary => boundary + 1,
            Some(_) => boundary,
            None => parent.gates.len(),
        }
    };
    let boundaries = [parent.first_gate_index()]
        .into_iter()
        .chain((0..=partition_count).map(compute_boundary))
        .dedup();
    let Partitioning {
        partitions,
        is_exported,
    } = Partitioning::from_boundaries(parent, boundaries);

    let arrivals = (!parent.required_times.is_empty()).then(|| parent.compute_arrivals(library));
    partitions
        .into_par_iter()
        .map(|partition| {
            NetlistPartition::new(parent, partition, &is_exported, arrivals.as_deref())
        })
        .collect()
}

impl NetlistPartition {
    /// Copies `partition` of `parent`. `is_exported` marks the literals that are read outside their
    /// partition. The current `arrivals` of the boundary literals become the input arrival times
    /// and output required times, so that no two partitions spend the same slack.
    fn new(
        parent: &GateNetlist,
        partition: Partition,
        is_exported: &[bool],
        arrivals: Option<&[f32]>,
    ) -> Self {
        // Optimization may change the polarity in which another partition implements a node, so
        // each input uses a polarity that is guaranteed to exist.
        let is_available = |lit: Lit| {
            is_exported[lit.index()]
                || (lit.node().index() < parent.first_gate_index() && !lit.is_inverted())
        };
        let inputs = partition
            .inputs
            .iter()
            .map(|node| node.to_lit() ^ !is_available(node.to_lit()))
            .collect_vec();
        let mut netlist = GateNetlist::with_inputs(inputs.iter().map(|lit| {
            let input = NetlistInput {
                has_inverse: is_available(!*lit),
                arrival: arrivals.map_or(0.0, |arrivals| arrivals[lit.index()]),
            };
            (lit.map_through(&parent.derivation_literals), input)
        }));

        // A local input is the complement of its parent node if its entry in `inputs` is inverted.
        let to_local_lit = |lit: Lit| {
            let local_lit = partition.to_local_lit(lit);
            let input_index = local_lit.node().index().checked_sub(1);
            let input = input_index.and_then(|index| inputs.get(index));
            local_lit ^ input.is_some_and(|input| input.is_inverted())
        };
        for index in partition.iter_gates().map(Node::index) {
            let gate = parent.gates[index];
            let sibling = if gate.sibling.index() < index {
                to_local_lit(gate.sibling.to_lit()).node()
            } else {
                Node::CONSTANT
            };
            netlist.add_gate(
                gate.map_inputs(to_local_lit).with_sibling(sibling),
                parent.derivation_literals[index],
            );
        }

        let outputs = &partition.outputs;
        netlist.outputs = outputs.iter().map(|output| to_local_lit(*output)).collect();
        if let Some(arrivals) = arrivals {
            netlist.required_times = outputs
                .iter()
                .map(|output| arrivals[output.index()])
                .collect();
        }
        Self {
            netlist,
            inputs,
            outputs: partition.outputs,
        }
    }
}

/// Rebuilds `parent` from its `partitions`, in topological order, each with its optimized netlist.
fn join_partitions<'a>(
    parent: &GateNetlist,
    partitions: impl Iterator<Item = (&'a NetlistPartition, &'a GateNetlist)>,
) -> GateNetlist {
    let mut joined = parent.clone_inputs();
    let mut parent_node_map = (0..parent.gates.len() as u32)
        .map(|index| Node(index).to_lit())
        .collect_vec();
    for (partition, optimized) in partitions {
        let inputs = partition
            .inputs
            .iter()
            .map(|input| input.map_through(&parent_node_map));
        let mut local_node_map = [Lit::FALSE].into_iter().chain(inputs).collect_vec();
        let gates = optimized.gates.iter().zip(&optimized.derivation_literals);
        for (gate, derivation_literal) in gates.skip(optimized.first_gate_index()) {
            let lit = joined.copy_gate(gate, *derivation_literal, &local_node_map);
            local_node_map.push(lit);
        }
        for (old, new) in partition.outputs.iter().zip(&optimized.outputs) {
            parent_node_map[old.node().index()] =
                new.map_through(&local_node_map) ^ old.is_inverted();
        }
    }

    joined.outputs = parent
        .outputs
        .iter()
        .map(|output| output.map_through(&parent_node_map))
        .collect();
    joined.required_times.clone_from(&parent.required_times);
    joined.cleanup_dangling()
}
