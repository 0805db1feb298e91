//! The stored form of a library of block types, rules and macrorules, and the built-in libraries.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::rule::{Rule, RuleReplacement};
use super::rule_choice::RuleChoice;
use crate::base::{FORMAT_VERSION, Name};
use crate::ebl::Macrorule;
use crate::elaboration::Definition;

const DEFAULT_LIBRARIES: [(&str, &str); 7] = [
    ("gates", include_str!("../../libraries/gates.ron")),
    ("functions", include_str!("../../libraries/functions.ron")),
    ("adders", include_str!("../../libraries/adders.ron")),
    (
        "multipliers",
        include_str!("../../libraries/multipliers.ron"),
    ),
    ("selection", include_str!("../../libraries/selection.ron")),
    ("storage", include_str!("../../libraries/storage.ron")),
    (
        "transistors",
        include_str!("../../libraries/transistors.ron"),
    ),
];

/// Built-in libraries that are disabled by default. `lessons` is disabled so that the effect of learning can be
/// measured.
const OPTIONAL_LIBRARIES: [(&str, &str); 2] = [
    ("lessons", include_str!("../../libraries/lessons.ron")),
    ("gears", include_str!("../../libraries/gears.ron")),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Library {
    #[serde(deserialize_with = "crate::base::deserialize_version")]
    pub version: u32,
    pub name: Name,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    #[serde(default)]
    pub blocks: Vec<Definition>,
    #[serde(default)]
    pub rules: Vec<Rule>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub macrorules: Vec<Macrorule>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<RuleChoice>,
    /// The names of retracted rules, which may belong to any library.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retracted: Vec<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<RuleReplacement>,
}

impl Library {
    pub fn new(name: impl Into<Name>) -> Self {
        Self {
            version: FORMAT_VERSION,
            name: name.into(),
            ..Self::default()
        }
    }

    /// The built-in libraries that are enabled by default.
    pub fn load_defaults() -> Vec<Self> {
        static PARSED: LazyLock<Vec<Library>> = LazyLock::new(|| {
            DEFAULT_LIBRARIES
                .iter()
                .map(|(_, text)| Library::parse_builtin(text))
                .collect()
        });
        PARSED.clone()
    }

    /// The optional built-in libraries whose names pass `filter`.
    pub fn load_optional(filter: impl Fn(&str) -> bool) -> Vec<Self> {
        OPTIONAL_LIBRARIES
            .iter()
            .filter(|(name, _)| filter(name))
            .map(|(_, text)| Self::parse_builtin(text))
            .collect()
    }

    pub fn iter_builtin_names() -> impl Iterator<Item = &'static str> {
        DEFAULT_LIBRARIES
            .iter()
            .chain(&OPTIONAL_LIBRARIES)
            .map(|(name, _)| *name)
    }

    pub fn is_default(name: &str) -> bool {
        DEFAULT_LIBRARIES
            .iter()
            .any(|(builtin, _)| *builtin == name)
    }

    pub fn is_optional(name: &str) -> bool {
        OPTIONAL_LIBRARIES
            .iter()
            .any(|(builtin, _)| *builtin == name)
    }

    fn parse_builtin(text: &str) -> Self {
        let options = ron::Options::default()
            .with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
        options
            .from_str(text)
            .expect("built-in libraries are valid RON")
    }

    /// Removes the rules, macrorules, choices, replacements and learned block types. Other block types remain because
    /// designs may instantiate them, and retractions remain because they may refer to other libraries.
    pub fn disable_rules(&mut self) {
        let learned_rules = self.rules.drain(..).filter(|rule| rule.origin.is_some());
        let learned_types: Vec<Name> = learned_rules.filter_map(|rule| rule.implements).collect();
        self.blocks
            .retain(|block| !learned_types.contains(&block.name));
        self.macrorules.clear();
        self.choices.clear();
        self.replaced.clear();
    }
}
