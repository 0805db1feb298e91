//! Refuses text that would take `vhdl_lang`'s recursive parser too deep, before it starts.

use logos::Logos;

use crate::base::FormatError;
use crate::formats::MAX_NESTING;

/// A run of operators is a tree as deep as it is long.
const MAX_EXPRESSION_TOKENS: usize = 20_000;

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"[ \t\r\n\f]+")]
enum Token {
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token(";")]
    Semicolon,
    #[regex(r",|when|else", ignore(case))]
    Separator,
    #[token("end", ignore(case))]
    End,
    /// Starts something that an `end` closes, and that may hold its like.
    #[regex(
        "if|case|for|loop|block|process|function|procedure|package|protected",
        ignore(case)
    )]
    Compound,
    #[regex(r#"--[^\n]*|"[^"\n]*"|'[^\n]'|\\[^\\\n]*\\"#, allow_greedy = true)]
    Quoted,
    #[regex("[a-zA-Z0-9_]+", priority = 0)]
    Word,
}

pub fn check(text: &str) -> Result<(), FormatError> {
    // For each open parenthesis: the tokens of its present expression, and the deepest tree within it so far.
    let (mut outer, mut inner) = (Vec::new(), (0, 0));
    let (mut compounds, mut is_closing) = (0_usize, false);
    for (token, span) in Token::lexer(text).spanned() {
        match token {
            Ok(Token::Open) => outer.push(std::mem::take(&mut inner)),
            Ok(Token::Close) => {
                inner = outer
                    .pop()
                    .map_or(inner, |(tokens, deepest): (usize, usize)| {
                        (tokens + 1, deepest.max(inner.0 + inner.1))
                    })
            }
            Ok(Token::Separator | Token::Semicolon) if !outer.is_empty() => {
                inner = (0, inner.1.max(inner.0))
            }
            Ok(Token::Separator | Token::Semicolon) => inner = (0, 0),
            Ok(Token::End) => compounds = compounds.saturating_sub(1),
            Ok(Token::Compound) => compounds += usize::from(!is_closing),
            _ => inner.0 += 1,
        }
        is_closing = token == Ok(Token::End);
        let cause = if outer.len().max(compounds) > MAX_NESTING {
            format!("the text nests more than {MAX_NESTING} deep")
        } else if inner.0 + inner.1 > MAX_EXPRESSION_TOKENS {
            format!("an expression has more than {MAX_EXPRESSION_TOKENS} words")
        } else {
            continue;
        };
        let line = text[..span.start].matches('\n').count() as u32 + 1;
        return Err(FormatError::at(line, cause));
    }
    Ok(())
}
