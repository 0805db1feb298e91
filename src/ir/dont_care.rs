//! Don't-cares: the `x` values that a source assigns, which an implementation may choose freely at any time.
//!
//! A don't-care is a black box with no inputs, so bit-blasting makes it a free variable. Code that does not know about
//! don't-cares therefore proves less, and never more, than is true.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bit::{Bit, Signal};
use super::black_box::BlackBox;
use super::builder::CircuitBuilder;
use super::circuit::{BitLevelCircuit, BlockType, Circuit};
use super::circuit_error::CircuitError;
use super::graph::Block;
use super::primitive::WordOperator;
use crate::aig::{Aig, Lit};

impl BlockType {
    pub fn new_dont_care(width: usize) -> Self {
        Self::BlackBox(Arc::new(BlackBox::new_dont_care(width)))
    }

    pub fn is_dont_care(&self) -> bool {
        self.as_black_box().is_some_and(BlackBox::is_dont_care)
    }

    /// Whether the block is a don't-care or contains one at any depth.
    pub fn has_dont_care(&self) -> bool {
        match self.as_composite() {
            Some(composite) => composite.body().has_dont_care(),
            None => self.is_dont_care(),
        }
    }

    pub fn is_mux(&self) -> bool {
        matches!(self, Self::Word { operator, .. } if *operator == WordOperator::Mux)
    }
}

impl CircuitBuilder {
    /// Adds `width` independent `x` bits.
    pub fn create_dont_care(&mut self, width: usize) -> Signal {
        self.add_block(&BlockType::new_dont_care(width), &[])
    }

    /// Returns the bits of a literal in which `None` is `x`.
    pub fn create_literal(&mut self, digits: &[Option<bool>]) -> Signal {
        let unknown_count = digits.iter().filter(|digit| digit.is_none()).count();
        let mut unknown_bits = Signal::new().into_iter();
        if unknown_count > 0 {
            unknown_bits = self.create_dont_care(unknown_count).into_iter();
        }
        digits
            .iter()
            .filter_map(|digit| digit.map(Bit::from_bool).or_else(|| unknown_bits.next()))
            .collect()
    }
}

impl Circuit {
    /// Whether the circuit contains a don't-care at any depth.
    pub fn has_dont_care(&self) -> bool {
        self.has_boundary() && self.block_types().iter().any(BlockType::has_dont_care)
    }

    /// Iterates over the output bits of the top-level don't-cares, in block order.
    pub fn iter_dont_care_bits(&self) -> impl Iterator<Item = Bit> {
        self.iter_blocks()
            .filter(|block| block.block_type.is_dont_care())
            .flat_map(|block| block.iter_outputs())
    }

    /// Drives each of [`Self::iter_dont_care_bits`] by its bit of `choices`, and removes the multiplexers whose two data
    /// inputs then are the same. Whatever the choices, the result refines this circuit. Fails if they create a loop.
    ///
    /// # Panics
    /// Unless `choices` has one bit of this circuit for each don't-care bit.
    pub fn replace_dont_cares(&self, choices: &[Bit]) -> Result<Self, CircuitError> {
        let (mut builder, inputs, outputs) = CircuitBuilder::from_interface(self);
        let mut wires = Signal::new();
        let bit_map = builder.copy_blocks(self, &inputs, |builder, block, inputs| {
            if !block.block_type.is_dont_care() {
                return self.copy_block(builder, block, inputs);
            }
            let block_wires = builder.create_wires(block.iter_outputs().len());
            wires.extend_from_slice(&block_wires);
            block_wires
        });
        assert_eq!(wires.len(), choices.len(), "don't-care bit count");
        let sources: Signal = choices.iter().map(|bit| bit_map[bit.index()]).collect();
        builder.connect_bits(&wires, &sources)?;
        let resolved = self.finish_copy(builder, &bit_map, &outputs)?;

        let simplified = resolved.rebuild_with(|_, block, inputs| bypass_mux(block, inputs))?;
        Ok(simplified.to_normalized())
    }

    /// Returns the refinement in which every don't-care, at any depth, is 0. The hierarchy is preserved.
    pub fn zero_dont_cares(&self) -> Cow<'_, Self> {
        if !self.has_dont_care() {
            return Cow::Borrowed(self);
        }
        Cow::Owned(self.zero_source_blocks(&BlockType::is_dont_care))
    }

    /// Replaces by 0 each black box without inputs, at any depth, for which `is_source` holds.
    pub fn zero_source_blocks(&self, is_source: &dyn Fn(&BlockType) -> bool) -> Self {
        self.zero_sources_with_cache(is_source, &mut FxHashMap::default())
    }

    /// `cache` maps each module so far to its replacement, so that a shared module stays shared.
    fn zero_sources_with_cache(
        &self,
        is_source: &dyn Fn(&BlockType) -> bool,
        cache: &mut FxHashMap<BlockType, BlockType>,
    ) -> Self {
        let mut block_types = self.block_types().to_vec();
        for block_type in &mut block_types {
            let Some(composite) = block_type
                .as_composite()
                .filter(|_| block_type.has_boundary())
            else {
                continue;
            };
            if !cache.contains_key(block_type) {
                let body = composite.body().zero_sources_with_cache(is_source, cache);
                let replacement = BlockType::from_body(body, composite.parameters().to_vec());
                cache.insert(block_type.clone(), replacement);
            }
            *block_type = cache[block_type].clone();
        }
        self.rebuild_with(|builder, block, inputs| {
            if is_source(block.block_type) {
                return Some(block.iter_outputs().map(|_| Bit::ZERO).collect());
            }
            let outputs = builder.add_block(&block_types[block.type_index()], inputs);
            if let Some(name) = self.get_block_name(block.id) {
                builder.name_last_block(name.clone());
            }
            Some(outputs)
        })
        .expect("constants create no loop")
    }
}

impl BitLevelCircuit {
    /// Returns the same logic with its don't-cares as further input ports, after the others.
    pub fn expose_dont_cares(&self) -> Cow<'_, Self> {
        let (dont_cares, others): (Vec<_>, Vec<_>) = self
            .iter_boundary_pins()
            .partition(|(element, ..)| element.block_type.is_dont_care());
        if dont_cares.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut aig = Aig::with_capacity(self.aig.node_count());
        let mut inputs = aig.add_inputs(self.port_input_count());
        inputs.resize(self.aig.inputs().len(), Lit::FALSE);
        for node in dont_cares
            .iter()
            .chain(&others)
            .flat_map(|(_, _, outputs)| *outputs)
        {
            let index = self.aig.inputs().binary_search(node);
            inputs[index.expect("a boundary output is an AIG input")] = aig.add_input();
        }
        aig.outputs = aig.instantiate_aig(&self.aig, &inputs);
        Cow::Owned(Self {
            aig,
            boundary_elements: others
                .into_iter()
                .map(|(element, ..)| element.clone())
                .collect(),
            bit_literals: Vec::new(),
        })
    }
}

/// Returns the data input of `block`, whose input bits are `inputs`, if it is a multiplexer between equal words.
fn bypass_mux(block: Block, inputs: &[Bit]) -> Option<Signal> {
    if !block.block_type.is_mux() {
        return None;
    }
    let (first, second) = inputs[..inputs.len() - 1].split_at(block.iter_outputs().len());
    (first == second).then(|| first.into())
}
