//! Applies `--set` by rewriting the defaults of the top entity's generics, so that both routes get the same values.

use itertools::Itertools;
use num_bigint::{BigInt, Sign};
use vhdl_lang::ast::{self, DiscreteRange, SubtypeConstraint, SubtypeIndication};
use vhdl_lang::{HasTokenSpan, TokenAccess, TokenSpan};

use super::library::{Library, Top, iter_interface_objects, key};
use super::source_text::{SourceText, TextEdit};
use super::type_classes::{TypeClass, TypeClasses};
use crate::base::{FormatError, Name};
use crate::formats::top::no_such_parameter;
use crate::formats::{Request, SettingValue};
use crate::ir::MAX_WIDTH;

/// The declared type of a generic.
struct GenericType {
    class: TypeClass,
    /// An expression for the length of a vector whose declaration has an explicit range.
    length: Option<String>,
}

/// Returns the edited source, or `None` if no setting applies to `top`.
pub fn apply_settings(
    library: &Library,
    top: &Top,
    request: &Request,
) -> Result<Option<SourceText>, FormatError> {
    let entity = &library.entities[&top.entity].declaration;
    let generics = iter_interface_objects(&entity.tree.generic_clause).collect_vec();
    let names = (generics.iter())
        .flat_map(|(object, _)| &object.idents)
        .map(|ident| key(&ident.tree.item))
        .collect_vec();
    let settings = request.select_hdl_settings(|name| {
        if names.contains(&key(name)) {
            return Ok(());
        }
        let cause = no_such_parameter(&top.entity, name, names.iter().map(Name::as_str));
        Err(FormatError::new(cause))
    })?;
    let find_setting = |ident: &ast::Ident| {
        let setting = settings
            .iter()
            .rfind(|(name, _)| key(name) == key(&ident.item));
        setting.map(|(_, value)| value)
    };

    let source = library.source;
    let mut edits = Vec::new();
    for (object, mode) in generics {
        let idents = object.idents.iter().map(|ident| &ident.tree).collect_vec();
        let default = mode.expression.as_ref();
        if default.is_some() && idents.iter().all(|ident| find_setting(ident).is_none()) {
            continue;
        }
        let subtype = &mode.subtype_indication;
        let generic_type = GenericType {
            class: TypeClasses::new(library).classify_subtype(subtype),
            length: format_length(source, entity.tokens, subtype),
        };
        let subtype_text = source.get_span_text(entity.tokens, get_subtype_span(subtype));
        let mut declarations = Vec::new();
        for ident in idents {
            let name = &ident.item;
            let value = match (find_setting(ident), default) {
                (Some(setting), _) => format_value(setting, &generic_type)
                    .map_err(|expected| format!("--set must give the generic `{name}` {expected}")),
                (None, Some(default)) => {
                    Ok(source.get_span_text(entity.tokens, default.span).into())
                }
                (None, None) => Err(format!("`{name}` has no value: give it one with --set")),
            };
            let value = value.map_err(|cause| FormatError::at(entity.get_line(ident), cause))?;
            declarations.push(format!("{name} : {subtype_text} := {value}"));
        }
        edits.push(TextEdit {
            range: source.get_span_range(entity.tokens, object.span()),
            replacement: declarations.join("; "),
        });
    }
    Ok((!edits.is_empty()).then(|| source.apply_edits(&edits)))
}

/// The span of `subtype` without a resolution function.
pub fn get_subtype_span(subtype: &SubtypeIndication) -> TokenSpan {
    let type_mark = subtype.type_mark.span;
    let last_span = subtype
        .constraint
        .as_ref()
        .map_or(type_mark, |constraint| constraint.span);
    TokenSpan::new(type_mark.start_token, last_span.end_token)
}

fn format_length(
    source: &SourceText,
    tokens: &dyn TokenAccess,
    subtype: &SubtypeIndication,
) -> Option<String> {
    let SubtypeConstraint::Array(ranges, None) = &subtype.constraint.as_ref()?.item else {
        return None;
    };
    let DiscreteRange::Range(ast::Range::Range(range)) = &ranges.first()?.item else {
        return None;
    };
    let left = source.get_span_text(tokens, range.left_expr.span);
    let right = source.get_span_text(tokens, range.right_expr.span);
    Some(format!("abs (({left}) - ({right})) + 1"))
}

/// Returns `setting` as a VHDL expression of `generic_type`, or else a description of the values that the type takes.
fn format_value(
    setting: &SettingValue,
    generic_type: &GenericType,
) -> Result<String, &'static str> {
    let quote = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    let is_word_character =
        |character: char| character.is_ascii_alphanumeric() || "_.".contains(character);
    let (number, size) = match (setting, generic_type.class) {
        (SettingValue::Integer(value), _) => (BigInt::from(*value), None),
        (SettingValue::Number(text), _) => {
            parse_based_number(text).ok_or("a number that fits its size")?
        }
        (SettingValue::String(text), _) | (SettingValue::Word(text), TypeClass::String) => {
            return Ok(quote(text));
        }
        (SettingValue::Word(word), _) => {
            let magnitude = word.strip_prefix('-').unwrap_or(word);
            if magnitude.is_empty() || !magnitude.chars().all(is_word_character) {
                return Err("a number, a name, or a string in double quotes");
            }
            return Ok(word.clone());
        }
    };
    let flag = u8::try_from(&number).ok().filter(|value| *value <= 1);
    match generic_type.class {
        TypeClass::Integer | TypeClass::Other => Ok(number.to_string()),
        TypeClass::Real => Ok(format!("{number}.0")),
        TypeClass::String => Ok(quote(&number.to_string())),
        TypeClass::Enumeration => Err("the name of one of its values"),
        TypeClass::Boolean => Ok((flag.ok_or("true, false, 1 or 0")? == 1).to_string()),
        TypeClass::Logic | TypeClass::Bit => Ok(format!("'{}'", flag.ok_or("the value 0 or 1")?)),
        TypeClass::LogicVector | TypeClass::BitVector => match (&generic_type.length, size) {
            (Some(length), _) => Ok(format_extended_vector(&number, length)),
            (None, Some(size)) => {
                let digits = number.to_str_radix(2);
                Ok(quote(&("0".repeat(size - digits.len()) + &digits)))
            }
            (None, None) => Err("a number with a size, such as 8'hff, or a string of bits"),
        },
    }
}

/// An expression for `number` in two's complement, extended to `length` bits. If the number needs more bits, the
/// expression is longer too, and so is an error.
fn format_extended_vector(number: &BigInt, length: &str) -> String {
    let (fill, digits) = if number.sign() == Sign::Minus {
        let digit_count = (number + 1_u8).bits() + 1;
        (
            '1',
            ((BigInt::from(1) << digit_count) + number).to_str_radix(2),
        )
    } else {
        ('0', number.to_str_radix(2))
    };
    format!(
        "({} to {length} => '{fill}') & \"{digits}\"",
        digits.len() + 1
    )
}

/// The value and the size of a [`SettingValue::Number`].
fn parse_based_number(text: &str) -> Option<(BigInt, Option<usize>)> {
    let text = text.to_ascii_lowercase();
    let (size, based) = text.split_once('\'')?;
    let (base, digits) = based.trim_start_matches('s').split_at_checked(1)?;
    let radix = match base {
        "b" => 2,
        "o" => 8,
        "d" => 10,
        _ => 16,
    };
    let number = BigInt::parse_bytes(digits.as_bytes(), radix)?;
    if size.is_empty() {
        return Some((number, None));
    }
    let size: usize = size.parse().ok()?;
    let fits = (number.bits().max(1) as usize..=MAX_WIDTH).contains(&size);
    fits.then_some((number, Some(size)))
}
