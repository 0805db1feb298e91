//! Computes the gate templates of a formula by technology mapping under every phase assignment.
//!
//! In a `phase_mask`, bit 0 inverts the output of the formula and bit `i` inverts input node `i`.

use std::sync::{Arc, PoisonError};

use itertools::Itertools;
use smallvec::SmallVec;

use super::gate::NetlistGate;
use super::gate_library::{GateLibrary, GateTemplate};
use super::netlist::GateNetlist;
use crate::aig::{Aig, Lit, Node};
use crate::passes::logic::resynthesis::Formula;
use crate::passes::mapping::{MappingParams, map_aig};

impl GateLibrary<'_> {
    /// Returns the templates of `formula`, which is over nodes 1 to `input_count`. The result is
    /// cached under `key`, which must identify the formula.
    pub(super) fn get_templates(
        &self,
        key: u64,
        formula: &Formula,
        input_count: usize,
    ) -> Arc<[GateTemplate]> {
        let mut cache = self
            .template_cache
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        cache
            .entry(key)
            .or_insert_with(|| self.compute_templates(formula, input_count))
            .clone()
    }

    /// Maps `formula` once per phase mask, and returns the templates in ascending order of area,
    /// except for those that are dominated or that use both outputs of a cell.
    fn compute_templates(&self, formula: &Formula, input_count: usize) -> Arc<[GateTemplate]> {
        let build_aig = |phase_mask: usize| {
            let mut aig = Aig::new();
            aig.add_inputs(input_count);
            let output = formula.build_gates(
                |lit| apply_phase_mask(lit, phase_mask),
                |a, b| aig.create_and(a, b),
            );
            aig.outputs = vec![output ^ (phase_mask & 1 == 1)];
            aig.to_compacted()
        };
        let cell_table = match self.cell_table {
            Some(cell_table) if input_count > 1 => cell_table,
            _ => return Arc::new([self.build_template(&GateNetlist::from_aig(&build_aig(0)), 0)]),
        };

        let templates = (0..2 << input_count).map(|phase_mask| {
            let aig = build_aig(phase_mask);
            let cover = map_aig(&aig, cell_table, &MappingParams::AREA_ESTIMATE).cover;
            let netlist = GateNetlist::from_cover(&aig, &cover, |lit| lit, self);
            self.build_template(&netlist, phase_mask)
        });
        let mut selected_templates: Vec<GateTemplate> = Vec::new();
        for template in templates.sorted_by(|a, b| a.area.total_cmp(&b.area)) {
            let has_no_siblings = template
                .gates
                .iter()
                .all(|gate| gate.sibling == Node::CONSTANT);
            if has_no_siblings
                && !selected_templates
                    .iter()
                    .any(|selected| self.is_dominated(&template, selected))
            {
                selected_templates.push(template);
            }
        }
        selected_templates.into()
    }

    /// Whether `other`, plus inverters to match the phases of `template`, is no larger than it.
    fn is_dominated(&self, template: &GateTemplate, other: &GateTemplate) -> bool {
        let input_inverter_count = other
            .inputs
            .iter()
            .filter(|lit| !template.inputs.contains(lit))
            .count();
        let output_inverter_count =
            usize::from(other.output.is_inverted() != template.output.is_inverted());
        let inverter_count = input_inverter_count + output_inverter_count;
        other.area + inverter_count as f32 * self.inverter_area <= template.area
    }

    /// Converts `netlist`, which implements a formula under `phase_mask`, to a template of the
    /// formula.
    fn build_template(&self, netlist: &GateNetlist, phase_mask: usize) -> GateTemplate {
        let first_gate_index = netlist.first_gate_index();
        let gates: SmallVec<[NetlistGate; 2]> = netlist.gates[first_gate_index..]
            .iter()
            .map(|gate| gate.map_inputs(|lit| apply_phase_mask(lit, phase_mask)))
            .collect();
        let output = apply_phase_mask(netlist.outputs[0], phase_mask) ^ (phase_mask & 1 == 1);

        let (inputs, internal_lits): (Vec<Lit>, Vec<Lit>) = gates
            .iter()
            .flat_map(NetlistGate::inputs)
            .unique()
            .partition(|lit| lit.node().index() < first_gate_index);
        let inverter_count = internal_lits.iter().filter(|lit| lit.is_inverted()).count();
        let gate_area: f32 = gates
            .iter()
            .map(|gate| self.get_type(gate.type_id).area)
            .sum();
        let area = gate_area + inverter_count as f32 * self.inverter_area;
        GateTemplate {
            gates,
            output,
            area,
            inputs: inputs.into(),
        }
    }
}

/// Inverts `lit` if the bit of its node is set in `phase_mask`. Constants are unchanged, because
/// bit 0 belongs to the output.
fn apply_phase_mask(lit: Lit, phase_mask: usize) -> Lit {
    let is_bit_set = phase_mask
        .checked_shr(lit.node().0)
        .is_some_and(|bits| bits & 1 == 1);
    lit ^ (!lit.is_constant() && is_bit_set)
}
