//! Recovers ripple-carry chains from carry-lookahead, carry-skip and carry-select logic.
//!
//! Each carry that no full adder reads is traced forward. Further passes then recover the full
//! adders whose XOR, carry or sum has no gate of the usual structure, and trace their carries too.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::budget::CarryTraceBudget;
use super::carry_tracer::{CarryTracer, OperandPair, STEPS_PER_OPERAND_PAIR, compute_literal_key};
use crate::aig::{Lit, Node, ShapeFunction, ShapeGraph};
use crate::passes::recognition::signature_table::SignatureTable;
use crate::verify::BitAdder;

/// The steps charged for one majority gate without a sum.
const STEPS_PER_MISSING_SUM: usize = 100;

/// Appends to `adders` the adders that are functionally present in `shapes` but that structural
/// matching misses. Returns the chains along which BDDs proved them.
pub(super) fn trace_carry_chains(
    adders: &mut Vec<BitAdder>,
    shapes: &mut ShapeGraph,
    signatures: &mut SignatureTable,
    budget: CarryTraceBudget,
) -> Vec<Vec<BitAdder>> {
    let mut tracer = CarryTracer::new(adders, shapes, signatures, budget);
    let adder_count = tracer.adders.len();
    for index in 0..adder_count {
        tracer.register_adder(index);
    }

    for start in (0..adder_count).sorted_by_key(|index| tracer.adders[*index].carry) {
        tracer.trace_chain(start);
    }
    tracer.recover_restructured_xors();
    tracer.recover_missing_carries();
    tracer.recover_missing_sums();
    tracer.chain_log
}

impl CarryTracer<'_> {
    /// Recovers full adders whose inner XOR has been restructured. When its inputs are ANDs, such
    /// as partial products, reassociation can leave the XOR without a two-leaf cut.
    fn recover_restructured_xors(&mut self) {
        let xors = self
            .shapes
            .iter_shapes(ShapeFunction::Xor2)
            .copied()
            .collect_vec();
        let sum_nodes: FxHashSet<Node> = self
            .adders
            .iter()
            .filter(|adder| adder.is_full())
            .map(|adder| adder.sum.node())
            .collect();

        for xor in xors {
            if sum_nodes.contains(&xor.output.node()) {
                continue;
            }
            let [x, y, _] = xor.inputs;
            let decomposition = [(x, y), (y, x)]
                .into_iter()
                .find_map(|(inner_xor, carry_in)| {
                    Some((self.find_restructured_xor(inner_xor)?, carry_in))
                });
            let Some((operands, carry_in)) = decomposition else {
                continue;
            };
            if !self.consume_steps(STEPS_PER_OPERAND_PAIR) {
                continue;
            }
            let Some([a, b]) = self.infer_polarity(operands, carry_in, false) else {
                continue;
            };

            let inputs = [carry_in, a, b];
            let [sum_signature, carry_signature] =
                self.simulate_adder([a, b], self.signatures.get_signature(carry_in));
            let sums = [xor.output, !xor.output]
                .into_iter()
                .filter(|lit| self.signatures.get_signature(*lit) == sum_signature)
                .collect();
            let carries = self.find_carry_candidates(carry_signature);
            if let [Some(sum), Some(carry)] = self.prove_by_sat(inputs, &[sums, carries]) {
                let index = self.push_adder(BitAdder {
                    inputs,
                    sum,
                    carry: Some(carry),
                    is_local: true,
                });
                self.trace_chain(index);
            }
        }
    }

    /// Returns two literals, two levels below `lit`, whose XOR has the signature key of `lit`.
    /// Returns `None` if `lit` is already a structural XOR.
    fn find_restructured_xor(&self, lit: Lit) -> Option<OperandPair> {
        let aig = &self.shapes.aig;
        let fanins = aig.get_fanins(lit.node())?;
        if self
            .shapes
            .find_shape(lit.node(), ShapeFunction::Xor2)
            .is_some()
        {
            return None;
        }

        let compute_key = |lit: Lit| compute_literal_key(self.signatures, lit);
        fanins
            .into_iter()
            .filter_map(|fanin| aig.get_fanins(fanin.node()))
            .find(|[a, b]| compute_key(*a) ^ compute_key(*b) == compute_key(lit))
    }

    /// Recovers full adders that have a three-input XOR but no carry gate, such as the first
    /// position of a carry-select adder.
    fn recover_missing_carries(&mut self) {
        let xors = self
            .shapes
            .iter_shapes(ShapeFunction::Xor3)
            .copied()
            .collect_vec();
        let mut sum_nodes: FxHashSet<Node> = FxHashSet::default();
        let mut scanned_adder_count = 0;
        for xor in xors {
            for adder in &self.adders[scanned_adder_count..] {
                if adder.is_full() || !adder.is_local {
                    sum_nodes.insert(adder.sum.node());
                }
            }
            scanned_adder_count = self.adders.len();

            let is_unmatched = !sum_nodes.contains(&xor.output.node())
                && xor
                    .get_leaves()
                    .iter()
                    .all(|leaf| !self.fanout_adders.contains_key(leaf));
            if !is_unmatched || !self.consume_steps(STEPS_PER_OPERAND_PAIR) {
                continue;
            }
            let [a, b, carry_in] = xor.inputs;
            let Some([a, b]) = self.infer_polarity([a, b], carry_in, true) else {
                continue;
            };

            let inputs = [carry_in, a, b];
            let sum = xor.output ^ a.is_inverted() ^ b.is_inverted();
            let (_, carry) = self.create_implied_adder(inputs);
            let index = self.push_adder(BitAdder {
                inputs,
                sum,
                carry: Some(carry),
                is_local: false,
            });
            self.trace_chain(index);
        }
    }

    /// Recovers full adders that have a majority gate but no XOR on the same leaves, because the
    /// sum has been merged into the XORs that read it.
    fn recover_missing_sums(&mut self) {
        let majorities = self
            .shapes
            .iter_shapes(ShapeFunction::Majority)
            .filter(|majority| !self.carry_drivers.contains_key(&majority.output.node()))
            .filter(|majority| self.xor_fanins.contains(&majority.output.node()))
            .copied()
            .collect_vec();

        for majority in majorities {
            // An earlier iteration may have traced a chain through this gate.
            if self.carry_drivers.contains_key(&majority.output.node())
                || !self.consume_steps(STEPS_PER_MISSING_SUM)
            {
                continue;
            }

            let inputs = majority.inputs;
            let [a, b, c] = inputs;
            let [sum_signature, _] = self.simulate_adder([a, b], self.signatures.get_signature(c));
            let sums = self.signatures.find_literals(sum_signature).collect_vec();
            let proved_sum = if sums.is_empty() {
                None
            } else {
                self.prove_by_sat(inputs, &[sums, Vec::new()])[0]
            };
            let sum = proved_sum.unwrap_or_else(|| self.create_implied_adder(inputs).0);
            let index = self.push_adder(BitAdder {
                inputs,
                sum,
                carry: Some(majority.output),
                is_local: false,
            });

            self.chain = None;
            if !self.fanout_adders.contains_key(&sum.node())
                && let Some(next) = self.extend_chain(index, sum)
            {
                self.trace_chain(next);
            }
            self.trace_chain(index);
        }
    }
}
