//! Extracts output cones from an AIG in depth-first order, so that cones with the same structure
//! and fanin order yield identical AIGs.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::hinted_aig::HintedAig;
use crate::aig::{Aig, ConeTraversal, Lit, Node};

pub(super) struct CanonicalCones<'a> {
    aig: &'a Aig,
    /// The gates of the cones in depth-first postorder.
    gates: Vec<Node>,
    /// For each node of the cones, its index in `gates`, or `None` if it is not a gate.
    gate_indices: FxHashMap<Node, Option<usize>>,
    outputs: Vec<Lit>,
}

impl<'a> CanonicalCones<'a> {
    /// Collects the cones of `outputs`, and appends their support to `inputs` in order of visit.
    pub fn from_outputs(aig: &'a Aig, outputs: Vec<Lit>, inputs: &mut IndexSet<Node>) -> Self {
        let mut gates = Vec::new();
        let mut gate_indices = FxHashMap::from_iter([(Node::CONSTANT, None)]);
        let mut traversal = ConeTraversal::default();
        for output in &outputs {
            traversal
                .evaluate_cone(
                    output.node(),
                    &mut gate_indices,
                    |node| aig.get_fanins(node),
                    |node, fanins| {
                        let gate_index = fanins.map(|_| gates.len());
                        if gate_index.is_some() {
                            gates.push(node);
                        } else {
                            inputs.insert(node);
                        }
                        Some(gate_index)
                    },
                )
                .expect("an AIG has no cycle");
        }
        Self {
            aig,
            gates,
            gate_indices,
            outputs,
        }
    }

    /// Copies the cones into an AIG over `inputs`. The gate literals of the source AIG that satisfy
    /// `is_cell_output` become the mapping hints.
    pub fn to_hinted_aig(
        &self,
        inputs: &IndexSet<Node>,
        is_cell_output: impl Fn(Lit) -> bool,
    ) -> HintedAig {
        let map_lit = |lit: Lit| {
            let node = lit.node();
            let index = match self.gate_indices.get(&node).copied().flatten() {
                Some(gate_index) => 1 + inputs.len() + gate_index,
                None => inputs
                    .get_index_of(&node)
                    .map_or(0, |input_index| 1 + input_index),
            };
            Node(index as u32).to_lit() ^ lit.is_inverted()
        };

        let mut aig = Aig::new();
        aig.add_inputs(inputs.len());
        for [a, b] in self
            .gates
            .iter()
            .filter_map(|gate| self.aig.get_fanins(*gate))
        {
            aig.create_and(map_lit(a), map_lit(b));
        }
        aig.outputs = self.outputs.iter().map(|output| map_lit(*output)).collect();

        let cell_outputs = self
            .gates
            .iter()
            .flat_map(|gate| [gate.to_lit(), !gate.to_lit()])
            .filter(|lit| is_cell_output(*lit))
            .map(map_lit)
            .collect();
        HintedAig { aig, cell_outputs }
    }

    pub fn to_aig(&self, inputs: &IndexSet<Node>) -> Aig {
        self.to_hinted_aig(inputs, |_| false).aig
    }
}
