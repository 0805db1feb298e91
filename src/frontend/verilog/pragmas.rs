//! Recognizes the synthesis pragmas that are written as comments.

use itertools::Itertools;

/// The words with which vendors start a pragma.
const PREFIXES: [&str; 10] = [
    "synopsys",
    "synthesis",
    "pragma",
    "xilinx",
    "altera",
    "cadence",
    "ambit",
    "exemplar",
    "synplify",
    "rtl_synthesis",
];
pub(super) const CASE_PRAGMAS: [&str; 2] = ["full_case", "parallel_case"];
/// No pragma needs more words than this to be recognized.
const MAX_WORDS: usize = 5;

#[derive(Debug, PartialEq)]
pub(super) enum Pragma {
    TranslateOff,
    TranslateOn,
    /// Some of [`CASE_PRAGMAS`].
    Case(Vec<&'static str>),
}

/// Parses `comment`, with its delimiters. Letter case and spacing do not matter, but prose that only mentions a pragma
/// is none.
pub(super) fn parse_pragma(comment: &str) -> Option<Pragma> {
    let words = comment
        .split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
        .take(MAX_WORDS)
        .map(str::to_ascii_lowercase)
        .collect_vec();
    let words = words.iter().map(String::as_str).collect_vec();
    let prefix_count = words
        .iter()
        .take_while(|word| PREFIXES.contains(word))
        .count();
    let (prefixes, arguments) = words.split_at(prefix_count);
    match (prefixes, arguments) {
        ([], ["translate_off" | "synthesis_off"])
        | ([_, ..], ["translate_off" | "synthesis_off", ..] | ["translate", "off"])
        | ([_, .., "synthesis"] | ["rtl_synthesis"], ["off"]) => Some(Pragma::TranslateOff),
        ([], ["translate_on" | "synthesis_on"])
        | ([_, ..], ["translate_on" | "synthesis_on", ..] | ["translate", "on"])
        | ([_, .., "synthesis"] | ["rtl_synthesis"], ["on"]) => Some(Pragma::TranslateOn),
        ([_, ..], [first, ..]) if CASE_PRAGMAS.contains(first) => {
            let names = CASE_PRAGMAS.into_iter();
            Some(Pragma::Case(
                names.filter(|name| arguments.contains(name)).collect(),
            ))
        }
        _ => None,
    }
}
