//! Submits the adders of a graph to the algebraic prover as claims.

use super::budget::CarryTraceBudget;
use super::network::AdderNetwork;
use crate::aig::{ShapeFunction, ShapeGraph};
use crate::passes::recognition::signature_table::SignatureTable;
use crate::verify::AdderClaims;

/// The fewest cascaded full adders for which claims are made. SAT can prove smaller trees.
const MIN_CASCADED_ADDERS: usize = 8;

/// The standard [`AdderSource`](crate::verify::AdderSource). Returns `None` unless `shapes` has a
/// compressor tree that is too large for SAT.
pub fn find_adder_claims(shapes: &ShapeGraph) -> Option<AdderClaims> {
    if shapes.iter_shapes(ShapeFunction::Majority).count() <= MIN_CASCADED_ADDERS {
        return None;
    }

    let mut extended_shapes = shapes.clone();
    let mut signatures = SignatureTable::from_shapes(shapes);
    let budget = CarryTraceBudget::from_node_count(shapes.node_map.len());
    let network = AdderNetwork::from_shapes(&mut extended_shapes, &mut signatures, budget);
    if network.count_cascaded_adders() < MIN_CASCADED_ADDERS {
        return None;
    }

    let gates = extended_shapes
        .aig
        .iter_gates()
        .skip(shapes.aig.gate_count())
        .map(|(_, fanins)| fanins)
        .collect();
    Some(AdderClaims {
        gates,
        adders: network.adders,
        drivers: network.drivers,
        carry_chains: network.carry_chains,
    })
}
