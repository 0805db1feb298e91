//! Finds priority structures by random simulation: nets that are decided by the first active entry of a decision list.
//!
//! If each entry is a pair of literals that is active when they are equal, the net is a magnitude comparator. If the
//! entries are single literals with alternating values, it is the least significant output of a priority encoder.

use std::array::from_fn;
use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::search::{BlockRecognizer, MIN_WORD_WIDTH, NodeCoverage, RecognitionEffort};
use super::signature_table::SignatureTable;
use crate::aig::{Lit, Node, Signature, SimulationWord};
use crate::verify::ExtractedCone;

const PATTERN_COUNT: u32 = 8 * size_of::<Signature>() as u32;
const SIMULATION_SEED: u64 = 3;
/// The first entry of a list is searched for among this many inputs that correlate most strongly with its output.
const MAX_CORRELATED_INPUTS: usize = 3;
/// The fewest AIG levels of a list's root, which excludes small gates.
const MIN_ROOT_DEPTH: u32 = 3;

// The skew of a net is the distance of its count of ones from `PATTERN_COUNT / 2`.

/// A net with more skew is nearly constant, so its correlations are noise.
const MAX_CORRELATION_SKEW: u32 = PATTERN_COUNT * 7 / 16;
/// A comparator is 1 in about half of the patterns.
const COMPARATOR_SKEWS: Range<u32> = 0..PATTERN_COUNT / 6;
/// The least significant output of a priority encoder is 1 in about one or two thirds of the patterns.
const ENCODER_SKEWS: Range<u32> = PATTERN_COUNT / 12..PATTERN_COUNT / 4;

const COMPARATOR_EVIDENCE: &str = "The highest position at which two words differ decides it";

#[derive(Clone, Copy, PartialEq)]
enum DecisionEntry {
    /// If the literal is 1, the output has the given value.
    Single(Lit, bool),
    /// If the two literals are equal, the output equals them.
    Pair([Lit; 2]),
}

/// The inputs that correlate most strongly with a net, strongest first, each in its positively correlated polarity.
type CorrelatedInputs = SmallVec<[Lit; MAX_CORRELATED_INPUTS]>;

fn count_ones(signature: Signature) -> u32 {
    signature.iter().map(|word| word.count_ones()).sum()
}

fn generate_signature(rng: &mut fastrand::Rng) -> Signature {
    from_fn(|_| rng.u64(..))
}

/// Ranks `inputs` by their correlation with the signature `output`. `values` holds the signature of each node.
fn find_correlated_inputs(
    output: Signature,
    inputs: impl Iterator<Item = Node>,
    values: &[Signature],
) -> CorrelatedInputs {
    let rank_input = |node: Node| {
        let difference_count =
            count_ones(from_fn(|word| output[word] ^ values[node.index()][word]));
        let correlation = difference_count.abs_diff(PATTERN_COUNT / 2);
        let is_negative = difference_count > PATTERN_COUNT / 2;
        (Reverse(correlation), node.to_lit() ^ is_negative)
    };
    let mut ranked_inputs: SmallVec<[_; 2 * MAX_CORRELATED_INPUTS]> =
        inputs.map(rank_input).collect();
    ranked_inputs.sort_unstable();
    ranked_inputs.dedup();
    ranked_inputs
        .into_iter()
        .take(MAX_CORRELATED_INPUTS)
        .map(|(_, lit)| lit)
        .collect()
}

/// Returns an entry over `inputs` that decides `output` in every simulated pattern, preferring a single literal.
fn find_first_entry(
    output: Signature,
    inputs: &[Lit],
    values: &[Signature],
) -> Option<DecisionEntry> {
    let implies_value = |cube: &[Lit], value: bool| {
        (0..output.len()).all(|word| {
            let active_patterns = cube.iter().fold(!0, |patterns, lit| {
                patterns & (values[lit.node().index()][word] ^ lit.inversion_mask())
            });
            let mismatched_patterns = if value { !output[word] } else { output[word] };
            active_patterns & mismatched_patterns == 0
        })
    };

    for &input in inputs {
        for (lit, value) in [(input, true), (!input, false)] {
            if implies_value(&[lit], value) {
                return Some(DecisionEntry::Single(lit, value));
            }
        }
    }
    inputs
        .iter()
        .copied()
        .tuple_combinations()
        .find(|&(a, b)| implies_value(&[a, b], true) && implies_value(&[!a, !b], false))
        .map(|(a, b)| DecisionEntry::Pair([a, b]))
}

/// Whether the output with this `skew` and these `correlated_inputs` may be a comparator or an encoder bit.
fn is_likely_root(
    output: Signature,
    skew: u32,
    correlated_inputs: &[Lit],
    values: &[Signature],
) -> bool {
    if skew >= COMPARATOR_SKEWS.end.max(ENCODER_SKEWS.end) {
        return false;
    }
    match find_first_entry(output, correlated_inputs, values) {
        Some(DecisionEntry::Pair(_)) => COMPARATOR_SKEWS.contains(&skew),
        Some(DecisionEntry::Single(..)) => ENCODER_SKEWS.contains(&skew),
        None => false,
    }
}

/// Returns the requests of the priority encoder whose least significant output is `list`, highest priority first.
/// Returns `None` if an entry is a pair.
fn list_encoder_requests(list: &[DecisionEntry]) -> Option<Vec<Lit>> {
    let DecisionEntry::Single(_, first_value) = list[0] else {
        return None;
    };
    let get_request = |(position, entry): (usize, &DecisionEntry)| match *entry {
        // The last two entries are ambiguous in polarity and order, so a request is complemented if its value does
        // not alternate.
        DecisionEntry::Single(lit, value) => {
            let expected_value = first_value ^ (position % 2 == 1);
            Some(lit ^ (value != expected_value))
        }
        DecisionEntry::Pair(_) => None,
    };
    list.iter().enumerate().map(get_request).collect()
}

impl BlockRecognizer<'_> {
    /// Finds comparators and priority encoders. Does nothing if no candidate has been added since the last scan.
    pub(super) fn find_decision_lists(&mut self) {
        if self.last_scan_candidate_count == Some(self.candidates.len()) {
            return;
        }
        self.last_scan_candidate_count = Some(self.candidates.len());

        let mut rng = fastrand::Rng::with_seed(SIMULATION_SEED);
        let is_pin = self.mark_likely_pins();
        let mut roots = self.find_likely_roots(&is_pin, &mut rng);

        // Roots are visited from the outputs, so that a list is recognized before its sublists.
        let mut has_live_fanout = vec![false; self.original_node_count];
        for node in (1..self.original_node_count as u32).rev().map(Node) {
            let is_root = roots.pop_if(|root| *root == node).is_some();
            if is_root
                && self.is_live_gate(node, has_live_fanout[node.index()])
                && self.consume_budget(1)
            {
                self.recognize_decision_list(node, &is_pin, &mut rng);
            }
            // A recognized root is no longer live.
            if self.is_live_gate(node, has_live_fanout[node.index()]) {
                for fanin in self.get_aig().get_fanins(node).into_iter().flatten() {
                    has_live_fanout[fanin.node().index()] = true;
                }
            }
        }

        // At low effort, the candidates of this scan do not justify another one.
        if self.effort == RecognitionEffort::Fast {
            self.last_scan_candidate_count = Some(self.candidates.len());
        }
    }

    /// Whether `node` is still needed as a gate: it is uncovered, or it is inside a block and a live gate reads it.
    fn is_live_gate(&self, node: Node, has_live_fanout: bool) -> bool {
        self.is_uncovered(node)
            || has_live_fanout && self.get_coverage(node) == NodeCoverage::Internal
    }

    fn mark_live_gates(&self) -> Vec<bool> {
        // Until a gate is visited, its entry says whether it has a live fanout.
        let mut is_live = vec![false; self.original_node_count];
        for (node, fanins) in self.get_aig().iter_gates().rev() {
            if node.index() < self.original_node_count {
                is_live[node.index()] = self.is_live_gate(node, is_live[node.index()]);
                for fanin in fanins {
                    is_live[fanin.node().index()] |= is_live[node.index()];
                }
            }
        }
        is_live
    }

    /// Marks the nodes, other than sources, that may be inputs of a list: the inputs of candidates, and each
    /// multi-fanout gate that is the only uncovered fanout of two multi-fanout sources.
    fn mark_likely_pins(&self) -> Vec<bool> {
        let mut is_pin = vec![false; self.get_aig().node_count()];
        for input in self
            .candidates
            .iter()
            .flat_map(|candidate| &candidate.claim.inputs)
        {
            is_pin[input.node().index()] = true;
        }

        let is_source_with_one_uncovered_fanout = |lit: &Lit| {
            let fanouts = self.get_fanouts(lit.node());
            self.get_coverage(lit.node()) == NodeCoverage::Source
                && fanouts.len() > 1
                && fanouts
                    .iter()
                    .filter(|fanout| self.is_uncovered(**fanout))
                    .count()
                    == 1
        };
        for (node, fanins) in self.list_uncovered_gates() {
            if self.get_fanouts(node).len() > 1
                && fanins.iter().all(is_source_with_one_uncovered_fanout)
            {
                is_pin[node.index()] = true;
            }
        }
        is_pin
    }

    /// Simulates the live gates, with independent random values on all other nodes and on pins, and returns the
    /// likely roots of lists in topological order. Each gate inherits its correlated inputs from its fanins.
    fn find_likely_roots(&self, is_pin: &[bool], rng: &mut fastrand::Rng) -> Vec<Node> {
        let aig = self.get_aig();
        let is_live = self.mark_live_gates();
        let mut values = vec![Signature::default(); self.original_node_count];
        let mut correlated_inputs = vec![CorrelatedInputs::new(); self.original_node_count];
        let mut depths = vec![0_u32; self.original_node_count];
        let mut roots = Vec::new();

        for node in aig.iter_nodes().take(self.original_node_count).skip(1) {
            let index = node.index();
            if let Some(fanins) = aig.get_fanins(node)
                && is_live[index]
            {
                let [a_index, b_index] = fanins.map(|fanin| fanin.node().index());
                let output = Signature::simulate_and(fanins, &values);
                values[index] = output;
                depths[index] = 1 + depths[a_index].max(depths[b_index]);

                let skew = count_ones(output).abs_diff(PATTERN_COUNT / 2);
                if skew > MAX_CORRELATION_SKEW && !is_pin[index] {
                    continue;
                }
                let inherited_inputs = correlated_inputs[a_index]
                    .iter()
                    .chain(&correlated_inputs[b_index])
                    .map(|lit| lit.node());
                correlated_inputs[index] =
                    find_correlated_inputs(output, inherited_inputs, &values);
                if depths[index] >= MIN_ROOT_DEPTH
                    && is_likely_root(output, skew, &correlated_inputs[index], &values)
                {
                    roots.push(node);
                }
                if !is_pin[index] {
                    continue;
                }
            }

            // The fanouts of this node see it as an independent input.
            values[index] = generate_signature(rng);
            correlated_inputs[index] = smallvec![node.to_lit()];
        }
        roots
    }

    fn recognize_decision_list(
        &mut self,
        root: Node,
        is_pin: &[bool],
        rng: &mut fastrand::Rng,
    ) -> Option<usize> {
        let list = self.extract_decision_list(root, is_pin, rng)?;
        match list[0] {
            DecisionEntry::Pair(_) => self.recognize_comparator(root, list),
            DecisionEntry::Single(..) => self.recognize_encoder(&list_encoder_requests(&list)?),
        }
    }

    /// Extracts the list of `root` by repeatedly finding the first entry and forcing it inactive. The last entry is
    /// the input that `root` equals when all other entries are inactive.
    fn extract_decision_list(
        &mut self,
        root: Node,
        is_pin: &[bool],
        rng: &mut fastrand::Rng,
    ) -> Option<Vec<DecisionEntry>> {
        let is_leaf = |node: Node| {
            self.get_coverage(node) == NodeCoverage::Source || is_pin[node.index()] && node != root
        };
        let ExtractedCone { aig, leaves, .. } =
            ExtractedCone::from_roots(self.get_aig(), &[root.to_lit()], is_leaf);
        self.consume_budget(24 * aig.node_count());
        let mut input_values = leaves.iter().map(|_| generate_signature(rng)).collect_vec();
        if leaves.len() <= MIN_WORD_WIDTH {
            return None;
        }

        let get_input_index = |lit: Lit| {
            aig.inputs()
                .binary_search(&lit.node())
                .expect("an entry reads only inputs of the cone")
        };
        let to_graph_lit = |lit: Lit| leaves[get_input_index(lit)].to_lit() ^ lit.is_inverted();
        let mut free_inputs = aig.inputs().to_vec();
        let mut list: Vec<DecisionEntry> = Vec::new();
        while self.consume_budget((aig.node_count() + 2 * free_inputs.len()) / 4) {
            let values = aig.simulate_nodes(input_values.iter().copied());
            let output = aig.outputs[0].get_word(&values);
            let correlated_inputs =
                find_correlated_inputs(output, free_inputs.iter().copied(), &values);
            if let Some(&input) = correlated_inputs.first()
                && input.get_word(&values) == output
            {
                list.push(DecisionEntry::Single(to_graph_lit(input), true));
                return Some(list);
            }

            let is_constant = SignatureTable::compute_key(output) == 0;
            if is_constant {
                return None;
            }
            let entry = find_first_entry(output, &correlated_inputs, &values)?;

            // A list that starts with single literals is an encoder, whose values alternate until the last two inputs.
            if let Some(DecisionEntry::Single(..)) = list.first()
                && let Some(DecisionEntry::Single(_, previous_value)) = list.last()
            {
                let DecisionEntry::Single(_, value) = entry else {
                    return None;
                };
                if value == *previous_value && free_inputs.len() != 2 {
                    return None;
                }
            }

            // Force a single literal to 0, or the first literal of a pair to the complement of the second.
            let (forced_lit, forced_value) = match entry {
                DecisionEntry::Single(lit, value) => {
                    list.push(DecisionEntry::Single(to_graph_lit(lit), value));
                    free_inputs.retain(|input| *input != lit.node());
                    (lit, Signature::default())
                }
                DecisionEntry::Pair([a, b]) => {
                    list.push(DecisionEntry::Pair([a, b].map(to_graph_lit)));
                    free_inputs.retain(|input| *input != a.node() && *input != b.node());
                    (a, (!b).get_word(&values))
                }
            };
            input_values[get_input_index(forced_lit)] =
                forced_value.invert_if(forced_lit.is_inverted());
        }
        None
    }

    /// Adds a `Less` block for `root`. It is the carry-out of an addition with the entries of `list` as operand bits,
    /// most significant first, and `a < b` is the carry-out of `!a + b`.
    fn recognize_comparator(&mut self, root: Node, mut list: Vec<DecisionEntry>) -> Option<usize> {
        let DecisionEntry::Single(last_lit, _) = list.pop()? else {
            return None;
        };
        // The lowest position is an AND if the carry-in is 0 (a strict comparison), and an OR if it is 1.
        let (lsb_pair, is_strict) = match *list.last()? {
            DecisionEntry::Single(lit, value) => {
                list.pop();
                ([lit ^ !value, last_lit], !value)
            }
            DecisionEntry::Pair(_) => ([last_lit, Lit::TRUE], true),
        };

        // A single literal is a position whose other operand bit is constant.
        let to_pair = |entry: &DecisionEntry| match *entry {
            DecisionEntry::Pair(pair) => pair,
            DecisionEntry::Single(lit, value) => [lit ^ !value, Lit::from_bool(value)],
        };
        // A non-strict comparison is the complement of a strict one on complemented bits.
        let mut pairs = std::iter::once(lsb_pair)
            .chain(list.iter().rev().map(to_pair))
            .map(|pair| pair.map(|lit| lit ^ !is_strict))
            .collect_vec();
        let variable_pair_count = pairs.iter().filter(|pair| !pair[1].is_constant()).count();
        if variable_pair_count < MIN_WORD_WIDTH || 2 * variable_pair_count <= pairs.len() {
            return None;
        }

        for pair in &mut pairs {
            pair.sort_by_key(|lit| self.word_layout.get_operand_key(*lit));
        }
        // The operand with the lower polarity score is `!a`.
        let scores = [0, 1].map(|side| {
            self.word_layout
                .score_polarity(pairs.iter().map(|pair| &pair[side]))
        });
        let a_side = usize::from(scores[0] > scores[1]);
        let (a, b): (Vec<Lit>, Vec<Lit>) = pairs
            .iter()
            .map(|pair| (!pair[a_side], pair[1 - a_side]))
            .unzip();

        let claim = self.create_claim("Less", &[&a, &b], &[]);
        let candidate_index =
            self.try_add_with_outputs(claim, &[root.to_lit() ^ !is_strict], COMPARATOR_EVIDENCE)?;
        self.word_layout.add_ordered_word(&a);
        self.word_layout.add_ordered_word(&b);
        Some(candidate_index)
    }
}
