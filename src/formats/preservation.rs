//! The attributes with which a source marks an instance, a module, a net or a register as don't-touch.

pub const DONT_TOUCH_ATTRIBUTE: &str = "dont_touch";
/// Letter case does not matter in these names.
const ATTRIBUTES: [&str; 6] = [
    DONT_TOUCH_ATTRIBUTE,
    "keep",
    "async_reg",
    "preserve",
    "syn_keep",
    "syn_preserve",
];

/// Whether the attribute `name` marks its object as don't-touch. `value` is a number or a string, with or without quotes.
pub fn is_preserving_attribute(name: &str, value: Option<&str>) -> bool {
    ATTRIBUTES
        .iter()
        .any(|attribute| name.eq_ignore_ascii_case(attribute))
        && !value.is_some_and(is_false)
}

fn is_false(value: &str) -> bool {
    let value = value.trim_matches(['"', ' ']).to_ascii_lowercase();
    let digits = match value.split_once('\'') {
        Some((_, based)) => based.trim_start_matches(['s', 'b', 'o', 'd', 'h']),
        None => &value,
    };
    matches!(value.as_str(), "false" | "no" | "off") || digits.bytes().all(|digit| digit == b'0')
}
