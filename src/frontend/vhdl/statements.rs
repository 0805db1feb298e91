//! Signal assignments and processes, as logic, latches and flip-flops.

use vhdl_lang::ast::token_range::WithTokenSpan;
use vhdl_lang::ast::{
    self, AssignmentRightHand, AttributeDesignator, Choice, ConditionalExpression, Conditionals,
    Expression,
};
use vhdl_lang::ast::{
    LabeledSequentialStatement, Operator, SequentialStatement, SignalAssignment, SignalAttribute,
    Target, Waveform,
};

use super::error::{Result, fail_as_doubtful, unsupported};
use super::evaluate::{Place, arguments, last_identifier};
use super::initial_values::keeps_implicit_initial_values;
use super::operators::is_weak_literal;
use super::scope::{Role, Scope, Value};
use crate::formats::words::Comparison;
use crate::formats::words::process::{Assignments, Control, Process};
use crate::ir::{Bit, Clocking, Gate, Level, Signal};

type Statements = [LabeledSequentialStatement];
/// Alternatives in order of priority, each with its condition. The last may have none.
type Arms<'t, T> = Vec<(Option<Bit>, &'t T)>;

fn bare(expression: &Expression) -> &Expression {
    match expression {
        Expression::Parenthesized(inner)
            if let ConditionalExpression::Simple(inner) = &inner.item =>
        {
            bare(inner)
        }
        _ => expression,
    }
}

/// The `clk` of `clk'event`.
fn get_event_prefix(expression: &Expression) -> Option<&ast::Name> {
    let Expression::Name(name) = bare(expression) else {
        return None;
    };
    let ast::Name::Attribute(attribute) = &**name else {
        return None;
    };
    let is_event = attribute.attr.item == AttributeDesignator::Signal(SignalAttribute::Event);
    is_event.then_some(&attribute.name.item)
}

impl Scope<'_> {
    /// The signal that a condition such as `reset_n = '0'` tests, and for which level.
    fn control(&mut self, condition: &Expression) -> Result<Control> {
        match bare(condition) {
            Expression::Binary(operator, signal, level)
                if operator.item.item == Operator::EQ
                    && level.item == Expression::Literal(ast::Literal::Character(b'0')) =>
            {
                Ok((self.truth(&signal.item)?, Level::Low))
            }
            other => Ok((self.truth(other)?, Level::High)),
        }
    }

    /// The clock of `rising_edge(clk)` or `clk'event and clk = '1'`.
    fn edge(&mut self, condition: &Expression) -> Result<Option<(Bit, Clocking)>> {
        let (clock, level) = match bare(condition) {
            Expression::Name(name) if let ast::Name::CallOrIndexed(call) = &**name => {
                match (
                    last_identifier(&call.name.item)?.as_str(),
                    &arguments(call)?[..],
                ) {
                    ("rising_edge", [clock]) => {
                        (self.conditional(clock, None)?.fitted(1)?[0], Level::High)
                    }
                    ("falling_edge", [clock]) => {
                        (self.conditional(clock, None)?.fitted(1)?[0], Level::Low)
                    }
                    _ => return Ok(None),
                }
            }
            Expression::Binary(operator, a, b) if operator.item.item == Operator::And => {
                let (signal, test) = match (get_event_prefix(&a.item), get_event_prefix(&b.item)) {
                    (Some(signal), _) => (signal, &b.item),
                    (_, Some(signal)) => (signal, &a.item),
                    (None, None) => return Ok(None),
                };
                let (clock, level) = self.control(test)?;
                if self.place(signal)?.value.bits[..] != [clock] {
                    return unsupported(format_args!("`{condition}` as a clock edge"));
                }
                (clock, level)
            }
            _ => return Ok(None),
        };
        Ok(Some((clock, Clocking::Edge(level))))
    }

    fn conditional_arms<'t, T>(&mut self, all: &'t Conditionals<T>) -> Result<Arms<'t, T>> {
        let arms = all
            .conditionals
            .iter()
            .map(|arm| Ok((Some(self.truth(&arm.condition.item)?), &arm.item)));
        arms.chain(all.else_item.iter().map(|(item, _)| Ok((None, item))))
            .collect()
    }

    /// The choices cover every value, so the last needs no test.
    fn selected_arms<'t, T>(
        &mut self,
        subject: &Expression,
        alternatives: &'t [ast::Alternative<T>],
    ) -> Result<Arms<'t, T>> {
        let subject = self.value(subject, None)?;
        let arm = |(index, it): (usize, &'t ast::Alternative<T>)| {
            Ok((
                (index + 1 < alternatives.len())
                    .then(|| self.matches(&subject, &it.choices))
                    .transpose()?,
                &it.item,
            ))
        };
        alternatives.iter().enumerate().map(arm).collect()
    }

    fn matches(&mut self, subject: &Value, choices: &[WithTokenSpan<Choice>]) -> Result<Bit> {
        let mut tests = Signal::new();
        for choice in choices {
            tests.push(match &choice.item {
                Choice::Others => Bit::ONE,
                Choice::Expression(literal) if is_weak_literal(literal) => Bit::ZERO,
                Choice::Expression(value) => {
                    let value = self.value(value, None)?;
                    self.compare(Comparison::Equal, subject.clone(), value)?
                }
                Choice::DiscreteRange(range) => {
                    let Some(range) = self.discrete_range(range)? else {
                        continue;
                    };
                    let above = self.compare(
                        Comparison::AtLeast,
                        subject.clone(),
                        Value::integer(range.left.min(range.right).into()),
                    )?;
                    let below = self.compare(
                        Comparison::AtMost,
                        subject.clone(),
                        Value::integer(range.left.max(range.right).into()),
                    )?;
                    self.words().gate(Gate::And, &[&[above], &[below]])[0]
                }
            });
        }
        Ok(self.words().reduce(Gate::Or, &tests))
    }

    fn assignment_arms<'t>(
        &mut self,
        right: &'t AssignmentRightHand<Waveform>,
    ) -> Result<Arms<'t, Waveform>> {
        match right {
            AssignmentRightHand::Simple(waveform) => Ok(vec![(None, waveform)]),
            AssignmentRightHand::Conditional(all) => self.conditional_arms(all),
            AssignmentRightHand::Selected(all) if !all.is_matching => {
                self.selected_arms(&all.expression.item, &all.alternatives)
            }
            AssignmentRightHand::Selected(_) => unsupported("`select?`"),
        }
    }

    fn assigned_place(&mut self, assignment: &SignalAssignment) -> Result<Place> {
        match &assignment.target.item {
            Target::Name(name) => self.target(name),
            Target::Aggregate(_) => unsupported("an assignment to an aggregate"),
        }
    }

    /// `None` for `unaffected`. A delay is skipped.
    fn waveform(&mut self, waveform: &Waveform, place: &Place) -> Result<Option<Signal>> {
        match waveform {
            Waveform::Unaffected(_) => Ok(None),
            Waveform::Elements(elements) => match &elements[..] {
                [only] => self
                    .value(&only.value.item, place.shape)?
                    .fitted(place.value.bits.len())
                    .map(Some),
                _ => unsupported("a waveform of several values"),
            },
        }
    }

    /// A concurrent assignment. If it keeps its value under some condition, it is a latch.
    pub fn assignment(&mut self, assignment: &SignalAssignment) -> Result<()> {
        let place = self.assigned_place(assignment)?;
        if let AssignmentRightHand::Conditional(Conditionals {
            conditionals,
            else_item: None,
        }) = &assignment.rhs
            && let [only] = &conditionals[..]
            && let Some(clock) = self.edge(&only.condition.item)?
        {
            let data = self
                .waveform(&only.item, &place)?
                .unwrap_or_else(|| place.value.bits.clone());
            return self.store(
                Assignments::of(&place.object, &place.value.bits, &data),
                clock,
                None,
            );
        }
        let (mut data, mut is_open) = (None::<Signal>, Bit::ZERO);
        for (condition, waveform) in self.assignment_arms(&assignment.rhs)?.into_iter().rev() {
            let value = self
                .waveform(waveform, &place)?
                .filter(|value| *value != place.value.bits);
            let condition = condition.unwrap_or(Bit::ONE);
            is_open = match (value.is_some(), is_open) {
                (true, Bit::ZERO) => condition,
                (opens, _) => self
                    .words()
                    .choose(condition, &[Bit::from_bool(opens)], &[is_open])[0],
            };
            data = match (value, data) {
                (Some(value), Some(rest)) => Some(self.words().choose(condition, &value, &rest)),
                (value, rest) => value.or(rest),
            };
        }
        match data {
            None => fail_as_doubtful("the assignment gives no value but the signal's own"),
            Some(data) if is_open == Bit::ONE => self.drive(&place.value.bits, &data),
            Some(data) => {
                let next = Assignments::of(&place.object, &place.value.bits, &data);
                self.store(next, (is_open, Clocking::Latch(Level::High)), None)
            }
        }
    }

    fn store(
        &mut self,
        next: Assignments,
        clock: (Bit, Clocking),
        reset: Option<(Control, Assignments)>,
    ) -> Result<()> {
        let get_initial_value = |wire| {
            let initial = self.initial_values.get(&wire)?;
            let is_kept =
                initial.is_stated || keeps_implicit_initial_values(self.cells, &mut self.notes);
            is_kept.then_some(initial.value)
        };
        let Some(stored) = next.store(&mut self.builder, clock, reset, get_initial_value) else {
            return unsupported(
                "a reset or a latch condition that assigns a value other than a constant",
            );
        };
        stored.iter().try_for_each(|(net, state)| {
            self.objects[&net.name].role = Role::Register;
            self.drive(&net.bits, state)
        })
    }

    /// One `if` that ends in a clock edge is flip-flops, and one with single assignments and no `else` is a latch.
    /// Any other process is logic, and must assign its signals on every path.
    pub fn process(&mut self, statements: &Statements) -> Result<()> {
        if let [only] = statements
            && let SequentialStatement::If(ast::IfStatement {
                conds:
                    Conditionals {
                        conditionals,
                        else_item: None,
                    },
                ..
            }) = &only.statement.item
            && let Some((last, resets @ ([] | [_]))) = conditionals.split_last()
        {
            let is_single = |arm: &ast::Conditional<Vec<LabeledSequentialStatement>>| matches!(&arm.item[..], [it] if matches!(it.statement.item, SequentialStatement::SignalAssignment(_)));
            let mut clock = self.edge(&last.condition.item)?;
            if clock.is_none() && conditionals.iter().all(is_single) {
                clock = Some(
                    self.control(&last.condition.item)
                        .map(|(gate, level)| (gate, Clocking::Latch(level)))?,
                );
            }
            if let Some(clock) = clock {
                let mut reset = None;
                if let [arm] = resets {
                    reset = Some((
                        self.control(&arm.condition.item)?,
                        self.branch(&mut Process::default(), &arm.item)?,
                    ));
                }
                let next = self.branch(&mut Process::default(), &last.item)?;
                return self.store(next, clock, reset);
            }
        }
        let values = self.branch(&mut Process::default(), statements)?;
        values
            .pairs()
            .try_for_each(|(wire, value)| self.drive(&[wire], &[value]))
    }

    fn branch(&mut self, process: &mut Process, statements: &Statements) -> Result<Assignments> {
        process.open_branch();
        for statement in statements.iter().map(|labeled| &labeled.statement) {
            self.at(statement.span.start_token, |scope| {
                scope.execute(process, &statement.item)
            })?;
        }
        Ok(process.close_branch())
    }

    fn execute(&mut self, process: &mut Process, statement: &SequentialStatement) -> Result<()> {
        let arms = match statement {
            SequentialStatement::SignalAssignment(assignment) => {
                let (place, arms) = (
                    self.assigned_place(assignment)?,
                    self.assignment_arms(&assignment.rhs)?,
                );
                return self.first_of(process, arms, |scope, _, waveform| {
                    let value = scope.waveform(waveform, &place)?;
                    Ok(value.map_or_else(Assignments::default, |value| {
                        Assignments::of(&place.object, &place.value.bits, &value)
                    }))
                });
            }
            SequentialStatement::If(it) => self.conditional_arms(&it.conds)?,
            SequentialStatement::Case(it) if !it.is_matching => {
                self.selected_arms(&it.expression.item, &it.alternatives)?
            }
            SequentialStatement::Null
            | SequentialStatement::Assert(_)
            | SequentialStatement::Report(_) => {
                return Ok(());
            }
            SequentialStatement::Wait(_) => return unsupported("`wait`"),
            SequentialStatement::Loop(_) => return unsupported("a loop in a process"),
            _ => return unsupported("a statement other than a signal assignment, `if` or `case`"),
        };
        self.first_of(process, arms, |scope, process, statements| {
            scope.branch(process, statements)
        })
    }

    /// Makes the assignments of the first arm whose condition holds.
    fn first_of<T>(
        &mut self,
        process: &mut Process,
        arms: Arms<T>,
        mut run: impl FnMut(&mut Self, &mut Process, &T) -> Result<Assignments>,
    ) -> Result<()> {
        let mut rest = Assignments::default();
        for (condition, item) in arms.into_iter().rev() {
            let then = run(self, process, item)?;
            process.open_branch();
            process.join(
                &mut self.builder,
                condition.unwrap_or(Bit::ONE),
                &then,
                &rest,
            );
            rest = process.close_branch();
        }
        process.join(&mut self.builder, Bit::ONE, &rest, &Assignments::default());
        Ok(())
    }
}
