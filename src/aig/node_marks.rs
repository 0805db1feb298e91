//! A map from nodes to values that is cleared in constant time by incrementing a traversal id.

use std::marker::PhantomData;
use std::ops::Index;

use super::literal::Node;

/// The values of the nodes that the current traversal has marked. `Key` may be any dense index.
#[derive(Clone, Default)]
pub(crate) struct NodeMarks<T, Key = Node> {
    /// For each key, the traversal id at its last insertion, and the value inserted.
    entries: Vec<(u32, T)>,
    /// Never 0 after [`Self::clear`], so that a default entry is unmarked.
    traversal_id: u32,
    key_type: PhantomData<Key>,
}

impl<T: Copy + Default, Key: Into<usize>> NodeMarks<T, Key> {
    /// Removes all marks and ensures capacity for `key_count` keys. Required before first use.
    #[inline]
    pub fn clear(&mut self, key_count: usize) {
        if self.traversal_id == u32::MAX {
            // The ids are about to repeat, which would make old entries valid again.
            self.entries.clear();
            self.traversal_id = 0;
        }
        self.traversal_id += 1;
        if self.entries.len() < key_count {
            self.entries.resize(key_count, Default::default());
        }
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<T> {
        let (traversal_id, value) = self.entries[key.into()];
        (traversal_id == self.traversal_id).then_some(value)
    }

    #[inline]
    pub fn contains(&self, key: Key) -> bool {
        self.entries[key.into()].0 == self.traversal_id
    }

    /// Sets the value of `key`, and returns whether `key` was unmarked.
    #[inline]
    pub fn insert(&mut self, key: Key, value: T) -> bool {
        let entry = &mut self.entries[key.into()];
        let was_unmarked = entry.0 != self.traversal_id;
        *entry = (self.traversal_id, value);
        was_unmarked
    }
}

impl<T, Key: Into<usize>> Index<Key> for NodeMarks<T, Key> {
    type Output = T;

    /// The value of `key`, which must be marked. Only debug builds check that it is.
    #[inline]
    fn index(&self, key: Key) -> &T {
        let (traversal_id, value) = &self.entries[key.into()];
        debug_assert_eq!(*traversal_id, self.traversal_id, "the key is not marked");
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clear_removes_marks_and_adds_unmarked_nodes() {
        let mut marks = NodeMarks::<u32>::default();
        marks.clear(2);
        assert!(marks.insert(Node(1), 7));
        assert!(!marks.insert(Node(1), 8));
        assert_eq!(marks.get(Node(1)), Some(8));
        assert_eq!(marks[Node(1)], 8);

        marks.clear(3);
        assert_eq!(marks.get(Node(1)), None);
        assert!(!marks.contains(Node(2)));
    }

    #[test]
    fn clear_removes_marks_when_traversal_id_overflows() {
        let mut marks = NodeMarks::<()>::default();
        marks.clear(2);
        marks.insert(Node(1), ());
        marks.traversal_id = u32::MAX;

        marks.clear(2);
        assert!(!marks.contains(Node(0)));
        assert!(!marks.contains(Node(1)));
    }
}
