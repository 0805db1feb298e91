//! SOP balancing (Mishchenko, Brayton, Jang and Kravets, "Delay optimization using SOP balancing",
//! 2011). Reduces depth by rebuilding each critical gate as a sum of products over a cut, with the
//! latest-arriving leaves nearest the output.

use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::aig::truth_table::{Cube, MAX_VARIABLES, compute_isop};
use crate::aig::{Aig, Cut, Lit, Node, enumerate_cuts};
use crate::verify::{GatePass, GateStep};

/// The priority cuts kept per node; merging is quadratic in this number.
const MAX_CUTS: usize = 8;
/// A sum of more cubes would cost too much area.
const MAX_CUBES: usize = 8;
/// Tree inputs more than this many levels below the latest input are rounded up to that distance,
/// so that the Kraft sum fits in a `u64`.
const MAX_LEVEL_SPAN: u32 = 32;
/// The required level of a node that the balanced AIG does not use.
const UNUSED_LEVEL: u32 = u32::MAX;

/// An implementation of a gate as a balanced sum of products over `cut`.
#[derive(Clone)]
struct SopCandidate {
    cut: Cut,
    /// The cubes of the gate's function, or of its complement if `inverted`.
    cubes: Rc<[Cube]>,
    inverted: bool,
    level: u32,
    /// The gate count of the sum of products plus the area flows of the leaves.
    area_flow: f32,
}

struct SopCandidates {
    /// The candidates of each node, lowest level first.
    candidates_by_node: Vec<Vec<SopCandidate>>,
    /// The lowest achievable level of each node.
    levels: Vec<u32>,
    area_flows: Vec<f32>,
    /// The irredundant sums of products of a truth table and of its complement.
    sop_cache: FxHashMap<u64, [Rc<[Cube]>; 2]>,
}

/// Returns the steps that minimize the depth of `aig`. Gates with enough slack are unchanged.
pub(super) fn balance_sop(aig: &Aig) -> GatePass {
    let candidates = SopCandidates::from_aig(aig);
    let depth = aig
        .outputs
        .iter()
        .map(|output| candidates.levels[output.node().index()])
        .max()
        .unwrap_or(0);
    let mut required_levels = vec![UNUSED_LEVEL; aig.node_count()];
    for output in &aig.outputs {
        required_levels[output.node().index()] = depth;
    }

    // In reverse topological order, the cone of each step is still unmodified when it is applied.
    let mut pass = GatePass {
        rules: vec!["late-inputs-last".into()],
        ..GatePass::default()
    };
    for (node, fanins) in aig.iter_gates().rev() {
        let required_level = required_levels[node.index()];
        if required_level == UNUSED_LEVEL {
            continue;
        }
        let mut tighten_required_level = |lit: Lit, level: u32| {
            let index = lit.node().index();
            required_levels[index] = required_levels[index].min(level);
        };
        if fanins
            .iter()
            .all(|fanin| candidates.levels[fanin.node().index()] < required_level)
        {
            for fanin in fanins {
                tighten_required_level(fanin, required_level - 1);
            }
            continue;
        }

        let candidate = candidates.candidates_by_node[node.index()]
            .iter()
            .filter(|candidate| candidate.level <= required_level)
            .min_by(|a, b| a.area_flow.total_cmp(&b.area_flow))
            .expect("the lowest-level candidate meets the required level");
        let first_new_index = aig.node_count() + pass.gates.len();
        let replacement = candidate.build_gates(&candidates.levels, |fanins| {
            pass.gates.push(fanins);
            Node((aig.node_count() + pass.gates.len() - 1) as u32).to_lit()
        });

        // Propagate the required level through the new gates to the leaves.
        let mut stack = vec![(replacement, required_level)];
        while let Some((lit, level)) = stack.pop() {
            if lit.node().index() >= first_new_index {
                let fanins = pass.gates[lit.node().index() - aig.node_count()];
                stack.extend(fanins.map(|fanin| (fanin, level - 1)));
            } else {
                tighten_required_level(lit, level);
            }
        }
        pass.steps.push(GateStep {
            rule: 0,
            node,
            replacement,
            leaves: candidate.cut.leaves().into(),
            extra_replacements: Vec::new(),
        });
    }
    pass
}

impl SopCandidates {
    /// Enumerates priority cuts in topological order, ranked by level, leaf count and area flow.
    fn from_aig(aig: &Aig) -> Self {
        let node_count = aig.node_count();
        let fanout_counts = aig.count_fanouts();
        let mut result = Self {
            candidates_by_node: vec![Vec::new(); node_count],
            levels: vec![0; node_count],
            area_flows: vec![0.0; node_count],
            sop_cache: FxHashMap::default(),
        };
        enumerate_cuts(aig, &fanout_counts, MAX_VARIABLES, |node, [a, b], cuts| {
            let mut candidates: Vec<SopCandidate> = cuts
                .iter()
                .filter_map(|cut| result.evaluate_cut(cut))
                .collect();
            candidates.sort_by(|left, right| {
                (left.level, left.cut.leaves().len())
                    .cmp(&(right.level, right.cut.leaves().len()))
                    .then(left.area_flow.total_cmp(&right.area_flow))
            });
            candidates.truncate(MAX_CUTS);
            candidates.shrink_to_fit();
            cuts.clear();
            cuts.extend(candidates.iter().map(|candidate| candidate.cut));

            let unchanged_level =
                1 + result.levels[a.node().index()].max(result.levels[b.node().index()]);
            let (level, area_flow) = match candidates.first() {
                Some(best) => (best.level.min(unchanged_level), best.area_flow),
                None => (unchanged_level, 1.0),
            };
            result.levels[node.index()] = level;
            result.area_flows[node.index()] = area_flow / fanout_counts[node.index()].max(1) as f32;
            result.candidates_by_node[node.index()] = candidates;
        });
        result
    }

    /// Returns the better polarity of `cut` by level and then literal count, or `None` if both
    /// polarities have more than [`MAX_CUBES`] cubes.
    fn evaluate_cut(&mut self, cut: &Cut) -> Option<SopCandidate> {
        let sops = self.sop_cache.entry(cut.truth_table).or_insert_with(|| {
            [
                compute_isop(cut.truth_table).into(),
                compute_isop(!cut.truth_table).into(),
            ]
        });
        let leaf_area_flow: f32 = cut
            .leaves()
            .iter()
            .map(|leaf| self.area_flows[leaf.index()])
            .sum();
        let leaf_levels: SmallVec<[u32; 6]> = cut
            .leaves()
            .iter()
            .map(|leaf| self.levels[leaf.index()])
            .collect();
        let compute_cube_level = |cube: &Cube| {
            let support = cube.positive | cube.negative;
            let literal_levels = leaf_levels
                .iter()
                .enumerate()
                .filter(move |(variable, _)| support >> variable & 1 == 1)
                .map(|(_, level)| *level);
            compute_tree_level(literal_levels)
        };

        let (level, literal_count, cubes, inverted) = sops
            .iter()
            .zip([false, true])
            .filter(|(cubes, _)| cubes.len() <= MAX_CUBES)
            .map(|(cubes, inverted)| {
                let cube_levels: SmallVec<[u32; MAX_CUBES]> =
                    cubes.iter().map(compute_cube_level).collect();
                let level = compute_tree_level(cube_levels.iter().copied());
                let literal_count: u32 = cubes.iter().map(|cube| cube.literal_count()).sum();
                (level, literal_count, cubes, inverted)
            })
            .min_by_key(|&(level, literal_count, ..)| (level, literal_count))?;
        Some(SopCandidate {
            cut: *cut,
            cubes: cubes.clone(),
            inverted,
            level,
            area_flow: leaf_area_flow + literal_count.saturating_sub(1) as f32,
        })
    }
}

/// Returns the minimum output level of a binary tree over inputs at `levels`. By Kraft's inequality
/// it is `ceil(log2(sum(2^level)))`.
fn compute_tree_level(levels: impl Iterator<Item = u32> + Clone) -> u32 {
    let base_level = levels
        .clone()
        .max()
        .unwrap_or(0)
        .saturating_sub(MAX_LEVEL_SPAN);
    let kraft_sum: u64 = levels
        .map(|level| 1 << level.saturating_sub(base_level))
        .sum();
    base_level + kraft_sum.next_power_of_two().ilog2()
}

impl SopCandidate {
    /// Builds the sum of products with `create_and`, given the level of each node in `levels`.
    fn build_gates(&self, levels: &[u32], mut create_and: impl FnMut([Lit; 2]) -> Lit) -> Lit {
        // Combines the two earliest (level, literal) pairs until one remains, as in Huffman coding.
        let mut build_and_tree = |mut inputs: SmallVec<[(u32, Lit); 8]>| loop {
            inputs.sort_by_key(|input| Reverse(*input));
            let Some(earliest) = inputs.pop() else {
                break (0, Lit::TRUE);
            };
            let Some((level, lit)) = inputs.pop() else {
                break earliest;
            };
            inputs.push((level + 1, create_and([earliest.1, lit])));
        };

        let leaves: SmallVec<[Lit; 6]> =
            self.cut.leaves().iter().map(|leaf| leaf.to_lit()).collect();
        let mut inverted_products = SmallVec::new();
        for cube in self.cubes.iter() {
            let factors = cube
                .iter_lits(&leaves)
                .map(|lit| (levels[lit.node().index()], lit))
                .collect();
            let (level, product) = build_and_tree(factors);
            inverted_products.push((level, !product));
        }
        let (_, inverted_sum) = build_and_tree(inverted_products);
        !inverted_sum ^ self.inverted
    }
}
