//! Evaluates the nets of one module of GHDL's netlist on demand.
//!
//! A *storage gate* stands for a signal, a variable or an output port. Its output is the object's present value, and
//! its input is the value that the processes assign. A clock edge is a condition like any other there, so the value of a
//! net depends on the [`Situation`].

use std::collections::VecDeque;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::dump::{Gate, GateId, Module, Net, NetId, Pin, create_version_error};
use crate::base::FormatError;
use crate::formats::words::{Control, Words};
use crate::frontend::vhdl::source_text::SourceText;
use crate::ir::{Bit, CircuitBuilder, Level, MAX_WIDTH};

/// The limit on the length of a path of gates within one process, which the stack must hold.
const MAX_GATE_DEPTH: usize = 40_000;

pub type Result<T> = std::result::Result<T, FormatError>;
/// The bits of a net, which many gates may share.
pub type Bits = Rc<[Bit]>;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Situation {
    /// The clock that has just changed to its level. `None` between edges.
    pub edge: Option<Control>,
    /// The asynchronous controls that are assumed to be inactive.
    pub inactive_controls: Vec<Control>,
}

/// An index into [`ModuleBuilder::situations`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SituationId(usize);

/// The situation between clock edges.
pub const STEADY: SituationId = SituationId(0);

/// A storage gate whose output has been read.
pub struct StorageNet {
    pub gate: GateId,
    pub wires: Bits,
}

/// A value that is `data` while `enable` is 1, and `'Z'` otherwise.
#[derive(Clone, Copy)]
pub struct ThreeStateValue {
    pub enable: Bit,
    pub data: Bit,
}

/// The alternatives of a multiplexer.
pub struct Selection {
    /// At most one of the conditions holds.
    pub arms: Vec<(Control, Net)>,
    pub default: Net,
}

pub struct ModuleBuilder<'a> {
    pub module: &'a Module<'a>,
    pub source: &'a SourceText,
    pub circuit: CircuitBuilder,
    situations: IndexSet<Situation, FxBuildHasher>,
    values: FxHashMap<(NetId, SituationId), Bits>,
    edge_dependence: FxHashMap<NetId, bool>,
    pub steady_selections: FxHashMap<GateId, Rc<Selection>>,
    pending_storage: VecDeque<StorageNet>,
    /// The don't-cares of the literals `'X'`, `'U'`, `'W'` and `'-'`.
    pub unknown_bits: FxHashSet<Bit>,
    /// The undriven wires that stand for values that may be `'Z'`, and for the bits of a signal that nothing assigns.
    pub floating_bits: FxHashMap<Bit, ThreeStateValue>,
    /// For the output of each one-bit inverter, its input.
    pub inverted_bits: FxHashMap<Bit, Bit>,
    /// For each bit of a multiplexer that otherwise keeps a stored bit: the condition, the stored bit and the new one.
    pub conditional_updates: FxHashMap<Bit, (Control, Bit, Bit)>,
    pub stored_bits: FxHashSet<Bit>,
    /// The one-bit multiplexers that compute control signals, by condition and inputs. Equal controls share a bit.
    pub control_logic: FxHashMap<(Control, Bit, Bit), Bit>,
    /// The multiplexers on a clock edge that are read between edges, and those that a register accounts for.
    pub read_edge_muxes: IndexSet<GateId>,
    pub registered_edge_muxes: FxHashSet<GateId>,
    /// The line of the innermost gate that is being evaluated and has one.
    line: u32,
    depth: usize,
}

impl Gate<'_> {
    pub fn is_storage(&self) -> bool {
        matches!(
            self.type_name,
            "$signal" | "$isignal" | "$output" | "$ioutput"
        )
    }

    pub fn get_input(&self, index: usize) -> Result<Net> {
        let net = self.inputs.get(index).and_then(|pin| pin.net);
        net.ok_or_else(|| create_version_error(self.type_name))
    }

    pub fn get_parameter(&self, index: usize) -> Result<u32> {
        let parameter = self.parameters.get(index).copied();
        parameter.ok_or_else(|| create_version_error(self.type_name))
    }
}

impl<'a> ModuleBuilder<'a> {
    pub fn new(module: &'a Module<'a>, source: &'a SourceText, circuit: CircuitBuilder) -> Self {
        Self {
            module,
            source,
            circuit,
            situations: IndexSet::from_iter([Situation::default()]),
            values: FxHashMap::default(),
            edge_dependence: FxHashMap::default(),
            steady_selections: FxHashMap::default(),
            pending_storage: VecDeque::new(),
            unknown_bits: FxHashSet::default(),
            floating_bits: FxHashMap::default(),
            inverted_bits: FxHashMap::default(),
            conditional_updates: FxHashMap::default(),
            stored_bits: FxHashSet::default(),
            control_logic: FxHashMap::default(),
            read_edge_muxes: IndexSet::new(),
            registered_edge_muxes: FxHashSet::default(),
            line: 0,
            depth: 0,
        }
    }

    pub fn words(&mut self) -> Words<'_> {
        Words(&mut self.circuit)
    }

    pub fn get_driver(&self, net: Net) -> Result<(GateId, &'a Gate<'a>)> {
        let id = *self
            .module
            .drivers
            .get(&net.id)
            .ok_or_else(|| create_version_error("a net has no driver"))?;
        Ok((id, &self.module.gates[id]))
    }

    pub fn get_pin_bits(&mut self, pin: &Pin) -> Result<Bits> {
        self.evaluate_net(
            pin.net.ok_or_else(|| create_version_error(pin.name))?,
            STEADY,
        )
    }

    pub fn pop_pending_storage(&mut self) -> Option<StorageNet> {
        self.pending_storage.pop_front()
    }

    pub fn intern_situation(&mut self, situation: Situation) -> SituationId {
        SituationId(self.situations.insert_full(situation).0)
    }

    pub fn get_situation(&self, id: SituationId) -> &Situation {
        &self.situations[id.0]
    }

    /// Runs one step of a recursion over the gates.
    pub fn descend<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_GATE_DEPTH {
            let cause = format!("a process has a path of more than {MAX_GATE_DEPTH} operations");
            return Err(FormatError::new(cause));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    pub fn evaluate_net(&mut self, net: Net, mut situation: SituationId) -> Result<Bits> {
        if situation != STEADY && !self.depends_on_edge(net)? {
            situation = STEADY;
        }
        if let Some(bits) = self.values.get(&(net.id, situation)) {
            return Ok(bits.clone());
        }
        let (id, gate) = self.get_driver(net)?;
        let with_line = |error: FormatError| {
            if gate.line > 0 {
                error.or_at(gate.line)
            } else {
                error
            }
        };
        if net.width > MAX_WIDTH {
            return Err(with_line(FormatError::new(format!(
                "a value has more than {MAX_WIDTH} bits"
            ))));
        }
        let outer_line = self.line;
        self.set_line(gate);
        let bits: Bits = if gate.is_storage() || !gate.is_built_in() {
            self.circuit.create_wires(net.width)[..].into()
        } else if net.width == 0 {
            Bits::default()
        } else {
            let bits = self.descend(|builder| builder.evaluate_gate(id, net.width, situation));
            bits.map_err(with_line)?[..].into()
        };
        self.line = outer_line;
        if bits.len() != net.width {
            return Err(with_line(create_version_error(gate.type_name)));
        }
        self.circuit
            .check_size()
            .map_err(|error| with_line(error.into()))?;
        if gate.is_storage() && net.width > 0 {
            self.stored_bits.extend(bits.iter());
            let wires = bits.clone();
            self.pending_storage
                .push_back(StorageNet { gate: id, wires });
        }
        self.values.insert((net.id, situation), bits.clone());
        Ok(bits)
    }

    /// Attributes the following blocks to the line of `gate` or, if it has none, of the gate that reads it.
    pub fn set_line(&mut self, gate: &Gate) {
        if gate.line > 0 {
            self.line = gate.line;
        }
        self.circuit.set_line(self.line);
    }

    /// Whether a clock edge reaches `net` without passing through a storage gate.
    pub fn depends_on_edge(&mut self, net: Net) -> Result<bool> {
        if let Some(known) = self.edge_dependence.get(&net.id) {
            return Ok(*known);
        }
        let (_, gate) = self.get_driver(net)?;
        let mut depends = matches!(gate.type_name, "$posedge" | "$negedge");
        if gate.is_built_in() && !gate.is_storage() {
            for input in gate.inputs.iter().filter_map(|pin| pin.net) {
                depends = depends || self.descend(|builder| builder.depends_on_edge(input))?;
            }
        }
        self.edge_dependence.insert(net.id, depends);
        Ok(depends)
    }

    /// If the one-bit `condition` is a conjunction with a clock edge, returns that edge and the other terms.
    pub fn split_edge(&mut self, condition: Net) -> Result<Option<(Control, Vec<Net>)>> {
        if !self.depends_on_edge(condition)? {
            return Ok(None);
        }
        let (_, gate) = self.get_driver(condition)?;
        let level = match gate.type_name {
            "$posedge" => Level::High,
            "$negedge" => Level::Low,
            "$and" => {
                let operands = [gate.get_input(0)?, gate.get_input(1)?];
                for (operand, other) in [(operands[0], operands[1]), (operands[1], operands[0])] {
                    if let Some((edge, mut terms)) =
                        self.descend(|builder| builder.split_edge(operand))?
                    {
                        terms.push(other);
                        return Ok(Some((edge, terms)));
                    }
                }
                return Ok(None);
            }
            _ => return Ok(None),
        };
        let clock = self.evaluate_net(gate.get_input(0)?, STEADY)?[0];
        Ok(Some(((clock, level), Vec::new())))
    }

    /// Fails if a clock edge selects a value that no register stores.
    pub fn check_clock_edges(&self) -> Result<()> {
        match self
            .read_edge_muxes
            .iter()
            .find(|id| !self.registered_edge_muxes.contains(id))
        {
            Some(id) => Err(FormatError::at(
                self.module.gates[*id].line,
                "a signal must keep its value when there is no clock edge",
            )),
            None => Ok(()),
        }
    }
}
