//! Recognizes a priority encoder from its ordered requests. The outputs are located by simulation with directed
//! patterns, because under uniform random patterns a low-priority request is almost never the first active one.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::search::{BlockRecognizer, MIN_WORD_WIDTH, NodeCoverage};
use crate::aig::{Lit, Node, Signature};
use crate::verify::{BlockClaim, ExtractedCone};

const PATTERN_COUNT: usize = 8 * size_of::<Signature>();
const SIMULATION_SEED: u64 = 4;
/// The most side inputs that are tried as an additional last request. Each one costs several simulations.
const MAX_SIDE_INPUTS: usize = 4;

const ENCODER_EVIDENCE: &str = "The first request that is raised decides every output";

/// Returns a signature for each of `requests`. In each pattern, one request (or none) is the first active one, and
/// those after it are random.
fn generate_priority_patterns(requests: &[Lit]) -> Vec<Signature> {
    // If there are more cases than patterns, they are sampled evenly.
    let case_count = requests.len() + 1;
    let get_first_active = |pattern: usize| {
        if case_count <= PATTERN_COUNT {
            pattern % case_count
        } else {
            pattern * requests.len() / (PATTERN_COUNT - 1)
        }
    };

    let mut rng = fastrand::Rng::with_seed(SIMULATION_SEED);
    let mut signatures = vec![Signature::default(); requests.len()];
    for (request_index, (request, signature)) in requests.iter().zip(&mut signatures).enumerate() {
        for (word_index, word) in signature.iter_mut().enumerate() {
            let mut active_mask = 0;
            let mut random_mask = 0;
            for bit in 0..64 {
                let first_active = get_first_active(64 * word_index + bit);
                active_mask |= u64::from(first_active == request_index) << bit;
                random_mask |= u64::from(first_active < request_index) << bit;
            }
            let random_bits = rng.u64(..);
            *word = if request.is_constant() {
                request.inversion_mask()
            } else {
                active_mask | (random_mask & random_bits)
            };
        }
    }
    signatures
}

fn has_all_outputs(claim: &BlockClaim) -> bool {
    claim.outputs.iter().all(Option::is_some)
}

impl BlockRecognizer<'_> {
    /// Adds a priority encoder on `requests`, which are in descending order of priority.
    pub(super) fn recognize_encoder(&mut self, requests: &[Lit]) -> Option<usize> {
        if requests.len() < MIN_WORD_WIDTH {
            return None;
        }
        let claim = self.find_best_encoder(requests)?;
        let candidate_index = self.try_add_candidate(claim.clone(), ENCODER_EVIDENCE)?;

        // The last output is the valid flag, and the others are the index.
        let index_bits = claim.outputs[..claim.outputs.len() - 1]
            .iter()
            .flatten()
            .copied()
            .collect_vec();
        self.word_layout.add_ordered_word(&claim.inputs);
        self.word_layout.add_ordered_word(&index_bits);
        Some(candidate_index)
    }

    /// Tries the variants of `requests` that the least significant output cannot distinguish. Returns an encoder that
    /// has nets for all its outputs, or else the first that has nets for its index.
    fn find_best_encoder(&mut self, requests: &[Lit]) -> Option<BlockClaim> {
        // There may be one more request, which does not affect the least significant output.
        let (_, side_inputs) = self.find_determined_nodes(requests);
        let side_lits = side_inputs
            .into_iter()
            .take(MAX_SIDE_INPUTS)
            .flat_map(|node| [node.to_lit(), !node.to_lit()]);
        let extra_requests =
            std::iter::once(None).chain(side_lits.chain([Lit::FALSE, Lit::TRUE]).map(Some));

        // The last two requests may be swapped and complemented.
        let (leading_requests, last_two) = requests.split_at(requests.len() - 2);
        let swapped_requests = [leading_requests, &[!last_two[1], !last_two[0]]].concat();

        let mut best_claim: Option<BlockClaim> = None;
        for (extra_request, base_requests) in
            extra_requests.cartesian_product([requests, &swapped_requests[..]])
        {
            let all_requests = base_requests
                .iter()
                .copied()
                .chain(extra_request)
                .collect_vec();
            for claim in self.match_encoders(&all_requests) {
                if best_claim.is_none() || has_all_outputs(&claim) {
                    best_claim = Some(claim);
                }
            }
            if best_claim.as_ref().is_some_and(has_all_outputs) || !self.consume_budget(1) {
                break;
            }
        }
        best_claim
    }

    /// Returns the nodes that are functions of `inputs` alone, including `inputs`, and the side inputs: other source
    /// nodes that share a fanout gate with one of those nodes.
    fn find_determined_nodes(&mut self, inputs: &[Lit]) -> (BTreeSet<Node>, Vec<Node>) {
        let mut determined_nodes: BTreeSet<Node> =
            inputs.iter().map(|input| input.node()).collect();
        let mut frontier: BTreeSet<Node> = determined_nodes
            .iter()
            .flat_map(|node| self.get_fanouts(*node))
            .copied()
            .collect();
        let mut side_inputs = Vec::new();
        while let Some(gate) = frontier.pop_first() {
            if !self.consume_budget(16) {
                break;
            }
            let mut fanins = self
                .get_aig()
                .get_fanins(gate)
                .into_iter()
                .flatten()
                .map(Lit::node);
            if let Some(side_input) = fanins.find(|fanin| !determined_nodes.contains(fanin)) {
                if self.get_coverage(side_input) == NodeCoverage::Source {
                    side_inputs.push(side_input);
                }
            } else if determined_nodes.insert(gate) {
                frontier.extend(self.get_fanouts(gate));
            }
        }
        (determined_nodes, side_inputs.into_iter().unique().collect())
    }

    /// Returns the encoders on `requests`, numbered in either direction, whose index bits all match nets in simulation.
    fn match_encoders(&mut self, requests: &[Lit]) -> Vec<BlockClaim> {
        let request_indices: FxHashMap<Node, usize> = requests
            .iter()
            .enumerate()
            .map(|(index, lit)| (lit.node(), index))
            .collect();
        let patterns = generate_priority_patterns(requests);
        let nets_by_signature =
            self.simulate_determined_nets(requests, &request_indices, &patterns);

        let mut claims = Vec::new();
        for (type_name, is_reversed) in [("HighPriorityEncoder", true), ("PriorityEncoder", false)]
        {
            let mut pin_order = (0..requests.len()).collect_vec();
            if is_reversed {
                pin_order.reverse();
            }
            let inputs = pin_order.iter().map(|index| requests[*index]).collect_vec();
            let Some(claim) = self.create_claim(type_name, &[&inputs], &[]) else {
                continue;
            };

            let model = self.get_model(&claim.block_type);
            let model_values = model
                .aig
                .simulate_nodes(pin_order.iter().map(|index| patterns[*index]));
            let find_net = |model_output: &Lit| {
                let signature = model_output.get_word(&model_values);
                nets_by_signature
                    .get(&signature)
                    .copied()
                    .filter(|net| !request_indices.contains_key(&net.node()))
            };
            let outputs = model.aig.outputs.iter().map(find_net).collect_vec();
            if outputs[..outputs.len() - 1].iter().all(Option::is_some) {
                claims.push(BlockClaim { outputs, ..claim });
            }
        }
        claims
    }

    /// Simulates the nodes that `requests` determine under `patterns`, and indexes their literals by signature. Among
    /// literals with equal signatures, an output of the graph takes precedence, and then the latest.
    fn simulate_determined_nets(
        &mut self,
        requests: &[Lit],
        request_indices: &FxHashMap<Node, usize>,
        patterns: &[Signature],
    ) -> FxHashMap<Signature, Lit> {
        let (determined_nodes, _) = self.find_determined_nodes(requests);
        let nets = determined_nodes.into_iter().map(Node::to_lit).collect_vec();
        let cone = ExtractedCone::from_roots(self.get_aig(), &nets, |node| {
            request_indices.contains_key(&node)
        });
        let leaf_values = cone.leaves.iter().map(|leaf| {
            let index = request_indices[leaf];
            patterns[index].map(|word| word ^ requests[index].inversion_mask())
        });
        let values = cone.aig.simulate_nodes(leaf_values);

        nets.iter()
            .zip(&cone.aig.outputs)
            .flat_map(|(&net, &cone_lit)| [(net, cone_lit), (!net, !cone_lit)])
            .sorted_by_key(|(net, _)| (self.is_graph_output(net.node()), *net))
            .map(|(net, cone_lit)| (cone_lit.get_word(&values), net))
            .collect()
    }
}
