//! Matches two circuits from their outputs toward their inputs, and extracts the regions that do not match as residues.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::correspondence::{JointCircuit, has_uninterpreted_blocks};
use super::region::ResidueRegion;
use crate::base::JobControl;
use crate::ir::{Bit, Block, BlockId, BlockType, Circuit, SopTable};
use crate::rules::{
    RuleValidity, find_relative_polarity, list_pin_permutations, mask_outputs, trace_source,
};
use crate::verify::{BitLiteral, Prover, Verdict, Verified};

/// The maximum block count of a small region. Larger regions are merged with those that they overlap, and are expanded in
/// larger increments.
const SMALL_REGION_SIZE: usize = 40;
/// The maximum block count of an expanded region that is then minimized, which takes up to one proof per added block.
const MAX_MINIMIZED_REGION_SIZE: usize = 4 * SMALL_REGION_SIZE;
/// If a region must grow by more than this factor to be proved, a role rule for the original region is preferred,
/// because the expanded region would consist mostly of context.
const MAX_EXPANSION_FACTOR: usize = 2;

/// Two subcircuits with the same ports that are interchangeable in a precedent.
#[derive(Clone, Debug)]
pub(super) struct Residue {
    pub sides: [Circuit; 2],
    pub validity: RuleValidity,
    /// The proof of `sides`, under `condition` if there is one. `None` for [`RuleValidity::Assumed`].
    pub proof: Option<Verified<()>>,
    /// For [`RuleValidity::Role`], the input patterns that are reachable in the precedent.
    pub condition: Option<SopTable>,
    pub region: ResidueRegion,
}

/// Selects the unmatched regions that are merged into one residue.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MergePolicy {
    /// Merges large or word-level regions that share blocks.
    LargeOverlapping,
    /// Merges all regions that share blocks.
    AllOverlapping,
    /// Treats the entire circuits as one region.
    WholeCircuit,
}

/// Pairs of literals, one of each side, that must be equivalent.
type MatchGoal = Vec<[BitLiteral; 2]>;

/// The state and the result of matching the two sides of a [`JointCircuit`].
pub(super) struct ResidueIsolation<'a> {
    joint: &'a JointCircuit,
    prover: &'a Prover,
    control: &'a JobControl,
    merge_policy: MergePolicy,
    goals: VecDeque<MatchGoal>,
    visited_pairs: FxHashSet<[Bit; 2]>,
    /// Regions that are merged and resolved once `goals` is empty.
    deferred_regions: Vec<ResidueRegion>,
    pub matched_blocks: Vec<[BlockId; 2]>,
    pub residues: Vec<Residue>,
    /// The number of regions whose equivalence was neither proved nor refuted.
    pub undecided_count: usize,
}

impl<'a> ResidueIsolation<'a> {
    pub fn from_joint_circuit(
        joint: &'a JointCircuit,
        prover: &'a Prover,
        merge_policy: MergePolicy,
        control: &'a JobControl,
    ) -> Self {
        let mut isolation = Self {
            joint,
            prover,
            control,
            merge_policy,
            goals: VecDeque::new(),
            visited_pairs: FxHashSet::default(),
            deferred_regions: Vec::new(),
            matched_blocks: Vec::new(),
            residues: Vec::new(),
            undecided_count: 0,
        };

        let [before_outputs, after_outputs] = &joint.outputs;
        let mut output_pairs = before_outputs
            .iter()
            .zip(after_outputs)
            .map(|(before, after)| [*before, *after].map(BitLiteral::from));
        if merge_policy == MergePolicy::WholeCircuit {
            let roots = output_pairs
                .filter(|[before, after]| before != after)
                .map(|pair| vec![pair])
                .collect();
            let blocks = joint
                .outputs
                .each_ref()
                .map(|outputs| joint.circuit.collect_fanin_blocks(outputs));
            isolation
                .deferred_regions
                .push(ResidueRegion { roots, blocks });
        } else {
            for net in joint.circuit.iter_outputs() {
                isolation
                    .goals
                    .push_back(output_pairs.by_ref().take(net.width()).collect());
            }
        }

        while !control.should_stop() {
            if let Some(goal) = isolation.goals.pop_front() {
                isolation.process_goal(goal);
            } else if isolation.deferred_regions.is_empty() {
                break;
            } else {
                let deferred_regions = std::mem::take(&mut isolation.deferred_regions);
                for region in merge_overlapping_regions(deferred_regions) {
                    isolation.resolve_region(region);
                }
            }
        }
        // Whatever a stop left unmatched counts as one undecided region.
        if !isolation.goals.is_empty() || !isolation.deferred_regions.is_empty() {
            isolation.undecided_count += 1;
        }
        isolation
    }

    /// Matches the drivers of the unvisited pairs in `goal`, and starts a region wherever they do not match.
    fn process_goal(&mut self, goal: MatchGoal) {
        let circuit = &self.joint.circuit;

        // Skip inverters and buffers, and normalize each pair so that its literal of side 0 is positive.
        let mut unvisited_pairs = Vec::new();
        for pair in goal {
            let [before, after] = pair.map(|literal| trace_source(circuit, literal, |_| ()));
            if before != after && self.visited_pairs.insert([before.bit, after.bit]) {
                unvisited_pairs.push([before ^ before.inverted, after ^ before.inverted]);
            }
        }

        let get_drivers = |pair: &[BitLiteral; 2]| {
            pair.map(|literal| circuit.get_driver(literal.bit).map(|driver| driver.id))
        };
        for pairs in
            unvisited_pairs.chunk_by(|first, second| get_drivers(first) == get_drivers(second))
        {
            if let Some((drivers, input_goals)) = match_drivers(self.joint, pairs) {
                self.goals.extend(input_goals);
                self.matched_blocks.push(drivers);
                continue;
            }

            let region = ResidueRegion::new(self.joint, pairs.to_vec());
            let is_word_level = region
                .blocks
                .iter()
                .flatten()
                .any(|block| circuit.get_block(*block).iter_outputs().len() > 1);
            if self.merge_policy == MergePolicy::AllOverlapping
                || is_word_level
                || region.block_count() > SMALL_REGION_SIZE
            {
                self.deferred_regions.push(region);
            } else {
                self.resolve_region(region);
            }
        }
    }

    /// Records `core` as a residue, after expanding it or deriving a role condition if its sides are not equivalent by
    /// themselves. Queues its leaves as the next goal.
    fn resolve_region(&mut self, core: ResidueRegion) {
        let core_sides = core.extract_sides(self.joint);
        let mut region = core.clone();
        let is_assumed = core_sides.iter().any(has_uninterpreted_blocks)
            && !self.check_equivalence(&core_sides).is_proved();
        let mut proof = if is_assumed {
            None
        } else {
            self.expand_until_equivalent(&mut region)
        };

        let mut condition = None;
        let is_undecided = !is_assumed && proof.is_none();
        if (is_undecided || region.block_count() > MAX_EXPANSION_FACTOR * core.block_count())
            && let Some((table, role_proof)) = self.find_role_condition(&core, &core_sides)
        {
            region = core;
            condition = Some(table);
            proof = Some(role_proof);
        }

        self.goals.push_back(pair_leaves(self.joint, &region));
        let validity = if condition.is_some() {
            RuleValidity::Role
        } else if proof.is_some() {
            RuleValidity::Behavior
        } else if is_assumed && !self.control.should_stop() {
            RuleValidity::Assumed
        } else {
            self.undecided_count += 1;
            return;
        };
        self.residues.push(Residue {
            sides: region.extract_sides(self.joint),
            validity,
            proof,
            condition,
            region,
        });
    }

    /// Returns the reachable input patterns of `region`, provided that both `sides` read all its inputs, that its role
    /// has don't-cares, and that the sides agree on every reachable pattern. Also returns the proof of that agreement.
    fn find_role_condition(
        &self,
        region: &ResidueRegion,
        sides: &[Circuit; 2],
    ) -> Option<(SopTable, Verified<()>)> {
        let input_count = sides[0].iter_input_bits().len();
        if (0..2).any(|side| region.find_leaves(self.joint, side).len() != input_count) {
            return None;
        }
        let role = region.compute_induced_role(self.joint)?;
        if role.is_fully_specified() {
            return None;
        }

        let table = SopTable::from_truth_table(role.reachable_set, input_count);
        let condition = Circuit::from_block_type(&BlockType::Table(table.clone().into()));
        let masked_sides = sides.each_ref().map(|side| mask_outputs(side, &condition));
        let proof = self.check_equivalence(&masked_sides).as_proof()?.clone();
        Some((table, proof))
    }

    fn check_equivalence(&self, sides: &[Circuit; 2]) -> Verdict {
        self.prover
            .prove_equivalence(&sides[0], &sides[1], self.control)
    }

    /// Expands `region` toward the inputs until its sides are equivalent on all patterns, and then minimizes it. Returns
    /// the proof of the final region.
    fn expand_until_equivalent(&self, region: &mut ResidueRegion) -> Option<Verified<()>> {
        let core = region.clone();
        let mut levels_per_proof = 1;
        let mut proof = loop {
            match self.check_equivalence(&region.extract_sides(self.joint)) {
                Verdict::Proved(proof) => break proof,
                Verdict::Undecided(()) => return None,
                Verdict::Refuted(_) => {}
            }

            let previous_size = region.block_count();
            for _ in 0..levels_per_proof {
                expand_leaves(self.joint, region);
            }
            if region.block_count() == previous_size {
                return None;
            }
            if region.block_count() > SMALL_REGION_SIZE {
                levels_per_proof *= 2;
            }
        };

        if region.block_count() <= MAX_MINIMIZED_REGION_SIZE {
            self.minimize_region(region, &mut proof, &core);
        }
        Some(proof)
    }

    /// Tries to cut `region` at each block that is not in `core`, highest id first, and keeps each cut that is proved.
    /// `proof` is kept as the proof of `region`.
    fn minimize_region(
        &self,
        region: &mut ResidueRegion,
        proof: &mut Verified<()>,
        core: &ResidueRegion,
    ) {
        let added_blocks = (0..2)
            .flat_map(|side| region.blocks[side].difference(&core.blocks[side]))
            .copied()
            .sorted()
            .dedup()
            .collect_vec();
        for block in added_blocks.into_iter().rev() {
            let candidate = cut_region_at(self.joint, region, self.joint.circuit.get_block(block));
            if candidate.block_count() < region.block_count()
                && let Verdict::Proved(candidate_proof) =
                    self.check_equivalence(&candidate.extract_sides(self.joint))
            {
                *region = candidate;
                *proof = candidate_proof;
            }
        }
    }
}

/// Matches the two blocks that drive all of `pairs`, if they compute the same function up to polarity and their input pins
/// can be paired. Returns the two blocks, and one goal for each input pin.
fn match_drivers(
    joint: &JointCircuit,
    pairs: &[[BitLiteral; 2]],
) -> Option<([BlockId; 2], Vec<MatchGoal>)> {
    let before_block = joint.circuit.get_driver(pairs[0][0].bit)?;
    let after_block = joint.circuit.get_driver(pairs[0][1].bit)?;
    let is_aligned = |[before, after]: &[BitLiteral; 2]| {
        before_block.get_output_position(before.bit) == after_block.get_output_position(after.bit)
            && find_relative_polarity(before_block.block_type, after_block.block_type)
                == Some(after.inverted)
    };
    if !pairs.iter().all(is_aligned) {
        return None;
    }

    // The classes are incomplete in a circuit with uninterpreted blocks, so Hall's criterion applies: pins are paired
    // if only one pairing remains. The pins of a black box cannot be permuted, and any other block may have one pin left.
    let max_unmatched_pins = if !has_uninterpreted_blocks(&joint.circuit) {
        0
    } else if matches!(before_block.block_type, BlockType::BlackBox(_)) {
        usize::MAX
    } else {
        1
    };
    let count_unmatched_pins = |goals: &[MatchGoal]| {
        let is_unmatched =
            |[before, after]: &[BitLiteral; 2]| joint.get_class(*before) != joint.get_class(*after);
        goals
            .iter()
            .filter(|goal| goal.iter().any(is_unmatched))
            .count()
    };

    let pin_count = after_block.get_input_signals().len();
    let best_goals = list_pin_permutations(after_block.block_type, pin_count, false)
        .into_iter()
        .map(|permutation| pair_input_pins(before_block, after_block, &permutation))
        .min_by_key(|goals| count_unmatched_pins(goals))?;
    if count_unmatched_pins(&best_goals) > max_unmatched_pins {
        return None;
    }
    Some(([before_block.id, after_block.id], best_goals))
}

/// Returns one goal for each input pin of `before_block`. `permutation` has the corresponding pin of `after_block`, and
/// whether that pin is inverted.
fn pair_input_pins(
    before_block: Block,
    after_block: Block,
    permutation: &[(usize, bool)],
) -> Vec<MatchGoal> {
    let after_signals = after_block.get_input_signals();
    let pair_bits = |(before_bits, &(pin, inverted)): (&[Bit], &(usize, bool))| {
        before_bits
            .iter()
            .zip(after_signals[pin])
            .map(|(before, after)| {
                [
                    BitLiteral::from(*before),
                    BitLiteral::from(*after) ^ inverted,
                ]
            })
            .collect()
    };
    before_block
        .get_input_signals()
        .into_iter()
        .zip(permutation)
        .map(pair_bits)
        .collect()
}

/// Pairs each leaf of `region` that a block drives with an equivalent literal of the other side: a leaf of that side if
/// there is one, and otherwise the representative of its class.
fn pair_leaves(joint: &JointCircuit, region: &ResidueRegion) -> MatchGoal {
    let leaves = [0, 1].map(|side| region.find_leaves(joint, side));
    let mut goal = MatchGoal::new();
    for (side, side_leaves) in leaves.iter().enumerate() {
        for &leaf in side_leaves {
            if joint.circuit.get_driver(leaf).is_none() {
                continue;
            }
            let class = joint.get_class(leaf);
            let counterpart = leaves[1 - side]
                .iter()
                .find(|other| joint.get_class(**other).node() == class.node())
                .map(|other| BitLiteral::from(*other) ^ (joint.get_class(*other) != class))
                .or_else(|| joint.find_counterpart(leaf, 1 - side));
            if let Some(counterpart) = counterpart {
                let mut pair = [counterpart; 2];
                pair[side] = leaf.into();
                goal.push(pair);
            }
        }
    }
    goal.sort();
    goal
}

/// Expands `region` by one level, at the first non-empty set of: the leaves that are computed from other leaves; in a
/// large region, the leaves that only one side reads; all leaves.
fn expand_leaves(joint: &JointCircuit, region: &mut ResidueRegion) {
    let leaves = [0, 1].map(|side| region.find_leaves(joint, side));
    let leaf_classes: [FxHashSet<_>; 2] = leaves.each_ref().map(|side_leaves| {
        side_leaves
            .iter()
            .map(|leaf| joint.get_class(*leaf).node())
            .collect()
    });
    let is_leaf = |bit: &Bit, side: usize| {
        bit.as_constant().is_some() || leaf_classes[side].contains(&joint.get_class(*bit).node())
    };
    let expandable = (0..2).flat_map(|side| {
        leaves[side]
            .iter()
            .filter_map(move |leaf| Some((*leaf, joint.circuit.get_driver(*leaf)?, side)))
    });

    let mut selected = expandable
        .clone()
        .filter(|(_, driver, _)| {
            driver
                .inputs
                .iter()
                .all(|input| is_leaf(input, 0) || is_leaf(input, 1))
        })
        .collect_vec();
    if selected.is_empty() && region.block_count() > SMALL_REGION_SIZE {
        selected = expandable
            .clone()
            .filter(|(leaf, _, side)| !is_leaf(leaf, 1 - side))
            .collect();
    }
    if selected.is_empty() {
        selected = expandable.collect();
    }

    for (leaf, _, side) in selected {
        region.add_fanin_cones(joint, side, [leaf]);
    }
}

/// Returns the part of `region` that remains if the outputs of `block` that are common to both sides become leaves.
fn cut_region_at(joint: &JointCircuit, region: &ResidueRegion, block: Block) -> ResidueRegion {
    let cut_classes: FxHashSet<_> = block
        .iter_outputs()
        .filter(|bit| joint.is_common(*bit))
        .map(|bit| joint.get_class(bit).node())
        .collect();
    let mut remainder = ResidueRegion {
        roots: region.roots.clone(),
        blocks: Default::default(),
    };
    for side in 0..2 {
        let roots = region.roots.iter().flatten().map(|pair| pair[side].bit);
        joint.circuit.traverse_fanin_cone(
            roots,
            |bit| cut_classes.contains(&joint.get_class(bit).node()),
            |block| region.blocks[side].contains(&block) && remainder.blocks[side].insert(block),
        );
    }
    remainder
}

/// Merges the `regions` that share a block on either side, transitively.
fn merge_overlapping_regions(regions: Vec<ResidueRegion>) -> Vec<ResidueRegion> {
    let mut disjoint_regions: Vec<ResidueRegion> = Vec::new();
    for region in regions {
        let overlaps_region = |other: &mut ResidueRegion| {
            (0..2).any(|side| !other.blocks[side].is_disjoint(&region.blocks[side]))
        };
        let mut group = disjoint_regions
            .extract_if(.., overlaps_region)
            .collect_vec();
        group.push(region);

        let mut merged = group.remove(0);
        for other in group {
            merged.merge_from(other);
        }
        disjoint_regions.push(merged);
    }
    disjoint_regions
}
