//! The main clock of a circuit: the input that clocks the registers which a drawing shows as `Delay`.
//!
//! Every register has a clock pin, so marking an input as the main clock never changes what a circuit does. The mark
//! tells which port a simulation drives by itself, and which one a drawing leaves out. The main clock is *supplied* if
//! the source does not declare it, as in a sheet or an AIGER file. It is then the first port.

use super::bit::{Bit, CONSTANT_BIT_COUNT};
use super::builder::{BitDriver, CircuitBuilder};
use super::circuit::{BlockType, Circuit};
use super::port::{Direction, Net, Port};
use super::register::Clocking;
use crate::base::Name;

/// Returns the name of a supplied clock beside `ports`: `clk`, with underscores until it is unique.
fn choose_clock_name<'a>(ports: impl Iterator<Item = &'a Port> + Clone) -> Name {
    let mut name = Name::new("clk");
    while ports.clone().any(|port| port.net.name == name) {
        name.push('_');
    }
    name
}

impl CircuitBuilder {
    /// Marks `input` as the main clock.
    pub fn set_clock(&mut self, input: Bit) {
        self.is_clock_supplied &= self.clock == Some(input);
        self.clock = Some(input);
    }

    /// Returns the main clock. If there is none yet, the circuit gains a supplied one.
    pub fn get_or_supply_clock(&mut self) -> Bit {
        if let Some(clock) = self.clock {
            return clock;
        }
        let clock = self.create_wire();
        self.bit_drivers[clock.index()].0 = BitDriver::External;
        self.clock = Some(clock);
        self.is_clock_supplied = true;
        clock
    }

    /// Marks the main clock of `source`, whose input bits are `inputs` in this builder.
    pub fn copy_clock(&mut self, source: &Circuit, inputs: &[Bit]) {
        self.clock = source.get_clock_index().map(|index| inputs[index]);
        self.is_clock_supplied = source.is_clock_supplied;
    }

    /// Adds the port of a supplied clock that has none yet. Its name depends on those of all other ports.
    pub(super) fn add_supplied_clock_port(&mut self) {
        let Some(clock) = self.clock.filter(|_| self.is_clock_supplied) else {
            return;
        };
        let ports = self.ports.iter().map(|(port, _)| port);
        let is_clock_port =
            |port: &Port| port.direction == Direction::Input && port.net.bits.contains(&clock);
        if ports.clone().any(is_clock_port) {
            return;
        }
        let port = Port {
            direction: Direction::Input,
            net: Net::new(choose_clock_name(ports), &[clock]),
        };
        self.ports.insert(0, (port, 0));
    }
}

impl Circuit {
    /// The input bit that is marked as the main clock.
    pub fn clock(&self) -> Option<Bit> {
        self.clock
    }

    /// The main clock, if the circuit's source does not declare it.
    pub fn supplied_clock(&self) -> Option<Bit> {
        self.clock.filter(|_| self.is_clock_supplied)
    }

    /// Returns the position of the main clock among the input bits.
    pub fn get_clock_index(&self) -> Option<usize> {
        self.clock.map(|clock| clock.index() - CONSTANT_BIT_COUNT)
    }

    /// Whether the main clock has the position and the name that a supplied one would have.
    pub fn has_default_clock_port(&self) -> bool {
        let (Some(clock), [first, others @ ..]) = (self.clock, self.ports()) else {
            return false;
        };
        first.direction == Direction::Input
            && first.net == Net::new(choose_clock_name(others.iter()), &[clock])
    }

    /// Makes a supplied clock an ordinary port, which files list and comparisons pair like any other.
    pub fn with_clock_port(self) -> Self {
        Self {
            is_clock_supplied: false,
            ..self
        }
    }

    /// Removes the mark of the main clock, which stays as an ordinary input.
    pub fn without_main_clock(self) -> Self {
        Self {
            clock: None,
            ..self.with_clock_port()
        }
    }

    /// Adds an unused supplied clock, unless the circuit has a main clock.
    pub fn with_supplied_clock(self) -> Self {
        if self.clock.is_some() {
            return self;
        }
        let (mut builder, inputs, outputs) = CircuitBuilder::from_interface(&self);
        builder.get_or_supply_clock();
        self.copy_into(builder, &inputs, &outputs)
    }

    /// Gives both `circuits` a supplied clock if either has one, so that circuits with the same declared ports have the
    /// same ports.
    pub fn align_supplied_clocks(circuits: [Self; 2]) -> [Self; 2] {
        if circuits.iter().any(|circuit| circuit.is_clock_supplied) {
            circuits.map(Self::with_supplied_clock)
        } else {
            circuits
        }
    }

    /// Removes the port of the supplied clock, and connects its fanouts to the input bit `clock`, which becomes the main
    /// clock.
    ///
    /// # Panics
    /// Unless the circuit has a supplied clock, and `clock` is another input bit.
    pub fn connect_supplied_clock(&self, clock: Bit) -> Self {
        assert!(self.is_clock_supplied && self.clock != Some(clock));
        let (mut builder, mut inputs, outputs) = CircuitBuilder::from_interface(self);
        builder.ports.remove(0);
        inputs[0] = inputs[clock.index() - CONSTANT_BIT_COUNT];
        builder.set_clock(inputs[0]);
        self.copy_into(builder, &inputs, &outputs)
    }

    /// Copies all blocks into `builder`, between its `inputs` and its output wires `outputs`.
    fn copy_into(&self, mut builder: CircuitBuilder, inputs: &[Bit], outputs: &[Bit]) -> Self {
        let bit_map = builder.copy_blocks(self, inputs, |builder, block, inputs| {
            self.copy_block(builder, block, inputs)
        });
        self.finish_copy(builder, &bit_map, outputs)
            .expect("changing the input ports creates no loop")
    }
}

impl BlockType {
    /// Returns the position among the input bits of the pin that a sheet may supply its clock to: the clock of a
    /// rising-edge flip-flop, or the main clock of a composite's body.
    pub fn find_clock_position(&self) -> Option<usize> {
        if let Self::Register(register) = self {
            return (register.clocking == Clocking::RISING).then_some(register.width());
        }
        let body = self.as_composite()?.body();
        if let [inner @ Self::Register(_)] = body.block_types()
            && self.is_dont_touch()
            && self.get_base_type_name() == inner.get_type_name()
        {
            return inner.find_clock_position();
        }
        body.get_clock_index()
    }

    /// Whether the first pin is a supplied clock, which the block type's definition does not declare.
    pub fn has_supplied_clock(&self) -> bool {
        self.as_composite()
            .is_some_and(|composite| composite.body().is_clock_supplied)
    }
}
