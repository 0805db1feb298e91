//! A cached index of a large library, with which a design reads only the entries that might apply to it.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::files::resolved;
use super::save;
use crate::base::FormatError;
use crate::formats::ron;
use crate::rules::{LazyEntry, LazyEntryIndex, Library, RequiredFeature, decode_list, encode_list};

/// Smaller libraries are read whole in about a millisecond.
const LEAST_BYTES: u64 = 32 << 10;
/// An index goes by its library's size and time. A younger file might change again within one tick of that clock.
const LEAST_AGE: Duration = Duration::from_millis(100);

/// Changes whenever the meaning of an index does.
const LAYOUT: u32 = 3;

/// An open library, and where its sleepers are in it.
pub(super) struct Digest {
    file: File,
    /// The start and the end of each part of the file that is always read.
    awake: Vec<u32>,
    /// The places of a sleeper are the starts and ends of its entries.
    pub roster: Arc<LazyEntryIndex>,
}

impl Digest {
    /// `None` for a library that is better read whole: one that is small, has just changed, or has a fault.
    pub fn open(path: &Path, home: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let (length, modified) = file
            .metadata()
            .and_then(|it| Ok((it.len(), it.modified()?)))
            .ok()?;
        if !(LEAST_BYTES..u32::MAX.into()).contains(&length)
            || modified.elapsed().is_ok_and(|age| age < LEAST_AGE)
        {
            return None;
        }
        let cache = home.join("cache").join(format!(
            "{:016x}.index",
            FxBuildHasher.hash_one(resolved(path))
        ));
        let stamp = FxBuildHasher.hash_one((env!("CARGO_PKG_VERSION"), LAYOUT, length, modified));
        let afresh = || {
            index(&std::io::read_to_string(&file).ok()?)
                .ok()
                .inspect(|it| write_cache(&cache, stamp, it))
        };
        let mut words = read_cache(&cache, stamp).or_else(afresh)?;
        let awake = decode_list(&mut &words[..])?.to_vec();
        words.drain(..=awake.len());
        Some(Self {
            file,
            awake,
            roster: Arc::new(LazyEntryIndex(words)),
        })
    }

    /// The library without those who sleep on after these traits.
    pub fn awake(&mut self, seen: &FxHashSet<RequiredFeature>) -> Option<Library> {
        let (woken, mut text) = (self.roster.find_triggered(seen), String::new());
        for (start, end) in woken
            .into_iter()
            .flatten()
            .chain(&self.awake)
            .copied()
            .map(u64::from)
            .tuples()
            .sorted()
        {
            self.file.seek(SeekFrom::Start(start)).ok()?;
            (&self.file)
                .take(end - start)
                .read_to_string(&mut text)
                .ok()?;
        }
        ron::parse(&text).ok()
    }
}

/// The parts that are always read, as a list after its length, and then the roster.
fn index(text: &str) -> Result<Vec<u32>, FormatError> {
    let (sleepers, mut starts) = (
        ron::parse::<Library>(text)?.list_lazy_entries(),
        FxHashMap::default(),
    );
    for list in sleepers
        .iter()
        .flat_map(|it| &it.locations)
        .map(|(list, _)| *list)
        .unique()
    {
        starts.insert(list, ron::item_starts(text, list)?);
    }
    // An entry runs up to the next, so the last of each list stays awake.
    let placed = |LazyEntry {
                      locations: entries,
                      feature_sets: needs,
                  }| {
        let spans: Option<Vec<_>> = entries
            .into_iter()
            .map(|(list, index)| starts[list].get(index..index + 2))
            .collect();
        Some((
            spans?
                .into_iter()
                .flatten()
                .map(|offset| *offset as u32)
                .collect_vec(),
            needs,
        ))
    };
    let sleepers = sleepers.into_iter().filter_map(placed).collect_vec();
    let edges = sleepers
        .iter()
        .flat_map(|(spans, _)| spans)
        .copied()
        .chain([0, text.len() as u32])
        .sorted();
    let awake = edges
        .tuples()
        .filter(|(start, end)| start < end)
        .flat_map(<[u32; 2]>::from)
        .collect();
    Ok(encode_list(awake)
        .chain(LazyEntryIndex::new(&sleepers).0)
        .collect())
}

/// The file starts with a hash of the library's stamp and of the rest of itself.
fn read_cache(path: &Path, stamp: u64) -> Option<Vec<u32>> {
    let bytes = std::fs::read(path).ok()?;
    let (seal, rest) = bytes.split_first_chunk()?;
    let is_current = u64::from_le_bytes(*seal) == FxBuildHasher.hash_one((stamp, rest));
    is_current.then(|| {
        rest.as_chunks()
            .0
            .iter()
            .map(|word| u32::from_le_bytes(*word))
            .collect()
    })
}

/// An index that cannot be saved is made again next time.
fn write_cache(path: &Path, stamp: u64, words: &[u32]) {
    let bytes = words
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .collect_vec();
    let seal = FxBuildHasher.hash_one((stamp, &bytes[..])).to_le_bytes();
    path.parent()
        .into_iter()
        .for_each(|folder| _ = std::fs::create_dir_all(folder));
    _ = save(path, &[&seal[..], &bytes].concat());
}
