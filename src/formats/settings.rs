//! The macros and parameter values that a user passes to a hardware description.

use std::path::PathBuf;
use std::str::FromStr;

use num_bigint::BigUint;

use crate::base::Name;

/// The `-I` and `-D` options of a Verilog reader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PreprocessorOptions {
    pub include_directories: Vec<PathBuf>,
    /// A later definition replaces an earlier one of the same name.
    pub macros: Vec<MacroDefinition>,
}

/// `NAME=VALUE`, or `NAME` for the value 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MacroDefinition {
    pub name: Name,
    pub value: String,
}

impl FromStr for MacroDefinition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').unwrap_or((text, "1"));
        if !is_identifier(name) {
            return Err(format!("the macro name `{name:.60}` is not an identifier"));
        }
        if value.contains(['\n', '\r']) || value.ends_with('\\') {
            return Err(format!("the value of the macro `{name}` must be one line"));
        }
        Ok(Self {
            name: name.into(),
            value: value.into(),
        })
    }
}

/// The value of a parameter or a generic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingValue {
    Integer(i64),
    /// A based number in Verilog's syntax, of any width, such as `128'hff`.
    Number(String),
    /// The contents of a string that was given in double quotes.
    String(String),
    /// Text without quotes, which a shell may have removed: a string, or the name of a constant. The parameter's
    /// declaration decides which.
    Word(String),
}

impl FromStr for SettingValue {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.contains(char::is_control) {
            return Err("the value must have no control characters".into());
        }
        if let Ok(integer) = text.parse() {
            return Ok(Self::Integer(integer));
        }
        if let Some(rest) = text.strip_prefix('"') {
            let contents = rest.strip_suffix('"').ok_or("the string is never closed")?;
            return Ok(Self::String(contents.into()));
        }
        if let Some((size, based)) = text.split_once('\'') {
            if !is_based_number(size, based) {
                return Err(format!("`{text:.60}` is not a number"));
            }
            return Ok(Self::Number(text.into()));
        }
        let (digits, radix) = text
            .strip_prefix("0x")
            .map_or((text, 10), |digits| (digits, 16));
        Ok(match BigUint::parse_bytes(digits.as_bytes(), radix) {
            // The extra bit keeps the number signed and positive, like a smaller one.
            Some(number) => Self::Number(format!("{}'sh{number:x}", number.bits().max(31) + 1)),
            None => Self::Word(text.into()),
        })
    }
}

/// Whether `size`, an apostrophe and `based` form a Verilog number without x or z digits.
fn is_based_number(size: &str, based: &str) -> bool {
    let based = based.to_ascii_lowercase();
    let based = based.strip_prefix('s').unwrap_or(&based);
    let (radix, digits) = match based.split_at_checked(1) {
        Some(("b", digits)) => (2, digits),
        Some(("o", digits)) => (8, digits),
        Some(("d", digits)) => (10, digits),
        Some(("h", digits)) => (16, digits),
        _ => return false,
    };
    let is_digit = |character: char| character.is_digit(radix);
    size.chars().all(|character| character.is_ascii_digit())
        && digits.starts_with(is_digit)
        && digits.split('_').all(|group| group.chars().all(is_digit))
}

/// Whether `text` is a simple identifier of Verilog.
pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte))
}
