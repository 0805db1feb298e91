//! Tests whether two residues are instances of the same rule.

use crate::ir::{Circuit, CircuitBuilder};
use crate::rules::{SubjectCircuit, trace_source};
use crate::verify::RewriteStep;

/// Whether the circuit pairs `first` and `second` are structurally equal, up to the order and polarity of their inputs
/// and the order of the two sides.
pub(super) fn are_pairs_isomorphic(first: [&Circuit; 2], second: [&Circuit; 2]) -> bool {
    if first == second {
        return true;
    }
    let count_port_bits = |circuit: &Circuit| {
        (
            circuit.iter_input_bits().len(),
            circuit.iter_output_bits().count(),
        )
    };
    if count_port_bits(first[0]) != count_port_bits(second[0]) {
        return false;
    }

    let pattern = join_on_shared_inputs(first);
    let swapped = [second[1], second[0]];
    [second, swapped]
        .into_iter()
        .any(|sides| is_isomorphic(&pattern, &join_on_shared_inputs(sides)))
}

fn join_on_shared_inputs(sides: [&Circuit; 2]) -> Circuit {
    let mut builder = CircuitBuilder::new("both");
    let inputs = builder.add_input("in", sides[0].iter_input_bits().len());
    let outputs = sides
        .map(|side| builder.inline_circuit(side, &inputs, None))
        .concat();
    builder.add_output("out", &outputs);
    builder
        .build_circuit()
        .expect("two valid circuits on shared inputs form a valid circuit")
}

/// Whether a match of `pattern` covers all of `circuit`, from its inputs to its outputs.
fn is_isomorphic(pattern: &Circuit, circuit: &Circuit) -> bool {
    let covers_circuit = |site: &RewriteStep| {
        let output_sources = circuit
            .iter_output_bits()
            .map(|bit| trace_source(circuit, bit.into(), |_| ()).bit);
        site.outputs
            .iter()
            .map(|output| output.bit)
            .eq(output_sources)
            && site
                .inputs
                .iter()
                .all(|input| circuit.get_driver(input.bit).is_none())
    };
    SubjectCircuit::new(circuit)
        .find_match_sites(pattern)
        .iter()
        .any(covers_circuit)
}
