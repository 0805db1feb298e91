//! Applies gate passes and cell covers to an AIG. Nothing here checks them; `gate_checker` does.

use super::derivation::{CellCover, CellInstance, GatePass, GateStep};
use super::error::CheckError;
use crate::aig::{Aig, EditableAig, Lit, Node};
use crate::base::Name;
use crate::ir::{Bit, BitLevelCircuit, BlockType, Circuit, CircuitBuilder, Signal};
use crate::technology::Cell;

impl GatePass {
    /// Returns `aig` with every gate that the steps refer to, before any step is applied.
    pub fn build_initial_aig(&self, aig: &Aig) -> EditableAig {
        let mut editable = match &self.base_cover {
            Some(cover) => cover.expand_cells(aig).0,
            None => EditableAig::from_aig(aig),
        };
        for gate in &self.swapped {
            editable.swap_fanins(*gate);
        }
        for fanins in &self.gates {
            editable.add_gate(*fanins);
        }
        editable
    }

    /// Returns `aig` after all steps of the pass.
    pub fn apply_steps(&self, aig: &Aig) -> EditableAig {
        let mut editable = self.build_initial_aig(aig);
        for step in &self.steps {
            step.apply_replacements(&mut editable);
        }
        editable
    }

    /// Whether the pass changes only the numbering of the gates.
    pub fn is_reorder_only(&self) -> bool {
        self.steps.is_empty() && self.base_cover.is_none()
    }

    /// Returns the index of `name` in [`Self::rules`], and appends it if it is absent.
    pub fn intern_rule(&mut self, name: &str) -> u32 {
        if let Some(index) = self.rules.iter().position(|rule| rule == name) {
            return index as u32;
        }
        self.rules.push(Name::new(name));
        (self.rules.len() - 1) as u32
    }

    /// Appends the gates and steps of `other`. `map_node` translates its nodes to those of `self`.
    pub fn append_pass(&mut self, other: Self, map_node: impl Fn(Node) -> Node) {
        let map_literal = |lit: Lit| map_node(lit.node()).to_lit() ^ lit.is_inverted();
        self.gates
            .extend(other.gates.iter().map(|fanins| fanins.map(map_literal)));
        let rule_map: Vec<u32> = other
            .rules
            .iter()
            .map(|name| self.intern_rule(name))
            .collect();

        self.steps.reserve(other.steps.len());
        for mut step in other.steps {
            step.rule = rule_map[step.rule as usize];
            step.node = map_node(step.node);
            step.replacement = map_literal(step.replacement);
            for leaf in &mut step.leaves {
                *leaf = map_node(*leaf);
            }
            for (node, replacement) in &mut step.extra_replacements {
                *node = map_node(*node);
                *replacement = map_literal(*replacement);
            }
            self.steps.push(step);
        }
    }
}

impl GateStep {
    /// Iterates over every node that the step replaces, with its replacement.
    pub fn iter_replacements(&self) -> impl Iterator<Item = (Node, Lit)> {
        std::iter::once((self.node, self.replacement))
            .chain(self.extra_replacements.iter().copied())
    }

    pub fn apply_replacements(&self, aig: &mut EditableAig) {
        for (node, replacement) in self.iter_replacements() {
            aig.replace_node(node, replacement);
        }
    }
}

impl CellCover {
    /// Appends separate gates for each used cell output to a copy of `aig`, and redirects the
    /// primary outputs to them. Also returns the map from each literal of `aig` to its new literal,
    /// which is the identity on the literals that no cell computes.
    pub fn expand_cells(&self, aig: &Aig) -> (EditableAig, Vec<Lit>) {
        let mut editable = EditableAig::from_aig(aig);
        let mut literal_map: Vec<Lit> = (0..2 * aig.node_count() as u32).map(Lit).collect();
        let mut aigs_by_cell: Vec<Option<Vec<Aig>>> = vec![None; self.cells.len()];
        let mut inputs = Vec::new();
        let mut node_map = Vec::new();
        for instance in &self.gates {
            let cell_index = instance.cell as usize;
            let output_aigs = aigs_by_cell[cell_index]
                .get_or_insert_with(|| self.cells[cell_index].build_output_aigs());
            inputs.clear();
            inputs.extend(
                instance
                    .inputs
                    .iter()
                    .map(|input| literal_map[input.index()]),
            );

            for (output, output_aig) in instance.outputs.iter().zip(output_aigs) {
                if let Some(lit) = output {
                    literal_map[lit.index()] =
                        output_aig.copy_with(&inputs, &mut node_map, |fanins| {
                            editable.add_gate(fanins).to_lit()
                        });
                }
            }
        }

        for output in &mut editable.outputs {
            *output = literal_map[output.index()];
        }
        (editable, literal_map)
    }

    /// Builds the mapped circuit of a checked cover of `bit_level`, with the ports of `source`.
    /// `on_cell_added` is called right after each cell is added to the builder.
    pub fn build_circuit(
        &self,
        bit_level: &BitLevelCircuit,
        source: &Circuit,
        mut on_cell_added: impl FnMut(&mut CircuitBuilder, &CellInstance),
    ) -> Result<Circuit, CheckError> {
        let aig = &bit_level.aig;
        let block_types: Vec<_> = self.cells.iter().cloned().map(BlockType::Cell).collect();
        let circuit = bit_level.try_rebuild_circuit(source, |builder, input_bits| {
            let mut bit_map = vec![Bit::ZERO; 2 * aig.node_count()];
            bit_map[Lit::TRUE.index()] = Bit::ONE;
            for (input, bit) in aig.inputs().iter().zip(input_bits) {
                bit_map[input.to_lit().index()] = *bit;
            }

            for instance in &self.gates {
                let inputs: Signal = instance
                    .inputs
                    .iter()
                    .map(|lit| bit_map[lit.index()])
                    .collect();
                let outputs = builder.add_block(&block_types[instance.cell as usize], &inputs);
                for (output, bit) in instance.outputs.iter().zip(outputs) {
                    if let Some(lit) = output {
                        bit_map[lit.index()] = bit;
                    }
                }
                on_cell_added(builder, instance);
            }

            aig.outputs.iter().map(|lit| bit_map[lit.index()]).collect()
        });
        circuit.map_err(|error| CheckError::Invalid(error.to_string()))
    }
}

impl Cell {
    /// Builds a separate single-output AIG for each output pin.
    pub fn build_output_aigs(&self) -> Vec<Aig> {
        let build_aig = |table: u64| {
            let mut aig = Aig::new();
            let inputs = aig.add_inputs(self.inputs.len());
            aig.outputs = vec![aig.create_function(table, &inputs)];
            aig.to_compacted()
        };
        self.outputs
            .iter()
            .map(|output| build_aig(output.table))
            .collect()
    }
}
