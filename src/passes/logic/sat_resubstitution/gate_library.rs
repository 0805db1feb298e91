//! The gate types available to resubstitution, with their area and delay model.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::gate::{GateType, GateTypeId, NetlistGate};
use crate::aig::Lit;
use crate::passes::mapping::CellTable;

/// The literals in a formula over AND gates. A template key has four bits per literal, which can
/// encode seven inputs.
const MAX_AIG_LITERALS: u8 = 7;

/// Gates that implement a formula. Node 0 is the constant, the formula's distinct inputs are
/// numbered from 1, and the gates follow.
pub(super) struct GateTemplate {
    pub gates: SmallVec<[NetlistGate; 2]>,
    pub output: Lit,
    /// The area of the gates and of the inverters between them.
    pub area: f32,
    /// The distinct input literals that the gates read.
    pub inputs: SmallVec<[Lit; 8]>,
}

/// The templates of each canonical formula, by the formula's key.
pub(super) type TemplateCache = FxHashMap<u64, Arc<[GateTemplate]>>;

/// Inverters are implicit: each node whose inverted literal is referenced costs one inverter.
pub struct GateLibrary<'a> {
    types: Vec<GateType>,
    pub(super) inverter_area: f32,
    pub(super) inverter_delay: f32,
    /// `None` for the library of AND gates.
    pub(super) cell_table: Option<&'a CellTable>,
    /// The type id of the first output of each cell.
    first_type_ids: Vec<GateTypeId>,
    /// A lower bound on the area of a formula, indexed by its literal count.
    min_areas: Vec<f32>,
    pub(super) template_cache: Mutex<TemplateCache>,
}

impl<'a> GateLibrary<'a> {
    /// AND gates of unit area and delay, with free inverters.
    pub fn for_aig() -> Self {
        Self {
            // In the order INPUT_TYPE, OUTPUT_TYPE, AND_TYPE.
            types: vec![
                GateType::new_and(0, 0.0),
                GateType::new_and(1, 0.0),
                GateType::new_and(2, 1.0),
            ],
            inverter_area: 0.0,
            inverter_delay: 0.0,
            cell_table: None,
            first_type_ids: Vec::new(),
            min_areas: (0..=MAX_AIG_LITERALS)
                .map(|literal_count| f32::from(literal_count.saturating_sub(1)))
                .collect(),
            template_cache: Mutex::default(),
        }
    }

    /// One gate type per cell output in `cell_table`. Formulas have at most four literals.
    pub fn from_cells(cell_table: &'a CellTable) -> Self {
        let (inverter_area, inverter_delay) = cell_table.get_inverter_cost();
        let mut library = Self {
            inverter_area,
            inverter_delay,
            cell_table: Some(cell_table),
            ..Self::for_aig()
        };

        let cells = &cell_table.library().cells;
        for (cell_index, cell) in (0..).zip(cells) {
            library
                .first_type_ids
                .push(library.types.len() as GateTypeId);
            for ((output_index, output), aig) in
                (0..).zip(&cell.outputs).zip(cell.build_output_aigs())
            {
                let delays = output.delays.iter().map(|delay| *delay as f32).collect();
                library.types.push(GateType::new(
                    aig,
                    cell.area as f32,
                    delays,
                    (cell_index, output_index),
                ));
            }
        }

        let find_min_cell_area = |min_input_count: usize| {
            cells
                .iter()
                .filter(|cell| cell.inputs.len() >= min_input_count)
                .map(|cell| cell.area as f32)
                .fold(f32::INFINITY, f32::min)
        };
        let two_literal_area = find_min_cell_area(2);
        let three_literal_area = find_min_cell_area(3).min(2.0 * two_literal_area);
        let four_literal_area = find_min_cell_area(4).min(three_literal_area + two_literal_area);
        library.min_areas = vec![
            0.0,
            0.0,
            two_literal_area,
            three_literal_area,
            four_literal_area,
        ];
        library
    }

    #[inline]
    pub(super) fn get_type(&self, type_id: GateTypeId) -> &GateType {
        &self.types[usize::from(type_id)]
    }

    pub(super) fn get_type_id(&self, cell_index: u32, output_index: usize) -> GateTypeId {
        self.first_type_ids[cell_index as usize] + output_index as GateTypeId
    }

    /// Half the area of the smallest gate with at least two inputs.
    pub fn get_unit_area(&self) -> f32 {
        self.min_areas[2] / 2.0
    }

    /// The maximum literal count of a formula that could be implemented within `area`.
    pub(super) fn get_max_literals(&self, area: f32) -> usize {
        self.min_areas
            .iter()
            .rposition(|min_area| *min_area <= area)
            .unwrap_or(0)
    }

    /// The arrival time at the output of `gate`, given the arrival time of each input literal.
    #[inline]
    pub(super) fn compute_arrival(
        &self,
        gate: &NetlistGate,
        get_arrival: impl Fn(Lit) -> f32,
    ) -> f32 {
        gate.inputs()
            .iter()
            .zip(&self.get_type(gate.type_id).delays)
            .map(|(input, delay)| get_arrival(*input) + delay)
            .fold(0.0, f32::max)
    }
}
