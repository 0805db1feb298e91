//! Sets up the checker and the inputs that passes share: the built-in rules and the default cells.

use akin::base::JobControl;
use akin::ir::Circuit;
use akin::passes::datapath::Refiner;
use akin::passes::mapping::{CellTable, MappingParams, MappingResult, map_aig};
use akin::rules::Grammar;
use akin::verify::{DerivationBuilder, Refinement, Stage};

use crate::engine::common::DEFAULT_WORKSPACE;

pub fn get_grammar() -> &'static Grammar {
    DEFAULT_WORKSPACE.grammar()
}

pub fn get_cell_table() -> &'static CellTable {
    DEFAULT_WORKSPACE.cell_table().unwrap()
}

pub fn create_area_refiner() -> Refiner<'static> {
    Refiner::new(get_grammar(), get_cell_table(), false)
}

/// Starts a derivation at `circuit`, and applies `stages`. Panics if the checker rejects one.
pub fn check_stages(
    circuit: &Circuit,
    stages: impl IntoIterator<Item = Stage>,
) -> DerivationBuilder<'_> {
    let mut builder =
        DerivationBuilder::new(circuit, get_grammar().prover(), &JobControl::default());
    for stage in stages {
        builder.apply_stage(stage).unwrap();
    }
    builder
}

/// Starts a derivation that bit-blasts each block of `circuit` from its semantics, so the AIG has the structure of the
/// source text.
pub fn bit_blast(circuit: &Circuit) -> DerivationBuilder<'_> {
    let refinement = Refinement {
        implementations: Vec::new(),
        parts: vec![None; circuit.block_count()],
    };
    check_stages(circuit, [Stage::Refine(refinement)])
}

/// Maps the AIG of `builder` to the default cells. The result is not checked yet.
pub fn find_mapping(builder: &DerivationBuilder, required_time: Option<f64>) -> MappingResult {
    let params = MappingParams {
        required_time,
        ..MappingParams::AREA_ESTIMATE
    };
    map_aig(builder.get_aig(), get_cell_table(), &params)
}

/// Starts a derivation that bit-blasts `circuit` and maps it to cells, with no optimization between the two.
pub fn map_to_cells(circuit: &Circuit, required_time: Option<f64>) -> DerivationBuilder<'_> {
    let mut builder = bit_blast(circuit);
    let mapping = find_mapping(&builder, required_time);
    builder.apply_stage(Stage::Cover(mapping.cover)).unwrap();
    builder
}
