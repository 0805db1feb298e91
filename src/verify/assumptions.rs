//! Determines which [`Assumption`]s a proof method relies on for the circuits that it compared.

use super::verified::Assumption;
use crate::ir::{BlockType, Circuit, Clocking, Device};

/// The assumption under which two paired boundary elements, whose normalized types are equal, have
/// equal outputs. A register of the specification, `first`, that lacks an initial value needs none:
/// it can start as its partner does.
pub(super) fn find_pairing_assumption(first: &BlockType, second: &BlockType) -> Option<Assumption> {
    if first.is_dont_care() {
        return None;
    }
    let (BlockType::Register(first), BlockType::Register(second)) = (first, second) else {
        return Some(Assumption::EquivalentBlackBoxes);
    };
    let mut initial_values = first.initial.iter().zip(&second.initial);
    initial_values
        .any(|(expected, actual)| expected.is_some() && actual != expected)
        .then_some(Assumption::ZeroInitialValues)
}

fn lacks_initial_value(block_type: &BlockType) -> bool {
    matches!(block_type, BlockType::Register(register) if register.initial.contains(&None))
        || matches!(
            block_type.as_device(),
            Some(Device::StorageNode {
                is_unknown: true,
                ..
            })
        )
}

/// Whether `block_type` is a register with no initial value, or contains one at any depth.
pub(super) fn has_uninitialized_register(block_type: &BlockType) -> bool {
    if let BlockType::Composite(composite) = block_type {
        has_boundary_element([composite.body()], &lacks_initial_value)
    } else {
        lacks_initial_value(block_type)
    }
}

/// Whether `circuit` has a register with no initial value, so that other circuits can refine it and yet differ from it.
pub fn has_unknown_initial_state(circuit: &Circuit) -> bool {
    has_boundary_element([circuit], &lacks_initial_value)
}

/// Counts the register bits of `circuit`, at any depth, that have no initial value.
pub(super) fn count_uninitialized_bits(circuit: &Circuit) -> usize {
    if !has_unknown_initial_state(circuit) {
        return 0;
    }
    let elements = circuit.bit_blast().boundary_elements;
    elements
        .iter()
        .filter(|element| lacks_initial_value(&element.block_type))
        .count()
}

/// Whether `circuit` has a don't-care or an uninitialized register, so that it is not equivalent to all its refinements.
pub fn is_nondeterministic(circuit: &Circuit) -> bool {
    has_unknown_initial_state(circuit) || circuit.has_dont_care()
}

/// The assumption of a cycle-by-cycle comparison of `circuits`, if they have latches.
pub(super) fn find_latch_assumption(circuits: [&Circuit; 2]) -> Option<Assumption> {
    let is_latch = |block_type: &BlockType| matches!(block_type, BlockType::Register(register) if matches!(register.clocking, Clocking::Latch(_)));
    has_boundary_element(circuits, &is_latch).then_some(Assumption::TwoPhaseClock)
}

/// The assumptions about the signals that `circuits` take from their environment, beside their ports.
pub(super) fn list_environment_assumptions(circuits: [&Circuit; 2]) -> Vec<Assumption> {
    let mut assumptions = Vec::new();
    for (device, assumption) in [
        (Device::OtherPhase, Assumption::TwoPhaseClock),
        (Device::GivenInverse, Assumption::ComplementedInputs),
    ] {
        if has_boundary_element(circuits, &|block_type| {
            block_type.as_device() == Some(device)
        }) {
            assumptions.push(assumption);
        }
    }
    assumptions
}

/// Whether `filter` accepts a register or a black box of `circuits`, at any depth of hierarchy.
fn has_boundary_element<const N: usize>(
    circuits: [&Circuit; N],
    filter: &impl Fn(&BlockType) -> bool,
) -> bool {
    let mut block_types = circuits
        .into_iter()
        .filter(|circuit| circuit.has_boundary())
        .flat_map(Circuit::block_types);
    block_types.any(|block_type| {
        if let BlockType::Composite(composite) = block_type {
            has_boundary_element([composite.body()], filter)
        } else {
            filter(block_type)
        }
    })
}
