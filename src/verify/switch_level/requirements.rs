//! Derives the electrical requirements on each net of a switch netlist from its fanouts.

use itertools::Itertools;

use crate::aig::Lit;
use crate::ir::{BitLevelCircuit, Device, SwitchNetlist, SwitchTerminal};

#[derive(Clone, Copy, Default)]
pub(super) struct NetRequirement {
    /// Whether the net's logic value is used, so that it must not float.
    pub is_read: bool,
    /// For the values 0 and 1, whether the net must reach the full rail voltage.
    pub needs_full_swing: [bool; 2],
}

/// Computes the requirement on each net of `switches`. Unless `are_outputs_read` is set, a net that
/// only drives an output port may float or carry a degraded level.
pub(super) fn compute_net_requirements(
    bit_level: &BitLevelCircuit,
    switches: &SwitchNetlist,
    are_outputs_read: bool,
) -> Vec<NetRequirement> {
    // A storage node always counts as read.
    let mut requirements = switches
        .nets
        .iter()
        .map(|net| NetRequirement {
            is_read: net.initial.is_some(),
            needs_full_swing: [false; 2],
        })
        .collect_vec();
    // An inverted literal reads its net through an inverter, which needs both full levels.
    let mut mark_read = |lit: Lit, needs_full_swing: [bool; 2]| {
        let Some(net) = switches.find_net(lit.node()) else {
            return;
        };
        let requirement = &mut requirements[net.index()];
        requirement.is_read = true;
        requirement.needs_full_swing[0] |= needs_full_swing[0] || lit.is_inverted();
        requirement.needs_full_swing[1] |= needs_full_swing[1] || lit.is_inverted();
    };

    for output in &bit_level.aig.outputs[..bit_level.port_output_count()] {
        if are_outputs_read || output.is_inverted() {
            mark_read(*output, [true; 2]);
        }
    }
    for (element, inputs, _) in bit_level.iter_boundary_pins() {
        if element
            .block_type
            .as_device()
            .is_none_or(Device::is_external_input)
        {
            for input in inputs {
                mark_read(*input, [true; 2]);
            }
        }
    }
    for fanin in bit_level.aig.iter_gates().flat_map(|(_, fanins)| fanins) {
        mark_read(fanin, [true; 2]);
    }

    for edge in &switches.edges {
        if let SwitchTerminal::Ideal(lit) = edge.source {
            mark_read(lit, [true; 2]);
        }
        if let Some((channel, gate)) = edge.gate {
            // A degraded active level still turns on a transistor whose source is the opposite
            // rail.
            let active_level = channel.get_active_level();
            let is_source_opposite_rail =
                edge.source == SwitchTerminal::Ideal(Lit::from_bool(!active_level));
            let needs_full_swing =
                [false, true].map(|value| !(is_source_opposite_rail && value == active_level));
            mark_read(gate, needs_full_swing);
        }
    }
    requirements
}
