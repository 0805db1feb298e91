//! Resolves a block call to a definition, an instance count, parameter values and pin widths.

use itertools::Itertools;

use super::catalog::BlockCatalog;
use super::definition::{Definition, PortDecl};
use super::error::ElaborateErrorKind;
use super::primitive::evaluate_width;
use super::syntax::BlockCall;
use crate::base::Name;
use crate::expression::{Expr, Scope, Value};

/// A block call without its arguments. A statement of a body and a part of a schematic both have one.
#[derive(Clone, Copy)]
pub(crate) struct CallHeader<'a> {
    pub block: &'a str,
    /// The instance count of an array.
    pub count: Option<&'a Expr>,
    pub parameters: &'a [(Name, Expr)],
}

impl CallHeader<'_> {
    pub fn evaluate_instance_count(self, scope: &Scope) -> Result<usize, ElaborateErrorKind> {
        self.count
            .map_or(Ok(1), |count| evaluate_width(count, scope))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ArgumentWidth {
    /// The total width of the argument, if it is known.
    pub width: Option<usize>,
    /// Whether the argument is split into one equal slice per instance.
    pub is_per_instance: bool,
}

impl ArgumentWidth {
    /// Returns the width that each of `count` instances receives, if it is known.
    fn compute_instance_width(self, count: usize) -> Result<Option<usize>, ElaborateErrorKind> {
        match self.width {
            Some(width) if self.is_per_instance && !width.is_multiple_of(count) => {
                Err(ElaborateErrorKind::IndivisibleWidth { width, count })
            }
            Some(width) if self.is_per_instance => Ok(width.checked_div(count)),
            width => Ok(width),
        }
    }
}

/// The array of block instances that a call creates.
pub(crate) struct ResolvedCall<'a> {
    pub definition: &'a Definition,
    pub instance_count: usize,
    /// The width of each input of one instance, if it is known.
    pub input_widths: Vec<Option<usize>>,
    /// The parameters that the call sets, or that follow from `input_widths`.
    pub parameters: Scope,
    pub is_dont_touch: bool,
}

impl<'a> ResolvedCall<'a> {
    /// `argument_widths` has the total width of each argument of `call`, if it is known.
    pub fn from_call(
        call: &BlockCall,
        argument_widths: impl Iterator<Item = Option<usize>>,
        scope: &Scope,
        catalog: &'a BlockCatalog,
    ) -> Result<Self, ElaborateErrorKind> {
        let header = CallHeader {
            block: &call.block,
            count: call.count.as_ref(),
            parameters: &call.parameters,
        };
        let arguments = call
            .inputs
            .iter()
            .zip(argument_widths)
            .map(|(argument, width)| ArgumentWidth {
                width,
                is_per_instance: argument.is_per_instance,
            });
        Self::new(header, arguments, scope, catalog)
    }

    /// Evaluates `header` in `scope`, and infers further parameters from the widths of `arguments`.
    pub fn new(
        header: CallHeader,
        arguments: impl Iterator<Item = ArgumentWidth>,
        scope: &Scope,
        catalog: &'a BlockCatalog,
    ) -> Result<Self, ElaborateErrorKind> {
        let count = header.evaluate_instance_count(scope)?;
        let input_widths: Vec<Option<usize>> = arguments
            .map(|argument| argument.compute_instance_width(count))
            .try_collect()?;

        let settings: Vec<(Name, Value)> = header
            .parameters
            .iter()
            .map(|(name, expr)| {
                expr.evaluate_value(scope)
                    .map(|value| (name.clone(), value))
            })
            .try_collect()?;
        let parameters = catalog.infer_parameters(header.block, &settings, &input_widths)?;
        let definition = catalog
            .get_definition(header.block)
            .expect("parameter inference has checked that the block type exists");
        Ok(Self {
            definition,
            instance_count: count,
            input_widths,
            parameters,
            is_dont_touch: definition.has_dont_touch_setting(&settings),
        })
    }

    /// Whether no unbound parameter occurs in the width of a pin whose argument has an unknown width.
    pub fn is_resolved(&self) -> bool {
        let mut is_resolved = true;
        for (pin, width) in self.definition.inputs.iter().zip(&self.input_widths) {
            if width.is_none() {
                pin.width
                    .visit_names(&mut |name| is_resolved &= self.parameters.get(name).is_some());
            }
        }
        is_resolved
    }

    /// Returns the scope of the called block, in which the parameters that are still unbound take their defaults.
    pub fn resolve_block_scope(&self) -> Result<Scope, ElaborateErrorKind> {
        self.definition
            .resolve_parameters(self.parameters.bindings())
    }

    /// Returns the total width that each of `arguments` must have. The pins of a variadic block repeat.
    pub fn compute_argument_widths(
        &self,
        arguments: impl Iterator<Item = ArgumentWidth>,
        block_scope: &Scope,
    ) -> Result<Vec<usize>, ElaborateErrorKind> {
        let compute_width = |(argument, pin): (ArgumentWidth, &PortDecl)| {
            let slice_count = if argument.is_per_instance {
                self.instance_count
            } else {
                1
            };
            evaluate_width(&pin.width, block_scope).map(|width| width * slice_count)
        };
        arguments
            .zip(self.definition.inputs.iter().cycle())
            .map(compute_width)
            .collect()
    }

    /// Returns the width of each output, which concatenates the pins of all instances.
    pub fn compute_output_widths(
        &self,
        block_scope: &Scope,
    ) -> Result<Vec<usize>, ElaborateErrorKind> {
        self.definition
            .outputs
            .iter()
            .map(|pin| evaluate_width(&pin.width, block_scope))
            .map_ok(|width| width.saturating_mul(self.instance_count))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn array_widths_follow_from_one_known_argument() {
        let catalog = BlockCatalog::from_primitives();
        let header = CallHeader {
            block: "Xor",
            count: Some(&Expr::Int(3)),
            parameters: &[],
        };
        let resolve_call = |width: Option<usize>| {
            let arguments =
                [(width, true), (None, false)].map(|(width, is_per_instance)| ArgumentWidth {
                    width,
                    is_per_instance,
                });
            ResolvedCall::new(header, arguments.into_iter(), &Scope::default(), &catalog)
                .map(|call| (call, arguments))
        };

        let (call, arguments) = resolve_call(Some(12)).unwrap();
        assert!(call.is_resolved());
        let scope = call.resolve_block_scope().unwrap();
        let argument_widths = call.compute_argument_widths(arguments.into_iter(), &scope);
        assert_eq!(argument_widths.unwrap(), [12, 4]);
        assert_eq!(call.compute_output_widths(&scope).unwrap(), [12]);

        assert!(!resolve_call(None).unwrap().0.is_resolved());
        assert!(matches!(
            resolve_call(Some(10)),
            Err(ElaborateErrorKind::IndivisibleWidth {
                width: 10,
                count: 3
            })
        ));
    }
}
