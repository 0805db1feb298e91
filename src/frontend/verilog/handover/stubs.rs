//! Declares the library cells that the sources instantiate, since Yosys does not see the cell library.

use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use crate::base::FormatError;
use crate::formats::part::Parts;
use crate::frontend::verilog::outline::{ModuleOutline, Outline};
use crate::ir::Direction;

/// Returns a black-box module for each cell of `parts` that `modules` instantiate and `outline` does not define.
pub(super) fn format_cell_stubs(
    outline: &Outline,
    modules: &[&ModuleOutline],
    parts: &mut Parts,
) -> Result<String, FormatError> {
    let mut connected_pins: IndexMap<&str, IndexSet<&str>> = IndexMap::new();
    for instance in modules.iter().flat_map(|module| &module.instances) {
        if outline.find_module(instance.module).is_some() || !parts.has_leaf(instance.module) {
            continue;
        }
        let locate_error = |cause: String| {
            FormatError::at(
                instance.line,
                format!("instance `{}`: {cause}", instance.name),
            )
        };
        let part = parts.leaf(instance.module).map_err(locate_error)?;
        if instance.is_positional {
            return Err(locate_error(
                "a library gives no order for a cell's pins: connect them by name".into(),
            ));
        }
        for pin in &instance.pins {
            part.port(pin).map_err(locate_error)?;
        }
        let pins = connected_pins.entry(instance.module).or_default();
        pins.extend(&instance.pins);
    }

    let mut stubs = String::from("`default_nettype wire\n");
    for (name, pins) in connected_pins {
        let part = parts.leaf(name).map_err(FormatError::new)?;
        let mut declarations = Vec::new();
        for (pin, port) in &part.ports {
            // slang would warn about each supply pin that is left open.
            if part.is_supply_port(port) && !pins.contains(pin.as_str()) {
                continue;
            }
            let direction = match port.direction {
                Direction::Input => "input",
                Direction::Output => "output",
            };
            declarations.push(format!("{direction} [{}:0] \\{pin} ", port.net.width() - 1));
        }
        let ports = declarations.join(", ");
        _ = writeln!(stubs, "(* blackbox *) module \\{name} ({ports}); endmodule");
    }
    Ok(stubs)
}
