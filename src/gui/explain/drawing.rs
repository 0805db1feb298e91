//! The findings as rows, and which row each part of a picture belongs to.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::aig::Node;
use crate::elaboration::BlockCatalog;
use crate::gui::canvas::Canvas;
use crate::ir::{BlockId, Circuit};
use crate::passes::recognition::{RecognitionOrigin, RecognitionResult, RecognizedBlock};
use crate::schematic::{Bounds, PartId, Picture};

/// Grid steps left around what is brought into view.
pub const MARGIN: f32 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Row(usize),
    Unexplained,
}

pub struct Row {
    pub parent: Option<usize>,
    /// Its place among the parts of its parent, or among the outermost blocks.
    pub index: usize,
}

pub struct Tree {
    pub explanation: RecognitionResult,
    /// Each block before its parts.
    pub rows: Vec<Row>,
}

pub struct Drawing {
    pub picture: Picture,
    pub canvas: Canvas,
    /// The innermost row that each part lies in.
    pub owners: FxHashMap<PartId, Owner>,
    regions: FxHashMap<Owner, Bounds>,
}

impl Tree {
    pub fn of(explanation: RecognitionResult) -> Self {
        fn add(rows: &mut Vec<Row>, parent: Option<usize>, blocks: &[RecognizedBlock]) {
            for (index, block) in blocks
                .iter()
                .enumerate()
                .sorted_by_key(|(_, block)| !block.is_word_level)
            {
                rows.push(Row { parent, index });
                add(rows, Some(rows.len() - 1), &block.children);
            }
        }
        let mut rows = Vec::new();
        add(&mut rows, None, &explanation.blocks);
        Self { explanation, rows }
    }

    pub fn finding(&self, row: usize) -> &RecognizedBlock {
        let Row { parent, index } = self.rows[row];
        &parent.map_or(&self.explanation.blocks, |parent| {
            &self.finding(parent).children
        })[index]
    }

    /// A row, and then those around it.
    pub fn lineage(&self, row: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(row), |row| self.rows[*row].parent)
    }

    pub fn largest(&self) -> Option<usize> {
        (0..self.rows.len())
            .rev()
            .max_by_key(|row| self.finding(*row).gates.len())
    }
}

impl Drawing {
    pub fn of_gates(tree: &Tree, libraries: &Arc<BlockCatalog>) -> Self {
        let explanation = &tree.explanation;
        let within = |row| {
            explanation
                .list_source_blocks(tree.finding(row))
                .into_iter()
                .map(move |it| (it, Owner::Row(row)))
        };
        let unexplained = explanation
            .list_unexplained_blocks()
            .into_iter()
            .map(|block| (block, Owner::Unexplained));
        Self::new(
            tree,
            &explanation.netlist,
            (0..tree.rows.len()).flat_map(within).chain(unexplained),
            libraries,
        )
    }

    pub fn of_blocks(
        tree: &Tree,
        is_unfolded: &[bool],
        libraries: &Arc<BlockCatalog>,
    ) -> Result<Self, String> {
        let visible =
            (0..tree.rows.len()).filter(|row| tree.lineage(*row).skip(1).all(|it| is_unfolded[it]));
        let (unfolded, folded): (Vec<usize>, Vec<usize>) =
            visible.partition(|row| is_unfolded[*row]);
        let blocks = folded.iter().map(|row| tree.finding(*row)).collect_vec();
        let (circuit, origins) = tree
            .explanation
            .build_partial_circuit(&blocks)
            .ok_or("These blocks cannot be drawn together")?;
        let gates = unfolded
            .iter()
            .flat_map(|row| tree.finding(*row).gates.iter().map(|gate| (*gate, *row)));
        let gates: FxHashMap<Node, usize> = gates.collect();
        let owner = |origin: RecognitionOrigin| match origin {
            RecognitionOrigin::Block(index) => Some(Owner::Row(folded[index])),
            RecognitionOrigin::Gate(gate) => gates.get(&gate).map(|row| Owner::Row(*row)),
            RecognitionOrigin::Unexplained => Some(Owner::Unexplained),
            RecognitionOrigin::Other => None,
        };
        let owners = circuit
            .iter_blocks()
            .zip(origins)
            .filter_map(|(block, origin)| Some((block.id, owner(origin)?)));
        Ok(Self::new(tree, &circuit, owners, libraries))
    }

    /// Of several owners of a block, the last counts.
    fn new(
        tree: &Tree,
        circuit: &Circuit,
        blocks: impl Iterator<Item = (BlockId, Owner)>,
        libraries: &Arc<BlockCatalog>,
    ) -> Self {
        let picture = Picture::of(circuit, libraries);
        let (mut owners, mut corners) = (
            FxHashMap::default(),
            FxHashMap::<Owner, Vec<Bounds>>::default(),
        );
        for (block, owner) in blocks {
            for figure in picture
                .parts_of(block)
                .iter()
                .filter_map(|part| picture.scene.figure(*part))
            {
                owners.insert(figure.part, owner);
                let around = if let Owner::Row(row) = owner {
                    tree.lineage(row).map(Owner::Row).collect()
                } else {
                    vec![owner]
                };
                around
                    .into_iter()
                    .for_each(|it| corners.entry(it).or_default().push(figure.placed.bounds()));
            }
        }
        let regions = corners
            .into_iter()
            .map(|(owner, all)| (owner, all.into_iter().collect()))
            .collect();
        Self {
            picture,
            canvas: Canvas::default(),
            owners,
            regions,
        }
    }

    pub fn region(&self, owner: Owner) -> Bounds {
        self.regions.get(&owner).copied().unwrap_or(Bounds::NOTHING)
    }
}
