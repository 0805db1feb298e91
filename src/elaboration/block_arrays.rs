//! Finds block arrays: blocks of one type with regular wiring, which can be written as one call with an instance count.
//!
//! Any blocks of one type, in any order, form a valid array, so the heuristics here affect only readability. Blocks are
//! grouped by color refinement, each group is ordered by the bits that it reads, and irregular groups are split.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;

use super::color_refinement::{group_by_key, group_similar_blocks};
use super::wiring_pattern::{BitLocation, BitLocations, count_patterns};
use crate::ir::{Bit, BlockId, BlockType, Circuit};

/// The number of sweeps in which an array may wait for the arrays in its fanin to be ordered. Arrays in a cycle would wait
/// indefinitely.
const MAX_DEFERRED_SWEEPS: usize = 3;
/// The maximum number of input pins that are tried as the primary sort key of an array. Each costs a sort.
const MAX_SORT_KEY_PINS: usize = 6;
/// The minimum length of an array of composite blocks, which are large enough that folding even a pair helps.
const MIN_COMPOSITE_ARRAY_LENGTH: usize = 2;
/// The minimum length of an array of any other block type.
const MIN_ARRAY_LENGTH: usize = 3;

/// Partitions the blocks of `circuit` into arrays, many of which may have a single block. `input_locations` has the
/// locations of the input bits.
pub(super) fn find_block_arrays(
    circuit: &Circuit,
    input_locations: &BitLocations,
) -> Vec<Vec<BlockId>> {
    let mut finder = ArrayFinder {
        circuit,
        bit_locations: input_locations.to_vec(),
        is_located: vec![true; circuit.block_count()],
    };
    for block in circuit.iter_blocks() {
        finder.assign_locations(&[block.id]);
    }

    let mut arrays = group_similar_blocks(circuit);
    finder.sort_arrays(&mut arrays);
    while let Some(split_arrays) = finder.split_irregular_arrays(&arrays) {
        arrays = split_arrays;
    }
    arrays.sort_by_key(|array| array.iter().min().copied());
    arrays
}

/// Concatenates the bits on input `pin` of all blocks of `array`, the first block's least significant.
pub(super) fn collect_array_input(circuit: &Circuit, array: &[BlockId], pin: usize) -> Vec<Bit> {
    array
        .iter()
        .flat_map(|block| circuit.get_block(*block).get_input_signals()[pin])
        .copied()
        .collect()
}

/// For each output pin, concatenates the bits of all blocks of `array`, the first block's least significant.
pub(super) fn collect_array_outputs(circuit: &Circuit, array: &[BlockId]) -> Vec<Vec<Bit>> {
    let signals_by_block = array
        .iter()
        .map(|block| circuit.get_block(*block).get_output_signals())
        .collect_vec();
    let pin_count = signals_by_block[0].len();
    (0..pin_count)
        .map(|pin| {
            signals_by_block
                .iter()
                .flat_map(|signals| &signals[pin])
                .copied()
                .collect()
        })
        .collect()
}

struct ArrayFinder<'a> {
    circuit: &'a Circuit,
    /// The provisional location of each bit. The index of a net that blocks drive is the circuit's bit count plus the index
    /// of the net's first bit, which keeps it distinct from the input nets.
    bit_locations: Vec<Option<BitLocation>>,
    /// Whether the position of each block in its array has been chosen.
    is_located: Vec<bool>,
}

impl ArrayFinder<'_> {
    /// Makes each output pin of `array` one net, with the blocks in their current order.
    fn assign_locations(&mut self, array: &[BlockId]) {
        for bits in collect_array_outputs(self.circuit, array) {
            for (position, bit) in bits.iter().enumerate() {
                let net = self.circuit.bit_count() + bits[0].index();
                self.bit_locations[bit.index()] = Some(BitLocation { net, position });
            }
        }
        for block in array {
            self.is_located[block.index()] = true;
        }
    }

    fn get_block_type(&self, array: &[BlockId]) -> &BlockType {
        self.circuit.get_block(array[0]).block_type
    }

    fn get_pin_range(&self, array: &[BlockId]) -> Range<usize> {
        0..self.get_block_type(array).get_input_pins().len()
    }

    fn is_composite(&self, array: &[BlockId]) -> bool {
        matches!(self.get_block_type(array), BlockType::Composite(_))
    }

    /// Whether each of `bits` is an input, a constant or the output of a located block.
    fn are_bits_located(&self, bits: &[Bit]) -> bool {
        bits.iter().all(|bit| {
            self.circuit
                .get_driver(*bit)
                .is_none_or(|driver| self.is_located[driver.id.index()])
        })
    }

    /// Orders the blocks of each array by the locations of the bits that they read, starting from the input buses.
    fn sort_arrays(&mut self, arrays: &mut [Vec<BlockId>]) {
        for block in arrays.iter().filter(|array| array.len() > 1).flatten() {
            self.is_located[block.index()] = false;
        }
        for sweep in 0..=MAX_DEFERRED_SWEEPS {
            for array in arrays.iter_mut() {
                if !self.is_located[array[0].index()] {
                    self.sort_array(array, sweep);
                }
            }
        }
    }

    /// Orders and locates `array`, using the pins whose drivers are located as sort keys. If those pins do not distinguish
    /// all its blocks, defers the array unless `sweep` is the last.
    fn sort_array(&mut self, array: &mut Vec<BlockId>, sweep: usize) {
        let circuit = self.circuit;
        let located_pins = self
            .get_pin_range(array)
            .filter(|pin| self.are_bits_located(&collect_array_input(circuit, array, *pin)))
            .collect_vec();

        // Constants have no location, so the bits themselves order them by value.
        let compute_pin_key = |block: BlockId, pin: usize| {
            let bits = circuit.get_block(block).get_input_signals()[pin];
            bits.iter()
                .rev()
                .map(|bit| (self.bit_locations[bit.index()], *bit))
                .collect_vec()
        };
        let compute_block_key = |block: &BlockId, rotation: usize| {
            let rotated_pins = located_pins[rotation..]
                .iter()
                .chain(&located_pins[..rotation]);
            rotated_pins
                .map(|pin| compute_pin_key(*block, *pin))
                .collect_vec()
        };
        if sweep < MAX_DEFERRED_SWEEPS
            && !array
                .iter()
                .map(|block| compute_block_key(block, 0))
                .all_unique()
        {
            return;
        }

        let sort_by_rotated_key = |rotation| {
            array
                .iter()
                .copied()
                .sorted_by_cached_key(|block| compute_block_key(block, rotation))
                .collect_vec()
        };
        let rotation_count = located_pins.len().min(MAX_SORT_KEY_PINS);
        let orders = (0..rotation_count)
            .map(sort_by_rotated_key)
            .chain([array.clone()])
            .unique()
            .collect_vec();

        // An array may read its own outputs, so each order is located before its cost is computed.
        let mut best_cost = None;
        for order in orders {
            self.assign_locations(&order);
            let cost = self.compute_wiring_cost(&order);
            if best_cost.is_none_or(|best| cost < best) {
                best_cost = Some(cost);
                *array = order;
            }
        }
        self.assign_locations(array);
    }

    /// Returns the number of patterns on the located input pins of `array`. As a tie-break, the cost decreases with the
    /// number of adjacent input bits that are also consecutive in their net.
    fn compute_wiring_cost(&self, array: &[BlockId]) -> (usize, Reverse<usize>) {
        let are_consecutive = |[low, high]: &&[Bit; 2]| {
            let locations = self.bit_locations[low.index()].zip(self.bit_locations[high.index()]);
            locations
                .is_some_and(|(low, high)| high.net == low.net && high.position == low.position + 1)
        };
        let mut pattern_count = 0;
        let mut consecutive_count = 0;
        for pin in self.get_pin_range(array) {
            let bits = collect_array_input(self.circuit, array, pin);
            if self.are_bits_located(&bits) {
                pattern_count += count_patterns(&bits, &self.bit_locations);
                consecutive_count += bits.array_windows().filter(are_consecutive).count();
            }
        }
        (pattern_count, Reverse(consecutive_count))
    }

    /// Splits each of `arrays` that is irregular or not connected to buses. Returns `None` if no array was split.
    fn split_irregular_arrays(&mut self, arrays: &[Vec<BlockId>]) -> Option<Vec<Vec<BlockId>>> {
        let is_bus_bit = self.mark_bus_bits(arrays);
        let mut split_arrays = Vec::new();
        for array in arrays {
            if array.len() == 1
                || (self.is_regular(array) && self.is_bus_connected(array, &is_bus_bit))
            {
                split_arrays.push(array.clone());
                continue;
            }
            for subarray in self.split_array(array) {
                self.assign_locations(&subarray);
                split_arrays.push(subarray);
            }
        }
        (split_arrays.len() > arrays.len()).then_some(split_arrays)
    }

    /// Splits `array` by the net on its most irregular input pin, or into single blocks if all read the same net there.
    fn split_array(&self, array: &[BlockId]) -> Vec<Vec<BlockId>> {
        let worst_pin = self
            .get_pin_range(array)
            .max_by_key(|pin| self.count_pattern_breaks(array, *pin));
        let find_source_net = |block: BlockId| {
            let first_bit =
                *self.circuit.get_block(block).get_input_signals()[worst_pin?].first()?;
            Some(self.bit_locations[first_bit.index()]?.net)
        };
        let blocks_by_net =
            group_by_key(array.iter().map(|block| (find_source_net(*block), *block)));
        if blocks_by_net.len() > 1 {
            blocks_by_net.into_values().collect()
        } else {
            array.iter().map(|block| vec![*block]).collect()
        }
    }

    /// For each bit, whether an input pin of one of `arrays`, or an output port, reads it together with other bits.
    fn mark_bus_bits(&self, arrays: &[Vec<BlockId>]) -> Vec<bool> {
        let mut is_bus_bit = vec![false; self.circuit.bit_count()];
        let mut mark_bus = |bits: &[Bit]| {
            if !bits.iter().all_equal() {
                for bit in bits {
                    is_bus_bit[bit.index()] = true;
                }
            }
        };
        for array in arrays {
            for pin in self.get_pin_range(array) {
                mark_bus(&collect_array_input(self.circuit, array, pin));
            }
        }
        for port in self.circuit.iter_outputs() {
            mark_bus(&port.bits);
        }
        is_bus_bit
    }

    /// Whether `array` has composite or word-level blocks, reads different positions of a bus, or drives at least one bus
    /// bit per two blocks. Folding gates between scalar wires would add more bus joins and taps than it saves symbols.
    fn is_bus_connected(&self, array: &[BlockId], is_bus_bit: &[bool]) -> bool {
        let blocks = array.iter().map(|block| self.circuit.get_block(*block));
        let get_position =
            |bit: &Bit| self.bit_locations[bit.index()].map_or(0, |location| location.position);
        let reads_bus = |pin: usize| {
            !blocks
                .clone()
                .map(|block| block.get_input_signals()[pin].first().map(get_position))
                .all_equal()
        };
        let bus_outputs = blocks
            .clone()
            .flat_map(|block| block.iter_outputs())
            .filter(|bit| is_bus_bit[bit.index()]);

        self.is_composite(array)
            || self.get_block_type(array).input_bit_count() > self.get_pin_range(array).len()
            || self.get_pin_range(array).any(reads_bus)
            || 2 * bus_outputs.count() >= array.len()
    }

    /// Whether `array` has the minimum length, and fewer than one pattern break per two blocks.
    fn is_regular(&self, array: &[BlockId]) -> bool {
        let min_length = if self.is_composite(array) {
            MIN_COMPOSITE_ARRAY_LENGTH
        } else {
            MIN_ARRAY_LENGTH
        };
        if array.len() < min_length {
            return false;
        }
        let break_count: usize = self
            .get_pin_range(array)
            .map(|pin| self.count_pattern_breaks(array, pin))
            .sum();
        2 * break_count < array.len()
    }

    /// Returns how many more patterns input `pin` needs for all of `array` than for its first block alone.
    fn count_pattern_breaks(&self, array: &[BlockId], pin: usize) -> usize {
        let bits = collect_array_input(self.circuit, array, pin);

        // Concatenating input ports counts as free if it lets several modules or word-level blocks be drawn as one.
        let has_large_blocks = self.is_composite(array) || bits.len() > array.len();
        if has_large_blocks
            && array.len() >= MIN_ARRAY_LENGTH
            && bits
                .iter()
                .all(|bit| self.circuit.get_driver(*bit).is_none())
        {
            return 0;
        }

        let first_block_bits = &bits[..bits.len() / array.len()];
        count_patterns(&bits, &self.bit_locations)
            .saturating_sub(count_patterns(first_block_bits, &self.bit_locations))
    }
}
