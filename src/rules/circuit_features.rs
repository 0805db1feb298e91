//! Extracts the features of a circuit that trigger lazy library entries. There are two kinds:
//!
//! - a chain: the type families along a short path of blocks, each of which reads the next;
//! - a reachable name: a block type or rule that refining the circuit may use.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::grammar::Grammar;
use super::lazy_index::RequiredFeature;
use super::load_triggers::LoadTriggers;
use super::macrorule_store::MacroruleStore;
use super::subject_circuit::{get_type_family, trace_source};
use crate::ir::{Block, BlockType, Circuit};

/// Bounds the blocks in a chain feature, since the number of chains is exponential in their length.
pub(super) const MAX_CHAIN_LENGTH: usize = 3;

pub(super) fn hash_chain(families: &[&str]) -> RequiredFeature {
    FxBuildHasher.hash_one(families) as RequiredFeature
}

/// The feature "refinement can reach the block type or rule `name`". The empty prefix distinguishes it from a chain.
pub(super) fn hash_reachable_name(name: &str) -> RequiredFeature {
    hash_chain(&["", name])
}

impl LoadTriggers {
    /// Records the features of a circuit in which rules are about to be matched. Returns `true` if it has a new feature
    /// and an unloaded entry is now triggered.
    pub fn record_circuit_features(&self, circuit: &Circuit, grammar: &Grammar) -> bool {
        if !self.has_lazy_entries() {
            return false;
        }
        let chain_features = collect_chain_features(circuit);
        let reachable_features = collect_reachable_features(circuit, grammar);
        self.record_features(chain_features.into_iter().chain(reachable_features))
    }
}

/// The hashes of all chains of at most `MAX_CHAIN_LENGTH` blocks, ignoring inverters and buffers.
fn collect_chain_features(circuit: &Circuit) -> FxHashSet<RequiredFeature> {
    let list_fanins = |block: Block| {
        block
            .inputs
            .iter()
            .filter_map(|bit| circuit.get_driver(trace_source(circuit, (*bit).into(), |_| ()).bit))
            .map(|driver| driver.id.index())
            .dedup()
            .collect_vec()
    };
    let blocks = circuit
        .iter_blocks()
        .map(|block| {
            let family = get_type_family(block.block_type.get_type_name());
            (family, list_fanins(block))
        })
        .collect_vec();

    // After `n` iterations, `chains[index]` holds the chains of at most `n` blocks that start at block `index`.
    let mut chains = vec![Vec::<Vec<&str>>::new(); blocks.len()];
    for _ in 0..MAX_CHAIN_LENGTH {
        let extend_chains = |(family, fanins): &(Option<_>, Vec<usize>)| {
            let Some(family) = *family else {
                return Vec::new();
            };
            let tails = fanins
                .iter()
                .flat_map(|fanin| &chains[*fanin])
                .unique()
                .map(Vec::as_slice)
                .chain([&[][..]]);
            tails.map(|tail| [&[family], tail].concat()).collect_vec()
        };
        chains = blocks.iter().map(extend_chains).collect();
    }
    chains
        .iter()
        .flatten()
        .map(|chain| hash_chain(chain))
        .collect()
}

/// The hashes of the block types in `circuit` at any depth, and of the definitions and rules reachable from them.
fn collect_reachable_features(circuit: &Circuit, grammar: &Grammar) -> Vec<RequiredFeature> {
    let mut block_types = FxHashSet::default();
    let mut pending = circuit.block_types().iter().collect_vec();
    while let Some(block_type) = pending.pop() {
        let is_new = block_types.insert(block_type);
        if is_new && let BlockType::Composite(composite) = block_type {
            pending.extend(composite.body().block_types());
        }
    }

    let type_names = block_types
        .into_iter()
        .map(BlockType::get_type_name)
        .unique()
        .collect_vec();
    grammar
        .list_reachable_definitions(&type_names)
        .into_iter()
        .map(|definition| definition.name.as_str())
        .chain(type_names.iter().copied())
        .chain([MacroruleStore::WHOLE_DESIGN])
        .map(hash_reachable_name)
        .collect()
}
