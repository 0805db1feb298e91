//! Parses the file lists (`.f` files) that simulators take.

use crate::base::FormatError;
use crate::formats::MacroDefinition;

/// Options of simulators that do not affect the design. One that ends in `*` is a prefix.
const IGNORED_OPTIONS: [&str; 11] = [
    "-sv",
    "--sv",
    "-sverilog",
    "+v2k",
    "-g20*",
    "-W*",
    "-timescale=*",
    "+timescale+*",
    "+libext+*",
    "+notimingchecks",
    "+nospecify",
];

/// The directory that is searched first for the relative paths of a list. The other one is searched second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathBase {
    /// As for a simulator's `-f`.
    WorkingDirectory,
    /// As for a simulator's `-F`.
    ListDirectory,
}

#[derive(Debug)]
pub(super) enum ListEntry {
    Source(String),
    List(String, PathBase),
    IncludeDirectory(String),
    Macro(MacroDefinition),
    /// `-v FILE` or `-y DIRECTORY`: modules to use only where they are instantiated.
    Library(String),
}

/// Returns the entries of a list, each with its line number.
pub(super) fn parse_file_list(text: &str) -> Result<Vec<(u32, ListEntry)>, FormatError> {
    let mut entries = Vec::new();
    let mut words = split_words(text)?.into_iter();
    while let Some((line, word)) = words.next() {
        let mut next_word = || words.next().map(|(_, word)| word);
        let parsed =
            parse_entries(&word, &mut next_word).map_err(|cause| FormatError::at(line, cause))?;
        entries.extend(parsed.into_iter().map(|entry| (line, entry)));
    }
    Ok(entries)
}

/// Parses `word`. If it is an option whose value is not attached, calls `next_word` for the value.
fn parse_entries(
    word: &str,
    next_word: &mut dyn FnMut() -> Option<String>,
) -> Result<Vec<ListEntry>, String> {
    if is_ignored_option(word) {
        return Ok(Vec::new());
    }
    if let Some(directories) = word.strip_prefix("+incdir+") {
        let directories = split_plus_values(directories).map(String::from);
        return Ok(directories.map(ListEntry::IncludeDirectory).collect());
    }
    if let Some(definitions) = word.strip_prefix("+define+") {
        return split_plus_values(definitions)
            .map(|definition| definition.parse().map(ListEntry::Macro))
            .collect();
    }
    if !word.starts_with(['-', '+']) {
        return Ok(vec![ListEntry::Source(word.into())]);
    }

    let (option, attached_value) = word.split_at_checked(2).unwrap_or((word, ""));
    let mut take_value = || match attached_value {
        "" => next_word().ok_or_else(|| format!("`{option}` needs a value")),
        value => Ok(value.to_owned()),
    };
    let entry = match option {
        "-I" => ListEntry::IncludeDirectory(take_value()?),
        "-D" => ListEntry::Macro(take_value()?.parse()?),
        "-f" => ListEntry::List(take_value()?, PathBase::WorkingDirectory),
        "-F" => ListEntry::List(take_value()?, PathBase::ListDirectory),
        "-v" | "-y" => ListEntry::Library(take_value()?),
        _ => {
            return Err(format!(
                "unknown option `{word:.60}`: a file list may have +incdir+, +define+, -I, -D, -f, -F, -v and -y"
            ));
        }
    };
    Ok(vec![entry])
}

fn is_ignored_option(word: &str) -> bool {
    IGNORED_OPTIONS
        .iter()
        .any(|pattern| match pattern.strip_suffix('*') {
            Some(prefix) => word.starts_with(prefix),
            None => word == *pattern,
        })
}

fn split_plus_values(values: &str) -> impl Iterator<Item = &str> {
    values.split('+').filter(|value| !value.is_empty())
}

/// Splits `text` at white space and removes comments. Returns each word with its line number.
fn split_words(text: &str) -> Result<Vec<(u32, String)>, FormatError> {
    let mut words = Vec::new();
    let mut line = 1;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = if first.is_whitespace() {
            first.len_utf8()
        } else if first == '#' || rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if rest.starts_with("/*") {
            let end = rest.find("*/");
            end.ok_or_else(|| FormatError::at(line, "this `/*` is never closed"))? + 2
        } else {
            let (word, length) = read_word(rest).map_err(|cause| FormatError::at(line, cause))?;
            // A backslash at the end of a line continues it, which makes no difference here.
            if word != "\\" {
                words.push((line, word));
            }
            length
        };
        line += rest[..length].matches('\n').count() as u32;
        rest = &rest[length..];
    }
    Ok(words)
}

/// Reads the word at the start of `text`, and expands its environment variables. Returns it with its length in `text`.
///
/// Double quotes protect white space. They are removed, except from the value of a macro, where they make a string.
fn read_word(text: &str) -> Result<(String, usize), String> {
    let mut word = String::new();
    let mut is_quoted = false;
    let mut rest = text;
    while let Some(character) = rest.chars().next() {
        if character == '\n' || character.is_whitespace() && !is_quoted {
            break;
        }
        rest = &rest[character.len_utf8()..];
        match character {
            '\\' if rest.starts_with('"') => {}
            '"' => {
                is_quoted = !is_quoted;
                let is_in_path = word.contains('/') && !word.starts_with(['+', '-']);
                if word.contains('=') && !is_in_path && !text.starts_with('"') {
                    word.push('"');
                }
            }
            '$' => word.push_str(&expand_variable(&mut rest)?),
            _ => word.push(character),
        }
    }
    if is_quoted {
        return Err("this `\"` is never closed".into());
    }
    Ok((word, text.len() - rest.len()))
}

/// Consumes `NAME`, `{NAME}` or `(NAME)` from `rest`, and returns the value of that environment variable.
fn expand_variable(rest: &mut &str) -> Result<String, String> {
    let name;
    if let Some(inner) = rest.strip_prefix(['{', '(']) {
        (name, *rest) = inner
            .split_once(['}', ')'])
            .ok_or("the name of an environment variable is never closed")?;
    } else {
        let is_delimiter = |character: char| !character.is_ascii_alphanumeric() && character != '_';
        (name, *rest) = rest.split_at(rest.find(is_delimiter).unwrap_or(rest.len()));
    }
    if name.is_empty() {
        return Ok("$".into());
    }
    std::env::var(name).map_err(|_| format!("the environment variable `{name:.60}` is not set"))
}
