//! Devices as blocks of a circuit: conversion to and from block types, counting and flattening.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::black_box::{BlackBox, BlackBoxKind};
use super::circuit::{BlockType, Circuit};
use super::device::Device;

impl Device {
    /// Returns the block type of this device. `input_count` applies only to junctions and storage nodes.
    pub fn to_block_type(self, input_count: usize) -> BlockType {
        BlockType::BlackBox(Arc::new(BlackBox::from_device(self, input_count)))
    }
}

impl BlockType {
    pub fn as_device(&self) -> Option<Device> {
        match self.as_black_box()?.nature {
            BlackBoxKind::Device(device) => Some(device),
            BlackBoxKind::Foreign
            | BlackBoxKind::Undefined
            | BlackBoxKind::Gears(_)
            | BlackBoxKind::ThreeState(_)
            | BlackBoxKind::DontCare => None,
        }
    }

    /// Counts the transistor devices in the block, at any depth.
    pub fn transistor_count(&self) -> usize {
        match self.as_composite() {
            Some(composite) => composite.body().transistor_count(),
            None => matches!(self.as_device(), Some(Device::Transistor(..))).into(),
        }
    }
}

impl Circuit {
    /// Whether the circuit contains a device at any depth.
    pub fn has_devices(&self) -> bool {
        let contains_device = |block_type: &BlockType| match block_type.as_composite() {
            Some(composite) => composite.body().has_devices(),
            None => block_type.as_device().is_some(),
        };
        self.has_boundary() && self.block_types().iter().any(contains_device)
    }

    /// Flattens the hierarchy and replaces each one-input junction by a wire.
    pub fn flatten_devices(&self) -> Self {
        let is_wire = |block_type: &BlockType| {
            block_type.as_device() == Some(Device::Junction) && block_type.input_bit_count() == 1
        };
        let flattened = self.flatten_hierarchy();
        let mut circuit = flattened
            .rebuild_with(|_, block, inputs| is_wire(block.block_type).then(|| inputs.into()))
            .unwrap_or_else(|_| flattened.into_owned());

        // Hierarchical and duplicate labels would clutter a schematic, so keep one top-level label per signal.
        let mut labeled_signals = FxHashSet::default();
        circuit.labels.retain(|label| {
            if label.name.contains('.') {
                return false;
            }
            labeled_signals.insert(label.bits.clone())
        });
        circuit
    }

    /// Counts the transistor devices in the circuit, at any depth.
    pub fn transistor_count(&self) -> usize {
        let count_by_type: Vec<usize> = self
            .block_types()
            .iter()
            .map(BlockType::transistor_count)
            .collect();
        self.iter_blocks()
            .map(|block| count_by_type[block.type_index()])
            .sum()
    }
}
