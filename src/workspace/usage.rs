//! Counts the runs that used each rule and macrorule of a library, and prunes those that few did.
//!
//! The counts are stored in the data directory, so that using a library never writes to it. A record is stored under
//! the path that the library had at the time, with a fingerprint of the entry. It also counts for an entry of the same
//! name and fingerprint at another path, so a library keeps its counts when it is moved or copied.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::files::resolved;
use super::{Error, LibraryFile, Workspace, read_text, save};
use crate::base::FileError;
use crate::base::Name;
use crate::ebl::Macrorule;
use crate::flow::SynthesisResult;
use crate::formats::ron;
use crate::rules::{ExpandedRule, Library, RuleOrigin, hash_text};
use crate::verify::Stage;

pub(super) const USAGE_FILE: &str = "usage.ron";

/// The records of each library, by entry name. A library's key is its path, or the name of a built-in library.
#[derive(Clone, Debug, Default)]
pub struct Usage(BTreeMap<String, BTreeMap<Name, Record>>);

/// The accumulated uses of one rule or macrorule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub runs: u64,
    /// The sum of the gains that were estimated for its word-level steps when they were taken.
    pub area_saved: f64,
    /// That of the [`EntryKey`]. The records of release 0.1.0 have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<u64>,
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.runs {
            0 => write!(f, "in no run yet")?,
            1 => write!(f, "in 1 run")?,
            runs => write!(f, "in {runs} runs")?,
        }
        if self.area_saved > 0.0 {
            write!(f, ", saving an estimated area of {:.0}", self.area_saved)
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PruneParams {
    pub min_uses: u64,
    /// Whether learned rules are pruned too. They are only retracted, since nothing could compute them again.
    pub includes_rules: bool,
    pub is_dry_run: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pruned {
    pub library: PathBuf,
    pub macrorules: Vec<Name>,
    pub rules: Vec<Name>,
    /// Whether all macrorules were kept because the data directory has no record of the library.
    pub is_usage_unknown: bool,
}

/// Identifies a rule or macrorule in [`Usage`].
struct EntryKey {
    library: String,
    name: Name,
    /// A hash of content that neither moving the library nor renaming a rule changes.
    fingerprint: u64,
}

impl EntryKey {
    fn from_macrorule(library: String, macrorule: &Macrorule) -> Self {
        let content = (
            &macrorule.source,
            macrorule.level,
            &macrorule.context,
            &macrorule.when,
            &macrorule.then,
        );
        Self {
            library,
            name: macrorule.name.clone(),
            fingerprint: hash_text(&ron::print_compactly(&content)),
        }
    }

    /// A learned rule is identified by its precedent, and a written one by its name alone.
    fn from_rule(library: String, name: &str, origin: Option<&RuleOrigin>) -> Self {
        let precedent = origin.map(|origin| (&origin.before, &origin.after));
        Self {
            library,
            name: name.into(),
            fingerprint: hash_text(&ron::print_compactly(&precedent)),
        }
    }

    /// Whether `record`, which is stored under this entry's name in `library`, counts for this entry.
    fn owns_record(&self, library: &str, record: &Record) -> bool {
        if library == self.library {
            return true;
        }
        let path = Path::new(library);
        let are_files = path.is_absolute() && Path::new(&self.library).is_absolute();
        match record.fingerprint {
            Some(fingerprint) => are_files && fingerprint == self.fingerprint,
            // Without a fingerprint, any library that is gone may be this one.
            None => are_files && !path.exists(),
        }
    }
}

impl Usage {
    fn read(path: &Path) -> Result<Self, FileError> {
        if !path.exists() {
            return Ok(Self::default());
        }
        ron::parse(&read_text(path)?)
            .map(Self)
            .map_err(|error| error.in_file(path))
    }

    /// The sum of the records of `entry` under all paths, or `None` if it has no record.
    fn sum_records(&self, entry: &EntryKey) -> Option<Record> {
        let records = self.0.iter().filter_map(|(library, records)| {
            let record = records.get(&entry.name)?;
            entry.owns_record(library, record).then_some(*record)
        });
        records.reduce(|sum, record| Record {
            runs: sum.runs.saturating_add(record.runs),
            area_saved: sum.area_saved + record.area_saved,
            ..sum
        })
    }

    fn count_runs(&self, entry: &EntryKey) -> u64 {
        self.sum_records(entry).unwrap_or_default().runs
    }

    fn get_or_insert_record(&mut self, entry: &EntryKey) -> &mut Record {
        let records = self.0.entry(entry.library.clone()).or_default();
        let record = records.entry(entry.name.clone()).or_default();
        record.fingerprint = Some(entry.fingerprint);
        record
    }

    fn remove_record(&mut self, entry: &EntryKey) {
        if let Some(records) = self.0.get_mut(&entry.library) {
            records.remove(&entry.name);
        }
    }
}

fn get_path_key(library: &Path) -> String {
    resolved(library).to_string_lossy().into_owned()
}

/// Removes the `library/` that qualifies a name which two libraries have.
fn strip_library_prefix<'a>(name: &'a str, library: &str) -> &'a str {
    name.strip_prefix(library)
        .and_then(|rest| rest.strip_prefix('/'))
        .unwrap_or(name)
}

impl Workspace {
    fn get_usage_path(&self) -> Result<PathBuf, Error> {
        let home = self.setup.home.as_ref().ok_or(Error::NoHome)?;
        Ok(home.join(USAGE_FILE))
    }

    pub fn usage(&self) -> Result<Usage, Error> {
        Ok(Usage::read(&self.get_usage_path()?)?)
    }

    /// How many runs used the loaded rule or macrorule `name`.
    pub fn count_runs(&self, usage: &Usage, name: &str) -> u64 {
        self.find_entry_key(name)
            .map_or(0, |entry| usage.count_runs(&entry))
    }

    pub fn record(&self, usage: &Usage, rule: &ExpandedRule) -> Record {
        usage
            .sum_records(&self.get_rule_key(rule))
            .unwrap_or_default()
    }

    fn get_library_key(&self, library: &str) -> String {
        self.library_path(library)
            .map_or_else(|| library.into(), get_path_key)
    }

    fn get_rule_key(&self, rule: &ExpandedRule) -> EntryKey {
        EntryKey::from_rule(
            self.get_library_key(&rule.library),
            strip_library_prefix(&rule.name, &rule.library),
            rule.origin.as_ref(),
        )
    }

    fn find_entry_key(&self, name: &str) -> Option<EntryKey> {
        if let Some((_, rule)) = self.grammar.find_rule(name) {
            return Some(self.get_rule_key(rule));
        }
        let stored = self.grammar.macrorule_store().find_by_name(name)?;
        let library = self.get_library_key(&stored.library);
        Some(EntryKey {
            name: strip_library_prefix(name, &stored.library).into(),
            ..EntryKey::from_macrorule(library, &stored.macrorule)
        })
    }

    /// Lets a renamed rule keep its record.
    pub(super) fn move_record(&self, rule: &ExpandedRule, new_name: &str) {
        let mut entry = self.get_rule_key(rule);
        _ = self.change_usage(|usage| {
            let record = usage.sum_records(&entry).unwrap_or_default();
            usage.remove_record(&entry);
            entry.name = new_name.into();
            let renamed = usage.get_or_insert_record(&entry);
            renamed.runs = record.runs;
            renamed.area_saved = record.area_saved;
        });
    }

    /// Gives each of the new `macrorules` of `library` a record of no runs, which tells unused from unknown.
    pub(super) fn create_records(&self, library: &Path, macrorules: &[Macrorule]) {
        let library = get_path_key(library);
        _ = self.change_usage(|usage| {
            for macrorule in macrorules {
                let entry = EntryKey::from_macrorule(library.clone(), macrorule);
                usage.get_or_insert_record(&entry);
            }
        });
    }

    pub(super) fn count_outcome(&self, outcome: &SynthesisResult) {
        let derivation = &outcome.derivation;
        let gate_passes = derivation.stages.iter().filter_map(|stage| {
            if let Stage::Gates(pass) = stage {
                Some(pass)
            } else {
                None
            }
        });
        let gate_rules = gate_passes.flat_map(|pass| {
            let indices = pass.steps.iter().map(|step| step.rule).unique();
            indices.map(|index| &pass.rules[index as usize])
        });
        let rules = derivation
            .count_rewrites_by_rule()
            .into_keys()
            .chain(derivation.list_refinement_rules())
            .chain(gate_rules);
        self.count_run(
            rules.chain(outcome.reuse.list_used_macrorules()),
            &derivation.sum_area_saved_by_rule(),
        );
    }

    /// Counts one run for each of `names`. A run does not fail because its counts cannot be saved.
    pub fn count_uses<'a>(&self, names: impl IntoIterator<Item = &'a Name>) {
        self.count_run(names, &IndexMap::new());
    }

    fn count_run<'a>(
        &self,
        names: impl IntoIterator<Item = &'a Name>,
        area_saved: &IndexMap<&Name, f64>,
    ) {
        let entries = names
            .into_iter()
            .unique()
            .filter_map(|name| Some((name, self.find_entry_key(name)?)))
            .collect_vec();
        if entries.is_empty() {
            return;
        }
        _ = self.change_usage(|usage| {
            for (name, entry) in entries {
                let record = usage.get_or_insert_record(&entry);
                record.runs = record.runs.saturating_add(1);
                record.area_saved += area_saved.get(name).copied().unwrap_or(0.0);
            }
        });
    }

    fn change_usage(&self, change: impl FnOnce(&mut Usage)) -> Result<(), Error> {
        let file = LibraryFile::lock(&self.get_usage_path()?)?;
        let mut usage = Usage::read(file.path())?;
        change(&mut usage);
        Ok(save(file.path(), ron::print(&usage.0).as_bytes())?)
    }

    /// Removes the macrorules that fewer runs than `min_uses` have used, from `library` or else the personal library.
    pub fn prune(&self, library: Option<&Path>, params: &PruneParams) -> Result<Pruned, Error> {
        if let Some(missing) = library.filter(|path| !path.exists()) {
            return Err(FileError::new(missing, "there is no such library").into());
        }
        let file = self.library_file(library)?;
        let library = file.load()?;
        let pruned = select_pruned_entries(file.path(), &library, &self.usage()?, params);
        if params.is_dry_run || pruned.macrorules.is_empty() && pruned.rules.is_empty() {
            return Ok(pruned);
        }
        let removed_names: FxHashSet<&Name> = pruned.macrorules.iter().collect();
        let is_removed = |macrorule: &Macrorule| removed_names.contains(&macrorule.name);
        let kept_parts: FxHashSet<&Name> = (library.macrorules.iter())
            .filter(|macrorule| !is_removed(macrorule))
            .flat_map(|macrorule| &macrorule.parts)
            .collect();
        file.change(|text| {
            let text = ron::remove(text, "macrorules", |index| {
                is_removed(&library.macrorules[index])
            })?;
            let text = ron::remove(&text, "choices", |index| {
                let best_rules = &library.choices[index].best;
                !best_rules.iter().any(|rule| kept_parts.contains(rule))
            })?;
            // A later macrorule may get a pruned one's name, and must not inherit its retraction or its count.
            let text = ron::remove(&text, "retracted", |index| {
                removed_names.contains(&library.retracted[index])
            })?;
            ron::append(&text, "retracted", &pruned.rules)
        })?;
        self.change_usage(|usage| {
            let records = usage.0.entry(get_path_key(file.path())).or_default();
            records.retain(|name, _| !removed_names.contains(name));
        })?;
        Ok(pruned)
    }
}

/// Selects the entries of `library`, which is at `path`, that [`Workspace::prune`] removes or retracts.
fn select_pruned_entries(
    path: &Path,
    library: &Library,
    usage: &Usage,
    params: &PruneParams,
) -> Pruned {
    let path_key = get_path_key(path);
    let macrorules = (library.macrorules.iter())
        .map(|macrorule| EntryKey::from_macrorule(path_key.clone(), macrorule))
        .collect_vec();
    let learned_rules = (library.rules.iter())
        .filter(|rule| rule.origin.is_some() && !library.retracted.contains(&rule.name))
        .map(|rule| EntryKey::from_rule(path_key.clone(), &rule.name, rule.origin.as_ref()))
        .collect_vec();
    let list_unused = |entries: &[EntryKey]| {
        (entries.iter())
            .filter(|entry| usage.count_runs(entry) < params.min_uses)
            .map(|entry| entry.name.clone())
            .collect_vec()
    };
    // The library may come from another machine, whose runs are not counted here.
    let has_records = macrorules
        .iter()
        .any(|entry| usage.sum_records(entry).is_some());
    let mut pruned = Pruned {
        library: path.into(),
        macrorules: Vec::new(),
        rules: Vec::new(),
        is_usage_unknown: !has_records && !macrorules.is_empty(),
    };
    if has_records {
        pruned.macrorules = list_unused(&macrorules);
    }
    if params.includes_rules {
        pruned.rules = list_unused(&learned_rules);
    }
    pruned
}
