//! The `always` blocks that are plainly flip-flops or latches.

use super::scope::{Role, Scope};
use super::syntax::{Binary, Expr, Statement, Unary};
use super::{Result, Stop};
use crate::formats::words::Comparison;
use crate::formats::words::process::{Assignments, Control, Process};
use crate::ir::{Bit, Clocking, Gate, Level, Signedness};

fn not_plain() -> Stop {
    Stop::beyond("this `always` block")
}

impl<'a> Scope<'a> {
    pub fn always(&mut self, edges: &[(Level, Expr)], body: &Statement<'a>) -> Result<()> {
        let mut controls = Vec::new();
        for (level, signal) in edges {
            controls.push((self.value(signal)?.bits[0], *level));
        }
        let is_latch = controls.is_empty();
        let (mut body, mut reset) = (body, None);
        if let Statement::If(condition, forced, rest) = body
            && (controls.len() > 1 || is_latch && matches!(**rest, Statement::If(..)))
        {
            let control = self.control(condition)?;
            if let Some(at) = controls.iter().position(|edge| *edge == control) {
                controls.remove(at);
            }
            (body, reset) = (
                rest,
                Some((control, self.branch(&mut Process::default(), forced)?)),
            );
        }
        let clock = match (&controls[..], body) {
            ([(clock, level)], _) if edges.len() == 1 || reset.is_some() => {
                (*clock, Clocking::Edge(*level))
            }
            ([], Statement::If(condition, open, closed)) if is_latch && is_empty(closed) => {
                let (gate, level) = self.control(condition)?;
                body = Some(&**open)
                    .filter(|open| matches!(open, Statement::Assign(..)))
                    .ok_or_else(not_plain)?;
                (gate, Clocking::Latch(level))
            }
            _ => return Err(not_plain()),
        };
        let next = self.branch(&mut Process::default(), body)?;
        let stored = next.store(&mut self.builder, clock, reset, |wire| {
            self.initial.get(&wire).copied()
        });
        stored
            .ok_or_else(not_plain)?
            .iter()
            .try_for_each(|(net, state)| {
                self.variables[net.name.as_str()].role = Role::Register;
                self.drive(&net.bits, state)
            })
    }

    fn control(&mut self, condition: &Expr) -> Result<Control> {
        if let Expr::Chain(signal, rest) = condition
            && let [
                (Binary::Compare(comparison @ (Comparison::Equal | Comparison::Unequal)), constant),
            ] = &rest[..]
        {
            let value = self.value(constant)?.bits;
            let is_one = value[0].as_constant().ok_or_else(not_plain)?;
            // At the width of the comparison, an operator or a sign could set other bits.
            let is_plain = matches!(**signal, Expr::Name(_) | Expr::Select(..))
                && value[1..].iter().all(|bit| *bit == Bit::ZERO);
            let word = self.value(signal)?;
            let ([bit], true, Signedness::Unsigned) = (&word.bits[..], is_plain, word.signedness)
            else {
                return Err(not_plain());
            };
            let is_active_high = is_one == (*comparison == Comparison::Equal);
            return Ok((
                *bit,
                if is_active_high {
                    Level::High
                } else {
                    Level::Low
                },
            ));
        }
        let (signal, level) = match condition {
            Expr::Unary(Unary::Invert | Unary::Reduce(Gate::Nor), signal) => {
                (&**signal, Level::Low)
            }
            _ => (condition, Level::High),
        };
        if let [bit] = self.value(signal)?.bits[..] {
            Ok((bit, level))
        } else {
            Err(not_plain())
        }
    }

    fn branch(&mut self, process: &mut Process, statement: &Statement<'a>) -> Result<Assignments> {
        process.open_branch();
        self.execute(process, statement)
            .map(|()| process.close_branch())
    }

    fn execute(&mut self, process: &mut Process, statement: &Statement<'a>) -> Result<()> {
        match statement {
            Statement::Block(statements) => statements
                .iter()
                .try_for_each(|statement| self.execute(process, statement)),
            Statement::Assign(target, value) => {
                let width = self.target(target)?.len();
                let mut rest = &self.assigned(value, width)?[..];
                self.targets(target, &mut |name, wires| {
                    process.assign(
                        name,
                        wires,
                        rest.split_off(..wires.len()).expect("a bit for each wire"),
                    );
                })
            }
            Statement::If(condition, then, otherwise) => {
                let condition = self.truth(condition)?;
                let (then, otherwise) = (
                    self.branch(process, then)?,
                    self.branch(process, otherwise)?,
                );
                process.join(&mut self.builder, condition, &then, &otherwise);
                Ok(())
            }
        }
    }
}

fn is_empty(statement: &Statement) -> bool {
    matches!(statement, Statement::Block(statements) if statements.is_empty())
}
