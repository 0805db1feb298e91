//! The syntax of Liberty: groups of attributes and further groups.

use std::path::Path;

use logos::Logos;

use crate::base::{FileError, FormatError};

/// Bounds the parser's recursion. Libraries nest six or seven deep.
const MAX_GROUP_DEPTH: usize = 64;
/// The prefixes of the power, noise and current-source groups. They are most of a file, and nothing reads them.
const UNUSED_GROUP_PREFIXES: [&str; 7] = [
    "internal_power",
    "leakage_",
    "dynamic_current",
    "ccsn_",
    "output_current_",
    "receiver_capacitance",
    "ecsm_",
];

/// `keyword (values) { members }`, or an attribute: `keyword : value;` or `keyword (values);`.
pub(super) struct Group<'a> {
    pub keyword: &'a str,
    pub values: Vec<&'a str>,
    pub members: Vec<Self>,
    path: &'a Path,
    line: u32,
}

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"[ \t\r\f]+|\\[ \t\r]*\n")]
enum Token {
    #[token("/*", |lexer| lexer.remainder().find("*/").map(|end| lexer.bump(end + 2)).is_some())]
    #[token("//", |lexer| lexer.bump(lexer.remainder().find('\n').unwrap_or(lexer.remainder().len())))]
    Comment,
    #[token("\"", |lexer| find_closing_quote(lexer.remainder()).map(|end| lexer.bump(end + 1)).is_some())]
    #[regex(r#"[^ \t\r\f\n(){}:;,"/]+|/"#)]
    #[regex(r"[(){}:;,\n]")]
    Text,
}

/// Returns the offset of the first quotation mark in `text` that no backslash escapes.
fn find_closing_quote(text: &str) -> Option<usize> {
    text.match_indices('"')
        .map(|(offset, _)| offset)
        .find(|offset| {
            let backslash_count = offset - text[..*offset].trim_end_matches('\\').len();
            backslash_count.is_multiple_of(2)
        })
}

/// Parses a finite number.
pub(super) fn parse_number(text: &str) -> Option<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}

impl<'a> Group<'a> {
    /// Parses the top-level groups of `text`, the contents of the file at `path`.
    pub fn parse_file(text: &'a str, path: &'a Path) -> Result<Vec<Self>, FileError> {
        let mut parser = Parser {
            lexer: Token::lexer(text),
            token: "",
            path,
            line: 1,
        };
        parser
            .advance_token()
            .and_then(|_| parser.parse_members("", 0))
            .map_err(|error| error.in_file(path))
    }

    pub fn iter_members(&self, keyword: &str) -> impl Iterator<Item = &Self> + Clone {
        self.members
            .iter()
            .filter(move |member| member.keyword == keyword)
    }

    pub fn find_member(&self, keyword: &str) -> Option<&Self> {
        self.members.iter().find(|member| member.keyword == keyword)
    }

    pub fn get_value(&self, attribute: &str) -> Option<&'a str> {
        self.find_member(attribute)?.values.first().copied()
    }

    /// Whether `attribute` has the value `expected`, in any letter case.
    pub fn has_keyword(&self, attribute: &str, expected: &str) -> bool {
        self.get_value(attribute)
            .is_some_and(|value| value.trim().eq_ignore_ascii_case(expected))
    }

    /// Returns the value of `attribute` without line continuations and the escaped quotes around pin names.
    pub fn get_formula(&self, attribute: &str) -> Option<String> {
        self.get_value(attribute)
            .map(|text| text.replace(['\\', '"'], " "))
    }

    pub fn name(&self) -> &'a str {
        self.values.first().copied().unwrap_or_default()
    }

    /// Parses the rows of a table attribute as one list.
    pub fn parse_numbers(&self) -> Vec<f64> {
        let is_separator = |c: char| c == ',' || c == '\\' || c.is_ascii_whitespace();
        self.values
            .iter()
            .flat_map(|row| row.split(is_separator))
            .filter_map(parse_number)
            .collect()
    }

    pub fn create_error(&self, cause: impl ToString) -> FileError {
        FormatError::at(self.line, cause).in_file(self.path)
    }
}

struct Parser<'a> {
    lexer: logos::Lexer<'a, Token>,
    /// The next token, which is empty at the end of the text.
    token: &'a str,
    path: &'a Path,
    line: u32,
}

impl<'a> Parser<'a> {
    /// Consumes the next token, and returns it.
    fn advance_token(&mut self) -> Result<&'a str, FormatError> {
        let consumed = self.token;
        loop {
            let start = self.lexer.span().start;
            let token = self.lexer.next();
            let skipped = &self.lexer.source().as_bytes()[start..self.lexer.span().start];
            self.line += skipped.iter().filter(|byte| **byte == b'\n').count() as u32;
            self.token = match token {
                Some(Ok(Token::Comment)) => continue,
                Some(Ok(Token::Text)) => self.lexer.slice(),
                Some(Err(())) => {
                    return Err(FormatError::at(
                        self.line,
                        "a string or a comment is never closed",
                    ));
                }
                None => "",
            };
            return Ok(consumed);
        }
    }

    fn skip_tokens(&mut self, tokens: &[&str]) -> Result<(), FormatError> {
        while tokens.contains(&self.token) {
            self.advance_token()?;
        }
        Ok(())
    }

    fn create_syntax_error(&self, expected: &str) -> FormatError {
        match self.token {
            "" => FormatError::at(
                self.line,
                format!("the file ends where {expected} should be"),
            ),
            token => FormatError::at(
                self.line,
                format!("expected {expected}, found `{token:.40}`"),
            ),
        }
    }

    fn parse_members(&mut self, end: &str, depth: usize) -> Result<Vec<Group<'a>>, FormatError> {
        let mut members = Vec::new();
        loop {
            self.skip_tokens(&["\n", ";"])?;
            if self.token == end {
                self.advance_token()?;
                return Ok(members);
            }
            if depth > MAX_GROUP_DEPTH {
                return Err(FormatError::at(
                    self.line,
                    format!("groups nest more than {MAX_GROUP_DEPTH} deep"),
                ));
            }
            if matches!(self.token, "" | "(" | ")" | "{" | "}" | ":" | ",") {
                return Err(self.create_syntax_error("an attribute, a group or `}`"));
            }
            let member = self.parse_member(depth)?;
            if !UNUSED_GROUP_PREFIXES
                .iter()
                .any(|prefix| member.keyword.starts_with(prefix))
            {
                members.push(member);
            }
        }
    }

    fn parse_member(&mut self, depth: usize) -> Result<Group<'a>, FormatError> {
        let mut group = Group {
            path: self.path,
            line: self.line,
            keyword: self.advance_token()?,
            values: Vec::new(),
            members: Vec::new(),
        };
        self.skip_tokens(&["\n"])?;
        if self.token == ":" {
            self.advance_token()?;
            self.skip_tokens(&["\n"])?;
            group.values = vec![self.parse_value(&[";", "\n", "}"])?];
            return Ok(group);
        }
        if self.token != "(" {
            return Err(self.create_syntax_error("`:` or `(`"));
        }

        self.advance_token()?;
        self.skip_tokens(&["\n", ","])?;
        while self.token != ")" {
            group.values.push(self.parse_value(&[",", "\n", ")"])?);
            self.skip_tokens(&["\n", ","])?;
        }
        self.advance_token()?;
        self.skip_tokens(&["\n"])?;
        if self.token == "{" {
            self.advance_token()?;
            group.members = self.parse_members("}", depth + 1)?;
        }
        Ok(group)
    }

    /// Parses a string without its quotes, or else all text up to one of `terminators`: a formula need not be quoted.
    fn parse_value(&mut self, terminators: &[&str]) -> Result<&'a str, FormatError> {
        if self.token.starts_with('"') {
            let quoted = self.advance_token()?;
            return Ok(&quoted[1..quoted.len() - 1]);
        }
        let start = self.lexer.span().start;
        let mut end = start;
        while !terminators.contains(&self.token) {
            if self.token.is_empty() {
                return Err(self.create_syntax_error("the end of a value"));
            }
            end = self.lexer.span().end;
            self.advance_token()?;
        }
        Ok(&self.lexer.source()[start..end])
    }
}
