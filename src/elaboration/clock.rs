//! Decides where a definition may leave a clock to the sheet that contains it.

use rustc_hash::FxHashMap;

use crate::ir::{Bit, Block, BlockType, Circuit};

/// Returns the index of the one-bit input pin at [`BlockType::find_clock_position`].
pub(super) fn find_clock_pin(block_type: &BlockType) -> Option<usize> {
    let clock_position = block_type.find_clock_position()?;
    let mut position = 0;
    for (index, pin) in block_type.get_input_pins().iter().enumerate() {
        if position == clock_position && pin.width == 1 {
            return Some(index);
        }
        position += pin.width;
    }
    None
}

/// Selects the main clocks that decompiled definitions omit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ClockOmission {
    /// Those that elaboration restores with the same name and position.
    Lossless,
    /// All that only clock flip-flops.
    WhereverPossible,
}

/// Finds the clock ports and clock pins that decompiled definitions omit.
pub(super) struct ClockAnalysis {
    omission: ClockOmission,
    /// Whether a call of each composite block type may omit its clock pin.
    is_omissible_by_type: FxHashMap<BlockType, bool>,
}

impl ClockAnalysis {
    pub fn new(omission: ClockOmission) -> Self {
        Self {
            omission,
            is_omissible_by_type: FxHashMap::default(),
        }
    }

    /// Returns the index of the input pin that a call of `block` omits, in a definition whose `Delay` has `sheet_clock`.
    pub fn find_omitted_pin(&mut self, block: Block, sheet_clock: Option<Bit>) -> Option<usize> {
        let position = block.block_type.find_clock_position()?;
        if Some(block.inputs[position]) != sheet_clock || !self.is_pin_omissible(block.block_type) {
            return None;
        }
        find_clock_pin(block.block_type)
    }

    /// `block_type` must have a [clock position](BlockType::find_clock_position).
    fn is_pin_omissible(&mut self, block_type: &BlockType) -> bool {
        let BlockType::Composite(composite) = block_type else {
            return true;
        };
        // A don't-touch wrapper around a register has no main clock.
        if composite.body().clock().is_none() {
            return true;
        }
        if let Some(is_omissible) = self.is_omissible_by_type.get(block_type) {
            return *is_omissible;
        }
        let is_omissible = self.count_omitted_pins(composite.body()) > Some(0);
        self.is_omissible_by_type
            .insert(block_type.clone(), is_omissible);
        is_omissible
    }

    /// Whether the top definition for `circuit` omits the port of its main clock.
    pub fn is_port_omitted(&mut self, circuit: &Circuit) -> bool {
        self.count_omitted_pins(circuit)
            .is_some_and(|count| count > 0 || circuit.supplied_clock().is_some())
    }

    /// Counts the clock pins that calls omit in the definition for `circuit`. Returns `None` if that definition needs a
    /// port for the main clock.
    fn count_omitted_pins(&mut self, circuit: &Circuit) -> Option<usize> {
        let clock = circuit.clock()?;
        let is_port_omissible = match self.omission {
            ClockOmission::Lossless => circuit.has_default_clock_port(),
            ClockOmission::WhereverPossible => {
                circuit.iter_inputs().any(|net| net.bits[..] == [clock])
            }
        };
        if !is_port_omissible || circuit.iter_output_bits().any(|bit| bit == clock) {
            return None;
        }

        let mut count = 0;
        for block in circuit.iter_blocks() {
            match block.inputs.iter().filter(|bit| **bit == clock).count() {
                0 => {}
                1 if self.find_omitted_pin(block, Some(clock)).is_some() => count += 1,
                _ => return None,
            }
        }
        Some(count)
    }
}
