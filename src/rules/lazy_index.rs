//! An inverted index from features to the lazy library entries that require them.
//!
//! The index is one array of words, so it is stored in a file without conversion. A query reads only the entries that
//! are keyed by a feature that has been seen.

use itertools::Itertools;
use rustc_hash::FxHashSet;

/// The hash of a necessary condition for a library entry to apply. A collision only loads an entry unnecessarily.
pub type RequiredFeature = u32;

/// The key of an empty feature set, which is always satisfied.
const UNCONDITIONAL_KEY: RequiredFeature = 0;

/// A sorted list of `(feature, record offset)` pairs, followed by one record per entry. A record is two lists: the
/// entry's locations, and its feature sets, each itself a list. Every list is prefixed with its length in words.
#[derive(Debug)]
pub struct LazyEntryIndex(pub Vec<u32>);

/// Splits a length-prefixed list off the front of `words`. Returns `None` if `words` is too short.
pub fn decode_list<'a>(words: &mut &'a [u32]) -> Option<&'a [u32]> {
    let length = *words.split_off_first()? as usize;
    words.split_off(..length)
}

/// Prefixes `list` with its length.
pub fn encode_list(list: Vec<u32>) -> impl Iterator<Item = u32> {
    [list.len() as u32].into_iter().chain(list)
}

impl LazyEntryIndex {
    /// Each entry is given as its encoded locations and its feature sets. It is triggered once all features of one set
    /// have been seen. Each set is keyed by its rarest feature.
    pub fn new(entries: &[(Vec<u32>, Vec<Vec<RequiredFeature>>)]) -> Self {
        let feature_counts = entries
            .iter()
            .flat_map(|(_, feature_sets)| feature_sets)
            .flatten()
            .counts();

        let mut keys = Vec::new();
        let mut records = Vec::new();
        for (locations, feature_sets) in entries {
            for features in feature_sets {
                let rarest = features
                    .iter()
                    .min_by_key(|feature| feature_counts[feature]);
                keys.push([
                    rarest.copied().unwrap_or(UNCONDITIONAL_KEY),
                    records.len() as u32,
                ]);
            }
            let encoded_sets = feature_sets.iter().cloned().flat_map(encode_list).collect();
            records.extend(encode_list(locations.clone()));
            records.extend(encode_list(encoded_sets));
        }

        keys.sort_unstable();
        Self(encode_list(keys.into_flattened()).chain(records).collect())
    }

    /// The encoded locations of each entry that `seen_features` trigger, sorted and without duplicates.
    pub fn find_triggered(&self, seen_features: &FxHashSet<RequiredFeature>) -> Vec<&[u32]> {
        let mut records = &self.0[..];
        let (keys, _) = decode_list(&mut records).unwrap_or_default().as_chunks();
        let find_offsets = |feature: RequiredFeature| {
            let start = keys.partition_point(|[key, _]| *key < feature);
            keys[start..]
                .iter()
                .take_while(move |[key, _]| *key == feature)
                .map(|[_, offset]| *offset as usize)
        };
        let decode_if_triggered = |offset: usize| {
            let mut record = records.get(offset..)?;
            let locations = decode_list(&mut record)?;
            let mut feature_sets = decode_list(&mut record)?;
            while let Some(features) = decode_list(&mut feature_sets) {
                if features
                    .iter()
                    .all(|feature| seen_features.contains(feature))
                {
                    return Some(locations);
                }
            }
            None
        };

        seen_features
            .iter()
            .copied()
            .chain([UNCONDITIONAL_KEY])
            .flat_map(find_offsets)
            .filter_map(decode_if_triggered)
            .sorted_unstable()
            .dedup()
            .collect()
    }
}
