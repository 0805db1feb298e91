//! Retracting, restoring, renaming and copying rules.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Error, LibraryFile, Workspace, read_text};
use crate::base::FormatError;
use crate::base::{Name, find_nearest_name};
use crate::elaboration::Definition;
use crate::formats::ron;
use crate::learning::LibraryChanges;
use crate::rules::{ExpandedRule, Library, Rule, RuleId};

impl Workspace {
    pub fn rule(&self, name: &str) -> Result<(RuleId, &ExpandedRule), Error> {
        self.grammar.find_rule(name).ok_or_else(|| {
            if self.grammar.macrorule_store().find_by_name(name).is_some() {
                return Error::Macrorule(name.into());
            }
            let suggestion = find_nearest_name(
                name,
                self.grammar
                    .iter_rules()
                    .map(|(_, rule)| rule.name.as_str()),
            )
            .map(Name::new);
            Error::NoSuchRule {
                name: name.into(),
                suggestion,
            }
        })
    }

    /// The file that a loaded library came from. A shipped one has none.
    pub fn library_path(&self, library: &str) -> Option<&Path> {
        self.files
            .iter()
            .find(|(name, _)| name == library)
            .map(|(_, path)| path.as_path())
    }

    /// Takes a rule out of use. That is noted in its own library, or for a shipped rule in the personal one.
    pub fn retract(&self, name: &str) -> Result<PathBuf, Error> {
        let file = self.library_file(self.library_path(self.library_of(name)?))?;
        let is_new = !file.load()?.retracted.iter().any(|known| known == name);
        file.change(|text| ron::append(text, "retracted", is_new.then_some(name)))?;
        Ok(file.path().into())
    }

    /// Undoes a retraction, or a replacement by re-analysis, in every library that has one.
    pub fn restore(&self, name: &str) -> Result<(), Error> {
        self.library_of(name)?;
        for (_, path) in &self.files {
            let mentions = |library: &Library| {
                library
                    .retracted
                    .iter()
                    .chain(library.replaced.iter().map(|it| &it.rule))
                    .contains(&Name::new(name))
            };
            if mentions(&super::libraries::load(path)?) {
                LibraryFile::lock(path)?.edit_standings(|library| {
                    library.retracted.retain(|retracted| retracted != name);
                    library
                        .replaced
                        .retain(|replacement| replacement.rule != name);
                })?;
            }
        }
        Ok(())
    }

    /// Renames a rule in its library, and wherever a loaded library mentions it.
    pub fn rename(&self, name: &str, new_name: &str) -> Result<(), Error> {
        let own = self
            .library_path(&self.rule(name)?.1.library)
            .ok_or_else(|| Error::Shipped(name.into()))?;
        if new_name.trim().is_empty() || self.library_of(new_name).is_ok() {
            return Err(Error::NameTaken(new_name.into()));
        }
        let file = LibraryFile::lock(own)?;
        let library = file.load()?;
        let index = library.rules.iter().position(|rule| is_called(rule, name));
        let index = index.ok_or_else(|| Error::NoSuchRule {
            name: name.into(),
            suggestion: None,
        })?;
        let renamed =
            |text: &str| ron::set_fields(text, "rules", &["name"], [(index, new_name)].into_iter());
        file.change(|text| with_mentions_renamed(&renamed(text)?, name, new_name))?;
        drop(file);
        for (_, path) in self.files.iter().filter(|(_, path)| path != own) {
            let text = read_text(path)?;
            if with_mentions_renamed(&text, name, new_name).is_ok_and(|edited| edited != text) {
                LibraryFile::lock(path)?
                    .change(|text| with_mentions_renamed(text, name, new_name))?;
            }
        }
        self.move_record(self.rule(name)?.1, new_name);
        Ok(())
    }

    /// Adds rules to another library, with the block types of their own libraries that they use.
    /// Returns the names of those that it did not have yet.
    pub fn copy_rules(&self, names: &[Name], into: Option<&Path>) -> Result<Vec<Name>, Error> {
        let file = self.library_file(into)?;
        let (loaded, target, mut changes) = (
            self.setup.load(&[])?,
            file.load()?,
            LibraryChanges::default(),
        );
        for name in names.iter().unique() {
            let rule = self.rule(name)?.1;
            let (library, path) = loaded
                .iter()
                .find(|(library, _)| library.name == rule.library)
                .ok_or(Error::NameTaken(name.clone()))?;
            let stored = library.rules.iter().find(|stored| is_called(stored, name));
            let Some(stored) = stored.filter(|stored| !target.rules.contains(stored)) else {
                continue;
            };
            // Every Akin has the block types of the libraries that are on by default.
            let own = if path.is_some() || Library::is_optional(&library.name) {
                &library.blocks[..]
            } else {
                &[]
            };
            let mut wanted = rule
                .left
                .iter_block_types()
                .chain(rule.right.iter_block_types())
                .chain(&rule.implements)
                .collect_vec();
            while let Some(block) = wanted.pop() {
                let is_new = |block: &&Definition| {
                    !target.blocks.contains(block) && !changes.blocks.contains(block)
                };
                let Some(block) = own.iter().find(|own| own.name == *block).filter(is_new) else {
                    continue;
                };
                if target.blocks.iter().any(|other| other.name == block.name) {
                    return Err(Error::NameTaken(block.name.clone()));
                }
                wanted.extend(block.iter_block_types());
                changes.blocks.push(block.clone());
            }
            changes.rules.push(stored.clone());
        }
        file.add(&changes)?;
        Ok(changes.rules.into_iter().map(|rule| rule.name).collect())
    }
}

/// The text of a library in which all that rested on a rule, or ruled on it, has its new name.
fn with_mentions_renamed(text: &str, old: &str, new: &str) -> Result<String, FormatError> {
    let mut library: Library = ron::parse(text)?;
    let renamed = |(index, names): (usize, &Vec<Name>)| {
        let all = names.iter().map(|name| {
            if name == old {
                new.into()
            } else {
                name.clone()
            }
        });
        names
            .iter()
            .any(|name| name == old)
            .then(|| (index, all.collect_vec()))
    };
    // The parts of a fact domain's macrorule are rules of its problem, not of a library.
    let on_circuits = library
        .macrorules
        .iter()
        .enumerate()
        .filter(|(_, it)| it.context.is_some());
    let parts = on_circuits
        .map(|(index, it)| (index, &it.parts))
        .filter_map(renamed);
    let text = ron::set_fields(text, "macrorules", &["parts"], parts)?;
    let best = library
        .choices
        .iter()
        .map(|it| &it.best)
        .enumerate()
        .filter_map(renamed);
    let text = ron::set_fields(&text, "choices", &["best"], best)?;
    let is_child =
        |rule: &Rule| rule.origin.as_ref().and_then(|it| it.out_of.as_deref()) == Some(old);
    let children = library
        .rules
        .iter()
        .positions(is_child)
        .map(|index| (index, new));
    let text = ron::set_fields(&text, "rules", &["origin", "out_of"], children)?;
    let replaced = library
        .replaced
        .iter_mut()
        .flat_map(|it| it.by.iter_mut().chain([&mut it.rule]));
    match replaced
        .chain(&mut library.retracted)
        .filter(|name| *name == old)
        .map(|name| *name = new.into())
        .count()
    {
        0 => Ok(text),
        _ => super::libraries::with_standings(&text, &library),
    }
}

/// A rule whose name another library has too is known as `library/name`.
fn is_called(rule: &Rule, name: &str) -> bool {
    rule.name == name
        || name
            .split_once('/')
            .is_some_and(|(_, own)| rule.name == own)
}
