//! DAG-aware rewriting (Mishchenko, Chatterjee and Brayton, 2006) with the structures of the
//! grammar's rules. This is Hall's optimization at gate level: recognize the function of a cut,
//! then implement that function by another rule.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::editor::AigEditor;
use super::params::PassParams;
use crate::aig::{Aig, Cut, CutEnumerator, Lit, Node};
use crate::rules::{AigStructure, FunctionIndex, Grammar};
use crate::verify::GatePass;

/// The cuts kept per node; merging is quadratic in this number.
const MAX_CUTS: usize = 10;
/// A node with at least this many fanouts is treated as a control signal of a word.
const MIN_CONTROL_FANOUT: u32 = 8;
/// A gate on two control signals counts as free once this many roots have requested it, because
/// the bits of a word will share it.
const MIN_SHARING_REQUESTS: u32 = 4;

struct CutReplacement<'a> {
    structure: &'a AigStructure,
    inputs: [Lit; FunctionIndex::MAX_INPUTS],
    inverted: bool,
    cut: Cut,
    /// The gates saved and the levels saved, compared lexicographically.
    gain: (i32, i32),
}

/// Replaces the cones of small cuts with cheaper rule structures. Outputs keep their functions.
pub(super) fn rewrite_cuts(
    aig: &Aig,
    grammar: &Grammar,
    function_index: &FunctionIndex,
    params: &PassParams,
) -> GatePass {
    let mut editor = AigEditor::new(aig);
    let mut cut_enumerator = CutEnumerator::new(FunctionIndex::MAX_INPUTS, aig.node_count());
    let mut sharing_requests = SharingRequests::default();
    for (node, _) in aig.iter_gates() {
        // If an earlier rewrite made `node` a fanin of a visited gate, its cuts are already cached
        // and other cuts depend on its current structure.
        if !editor.rehash_gate(node) || cut_enumerator.is_enumerated(node) {
            continue;
        }

        let mut best: Option<CutReplacement> = None;
        let cuts =
            cut_enumerator.enumerate_on_demand(node, MAX_CUTS, |gate| editor.get_fanins(gate));
        for cut in cuts {
            let leaf_lits = std::array::from_fn(|index| {
                cut.leaves()
                    .get(index)
                    .map_or(Lit::FALSE, |leaf| leaf.to_lit())
            });
            let Some((structures, inputs, inverted)) =
                function_index.find_structures(cut.truth_table, leaf_lits)
            else {
                continue;
            };
            if !cut.leaves().iter().all(|leaf| editor.is_current(*leaf)) {
                continue;
            }

            editor.with_dereferenced_mffc(node, cut.leaves(), |editor, mffc_size| {
                let mffc_size = mffc_size as i32;
                for structure in structures {
                    let min_gain = best.as_ref().map_or(params.min_gain, |best| best.gain.0);
                    let Some(cost) =
                        evaluate_structure(editor, node, structure, inputs, mffc_size - min_gain)
                    else {
                        continue;
                    };

                    // Request the control gates only if sharing them would give a positive gain.
                    let mut gate_gain = mffc_size - cost.added_gate_count;
                    if gate_gain + cost.control_gates.len() as i32 > 0 {
                        for fanins in &cost.control_gates {
                            if sharing_requests.record_request(*fanins, node)
                                >= MIN_SHARING_REQUESTS
                            {
                                gate_gain += 1;
                            }
                        }
                    }
                    let level_gain = editor.get_level(node.to_lit()) as i32 - cost.level as i32;
                    let gain = (gate_gain, level_gain);
                    if gate_gain >= min_gain
                        && (level_gain >= 0 || !params.preserve_depth)
                        && best.as_ref().is_none_or(|best| gain > best.gain)
                    {
                        best = Some(CutReplacement {
                            structure,
                            inputs,
                            inverted,
                            cut: *cut,
                            gain,
                        });
                    }
                }
            });
        }

        if let Some(best) = best {
            let mut node_map: SmallVec<[Lit; 20]> =
                std::iter::once(Lit::FALSE).chain(best.inputs).collect();
            for [a, b] in &best.structure.gates {
                let gate = editor.create_and(a.map_through(&node_map), b.map_through(&node_map));
                node_map.push(gate);
            }
            let replacement = best.structure.output.map_through(&node_map) ^ best.inverted;
            let rule_name = &grammar.get_rule(best.structure.rule).name;
            editor.substitute_node(node, replacement, rule_name, best.cut.leaves());
        }
    }
    editor.into_pass()
}

/// For the fanins of each requested control gate, the last requesting root and the root count.
#[derive(Default)]
struct SharingRequests(FxHashMap<[Lit; 2], (Node, u32)>);

impl SharingRequests {
    /// Records that `root` needs the AND of `fanins`. Returns how many roots have requested it.
    #[inline]
    fn record_request(&mut self, fanins: [Lit; 2], root: Node) -> u32 {
        let (last_root, root_count) = self.0.entry(fanins).or_insert((root, 1));
        if *last_root != root {
            *last_root = root;
            *root_count += 1;
        }
        *root_count
    }
}

struct StructureCost {
    added_gate_count: i32,
    level: u32,
    /// The fanins of the added gates that have two control signals as fanins.
    control_gates: SmallVec<[[Lit; 2]; 2]>,
}

/// Computes the cost of instantiating `structure` on `inputs`, reusing referenced gates. Returns
/// `None` if it adds more than `max_added_gates` gates besides control gates, or contains `root`.
#[inline]
fn evaluate_structure(
    editor: &AigEditor,
    root: Node,
    structure: &AigStructure,
    inputs: [Lit; FunctionIndex::MAX_INPUTS],
    max_added_gates: i32,
) -> Option<StructureCost> {
    // For each node of the structure, its existing literal, if any, and its level.
    let mut node_map: SmallVec<[(Option<Lit>, u32); 20]> = SmallVec::new();
    node_map.push((Some(Lit::FALSE), 0));
    node_map.extend(inputs.map(|input| (Some(input), editor.get_level(input))));

    let is_control = |lit: Lit| editor.get_fanout_count(lit.node()) >= MIN_CONTROL_FANOUT;
    let mut added_gate_count = 0;
    let mut control_gates = SmallVec::new();
    for [a, b] in &structure.gates {
        let (mapped_a, level_a) = node_map[a.node().index()];
        let (mapped_b, level_b) = node_map[b.node().index()];
        let fanins = mapped_a
            .zip(mapped_b)
            .map(|(x, y)| [x ^ a.is_inverted(), y ^ b.is_inverted()]);
        let existing = fanins.and_then(|[x, y]| editor.find_and(x, y));
        if existing.is_none_or(|lit| editor.get_fanout_count(lit.node()) == 0 && !lit.is_constant())
        {
            added_gate_count += 1;
            if let Some([x, y]) = fanins
                && is_control(x)
                && is_control(y)
            {
                control_gates.push([x.min(y), x.max(y)]);
            }
        }
        if added_gate_count - control_gates.len() as i32 > max_added_gates
            || existing.is_some_and(|lit| lit.node() == root)
        {
            return None;
        }
        node_map.push((existing, 1 + level_a.max(level_b)));
    }

    let (_, level) = node_map[structure.output.node().index()];
    Some(StructureCost {
        added_gate_count,
        level,
        control_gates,
    })
}
