//! Matches the cached netlist pairs against an AIG, by structure and by pin name, and turns each
//! match into a replacement step.

use std::cell::LazyCell;
use std::cmp::Reverse;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cones::CanonicalCones;
use super::eco_patch::compute_eco_patch;
use super::hinted_aig::HintedAig;
use super::pin_names::{list_input_names, list_output_names};
use super::serialization::parse_aig;
use super::subgraph_match::FanoutView;
use crate::aig::{Aig, Lit, Node};
use crate::base::{JobControl, Name};
use crate::ebl::{Macrorule, NetlistPair};
use crate::ir::{BitLevelCircuit, Circuit};
use crate::rules::Grammar;
use crate::verify::{Derivation, GatePass, GateStep, Stage};

/// The fraction of the original gates that a match by pin name must find. A few small output cones
/// may match by coincidence, but not this many gates.
const MIN_MATCHED_RATIO: f64 = 0.25;
/// Logic between identically named pins is patched only if its gate count differs from that of the
/// cached original by less than this fraction; otherwise it is unlikely to be a revision of it.
const MAX_GROWTH: f64 = 0.1;
/// Replaces [`MAX_GROWTH`] if at least [`MIN_MATCHED_RATIO`] of the original gates match.
const MAX_GROWTH_IF_MATCHED: f64 = 1.0;

/// Replacement steps from the cache. They are untrusted until the derivation checker verifies them.
#[derive(Default)]
pub struct CacheLookupResult {
    pub pass: GatePass,
    /// Mapping hints as in `HintedAig::cell_outputs`, as literals of the gates of `pass`.
    pub cell_outputs: Vec<Lit>,
    /// Whether ECO patching ran for any entry.
    pub has_patches: bool,
}

struct NetlistCacheEntry<'a> {
    name: &'a Name,
    original: HintedAig,
    optimized: HintedAig,
}

/// The part of an entry's original AIG that structural hashing finds in the subject AIG.
struct PartialMatch {
    /// The subject literal of each output whose whole cone matches.
    outputs: Vec<Option<Lit>>,
    /// The fraction of the original gates that match.
    matched_ratio: f64,
}

/// The state of one lookup. In its methods, `inputs` has the literal in the subject `aig` of each
/// input of a cache entry, or `None` if the input has no counterpart.
struct NetlistCacheLookup<'a> {
    aig: &'a Aig,
    control: &'a JobControl,
    result: CacheLookupResult,
    replaced_nodes: FxHashSet<Node>,
}

/// Returns the steps that replace logic of `bit_level` with the optimized netlists in `macrorules`.
pub fn find_cached_netlists(
    circuit: &Circuit,
    bit_level: &BitLevelCircuit,
    macrorules: &[&Macrorule],
    control: &JobControl,
) -> CacheLookupResult {
    let aig = &bit_level.aig;
    let mut lookup = NetlistCacheLookup {
        aig,
        control,
        result: CacheLookupResult::default(),
        replaced_nodes: FxHashSet::default(),
    };
    let subject = LazyCell::new(|| FanoutView::new(aig));
    let inputs_by_name = LazyCell::new(|| -> FxHashMap<Name, Lit> {
        let lits = aig.inputs().iter().map(|input| input.to_lit());
        list_input_names(circuit, bit_level)
            .into_iter()
            .zip(lits)
            .collect()
    });
    let outputs_by_name = LazyCell::new(|| -> FxHashMap<Name, Lit> {
        let lits = aig.outputs.iter().copied();
        list_output_names(circuit, bit_level)
            .into_iter()
            .zip(lits)
            .collect()
    });

    // Newest entries first, because a revised design is most similar to its latest version.
    for macrorule in macrorules.iter().rev() {
        let Some(netlists) = &macrorule.netlists else {
            continue;
        };
        let Some(entry) = NetlistCacheEntry::from_netlists(&macrorule.name, netlists) else {
            continue;
        };

        for inputs in subject.find_embeddings(&entry.original.aig) {
            let partial_match = lookup.match_structure(&entry.original.aig, &inputs);
            lookup.apply_exact_match(&entry, &inputs, &partial_match);
        }

        let inputs = resolve_names(&netlists.inputs, &inputs_by_name);
        let outputs = resolve_names(&netlists.outputs, &outputs_by_name);
        let partial_match = lookup.match_structure(&entry.original.aig, &inputs);
        let is_patched = lookup.try_apply_with_patches(&entry, &inputs, &outputs, &partial_match);
        if !is_patched && partial_match.matched_ratio >= MIN_MATCHED_RATIO {
            lookup.apply_exact_match(&entry, &inputs, &partial_match);
        }
    }

    // In reverse topological order, the cone and leaves of each step are still unmodified.
    let mut result = lookup.result;
    result
        .pass
        .steps
        .sort_by_key(|step| Reverse(step.iter_replacements().map(|(node, _)| node).max()));
    result
}

fn resolve_names(names: &[Name], lits_by_name: &FxHashMap<Name, Lit>) -> Vec<Option<Lit>> {
    names
        .iter()
        .map(|name| lits_by_name.get(name).copied())
        .collect()
}

/// Returns the names of the cached netlists that `derivation` applied. They can occur only in its
/// first gate pass that does more than reorder gates.
pub(crate) fn list_used_netlists(derivation: &Derivation, grammar: &Grammar) -> Vec<Name> {
    let first_pass = derivation.stages.iter().find_map(|stage| match stage {
        Stage::Gates(pass) if !pass.is_reorder_only() => Some(pass),
        _ => None,
    });
    grammar
        .macrorule_store()
        .iter()
        .map(|entry| &entry.macrorule)
        .filter(|macrorule| macrorule.netlists.is_some())
        .map(|macrorule| &macrorule.name)
        .filter(|name| first_pass.is_some_and(|pass| pass.rules.contains(name)))
        .cloned()
        .collect()
}

impl<'a> NetlistCacheEntry<'a> {
    /// Parses both AIGs. Returns `None` if one is malformed or their output counts differ.
    fn from_netlists(name: &'a Name, netlists: &NetlistPair) -> Option<Self> {
        let input_count = netlists.inputs.len();
        let original = parse_aig(&netlists.before, "", input_count)?;
        let optimized = parse_aig(&netlists.after, &netlists.mapped_literals, input_count)?;
        if original.aig.outputs.len() != optimized.aig.outputs.len() {
            return None;
        }
        Some(Self {
            name,
            original,
            optimized,
        })
    }
}

impl NetlistCacheLookup<'_> {
    /// Looks up each gate of `original`, over `inputs`, in the subject's structural hash table.
    fn match_structure(&self, original: &Aig, inputs: &[Option<Lit>]) -> PartialMatch {
        let map_lit = |lit: Lit, node_map: &[Option<Lit>]| {
            Some(node_map[lit.node().index()]? ^ lit.is_inverted())
        };
        let mut node_map = [&[Some(Lit::FALSE)], inputs].concat();
        for (_, [a, b]) in original.iter_gates() {
            let fanins = map_lit(a, &node_map).zip(map_lit(b, &node_map));
            node_map.push(fanins.and_then(|(a, b)| self.aig.find_and(a, b)));
        }

        let matched_gate_count = node_map[1 + inputs.len()..].iter().flatten().count();
        PartialMatch {
            outputs: original
                .outputs
                .iter()
                .map(|output| map_lit(*output, &node_map))
                .collect(),
            matched_ratio: matched_gate_count as f64 / original.gate_count() as f64,
        }
    }

    /// Replaces the outputs in `partial_match` with their optimized cones from `entry`.
    fn apply_exact_match(
        &mut self,
        entry: &NetlistCacheEntry,
        inputs: &[Option<Lit>],
        partial_match: &PartialMatch,
    ) {
        let inputs = inputs
            .iter()
            .map(|input| input.unwrap_or(Lit::FALSE))
            .collect_vec();
        self.add_replacement_step(
            entry.name,
            &entry.optimized,
            &inputs,
            &partial_match.outputs,
        );
    }

    /// Replaces `outputs`, the subject literals with the output names of `entry`, with the patched
    /// optimized AIG. Returns `false` if they all match exactly, if fewer than half are available,
    /// or if the size of their cones rules out a revision of the entry.
    fn try_apply_with_patches(
        &mut self,
        entry: &NetlistCacheEntry,
        inputs: &[Option<Lit>],
        outputs: &[Option<Lit>],
        partial_match: &PartialMatch,
    ) -> bool {
        let is_available = |index: &usize| {
            let output = outputs.get(*index).copied().flatten();
            output.is_some_and(|lit| !self.replaced_nodes.contains(&lit.node()))
        };
        let output_count = partial_match.outputs.len();
        let output_indices = (0..output_count).filter(is_available).collect_vec();
        let is_exact_match = output_indices
            .iter()
            .all(|index| partial_match.outputs[*index] == outputs[*index]);
        if is_exact_match || 2 * output_indices.len() < output_count {
            return false;
        }

        let target_outputs = output_indices
            .iter()
            .filter_map(|index| outputs[*index])
            .collect_vec();
        let mut leaves: IndexSet<Node> =
            inputs.iter().flatten().map(|input| input.node()).collect();
        let target = CanonicalCones::from_outputs(self.aig, target_outputs.clone(), &mut leaves)
            .to_aig(&leaves);
        let growth = target.gate_count() as f64 / entry.original.aig.gate_count() as f64 - 1.0;
        let max_growth = if partial_match.matched_ratio < MIN_MATCHED_RATIO {
            MAX_GROWTH
        } else {
            MAX_GROWTH_IF_MATCHED
        };
        if growth.abs() >= max_growth {
            return false;
        }

        // Express both cached AIGs over the inputs of the target; missing inputs are tied to 0.
        let find_target_input = |input: Lit| {
            let leaf_index = leaves.get_index_of(&input.node())?;
            Some(target.inputs()[leaf_index].to_lit())
        };
        let input_map = inputs
            .iter()
            .map(|input| input.and_then(find_target_input).unwrap_or(Lit::FALSE))
            .collect_vec();
        let [original, optimized] = [&entry.original, &entry.optimized].map(|netlist| {
            netlist
                .with_outputs(&output_indices)
                .remap_inputs(&input_map, leaves.len())
        });
        let (patched, is_equivalent) =
            compute_eco_patch(&original.aig, optimized, &target, self.control);

        let replaced_outputs = target_outputs
            .into_iter()
            .zip(is_equivalent)
            .map(|(output, is_equivalent)| is_equivalent.then_some(output))
            .collect_vec();
        let leaf_lits = leaves.iter().map(|leaf| leaf.to_lit()).collect_vec();
        self.add_replacement_step(entry.name, &patched, &leaf_lits, &replaced_outputs);
        self.result.has_patches = true;
        true
    }

    /// Adds one step that instantiates `netlist` on `inputs` and substitutes each of its outputs
    /// for the corresponding literal in `old_outputs`. Skips literals that are `None`, are not
    /// gates, or are already replaced.
    fn add_replacement_step(
        &mut self,
        rule_name: &Name,
        netlist: &HintedAig,
        inputs: &[Lit],
        old_outputs: &[Option<Lit>],
    ) {
        let is_replaceable = |lit: &Lit| {
            self.aig.get_fanins(lit.node()).is_some() && !self.replaced_nodes.contains(&lit.node())
        };
        let (output_indices, old_outputs): (Vec<usize>, Vec<Lit>) = old_outputs
            .iter()
            .enumerate()
            .filter_map(|(index, old)| Some((index, old.filter(is_replaceable)?)))
            .unique_by(|(_, old)| old.node())
            .unzip();
        if old_outputs.is_empty() {
            return;
        }

        let netlist = netlist.with_outputs(&output_indices);
        let pass = &mut self.result.pass;
        let mut node_map = Vec::new();
        netlist.aig.copy_with(inputs, &mut node_map, |fanins| {
            pass.gates.push(fanins);
            Node((self.aig.node_count() + pass.gates.len() - 1) as u32).to_lit()
        });
        let cell_outputs = netlist
            .cell_outputs
            .iter()
            .map(|lit| lit.map_through(&node_map));
        self.result.cell_outputs.extend(cell_outputs);
        self.replaced_nodes
            .extend(old_outputs.iter().map(|old| old.node()));

        let mut extra_replacements = old_outputs
            .iter()
            .zip(&netlist.aig.outputs)
            .map(|(old, new)| (old.node(), new.map_through(&node_map) ^ old.is_inverted()))
            .collect_vec();
        let (node, replacement) = extra_replacements.remove(0);
        let leaves = inputs
            .iter()
            .filter(|input| !input.is_constant())
            .map(|input| input.node())
            .unique()
            .collect();
        let rule = pass.intern_rule(rule_name);
        pass.steps.push(GateStep {
            rule,
            node,
            replacement,
            leaves,
            extra_replacements,
        });
    }
}
