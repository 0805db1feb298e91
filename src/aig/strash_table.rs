//! The structural hash table, which finds an AND gate by its fanins.

use hashbrown::HashTable;

use super::literal::{Lit, Node};

/// A set of gates, hashed by their two fanins in ascending order. It stores only node indices: each method takes
/// `keys`, in which the owner stores the fanins of each node.
#[derive(Clone, Debug)]
pub(crate) struct StrashTable(HashTable<Node>);

impl StrashTable {
    pub fn with_capacity(gate_count: usize) -> Self {
        Self(HashTable::with_capacity(gate_count))
    }

    #[inline]
    pub fn find_gate(&self, keys: &[[Lit; 2]], key: [Lit; 2]) -> Option<Node> {
        let has_key = |node: &Node| keys[node.index()] == key;
        self.0.find(hash_fanins(key), has_key).copied()
    }

    /// Returns the gate with `key`. If there is none, appends one to `keys`.
    #[inline]
    pub fn find_or_add_gate(&mut self, keys: &mut Vec<[Lit; 2]>, key: [Lit; 2]) -> Node {
        let entry = self.0.entry(
            hash_fanins(key),
            |node| keys[node.index()] == key,
            |node| hash_fanins(keys[node.index()]),
        );
        let entry = entry.or_insert_with(|| {
            keys.push(key);
            Node(keys.len() as u32 - 1)
        });
        *entry.get()
    }

    /// Inserts `gate`, whose key must not be in the table.
    #[inline]
    pub fn insert_gate(&mut self, keys: &[[Lit; 2]], gate: Node) {
        let hash_node = |node: &Node| hash_fanins(keys[node.index()]);
        self.0.insert_unique(hash_node(&gate), gate, hash_node);
    }

    /// Removes the gate with `key`, if there is one.
    #[inline]
    pub fn remove_gate(&mut self, keys: &[[Lit; 2]], key: [Lit; 2]) {
        let has_key = |node: &Node| keys[node.index()] == key;
        if let Ok(entry) = self.0.find_entry(hash_fanins(key), has_key) {
            entry.remove();
        }
    }
}

/// Multiplicative (Fibonacci) hashing of the two fanins of a gate.
#[inline]
fn hash_fanins([a, b]: [Lit; 2]) -> u64 {
    (u64::from(a.0) << 32 | u64::from(b.0))
        .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        .rotate_left(26)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_gate_reflects_insertions_and_removals() {
        let mut keys = vec![[Lit::FALSE; 2]; 3];
        let mut table = StrashTable::with_capacity(0);
        let key = [Lit(2), Lit(5)];
        let gate = table.find_or_add_gate(&mut keys, key);
        assert_eq!(gate, Node(3));
        assert_eq!(table.find_or_add_gate(&mut keys, key), gate);

        table.remove_gate(&keys, key);
        assert_eq!(table.find_gate(&keys, key), None);
        table.insert_gate(&keys, gate);
        assert_eq!(table.find_gate(&keys, key), Some(gate));
    }
}
