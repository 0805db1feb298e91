//! The design grammar: rule libraries, rule status, and the indexes that match rules against circuits.
//!
//! A [`Library`] is the stored form of block types and rules. A [`Grammar`] expands the rules of all loaded libraries
//! and indexes them twice: small rules by Boolean function ([`FunctionIndex`]), and rewrite rules by structure
//! ([`PatternIndex`]).

mod circuit_features;
mod error;
mod expanded_rule;
mod fingerprint;
mod function_index;
mod grammar;
mod lazy_entries;
mod lazy_index;
mod library;
mod load_triggers;
mod macrorule_store;
mod match_sites;
mod matcher;
mod pattern_index;
mod pattern_search;
mod rule;
mod rule_choice;
mod rule_status;
mod rule_verification;
mod status_overrides;
mod subject_circuit;

pub use error::GrammarError;
pub use expanded_rule::{ExpandedRule, wrap_in_definition};
pub(crate) use fingerprint::{
    hash_cell_library, hash_refinement_conditions, hash_text, hash_transistor_conditions,
};
pub use function_index::{AigStructure, FunctionIndex};
pub use grammar::Grammar;
pub use lazy_entries::LazyEntry;
pub use lazy_index::{LazyEntryIndex, RequiredFeature, decode_list, encode_list};
pub use library::Library;
pub use load_triggers::LoadTriggers;
pub use macrorule_store::{MacroruleStore, StoredMacrorule};
pub use matcher::{find_relative_polarity, list_pin_permutations};
pub use pattern_index::PatternIndex;
pub use pattern_search::RuleMatch;
pub use rule::{Rule, RuleId, RuleOrigin, RuleReplacement, RuleValidity};
pub use rule_choice::{ParameterRange, RuleChoice};
pub use rule_status::RuleStatus;
pub(crate) use rule_verification::mask_outputs;
pub use rule_verification::{RuleVerdict, UndecidedRule};
pub use subject_circuit::{SubjectCircuit, get_type_family, trace_source};
