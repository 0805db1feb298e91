//! A resubstitution candidate: a gate template instantiated on divisors to replace one gate.

use std::sync::Arc;

use smallvec::SmallVec;

use super::gate::NetlistGate;
use super::gate_library::GateTemplate;
use crate::aig::{Lit, Node};

/// An area gain up to this value is a rounding error and counts as no gain.
const MIN_AREA_GAIN: f32 = 0.001;

/// The benefit of a candidate, which determines the SAT budget of its validation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum GainClass {
    /// Reduces the area without adding a gate. One merge often enables many more.
    Merge,
    PositiveGain,
    NoGain,
}

#[derive(Clone)]
pub(super) struct ResubCandidate {
    /// The gate to be replaced.
    pub root: Node,
    /// The divisor literal on each input of the template.
    pub inputs: SmallVec<[Lit; 8]>,
    /// All templates of the candidate's formula; `template_index` selects one.
    pub templates: Arc<[GateTemplate]>,
    pub template_index: usize,
    /// Whether the output of the template is inverted.
    pub inverted: bool,
    pub gain_class: GainClass,
}

impl ResubCandidate {
    /// Sets `gain_class` for a candidate that saves `area_gain`.
    pub fn with_gain(self, area_gain: f32) -> Self {
        let adds_gates = !self.templates[self.template_index].gates.is_empty();
        let gain_class = match (area_gain > MIN_AREA_GAIN, adds_gates) {
            (true, false) => GainClass::Merge,
            (true, true) => GainClass::PositiveGain,
            (false, _) => GainClass::NoGain,
        };
        Self { gain_class, ..self }
    }

    /// Instantiates the template on `inputs` with `add_gate`, and returns the root's replacement.
    #[inline]
    pub fn build_gates(&self, inputs: &[Lit], mut add_gate: impl FnMut(NetlistGate) -> Lit) -> Lit {
        let template = &self.templates[self.template_index];
        let mut node_map: SmallVec<[Lit; 16]> = SmallVec::from_slice(&[Lit::FALSE]);
        node_map.extend_from_slice(inputs);
        for gate in &template.gates {
            let lit = add_gate(gate.map_through(&node_map));
            node_map.push(lit);
        }
        template.output.map_through(&node_map) ^ self.inverted
    }
}
