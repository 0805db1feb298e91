//! Which part of a sheet each block of a circuit belongs to.

use rustc_hash::FxHashMap;

use super::{Form, PartId, Sheet};
use crate::ir::{Circuit, Net};
use crate::report::propagate_origins;

impl Sheet {
    /// For each block of the circuit that this sheet was elaborated to, with a name for every net.
    pub fn owners_in_elaborated(&self, circuit: &Circuit) -> Vec<Option<PartId>> {
        let nets: FxHashMap<_, _> = circuit
            .labels()
            .iter()
            .chain(circuit.iter_outputs())
            .map(|it| (&it.name, &it.bits))
            .collect();
        let mut owners = vec![None; circuit.block_count()];
        for (id, part) in self
            .parts()
            .filter(|(_, part)| matches!(part.form, Form::Block(_) | Form::Formula { .. }))
        {
            let bits = part
                .outputs
                .iter()
                .filter_map(|output| nets.get(&output.net))
                .flat_map(|bits| bits.iter());
            // Wiring passes on the bits of other parts, and owns only the blocks that are written inside it.
            for driver in bits.filter_map(|bit| circuit.get_driver(*bit)) {
                let owner = &mut owners[driver.id.index()];
                *owner = if matches!(part.form, Form::Block(_)) {
                    Some(id)
                } else {
                    owner.or(Some(id))
                };
            }
        }
        propagate_origins(circuit, &mut owners);
        owners
    }

    /// For each block of the circuit that this sheet was drawn from, given the bits of each of the sheet's nets.
    pub fn owners_in_drawn(&self, circuit: &Circuit, drawn: &[Net]) -> Vec<Option<PartId>> {
        let (nets, mut owners) = (self.nets(), vec![None; circuit.block_count()]);
        for net in drawn {
            let part = nets
                .get(&net.name)
                .and_then(|pins| pins.drivers.first())
                .map(|pin| pin.0);
            net.bits
                .iter()
                .filter_map(|bit| circuit.get_driver(*bit))
                .for_each(|block| owners[block.id.index()] = part);
        }
        owners
    }
}
