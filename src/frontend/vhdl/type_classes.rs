//! Classifies types by their names, without elaborating them.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use vhdl_lang::ast::{
    AnyDesignUnit, AnyPrimaryUnit, Declaration, SubtypeIndication, TypeDefinition,
};

use super::library::{Library, get_suffix_key, key};
use crate::base::Name;

/// Ends the resolution of subtypes that refer to each other.
const MAX_SUBTYPE_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    /// `std_logic` or `std_ulogic`.
    Logic,
    /// A predefined array of `std_logic`.
    LogicVector,
    Bit,
    BitVector,
    Boolean,
    Integer,
    Enumeration,
    Real,
    String,
    /// Any other type, or a name that stands for types of different classes in different units.
    Other,
}

pub struct TypeClasses<'a> {
    definitions: FxHashMap<Name, Vec<&'a TypeDefinition>>,
}

impl TypeClass {
    pub fn is_vector(self) -> bool {
        matches!(self, Self::LogicVector | Self::BitVector)
    }

    /// The class of the type `name` in the standard packages.
    pub fn from_predefined_name(name: &str) -> Self {
        match name {
            "std_logic" | "std_ulogic" => Self::Logic,
            "std_logic_vector"
            | "std_ulogic_vector"
            | "unsigned"
            | "signed"
            | "u_unsigned"
            | "u_signed"
            | "unresolved_unsigned"
            | "unresolved_signed" => Self::LogicVector,
            "bit" => Self::Bit,
            "bit_vector" => Self::BitVector,
            "boolean" => Self::Boolean,
            "integer" | "natural" | "positive" => Self::Integer,
            "real" => Self::Real,
            "string" => Self::String,
            _ => Self::Other,
        }
    }
}

impl<'a> TypeClasses<'a> {
    pub fn new(library: &Library<'a>) -> Self {
        let mut lists = Vec::new();
        for (_, unit) in library.units {
            match unit {
                AnyDesignUnit::Primary(AnyPrimaryUnit::Package(package)) => {
                    lists.push(&package.decl[..])
                }
                AnyDesignUnit::Primary(AnyPrimaryUnit::Entity(entity)) => lists.push(&entity.decl),
                _ => {}
            }
        }
        for architecture in library
            .entities
            .values()
            .flat_map(|entity| &entity.architectures)
        {
            lists.extend(
                architecture
                    .list_regions()
                    .iter()
                    .map(|region| region.declarations),
            );
        }
        let mut definitions: FxHashMap<Name, Vec<_>> = FxHashMap::default();
        for declaration in lists.into_iter().flatten() {
            if let Declaration::Type(declaration) = &declaration.item {
                let name = key(&declaration.ident.tree.item);
                definitions.entry(name).or_default().push(&declaration.def);
            }
        }
        Self { definitions }
    }

    pub fn classify_subtype(&self, subtype: &SubtypeIndication) -> TypeClass {
        self.resolve_subtype(subtype, MAX_SUBTYPE_DEPTH)
    }

    /// Whether `subtype` names an array type whose elements are vectors or integers.
    pub fn is_word_array(&self, subtype: &SubtypeIndication) -> bool {
        let name = get_suffix_key(&subtype.type_mark.item);
        let has_word_elements = |definition: &&TypeDefinition| {
            let TypeDefinition::Array(_, _, element) = definition else {
                return false;
            };
            let class = self.classify_subtype(element);
            class.is_vector() || class == TypeClass::Integer
        };
        let definitions = name.and_then(|name| self.definitions.get(&name));
        definitions.is_some_and(|definitions| definitions.iter().all(has_word_elements))
    }

    fn resolve_subtype(&self, subtype: &SubtypeIndication, depth_limit: usize) -> TypeClass {
        let Some(name) = get_suffix_key(&subtype.type_mark.item).filter(|_| depth_limit > 0) else {
            return TypeClass::Other;
        };
        let Some(definitions) = self.definitions.get(&name) else {
            return TypeClass::from_predefined_name(&name);
        };
        // Dividing the limit bounds the total work.
        let inner_limit = (depth_limit - 1) / definitions.len();
        let mut classes = definitions.iter().map(|definition| match definition {
            TypeDefinition::Subtype(base) if self.is_predefined(base) => {
                self.resolve_subtype(base, 1)
            }
            TypeDefinition::Subtype(base) => self.resolve_subtype(base, inner_limit),
            TypeDefinition::Enumeration(_) => TypeClass::Enumeration,
            TypeDefinition::Numeric(_) => TypeClass::Integer,
            _ => TypeClass::Other,
        });
        classes.all_equal_value().unwrap_or(TypeClass::Other)
    }

    fn is_predefined(&self, subtype: &SubtypeIndication) -> bool {
        get_suffix_key(&subtype.type_mark.item)
            .is_some_and(|name| !self.definitions.contains_key(&name))
    }
}
