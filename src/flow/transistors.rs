//! Synthesis down to transistors, after Argo-V (Acosta and Huhns, 1988). Registers become latches, the logic between
//! them becomes cells, and transistor rules then replace both.

use super::context::SynthesisContext;
use super::dont_cares::resolve_dont_cares;
use super::params::SynthesisParams;
use super::portfolio::Portfolio;
use super::result::{SynthesisError, SynthesisResult};
use super::run::InputKind;
use crate::base::{JobControl, Name};
use crate::ir::{BlockType, Circuit};
use crate::passes::mapping::CellTable;
use crate::passes::transistor::{
    LogicStyle, NetworkLibrary, TransistorError, build_wiring, convert_to_latches,
    resolve_input_bits,
};
use crate::rules::Grammar;
use crate::verify::{DerivationBuilder, Stage};

/// Refines `specification` into the fewest transistors. The result's area is its transistor count, and its delay is
/// that of the cells which the networks replace. The environment supplies the inverse of each input in
/// `both_polarities`.
pub fn synthesize_transistors(
    specification: &Circuit,
    both_polarities: &[Name],
    grammar: &Grammar,
    params: &SynthesisParams,
    control: &JobControl,
) -> Result<SynthesisResult, SynthesisError> {
    control.report_progress("separating storage from logic", 0.0);
    let mut start = DerivationBuilder::new(specification, grammar.prover(), control);
    resolve_dont_cares(&mut start, grammar.prover(), control)?;
    start.inline_blocks_recursively(|block_type| {
        matches!(block_type, BlockType::Composite(_)) && block_type.has_boundary()
    })?;
    if start.get_circuit().has_boundary() {
        let latched = convert_to_latches(start.get_circuit())?;
        start.apply_stage(Stage::Latches(Box::new(latched)))?;
    }
    let dual_rail_inputs = resolve_input_bits(start.get_circuit(), both_polarities)?;

    // Each style prices the cells in its own way, and so has its own mapping.
    let mut networks = NetworkLibrary::new(grammar)?;
    let styles = list_logic_styles(params);
    let mut cell_tables = Vec::new();
    for style in styles {
        let cells = networks.build_cell_library(*style);
        cell_tables.push(CellTable::new(cells.into()).map_err(TransistorError::from)?);
    }

    // Each mapping is wired in its own style, and in the less restrictive styles before it.
    let mut portfolios = Vec::new();
    let mut wirings = Vec::new();
    for (index, cell_table) in cell_tables.iter().enumerate() {
        if index > 0 && control.should_stop() {
            break;
        }
        let context = SynthesisContext {
            grammar,
            cell_table,
            params: *params,
            control,
        };
        let portfolio =
            Portfolio::run_alternatives(&start, InputKind::Specification(None), context)?;
        for style in &styles[..=index] {
            let cells = portfolio.best.builder.get_circuit();
            wirings.push((
                index,
                build_wiring(cells, &mut networks, &dual_rail_inputs, *style)?,
            ));
        }
        portfolios.push(portfolio);
    }
    let mapping_count: usize = portfolios
        .iter()
        .map(Portfolio::count_candidates_costed)
        .sum();
    let (index, wiring) = wirings
        .into_iter()
        .min_by_key(|(_, wiring)| wiring.transistor_count())
        .expect("the first style always runs");

    control.report_progress("checking the transistors", 0.9);
    let subgoals = networks.list_solved_blocks(&wiring);
    let network_count = wiring.uses.len();
    let mut portfolio = portfolios.swap_remove(index);
    portfolio
        .best
        .builder
        .apply_stage(Stage::Transistors(Box::new(wiring)))?;

    let mut result = portfolio.into_result()?;
    result.netlist = None;
    result.quality.area = result.circuit.transistor_count() as f64;
    result.quality.cell_count = network_count;
    result.quality.critical_path.clear();
    result.candidates_costed = mapping_count + networks.candidates_costed();
    result.reuse.subgoals.extend(subgoals);
    result.reuse.macrorules_tried += networks.macrorules_tried();
    Ok(result)
}

fn list_logic_styles(params: &SynthesisParams) -> &'static [LogicStyle] {
    if params.get_goal().is_timing_driven() {
        // Pass networks have no delay model.
        &[LogicStyle::Static]
    } else if params.get_preset().tries_static_mapping {
        &[LogicStyle::Any, LogicStyle::Static]
    } else {
        &[LogicStyle::Any]
    }
}
