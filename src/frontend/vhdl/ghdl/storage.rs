//! Infers the logic, latch or flip-flop of each bit of a signal or a variable.
//!
//! The assigned value is a tree of multiplexers. A leaf that is the bit itself means that it holds its value. A bit that
//! never holds is logic. One that holds except at a clock edge is a flip-flop, whose other assignments are asynchronous.
//! Any other is a latch.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::dump::{GateId, Net, NetId};
use super::gates::{invert_control, is_concatenation, is_mux};
use super::module::{ModuleBuilder, Result, STEADY, Situation, StorageNet, ThreeStateValue};
use crate::base::FormatError;
use crate::formats::Notes;
use crate::formats::words::Control;
use crate::frontend::vhdl::initial_values::keeps_implicit_initial_values;
use crate::ir::{self, Bit, BlockType, Clocking, Level, Register, Reset, Signal};
use crate::technology::CellLibrary;

/// An asynchronous assignment: while the control is active, the bit has the value.
type Load = (Control, Bit);

/// How a subtree assigns one bit.
#[derive(Clone)]
enum Assignment {
    /// On every path, to the bit at this position of this net.
    Always(Net, usize),
    Sometimes(Rc<PartialAssignment>),
}

#[derive(Clone, Default)]
struct PartialAssignment {
    /// The clock edge at which the bit takes a value.
    edge: Option<Control>,
    /// The highest priority first.
    loads: Vec<Load>,
}

/// What the bits of one register block share.
#[derive(Clone, PartialEq)]
struct Controls {
    clock: Bit,
    clocking: Clocking,
    reset: Option<Control>,
    set: Option<Control>,
}

enum BitDriver {
    None,
    Logic(Bit),
    Register {
        controls: Controls,
        data: Bit,
        reset_value: bool,
    },
}

/// The state of the analysis of one storage gate.
struct Tracer {
    storage: GateId,
    /// Whether the storage gate's output reaches a net through only wiring and the data inputs of multiplexers.
    feedback: FxHashMap<NetId, bool>,
    /// For each concatenation, its inputs with their offsets, the least significant first.
    slices: FxHashMap<GateId, Rc<[(usize, Net)]>>,
    /// The position of the bit that is being traced.
    position: usize,
    assignments: FxHashMap<(NetId, usize), Assignment>,
}

impl ModuleBuilder<'_> {
    /// Drives the wires of `storage`, which is called `net`. Returns whether any is a register.
    pub fn drive_storage(
        &mut self,
        storage: &StorageNet,
        net: &ir::Net,
        has_implicit_initial_value: bool,
        cells: &CellLibrary,
        notes: &mut Notes,
    ) -> Result<bool> {
        let gate = &self.module.gates[storage.gate];
        let mut initial_values = match gate.inputs.get(1).and_then(|pin| pin.net) {
            Some(initial) => self.get_constant_values(initial)?,
            None => vec![None; storage.wires.len()],
        };
        let drivers = self.infer_drivers(storage, net)?;
        let has_register = drivers
            .iter()
            .any(|driver| matches!(driver, BitDriver::Register { .. }));
        if has_implicit_initial_value
            && has_register
            && initial_values.iter().any(Option::is_some)
            && !keeps_implicit_initial_values(cells, notes)
        {
            initial_values.fill(None);
        }
        let get_controls = |position: &usize| match &drivers[*position] {
            BitDriver::Register { controls, .. } => Some(controls),
            BitDriver::None | BitDriver::Logic(_) => None,
        };
        for (controls, positions) in &(0..drivers.len()).chunk_by(get_controls) {
            let positions = positions.collect_vec();
            let run = positions[0]..positions[0] + positions.len();
            let wires = &storage.wires[run.clone()];
            if let Some(controls) = controls {
                let outputs =
                    self.add_register(controls, &drivers[run.clone()], &initial_values[run]);
                self.circuit.connect_bits(wires, &outputs)?;
                continue;
            }
            for (wire, position) in wires.iter().zip(run) {
                match (&drivers[position], initial_values[position]) {
                    (BitDriver::Logic(bit), _) => self.circuit.connect_bit(*wire, *bit)?,
                    (_, Some(value)) => self.circuit.connect_bit(*wire, Bit::from_bool(value))?,
                    (_, None) => {}
                }
            }
        }
        Ok(has_register)
    }

    fn add_register(
        &mut self,
        controls: &Controls,
        drivers: &[BitDriver],
        initial_values: &[Option<bool>],
    ) -> Signal {
        let mut pins = Signal::new();
        let mut reset_values = Vec::new();
        for driver in drivers {
            if let BitDriver::Register {
                data, reset_value, ..
            } = driver
            {
                pins.push(*data);
                reset_values.push(*reset_value);
            }
        }
        pins.push(controls.clock);
        pins.extend(
            controls
                .reset
                .iter()
                .chain(&controls.set)
                .map(|(bit, _)| *bit),
        );
        let register = Register {
            initial: initial_values.into(),
            clocking: controls.clocking,
            enable: None,
            dont_touch: false,
            reset: controls.reset.map(|(_, active)| Reset {
                active,
                value: reset_values.into(),
            }),
            set: controls.set.map(|(_, active)| active),
        };
        self.circuit
            .add_block(&BlockType::from_register(register), &pins)
    }

    fn infer_drivers(&mut self, storage: &StorageNet, net: &ir::Net) -> Result<Vec<BitDriver>> {
        let gate = &self.module.gates[storage.gate];
        let input = gate.get_input(0)?;
        let (_, driver) = self.get_driver(input)?;
        self.set_line(gate);
        // GHDL drives a signal that nothing assigns by `$const_X`, or by its initial value.
        let is_unassigned = gate.type_name == "$signal" && driver.type_name == "$const_X"
            || gate
                .inputs
                .get(1)
                .is_some_and(|initial| initial.net == Some(input));
        let mut tracer = Tracer {
            storage: storage.gate,
            feedback: FxHashMap::default(),
            slices: FxHashMap::default(),
            position: 0,
            assignments: FxHashMap::default(),
        };
        let mut drivers = Vec::new();
        for position in 0..storage.wires.len() {
            tracer.position = position;
            tracer.assignments.clear();
            let driver = match self.trace_bit(&mut tracer, input, position) {
                _ if is_unassigned => Ok(BitDriver::None),
                Ok(Assignment::Always(source, index)) => {
                    let bit = self.evaluate_net(source, STEADY)?[index];
                    Ok(match self.floating_bits.get(&bit).copied() {
                        None => BitDriver::Logic(bit),
                        Some(value) if value.enable == Bit::ZERO => BitDriver::None,
                        Some(ThreeStateValue { enable, data }) => {
                            BitDriver::Logic(self.circuit.create_three_state_driver(data, enable))
                        }
                    })
                }
                Ok(Assignment::Sometimes(assignment)) => match assignment.edge {
                    Some(edge) => self.infer_flip_flop(edge, &assignment.loads, input, position),
                    None => Ok(self.infer_latch(&assignment.loads)),
                },
                Err(error) => Err(error),
            };
            drivers.push(driver.map_err(|error| FormatError {
                cause: format!("`{}`: {}", net.get_bit_name(position), error.cause),
                ..error
            })?);
        }
        // The registers are attributed to the process.
        self.set_line(gate);
        self.set_line(driver);
        Ok(drivers)
    }

    fn infer_flip_flop(
        &mut self,
        edge: Control,
        loads: &[Load],
        input: Net,
        position: usize,
    ) -> Result<BitDriver> {
        let situation = self.intern_situation(Situation {
            edge: Some(edge),
            inactive_controls: loads.iter().map(|(control, _)| *control).collect(),
        });
        let data = self.evaluate_net(input, situation)?[position];
        self.check_driven([data].iter())?;
        let runs = loads
            .chunk_by(|(_, a), (_, b)| self.to_reset_value(*a) == self.to_reset_value(*b))
            .collect_vec();
        let values: Option<Vec<bool>> = runs
            .iter()
            .map(|run| self.to_reset_value(run[0].1))
            .collect();
        let (reset, set, reset_value) = match values.as_deref() {
            Some([]) => (None, None, false),
            Some([value, ..]) if runs.len() <= 2 => {
                let reset = self.merge_loads(runs[0]).0;
                (
                    Some(reset),
                    runs.get(1).map(|run| self.merge_loads(run).0),
                    *value,
                )
            }
            _ => {
                let (control, value) = self.merge_loads(loads);
                let value = self.to_control(value);
                let reset = self.conjoin_controls(control, invert_control(value));
                (
                    Some(reset),
                    Some(self.conjoin_controls(control, value)),
                    false,
                )
            }
        };
        let (clock, level) = edge;
        let controls = Controls {
            clock,
            clocking: Clocking::Edge(level),
            reset,
            set,
        };
        Ok(BitDriver::Register {
            controls,
            data,
            reset_value,
        })
    }

    /// A first assignment of a constant becomes a reset, whose release then cannot race with the data.
    fn infer_latch(&mut self, loads: &[Load]) -> BitDriver {
        let Some((&(first_control, first_value), later_loads)) = loads.split_first() else {
            return BitDriver::None;
        };
        let (mut control, mut data) = self.merge_loads(loads);
        if control == (Bit::ONE, Level::High) {
            return BitDriver::Logic(data);
        }
        let reset_value = first_value
            .as_constant()
            .filter(|_| !later_loads.is_empty());
        if reset_value.is_some() {
            (control, data) = self.merge_loads(later_loads);
        }
        let (clock, level) = control;
        let controls = Controls {
            clock,
            clocking: Clocking::Latch(level),
            reset: reset_value.map(|_| first_control),
            set: None,
        };
        let reset_value = reset_value.unwrap_or(false);
        BitDriver::Register {
            controls,
            data,
            reset_value,
        }
    }

    /// An unknown reset value may be 0.
    fn to_reset_value(&self, bit: Bit) -> Option<bool> {
        bit.as_constant()
            .or(self.unknown_bits.contains(&bit).then_some(false))
    }

    /// One load that does what the nonempty `loads` do.
    fn merge_loads(&mut self, loads: &[Load]) -> Load {
        let (&(mut merged_control, mut merged_value), earlier_loads) =
            loads.split_last().expect("a load");
        for &(control, value) in earlier_loads.iter().rev() {
            let later_bit = self.create_active_bit(merged_control);
            let merged_bit = self.choose_control_bit(control, Bit::ONE, later_bit);
            merged_control = self.to_control(merged_bit);
            merged_value = self.choose_control_bit(control, value, merged_value);
        }
        (merged_control, merged_value)
    }

    fn has_feedback(&mut self, tracer: &mut Tracer, net: Net) -> Result<bool> {
        if let Some(known) = tracer.feedback.get(&net.id) {
            return Ok(*known);
        }
        let (id, gate) = self.get_driver(net)?;
        let data_inputs = match gate.type_name {
            type_name if is_mux(type_name) => &gate.inputs[1..],
            type_name if is_concatenation(type_name) || type_name == "$extract" => &gate.inputs[..],
            _ => &[],
        };
        let mut found = id == tracer.storage;
        for input in data_inputs.iter().filter_map(|pin| pin.net) {
            found = found || self.descend(|builder| builder.has_feedback(tracer, input))?;
        }
        tracer.feedback.insert(net.id, found);
        Ok(found)
    }

    /// How the bit at `index` of `net` assigns the bit that `tracer` is at.
    fn trace_bit(&mut self, tracer: &mut Tracer, net: Net, index: usize) -> Result<Assignment> {
        if !self.has_feedback(tracer, net)? {
            return Ok(Assignment::Always(net, index));
        }
        if let Some(known) = tracer.assignments.get(&(net.id, index)) {
            return Ok(known.clone());
        }
        let (id, gate) = self.get_driver(net)?;
        let assignment = self.descend(|builder| match gate.type_name {
            _ if id == tracer.storage && index == tracer.position => {
                Ok(Assignment::Sometimes(Rc::default()))
            }
            _ if id == tracer.storage => Ok(Assignment::Always(net, index)),
            "$extract" => builder.trace_bit(
                tracer,
                gate.get_input(0)?,
                index + gate.get_parameter(0)? as usize,
            ),
            type_name if is_mux(type_name) => builder.trace_mux(tracer, net, index),
            _ => {
                let slices = tracer.slices.entry(id).or_insert_with(|| {
                    let nets = gate.inputs.iter().rev().filter_map(|pin| pin.net);
                    nets.scan(0, |end, net| {
                        Some((std::mem::replace(end, *end + net.width), net))
                    })
                    .collect()
                });
                let (offset, slice) =
                    slices[slices.partition_point(|(offset, _)| *offset <= index) - 1];
                builder.trace_bit(tracer, slice, index - offset)
            }
        });
        let assignment = assignment.map_err(|error| {
            if gate.line > 0 {
                error.or_at(gate.line)
            } else {
                error
            }
        })?;
        tracer
            .assignments
            .insert((net.id, index), assignment.clone());
        Ok(assignment)
    }

    fn trace_mux(&mut self, tracer: &mut Tracer, net: Net, index: usize) -> Result<Assignment> {
        let (id, gate) = self.get_driver(net)?;
        if gate.type_name == "$mux2"
            && let Some((edge, _)) = self.split_edge(gate.get_input(0)?)?
        {
            let Assignment::Sometimes(otherwise) =
                self.trace_bit(tracer, gate.get_input(1)?, index)?
            else {
                return Ok(Assignment::Always(net, index));
            };
            if !otherwise.loads.is_empty() {
                return Err(FormatError::new(
                    "a clock edge overrides an asynchronous assignment, as in no flip-flop",
                ));
            }
            self.registered_edge_muxes.insert(id);
            return Ok(Assignment::Sometimes(Rc::new(PartialAssignment {
                edge: merge_edges(Some(edge), otherwise.edge)?,
                loads: Vec::new(),
            })));
        }
        let selection = self.get_steady_selection(id)?;
        let default = self.trace_bit(tracer, selection.default, index)?;
        let mut arms = Vec::new();
        for (control, arm) in &selection.arms {
            arms.push((*control, self.trace_bit(tracer, *arm, index)?));
        }
        let is_total = |assignment: &Assignment| matches!(assignment, Assignment::Always(..));
        if is_total(&default) && arms.iter().all(|(_, assignment)| is_total(assignment)) {
            return Ok(Assignment::Always(net, index));
        }
        let mut result = self.evaluate_assignment(default)?;
        for (control, assignment) in arms.into_iter().rev() {
            let then = self.evaluate_assignment(assignment)?;
            result = self.choose_assignment(control, then, result)?;
        }
        Ok(Assignment::Sometimes(Rc::new(result)))
    }

    fn evaluate_assignment(&mut self, assignment: Assignment) -> Result<PartialAssignment> {
        match assignment {
            Assignment::Sometimes(partial) => Ok(Rc::unwrap_or_clone(partial)),
            Assignment::Always(net, index) => {
                let value = self.evaluate_net(net, STEADY)?[index];
                self.check_driven([value].iter())?;
                let loads = vec![((Bit::ONE, Level::High), value)];
                Ok(PartialAssignment { edge: None, loads })
            }
        }
    }

    /// `control ? then : otherwise`
    fn choose_assignment(
        &mut self,
        control: Control,
        then: PartialAssignment,
        otherwise: PartialAssignment,
    ) -> Result<PartialAssignment> {
        const ALWAYS: Control = (Bit::ONE, Level::High);
        let edge = merge_edges(then.edge, otherwise.edge)?;
        let loads = match (&then.loads[..], &otherwise.loads[..]) {
            (first, second) if first == second => then.loads,
            ([(ALWAYS, value)], later) => [&[(control, *value)], later].concat(),
            (later, [(ALWAYS, value)]) => [&[(invert_control(control), *value)], later].concat(),
            _ => {
                let mut loads = Vec::new();
                for (branch, condition) in [(then, control), (otherwise, invert_control(control))] {
                    if !branch.loads.is_empty() {
                        let (inner_control, value) = self.merge_loads(&branch.loads);
                        loads.push((self.conjoin_controls(condition, inner_control), value));
                    }
                }
                loads
            }
        };
        Ok(PartialAssignment { edge, loads })
    }
}

fn merge_edges(first: Option<Control>, second: Option<Control>) -> Result<Option<Control>> {
    if first.is_some() && second.is_some() && first != second {
        return Err(FormatError::new(
            "it is assigned at two different clock edges, as no flip-flop is",
        ));
    }
    Ok(first.or(second))
}
