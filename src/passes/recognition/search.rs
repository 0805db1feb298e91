//! The state that all recognizers share: the graph, its simulation signatures, the step budget and the candidate
//! blocks, with the checks that a claim must pass to become a candidate.

use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::adder_extraction::find_adder_claims;
use super::signature_table::SignatureTable;
use super::word_layout::WordLayout;
use crate::aig::{Aig, Lit, Node, ShapeFunction, ShapeGraph, Signature, traverse_preorder};
use crate::base::{JobControl, Name};
use crate::elaboration::{BlockCatalog, Definition};
use crate::expression::Value;
use crate::ir::{BitLevelCircuit, BlockType, Circuit};
use crate::rules::Grammar;
use crate::verify::{BlockClaim, ProofMethod, RecognitionGraph, Verified};

/// The fewest bits that count as a word. Narrower patterns often occur in random logic by coincidence.
pub(super) const MIN_WORD_WIDTH: usize = 3;

/// The step budget of each recognizer is a base amount plus an amount per graph node, so run time stays linear.
const THOROUGH_BASE_STEPS: usize = 6_000_000;
const THOROUGH_STEPS_PER_NODE: usize = 300;
const FAST_BASE_STEPS: usize = 300_000;
const FAST_STEPS_PER_NODE: usize = 25;

/// Block types that recognition can report in addition to those of the loaded grammar.
static ANALYSIS_BLOCK_TYPES: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    ron::from_str(include_str!("../../../libraries/analysis.ron")).expect("analysis.ron is valid")
});

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RecognitionEffort {
    /// Runs every recognizer, and proves each word-level candidate when it is added.
    Thorough,
    /// Uses a small step budget, and defers the proof of a candidate until it is selected.
    Fast,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum NodeCoverage {
    /// A gate that belongs to no word-level candidate yet.
    Uncovered,
    /// A gate inside a word-level candidate, or one without fanout.
    Internal,
    /// An input of the graph, or an output of a word-level candidate.
    Source,
}

/// The input words of a block whose function does not depend on the order of bit positions, such as a multiplexer.
#[derive(Clone, Copy)]
pub(super) struct UnorderedWords {
    pub width: usize,
    /// The number of words. They are the first `word_count * width` inputs of the claim.
    pub word_count: usize,
}

/// A block that may replace some gates of the graph.
pub(crate) struct BlockCandidate {
    pub claim: BlockClaim,
    /// The gates between its input and output pins, sorted.
    pub gates: Vec<Node>,
    /// `None` until the claim is proved.
    pub(super) proof_method: Option<Verified<ProofMethod>>,
    /// The observation that suggested the block, for reports.
    pub(super) evidence: Name,
    pub(super) is_word_level: bool,
    /// Set while the order of its bit positions is still arbitrary.
    pub(super) unordered_words: Option<UnorderedWords>,
}

pub(crate) struct BlockRecognizer<'a> {
    pub graph: RecognitionGraph,
    /// The node count of `graph` before recognizers added gates for signals that the netlist lacks.
    pub original_node_count: usize,
    pub(super) signatures: SignatureTable,
    pub(super) word_layout: WordLayout,
    pub candidates: Vec<BlockCandidate>,
    /// Indexed by original node.
    pub(super) coverage: Vec<NodeCoverage>,
    pub grammar: &'a Grammar,
    catalog: Arc<BlockCatalog>,
    pub(super) control: &'a JobControl,
    pub(super) effort: RecognitionEffort,
    /// The remaining step budget of the current recognizer.
    pub(super) remaining_steps: usize,
    /// The number of candidates at the last scan for decision lists.
    pub(super) last_scan_candidate_count: Option<usize>,
    /// The fanout gates of node `n` are `fanouts[fanout_offsets[n]..fanout_offsets[n + 1]]`.
    fanouts: Vec<Node>,
    fanout_offsets: Vec<u32>,
    model_cache: FxHashMap<BlockType, Rc<BitLevelCircuit>>,
    /// Claims that passed simulation but could not be proved. Claims on the same nets are not attempted again.
    unproved_claims: Vec<BlockClaim>,
}

impl BlockCandidate {
    /// The number of gates and register bits. A block has more than any block that is nested in it.
    pub(super) fn element_count(&self) -> usize {
        self.gates.len() + self.claim.registers.len()
    }
}

/// Returns the fanout gates of all nodes in compressed sparse row form, and the offset of each node's row.
/// Dangling gates are omitted.
fn build_fanout_lists(shapes: &ShapeGraph) -> (Vec<Node>, Vec<u32>) {
    let aig = &shapes.aig;
    let iter_edges = || {
        aig.iter_gates()
            .filter(|(gate, _)| shapes.has_fanout(*gate))
            .flat_map(|(gate, fanins)| fanins.map(|fanin| (fanin.node(), gate)))
    };

    let mut offsets = vec![0_u32; aig.node_count() + 1];
    for (fanin, _) in iter_edges() {
        offsets[fanin.index()] += 1;
    }
    for index in 1..offsets.len() {
        offsets[index] += offsets[index - 1];
    }

    // Each row is filled backward, which moves its offset from its end to its start.
    let mut fanouts = vec![Node::CONSTANT; offsets[aig.node_count()] as usize];
    for (fanin, gate) in iter_edges() {
        offsets[fanin.index()] -= 1;
        fanouts[offsets[fanin.index()] as usize] = gate;
    }
    (fanouts, offsets)
}

impl<'a> BlockRecognizer<'a> {
    pub fn new(
        netlist: &Circuit,
        bit_level: &BitLevelCircuit,
        grammar: &'a Grammar,
        effort: RecognitionEffort,
        control: &'a JobControl,
    ) -> Self {
        let graph = RecognitionGraph::from_bit_level(bit_level);
        let aig = graph.get_aig();
        let shapes = &graph.shapes;
        let (fanouts, fanout_offsets) = build_fanout_lists(shapes);
        let get_initial_coverage = |node| match aig.get_fanins(node) {
            Some(_) if shapes.has_fanout(node) => NodeCoverage::Uncovered,
            Some(_) => NodeCoverage::Internal,
            None => NodeCoverage::Source,
        };

        Self {
            original_node_count: aig.node_count(),
            signatures: SignatureTable::from_shapes(shapes),
            word_layout: WordLayout::new(netlist, shapes),
            coverage: aig.iter_nodes().map(get_initial_coverage).collect(),
            candidates: Vec::new(),
            model_cache: FxHashMap::default(),
            catalog: grammar
                .catalog()
                .with_blocks(ANALYSIS_BLOCK_TYPES.iter().cloned()),
            unproved_claims: Vec::new(),
            remaining_steps: 0,
            last_scan_candidate_count: None,
            graph,
            grammar,
            control,
            effort,
            fanouts,
            fanout_offsets,
        }
    }

    pub fn get_aig(&self) -> &Aig {
        self.graph.get_aig()
    }

    pub(super) fn is_gate(&self, node: Node) -> bool {
        self.get_aig().get_fanins(node).is_some()
    }

    /// Returns the original gates that read `node`.
    pub(super) fn get_fanouts(&self, node: Node) -> &[Node] {
        match self.fanout_offsets.get(node.index()..node.index() + 2) {
            Some(bounds) => &self.fanouts[bounds[0] as usize..bounds[1] as usize],
            None => &[],
        }
    }

    /// Whether `node` drives an output of the graph: a port, a register or a black box.
    pub(super) fn is_graph_output(&self, node: Node) -> bool {
        let fanout_count = self.graph.shapes.fanout_counts.get(node.index());
        fanout_count.is_some_and(|count| *count as usize > self.get_fanouts(node).len())
    }

    pub(super) fn get_coverage(&self, node: Node) -> NodeCoverage {
        self.coverage
            .get(node.index())
            .copied()
            .unwrap_or(NodeCoverage::Internal)
    }

    pub(super) fn is_uncovered(&self, node: Node) -> bool {
        self.get_coverage(node) == NodeCoverage::Uncovered
    }

    /// Returns the fanins of `node` if it is an uncovered gate.
    pub(super) fn get_uncovered_fanins(&self, node: Node) -> Option<[Lit; 2]> {
        self.get_aig()
            .get_fanins(node)
            .filter(|_| self.is_uncovered(node))
    }

    pub(super) fn list_uncovered_gates(&self) -> Vec<(Node, [Lit; 2])> {
        self.get_aig()
            .iter_gates()
            .filter(|(node, _)| self.is_uncovered(*node))
            .collect()
    }

    /// Returns `[a, b]` if `lit` computes `a ^ b`.
    pub(super) fn get_xor_inputs(&self, lit: Lit) -> Option<[Lit; 2]> {
        let xor = self
            .graph
            .shapes
            .find_shape(lit.node(), ShapeFunction::Xor2)?;
        Some([xor.inputs[0], xor.inputs[1] ^ (xor.output != lit)])
    }

    /// Returns `[a, b, select]` if `lit` computes `select ? b : a`.
    pub(super) fn get_mux_inputs(&self, lit: Lit) -> Option<[Lit; 3]> {
        let mux = self
            .graph
            .shapes
            .find_shape(lit.node(), ShapeFunction::Mux)?;
        let [a, b, select] = mux.inputs;
        Some([a ^ lit.is_inverted(), b ^ lit.is_inverted(), select])
    }

    pub(super) fn reset_budget(&mut self) {
        let (base_steps, steps_per_node) = match self.effort {
            RecognitionEffort::Thorough => (THOROUGH_BASE_STEPS, THOROUGH_STEPS_PER_NODE),
            RecognitionEffort::Fast => (FAST_BASE_STEPS, FAST_STEPS_PER_NODE),
        };
        self.remaining_steps = base_steps + steps_per_node * self.original_node_count;
    }

    /// Subtracts `steps` from the budget, and returns whether any remains. Cancellation exhausts the budget.
    /// One step is about the time to simulate one gate, and callers pass their estimated cost in that unit.
    pub(super) fn consume_budget(&mut self, steps: usize) -> bool {
        self.remaining_steps = if self.control.should_stop() {
            0
        } else {
            self.remaining_steps.saturating_sub(steps)
        };
        self.remaining_steps > 0
    }

    /// Returns the conjunction of `lits`, adding gates to the graph if necessary.
    pub(super) fn create_and_all(&mut self, lits: &[Lit]) -> Lit {
        let conjunction = self.graph.shapes.aig.create_nary_and(lits);
        self.signatures.simulate_new_gates(&self.graph.shapes.aig);
        conjunction
    }

    /// Returns the bit-level reference model of `block_type`.
    pub fn get_model(&mut self, block_type: &BlockType) -> Rc<BitLevelCircuit> {
        self.model_cache
            .entry(block_type.clone())
            .or_insert_with(|| Rc::new(BlockClaim::build_model(block_type)))
            .clone()
    }

    /// Returns a claim, without outputs, for the block type `type_name` with one word on each input pin. Parameters
    /// that are not in `parameters` are inferred from the word widths. Returns `None` if the type cannot be resolved.
    pub(super) fn create_claim(
        &self,
        type_name: &str,
        input_words: &[&[Lit]],
        parameters: &[(&str, usize)],
    ) -> Option<BlockClaim> {
        let widths = input_words
            .iter()
            .map(|word| Some(word.len()))
            .collect_vec();
        let parameters = parameters
            .iter()
            .map(|(name, value)| (Name::new(name), Value::from(*value)))
            .collect_vec();
        let block_type = self
            .catalog
            .resolve_block_type(type_name, &parameters, &widths)
            .ok()?;
        Some(BlockClaim::new(block_type, input_words.concat(), []))
    }

    /// Simulates the model of `claim` on the signatures of its inputs. Returns the signatures of its outputs, followed
    /// by those of its registers' inputs.
    fn simulate_claim(&mut self, claim: &BlockClaim) -> Vec<Signature> {
        let model = self.get_model(&claim.block_type);
        self.consume_budget(2 * model.aig.node_count());
        let (inputs, _) = claim.collect_literals(&self.graph);
        self.signatures.simulate_outputs(&model.aig, &inputs)
    }

    /// Finds, for each output of `claim`, a literal with the expected signature. The nodes of `preferred_lits` come
    /// first, and each is assigned at most once; then outputs of the graph; then the earliest gate.
    pub(super) fn find_output_nets(
        &mut self,
        claim: &BlockClaim,
        preferred_lits: &[Lit],
    ) -> Vec<Option<Lit>> {
        let preferred_by_signature = preferred_lits
            .iter()
            .flat_map(|lit| [*lit, !*lit])
            .map(|lit| (self.signatures.get_signature(lit), lit))
            .into_group_map();
        let expected_signatures = self.simulate_claim(claim);

        let mut assigned_nodes = FxHashSet::default();
        let find_net = |signature: &Signature| {
            for &lit in preferred_by_signature.get(signature).into_iter().flatten() {
                if assigned_nodes.insert(lit.node()) {
                    return Some(lit);
                }
            }
            // A constant signature, whose key is 0, matches any gate that rarely toggles.
            if SignatureTable::compute_key(*signature) == 0 {
                return None;
            }
            self.signatures
                .find_literals(*signature)
                .filter(|lit| self.is_gate(lit.node()))
                .min_by_key(|lit| (!self.is_graph_output(lit.node()), *lit))
        };
        expected_signatures[..claim.outputs.len()]
            .iter()
            .map(find_net)
            .collect()
    }

    /// Like [`Self::try_add_candidate`], for a result of [`Self::create_claim`] with `outputs` on its first outputs.
    pub(super) fn try_add_with_outputs(
        &mut self,
        claim: Option<BlockClaim>,
        outputs: &[Lit],
        evidence: &str,
    ) -> Option<usize> {
        let BlockClaim {
            block_type, inputs, ..
        } = claim?;
        let claim = BlockClaim::new(block_type, inputs, outputs.iter().copied().map(Some));
        self.try_add_candidate(claim, evidence)
    }

    /// Adds `claim` as a word-level candidate and returns its index, if it agrees with simulation and creates no
    /// combinational loop. With [`RecognitionEffort::Thorough`], it must also be proved.
    pub(super) fn try_add_candidate(&mut self, claim: BlockClaim, evidence: &str) -> Option<usize> {
        let (inputs, outputs) = claim.collect_literals(&self.graph);
        let expected_signatures = self.simulate_claim(&claim);
        let passes_simulation =
            expected_signatures
                .into_iter()
                .zip(&outputs)
                .all(|(expected, output)| {
                    output.is_none_or(|lit| self.signatures.get_signature(lit) == expected)
                });
        if !passes_simulation {
            return None;
        }

        let outputs = outputs.into_iter().flatten().collect_vec();
        if claim.registers.is_empty() && self.has_combinational_loop(&inputs, &outputs) {
            return None;
        }

        let mut proof_method = None;
        if self.effort == RecognitionEffort::Thorough {
            let has_failed_before = self.unproved_claims.iter().any(|unproved| {
                unproved.inputs == claim.inputs && unproved.outputs == claim.outputs
            });
            if !has_failed_before {
                proof_method = self.prove_claim(&claim);
            }
            if proof_method.is_none() {
                self.unproved_claims.push(claim);
                return None;
            }
        }

        let gates = self.collect_internal_gates(&inputs, &outputs);
        self.mark_as_covered(&gates, &claim.outputs);
        self.candidates.push(BlockCandidate {
            claim,
            gates,
            proof_method,
            evidence: evidence.into(),
            is_word_level: true,
            unordered_words: None,
        });
        Some(self.candidates.len() - 1)
    }

    fn mark_as_covered(&mut self, gates: &[Node], outputs: &[Option<Lit>]) {
        for &gate in gates {
            if self.is_uncovered(gate) {
                self.coverage[gate.index()] = NodeCoverage::Internal;
            }
        }
        for output in outputs.iter().flatten() {
            if let Some(coverage) = self.coverage.get_mut(output.node().index()) {
                *coverage = NodeCoverage::Source;
            }
        }
    }

    /// Records that the first `word_count` input words of a candidate, of `width` bits each, have no bit order yet.
    pub(super) fn mark_unordered(
        &mut self,
        candidate_index: usize,
        width: usize,
        word_count: usize,
    ) {
        self.candidates[candidate_index].unordered_words =
            Some(UnorderedWords { width, word_count });
    }

    /// Adds a bit-level candidate without checking it. It does not affect coverage, and is proved only if selected.
    pub(super) fn add_bit_level_candidate(
        &mut self,
        block_type: &BlockType,
        inputs: &[Lit],
        outputs: &[Lit],
        evidence: &str,
    ) {
        let gates = self.collect_internal_gates(inputs, outputs);
        let claim = BlockClaim::new(
            block_type.clone(),
            inputs.into(),
            outputs.iter().copied().map(Some),
        );
        self.candidates.push(BlockCandidate {
            claim,
            gates,
            proof_method: None,
            evidence: evidence.into(),
            is_word_level: false,
            unordered_words: None,
        });
    }

    pub(super) fn prove_claim(&mut self, claim: &BlockClaim) -> Option<Verified<ProofMethod>> {
        let model = self.get_model(&claim.block_type);
        claim.prove_claim(&self.graph, &model, find_adder_claims, self.control)
    }

    /// Returns the gates in the transitive fanin of `roots`, stopping at nodes for which `is_included` is false.
    fn collect_fanin_cone(
        &self,
        roots: &[Lit],
        is_included: impl Fn(Node) -> bool,
    ) -> FxHashSet<Node> {
        let mut cone = FxHashSet::default();
        traverse_preorder(roots.iter().map(|root| root.node()), |node| {
            let fanins = self.get_aig().get_fanins(node)?;
            if !is_included(node) {
                return None;
            }
            cone.insert(node).then_some(fanins)
        });
        cone
    }

    /// Whether one of `outputs` is in the transitive fanin of `inputs`. Also true if no output is a gate.
    fn has_combinational_loop(&mut self, inputs: &[Lit], outputs: &[Lit]) -> bool {
        let mut output_gates = outputs
            .iter()
            .map(|output| output.node())
            .filter(|node| self.is_gate(*node));
        let Some(first_output) = output_gates.clone().min() else {
            return true;
        };

        let input_cone = self.collect_fanin_cone(inputs, |node| node >= first_output);
        let has_loop = output_gates.any(|gate| input_cone.contains(&gate));
        self.consume_budget(4 * input_cone.len());
        has_loop
    }

    /// Returns the original gates that lie on a path from `inputs` to `outputs`, sorted.
    pub(super) fn collect_internal_gates(&self, inputs: &[Lit], outputs: &[Lit]) -> Vec<Node> {
        let mut reached_nodes: FxHashSet<Node> = inputs
            .iter()
            .map(|input| input.node())
            .filter(|node| *node != Node::CONSTANT)
            .collect();
        let first_input = reached_nodes.iter().copied().min().unwrap_or_default();
        let output_cone = self.collect_fanin_cone(outputs, |node| {
            node > first_input && !reached_nodes.contains(&node)
        });

        // If optimization has merged logic across the block's boundary, `inputs` is not a cut of `outputs`, and
        // `output_cone` also contains gates that depend on no input.
        let mut gates = Vec::new();
        for gate in output_cone.into_iter().sorted_unstable() {
            let mut fanins = self.get_aig().get_fanins(gate).into_iter().flatten();
            if fanins.any(|fanin| reached_nodes.contains(&fanin.node())) {
                reached_nodes.insert(gate);
                if self.graph.shapes.has_fanout(gate) {
                    gates.push(gate);
                }
            }
        }
        gates
    }
}
