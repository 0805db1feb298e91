//! The design grammar: the block types and expanded rules of all loaded libraries, with their indexes.

use std::sync::{Arc, OnceLock};

use compact_str::format_compact;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::error::GrammarError;
use super::expanded_rule::ExpandedRule;
use super::function_index::{FunctionIndex, compute_output_table};
use super::library::Library;
use super::load_triggers::LoadTriggers;
use super::macrorule_store::MacroruleStore;
use super::pattern_index::PatternIndex;
use super::rule::{Rule, RuleId};
use super::rule_status::RuleStatus;
use super::status_overrides::StatusOverrides;
use crate::base::{JobControl, Name};
use crate::ebl::TruthMaintenance;
use crate::elaboration::{BlockCatalog, Definition, ElaborateErrorKind};
use crate::expression::Value;
use crate::ir::{BlockType, Circuit};
use crate::technology::CellLibrary;
use crate::verify::{
    ProofSearch, Prover, RuleDirection, RuleInstance, Verdict, is_nondeterministic,
};

/// The refinement rules for each block type name.
type RefinementIndex = FxHashMap<Name, Vec<RuleId>>;

/// Block types and rules, with lazily built indexes and a prover that caches the verdicts on rule instances.
#[derive(Debug)]
pub struct Grammar {
    catalog: Arc<BlockCatalog>,
    library_names: Vec<Name>,
    rules: Vec<ExpandedRule>,
    by_block: RefinementIndex,
    by_name: OnceLock<FxHashMap<Name, RuleId>>,
    macrorule_store: MacroruleStore,
    truth_maintenance: TruthMaintenance,
    load_triggers: LoadTriggers,
    prover: Prover,
    pattern_index: OnceLock<PatternIndex>,
    function_index: OnceLock<Result<FunctionIndex, GrammarError>>,
}

impl Grammar {
    /// Expands the rules of `libraries`. The prover of their instances calls `search` for adders and invariants.
    pub fn new(
        mut libraries: Vec<Library>,
        cells: &CellLibrary,
        search: ProofSearch,
    ) -> Result<Self, GrammarError> {
        let mut macrorule_store = MacroruleStore::extract_from_libraries(&mut libraries);
        let catalog = build_catalog(&libraries, cells)?;
        let library_names = libraries
            .iter()
            .filter(|library| !library.rules.is_empty())
            .map(|library| library.name.clone())
            .collect();
        let overrides = StatusOverrides::from_libraries(&libraries);
        let (mut rules, mut by_block) = expand_rules(libraries, &catalog)?;

        let truth_maintenance =
            overrides.assign_statuses(&mut rules, &mut macrorule_store, &catalog);
        by_block.retain(|_, ids| {
            ids.retain(|id| rules[id.0].status.is_active());
            !ids.is_empty()
        });

        Ok(Self {
            catalog,
            library_names,
            rules,
            by_block,
            by_name: OnceLock::new(),
            macrorule_store,
            truth_maintenance,
            load_triggers: LoadTriggers::default(),
            prover: Prover::new(search),
            pattern_index: OnceLock::new(),
            function_index: OnceLock::new(),
        })
    }

    /// The grammar of the default libraries and the default CMOS cells.
    pub fn from_default_libraries(search: ProofSearch) -> Self {
        Self::new(
            Library::load_defaults(),
            &CellLibrary::default_cmos(),
            search,
        )
        .expect("the default libraries are valid")
    }

    pub fn catalog(&self) -> &Arc<BlockCatalog> {
        &self.catalog
    }

    /// The names of the libraries that contain rules.
    pub fn library_names(&self) -> &[Name] {
        &self.library_names
    }

    pub fn macrorule_store(&self) -> &MacroruleStore {
        &self.macrorule_store
    }

    /// The justifications of all rules and macrorules.
    pub fn truth_maintenance(&self) -> &TruthMaintenance {
        &self.truth_maintenance
    }

    /// The triggers of the library entries that are not loaded.
    pub fn load_triggers(&self) -> &LoadTriggers {
        &self.load_triggers
    }

    pub fn set_load_triggers(&mut self, load_triggers: LoadTriggers) {
        self.load_triggers = load_triggers;
    }

    pub fn prover(&self) -> &Prover {
        &self.prover
    }

    pub fn get_rule(&self, id: RuleId) -> &ExpandedRule {
        &self.rules[id.0]
    }

    pub fn iter_rules(&self) -> impl Iterator<Item = (RuleId, &ExpandedRule)> {
        self.rules
            .iter()
            .enumerate()
            .map(|(index, rule)| (RuleId(index), rule))
    }

    /// Whether any rewrite rule of the user's is active, or may still be loaded.
    pub fn has_user_rules(&self) -> bool {
        self.load_triggers().has_lazy_entries()
            || self
                .iter_active_rules()
                .any(|(_, rule)| rule.is_rewrite() && rule.is_user_rule())
    }

    /// The rules without transistors that are neither retracted nor unsupported.
    pub fn iter_active_rules(&self) -> impl Iterator<Item = (RuleId, &ExpandedRule)> {
        self.iter_rules()
            .filter(|(_, rule)| rule.status.is_active() && !rule.has_transistors)
    }

    /// The unconditional rules with transistors that are neither retracted nor unsupported.
    pub fn iter_transistor_rules(&self) -> impl Iterator<Item = (RuleId, &ExpandedRule)> {
        self.iter_rules().filter(|(_, rule)| {
            rule.status.is_active() && rule.has_transistors && rule.condition.is_none()
        })
    }

    pub fn find_rule(&self, name: &str) -> Option<(RuleId, &ExpandedRule)> {
        // A rule precedes its variants and shares their name. Inserting in reverse order maps the name to the rule.
        let by_name = self.by_name.get_or_init(|| {
            let rules = self.rules.iter().enumerate().rev();
            rules
                .map(|(index, rule)| (rule.name.clone(), RuleId(index)))
                .collect()
        });
        let id = *by_name.get(name)?;
        Some((id, self.get_rule(id)))
    }

    /// The names of the replaced rules that have the rule `name` among their replacements.
    pub fn iter_replaced_by<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a Name> {
        let is_replaced = |rule: &&ExpandedRule| match &rule.status {
            RuleStatus::Replaced(replacements) => replacements.contains(name),
            _ => false,
        };
        self.rules
            .iter()
            .filter(|rule| !rule.is_variant)
            .filter(is_replaced)
            .map(|rule| &rule.name)
    }

    /// The index of rewrite rules by structure, built on first use.
    pub fn pattern_index(&self) -> &PatternIndex {
        self.pattern_index
            .get_or_init(|| PatternIndex::from_rules(self.iter_active_rules()))
    }

    /// The index of small rules by Boolean function, built on first use.
    pub fn function_index(&self) -> Result<&FunctionIndex, GrammarError> {
        self.function_index
            .get_or_init(|| self.build_function_index())
            .as_ref()
            .map_err(Clone::clone)
    }

    fn build_function_index(&self) -> Result<FunctionIndex, GrammarError> {
        let mut indexed_sides = Vec::new();
        for (id, rule) in self.iter_active_rules() {
            if !rule.is_function_indexed() {
                continue;
            }
            let Some(instance) = self.instantiate_rule(id, RuleDirection::Forward, &[])? else {
                continue;
            };
            let sides = [&instance.from, &instance.to];
            if sides.iter().any(|side| side.has_boundary()) {
                continue;
            }

            let aigs = sides.map(|side| side.bit_blast().aig.to_compacted());
            let [left_table, right_table] = aigs.each_ref().map(compute_output_table);
            // Equal truth tables prove the rule. Otherwise `prove_instance` reports the counterexample. The
            // index outlives any one job, so no job may stop that proof.
            if left_table == right_table
                || self.prove_instance(id, &[], sides, &JobControl::default())?
            {
                indexed_sides.extend(aigs.map(|aig| (id, aig, left_table)));
            }
        }
        Ok(FunctionIndex::from_sides(&indexed_sides))
    }

    /// The block definitions and the right sides of refinement rules that are reachable from `type_names`, in
    /// breadth-first order.
    pub fn list_reachable_definitions(&self, type_names: &[&str]) -> Vec<&Definition> {
        let mut queue: IndexSet<&str> = type_names.iter().copied().collect();
        let mut definitions = Vec::new();
        let mut next_index = 0;
        while let Some(&name) = queue.get_index(next_index) {
            let rules = self.by_block.get(name).into_iter().flatten();
            let right_sides = rules.map(|id| &self.get_rule(*id).right);
            for definition in self
                .catalog
                .get_definition(name)
                .into_iter()
                .chain(right_sides)
            {
                queue.extend(definition.iter_block_types().map(Name::as_str));
                definitions.push(definition);
            }
            next_index += 1;
        }
        definitions
    }

    /// The active refinement rules for `block_type`. A user's module that only shares a library type's name has none.
    pub fn get_refinement_rules(&self, block_type: &BlockType) -> &[RuleId] {
        let Some(rules) = self.by_block.get(block_type.get_type_name()) else {
            return &[];
        };
        let declared_pin_count =
            block_type.get_input_pins().len() - usize::from(block_type.has_supplied_clock());
        let has_same_input_count = self.get_rule(rules[0]).left.inputs.len() == declared_pin_count;
        if has_same_input_count && self.catalog.has_block_type(block_type) {
            rules
        } else {
            &[]
        }
    }

    /// The condition of rule `id` with the inputs of `instance`, or `None` if it is not a role rule.
    pub fn elaborate_condition(
        &self,
        id: RuleId,
        instance: &RuleInstance,
    ) -> Result<Option<Circuit>, GrammarError> {
        let rule = self.get_rule(id);
        let Some(condition) = &rule.condition else {
            return Ok(None);
        };
        match self
            .catalog
            .elaborate_definition(condition, &instance.parameters)
        {
            Ok(circuit) if instance.from.supplied_clock().is_some() => {
                Ok(Some(circuit.with_supplied_clock()))
            }
            Ok(circuit) => Ok(Some(circuit)),
            Err(error) => Err(GrammarError::Elaborate {
                library: rule.library.clone(),
                error,
            }),
        }
    }

    /// The side that results from applying rule `id` in `direction`, or `None` if `parameters` violate its guard.
    pub fn elaborate_side(
        &self,
        id: RuleId,
        direction: RuleDirection,
        parameters: &[(Name, Value)],
    ) -> Result<Option<Circuit>, GrammarError> {
        let rule = self.get_rule(id);
        match self
            .catalog
            .elaborate_definition(rule.get_target_side(direction), parameters)
        {
            Ok(circuit) => Ok(Some(circuit)),
            Err(error)
                if error.line.is_none()
                    && matches!(*error.cause, ElaborateErrorKind::GuardFailed { .. }) =>
            {
                Ok(None)
            }
            Err(error) => Err(GrammarError::Elaborate {
                library: rule.library.clone(),
                error,
            }),
        }
    }

    /// The right side of the refinement rule `id` with the pins of `block_type`, or `None` if the rule does not apply.
    pub fn elaborate_refinement(
        &self,
        id: RuleId,
        block_type: &BlockType,
    ) -> Result<Option<Circuit>, GrammarError> {
        let mut body =
            self.elaborate_side(id, RuleDirection::Forward, &block_type.get_parameters())?;
        if block_type.has_supplied_clock() {
            body = body.map(Circuit::with_supplied_clock);
        }
        Ok(body.filter(|body| body.iter_input_bits().len() == block_type.input_bit_count()))
    }

    /// Elaborates both sides of rule `id` without proving them. Returns `None` if `parameters` violate its guard. If
    /// either side or the condition has a supplied clock, both sides have.
    pub fn instantiate_rule(
        &self,
        id: RuleId,
        direction: RuleDirection,
        parameters: &[(Name, Value)],
    ) -> Result<Option<RuleInstance>, GrammarError> {
        let from = self.elaborate_side(id, direction.to_opposite(), parameters)?;
        let to = self.elaborate_side(id, direction, parameters)?;
        let (Some(from), Some(to)) = (from, to) else {
            return Ok(None);
        };
        let [from, to] = Circuit::align_supplied_clocks([from, to]);
        let mut instance = RuleInstance {
            rule: self.get_rule(id).name.clone(),
            direction,
            parameters: parameters.to_vec(),
            from,
            to,
            only_refines: false,
        };
        if let Some(condition) = self.elaborate_condition(id, &instance)?
            && condition.supplied_clock().is_some()
        {
            instance.from = instance.from.with_supplied_clock();
            instance.to = instance.to.with_supplied_clock();
        }
        Ok(Some(instance))
    }

    /// Whether `instance` of rule `id` may be applied in its direction. The right side must refine the left, and to run
    /// backward the left must refine the right too. Fails like [`Self::prove_instance`].
    pub fn prove_application(
        &self,
        id: RuleId,
        instance: &RuleInstance,
        control: &JobControl,
    ) -> Result<bool, GrammarError> {
        let RuleInstance {
            parameters,
            from,
            to,
            ..
        } = instance;
        let is_symmetric = !is_nondeterministic(from) && !is_nondeterministic(to);
        if instance.direction == RuleDirection::Forward || is_symmetric {
            return self.prove_instance(id, parameters, [from, to], control);
        }
        Ok(self.prove_instance(id, parameters, [to, from], control)?
            && self.prover.prove_equivalence(from, to, control).is_proved())
    }

    /// Whether, at its default parameters, the right side of rule `id` is proved to refine the left but not the reverse.
    pub fn is_refinement_only(&self, id: RuleId, control: &JobControl) -> bool {
        let Ok(Some(instance)) = self.instantiate_rule(id, RuleDirection::Forward, &[]) else {
            return false;
        };
        !self.prover.is_reversible(&instance, control)
            && self
                .prover
                .prove_equivalence(&instance.from, &instance.to, control)
                .is_proved()
    }

    /// Whether the second of the `sides` of an instance of rule `id` is proved to refine the first.
    ///
    /// A refuted written rule is an error. A refuted learned rule gives `Ok(false)`, because its generalization to
    /// other widths is only a conjecture. So does a proof that `control` cuts short.
    pub fn prove_instance(
        &self,
        id: RuleId,
        parameters: &[(Name, Value)],
        sides: [&Circuit; 2],
        control: &JobControl,
    ) -> Result<bool, GrammarError> {
        let rule = self.get_rule(id);
        match self.prover.prove_equivalence(sides[0], sides[1], control) {
            Verdict::Refuted(counterexample) if rule.origin.is_none() => {
                Err(GrammarError::Refuted {
                    library: rule.library.clone(),
                    rule: rule.name.clone(),
                    at: format_bindings(parameters),
                    counterexample: Box::new(counterexample),
                })
            }
            verdict => Ok(verdict.is_proved()),
        }
    }
}

/// Formats parameter values as a message suffix, such as ` at width = 8`.
pub(super) fn format_bindings(parameters: &[(Name, Value)]) -> String {
    parameters
        .iter()
        .map(|(name, value)| format!(" at {name} = {value}"))
        .collect()
}

/// The catalog of the primitives, `cells` and the block types of `libraries`. The first definition of a name is used.
fn build_catalog(
    libraries: &[Library],
    cells: &CellLibrary,
) -> Result<Arc<BlockCatalog>, GrammarError> {
    let primitives = BlockCatalog::from_primitives();
    let mut definitions: IndexMap<&Name, &Definition> = IndexMap::new();
    for library in libraries {
        for definition in &library.blocks {
            let name = &definition.name;
            if !primitives.is_reserved(name) && !definitions.contains_key(name) {
                definitions.insert(name, definition);
                continue;
            }

            // Two kinds of duplicate are legal. Independent learning runs may generate the same name, and each rule
            // then uses the definition in its own library. A rule copied between libraries brings identical
            // definitions.
            let is_learned = library
                .rules
                .iter()
                .any(|rule| rule.origin.is_some() && rule.implements.as_ref() == Some(name));
            if !is_learned && definitions.get(name) != Some(&definition) {
                return Err(GrammarError::DuplicateBlockType {
                    library: library.name.clone(),
                    name: name.clone(),
                });
            }
        }
    }
    Ok(primitives
        .with_cells(cells)
        .with_blocks(definitions.into_values().cloned()))
}

/// Expands the rules of `libraries`, each followed by its operator variants, and indexes the refinement rules. A rule
/// whose name is already in use is renamed `library/rule`.
fn expand_rules(
    libraries: Vec<Library>,
    catalog: &BlockCatalog,
) -> Result<(Vec<ExpandedRule>, RefinementIndex), GrammarError> {
    let transistor_types = catalog.list_transistor_types();
    let stateful_types = catalog.list_stateful_types();
    let mut rules = Vec::new();
    let mut by_block = RefinementIndex::default();
    let mut rule_names = FxHashSet::default();
    for library in libraries {
        let local_definitions: FxHashMap<&Name, &Definition> = library
            .blocks
            .iter()
            .map(|definition| (&definition.name, definition))
            .collect();
        let find_implemented = |rule: &Rule| {
            let name = rule.implements.as_ref()?;
            local_definitions
                .get(name)
                .copied()
                .or(catalog.get_definition(name))
        };

        for mut rule in library.rules {
            if !rule_names.insert(rule.name.clone()) {
                rule.name = format_compact!("{}/{}", library.name, rule.name);
            }
            let implemented = find_implemented(&rule);
            let mut rule = ExpandedRule::new(rule, implemented, &library.name, catalog)?;
            let has_transistors = rule
                .right
                .iter_block_types()
                .any(|name| transistor_types.contains(name));
            rule.has_transistors = has_transistors;
            rule.has_state = [&rule.left, &rule.right]
                .into_iter()
                .flat_map(Definition::iter_all_block_types)
                .any(|name| stateful_types.contains(name));

            if let Some(definition) = implemented
                && catalog.get_definition(&definition.name) == Some(definition)
                && rule.condition.is_none()
                && !has_transistors
            {
                by_block
                    .entry(definition.name.clone())
                    .or_default()
                    .push(RuleId(rules.len()));
            }

            let variants: Vec<ExpandedRule> = rule.iter_variants().collect();
            rules.push(rule);
            rules.extend(variants);
        }
    }
    Ok((rules, by_block))
}
