//! The unmatched regions of a precedent: blocks of each side that lie between corresponding nets.

use std::collections::BTreeSet;

use compact_str::format_compact;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::correspondence::JointCircuit;
use crate::aig::{Lit, Node};
use crate::base::Name;
use crate::ir::{Bit, BlockId, Circuit, CircuitBuilder, Signal};
use crate::verify::{BitLiteral, InducedRole, materialize_literals};

/// A subcircuit of each side of a [`JointCircuit`], with pairwise corresponding outputs.
#[derive(Clone, Debug)]
pub(super) struct ResidueRegion {
    /// The output words. Each element of a word pairs a literal of side 0 with the corresponding literal of side 1.
    pub roots: Vec<Vec<[BitLiteral; 2]>>,
    pub blocks: [BTreeSet<BlockId>; 2],
}

impl ResidueRegion {
    /// Collects the fanin cones of `roots`, up to the nearest nets that are common to both sides.
    pub fn new(joint: &JointCircuit, roots: Vec<[BitLiteral; 2]>) -> Self {
        let mut region = Self {
            roots: vec![roots.clone()],
            blocks: Default::default(),
        };

        // The side with the higher-numbered root is collected first. A root of the other side may be one of its leaves,
        // and then contributes no blocks.
        let later_side = usize::from(roots[0][1].bit > roots[0][0].bit);
        let earlier_side = 1 - later_side;
        region.add_fanin_cones(
            joint,
            later_side,
            roots.iter().map(|pair| pair[later_side].bit),
        );

        let later_leaves: FxHashSet<Bit> =
            region.find_leaves(joint, later_side).into_iter().collect();
        let earlier_roots = roots
            .iter()
            .map(|pair| pair[earlier_side].bit)
            .filter(|bit| !later_leaves.contains(bit));
        region.add_fanin_cones(joint, earlier_side, earlier_roots);
        region
    }

    pub fn block_count(&self) -> usize {
        self.blocks[0].len() + self.blocks[1].len()
    }

    /// Adds to `side` the drivers of `bits` and their fanin cones, up to the nets that are common to both sides.
    pub fn add_fanin_cones(
        &mut self,
        joint: &JointCircuit,
        side: usize,
        bits: impl IntoIterator<Item = Bit>,
    ) {
        joint.circuit.traverse_fanin_cone(
            bits,
            |bit| joint.is_common(bit),
            |block| self.blocks[side].insert(block),
        );
    }

    /// Returns the non-constant bits that `side` reads from outside the region.
    pub fn find_leaves(&self, joint: &JointCircuit, side: usize) -> Vec<Bit> {
        let circuit = &joint.circuit;
        let block_inputs = self.blocks[side]
            .iter()
            .flat_map(|block| circuit.get_block(*block).inputs)
            .copied();
        let root_bits = self.roots.iter().flatten().map(|pair| pair[side].bit);
        let is_external = |bit: &Bit| {
            circuit
                .get_driver(*bit)
                .is_none_or(|driver| !self.blocks[side].contains(&driver.id))
        };
        block_inputs
            .chain(root_bits)
            .filter(|bit| bit.as_constant().is_none() && is_external(bit))
            .unique()
            .collect()
    }

    pub fn merge_from(&mut self, other: Self) {
        self.roots.extend(other.roots);
        for (blocks, other_blocks) in self.blocks.iter_mut().zip(other.blocks) {
            blocks.extend(other_blocks);
        }
    }

    /// Groups the leaves, one for each equivalence class, into input words. Two leaves are in one word if they come from
    /// the same block or port and are adjacent on an input pin.
    pub fn group_input_words(&self, joint: &JointCircuit) -> Vec<Signal> {
        let circuit = &joint.circuit;
        let get_class_node = |bit: &Bit| joint.get_class(*bit).node();
        let leaves = (0..2)
            .flat_map(|side| self.find_leaves(joint, side))
            .unique_by(get_class_node)
            .collect_vec();
        let leaf_indices: FxHashMap<Node, usize> = leaves
            .iter()
            .enumerate()
            .map(|(index, leaf)| (get_class_node(leaf), index))
            .collect();
        let get_source = |leaf: Bit| {
            let driver = circuit.get_driver(leaf).map(|block| block.id);
            let first_port_bit = joint.find_input_net(leaf).map(|net| net.bits[0]);
            (driver, first_port_bit)
        };

        let mut word_sets = UnionFind::new(leaves.len());
        for block in self.blocks.iter().flatten() {
            for pin_bits in circuit.get_block(*block).get_input_signals() {
                let pin_leaves = pin_bits
                    .iter()
                    .filter_map(|bit| leaf_indices.get(&get_class_node(bit)).copied());
                for (first, second) in pin_leaves.tuple_windows() {
                    if get_source(leaves[first]) == get_source(leaves[second]) {
                        word_sets.union(first, second);
                    }
                }
            }
        }

        let words = (0..leaves.len())
            .map(|index| (word_sets.find(index), leaves[index]))
            .into_group_map();
        words
            .into_values()
            .map(|bits| bits.into_iter().sorted().collect::<Signal>())
            .sorted()
            .collect()
    }

    /// Computes the role that the precedent induces on the region. Returns `None` unless the precedent is combinational,
    /// and the region has one output bit, driven by a gate, and at most six input words of one bit each.
    pub fn compute_induced_role(&self, joint: &JointCircuit) -> Option<InducedRole> {
        let [root] = self.roots.concat()[..] else {
            return None;
        };
        let bit_level = &joint.bit_level;
        let get_literal = |bit: &Bit| bit_level.bit_literals[bit.index()];
        let inputs: Vec<Lit> = self
            .group_input_words(joint)
            .iter()
            .map(|word| word.iter().exactly_one().ok().map(get_literal))
            .collect::<Option<_>>()?;

        let output = get_literal(&root[0].bit);
        if !bit_level.boundary_elements.is_empty()
            || bit_level.aig.get_fanins(output.node()).is_none()
        {
            return None;
        }
        InducedRole::from_aig(&bit_level.aig, &inputs, output)
    }

    /// Returns the two sides of the region as circuits with the same ports.
    pub fn extract_sides(&self, joint: &JointCircuit) -> [Circuit; 2] {
        let input_words = self.group_input_words(joint);
        let clock = self.find_shared_clock(joint);
        [0, 1].map(|side| self.extract_side(joint, side, &input_words, clock))
    }

    /// Returns the leaf on every clock pin that a sheet could supply, if there is such a leaf and nothing else in the
    /// region reads it.
    fn find_shared_clock(&self, joint: &JointCircuit) -> Option<Bit> {
        let mut clocks = BTreeSet::new();
        let mut data_bits: Vec<Bit> = self
            .roots
            .iter()
            .flatten()
            .flatten()
            .map(|root| root.bit)
            .collect();
        for id in self.blocks.iter().flatten() {
            let block = joint.circuit.get_block(*id);
            let mut inputs = block.inputs.to_vec();
            if let Some(position) = block.block_type.find_clock_position() {
                clocks.insert(inputs.remove(position));
            }
            data_bits.extend(inputs);
        }

        let clock = clocks.into_iter().exactly_one().ok()?;
        let class = joint.get_class(clock).node();
        let is_data = data_bits
            .iter()
            .any(|bit| joint.get_class(*bit).node() == class);
        (!is_data).then_some(clock)
    }

    /// The leaf `clock` becomes the supplied clock.
    fn extract_side(
        &self,
        joint: &JointCircuit,
        side: usize,
        input_words: &[Signal],
        clock: Option<Bit>,
    ) -> Circuit {
        let mut builder = CircuitBuilder::new("residue");
        let mut port_names = PortNameAllocator::default();

        // Only word-level rules keep the precedent's port names: those of a gate-level netlist are not descriptive.
        let is_word_level = input_words.iter().any(|word| word.len() > 1);
        let mut class_literals: FxHashMap<Node, BitLiteral> = FxHashMap::default();
        for word in input_words {
            let original_port = joint
                .find_input_net(word[0])
                .filter(|net| is_word_level && net.bits == *word);
            let inputs = if clock == Some(word[0]) {
                Signal::from_elem(builder.get_or_supply_clock(), 1)
            } else {
                let name = port_names.allocate_input(original_port.map(|net| &net.name));
                builder.add_input(name, word.len())
            };
            for (leaf, input) in word.iter().zip(inputs) {
                let class = joint.get_class(*leaf);
                class_literals.insert(class.node(), BitLiteral::from(input) ^ class.is_inverted());
            }
        }

        let mut bit_map: FxHashMap<Bit, Bit> =
            FxHashMap::from_iter([(Bit::ZERO, Bit::ZERO), (Bit::ONE, Bit::ONE)]);
        for leaf in self.find_leaves(joint, side) {
            let class = joint.get_class(leaf);
            let literal = class_literals[&class.node()] ^ class.is_inverted();
            bit_map.insert(
                leaf,
                materialize_literals(&mut builder, [literal].into_iter())[0],
            );
        }
        builder.copy_block_subset(
            &joint.circuit,
            self.blocks[side].iter().copied(),
            &mut bit_map,
        );

        for word in &self.roots {
            let literals = word.iter().map(|pair| BitLiteral {
                bit: bit_map[&pair[side].bit],
                ..pair[side]
            });
            let bits = materialize_literals(&mut builder, literals);
            builder.add_output(port_names.allocate_output(), &bits);
        }
        builder
            .build_circuit()
            .expect("a subcircuit has no combinational loops")
            .to_normalized()
    }
}

/// Allocates unique port names: `a` to `j` for inputs, `y` and `z` for outputs, and numbered names after those.
#[derive(Default)]
struct PortNameAllocator {
    used_names: FxHashSet<Name>,
}

impl PortNameAllocator {
    fn allocate_input(&mut self, preferred: Option<&Name>) -> Name {
        let letters = ('a'..='j').map(|letter| format_compact!("{letter}"));
        let numbered = (self.used_names.len()..).map(|number| format_compact!("in{number}"));
        self.allocate_first_unused(
            preferred
                .cloned()
                .into_iter()
                .chain(letters)
                .chain(numbered),
        )
    }

    fn allocate_output(&mut self) -> Name {
        let numbered = (self.used_names.len()..).map(|number| format_compact!("out{number}"));
        self.allocate_first_unused(["y", "z"].map(Name::new).into_iter().chain(numbered))
    }

    fn allocate_first_unused(&mut self, mut candidates: impl Iterator<Item = Name>) -> Name {
        let name = candidates
            .find(|name| !self.used_names.contains(name))
            .expect("the sequence of candidate names is infinite");
        self.used_names.insert(name.clone());
        name
    }
}
