//! Navigates the parentheses, brackets and braces in a slice of tokens, which need not be balanced.

use super::lexer::{Class, Token};

fn get_depth_change(token: &Token) -> i32 {
    match token.get_syntax() {
        "(" | "(*" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// Returns the index of the token that closes the group at `start`, or `tokens.len()` if there is none.
pub(super) fn find_group_end(tokens: &[Token], start: usize) -> usize {
    let mut depth = get_depth_change(&tokens[start]);
    for (index, token) in tokens.iter().enumerate().skip(start + 1) {
        depth += get_depth_change(token);
        if depth <= 0 {
            return index;
        }
    }
    tokens.len()
}

/// Returns the index after the consecutive groups that start with `opener` at `index`.
pub(super) fn skip_groups(tokens: &[Token], mut index: usize, opener: &str) -> usize {
    while tokens.get(index).map(Token::get_syntax) == Some(opener) {
        index = tokens.len().min(find_group_end(tokens, index) + 1);
    }
    index
}

/// Iterates over the tokens outside all groups, and the opening token of each outermost group.
pub(super) fn iter_top_level<'t, 'a>(
    tokens: &'t [Token<'a>],
) -> impl Iterator<Item = &'t Token<'a>> {
    let mut depth = 0;
    tokens.iter().filter(move |token| {
        let is_top_level = depth == 0;
        depth += get_depth_change(token);
        is_top_level
    })
}

/// Splits `tokens` at the commas outside all groups.
pub(super) fn split_at_commas<'t, 'a>(
    tokens: &'t [Token<'a>],
) -> impl Iterator<Item = &'t [Token<'a>]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth += get_depth_change(token);
        depth == 0 && token.get_syntax() == ","
    })
}

/// Returns the name that one entry of a port or parameter list declares: the last before its default value.
pub(super) fn find_declared_name<'a>(entry: &[Token<'a>]) -> Option<&'a str> {
    let name = iter_top_level(entry)
        .take_while(|token| token.get_syntax() != "=")
        .filter(|token| token.class == Class::Name)
        .last()?;
    Some(name.text)
}
