//! Lays the bits of a circuit into the named buses that a hardware description language declares.

use compact_str::format_compact;
use itertools::Itertools;

use super::Notes;
use super::names::Namer;
use crate::base::Name;
use crate::ir::{Bit, BlockType, Circuit, Direction, Net, Port};

/// What drives the bits of a declared net.
#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    Logic,
    Registers,
    /// An input's are driven from outside, and a copied output's from the nets in which they live.
    Elsewhere,
}

/// A port or an inner net, under its legal name.
pub struct Declared {
    pub net: Net,
    pub direction: Option<Direction>,
    /// Whether it is an input port that the circuit may drive too.
    pub is_inout: bool,
    pub driver: Driver,
}

impl Declared {
    /// The initial value of each of its registers, if any has one.
    pub fn initial(&self, circuit: &Circuit) -> Option<Vec<Option<bool>>> {
        let initial = |bit: &Bit| {
            let block = circuit.get_driver(*bit)?;
            if let BlockType::Register(register) = block.block_type {
                register.initial[block.get_output_position(*bit)]
            } else {
                None
            }
        };
        let values = (self.driver == Driver::Registers)
            .then(|| self.net.bits.iter().map(initial).collect_vec());
        values.filter(|values| values.iter().any(Option::is_some))
    }
}

/// Whether a language lets a module read its own outputs.
#[derive(Clone, Copy, PartialEq)]
pub enum Outputs {
    Readable,
    WriteOnly,
}

pub struct Wiring {
    /// The ports that have bits, in their order, and then the inner nets.
    pub nets: Vec<Declared>,
    /// The net in which each bit lives, and its position there.
    homes: Vec<Option<(u32, u32)>>,
}

/// Neighboring bits of a signal that one operand can name.
pub enum Run<'a> {
    Constants(&'a [Bit]),
    Slice(&'a Net, std::ops::Range<usize>),
}

impl Wiring {
    /// The ports come first in `namer`, so their names do not depend on what is inside.
    pub fn new(circuit: &Circuit, namer: &mut Namer, outputs: Outputs) -> Self {
        let mut wiring = Self {
            nets: Vec::new(),
            homes: vec![None; circuit.bit_count()],
        };
        // A three-state output that is joined to a net lives in that net, and needs none of its own.
        let joined_bits = circuit.list_joined_bits();
        for (driver, _) in &joined_bits {
            wiring.homes[driver.index()] = Some((0, 0));
        }
        let is_stored = |bit: &Bit| {
            circuit
                .get_driver(*bit)
                .is_some_and(|block| matches!(block.block_type, BlockType::Register(_)))
        };
        let names = if circuit.has_boundary() {
            circuit.compute_bit_names()
        } else {
            Vec::new()
        };
        let port_names = namer.claim_all(
            &circuit
                .ports()
                .iter()
                .map(|port| port.net.name.clone())
                .collect_vec(),
        );
        for (port, name) in circuit.ports().iter().zip(port_names) {
            if port.net.bits.is_empty() {
                continue;
            }
            // Other tools would take an inner net called `a[3]` for that bit of the port.
            port.net
                .iter_named_bits()
                .filter(|_| port.net.range.is_some())
                .for_each(|(name, _)| namer.reserve(&name));
            let keeps_names = || {
                port.net
                    .iter_named_bits()
                    .all(|(name, bit)| !is_stored(&bit) || names[bit.index()] == Some(name))
            };
            let is_home = port.direction == Direction::Output
                && outputs == Outputs::Readable
                && keeps_names();
            let driver = is_home
                .then(|| wiring.free_driver(circuit, &port.net.bits))
                .flatten();
            wiring.declare(
                Net {
                    name,
                    ..port.net.clone()
                },
                Some(port.direction),
                driver.unwrap_or(Driver::Elsewhere),
            );
        }
        let first_inner = wiring.nets.len();
        for label in circuit.labels() {
            if let Some(driver) = wiring.free_driver(circuit, &label.bits) {
                wiring.declare(label.clone(), None, driver);
            }
        }
        for bit in circuit.iter_bits().filter(is_stored) {
            if let (None, Some(name)) = (wiring.homes[bit.index()], &names[bit.index()]) {
                wiring.declare(Net::new(name.clone(), &[bit]), None, Driver::Registers);
            }
        }
        let wanted = wiring.nets[first_inner..]
            .iter()
            .map(|declared| declared.net.name.clone())
            .collect_vec();
        wiring.nets[first_inner..]
            .iter_mut()
            .zip(namer.claim_all(&wanted))
            .for_each(|(it, name)| it.net.name = name);
        wiring.declare_the_rest(circuit, namer);
        for (driver, net) in joined_bits {
            wiring.homes[driver.index()] = wiring.homes[net.index()];
        }
        let inout_bits = circuit.list_inout_bits();
        for port in wiring
            .nets
            .iter_mut()
            .filter(|port| port.direction == Some(Direction::Input))
        {
            port.is_inout = port.net.bits.iter().any(|bit| inout_bits.contains(bit));
        }
        wiring
    }

    /// What drives `bits`, if they can be a net of their own: all of one sort, distinct, and in no other net.
    fn free_driver(&self, circuit: &Circuit, bits: &[Bit]) -> Option<Driver> {
        let driver = |bit: &Bit| {
            let block = circuit
                .get_driver(*bit)
                .filter(|_| self.homes[bit.index()].is_none())?;
            Some(if matches!(block.block_type, BlockType::Register(_)) {
                Driver::Registers
            } else {
                Driver::Logic
            })
        };
        bits.iter()
            .map(driver)
            .all_equal_value()
            .ok()?
            .filter(|_| bits.len() == 1 || bits.iter().all_unique())
    }

    fn declare_the_rest(&mut self, circuit: &Circuit, namer: &mut Namer) {
        for block in circuit.iter_blocks() {
            if block
                .iter_outputs()
                .all(|bit| self.homes[bit.index()].is_some())
            {
                continue;
            }
            for mut bits in block.get_output_signals() {
                bits.retain(|bit| self.homes[bit.index()].is_none());
                if let Some(driver) = self.free_driver(circuit, &bits) {
                    self.declare(
                        Net::new(
                            namer.invent(&format_compact!("n{}", bits[0].index())),
                            &bits,
                        ),
                        None,
                        driver,
                    );
                }
            }
        }
    }

    fn declare(&mut self, net: Net, direction: Option<Direction>, driver: Driver) {
        if driver != Driver::Elsewhere || direction == Some(Direction::Input) {
            (0..)
                .zip(&net.bits)
                .for_each(|(at, bit)| self.homes[bit.index()] = Some((self.nets.len() as u32, at)));
        }
        self.nets.push(Declared {
            net,
            direction,
            is_inout: false,
            driver,
        });
    }

    /// The outputs that must be assigned from the nets in which their bits live.
    pub fn copies(&self) -> impl Iterator<Item = &Net> {
        let is_copy = |it: &&Declared| {
            it.direction == Some(Direction::Output) && it.driver == Driver::Elsewhere
        };
        self.nets
            .iter()
            .filter(is_copy)
            .map(|declared| &declared.net)
    }

    /// The parts of a signal, the most significant first.
    pub fn runs<'a>(&'a self, bits: &'a [Bit]) -> impl Iterator<Item = Run<'a>> + Clone {
        let home = |bit: &Bit| self.homes[bit.index()];
        bits.chunk_by(move |low, high| home(low).map(|(net, at)| (net, at + 1)) == home(high))
            .rev()
            .map(move |run| match home(&run[0]) {
                Some((net, at)) => Run::Slice(
                    &self.nets[net as usize].net,
                    at as usize..at as usize + run.len(),
                ),
                None => Run::Constants(run),
            })
    }
}

/// Adds a note for each port of `circuit` that [`Wiring`] leaves out.
pub fn note_empty_ports(circuit: &Circuit, notes: &mut Notes) {
    for Port { net, .. } in circuit.ports() {
        if net.bits.is_empty() {
            notes.add(format!("port `{}` has no bits, and is left out", net.name));
        }
    }
}

/// Constant bits as binary digits, the most significant first.
pub fn digits(bits: &[Bit]) -> Name {
    known_digits(bits.iter().map(|bit| bit.as_constant()), '0')
}

/// Binary digits, the most significant first, with `unknown` for each value that is not known.
pub fn known_digits(values: impl DoubleEndedIterator<Item = Option<bool>>, unknown: char) -> Name {
    values
        .rev()
        .map(|value| value.map_or(unknown, |value| if value { '1' } else { '0' }))
        .collect()
}
