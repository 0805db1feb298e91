//! Proposes power-up values for the specification's uninitialized registers, as functions of the implementation's.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::correspondence::{Correspondence, CorrespondenceScope};
use super::simulation::RandomSimulation;
use crate::aig::{Aig, EquivalenceClasses, Lit, Node};
use crate::base::JobControl;
use crate::solver::{SatResult, SatSolver};
use crate::verify::{PowerUpValue, Trace, TransitionSystem, Unrolling};

/// Synthesis unrolls the system once for each step of each trace, and is skipped past this many nodes in all.
const MAX_SYNTHESIS_NODES: usize = 400_000;

/// Returns the selections to try first, each with a literal for every state bit. `name_matches` has, for each state
/// bit of the specification, the implementation's bit of the same name.
pub(super) fn guess_selections(
    system: &TransitionSystem,
    name_matches: &[Option<Lit>],
    conflict_limit: u32,
    control: &JobControl,
) -> Vec<Vec<Lit>> {
    let by_name: Vec<Lit> = name_matches
        .iter()
        .map(|lit| lit.unwrap_or(Lit::FALSE))
        .collect();
    if !system.power_up.contains(&PowerUpValue::Selectable) {
        return vec![by_name];
    }
    // With every unknown bit at 0, corresponding registers agree even if they are seldom written.
    let zero_start = TransitionSystem {
        power_up: (system.power_up.iter())
            .map(|value| PowerUpValue::Known(*value == PowerUpValue::Known(true)))
            .collect(),
        ..system.clone()
    };
    let classes = RandomSimulation::new(&zero_start, &by_name).find_late_classes();
    let [by_first_member, by_last_member] = select_by_classes(system, &classes, &by_name);
    let by_induction = select_by_induction(system, classes, &by_name, conflict_limit, control);
    let by_position = [false, true].map(|filler| select_by_position(system, filler));
    by_induction
        .into_iter()
        .chain([by_name, by_first_member])
        .chain(by_position)
        .chain([by_last_member])
        .unique()
        .collect()
}

/// Splits `classes` until they are inductive, which separates the registers that simulation never told apart. Then
/// selects for each register the constant or an arbitrary state bit in its class, preferably the one in `defaults`.
fn select_by_induction(
    system: &TransitionSystem,
    classes: EquivalenceClasses,
    defaults: &[Lit],
    conflict_limit: u32,
    control: &JobControl,
) -> Option<Vec<Lit>> {
    let mut correspondence = Correspondence {
        system,
        selections: defaults,
        scope: CorrespondenceScope::Decoders,
        classes,
        conflict_limit,
        control,
    };
    correspondence.split_until_inductive(1)?;
    let get_representative = |lit: Lit| {
        let representative = correspondence.classes.get_representative(lit.node());
        representative.map_or(lit, |representative| representative ^ lit.is_inverted())
    };
    let mut members = FxHashMap::from_iter([(Node::CONSTANT, Lit::FALSE)]);
    for (_, lit) in list_arbitrary_bits(system) {
        let representative = get_representative(lit);
        members
            .entry(representative.node())
            .or_insert(lit ^ representative.is_inverted());
    }
    let select = |(lit, default): (Lit, &Lit)| {
        let representative = get_representative(lit);
        match members.get(&representative.node()) {
            Some(member)
                if default.is_constant() || get_representative(*default) != representative =>
            {
                *member ^ representative.is_inverted()
            }
            Some(_) | None => *default,
        }
    };
    Some(
        system
            .list_state_lits()
            .into_iter()
            .zip(defaults)
            .map(select)
            .collect(),
    )
}

/// Selects for each register a node of the implementation that is in its class, if there is one. That
/// finds renamed, inverted, duplicated and backward-retimed registers. The others keep their literals in `defaults`.
/// Returns the selections of the first such node and of the last, which may be a gate that combines duplicates.
fn select_by_classes(
    system: &TransitionSystem,
    classes: &EquivalenceClasses,
    defaults: &[Lit],
) -> [Vec<Lit>; 2] {
    let get_representative = |lit: Lit| classes.get_representative(lit.node()).unwrap_or(lit);

    let state_lits = system.list_state_lits();
    let mut is_usable = vec![false; system.aig.node_count()];
    for (lit, value) in state_lits.iter().zip(&system.power_up) {
        is_usable[lit.node().index()] = *value != PowerUpValue::Selectable;
    }
    for (node, fanins) in system.aig.iter_gates() {
        is_usable[node.index()] = fanins.iter().all(|fanin| is_usable[fanin.node().index()]);
    }
    // For each class, its first and last usable members, in the polarity of its representative.
    let mut usable_members: Vec<Option<[Lit; 2]>> = vec![None; system.aig.node_count()];
    for node in system
        .aig
        .iter_nodes()
        .filter(|node| is_usable[node.index()])
    {
        let representative = get_representative(node.to_lit());
        let member = node.to_lit() ^ representative.is_inverted();
        let [_, last] = usable_members[representative.node().index()].get_or_insert([member; 2]);
        *last = member;
    }

    [0, 1].map(|end| {
        let select = |(lit, default): (&Lit, &Lit)| {
            let representative = get_representative(*lit);
            match usable_members[representative.node().index()] {
                Some(members) if !representative.is_constant() => {
                    members[end] ^ representative.is_inverted()
                }
                _ => *default,
            }
        };
        state_lits.iter().zip(defaults).map(select).collect()
    })
}

/// Pairs the unknown bits of the two circuits in order, and sets the specification's other bits to `filler`. After
/// forward retiming across an operator, that starts one operand at the result and the other at the identity element.
fn select_by_position(system: &TransitionSystem, filler: bool) -> Vec<Lit> {
    let mut arbitrary_lits = list_arbitrary_bits(system).into_iter().map(|(_, lit)| lit);
    let select = |value: &PowerUpValue| match value {
        PowerUpValue::Selectable => arbitrary_lits.next().unwrap_or(Lit::from_bool(filler)),
        PowerUpValue::Known(_) | PowerUpValue::Arbitrary => Lit::FALSE,
    };
    system.power_up.iter().map(select).collect()
}

/// Returns the index and the literal of each arbitrary state bit.
fn list_arbitrary_bits(system: &TransitionSystem) -> Vec<(usize, Lit)> {
    let bits = system.list_state_lits().into_iter().enumerate();
    bits.filter(|(index, _)| system.power_up[*index] == PowerUpValue::Arbitrary)
        .collect()
}

/// The synthesis step of counterexample-guided inductive synthesis (Solar-Lezama et al., 2006). Returns selections
/// under which all `traces` satisfy the property. Each is a constant or an arbitrary state bit, perhaps inverted.
pub(super) fn synthesize_selections(
    system: &TransitionSystem,
    traces: &[Trace],
    conflict_limit: u32,
    control: &JobControl,
) -> Option<Vec<Lit>> {
    let arbitrary_bits = list_arbitrary_bits(system);
    let option_count = (arbitrary_bits.len() + 1).next_power_of_two();
    let step_count: usize = traces.iter().map(|trace| trace.inputs.len()).sum();
    let selector_node_count = traces.len() * system.power_up.len() * option_count;
    if step_count * system.aig.node_count() + selector_node_count > MAX_SYNTHESIS_NODES {
        return None;
    }

    // Each state bit has an input that inverts, and then the binary index of an arbitrary bit. An index past the last
    // arbitrary bit selects the constant.
    let mut aig = Aig::new();
    let selector_width = 1 + option_count.ilog2() as usize;
    let selectors = aig.add_inputs(selector_width * system.power_up.len());
    let mut solver = SatSolver::from_control(control);
    for trace in traces {
        let mut options = vec![Lit::FALSE; option_count];
        for (option, (index, _)) in options.iter_mut().zip(&arbitrary_bits) {
            *option = Lit::from_bool(trace.power_up[*index]);
        }
        let mut power_up = Vec::new();
        for (index, selector) in selectors.chunks(selector_width).enumerate() {
            power_up.push(match system.power_up[index] {
                PowerUpValue::Selectable => create_selection(&mut aig, &options, selector),
                PowerUpValue::Known(_) | PowerUpValue::Arbitrary => {
                    Lit::from_bool(trace.power_up[index])
                }
            });
        }
        let mut unrolling = Unrolling::new(system, aig, power_up);
        for (step_index, inputs) in trace.inputs.iter().enumerate() {
            let step =
                unrolling.append_step_on(inputs.iter().copied().map(Lit::from_bool).collect(), &[]);
            if step_index >= system.reset_steps.len() {
                for (first, second) in system.iter_obligations().map(|pair| step.map_pair(pair)) {
                    solver.assume_equal(&unrolling.aig, first, second);
                }
            }
        }
        aig = unrolling.aig;
    }
    if solver.solve_assuming(&aig, &[], conflict_limit) != SatResult::Sat(()) {
        return None;
    }

    let mut selections = Vec::new();
    for selector in selectors.chunks(selector_width) {
        let option = selector[1..].iter().rfold(0, |index, bit| {
            2 * index + usize::from(solver.get_value(*bit))
        });
        let lit = arbitrary_bits
            .get(option)
            .map_or(Lit::FALSE, |(_, lit)| *lit);
        selections.push(lit ^ solver.get_value(selector[0]));
    }
    Some(selections)
}

/// Returns the one of `options` that `selector[1..]` indexes, least significant bit first, inverted by `selector[0]`.
fn create_selection(aig: &mut Aig, options: &[Lit], selector: &[Lit]) -> Lit {
    let mut level = options.to_vec();
    for bit in &selector[1..] {
        level = level
            .chunks(2)
            .map(|pair| aig.create_mux(pair[0], pair[1], *bit))
            .collect();
    }
    aig.create_xor(level[0], selector[0])
}
