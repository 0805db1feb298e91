//! Lazy loading of large libraries: an entry is not parsed until a circuit has the features that it requires.
//!
//! A feature is a condition that is cheap to test and that any match implies, such as "a `Mux` reads an `Add`". A run
//! that triggers no unloaded entry therefore has the same result as a run with the whole library.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashSet;

use super::lazy_index::{LazyEntryIndex, RequiredFeature};

/// The features seen so far, and the index of the lazy entries of each library.
#[derive(Debug, Default)]
pub struct LoadTriggers {
    seen_features: Mutex<FxHashSet<RequiredFeature>>,
    indexes: Vec<Arc<LazyEntryIndex>>,
    /// The number of entries that the initial features trigger.
    loaded_count: usize,
}

impl LoadTriggers {
    /// The caller must have loaded every entry of `indexes` that `seen_features` trigger.
    pub fn new(
        seen_features: FxHashSet<RequiredFeature>,
        indexes: Vec<Arc<LazyEntryIndex>>,
    ) -> Self {
        let loaded_count = count_triggered(&indexes, &seen_features);
        Self {
            seen_features: Mutex::new(seen_features),
            indexes,
            loaded_count,
        }
    }

    pub fn seen_features(&self) -> FxHashSet<RequiredFeature> {
        self.lock_features().clone()
    }

    pub fn has_lazy_entries(&self) -> bool {
        !self.indexes.is_empty()
    }

    /// Whether the features seen so far trigger an entry that is not loaded.
    pub fn has_pending_loads(&self) -> bool {
        count_triggered(&self.indexes, &self.seen_features()) > self.loaded_count
    }

    /// Adds `features` to those seen. Returns `true` if one of them is new and an unloaded entry is now triggered.
    pub(super) fn record_features(&self, features: impl Iterator<Item = RequiredFeature>) -> bool {
        let mut seen_features = self.lock_features();
        let previous_count = seen_features.len();
        seen_features.extend(features);
        seen_features.len() > previous_count
            && count_triggered(&self.indexes, &seen_features) > self.loaded_count
    }

    fn lock_features(&self) -> MutexGuard<'_, FxHashSet<RequiredFeature>> {
        self.seen_features
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn count_triggered(
    indexes: &[Arc<LazyEntryIndex>],
    seen_features: &FxHashSet<RequiredFeature>,
) -> usize {
    indexes
        .iter()
        .map(|index| index.find_triggered(seen_features).len())
        .sum()
}
