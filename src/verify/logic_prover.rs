//! Selects and runs the proof methods for two circuits that contain no transistors.

use super::algebraic_prover::{prove_gate_level, prove_word_level};
use super::apply::apply_choices;
use super::assumptions::find_pairing_assumption;
use super::budget::ProofBudget;
use super::conditions::ProofConditions;
use super::gear_speeds::find_speed_mismatch;
use super::port_map::{PortError, PortMap, PortPairing};
use super::product_machine::{SequentialMiter, list_register_pairings};
use super::proof_search::ProofSearch;
use super::sequential::prove_refinement_by_evidence;
use super::verdict::{Counterexample, Verdict};
use super::verified::Assumption;
use crate::aig::Aig;
use crate::base::JobControl;
use crate::ir::{BitLevelCircuit, BlockType, Circuit};
use crate::solver::{
    BddManager, CecResult, Mismatch, Miter, check_equivalence, compute_variable_order,
};

/// The BDD steps allowed per gate for chain-like logic. With a good variable order its BDD is
/// linear in size, so a small allowance suffices and a bad order fails early.
const CHAIN_STEPS_PER_GATE: usize = 12;
/// The BDD steps allowed per gate for a single block. Its implementations may share few
/// subfunctions, as the prefix spans of a Kogge-Stone adder do.
const BLOCK_STEPS_PER_GATE: usize = 200;
/// The constant part of the cap on the steps of one BDD attempt, which bounds its memory.
const BASE_BDD_STEP_LIMIT: usize = 4 << 20;
/// The part of that cap which grows with the node count of the miter.
const BDD_STEP_LIMIT_PER_NODE: usize = 4;

/// Checks whether `second` refines `first`: every behavior of `second` is one of `first`.
pub(super) fn prove_logic(
    first: &Circuit,
    second: &Circuit,
    pairing: PortPairing,
    ProofBudget(conflict_limit): ProofBudget,
    conditions: ProofConditions,
    search: ProofSearch,
    control: &JobControl,
) -> Result<Verdict, PortError> {
    let ports = PortMap::from_circuits(first, second, pairing)?;
    // The combinational methods are the stronger ones, and one choice of the don't-cares often suffices.
    if let Some(resolved) = resolve_stateless_circuit(first, search)
        && !second.has_boundary()
    {
        let budget = ProofBudget(conflict_limit);
        let verdict = prove_logic(
            &resolved, second, pairing, budget, conditions, search, control,
        )?;
        if verdict.is_proved() {
            return Ok(verdict);
        }
    }

    let circuits = [first, second];
    let bit_levels = [&first.bit_blast(), &second.bit_blast()];

    if !first.has_boundary() && !second.has_boundary() {
        return Ok(prove_combinational(
            circuits,
            bit_levels,
            &ports,
            conflict_limit,
            search,
            control,
        ));
    }
    if let Some(verdict) = prove_gear_trains(circuits, &ports) {
        return Ok(verdict);
    }
    Ok(prove_sequential(
        circuits,
        bit_levels,
        &ports,
        conflict_limit,
        conditions,
        search,
        control,
    ))
}

/// Returns the refinement of `circuit` that `search` chooses, if it has don't-cares and no other boundary.
fn resolve_stateless_circuit(circuit: &Circuit, search: ProofSearch) -> Option<Circuit> {
    if !circuit.has_dont_care() {
        return None;
    }
    let inlined = circuit.inline_recursively(BlockType::has_dont_care);
    let resolved = apply_choices(&inlined, &(search.choose_dont_cares)(&inlined)).ok()?;
    (!resolved.has_boundary()).then_some(resolved)
}

/// Tries simulation, word-level algebra, BDDs, gate-level algebra and SAT, in that order.
fn prove_combinational(
    circuits: [&Circuit; 2],
    bit_levels: [&BitLevelCircuit; 2],
    ports: &PortMap,
    conflict_limit: u32,
    search: ProofSearch,
    control: &JobControl,
) -> Verdict {
    let [first, second] = circuits;
    let product = SequentialMiter::new(bit_levels, ports, None);
    let miter = Miter::new(&product.aig, &product.output_pairs);
    let prove_without_sat = || {
        let aligned_second = ports.align_ports(first, second);
        prove_word_level(first, &aligned_second, control)
            || prove_by_bdds(&product, first, &bit_levels[0].aig, control)
            || prove_gate_level([first, &aligned_second], search.find_adders, control)
    };

    let result = match miter.check_by_simulation() {
        Some(result) => result,
        None if prove_without_sat() => CecResult::Unsat,
        None => miter.check_by_sat(conflict_limit, control),
    };
    match result {
        CecResult::Unsat => Verdict::from_assumptions([]),
        CecResult::Sat(Mismatch { pair_index, inputs }) => {
            build_refutation(first, pair_index, vec![inputs])
        }
        CecResult::Unknown => Verdict::Undecided(()),
    }
}

/// Compares the output speeds of two gear trains. Returns `None` unless both circuits are such.
fn prove_gear_trains([first, second]: [&Circuit; 2], ports: &PortMap) -> Option<Verdict> {
    let has_only_black_boxes = first
        .block_types()
        .iter()
        .all(|block_type| matches!(block_type, BlockType::BlackBox(_)));
    if !has_only_black_boxes {
        return None;
    }

    let mismatch = find_speed_mismatch(first, &ports.align_ports(first, second))?;
    let Some((output, input)) = mismatch else {
        return Some(Verdict::from_assumptions([]));
    };
    let one_hot_inputs = (0..first.iter_input_bits().len())
        .map(|index| index == input)
        .collect();
    Some(build_refutation(first, output, vec![one_hot_inputs]))
}

/// Tries a combinational proof under each candidate register correspondence, which needs no reset, and then checks
/// the evidence that `search` finds on the product machine.
fn prove_sequential(
    circuits: [&Circuit; 2],
    bit_levels: [&BitLevelCircuit; 2],
    ports: &PortMap,
    conflict_limit: u32,
    conditions: ProofConditions,
    search: ProofSearch,
    control: &JobControl,
) -> Verdict {
    let [first_elements, second_elements] =
        bit_levels.map(|bit_level| &bit_level.boundary_elements);
    for partners in list_register_pairings(bit_levels) {
        let assumptions: Vec<Assumption> = (partners.iter().zip(second_elements))
            .filter_map(|(partner, second)| {
                find_pairing_assumption(&first_elements[*partner].block_type, &second.block_type)
            })
            .collect();
        if !conditions.assumes_zero_start && assumptions.contains(&Assumption::ZeroInitialValues) {
            continue;
        }
        let product = SequentialMiter::new(bit_levels, ports, Some(&partners));
        let obligations = product.collect_proof_obligations(&partners);
        let pairs = [obligations, product.output_pairs].concat();
        if check_equivalence(&product.aig, &pairs, conflict_limit, control) == CecResult::Unsat {
            return Verdict::from_assumptions(assumptions);
        }
    }

    // The don't-cares become further ports, which only one circuit has.
    let exposed = bit_levels.map(BitLevelCircuit::expose_dont_cares);
    let [first_count, second_count] =
        [0, 1].map(|side| exposed[side].port_input_count() - bit_levels[side].port_input_count());
    let first_start = bit_levels[0].port_input_count();
    let second_start = first_start
        + first_count
        + ports
            .inputs
            .iter()
            .filter(|partner| partner.is_none())
            .count();
    let mut ports = ports.clone();
    ports.inputs.extend(std::iter::repeat_n(None, second_count));
    let product = SequentialMiter::new([&exposed[0], &exposed[1]], &ports, None);
    prove_refinement_by_evidence(
        circuits[0],
        &product,
        [
            first_start..first_start + first_count,
            second_start..second_start + second_count,
        ],
        conditions,
        search.find_evidence,
        conflict_limit,
        control,
    )
}

/// Builds the verdict for a mismatch on the output bit at `output_index`. The values in `cycles`
/// of miter inputs that are not ports of `first` are dropped.
fn build_refutation(first: &Circuit, output_index: usize, mut cycles: Vec<Vec<bool>>) -> Verdict {
    for inputs in &mut cycles {
        inputs.truncate(first.iter_input_bits().len());
    }
    Verdict::Refuted(Counterexample::new(first, cycles, output_index))
}

/// Proves the output pairs of `product` equal with BDDs (Bryant, 1986).
///
/// SAT takes quadratic time on a long chain, such as a carry chain, whose BDD is linear in size if
/// the variables at its end are tested first. The structure of `first_aig` suggests a variable
/// order but not the direction of the chain, so both directions are tried.
fn prove_by_bdds(
    product: &SequentialMiter,
    first: &Circuit,
    first_aig: &Aig,
    control: &JobControl,
) -> bool {
    let SequentialMiter {
        aig, output_pairs, ..
    } = product;
    let order = compute_variable_order(first_aig)
        .into_iter()
        .chain(first_aig.inputs().len()..aig.inputs().len())
        .map(|index| aig.inputs()[index]);
    let step_limit = BASE_BDD_STEP_LIMIT + BDD_STEP_LIMIT_PER_NODE * aig.node_count();
    let create_manager =
        |steps_per_gate| BddManager::with_incremental_budget(steps_per_gate, step_limit);

    create_manager(CHAIN_STEPS_PER_GATE).prove_pairs_equal(
        aig,
        order.clone(),
        output_pairs,
        control,
    ) || create_manager(CHAIN_STEPS_PER_GATE).prove_pairs_equal(
        aig,
        order.clone().rev(),
        output_pairs,
        control,
    ) || (first.block_count() == 1
        && create_manager(BLOCK_STEPS_PER_GATE).prove_pairs_equal(
            aig,
            order,
            output_pairs,
            control,
        ))
}
