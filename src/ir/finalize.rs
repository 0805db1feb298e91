//! Validates the contents of a builder, sorts its blocks topologically and renumbers its bits to form a circuit.
//!
//! Throughout this file, `roots` maps each bit index to the bit at the end of its chain of aliases.

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bit::{Bit, BlockId};
use super::builder::{BitDriver, CircuitBuilder};
use super::circuit::{BlockRecord, BlockType, Circuit};
use super::circuit_error::CircuitError;
use super::port::{Direction, Net, Port};
use super::source_table::SourceTable;
use crate::base::{Name, find_nearest_name};

/// A suggestion takes a pass over all names, so only this many errors of one circuit get one.
const MAX_SUGGESTIONS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum VisitState {
    Unvisited,
    InProgress,
    Done,
}

impl CircuitBuilder {
    /// Builds the circuit. Fails if it is too large, reads an undriven bit or has a combinational loop.
    ///
    /// A cycle of blocks need not be a cycle of bits. Composite and bitwise blocks on a cycle are therefore inlined
    /// until the cycle disappears or none of them is left.
    pub fn build_circuit(mut self) -> Result<Circuit, CircuitError> {
        self.add_supplied_clock_port();
        let mut inlined_blocks = FxHashSet::default();
        loop {
            self.check_size()?;
            let roots = self.resolve_aliases()?;
            self.check_drivers(&roots)?;
            let cycle = match self.sort_topologically(&roots, &inlined_blocks) {
                Ok(order) => return Ok(self.into_circuit(&roots, &order)),
                Err(cycle) => cycle,
            };

            let blocks = self.find_blocks_to_inline(&roots, &inlined_blocks);
            if blocks.is_empty() {
                return Err(self.create_loop_error(&cycle, &roots));
            }
            for block in blocks {
                self.inline_block(block);
                inlined_blocks.insert(block);
            }
        }
    }

    fn get_block_inputs(&self, block: BlockId) -> &[Bit] {
        let pins = &self.block_records[block.index()].pins;
        &self.pins[pins.start as usize..pins.end as usize]
    }

    fn get_block_type(&self, block: BlockId) -> &BlockType {
        &self.block_types[self.block_records[block.index()].type_index as usize]
    }

    fn get_block_name(&self, block: BlockId) -> Option<Name> {
        self.block_names.get(block.index())?.clone()
    }

    fn iter_block_ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.block_records.len() as u32).map(BlockId)
    }

    /// Returns the root of each bit. Fails if the aliases form a cycle.
    fn resolve_aliases(&self) -> Result<Vec<Bit>, CircuitError> {
        const UNVISITED: Bit = Bit(u32::MAX);
        const IN_PROGRESS: Bit = Bit(u32::MAX - 1);

        let mut roots = vec![UNVISITED; self.bit_drivers.len()];
        let mut chain = Vec::new();
        for mut bit in (0..self.bit_drivers.len() as u32).map(Bit) {
            while roots[bit.index()] == UNVISITED {
                let BitDriver::Alias(source) = self.bit_drivers[bit.index()].0 else {
                    roots[bit.index()] = bit;
                    break;
                };
                roots[bit.index()] = IN_PROGRESS;
                chain.push(bit);
                bit = source;
            }

            let root = roots[bit.index()];
            if root == IN_PROGRESS {
                let cycle = chain
                    .into_iter()
                    .skip_while(|alias| *alias != bit)
                    .collect();
                return Err(self.create_alias_loop_error(&cycle));
            }
            for alias in chain.drain(..) {
                roots[alias.index()] = root;
            }
        }
        Ok(roots)
    }

    fn create_alias_loop_error(&self, cycle: &FxHashSet<Bit>) -> CircuitError {
        let nets = self
            .iter_named_bits()
            .filter(|(_, bit)| cycle.contains(bit))
            .map(|(name, _)| name)
            .collect();
        let lines = cycle
            .iter()
            .map(|bit| self.bit_drivers[bit.index()].1)
            .sorted()
            .collect();
        CircuitError::Loop { nets, lines }
    }

    /// Fails if a block input or a port is undriven.
    fn check_drivers(&self, roots: &[Bit]) -> Result<(), CircuitError> {
        match self.create_no_driver_errors(roots).into_iter().next() {
            Some((_, error)) => Err(error),
            None => Ok(()),
        }
    }

    /// Returns each undriven bit that a block or a port reads, with its error. Fails if the aliases form a cycle.
    pub fn list_undriven_bits(&self) -> Result<Vec<(Bit, CircuitError)>, CircuitError> {
        Ok(self.create_no_driver_errors(&self.resolve_aliases()?))
    }

    fn create_no_driver_errors(&self, roots: &[Bit]) -> Vec<(Bit, CircuitError)> {
        let undriven_bits = self.find_undriven_bits(roots);
        if undriven_bits.is_empty() {
            return Vec::new();
        }
        let mut names = FxHashMap::default();
        let mut driven_names = Vec::new();
        for (name, bit) in self.iter_named_bits() {
            if self.is_driven(bit) {
                driven_names.push(name);
            } else {
                names.entry(bit).or_insert(name);
            }
        }

        let mut errors = Vec::new();
        let mut suggestion_count = 0;
        for (bit, line) in undriven_bits {
            let net = names.remove(&bit).unwrap_or("a net".into());
            // The nearest name to a bus bit is another bit of the same bus, which is not a likely misspelling.
            let mut suggestion = None;
            if !net.ends_with(']') && suggestion_count < MAX_SUGGESTIONS {
                suggestion_count += 1;
                suggestion =
                    find_nearest_name(&net, driven_names.iter().map(Name::as_str)).map(Name::new);
            }
            errors.push((
                bit,
                CircuitError::NoDriver {
                    net,
                    line,
                    suggestion,
                },
            ));
        }
        errors
    }

    /// Returns each undriven root that a block or a port reads, with the line of the first connection that reads it.
    fn find_undriven_bits(&self, roots: &[Bit]) -> Vec<(Bit, u32)> {
        let block_signals = self.iter_block_ids().map(|block| {
            (
                self.get_block_inputs(block),
                self.block_sources[block.index()].line,
            )
        });
        let port_signals = self
            .ports
            .iter()
            .map(|(port, line)| (&port.net.bits[..], *line));
        let mut undriven_bits = Vec::new();
        let mut listed_roots = FxHashSet::default();
        for (bits, reader_line) in block_signals.chain(port_signals) {
            for mut bit in bits.iter().copied() {
                let root = roots[bit.index()];
                if self.is_driven(root) || !listed_roots.insert(root) {
                    continue;
                }
                let mut line = reader_line;
                while let (BitDriver::Alias(source), alias_line) = self.bit_drivers[bit.index()] {
                    (bit, line) = (source, alias_line);
                }
                undriven_bits.push((root, line));
            }
        }
        undriven_bits
    }

    /// Returns the driver of `bit` if it is a non-boundary block, which must precede the non-boundary fanouts of `bit`.
    fn find_predecessor(&self, bit: Bit, roots: &[Bit]) -> Option<BlockId> {
        match self.bit_drivers[roots[bit.index()].index()].0 {
            BitDriver::Block(block) if !self.get_block_type(block).is_boundary() => Some(block),
            _ => None,
        }
    }

    /// Sorts the blocks other than `inlined_blocks` by an iterative depth-first search. An insertion order that is
    /// already topological is preserved. The error holds the blocks of one cycle.
    fn sort_topologically(
        &self,
        roots: &[Bit],
        inlined_blocks: &FxHashSet<BlockId>,
    ) -> Result<Vec<BlockId>, Vec<BlockId>> {
        let mut states = vec![VisitState::Unvisited; self.block_records.len()];
        let mut order = Vec::with_capacity(self.block_records.len());
        // Each block on the search path, with its unvisited inputs.
        let mut path = Vec::new();
        for start in self
            .iter_block_ids()
            .filter(|block| !inlined_blocks.contains(block))
        {
            let mut next_block = Some(start);
            loop {
                if let Some(block) = next_block {
                    match states[block.index()] {
                        VisitState::Done => {}
                        VisitState::InProgress => {
                            let ancestors = path.iter().map(|(ancestor, _)| *ancestor);
                            return Err(ancestors
                                .skip_while(|ancestor| *ancestor != block)
                                .collect());
                        }
                        VisitState::Unvisited => {
                            states[block.index()] = VisitState::InProgress;
                            let inputs = if self.get_block_type(block).is_boundary() {
                                &[]
                            } else {
                                self.get_block_inputs(block)
                            };
                            path.push((block, inputs.iter()));
                        }
                    }
                }

                let Some((block, inputs)) = path.last_mut() else {
                    break;
                };
                next_block = inputs.find_map(|bit| self.find_predecessor(*bit, roots));
                if next_block.is_none() {
                    states[block.index()] = VisitState::Done;
                    order.push(*block);
                    path.pop();
                }
            }
        }
        Ok(order)
    }

    /// Returns the blocks on cycles whose inlining may break a cycle: the composites that contain a boundary or, if
    /// there are none, all composites and multi-bit bitwise blocks.
    fn find_blocks_to_inline(
        &self,
        roots: &[Bit],
        inlined_blocks: &FxHashSet<BlockId>,
    ) -> Vec<BlockId> {
        let mut blocks = self.find_cyclic_blocks(roots, inlined_blocks);
        let has_boundary = |block: &BlockId| self.get_block_type(*block).has_boundary();
        if blocks.iter().any(has_boundary) {
            blocks.retain(has_boundary);
        } else {
            blocks.retain(|block| can_decompose(self.get_block_type(*block)));
        }
        blocks
    }

    /// Returns the blocks on combinational cycles in ascending order, from the strongly connected components.
    fn find_cyclic_blocks(
        &self,
        roots: &[Bit],
        inlined_blocks: &FxHashSet<BlockId>,
    ) -> Vec<BlockId> {
        let edges = self
            .iter_block_ids()
            .filter(|block| !inlined_blocks.contains(block))
            .flat_map(|block| {
                let fanins = self
                    .get_block_inputs(block)
                    .iter()
                    .filter_map(|bit| self.find_predecessor(*bit, roots));
                fanins.dedup().map(move |fanin| (fanin.0, block.0))
            });
        let graph = DiGraph::<(), ()>::from_edges(edges);
        kosaraju_scc(&graph)
            .into_iter()
            .filter(|component| {
                component.len() > 1 || graph.contains_edge(component[0], component[0])
            })
            .flatten()
            .map(|node| BlockId(node.index() as u32))
            .sorted()
            .collect()
    }

    /// Adds the body or the bit slices of `block`, and turns the block's outputs into aliases of theirs.
    fn inline_block(&mut self, block: BlockId) {
        let block_type = self.get_block_type(block).clone();
        let inputs = self.get_block_inputs(block).to_vec();
        let outputs = self.block_records[block.index()].outputs.clone();
        self.current_source = self.block_sources[block.index()];
        let line = self.current_source.line;

        let replacements = if let BlockType::Composite(composite) = &block_type {
            let instance_name = self.get_block_name(block);
            self.inline_circuit(composite.body(), &inputs, instance_name.as_deref())
        } else {
            let bit_slice = block_type
                .to_bit_slice()
                .expect("only composite and bitwise blocks are inlined");
            self.add_bit_slices(&block_type, &bit_slice, &inputs)
        };
        for (output, replacement) in outputs.zip(replacements) {
            self.bit_drivers[output as usize] = (BitDriver::Alias(replacement), line);
        }
    }

    fn create_loop_error(&self, cycle: &[BlockId], roots: &[Bit]) -> CircuitError {
        let cycle_blocks: FxHashSet<BlockId> = cycle.iter().copied().collect();
        let is_driven_by_cycle = |bit: &Bit| {
            self.find_predecessor(*bit, roots)
                .is_some_and(|driver| cycle_blocks.contains(&driver))
        };
        let cycle_bits: FxHashSet<Bit> = cycle
            .iter()
            .filter_map(|block| {
                self.get_block_inputs(*block)
                    .iter()
                    .copied()
                    .find(is_driven_by_cycle)
            })
            .collect();

        // List each net once. If it has several names, prefer the one by which the cycle reads it.
        let mut unlisted_roots: FxHashSet<Bit> =
            cycle_bits.iter().map(|bit| roots[bit.index()]).collect();
        let mut nets = Vec::new();
        for (name, bit) in self
            .iter_named_bits()
            .sorted_by_key(|(_, bit)| !cycle_bits.contains(bit))
        {
            if unlisted_roots.remove(&roots[bit.index()]) {
                nets.push(name);
            }
        }

        let lines = cycle
            .iter()
            .map(|block| self.block_sources[block.index()].line)
            .collect();
        CircuitError::Loop { nets, lines }
    }

    /// Maps each driven root bit to its bit in the circuit: the constants, `inputs`, then the outputs of the blocks in
    /// `order`.
    fn renumber_bits(&self, inputs: &[Bit], order: &[BlockId]) -> Vec<Option<Bit>> {
        let block_outputs = order
            .iter()
            .flat_map(|block| self.block_records[block.index()].outputs.clone().map(Bit));
        let driven_bits = [Bit::ZERO, Bit::ONE]
            .iter()
            .chain(inputs)
            .copied()
            .chain(block_outputs);
        let mut bit_map = vec![None; self.bit_drivers.len()];
        for (index, bit) in driven_bits.enumerate() {
            bit_map[bit.index()] = Some(Bit(index as u32));
        }
        bit_map
    }

    /// Creates the circuit with its blocks in `order`. Labels that have an undriven bit are dropped.
    fn into_circuit(mut self, roots: &[Bit], order: &[BlockId]) -> Circuit {
        let inputs: Vec<Bit> = self
            .ports
            .iter()
            .filter(|(port, _)| port.direction == Direction::Input)
            .flat_map(|(port, _)| port.net.bits.iter().copied())
            .collect();
        let bit_map = self.renumber_bits(&inputs, order);
        let map_bit = |bit: Bit| bit_map[roots[bit.index()].index()];
        let map_net = |mut net: Net| {
            for bit in &mut net.bits {
                *bit = map_bit(*bit)?;
            }
            Some(net)
        };
        let map_port = |port: Port| Port {
            net: map_net(port.net).expect("every port bit is driven"),
            ..port
        };

        let mut circuit = Circuit {
            name: std::mem::take(&mut self.name),
            ports: self
                .ports
                .drain(..)
                .map(|(port, _)| map_port(port))
                .collect(),
            clock: self.clock.and_then(map_bit),
            is_clock_supplied: self.is_clock_supplied,
            block_types: Vec::new(),
            block_records: Vec::with_capacity(order.len()),
            pins: Vec::with_capacity(self.pins.len()),
            drivers: Vec::new(),
            input_bit_count: inputs.len(),
            labels: std::mem::take(&mut self.labels)
                .into_iter()
                .filter_map(map_net)
                .collect(),
            block_names: Default::default(),
            source_table: SourceTable {
                blocks: Vec::new(),
                instances: std::mem::take(&mut self.instances),
            },
            gate_estimate: 0,
            has_boundary: false,
        };

        // For each block type that is in use, its index in the circuit and its gate estimate.
        let mut type_map = vec![None; self.block_types.len()];
        let mut block_names = Vec::new();
        for (index, &old_id) in order.iter().enumerate() {
            let id = BlockId(index as u32);
            let record = &self.block_records[old_id.index()];
            let (type_index, gate_estimate) = *type_map[record.type_index as usize]
                .get_or_insert_with(|| {
                    let block_type = self.get_block_type(old_id);
                    let type_index = circuit.block_types.len() as u32;
                    circuit.block_types.push(block_type.clone());
                    (type_index, block_type.estimate_gate_count())
                });

            let first_pin = circuit.pins.len() as u32;
            let inputs = self.get_block_inputs(old_id).iter();
            circuit
                .pins
                .extend(inputs.map(|bit| map_bit(*bit).expect("every block input is driven")));
            let pins = first_pin..circuit.pins.len() as u32;

            let first_output = circuit.bit_count() as u32;
            circuit
                .drivers
                .extend(std::iter::repeat_n(id, record.outputs.len()));
            let outputs = first_output..circuit.bit_count() as u32;

            circuit.block_records.push(BlockRecord {
                type_index,
                pins,
                outputs,
            });
            circuit.gate_estimate += gate_estimate;
            if self.keeps_lines {
                circuit
                    .source_table
                    .blocks
                    .push(self.block_sources[old_id.index()]);
            }
            if let Some(name) = self.get_block_name(old_id) {
                block_names.push((id, name));
            }
        }
        circuit.block_names = block_names.into_iter().collect();
        circuit.has_boundary = circuit.block_types.iter().any(BlockType::has_boundary);
        circuit
    }
}

/// Whether `block_type` is a composite or a multi-bit bitwise block.
fn can_decompose(block_type: &BlockType) -> bool {
    block_type.as_composite().is_some()
        || block_type
            .to_bit_slice()
            .is_some_and(|bit_slice| bit_slice != *block_type)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Gate;

    #[test]
    fn build_accepts_word_cycle_without_bit_cycle() {
        let mut builder = CircuitBuilder::new("chain");
        let a = builder.add_input("a", 3);
        let y = builder.create_wires(3);
        let prefix_or = builder.create_gate(Gate::Or, &[&a, &[Bit::ZERO, y[0], y[1]]]);
        builder.connect_bits(&y, &prefix_or).unwrap();
        builder.add_output("y", &y);

        let bit_level = builder.build_circuit().unwrap().bit_blast();
        assert_eq!(
            bit_level.aig.evaluate_pattern(&[false, true, false]),
            [false, true, true]
        );
    }

    #[test]
    fn build_reports_nets_and_lines_of_loop() {
        let mut builder = CircuitBuilder::new("ring");
        let a = builder.create_wires(1);
        let b = builder.create_wires(1);
        for (line, name, wire, source) in [(4, "a", &a, &b), (6, "b", &b, &a)] {
            builder.set_line(line);
            builder.add_label(Net::new(name, wire));
            let inverse = builder.create_gate(Gate::Not, &[source]);
            builder.connect_bits(wire, &inverse).unwrap();
        }
        assert_eq!(
            builder.build_circuit().unwrap_err().to_string(),
            "combinational loop through `a`, `b` (lines 4 and 6)"
        );
    }

    #[test]
    fn build_suggests_name_for_misspelled_net() {
        let mut builder = CircuitBuilder::new("typo");
        builder.add_input("carry_in", 1);
        let undriven_wire = builder.create_wires(1);
        builder.add_output("carry_n", &undriven_wire);
        assert_eq!(
            builder.build_circuit().unwrap_err().to_string(),
            "`carry_n` has no driver; did you mean `carry_in`?"
        );
    }
}
