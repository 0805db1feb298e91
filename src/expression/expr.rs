//! Expressions over integers and lists of integers, with their parser and printer.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use super::operator::{BinaryOperator, BuiltinFunction, OPERATORS, UNARY_PRECEDENCE};
use super::tokens::{QuotedName, SyntaxError, TokenCursor};
use crate::base::{Name, stored_as_text};

/// An expression such as `clog2(width + 1)`. Boolean results are 1 for true and 0 for false.
///
/// ```
/// use akin::expression::{Expr, Scope};
/// let bits: Expr = "clog2(width + 1)".parse().unwrap();
/// assert_eq!(bits.evaluate_int(&Scope::from_ints([("width", 8)])), Ok(4));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Int(i64),
    Name(Name),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    /// `if condition then a else b`
    If(Box<[Expr; 3]>),
    Call(BuiltinFunction, Vec<Expr>),
    /// `list[index]`. An out-of-range index evaluates to 0.
    Index(Box<[Expr; 2]>),
    List(Vec<Expr>),
    /// `[item for i in start..end]`
    Comprehension(Box<Expr>, Box<LoopHeader>),
}

/// `for index in start..end`, where `end` is exclusive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LoopHeader {
    pub index: Name,
    pub start: Expr,
    pub end: Expr,
}

impl Expr {
    pub fn from_name(name: &str) -> Self {
        Self::Name(name.into())
    }

    pub fn into_binary(self, operator: BinaryOperator, right: Self) -> Self {
        Self::Binary(operator, Box::new([self, right]))
    }

    /// Calls `visit` on every occurrence of a free name, which is one that the expression looks up in its scope.
    pub fn visit_names<'a>(&'a self, visit: &mut dyn FnMut(&'a Name)) {
        let operands: &[Expr] = match self {
            Self::Int(_) => &[],
            Self::Name(name) => {
                visit(name);
                return;
            }
            Self::Binary(_, operands) | Self::Index(operands) => &operands[..],
            Self::If(operands) => &operands[..],
            Self::Call(_, operands) | Self::List(operands) => operands,
            Self::Comprehension(item, header) => {
                header.start.visit_names(visit);
                header.end.visit_names(visit);
                item.visit_names(&mut |name| {
                    if *name != header.index {
                        visit(name);
                    }
                });
                return;
            }
        };
        for operand in operands {
            operand.visit_names(visit);
        }
    }

    pub fn parse_tokens(tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        Self::parse_with_precedence(tokens, 0)
    }

    fn parse_with_precedence(
        tokens: &mut TokenCursor,
        outer_precedence: u8,
    ) -> Result<Self, SyntaxError> {
        parse_operators(
            tokens,
            outer_precedence,
            Self::parse_operand,
            Self::into_binary,
        )
    }

    fn parse_operand(tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        if let Some(number) = tokens.parse_integer()? {
            return Ok(Self::Int(number));
        }
        if tokens.consume_if("-") {
            let negated = match Self::parse_with_precedence(tokens, UNARY_PRECEDENCE)? {
                Self::Int(number) => Self::Int(-number),
                operand => Self::Int(0).into_binary(BinaryOperator::Subtract, operand),
            };
            return Ok(negated);
        }
        if tokens.consume_if("if") {
            let condition = Self::parse_tokens(tokens)?;
            tokens.expect_token("then")?;
            let then_branch = Self::parse_tokens(tokens)?;
            tokens.expect_token("else")?;
            let else_branch = Self::parse_tokens(tokens)?;
            return Ok(Self::If(Box::new([condition, then_branch, else_branch])));
        }
        if tokens.consume_if("(") {
            let inner = Self::parse_tokens(tokens)?;
            tokens.expect_token(")")?;
            return Ok(inner);
        }
        if tokens.consume_if("[") {
            return Self::parse_list(tokens);
        }

        let name = tokens
            .parse_name()
            .map_err(|_| tokens.make_expected_error("a number or a parameter"))?;
        if tokens.consume_if("(") {
            let function = BuiltinFunction::from_name(&name)
                .ok_or_else(|| SyntaxError(format!("there is no function `{name}`")))?;
            let arguments = tokens.parse_list(")", Self::parse_tokens)?;
            return Ok(Self::Call(function, arguments));
        }
        if tokens.consume_if("[") {
            let index = Self::parse_tokens(tokens)?;
            tokens.expect_token("]")?;
            return Ok(Self::Index(Box::new([Self::Name(name), index])));
        }
        Ok(Self::Name(name))
    }

    /// Parses a list literal or a comprehension, after its opening bracket.
    fn parse_list(tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        if tokens.consume_if("]") {
            return Ok(Self::List(Vec::new()));
        }

        let first_item = Self::parse_tokens(tokens)?;
        if let Some(header) = LoopHeader::parse_tokens(tokens)? {
            tokens.expect_token("]")?;
            return Ok(Self::Comprehension(Box::new(first_item), Box::new(header)));
        }

        if !tokens.is_at(0, "]") {
            tokens.expect_token(",")?;
        }
        let mut items = vec![first_item];
        items.extend(tokens.parse_list("]", Self::parse_tokens)?);
        Ok(Self::List(items))
    }

    /// Writes the expression, in parentheses unless its operator's precedence is above `outer_precedence`.
    fn write_with_precedence(
        &self,
        f: &mut fmt::Formatter<'_>,
        outer_precedence: u8,
    ) -> fmt::Result {
        match self {
            Self::Int(number) => write!(f, "{number}"),
            Self::Name(name) => write!(f, "{}", QuotedName(name)),
            Self::Binary(operator, operands) => {
                let (_, symbol, precedence) = OPERATORS[*operator as usize];
                if precedence <= outer_precedence {
                    return write!(f, "({self})");
                }
                operands[0].write_with_precedence(f, precedence - 1)?;
                write!(f, " {symbol} ")?;
                operands[1].write_with_precedence(f, precedence)
            }
            Self::If(_) if outer_precedence > 0 => write!(f, "({self})"),
            Self::If(operands) => write!(
                f,
                "if {} then {} else {}",
                operands[0], operands[1], operands[2]
            ),
            Self::Call(function, arguments) => {
                write!(
                    f,
                    "{}({})",
                    function.get_name(),
                    arguments.iter().format(", ")
                )
            }
            Self::Index(operands) => write!(f, "{}[{}]", operands[0], operands[1]),
            Self::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            Self::Comprehension(item, header) => write!(f, "[{item} {header}]"),
        }
    }
}

/// Parses operands joined by left-associative binary operators whose precedence is above `outer_precedence`, by
/// precedence climbing. `build_binary` creates the tree node of one operator.
pub(crate) fn parse_operators<T>(
    tokens: &mut TokenCursor,
    outer_precedence: u8,
    parse_operand: fn(&mut TokenCursor) -> Result<T, SyntaxError>,
    build_binary: fn(T, BinaryOperator, T) -> T,
) -> Result<T, SyntaxError> {
    tokens.parse_nested(|tokens| {
        let mut left = parse_operand(tokens)?;
        while let Some(&(operator, symbol, precedence)) =
            OPERATORS.iter().find(|(_, symbol, precedence)| {
                *precedence > outer_precedence && tokens.is_at(0, symbol)
            })
        {
            tokens.consume_if(symbol);
            tokens.increment_depth()?;
            let right = parse_operators(tokens, precedence, parse_operand, build_binary)?;
            left = build_binary(left, operator, right);
        }
        Ok(left)
    })
}

impl LoopHeader {
    /// Consumes a loop header if one comes next.
    pub fn parse_tokens(tokens: &mut TokenCursor) -> Result<Option<Self>, SyntaxError> {
        if !tokens.consume_if("for") {
            return Ok(None);
        }
        let index = tokens.parse_name()?;
        tokens.expect_token("in")?;
        let start = Expr::parse_tokens(tokens)?;
        tokens.expect_token("..")?;
        let end = Expr::parse_tokens(tokens)?;
        Ok(Some(Self { index, start, end }))
    }
}

impl fmt::Display for LoopHeader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "for {} in {}..{}",
            QuotedName(&self.index),
            self.start,
            self.end
        )
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_with_precedence(f, 0)
    }
}

impl FromStr for Expr {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        TokenCursor::parse_all(text, Self::parse_tokens)
    }
}

impl From<usize> for Expr {
    fn from(number: usize) -> Self {
        Self::Int(number as i64)
    }
}

stored_as_text!(Expr);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn display_omits_redundant_parentheses() {
        for text in [
            "a - (b - c)",
            "(a + 1) * 2",
            "a + b * c < 3 && d",
            "1 + (if a then 2 else 3)",
            "[h[i] for i in 0..n]",
        ] {
            assert_eq!(text.parse::<Expr>().unwrap().to_string(), text);
        }
        assert_eq!(
            "(a*b)+(c)".parse::<Expr>().unwrap().to_string(),
            "a * b + c"
        );
    }

    #[test]
    fn quoted_names_round_trip() {
        for name in ["u1/in.0", "for", "a`b", "7"] {
            assert_eq!(
                Expr::from_name(name).to_string().parse(),
                Ok(Expr::from_name(name))
            );
        }
    }

    #[test]
    fn parse_rejects_excessive_nesting() {
        for text in ["(".repeat(100_000), "1+".repeat(100_000) + "1"] {
            assert!(text.parse::<Expr>().unwrap_err().0.contains("nested"));
        }
    }
}
