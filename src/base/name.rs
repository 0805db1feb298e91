//! The name type, and suggestions for misspelled names.

/// An identifier from a user or a file. Short names are stored inline, without allocation.
pub type Name = compact_str::CompactString;

/// The largest edit distance of a suggestion, so that long names do not match unrelated ones.
const MAX_EDIT_DISTANCE: usize = 3;
/// A suggestion may differ by one edit for this many bytes of the name, so that short names must match closely.
const BYTES_PER_EDIT: usize = 3;

/// Finds the candidate with the smallest case-insensitive Damerau-Levenshtein distance from `name`, if that is small
/// enough for a misspelling. Never returns `name` itself.
pub fn find_nearest_name<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let lowercase_name = name.to_lowercase();
    let compute_distance =
        |candidate: &str| strsim::damerau_levenshtein(&lowercase_name, &candidate.to_lowercase());
    let max_distance = (name.len() / BYTES_PER_EDIT).min(MAX_EDIT_DISTANCE);
    candidates
        .into_iter()
        .filter(|candidate| {
            *candidate != name && candidate.len().abs_diff(name.len()) <= max_distance
        })
        .map(|candidate| (compute_distance(candidate), candidate))
        .filter(|(distance, _)| *distance <= max_distance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// Formats the "did you mean" suffix of an unknown-name error. The suffix is empty if `suggestion` is `None`.
pub fn format_suggestion(suggestion: &Option<Name>) -> String {
    suggestion
        .as_ref()
        .map(|name| format!("; did you mean `{name}`?"))
        .unwrap_or_default()
}
