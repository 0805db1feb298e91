//! The signals and constants of one entity, while it is being built.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use vhdl_lang::ast::ComponentDeclaration;
use vhdl_lang::{Token, TokenAccess, TokenId};

use super::error::{Result, fail_as_doubtful, unsupported};
use super::library::{key, spelling};
use super::source_text::get_line;
use crate::base::{Name, find_nearest_name, format_suggestion};
use crate::formats::Notes;
use crate::formats::part::Part;
use crate::formats::words::{Words, constant, resized};
use crate::ir::{Bit, CircuitBuilder, CircuitError, IndexRange, Net, Signal, Signedness};
use crate::technology::CellLibrary;

pub const INTEGER_WIDTH: usize = 32;

/// As much of a type as decides what operators do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    /// `std_logic`, `bit` or `boolean`.
    Bit,
    Vector,
    Unsigned,
    Signed,
    Integer,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub bits: Signal,
    pub sort: Sort,
}

/// A signal, a port or a constant. An integer has only the bits that its range needs.
#[derive(Clone)]
pub struct Object {
    pub net: Net,
    pub sort: Sort,
    pub signedness: Signedness,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Constant,
    Port,
    Signal,
    Register,
}

/// Which operators the visible packages may define otherwise than `std_logic_1164` and `numeric_std` do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overloads {
    None,
    /// Those on plain vectors, as in `std_logic_unsigned`.
    PlainVectors,
    /// Those on `unsigned` and `signed` too, as in `std_logic_arith`.
    Unknown,
}

#[derive(Clone, Copy)]
pub struct InitialValue {
    pub value: bool,
    /// Whether the declaration states it, rather than the type implying it.
    pub is_stated: bool,
}

/// A value, with its index range if it is a vector and that is known.
#[derive(Clone)]
pub struct RangedValue {
    pub value: Value,
    pub range: Option<IndexRange>,
}

/// The values of generics, by key.
pub type Generics = IndexMap<Name, RangedValue>;

type Objects = IndexMap<Name, Object, FxBuildHasher>;

/// A component declaration, with what is visible where it stands.
pub struct Component<'a> {
    pub declaration: &'a ComponentDeclaration,
    tokens: &'a Vec<Token>,
    constants: Objects,
    overloads: Overloads,
    /// By the text of the generics that an instance gives.
    pub interfaces: FxHashMap<Name, Rc<ComponentInterface>>,
}

/// A component declaration that is elaborated for one set of generics.
pub struct ComponentInterface {
    /// All generics, with the component's defaults.
    pub generics: Generics,
    /// The same as Verilog literals, for a black box.
    pub parameters: Vec<(Name, Name)>,
    pub port_ranges: IndexMap<Name, Option<IndexRange>>,
    /// The library cell or the black box that it stands for if it has no entity.
    pub black_box: Rc<Part>,
}

/// All maps of names are indexed by [`key`].
pub struct Scope<'a> {
    pub builder: CircuitBuilder,
    pub objects: Objects,
    /// The `objects` of enclosing regions, which a declaration may hide.
    pub outer_names: FxHashSet<Name>,
    /// Whether the declarations that are being read are those of packages.
    pub is_in_package: bool,
    pub components: FxHashMap<Name, Component<'a>>,
    pub initial_values: FxHashMap<Bit, InitialValue>,
    /// The don't-cares of the literals `'X'`, `'U'`, `'W'` and `'-'`.
    pub unknown_bits: FxHashSet<Bit>,
    /// The signals and instances that have an attribute such as `keep`.
    pub preserved_names: FxHashSet<Name>,
    pub overloads: Overloads,
    /// Those of the design unit that is being read.
    pub tokens: &'a Vec<Token>,
    pub cells: &'a CellLibrary,
    pub notes: Notes,
}

impl Overloads {
    pub fn from_ieee_package(name: &str) -> Self {
        match name {
            "std_logic_1164" | "numeric_std" | "numeric_bit" | "math_real" | "std_logic_misc"
            | "std_logic_textio" | "ieee_std_context" | "ieee_bit_context" | "vital_timing" => {
                Self::None
            }
            "std_logic_unsigned"
            | "std_logic_signed"
            | "numeric_std_unsigned"
            | "numeric_bit_unsigned" => Self::PlainVectors,
            _ => Self::Unknown,
        }
    }
}

impl<'a> Component<'a> {
    pub fn new(declaration: &'a ComponentDeclaration, scope: &Scope<'a>) -> Self {
        // Other bits are valid only in the builder of `scope`.
        let is_constant = |object: &Object| {
            object
                .net
                .bits
                .iter()
                .all(|bit| bit.as_constant().is_some())
        };
        let constants = (scope.objects.iter())
            .filter(|(_, object)| is_constant(object))
            .map(|(name, object)| (name.clone(), object.clone()));
        Self {
            declaration,
            tokens: scope.tokens,
            constants: constants.collect(),
            overloads: scope.overloads,
            interfaces: FxHashMap::default(),
        }
    }

    /// The scope in which the component's generics and ports are declared.
    pub fn create_scope(&self, cells: &'a CellLibrary) -> Scope<'a> {
        let mut scope = Scope::new(
            spelling(&self.declaration.ident.tree.item),
            self.tokens,
            cells,
        );
        scope.objects = self.constants.clone();
        scope.overloads = self.overloads;
        scope.start_inner_region(self.tokens);
        scope
    }
}

impl Value {
    pub fn bit(bit: Bit) -> Self {
        Self {
            bits: [bit][..].into(),
            sort: Sort::Bit,
        }
    }

    pub fn integer(value: i64) -> Self {
        Self {
            bits: constant(
                value,
                if i32::try_from(value).is_ok() {
                    INTEGER_WIDTH
                } else {
                    64
                },
            ),
            sort: Sort::Integer,
        }
    }

    pub fn signedness(&self) -> Signedness {
        if matches!(self.sort, Sort::Signed | Sort::Integer) {
            Signedness::Signed
        } else {
            Signedness::Unsigned
        }
    }

    pub fn resized(&self, width: usize) -> Signal {
        resized(&self.bits, width, self.signedness())
    }
}

impl Object {
    pub fn value(&self) -> Value {
        let width = self.net.width().max(if self.sort == Sort::Integer {
            INTEGER_WIDTH
        } else {
            0
        });
        Value {
            bits: resized(&self.net.bits, width, self.signedness),
            sort: self.sort,
        }
    }

    pub fn range(&self) -> Result<IndexRange> {
        match (self.net.range, self.sort) {
            (_, Sort::Bit | Sort::Integer) => {
                fail_as_doubtful(format!("`{}` is not a vector", self.net.name))
            }
            (Some(range), _) => Ok(range),
            (None, _) => unsupported(format_args!(
                "the index range that `{}` takes from its value",
                self.net.name
            )),
        }
    }
}

impl<'a> Scope<'a> {
    pub fn new(name: Name, tokens: &'a Vec<Token>, cells: &'a CellLibrary) -> Self {
        let mut builder = CircuitBuilder::new(name);
        builder.keep_lines();
        Self {
            builder,
            preserved_names: FxHashSet::default(),
            objects: Objects::default(),
            outer_names: FxHashSet::default(),
            is_in_package: true,
            components: FxHashMap::default(),
            initial_values: FxHashMap::default(),
            unknown_bits: FxHashSet::default(),
            overloads: Overloads::None,
            tokens,
            cells,
            notes: Notes::default(),
        }
    }

    /// Starts the entity or the component whose `tokens` are given. Its declarations hide all earlier ones.
    pub fn start_inner_region(&mut self, tokens: &'a Vec<Token>) {
        self.outer_names = self.objects.keys().cloned().collect();
        self.is_in_package = false;
        self.tokens = tokens;
    }

    /// A signal that nothing assigns keeps its stated initial value.
    pub fn drive_unassigned_signals(&mut self) -> Result<()> {
        for wire in self.objects.values().flat_map(|object| &object.net.bits) {
            if let Some(initial) = self.initial_values.get(wire)
                && initial.is_stated
                && !self.builder.is_driven(*wire)
            {
                self.builder
                    .connect_bit(*wire, Bit::from_bool(initial.value))?;
            }
        }
        Ok(())
    }

    pub fn words(&mut self) -> Words<'_> {
        Words(&mut self.builder)
    }

    /// Does something that the text at `token` asks for, and blames that line if it fails.
    pub fn at<T>(
        &mut self,
        token: TokenId,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let line = get_line(self.tokens.index(token));
        self.builder.set_line(line);
        let done = work(self).and_then(|result| Ok(self.builder.check_size().map(|()| result)?));
        done.map_err(|error| error.or_at(line))
    }

    pub fn object(&self, identifier: impl ToString) -> Result<&Object> {
        let key = key(identifier);
        self.objects.get(&key).map(Ok).unwrap_or_else(|| {
            let suggestion =
                find_nearest_name(&key, self.objects.keys().map(Name::as_str)).map(Name::new);
            fail_as_doubtful(format!(
                "`{key}` is not declared{}",
                format_suggestion(&suggestion)
            ))
        })
    }

    pub fn drive(&mut self, wires: &[Bit], sources: &[Bit]) -> Result<()> {
        for (wire, source) in wires.iter().zip(sources) {
            if let Err(CircuitError::MultipleDrivers { net, lines }) =
                self.builder.connect_bit(*wire, *source)
            {
                let named = self
                    .objects
                    .values()
                    .flat_map(|it| it.net.iter_named_bits())
                    .find(|(_, bit)| bit == wire);
                return Err(CircuitError::MultipleDrivers {
                    net: named.map_or(net, |(name, _)| name),
                    lines,
                }
                .into());
            }
        }
        Ok(())
    }
}
