//! The library of proved transistor networks that a grammar's transistor rules generate, and the cell library that
//! technology mapping uses to target them.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::error::TransistorError;
use super::expansion::TransistorRuleExpander;
use super::network::{CharacterizedNetwork, build_network};
use super::network_match::{LogicStyle, NetworkMatch, get_truth_tables, match_cell};
use crate::aig::truth_table::{MAX_VARIABLES, VARIABLE_TABLES};
use crate::base::{JobControl, Name};
use crate::ebl::{DesignContext, Macrorule, sort_by_specificity};
use crate::expression::Value;
use crate::ir::{BlockType, Circuit, Gate, Net, Register};
use crate::passes::datapath::{SolutionSource, SolvedSubgoal};
use crate::rules::{Grammar, RuleChoice, RuleId, hash_transistor_conditions};
use crate::technology::{Cell, CellLibrary, CellOutput};
use crate::verify::{PinLiteral, RuleDirection, RuleTree, TransistorStage};

/// The estimated cost of restoring inverters, in transistors, that is added to the area of a pass-transistor network.
const PASS_INPUT_COST: f64 = 0.5;
/// The cell library name under which the macrorules for transistor networks are stored.
const MACRORULE_TARGET: &str = "transistors";

pub struct NetworkLibrary<'a> {
    grammar: &'a Grammar,
    /// The smallest inverter. It is `None` only during construction.
    inverter: Option<CharacterizedNetwork>,
    /// The networks of the combinational rules. The function of each is a cell.
    logic_networks: Vec<CharacterizedNetwork>,
    match_cache: FxHashMap<BlockType, Rc<[NetworkMatch]>>,
    /// The source of each rule tree that came from a macrorule instead of a search.
    recipe_provenance: FxHashMap<RuleTree, SolutionSource>,
    /// Whether the stored macrorules were learned with the current set of transistor rules.
    has_valid_macrorules: bool,
    candidates_costed: usize,
    macrorules_tried: usize,
}

impl<'a> NetworkLibrary<'a> {
    /// Builds and proves the networks of all combinational transistor rules. Those for registers are built on demand.
    pub fn new(grammar: &'a Grammar) -> Result<Self, TransistorError> {
        let conditions = Self::create_choice_record(grammar).conditions;
        let has_valid_macrorules = grammar
            .macrorule_store()
            .get_choices(MACRORULE_TARGET)
            .iter()
            .any(|choice| choice.conditions == conditions);
        let mut library = Self {
            grammar,
            inverter: None,
            logic_networks: Vec::new(),
            match_cache: FxHashMap::default(),
            recipe_provenance: FxHashMap::default(),
            has_valid_macrorules,
            candidates_costed: 0,
            macrorules_tried: 0,
        };

        let mut rule_cells = Vec::new();
        for (rule_id, rule) in grammar.iter_transistor_rules() {
            if let Some(left) = grammar.elaborate_side(rule_id, RuleDirection::Backward, &[])?
                && let Some(cell) = derive_cell(&rule.name, &left)
            {
                rule_cells.push((rule_id, BlockType::Cell(cell)));
            }
        }

        // The inverter is selected first, because any other network may instantiate it.
        for (rule_id, cell) in &rule_cells {
            if get_truth_tables(cell) == [!VARIABLE_TABLES[0]] {
                library.update_inverter(*rule_id)?;
            }
        }
        if library.inverter.is_none() {
            return Err(TransistorError::NoRule("Not".into()));
        }

        for (rule_id, cell) in &rule_cells {
            let networks = library.build_rule_networks(*rule_id, cell, &[])?;
            library.logic_networks.extend(networks);
        }
        Ok(library)
    }

    /// Replaces `self.inverter` if the inverter rule `rule_id` has a smaller network without complemented pins.
    fn update_inverter(&mut self, rule_id: RuleId) -> Result<(), TransistorError> {
        let positive_pins = [PinLiteral {
            pin: 0,
            inverted: false,
        }];
        for candidate in
            self.build_rule_networks(rule_id, &BlockType::from_gate(Gate::Not, 1), &[])?
        {
            let has_positive_pins = candidate.network.inputs == positive_pins
                && candidate.network.outputs == positive_pins;
            let is_smaller = self
                .inverter
                .as_ref()
                .is_none_or(|best| candidate.transistor_count < best.transistor_count);
            if has_positive_pins && is_smaller {
                self.inverter = Some(candidate);
            }
        }
        Ok(())
    }

    /// Returns the design context in which the macrorules for transistor networks apply.
    pub fn get_macrorule_scope() -> DesignContext {
        DesignContext {
            objective: "area".into(),
            cells: MACRORULE_TARGET.into(),
        }
    }

    /// Returns a record of the rules that are available for subgoals. Stored macrorules replace the search only while
    /// the `conditions` hash of this record is unchanged.
    pub fn create_choice_record(grammar: &Grammar) -> RuleChoice {
        let subgoal_types = grammar.catalog().list_transistor_types();
        let (rule_names, bodies): (Vec<Name>, Vec<_>) = grammar
            .iter_transistor_rules()
            .filter(|(_, rule)| {
                rule.implements
                    .as_ref()
                    .is_some_and(|goal| subgoal_types.contains(goal))
            })
            .map(|(_, rule)| (rule.name.clone(), &rule.right.body))
            .unzip();
        let conditions = hash_transistor_conditions(&rule_names, &bodies);
        RuleChoice {
            block: MACRORULE_TARGET.into(),
            good_for: Self::get_macrorule_scope(),
            conditions,
            best: rule_names,
            at: RuleChoice::coalesce_ranges(&[Vec::new()]),
        }
    }

    /// Returns the proved, non-dominated networks by which rule `rule_id`, elaborated with `settings`, implements
    /// `function`.
    fn build_rule_networks(
        &mut self,
        rule_id: RuleId,
        function: &BlockType,
        settings: &[(Name, Value)],
    ) -> Result<Vec<CharacterizedNetwork>, TransistorError> {
        let grammar = self.grammar;
        let rule = grammar.get_rule(rule_id);
        let Some(body) = grammar.elaborate_side(rule_id, RuleDirection::Forward, settings)? else {
            return Ok(Vec::new());
        };
        let macrorules = self.find_macrorules(&rule.name);
        self.macrorules_tried += macrorules.len();

        let expander = TransistorRuleExpander {
            grammar,
            root_rule: rule_id,
        };
        let goal_and_rule = [function.get_type_name(), &rule.name];
        // A network has few inputs, and even a stopped job needs one for each cell, so these proofs always finish.
        let control = JobControl::default();
        let mut proved_networks = Vec::new();
        let mut first_unproved_sides = None;
        // The final `None` is the unrestricted search, which runs only if no macrorule yields a proved network.
        for macrorule in macrorules.iter().copied().map(Some).chain([None]) {
            if macrorule.is_none() && !proved_networks.is_empty() {
                break;
            }
            let guide = macrorule.map(|macrorule| (macrorule, 0));
            for expansion in expander.expand_body(goal_and_rule, &body, guide, 0)? {
                let inverter = self
                    .inverter
                    .as_ref()
                    .map(|inverter| &inverter.network.devices);
                let network = build_network(function, &body, &expansion, inverter)
                    .ok_or_else(|| TransistorError::MixedLogic(rule.name.clone()))?;
                let sides = network.build_sides();
                self.candidates_costed += usize::from(macrorule.is_none());
                if !grammar
                    .prover()
                    .prove_equivalence(&sides[0], &sides[1], &control)
                    .is_proved()
                {
                    first_unproved_sides.get_or_insert(sides);
                    continue;
                }
                if let Some(macrorule) = macrorule {
                    let provenance = SolutionSource::Macrorule {
                        name: macrorule.name.clone(),
                        source: macrorule.source.clone(),
                        level: macrorule.level,
                    };
                    self.recipe_provenance.insert(expansion.recipe, provenance);
                }
                proved_networks.push(CharacterizedNetwork::from_network(network));
            }
        }

        // If no expansion is proved, `prove_instance` reports the first as an error in the rule.
        if proved_networks.is_empty()
            && let Some(sides) = first_unproved_sides
        {
            grammar.prove_instance(rule_id, settings, sides.each_ref(), &control)?;
        }
        Ok(remove_dominated_networks(proved_networks))
    }

    /// Returns the most specific valid macrorules whose first part is the rule `rule_name`.
    fn find_macrorules(&self, rule_name: &str) -> Vec<&'a Macrorule> {
        let scope = Some(Self::get_macrorule_scope());
        let applicable = self
            .grammar
            .macrorule_store()
            .iter_by_first_part(rule_name)
            .filter(|macrorule| self.has_valid_macrorules && macrorule.context == scope);

        let mut most_specific: Vec<&Macrorule> = Vec::new();
        for macrorule in sort_by_specificity(applicable) {
            if !most_specific
                .iter()
                .any(|specific| macrorule.is_abstraction_of(specific))
            {
                most_specific.push(macrorule);
            }
        }
        most_specific
    }

    pub(super) fn inverter(&self) -> &CharacterizedNetwork {
        self.inverter
            .as_ref()
            .expect("`NetworkLibrary::new` fails without an inverter")
    }

    /// Returns the networks that can implement `block_type`, a cell or a one-bit register.
    pub(super) fn find_matches(
        &mut self,
        block_type: &BlockType,
    ) -> Result<Rc<[NetworkMatch]>, TransistorError> {
        if !self.match_cache.contains_key(block_type) {
            let matches = match block_type {
                BlockType::Register(register) if register.initial[0].is_none() => {
                    self.match_uninitialized_register(register)?
                }
                BlockType::Register(_) => self.match_register(block_type)?,
                _ => match_cell(block_type, &self.logic_networks),
            };
            self.match_cache.insert(block_type.clone(), matches.into());
        }
        Ok(self.match_cache[block_type].clone())
    }

    /// Returns the networks of the register that starts at 0, with the initial values of their storage nodes removed.
    fn match_uninitialized_register(
        &mut self,
        register: &Register,
    ) -> Result<Vec<NetworkMatch>, TransistorError> {
        let mut initialized = register.clone();
        initialized.initial.fill(Some(false));
        let mut matches = self
            .find_matches(&BlockType::from_register(initialized))?
            .to_vec();
        for candidate in &mut matches {
            let network = &mut candidate.characterized.network;
            network.function = network.function.to_uninitialized();
            network.devices = network.devices.to_uninitialized();
        }
        Ok(matches)
    }

    /// Builds the networks of every rule whose left side is exactly one block of `register_type`.
    fn match_register(
        &mut self,
        register_type: &BlockType,
    ) -> Result<Vec<NetworkMatch>, TransistorError> {
        let grammar = self.grammar;
        let is_bare_register = |left: &Circuit| {
            left.iter_blocks().all(|block| {
                block.block_type == register_type
                    && left.iter_input_bits().eq(block.inputs.iter().copied())
                    && left.iter_output_bits().eq(block.iter_outputs())
            })
        };

        let mut matches = Vec::new();
        for (rule_id, rule) in grammar.iter_transistor_rules() {
            if !rule
                .left
                .iter_block_types()
                .eq([register_type.get_type_name()])
            {
                continue;
            }
            let is_declared = |(name, _): &(Name, Value)| {
                rule.left
                    .parameters
                    .iter()
                    .any(|parameter| parameter.name == *name)
            };
            let settings = register_type
                .get_parameters()
                .into_iter()
                .filter(is_declared)
                .collect_vec();
            let left = grammar.elaborate_side(rule_id, RuleDirection::Backward, &settings)?;
            if left.is_some_and(|left| is_bare_register(&left)) {
                for characterized in self.build_rule_networks(rule_id, register_type, &settings)? {
                    matches.push(NetworkMatch {
                        characterized,
                        is_exact: true,
                    });
                }
            }
        }
        Ok(matches)
    }

    /// Returns the matches of `cell` that `style` allows.
    fn list_allowed_matches(&self, cell: &Arc<Cell>, style: LogicStyle) -> Vec<NetworkMatch> {
        let mut matches = match_cell(&BlockType::Cell(cell.clone()), &self.logic_networks);
        matches.retain(|candidate| candidate.is_allowed_by(style));
        matches
    }

    /// Builds the cell library for technology mapping: the default CMOS cells and, for [`LogicStyle::Any`], the cells of
    /// the transistor rules. A cell with two or more inputs has the estimated transistor count of its best network as
    /// its area, and is omitted if it has no network.
    pub(crate) fn build_cell_library(&self, style: LogicStyle) -> CellLibrary {
        let cmos = CellLibrary::default_cmos();
        let rule_cells =
            self.logic_networks.iter().filter_map(|characterized| {
                match &characterized.network.function {
                    BlockType::Cell(cell) if style == LogicStyle::Any => Some(cell),
                    _ => None,
                }
            });

        let inverter_size = self.inverter().transistor_count;
        let estimate_area = |candidate: &NetworkMatch| {
            let restoration_cost = if candidate.characterized.is_static() {
                0.0
            } else {
                PASS_INPUT_COST
            };
            candidate.count_standalone_transistors(inverter_size) as f64 + restoration_cost
        };
        let assign_area = |cell: &Arc<Cell>| {
            if cell.inputs.len() < 2 {
                return Some(cell.clone());
            }
            let area = self
                .list_allowed_matches(cell, style)
                .iter()
                .map(estimate_area)
                .reduce(f64::min)?;
            Some(Arc::new(Cell {
                area,
                ..Cell::clone(cell)
            }))
        };
        let cells = cmos
            .cells
            .iter()
            .chain(rule_cells)
            .unique_by(|cell| &cell.name)
            .filter_map(assign_area)
            .collect();

        let name = match style {
            LogicStyle::Any => MACRORULE_TARGET.into(),
            LogicStyle::Static => cmos.name.clone(),
        };
        CellLibrary {
            name,
            cells,
            ..CellLibrary::clone(&cmos)
        }
    }

    /// Returns the transistor count of the smallest static network for `cell`, including an inverter for each
    /// complement that it requires.
    pub fn count_static_transistors(&self, cell: &Arc<Cell>) -> Option<usize> {
        let inverter_size = self.inverter().transistor_count;
        let matches = self.list_allowed_matches(cell, LogicStyle::Static);
        matches
            .iter()
            .map(|candidate| candidate.count_standalone_transistors(inverter_size))
            .min()
    }

    /// Returns the distinct rule trees of the inverter and of all networks that match a cell or register of `wiring`.
    pub fn list_candidate_recipes(
        &mut self,
        wiring: &TransistorStage,
    ) -> Result<Vec<RuleTree>, TransistorError> {
        let mut recipes = vec![self.inverter().network.recipe.clone()];
        for network in &wiring.networks {
            if matches!(
                network.function,
                BlockType::Cell(_) | BlockType::Register(_)
            ) {
                let matches = self.find_matches(&network.function)?;
                recipes.extend(
                    matches
                        .iter()
                        .map(|candidate| candidate.characterized.network.recipe.clone()),
                );
            }
        }
        Ok(recipes.into_iter().unique().collect())
    }

    /// Returns the rule and the provenance (macrorule or search) of each distinct network of `wiring`.
    pub(crate) fn list_solved_blocks(&self, wiring: &TransistorStage) -> Vec<SolvedSubgoal> {
        wiring
            .networks
            .iter()
            .filter(|network| network.devices.as_device().is_none())
            .unique_by(|network| (&network.function, &network.recipe))
            .map(|network| SolvedSubgoal {
                block_type: network.function.clone(),
                rule: network.recipe.rule.clone(),
                provenance: self
                    .recipe_provenance
                    .get(&network.recipe)
                    .cloned()
                    .unwrap_or(SolutionSource::Search),
            })
            .collect()
    }

    pub(crate) fn candidates_costed(&self) -> usize {
        self.candidates_costed
    }

    pub(crate) fn macrorules_tried(&self) -> usize {
        self.macrorules_tried
    }
}

/// Sorts `networks` by transistor count, then by rule tree, and removes each that an earlier one dominates.
fn remove_dominated_networks(mut networks: Vec<CharacterizedNetwork>) -> Vec<CharacterizedNetwork> {
    networks.sort_by(|a, b| {
        (a.transistor_count, &a.network.recipe).cmp(&(b.transistor_count, &b.network.recipe))
    });
    let mut pareto_front: Vec<CharacterizedNetwork> = Vec::new();
    for candidate in networks {
        if !pareto_front
            .iter()
            .any(|network| network.is_dominant_over(&candidate))
        {
            pareto_front.push(candidate);
        }
    }
    pareto_front
}

/// Returns a cell with the function of the rule side `left`: a default CMOS cell if one has the same truth tables,
/// otherwise a new cell called `rule_name`. Returns `None` if `left` has boundary blocks, no inputs, or more inputs
/// than a truth table holds.
fn derive_cell(rule_name: &Name, left: &Circuit) -> Option<Arc<Cell>> {
    if left.has_boundary() || !(1..=MAX_VARIABLES).contains(&left.iter_input_bits().len()) {
        return None;
    }
    let aig = left.bit_blast().aig;
    let node_tables = aig.simulate_words(&VARIABLE_TABLES);
    let output_tables = aig
        .outputs
        .iter()
        .map(|lit| lit.get_word(&node_tables))
        .collect_vec();
    let inputs = left
        .iter_inputs()
        .flat_map(Net::iter_named_bits)
        .map(|(name, _)| name)
        .collect_vec();

    let cmos = CellLibrary::default_cmos();
    let has_same_function = |cell: &&Arc<Cell>| {
        cell.inputs.len() == inputs.len()
            && cell
                .outputs
                .iter()
                .map(|output| &output.table)
                .eq(&output_tables)
    };
    if let Some(cell) = cmos.cells.iter().find(has_same_function) {
        return Some(cell.clone());
    }

    // A rule has no timing data, so each pin delay is estimated as one inverter delay for each input of the cell.
    let delays = vec![inputs.len() as f64; inputs.len()];
    let outputs = left
        .iter_outputs()
        .flat_map(Net::iter_named_bits)
        .zip(output_tables)
        .map(|((name, _), table)| CellOutput {
            name,
            table,
            delays: delays.clone(),
        })
        .collect();
    Some(Arc::new(Cell {
        name: rule_name.clone(),
        area: 0.0,
        inputs,
        outputs,
    }))
}
