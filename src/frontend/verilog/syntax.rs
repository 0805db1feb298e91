//! The part of Verilog that is read without Yosys, as trees that borrow from the text.

use crate::formats::words::{Arithmetic, Comparison};
use crate::ir::{Direction, Gate, Level, ShiftKind, Signedness};

#[derive(Default)]
pub struct Module<'a> {
    pub name: &'a str,
    pub line: u32,
    pub is_marked_top: bool,
    pub is_marked_black_box: bool,
    pub is_dont_touch: bool,
    pub allows_implicit_nets: bool,
    pub ports: Vec<&'a str>,
    pub parameters: Vec<Parameter<'a>>,
    pub declarations: Vec<Declaration<'a>>,
    pub items: Vec<(u32, Item<'a>)>,
    /// The indices of the don't-touch items, in ascending order.
    pub kept_items: Vec<usize>,
    /// The names of the don't-touch nets and registers.
    pub kept_nets: Vec<&'a str>,
}

pub type Range<'a> = Box<[Expr<'a>; 2]>;

pub struct Parameter<'a> {
    pub line: u32,
    pub name: &'a str,
    pub is_local: bool,
    pub signedness: Option<Signedness>,
    pub range: Option<Range<'a>>,
    pub value: Expr<'a>,
}

#[derive(Clone)]
pub struct Declaration<'a> {
    pub line: u32,
    pub name: &'a str,
    pub direction: Option<Direction>,
    /// An `inout` port is read as an input. If something drives it, the source is handed over.
    pub is_inout: bool,
    pub is_reg: bool,
    pub signedness: Signedness,
    pub range: Option<Range<'a>>,
}

pub enum Item<'a> {
    Assign(Expr<'a>, Expr<'a>),
    /// A register's value at power-up.
    Initial(Expr<'a>, Expr<'a>),
    Gate {
        gate: Gate,
        name: Option<&'a str>,
        array: Option<Range<'a>>,
        terminals: Vec<Expr<'a>>,
    },
    Instance(Box<Instance<'a>>),
    /// Has no edges if it is a latch.
    Always(Vec<(Level, Expr<'a>)>, Box<Statement<'a>>),
}

pub struct Instance<'a> {
    pub module: &'a str,
    pub name: &'a str,
    pub array: Option<Range<'a>>,
    pub parameters: Vec<Binding<'a>>,
    pub ports: Vec<Binding<'a>>,
}

/// A value for a port or a parameter, by name or by position.
#[derive(Clone)]
pub struct Binding<'a> {
    pub name: Option<&'a str>,
    pub value: Option<Expr<'a>>,
}

pub enum Statement<'a> {
    Assign(Expr<'a>, Expr<'a>),
    If(Expr<'a>, Box<Self>, Box<Self>),
    Block(Vec<Self>),
}

/// Runs of operators are lists, so that a tree is no deeper than its parentheses.
#[derive(Clone)]
pub enum Expr<'a> {
    Name(&'a str),
    /// The digits before the apostrophe, and the rest. Either may be empty.
    Number(&'a str, &'a str),
    /// A string with its quotes, or a real number.
    Text(&'a str),
    Select(&'a str, Box<Selection<'a>>),
    Join(Vec<Self>),
    Repeat(Box<[Self; 2]>),
    Unary(Unary, Box<Self>),
    /// Applied from left to right.
    Chain(Box<Self>, Vec<(Binary, Self)>),
    /// Conditions with their values, and the value if none holds.
    Choice(Vec<[Self; 2]>, Box<Self>),
}

#[derive(Clone)]
pub enum Selection<'a> {
    Range(Expr<'a>, Expr<'a>),
    Bit(Expr<'a>),
    /// `[base +: width]`
    Up(Expr<'a>, Expr<'a>),
    /// `[base -: width]`
    Down(Expr<'a>, Expr<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unary {
    Plus,
    Negate,
    Invert,
    /// `!` is the reduction by NOR.
    Reduce(Gate),
    Cast(Signedness),
    Clog2,
}

#[derive(Clone, Copy)]
pub enum Binary {
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Logical(Gate),
    Shift(ShiftKind),
    Power,
}
