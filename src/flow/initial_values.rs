//! Applies the user's policy to the initial values of registers, which the cells of a physical library cannot hold.

use itertools::Itertools;

use super::context::SynthesisContext;
use super::params::InitialValuePolicy;
use super::result::SynthesisError;
use crate::base::Name;
use crate::ir::{BitLevelCircuit, Circuit};
use crate::technology::CellLibrary;
use crate::verify::{
    DerivationBuilder, InitialValueRemoval, PowerUpInput, PowerUpReset, Stage,
    list_unreset_registers, simulate_resets,
};

/// Removes the initial values before any pass can rely on them, unless a reset will be added for them.
pub(super) fn remove_initial_values(
    builder: &mut DerivationBuilder,
    context: SynthesisContext,
) -> Result<(), SynthesisError> {
    let circuit = builder.get_circuit();
    if !context.cell_table.library().is_physical || !circuit.has_initial_value() {
        return Ok(());
    }
    let removal = match context.params.initial_values {
        InitialValuePolicy::Ignore => InitialValueRemoval::Ignored,
        policy => {
            let bit_level = circuit.bit_blast();
            let resets = find_reset_inputs(circuit, &bit_level, policy.get_reset_input());
            let names = list_unreset_registers(&bit_level, &resets);
            match policy {
                _ if names.is_empty() => InitialValueRemoval::GivenByResets(resets),
                InitialValuePolicy::Reset(_) => return Ok(()),
                _ => return Err(SynthesisError::InitialValues(names)),
            }
        }
    };
    Ok(builder.apply_stage(Stage::RemoveInitialValues(removal))?)
}

/// Applies the policy to the registers of the bit-level circuit that still have an initial value.
pub(super) fn reset_initialized_registers(
    builder: &mut DerivationBuilder,
    context: SynthesisContext,
) -> Result<(), SynthesisError> {
    let library = context.cell_table.library();
    let bit_level = builder.get_bit_level();
    let names = bit_level
        .boundary_elements
        .iter()
        .filter(|element| {
            library.is_physical && element.block_type.as_initialized_register().is_some()
        })
        .map(|element| element.name.clone())
        .collect_vec();
    match context.params.initial_values {
        _ if names.is_empty() => Ok(()),
        InitialValuePolicy::Ignore => Ok(()),
        InitialValuePolicy::Refuse => Err(SynthesisError::InitialValues(names)),
        InitialValuePolicy::Reset(input) => {
            let stage = plan_power_up_reset(builder.get_circuit(), bit_level, input, library);
            Ok(builder.apply_stage(Stage::PowerUpReset(stage))?)
        }
    }
}

/// Returns the stage that resets `bit_level`, the bit-level form of `circuit`, through `input`. The reset is
/// asynchronous unless `library` has flip-flops and none of them has such a pin.
pub fn plan_power_up_reset(
    circuit: &Circuit,
    bit_level: &BitLevelCircuit,
    input: PowerUpInput,
    library: &CellLibrary,
) -> PowerUpReset {
    let mut flip_flops = library
        .storage_cells
        .iter()
        .filter(|storage| !storage.is_latch)
        .peekable();
    PowerUpReset {
        input,
        other_resets: find_reset_inputs(circuit, bit_level, Some(input)).split_off(1),
        is_synchronous: flip_flops.peek().is_some()
            && flip_flops.all(|storage| storage.forcing_pins == [None; 2]),
    }
}

/// Lists `named_reset`, the inputs that drive asynchronous resets, and those whose names and effects are those of a
/// synchronous reset. The name matters because any data input can force some register to a constant.
pub fn find_reset_inputs(
    circuit: &Circuit,
    bit_level: &BitLevelCircuit,
    named_reset: Option<PowerUpInput>,
) -> Vec<PowerUpInput> {
    let ports = &bit_level.aig.inputs()[..bit_level.port_input_count()];
    let mut resets = Vec::from_iter(named_reset);
    for (element, inputs, _) in bit_level.iter_boundary_pins() {
        if let Some(register) = element.block_type.as_register()
            && let [_, _, Some(reset), _] = register.get_active_controls(inputs)
            && let Ok(index) = ports.binary_search(&reset.node())
        {
            resets.push(PowerUpInput {
                index,
                active_level: !reset.is_inverted(),
            });
        }
    }
    let input_names = circuit.iter_inputs().flat_map(|net| net.iter_named_bits());
    for index in input_names.positions(|(name, _)| is_reset_name(&name)) {
        resets.extend(infer_reset_level(bit_level, index));
    }
    resets.into_iter().unique_by(|reset| reset.index).collect()
}

/// Returns the input at `index` with the level at which it gives more registers a value, if there is such a level.
pub fn infer_reset_level(bit_level: &BitLevelCircuit, index: usize) -> Option<PowerUpInput> {
    let inputs = [false, true].map(|active_level| PowerUpInput {
        index,
        active_level,
    });
    let [low_count, high_count] = inputs.map(|input| {
        simulate_resets(bit_level, &[input])
            .iter()
            .flatten()
            .count()
    });
    (low_count != high_count).then_some(inputs[usize::from(high_count > low_count)])
}

/// Whether a word of `name` is a usual name of a reset, as in `rst_n`, `i_Reset` and `aresetn` but not in `burst`.
fn is_reset_name(name: &Name) -> bool {
    name.to_ascii_lowercase()
        .split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| {
            let prefix = word.split_once("rst").map(|(prefix, _)| prefix);
            word.contains("reset")
                || prefix.is_some_and(|prefix| prefix.len() <= 1 || prefix == "sys")
        })
}
