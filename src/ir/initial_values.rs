//! Changes which registers have initial values.

use super::circuit::{BlockType, Circuit};
use super::device::Device;
use super::register::Register;

impl BlockType {
    /// Returns this type if it is a register in which some bit has an initial value.
    pub fn as_initialized_register(&self) -> Option<&Register> {
        self.as_register()
            .filter(|register| register.initial.iter().any(Option::is_some))
    }

    /// Returns the block type in which every register and every storage node, at any depth, may start at any value.
    pub fn to_uninitialized(&self) -> Self {
        if let Self::Register(register) = self {
            let mut register = Register::clone(register);
            register.initial.fill(None);
            return Self::from_register(register);
        }
        if let Some(Device::StorageNode { initial, .. }) = self.as_device() {
            let device = Device::StorageNode {
                initial,
                is_unknown: true,
            };
            return device.to_block_type(self.input_bit_count());
        }
        match self.as_composite() {
            Some(composite) if self.has_boundary() => {
                let body = composite.body().map_block_types(Self::to_uninitialized);
                Self::from_body(body, composite.parameters().to_vec())
            }
            _ => self.clone(),
        }
    }
}

impl Circuit {
    pub fn has_initial_value(&self) -> bool {
        self.has_boundary_type(&|block_type| block_type.as_initialized_register().is_some())
    }

    /// Returns this circuit with no initial value on any register, at any depth of hierarchy.
    pub fn without_initial_values(&self) -> Self {
        self.map_block_types(BlockType::to_uninitialized)
    }

    /// Returns the flattened refinement in which every register bit with no initial value starts at 1.
    pub fn with_unknown_bits_high(&self) -> Self {
        self.flatten_hierarchy().map_block_types(|block_type| {
            let BlockType::Register(register) = block_type else {
                return block_type.clone();
            };
            let mut register = Register::clone(register);
            for initial in &mut register.initial {
                initial.get_or_insert(true);
            }
            BlockType::from_register(register)
        })
    }
}
