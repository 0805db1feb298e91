//! Refines the block types of a design again at other parameter values. The best rule depends on the width, so the
//! sweep determines the parameter ranges over which a plan can be reused.

use indexmap::IndexMap;
use itertools::Itertools;

use super::best_rules::BestRuleCache;
use super::decision_graph::{DecisionGraph, ProducerMap};
use crate::base::{JobControl, Name};
use crate::ebl::DesignContext;
use crate::expression::Value;
use crate::ir::BlockType;
use crate::passes::datapath::refine::{Refiner, build_refinement};
use crate::passes::mapping::CellTable;
use crate::rules::{Grammar, RuleChoice};

#[derive(Clone, Copy)]
pub struct SizeSweepParams {
    pub is_timing_driven: bool,
    /// The largest value that is tried for the first parameter of a block type.
    pub max_size: i64,
    /// The limit on the total estimated gate count of all sizes of one block type.
    pub gate_budget: u64,
}

#[derive(Clone, Debug)]
pub struct SizeSweep {
    pub good_for: DesignContext,
    /// The refinement decisions at all sizes.
    pub decisions: DecisionGraph,
    /// The best rules for each block type that has several candidates.
    pub choices: Vec<RuleChoice>,
    pub candidates_costed: usize,
}

/// Refines each library block type in `design` at its own size and, if it has refinement rules, at other sizes.
pub fn sweep_sizes(
    design: &DecisionGraph,
    grammar: &Grammar,
    cell_table: &CellTable,
    params: SizeSweepParams,
    control: &JobControl,
) -> SizeSweep {
    let is_timing_driven = params.is_timing_driven;
    let mut refiner = Refiner::new(grammar, cell_table, is_timing_driven);
    let mut best_rules = BestRuleCache::new(grammar, cell_table.library(), is_timing_driven);

    let design_types = design
        .nodes
        .iter()
        .map(|decision| &decision.block_type)
        .filter(|block_type| grammar.catalog().has_block_type(block_type))
        .unique()
        .collect_vec();
    let size_variants = design_types
        .iter()
        .filter(|block_type| !grammar.get_refinement_rules(block_type).is_empty())
        .unique_by(|block_type| block_type.get_type_name())
        .flat_map(|block_type| list_size_variants(block_type, grammar, params));
    let block_types = design_types
        .iter()
        .copied()
        .cloned()
        .chain(size_variants)
        .collect_vec();

    let mut architectures = Vec::new();
    for (index, block_type) in block_types.iter().enumerate() {
        if control.should_stop() {
            break;
        }
        control.report_progress(
            "trying the plan at other sizes",
            index as f32 / block_types.len() as f32,
        );
        // A rule error at a size that the design does not use is not reported. That size just gets no stored choice.
        if let Ok(front) = refiner.get_pareto_architectures(block_type) {
            architectures.extend(front.iter().cloned());
        }
    }

    let mut decisions = DecisionGraph {
        source: design.source.clone(),
        ..DecisionGraph::default()
    };
    decisions.add_refinement(
        &build_refinement(&architectures, grammar),
        &ProducerMap::default(),
    );
    let choices = collect_choices(&decisions, &mut refiner, &mut best_rules);
    SizeSweep {
        good_for: best_rules.good_for,
        decisions,
        choices,
        candidates_costed: refiner.candidates_costed,
    }
}

/// Other sizes of `block_type`, in three series that each end at the first size that exceeds the remaining gate budget:
///
/// 1. the first parameter at each power of two, with the others at their defaults;
/// 2. all integer parameters multiplied by 2 and by 4;
/// 3. the first parameter at each remaining value, with the others at their defaults.
fn list_size_variants(
    block_type: &BlockType,
    grammar: &Grammar,
    params: SizeSweepParams,
) -> Vec<BlockType> {
    let parameters = block_type.get_parameters();
    let Some((first_parameter, Value::Int(_))) = parameters.first() else {
        return Vec::new();
    };
    let scale_parameters = |factor: i64| {
        let scale_value = |value: &Value| match value {
            Value::Int(size) => Value::Int(size.saturating_mul(factor)),
            Value::List(_) => value.clone(),
        };
        parameters
            .iter()
            .map(|(name, value)| (name.clone(), scale_value(value)))
            .collect_vec()
    };
    let bind_first_parameter = |size: i64| vec![(first_parameter.clone(), Value::Int(size))];
    let (powers_of_two, other_sizes): (Vec<i64>, Vec<i64>) =
        (1..=params.max_size).partition(|size| size.count_ones() == 1);
    let all_series = [
        powers_of_two
            .into_iter()
            .map(bind_first_parameter)
            .collect(),
        vec![scale_parameters(2), scale_parameters(4)],
        other_sizes.into_iter().map(bind_first_parameter).collect(),
    ];

    let type_name = block_type.get_type_name();
    let unknown_widths = vec![
        None;
        block_type.get_input_pins().len()
            - usize::from(block_type.has_supplied_clock())
    ];
    let mut gate_budget = params.gate_budget;
    let mut variants = Vec::new();
    for series in all_series {
        for bindings in series {
            let Ok(variant) =
                grammar
                    .catalog()
                    .resolve_block_type(type_name, &bindings, &unknown_widths)
            else {
                continue;
            };
            let gate_count = variant.estimate_gate_count();
            if gate_count > gate_budget {
                break;
            }
            gate_budget -= gate_count;
            variants.push(variant);
        }
    }
    variants
}

/// One choice for each type name and set of Pareto-optimal rules, over the block types that have several candidates.
fn collect_choices(
    decisions: &DecisionGraph,
    refiner: &mut Refiner,
    best_rules: &mut BestRuleCache,
) -> Vec<RuleChoice> {
    let mut bindings_by_result = IndexMap::<(&str, Vec<Name>), Vec<_>>::new();
    let block_types = decisions.nodes.iter().map(|decision| &decision.block_type);
    for block_type in block_types.unique() {
        if best_rules.list_candidates(block_type).len() < 2 {
            continue;
        }
        let Ok(front) = refiner.get_pareto_architectures(block_type) else {
            continue;
        };
        let rule_names = front
            .iter()
            .flatten()
            .map(|architecture| {
                Name::new(best_rules.get_candidate_name(architecture.rule, block_type))
            })
            .sorted()
            .dedup()
            .collect();
        bindings_by_result
            .entry((block_type.get_type_name(), rule_names))
            .or_default()
            .push(block_type.get_parameters());
    }

    bindings_by_result
        .into_iter()
        .map(|((type_name, best), bindings)| RuleChoice {
            block: type_name.into(),
            good_for: best_rules.good_for.clone(),
            conditions: best_rules.get_dependency_hash(type_name),
            best,
            at: RuleChoice::coalesce_ranges(&bindings),
        })
        .collect()
}
