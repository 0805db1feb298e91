//! Estimates the gate count of a definition from widths alone, to reject an oversized design before its bits are allocated.
//!
//! The estimate is a lower bound: anything that is expensive to analyze, or that has an error, counts as zero gates.
//! It makes a single forward sweep, and allocates no bits, so it cannot use the fixed-point iteration of elaboration.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::catalog::BlockCatalog;
use super::definition::Definition;
use super::error::ElaborateError;
use super::primitive::evaluate_width;
use super::resolved_call::ResolvedCall;
use super::syntax::{AssignTarget, BlockCall, BodyStatement, WireExpr};
use super::width_rules::SliceBounds;
use crate::base::Name;
use crate::expression::{Scope, Value};
use crate::ir::{CircuitError, MAX_GATES};

/// The smallest parameter value that triggers an estimate. Below it, elaboration reaches its own size limit quickly.
const LARGE_PARAMETER_THRESHOLD: i64 = 1000;
/// The maximum number of bodies that one estimate visits. Unlike a depth limit, it also bounds a branching recursion.
const MAX_BODIES: usize = 100;

/// Whether any of `parameters` is an integer that is large enough to warrant a size estimate before elaboration.
pub fn has_large_value(parameters: &[(Name, Value)]) -> bool {
    parameters
        .iter()
        .any(|(_, value)| matches!(value, Value::Int(LARGE_PARAMETER_THRESHOLD..)))
}

/// Returns an error at the first statement of `definition` at which the estimated gate count exceeds [`MAX_GATES`].
pub(crate) fn check_size(
    catalog: &BlockCatalog,
    definition: &Definition,
    scope: &Scope,
) -> Result<(), ElaborateError> {
    if !has_large_value(scope.bindings()) {
        return Ok(());
    }
    let cumulative_counts =
        SizeEstimator::new(catalog).count_gates_by_statement(definition, scope.clone());
    for (statement, gate_count) in cumulative_counts.unwrap_or_default() {
        if gate_count > MAX_GATES {
            return Err(ElaborateError::new(
                definition,
                Some(statement),
                CircuitError::TooLarge.into(),
            ));
        }
    }
    Ok(())
}

impl BlockCatalog {
    /// Returns a lower bound on the [`crate::ir::Circuit::gate_estimate`] of `definition` when elaborated with `settings`.
    pub fn estimate_min_size(
        &self,
        definition: &Definition,
        settings: &[(Name, Value)],
    ) -> Option<u64> {
        let scope = definition.resolve_parameters(settings).ok()?;
        SizeEstimator::new(self).count_gates(definition, scope)
    }
}

struct SizeEstimator<'a> {
    catalog: &'a BlockCatalog,
    /// The number of bodies visited so far.
    body_count: usize,
}

/// The state of the estimate within one body.
struct BodyEstimate {
    scope: Scope,
    net_widths: FxHashMap<Name, usize>,
    gate_count: u64,
}

impl<'a> SizeEstimator<'a> {
    fn new(catalog: &'a BlockCatalog) -> Self {
        Self {
            catalog,
            body_count: 0,
        }
    }

    fn count_gates(&mut self, definition: &Definition, scope: Scope) -> Option<u64> {
        let (_, gate_count) = self.count_gates_by_statement(definition, scope)?.pop()?;
        Some(gate_count)
    }

    /// Returns each assignment of `definition`, with the cumulative gate count up to and including it.
    fn count_gates_by_statement<'d>(
        &mut self,
        definition: &'d Definition,
        mut scope: Scope,
    ) -> Option<Vec<(&'d BodyStatement, u64)>> {
        self.body_count += 1;
        if self.body_count > MAX_BODIES {
            return None;
        }
        let statements = definition.select_body(&scope).ok()?;

        let mut net_widths = FxHashMap::default();
        for port in definition.inputs.iter().chain(&definition.outputs) {
            net_widths.insert(port.name.clone(), evaluate_width(&port.width, &scope).ok()?);
        }
        for statement in statements {
            if let BodyStatement::Let(name, value) = statement {
                scope.bind_expression(name, value).ok()?;
            }
        }

        let mut body = BodyEstimate {
            scope,
            net_widths,
            gate_count: 0,
        };
        let mut cumulative_counts = Vec::new();
        for statement in statements {
            let BodyStatement::Assign(targets, wire) = statement else {
                continue;
            };
            let widths = match wire {
                WireExpr::Call(call) => self.estimate_call(call, &mut body).unwrap_or_default(),
                _ => Vec::from_iter(self.estimate_width(wire, &mut body)),
            };
            for (target, width) in targets.iter().zip(widths) {
                if let AssignTarget::Net(name, _) = target {
                    body.net_widths.insert(name.clone(), width);
                }
            }
            cumulative_counts.push((statement, body.gate_count));
        }
        Some(cumulative_counts)
    }

    /// Returns the width of `wire` if it is cheap to compute, and adds the gates of the calls in it to `body`.
    fn estimate_width(&mut self, wire: &WireExpr, body: &mut BodyEstimate) -> Option<usize> {
        match wire {
            WireExpr::Unconnected | WireExpr::Comprehension(..) => None,
            WireExpr::Constant(_) | WireExpr::Slice { low: None, .. } => Some(1),
            WireExpr::Number { width, .. } => evaluate_width(width, &body.scope).ok(),
            WireExpr::Net(name) => body.net_widths.get(name).copied(),
            WireExpr::Slice { high, low, .. } => {
                let bounds = SliceBounds::from_exprs(high, low.as_ref(), &body.scope).ok()?;
                bounds.compute_width().try_into().ok()
            }
            WireExpr::Concat(parts) => {
                let mut width: usize = 0;
                for part in parts {
                    width = width.checked_add(self.estimate_width(part, body)?)?;
                }
                Some(width)
            }
            WireExpr::Reverse(operand) => self.estimate_width(operand, body),
            WireExpr::Reshape(reshape, operand, size) => {
                let operand_width = self.estimate_width(operand, body);
                let size = evaluate_width(size, &body.scope).ok()?;
                reshape.infer_width(operand_width, size)
            }
            WireExpr::Call(call) => self
                .estimate_call(call, body)?
                .into_iter()
                .exactly_one()
                .ok(),
        }
    }

    /// Adds the gates of all instances of `call` to `body`, and returns the widths of its outputs.
    fn estimate_call(&mut self, call: &BlockCall, body: &mut BodyEstimate) -> Option<Vec<usize>> {
        let argument_widths = call
            .inputs
            .iter()
            .map(|argument| self.estimate_width(&argument.wire, body))
            .collect_vec();
        let resolved =
            ResolvedCall::from_call(call, argument_widths.into_iter(), &body.scope, self.catalog)
                .ok()?;
        if !resolved.is_resolved() {
            return None;
        }
        let scope = resolved.resolve_block_scope().ok()?;
        let output_widths = resolved.compute_output_widths(&scope).ok()?;

        let output_bit_count = output_widths.iter().sum::<usize>() as u64;
        let gates_per_instance = if output_bit_count == 0 {
            0
        } else if resolved.definition.has_body() {
            self.count_gates(resolved.definition, scope).unwrap_or(0)
        } else {
            let block_type = self
                .catalog
                .instantiate_block_type(
                    &call.block,
                    &resolved.parameters,
                    &resolved.input_widths,
                    0,
                )
                .ok()?;
            block_type.estimate_gate_count()
        };
        let gate_count = gates_per_instance
            .saturating_mul(resolved.instance_count as u64)
            .max(output_bit_count);
        body.gate_count = body.gate_count.saturating_add(gate_count);
        Some(output_widths)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimate_matches_size_with_arrays_and_recursion() {
        let text = r#"(name: "T", parameters: ["w = 24"], inputs: ["a: w", "b: w"], outputs: ["y: w"],
            cases: [(when: "w <= 3", body: ["y = Xor(a, b)"])],
            body: ["let h = w / 2", "s = Add(reverse(a), {b[w - 2:0], 0})", "y = T[2](each s, each repeat(Not(a[h - 1:0]), 2))"])"#;
        let definition: Definition = ron::from_str(text).unwrap();
        let catalog = BlockCatalog::from_primitives().with_blocks([definition.clone()]);
        let circuit = catalog.elaborate_definition(&definition, &[]).unwrap();
        assert_eq!(
            catalog.estimate_min_size(&definition, &[]),
            Some(circuit.gate_estimate())
        );
    }
}
