//! Detects the full and half adders of an AIG, by pairing XOR cuts with majority or AND cuts on the
//! same leaves. A carry network of any architecture is represented by the ripple-carry adder to
//! which it is proved equivalent.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::CarryTraceBudget;
use super::carry_recovery::trace_carry_chains;
use crate::aig::{GateShape, Lit, Node, ShapeFunction, ShapeGraph};
use crate::passes::recognition::signature_table::SignatureTable;
use crate::verify::BitAdder;

/// The adders in the transitive fanin of the outputs of an AIG.
pub struct AdderNetwork {
    pub adders: Vec<BitAdder>,
    /// For each node, the index in `adders` of the adder that drives it.
    pub(super) drivers: Vec<Option<u32>>,
    /// For each node, the number of adders, other gates and primary outputs that read it.
    pub fanout_counts: Vec<u32>,
    /// The chains along which BDDs proved the non-local adders, least significant adder first.
    pub(super) carry_chains: Vec<Vec<BitAdder>>,
}

impl AdderNetwork {
    /// Detects the adders of `shapes`, and adds gates to it for the sums and carries that have no
    /// node of their own.
    pub fn from_shapes(
        shapes: &mut ShapeGraph,
        signatures: &mut SignatureTable,
        budget: CarryTraceBudget,
    ) -> Self {
        let mut detected = find_full_adders(shapes);
        detected.extend(find_half_adders(shapes, &detected));
        let carry_chains = trace_carry_chains(&mut detected, shapes, signatures, budget);

        let (half_adders, mut candidates): (Vec<_>, Vec<_>) = detected
            .into_iter()
            .partition(|adder| adder.is_local && !adder.is_full());
        let xors = [ShapeFunction::Xor2, ShapeFunction::Xor3]
            .into_iter()
            .flat_map(|function| shapes.iter_shapes(function))
            .map(|xor| BitAdder::new_local(xor.inputs, xor.output, None))
            .collect_vec();

        // An AND on the inputs of an XOR is a carry only if logic outside the XOR reads it. So a
        // half adder is kept only if a network without half adders reads both of its outputs.
        let base_network = Self::from_candidates([&candidates[..], &xors].concat(), shapes);
        let is_available_output = |lit: Lit| {
            let driver = base_network
                .get_driver(lit.node())
                .map(|index| base_network.adders[index]);
            base_network.fanout_counts[lit.node().index()] > 0
                && driver.is_none_or(|adder| adder.carry.is_none())
        };
        candidates.extend(
            half_adders
                .into_iter()
                .filter(|adder| adder.iter_outputs().all(is_available_output)),
        );
        candidates.extend(xors);
        Self {
            carry_chains,
            ..Self::from_candidates(candidates, shapes)
        }
    }

    /// Selects the `candidates` that the primary outputs depend on. If several candidates have the
    /// same output node, the first one drives it.
    fn from_candidates(candidates: Vec<BitAdder>, shapes: &ShapeGraph) -> Self {
        let node_count = shapes.aig.node_count();
        let mut candidate_by_node = vec![None; node_count];
        for (candidate, adder) in candidates.iter().enumerate().rev() {
            for output in adder.iter_outputs() {
                candidate_by_node[output.node().index()] = Some(candidate);
            }
        }

        let mut network = Self {
            adders: Vec::new(),
            drivers: vec![None; node_count],
            fanout_counts: vec![0; node_count],
            carry_chains: Vec::new(),
        };
        let mut index_by_candidate = vec![None; candidates.len()];
        let mut stack = shapes.aig.outputs.clone();
        while let Some(node) = stack.pop().map(Lit::node) {
            network.fanout_counts[node.index()] += 1;
            match (shapes.aig.get_fanins(node), candidate_by_node[node.index()]) {
                (Some(_), Some(candidate)) if index_by_candidate[candidate].is_none() => {
                    index_by_candidate[candidate] = Some(network.adders.len() as u32);
                    network.adders.push(candidates[candidate]);
                    stack.extend(candidates[candidate].inputs);
                }
                (Some(fanins), None) if network.fanout_counts[node.index()] == 1 => {
                    stack.extend(fanins);
                }
                _ => {}
            }
        }

        for (node, _) in shapes.aig.iter_gates() {
            network.drivers[node.index()] =
                candidate_by_node[node.index()].and_then(|candidate| index_by_candidate[candidate]);
        }
        network
    }

    /// Returns the index of the adder that drives `node`.
    pub fn get_driver(&self, node: Node) -> Option<usize> {
        self.drivers.get(node.index())?.map(|index| index as usize)
    }

    /// Counts the full adders that read the sum of another full adder. More than a few of them form
    /// a compressor tree, which is intractable for SAT.
    pub(super) fn count_cascaded_adders(&self) -> usize {
        let is_full_adder_sum = |lit: &Lit| {
            self.get_driver(lit.node())
                .map(|index| self.adders[index])
                .is_some_and(|driver| driver.is_full() && driver.sum.node() == lit.node())
        };
        self.adders
            .iter()
            .filter(|adder| adder.is_full() && adder.inputs.iter().any(is_full_adder_sum))
            .count()
    }
}

/// Pairs each majority gate with a three-input XOR on the same leaves.
fn find_full_adders(shapes: &ShapeGraph) -> Vec<BitAdder> {
    let parity_by_leaves: FxHashMap<[Node; 3], Lit> = shapes
        .iter_shapes(ShapeFunction::Xor3)
        .map(|xor| (xor.get_leaves(), xor.output))
        .collect();
    let match_full_adder = |majority: &GateShape| {
        let parity = *parity_by_leaves.get(&majority.get_leaves())?;
        Some(BitAdder::new_local(
            majority.inputs,
            parity,
            Some(majority.output),
        ))
    };
    shapes
        .iter_shapes(ShapeFunction::Majority)
        .filter_map(match_full_adder)
        .collect()
}

/// Pairs each AND with a two-input XOR on the same leaves. An AND is skipped if it is only an
/// internal gate of that XOR or of one of `full_adders`.
fn find_half_adders(shapes: &ShapeGraph, full_adders: &[BitAdder]) -> Vec<BitAdder> {
    let list_input_pairs = |adder: &BitAdder| {
        let [a, b, c] = adder.inputs.map(Lit::node);
        [[a, b], [a, c], [b, c]]
    };
    let full_adder_input_pairs: FxHashSet<_> =
        full_adders.iter().flat_map(list_input_pairs).collect();
    let full_adder_sums: FxHashSet<_> = full_adders.iter().map(|adder| adder.sum.node()).collect();
    let parity_by_leaves: FxHashMap<[Node; 2], Lit> = shapes
        .iter_shapes(ShapeFunction::Xor2)
        .filter(|xor| !full_adder_sums.contains(&xor.output.node()))
        .map(|xor| ([xor.get_leaves()[0], xor.get_leaves()[1]], xor.output))
        .collect();

    let match_half_adder = |(carry, [a, b]): (Lit, [Lit; 2])| {
        let leaves = [a.node(), b.node()];
        let parity = *parity_by_leaves.get(&leaves)?;
        let xor_fanins = shapes.aig.get_fanins(parity.node()).into_iter().flatten();
        let xor_fanout_count = xor_fanins
            .filter(|fanin| fanin.node() == carry.node())
            .count() as u32;
        // Within a full adder, one more fanout of the AND leads to the full adder's carry.
        let internal_fanout_count =
            xor_fanout_count + u32::from(full_adder_input_pairs.contains(&leaves));
        if shapes.fanout_counts[carry.node().index()] <= internal_fanout_count {
            return None;
        }
        Some(BitAdder::new_local([a, b, Lit::FALSE], parity, Some(carry)))
    };
    let multi_gate_ands = shapes
        .iter_shapes(ShapeFunction::And2)
        .map(|and| (and.output, [and.inputs[0], and.inputs[1]]));
    let single_gate_ands = shapes
        .aig
        .iter_gates()
        .map(|(node, fanins)| (node.to_lit(), fanins));
    multi_gate_ands
        .chain(single_gate_ands)
        .filter_map(match_half_adder)
        .collect()
}
