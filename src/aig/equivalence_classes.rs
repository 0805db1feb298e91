//! Candidate equivalence classes: nodes whose simulation values have so far been equal, up to complementation.

use rustc_hash::FxHashMap;

use super::literal::{Lit, Node};

#[derive(Clone)]
pub(crate) struct EquivalenceClasses {
    /// For each node, the literal of the lowest node that has matched it on all patterns.
    representatives: Vec<Lit>,
    /// The nodes that are not the representative of their class, in ascending order.
    candidates: Vec<Node>,
}

impl EquivalenceClasses {
    /// Creates the classes from `values`, which holds one simulation word for each node.
    pub fn new(values: &[u64]) -> Self {
        let mut classes = Self {
            representatives: values
                .iter()
                .map(|word| Lit::from_bool(word & 1 == 1))
                .collect(),
            candidates: (1..values.len() as u32).map(Node).collect(),
        };
        classes.refine_classes(values);
        classes
    }

    /// The literal that `node` may be equivalent to, or `None` if `node` represents its class.
    pub fn get_representative(&self, node: Node) -> Option<Lit> {
        let representative = self.representatives[node.index()];
        (representative.node() != node).then_some(representative)
    }

    /// Splits the classes whose members differ in `values`, which holds one new simulation word for each node.
    pub fn refine_classes(&mut self, values: &[u64]) {
        // The representative of each new class, keyed by the old representative and the word that split from it.
        let mut new_representatives: FxHashMap<(Node, u64), Lit> = FxHashMap::default();
        self.candidates.retain(|&node| {
            let representative = self.representatives[node.index()];
            if representative.get_word(values) != values[node.index()] {
                let normalized_lit = node.to_lit() ^ representative.is_inverted();
                let key = (representative.node(), normalized_lit.get_word(values));
                let new_representative = *new_representatives.entry(key).or_insert(normalized_lit);
                self.representatives[node.index()] =
                    new_representative ^ representative.is_inverted();
            }
            self.representatives[node.index()].node() != node
        });
    }
}
