//! Learns macrorules from the plan of a finished design and from the plan of each of its subgoals, as Argo does.

use itertools::Itertools;

use crate::base::{JobControl, Name};
use crate::ebl::{
    ExplanationStructure, LearnedMacrorule, Macrorule, MacroruleParams, MacroruleSet, Plan,
    TypeLattice,
};
use crate::flow::{Effort, SynthesisParams};
use crate::passes::datapath::{DecisionGraph, sweep_sizes};
use crate::passes::logic::extract_netlist_macrorules;
use crate::passes::mapping::CellTable;
use crate::rules::{Grammar, MacroruleStore, RuleChoice};
use crate::verify::Derivation;

/// The maximum number of macrorules learned from the plans of one design. A plan can have exponentially many connected
/// subgraphs.
const MAX_MACRORULES: usize = 500;

/// The macrorules and rule choices that were learned from one solution.
#[derive(Clone, Debug, Default)]
pub struct LearnedPlans {
    pub macrorules: Vec<Macrorule>,
    pub choices: Vec<RuleChoice>,
    /// Whether macrorules were dropped because of the limit on their number.
    pub is_capped: bool,
    pub candidates_costed: usize,
}

impl LearnedPlans {
    /// Collects the `macrorules` of the fact-domain problem `name`. Omits those with a single component rule, which only
    /// restate that rule.
    pub fn from_problem(name: &Name, macrorules: &MacroruleSet) -> Self {
        let compound = macrorules
            .learned
            .iter()
            .filter(|learned| learned.component_rules.len() > 1);
        Self {
            macrorules: compound.map(|learned| learned.to_macrorule(name)).collect(),
            is_capped: macrorules.is_capped,
            ..Self::default()
        }
    }
}

/// Learns the macrorules of a circuit's `plan` with the LDG explanation structure. Each subgoal of such a plan refines one
/// block type, so the other explanation structures would add no macrorules.
pub fn learn_design_macrorules(plan: &Plan) -> MacroruleSet {
    let params = MacroruleParams {
        explanation: ExplanationStructure::Ldg,
        max_macrorules: MAX_MACRORULES,
        ..MacroruleParams::default()
    };
    plan.learn_macrorules(&params, &TypeLattice::default(), |_| true)
}

/// Learns macrorules from the decisions in `derivation`, and from a sweep of its block types over other sizes. At high
/// effort, also stores its mapped netlists as macrorules.
pub fn learn_from_derivation(
    derivation: &Derivation,
    grammar: &Grammar,
    cell_table: &CellTable,
    params: &SynthesisParams,
    control: &JobControl,
) -> LearnedPlans {
    let decisions = DecisionGraph::from_derivation(derivation);
    let size_sweep = sweep_sizes(
        &decisions,
        grammar,
        cell_table,
        params.to_size_sweep_params(),
        control,
    );
    let context = &size_sweep.good_for;
    let plans = [
        vec![decisions.build_plan()],
        decisions.build_subgoal_plans(),
        size_sweep.decisions.build_subgoal_plans(),
    ]
    .concat();

    let mut macrorules = plans
        .iter()
        .flat_map(|plan| learn_design_macrorules(plan).learned)
        .filter(|learned| is_reusable(learned, grammar) && is_informative(learned))
        .unique_by(|learned| (learned.component_rules.clone(), learned.links.clone()))
        .map(|learned| Macrorule {
            context: Some(context.clone()),
            ..learned.to_macrorule(&decisions.source)
        })
        .collect_vec();
    let is_capped = macrorules.len() > MAX_MACRORULES;
    macrorules.truncate(MAX_MACRORULES);

    if params.effort == Effort::High {
        macrorules.extend(extract_netlist_macrorules(
            derivation,
            grammar.prover(),
            cell_table,
            context,
            control,
        ));
    }
    LearnedPlans {
        macrorules,
        choices: size_sweep.choices,
        is_capped,
        candidates_costed: size_sweep.candidates_costed,
    }
}

/// Whether every component of `learned` is a refinement step that another design can take. Rewrite rules and a design's
/// local modules are not.
fn is_reusable(learned: &LearnedMacrorule, grammar: &Grammar) -> bool {
    learned
        .component_rules
        .iter()
        .all(|name| match grammar.find_rule(name) {
            Some((_, rule)) => rule.implements.is_some(),
            None => {
                name == MacroruleStore::WHOLE_DESIGN
                    || grammar.catalog().get_definition(name).is_some()
            }
        })
}

/// Whether `learned` is rooted at a subgoal, or is the untrimmed, compound plan of the whole design. A trimmed plan of the
/// whole design has less information about each subgoal than that subgoal's own macrorules.
fn is_informative(learned: &LearnedMacrorule) -> bool {
    learned.component_rules[0] != MacroruleStore::WHOLE_DESIGN
        || (learned.level == 0 && learned.component_rules.len() > 1)
}
