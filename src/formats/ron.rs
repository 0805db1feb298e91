//! Akin's own files: designs and libraries.

use ::ron::extensions::Extensions;
use ::ron::ser::PrettyConfig;
use ::ron::value::RawValue;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Request;
use crate::base::FormatError;
use crate::base::Name;
use crate::elaboration::{BodyStatement, Design, ElaborateError, ElaborateErrorKind};
use crate::ir::{Circuit, MAX_DEPTH};

/// A derivation nests a few levels for each level of blocks.
const MAX_NESTING: usize = 16 * MAX_DEPTH;

fn options() -> ::ron::Options {
    ::ron::Options::default()
        .with_default_extension(Extensions::IMPLICIT_SOME)
        .with_recursion_limit(MAX_NESTING)
}

pub fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, FormatError> {
    options()
        .from_str(text)
        .map_err(|error| FormatError::at(error.span.end.line as u32, error.code))
}

pub(crate) fn read(text: &str, request: &Request) -> Result<Circuit, FormatError> {
    let mut design: Design = parse(text)?;
    let find_block = |name: &str| {
        let found = std::iter::once(&design.top)
            .chain(&design.blocks)
            .find(|block| block.name == name);
        found
            .cloned()
            .ok_or_else(|| FormatError::new(format!("there is no block type `{name}`")))
    };
    if let Some(top) = request.select_top(find_block)? {
        design.top = top;
    }
    let check_declared = |name: &str| {
        let checked = design.top.check_parameter(name);
        checked.map_err(|cause| FormatError {
            line: line_of_name(&design.top.name, text),
            cause: cause.to_string(),
        })
    };
    let settings = request.select_settings(check_declared)?;
    let settings: Vec<_> = settings
        .into_iter()
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    request
        .context
        .catalog
        .elaborate_design(&design, &settings)
        .map_err(|error| locate(&error, text))
}

/// One item to a line and in a stable order, so that files diff well.
pub fn print<T: Serialize>(value: &T) -> String {
    let style = PrettyConfig::new().depth_limit(5).new_line("\n");
    options()
        .to_string_pretty(value, style)
        .expect("plain data")
        + "\n"
}

/// The line on which a block type or a rule is given its name.
pub fn line_of_name(name: &str, text: &str) -> Option<u32> {
    let quoted = format!("{name:?}");
    let is_heading = |before: &str| {
        before
            .trim_end()
            .strip_suffix(':')
            .is_some_and(|it| it.trim_end().ends_with("name"))
    };
    let names_it = |line: &str| {
        line.match_indices(&quoted)
            .any(|(at, _)| is_heading(&line[..at]))
    };
    (1..)
        .zip(text.lines())
        .find(|(_, line)| names_it(line))
        .map(|(number, _)| number)
}

/// Finds the line of `text` that an error is about. RON keeps no positions, so this looks for what the line says.
pub fn locate(error: &ElaborateError, text: &str) -> FormatError {
    let line_of = |error: &ElaborateError| {
        let first = line_of_name(&error.definition, text)?;
        let mut lines = (1..).zip(text.lines()).skip(first as usize - 1);
        let says = |line: &str| {
            line.split('"')
                .any(|part| part.parse::<BodyStatement>().ok().as_ref() == error.line.as_deref())
        };
        Some(
            lines
                .find(|(_, line)| error.line.is_some() && says(line))
                .map_or(first, |(number, _)| number),
        )
    };
    match &*error.cause {
        ElaborateErrorKind::Nested(inner) if line_of(inner).is_some() => FormatError {
            line: line_of(inner),
            cause: inner.to_string(),
        },
        _ => FormatError {
            line: line_of(error),
            cause: error.to_string(),
        },
    }
}

/// The text of each field of the struct that `text` holds.
fn fields(text: &str) -> Result<Vec<(Name, &RawValue)>, FormatError> {
    struct Fields<'a>(Vec<(Name, &'a RawValue)>);
    impl<'de> Visitor<'de> for Fields<'de> {
        type Value = Vec<(Name, &'de RawValue)>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a struct")
        }

        fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
            while let Some(entry) = map.next_entry()? {
                self.0.push(entry);
            }
            Ok(self.0)
        }
    }
    let mut reader =
        ::ron::Deserializer::from_str_with_options(text, &options()).map_err(FormatError::new)?;
    reader
        .deserialize_any(Fields(Vec::new()))
        .map_err(FormatError::new)
}

pub(super) fn field<'a>(text: &'a str, name: &str) -> Result<Option<&'a str>, FormatError> {
    Ok(fields(text)?
        .into_iter()
        .find(|(field, _)| field == name)
        .map(|(_, value)| value.trim().get_ron()))
}

fn items(list: &str) -> Result<Vec<&str>, FormatError> {
    Ok(parse::<Vec<&RawValue>>(list)?
        .into_iter()
        .map(|item| item.trim().get_ron())
        .collect())
}

/// `text` with `new` in place of `part`, which is a slice of it.
fn spliced(text: &str, part: &str, new: &str) -> String {
    let start = part.as_ptr() as usize - text.as_ptr() as usize;
    [&text[..start], new, &text[start + part.len()..]].concat()
}

/// The text of a library with `added` at the end of one of its lists. All else stays as it is.
pub fn append<T: Serialize>(
    text: &str,
    name: &str,
    added: impl IntoIterator<Item = T>,
) -> Result<String, FormatError> {
    let indented = |item: T| {
        print(&item)
            .trim_end()
            .lines()
            .map(|line| format!("\n        {line}"))
            .collect::<String>()
    };
    let added = added
        .into_iter()
        .map(indented)
        .collect::<Vec<_>>()
        .join(",");
    if added.is_empty() {
        return Ok(text.into());
    }
    let (before, insertion) = match field(text, name)? {
        Some(list) => items(list)?
            .pop()
            .map_or((&list[..1], format!("{added},\n    ")), |last| {
                (last, format!(",{added}"))
            }),
        None => {
            let (_, last) = fields(text)?
                .pop()
                .ok_or_else(|| FormatError::new("the library is empty"))?;
            (
                last.trim().get_ron(),
                format!(",\n    {name}: [{added},\n    ]"),
            )
        }
    };
    Ok(spliced(text, &before[before.len()..], &insertion))
}

/// Where each item of one of a library's lists starts.
pub fn item_starts(text: &str, name: &str) -> Result<Vec<usize>, FormatError> {
    let all = field(text, name)?
        .map(items)
        .transpose()?
        .unwrap_or_default();
    Ok(all
        .into_iter()
        .map(|item| item.as_ptr() as usize - text.as_ptr() as usize)
        .collect())
}

/// The text of a library without some items of one of its lists. Comments between the items stay.
pub fn remove(
    text: &str,
    name: &str,
    is_removed: impl Fn(usize) -> bool,
) -> Result<String, FormatError> {
    let offset = |part: &str| part.as_ptr() as usize - text.as_ptr() as usize;
    let (mut kept, mut done) = (String::new(), 0);
    let all = field(text, name)?
        .map(items)
        .transpose()?
        .unwrap_or_default();
    for (_, item) in all
        .into_iter()
        .enumerate()
        .filter(|(index, _)| is_removed(*index))
    {
        let before = text[done..offset(item)].trim_end_matches([' ', '\t']);
        kept.push_str(before);
        let mut rest = &text[offset(item) + item.len()..];
        let gap = &rest[..rest.len() - after_comments(rest).len()];
        kept.push_str(gap);
        rest = rest[gap.len()..]
            .strip_prefix(',')
            .unwrap_or(&rest[gap.len()..]);
        done = offset(if kept.ends_with('\n') {
            rest.strip_prefix('\n').unwrap_or(rest)
        } else {
            rest
        });
    }
    Ok(kept + &text[done..])
}

fn after_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let closer = [("//", "\n"), ("/*", "*/")]
            .into_iter()
            .find(|(opener, _)| text.starts_with(opener));
        let Some((_, rest)) = closer.and_then(|(_, closer)| text.split_once(closer)) else {
            return text;
        };
        text = rest;
    }
}

/// The text of a library with one of its lists emptied.
pub fn clear(text: &str, name: &str) -> Result<String, FormatError> {
    Ok(field(text, name)?.map_or_else(|| text.into(), |list| spliced(text, list, "[]")))
}

/// The text of a library with new values for a field of some items of one of its lists. `path` leads from an item to
/// the field, and each change has the index of its item, in rising order.
pub fn set_fields<T: Serialize>(
    text: &str,
    name: &str,
    path: &[&str],
    changes: impl DoubleEndedIterator<Item = (usize, T)>,
) -> Result<String, FormatError> {
    let (all, mut edited) = (
        field(text, name)?
            .map(items)
            .transpose()?
            .unwrap_or_default(),
        text.to_owned(),
    );
    for (index, value) in changes.rev() {
        let inner = |outer: Option<_>, name: &&str| {
            outer.map_or(Ok(None), |outer| field(without_some(outer), name))
        };
        let old = path.iter().try_fold(all.get(index).copied(), inner)?;
        let old = old.ok_or_else(|| FormatError::new("the entry is gone"))?;
        let start = old.as_ptr() as usize - text.as_ptr() as usize;
        edited.replace_range(start..start + old.len(), print_compactly(&value).trim_end());
    }
    Ok(edited)
}

fn without_some(value: &str) -> &str {
    value
        .strip_prefix("Some(")
        .and_then(|rest| rest.strip_suffix(')'))
        .map_or(value, |it| it.trim_end().trim_end_matches(','))
}

/// All on one line, for files that only programs read.
pub fn print_compactly<T: Serialize>(value: &T) -> String {
    options().to_string(value).expect("plain data") + "\n"
}
