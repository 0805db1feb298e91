//! The types of objects, in a lattice with multiple inheritance.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::term::Term;
use crate::base::Name;

/// The built-in type of numbers, which needs no declaration.
const NUMBER_TYPE: &str = "Number";

#[derive(Clone, Debug, Default)]
pub struct TypeLattice {
    /// The transitive supertypes of each type, including the type itself.
    ancestors: IndexMap<Name, BTreeSet<Name>>,
    object_types: IndexMap<Name, Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TypeError {
    #[error("there is no type `{0}`")]
    Unknown(Name),
    #[error("type `{0}` inherits from itself")]
    Cycle(Name),
}

impl TypeLattice {
    /// Builds the lattice from the direct supertypes of each type (`parents`) and the type of each object (`objects`).
    /// A root type needs no entry in `parents` if it is the parent of another type.
    pub fn new(
        parents: &IndexMap<Name, Vec<Name>>,
        objects: &IndexMap<Name, Name>,
    ) -> Result<Self, TypeError> {
        let mut lattice = Self {
            object_types: objects.clone(),
            ..Self::default()
        };
        let number_type = Name::new(NUMBER_TYPE);
        let type_names = parents
            .keys()
            .chain(parents.values().flatten())
            .chain([&number_type])
            .unique();
        for name in type_names {
            let mut ancestors = BTreeSet::new();
            let mut stack = vec![name];
            while let Some(subtype) = stack.pop() {
                for parent in parents.get(subtype).into_iter().flatten() {
                    if ancestors.insert(parent.clone()) {
                        stack.push(parent);
                    }
                }
            }
            if !ancestors.insert(name.clone()) {
                return Err(TypeError::Cycle(name.clone()));
            }
            lattice.ancestors.insert(name.clone(), ancestors);
        }

        for object_type in objects.values() {
            lattice.require_type(object_type)?;
        }
        Ok(lattice)
    }

    pub fn require_type(&self, name: &Name) -> Result<(), TypeError> {
        if self.ancestors.contains_key(name) {
            Ok(())
        } else {
            Err(TypeError::Unknown(name.clone()))
        }
    }

    fn is_subtype(&self, name: &str, ancestor: &str) -> bool {
        self.ancestors
            .get(name)
            .is_some_and(|ancestors| ancestors.contains(ancestor))
    }

    /// Whether `term` is a number or a declared object of type `type_name`, or of a subtype of it.
    pub fn is_instance(&self, type_name: &str, term: &Term) -> bool {
        match term {
            Term::Number(_) => self.is_subtype(NUMBER_TYPE, type_name),
            Term::Symbol(name, arguments) if arguments.is_empty() => self
                .object_types
                .get(name)
                .is_some_and(|object_type| self.is_subtype(object_type, type_name)),
            _ => false,
        }
    }

    /// Simplifies the conjunction of `types`: to their greatest common subtype if there is one, and otherwise to the
    /// minimal elements of `types`. Returns `None` if they have no common subtype.
    pub fn compute_meet(&self, types: &[Name]) -> Option<Vec<Name>> {
        let common_subtypes = self
            .ancestors
            .keys()
            .filter(|name| {
                types
                    .iter()
                    .all(|supertype| self.is_subtype(name, supertype))
            })
            .collect_vec();
        if common_subtypes.is_empty() {
            return None;
        }

        let greatest = common_subtypes.iter().find(|upper| {
            common_subtypes
                .iter()
                .all(|lower| self.is_subtype(lower, upper))
        });
        if let Some(greatest) = greatest {
            return Some(vec![(*greatest).clone()]);
        }

        let is_minimal = |upper: &&Name| {
            !types
                .iter()
                .any(|lower| lower != *upper && self.is_subtype(lower, upper))
        };
        Some(
            types
                .iter()
                .filter(is_minimal)
                .cloned()
                .sorted()
                .dedup()
                .collect(),
        )
    }
}
