//! Evaluates the expressions inside terms with exact rational arithmetic, and counts the evaluations.

use compact_str::format_compact;

use super::term::{Term, TermOperation};
use crate::expression::{BinaryOperator, BuiltinFunction, Expr, Rational, Scope};

/// The evaluation counters of a working memory. Each match updates a copy, so a failed match does not change them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct TermEvaluator {
    /// The number of outermost expressions evaluated.
    pub evaluation_count: usize,
    /// The number of constants created by `fresh()`.
    fresh_constant_count: usize,
}

/// Why an expression has no value. The production that contains it does not fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TermEvalError {
    /// The operation is undefined, such as arithmetic on a symbol or division by zero.
    Undefined,
    /// A value may exist, but it overflows a number or exceeds the term size limit.
    TooLarge,
}

impl TermEvaluator {
    /// The term with every expression in it replaced by its value.
    pub(super) fn evaluate_term(&mut self, term: &Term) -> Result<Term, TermEvalError> {
        self.evaluation_count += count_outermost_expressions(term);
        self.evaluate_subterm(term)
    }

    fn evaluate_subterm(&mut self, term: &Term) -> Result<Term, TermEvalError> {
        match term {
            Term::Computed(operation, operands) => self.evaluate_operation(*operation, operands),
            Term::Symbol(name, arguments) => {
                let values = arguments
                    .iter()
                    .map(|argument| self.evaluate_subterm(argument))
                    .collect::<Result<_, _>>()?;
                Ok(Term::Symbol(name.clone(), values))
            }
            Term::Variable(_) | Term::Number(_) => Ok(term.clone()),
        }
    }

    fn evaluate_number(&mut self, term: &Term) -> Result<Rational, TermEvalError> {
        if let Term::Number(number) = self.evaluate_subterm(term)? {
            Ok(number)
        } else {
            Err(TermEvalError::Undefined)
        }
    }

    fn evaluate_operation(
        &mut self,
        operation: TermOperation,
        operands: &[Term],
    ) -> Result<Term, TermEvalError> {
        match operation {
            TermOperation::Fresh => {
                self.fresh_constant_count += 1;
                let name = format_compact!("#{}", self.fresh_constant_count);
                Ok(Term::new_constant(name))
            }
            TermOperation::If => {
                let condition = self.evaluate_number(&operands[0])?;
                let branch_index = if condition.is_true() { 1 } else { 2 };
                self.evaluate_subterm(&operands[branch_index])
            }
            TermOperation::Binary(operator) => self
                .evaluate_binary(operator, &operands[0], &operands[1])
                .map(Term::Number),
            TermOperation::Call(function) => {
                let numbers: Vec<Rational> = operands
                    .iter()
                    .map(|operand| self.evaluate_number(operand))
                    .collect::<Result<_, _>>()?;
                call_function(function, &numbers).map(Term::Number)
            }
        }
    }

    fn evaluate_binary(
        &mut self,
        operator: BinaryOperator,
        left: &Term,
        right: &Term,
    ) -> Result<Rational, TermEvalError> {
        if matches!(operator, BinaryOperator::Equal | BinaryOperator::NotEqual) {
            let are_equal = self.evaluate_subterm(left)? == self.evaluate_subterm(right)?;
            return Ok(i64::from(are_equal == (operator == BinaryOperator::Equal)).into());
        }
        match (operator, self.evaluate_number(left)?) {
            (BinaryOperator::And, left) if !left.is_true() => Ok(0.into()),
            (BinaryOperator::Or, left) if left.is_true() => Ok(1.into()),
            (_, left) => {
                let right = self.evaluate_number(right)?;
                let error = if right.is_true() {
                    TermEvalError::TooLarge
                } else {
                    TermEvalError::Undefined
                };
                left.apply_operator(operator, right).ok_or(error)
            }
        }
    }
}

fn call_function(
    function: BuiltinFunction,
    numbers: &[Rational],
) -> Result<Rational, TermEvalError> {
    let mut arguments = numbers.iter().copied();
    match function {
        BuiltinFunction::Min => arguments.min().ok_or(TermEvalError::Undefined),
        BuiltinFunction::Max => arguments.max().ok_or(TermEvalError::Undefined),
        BuiltinFunction::Sum => arguments
            .try_fold(Rational::from(0), |sum, number| {
                sum.apply_operator(BinaryOperator::Add, number)
            })
            .ok_or(TermEvalError::TooLarge),
        BuiltinFunction::Clog2 | BuiltinFunction::Len => {
            let integers: Option<Vec<Expr>> = arguments
                .map(|number| number.as_int().map(Expr::Int))
                .collect();
            let call = Expr::Call(function, integers.ok_or(TermEvalError::Undefined)?);
            call.evaluate_int(&Scope::default())
                .map(Rational::from)
                .map_err(|_| TermEvalError::Undefined)
        }
    }
}

fn count_outermost_expressions(term: &Term) -> usize {
    if matches!(term, Term::Computed(..)) {
        1
    } else {
        term.get_arguments()
            .iter()
            .map(count_outermost_expressions)
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate_text(text: &str) -> Result<String, TermEvalError> {
        TermEvaluator::default()
            .evaluate_term(&text.parse().unwrap())
            .map(|value| value.to_string())
    }

    #[test]
    fn evaluate_term_is_exact_or_fails() {
        assert_eq!(
            evaluate_text("P(0.1 + 0.2 == 0.3, 1 / 3 * 3, -1 / 8, 1 / 3)").unwrap(),
            "P(1, 1, -0.125, (1 / 3))"
        );
        assert_eq!(
            evaluate_text("P(max(0.5, 0.25), clog2(9), 7 % 4, A != B, 0 && 1 / 0)").unwrap(),
            "P(0.5, 4, 3, 1, 0)"
        );
        assert_eq!(evaluate_text("1 / 0"), Err(TermEvalError::Undefined));
        assert_eq!(evaluate_text("BOX * 2"), Err(TermEvalError::Undefined));
        assert_eq!(evaluate_text("10 ** 30"), Err(TermEvalError::TooLarge));
    }
}
