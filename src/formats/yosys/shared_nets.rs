//! Finds the nets of a Yosys netlist that may have several drivers.

use compact_str::format_compact;
use itertools::Itertools;

use super::netlist::{Cell, Module, Netlist, Value};
use crate::base::Name;
use crate::technology::CellLibrary;

/// Returns the name of the output through which a module below the top drives the net of its `inout` port `port`. No name
/// in a source file has white space.
pub(super) fn format_driver_port(port: &str) -> Name {
    format_compact!("{port} driver")
}

/// Whether `netlist` has a `z`, a three-state cell or an `inout` port. Without them, a second driver is an error.
pub(super) fn has_three_state(netlist: &Netlist, library: &CellLibrary) -> bool {
    let cells = || {
        netlist
            .modules
            .values()
            .flat_map(|module| module.cells.values())
    };
    let is_three_state_cell = |name: &Name| {
        matches!(name.as_str(), "$tribuf" | "$_TBUF_")
            || library
                .find_complex_cell(name)
                .is_some_and(|cell| cell.has_three_state_output())
    };
    let mut ports = netlist
        .modules
        .values()
        .flat_map(|module| module.ports.values());
    ports.any(|port| port.direction == "inout")
        || cells()
            .map(|cell| &cell.kind)
            .unique()
            .any(is_three_state_cell)
        || cells().any(Cell::has_floating_input)
}

/// Lists the nets of `module` that are on two outputs of cells, or on an `inout` port of one.
pub(super) fn list_shared_nets(
    module: &Module,
    netlist: &Netlist,
    library: &CellLibrary,
) -> Vec<i64> {
    let mut outputs = Vec::new();
    let mut shared = Vec::new();
    for cell in module.cells.values() {
        let definition = netlist.modules.get(&cell.kind);
        let library_cell = library.find_complex_cell(&cell.kind);
        for (pin, bits) in &cell.connections {
            let direction = definition
                .and_then(|module| module.ports.get(pin))
                .map(|port| port.direction.as_str());
            let is_library_output = library_cell
                .is_some_and(|cell| cell.outputs.iter().any(|output| output.name == *pin));
            if direction == Some("inout") {
                shared.extend(bits);
            } else if direction == Some("output") || is_library_output || cell.is_output(pin) {
                outputs.extend(bits);
            }
        }
    }
    shared.extend(outputs.into_iter().duplicates());
    let get_net = |bit: &Value| {
        if let Value::Number(net) = bit {
            Some(*net)
        } else {
            None
        }
    };
    shared.into_iter().filter_map(get_net).collect()
}
