//! The text that both routes read: the source without its comments and its simulation-only regions.

use std::ops::Range;

use vhdl_lang::{Position, Token, TokenAccess, TokenSpan};

use crate::base::FormatError;
use crate::formats::check_line_ends;

/// The words that mark a comment as a synthesis pragma.
const PRAGMA_PREFIXES: [&str; 10] = [
    "altera",
    "ambit",
    "cadence",
    "exemplar",
    "ghdl",
    "lattice",
    "pragma",
    "synopsys",
    "synthesis",
    "xilinx",
];

/// VHDL text whose only white space is blanks and line feeds, with the line numbers of its source.
pub struct SourceText {
    text: String,
    line_starts: Vec<usize>,
    is_ascii: bool,
}

/// Replaces a range of a [`SourceText`], or inserts at an empty range.
pub struct TextEdit {
    pub range: Range<usize>,
    pub replacement: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Pragma {
    TranslateOff,
    TranslateOn,
}

impl SourceText {
    fn new(text: String) -> Self {
        let later_starts = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self {
            line_starts: std::iter::once(0).chain(later_starts).collect(),
            is_ascii: text.is_ascii(),
            text,
        }
    }

    /// Removes the comments of `source`, and all that is between `translate_off` and `translate_on`.
    pub fn preprocess(source: &str) -> Result<Self, FormatError> {
        check_line_ends(source)?;
        let mut text = String::with_capacity(source.len());
        let mut open_region_lines = Vec::new();
        let mut line = 1;
        let mut offset = 0;
        while offset < source.len() {
            let length = get_lexeme_length(source, offset)
                .ok_or_else(|| FormatError::at(line, "the comment is never closed"))?;
            let lexeme = &source[offset..offset + length];
            let is_comment = lexeme.starts_with("--") || lexeme.starts_with("/*");
            if is_comment {
                match parse_pragma(lexeme) {
                    Some(Pragma::TranslateOff) => open_region_lines.push(line),
                    Some(Pragma::TranslateOn) => _ = open_region_lines.pop(),
                    None => {}
                }
            }
            let line_feed_count = lexeme.bytes().filter(|byte| *byte == b'\n').count();
            if is_comment || !open_region_lines.is_empty() {
                text.push(' ');
                text.extend(std::iter::repeat_n('\n', line_feed_count));
            } else {
                push_normalized(&mut text, lexeme);
            }
            line += line_feed_count as u32;
            offset += length;
        }
        match open_region_lines.first() {
            Some(&line) => Err(FormatError::at(
                line,
                "this translate_off has no translate_on",
            )),
            None => Ok(Self::new(text)),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The text from `column` of `line` on, both counted from 1.
    pub fn get_text_from(&self, line: u32, column: usize) -> Option<&str> {
        let start = self.line_starts.get((line as usize).checked_sub(1)?)?;
        self.text.get(start + column.checked_sub(1)?..)
    }

    fn get_offset(&self, position: Position) -> usize {
        let line_start = self.line_starts[position.line as usize];
        let column = position.character as usize;
        if self.is_ascii {
            return line_start + column;
        }
        let characters = self.text[line_start..].chars().take(column);
        line_start + characters.map(char::len_utf8).sum::<usize>()
    }

    pub fn get_token_range(&self, token: &Token) -> Range<usize> {
        self.get_offset(token.pos.start())..self.get_offset(token.pos.end())
    }

    pub fn get_token_text(&self, token: &Token) -> &str {
        &self.text[self.get_token_range(token)]
    }

    pub fn get_span_range(&self, tokens: &dyn TokenAccess, span: TokenSpan) -> Range<usize> {
        let position = span.pos(tokens);
        self.get_offset(position.start())..self.get_offset(position.end())
    }

    pub fn get_span_text(&self, tokens: &dyn TokenAccess, span: TokenSpan) -> &str {
        &self.text[self.get_span_range(tokens, span)]
    }

    /// Applies `edits`, which must not overlap. All text that is not replaced stays on its line.
    pub fn apply_edits<'e>(&self, edits: impl IntoIterator<Item = &'e TextEdit>) -> Self {
        let mut edits = Vec::from_iter(edits);
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let mut text = String::with_capacity(self.text.len());
        let mut offset = 0;
        for TextEdit { range, replacement } in edits {
            text.push_str(&self.text[offset..range.start]);
            text.push_str(&replacement.replace('\n', " "));
            text.extend(self.text[range.clone()].matches('\n'));
            offset = range.end;
        }
        text.push_str(&self.text[offset..]);
        Self::new(text)
    }
}

impl TextEdit {
    pub fn new_insertion(offset: usize, text: impl Into<String>) -> Self {
        Self {
            range: offset..offset,
            replacement: text.into(),
        }
    }
}

/// The line of `token`, counted from 1.
pub fn get_line(token: &Token) -> u32 {
    token.pos.start().line + 1
}

/// The length of the comment, literal, extended identifier or other run of text at `offset`. `None` for a delimited
/// comment that has no end.
fn get_lexeme_length(source: &str, offset: usize) -> Option<usize> {
    let rest = &source[offset..];
    Some(match rest.as_bytes() {
        [b'-', b'-', ..] => rest.find('\n').unwrap_or(rest.len()),
        [b'/', b'*', ..] => rest[2..].find("*/")? + 4,
        [delimiter @ (b'"' | b'\\'), ..] => {
            let end = rest[1..].find([char::from(*delimiter), '\n']);
            end.map_or(rest.len(), |end| end + 2)
        }
        // The first apostrophe of `bit'('0')` starts no character literal.
        [b'\'', b'(', b'\'', _, b'\'', ..] => 1,
        [b'\'', _, b'\'', ..] => 3,
        _ => {
            let mut later_characters = rest.char_indices().skip(1);
            let end = later_characters.find(|(_, character)| "-/\"\\'".contains(*character));
            end.map_or(rest.len(), |(end, _)| end)
        }
    })
}

/// Appends `lexeme` with a blank for other white space. A string may only be a message or a file name if it has a
/// character outside Latin-1, which no VHDL parser accepts, so such a character is replaced.
fn push_normalized(text: &mut String, lexeme: &str) {
    let is_string = lexeme.starts_with('"');
    text.extend(lexeme.chars().map(|character| match character {
        '\n' => '\n',
        '\u{100}'.. if is_string => '?',
        _ if character.is_whitespace() => ' ',
        _ => character,
    }));
}

/// Recognizes `-- pragma translate_off` and its other spellings, in any letter case.
fn parse_pragma(comment: &str) -> Option<Pragma> {
    let mut words = comment
        .split(|character: char| character.is_whitespace() || "-/*_:;$.".contains(character))
        .filter(|word| !word.is_empty())
        .map(str::to_ascii_lowercase);
    let first_words: [String; 4] = std::array::from_fn(|_| words.next().unwrap_or_default());
    let switch = match first_words.each_ref().map(String::as_str) {
        [prefix, "translate" | "synthesis", switch, _] if PRAGMA_PREFIXES.contains(&prefix) => {
            switch
        }
        ["rtl", "synthesis", switch, _] => switch,
        _ => return None,
    };
    match switch {
        "off" => Some(Pragma::TranslateOff),
        "on" => Some(Pragma::TranslateOn),
        _ => None,
    }
}
