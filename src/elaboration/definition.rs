//! The source form of circuits in RON files: parameterized definitions, before elaboration.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::drawing::Drawing;
use super::syntax::{BodyStatement, WireExpr};
use crate::base::{FORMAT_VERSION, LATEST_FORMAT_VERSION, Name, stored_as_text};
use crate::expression::{Expr, QuotedName, SyntaxError, TokenCursor};
use crate::ir::IndexRange;

/// The contents of a design file: the top-level definition and its local block types.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Design {
    #[serde(deserialize_with = "crate::base::deserialize_version")]
    pub version: u32,
    pub top: Definition,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Definition>,
}

/// A parameterized block type, or the top level of a design. One without a body elaborates to a black box.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    pub name: Name,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Parameter>,
    /// Conditions that the parameter values must satisfy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guard: Vec<Expr>,
    #[serde(default)]
    pub inputs: Vec<PortDecl>,
    #[serde(default)]
    pub outputs: Vec<PortDecl>,
    /// The one-bit input that clocks each `Delay` in the body. If there is none, the enclosing sheet supplies the clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock: Option<Name>,
    /// The indices that ports have in exported files, where they are not `[width-1:0]`. The body counts from 0.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ranges: BTreeMap<Name, IndexRange>,
    /// Bodies for special parameter values, such as the base case of a recursion. The first whose condition holds
    /// replaces `body`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<ConditionalBody>,
    #[serde(default)]
    pub body: Vec<BodyStatement>,
    /// If there is no body: whether the block is foreign hardware rather than an uninterpreted function.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub black_box: bool,
    /// If there is no body: the speed of each output shaft of a gear, as a linear expression in its inputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub speeds: Vec<Expr>,
    #[serde(default, skip_serializing_if = "Drawing::is_empty")]
    pub drawing: Drawing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(rename = "Case")]
pub struct ConditionalBody {
    pub when: Expr,
    pub body: Vec<BodyStatement>,
}

/// A parameter declaration: `width`, or `width = 8` with a default.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub name: Name,
    pub default: Option<Expr>,
}

/// A port declaration: `data: width`, or `write` for a one-bit port.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PortDecl {
    pub name: Name,
    pub width: Expr,
}

impl Design {
    /// Creates a design with the earliest format version that has all its fields.
    pub fn new(top: Definition, blocks: Vec<Definition>) -> Self {
        let has_version_2_field =
            |definition: &Definition| definition.clock.is_some() || !definition.ranges.is_empty();
        let version = if blocks.iter().chain([&top]).any(has_version_2_field) {
            LATEST_FORMAT_VERSION
        } else {
            FORMAT_VERSION
        };
        Self {
            version,
            top,
            blocks,
        }
    }
}

impl Definition {
    pub fn has_body(&self) -> bool {
        !(self.body.is_empty() && self.cases.is_empty())
    }

    /// Iterates over the type name of each block call in `body`. The bodies in `cases` are not visited.
    pub fn iter_block_types(&self) -> impl Iterator<Item = &Name> {
        list_called_types(&self.body).into_iter()
    }

    /// Like [`Self::iter_block_types`], but also visits the bodies in `cases`.
    pub fn iter_all_block_types(&self) -> impl Iterator<Item = &Name> {
        let case_types = self
            .cases
            .iter()
            .flat_map(|case| list_called_types(&case.body));
        self.iter_block_types().chain(case_types)
    }

    /// Changes each call of `old_name` in `body` to call `new_name`. The bodies in `cases` are not changed.
    pub fn replace_block_type(&mut self, old_name: &str, new_name: &str) {
        for statement in &mut self.body {
            let BodyStatement::Assign(_, source) = statement else {
                continue;
            };
            source.visit_preorder_mut(&mut |expr| {
                if let WireExpr::Call(call) = expr
                    && call.block == old_name
                {
                    call.block = new_name.into();
                }
            });
        }
    }
}

fn list_called_types(body: &[BodyStatement]) -> Vec<&Name> {
    let mut type_names = Vec::new();
    for statement in body {
        let BodyStatement::Assign(_, source) = statement else {
            continue;
        };
        source.visit_preorder(&mut |expr| {
            if let WireExpr::Call(call) = expr {
                type_names.push(&call.block);
            }
        });
    }
    type_names
}

impl PortDecl {
    pub fn new(name: impl Into<Name>, width: impl Into<Expr>) -> Self {
        Self {
            name: name.into(),
            width: width.into(),
        }
    }
}

/// Parses a name, optionally followed by `separator` and an expression.
fn parse_declaration(text: &str, separator: &str) -> Result<(Name, Option<Expr>), SyntaxError> {
    TokenCursor::parse_all(text, |tokens| {
        let name = tokens.parse_name()?;
        if !tokens.consume_if(separator) {
            return Ok((name, None));
        }
        Ok((name, Some(Expr::parse_tokens(tokens)?)))
    })
}

impl FromStr for Parameter {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        parse_declaration(text, "=").map(|(name, default)| Self { name, default })
    }
}

impl FromStr for PortDecl {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        parse_declaration(text, ":").map(|(name, width)| Self {
            name,
            width: width.unwrap_or(Expr::Int(1)),
        })
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        QuotedName(&self.name).fmt(f)?;
        if let Some(default) = &self.default {
            write!(f, " = {default}")?;
        }
        Ok(())
    }
}

impl fmt::Display for PortDecl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        QuotedName(&self.name).fmt(f)?;
        if self.width != Expr::Int(1) {
            write!(f, ": {}", self.width)?;
        }
        Ok(())
    }
}

stored_as_text!(Parameter);
stored_as_text!(PortDecl);
