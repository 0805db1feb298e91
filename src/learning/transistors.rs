//! Transistor-level learning: a network rule from a precedent, and network macrorules from a design.

use super::analysis::{
    DifferingRegion, LearnError, PrecedentAnalysis, find_unused_name, inline_modules,
};
use super::learned_rule::LearnedRule;
use super::plan_learning::{LearnedPlans, learn_design_macrorules};
use crate::aig::Lit;
use crate::aig::truth_table::MAX_VARIABLES;
use crate::base::Name;
use crate::ebl::Macrorule;
use crate::elaboration::decompile_nested;
use crate::ir::{BlockType, Circuit};
use crate::passes::transistor::{NetworkLibrary, TransistorError};
use crate::rules::{Grammar, RuleOrigin, RuleValidity};
use crate::verify::{TransistorStage, Verified, extract_behavior};

impl PrecedentAnalysis {
    /// Learns one rule, from logic to a transistor network, unless `grammar` already has that network. `proof` is the
    /// equivalence proof of `circuits`, at least one of which must have transistors.
    pub(super) fn from_transistor_network(
        circuits: [&Circuit; 2],
        proof: Verified<()>,
        name: &str,
        origin: RuleOrigin,
        grammar: &Grammar,
    ) -> Result<Self, LearnError> {
        let sides = circuits.map(|side| inline_modules(side, grammar).without_main_clock());
        let network_side = usize::from(sides[1].has_devices());
        let network = &sides[network_side];
        let logic = extract_behavior(&sides[1 - network_side])
            .map_err(|_| LearnError::NotANetwork)?
            .into_owned();
        if !is_single_cell(&logic) || !has_only_transistors(network) {
            return Err(LearnError::NotANetwork);
        }

        let logic_definition = decompile_nested(&logic, grammar.catalog())?.top;
        let network_definition = decompile_nested(network, grammar.catalog())?.top;
        let is_known = grammar
            .iter_transistor_rules()
            .any(|(_, rule)| rule.right.body == network_definition.body);

        let mut learned_rules = Vec::new();
        let mut differences = Vec::new();
        if !is_known {
            learned_rules.push(LearnedRule {
                name: find_unused_name(name, grammar, &[]),
                concrete_sides: [logic, network.clone()],
                generalized_sides: [logic_definition, network_definition],
                condition: Vec::new(),
                operators: Vec::new(),
                validity: RuleValidity::Behavior,
                proof: Some(proof),
                induced_role: None,
                origin: RuleOrigin {
                    instances: 1,
                    ..origin
                },
                required_definitions: Vec::new(),
            });
            let blocks = sides
                .each_ref()
                .map(|side| side.iter_blocks().map(|block| block.id).collect());
            differences.push(DifferingRegion {
                blocks,
                steps: Vec::new(),
                rule_indices: vec![0],
            });
        }
        Ok(Self {
            sides,
            matched_blocks: Vec::new(),
            differences,
            learned_rules,
            undecided_count: 0,
        })
    }
}

/// Whether `logic` is a combinational function of at most [`MAX_VARIABLES`] bits, or a one-bit register whose pins are the
/// inputs in order.
fn is_single_cell(logic: &Circuit) -> bool {
    match logic.block_types() {
        [BlockType::Register(register)] => {
            register.width() == 1
                && logic
                    .iter_blocks()
                    .all(|block| logic.iter_input_bits().eq(block.inputs.iter().copied()))
        }
        _ => !logic.has_boundary() && logic.iter_input_bits().len() <= MAX_VARIABLES,
    }
}

/// Whether `network` consists only of devices and inverters, and every output comes from a device.
fn has_only_transistors(network: &Circuit) -> bool {
    let bit_level = network.bit_blast();
    let aig = &bit_level.aig;
    let is_device_output =
        |lit: &Lit| aig.inputs()[bit_level.port_input_count()..].contains(&lit.node());
    let is_internal_device = |block_type: &BlockType| {
        block_type
            .as_device()
            .is_some_and(|device| !device.is_external_input())
    };

    aig.to_compacted().gate_count() == 0
        && bit_level
            .boundary_elements
            .iter()
            .all(|element| is_internal_device(&element.block_type))
        && aig.outputs[..bit_level.port_output_count()]
            .iter()
            .all(is_device_output)
}

impl LearnedPlans {
    /// Learns the macrorules, at every abstraction level, of each candidate network for the blocks of `stage`. The
    /// candidates that were not selected are included, because the best network depends on the nets around a block.
    pub fn from_wiring(
        source: &Name,
        stage: &TransistorStage,
        grammar: &Grammar,
    ) -> Result<Self, TransistorError> {
        let recipes = NetworkLibrary::new(grammar)?.list_candidate_recipes(stage)?;
        let macrorules = recipes
            .iter()
            .flat_map(|recipe| learn_design_macrorules(&recipe.to_plan()).learned)
            .map(|learned| Macrorule {
                context: Some(NetworkLibrary::get_macrorule_scope()),
                ..learned.to_macrorule(source)
            })
            .collect();
        Ok(Self {
            macrorules,
            choices: vec![NetworkLibrary::create_choice_record(grammar)],
            ..Self::default()
        })
    }
}
