//! Finds and reads the files of precedents.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::{Workspace, read_text};
use crate::base::FileError;
use crate::base::Name;
use crate::elaboration::Definition;
use crate::formats::{ReadOptions, ron};
use crate::frontend::SourceSet;
use crate::learning::Precedent;
use crate::verify::PortPairing;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrecedentFiles {
    pub before: PathBuf,
    pub after: PathBuf,
}

impl PrecedentFiles {
    /// The pairs `NAME.before.*` and `NAME.after.*` in a folder, by name.
    pub fn in_folder(folder: &Path) -> Result<Vec<Self>, FileError> {
        let entries = std::fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).try_collect());
        let paths: Vec<PathBuf> = entries.map_err(|error| FileError::new(folder, error))?;
        let named = |role: &'static str| {
            paths
                .iter()
                .sorted()
                .filter_map(move |path| Some((stem_before(path, role)?, path)))
        };
        for (role, other) in [("before", "after"), ("after", "before")] {
            if let Some((name, path)) =
                named(role).find(|(name, _)| named(other).all(|(partner, _)| partner != *name))
            {
                return Err(FileError::new(
                    path,
                    format!("there is no {name}.{other}.* to go with it"),
                ));
            }
        }
        let partner = |name: &str| {
            named("after")
                .find(|(partner, _)| partner == name)
                .map(|(_, path)| path.clone())
        };
        let pairs = named("before").filter_map(|(name, before)| {
            Some(Self {
                before: before.clone(),
                after: partner(&name)?,
            })
        });
        let pairs = pairs.collect_vec();
        if pairs.is_empty() {
            Err(FileError::new(
                folder,
                "it holds no NAME.before.* and NAME.after.*",
            ))
        } else {
            Ok(pairs)
        }
    }

    pub fn read(
        &self,
        workspace: &Workspace,
        options: &ReadOptions,
        pairing: PortPairing,
    ) -> Result<Precedent, FileError> {
        let before = SourceSet::from_path(&self.before)?;
        let after = SourceSet::from_path(&self.after)?;
        workspace.read_precedent_pair([&before, &after], options, pairing)
    }
}

/// Two circuits in one file, with the block types that they share.
#[derive(Deserialize)]
#[serde(rename = "Precedent", deny_unknown_fields)]
struct StoredPrecedent {
    #[serde(
        rename = "version",
        deserialize_with = "crate::base::deserialize_version"
    )]
    _version: u32,
    #[serde(default)]
    blocks: Vec<Definition>,
    before: Definition,
    after: Definition,
}

impl Workspace {
    /// Reads the sources of the circuits before and after an improvement.
    pub fn read_precedent_pair(
        &self,
        sources: [&SourceSet; 2],
        options: &ReadOptions,
        pairing: PortPairing,
    ) -> Result<Precedent, FileError> {
        let [before, after] = self.read_both(sources, options)?.map(|read| read.circuit);
        let name = stem_before(sources[0].path(), "before");
        let get_file_name = |sources: &SourceSet| {
            let file_name = sources.path().file_name().unwrap_or_default();
            file_name.to_string_lossy().into_owned()
        };
        Ok(Precedent {
            name: name.unwrap_or_else(|| sources[0].get_default_name()),
            before,
            after,
            pairing,
            sources: sources.map(get_file_name),
            reset: None,
        })
    }

    /// Reads two circuits as a precedent. With no `after`, `path` is a folder of pairs or a `Precedent(...)` file.
    pub fn read_precedents(
        &self,
        path: &Path,
        after: Option<&Path>,
        options: &ReadOptions,
        pairing: PortPairing,
    ) -> Result<Vec<Precedent>, FileError> {
        let read = |files: &PrecedentFiles| files.read(self, options, pairing);
        match after {
            Some(after) => Ok(vec![read(&PrecedentFiles {
                before: path.into(),
                after: after.into(),
            })?]),
            None if path.is_dir() => PrecedentFiles::in_folder(path)?.iter().map(read).collect(),
            None => Ok(vec![self.read_precedent(path, options, pairing)?]),
        }
    }

    /// Reads a `Precedent(...)` file.
    pub fn read_precedent(
        &self,
        path: &Path,
        options: &ReadOptions,
        pairing: PortPairing,
    ) -> Result<Precedent, FileError> {
        options
            .reject_literal_settings()
            .map_err(|error| error.in_file(path))?;
        let text = read_text(path)?;
        let StoredPrecedent {
            blocks,
            before,
            after,
            ..
        } = ron::parse(&text).map_err(|error| FileError {
            cause: format!(
                "not a precedent ({}); to learn from two circuits, name both",
                error.cause
            ),
            ..error.in_file(path)
        })?;
        let catalog = self.context.catalog.with_blocks(blocks);
        let elaborate = |side: &Definition, other: &Definition| {
            // A setting that neither side declares is kept, so that elaboration reports it.
            let is_for_side = |name: &str| {
                side.check_parameter(name).is_ok() || other.check_parameter(name).is_err()
            };
            let settings = options
                .settings
                .iter()
                .filter(|(name, _)| is_for_side(name))
                .cloned()
                .collect_vec();
            catalog
                .elaborate_definition(side, &settings)
                .map_err(|error| ron::locate(&error, &text).in_file(path))
        };
        let (name, file) = (
            path.file_stem().unwrap_or_default().to_string_lossy(),
            path.file_name().unwrap_or_default(),
        );
        let sources = [&before, &after].map(|side| format!("{} in {}", side.name, file.display()));
        Ok(Precedent {
            name: name.into(),
            before: elaborate(&before, &after)?,
            after: elaborate(&after, &before)?,
            pairing,
            sources,
            reset: None,
        })
    }
}

/// The `NAME` of a file called `NAME.role.*`.
fn stem_before(path: &Path, role: &str) -> Option<Name> {
    let stem = Path::new(path.file_stem()?);
    stem.extension()?.eq_ignore_ascii_case(role).then(|| {
        stem.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into()
    })
}
