//! Don't-touch blocks, whose structure synthesis must preserve.
//!
//! The attribute is a composite wrapper around the block. It is applied recursively down to the primitives, so inlining
//! a block never loses it. A register has a flag instead, because a wrapper on a cycle would be inlined.

use compact_str::format_compact;

use super::bit::Bit;
use super::builder::{BitDriver, CircuitBuilder};
use super::circuit::{BlockType, Circuit};
use super::primitive::Gate;
use super::register::Register;
use super::type_name::{DONT_TOUCH_PARAMETER, DONT_TOUCH_PREFIX};
use crate::expression::Value;

impl BlockType {
    /// Returns an equivalent block type that synthesis implements only by its definition.
    pub fn to_dont_touch(&self) -> Self {
        if self.is_dont_touch() || self.as_black_box().is_some() {
            return self.clone();
        }

        if let Self::Register(register) = self {
            return Self::from_register(Register {
                dont_touch: true,
                ..Register::clone(register)
            });
        }

        let body = if let Self::Composite(composite) = self {
            composite.body().to_dont_touch()
        } else if let Some(bit_slice) = self.to_bit_slice()
            && bit_slice != *self
        {
            // A word may feed back into other positions of a bitwise block, so each bit slice gets its own wrapper.
            self.build_sliced_body(&bit_slice.to_dont_touch())
        } else {
            Circuit::from_block_type(self)
        };

        let name = format_compact!("{DONT_TOUCH_PREFIX}{}", self.get_type_name());
        let mut parameters = self.get_parameters();
        parameters.push((DONT_TOUCH_PARAMETER.into(), Value::Int(1)));
        Self::from_body(body.with_name(name), parameters)
    }

    /// Builds a circuit with the pins of this bitwise block and one `bit_slice` block per output bit.
    fn build_sliced_body(&self, bit_slice: &Self) -> Circuit {
        Circuit::from_block_type(self)
            .rebuild_with(|builder, _, inputs| {
                Some(builder.add_bit_slices(self, bit_slice, inputs))
            })
            .expect("the bit slices have the same interface as the block")
    }

    pub fn is_dont_touch(&self) -> bool {
        if let Self::Register(register) = self {
            return register.dont_touch;
        }
        let Self::Composite(composite) = self else {
            return false;
        };
        let last_parameter = composite.parameters().last();
        last_parameter.is_some_and(|(name, _)| name == DONT_TOUCH_PARAMETER)
            && composite.body().name().starts_with(DONT_TOUCH_PREFIX)
    }

    /// Whether the block is don't-touch or contains a don't-touch block at any depth.
    pub fn has_dont_touch(&self) -> bool {
        let Self::Composite(composite) = self else {
            return self.is_dont_touch();
        };
        self.is_dont_touch()
            || composite
                .body()
                .block_types()
                .iter()
                .any(Self::has_dont_touch)
    }

    /// Returns the wrapped block type if this is a don't-touch wrapper around a single gate, operator or cell.
    pub fn as_dont_touch_primitive(&self) -> Option<&Self> {
        let body = self.as_composite()?.body();
        if !self.is_dont_touch() || body.block_count() != 1 {
            return None;
        }
        body.block_types()
            .first()
            .filter(|inner| !inner.is_dont_touch() && !inner.is_boundary())
    }

    /// Whether refinement keeps the block as a boundary element instead of lowering it into the AIG.
    pub fn is_synthesis_boundary(&self) -> bool {
        self.is_boundary() || self.as_dont_touch_primitive().is_some()
    }

    /// Returns the type name without the don't-touch prefix, as it is written in a block call.
    pub fn get_base_type_name(&self) -> &str {
        let name = self.get_type_name();
        if self.is_dont_touch() {
            &name[DONT_TOUCH_PREFIX.len()..]
        } else {
            name
        }
    }
}

impl CircuitBuilder {
    /// Makes the blocks from the index `first_block` on don't-touch.
    pub fn preserve_blocks_from(&mut self, first_block: usize) {
        for index in first_block..self.block_count() {
            self.preserve_block(index);
        }
    }

    /// Makes the registers among the blocks from the index `first_block` on don't-touch.
    pub fn preserve_registers_from(&mut self, first_block: usize) {
        for index in first_block..self.block_count() {
            let type_index = self.block_records[index].type_index as usize;
            if matches!(self.block_types[type_index], BlockType::Register(_)) {
                self.preserve_block(index);
            }
        }
    }

    /// Makes the nets of the driven `wires` survive synthesis. A register or a cell that drives one becomes don't-touch.
    /// Other logic gets a don't-touch buffer in front of the wire.
    pub fn preserve_nets(&mut self, wires: &[Bit]) {
        let buffer = BlockType::from_gate(Gate::Buffer, 1).to_dont_touch();
        for wire in wires {
            let Some(root) = self
                .find_root(*wire)
                .filter(|root| root.as_constant().is_none())
            else {
                continue;
            };
            if let (BitDriver::Block(block), _) = self.bit_drivers[root.index()] {
                let block_type =
                    &self.block_types[self.block_records[block.index()].type_index as usize];
                let is_cell = matches!(block_type, BlockType::Cell(_));
                if is_cell || block_type.is_synthesis_boundary() || block_type.is_dont_touch() {
                    self.preserve_block(block.index());
                    continue;
                }
            }
            if let (BitDriver::Alias(source), line) = self.bit_drivers[wire.index()] {
                self.set_line(line);
                let output = self.add_block(&buffer, &[source])[0];
                self.bit_drivers[wire.index()].0 = BitDriver::Alias(output);
            }
        }
    }

    fn preserve_block(&mut self, index: usize) {
        let block_type =
            self.block_types[self.block_records[index].type_index as usize].to_dont_touch();
        self.block_records[index].type_index = self.intern_block_type(&block_type) as u32;
    }
}

impl Circuit {
    /// Returns a copy in which every block is don't-touch.
    pub fn to_dont_touch(&self) -> Self {
        self.map_block_types(BlockType::to_dont_touch)
    }
}
