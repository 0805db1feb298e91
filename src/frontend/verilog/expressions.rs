//! Parses expressions, and holds the parser's place in the tokens.

use super::lexer::{Class, Lexer, Token};
use super::syntax::{Binary, Expr, Range, Selection, Unary};
use super::{Result, Stop};
use crate::formats::MAX_NESTING;
use crate::formats::verilog_keywords::is_later_keyword;
use crate::formats::words::{Arithmetic, Comparison};
use crate::ir::{Gate, ShiftKind, Signedness};

pub struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub token: Token<'a>,
    previous: Token<'a>,
    depth: usize,
}

/// An operator with how tightly it binds.
fn binary(symbol: &str) -> Option<(Binary, u8)> {
    let bitwise = |gate| Binary::Arithmetic(Arithmetic::Bitwise(gate));
    Some(match symbol {
        "||" => (Binary::Logical(Gate::Or), 1),
        "&&" => (Binary::Logical(Gate::And), 2),
        "|" => (bitwise(Gate::Or), 3),
        "~|" => (bitwise(Gate::Nor), 3),
        "^" => (bitwise(Gate::Xor), 4),
        "~^" | "^~" => (bitwise(Gate::Xnor), 4),
        "&" => (bitwise(Gate::And), 5),
        "~&" => (bitwise(Gate::Nand), 5),
        "==" | "===" => (Binary::Compare(Comparison::Equal), 6),
        "!=" | "!==" => (Binary::Compare(Comparison::Unequal), 6),
        "<" => (Binary::Compare(Comparison::Less), 7),
        "<=" => (Binary::Compare(Comparison::AtMost), 7),
        ">" => (Binary::Compare(Comparison::Greater), 7),
        ">=" => (Binary::Compare(Comparison::AtLeast), 7),
        "<<" | "<<<" => (Binary::Shift(ShiftKind::Left), 8),
        ">>" => (Binary::Shift(ShiftKind::Right), 8),
        ">>>" => (Binary::Shift(ShiftKind::RightSigned), 8),
        "+" => (Binary::Arithmetic(Arithmetic::Add), 9),
        "-" => (Binary::Arithmetic(Arithmetic::Subtract), 9),
        "*" => (Binary::Arithmetic(Arithmetic::Multiply), 10),
        "/" => (Binary::Arithmetic(Arithmetic::Divide), 10),
        "%" => (Binary::Arithmetic(Arithmetic::Remainder), 10),
        "**" => (Binary::Power, 11),
        _ => return None,
    })
}

fn unary(symbol: &str) -> Option<Unary> {
    Some(match symbol {
        "+" => Unary::Plus,
        "-" => Unary::Negate,
        "~" => Unary::Invert,
        "&" => Unary::Reduce(Gate::And),
        "~&" => Unary::Reduce(Gate::Nand),
        "|" => Unary::Reduce(Gate::Or),
        "~|" | "!" => Unary::Reduce(Gate::Nor),
        "^" => Unary::Reduce(Gate::Xor),
        "~^" | "^~" => Unary::Reduce(Gate::Xnor),
        "$signed" => Unary::Cast(Signedness::Signed),
        "$unsigned" => Unary::Cast(Signedness::Unsigned),
        "$clog2" => Unary::Clog2,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let mut lexer = Lexer::new(text);
        let token = lexer.next()?;
        Ok(Self {
            lexer,
            token,
            previous: token,
            depth: 0,
        })
    }

    pub fn advance(&mut self) -> Result<&'a str> {
        self.previous = std::mem::replace(&mut self.token, self.lexer.next()?);
        Ok(self.previous.text)
    }

    /// The next token's text, unless it is a name, which may be spelled like anything.
    pub fn syntax(&self) -> &'a str {
        self.token.get_syntax()
    }

    pub fn eat(&mut self, text: &str) -> Result<bool> {
        Ok(self.syntax() == text && self.advance().map(|_| true)?)
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text)? {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{text}`")))
        }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        if self.token.class == Class::Name {
            self.advance()
        } else {
            Err(self.unexpected("a name"))
        }
    }

    pub fn beyond(&self, construct: impl ToString) -> Stop {
        Stop::beyond(construct).or_at(self.token.line)
    }

    /// A syntax error, unless it lies at something of SystemVerilog's.
    pub fn unexpected(&self, wanted: &str) -> Stop {
        let is_later =
            |token: &Token| is_later_keyword(token.text) || ["'", "::"].contains(&token.text);
        if let Some(token) = [self.previous, self.token].into_iter().find(is_later) {
            return self.beyond(format!("SystemVerilog's `{}`", token.text));
        }
        let cause = match self.token.class {
            Class::End => format!("the file ends where {wanted} should be"),
            _ => format!("expected {wanted}, found `{:.40}`", self.token.text),
        };
        if self.token.text == "(*" {
            return self.beyond("an attribute at this position");
        }
        // Two names in a row may be a type and a variable.
        let may_be_typed = self.token.class == Class::Name && self.previous.class == Class::Name;
        if may_be_typed && self.token.line == self.previous.line {
            return self.beyond(format!("`{} {}`", self.previous.text, self.token.text));
        }
        Stop::new_error(cause).or_at(self.token.line)
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(
                Stop::new_limit(format!("the text nests more than {MAX_NESTING} deep"))
                    .or_at(self.token.line),
            );
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Items with commas between them, and then `end`.
    pub fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(item(self)?);
            if !self.eat(",")? {
                return self.expect(end).map(|()| items);
            }
        }
    }

    pub fn range(&mut self) -> Result<Option<Range<'a>>> {
        if !self.eat("[")? {
            return Ok(None);
        }
        let left = self.expression()?;
        if !self.eat(":")? {
            return Err(self.beyond("an array"));
        }
        let right = self.expression()?;
        self.expect("]").map(|()| Some(Box::new([left, right])))
    }

    pub fn expression(&mut self) -> Result<Expr<'a>> {
        let mut arms = Vec::new();
        loop {
            let last = self.chain(0)?;
            if !self.eat("?")? {
                return Ok(if arms.is_empty() {
                    last
                } else {
                    Expr::Choice(arms, Box::new(last))
                });
            }
            arms.push([last, self.nested(Self::expression)?]);
            self.expect(":")?;
        }
    }

    fn chain(&mut self, looser: u8) -> Result<Expr<'a>> {
        let (first, mut rest) = (self.operand()?, Vec::new());
        while let Some((operator, level)) =
            binary(self.syntax()).filter(|(_, level)| *level > looser)
        {
            self.advance()?;
            if rest.is_empty() {
                rest.reserve_exact(1);
            }
            rest.push((operator, self.nested(|parser| parser.chain(level))?));
        }
        Ok(if rest.is_empty() {
            first
        } else {
            Expr::Chain(Box::new(first), rest)
        })
    }

    pub fn operand(&mut self) -> Result<Expr<'a>> {
        match self.token.class {
            Class::Name => self.reference(),
            Class::Based => Ok(Expr::Number("", self.advance()?)),
            Class::Decimal => {
                let digits = self.advance()?;
                Ok(Expr::Number(
                    digits,
                    if self.token.class == Class::Based {
                        self.advance()?
                    } else {
                        ""
                    },
                ))
            }
            Class::Text | Class::Real => Ok(Expr::Text(self.advance()?)),
            _ if let Some(operator) = unary(self.token.text) => {
                self.advance()?;
                Ok(Expr::Unary(operator, Box::new(self.nested(Self::operand)?)))
            }
            Class::System => Err(self.beyond(format!("`{}`", self.token.text))),
            _ if self.token.text == "(" => {
                self.advance()?;
                let inner = self.nested(Self::expression)?;
                self.expect(")").map(|()| inner)
            }
            _ if self.token.text == "{" => self.advance().and_then(|_| self.nested(Self::braces)),
            _ => Err(self.unexpected("an expression")),
        }
    }

    fn braces(&mut self) -> Result<Expr<'a>> {
        let mut parts = vec![self.expression()?];
        if self.eat("{")? {
            let repeated = self.nested(Self::braces)?;
            return self
                .expect("}")
                .map(|()| Expr::Repeat(Box::new([parts.remove(0), repeated])));
        }
        while self.eat(",")? {
            parts.push(self.expression()?);
        }
        self.expect("}").map(|()| Expr::Join(parts))
    }

    fn reference(&mut self) -> Result<Expr<'a>> {
        let name = self.advance()?;
        let reference = match self.eat("[")? {
            true => Expr::Select(name, Box::new(self.nested(Self::selection)?)),
            false => Expr::Name(name),
        };
        match self.syntax() {
            "(" => Err(self.beyond(format!("a call of the function `{name}`"))),
            "." => Err(self.beyond("a hierarchical name")),
            "[" => Err(self.beyond("an array")),
            _ => Ok(reference),
        }
    }

    fn selection(&mut self) -> Result<Selection<'a>> {
        let first = self.expression()?;
        let form = match self.syntax() {
            ":" => Selection::Range,
            "+:" => Selection::Up,
            "-:" => Selection::Down,
            _ => return self.expect("]").map(|()| Selection::Bit(first)),
        };
        self.advance()?;
        let second = self.expression()?;
        self.expect("]").map(|()| form(first, second))
    }
}
