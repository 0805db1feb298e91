//! Dual-rail encoding of three-valued simulation, which searches for mismatches that no choice of the specification's
//! don't-cares and power-up state can hide.

use crate::aig::{Aig, Lit};
use crate::verify::{PowerUpValue, TransitionSystem};

/// The conditions under which a net is known to be 1, and known to be 0.
#[derive(Clone, Copy)]
struct Rails {
    is_one: Lit,
    is_zero: Lit,
}

impl Rails {
    fn from_value(aig: &mut Aig, value: Lit, is_known: Lit) -> Self {
        Self {
            is_one: aig.create_and(value, is_known),
            is_zero: aig.create_and(!value, is_known),
        }
    }

    fn from_lit(lit: Lit, node_rails: &[Self]) -> Self {
        let Self { is_one, is_zero } = node_rails[lit.node().index()];
        if lit.is_inverted() {
            Self {
                is_one: is_zero,
                is_zero: is_one,
            }
        } else {
            Self { is_one, is_zero }
        }
    }
}

/// Returns a system whose property is that no output of the specification is known and differs. It has the inputs and
/// the state bits of `system`, and then one more for each of the specification's, which is true while that one is known.
pub(super) fn encode_dual_rail(system: &TransitionSystem) -> TransitionSystem {
    let specification_bits = ..system.specification_bit_count;
    let mut aig = Aig::new();
    let values = aig.add_inputs(system.aig.inputs().len());
    let mut known_flags = vec![Lit::TRUE; values.len()];
    known_flags[system.choice_inputs.clone()].fill(Lit::FALSE);
    known_flags[system.input_count..][specification_bits].fill_with(|| aig.add_input());

    let mut node_rails =
        vec![Rails::from_value(&mut aig, Lit::FALSE, Lit::TRUE); system.aig.node_count()];
    for ((node, value), is_known) in system.aig.inputs().iter().zip(values).zip(known_flags) {
        node_rails[node.index()] = Rails::from_value(&mut aig, value, is_known);
    }
    for (node, fanins) in system.aig.iter_gates() {
        let [a, b] = fanins.map(|fanin| Rails::from_lit(fanin, &node_rails));
        node_rails[node.index()] = Rails {
            is_one: aig.create_and(a.is_one, b.is_one),
            is_zero: aig.create_or(a.is_zero, b.is_zero),
        };
    }

    let get_rails = |lit: &Lit| Rails::from_lit(*lit, &node_rails);
    let mut next_state: Vec<Lit> = system
        .aig
        .outputs
        .iter()
        .map(|lit| get_rails(lit).is_one)
        .collect();
    for rails in system.aig.outputs[specification_bits].iter().map(get_rails) {
        next_state.push(aig.create_or(rails.is_one, rails.is_zero));
    }
    let mut output_pairs = Vec::new();
    for (expected, actual) in &system.output_pairs {
        let expected = get_rails(expected);
        let differs = aig.create_mux(expected.is_one, expected.is_zero, get_rails(actual).is_one);
        output_pairs.push((differs, Lit::FALSE));
    }
    aig.outputs = next_state;

    let to_known_flag =
        |value: &PowerUpValue| PowerUpValue::Known(*value != PowerUpValue::Selectable);
    let known_flags = system.power_up[specification_bits]
        .iter()
        .map(to_known_flag);
    TransitionSystem {
        aig,
        input_count: system.input_count,
        choice_inputs: 0..0,
        power_up: system.power_up.iter().copied().chain(known_flags).collect(),
        specification_bit_count: system.specification_bit_count,
        reset_steps: system.reset_steps.clone(),
        output_pairs,
        is_settled: Lit::TRUE,
    }
}
