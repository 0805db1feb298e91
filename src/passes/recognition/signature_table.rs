//! Random-simulation signatures of AIG nodes, with a hash index from signature to nodes.
//! Equal signatures only suggest equivalence, which the caller must prove.

use rustc_hash::FxHashMap;

use crate::aig::{Aig, Lit, Node, ShapeGraph, Signature, SimulationWord};

/// The most nodes that one lookup visits. A larger class consists mostly of nodes that the patterns never toggle.
const MAX_CLASS_SIZE: usize = 8;

pub struct SignatureTable {
    values: Vec<Signature>,
    /// The highest node with each key.
    bucket_heads: FxHashMap<u64, Node>,
    /// For each node, the next lower node with the same key.
    bucket_links: Vec<Option<Node>>,
}

impl SignatureTable {
    /// Simulates `shapes.aig` on random patterns, and indexes the nodes that have fanout.
    pub fn from_shapes(shapes: &ShapeGraph) -> Self {
        let values = shapes.aig.simulate_signatures();
        let mut bucket_heads =
            FxHashMap::with_capacity_and_hasher(values.len(), Default::default());
        let mut bucket_links = vec![None; values.len()];
        for node in shapes.aig.iter_nodes() {
            if shapes.has_fanout(node) {
                let key = Self::compute_key(values[node.index()]);
                bucket_links[node.index()] = bucket_heads.insert(key, node);
            }
        }
        Self {
            values,
            bucket_heads,
            bucket_links,
        }
    }

    /// Computes the signatures of the gates added to `aig` since the last simulation. They are not indexed.
    pub fn simulate_new_gates(&mut self, aig: &Aig) {
        for index in self.values.len()..aig.node_count() {
            let fanins = aig
                .get_fanins(Node(index as u32))
                .expect("every node added after the first simulation is a gate");
            self.values
                .push(Signature::simulate_and(fanins, &self.values));
        }
    }

    pub fn get_signature(&self, lit: Lit) -> Signature {
        lit.get_word(&self.values)
    }

    /// Computes the output signatures of `model` with its inputs connected to the literals `inputs`.
    pub fn simulate_outputs(&self, model: &Aig, inputs: &[Lit]) -> Vec<Signature> {
        let values = model.simulate_nodes(inputs.iter().map(|input| self.get_signature(*input)));
        model
            .outputs
            .iter()
            .map(|output| output.get_word(&values))
            .collect()
    }

    /// Hashes `signature` independently of its polarity. The hash is linear over GF(2):
    /// `key(a ^ b) == key(a) ^ key(b)`.
    pub fn compute_key(signature: Signature) -> u64 {
        let polarity = (signature[0] & 1).wrapping_neg();
        signature.iter().fold(0, |key: u64, word| {
            (key ^ key << 13 ^ key >> 7).rotate_left(23) ^ word ^ polarity
        })
    }

    pub(crate) fn has_key(&self, key: u64) -> bool {
        self.bucket_heads.contains_key(&key)
    }

    /// The indexed literals whose signature equals `signature`, in descending node order.
    pub fn find_literals(&self, signature: Signature) -> impl Iterator<Item = Lit> {
        let bucket_head = self
            .bucket_heads
            .get(&Self::compute_key(signature))
            .copied();
        std::iter::successors(bucket_head, |node| self.bucket_links[node.index()])
            .take(MAX_CLASS_SIZE)
            .flat_map(|node| [node.to_lit(), !node.to_lit()])
            .filter(move |lit| self.get_signature(*lit) == signature)
    }
}
