//! Lifts the checked adders of an AIG to `BitSum` blocks, which backward rewriting substitutes as a
//! whole.

use std::sync::Arc;

use super::adder_checker::CheckedAdders;
use super::adder_claims::AdderSource;
use crate::aig::{Aig, Lit, Node, ShapeGraph};
use crate::ir::{Bit, BlockType, CircuitBuilder, Gate, Signal};

impl CheckedAdders {
    /// Asks `adder_source` for the adders of `aig`. Returns `None` if it makes no claims, or if any
    /// of them is rejected.
    pub(super) fn from_source(aig: &Aig, adder_source: AdderSource) -> Option<Self> {
        let shapes = ShapeGraph::from_aig(aig);
        let claims = adder_source(&shapes)?;
        Self::from_claims(shapes.aig, claims).ok()
    }

    /// Adds the adders and the remaining gates to `builder`, driven by `inputs`, and returns the
    /// output bits.
    pub(super) fn add_to_builder(&self, builder: &mut CircuitBuilder, inputs: &[Bit]) -> Signal {
        let mut node_bits = builder.create_wires(self.aig().node_count());
        node_bits[Node::CONSTANT.index()] = Bit::ZERO;
        for (node, bit) in self.aig().inputs().iter().zip(inputs) {
            node_bits[node.index()] = *bit;
        }

        let xor_type = BlockType::from_gate(Gate::Xor, 3);
        let full_adder_type = BlockType::BitSum {
            heights: Arc::from([3, 0]),
        };
        for (index, adder) in self.adders().iter().enumerate() {
            let is_driven_by_adder = |lit: &Lit| self.get_driver(lit.node()) == Some(index);
            let outputs =
                [Some(adder.sum), adder.carry].map(|output| output.filter(is_driven_by_adder));
            let block_type = if adder.carry.is_some() {
                &full_adder_type
            } else {
                &xor_type
            };
            add_block(builder, &node_bits, block_type, &adder.inputs, &outputs);
        }

        let and_type = BlockType::from_gate(Gate::And, 2);
        for (node, fanins) in self.iter_remaining_gates() {
            add_block(
                builder,
                &node_bits,
                &and_type,
                &fanins,
                &[Some(node.to_lit())],
            );
        }

        map_literals(builder, &node_bits, &self.aig().outputs)
    }
}

/// Adds a block that reads the literals `inputs` and drives the nodes of the literals `outputs`.
/// `node_bits` holds the bit of each AIG node.
fn add_block(
    builder: &mut CircuitBuilder,
    node_bits: &[Bit],
    block_type: &BlockType,
    inputs: &[Lit],
    outputs: &[Option<Lit>],
) {
    let input_bits = map_literals(builder, node_bits, inputs);
    let output_bits = builder.add_block(block_type, &input_bits);
    for (bit, output) in output_bits.into_iter().zip(outputs) {
        let Some(lit) = output else {
            continue;
        };
        let node_value = invert_bit_if(builder, bit, lit.is_inverted());
        builder
            .connect_bit(node_bits[lit.node().index()], node_value)
            .expect("each node has one driver");
    }
}

fn map_literals(builder: &mut CircuitBuilder, node_bits: &[Bit], lits: &[Lit]) -> Signal {
    lits.iter()
        .map(|lit| invert_bit_if(builder, node_bits[lit.node().index()], lit.is_inverted()))
        .collect()
}

fn invert_bit_if(builder: &mut CircuitBuilder, bit: Bit, invert: bool) -> Bit {
    match bit.as_constant() {
        Some(value) => Bit::from_bool(value != invert),
        None if invert => builder.create_gate(Gate::Not, &[&[bit]])[0],
        None => bit,
    }
}
