//! Adds the gates that let a synchronous reset clear `x` in a gate-level simulation, where optimization lost that.

use indexmap::IndexSet;
use itertools::Itertools;

use super::context::SynthesisContext;
use super::dont_touch::map_without_optimization;
use super::result::SynthesisError;
use crate::aig::{Aig, Lit};
use crate::ir::{Bit, BlockId, BlockType, Circuit, CircuitBuilder, Signal};
use crate::passes::sequential::{ResetGuard, find_reset_guards};
use crate::verify::{BitLiteral, DerivationBuilder, RewriteStage, RewriteStep, Stage};

/// The rule name that a derivation records for the step that adds the guards.
const GUARD_RULE_NAME: &str = "reset-clears-x";

/// Guards the registers that need it. `builder` has just applied its `Cover` stage.
pub(super) fn add_reset_guards(
    builder: &mut DerivationBuilder,
    context: SynthesisContext,
) -> Result<(), SynthesisError> {
    let Some(reference) = builder.get_unoptimized_logic() else {
        return Ok(());
    };
    let netlist = builder.get_circuit();
    let mut guards = find_reset_guards(reference, netlist, context.cell_table.library());
    if guards.is_empty() {
        return Ok(());
    }
    let pins: IndexSet<Bit> = guards.iter().map(|guard| guard.pin).collect();
    let (cells, leaves) = collect_fanin_cells(netlist, &pins);
    // A pin cannot depend on a bit outside its cone, so the condition holds without that bit.
    for guard in &mut guards {
        guard.condition.retain(|(bit, _)| leaves.contains(bit));
    }
    let (guard_logic, guard_inputs) = build_guard_logic(&guards, &pins);
    let guard_cells = map_without_optimization(&guard_logic, context)?;

    let to_literals =
        |bits: &IndexSet<Bit>| bits.iter().copied().map(BitLiteral::from).collect_vec();
    let (instance, step) = RewriteStep::from_replacement(
        GUARD_RULE_NAME,
        netlist,
        cells,
        to_literals(&pins),
        |subcircuit| {
            let inputs = subcircuit.map_literals(&to_literals(&guard_inputs));
            subcircuit
                .builder
                .inline_circuit(&guard_cells, &inputs, None)
        },
    );
    builder.apply_stage(Stage::Rewrite(RewriteStage::from_step(instance, step)))?;
    Ok(())
}

/// Returns the cells in the fanin cones of `roots`, and the bits at which those cones end.
fn collect_fanin_cells(netlist: &Circuit, roots: &IndexSet<Bit>) -> (Vec<BlockId>, IndexSet<Bit>) {
    let mut cells = IndexSet::new();
    let mut leaves = IndexSet::new();
    let mut pending = roots.iter().copied().collect_vec();
    while let Some(bit) = pending.pop() {
        match netlist.get_driver(bit) {
            Some(driver) if matches!(driver.block_type, BlockType::Cell(_)) => {
                if cells.insert(driver.id) {
                    pending.extend(driver.inputs);
                }
            }
            Some(_) | None => {
                leaves.insert(bit);
            }
        }
    }
    (cells.into_iter().collect(), leaves)
}

/// Returns a circuit whose outputs are the guarded `pins`, and the bit of the netlist for each of its inputs.
fn build_guard_logic(guards: &[ResetGuard], pins: &IndexSet<Bit>) -> (Circuit, IndexSet<Bit>) {
    let conditions = guards.iter().flat_map(|guard| &guard.condition);
    let mut input_bits = pins.clone();
    input_bits.extend(conditions.map(|(bit, _)| *bit));

    let mut aig = Aig::new();
    let inputs = aig.add_inputs(input_bits.len());
    let get_index = |bit: &Bit| input_bits.get_index_of(bit).expect("each bit is an input");
    aig.outputs = inputs[..pins.len()].to_vec();
    for guard in guards {
        let lits = (guard.condition.iter())
            .map(|(bit, value)| inputs[get_index(bit)] ^ !value)
            .collect_vec();
        let is_active = aig.create_nary_and(&lits);
        let index = get_index(&guard.pin);
        aig.outputs[index] =
            aig.create_mux(aig.outputs[index], Lit::from_bool(guard.value), is_active);
    }

    let mut builder = CircuitBuilder::new(GUARD_RULE_NAME);
    let inputs: Signal = builder.add_input("in", input_bits.len());
    let outputs = builder.add_aig(&aig, &inputs);
    builder.add_output("out", &outputs);
    let circuit = builder.build_circuit().expect("an AIG has no loop");
    (circuit, input_bits)
}
