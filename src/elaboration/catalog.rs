//! The block types that bodies can name: look-up by name, and inference of their parameters from input widths.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::definition::{Definition, PortDecl};
use super::error::ElaborateErrorKind;
use super::primitive::get_signatures;
use crate::base::{Name, find_nearest_name};
use crate::expression::{Scope, Value};
use crate::ir::{BlockType, DONT_CARE_NAME, Device, Gate, RegisterForm};
use crate::technology::{Cell, CellLibrary};

/// Block type definitions by name, in layers. A name in one layer shadows the same name in its parent layers.
#[derive(Debug, Default)]
pub struct BlockCatalog {
    parent: Option<Arc<BlockCatalog>>,
    types: IndexMap<Name, (Definition, TypeSemantics), FxBuildHasher>,
    instance_cache: Mutex<InstanceCache>,
}

/// The composite block types that have been elaborated from one layer's definitions, by their parameter values.
pub(super) type InstanceCache = FxHashMap<Vec<(Name, Value)>, Vec<BlockType>>;

/// The source of a block type's semantics.
#[derive(Debug)]
pub(super) enum TypeSemantics {
    Primitive,
    Cell(Arc<Cell>),
    /// The body of the definition. A definition without a body is a black box.
    Defined,
}

impl BlockCatalog {
    pub fn from_primitives() -> Arc<Self> {
        let types = get_signatures()
            .iter()
            .map(|signature| {
                (
                    signature.name.clone(),
                    (signature.clone(), TypeSemantics::Primitive),
                )
            })
            .collect();
        Arc::new(Self {
            types,
            ..Self::default()
        })
    }

    /// Adds a layer with the cells of `library`, except those that have a reserved name.
    pub fn with_cells(self: &Arc<Self>, library: &CellLibrary) -> Arc<Self> {
        let cells = library
            .cells
            .iter()
            .filter(|cell| !self.is_reserved(&cell.name));
        self.with_layer(cells.map(|cell| {
            (
                build_cell_signature(cell, library),
                TypeSemantics::Cell(cell.clone()),
            )
        }))
    }

    /// Adds a layer with the `definitions`.
    pub fn with_blocks(
        self: &Arc<Self>,
        definitions: impl IntoIterator<Item = Definition>,
    ) -> Arc<Self> {
        self.with_layer(
            definitions
                .into_iter()
                .map(|definition| (definition, TypeSemantics::Defined)),
        )
    }

    fn with_layer(
        self: &Arc<Self>,
        entries: impl Iterator<Item = (Definition, TypeSemantics)>,
    ) -> Arc<Self> {
        let types = entries
            .map(|(definition, semantics)| (definition.name.clone(), (definition, semantics)))
            .collect();
        Arc::new(Self {
            parent: Some(self.clone()),
            types,
            ..Self::default()
        })
    }

    fn iter_layers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |catalog| catalog.parent.as_deref())
    }

    /// Returns the topmost layer that defines `name`, and its entry.
    pub(super) fn find_entry(&self, name: &str) -> Option<(&Self, &(Definition, TypeSemantics))> {
        self.iter_layers()
            .find_map(|layer| Some((layer, layer.types.get(name)?)))
    }

    fn get_semantics(&self, name: &str) -> Option<&TypeSemantics> {
        self.find_entry(name).map(|(_, (_, semantics))| semantics)
    }

    pub(super) fn lock_instance_cache(&self) -> MutexGuard<'_, InstanceCache> {
        self.instance_cache
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get_definition(&self, name: &str) -> Option<&Definition> {
        self.find_entry(name).map(|(_, (definition, _))| definition)
    }

    pub fn is_primitive(&self, name: &str) -> bool {
        matches!(self.get_semantics(name), Some(TypeSemantics::Primitive))
    }

    /// Whether `name` is a primitive that no library or cell may shadow. Version 1 files are free to use the names of
    /// the other primitives.
    pub fn is_reserved(&self, name: &str) -> bool {
        self.is_primitive(name)
            && name != DONT_CARE_NAME
            && self
                .get_register_form(name)
                .is_none_or(RegisterForm::is_basic)
    }

    /// Returns the form of the block type `name`, if it is a register primitive.
    pub fn get_register_form(&self, name: &str) -> Option<RegisterForm> {
        RegisterForm::from_name(name).filter(|_| self.is_primitive(name))
    }

    pub fn is_cell(&self, name: &str) -> bool {
        matches!(self.get_semantics(name), Some(TypeSemantics::Cell(_)))
    }

    /// Whether the block type `name` accepts any positive number of inputs.
    pub fn is_variadic(&self, name: &str) -> bool {
        self.is_primitive(name)
            && (Gate::from_variadic_name(name).is_some()
                || Device::from_name(name).is_some_and(Device::is_junction))
    }

    /// Lists the device primitives, and the block types whose bodies use a device directly or transitively.
    pub fn list_transistor_types(&self) -> FxHashSet<Name> {
        self.list_types_using(|name| Device::from_name(name).is_some() && self.is_primitive(name))
    }

    /// Lists the register primitives, and the block types whose bodies use a register directly or transitively.
    pub fn list_stateful_types(&self) -> FxHashSet<Name> {
        self.list_types_using(|name| self.get_register_form(name).is_some())
    }

    /// Lists the block types without a body that `filter` accepts, and those that use one of them at any depth.
    fn list_types_using(&self, filter: impl Fn(&str) -> bool) -> FxHashSet<Name> {
        let mut type_names = FxHashSet::default();
        let mut remaining = self.list_definitions();
        loop {
            let is_listed = |definition: &mut &Definition| {
                if definition.has_body() {
                    definition
                        .iter_all_block_types()
                        .any(|name| type_names.contains(name))
                } else {
                    filter(&definition.name)
                }
            };
            let additions: Vec<&Definition> = remaining.extract_if(.., is_listed).collect();
            if additions.is_empty() {
                return type_names;
            }
            type_names.extend(
                additions
                    .into_iter()
                    .map(|definition| definition.name.clone()),
            );
        }
    }

    /// Lists the definitions that are not shadowed, from the bottom layer (the primitives) to the top.
    pub fn list_definitions(&self) -> Vec<&Definition> {
        let layers: Vec<&Self> = self.iter_layers().collect();
        let is_visible = |definition: &&Definition| {
            self.get_definition(&definition.name)
                .is_some_and(|visible| std::ptr::eq(visible, *definition))
        };
        layers
            .into_iter()
            .rev()
            .flat_map(|layer| layer.types.values().map(|(definition, _)| definition))
            .filter(is_visible)
            .collect()
    }

    /// Returns the parameters of the block type `name` that `settings` gives, or that follow from the known
    /// `input_widths`. Does not apply defaults.
    pub fn infer_parameters(
        &self,
        name: &str,
        settings: &[(Name, Value)],
        input_widths: &[Option<usize>],
    ) -> Result<Scope, ElaborateErrorKind> {
        let Some(definition) = self.get_definition(name) else {
            let type_names = self
                .iter_layers()
                .flat_map(|layer| layer.types.keys().map(Name::as_str));
            let suggestion = find_nearest_name(name, type_names).map(Name::new);
            return Err(ElaborateErrorKind::NoSuchBlock {
                name: name.into(),
                suggestion,
            });
        };
        let pins = &definition.inputs;
        if input_widths.len() != pins.len() && (!self.is_variadic(name) || input_widths.is_empty())
        {
            let pins = pins.iter().map(|pin| pin.name.clone()).collect();
            return Err(ElaborateErrorKind::InputCount {
                block: name.into(),
                pins,
                given: input_widths.len(),
            });
        }

        let mut scope: Scope = settings
            .iter()
            .filter(|(parameter, _)| !definition.is_dont_touch_setting(parameter))
            .cloned()
            .collect();
        // The declared pins repeat over the extra inputs of a variadic block.
        let solve_next_parameter = |scope: &Scope| {
            input_widths
                .iter()
                .zip(pins.iter().cycle())
                .find_map(|(width, pin)| pin.width.solve_linear(&(*width)?.into(), scope))
        };
        while let Some((parameter, value)) = solve_next_parameter(&scope) {
            scope.bind_value(parameter, value);
        }
        Ok(scope)
    }
}

/// Builds a definition without a body that has the ports of `cell`.
fn build_cell_signature(cell: &Cell, library: &CellLibrary) -> Definition {
    Definition {
        name: cell.name.clone(),
        about: format!("A cell of {}, with area {}.", library.name, cell.area),
        inputs: cell
            .inputs
            .iter()
            .map(|name| PortDecl::new(name.clone(), 1))
            .collect(),
        outputs: cell
            .outputs
            .iter()
            .map(|output| PortDecl::new(output.name.clone(), 1))
            .collect(),
        ..Definition::default()
    }
}
