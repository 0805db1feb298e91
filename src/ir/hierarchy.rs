//! Applies a transformation to a circuit and to the body of each composite block type in it.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::circuit::{BlockType, Circuit, Composite};
use super::circuit_error::CircuitError;

/// Returns a changed copy of one level of hierarchy, with the same ports, or `None` to keep it.
type Transform<'a> = dyn FnMut(&Circuit) -> Result<Option<Circuit>, CircuitError> + 'a;

impl Circuit {
    /// Applies `transform` bottom-up, once to each distinct body that has a register or a black box.
    pub(super) fn transform_hierarchy(
        &self,
        transform: &mut Transform,
    ) -> Result<Cow<'_, Self>, CircuitError> {
        self.transform_with_cache(transform, &mut FxHashMap::default())
    }

    fn transform_with_cache(
        &self,
        transform: &mut Transform,
        cache: &mut FxHashMap<*const Composite, Option<BlockType>>,
    ) -> Result<Cow<'_, Self>, CircuitError> {
        if !self.has_boundary() {
            return Ok(Cow::Borrowed(self));
        }
        let mut replacements = vec![None; self.block_types().len()];
        for (block_type, replacement) in self.block_types().iter().zip(&mut replacements) {
            let Some(composite) = block_type.as_composite() else {
                continue;
            };
            let key = std::ptr::from_ref(composite);
            if !cache.contains_key(&key) {
                let new_type = match composite.body().transform_with_cache(transform, cache)? {
                    Cow::Borrowed(_) => None,
                    Cow::Owned(body) => {
                        Some(BlockType::from_body(body, composite.parameters().to_vec()))
                    }
                };
                cache.insert(key, new_type);
            }
            replacement.clone_from(&cache[&key]);
        }

        let mut circuit = Cow::Borrowed(self);
        if replacements.iter().any(Option::is_some) {
            let types = replacements.into_iter().zip(self.block_types());
            let new_types: Vec<_> = types
                .map(|(new, old)| new.unwrap_or_else(|| old.clone()))
                .collect();
            circuit = Cow::Owned(self.replace_block_types(&new_types)?);
        }
        Ok(transform(&circuit)?.map_or(circuit, Cow::Owned))
    }

    /// Whether `filter` accepts a register or a black box at any depth of hierarchy.
    pub fn has_boundary_type(&self, filter: &impl Fn(&BlockType) -> bool) -> bool {
        self.has_boundary()
            && self
                .block_types()
                .iter()
                .any(|block_type| match block_type.as_composite() {
                    Some(composite) => composite.body().has_boundary_type(filter),
                    None => filter(block_type),
                })
    }
}
