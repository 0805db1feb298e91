//! What the readers of bit-level formats share: nets found by name, and ports gathered into buses.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::base::FormatError;
use crate::base::Name;
use crate::ir::{Bit, Circuit, CircuitBuilder, CircuitError, Direction, IndexRange, Net};

/// One bit of a circuit's interface, as a file lists it.
pub struct PortBit {
    pub direction: Direction,
    pub name: Name,
    pub bit: Bit,
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Inner,
    Port,
    Register,
}

/// A builder whose nets are single bits, which exist from the first time that they are named.
pub struct Nets<'a> {
    pub builder: CircuitBuilder,
    by_name: IndexMap<&'a str, (Bit, Role), FxBuildHasher>,
    ports: Vec<PortBit>,
}

impl<'a> Nets<'a> {
    pub fn new(name: &str) -> Self {
        Self {
            builder: CircuitBuilder::new(name),
            by_name: IndexMap::default(),
            ports: Vec::new(),
        }
    }

    fn entry(&mut self, name: &'a str) -> &mut (Bit, Role) {
        self.by_name
            .entry(name)
            .or_insert_with(|| (self.builder.create_wire(), Role::Inner))
    }

    pub fn bit(&mut self, name: &'a str) -> Bit {
        self.entry(name).0
    }

    /// The net of this name, if something reads it and nothing drives it yet.
    pub fn undriven(&self, name: &str) -> Option<Bit> {
        self.by_name
            .get(name)
            .map(|(bit, _)| *bit)
            .filter(|bit| !self.builder.is_driven(*bit))
    }

    pub fn drive(&mut self, name: &'a str, source: Bit) -> Result<(), CircuitError> {
        let wire = self.bit(name);
        self.builder
            .connect_bit(wire, source)
            .map_err(|error| match error {
                CircuitError::MultipleDrivers { lines, .. } => CircuitError::MultipleDrivers {
                    net: name.into(),
                    lines,
                },
                other => other,
            })
    }

    /// Drives a net from a register, which then goes by that name whatever else the net is called.
    pub fn drive_from_register(&mut self, name: &'a str, source: Bit) -> Result<(), CircuitError> {
        self.entry(name).1 = Role::Register;
        self.builder.add_label(Net::new(name, &[source]));
        self.drive(name, source)
    }

    pub fn port(&mut self, direction: Direction, name: &'a str, line: u32) {
        let entry = self.entry(name);
        entry.1 = Role::Port;
        let bit = entry.0;
        self.ports.push(PortBit {
            direction,
            name: name.into(),
            bit,
            line,
        });
    }

    /// Makes a net an input, unless it is a port already or has a driver.
    pub fn input_unless_known(&mut self, name: &'a str, line: u32) {
        let (bit, role) = *self.entry(name);
        if role == Role::Inner && !self.builder.is_driven(bit) {
            self.port(Direction::Input, name, line);
        }
    }

    /// A circuit of just the ports, which is all that is known of a black box.
    pub fn finish_as_interface(mut self) -> Result<Circuit, FormatError> {
        self.ports
            .iter_mut()
            .filter(|port| port.direction == Direction::Output)
            .for_each(|port| port.bit = Bit::ZERO);
        self.finish()
    }

    pub fn finish(mut self) -> Result<Circuit, FormatError> {
        add_ports(&mut self.builder, &self.ports)?;
        for (name, (bit, _)) in self
            .by_name
            .iter()
            .filter(|(_, (_, role))| *role == Role::Inner)
        {
            self.builder.add_label(Net::new(*name, &[*bit]));
        }
        Ok(self.builder.build_circuit()?)
    }
}

/// Adds ports in order. A run such as `a[0] a[1] a[2]` becomes one bus if no other port is called `a`.
pub fn add_ports(builder: &mut CircuitBuilder, bits: &[PortBit]) -> Result<(), CircuitError> {
    let split: Vec<_> = bits
        .iter()
        .map(|port| (port, split_index(&port.name)))
        .collect();
    let mut uses: FxHashMap<&str, usize> = FxHashMap::default();
    split
        .iter()
        .for_each(|(_, (bus, _))| *uses.entry(bus).or_default() += 1);
    for run in split
        .chunk_by(|(a, (a_bus, _)), (b, (b_bus, _))| a_bus == b_bus && a.direction == b.direction)
    {
        let ((first, (bus, right)), (_, (_, left))) = (run[0], run[run.len() - 1]);
        let counts_through = |range: &IndexRange| {
            (0..).zip(run).all(|(position, (_, (_, index)))| {
                index.map(i64::from) == Some(range.get_index(position))
            })
        };
        let range = left
            .zip(right)
            .map(|(left, right)| IndexRange { left, right })
            .filter(counts_through);
        if range.is_some() && uses[bus] == run.len() {
            builder.set_line(first.line);
            let bits = run.iter().map(|(port, _)| port.bit).collect();
            builder.add_port(
                first.direction,
                Net {
                    name: bus.into(),
                    bits,
                    range,
                },
            )?;
            continue;
        }
        for (port, _) in run {
            builder.set_line(port.line);
            builder.add_port(port.direction, Net::new(port.name.clone(), &[port.bit]))?;
        }
    }
    Ok(())
}

/// `a[3]` as `a` and 3. Any other name is whole, and so is `a[03]`, which would not be spelled the same again.
fn split_index(name: &str) -> (&str, Option<i32>) {
    let indexed = || {
        let (bus, digits) = name.strip_suffix(']')?.rsplit_once('[')?;
        let index: i32 = digits.parse().ok()?;
        (!bus.is_empty() && index.to_string() == digits).then_some((bus, Some(index)))
    };
    indexed().unwrap_or((name, None))
}
