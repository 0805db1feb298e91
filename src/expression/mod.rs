//! Parameter expressions: their tokens, syntax and evaluation.

mod eval;
mod expr;
mod operator;
mod rational;
mod substitute;
mod tokens;

pub use eval::{EvalError, Scope, Value};
pub(crate) use expr::parse_operators;
pub use expr::{Expr, LoopHeader};
pub use operator::{BinaryOperator, BuiltinFunction};
pub use rational::Rational;
pub use tokens::{QuotedName, SyntaxError, Token, TokenCursor};
