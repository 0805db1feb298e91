//! The lexer and token cursor for expressions and for the statements of a circuit body.

use std::fmt;

use logos::Logos;

use super::rational::Rational;
use crate::base::Name;

/// The maximum depth of a syntax tree. It bounds the recursion of parsers and traversals to fit a default thread stack.
const MAX_NESTING: usize = 100;

const KEYWORDS: [&str; 8] = ["let", "for", "in", "if", "then", "else", "each", "_"];

#[derive(Logos, Clone, Debug, PartialEq)]
#[logos(skip r"[ \t\r\n]+")]
pub enum Token<'a> {
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Word(&'a str),
    /// Any text between backquotes is a name. A backquote inside it is doubled.
    #[regex(r"`([^`]|``)*`")]
    QuotedName(&'a str),
    #[regex(r"[0-9][0-9A-Za-z_]*")]
    Number(&'a str),
    #[regex(r"[0-9]+\.[0-9]+")]
    Decimal(&'a str),
    #[regex(r"\*\*|<<|>>|<=|>=|==|!=|&&|\|\||\.\.|[-+*/%<>=!(){}\[\],:?]")]
    Symbol(&'a str),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(pub String);

/// A cursor over the tokens of one line.
pub struct TokenCursor<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    nesting_depth: usize,
}

impl<'a> TokenCursor<'a> {
    /// Parses all of `text` with `parse`.
    pub fn parse_all<T>(
        text: &'a str,
        parse: impl FnOnce(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        let tokens = Token::lexer(text)
            .spanned()
            .map(|(token, span)| {
                token.map_err(|()| SyntaxError(format!("unexpected `{}`", &text[span])))
            })
            .collect::<Result<_, _>>()?;
        let mut cursor = Self {
            tokens,
            position: 0,
            nesting_depth: 0,
        };

        let parsed = parse(&mut cursor)?;
        if cursor.peek_token().is_some() {
            return Err(cursor.make_expected_error("the end"));
        }
        Ok(parsed)
    }

    pub fn peek_token(&self) -> Option<&Token<'a>> {
        self.tokens.get(self.position)
    }

    /// Whether the token at `offset` from the cursor is the symbol or keyword `text`.
    pub fn is_at(&self, offset: usize, text: &str) -> bool {
        let token = self.tokens.get(self.position + offset);
        matches!(token, Some(Token::Symbol(actual) | Token::Word(actual)) if *actual == text)
    }

    /// Consumes the next token if it is the symbol or keyword `text`, and returns whether it was.
    pub fn consume_if(&mut self, text: &str) -> bool {
        let is_match = self.is_at(0, text);
        if is_match {
            self.position += 1;
        }
        is_match
    }

    pub fn expect_token(&mut self, text: &str) -> Result<(), SyntaxError> {
        if self.consume_if(text) {
            Ok(())
        } else {
            Err(self.make_expected_error(&format!("`{text}`")))
        }
    }

    pub fn parse_name(&mut self) -> Result<Name, SyntaxError> {
        let name = match self.peek_token() {
            Some(Token::Word(word)) if !KEYWORDS.contains(word) => Name::new(word),
            Some(Token::QuotedName(text)) => text[1..text.len() - 1].replace("``", "`").into(),
            _ => return Err(self.make_expected_error("a name")),
        };
        self.position += 1;
        Ok(name)
    }

    /// Consumes a decimal, `0x` or `0b` number if one comes next.
    pub fn parse_integer(&mut self) -> Result<Option<i64>, SyntaxError> {
        let Some(&Token::Number(text)) = self.peek_token() else {
            return Ok(None);
        };
        self.position += 1;
        let digits = text.replace('_', "");
        let (digits, radix) = match digits.split_at_checked(2) {
            Some(("0x", rest)) => (rest, 16),
            Some(("0b", rest)) => (rest, 2),
            _ => (digits.as_str(), 10),
        };
        i64::from_str_radix(digits, radix)
            .map(Some)
            .map_err(|_| SyntaxError(format!("`{text}` is not a 63-bit number")))
    }

    /// Consumes a number, which may have a decimal point, if one comes next.
    pub(crate) fn parse_rational(&mut self) -> Result<Option<Rational>, SyntaxError> {
        let Some(&Token::Decimal(text)) = self.peek_token() else {
            return Ok(self.parse_integer()?.map(Rational::from));
        };
        self.skip_token();
        Rational::from_decimal(text)
            .map(Some)
            .ok_or_else(|| SyntaxError(format!("`{text}` has too many digits")))
    }

    pub(crate) fn skip_token(&mut self) {
        self.position += 1;
    }

    /// Parses comma-separated items with `parse_item`, and consumes the closing `terminator`. Allows a trailing comma.
    pub fn parse_list<T>(
        &mut self,
        terminator: &str,
        mut parse_item: impl FnMut(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<Vec<T>, SyntaxError> {
        let mut items = Vec::new();
        while !self.consume_if(terminator) {
            items.push(parse_item(self)?);
            if !self.consume_if(",") && !self.is_at(0, terminator) {
                return Err(self.make_expected_error(&format!("`,` or `{terminator}`")));
            }
        }
        Ok(items)
    }

    /// Runs a parser that may recurse, and bounds the depth of the tree that it builds.
    pub fn parse_nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        let outer_depth = self.nesting_depth;
        self.increment_depth()?;
        let parsed = parse(self);
        self.nesting_depth = outer_depth;
        parsed
    }

    /// Adds one nesting level, for a parser that deepens its tree iteratively inside [`Self::parse_nested`].
    pub fn increment_depth(&mut self) -> Result<(), SyntaxError> {
        self.nesting_depth += 1;
        if self.nesting_depth > MAX_NESTING {
            Err(SyntaxError(format!("nested more than {MAX_NESTING} deep")))
        } else {
            Ok(())
        }
    }

    pub fn make_expected_error(&self, expected: &str) -> SyntaxError {
        SyntaxError(match self.peek_token() {
            Some(
                Token::Word(text)
                | Token::Number(text)
                | Token::Decimal(text)
                | Token::Symbol(text)
                | Token::QuotedName(text),
            ) => {
                format!("expected {expected}, found `{text}`")
            }
            None => format!("expected {expected}, found the end"),
        })
    }
}

/// Displays a name, in backquotes where necessary, so that [`TokenCursor::parse_name`] reads it back unchanged.
pub struct QuotedName<'a>(pub &'a str);

impl fmt::Display for QuotedName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.0;
        let is_word = name.starts_with(|c: char| !c.is_ascii_digit())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_word && !KEYWORDS.contains(&name) {
            f.write_str(name)
        } else {
            write!(f, "`{}`", name.replace('`', "``"))
        }
    }
}
