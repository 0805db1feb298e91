//! Names the AIG inputs and outputs of a bit-level circuit: first the port bits, then the pins of
//! the boundary elements (registers and black boxes).

use compact_str::format_compact;

use crate::base::Name;
use crate::ir::{BitLevelCircuit, BlockType, Circuit, Net};

pub(super) fn list_input_names(circuit: &Circuit, bit_level: &BitLevelCircuit) -> Vec<Name> {
    list_pin_names(
        circuit.iter_inputs(),
        bit_level,
        BlockType::output_bit_count,
        "",
    )
}

pub(super) fn list_output_names(circuit: &Circuit, bit_level: &BitLevelCircuit) -> Vec<Name> {
    list_pin_names(
        circuit.iter_outputs(),
        bit_level,
        BlockType::input_bit_count,
        "in",
    )
}

/// Lists the bit names of `ports`, then `{element}/{pin_prefix}{pin}` for the `count_pins` pins of
/// each boundary element.
fn list_pin_names<'a>(
    ports: impl Iterator<Item = &'a Net>,
    bit_level: &BitLevelCircuit,
    count_pins: fn(&BlockType) -> usize,
    pin_prefix: &str,
) -> Vec<Name> {
    let port_names = ports
        .flat_map(|port| port.iter_named_bits())
        .map(|(name, _)| name);
    let boundary_names = bit_level.boundary_elements.iter().flat_map(|element| {
        (0..count_pins(&element.block_type))
            .map(move |pin| format_compact!("{}/{pin_prefix}{pin}", element.name))
    });
    port_names.chain(boundary_names).collect()
}
