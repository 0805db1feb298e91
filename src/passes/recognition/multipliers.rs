//! Recognizes multipliers by simulating input patterns with one or two bits set: setting `a[i]` and `b[j]` toggles
//! output `i + j`. The test is functional, so it is independent of Booth recoding and of the reduction tree.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::adder_trees::AdderTree;
use super::search::{BlockRecognizer, MIN_WORD_WIDTH, NodeCoverage};
use crate::aig::{Lit, Node};
use crate::verify::{BlockClaim, ExtractedCone};

/// The most inputs or outputs of a cone that is tested. The number of input pairs to simulate is quadratic in it.
const MAX_CONE_PINS: usize = 520;
/// The number of rows of the response table from which the bit order of an operand is inferred.
const MAX_REFERENCE_ROWS: usize = 3;
/// How many more bits than its adder tree a product may have, since the tree can omit the outermost columns.
const MAX_EXTRA_PRODUCT_BITS: usize = 4;
/// The most product bits that may have no net. Bit 1 of a square, for example, is constant.
const MAX_MISSING_OUTPUTS: usize = 2;

const MULTIPLIER_EVIDENCE: &str =
    "Raising one bit of each operand raises the one output whose position is the sum of theirs";
const POP_COUNT_EVIDENCE: &str = "Raising any one input raises the same output";

/// The sorted indices of the outputs that differ from their values under the all-zero input pattern.
type ToggledOutputs = Vec<u16>;

/// Returns the literal of a node if the node is a leaf of some cut.
type CutFunction<'a> = &'a dyn Fn(Node) -> Option<Lit>;

/// The fanin cone of a possible product.
struct MultiplierCone {
    cone: ExtractedCone,
    /// Each leaf of `cone`, in the polarity in which it is assumed to be an operand bit.
    inputs: Vec<Lit>,
}

/// The nets that a multiplier is expected to drive.
#[derive(Clone, Copy)]
struct ExpectedProduct<'a> {
    bits: &'a [Lit],
    /// How many of `bits` must be constants or outputs of the multiplier.
    min_matched_count: usize,
}

impl MultiplierCone {
    /// Returns the response to setting each pair of inputs, with all others 0. A pair `(i, i)` sets one input.
    fn simulate_pairs(&self, pairs: &[(usize, usize)]) -> Vec<ToggledOutputs> {
        let aig = &self.cone.aig;
        let zero_inputs = self
            .inputs
            .iter()
            .map(|input| input.inversion_mask())
            .collect_vec();
        let zero_values = aig.simulate_words(&zero_inputs);

        let mut responses = vec![ToggledOutputs::new(); pairs.len()];
        for (batch_pairs, batch_responses) in pairs.chunks(64).zip(responses.chunks_mut(64)) {
            let mut input_words = zero_inputs.clone();
            for (pattern, &(x, y)) in batch_pairs.iter().enumerate() {
                input_words[x] ^= 1 << pattern;
                if y != x {
                    input_words[y] ^= 1 << pattern;
                }
            }

            let values = aig.simulate_words(&input_words);
            for (output, output_index) in aig.outputs.iter().zip(0..) {
                let mut toggled_patterns = output.get_word(&values) ^ output.get_word(&zero_values);
                while toggled_patterns != 0 {
                    batch_responses[toggled_patterns.trailing_zeros() as usize].push(output_index);
                    toggled_patterns &= toggled_patterns - 1;
                }
            }
        }
        responses
    }

    fn get_input_lits(&self, input_indices: impl IntoIterator<Item = usize>) -> Vec<Lit> {
        input_indices
            .into_iter()
            .map(|index| self.inputs[index])
            .collect()
    }
}

/// The nonempty responses to pairs of inputs, keyed by the two input indices in ascending order.
struct PairResponseTable(FxHashMap<(usize, usize), ToggledOutputs>);

impl PairResponseTable {
    fn get_response(&self, x: usize, y: usize) -> Option<&ToggledOutputs> {
        self.0.get(&(x.min(y), x.max(y)))
    }

    fn has_response(&self, x: usize, y: usize) -> bool {
        self.get_response(x, y).is_some()
    }

    /// Partitions `inputs` into two operands, without ordering their bits. A pair of inputs has a response only if it
    /// has one bit of each operand.
    fn partition_operands(&self, inputs: &[usize]) -> Option<[Vec<usize>; 2]> {
        let iter_partners = |x: usize| {
            inputs
                .iter()
                .copied()
                .filter(move |y| self.has_response(x, *y))
        };
        let pivot = inputs
            .iter()
            .copied()
            .max_by_key(|x| iter_partners(*x).count())?;
        let pivot_partners = iter_partners(pivot).collect_vec();
        let (a, b): (Vec<usize>, Vec<usize>) = inputs
            .iter()
            .partition(|x| pivot_partners.iter().any(|y| self.has_response(**x, *y)));

        if a.len().min(b.len()) < 2
            || a.iter()
                .tuple_combinations()
                .any(|(x, y)| self.has_response(*x, *y))
        {
            return None;
        }
        Some([a, b])
    }

    /// Returns the bits of `operand` in ascending or descending order of weight, omitting a sign bit.
    ///
    /// If `x` and `x'` are adjacent bits of `other_operand`, then `(x, y)` and `(x', y')` toggle the same output
    /// exactly when `y` and `y'` are adjacent too. The longest path of such `y' -> y` edges is the bit order.
    fn infer_bit_order(&self, operand: &[usize], other_operand: &[usize]) -> Vec<usize> {
        let iter_row = |x: usize| {
            operand.iter().filter_map(move |y| {
                let response = self.get_response(x, *y)?;
                (response.len() == 1).then_some((response, *y))
            })
        };
        let collect_edges = |(x, neighbor): (usize, &usize)| {
            let bits_by_response: FxHashMap<&ToggledOutputs, usize> = iter_row(x).collect();
            iter_row(*neighbor)
                .filter_map(|(response, y)| Some((y, *bits_by_response.get(response)?)))
                .collect_vec()
        };
        let trace_path = |edges: Vec<(usize, usize)>| {
            let find_successor =
                |y: &usize| edges.iter().find(|(from, _)| from == y).map(|(_, to)| *to);
            let start = edges
                .iter()
                .map(|(from, _)| *from)
                .find(|from| edges.iter().all(|(_, to)| to != from));
            std::iter::successors(start, find_successor)
                .take(operand.len())
                .collect_vec()
        };

        let reference_rows = other_operand
            .iter()
            .copied()
            .sorted_by_cached_key(|x| Reverse(iter_row(*x).count()))
            .take(MAX_REFERENCE_ROWS);
        reference_rows
            .cartesian_product(other_operand)
            .filter(|(x, neighbor)| x != *neighbor)
            .map(collect_edges)
            .map(trace_path)
            .max_by_key(Vec::len)
            .filter(|path| !path.is_empty())
            .unwrap_or_else(|| operand[..1].into())
    }
}

impl BlockRecognizer<'_> {
    /// Tests the outputs of each of `trees` for a product. If none is one, tests the output ports as a whole.
    pub(super) fn find_multipliers(&mut self, trees: &[AdderTree]) {
        let all_sum_nodes: FxHashSet<Node> = trees
            .iter()
            .flat_map(AdderTree::get_sum_bits)
            .map(Lit::node)
            .collect();
        let mut has_multiplier = false;
        for tree in trees
            .iter()
            .sorted_by_key(|tree| tree.get_sum_bits().into_iter().max())
        {
            has_multiplier |= self.recognize_tree_multiplier(tree, &all_sum_nodes);
        }

        if !has_multiplier
            && !trees.is_empty()
            && self.consume_budget(16 * self.original_node_count)
        {
            let outputs = self.word_layout.output_ports.concat();
            let cone = self.extract_multiplier_cone(&outputs, &|_| None);
            self.recognize_multiplier(
                &cone,
                ExpectedProduct {
                    bits: &outputs,
                    min_matched_count: outputs.len(),
                },
            );
        }
    }

    /// Tries three cuts as the operands of `tree`: the factors of its partial products, the nearest source nodes, and
    /// the outputs of other trees. Returns whether a candidate was added.
    fn recognize_tree_multiplier(
        &mut self,
        tree: &AdderTree,
        all_sum_nodes: &FxHashSet<Node>,
    ) -> bool {
        let sum_bits = tree.get_sum_bits();
        if !sum_bits.iter().any(|lit| self.is_uncovered(lit.node())) || !self.consume_budget(1) {
            return false;
        }

        let factors = self.find_partial_product_factors(tree);
        let is_other_sum = |node: Node| {
            all_sum_nodes.contains(&node) && !sum_bits.iter().any(|lit| lit.node() == node)
        };
        let cuts: [CutFunction; 3] = [&|node| factors.get(&node).copied(), &|_| None, &|node| {
            is_other_sum(node).then(|| node.to_lit())
        }];
        let product = ExpectedProduct {
            bits: &sum_bits,
            min_matched_count: sum_bits.len() - 1,
        };

        let mut tried_inputs = Vec::new();
        for cut in cuts {
            let cone = self.extract_multiplier_cone(&sum_bits, cut);
            if self.consume_budget(16 * cone.cone.gates.len())
                && !tried_inputs.contains(&cone.inputs)
                && self.recognize_multiplier(&cone, product).is_some()
            {
                return true;
            }
            tried_inputs.push(cone.inputs);
        }
        false
    }

    /// Returns the literals that several inputs of `tree` read, each node in its most frequent polarity. If the
    /// partial products are plain ANDs, these are the operand bits, regardless of the logic that drives them.
    fn find_partial_product_factors(&self, tree: &AdderTree) -> FxHashMap<Node, Lit> {
        let use_counts = tree
            .inputs
            .iter()
            .flatten()
            .flat_map(|input| {
                self.get_uncovered_fanins(input.node())
                    .unwrap_or([*input; 2])
            })
            .counts();
        use_counts
            .into_iter()
            .filter(|(_, count)| *count > 1)
            .sorted_by_key(|(lit, count)| (*count, *lit))
            .map(|(lit, _)| (lit.node(), lit))
            .collect()
    }

    /// Extracts the fanin cone of `outputs`, down to source nodes and the leaves of `cut`.
    fn extract_multiplier_cone(&self, outputs: &[Lit], cut: CutFunction) -> MultiplierCone {
        let is_leaf = |node| cut(node).is_some() || self.get_coverage(node) == NodeCoverage::Source;
        let cone = ExtractedCone::from_roots(self.get_aig(), outputs, is_leaf);

        // The polarity that `cut` gives a leaf applies only if the leaf has no preferred polarity.
        let get_input_lit = |leaf: &Node| match cut(*leaf) {
            Some(lit) if self.word_layout.score_polarity(&[leaf.to_lit()]) == 0 => lit,
            _ => self.word_layout.get_preferred_literal(*leaf),
        };
        let inputs = cone.leaves.iter().map(get_input_lit).collect();
        MultiplierCone { cone, inputs }
    }

    /// Classifies `cone` by its responses to single inputs, as a population count, a squarer or a multiplier.
    fn recognize_multiplier(
        &mut self,
        cone: &MultiplierCone,
        product: ExpectedProduct,
    ) -> Option<usize> {
        let input_count = cone.inputs.len();
        if input_count > MAX_CONE_PINS
            || product.bits.len() > MAX_CONE_PINS
            || !self.consume_budget(8 * cone.cone.gates.len())
        {
            return None;
        }

        let single_inputs = (0..input_count).map(|input| (input, input)).collect_vec();
        let responses = cone.simulate_pairs(&single_inputs);
        if responses.iter().any(|response| response.len() > 1) {
            return None;
        }

        // A bit of a factor has no effect alone, whereas a bit of an addend toggles the output of its weight.
        let (factor_inputs, addend_inputs): (Vec<usize>, Vec<usize>) =
            (0..input_count).partition(|input| responses[*input].is_empty());
        if factor_inputs.is_empty() && responses.iter().all_equal() {
            return self.try_add_pop_count(&cone.inputs, product.bits);
        }
        if factor_inputs.len() <= 1 {
            // In a squarer, input `i` alone toggles output `2 * i`.
            if !addend_inputs
                .iter()
                .map(|input| &responses[*input])
                .all_unique()
            {
                return None;
            }
            let operand =
                cone.get_input_lits((0..input_count).sorted_by_key(|input| &responses[*input]));
            return self.try_add_multiplier("Multiply", &[&operand, &operand], product);
        }

        let addend = cone.get_input_lits(
            addend_inputs
                .into_iter()
                .sorted_by_key(|input| &responses[*input]),
        );
        self.recognize_factors(cone, &factor_inputs, &addend, product)
    }

    /// Splits `factor_inputs` into two ordered operands by their pairwise responses, and tries each as given and
    /// reversed. `addend` may be empty.
    fn recognize_factors(
        &mut self,
        cone: &MultiplierCone,
        factor_inputs: &[usize],
        addend: &[Lit],
        product: ExpectedProduct,
    ) -> Option<usize> {
        let pairs = factor_inputs
            .iter()
            .copied()
            .tuple_combinations()
            .collect_vec();
        if !self.consume_budget(pairs.len() / 256 * cone.cone.gates.len()) {
            return None;
        }
        let responses = pairs.iter().copied().zip(cone.simulate_pairs(&pairs));
        let table = PairResponseTable(
            responses
                .filter(|(_, response)| !response.is_empty())
                .collect(),
        );
        let [a_inputs, b_inputs] = table.partition_operands(factor_inputs)?;

        // Bits that are missing from the inferred order, such as a sign bit, become the most significant.
        let list_bit_orders = |operand: &[usize], other_operand: &[usize]| {
            let order = table.infer_bit_order(operand, other_operand);
            let reversed_order = order.iter().copied().rev().collect_vec();
            [order, reversed_order]
                .map(|order| cone.get_input_lits(order.iter().chain(operand).copied().unique()))
        };
        let a_orders = list_bit_orders(&a_inputs, &b_inputs);
        let b_orders = list_bit_orders(&b_inputs, &a_inputs);

        for (a, b) in a_orders.iter().cartesian_product(&b_orders) {
            let is_a_first =
                self.word_layout.get_operand_key(a[0]) < self.word_layout.get_operand_key(b[0]);
            let [a, b] = if is_a_first { [a, b] } else { [b, a] };
            let candidate_index = if addend.is_empty() {
                self.try_add_multiplier("Multiply", &[a, b], product)
                    .or_else(|| self.try_add_multiplier("MultiplySigned", &[a, b], product))
            } else {
                self.try_add_multiplier("MultiplyAdd", &[a, b, addend], product)
            };
            if candidate_index.is_some() {
                return candidate_index;
            }
        }
        None
    }

    fn try_add_pop_count(&mut self, inputs: &[Lit], preferred_outputs: &[Lit]) -> Option<usize> {
        let word = inputs
            .iter()
            .copied()
            .sorted_by_key(|lit| self.word_layout.get_bit_order_key(*lit))
            .collect_vec();
        let claim = self.create_claim("PopCount", &[&word], &[])?;
        let outputs: Vec<Lit> = self
            .find_output_nets(&claim, preferred_outputs)
            .into_iter()
            .collect::<Option<_>>()?;
        self.word_layout.add_ordered_word(&outputs);
        self.try_add_with_outputs(Some(claim), &outputs, POP_COUNT_EVIDENCE)
    }

    /// Adds a block of type `type_name` on `operands`, as wide as the product bits that the graph computes.
    fn try_add_multiplier(
        &mut self,
        type_name: &str,
        operands: &[&[Lit]],
        product: ExpectedProduct,
    ) -> Option<usize> {
        // A narrow model is cheap to simulate, and rejects nearly every wrong bit order.
        let low_operands = operands
            .iter()
            .map(|operand| &operand[..operand.len().min(MIN_WORD_WIDTH)])
            .collect_vec();
        let low_claim =
            self.create_claim(type_name, &low_operands, &[("width", MIN_WORD_WIDTH)])?;
        let low_outputs = self.find_output_nets(&low_claim, product.bits);
        if !low_outputs.last().is_some_and(Option::is_some) {
            return None;
        }

        let product_width = operands[0].len() + operands[1].len();
        let full_width = match operands.get(2) {
            Some(addend) => product_width.max(addend.len()) + 1,
            None => product_width,
        };
        let max_width = full_width.min(product.bits.len() + MAX_EXTRA_PRODUCT_BITS);
        let widest_claim = self.create_claim(type_name, operands, &[("width", max_width)])?;
        let mut outputs = self.find_output_nets(&widest_claim, product.bits);
        let width = outputs.iter().rposition(Option::is_some)? + 1;
        outputs.truncate(width);

        let output_word = outputs
            .iter()
            .map(|output| output.unwrap_or(Lit::FALSE))
            .collect_vec();
        let is_matched = |lit: &&Lit| {
            lit.is_constant() || output_word.iter().any(|output| output.node() == lit.node())
        };
        let matched_count = product.bits.iter().filter(is_matched).count();
        let missing_count = outputs.iter().filter(|output| output.is_none()).count();
        if matched_count < product.min_matched_count || missing_count > MAX_MISSING_OUTPUTS {
            return None;
        }

        let claim = self.create_claim(type_name, operands, &[("width", width)])?;
        let candidate_index =
            self.try_add_candidate(BlockClaim { outputs, ..claim }, MULTIPLIER_EVIDENCE)?;
        for operand in operands {
            self.word_layout.add_ordered_word(operand);
        }
        self.word_layout.add_ordered_word(&output_word);
        Some(candidate_index)
    }
}
