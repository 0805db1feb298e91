//! Proposes values for the specification's don't-cares, as functions of the inputs and the state: Skolem functions.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::simulation::StimulusGenerator;
use crate::aig::{Aig, Lit, Node, TernaryWord};
use crate::base::JobControl;
use crate::solver::{SatResult, SatSolver, SweptAig};
use crate::verify::{PowerUpValue, TransitionSystem};

/// The steps of three-valued simulation that pair the registers.
const SIMULATED_STEPS: usize = 128;
/// The conflict limit of each query that simplifies the functions. An undecided one only leaves them larger.
const CONFLICT_LIMIT: u32 = 500;
/// Bounds the logic that is copied, which is the fanout cone of each don't-care.
const MAX_CHOICE_NODES: usize = 4_000_000;

/// Returns functions under which the specification imitates the implementation: each don't-care is 0, unless 1 repairs
/// the first output or next state that it controls. `name_matches` has, for each state bit of the specification, the
/// implementation's bit of the same name.
pub(super) fn synthesize_choices(
    system: &TransitionSystem,
    name_matches: &[Option<Lit>],
    control: &JobControl,
) -> Option<Aig> {
    let choice_nodes = &system.aig.inputs()[system.choice_inputs.clone()];
    let choice_cone = collect_fanout_cone(&list_fanouts(&system.aig), choice_nodes);
    let mut targets = system.output_pairs.clone();
    targets.retain(|(expected, _)| choice_cone.binary_search(&expected.node()).is_ok());
    targets.extend(pair_next_states(system, name_matches, &choice_cone));

    // Sweeping removes false paths, such as those through the delta cycles in which no clock has an edge.
    let roots = targets
        .iter()
        .flat_map(|(expected, actual)| [*expected, *actual])
        .collect_vec();
    let swept = SweptAig::from_aig(&system.aig.extract_cones(&roots), CONFLICT_LIMIT, control);
    let graph = &swept.aig.to_compacted();
    let fanouts = list_fanouts(graph);
    let targets_by_node = graph
        .outputs
        .chunks(2)
        .into_group_map_by(|target| target[0].node());

    let mut choices = Aig::new();
    let mut inputs = choices.add_inputs(graph.inputs().len());
    inputs[system.choice_inputs.clone()].fill(Lit::FALSE);
    let mut node_map = choices.append_aig(graph, &inputs);
    let mut solver = SatSolver::from_control(control);
    for choice_node in &graph.inputs()[system.choice_inputs.clone()] {
        let cone = collect_fanout_cone(&fanouts, &[*choice_node]);
        let cone_targets = (cone
            .iter()
            .filter_map(|node| targets_by_node.get(node))
            .flatten())
        .map(|target| {
            [
                target[0],
                target[0].map_through(&node_map),
                target[1].map_through(&node_map),
            ]
        })
        .collect_vec();
        update_cone(&mut choices, graph, &cone, Lit::TRUE, &mut node_map);
        let mut choice = Lit::FALSE;
        for [expected, value_at_zero, actual] in cone_targets.into_iter().rev() {
            let is_controlled = choices.create_xor(value_at_zero, expected.map_through(&node_map));
            let is_wrong = choices.create_xor(value_at_zero, actual);
            if solver.should_recycle() {
                solver = SatSolver::from_control(control);
            }
            // Most don't-cares are never observable, and need no logic.
            if solver.solve_assuming(&choices, &[is_controlled], CONFLICT_LIMIT) != SatResult::Unsat
            {
                choice = choices.create_mux(choice, is_wrong, is_controlled);
            }
        }
        update_cone(&mut choices, graph, &cone, choice, &mut node_map);
        choices.outputs.push(choice);
        if choices.node_count() > MAX_CHOICE_NODES || control.should_stop() {
            return None;
        }
    }
    Some(choices.to_compacted())
}

fn list_fanouts(graph: &Aig) -> Vec<Vec<Node>> {
    let mut fanouts = vec![Vec::new(); graph.node_count()];
    for (node, fanins) in graph.iter_gates() {
        for fanin in fanins {
            fanouts[fanin.node().index()].push(node);
        }
    }
    fanouts
}

/// Returns `sources` and their transitive fanout, in topological order.
fn collect_fanout_cone(fanouts: &[Vec<Node>], sources: &[Node]) -> Vec<Node> {
    let mut cone = BTreeSet::new();
    let mut pending = sources.to_vec();
    while let Some(node) = pending.pop() {
        if cone.insert(node) {
            pending.extend(&fanouts[node.index()]);
        }
    }
    cone.into_iter().collect()
}

/// Copies `cone`, the fanout cone of one input of `graph`, into `copy` with `value` for that input.
fn update_cone(copy: &mut Aig, graph: &Aig, cone: &[Node], value: Lit, node_map: &mut [Lit]) {
    for node in cone {
        node_map[node.index()] = match graph.get_fanins(*node) {
            Some([a, b]) => copy.create_and(a.map_through(node_map), b.map_through(node_map)),
            None => value,
        };
    }
}

/// Pairs each next state of the specification that is in the sorted `cone` with one of the implementation that agrees
/// with it wherever three-valued simulation knows both. The register of the same name is preferred.
fn pair_next_states(
    system: &TransitionSystem,
    name_matches: &[Option<Lit>],
    cone: &[Node],
) -> Vec<(Lit, Lit)> {
    let histories = simulate_state_histories(system);
    let state_nodes = &system.aig.inputs()[system.input_count..];
    let next_states = &system.aig.outputs;
    let mut pairs = Vec::new();
    for index in 0..system.specification_bit_count {
        if cone.binary_search(&next_states[index].node()).is_err() {
            continue;
        }
        let rate_candidate = |(candidate, invert): (usize, bool)| {
            let agreement = count_agreement(&histories[index], &histories[candidate], invert)?;
            Some((agreement, next_states[candidate] ^ invert))
        };
        let named = name_matches[index].and_then(|lit| state_nodes.binary_search(&lit.node()).ok());
        let same_position = Some(system.specification_bit_count + index)
            .filter(|candidate| *candidate < state_nodes.len());
        let is_confirmed = |(agreement, _): &(u32, Lit)| *agreement > 0;
        let by_name = named
            .into_iter()
            .cartesian_product([false, true])
            .find_map(rate_candidate);
        let partner = by_name.or_else(|| {
            // The last of the best candidates wins.
            (system.specification_bit_count..state_nodes.len())
                .chain(same_position)
                .cartesian_product([false, true])
                .filter_map(rate_candidate)
                .filter(is_confirmed)
                .max_by_key(|(agreement, _)| *agreement)
        });
        pairs.extend(partner.map(|(_, actual)| (next_states[index], actual)));
    }
    pairs
}

/// Returns the word of each state bit after each step of a random simulation, in which the don't-cares and the
/// uninitialized registers are unknown.
fn simulate_state_histories(system: &TransitionSystem) -> Vec<Vec<TernaryWord>> {
    let mut stimulus = StimulusGenerator::new(system.input_count);
    let to_word = |value: &PowerUpValue| match value {
        PowerUpValue::Known(value) => TernaryWord::from_binary(u64::from(*value).wrapping_neg()),
        PowerUpValue::Arbitrary | PowerUpValue::Selectable => TernaryWord::UNKNOWN,
    };
    let mut state = system.power_up.iter().map(to_word).collect_vec();
    let mut histories = vec![Vec::new(); state.len()];
    for _ in 0..SIMULATED_STEPS {
        let words = stimulus.generate_step();
        let mut sources = words
            .into_iter()
            .map(TernaryWord::from_binary)
            .collect_vec();
        sources[system.choice_inputs.clone()].fill(TernaryWord::UNKNOWN);
        sources.append(&mut state);
        let values = system.aig.simulate_nodes(sources);
        for (next_state, history) in system.aig.outputs.iter().zip(&mut histories) {
            state.push(next_state.get_word(&values));
            history.push(next_state.get_word(&values));
        }
    }
    histories
}

/// Counts the samples in which `first` and `second` are both known, or returns `None` if they differ in one of them.
/// `invert` complements `second`.
fn count_agreement(first: &[TernaryWord], second: &[TernaryWord], invert: bool) -> Option<u32> {
    let mut count = 0;
    for (first, second) in first.iter().zip(second) {
        let known_mask = first.get_known_mask() & second.get_known_mask();
        let expected_ones = if invert { second.zeros } else { second.ones };
        if (first.ones ^ expected_ones) & known_mask != 0 {
            return None;
        }
        count += known_mask.count_ones();
    }
    Some(count)
}
