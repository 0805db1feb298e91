//! The syntax tree, recursive-descent parser and printer of body statements, such as `sum, carry = FullAdder(a, b, cin)`.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::base::{Name, stored_as_text};
use crate::expression::{Expr, LoopHeader, QuotedName, SyntaxError, Token, TokenCursor};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BodyStatement {
    /// `let half = width / 2`
    Let(Name, Expr),
    /// `sum, _ = Adder(a, b, 0)`: one target for each output of a block, or one for any other value.
    Assign(Vec<AssignTarget>, WireExpr),
}

/// The left side of an assignment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AssignTarget {
    /// `_`
    Unused,
    /// `carry`, or `carry: width` if feedback prevents width inference.
    Net(Name, Option<Expr>),
}

/// An expression whose value is a bit vector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum WireExpr {
    /// `_`: an input that is not connected yet. It can be saved, but not elaborated.
    Unconnected,
    /// `0` or `1`
    Constant(bool),
    /// `number(value, width)`, in two's complement.
    Number {
        value: Expr,
        width: Expr,
    },
    Net(Name),
    /// `a[high:low]` or `a[high]`. It is empty if `high` is `low - 1`.
    Slice {
        net: Name,
        high: Expr,
        low: Option<Expr>,
    },
    /// `{high, low}`, most significant first.
    Concat(Vec<WireExpr>),
    /// `{a[2 * i] for i in 0..n}`. The first iteration is least significant. Later loops nest in earlier ones.
    Comprehension(Box<WireExpr>, Vec<LoopHeader>),
    /// `reverse(a)`
    Reverse(Box<WireExpr>),
    /// `repeat(a, count)`, `extend(a, width)` or `sign_extend(a, width)`
    Reshape(Reshape, Box<WireExpr>, Expr),
    Call(Box<BlockCall>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reshape {
    Repeat,
    /// Zero-extends or truncates.
    Extend,
    SignExtend,
}

/// A block instance, or an array of instances: `CamWord[depth](each select, data, key)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BlockCall {
    pub block: Name,
    /// The instance count of an array. Each output concatenates those of all instances, the first least significant.
    pub count: Option<Expr>,
    pub inputs: Vec<CallArgument>,
    /// `name = value`. Other parameters are inferred from the input widths, or take their defaults.
    pub parameters: Vec<(Name, Expr)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallArgument {
    pub wire: WireExpr,
    /// `each wire`: the wire is split into one equal slice per instance, instead of being shared by all instances.
    pub is_per_instance: bool,
}

/// In the order of the variants of [`Reshape`].
const RESHAPE_NAMES: [(Reshape, &str); 3] = [
    (Reshape::Repeat, "repeat"),
    (Reshape::Extend, "extend"),
    (Reshape::SignExtend, "sign_extend"),
];

impl BodyStatement {
    /// Applies [`Expr::substitute_names`] with `map_name` to every expression in the statement. Renames the variable of a
    /// `let` if `map_name` maps it to another name.
    pub fn substitute_names(&mut self, map_name: &mut dyn FnMut(&Name) -> Expr) {
        let (targets, wire) = match self {
            Self::Assign(targets, wire) => (targets, wire),
            Self::Let(name, value) => {
                if let Expr::Name(new_name) = map_name(name) {
                    *name = new_name;
                }
                value.substitute_names(map_name);
                return;
            }
        };

        for target in targets {
            if let AssignTarget::Net(_, Some(width)) = target {
                width.substitute_names(map_name);
            }
        }
        wire.visit_preorder_mut(&mut |wire| match wire {
            WireExpr::Number { value, width } => {
                value.substitute_names(map_name);
                width.substitute_names(map_name);
            }
            WireExpr::Slice { high, low, .. } => {
                if let Some(low) = low {
                    low.substitute_names(map_name);
                }
                high.substitute_names(map_name);
            }
            WireExpr::Comprehension(_, loops) => {
                for header in loops {
                    header.substitute_names(map_name);
                }
            }
            WireExpr::Reshape(_, _, size) => size.substitute_names(map_name),
            WireExpr::Call(call) => {
                for (_, value) in &mut call.parameters {
                    value.substitute_names(map_name);
                }
                if let Some(count) = &mut call.count {
                    count.substitute_names(map_name);
                }
            }
            WireExpr::Unconnected
            | WireExpr::Constant(_)
            | WireExpr::Net(_)
            | WireExpr::Concat(_)
            | WireExpr::Reverse(_) => {}
        });
    }

    fn parse_tokens(tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        if tokens.consume_if("let") {
            let name = tokens.parse_name()?;
            tokens.expect_token("=")?;
            return Ok(Self::Let(name, Expr::parse_tokens(tokens)?));
        }
        let targets = tokens.parse_list("=", |tokens| {
            if tokens.consume_if("_") {
                return Ok(AssignTarget::Unused);
            }
            let name = tokens.parse_name()?;
            let width = parse_optional_colon_expr(tokens)?;
            Ok(AssignTarget::Net(name, width))
        })?;
        Ok(Self::Assign(targets, WireExpr::parse_tokens(tokens)?))
    }
}

impl WireExpr {
    /// Creates a call of a single instance of `block`.
    pub fn from_call(
        block: impl Into<Name>,
        inputs: Vec<WireExpr>,
        parameters: Vec<(Name, Expr)>,
    ) -> Self {
        let inputs = inputs
            .into_iter()
            .map(|wire| CallArgument {
                wire,
                is_per_instance: false,
            })
            .collect();
        Self::Call(Box::new(BlockCall {
            block: block.into(),
            count: None,
            inputs,
            parameters,
        }))
    }

    /// Calls `visit` on this expression and on all its subexpressions, in preorder.
    pub fn visit_preorder<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Unconnected
            | Self::Constant(_)
            | Self::Number { .. }
            | Self::Net(_)
            | Self::Slice { .. } => {}
            Self::Concat(parts) => {
                for part in parts {
                    part.visit_preorder(visit);
                }
            }
            Self::Comprehension(operand, _)
            | Self::Reverse(operand)
            | Self::Reshape(_, operand, _) => operand.visit_preorder(visit),
            Self::Call(call) => {
                for argument in &call.inputs {
                    argument.wire.visit_preorder(visit);
                }
            }
        }
    }

    /// Like [`Self::visit_preorder`], but mutable. If `visit` replaces an expression, the new subexpressions are visited.
    pub fn visit_preorder_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match self {
            Self::Unconnected
            | Self::Constant(_)
            | Self::Number { .. }
            | Self::Net(_)
            | Self::Slice { .. } => {}
            Self::Concat(parts) => {
                for part in parts {
                    part.visit_preorder_mut(visit);
                }
            }
            Self::Comprehension(operand, _)
            | Self::Reverse(operand)
            | Self::Reshape(_, operand, _) => operand.visit_preorder_mut(visit),
            Self::Call(call) => {
                for argument in &mut call.inputs {
                    argument.wire.visit_preorder_mut(visit);
                }
            }
        }
    }

    fn parse_tokens(tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        tokens.parse_nested(|tokens| match tokens.parse_integer()? {
            Some(bit @ (0 | 1)) => Ok(Self::Constant(bit == 1)),
            Some(value) => Err(SyntaxError(format!(
                "{value} needs a width: write `number({value}, width)`"
            ))),
            None if tokens.consume_if("_") => Ok(Self::Unconnected),
            None if tokens.consume_if("{") => Self::parse_concat(tokens),
            None => Self::parse_named(tokens),
        })
    }

    /// Parses a concatenation or a comprehension, after its opening brace.
    fn parse_concat(tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        let items = tokens.parse_list("}", |tokens| {
            let item = Self::parse_tokens(tokens)?;
            let mut loops = Vec::new();
            while let Some(header) = LoopHeader::parse_tokens(tokens)? {
                tokens.increment_depth()?;
                loops.push(header);
            }
            Ok((item, loops))
        })?;

        let is_single_comprehension = matches!(items.as_slice(), [(_, loops)] if !loops.is_empty());
        let build_part = |(item, loops): (Self, Vec<LoopHeader>)| {
            if loops.is_empty() {
                item
            } else {
                Self::Comprehension(Box::new(item), loops)
            }
        };
        let mut parts: Vec<Self> = items.into_iter().map(build_part).collect();
        if is_single_comprehension {
            return Ok(parts.remove(0));
        }
        Ok(Self::Concat(parts))
    }

    /// Parses an expression that starts with a name: a wiring function, a net, a slice or a block call.
    fn parse_named(tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        let is_unquoted = matches!(tokens.peek_token(), Some(Token::Word(_)));
        let name = tokens
            .parse_name()
            .map_err(|_| tokens.make_expected_error("a net or a block"))?;
        if is_unquoted && is_wiring_function(&name) && tokens.consume_if("(") {
            let wire = Self::parse_wiring_function(&name, tokens)?;
            tokens.expect_token(")")?;
            return Ok(wire);
        }

        // `name[n]` is an instance count if an argument list follows, and otherwise a bit index.
        let mut count = None;
        if tokens.consume_if("[") {
            let high = Expr::parse_tokens(tokens)?;
            let low = parse_optional_colon_expr(tokens)?;
            tokens.expect_token("]")?;
            if low.is_some() || !tokens.is_at(0, "(") {
                return Ok(Self::Slice {
                    net: name,
                    high,
                    low,
                });
            }
            count = Some(high);
        }
        if !tokens.consume_if("(") {
            return Ok(Self::Net(name));
        }

        let mut call = BlockCall {
            block: name,
            count,
            inputs: Vec::new(),
            parameters: Vec::new(),
        };
        tokens.parse_list(")", |tokens| {
            if tokens.is_at(1, "=") {
                let parameter = tokens.parse_name()?;
                tokens.expect_token("=")?;
                call.parameters
                    .push((parameter, Expr::parse_tokens(tokens)?));
            } else {
                let is_per_instance = tokens.consume_if("each");
                let wire = Self::parse_tokens(tokens)?;
                call.inputs.push(CallArgument {
                    wire,
                    is_per_instance,
                });
            }
            Ok(())
        })?;
        Ok(Self::Call(Box::new(call)))
    }

    /// Parses the arguments of the wiring function `name`, without the parentheses.
    fn parse_wiring_function(name: &str, tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        if name == "number" {
            let value = Expr::parse_tokens(tokens)?;
            tokens.expect_token(",")?;
            let width = Expr::parse_tokens(tokens)?;
            return Ok(Self::Number { value, width });
        }

        let operand = Box::new(Self::parse_tokens(tokens)?);
        let Some(reshape) = find_reshape(name) else {
            return Ok(Self::Reverse(operand));
        };
        tokens.expect_token(",")?;
        Ok(Self::Reshape(reshape, operand, Expr::parse_tokens(tokens)?))
    }
}

/// Parses `: expression` if the next token is a colon.
fn parse_optional_colon_expr(tokens: &mut TokenCursor) -> Result<Option<Expr>, SyntaxError> {
    if !tokens.consume_if(":") {
        return Ok(None);
    }
    Expr::parse_tokens(tokens).map(Some)
}

fn find_reshape(name: &str) -> Option<Reshape> {
    RESHAPE_NAMES
        .iter()
        .find(|(_, reshape_name)| *reshape_name == name)
        .map(|(reshape, _)| *reshape)
}

fn is_wiring_function(name: &str) -> bool {
    matches!(name, "number" | "reverse") || find_reshape(name).is_some()
}

impl fmt::Display for BodyStatement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Let(name, value) => write!(f, "let {} = {value}", QuotedName(name)),
            Self::Assign(targets, wire) => write!(f, "{} = {wire}", targets.iter().format(", ")),
        }
    }
}

impl fmt::Display for AssignTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unused => f.write_str("_"),
            Self::Net(name, None) => QuotedName(name).fmt(f),
            Self::Net(name, Some(width)) => write!(f, "{}: {width}", QuotedName(name)),
        }
    }
}

impl fmt::Display for WireExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unconnected => f.write_str("_"),
            Self::Constant(value) => write!(f, "{}", u8::from(*value)),
            Self::Number { value, width } => write!(f, "number({value}, {width})"),
            Self::Net(name) => QuotedName(name).fmt(f),
            Self::Slice {
                net,
                high,
                low: None,
            } => write!(f, "{}[{high}]", QuotedName(net)),
            Self::Slice {
                net,
                high,
                low: Some(low),
            } => write!(f, "{}[{high}:{low}]", QuotedName(net)),
            Self::Concat(parts) => write!(f, "{{{}}}", parts.iter().format(", ")),
            Self::Comprehension(item, loops) => {
                write!(f, "{{{item} {}}}", loops.iter().format(" "))
            }
            Self::Reverse(operand) => write!(f, "reverse({operand})"),
            Self::Reshape(reshape, operand, size) => {
                let (_, name) = RESHAPE_NAMES[*reshape as usize];
                write!(f, "{name}({operand}, {size})")
            }
            Self::Call(call) => call.fmt(f),
        }
    }
}

impl fmt::Display for BlockCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_wiring_function(&self.block) {
            write!(f, "`{}`", self.block)?
        } else {
            QuotedName(&self.block).fmt(f)?
        }
        if let Some(count) = &self.count {
            write!(f, "[{count}]")?;
        }
        let inputs = self.inputs.iter().map(|argument| {
            let prefix = if argument.is_per_instance {
                "each "
            } else {
                ""
            };
            format!("{prefix}{}", argument.wire)
        });
        let parameters = self
            .parameters
            .iter()
            .map(|(name, value)| format!("{} = {value}", QuotedName(name)));
        write!(f, "({})", inputs.chain(parameters).format(", "))
    }
}

impl FromStr for BodyStatement {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        TokenCursor::parse_all(text, Self::parse_tokens)
    }
}

impl FromStr for WireExpr {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        TokenCursor::parse_all(text, Self::parse_tokens)
    }
}

stored_as_text!(BodyStatement);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_round_trip_through_text() {
        for text in [
            "let half = width / 2",
            "sum, _ = Adder(a[width - 1:0], {b[0], extend(c, 3)}, 0)",
            "match: depth = CamWord[depth](each select, _, reverse(key), width = 8)",
            "`odd name` = {a[2 * i + j] for i in 0..n for j in 0..2}",
            "y = `repeat`(repeat(1, 2), number(-1, w))",
        ] {
            assert_eq!(text.parse::<BodyStatement>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn parse_rejects_number_without_width() {
        assert_eq!(
            "y = Add(a, 5)".parse::<BodyStatement>().unwrap_err().0,
            "5 needs a width: write `number(5, width)`"
        );
    }
}
