//! Finds the signals and instances that an attribute such as `keep` or `ASYNC_REG` preserves.

use rustc_hash::FxHashSet;
use vhdl_lang::ast::{Attribute, Declaration, EntityName};

use super::library::{Architecture, key};
use crate::base::Name;
use crate::formats::preservation::is_preserving_attribute;

/// The keys of the signals and labels that `architecture` preserves by name.
pub fn list_preserved_names(architecture: &Architecture) -> FxHashSet<Name> {
    let mut names = FxHashSet::default();
    for region in architecture.list_regions() {
        for declaration in region.declarations {
            if let Declaration::Attribute(Attribute::Specification(specification)) =
                &declaration.item
                && let EntityName::Name(tag) = &specification.entity_name
                && let value = specification.expr.item.to_string()
                && is_preserving_attribute(&key(&specification.ident.item.item), Some(&value))
            {
                names.insert(key(&tag.designator.item));
            }
        }
    }
    names
}
