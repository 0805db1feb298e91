//! Builds a sequential circuit from one AIG and the boundary elements that close its loops.

use crate::aig::{Aig, Lit};
use crate::base::Name;
use crate::ir::{
    Bit, BlockType, BoundaryElement, Circuit, CircuitBuilder, CircuitError, Clocking, Level, Net,
    Register,
};

/// The first inputs of `aig` are the input ports. Every other input is a wire, which must be driven
/// by an element or a literal if it is read.
pub(super) struct AigCircuitBuilder {
    pub aig: Aig,
    pub ports: Vec<Lit>,
    pub outputs: Vec<Lit>,
    /// The index in `ports` of the main clock. `None` keeps the clock of the source circuit.
    pub clock: Option<usize>,
    drivers: Vec<WireDriver>,
}

struct WireDriver {
    /// `None` if `inputs` drive `wires` directly.
    element: Option<BoundaryElement>,
    inputs: Vec<Lit>,
    wires: Vec<Lit>,
}

impl AigCircuitBuilder {
    /// Creates a builder with one port for each input bit of `source`.
    pub fn new(source: &Circuit) -> Self {
        let mut aig = Aig::new();
        let ports = aig.add_inputs(source.iter_input_bits().len());
        Self {
            aig,
            ports,
            outputs: Vec::new(),
            clock: None,
            drivers: Vec::new(),
        }
    }

    /// Adds `element`, which reads `inputs` and drives `wires`.
    pub fn add_element(&mut self, element: BoundaryElement, inputs: Vec<Lit>, wires: Vec<Lit>) {
        self.drivers.push(WireDriver {
            element: Some(element),
            inputs,
            wires,
        });
    }

    /// Adds a rising-edge flip-flop that drives `wire`.
    pub fn add_delay(
        &mut self,
        name: Name,
        wire: Lit,
        initial: Option<bool>,
        [next_state, clock]: [Lit; 2],
    ) {
        let block_type = BlockType::from_register(Register::new_delay([initial]));
        self.add_element(
            BoundaryElement::new(block_type, name),
            vec![next_state, clock],
            vec![wire],
        );
    }

    /// Adds a latch that drives `wire` and is transparent while `clock` is 1.
    pub fn add_latch(
        &mut self,
        name: Name,
        wire: Lit,
        initial: Option<bool>,
        [data, clock]: [Lit; 2],
    ) {
        let block_type = BlockType::from_register(Register {
            clocking: Clocking::Latch(Level::High),
            ..Register::new_delay([initial])
        });
        self.add_element(
            BoundaryElement::new(block_type, name),
            vec![data, clock],
            vec![wire],
        );
    }

    pub fn connect_wire(&mut self, wire: Lit, value: Lit) {
        self.drivers.push(WireDriver {
            element: None,
            inputs: vec![value],
            wires: vec![wire],
        });
    }

    /// Builds the circuit with the ports of `source`. Fails if a wire that is read has no driver,
    /// or if there is a combinational loop.
    pub fn build_circuit(self, source: &Circuit) -> Result<Circuit, CircuitError> {
        let (mut builder, mut input_bits, outputs) = CircuitBuilder::from_interface(source);
        if let Some(port) = self.clock {
            builder.set_clock(input_bits[port]);
        }
        input_bits.extend(builder.create_wires(self.aig.inputs().len() - input_bits.len()));

        let driver_inputs = self.drivers.iter().flat_map(|driver| &driver.inputs);
        let roots: Vec<Lit> = self.outputs.iter().chain(driver_inputs).copied().collect();
        let root_bits = builder.add_aig(&self.aig.extract_cones(&roots), &input_bits);
        let (output_bits, mut remaining_bits) = root_bits.split_at(outputs.len());
        builder.connect_bits(&outputs, output_bits)?;

        let get_wire_bit = |wire: &Lit| {
            let index = self.aig.inputs().binary_search(&wire.node());
            input_bits[index.expect("a wire is an input of the AIG")]
        };
        for WireDriver {
            element,
            inputs,
            wires,
        } in &self.drivers
        {
            let wire_bits: Vec<Bit> = wires.iter().map(get_wire_bit).collect();
            let pin_bits = remaining_bits
                .split_off(..inputs.len())
                .expect("each driver input is a root");
            let Some(BoundaryElement {
                block_type, name, ..
            }) = element
            else {
                builder.connect_bits(&wire_bits, pin_bits)?;
                continue;
            };

            let element_outputs = builder.add_block(block_type, pin_bits);
            builder.connect_bits(&wire_bits, &element_outputs)?;
            if matches!(block_type, BlockType::Register(_)) {
                builder.add_label(Net::new(name.clone(), &element_outputs));
            } else {
                builder.name_last_block(name.clone());
            }
        }
        builder.build_circuit()
    }
}
