//! Productions: antecedents that must hold in a working memory, and consequents that are then added to it.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::term::{HyphenatedName, Term, parse_symbol};
use super::type_lattice::{TypeError, TypeLattice};
use crate::base::{Name, stored_as_text};
use crate::expression::{SyntaxError, TokenCursor};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Production {
    pub name: Name,
    /// Matched in order. A fact that one antecedent erases cannot match a later one.
    #[serde(rename = "when")]
    pub antecedents: Vec<Antecedent>,
    #[serde(rename = "then")]
    pub consequents: Vec<Term>,
    /// Whether this is a rewrite rule, which erases every fact that it matches.
    #[serde(skip)]
    pub is_rewrite_rule: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Antecedent {
    pub kind: AntecedentKind,
    pub terms: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AntecedentKind {
    /// `ON(?x, ?y)`
    Fact,
    /// `ERASE(ON(?x, ?y))`: matches a fact and removes it.
    Erase,
    /// `UNLESS(ON(?z, ?x))`: no fact matches. Variables that are not yet bound match any term.
    Unless,
    /// `UNLESS(?x = ?y)`: the first term does not match the second.
    Mismatch,
    /// `LESS(?a, ?b)`
    Less,
    /// `?a >= 2 * ?b`
    Test,
    /// `?w = ?v * ?d`: evaluates the second term, and matches the first with it.
    Let,
    /// `?x: Box`
    HasType(Name),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProductionError {
    #[error("`{0}` needs a value for ?{1}, and no antecedent before it gives one")]
    UnboundVariable(String, Name),
    #[error(
        "?{0} stands for anything in an UNLESS, so no other literal can use it; bind it before the UNLESS"
    )]
    EscapingVariable(Name),
    #[error("`{0}` is not a literal")]
    NotALiteral(Term),
    #[error("`{0}` erases a fact that no antecedent matches")]
    UnmatchedErase(Term),
    #[error(transparent)]
    Type(#[from] TypeError),
}

impl Production {
    /// Whether an antecedent removes the fact that it matches.
    pub fn is_erasing(&self, antecedent: &Antecedent) -> bool {
        antecedent.kind == AntecedentKind::Erase
            || self.is_rewrite_rule && antecedent.kind == AntecedentKind::Fact
    }

    /// The antecedents that match facts, each with its position.
    pub fn iter_literals(&self) -> impl Iterator<Item = (usize, &Term)> {
        self.antecedents
            .iter()
            .enumerate()
            .filter_map(|(position, antecedent)| Some((position, antecedent.as_literal()?)))
    }

    pub fn iter_terms(&self) -> impl Iterator<Item = &Term> {
        self.antecedents
            .iter()
            .flat_map(|antecedent| &antecedent.terms)
            .chain(&self.consequents)
    }

    pub fn iter_terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        self.antecedents
            .iter_mut()
            .flat_map(|antecedent| &mut antecedent.terms)
            .chain(&mut self.consequents)
    }

    /// Validates the production's consequents, types and variable bindings. Each `ERASE` consequent is removed, and the
    /// last antecedent with the same literal becomes [`AntecedentKind::Erase`].
    pub fn into_validated(mut self, lattice: &TypeLattice) -> Result<Self, ProductionError> {
        let erase_terms = self
            .consequents
            .extract_if(.., |term| {
                term.get_head().is_some_and(|head| head == "ERASE")
            })
            .collect_vec();
        for erase_term in erase_terms {
            let target = self.antecedents.iter_mut().rfind(|antecedent| {
                antecedent.kind == AntecedentKind::Fact
                    && antecedent.terms == erase_term.get_arguments()
            });
            let Some(target) = target else {
                return Err(ProductionError::UnmatchedErase(erase_term));
            };
            target.kind = AntecedentKind::Erase;
        }

        if let Some(term) = self.consequents.iter().find(|term| !is_literal(term)) {
            return Err(ProductionError::NotALiteral(term.clone()));
        }
        for antecedent in &self.antecedents {
            if let AntecedentKind::HasType(name) = &antecedent.kind {
                lattice.require_type(name)?;
            }
        }
        self.check_variables()?;
        Ok(self)
    }

    /// Checks that each variable is bound before its value is needed, and that no variable that is local to an `UNLESS`
    /// is bound by a later antecedent.
    fn check_variables(&self) -> Result<(), ProductionError> {
        let mut bound_variables = FxHashSet::default();
        let mut local_variables = FxHashSet::default();
        for antecedent in &self.antecedents {
            let (pattern, values) = antecedent.split_pattern_and_values();
            let expressions = pattern
                .into_iter()
                .flat_map(Term::iter_subterms)
                .filter(|term| matches!(term, Term::Computed(..)));
            for term in expressions.chain(values) {
                require_bound_variables(term, &bound_variables, antecedent)?;
            }

            let new_variables = pattern
                .into_iter()
                .flat_map(Term::iter_variables)
                .filter(|name| !bound_variables.contains(name))
                .collect_vec();
            if antecedent.is_negative() {
                local_variables.extend(new_variables);
            } else {
                bound_variables.extend(new_variables);
            }
            if let Some(name) = local_variables.intersection(&bound_variables).min() {
                return Err(ProductionError::EscapingVariable((*name).clone()));
            }
        }

        for consequent in &self.consequents {
            require_bound_variables(consequent, &bound_variables, consequent)?;
        }
        Ok(())
    }
}

/// Fails if `term` has a variable that is not in `bound_variables`. The error quotes `context`.
fn require_bound_variables(
    term: &Term,
    bound_variables: &FxHashSet<&Name>,
    context: &dyn ToString,
) -> Result<(), ProductionError> {
    match term
        .iter_variables()
        .find(|name| !bound_variables.contains(name))
    {
        Some(name) => Err(ProductionError::UnboundVariable(
            context.to_string(),
            name.clone(),
        )),
        None => Ok(()),
    }
}

/// Whether `term` is a symbol whose name is not a reserved predicate.
fn is_literal(term: &Term) -> bool {
    term.get_head()
        .is_some_and(|head| !["ERASE", "UNLESS", "LESS"].contains(&head.as_str()))
}

impl Antecedent {
    pub fn new(kind: AntecedentKind, terms: impl Into<Vec<Term>>) -> Self {
        Self {
            kind,
            terms: terms.into(),
        }
    }

    /// The literal, if the antecedent matches a fact.
    pub fn as_literal(&self) -> Option<&Term> {
        matches!(self.kind, AntecedentKind::Fact | AntecedentKind::Erase).then(|| &self.terms[0])
    }

    pub fn is_negative(&self) -> bool {
        matches!(self.kind, AntecedentKind::Unless | AntecedentKind::Mismatch)
    }

    /// Splits the terms into the pattern, which may introduce variables, and the values, whose variables must be bound.
    pub fn split_pattern_and_values(&self) -> (Option<&Term>, &[Term]) {
        match self.kind {
            AntecedentKind::Less | AntecedentKind::Test | AntecedentKind::HasType(_) => {
                (None, &self.terms)
            }
            _ => (self.terms.first(), &self.terms[1..]),
        }
    }

    fn parse_tokens(tokens: &mut TokenCursor) -> Result<Self, SyntaxError> {
        for (keyword, outer_kind) in [
            ("ERASE", AntecedentKind::Erase),
            ("UNLESS", AntecedentKind::Unless),
        ] {
            if tokens.is_at(1, "(") && tokens.consume_if(keyword) {
                tokens.skip_token();
                let inner = tokens.parse_nested(Self::parse_tokens)?;
                tokens.expect_token(")")?;
                return match (inner.kind, outer_kind) {
                    (AntecedentKind::Fact, kind) => Ok(Self::new(kind, inner.terms)),
                    (AntecedentKind::Let, AntecedentKind::Unless) => {
                        Ok(Self::new(AntecedentKind::Mismatch, inner.terms))
                    }
                    _ => Err(SyntaxError(format!("{keyword} takes a literal"))),
                };
            }
        }

        let term = Term::parse_tokens(tokens)?;
        if tokens.consume_if("=") {
            let value = Term::parse_tokens(tokens)?;
            return Ok(Self::new(AntecedentKind::Let, [term, value]));
        }
        if tokens.consume_if(":") {
            let type_name = parse_symbol(tokens)?;
            return Ok(Self::new(AntecedentKind::HasType(type_name), [term]));
        }
        match &term {
            Term::Symbol(name, arguments) if name == "LESS" && arguments.len() == 2 => {
                Ok(Self::new(AntecedentKind::Less, &arguments[..]))
            }
            Term::Computed(..) => Ok(Self::new(AntecedentKind::Test, [term])),
            _ if is_literal(&term) => Ok(Self::new(AntecedentKind::Fact, [term])),
            _ => Err(SyntaxError(format!(
                "`{term}` is neither a literal nor a test"
            ))),
        }
    }
}

impl fmt::Display for Antecedent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.kind == AntecedentKind::Less {
            ", "
        } else {
            " = "
        };
        let terms = self.terms.iter().format(separator);
        match &self.kind {
            AntecedentKind::Fact | AntecedentKind::Test | AntecedentKind::Let => {
                write!(f, "{terms}")
            }
            AntecedentKind::Erase => write!(f, "ERASE({terms})"),
            AntecedentKind::Unless | AntecedentKind::Mismatch => write!(f, "UNLESS({terms})"),
            AntecedentKind::Less => write!(f, "LESS({terms})"),
            AntecedentKind::HasType(name) => write!(f, "{terms}: {}", HyphenatedName(name)),
        }
    }
}

impl FromStr for Antecedent {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        TokenCursor::parse_all(text, Self::parse_tokens)
    }
}

stored_as_text!(Antecedent);
