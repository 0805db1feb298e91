//! The nets and parameters of one module, while it is being built.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::stop::create_lost_width_error;
use super::syntax::{Declaration, Expr, Module, Range};
use super::{Result, Stop};
use crate::base::{FormatError, Name, find_nearest_name, format_suggestion};
use crate::formats::undefined_bits::UndefinedBits;
use crate::ir::{
    Bit, CircuitBuilder, CircuitError, Direction, IndexRange, MAX_WIDTH, Net, Signal, Signedness,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub bits: Signal,
    pub signedness: Signedness,
}

pub struct Variable {
    pub word: Word,
    pub range: Option<IndexRange>,
    pub role: Role,
    pub direction: Option<Direction>,
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Parameter,
    Wire,
    Register,
}

pub struct Scope<'a> {
    pub builder: CircuitBuilder,
    pub variables: IndexMap<&'a str, Variable, FxBuildHasher>,
    /// What the register behind each wire holds at power-up.
    pub initial: FxHashMap<Bit, bool>,
    pub allows_implicit_nets: bool,
    pub implicit_nets: FxHashSet<Bit>,
    /// The bits of the `x` digits so far.
    pub unknown_bits: FxHashSet<Bit>,
    pub undefined_bits: Rc<RefCell<UndefinedBits>>,
    /// The line of the current item.
    pub line: u32,
}

impl Word {
    pub fn unsigned(bits: Signal) -> Self {
        Self {
            bits,
            signedness: Signedness::Unsigned,
        }
    }
}

impl Variable {
    pub fn net(&self, name: &str) -> Net {
        Net {
            name: name.into(),
            bits: self.word.bits.clone(),
            range: self.range,
        }
    }
}

pub fn checked_width(width: i64) -> Result<usize> {
    let cause = || {
        Stop::new_error(format!(
            "a width of {width} is not between 0 and the limit of {MAX_WIDTH}"
        ))
    };
    usize::try_from(width)
        .ok()
        .filter(|width| *width <= MAX_WIDTH)
        .ok_or_else(cause)
}

impl<'a> Scope<'a> {
    pub fn new(module: &Module, undefined_bits: Rc<RefCell<UndefinedBits>>) -> Self {
        let mut builder = CircuitBuilder::new(module.name);
        builder.keep_lines();
        Self {
            builder,
            variables: IndexMap::default(),
            initial: FxHashMap::default(),
            allows_implicit_nets: module.allows_implicit_nets,
            implicit_nets: FxHashSet::default(),
            unknown_bits: FxHashSet::default(),
            undefined_bits,
            line: module.line,
        }
    }

    pub fn set_line(&mut self, line: u32) {
        self.line = line;
        self.builder.set_line(line);
    }

    /// Returns a bit that is an error with `cause` if it can affect an output of the top module.
    pub fn create_undefined_bit(&mut self, cause: String) -> Bit {
        let error = FormatError::at(self.line, cause);
        self.undefined_bits
            .borrow_mut()
            .create_marker(&mut self.builder, error)
    }

    /// Fails if `wires` has an implicit net, and is narrower than the `width` of the value that drives it.
    pub fn check_implicit_width(&self, wires: &[Bit], width: usize) -> Result<()> {
        let implicit_net = wires.iter().find(|wire| self.implicit_nets.contains(wire));
        let Some(wire) = implicit_net.filter(|_| width > wires.len()) else {
            return Ok(());
        };
        let mut variables = self.variables.iter();
        let name = variables
            .find(|(_, variable)| variable.word.bits[..] == [*wire])
            .map_or("", |(name, _)| name);
        Err(Stop::Error(create_lost_width_error(name, None)))
    }

    pub fn variable(&self, name: &str) -> Result<&Variable> {
        self.variables.get(name).ok_or_else(|| {
            let suggestion = find_nearest_name(name, self.variables.keys().copied()).map(Name::new);
            Stop::new_error(format!(
                "`{name}` is not declared{}",
                format_suggestion(&suggestion)
            ))
        })
    }

    pub fn range(&mut self, range: &Option<Range>) -> Result<Option<IndexRange>> {
        let Some([left, right]) = range.as_deref() else {
            return Ok(None);
        };
        let mut index = |expr| {
            i32::try_from(self.integer(expr)?)
                .map_err(|_| Stop::new_error("an index needs more than 32 bits"))
        };
        let range = IndexRange {
            left: index(left)?,
            right: index(right)?,
        };
        checked_width(range.width() as i64).map(|_| Some(range))
    }

    /// A port is declared twice if its type is given apart from its direction.
    pub fn declare(&mut self, declaration: &Declaration<'a>) -> Result<()> {
        let &Declaration {
            line,
            name,
            direction,
            signedness,
            ..
        } = declaration;
        let range = self.range(&declaration.range)?;
        let Some(earlier) = self.variables.get_mut(name) else {
            let word = Word {
                bits: self
                    .builder
                    .create_wires(range.map_or(1, IndexRange::width)),
                signedness,
            };
            self.variables.insert(
                name,
                Variable {
                    word,
                    range,
                    role: Role::Wire,
                    direction,
                    line,
                },
            );
            return Ok(self.builder.check_size()?);
        };
        if earlier.role == Role::Parameter
            || earlier.range != range
            || earlier.direction.zip(direction).is_some()
        {
            return Err(Stop::new_error(format!(
                "`{name}` is already declared otherwise, on line {}",
                earlier.line
            )));
        }
        earlier.direction = earlier.direction.or(direction);
        if signedness == Signedness::Signed {
            earlier.word.signedness = signedness;
        }
        Ok(())
    }

    /// Declares each unknown name that stands bare in a connection as a one-bit wire.
    pub fn declare_implicit(&mut self, expr: &Expr<'a>, line: u32) -> Result<()> {
        match expr {
            Expr::Name(name) if self.allows_implicit_nets && !self.variables.contains_key(name) => {
                let signedness = Signedness::Unsigned;
                self.declare(&Declaration {
                    line,
                    name,
                    direction: None,
                    is_inout: false,
                    is_reg: false,
                    signedness,
                    range: None,
                })?;
                self.implicit_nets.extend(&self.variables[name].word.bits);
                Ok(())
            }
            Expr::Join(parts) => parts
                .iter()
                .try_for_each(|part| self.declare_implicit(part, line)),
            _ => Ok(()),
        }
    }

    pub fn drive(&mut self, wires: &[Bit], sources: &[Bit]) -> Result<()> {
        for (wire, source) in wires.iter().zip(sources) {
            if let Err(CircuitError::MultipleDrivers { net, lines }) =
                self.builder.connect_bit(*wire, *source)
            {
                let name_in = |(name, variable): (&&str, &Variable)| {
                    variable
                        .word
                        .bits
                        .iter()
                        .position(|bit| bit == wire)
                        .map(|at| variable.net(name).get_bit_name(at))
                };
                return Err(CircuitError::MultipleDrivers {
                    net: self.variables.iter().find_map(name_in).unwrap_or(net),
                    lines,
                }
                .into());
            }
        }
        Ok(())
    }

    /// Gives the circuit the names of the nets: a register's first, since it goes by the first that its net has.
    pub fn label_nets(&mut self) {
        let registers = self
            .variables
            .iter()
            .filter(|(_, it)| it.role == Role::Register);
        let wires = self
            .variables
            .iter()
            .filter(|(_, it)| it.role == Role::Wire && it.direction.is_none());
        registers
            .chain(wires)
            .for_each(|(name, variable)| self.builder.add_label(variable.net(name)));
    }
}
