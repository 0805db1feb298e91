//! Evaluates expressions with checked arithmetic, and solves them for one unknown.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::expr::{Expr, LoopHeader};
use super::operator::{BinaryOperator, BuiltinFunction};
use crate::base::{Name, find_nearest_name, format_suggestion};

/// The most loop iterations in one scope. It is enough to wire the widest net, and bounds the evaluation time.
const MAX_ITERATIONS: u64 = 1 << 23;
/// Copying this many list items counts as one loop iteration, so that [`MAX_ITERATIONS`] also bounds copying.
const COPIED_ITEMS_PER_ITERATION: u64 = 16;
/// The smallest value at which [`Expr::solve_linear`] samples an expression to test its linearity. It is far enough
/// from zero that `clog2` and `max` do not appear linear.
const LINEARITY_SAMPLE_POINT: i64 = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Int(i64),
    List(Arc<[i64]>),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    #[error("there is no parameter `{name}`{}", format_suggestion(suggestion))]
    UnknownParameter {
        name: Name,
        suggestion: Option<Name>,
    },
    #[error("`{0}` overflows or divides by zero")]
    Arithmetic(String),
    #[error("`{0}` must be {1}")]
    Type(String, &'static str),
    #[error("loops run more than {MAX_ITERATIONS} times")]
    TooManyIterations,
}

/// Bindings of names to values. A later binding shadows an earlier one.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    bindings: Vec<(Name, Value)>,
    iteration_count: Cell<u64>,
}

impl Scope {
    pub fn from_ints<'a>(values: impl IntoIterator<Item = (&'a str, i64)>) -> Self {
        values
            .into_iter()
            .map(|(name, value)| (name.into(), Value::Int(value)))
            .collect()
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.bindings
            .iter()
            .rev()
            .find(|(bound_name, _)| bound_name == name)
            .map(|(_, value)| value)
    }

    pub fn bind_value(&mut self, name: Name, value: Value) {
        self.bindings.push((name, value));
    }

    pub fn bindings(&self) -> &[(Name, Value)] {
        &self.bindings
    }

    /// Binds `name` to the value of `expr`. A comprehension may read its earlier items through `name`.
    pub fn bind_expression(&mut self, name: &Name, expr: &Expr) -> Result<(), EvalError> {
        let value = match expr {
            Expr::Comprehension(item, header) => {
                self.evaluate_comprehension(item, header, Some(name))?
            }
            _ => expr.evaluate_value(self)?,
        };
        self.bind_value(name.clone(), value);
        Ok(())
    }

    /// Runs `body` once for each iteration of the loop `header`, with the loop index bound. Bindings that `body` adds
    /// are removed after each iteration.
    pub fn for_each<E: From<EvalError>>(
        &mut self,
        header: &LoopHeader,
        mut body: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let outer_binding_count = self.bindings.len();
        for index in self.evaluate_range(header)? {
            self.bind_value(header.index.clone(), Value::Int(index));
            let result = body(self);
            self.bindings.truncate(outer_binding_count);
            result?;
        }
        Ok(())
    }

    fn evaluate_range(&self, header: &LoopHeader) -> Result<Range<i64>, EvalError> {
        let range = header.start.evaluate_int(self)?..header.end.evaluate_int(self)?;
        self.charge_iterations(range.end.saturating_sub(range.start).max(0) as u64)?;
        Ok(range)
    }

    fn charge_iterations(&self, count: u64) -> Result<(), EvalError> {
        let total_count = self.iteration_count.get().saturating_add(count);
        self.iteration_count.set(total_count);
        if total_count > MAX_ITERATIONS {
            return Err(EvalError::TooManyIterations);
        }
        Ok(())
    }

    /// Evaluates `[item for header]`. Inside `item`, `list_name` refers to the items computed so far.
    fn evaluate_comprehension(
        &self,
        item: &Expr,
        header: &LoopHeader,
        list_name: Option<&Name>,
    ) -> Result<Value, EvalError> {
        let mut is_recursive = false;
        item.visit_names(&mut |name| is_recursive |= Some(name) == list_name);

        let mut loop_scope = self.clone();
        let mut items = Vec::new();
        let result: Result<(), EvalError> = loop_scope.for_each(header, |scope| {
            if is_recursive && let Some(name) = list_name {
                scope.charge_iterations(items.len() as u64 / COPIED_ITEMS_PER_ITERATION)?;
                scope.bind_value(name.clone(), Value::List(items.as_slice().into()));
            }
            items.push(item.evaluate_int(scope)?);
            Ok(())
        });

        self.iteration_count.set(loop_scope.iteration_count.get());
        result?;
        Ok(Value::List(items.into()))
    }
}

impl FromIterator<(Name, Value)> for Scope {
    fn from_iter<I: IntoIterator<Item = (Name, Value)>>(bindings: I) -> Self {
        Self {
            bindings: bindings.into_iter().collect(),
            iteration_count: Cell::new(0),
        }
    }
}

impl Expr {
    pub fn evaluate_value(&self, scope: &Scope) -> Result<Value, EvalError> {
        match self {
            Self::Name(name) => self.resolve_name(name, scope).cloned(),
            Self::If(operands) => {
                let [condition, then_branch, else_branch] = &**operands;
                if condition.evaluate_bool(scope)? {
                    then_branch.evaluate_value(scope)
                } else {
                    else_branch.evaluate_value(scope)
                }
            }
            Self::List(items) => items
                .iter()
                .map(|item| item.evaluate_int(scope))
                .try_collect()
                .map(Value::List),
            Self::Comprehension(item, header) => scope.evaluate_comprehension(item, header, None),
            Self::Int(_) | Self::Binary(..) | Self::Call(..) | Self::Index(_) => {
                self.evaluate_int(scope).map(Value::Int)
            }
        }
    }

    pub fn evaluate_bool(&self, scope: &Scope) -> Result<bool, EvalError> {
        Ok(self.evaluate_int(scope)? != 0)
    }

    pub fn evaluate_int(&self, scope: &Scope) -> Result<i64, EvalError> {
        match self {
            Self::Int(number) => Ok(*number),
            Self::Binary(BinaryOperator::And, operands) => {
                Ok((operands[0].evaluate_bool(scope)? && operands[1].evaluate_bool(scope)?).into())
            }
            Self::Binary(BinaryOperator::Or, operands) => {
                Ok((operands[0].evaluate_bool(scope)? || operands[1].evaluate_bool(scope)?).into())
            }
            Self::Binary(operator, operands) => operator
                .apply_to_ints(
                    operands[0].evaluate_int(scope)?,
                    operands[1].evaluate_int(scope)?,
                )
                .ok_or_else(|| self.make_arithmetic_error()),
            Self::Call(function, arguments) => self.evaluate_call(*function, arguments, scope),
            Self::Index(operands) => {
                let list = operands[0].evaluate_list(scope)?;
                let index = operands[1].evaluate_int(scope)?;
                Ok(usize::try_from(index)
                    .ok()
                    .and_then(|index| list.get(index).copied())
                    .unwrap_or(0))
            }
            Self::Name(_) | Self::If(_) | Self::List(_) | Self::Comprehension(..) => match self
                .evaluate_value(scope)?
            {
                Value::Int(number) => Ok(number),
                Value::List(_) => Err(EvalError::Type(self.to_string(), "a number, not a list")),
            },
        }
    }

    /// Solves `self == target` for the only name that `scope` does not bind, and returns that name with its value.
    /// The expression must be linear in the name, as `count * width` and `w + 1` are, and the solution an integer.
    pub fn solve_linear(&self, target: &Value, scope: &Scope) -> Option<(Name, Value)> {
        let mut unknowns = Vec::new();
        self.visit_names(&mut |name| {
            if scope.get(name).is_none() {
                unknowns.push(name);
            }
        });
        let unknown = unknowns.into_iter().all_equal_value().ok()?;
        if matches!(self, Self::Name(_)) {
            return Some((unknown.clone(), target.clone()));
        }
        let Value::Int(target) = *target else {
            return None;
        };

        let evaluate_at = |value: i64| {
            let mut scope = scope.clone();
            scope.bind_value(unknown.clone(), Value::Int(value));
            self.evaluate_int(&scope).ok()
        };
        let base = evaluate_at(LINEARITY_SAMPLE_POINT)?;
        let slope = evaluate_at(LINEARITY_SAMPLE_POINT + 1)?.checked_sub(base)?;
        let solution = target
            .checked_sub(base)?
            .checked_div(slope)?
            .checked_add(LINEARITY_SAMPLE_POINT)?;

        let is_linear = evaluate_at(2 * LINEARITY_SAMPLE_POINT)?.checked_sub(base)
            == slope.checked_mul(LINEARITY_SAMPLE_POINT);
        if !is_linear || evaluate_at(solution)? != target {
            return None;
        }
        Some((unknown.clone(), Value::Int(solution)))
    }

    fn resolve_name<'a>(&self, name: &Name, scope: &'a Scope) -> Result<&'a Value, EvalError> {
        scope.get(name).ok_or_else(|| {
            let suggestion = find_nearest_name(
                name,
                scope
                    .bindings
                    .iter()
                    .map(|(bound_name, _)| bound_name.as_str()),
            );
            EvalError::UnknownParameter {
                name: name.clone(),
                suggestion: suggestion.map(Name::new),
            }
        })
    }

    fn evaluate_list(&self, scope: &Scope) -> Result<Arc<[i64]>, EvalError> {
        match self.evaluate_value(scope)? {
            Value::List(items) => Ok(items),
            Value::Int(_) => Err(EvalError::Type(self.to_string(), "a list")),
        }
    }

    fn evaluate_call(
        &self,
        function: BuiltinFunction,
        arguments: &[Expr],
        scope: &Scope,
    ) -> Result<i64, EvalError> {
        let mut numbers = smallvec::SmallVec::<[i64; 4]>::new();
        for argument in arguments {
            match argument.evaluate_value(scope)? {
                Value::Int(number) => numbers.push(number),
                Value::List(items) => {
                    scope.charge_iterations(items.len() as u64 / COPIED_ITEMS_PER_ITERATION)?;
                    numbers.extend_from_slice(&items);
                }
            }
        }
        let result = match (function, numbers.as_slice()) {
            (BuiltinFunction::Clog2, &[number]) => {
                Some((number.max(1) as u64).next_power_of_two().ilog2().into())
            }
            (BuiltinFunction::Clog2, _) => {
                return Err(EvalError::Type(self.to_string(), "given one number"));
            }
            (BuiltinFunction::Min, _) => Some(numbers.iter().copied().min().unwrap_or(0)),
            (BuiltinFunction::Max, _) => Some(numbers.iter().copied().max().unwrap_or(0)),
            (BuiltinFunction::Sum, _) => numbers
                .iter()
                .try_fold(0_i64, |sum, number| sum.checked_add(*number)),
            (BuiltinFunction::Len, _) => Some(numbers.len() as i64),
        };
        result.ok_or_else(|| self.make_arithmetic_error())
    }

    fn make_arithmetic_error(&self) -> EvalError {
        EvalError::Arithmetic(self.to_string())
    }
}

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        Self::Int(number as i64)
    }
}

impl From<&Value> for Expr {
    fn from(value: &Value) -> Self {
        match value {
            Value::Int(number) => Self::Int(*number),
            Value::List(items) => Self::List(items.iter().copied().map(Self::Int).collect()),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Expr::from(self).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_expr(text: &str) -> Expr {
        text.parse().unwrap()
    }

    #[test]
    fn evaluate_int_is_exact_or_fails() {
        let scope = Scope::from_ints([("w", 5)]);
        for (text, expected) in [
            ("clog2(w)", 3),
            ("clog2(1)", 0),
            ("-1 / 2", -1),
            ("max([i * i for i in 0..w], 3)", 16),
        ] {
            assert_eq!(
                parse_expr(text).evaluate_int(&scope),
                Ok(expected),
                "{text}"
            );
        }
        for text in ["w / 0", "1 << 63", "w ** 99"] {
            assert!(
                matches!(
                    parse_expr(text).evaluate_int(&scope),
                    Err(EvalError::Arithmetic(_))
                ),
                "{text}"
            );
        }
        assert_eq!(
            parse_expr("[0 for i in 0..1 << 40]").evaluate_value(&scope),
            Err(EvalError::TooManyIterations)
        );
    }

    #[test]
    fn comprehension_reads_earlier_items() {
        let mut scope = Scope::default();
        scope
            .bind_expression(
                &"total".into(),
                &parse_expr("[total[i - 1] + i for i in 0..5]"),
            )
            .unwrap();
        assert_eq!(scope.get("total").unwrap().to_string(), "[0, 1, 3, 6, 10]");
    }

    #[test]
    fn solve_linear_rejects_nonlinear_equations() {
        let scope = Scope::from_ints([("count", 4)]);
        assert_eq!(
            parse_expr("count * w + 1").solve_linear(&Value::Int(13), &scope),
            Some(("w".into(), Value::Int(3)))
        );
        assert_eq!(
            parse_expr("count * w").solve_linear(&Value::Int(13), &scope),
            None
        );
        assert_eq!(
            parse_expr("clog2(depth)").solve_linear(&Value::Int(5), &scope),
            None
        );
    }
}
