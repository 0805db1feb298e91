//! First-order terms, such as `WEIGHT(?p, ?v * ?d)`, with their parser and printer. Literals are also terms.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;

use crate::base::{Name, stored_as_text};
use crate::expression::{
    BinaryOperator, BuiltinFunction, QuotedName, Rational, SyntaxError, Token, TokenCursor,
    parse_operators,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// `?x`
    Variable(Name),
    Number(Rational),
    /// `ON(?x, TABLE)`, or with no arguments the constant `TABLE`.
    Symbol(Name, Arc<[Term]>),
    /// An expression, which is replaced by its value when a production fires.
    Computed(TermOperation, Arc<[Term]>),
}

/// The operators and functions of [`crate::expression::Expr`], plus a generator of new constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TermOperation {
    Binary(BinaryOperator),
    Call(BuiltinFunction),
    If,
    /// `fresh()`: evaluates to a new, unique constant each time.
    Fresh,
}

impl Term {
    pub fn new_constant(name: impl Into<Name>) -> Self {
        Self::Symbol(name.into(), [].into())
    }

    /// The name of a symbol, which for a literal is its predicate.
    pub fn get_head(&self) -> Option<&Name> {
        if let Self::Symbol(name, _) = self {
            Some(name)
        } else {
            None
        }
    }

    pub fn get_arguments(&self) -> &[Self] {
        match self {
            Self::Symbol(_, arguments) | Self::Computed(_, arguments) => arguments,
            Self::Variable(_) | Self::Number(_) => &[],
        }
    }

    /// This term and all its subterms, in preorder.
    pub fn iter_subterms(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let term = stack.pop()?;
            stack.extend(term.get_arguments().iter().rev());
            Some(term)
        })
    }

    /// The variable names in preorder, once for each occurrence.
    pub fn iter_variables(&self) -> impl Iterator<Item = &Name> {
        self.iter_subterms().filter_map(|term| {
            if let Self::Variable(name) = term {
                Some(name)
            } else {
                None
            }
        })
    }

    /// Copies the term, and replaces each outermost subterm for which `find_replacement` returns `Some`.
    pub fn replace_subterms(
        &self,
        find_replacement: &mut dyn FnMut(&Self) -> Option<Self>,
    ) -> Self {
        if let Some(replacement) = find_replacement(self) {
            return replacement;
        }

        let arguments = self
            .get_arguments()
            .iter()
            .map(|argument| argument.replace_subterms(find_replacement));
        match self {
            Self::Symbol(name, _) => Self::Symbol(name.clone(), arguments.collect()),
            Self::Computed(operation, _) => Self::Computed(*operation, arguments.collect()),
            Self::Variable(_) | Self::Number(_) => self.clone(),
        }
    }

    pub fn rename_variables(&self, mut rename: impl FnMut(&Name) -> Name) -> Self {
        self.replace_subterms(&mut |term| {
            if let Self::Variable(name) = term {
                Some(Self::Variable(rename(name)))
            } else {
                None
            }
        })
    }

    pub(crate) fn parse_tokens(tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        parse_operators(tokens, 0, Self::parse_operand, Self::into_binary)
    }

    fn into_binary(self, operator: BinaryOperator, right: Self) -> Self {
        Self::Computed(TermOperation::Binary(operator), [self, right].into())
    }

    fn parse_operand(tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        if let Some(number) = tokens.parse_rational()? {
            return Ok(Self::Number(number));
        }
        if tokens.consume_if("?") {
            return tokens.parse_name().map(Self::Variable);
        }
        if tokens.consume_if("-") {
            let operand = tokens.parse_nested(Self::parse_operand)?;
            let zero = Rational::from(0);
            if let Self::Number(number) = operand
                && let Some(negated) = zero.apply_operator(BinaryOperator::Subtract, number)
            {
                return Ok(Self::Number(negated));
            }
            return Ok(Self::Number(zero).into_binary(BinaryOperator::Subtract, operand));
        }
        if tokens.consume_if("if") {
            let condition = Self::parse_tokens(tokens)?;
            tokens.expect_token("then")?;
            let then_branch = Self::parse_tokens(tokens)?;
            tokens.expect_token("else")?;
            let else_branch = Self::parse_tokens(tokens)?;
            let operands = [condition, then_branch, else_branch];
            return Ok(Self::Computed(TermOperation::If, operands.into()));
        }
        if tokens.consume_if("(") {
            let inner = Self::parse_tokens(tokens)?;
            tokens.expect_token(")")?;
            return Ok(inner);
        }

        let name = parse_symbol(tokens)?;
        if !tokens.consume_if("(") {
            return Ok(Self::new_constant(name));
        }
        let arguments = tokens.parse_list(")", Self::parse_tokens)?.into();
        Ok(match BuiltinFunction::from_name(&name) {
            Some(function) => Self::Computed(TermOperation::Call(function), arguments),
            None if name == "fresh" => Self::Computed(TermOperation::Fresh, arguments),
            None => Self::Symbol(name, arguments),
        })
    }

    /// Writes the term, in parentheses unless its operator's precedence is above `outer_precedence`.
    fn write_with_precedence(
        &self,
        f: &mut fmt::Formatter<'_>,
        outer_precedence: u8,
    ) -> fmt::Result {
        let arguments = self.get_arguments().iter().format(", ");
        match self {
            Self::Variable(name) => write!(f, "?{}", QuotedName(name)),
            Self::Number(number) => write!(f, "{number}"),
            Self::Symbol(name, operands) if operands.is_empty() => {
                write!(f, "{}", HyphenatedName(name))
            }
            Self::Symbol(name, _) => write!(f, "{}({arguments})", HyphenatedName(name)),
            Self::Computed(TermOperation::Binary(operator), operands)
                if operator.get_precedence() > outer_precedence =>
            {
                operands[0].write_with_precedence(f, operator.get_precedence() - 1)?;
                write!(f, " {} ", operator.get_symbol())?;
                operands[1].write_with_precedence(f, operator.get_precedence())
            }
            Self::Computed(TermOperation::If, operands) if outer_precedence == 0 => {
                write!(
                    f,
                    "if {} then {} else {}",
                    operands[0], operands[1], operands[2]
                )
            }
            Self::Computed(TermOperation::Binary(_) | TermOperation::If, _) => {
                write!(f, "({self})")
            }
            Self::Computed(TermOperation::Call(function), _) => {
                write!(f, "{}({arguments})", function.get_name())
            }
            Self::Computed(TermOperation::Fresh, _) => write!(f, "fresh({arguments})"),
        }
    }
}

/// Parses a symbol name that may contain hyphens, such as `SAFE-TO-STACK`. This is unambiguous because symbolic
/// constants cannot be subtracted.
pub(super) fn parse_symbol(tokens: &mut TokenCursor) -> Result<Name, SyntaxError> {
    let mut name = tokens
        .parse_name()
        .map_err(|_| tokens.make_expected_error("a term"))?;
    while tokens.consume_if("-") {
        let Some(&(Token::Word(word) | Token::Number(word))) = tokens.peek_token() else {
            return Err(tokens.make_expected_error("the rest of a name"));
        };
        name.extend(["-", word]);
        tokens.skip_token();
    }
    Ok(name)
}

/// Displays a name, in backquotes where necessary, so that [`parse_symbol`] reads it back unchanged.
pub(super) struct HyphenatedName<'a>(pub &'a str);

impl fmt::Display for HyphenatedName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let round_trips =
            TokenCursor::parse_all(self.0, parse_symbol).is_ok_and(|parsed| parsed == self.0);
        if round_trips {
            f.write_str(self.0)
        } else {
            QuotedName(self.0).fmt(f)
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_with_precedence(f, 0)
    }
}

impl FromStr for Term {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        TokenCursor::parse_all(text, Self::parse_tokens)
    }
}

stored_as_text!(Term);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn term_text_round_trips() {
        for text in [
            "SAFE-TO-STACK(?x, OBJ-1)",
            "P((?a + 0.25) * -1.5, f(`a b`))",
            "P(if ?a < 1 then A else fresh())",
        ] {
            assert_eq!(text.parse::<Term>().unwrap().to_string(), text);
        }
    }
}
