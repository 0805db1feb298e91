//! The entry points of elaboration: turns the definitions of a catalog into circuits and block types. Composite block
//! types are elaborated recursively, and cached by their parameter values.

use std::sync::Arc;

use super::catalog::{BlockCatalog, TypeSemantics};
use super::clock::find_clock_pin;
use super::definition::{Definition, Design};
use super::elaborate::elaborate_body;
use super::error::{ElaborateError, ElaborateErrorKind};
use super::primitive::instantiate_primitive;
use super::size_estimate::check_size;
use crate::base::Name;
use crate::expression::{Scope, Value};
use crate::ir::{BlackBox, BlockType, Circuit, MAX_DEPTH};

/// The maximum number of distinct parameter bindings in the instance cache of one layer. It stops a branching recursion
/// that does not terminate, and is far more than a real design needs.
const MAX_INSTANCES: usize = 100_000;

impl BlockCatalog {
    /// Elaborates the top definition of `design`. A supplied clock becomes an ordinary first input, `clk`.
    pub fn elaborate_design(
        self: &Arc<Self>,
        design: &Design,
        settings: &[(Name, Value)],
    ) -> Result<Circuit, ElaborateError> {
        let catalog = self.with_blocks(design.blocks.iter().cloned());
        Ok(catalog
            .elaborate_definition(&design.top, settings)?
            .with_clock_port())
    }

    /// Elaborates `definition`. Parameters that `settings` omits take their defaults. If it uses a `Delay` at any depth and
    /// names no clock, the circuit has a [supplied clock](Circuit::supplied_clock).
    pub fn elaborate_definition(
        &self,
        definition: &Definition,
        settings: &[(Name, Value)],
    ) -> Result<Circuit, ElaborateError> {
        let scope = definition
            .resolve_parameters(settings)
            .map_err(|cause| ElaborateError::new(definition, None, cause))?;
        check_size(self, definition, &scope)?;
        elaborate_body(self, definition, scope, 0)
    }

    /// Whether this catalog resolves the name and parameters of `block_type` to an equal block type. A module that only
    /// has the same name as a definition does not count.
    pub fn has_block_type(&self, block_type: &BlockType) -> bool {
        let name = block_type.get_type_name();
        if self.get_definition(name).is_none() {
            return false;
        }
        let input_widths: Vec<Option<usize>> = block_type
            .get_input_pins()
            .iter()
            .skip(block_type.has_supplied_clock().into())
            .map(|pin| Some(pin.width))
            .collect();
        self.resolve_block_type(name, &block_type.get_parameters(), &input_widths)
            .is_ok_and(|resolved| resolved == *block_type)
    }

    /// Instantiates the definition `name`. Parameters that `settings` omits are inferred from the known `input_widths`,
    /// or else take their defaults.
    pub fn resolve_block_type(
        &self,
        name: &str,
        settings: &[(Name, Value)],
        input_widths: &[Option<usize>],
    ) -> Result<BlockType, ElaborateErrorKind> {
        let parameters = self.infer_parameters(name, settings, input_widths)?;
        let is_dont_touch = self
            .get_definition(name)
            .is_some_and(|definition| definition.has_dont_touch_setting(settings));
        let block_type = self.instantiate_block_type(name, &parameters, input_widths, 0)?;
        Ok(if is_dont_touch {
            block_type.to_dont_touch()
        } else {
            block_type
        })
    }

    /// Instantiates the definition `name` with the `parameters` from [`Self::infer_parameters`], and checks its pins
    /// against the known `input_widths`. `depth` is the number of enclosing composite blocks.
    pub(super) fn instantiate_block_type(
        &self,
        name: &str,
        parameters: &Scope,
        input_widths: &[Option<usize>],
        depth: usize,
    ) -> Result<BlockType, ElaborateErrorKind> {
        let (layer, (definition, semantics)) = self
            .find_entry(name)
            .expect("parameter inference has checked that the block type exists");
        let scope = definition.resolve_parameters(parameters.bindings())?;
        let block_type = match semantics {
            TypeSemantics::Primitive => instantiate_primitive(name, &scope, input_widths.len())?,
            TypeSemantics::Cell(cell) => BlockType::Cell(cell.clone()),
            TypeSemantics::Defined if definition.has_body() => {
                layer.instantiate_composite(definition, scope, depth)?
            }
            TypeSemantics::Defined => {
                BlockType::BlackBox(Arc::new(BlackBox::from_definition(definition, &scope)?))
            }
        };

        let mut pins = block_type.get_input_pins();
        if pins.len() > input_widths.len()
            && let Some(clock_pin) = find_clock_pin(&block_type)
        {
            pins.remove(clock_pin);
        }
        for (pin, input_width) in pins.iter().zip(input_widths) {
            if let Some(given) = *input_width
                && given != pin.width
            {
                return Err(ElaborateErrorKind::InputWidth {
                    block: name.into(),
                    pin: pin.clone(),
                    given,
                });
            }
        }
        Ok(block_type)
    }

    fn instantiate_composite(
        &self,
        definition: &Definition,
        scope: Scope,
        depth: usize,
    ) -> Result<BlockType, ElaborateErrorKind> {
        let parameters = scope.bindings().to_vec();
        if let Some(block_types) = self.lock_instance_cache().get(&parameters)
            && let Some(cached) = block_types
                .iter()
                .find(|block_type| block_type.get_type_name() == definition.name)
        {
            return Ok(cached.clone());
        }
        if depth >= MAX_DEPTH || self.lock_instance_cache().len() >= MAX_INSTANCES {
            return Err(ElaborateErrorKind::RecursionLimit(definition.name.clone()));
        }

        // The cache must be unlocked here, because elaborating the body instantiates other block types.
        let body = elaborate_body(self, definition, scope, depth + 1)
            .map_err(ElaborateErrorKind::from_nested)?;
        let block_type = BlockType::from_body(body, parameters.clone());
        self.lock_instance_cache()
            .entry(parameters)
            .or_default()
            .push(block_type.clone());
        Ok(block_type)
    }
}
