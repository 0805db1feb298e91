//! Turns the values of `--set` into Verilog expressions, which mean the same on every route.

use std::fmt::Write;

use itertools::Itertools;

use crate::base::FormatError;
use crate::formats::SettingValue;
use crate::formats::settings::is_identifier;

/// The value of a parameter of the top module.
pub(super) enum ParameterValue {
    /// A decimal or based number, without a minus sign.
    Number(String),
    String(String),
    /// The name of a constant in a package.
    Constant(String),
}

impl ParameterValue {
    /// Converts the `value` of the parameter `name`, whose declaration says whether it `is_string`.
    pub fn from_setting(
        name: &str,
        value: SettingValue,
        is_string: bool,
    ) -> Result<Self, FormatError> {
        Ok(match value {
            SettingValue::Integer(integer) => match i32::try_from(integer) {
                Ok(0..) => Self::Number(integer.to_string()),
                Ok(negative) => Self::Number(format!("32'sh{negative:x}")),
                Err(_) => Self::Number(format!("64'sh{integer:x}")),
            },
            SettingValue::Number(number) => Self::Number(number),
            SettingValue::String(text) => Self::String(text),
            SettingValue::Word(text) if is_string => Self::String(text),
            SettingValue::Word(text) if is_package_constant(&text) => Self::Constant(text),
            SettingValue::Word(text) => {
                return Err(FormatError::new(format!(
                    "the parameter `{name}` must be a whole number, a string in double quotes or PACKAGE::NAME, but is `{text:.60}`"
                )));
            }
        })
    }

    /// Formats the value as an expression without white space or separators, which is one word of a command.
    pub fn format_expression(&self) -> String {
        match self {
            Self::Number(text) | Self::Constant(text) => text.clone(),
            Self::String(text) => format_string_literal(text),
        }
    }

    /// Formats the value as one number. Returns `None` for a constant.
    pub fn format_number(&self) -> Option<String> {
        match self {
            Self::Number(text) => Some(text.clone()),
            Self::String(text) if text.is_empty() => Some("8'h0".into()),
            Self::String(text) => {
                let digits = text.bytes().map(|byte| format!("{byte:02x}")).join("");
                Some(format!("{}'h{digits}", 8 * text.len()))
            }
            Self::Constant(_) => None,
        }
    }
}

/// Formats a string literal in which every byte that a command or a lexer could misread is an octal escape.
pub(super) fn format_string_literal(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"_./-".contains(&byte) {
            literal.push(byte.into());
        } else {
            _ = write!(literal, "\\{byte:03o}");
        }
    }
    literal + "\""
}

fn is_package_constant(text: &str) -> bool {
    text.split_once("::")
        .is_some_and(|(package, name)| is_identifier(package) && is_identifier(name))
}
