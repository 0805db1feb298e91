//! Decompiles a circuit into a definition at fixed widths: the inverse of elaboration.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::block_arrays::{collect_array_input, find_block_arrays};
use super::catalog::BlockCatalog;
use super::clock::{ClockAnalysis, ClockOmission};
use super::definition::{Definition, Design, PortDecl};
use super::net_table::{
    NetTable, RangeSpelling, find_custom_range, iter_numbered_names, split_port,
};
use super::syntax::{AssignTarget, BlockCall, BodyStatement, CallArgument, WireExpr};
use crate::aig::truth_table::{Cube, compute_isop};
use crate::base::Name;
use crate::expression::Expr;
use crate::ir::{
    Bit, BlackBoxKind, BlockId, BlockType, Circuit, Gate, Net, Pin, RegisterForm, SopTable,
    StorageKind,
};

/// The maximum statement count of a body whose expressions are nested. Longer bodies are more readable with one block per
/// statement.
const MAX_NESTED_STATEMENTS: usize = 12;

/// Selects how regularly wired blocks of one type are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repetition {
    /// As one call with an instance count.
    #[default]
    Folded,
    /// As one statement per block, in the circuit's order.
    Unfolded,
}

/// A design that represents a circuit for display.
#[derive(Clone, Debug)]
pub struct DecompiledDesign {
    pub design: Design,
    /// Whether `design` is equivalent to the circuit. A block type that a design cannot express gets an empty body.
    pub is_exact: bool,
    /// The nets of the top definition, with the corresponding bits of the circuit.
    pub nets: Vec<Net>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a design file cannot express {0}")]
pub struct DecompileError(String);

/// Returns a design that elaborates to `circuit`. It defines the block types that are missing from `catalog`.
pub fn decompile_circuit(
    circuit: &Circuit,
    catalog: &BlockCatalog,
) -> Result<Design, DecompileError> {
    let mut decompiler = Decompiler::new(catalog, Repetition::Unfolded, ClockOmission::Lossless);
    let (top, _) = decompiler.build_top_definition(circuit, RangeSpelling::Whole);
    match decompiler.error {
        Some(error) => Err(error),
        None => Ok(Design::new(
            top,
            decompiler.definitions.into_values().collect(),
        )),
    }
}

/// Like [`decompile_circuit`], but can fold block arrays, and returns an inexact design instead of an error.
pub fn decompile_for_display(
    circuit: &Circuit,
    catalog: &BlockCatalog,
    repetition: Repetition,
) -> DecompiledDesign {
    let mut decompiler = Decompiler::new(catalog, repetition, ClockOmission::WhereverPossible);
    let (top, net_table) = decompiler.build_top_definition(circuit, RangeSpelling::Split);
    DecompiledDesign {
        design: Design::new(top, decompiler.definitions.into_values().collect()),
        is_exact: decompiler.error.is_none(),
        nets: net_table.list_nets(circuit),
    }
}

/// Like [`decompile_circuit`], but inlines each net that is read once into its reader, if the top body is short.
pub fn decompile_nested(
    circuit: &Circuit,
    catalog: &BlockCatalog,
) -> Result<Design, DecompileError> {
    let mut design = decompile_circuit(circuit, catalog)?;
    if design.top.body.len() <= MAX_NESTED_STATEMENTS {
        for index in (0..design.top.body.len()).rev() {
            inline_if_read_once(&mut design.top, index);
        }
    }
    Ok(design)
}

/// Removes statement `index` of `definition` and substitutes its right side, if it assigns a single internal net whose only
/// use is one read of the whole net by a later statement.
fn inline_if_read_once(definition: &mut Definition, index: usize) {
    let BodyStatement::Assign(targets, value) = definition.body[index].clone() else {
        return;
    };
    let [AssignTarget::Net(name, _)] = targets.as_slice() else {
        return;
    };
    // A register that may close a feedback loop keeps its statement, because the target states the width.
    if reads_assigned_net(&value, &definition.body[index..]) {
        return;
    }

    let mut inlinable_read_count = 0;
    let mut has_other_use = definition.outputs.iter().any(|port| port.name == *name);
    for (reader_index, statement) in definition.body.iter().enumerate() {
        let BodyStatement::Assign(_, wire) = statement else {
            continue;
        };
        wire.visit_preorder(&mut |wire| match wire {
            WireExpr::Net(net) if net == name && reader_index > index => inlinable_read_count += 1,
            WireExpr::Net(net) | WireExpr::Slice { net, .. } if net == name => has_other_use = true,
            _ => {}
        });
    }
    if inlinable_read_count != 1 || has_other_use {
        return;
    }

    definition.body.remove(index);
    for statement in &mut definition.body {
        let BodyStatement::Assign(_, wire) = statement else {
            continue;
        };
        wire.visit_preorder_mut(&mut |wire| {
            if matches!(wire, WireExpr::Net(net) if net == name) {
                *wire = value.clone();
            }
        });
    }
}

/// Whether `wire` reads a net that one of `statements` assigns.
fn reads_assigned_net(wire: &WireExpr, statements: &[BodyStatement]) -> bool {
    let is_assigned = |net: &Name| {
        statements.iter().any(|statement| match statement {
            BodyStatement::Assign(targets, _) => targets
                .iter()
                .any(|target| matches!(target, AssignTarget::Net(name, _) if name == net)),
            BodyStatement::Let(..) => false,
        })
    };
    let mut reads_assigned = false;
    wire.visit_preorder(&mut |wire| {
        if let WireExpr::Net(net) | WireExpr::Slice { net, .. } = wire {
            reads_assigned |= is_assigned(net);
        }
    });
    reads_assigned
}

/// How a definition refers to the main clock of its circuit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ClockSpelling {
    /// It has no port for the clock, which the enclosing sheet supplies.
    Supplied,
    /// Its `clock` field names the port.
    Named,
    /// The clock is an ordinary input, and every call connects its clock pin.
    Wired,
}

struct Decompiler<'a> {
    catalog: &'a BlockCatalog,
    repetition: Repetition,
    /// The definitions of the block types that are missing from `catalog`.
    definitions: IndexMap<(BlockType, ClockSpelling), Definition>,
    clock_analysis: ClockAnalysis,
    /// The error for the last block type that could not be expressed.
    error: Option<DecompileError>,
}

impl<'a> Decompiler<'a> {
    fn new(catalog: &'a BlockCatalog, repetition: Repetition, omission: ClockOmission) -> Self {
        Self {
            catalog,
            repetition,
            definitions: IndexMap::new(),
            clock_analysis: ClockAnalysis::new(omission),
            error: None,
        }
    }

    fn build_top_definition(
        &mut self,
        circuit: &Circuit,
        range_spelling: RangeSpelling,
    ) -> (Definition, NetTable) {
        let is_clock_port = |net: &Net| net.width() == 1 && circuit.clock() == Some(net.bits[0]);
        let spelling = if self.clock_analysis.is_port_omitted(circuit) {
            ClockSpelling::Supplied
        } else if circuit.iter_inputs().any(is_clock_port) {
            ClockSpelling::Named
        } else {
            ClockSpelling::Wired
        };
        let (mut definition, net_table) = self.build_definition(circuit, spelling, range_spelling);
        definition.name = circuit.name().clone();
        (definition, net_table)
    }

    /// Builds an unnamed definition of `circuit`.
    fn build_definition(
        &mut self,
        circuit: &Circuit,
        spelling: ClockSpelling,
        range_spelling: RangeSpelling,
    ) -> (Definition, NetTable) {
        let sheet_clock = circuit.clock().filter(|_| spelling != ClockSpelling::Wired);
        let mut net_table = NetTable::new(circuit);
        let mut inputs = Vec::new();
        let mut clock = None;
        let mut ranges = BTreeMap::new();
        let mut record_range = |port_name: &Name, net: &Net| {
            if let Some(range) = find_custom_range(net)
                && range_spelling == RangeSpelling::Whole
            {
                ranges.insert(port_name.clone(), range);
            }
        };
        for net in circuit.iter_inputs() {
            let is_clock = sheet_clock.is_some_and(|clock| net.bits[..] == [clock]);
            if is_clock && spelling == ClockSpelling::Supplied {
                continue;
            }
            let ports = net_table.declare_input(net, range_spelling);
            if is_clock {
                clock = Some(ports[0].name.clone());
            }
            if let [port] = &ports[..] {
                record_range(&port.name, net);
            }
            inputs.extend(ports);
        }
        let mut output_ports: Vec<(Name, &[Bit])> = Vec::new();
        for net in circuit.iter_outputs() {
            for (preferred_name, bits) in split_port(net, range_spelling) {
                let port_name = net_table.allocate_name(&preferred_name);
                record_range(&port_name, net);
                output_ports.push((port_name, bits));
            }
        }

        // Transistors are never folded, because a transistor schematic is read from the position of each device.
        let is_transistor = |block_type: &BlockType| {
            block_type.as_device().is_some() && block_type.transistor_count() > 0
        };
        let arrays = if self.repetition == Repetition::Folded
            && !circuit.block_types().iter().any(is_transistor)
        {
            let arrays = find_block_arrays(circuit, &net_table.bit_locations);
            self.split_mixed_clock_arrays(circuit, arrays, sheet_clock)
        } else {
            circuit.iter_blocks().map(|block| vec![block.id]).collect()
        };
        net_table.allows_loops = arrays.len() < circuit.block_count();

        let mut body = Vec::with_capacity(arrays.len());
        for (array, targets) in
            arrays
                .iter()
                .zip(net_table.name_outputs(circuit, &arrays, &output_ports))
        {
            let call = self.build_call(circuit, array, sheet_clock, &net_table);
            body.push(BodyStatement::Assign(targets, call));
        }
        for (port_name, bits) in &output_ports {
            let wire = net_table.build_wire(bits);
            if wire != WireExpr::Net(port_name.clone()) {
                body.push(build_assignment(port_name, wire));
            }
        }

        let outputs = output_ports
            .into_iter()
            .map(|(port_name, bits)| PortDecl::new(port_name, bits.len()))
            .collect();
        let definition = Definition {
            inputs,
            outputs,
            clock,
            ranges,
            body,
            ..Definition::default()
        };
        (definition, net_table)
    }

    /// Splits each of `arrays` in which only some blocks are on `sheet_clock` into single blocks.
    fn split_mixed_clock_arrays(
        &mut self,
        circuit: &Circuit,
        arrays: Vec<Vec<BlockId>>,
        sheet_clock: Option<Bit>,
    ) -> Vec<Vec<BlockId>> {
        let mut uniform_arrays = Vec::with_capacity(arrays.len());
        for array in arrays {
            let mut omitted_pins = array.iter().map(|block| {
                self.clock_analysis
                    .find_omitted_pin(circuit.get_block(*block), sheet_clock)
            });
            if omitted_pins.all_equal() {
                uniform_arrays.push(array);
            } else {
                uniform_arrays.extend(array.into_iter().map(|block| vec![block]));
            }
        }
        uniform_arrays
    }

    /// Builds the call for the blocks of `array`. An input that is the same for all blocks is shared, and any other
    /// becomes an `each` argument.
    fn build_call(
        &mut self,
        circuit: &Circuit,
        array: &[BlockId],
        sheet_clock: Option<Bit>,
        net_table: &NetTable,
    ) -> WireExpr {
        let first_block = circuit.get_block(array[0]);
        let omitted_pin = self
            .clock_analysis
            .find_omitted_pin(first_block, sheet_clock);
        let build_argument = |(pin, first_bits): (usize, &[Bit])| {
            let is_per_instance = array[1..]
                .iter()
                .any(|block| circuit.get_block(*block).get_input_signals()[pin] != first_bits);
            let wire = if is_per_instance {
                net_table.build_wire(&collect_array_input(circuit, array, pin))
            } else {
                net_table.build_wire(first_bits)
            };
            CallArgument {
                wire,
                is_per_instance,
            }
        };
        let inputs = first_block
            .get_input_signals()
            .into_iter()
            .enumerate()
            .filter(|(pin, _)| Some(*pin) != omitted_pin)
            .map(build_argument)
            .collect_vec();

        if let BlockType::Table(table) = first_block.block_type
            && array.len() == 1
        {
            let wires = inputs
                .into_iter()
                .map(|argument| argument.wire)
                .collect_vec();
            return table.to_gate_expression(&wires);
        }
        let (block, parameters) = self.resolve_type_reference(first_block.block_type, omitted_pin);
        let count = (array.len() > 1).then(|| array.len().into());
        WireExpr::Call(Box::new(BlockCall {
            block,
            count,
            inputs,
            parameters,
        }))
    }

    /// Returns a definition name, and an irredundant list of parameters, that elaborate to `block_type` in a call with no
    /// argument for the clock pin `omitted_pin`.
    fn resolve_type_reference(
        &mut self,
        block_type: &BlockType,
        omitted_pin: Option<usize>,
    ) -> (Name, Vec<(Name, Expr)>) {
        let mut name = block_type.get_base_type_name();
        let mut settings = block_type.get_parameters();
        let mut input_widths: Vec<Option<usize>> = block_type
            .get_input_pins()
            .iter()
            .map(|pin| Some(pin.width))
            .collect();
        let mut spelling = ClockSpelling::Wired;
        if let Some(pin) = omitted_pin {
            input_widths.remove(pin);
            spelling = ClockSpelling::Supplied;
            if let Some(form) = self.find_register_form(block_type) {
                name = form.with_kind(StorageKind::Delay).get_name();
            }
        }

        let key = (block_type.clone(), spelling);
        let resolves_to_type = |settings: &[_]| {
            self.catalog
                .resolve_block_type(name, settings, &input_widths)
                .is_ok_and(|resolved| resolved == *block_type)
        };
        if self.definitions.contains_key(&key) || !resolves_to_type(&settings) {
            return (self.define_local_type(key), Vec::new());
        }

        for index in (0..settings.len()).rev() {
            let setting = settings.remove(index);
            if !resolves_to_type(&settings) {
                settings.insert(index, setting);
            }
        }
        let parameters = settings
            .iter()
            .map(|(parameter, value)| (parameter.clone(), value.into()))
            .collect();
        (name.into(), parameters)
    }

    /// Returns the primitive of a register, or of a don't-touch wrapper around one.
    fn find_register_form(&self, block_type: &BlockType) -> Option<RegisterForm> {
        if block_type.is_boundary() || block_type.is_dont_touch() {
            self.catalog
                .get_register_form(block_type.get_base_type_name())
        } else {
            None
        }
    }

    /// Returns the name of the local definition for `key`, which is created on first use.
    fn define_local_type(&mut self, key: (BlockType, ClockSpelling)) -> Name {
        if let Some(definition) = self.definitions.get(&key) {
            return definition.name.clone();
        }
        let (block_type, spelling) = &key;
        let mut definition = self.build_type_definition(block_type, *spelling);

        // A black box is identified by its name, so it may shadow any definition in the catalog except a primitive.
        let is_used = |name: &Name| {
            (!matches!(block_type, BlockType::BlackBox(_))
                && self.catalog.get_definition(name).is_some())
                || self.catalog.is_primitive(name)
                || self.definitions.values().any(|other| other.name == *name)
        };
        definition.name = iter_numbered_names(block_type.get_type_name())
            .find(|name| !is_used(name))
            .expect("the sequence of candidate names is infinite");
        self.definitions
            .entry(key)
            .or_insert(definition)
            .name
            .clone()
    }

    /// Builds an unnamed definition of `block_type`. If it cannot be expressed, leaves the body empty and sets `error`.
    fn build_type_definition(
        &mut self,
        block_type: &BlockType,
        spelling: ClockSpelling,
    ) -> Definition {
        let declare_ports = |pins: &[Pin]| {
            pins.iter()
                .map(|pin| PortDecl::new(pin.name.clone(), pin.width))
                .collect()
        };
        let mut definition = Definition {
            inputs: declare_ports(&block_type.get_input_pins()),
            outputs: declare_ports(&block_type.get_output_pins()),
            ..Definition::default()
        };

        match block_type {
            BlockType::Composite(composite) => {
                (definition, _) =
                    self.build_definition(composite.body(), spelling, RangeSpelling::Whole);
            }
            BlockType::Table(table) => {
                let inputs = definition
                    .inputs
                    .iter()
                    .map(|port| WireExpr::Net(port.name.clone()))
                    .collect_vec();
                definition.body = vec![build_assignment(
                    &definition.outputs[0].name,
                    table.to_gate_expression(&inputs),
                )];
            }
            BlockType::Cell(cell) => {
                let inputs = cell.inputs.iter().cloned().map(WireExpr::Net).collect_vec();
                for output in cell.outputs.iter() {
                    let table = SopTable::from_truth_table(output.table, inputs.len());
                    definition.body.push(build_assignment(
                        &output.name,
                        table.to_gate_expression(&inputs),
                    ));
                }
            }
            // A library may have given the name of the register's primitive to a block type of its own.
            BlockType::Register(register)
                if let Some(mut circuit) = register.to_normalized_circuit() =>
            {
                circuit.clock = circuit.iter_input_bits().nth(register.width());
                (definition, _) = self.build_definition(&circuit, spelling, RangeSpelling::Whole);
            }
            BlockType::BlackBox(_) if block_type.as_three_state().is_some() => {
                self.error = Some(DecompileError("a three-state net or an inout port".into()));
            }
            BlockType::BlackBox(black_box)
                if black_box.parameters.is_empty()
                    && !matches!(black_box.nature, BlackBoxKind::Gears(_)) =>
            {
                definition.black_box = black_box.nature == BlackBoxKind::Foreign;
            }
            BlockType::BlackBox(black_box) => {
                self.error = Some(DecompileError(format!(
                    "the parameters of {}",
                    black_box.name
                )));
            }
            _ => {
                self.error = Some(DecompileError(format!(
                    "{block_type}, whose name a library has taken"
                )));
            }
        }
        definition
    }
}

fn build_assignment(net: &Name, wire: WireExpr) -> BodyStatement {
    BodyStatement::Assign(vec![AssignTarget::Net(net.clone(), None)], wire)
}

impl SopTable {
    /// Returns the table as an expression of `And`, `Or` and `Not` calls over `inputs`.
    pub fn to_gate_expression(&self, inputs: &[WireExpr]) -> WireExpr {
        let build_not = |wire: WireExpr| WireExpr::from_call("Not", vec![wire], Vec::new());
        let build_gate = |gate: Gate, mut operands: Vec<WireExpr>| match operands.len() {
            0 => WireExpr::Constant(gate == Gate::And),
            1 => operands.remove(0),
            _ => WireExpr::from_call(gate.get_name(), operands, Vec::new()),
        };
        let build_literal = |(polarity, input): (&Option<bool>, &WireExpr)| match polarity {
            Some(true) => Some(input.clone()),
            Some(false) => Some(build_not(input.clone())),
            None => None,
        };
        let build_product = |row: &Vec<Option<bool>>| {
            build_gate(
                Gate::And,
                row.iter().zip(inputs).filter_map(build_literal).collect(),
            )
        };

        let sum = build_gate(Gate::Or, self.rows.iter().map(build_product).collect());
        if self.value { sum } else { build_not(sum) }
    }

    /// Returns an irredundant sum of products of `truth_table`, a function of `input_count` variables.
    pub fn from_truth_table(truth_table: u64, input_count: usize) -> Self {
        let build_row = |cube: Cube| {
            let get_polarity = |input: usize| {
                let is_positive = cube.positive >> input & 1 == 1;
                let is_negative = cube.negative >> input & 1 == 1;
                (is_positive || is_negative).then_some(is_positive)
            };
            (0..input_count).map(get_polarity).collect()
        };
        Self {
            inputs: input_count,
            rows: compute_isop(truth_table)
                .into_iter()
                .map(build_row)
                .collect(),
            value: true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type DecompileFunction = fn(&Circuit, &BlockCatalog) -> Result<Design, DecompileError>;

    /// Asserts that elaborating the definition in `text` and calling `decompile` on the circuit reproduces the definition.
    fn assert_round_trip(text: &str, decompile: DecompileFunction) {
        let definition: Definition = ron::from_str(text).unwrap();
        let catalog = BlockCatalog::from_primitives();
        let circuit = catalog.elaborate_definition(&definition, &[]).unwrap();
        assert_eq!(decompile(&circuit, &catalog).unwrap().top, definition);
    }

    #[test]
    fn decompile_keeps_constant_after_lowest_bit() {
        let text =
            r#"(name: "t", inputs: ["a: 2"], outputs: ["y: 2"], body: ["y = Not({1, a[0]})"])"#;
        assert_round_trip(text, decompile_circuit);
    }

    #[test]
    fn decompile_keeps_width_of_feedback_register() {
        let body = ["q: 2 = Delay(next)", "next = Not(q)", "y = Xor(next, a)"];
        let text = format!(r#"(name: "t", inputs: ["a: 2"], outputs: ["y: 2"], body: {body:?})"#);
        assert_round_trip(&text, decompile_nested);
    }

    #[test]
    fn decompile_round_trips_nested_body() {
        let body = [
            "d = Subtract(extend(a, 5), {b[1:0], number(2, 3)})",
            "y = Multiply(Xor(d[3:0], repeat(d[4], 4)), reverse(a), width = 6)",
        ];
        let text =
            format!(r#"(name: "t", inputs: ["a: 4", "b: 4"], outputs: ["y: 6"], body: {body:?})"#);
        assert_round_trip(&text, decompile_nested);
    }
}
