//! Recognizes blocks that are built from multi-input ANDs (supergates) of any tree shape: equality comparators,
//! decoders, and AND and OR reductions. Also recognizes XOR reductions.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::search::{BlockRecognizer, MIN_WORD_WIDTH, RecognitionEffort};
use crate::aig::{Lit, Node};
use crate::verify::BlockClaim;

/// The most literals in the cube of a decoder output, including enables. It bounds the memory per gate.
const MAX_CUBE_LITERALS: usize = 20;
/// The widest decoder address. The number of outputs is exponential in it.
const MAX_ADDRESS_WIDTH: usize = 14;
/// The fewest inputs of an AND or OR reduction. Narrower gates are common in random logic.
const MIN_REDUCTION_WIDTH: usize = 8;
/// The fewest inputs of an XOR reduction.
const MIN_PARITY_WIDTH: usize = 5;
/// An equality needs at least this many XNORs for each bit that it compares with a constant.
const MIN_XNORS_PER_CONSTANT_BIT: usize = 3;
/// The number of AND gates that read each input of an XOR in an AIG. A node with more fanouts is used elsewhere too.
const XOR_INPUT_FANOUT_COUNT: u32 = 2;

const EQUALITY_EVIDENCE: &str = "It is the AND of XNORs";
const DECODER_EVIDENCE: &str = "Each output is the AND of the same bits, in other polarities";
const REDUCTION_EVIDENCE: &str = "It is one wide gate";
const PARITY_EVIDENCE: &str = "It is a tree of XORs";

/// A conjunction of literals, sorted.
type LiteralCube = SmallVec<[Lit; 6]>;

/// The conjuncts of a supergate, interpreted as an equality.
struct EqualityTerms {
    /// The inputs of each XNOR.
    equal_pairs: Vec<[Lit; 2]>,
    other_conjuncts: Vec<Lit>,
}

impl BlockRecognizer<'_> {
    pub(super) fn find_conjunctions(&mut self) {
        for root in self.find_supergate_roots() {
            if self.is_uncovered(root) {
                self.recognize_equality(root);
            }
        }
        if self.effort == RecognitionEffort::Thorough {
            self.find_decoders();
        }
    }

    /// Returns the uncovered gates that root an AND of more than two literals, in reverse topological order. A gate
    /// is a root if it drives an output of the graph or a complemented edge.
    fn find_supergate_roots(&self) -> Vec<Node> {
        let is_root = |node: &Node| {
            let reads_positive_literal = |fanout: &Node| {
                self.get_aig()
                    .get_fanins(*fanout)
                    .is_some_and(|fanins| fanins.contains(&node.to_lit()))
            };
            self.is_graph_output(*node)
                || !self.get_fanouts(*node).iter().all(reads_positive_literal)
        };
        self.list_uncovered_gates()
            .into_iter()
            .rev()
            .filter(|(_, fanins)| fanins.iter().any(|fanin| self.is_supergate_member(*fanin)))
            .map(|(node, _)| node)
            .filter(is_root)
            .collect()
    }

    /// Whether a supergate extends through the fanin `lit`: an uncomplemented, uncovered AND that is not an XOR.
    fn is_supergate_member(&self, lit: Lit) -> bool {
        !lit.is_inverted() && self.is_uncovered(lit.node()) && self.get_xor_inputs(lit).is_none()
    }

    /// Returns the distinct leaves of the supergate at `root`.
    fn collect_conjuncts(&mut self, root: Node) -> Vec<Lit> {
        let mut conjuncts = Vec::new();
        let mut visited = FxHashSet::default();
        let mut stack = self
            .get_aig()
            .get_fanins(root)
            .into_iter()
            .flatten()
            .collect_vec();
        while let Some(lit) = stack.pop() {
            if !visited.insert(lit) {
                continue;
            }
            match self.get_aig().get_fanins(lit.node()) {
                Some(fanins) if self.is_supergate_member(lit) => stack.extend(fanins),
                _ => conjuncts.push(lit),
            }
        }
        self.consume_budget(8 * visited.len());
        conjuncts
    }

    fn collect_equality_terms(&mut self, root: Node) -> EqualityTerms {
        let mut equal_pairs = Vec::new();
        // An XNOR may appear as the two conjuncts `!(a & b)` and `!(!a & !b)`, so an unpaired NAND is keyed by its
        // fanins. Any other conjunct is keyed by itself.
        let mut unpaired = IndexMap::<[Lit; 2], Lit, FxBuildHasher>::default();
        for lit in self.collect_conjuncts(root) {
            if self.is_uncovered(lit.node())
                && let Some(pair) = self.get_xor_inputs(!lit)
            {
                equal_pairs.push(pair);
            } else if lit.is_inverted()
                && let Some([a, b]) = self.get_uncovered_fanins(lit.node())
            {
                if unpaired.swap_remove(&[!a, !b]).is_some() {
                    equal_pairs.push([a, !b]);
                } else {
                    unpaired.insert([a, b], lit);
                }
            } else {
                unpaired.insert([lit; 2], lit);
            }
        }
        EqualityTerms {
            equal_pairs,
            other_conjuncts: unpaired.into_values().collect(),
        }
    }

    /// Returns a fanin of `root` whose own supergate has `pair_count` XNORs, and its terms.
    fn find_equality_fanin(
        &mut self,
        root: Node,
        pair_count: usize,
    ) -> Option<(Node, EqualityTerms)> {
        for fanin in self.get_aig().get_fanins(root)? {
            if self.is_supergate_member(fanin) {
                let terms = self.collect_equality_terms(fanin.node());
                if terms.equal_pairs.len() == pair_count {
                    return Some((fanin.node(), terms));
                }
            }
        }
        None
    }

    fn recognize_equality(&mut self, mut root: Node) {
        if !self.consume_budget(1) {
            return;
        }
        let mut terms = self.collect_equality_terms(root);
        let pair_count = terms.equal_pairs.len();
        if pair_count < MIN_WORD_WIDTH {
            return;
        }

        // Descend to the smallest supergate that contains all the XNORs.
        while !terms.other_conjuncts.is_empty()
            && let Some((fanin, fanin_terms)) = self.find_equality_fanin(root, pair_count)
        {
            root = fanin;
            terms = fanin_terms;
        }
        if MIN_XNORS_PER_CONSTANT_BIT * terms.other_conjuncts.len() > pair_count {
            return;
        }

        // Orders a pair by operand, and complements both bits if the first is not in its preferred polarity.
        let layout = &self.word_layout;
        let normalize_pair = |mut pair: [Lit; 2]| {
            pair.sort_by_key(|lit| {
                layout.get_operand_key(layout.get_preferred_literal(lit.node()))
            });
            let is_inverted = layout.get_preferred_literal(pair[0].node()) != pair[0];
            (pair[0] ^ is_inverted, pair[1] ^ is_inverted)
        };
        let constant_pairs = terms
            .other_conjuncts
            .into_iter()
            .map(|lit| [lit, Lit::TRUE]);
        let (a, b): (Vec<Lit>, Vec<Lit>) = terms
            .equal_pairs
            .into_iter()
            .chain(constant_pairs)
            .map(normalize_pair)
            .unzip();

        let claim = self.create_claim("Equal", &[&a, &b], &[]);
        if let Some(candidate_index) =
            self.try_add_with_outputs(claim, &[root.to_lit()], EQUALITY_EVIDENCE)
        {
            self.mark_unordered(candidate_index, a.len(), 2);
        }
    }

    /// Computes the cube of each uncovered gate, and tests each group of cubes with the same support for a decoder.
    fn find_decoders(&mut self) {
        let gates = self.list_uncovered_gates();
        let mut has_inverted_fanout = vec![false; self.original_node_count];
        for fanin in gates.iter().flat_map(|(_, fanins)| fanins) {
            has_inverted_fanout[fanin.node().index()] |= fanin.is_inverted();
        }

        let mut cubes = vec![LiteralCube::new(); self.original_node_count];
        let mut gates_by_support =
            IndexMap::<SmallVec<[Node; 6]>, Vec<Node>, FxBuildHasher>::default();
        for (node, fanins) in gates {
            // A node with a complemented fanout may be an address bit, so it is not expanded even if it is an AND.
            let [a_cube, b_cube] = fanins.map(|fanin| {
                let index = fanin.node().index();
                if cubes[index].is_empty() || has_inverted_fanout[index] {
                    smallvec![fanin]
                } else {
                    cubes[index].clone()
                }
            });
            let cube: LiteralCube = a_cube.into_iter().merge(b_cube).dedup().collect();
            if cube.len() <= MAX_CUBE_LITERALS {
                let support = cube.iter().map(|lit| lit.node()).collect();
                gates_by_support.entry(support).or_default().push(node);
                cubes[node.index()] = cube;
            }
        }

        for output_gates in gates_by_support.into_values() {
            if output_gates.len() > MIN_WORD_WIDTH {
                self.recognize_decoder(&output_gates, &cubes);
            }
        }
    }

    /// Adds a decoder for `output_gates`, whose `cubes` have the same support. The literals that all the cubes share
    /// form the enable, and the other nodes form the address.
    fn recognize_decoder(&mut self, output_gates: &[Node], cubes: &[LiteralCube]) -> Option<usize> {
        let is_common = |lit: &Lit| {
            output_gates
                .iter()
                .all(|gate| cubes[gate.index()].contains(lit))
        };
        let first_cube = &cubes[output_gates[0].index()];
        let (enable_lits, address_lits): (Vec<Lit>, Vec<Lit>) =
            first_cube.iter().copied().partition(is_common);
        let address = self.word_layout.normalize_word(&address_lits);
        // More than half of the addresses must be decoded.
        if address.len() > MAX_ADDRESS_WIDTH || 2 * output_gates.len() <= 1 << address.len() {
            return None;
        }

        let mut outputs = vec![None; 1 << address.len()];
        for gate in output_gates {
            let set_positions = address
                .iter()
                .positions(|bit| cubes[gate.index()].contains(bit));
            let output_index: usize = set_positions.map(|position| 1 << position).sum();
            outputs[output_index] = Some(gate.to_lit());
        }
        let output_count = outputs.iter().rposition(Option::is_some)? + 1;
        outputs.truncate(output_count);
        // At least three quarters of the outputs up to the last one must exist.
        if 4 * outputs.iter().flatten().count() < 3 * output_count {
            return None;
        }

        let enable = self.create_and_all(&enable_lits);
        let claim = self.create_claim(
            "Decoder",
            &[&address, &[enable]],
            &[("count", output_count)],
        )?;
        self.try_add_candidate(BlockClaim { outputs, ..claim }, DECODER_EVIDENCE)
    }

    /// Finds AND, OR and XOR reductions of words.
    pub(super) fn find_reductions(&mut self) {
        for root in self.find_supergate_roots() {
            if self.is_uncovered(root) && self.consume_budget(1) {
                self.recognize_and_or_reduction(root);
            }
        }
        for (root, _) in self.list_uncovered_gates().into_iter().rev() {
            self.recognize_parity(root);
        }
    }

    fn recognize_and_or_reduction(&mut self, root: Node) {
        let conjuncts = self.collect_conjuncts(root);
        // With uncovered gates as inputs, this is a level of a sum of products rather than an operation on a word.
        if conjuncts.len() < MIN_REDUCTION_WIDTH
            || conjuncts.iter().any(|lit| self.is_uncovered(lit.node()))
        {
            return;
        }

        let is_or = self.word_layout.score_polarity(&conjuncts) < 0;
        let word = conjuncts
            .into_iter()
            .map(|lit| lit ^ is_or)
            .sorted_by_key(|lit| self.word_layout.get_bit_order_key(*lit))
            .collect_vec();
        let claim = self.create_claim(if is_or { "Any" } else { "All" }, &[&word], &[]);
        self.try_add_with_outputs(claim, &[root.to_lit() ^ is_or], REDUCTION_EVIDENCE);
    }

    /// Adds a `Parity` block for the fanout-free tree of uncovered XORs at `root`, if it is wide enough.
    fn recognize_parity(&mut self, root: Node) {
        let mut word = Vec::new();
        let mut output = root.to_lit();
        let mut stack = vec![root.to_lit()];
        while let Some(lit) = stack.pop() {
            if !self.consume_budget(4) {
                break;
            }
            let node = lit.node();
            let is_fanout_free = node == root
                || self.graph.shapes.fanout_counts[node.index()] <= XOR_INPUT_FANOUT_COUNT;
            if is_fanout_free
                && self.is_uncovered(node)
                && let Some(inputs) = self.get_xor_inputs(lit)
            {
                stack.extend(inputs);
            } else {
                let preferred_lit = self.word_layout.get_preferred_literal(node);
                word.push(preferred_lit);
                output = output ^ (preferred_lit != lit);
            }
        }

        if word.len() >= MIN_PARITY_WIDTH {
            word.sort_by_key(|lit| self.word_layout.get_bit_order_key(*lit));
            let claim = self.create_claim("Parity", &[&word], &[]);
            self.try_add_with_outputs(claim, &[output], PARITY_EVIDENCE);
        }
    }
}
