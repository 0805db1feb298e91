//! Groups the blocks of a circuit that have the same type and similar fanin, by color refinement (the one-dimensional
//! Weisfeiler-Leman algorithm) over their input pins.

use std::hash::{BuildHasher, Hash};

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::{Bit, Block, BlockId, Circuit};

/// The maximum number of refinement rounds. Each round distinguishes blocks whose fanin differs one level further back.
const MAX_REFINEMENT_ROUNDS: usize = 32;
/// The minimum fanout of a control signal. The driver of such a signal is ignored, so that the words of a memory stay in
/// one group although each has different select logic.
const MIN_CONTROL_FANOUT: usize = 6;

/// Blocks with the same color have not been distinguished so far.
type RefinementColor = u64;
/// The color of the blocks that are each in a group of their own.
const SINGLETON_COLOR: RefinementColor = 0;

/// Blocks by their signature: the color of the block, followed by the color of each input pin.
type SignatureGroups = IndexMap<Vec<RefinementColor>, Vec<BlockId>>;

/// Partitions the blocks of `circuit`. Blocks stay in one group as long as blocks of equal colors drive each of their pins.
pub(super) fn group_similar_blocks(circuit: &Circuit) -> Vec<Vec<BlockId>> {
    let source_pin_colors = compute_source_pin_colors(circuit);
    let mut fanout_counts = vec![0; circuit.bit_count()];
    for bit in circuit.iter_blocks().flat_map(|block| block.inputs) {
        fanout_counts[bit.index()] += 1;
    }

    let get_initial_color = |block: Block| {
        if block.iter_outputs().len() > 0 {
            hash_to_color(block.type_index())
        } else {
            SINGLETON_COLOR
        }
    };
    let mut colors = circuit.iter_blocks().map(get_initial_color).collect_vec();
    let mut previous_class_count = 0;
    for _ in 0..MAX_REFINEMENT_ROUNDS {
        let compute_bit_color = |bit: &Bit| {
            let driver_color = circuit
                .get_driver(*bit)
                .map(|driver| colors[driver.id.index()]);
            let is_control =
                driver_color.is_some() && fanout_counts[bit.index()] >= MIN_CONTROL_FANOUT;
            if is_control || driver_color == Some(SINGLETON_COLOR) {
                SINGLETON_COLOR
            } else {
                hash_to_color((driver_color, source_pin_colors[bit.index()]))
            }
        };
        let compute_pin_color = |bits: &[Bit]| match bits
            .iter()
            .map(compute_bit_color)
            .dedup()
            .collect_vec()
            .as_slice()
        {
            [color] => *color,
            bit_colors => hash_to_color(bit_colors),
        };
        let compute_signature = |block: Block| {
            let pin_colors = block.get_input_signals().into_iter().map(compute_pin_color);
            std::iter::once(colors[block.id.index()])
                .chain(pin_colors)
                .collect_vec()
        };
        let grouped_blocks = circuit
            .iter_blocks()
            .filter(|block| colors[block.id.index()] != SINGLETON_COLOR);
        let groups = group_by_key(grouped_blocks.map(|block| (compute_signature(block), block.id)));
        colors = assign_colors(&groups, circuit);

        let singleton_count = colors
            .iter()
            .filter(|color| **color == SINGLETON_COLOR)
            .count();
        let class_count = colors.iter().unique().count() + singleton_count;
        if class_count == previous_class_count {
            break;
        }
        previous_class_count = class_count;
    }

    let keyed_blocks = circuit.iter_blocks().zip(colors).map(|(block, color)| {
        let singleton_id = (color == SINGLETON_COLOR).then_some(block.id);
        ((color, singleton_id), block.id)
    });
    group_by_key(keyed_blocks).into_values().collect()
}

/// Colors each bit by the index of the output pin that drives it, or by the name of its input port. Ports whose names
/// differ only in a numeric suffix get one color, like the bits of a bus.
fn compute_source_pin_colors(circuit: &Circuit) -> Vec<RefinementColor> {
    let mut colors = vec![SINGLETON_COLOR; circuit.bit_count()];
    for port in circuit.iter_inputs() {
        let stem = port
            .name
            .trim_end_matches(|character: char| character.is_ascii_digit());
        let color = hash_to_color(stem);
        for bit in port.bits.iter() {
            colors[bit.index()] = color;
        }
    }
    for block in circuit.iter_blocks() {
        for (pin, bits) in block.get_output_signals().into_iter().enumerate() {
            for bit in bits.iter() {
                colors[bit.index()] = hash_to_color(pin);
            }
        }
    }
    colors
}

/// Returns the new color of each block, one for each of `groups`. A single block whose signature differs from a larger
/// group's in only one pin joins that group, so that the first stage of a chain stays with the other stages.
fn assign_colors(groups: &SignatureGroups, circuit: &Circuit) -> Vec<RefinementColor> {
    // Hashes `signature` without the entry at `position`, provided that another pin has an informative color. Boundary
    // elements are exempt, because the stages of a shift register have no other pin.
    let hash_without_pin = |signature: &[RefinementColor], position: usize| {
        let has_informative_pin = (1..signature.len())
            .any(|other| other != position && signature[other] != SINGLETON_COLOR);
        if !has_informative_pin
            && !circuit
                .get_block(groups[signature][0])
                .block_type
                .is_boundary()
        {
            return None;
        }
        Some(hash_to_color((
            &signature[..position],
            &signature[position + 1..],
        )))
    };

    // Larger groups are inserted last, and overwrite the entries of smaller ones.
    let mut chain_colors = FxHashMap::default();
    let multi_block_groups = groups.iter().filter(|(_, blocks)| blocks.len() > 1);
    for (signature, _) in multi_block_groups.sorted_by_key(|(_, blocks)| blocks.len()) {
        for position in 1..signature.len() {
            if let Some(partial_hash) = hash_without_pin(signature, position) {
                chain_colors.insert(partial_hash, hash_to_color(signature));
            }
        }
    }

    let mut colors = vec![SINGLETON_COLOR; circuit.block_count()];
    for (signature, blocks) in groups {
        let color = if blocks.len() > 1 {
            hash_to_color(signature)
        } else {
            (1..signature.len())
                .find_map(|position| {
                    chain_colors
                        .get(&hash_without_pin(signature, position)?)
                        .copied()
                })
                .unwrap_or(SINGLETON_COLOR)
        };
        for block in blocks {
            colors[block.index()] = color;
        }
    }
    colors
}

/// Hashes `value` to a color other than [`SINGLETON_COLOR`].
fn hash_to_color(value: impl Hash) -> RefinementColor {
    FxBuildHasher.hash_one(value).max(SINGLETON_COLOR + 1)
}

/// Groups the blocks by their keys, in order of first occurrence.
pub(super) fn group_by_key<K: Hash + Eq>(
    keyed_blocks: impl Iterator<Item = (K, BlockId)>,
) -> IndexMap<K, Vec<BlockId>> {
    let mut groups = IndexMap::<K, Vec<BlockId>>::new();
    for (key, block) in keyed_blocks {
        groups.entry(key).or_default().push(block);
    }
    groups
}
