//! Turns the assignments of a clocked process, under their conditions, into multiplexers and registers.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::Words;
use crate::base::Name;
use crate::ir::{Bit, BlockType, CircuitBuilder, Clocking, Level, Net, Register, Reset, Signal};

/// A control input, and the level at which it acts.
pub type Control = (Bit, Level);

/// For each variable, the next value of each wire that is assigned.
#[derive(Default)]
pub struct Assignments(IndexMap<Name, BTreeMap<Bit, Bit>>);

/// The assignments made so far, in each branch that is still open.
#[derive(Default)]
pub struct Process {
    branches: Vec<Assignments>,
}

impl Process {
    pub fn open_branch(&mut self) {
        self.branches.push(Assignments::default());
    }

    pub fn close_branch(&mut self) -> Assignments {
        self.branches.pop().expect("an open branch")
    }

    pub fn assign(&mut self, variable: &str, wires: &[Bit], values: &[Bit]) {
        let branch = self.branches.last_mut().expect("an open branch");
        branch
            .0
            .entry(variable.into())
            .or_default()
            .extend(wires.iter().copied().zip(values.iter().copied()));
    }

    /// Joins the two closed branches of an `if` into the open one. A wire that nothing assigns holds its value.
    pub fn join(
        &mut self,
        builder: &mut CircuitBuilder,
        condition: Bit,
        then: &Assignments,
        otherwise: &Assignments,
    ) {
        for variable in then.0.keys().chain(otherwise.0.keys()).unique() {
            let assigned = [then, otherwise]
                .into_iter()
                .filter_map(|branch| branch.0.get(variable));
            let wires: Signal = assigned
                .map(BTreeMap::keys)
                .kmerge()
                .dedup()
                .copied()
                .collect();
            let [then, otherwise] = [then, otherwise].map(|branch| {
                let latest = |wire: &Bit| {
                    std::iter::once(branch)
                        .chain(self.branches.iter().rev())
                        .find_map(|it| it.value(variable, *wire))
                };
                wires
                    .iter()
                    .map(|wire| latest(wire).unwrap_or(*wire))
                    .collect::<Signal>()
            });
            self.assign(
                variable,
                &wires,
                &Words(builder).choose(condition, &then, &otherwise),
            );
        }
    }
}

impl Assignments {
    pub fn of(variable: &str, wires: &[Bit], values: &[Bit]) -> Self {
        Self(
            [(
                variable.into(),
                wires.iter().copied().zip(values.iter().copied()).collect(),
            )]
            .into(),
        )
    }

    /// Each wire with its value.
    pub fn pairs(self) -> impl Iterator<Item = (Bit, Bit)> {
        self.0.into_values().flatten()
    }

    fn value(&self, variable: &Name, wire: Bit) -> Option<Bit> {
        self.0.get(variable)?.get(&wire).copied()
    }

    /// Adds the registers that take these values at `clock`, and those of `reset` at once while it acts.
    /// Returns each variable's wires with the bits that should drive them, or `None` if a reset value is not constant.
    pub fn store(
        mut self,
        builder: &mut CircuitBuilder,
        (clock, clocking): (Bit, Clocking),
        reset: Option<(Control, Self)>,
        mut initial: impl FnMut(Bit) -> Option<bool>,
    ) -> Option<Vec<(Net, Signal)>> {
        let (control, forced) = reset.map_or((None, Self::default()), |(control, forced)| {
            (Some(control), forced)
        });
        for (variable, wires) in &forced.0 {
            wires.keys().for_each(|wire| {
                _ = self
                    .0
                    .entry(variable.clone())
                    .or_default()
                    .entry(*wire)
                    .or_insert(*wire)
            });
        }
        let mut stored = Vec::new();
        for (variable, next) in &self.0 {
            for (is_forced, run) in &next
                .iter()
                .chunk_by(|(wire, _)| forced.value(variable, **wire).is_some())
            {
                let (wires, mut pins): (Signal, Signal) =
                    run.map(|(wire, value)| (*wire, *value)).unzip();
                let mut register = Register {
                    clocking,
                    ..Register::new_delay(wires.iter().map(|wire| initial(*wire)))
                };
                match control {
                    Some((bit, active)) if is_forced => {
                        let value = wires
                            .iter()
                            .map(|wire| forced.value(variable, *wire)?.as_constant());
                        register.reset = Some(Reset {
                            active,
                            value: value.collect::<Option<_>>()?,
                        });
                        pins.extend([clock, bit]);
                    }
                    Some((bit, level)) => {
                        register.enable = Some(if level == Level::High {
                            Level::Low
                        } else {
                            Level::High
                        });
                        pins.extend([clock, bit]);
                    }
                    None => pins.push(clock),
                }
                stored.push((
                    Net::new(variable.clone(), &wires),
                    builder.add_block(&BlockType::from_register(register), &pins),
                ));
            }
        }
        Some(stored)
    }
}
