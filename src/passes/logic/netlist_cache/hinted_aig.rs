//! An AIG with hints for technology mapping.

use crate::aig::{Aig, EditableAig, Lit};

#[derive(Clone, Debug)]
pub(crate) struct HintedAig {
    pub aig: Aig,
    /// The literals that were cell outputs after annealing. Without these hints, the mapper would
    /// not find an equally good cover.
    pub cell_outputs: Vec<Lit>,
}

impl HintedAig {
    /// Compacts `editable_aig` and keeps the `cell_outputs` that remain in it. Returns `None` if it
    /// has a cycle.
    pub fn from_editable(editable_aig: &EditableAig, cell_outputs: &[Lit]) -> Option<Self> {
        let (aig, node_map) = editable_aig.to_aig_with_node_map()?;
        let map_lit = |lit: Lit| Some(node_map[lit.node().index()]? ^ lit.is_inverted());
        let cell_outputs = cell_outputs
            .iter()
            .filter_map(|lit| map_lit(editable_aig.resolve_lit(*lit)))
            .collect();
        Some(Self { aig, cell_outputs })
    }

    /// Returns only the cones of the outputs at `output_indices`.
    pub(super) fn with_outputs(&self, output_indices: &[usize]) -> Self {
        let mut editable_aig = EditableAig::from_aig(&self.aig);
        editable_aig.outputs = output_indices
            .iter()
            .map(|index| self.aig.outputs[*index])
            .collect();
        Self::from_editable(&editable_aig, &self.cell_outputs)
            .expect("an AIG without replacements is acyclic")
    }

    /// Copies the gates into an AIG with `input_count` inputs. `input_map` has the literal in that
    /// AIG of each current input.
    pub(super) fn remap_inputs(&self, input_map: &[Lit], input_count: usize) -> Self {
        let mut aig = Aig::new();
        aig.add_inputs(input_count);
        let node_map = aig.append_aig(&self.aig, input_map);
        aig.outputs = self
            .aig
            .outputs
            .iter()
            .map(|output| output.map_through(&node_map))
            .collect();
        let cell_outputs = self
            .cell_outputs
            .iter()
            .map(|lit| lit.map_through(&node_map))
            .collect();
        Self { aig, cell_outputs }
    }
}
