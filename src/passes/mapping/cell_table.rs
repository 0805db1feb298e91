//! The lookup table for Boolean matching: every function that one cell can compute from the leaves of a cut, under
//! any permutation and negation of those leaves.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::aig::truth_table::{MAX_VARIABLES, VARIABLE_TABLES, compose_tables};
use crate::base::Name;
use crate::technology::{Cell, CellLibrary};

/// Cells with at most this many inputs may connect one leaf to several pins, as an AND-OR gate does to implement a
/// multiplexer. Larger cells would have too many pin assignments.
const MAX_PINS_WITH_REPEATS: usize = 4;
/// The most inputs of a two-output cell whose outputs are matched together: those of a full adder.
pub(super) const MAX_MULTI_OUTPUT_INPUTS: usize = 3;
/// Cuts of this size are enumerated even if no cell has as many inputs.
const MIN_CUT_SIZE: usize = 3;

/// A literal of a cut: twice the index of the leaf, plus one if it is complemented.
pub(super) type LeafOperand = u8;

/// An assignment of cut leaves to the input pins of a cell, for one output of that cell.
#[derive(Clone, Debug)]
pub(super) struct CellBinding {
    pub cell_index: u32,
    pub output_index: u8,
    pub area: f32,
    /// The operand on each input pin.
    pub pins: SmallVec<[LeafOperand; MAX_VARIABLES]>,
    /// Each distinct operand with its largest pin-to-output delay, sorted by operand.
    pub operand_delays: SmallVec<[(LeafOperand, f32); MAX_VARIABLES]>,
}

/// A pin assignment of a two-output cell, which computes two functions of one cut.
#[derive(Clone, Debug)]
pub(super) struct MultiOutputBinding {
    /// The binding of each output. Both have the same cell and pins.
    pub binding_indices: [u32; 2],
    /// Whether each output is the complement of its phase-normalized function.
    pub inverted: [bool; 2],
    /// Whether the cell is smaller than the smallest separate cells for the two functions together.
    pub saves_area: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the cells of {0} cannot make {1}, so they cannot make every circuit")]
pub struct IncompleteLibraryError(Name, &'static str);

/// The cells of a library, indexed by truth table for technology mapping.
#[derive(Debug)]
pub struct CellTable {
    pub(super) library: Arc<CellLibrary>,
    /// The most leaves that a cut may have.
    pub(super) cut_size: usize,
    pub(super) bindings: Vec<CellBinding>,
    /// The index in `classes` of each phase-normalized function.
    class_indices: FxHashMap<u64, u32>,
    /// For each phase-normalized function, the non-dominated bindings that compute it and those that compute its
    /// complement, as indices in `bindings`.
    pub(super) classes: Vec<[Vec<u32>; 2]>,
    /// Keyed by the phase-normalized functions of the two outputs, in ascending order.
    pub(super) multi_output_bindings: FxHashMap<[u64; 2], Vec<MultiOutputBinding>>,
    /// The index in `bindings` of the smallest inverter.
    inverter_index: u32,
}

/// Returns `truth_table` or its complement, whichever is 0 when all leaves are 0, and whether it was complemented.
pub(super) fn normalize_phase(truth_table: u64) -> (u64, bool) {
    if truth_table & 1 == 1 {
        (!truth_table, true)
    } else {
        (truth_table, false)
    }
}

impl CellTable {
    /// Fails if `library` is not functionally complete: it needs an inverter, and an AND in some polarity.
    pub fn new(library: Arc<CellLibrary>) -> Result<Self, IncompleteLibraryError> {
        let max_input_count = library
            .cells
            .iter()
            .map(|cell| cell.inputs.len())
            .max()
            .unwrap_or(0);
        let mut table = Self {
            library: library.clone(),
            cut_size: max_input_count.max(MIN_CUT_SIZE),
            bindings: Vec::new(),
            class_indices: FxHashMap::default(),
            classes: Vec::new(),
            multi_output_bindings: FxHashMap::default(),
            inverter_index: 0,
        };

        for (cell_index, cell) in library.cells.iter().enumerate() {
            // Of cells that dominate each other, the first is kept.
            let is_dominated = library
                .cells
                .iter()
                .enumerate()
                .any(|(other_index, other)| {
                    other_index != cell_index
                        && dominates_cell(other, cell)
                        && (other_index < cell_index || !dominates_cell(cell, other))
                });
            if !is_dominated {
                for_each_pin_assignment(cell.inputs.len(), &mut SmallVec::new(), &mut |pins| {
                    table.add_pin_assignment(cell_index, cell, pins)
                });
            }
        }
        table.mark_area_saving_bindings();

        let create_error =
            |missing_gate| IncompleteLibraryError(library.name.clone(), missing_gate);
        table.inverter_index = table
            .find_smallest_inverter()
            .ok_or_else(|| create_error("an inverter"))?;
        let [a, b, ..] = VARIABLE_TABLES;
        if table.find_class(a & b).is_none() {
            return Err(create_error("an AND or an OR"));
        }
        Ok(table)
    }

    pub fn library(&self) -> &Arc<CellLibrary> {
        &self.library
    }

    /// Returns the area and the delay of the smallest inverter.
    pub(crate) fn get_inverter_cost(&self) -> (f32, f32) {
        let binding = self.get_inverter_binding();
        (binding.area, binding.operand_delays[0].1)
    }

    #[inline]
    pub(super) fn get_inverter_binding(&self) -> &CellBinding {
        &self.bindings[self.inverter_index as usize]
    }

    /// Returns the index in `classes` of `truth_table`, if some cell computes it or its complement.
    pub(super) fn find_class(&self, truth_table: u64) -> Option<u32> {
        self.class_indices
            .get(&normalize_phase(truth_table).0)
            .copied()
    }

    /// Returns the index of the smallest binding that complements leaf 0 and reads only its positive literal.
    fn find_smallest_inverter(&self) -> Option<u32> {
        let class_index = self.find_class(VARIABLE_TABLES[0])?;
        let get_binding = |index: u32| &self.bindings[index as usize];
        self.classes[class_index as usize][1]
            .iter()
            .copied()
            .filter(|index| matches!(get_binding(*index).operand_delays[..], [(0, _)]))
            .min_by(|a, b| get_binding(*a).area.total_cmp(&get_binding(*b).area))
    }

    fn mark_area_saving_bindings(&mut self) {
        let find_min_area = |function: &u64| {
            let class_index = self.class_indices.get(function);
            let binding_indices = class_index
                .into_iter()
                .flat_map(|index| self.classes[*index as usize].iter().flatten());
            binding_indices
                .map(|index| self.bindings[*index as usize].area)
                .fold(f32::INFINITY, f32::min)
        };
        for (functions, multi_output_bindings) in &mut self.multi_output_bindings {
            let separate_area: f32 = functions.iter().map(find_min_area).sum();
            for binding in multi_output_bindings {
                binding.saves_area =
                    self.bindings[binding.binding_indices[0] as usize].area < separate_area;
            }
        }
    }

    /// Adds the bindings of all the outputs of `cell`, with the operands `pins` on its inputs.
    fn add_pin_assignment(&mut self, cell_index: usize, cell: &Cell, pins: &[LeafOperand]) {
        let get_operand_table = |operand: &LeafOperand| {
            VARIABLE_TABLES[usize::from(operand >> 1)] ^ u64::from(operand & 1).wrapping_neg()
        };
        let operand_tables: SmallVec<[u64; MAX_VARIABLES]> =
            pins.iter().map(get_operand_table).collect();
        let compute_function = |output_index: usize| {
            normalize_phase(compose_tables(
                cell.outputs[output_index].table,
                &operand_tables,
            ))
        };
        let create_binding =
            |output_index: usize| CellBinding::new(cell_index, cell, output_index, pins);

        for output_index in 0..cell.outputs.len() {
            let (function, inverted) = compute_function(output_index);
            if function != 0 {
                self.insert_binding(function, inverted, create_binding(output_index));
            }
        }

        let has_distinct_leaves = pins.iter().map(|operand| operand >> 1).all_unique();
        if cell.outputs.len() == 2
            && (2..=MAX_MULTI_OUTPUT_INPUTS).contains(&pins.len())
            && has_distinct_leaves
        {
            let output_order = if compute_function(0) <= compute_function(1) {
                [0, 1]
            } else {
                [1, 0]
            };
            self.insert_multi_output_binding(
                output_order.map(compute_function),
                output_order.map(create_binding),
            );
        }
    }

    /// Adds `binding` to the class of `function` unless it is dominated, and removes the bindings that it dominates.
    fn insert_binding(&mut self, function: u64, inverted: bool, binding: CellBinding) {
        let class_index = *self.class_indices.entry(function).or_insert_with(|| {
            self.classes.push(Default::default());
            self.classes.len() as u32 - 1
        });
        let binding_indices = &mut self.classes[class_index as usize][usize::from(inverted)];
        let is_dominated = binding_indices
            .iter()
            .any(|index| self.bindings[*index as usize].dominates_binding(&binding));
        if !is_dominated {
            binding_indices
                .retain(|index| !binding.dominates_binding(&self.bindings[*index as usize]));
            binding_indices.push(self.bindings.len() as u32);
            self.bindings.push(binding);
        }
    }

    /// Adds a two-output binding unless one with the same output phases dominates it on both outputs.
    fn insert_multi_output_binding(
        &mut self,
        phased_functions: [(u64, bool); 2],
        output_bindings: [CellBinding; 2],
    ) {
        let functions = phased_functions.map(|(function, _)| function);
        let inverted = phased_functions.map(|(_, inverted)| inverted);
        let alternatives = self.multi_output_bindings.entry(functions).or_default();
        let is_dominated = alternatives.iter().any(|alternative| {
            let mut outputs = alternative.binding_indices.iter().zip(&output_bindings);
            alternative.inverted == inverted
                && outputs.all(|(index, binding)| {
                    self.bindings[*index as usize].dominates_binding(binding)
                })
        });
        if !is_dominated {
            let first_index = self.bindings.len() as u32;
            alternatives.push(MultiOutputBinding {
                binding_indices: [first_index, first_index + 1],
                inverted,
                saves_area: false,
            });
            self.bindings.extend(output_bindings);
        }
    }
}

impl CellBinding {
    fn new(cell_index: usize, cell: &Cell, output_index: usize, pins: &[LeafOperand]) -> Self {
        let pin_delays = pins.iter().zip(&cell.outputs[output_index].delays);
        let mut operand_delays: SmallVec<[_; MAX_VARIABLES]> = pin_delays
            .map(|(operand, delay)| (*operand, *delay as f32))
            .collect();
        operand_delays.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        operand_delays.dedup_by_key(|(operand, _)| *operand);
        Self {
            cell_index: cell_index as u32,
            output_index: output_index as u8,
            area: cell.area as f32,
            pins: pins.into(),
            operand_delays,
        }
    }

    /// Whether `self` is no larger than `other` and reads a subset of its operands, each with no more delay.
    fn dominates_binding(&self, other: &Self) -> bool {
        let is_no_slower = |(operand, delay): &(LeafOperand, f32)| {
            other
                .operand_delays
                .iter()
                .any(|(other_operand, other_delay)| {
                    other_operand == operand && other_delay >= delay
                })
        };
        self.area <= other.area && self.operand_delays.iter().all(is_no_slower)
    }
}

/// Whether `cell` has the function of `other` with no more area or pin delay. This prunes redundant drive strengths.
fn dominates_cell(cell: &Cell, other: &Cell) -> bool {
    cell.inputs.len() == other.inputs.len()
        && cell.outputs.len() == other.outputs.len()
        && cell.area <= other.area
        && cell
            .outputs
            .iter()
            .zip(&other.outputs)
            .all(|(output, other_output)| {
                let mut delays = output.delays.iter().zip(&other_output.delays);
                output.table == other_output.table
                    && delays.all(|(delay, other_delay)| delay <= other_delay)
            })
}

/// Calls `visit` with each extension of `pins` to `pin_count` operands whose leaf indices form a range `0..n`.
/// Unlike an NPN transform, an assignment may connect one leaf to several pins.
fn for_each_pin_assignment(
    pin_count: usize,
    pins: &mut SmallVec<[LeafOperand; MAX_VARIABLES]>,
    visit: &mut impl FnMut(&[LeafOperand]),
) {
    let leaf_mask = pins
        .iter()
        .fold(0_u32, |mask, operand| mask | 1 << (operand >> 1));
    if pins.len() == pin_count {
        if (leaf_mask + 1).is_power_of_two() {
            visit(pins);
        }
        return;
    }

    for operand in 0..2 * pin_count as LeafOperand {
        let is_repeated_leaf = leaf_mask >> (operand >> 1) & 1 == 1;
        // A small cell may read a leaf in both polarities. Repeating an operand is useful only to form an inverter.
        if !is_repeated_leaf
            || pin_count <= MAX_PINS_WITH_REPEATS && (!pins.contains(&operand) || leaf_mask == 1)
        {
            pins.push(operand);
            for_each_pin_assignment(pin_count, pins, visit);
            pins.pop();
        }
    }
}
