//! Builds gate netlists with a known word-level structure, and runs block recognition on them.

use akin::aig::{Aig, Lit};
use akin::base::JobControl;
use akin::ir::{Bit, BlockType, Circuit, CircuitBuilder, Gate};
use akin::passes::recognition::{RecognitionResult, recognize_blocks};
use akin::verify::RuleDirection;
use akin::workspace::Workspace;

use crate::engine::common::DEFAULT_WORKSPACE;

/// Applies each of `rules` in order to every block that it implements, inlining the hierarchy until there is one.
pub fn apply_rules(circuit: &Circuit, rules: &[&str]) -> Circuit {
    let grammar = DEFAULT_WORKSPACE.grammar();
    let mut circuit = circuit.clone();
    for name in rules {
        let (id, rule) = grammar.find_rule(name).unwrap();
        let is_target =
            |block_type: &BlockType| Some(block_type.get_type_name()) == rule.implements.as_deref();
        while !circuit.block_types().iter().any(is_target) {
            assert_ne!(
                circuit,
                *circuit.flatten_hierarchy(),
                "{name} applies nowhere"
            );
            circuit = circuit.inline_blocks(|_| true);
        }
        let elaborate_replacement = |block_type: &BlockType| {
            grammar
                .elaborate_side(id, RuleDirection::Forward, &block_type.get_parameters())
                .unwrap()
                .unwrap()
        };
        let inlined = circuit.rebuild_with(|builder, block, pins| {
            if !is_target(block.block_type) {
                return None;
            }
            Some(builder.inline_circuit(&elaborate_replacement(block.block_type), pins, None))
        });
        circuit = inlined.unwrap();
    }
    circuit
}

/// Adds `aig` as AND gates and inverters. The gate at index `mutated_gate` has its first input complemented.
fn add_gates(
    builder: &mut CircuitBuilder,
    aig: &Aig,
    inputs: &[Bit],
    mutated_gate: Option<usize>,
) -> Vec<Bit> {
    let mut bits = vec![Bit::ZERO; aig.node_count()];
    for (node, bit) in aig.inputs().iter().zip(inputs) {
        bits[node.index()] = *bit;
    }
    let resolve_literal = |builder: &mut CircuitBuilder, bits: &[Bit], lit: Lit| {
        let bit = bits[lit.node().index()];
        if lit.is_inverted() {
            builder.create_gate(Gate::Not, &[&[bit]])[0]
        } else {
            bit
        }
    };
    for (gate_index, (node, [a, b])) in aig.iter_gates().enumerate() {
        let [a, b] = [a ^ (mutated_gate == Some(gate_index)), b]
            .map(|lit| resolve_literal(builder, &bits, lit));
        bits[node.index()] = builder.create_gate(Gate::And, &[&[a], &[b]])[0];
    }
    aig.outputs
        .iter()
        .map(|lit| resolve_literal(builder, &bits, *lit))
        .collect()
}

/// Returns `circuit` as AND gates and inverters, with a bug injected into the gate at index `mutated_gate`, if any.
pub fn build_gate_netlist(circuit: &Circuit, mutated_gate: Option<usize>) -> Circuit {
    let bit_level = circuit.bit_blast().into_compacted();
    bit_level.rebuild_circuit(circuit, |builder, sources| {
        add_gates(builder, &bit_level.aig, sources, mutated_gate)
    })
}

pub fn convert_to_gates(circuit: &Circuit) -> Circuit {
    build_gate_netlist(circuit, None)
}

/// Returns `circuit` as gates with one-bit ports in random order. Ports `iN` and `oN` are its input and output bits at
/// index N.
pub fn shuffle_ports(circuit: &Circuit) -> Circuit {
    let aig = circuit.bit_blast().aig.to_compacted();
    let mut builder = CircuitBuilder::new("shuffled");
    let mut rng = fastrand::Rng::with_seed(7);
    let mut generate_permutation = |count: usize| {
        let mut order: Vec<usize> = (0..count).collect();
        rng.shuffle(&mut order);
        order
    };
    let mut inputs = vec![Bit::ZERO; aig.inputs().len()];
    for index in generate_permutation(inputs.len()) {
        inputs[index] = builder.add_input(format!("i{index}"), 1)[0];
    }
    let outputs = add_gates(&mut builder, &aig, &inputs, None);
    for index in generate_permutation(outputs.len()) {
        builder.add_output(format!("o{index}"), &outputs[index..=index]);
    }
    builder.build_circuit().unwrap()
}

/// Recognizes the blocks in `netlist` and asserts that the checker accepts the derivation.
pub fn recognize_with(workspace: &Workspace, netlist: &Circuit) -> RecognitionResult {
    let recognition = recognize_blocks(netlist, workspace.grammar(), &JobControl::default());
    recognition
        .to_derivation()
        .check_stages(workspace.grammar().prover(), &JobControl::default())
        .unwrap();
    recognition
}

pub fn recognize_default(netlist: &Circuit) -> RecognitionResult {
    recognize_with(&DEFAULT_WORKSPACE, netlist)
}

/// Returns the sorted titles (type and parameters) of the outermost recognized blocks.
pub fn list_titles(recognition: &RecognitionResult) -> Vec<String> {
    let mut titles: Vec<String> = recognition
        .blocks
        .iter()
        .map(|block| block.format_title())
        .collect();
    titles.sort();
    titles
}
