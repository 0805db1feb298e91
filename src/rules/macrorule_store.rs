//! The macrorules and stored rule choices of all loaded libraries.

use compact_str::format_compact;
use rustc_hash::{FxHashMap, FxHashSet};

use super::library::Library;
use super::rule_choice::RuleChoice;
use super::rule_status::RuleStatus;
use crate::base::Name;
use crate::ebl::Macrorule;

#[derive(Clone, Debug)]
pub struct StoredMacrorule {
    pub library: Name,
    pub macrorule: Macrorule,
    pub status: RuleStatus,
}

#[derive(Debug, Default)]
pub struct MacroruleStore {
    pub(super) macrorules: Vec<StoredMacrorule>,
    /// Indices into `macrorules`, by the name of the first part.
    by_first_part: FxHashMap<Name, Vec<usize>>,
    /// Rule choices by block type name.
    choices: FxHashMap<Name, Vec<RuleChoice>>,
}

impl MacroruleStore {
    /// The name of the first part of a macrorule that starts from a whole specification instead of one block.
    pub const WHOLE_DESIGN: &str = "whole design";

    /// Moves the macrorules and choices out of `libraries`. A macrorule whose name is already in use is renamed
    /// `library/macrorule`.
    pub(super) fn extract_from_libraries(libraries: &mut [Library]) -> Self {
        let mut store = Self::default();
        let mut used_names: FxHashSet<Name> = libraries
            .iter()
            .flat_map(|library| &library.rules)
            .map(|rule| rule.name.clone())
            .collect();
        for library in libraries {
            for mut macrorule in library.macrorules.drain(..) {
                if !used_names.insert(macrorule.name.clone()) {
                    macrorule.name = format_compact!("{}/{}", library.name, macrorule.name);
                }
                if let Some(first_part) = macrorule.parts.first() {
                    store
                        .by_first_part
                        .entry(first_part.clone())
                        .or_default()
                        .push(store.macrorules.len());
                }
                store.macrorules.push(StoredMacrorule {
                    library: library.name.clone(),
                    macrorule,
                    status: RuleStatus::Active,
                });
            }
            for choice in library.choices.drain(..) {
                store
                    .choices
                    .entry(choice.block.clone())
                    .or_default()
                    .push(choice);
            }
        }
        store
    }

    pub fn iter(&self) -> impl Iterator<Item = &StoredMacrorule> {
        self.macrorules.iter()
    }

    pub fn find_by_name(&self, name: &str) -> Option<&StoredMacrorule> {
        self.iter().find(|stored| stored.macrorule.name == name)
    }

    pub fn has_macrorules(&self) -> bool {
        !self.macrorules.is_empty()
    }

    /// The macrorules that are neither retracted nor unsupported.
    pub fn iter_active(&self) -> impl Iterator<Item = &Macrorule> {
        self.iter().filter_map(StoredMacrorule::as_active)
    }

    /// The active macrorules whose first part is `rule`.
    pub fn iter_by_first_part(&self, rule: &str) -> impl Iterator<Item = &Macrorule> {
        let indices = self.by_first_part.get(rule).into_iter().flatten();
        indices.filter_map(|index| self.macrorules[*index].as_active())
    }

    pub fn get_choices(&self, type_name: &str) -> &[RuleChoice] {
        self.choices.get(type_name).map_or(&[], Vec::as_slice)
    }
}

impl StoredMacrorule {
    fn as_active(&self) -> Option<&Macrorule> {
        self.status.is_active().then_some(&self.macrorule)
    }

    /// The names of the rules that justify the macrorule. The rules of a fact domain belong to no library, and are
    /// named `problem/rule`.
    pub fn iter_dependencies(&self) -> impl Iterator<Item = Name> {
        let Macrorule {
            parts,
            source,
            context,
            ..
        } = &self.macrorule;
        parts.iter().map(move |part| {
            if context.is_some() {
                part.clone()
            } else {
                format_compact!("{source}/{part}")
            }
        })
    }

    /// Whether the macrorule's name, library, source or parts contain `text`, ignoring case.
    pub fn contains_text(&self, text: &str) -> bool {
        let Macrorule {
            name,
            source,
            parts,
            ..
        } = &self.macrorule;
        [name, source, &self.library]
            .into_iter()
            .chain(parts)
            .any(|field| field.to_lowercase().contains(&text.to_lowercase()))
    }
}
