//! Structural transformations that need no rule: inlining, dead block elimination, structural hashing, and the
//! normalization of registers.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::bit::{Bit, Signal};
use super::builder::CircuitBuilder;
use super::circuit::{BlockType, Circuit};
use super::graph::Block;
use super::port::Pin;
use super::primitive::{Gate, WordOperator};
use super::register::{Clocking, Level, Register};

impl Circuit {
    /// Returns a circuit with a single block of `block_type`, whose pins become the ports.
    pub fn from_block_type(block_type: &BlockType) -> Self {
        let mut builder = CircuitBuilder::new(block_type.get_type_name());
        let mut inputs = Signal::new();
        for pin in block_type.get_input_pins() {
            inputs.extend(builder.add_input(pin.name, pin.width));
        }
        if let Some(composite) = block_type.as_composite() {
            builder.copy_clock(composite.body(), &inputs);
        }

        let outputs = builder.add_block(block_type, &inputs);
        let output_pins = block_type.get_output_pins();
        for (pin, bits) in output_pins
            .iter()
            .zip(Pin::split_values(&output_pins, &outputs))
        {
            builder.add_output(pin.name.clone(), bits);
        }
        builder
            .build_circuit()
            .expect("a single block is within the size limits")
    }

    /// Replaces each top-level composite block for which `should_inline` holds by its body.
    pub fn inline_blocks(&self, should_inline: impl Fn(Block) -> bool) -> Self {
        self.rebuild_with(|builder, block, inputs| {
            let composite = block.block_type.as_composite()?;
            if !should_inline(block) {
                return None;
            }
            // Later passes need hierarchical names only for registers and black boxes.
            let instance_name = block
                .block_type
                .has_boundary()
                .then(|| self.get_instance_name(block));
            Some(builder.inline_circuit(composite.body(), inputs, instance_name.as_deref()))
        })
        .expect("a composite's body has the same interface as its block")
    }

    /// Inlines composite blocks until no top-level block type satisfies `should_inline`.
    pub fn inline_recursively(&self, should_inline: impl Fn(&BlockType) -> bool) -> Cow<'_, Self> {
        let mut circuit = Cow::Borrowed(self);
        loop {
            let is_selected: Vec<bool> = circuit
                .block_types()
                .iter()
                .map(|block_type| block_type.as_composite().is_some() && should_inline(block_type))
                .collect();
            if !is_selected.contains(&true) {
                return circuit;
            }
            circuit = Cow::Owned(circuit.inline_blocks(|block| is_selected[block.type_index()]));
        }
    }

    /// Inlines all composite blocks, at every depth.
    pub fn flatten_hierarchy(&self) -> Cow<'_, Self> {
        self.inline_recursively(|_| true)
    }

    /// Returns for each block whether it has side effects or is don't-touch, or is in the transitive fanin of an output
    /// or of such a block.
    pub fn mark_live_blocks(&self) -> Vec<bool> {
        let mut is_live = vec![false; self.block_count()];
        let mut roots: Vec<Bit> = self.iter_output_bits().collect();
        let is_root: Vec<bool> = self
            .block_types()
            .iter()
            .map(|block_type| block_type.has_side_effects() || block_type.has_dont_touch())
            .collect();
        for block in self.iter_blocks() {
            if is_root[block.type_index()] {
                is_live[block.id.index()] = true;
                roots.extend(block.inputs);
            }
        }
        self.mark_fanin_blocks(roots, &mut is_live);
        is_live
    }

    /// Removes buffers and dead blocks, and merges blocks with the same type and inputs (structural hashing). Blocks
    /// that contain a boundary or a don't-touch block are never merged.
    pub fn to_normalized(&self) -> Self {
        let is_live = self.mark_live_blocks();
        let has_dont_touch: Vec<bool> = self
            .block_types()
            .iter()
            .map(BlockType::has_dont_touch)
            .collect();
        let mut outputs_by_key: FxHashMap<(usize, Signal), Signal> = FxHashMap::default();

        self.rebuild_with(|builder, block, inputs| {
            if !is_live[block.id.index()] {
                return Some(builder.create_wires(block.iter_outputs().len()));
            }
            if matches!(
                block.block_type,
                BlockType::Gate {
                    gate: Gate::Buffer,
                    ..
                }
            ) {
                return Some(inputs.into());
            }
            if block.block_type.has_boundary() || has_dont_touch[block.type_index()] {
                return None;
            }

            let mut operands = Pin::split_values(&block.block_type.get_input_pins(), inputs);
            if block.block_type.is_commutative() {
                operands.sort_unstable();
            }
            let canonical_inputs = operands.into_iter().flatten().copied().collect();
            let outputs = outputs_by_key
                .entry((block.type_index(), canonical_inputs))
                .or_insert_with(|| self.copy_block(builder, block, inputs));
            Some(outputs.clone())
        })
        .expect("merging identical blocks creates no loop")
    }
}

impl Register {
    /// Returns an equivalent circuit of gates and one-bit registers that have active-high controls and no enable, or
    /// `None` if this register already has that form.
    pub fn to_normalized_circuit(&self) -> Option<Circuit> {
        let mut builder = CircuitBuilder::new("Register");
        let mut inputs = Signal::new();
        for pin in self.iter_input_pins() {
            inputs.extend(builder.add_input(pin.name, pin.width));
        }

        let (clocking, clock_level) = match self.clocking {
            Clocking::Edge(level) => (Clocking::Edge(Level::High), Some(level)),
            Clocking::Latch(level) => (Clocking::Latch(Level::High), Some(level)),
        };
        let mut make_active_high = |control: Option<Bit>, level: Option<Level>| match level? {
            Level::High => control,
            Level::Low => Some(builder.create_gate(Gate::Not, &[&[control?]])[0]),
        };
        let [clock, enable, reset, set] = self.get_controls(&inputs);
        let clock = make_active_high(clock, clock_level);
        let enable = make_active_high(enable, self.enable);
        let reset = make_active_high(reset, self.reset.as_ref().map(|reset| reset.active));
        let set = make_active_high(set, self.set);

        let state = builder.create_wires(self.width());
        for (position, (&state_bit, &data_bit)) in state.iter().zip(&inputs).enumerate() {
            let mut normalized = Self {
                clocking,
                enable: None,
                set: self.set.map(|_| Level::High),
                ..self.extract_bit(position)
            };
            if let Some(reset) = &mut normalized.reset {
                reset.active = Level::High;
            }
            if normalized == *self {
                return None;
            }

            let mut next_state = data_bit;
            if let Some(enable) = enable {
                let mux_inputs: [&[Bit]; 3] = [&[state_bit], &[data_bit], &[enable]];
                next_state = builder.create_word_operator(WordOperator::Mux, &mux_inputs)[0];
            }
            let pins: Vec<Bit> = [Some(next_state), clock, reset, set]
                .into_iter()
                .flatten()
                .collect();
            let output = builder.add_block(&BlockType::from_register(normalized), &pins)[0];
            builder
                .connect_bit(state_bit, output)
                .expect("a new wire is undriven");
        }
        builder.add_output("q", &state);
        builder.build_circuit().ok()
    }
}
