//! Loads a Liberty file with the files that its `include_file` statements name.

use std::path::{Path, PathBuf};

use super::groups::Group;
use crate::base::FileError;
use crate::formats::compressed::read_compressed_text;

const INCLUDE_KEYWORD: &str = "include_file";
/// Liberty forbids nested includes. A few levels are accepted, and the limit ends a cycle.
const MAX_INCLUDE_DEPTH: usize = 4;

pub(super) struct LibertyFile {
    path: PathBuf,
    text: String,
    /// The file of each `include_file` statement, in order.
    includes: Vec<Self>,
}

impl LibertyFile {
    /// `depth` is the number of `include_file` statements that lead to `path`.
    pub fn load_with_includes(path: &Path, depth: usize) -> Result<Self, FileError> {
        let text = read_compressed_text(path)?;
        let mut includes = Vec::new();
        if text.contains(INCLUDE_KEYWORD) {
            replace_includes(&mut Group::parse_file(&text, path)?, &mut |statement| {
                if depth == MAX_INCLUDE_DEPTH {
                    let cause =
                        format!("{INCLUDE_KEYWORD} nests more than {MAX_INCLUDE_DEPTH} deep");
                    return Err(statement.create_error(cause));
                }
                let included_path = path.parent().unwrap_or(path).join(statement.name());
                if !included_path.is_file() {
                    let cause = format!(
                        "{INCLUDE_KEYWORD}: there is no file `{}`",
                        included_path.display()
                    );
                    return Err(statement.create_error(cause));
                }
                includes.push(Self::load_with_includes(&included_path, depth + 1)?);
                Ok(Vec::new())
            })?;
        }
        Ok(Self {
            path: path.into(),
            text,
            includes,
        })
    }

    /// Returns the top-level groups, with the included groups in place of each `include_file` statement.
    pub fn parse_groups(&self) -> Result<Vec<Group<'_>>, FileError> {
        let mut groups = Group::parse_file(&self.text, &self.path)?;
        if !self.includes.is_empty() {
            let mut includes = self.includes.iter();
            replace_includes(&mut groups, &mut |_| {
                includes
                    .next()
                    .expect("each statement was loaded")
                    .parse_groups()
            })?;
        }
        Ok(groups)
    }
}

fn replace_includes<'a>(
    groups: &mut Vec<Group<'a>>,
    get_replacement: &mut impl FnMut(&Group) -> Result<Vec<Group<'a>>, FileError>,
) -> Result<(), FileError> {
    for mut group in std::mem::take(groups) {
        if group.keyword == INCLUDE_KEYWORD {
            groups.extend(get_replacement(&group)?);
        } else {
            replace_includes(&mut group.members, get_replacement)?;
            groups.push(group);
        }
    }
    Ok(())
}
