//! Converts the parameters of black boxes between Verilog literals and `.param` statements.
//!
//! As Yosys reads it, a `.param` value is binary digits or a quoted string. An integer is therefore written in two's
//! complement and a real number as a string, and an attribute of the instance records the type for Akin.

use std::fmt;

use compact_str::format_compact;

use crate::base::Name;

/// The name of a parameter's type attribute is this, followed by the parameter's name.
const TYPE_ATTRIBUTE_PREFIX: &str = "akin_type_";
const INTEGER_TYPE: &str = "\"integer\"";
const REAL_TYPE: &str = "\"real\"";

/// Writes the statements for the parameter `name`, whose value is the Verilog `literal`.
pub fn write_parameter(f: &mut fmt::Formatter<'_>, name: &str, literal: &str) -> fmt::Result {
    let (value, type_name) = if literal.starts_with('"') {
        (literal.into(), None)
    } else if let Some((_, digits)) = literal.split_once("'b").or(literal.split_once("'sb")) {
        (digits.into(), None)
    } else if let Ok(integer) = literal.parse::<i32>() {
        (format!("{integer:032b}"), Some(INTEGER_TYPE))
    } else if let Ok(integer) = literal.parse::<i64>() {
        (format!("{integer:064b}"), Some(INTEGER_TYPE))
    } else {
        (format!("\"{literal}\""), Some(REAL_TYPE))
    };
    writeln!(f, ".param {name} {value}")?;
    match type_name {
        Some(type_name) => writeln!(f, ".attr {TYPE_ATTRIBUTE_PREFIX}{name} {type_name}"),
        None => Ok(()),
    }
}

/// The Verilog literal for the `value` of the parameter `name`, given the `attributes` of its instance.
pub fn to_verilog_literal(name: &str, value: &str, attributes: &[(&str, &str)]) -> Name {
    let type_name = attributes.iter().find_map(|(attribute, type_name)| {
        (attribute.strip_prefix(TYPE_ATTRIBUTE_PREFIX) == Some(name)).then_some(*type_name)
    });
    if type_name == Some(INTEGER_TYPE)
        && let Ok(bits) = u64::from_str_radix(value, 2)
        && let Some(unused_bit_count) = 64_usize.checked_sub(value.len())
    {
        let integer = (bits << unused_bit_count).cast_signed() >> unused_bit_count;
        return format_compact!("{integer}");
    }
    let unquoted = value.trim_matches('"');
    if type_name == Some(REAL_TYPE) && unquoted.parse::<f64>().is_ok() {
        return unquoted.into();
    }
    if !value.is_empty() && value.bytes().all(|digit| b"01xz".contains(&digit)) {
        return format_compact!("{}'b{value}", value.len());
    }
    value.into()
}
