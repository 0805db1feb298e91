//! Area and load-independent static timing analysis of a mapped circuit.

use crate::ir::{Bit, Block, BlockId, BlockType, Circuit};
use crate::technology::CellLibrary;

/// Area and delay are rounded to six decimal digits, to remove the floating-point error of summing decimal fractions.
const ROUNDING_SCALE: f64 = 1e6;

/// The area and delay of a mapped circuit. The delay is that of the longest path between ports and registers, and
/// ignores loads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QualityOfResults {
    pub area: f64,
    pub delay: f64,
    /// The number of library cells and generic register bits. Other black boxes do not count.
    pub cell_count: usize,
    /// How many of those are flip-flops or latches.
    pub register_count: usize,
    /// The cells on one longest path, from start point to endpoint.
    pub critical_path: Vec<BlockId>,
}

impl QualityOfResults {
    pub fn from_circuit(circuit: &Circuit, library: &CellLibrary) -> Self {
        let mut quality = Self::default();
        let mut arrival_times = vec![0.0; circuit.bit_count()];
        let find_complex_cell =
            |block_type: &BlockType| library.find_complex_cell(&block_type.as_black_box()?.name);
        let complex_cells: Vec<_> = circuit
            .block_types()
            .iter()
            .map(find_complex_cell)
            .collect();
        for block in circuit.iter_blocks() {
            match block.block_type {
                BlockType::Cell(cell) => {
                    quality.area += cell.area;
                    quality.cell_count += 1;
                    for output in block.iter_outputs() {
                        arrival_times[output.index()] =
                            find_critical_input(block, output, &arrival_times)
                                .map_or(0.0, |(_, time)| time);
                    }
                }
                BlockType::Register(register) => {
                    quality.cell_count += register.width();
                    quality.register_count += register.width();
                }
                _ => {
                    if let Some(cell) = complex_cells[block.type_index()] {
                        quality.cell_count += 1;
                        quality.register_count += usize::from(cell.state.is_some());
                    }
                }
            }
        }
        let block_types = circuit.iter_blocks().map(|block| block.block_type);
        quality.area = round_metric(quality.area + library.estimate_boundary_area(block_types));

        let boundary_inputs = circuit
            .iter_blocks()
            .filter(|block| block.block_type.is_boundary())
            .flat_map(|block| block.inputs)
            .copied();
        let critical_endpoint = circuit
            .iter_output_bits()
            .chain(boundary_inputs)
            .max_by(|a, b| arrival_times[a.index()].total_cmp(&arrival_times[b.index()]));
        let Some(mut bit) = critical_endpoint else {
            return quality;
        };
        quality.delay = round_metric(arrival_times[bit.index()]);

        while let Some(driver) = circuit.get_driver(bit)
            && let Some((input, _)) = find_critical_input(driver, bit, &arrival_times)
        {
            quality.critical_path.push(driver.id);
            bit = input;
        }
        quality.critical_path.reverse();
        quality
    }
}

fn round_metric(value: f64) -> f64 {
    (value * ROUNDING_SCALE).round() / ROUNDING_SCALE
}

/// Returns the input of `block` that determines the arrival time of `output`, and that arrival time.
/// Returns `None` if `block` is not a cell or has no inputs.
fn find_critical_input(block: Block, output: Bit, arrival_times: &[f64]) -> Option<(Bit, f64)> {
    let BlockType::Cell(cell) = block.block_type else {
        return None;
    };
    let pin_delays = &cell.outputs[block.get_output_position(output)].delays;
    block
        .inputs
        .iter()
        .zip(pin_delays)
        .map(|(input, delay)| (*input, arrival_times[input.index()] + delay))
        .max_by(|a, b| a.1.total_cmp(&b.1))
}
