//! Orders gates by structure. Every pass visits gates in index order, so without this the result
//! would depend on the order of the gates in the source file.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::aig::{Aig, Lit};
use crate::verify::GatePass;

/// The sort key of a node's fanin cone: lowest last input first, then deepest first, then by hash.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct ConeSignature {
    /// The highest one-based index of an input in the cone.
    last_input: u32,
    depth: Reverse<u32>,
    hash: u64,
}

/// Returns a pass without steps that orders the two fanins of each gate by [`ConeSignature`].
/// Applying a pass renumbers the gates depth first, so the fanin order determines the gate order.
pub fn compute_canonical_order(aig: &Aig) -> GatePass {
    let mut signatures = vec![ConeSignature::default(); aig.node_count()];
    for (input, input_number) in aig.inputs().iter().zip(1..) {
        signatures[input.index()] = ConeSignature {
            last_input: input_number,
            depth: Reverse(0),
            hash: input_number.into(),
        };
    }

    let mut swapped = Vec::new();
    for (gate, fanins) in aig.iter_gates() {
        let [a, b] = fanins.map(|lit: Lit| (signatures[lit.node().index()], lit.is_inverted()));
        if b < a {
            swapped.push(gate);
        }
        let fanin_hashes =
            [a.min(b), a.max(b)].map(|(signature, inverted)| (signature.hash, inverted));
        signatures[gate.index()] = ConeSignature {
            last_input: a.0.last_input.max(b.0.last_input),
            depth: Reverse(1 + a.0.depth.0.max(b.0.depth.0)),
            hash: FxBuildHasher.hash_one(fanin_hashes),
        };
    }
    GatePass {
        swapped,
        ..GatePass::default()
    }
}
