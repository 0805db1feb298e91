//! Undriven nets, open inputs and out-of-range selects, which are errors only if they can affect an output.
//!
//! A module does not show which of its outputs are used. Each such bit is therefore driven by a marker until the whole
//! hierarchy is built.

use std::sync::Arc;

use indexmap::IndexSet;

use super::part::{Instance, Part};
use crate::aig::traverse_preorder;
use crate::base::FormatError;
use crate::ir::{
    Bit, BlackBox, BlackBoxKind, BlockType, Circuit, CircuitBuilder, CircuitError, Direction, Pin,
    Signal,
};

/// The type name of a marker. No name in a source file has white space.
const MARKER_NAME: &str = "undefined bit";

/// The line and the cause of the error that each marker stands for.
#[derive(Default)]
pub struct UndefinedBits(IndexSet<(Option<u32>, String)>);

impl UndefinedBits {
    /// Returns a bit that causes `error` if it can affect an output of the top module.
    pub fn create_marker(&mut self, builder: &mut CircuitBuilder, error: FormatError) -> Bit {
        let (index, _) = self.0.insert_full((error.line, error.cause));
        let marker = BlackBox {
            name: MARKER_NAME.into(),
            parameters: vec![("index".into(), index.to_string().into())],
            inputs: Vec::new(),
            outputs: vec![Pin::new("y", 1)],
            nature: BlackBoxKind::Undefined,
        };
        builder.add_block(&BlockType::BlackBox(Arc::new(marker)), &[])[0]
    }

    /// Drives each bit of `builder` that is read but has no driver by a marker.
    pub fn mark_undriven_bits(&mut self, builder: &mut CircuitBuilder) -> Result<(), CircuitError> {
        for (bit, error) in builder.list_undriven_bits()? {
            let marker = self.create_marker(builder, error.into());
            builder.connect_bit(bit, marker)?;
        }
        Ok(())
    }

    /// Like [`Part::add`], but drives the open inputs that `part` needs by markers. `line` is that of the instance.
    pub fn add_instance(
        &mut self,
        builder: &mut CircuitBuilder,
        part: &Part,
        mut inputs: Vec<Option<Bit>>,
        instance: &Instance,
        line: Option<u32>,
    ) -> Result<Signal, String> {
        let result = part.add(builder, &inputs, instance);
        if result.is_ok() || !inputs.contains(&None) {
            return result;
        }
        for (name, port) in &part.ports {
            if port.direction != Direction::Input || !inputs[port.positions.clone()].contains(&None)
            {
                continue;
            }
            let instance_name = instance.name.unwrap_or_default();
            let cause = format!("instance `{instance_name}`: input `{name}` is not connected");
            let marker = self.create_marker(builder, FormatError { line, cause });
            for input in &mut inputs[port.positions.clone()] {
                input.get_or_insert(marker);
            }
        }
        part.add(builder, &inputs, instance)
    }

    /// Returns `top` with 0 for each marker, or the error of the first marker that can affect it.
    pub fn remove_markers(mut self, top: Circuit) -> Result<Circuit, FormatError> {
        if self.0.is_empty() {
            return Ok(top);
        }
        match find_observable_marker(&top).and_then(|index| self.0.swap_remove_index(index)) {
            Some((line, cause)) => Err(FormatError { line, cause }),
            None => {
                Ok(top.zero_source_blocks(&|block_type| get_marker_index(block_type).is_some()))
            }
        }
    }
}

fn get_marker_index(block_type: &BlockType) -> Option<usize> {
    let black_box = block_type.as_black_box()?;
    if black_box.name != MARKER_NAME {
        return None;
    }
    black_box.parameters.first()?.1.parse().ok()
}

/// Returns the lowest index of a marker in the sequential fanin cone of the outputs and of the foreign black boxes,
/// after constant propagation.
fn find_observable_marker(top: &Circuit) -> Option<usize> {
    let bit_level = top.bit_blast();
    let aig = &bit_level.aig;
    let mut roots = aig.outputs[..bit_level.port_output_count()].to_vec();
    let mut element_by_node = vec![None; aig.node_count()];
    for (element, inputs, outputs) in bit_level.iter_boundary_pins() {
        if element.block_type.has_side_effects() {
            roots.extend_from_slice(inputs);
        }
        for node in outputs {
            element_by_node[node.index()] = Some((element, inputs));
        }
    }

    let mut is_visited = vec![false; aig.node_count()];
    let mut marker_indices = Vec::new();
    while let Some(root) = roots.pop() {
        traverse_preorder([root.node()], |node| {
            if std::mem::replace(&mut is_visited[node.index()], true) {
                return None;
            }
            if let Some((element, inputs)) = element_by_node[node.index()] {
                marker_indices.extend(get_marker_index(&element.block_type));
                roots.extend_from_slice(inputs);
            }
            aig.get_fanins(node)
        });
    }
    marker_indices.into_iter().min()
}
