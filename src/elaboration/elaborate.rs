//! Elaborates the body of a definition into a circuit, at given parameter values.
//!
//! A statement may read nets that later statements assign. Their widths are then inferred by iterating over the remaining
//! statements to a fixed point, and they are declared in advance as undriven wires.

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::catalog::BlockCatalog;
use super::definition::Definition;
use super::error::{ElaborateError, ElaborateErrorKind};
use super::primitive::evaluate_width;
use super::register::extract_bit;
use super::resolved_call::ResolvedCall;
use super::syntax::{AssignTarget, BlockCall, BodyStatement, Reshape, WireExpr};
use super::width_rules::SliceBounds;
use crate::base::{Name, find_nearest_name};
use crate::expression::{LoopHeader, Scope};
use crate::ir::{
    Bit, BlockType, Circuit, CircuitBuilder, CircuitError, Direction, MAX_GATES, MAX_WIDTH, Net,
    Pin, Signal,
};

/// In the size check, this many input bits of a block count as at least one gate, because connections take memory too.
const INPUT_BITS_PER_GATE: u64 = 4;

/// Elaborates `definition` with all its parameters bound in `scope`. `depth` is the number of enclosing composite blocks.
pub(super) fn elaborate_body(
    catalog: &BlockCatalog,
    definition: &Definition,
    mut scope: Scope,
    depth: usize,
) -> Result<Circuit, ElaborateError> {
    let create_error = |statement, cause| ElaborateError::new(definition, statement, cause);
    let statements = definition
        .select_body(&scope)
        .map_err(|cause| create_error(None, cause))?;
    let mut elaborator = BodyElaborator {
        catalog,
        builder: CircuitBuilder::new(definition.name.clone()),
        nets: FxHashMap::default(),
        is_inferring_widths: false,
        instance_prefix: None,
        depth,
    };
    elaborator
        .declare_ports(definition, &scope)
        .map_err(|cause| create_error(None, cause))?;

    let mut assignments = Vec::new();
    for (index, statement) in statements.iter().enumerate() {
        match statement {
            BodyStatement::Let(name, value) => scope
                .bind_expression(name, value)
                .map_err(|error| create_error(Some(statement), error.into()))?,
            BodyStatement::Assign(targets, wire) => assignments.push(IndexedAssignment {
                index,
                targets,
                wire,
            }),
        }
    }

    for (position, assignment) in assignments.iter().enumerate() {
        if elaborator.find_undeclared_net(assignment.wire).is_some() {
            elaborator
                .forward_declare_nets(&assignments[position..], &mut scope)
                .map_err(|(index, cause)| create_error(Some(&statements[index]), cause))?;
        }
        elaborator
            .elaborate_assignment(assignment, &mut scope)
            .map_err(|cause| create_error(Some(&statements[assignment.index]), cause))?;
    }

    elaborator.builder.build_circuit().map_err(|error| {
        let statement = error.get_line().map(|line| &statements[line as usize - 1]);
        create_error(statement, strip_line_numbers(error).into())
    })
}

/// Removes the line numbers from `error`. They count the statements of a body, not the lines of its file.
fn strip_line_numbers(error: CircuitError) -> CircuitError {
    match error {
        CircuitError::MultipleDrivers { net, .. } => {
            CircuitError::MultipleDrivers { net, lines: [0; 2] }
        }
        CircuitError::Loop { nets, .. } => CircuitError::Loop {
            nets,
            lines: Vec::new(),
        },
        other => other,
    }
}

struct IndexedAssignment<'a> {
    /// The index of the statement in the body.
    index: usize,
    targets: &'a [AssignTarget],
    wire: &'a WireExpr,
}

/// The index of a statement in the body, and the error in it.
type StatementError = (usize, ElaborateErrorKind);

struct BodyElaborator<'a> {
    catalog: &'a BlockCatalog,
    builder: CircuitBuilder,
    nets: FxHashMap<&'a str, Signal>,
    /// During width inference no blocks are added, and their outputs are placeholder bits.
    is_inferring_widths: bool,
    /// The first target of the current assignment. It prefixes the instance names of blocks with boundary elements.
    instance_prefix: Option<&'a Name>,
    depth: usize,
}

impl<'a> BodyElaborator<'a> {
    fn declare_ports(
        &mut self,
        definition: &'a Definition,
        scope: &Scope,
    ) -> Result<(), ElaborateErrorKind> {
        let ports = definition.inputs.iter().chain(&definition.outputs);
        for (index, port) in ports.enumerate() {
            let width = evaluate_width(&port.width, scope)?;
            let direction = if index < definition.inputs.len() {
                Direction::Input
            } else {
                Direction::Output
            };
            let bits = self.builder.create_wires(width);
            let mut net = Net::new(port.name.clone(), &bits);
            net.range = definition.ranges.get(&port.name).copied().or(net.range);
            self.builder.add_port(direction, net)?;
            self.builder.check_size()?;
            if self.nets.insert(&port.name, bits).is_some() {
                return Err(ElaborateErrorKind::DuplicateName(port.name.clone()));
            }
        }

        for (port, range) in &definition.ranges {
            let width = range.width();
            if self.nets.get(port.as_str()).map(Signal::len) != Some(width) {
                return Err(ElaborateErrorKind::InvalidRange {
                    port: port.clone(),
                    width,
                });
            }
        }
        if let Some(name) = &definition.clock {
            let is_input = definition.inputs.iter().any(|port| port.name == *name);
            match self.nets.get(name.as_str()).map(Signal::as_slice) {
                Some(&[clock]) if is_input => self.builder.set_clock(clock),
                _ => return Err(ElaborateErrorKind::InvalidClock(name.clone())),
            }
        }
        Ok(())
    }

    /// Returns the first net that `wire` reads and that is not declared yet.
    fn find_undeclared_net(&self, wire: &'a WireExpr) -> Option<&'a Name> {
        let mut undeclared = None;
        wire.visit_preorder(&mut |wire| {
            if let WireExpr::Net(net) | WireExpr::Slice { net, .. } = wire
                && undeclared.is_none()
                && !self.nets.contains_key(net.as_str())
            {
                undeclared = Some(net);
            }
        });
        undeclared
    }

    /// Infers the widths of the targets of `assignments` and declares them as wires, so that they can be read before they
    /// are assigned.
    fn forward_declare_nets(
        &mut self,
        assignments: &[IndexedAssignment<'a>],
        scope: &mut Scope,
    ) -> Result<(), StatementError> {
        self.is_inferring_widths = true;
        let mut pending = assignments.iter().collect_vec();
        loop {
            let previous_net_count = self.nets.len();
            let mut unresolved = Vec::new();
            for assignment in pending {
                let is_resolved = self
                    .try_declare_targets(assignment, scope)
                    .map_err(|cause| (assignment.index, cause))?;
                if !is_resolved {
                    unresolved.push(assignment);
                }
            }
            // Alternate the direction of the sweeps, because widths propagate to earlier statements as well as later ones.
            unresolved.reverse();
            pending = unresolved;
            if self.nets.len() == previous_net_count || pending.is_empty() {
                break;
            }
        }
        self.is_inferring_widths = false;

        self.check_nets_declared(assignments)
    }

    /// Returns an error if `assignments` read an undeclared net. A net that is never assigned is reported in preference
    /// to one whose width could not be inferred.
    fn check_nets_declared(
        &self,
        assignments: &[IndexedAssignment<'a>],
    ) -> Result<(), StatementError> {
        let undeclared_reads = assignments
            .iter()
            .filter_map(|assignment| {
                Some((assignment.index, self.find_undeclared_net(assignment.wire)?))
            })
            .collect_vec();
        let Some(&(first_index, first_name)) = undeclared_reads.first() else {
            return Ok(());
        };

        let target_names = assignments
            .iter()
            .flat_map(|assignment| assignment.targets)
            .filter_map(|target| match target {
                AssignTarget::Net(name, _) => Some(name.as_str()),
                AssignTarget::Unused => None,
            });
        let defined_names: FxHashSet<&str> =
            target_names.chain(self.nets.keys().copied()).collect();
        let undefined_read = undeclared_reads
            .iter()
            .find(|(_, name)| !defined_names.contains(name.as_str()));
        if let Some(&(index, name)) = undefined_read {
            let suggestion = find_nearest_name(name, defined_names).map(Name::new);
            return Err((
                index,
                ElaborateErrorKind::NoSuchNet {
                    name: name.clone(),
                    suggestion,
                },
            ));
        }
        Err((
            first_index,
            ElaborateErrorKind::UninferredWidth(first_name.clone()),
        ))
    }

    /// Declares the targets of `assignment` whose widths are stated or can be inferred. Returns whether the widths of its
    /// right side are known.
    fn try_declare_targets(
        &mut self,
        assignment: &IndexedAssignment<'a>,
        scope: &mut Scope,
    ) -> Result<bool, ElaborateErrorKind> {
        let values = self.evaluate_assignment(assignment, scope)?;
        for (position, target) in assignment.targets.iter().enumerate() {
            let AssignTarget::Net(name, width_expr) = target else {
                continue;
            };
            let stated_width = width_expr
                .as_ref()
                .map(|expr| evaluate_width(expr, scope))
                .transpose()?;
            let inferred_width = values.as_ref().map(|values| values[position].len());
            if let Some(width) = stated_width.or(inferred_width)
                && !self.nets.contains_key(name.as_str())
            {
                let wires = self.builder.create_wires(width);
                self.declare_net(name, wires);
            }
        }
        self.builder.check_size()?;
        Ok(values.is_some())
    }

    fn declare_net(&mut self, name: &'a Name, bits: Signal) {
        self.builder.add_label(Net::new(name.clone(), &bits));
        self.nets.insert(name, bits);
    }

    fn elaborate_assignment(
        &mut self,
        assignment: &IndexedAssignment<'a>,
        scope: &mut Scope,
    ) -> Result<(), ElaborateErrorKind> {
        self.builder.set_line(assignment.index as u32 + 1);
        self.instance_prefix = match assignment.targets.first() {
            Some(AssignTarget::Net(name, _)) => Some(name),
            _ => None,
        };

        let values = self
            .evaluate_assignment(assignment, scope)?
            .expect("every net that the assignment reads is declared");
        for (target, value) in assignment.targets.iter().zip(values) {
            let AssignTarget::Net(name, width_expr) = target else {
                continue;
            };
            let declared_wires = self.nets.get(name.as_str());
            let stated_width = width_expr
                .as_ref()
                .map(|expr| evaluate_width(expr, scope))
                .transpose()?;
            for width in [stated_width, declared_wires.map(Signal::len)]
                .into_iter()
                .flatten()
            {
                if width != value.len() {
                    return Err(ElaborateErrorKind::NetWidth {
                        net: name.clone(),
                        width,
                        given: value.len(),
                    });
                }
            }
            match declared_wires {
                Some(wires) => self
                    .builder
                    .connect_bits(wires, &value)
                    .map_err(strip_line_numbers)?,
                None => self.declare_net(name, value),
            }
        }
        Ok(())
    }

    /// Returns the bits for each target of `assignment`, or `None` if their widths are not known yet.
    fn evaluate_assignment(
        &mut self,
        assignment: &IndexedAssignment,
        scope: &mut Scope,
    ) -> Result<Option<Vec<Signal>>, ElaborateErrorKind> {
        let values = match assignment.wire {
            WireExpr::Call(call) => self.elaborate_call(call, scope)?,
            wire => self.evaluate_wire(wire, scope)?.map(|bits| vec![bits]),
        };
        if let Some(values) = &values
            && values.len() != assignment.targets.len()
        {
            return Err(ElaborateErrorKind::OutputCount {
                outputs: values.len(),
                targets: assignment.targets.len(),
            });
        }
        Ok(values)
    }

    /// Returns the bits of `wire`, or `None` if its width is not known yet.
    fn evaluate_wire(
        &mut self,
        wire: &WireExpr,
        scope: &mut Scope,
    ) -> Result<Option<Signal>, ElaborateErrorKind> {
        let mut bits = Signal::new();
        let is_width_known = self.append_bits(wire, scope, &mut bits)?;
        Ok(is_width_known.then_some(bits))
    }

    /// Appends the bits of `wire` to `bits`, least significant first. Returns whether the width of `wire` is known.
    fn append_bits(
        &mut self,
        wire: &WireExpr,
        scope: &mut Scope,
        bits: &mut Signal,
    ) -> Result<bool, ElaborateErrorKind> {
        let mut is_width_known = true;
        match wire {
            WireExpr::Unconnected => return Err(ElaborateErrorKind::UnconnectedInput),
            WireExpr::Constant(value) => bits.push(Bit::from_bool(*value)),
            WireExpr::Number { value, width } => {
                let value = value.evaluate_int(scope)?;
                let width = evaluate_width(width, scope)?;
                bits.extend(
                    (0..width).map(|position| Bit::from_bool(extract_bit(value, position))),
                );
            }
            WireExpr::Net(name) => match self.nets.get(name.as_str()) {
                Some(net_bits) => bits.extend_from_slice(net_bits),
                None => is_width_known = false,
            },
            WireExpr::Slice { net, high, low } => {
                let bounds = SliceBounds::from_exprs(high, low.as_ref(), scope)?;
                match self.nets.get(net.as_str()) {
                    Some(net_bits) => {
                        let range = bounds.resolve_range(net, net_bits.len())?;
                        bits.extend_from_slice(&net_bits[range]);
                    }
                    // The bounds give the width of a slice even before its net is declared.
                    None => {
                        let width = bounds.compute_width().clamp(0, MAX_WIDTH as i64);
                        bits.extend((0..width).map(|_| Bit::ZERO));
                    }
                }
            }
            WireExpr::Concat(parts) => {
                for part in parts.iter().rev() {
                    is_width_known &= self.append_bits(part, scope, bits)?;
                }
            }
            WireExpr::Comprehension(item, loops) => {
                is_width_known = self.append_loop_bits(item, loops, scope, bits)?;
            }
            WireExpr::Reverse(operand) => {
                let start = bits.len();
                is_width_known = self.append_bits(operand, scope, bits)?;
                bits[start..].reverse();
            }
            WireExpr::Reshape(reshape, operand, size) => {
                let operand_bits = self.evaluate_wire(operand, scope)?;
                let size = evaluate_width(size, scope)?;
                is_width_known = operand_bits.is_some() || reshape.has_explicit_width();
                append_reshaped_bits(*reshape, &operand_bits.unwrap_or_default(), size, bits);
            }
            WireExpr::Call(call) => match self.elaborate_call(call, scope)?.as_deref() {
                Some([output]) => bits.extend_from_slice(output),
                Some(outputs) => {
                    return Err(ElaborateErrorKind::OutputCount {
                        outputs: outputs.len(),
                        targets: 1,
                    });
                }
                None => is_width_known = false,
            },
        }

        if bits.len() > MAX_WIDTH {
            return Err(ElaborateErrorKind::InvalidWidth(
                wire.to_string(),
                bits.len() as i64,
            ));
        }
        Ok(is_width_known)
    }

    /// Appends the bits of `item` for each iteration of the nested `loops`. Returns whether all its widths are known.
    fn append_loop_bits(
        &mut self,
        item: &WireExpr,
        loops: &[LoopHeader],
        scope: &mut Scope,
        bits: &mut Signal,
    ) -> Result<bool, ElaborateErrorKind> {
        let Some((outer_loop, inner_loops)) = loops.split_first() else {
            return self.append_bits(item, scope, bits);
        };
        let mut is_width_known = true;
        scope.for_each(outer_loop, |scope| -> Result<(), ElaborateErrorKind> {
            is_width_known &= self.append_loop_bits(item, inner_loops, scope, bits)?;
            Ok(())
        })?;
        Ok(is_width_known)
    }

    /// Returns the bits on each output pin of `call`, or `None` if its parameters cannot be inferred yet.
    fn elaborate_call(
        &mut self,
        call: &BlockCall,
        scope: &mut Scope,
    ) -> Result<Option<Vec<Signal>>, ElaborateErrorKind> {
        let arguments: Vec<Option<Signal>> = call
            .inputs
            .iter()
            .map(|argument| self.evaluate_wire(&argument.wire, scope))
            .try_collect()?;
        let argument_widths = arguments.iter().map(|bits| bits.as_ref().map(Signal::len));
        let resolved = ResolvedCall::from_call(call, argument_widths, scope, self.catalog)?;
        if resolved.instance_count == 0 {
            return Ok(Some(vec![Signal::new(); resolved.definition.outputs.len()]));
        }
        if !resolved.is_resolved() {
            return Ok(None);
        }

        let mut block_type = self.catalog.instantiate_block_type(
            &call.block,
            &resolved.parameters,
            &resolved.input_widths,
            self.depth,
        )?;
        if resolved.is_dont_touch {
            block_type = block_type.to_dont_touch();
        }
        self.add_instances(call, &block_type, resolved.instance_count, &arguments)
            .map(Some)
    }

    /// Adds `instance_count` blocks of `block_type`. Returns, for each output pin, the concatenated bits of all instances.
    fn add_instances(
        &mut self,
        call: &BlockCall,
        block_type: &BlockType,
        instance_count: usize,
        arguments: &[Option<Signal>],
    ) -> Result<Vec<Signal>, ElaborateErrorKind> {
        let gates_per_instance = block_type
            .estimate_gate_count()
            .max(block_type.input_bit_count() as u64 / INPUT_BITS_PER_GATE);
        if gates_per_instance.saturating_mul(instance_count as u64) > MAX_GATES {
            return Err(CircuitError::TooLarge.into());
        }
        let output_pins = block_type.get_output_pins();
        if self.is_inferring_widths || block_type.output_bit_count() == 0 {
            let placeholders = output_pins
                .iter()
                .map(|pin| Signal::from_elem(Bit::ZERO, pin.width * instance_count));
            return Ok(placeholders.collect());
        }

        let needs_name = block_type.has_boundary() && !matches!(block_type, BlockType::Register(_));
        let base_name = match self.instance_prefix {
            Some(prefix) if needs_name => {
                Some(format_compact!("{prefix}_{}", call.block.to_lowercase()))
            }
            _ => None,
        };

        // A call has no argument for the clock pin of a `Delay`, or of a block that contains one.
        let clock_position = block_type
            .find_clock_position()
            .filter(|_| block_type.get_input_pins().len() > call.inputs.len());

        let mut outputs = vec![Signal::new(); output_pins.len()];
        let mut instance_inputs = Vec::new();
        for instance in 0..instance_count {
            instance_inputs.clear();
            for (argument, bits) in call.inputs.iter().zip(arguments.iter().flatten()) {
                if argument.is_per_instance {
                    let width = bits.len() / instance_count;
                    instance_inputs.extend_from_slice(&bits[instance * width..][..width]);
                } else {
                    instance_inputs.extend_from_slice(bits);
                }
            }
            if let Some(position) = clock_position {
                instance_inputs.insert(position, self.builder.get_or_supply_clock());
            }

            let instance_outputs = self.builder.add_block(block_type, &instance_inputs);
            for (output, pin_bits) in outputs
                .iter_mut()
                .zip(Pin::split_values(&output_pins, &instance_outputs))
            {
                output.extend_from_slice(pin_bits);
            }
            if let Some(base_name) = &base_name {
                let name = if call.count.is_some() {
                    format_compact!("{base_name}_{instance}")
                } else {
                    base_name.clone()
                };
                self.builder.name_last_block(name);
            }
        }
        self.builder.check_size()?;
        Ok(outputs)
    }
}

/// Appends `operand` to `bits`, repeated `size` times or resized to `size` bits.
fn append_reshaped_bits(reshape: Reshape, operand: &[Bit], size: usize, bits: &mut Signal) {
    let fill_bit = match reshape {
        Reshape::Repeat => {
            // One bit beyond the limit is enough for the caller to report an invalid width.
            let width = (size * operand.len()).min(MAX_WIDTH + 1);
            bits.extend(operand.iter().cycle().take(width).copied());
            return;
        }
        Reshape::Extend => Bit::ZERO,
        Reshape::SignExtend => operand.last().copied().unwrap_or(Bit::ZERO),
    };
    bits.extend(
        operand
            .iter()
            .copied()
            .chain(std::iter::repeat(fill_bit))
            .take(size),
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::Simulator;

    fn parse_test_definition(body: &[&str]) -> Definition {
        let header =
            r#"name: "T", parameters: ["w = 4"], inputs: ["a: w", "s"], outputs: ["y: w"]"#;
        ron::from_str(&format!("({header}, body: {body:?})")).unwrap()
    }

    fn elaborate_test_body(body: &[&str]) -> Result<Circuit, ElaborateError> {
        BlockCatalog::from_primitives()
            .with_blocks([parse_test_definition(body)])
            .elaborate_definition(&parse_test_definition(body), &[])
    }

    #[test]
    fn elaborate_infers_widths_through_feedback() {
        let circuit = elaborate_test_body(&[
            "total = Delay(Mux(total, Add(total, a), s), initial = 2)",
            "y = total",
        ])
        .unwrap();
        let mut simulator = Simulator::new(&circuit);
        simulator.set_inputs(
            circuit
                .iter_input_bits()
                .zip([false, true, true, false, false, true]),
        );
        simulator.step_cycle();
        simulator.step_cycle();
        assert_eq!(
            circuit
                .iter_output_bits()
                .map(|bit| simulator.get_value(bit))
                .collect_vec(),
            [false, false, false, true]
        );
    }

    #[test]
    fn elaborate_accepts_width_declared_after_use() {
        let circuit = elaborate_test_body(&[
            "next = Not(state)",
            "y = Xor(next, Not(next))",
            "state: w = Delay(next)",
        ]);
        assert_eq!(circuit.unwrap().block_count(), 4);
    }

    #[test]
    fn elaborate_accepts_array_reading_own_output() {
        let circuit = elaborate_test_body(&["y = Xor[w](each a, each {y[w - 2:0], s})"]).unwrap();
        assert_eq!(
            circuit
                .bit_blast()
                .aig
                .evaluate_pattern(&[true, false, true, false, false]),
            [true, true, false, false]
        );
    }

    #[test]
    fn elaborate_reports_statement_and_cause() {
        for (statement, cause) in [
            (
                "y = And(a, s)",
                "input `b` of And is 4 bits wide, but gets 1",
            ),
            (
                "y = Nott(a)",
                "there is no block type `Nott`; did you mean `Not`?",
            ),
            ("y = Not(b)", "there is no net `b`"),
            ("y = a[w:1]", "[4:1] is outside `a`, which is 4 bits wide"),
            ("y = s", "`y` is 4 bits wide, but gets 1"),
            (
                "y = T(a, s)",
                "T recurses without end, or more than 128 deep",
            ),
            ("y = Not(y)", "combinational loop through `y[0]`"),
            (
                "y = extend(a, 1 << 40)",
                "`1 << 40` is 1099511627776, but a width or a count lies between 0 and 4194304",
            ),
        ] {
            assert_eq!(
                elaborate_test_body(&[statement]).unwrap_err().to_string(),
                format!("in T, \"{statement}\": {cause}")
            );
        }
    }
}
