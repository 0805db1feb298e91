//! Bit-parallel simulation signatures. The patterns are exhaustive if the inputs are few enough;
//! otherwise they are random, and SAT counterexamples progressively overwrite them.

use super::gate::AND_TYPE;
use super::network::ResubNetwork;
use crate::aig::{Lit, Node, PatternGenerator, SimulationVector};

/// The 64-bit words per signature: 1,024 patterns, which is exhaustive for up to 10 inputs.
const SIGNATURE_WORDS: usize = 16;
/// The leading words that stay random. The other words are a ring buffer of counterexamples.
const RANDOM_WORDS: usize = 3;
/// The version of the constant and the inputs, whose words are never stale.
const INPUT_VERSION: u32 = u32::MAX;

pub(super) type ResubSignature = SimulationVector<SIGNATURE_WORDS>;

pub(super) struct IncrementalSimulator {
    signatures: Vec<ResubSignature>,
    /// For each node, the version and value of the word that receives counterexamples, which is
    /// resimulated lazily. It is stored apart from `signatures` so that a whole cone fits in cache.
    active_words: Vec<(u32, u64)>,
    /// The number of counterexamples added. An active word with a lower version is stale.
    version: u32,
    /// The bit position of the latest counterexample in a signature.
    pattern_index: usize,
    first_gate_index: usize,
    stack: Vec<Node>,
    /// The number of active words resimulated so far, as a measure of work.
    pub refreshed_word_count: u64,
}

impl IncrementalSimulator {
    pub fn new(input_count: usize, seed: u64) -> Self {
        let mut signatures = vec![ResubSignature::ZERO; 1 + input_count];
        if input_count <= ResubSignature::VARIABLE_COUNT {
            signatures[1..].copy_from_slice(&ResubSignature::create_variables()[..input_count]);
        } else {
            let mut pattern_generator = PatternGenerator::new(seed);
            for word_index in 0..SIGNATURE_WORDS {
                let words = pattern_generator.generate_words(input_count);
                for (signature, word) in signatures[1..].iter_mut().zip(words) {
                    signature.0[word_index] = word;
                }
            }
        }

        Self {
            signatures,
            active_words: Vec::new(),
            version: 0,
            pattern_index: 64 * RANDOM_WORDS,
            first_gate_index: 1 + input_count,
            stack: Vec::new(),
            refreshed_word_count: 0,
        }
    }

    /// Whether the signatures contain every input pattern, so that equal signatures are a proof.
    pub fn is_exhaustive(&self) -> bool {
        self.first_gate_index <= 1 + ResubSignature::VARIABLE_COUNT
    }

    /// Simulates all gates of `network`, whose node indices must be in topological order.
    pub fn simulate_network(&mut self, network: &ResubNetwork) {
        let word_index = self.pattern_index / 64;
        self.signatures.truncate(self.first_gate_index);
        self.active_words.clear();
        self.active_words.extend(
            self.signatures
                .iter()
                .map(|signature| (INPUT_VERSION, signature.0[word_index])),
        );

        for index in self.first_gate_index..network.node_count() {
            self.simulate_node(network, Node(index as u32));
        }
    }

    /// Simulates a new or modified gate. The signatures of its fanins must be up to date.
    pub fn simulate_node(&mut self, network: &ResubNetwork, node: Node) {
        let gate = network.get_gate(node);
        let gate_type = network.library.get_type(gate.type_id);
        let signature =
            gate_type.compute_table(gate.inputs(), |fanin| &self.get_signature(fanin).0);
        let active_word = (self.version, signature.0[self.pattern_index / 64]);
        if node.index() == self.signatures.len() {
            self.signatures.push(signature);
            self.active_words.push(active_word);
        } else {
            self.signatures[node.index()] = signature;
            self.active_words[node.index()] = active_word;
        }
    }

    /// The signature of `node`. It reflects the latest counterexample only after
    /// [`Self::refresh_node`].
    #[inline]
    pub fn get_signature(&self, node: Node) -> &ResubSignature {
        &self.signatures[node.index()]
    }

    /// Updates the signature of `node` with all counterexamples added so far.
    #[inline]
    pub fn refresh_node(&mut self, network: &ResubNetwork, node: Node) {
        if self.active_words[node.index()].0 < self.version {
            self.refresh_cone(network, node);
        }
        self.signatures[node.index()].0[self.pattern_index / 64] =
            self.active_words[node.index()].1;
    }

    /// Resimulates the stale active words in the fanin cone of `root`, depth first.
    fn refresh_cone(&mut self, network: &ResubNetwork, root: Node) {
        self.stack.push(root);
        while let Some(&node) = self.stack.last() {
            let gate = network.get_gate(node);
            let stack_length = self.stack.len();
            for input in gate.inputs() {
                if self.active_words[input.node().index()].0 < self.version {
                    self.stack.push(input.node());
                }
            }
            if self.stack.len() > stack_length {
                continue;
            }

            let get_words = |fanin: Node| std::array::from_ref(&self.active_words[fanin.index()].1);
            let word = match gate.inputs() {
                [a, b] if gate.type_id == AND_TYPE => {
                    (get_words(a.node())[0] ^ a.inversion_mask())
                        & (get_words(b.node())[0] ^ b.inversion_mask())
                }
                inputs => {
                    let gate_type = network.library.get_type(gate.type_id);
                    gate_type.compute_table(inputs, get_words).0[0]
                }
            };
            self.active_words[node.index()] = (self.version, word);
            self.stack.pop();
            self.refreshed_word_count += 1;
        }
    }

    /// Makes the input literals `assignment` true in the oldest pattern of the ring buffer. The
    /// other inputs keep their values, so the pattern may still act as its old counterexample too.
    pub fn add_counterexample(
        &mut self,
        network: &ResubNetwork,
        assignment: impl IntoIterator<Item = Lit>,
    ) {
        let pattern_index = if self.pattern_index + 1 == 64 * SIGNATURE_WORDS {
            64 * RANDOM_WORDS
        } else {
            self.pattern_index + 1
        };
        let word_index = pattern_index / 64;
        let bit_index = pattern_index % 64;

        // On entering a new word, write the old active words back and load the new ones.
        if bit_index == 0 {
            for node in (0..network.node_count() as u32).map(Node) {
                if network.is_live(node) {
                    self.refresh_node(network, node);
                }
            }
            for ((_, word), signature) in self.active_words.iter_mut().zip(&self.signatures) {
                *word = signature.0[word_index];
            }
        }

        self.pattern_index = pattern_index;
        let bit_mask = 1 << bit_index;
        for lit in assignment {
            let word = &mut self.active_words[lit.node().index()].1;
            *word = (*word & !bit_mask) | (bit_mask & !lit.inversion_mask());
            self.signatures[lit.node().index()].0[word_index] = *word;
        }
        self.version += 1;
    }
}
