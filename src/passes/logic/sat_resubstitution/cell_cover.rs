//! Conversions between a [`CellCover`], which has explicit inverter and tie cells, and a
//! [`GateNetlist`], which represents them as inverted and constant literals.

use itertools::Itertools;
use smallvec::SmallVec;

use super::gate::NetlistGate;
use super::gate_library::GateLibrary;
use super::netlist::GateNetlist;
use super::recorder::GatePassRecorder;
use crate::aig::{Aig, Lit, Node};
use crate::passes::mapping::{
    CellTable, MappingResult, create_inverter_instance, create_tie_instance,
};
use crate::verify::{CellCover, CellInstance, GatePass};

impl GateNetlist {
    /// Converts `cover`, a cover of `aig`, and returns a recorder for a pass that is based on it.
    pub fn from_cover_with_recorder(
        aig: &Aig,
        cover: CellCover,
        library: &GateLibrary,
    ) -> (Self, GatePassRecorder) {
        let (expanded_aig, derivation_literals) = cover.expand_cells(aig);
        let netlist =
            Self::from_cover(aig, &cover, |lit| derivation_literals[lit.index()], library)
                .cleanup_dangling();
        let mut recorder = GatePassRecorder::new(expanded_aig.node_count());
        recorder.pass.base_cover = Some(cover);
        (netlist, recorder)
    }

    /// Converts `cover`. `get_derivation_literal` is called with the `aig` literal of each gate.
    pub(super) fn from_cover(
        aig: &Aig,
        cover: &CellCover,
        get_derivation_literal: impl Fn(Lit) -> Lit,
        library: &GateLibrary,
    ) -> Self {
        let mut netlist = Self::with_aig_inputs(aig);
        let mut literal_map = vec![Lit::FALSE; 2 * aig.node_count()];
        literal_map[Lit::TRUE.index()] = Lit::TRUE;
        for (index, input) in (1..).zip(aig.inputs()) {
            literal_map[input.to_lit().index()] = Node(index).to_lit();
        }

        for instance in &cover.gates {
            let inputs: SmallVec<[Lit; 7]> = instance
                .inputs
                .iter()
                .map(|input| literal_map[input.index()])
                .collect();
            let mut previous_output = Node::CONSTANT;
            for (output_index, output) in instance.outputs.iter().enumerate() {
                let Some(lit) = *output else {
                    continue;
                };
                let type_id = library.get_type_id(instance.cell, output_index);
                let gate_aig = &library.get_type(type_id).aig;
                if gate_aig.gate_count() == 0 {
                    // A buffer, inverter or tie cell reduces to a literal.
                    literal_map[lit.index()] = gate_aig.copy_with(&inputs, &mut Vec::new(), |_| {
                        unreachable!("the cell's AIG has no gates")
                    });
                } else {
                    let gate = NetlistGate::new(type_id, &inputs).with_sibling(previous_output);
                    previous_output = netlist.add_gate(gate, get_derivation_literal(lit)).node();
                    literal_map[lit.index()] = previous_output.to_lit();
                }
            }
        }

        let outputs = aig
            .outputs
            .iter()
            .map(|output| literal_map[output.index()])
            .collect();
        Self { outputs, ..netlist }
    }

    /// Applies `pass`, the recorded steps that produced this netlist, to `original_aig`. Returns
    /// the resulting AIG and this netlist as its cover.
    pub fn to_mapping_result(
        &self,
        original_aig: &Aig,
        pass: &GatePass,
        library: &GateLibrary,
        cell_table: &CellTable,
    ) -> (Aig, MappingResult) {
        let edited_aig = pass.apply_steps(original_aig);
        let (aig, node_map) = edited_aig
            .to_aig_with_node_map()
            .expect("the recorded steps create no cycle");
        let map_lit =
            |lit: Lit| node_map[lit.node().index()].unwrap_or_default() ^ lit.is_inverted();
        let cover = self.to_cover(&aig, map_lit, library, cell_table);
        let delay = self.compute_delay(library);
        (aig, MappingResult::from_cover(cover, delay.into()))
    }

    /// Converts the netlist to a cover of `aig`. `map_lit` translates derivation literals to `aig`.
    fn to_cover(
        &self,
        aig: &Aig,
        map_lit: impl Fn(Lit) -> Lit,
        library: &GateLibrary,
        cell_table: &CellTable,
    ) -> CellCover {
        let cells = cell_table.library().cells.clone();
        let node_map = self
            .derivation_literals
            .iter()
            .map(|lit| map_lit(*lit))
            .collect_vec();
        let mut instances = Vec::new();
        let mut is_driven = vec![false; 2 * aig.node_count()];
        for input in aig.inputs() {
            is_driven[input.to_lit().index()] = true;
        }
        let ensure_driver =
            |lit: Lit, instances: &mut Vec<CellInstance>, is_driven: &mut [bool]| {
                if is_driven[lit.index()] {
                    return;
                }
                is_driven[lit.index()] = true;
                if lit.is_constant() {
                    instances.extend(create_tie_instance(cell_table, lit));
                } else {
                    instances.push(create_inverter_instance(cell_table, lit));
                }
            };

        for (index, gate) in self.gates.iter().enumerate().skip(self.first_gate_index()) {
            // Structural hashing may have merged the gate with another gate or with a constant.
            if is_driven[node_map[index].index()] || node_map[index].is_constant() {
                continue;
            }
            let inputs: SmallVec<[Lit; 4]> = gate
                .inputs()
                .iter()
                .map(|input| input.map_through(&node_map))
                .collect();
            for input in &inputs {
                ensure_driver(*input, &mut instances, &mut is_driven);
            }

            let (cell, _) = library.get_type(gate.type_id).cell_output;
            let mut outputs: SmallVec<_> =
                cells[cell as usize].outputs.iter().map(|_| None).collect();
            for node_index in [index, gate.sibling.index()] {
                let lit = node_map[node_index];
                if !lit.is_constant() && !is_driven[lit.index()] {
                    is_driven[lit.index()] = true;
                    let (_, output_index) =
                        library.get_type(self.gates[node_index].type_id).cell_output;
                    outputs[usize::from(output_index)] = Some(lit);
                }
            }

            let leaves = inputs
                .iter()
                .filter(|input| !input.is_constant())
                .map(|input| input.node())
                .sorted()
                .dedup()
                .collect();
            instances.push(CellInstance {
                cell,
                leaves,
                inputs,
                outputs,
            });
        }
        for output in &aig.outputs {
            ensure_driver(*output, &mut instances, &mut is_driven);
        }
        CellCover {
            cells,
            gates: remove_dangling_cells(instances, aig),
        }
    }
}

/// Removes the topologically ordered `instances` on which no output of `aig` depends.
fn remove_dangling_cells(mut instances: Vec<CellInstance>, aig: &Aig) -> Vec<CellInstance> {
    let mut is_referenced = vec![false; 2 * aig.node_count()];
    for output in &aig.outputs {
        is_referenced[output.index()] = true;
    }

    instances.reverse();
    instances.retain(|instance| {
        let is_live = instance
            .outputs
            .iter()
            .flatten()
            .any(|lit| is_referenced[lit.index()]);
        for input in &instance.inputs {
            is_referenced[input.index()] |= is_live;
        }
        is_live
    });
    instances.reverse();
    instances
}
