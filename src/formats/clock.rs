//! Finds the main clock of a circuit that a file declares with clock pins.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ir::{Bit, BlockType, Circuit, Clocking, Composite, Level, Net};

type ByModule<T> = FxHashMap<*const Composite, T>;

/// The clocks of a circuit's flip-flops, other than a supplied clock.
#[derive(Clone, Copy, PartialEq)]
enum FlipFlopClocks {
    None,
    /// The rising edge of the input bit at this position.
    One(usize),
    Other,
}

/// If every flip-flop takes the rising edge of one input, marks that input as the main clock, in the circuit and in its
/// modules. It then also clocks the registers for which the file names no clock.
pub fn adopt_clock(circuit: Circuit) -> Circuit {
    let mut module_clocks = ByModule::default();
    let FlipFlopClocks::One(index) = find_clocks(&circuit, &mut module_clocks) else {
        return circuit;
    };
    let mut marker = ClockMarker {
        module_clocks,
        marked_types: ByModule::default(),
    };
    if circuit.supplied_clock().is_none() {
        return marker.mark_circuit(&circuit, Some(index));
    }
    let clock = circuit
        .iter_input_bits()
        .nth(index)
        .expect("the clock is an input");
    marker.mark_circuit(&circuit.connect_supplied_clock(clock), None)
}

/// Also records the clocks of each module of `circuit` in `module_clocks`.
fn find_clocks(circuit: &Circuit, module_clocks: &mut ByModule<FlipFlopClocks>) -> FlipFlopClocks {
    let mut clock: Option<Bit> = None;
    for block in circuit.iter_blocks() {
        let position = match block.block_type {
            BlockType::Register(register) => match register.clocking {
                Clocking::Edge(Level::High) => register.width(),
                Clocking::Edge(Level::Low) => return FlipFlopClocks::Other,
                Clocking::Latch(_) => continue,
            },
            BlockType::Composite(composite) if block.block_type.has_boundary() => {
                let key = Arc::as_ptr(composite);
                if !module_clocks.contains_key(&key) {
                    let clocks = find_clocks(composite.body(), module_clocks);
                    module_clocks.insert(key, clocks);
                }
                match module_clocks[&key] {
                    FlipFlopClocks::None => continue,
                    FlipFlopClocks::One(position) => position,
                    FlipFlopClocks::Other => return FlipFlopClocks::Other,
                }
            }
            _ => continue,
        };
        let bit = block.inputs[position];
        if Some(bit) != circuit.supplied_clock() && *clock.get_or_insert(bit) != bit {
            return FlipFlopClocks::Other;
        }
    }

    let Some(clock) = clock else {
        return FlipFlopClocks::None;
    };
    circuit
        .iter_input_bits()
        .position(|input| input == clock)
        .map_or(FlipFlopClocks::Other, FlipFlopClocks::One)
}

struct ClockMarker {
    module_clocks: ByModule<FlipFlopClocks>,
    marked_types: ByModule<BlockType>,
}

impl ClockMarker {
    /// Returns `circuit` with its modules marked, and with the input bit at `clock_index` as its main clock.
    fn mark_circuit(&mut self, circuit: &Circuit, clock_index: Option<usize>) -> Circuit {
        let mut marked = circuit.map_block_types(|block_type| self.mark_block_type(block_type));
        if let Some(index) = clock_index {
            marked.clock = marked.iter_input_bits().nth(index);
        }
        marked
    }

    fn mark_block_type(&mut self, block_type: &BlockType) -> BlockType {
        let BlockType::Composite(composite) = block_type else {
            return block_type.clone();
        };
        let key = Arc::as_ptr(composite);
        let Some(&FlipFlopClocks::One(index)) = self.module_clocks.get(&key) else {
            return block_type.clone();
        };
        if !self.marked_types.contains_key(&key) {
            let clock_index = (!block_type.has_supplied_clock()).then_some(index);
            let body = self.mark_circuit(composite.body(), clock_index);
            let marked_type = BlockType::from_body(body, composite.parameters().to_vec());
            self.marked_types.insert(key, marked_type);
        }
        self.marked_types[&key].clone()
    }
}

/// If `circuit` has a supplied clock, and also an input with the name of the declared clock of `other`, makes that input
/// its clock. A file in a format without clocks keeps the clock port of its source as an ordinary input.
pub fn adopt_clock_of(circuit: &mut Circuit, other: &Circuit) {
    let find_input = || {
        circuit.supplied_clock()?;
        let index = other
            .get_clock_index()
            .filter(|_| other.supplied_clock().is_none())?;
        let (clock_name, _) = other
            .iter_inputs()
            .flat_map(Net::iter_named_bits)
            .nth(index)?;
        let mut declared_bits = circuit.iter_inputs().skip(1).flat_map(Net::iter_named_bits);
        declared_bits.find(|(name, _)| *name == clock_name)
    };
    if let Some((_, clock)) = find_input() {
        *circuit = circuit.connect_supplied_clock(clock);
    }
}
