//! Resolves the names of the inputs that the environment supplies in both polarities.

use rustc_hash::FxHashSet;

use super::error::TransistorError;
use crate::base::{Name, find_nearest_name};
use crate::ir::{Bit, Circuit};

/// Returns the bits of the input ports called `names`.
pub(crate) fn resolve_input_bits(
    circuit: &Circuit,
    names: &[Name],
) -> Result<FxHashSet<Bit>, TransistorError> {
    let mut bits = FxHashSet::default();
    for name in names {
        let Some(port) = circuit.iter_inputs().find(|net| net.name == *name) else {
            let input_names = circuit.iter_inputs().map(|net| net.name.as_str());
            return Err(TransistorError::NoSuchInput {
                name: name.clone(),
                suggestion: find_nearest_name(name, input_names).map(Name::new),
            });
        };
        bits.extend(&port.bits);
    }
    Ok(bits)
}
