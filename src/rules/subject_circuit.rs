//! The circuit in which patterns are matched, with its lookup tables. Matching ignores inverters and buffers, so the
//! tables do too.

use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::{Bit, BlockId, BlockType, Circuit, Gate, RegisterForm, StorageKind};
use crate::verify::BitLiteral;

/// A circuit with its blocks indexed by type family. Fanouts and levels are computed on first use.
pub struct SubjectCircuit<'a> {
    pub circuit: &'a Circuit,
    blocks_by_family: FxHashMap<&'a str, Vec<BlockId>>,
    fanouts: OnceLock<FxHashMap<Bit, Vec<BlockId>>>,
    fanout_counts: OnceLock<Vec<u32>>,
    levels: OnceLock<Vec<u32>>,
}

impl<'a> SubjectCircuit<'a> {
    pub fn new(circuit: &'a Circuit) -> Self {
        let families = circuit.iter_blocks().filter_map(|block| {
            let family = get_type_family(block.block_type.get_type_name())?;
            Some((family, block.id))
        });
        Self {
            circuit,
            blocks_by_family: families.into_group_map().into_iter().collect(),
            fanouts: OnceLock::new(),
            fanout_counts: OnceLock::new(),
            levels: OnceLock::new(),
        }
    }

    pub(super) fn get_family_blocks(&self, family: &str) -> &[BlockId] {
        self.blocks_by_family.get(family).map_or(&[], Vec::as_slice)
    }

    /// See [`Circuit::count_fanouts`].
    pub fn fanout_counts(&self) -> &[u32] {
        self.fanout_counts
            .get_or_init(|| self.circuit.count_fanouts())
    }

    pub(super) fn levels(&self) -> &[u32] {
        self.levels.get_or_init(|| compute_levels(self.circuit))
    }

    /// The blocks that read `bit`, directly or through inverters and buffers.
    pub fn get_fanouts(&self, bit: Bit) -> &[BlockId] {
        let fanouts = self.fanouts.get_or_init(|| compute_fanouts(self.circuit));
        fanouts.get(&bit).map_or(&[], Vec::as_slice)
    }
}

/// The name that a block type shares with its complemented, signed or explicitly clocked form. Returns `None` for
/// inverters and buffers, which matching skips.
pub fn get_type_family(type_name: &str) -> Option<&str> {
    match type_name {
        "Not" | "Buffer" => None,
        "Nand" => Some("And"),
        "Nor" => Some("Or"),
        "Xnor" => Some("Xor"),
        "MultiplySigned" => Some("Multiply"),
        _ if type_name.ends_with("Delay")
            && let Some(form) = RegisterForm::from_name(type_name) =>
        {
            Some(form.with_kind(StorageKind::FlipFlop).get_name())
        }
        other => Some(other),
    }
}

/// Follows `literal` backward through inverters and buffers, and returns the equivalent literal at their source. Calls
/// `visit_skipped` with each block on the path.
pub fn trace_source(
    circuit: &Circuit,
    mut literal: BitLiteral,
    mut visit_skipped: impl FnMut(BlockId),
) -> BitLiteral {
    while let Some(block) = circuit.get_driver(literal.bit)
        && let BlockType::Gate {
            gate: gate @ (Gate::Not | Gate::Buffer),
            ..
        } = block.block_type
    {
        visit_skipped(block.id);
        let bit = block.inputs[block.get_output_position(literal.bit)];
        literal = BitLiteral { bit, ..literal } ^ gate.is_inverting();
    }
    literal
}

/// The logic level of each block: the maximum number of blocks on a path that ends with it. Inverters and buffers are
/// not counted, and boundary blocks have level 0.
pub(super) fn compute_levels(circuit: &Circuit) -> Vec<u32> {
    let mut levels = vec![0; circuit.block_count()];
    for block in circuit.iter_blocks() {
        if block.block_type.is_boundary() {
            continue;
        }
        let drivers = block
            .inputs
            .iter()
            .filter_map(|bit| circuit.get_driver(*bit));
        let fanin_level = drivers
            .map(|driver| levels[driver.id.index()])
            .max()
            .unwrap_or(0);
        let is_counted = get_type_family(block.block_type.get_type_name()).is_some();
        levels[block.id.index()] = fanin_level + u32::from(is_counted);
    }
    levels
}

fn compute_fanouts(circuit: &Circuit) -> FxHashMap<Bit, Vec<BlockId>> {
    let mut fanouts: FxHashMap<Bit, Vec<BlockId>> = FxHashMap::default();
    for block in circuit.iter_blocks() {
        let sources = block
            .inputs
            .iter()
            .map(|input| trace_source(circuit, (*input).into(), |_| ()).bit);
        for source in sources.dedup() {
            fanouts.entry(source).or_default().push(block.id);
        }
    }
    fanouts
}
