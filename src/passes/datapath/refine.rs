//! Refinement (Hall's Top-Down Design): applies grammar rules forward, recursively, to enumerate the architectures of a
//! block type. The area-delay Pareto front of each distinct block type is computed once and memoized.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::analogy::PlanRetriever;
use crate::base::JobControl;
use crate::ir::{BitLevelCircuit, Block, BlockType, Circuit, MAX_DEPTH};
use crate::passes::mapping::{CellTable, MappingParams, compute_min_delay, map_aig};
use crate::rules::{Grammar, GrammarError, RuleId};
use crate::verify::{Implementation, Refinement};

/// When only area matters, a candidate with more than this many times the AIG gates of the smallest is rejected without
/// being mapped.
const PRUNING_SIZE_RATIO: f64 = 1.25;
/// A part with more than this many times the input bits of an enclosing block of the same type name indicates unbounded
/// recursion.
const MAX_WIDTH_GROWTH: usize = 8;
/// The lower limit on the enclosing block's input bits in that comparison, so that narrow blocks have room to grow.
const MIN_GROWTH_BASE_BITS: usize = 8;

/// An implementation of a block type that is refined down to gates.
pub(crate) struct Architecture {
    pub block_type: BlockType,
    /// `None` for the block type's own definition.
    pub rule: Option<RuleId>,
    body: Arc<Circuit>,
    /// The architecture of each block type in `body`, by type index.
    part_architectures: Vec<ArchitectureChoice>,
    pub bit_level: BitLevelCircuit,
    cost: OnceLock<AreaDelay>,
}

/// `None` if the block is bit-blasted directly from its semantics.
pub(super) type ArchitectureChoice = Option<Arc<Architecture>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct AreaDelay {
    pub area: f64,
    pub delay: f64,
}

pub struct Refiner<'a> {
    pub grammar: &'a Grammar,
    pub cell_table: &'a CellTable,
    /// If `false`, only the smallest architecture of each block type is kept.
    is_timing_driven: bool,
    architecture_cache: FxHashMap<BlockType, Arc<[ArchitectureChoice]>>,
    /// The block types being refined, outermost first.
    type_stack: Vec<BlockType>,
    /// The rules that are being applied to the block types in `type_stack`.
    rule_stack: Vec<RuleId>,
    /// Rule instances whose proof failed. They are excluded from further searches.
    unproved_instances: FxHashSet<(BlockType, RuleId)>,
    /// Prunes the search with stored macrorules or a precedent.
    pub(crate) recall: PlanRetriever<'a>,
    /// The number of cost estimates so far.
    pub candidates_costed: usize,
}

impl<'a> Refiner<'a> {
    pub fn new(grammar: &'a Grammar, cell_table: &'a CellTable, is_timing_driven: bool) -> Self {
        Self {
            grammar,
            cell_table,
            is_timing_driven,
            architecture_cache: FxHashMap::default(),
            type_stack: Vec::new(),
            rule_stack: Vec::new(),
            unproved_instances: FxHashSet::default(),
            recall: PlanRetriever::new(grammar, cell_table.library(), is_timing_driven),
            candidates_costed: 0,
        }
    }

    /// The area-delay Pareto front of `block_type`, in ascending order of area. It is never empty.
    pub(crate) fn get_pareto_architectures(
        &mut self,
        block_type: &BlockType,
    ) -> Result<Arc<[ArchitectureChoice]>, GrammarError> {
        if let Some(choices) = self.architecture_cache.get(block_type) {
            return Ok(choices.clone());
        }

        self.type_stack.push(block_type.clone());
        let architectures = self.expand_bodies(block_type).and_then(|mut bodies| {
            self.recall.prune_candidates(block_type, &mut bodies);
            self.build_architectures(block_type, bodies)
        });
        self.type_stack.pop();

        let front = self.compute_pareto_front(architectures?);
        let choices: Arc<[ArchitectureChoice]> = if front.is_empty() {
            [None].into()
        } else {
            front.into_iter().map(Some).collect()
        };
        self.architecture_cache
            .insert(block_type.clone(), choices.clone());
        Ok(choices)
    }

    /// The Pareto front of each block type of `circuit`, by type index.
    pub(super) fn list_pareto_fronts(
        &mut self,
        circuit: &Circuit,
    ) -> Result<Vec<Arc<[ArchitectureChoice]>>, GrammarError> {
        circuit
            .block_types()
            .iter()
            .map(|block_type| self.get_pareto_architectures(block_type))
            .collect()
    }

    /// The one-level expansions of `block_type`: its definition if it is composite, and the right side of each
    /// applicable refinement rule.
    pub(crate) fn expand_bodies(
        &self,
        block_type: &BlockType,
    ) -> Result<Vec<(Option<RuleId>, Circuit)>, GrammarError> {
        if block_type.is_dont_touch() {
            return Ok(Vec::new());
        }

        let mut bodies = Vec::new();
        if let BlockType::Composite(composite) = block_type {
            bodies.push((None, composite.body().clone()));
        }
        for &rule in self.grammar.get_refinement_rules(block_type) {
            if self
                .unproved_instances
                .contains(&(block_type.clone(), rule))
            {
                continue;
            }
            let Some(body) = self.grammar.elaborate_refinement(rule, block_type)? else {
                continue;
            };

            let part_types = body.block_types();
            if self.type_stack.len() > MAX_DEPTH
                || part_types
                    .iter()
                    .any(|part| part == block_type || self.exceeds_width_growth(part))
            {
                return Err(self.create_recursion_error(rule));
            }
            // Two block types may each have a rule that uses the other. That is legal, but the cycle is not followed.
            if !part_types.iter().any(|part| self.type_stack.contains(part)) {
                bodies.push((Some(rule), body));
            }
        }
        Ok(bodies)
    }

    /// Attributes unbounded recursion to the most frequent rule on the stack, or to `current_rule` if no rule repeats.
    fn create_recursion_error(&self, current_rule: RuleId) -> GrammarError {
        let use_counts = self
            .rule_stack
            .iter()
            .copied()
            .chain([current_rule])
            .counts();
        let most_frequent = use_counts
            .into_iter()
            .max_by_key(|&(rule, count)| (count, rule));
        let rule = match most_frequent {
            Some((rule, count)) if count > 1 => self.grammar.get_rule(rule),
            _ => self.grammar.get_rule(current_rule),
        };
        GrammarError::InfiniteRecursion {
            library: rule.library.clone(),
            rule: rule.name.clone(),
        }
    }

    /// Whether `part` is more than `MAX_WIDTH_GROWTH` times as wide as an enclosing block of the same type name.
    fn exceeds_width_growth(&self, part: &BlockType) -> bool {
        self.type_stack
            .iter()
            .filter(|outer| outer.get_type_name() == part.get_type_name())
            .any(|outer| {
                part.input_bit_count()
                    > MAX_WIDTH_GROWTH * outer.input_bit_count().max(MIN_GROWTH_BASE_BITS)
            })
    }

    /// Refines the parts of each of `bodies` recursively, which gives one or more architectures for each.
    pub(crate) fn build_architectures(
        &mut self,
        block_type: &BlockType,
        bodies: Vec<(Option<RuleId>, Circuit)>,
    ) -> Result<Vec<Arc<Architecture>>, GrammarError> {
        let mut architectures = Vec::new();
        for (rule, body) in bodies {
            let body = Arc::new(body);
            let stack_depth = self.rule_stack.len();
            self.rule_stack.extend(rule);
            let combinations = self.enumerate_combinations(&body);
            self.rule_stack.truncate(stack_depth);

            for part_architectures in combinations? {
                let bit_level =
                    bit_blast_architectures(&body, |block| &part_architectures[block.type_index()]);
                architectures.push(Arc::new(Architecture {
                    block_type: block_type.clone(),
                    rule,
                    body: body.clone(),
                    part_architectures,
                    bit_level,
                    cost: OnceLock::new(),
                }));
            }
        }
        Ok(architectures)
    }

    /// Combinations of architectures for the block types of `body`, by type index. The first takes the smallest of
    /// each. The others vary the largest block type that has alternatives, and take the fastest of each other type.
    fn enumerate_combinations(
        &mut self,
        body: &Circuit,
    ) -> Result<Vec<Vec<ArchitectureChoice>>, GrammarError> {
        let fronts = self.list_pareto_fronts(body)?;
        let mut combinations = vec![fronts.iter().map(|front| front[0].clone()).collect_vec()];

        let variable_types = fronts
            .iter()
            .positions(|front| front.len() > 1)
            .collect_vec();
        let largest_type = variable_types
            .iter()
            .max_by_key(|type_index| body.block_types()[**type_index].estimate_gate_count());
        if let Some(&largest_type) = largest_type {
            // If no other type has alternatives, the smallest architecture would repeat the first combination.
            let first_index = usize::from(variable_types.len() == 1);
            for choice in &fronts[largest_type][first_index..] {
                let mut combination = fronts
                    .iter()
                    .map(|front| front[front.len() - 1].clone())
                    .collect_vec();
                combination[largest_type] = choice.clone();
                combinations.push(combination);
            }
        }
        Ok(combinations)
    }

    /// The non-dominated `architectures` in ascending order of area, or only the smallest if delay does not matter.
    fn compute_pareto_front(
        &mut self,
        mut architectures: Vec<Arc<Architecture>>,
    ) -> Vec<Arc<Architecture>> {
        if !self.is_timing_driven {
            let count_gates =
                |architecture: &Arc<Architecture>| architecture.bit_level.aig.gate_count();
            let min_gate_count = architectures.iter().map(count_gates).min().unwrap_or(0);
            let gate_limit = PRUNING_SIZE_RATIO * min_gate_count as f64;
            architectures.retain(|architecture| count_gates(architecture) as f64 <= gate_limit);
        }
        if architectures.len() < 2 {
            return architectures;
        }

        let mut costed = architectures
            .into_iter()
            .map(|architecture| (self.estimate_cost(&architecture), architecture))
            .collect_vec();
        costed.sort_by(|(left, _), (right, _)| {
            left.area
                .total_cmp(&right.area)
                .then(left.delay.total_cmp(&right.delay))
        });

        let mut front = Vec::new();
        let mut min_delay = f64::INFINITY;
        for (cost, architecture) in costed {
            if cost.delay < min_delay {
                min_delay = cost.delay;
                front.push(architecture);
            }
        }
        if !self.is_timing_driven {
            front.truncate(1);
        }
        front
    }

    /// The estimated area and minimum delay of `architecture`, memoized. The delay is 0 unless the search is
    /// timing-driven.
    pub(crate) fn estimate_cost(&mut self, architecture: &Architecture) -> AreaDelay {
        *architecture.cost.get_or_init(|| {
            let area = self.estimate_area(&architecture.bit_level);
            let delay = if self.is_timing_driven {
                compute_min_delay(&architecture.bit_level.aig, self.cell_table)
            } else {
                0.0
            };
            AreaDelay { area, delay }
        })
    }

    /// The area of a fast area-oriented mapping of `bit_level`, including its registers.
    pub fn estimate_area(&mut self, bit_level: &BitLevelCircuit) -> f64 {
        self.candidates_costed += 1;
        let mapping = map_aig(
            &bit_level.aig,
            self.cell_table,
            &MappingParams::AREA_ESTIMATE,
        );
        mapping.area + compute_register_area(bit_level, self.cell_table)
    }

    /// Whether `first` has less area than `second`. Gate counts decide, without mapping, if their ratio exceeds
    /// `PRUNING_SIZE_RATIO`.
    pub fn is_smaller(&mut self, first: &Circuit, second: &Circuit) -> Result<bool, GrammarError> {
        let first = self.bit_blast_min_area(first)?;
        let second = self.bit_blast_min_area(second)?;
        let first_gates = first.aig.gate_count() as f64;
        let second_gates = second.aig.gate_count() as f64;
        if first_gates.max(second_gates) > PRUNING_SIZE_RATIO * first_gates.min(second_gates) {
            return Ok(first_gates < second_gates);
        }
        Ok(self.estimate_area(&first) < self.estimate_area(&second))
    }

    /// Bit-blasts `circuit` with the smallest architecture for each block.
    pub fn bit_blast_min_area(
        &mut self,
        circuit: &Circuit,
    ) -> Result<BitLevelCircuit, GrammarError> {
        let fronts = self.list_pareto_fronts(circuit)?;
        Ok(bit_blast_architectures(circuit, |block| {
            &fronts[block.type_index()][0]
        }))
    }

    /// Builds the refinement with one of `choices` for each block, and proves its rule instances in parallel. Returns
    /// `None` if a proof fails: that instance is then excluded, and the caller must select architectures again.
    ///
    /// The checker needs these proofs for any result, so only an abort ends them. The refinement is then returned
    /// unproved, and the checker ends the job.
    pub(crate) fn prove_refinement(
        &mut self,
        choices: &[ArchitectureChoice],
        control: &JobControl,
    ) -> Result<Option<Refinement>, GrammarError> {
        let grammar = self.grammar;
        let control = control.to_abort_only();
        let mut builder = RefinementBuilder::default();
        let parts = builder.add_architectures(choices, grammar);
        let RefinementBuilder {
            implementations,
            rules,
            ..
        } = builder;

        let instances = implementations
            .iter()
            .zip(rules)
            .filter_map(|(implementation, rule)| Some((implementation, rule?)))
            .collect_vec();
        let prove_instance = |(implementation, rule): &(&Implementation, RuleId)| {
            let Implementation {
                block_type, body, ..
            } = implementation;
            let specification = Circuit::from_block_type(block_type);
            grammar.prove_instance(
                *rule,
                &block_type.get_parameters(),
                [&specification, body],
                &control,
            )
        };
        let verdicts: Vec<_> = instances.par_iter().map(prove_instance).collect();

        let previous_unproved_count = self.unproved_instances.len();
        for ((implementation, rule), is_proved) in instances.into_iter().zip(verdicts) {
            if !is_proved? && !control.is_aborted() {
                self.unproved_instances
                    .insert((implementation.block_type.clone(), rule));
                self.architecture_cache.clear();
            }
        }
        if self.unproved_instances.len() != previous_unproved_count {
            return Ok(None);
        }
        Ok(Some(Refinement {
            implementations,
            parts,
        }))
    }
}

/// The total area of the registers and complex cells among the boundary elements of `bit_level`.
pub(crate) fn compute_register_area(bit_level: &BitLevelCircuit, cell_table: &CellTable) -> f64 {
    let block_types = bit_level
        .boundary_elements
        .iter()
        .map(|element| &element.block_type);
    cell_table.library().estimate_boundary_area(block_types)
}

/// Bit-blasts `circuit` with the architecture that `get_choice` returns for each block, and compacts the result.
pub(super) fn bit_blast_architectures<'a>(
    circuit: &'a Circuit,
    get_choice: impl Fn(Block) -> &'a ArchitectureChoice,
) -> BitLevelCircuit {
    circuit
        .bit_blast_with(|block| {
            get_choice(block)
                .as_ref()
                .map(|architecture| &architecture.bit_level)
        })
        .into_compacted()
}

/// The refinement whose parts are `choices`. It is not proved.
pub(super) fn build_refinement(choices: &[ArchitectureChoice], grammar: &Grammar) -> Refinement {
    let mut builder = RefinementBuilder::default();
    let parts = builder.add_architectures(choices, grammar);
    Refinement {
        implementations: builder.implementations,
        parts,
    }
}

/// Lists each distinct architecture once, after its parts, which is the order that a derivation requires.
#[derive(Default)]
struct RefinementBuilder {
    implementations: Vec<Implementation>,
    /// The rule of each implementation, or `None` for a block type's own definition.
    rules: Vec<Option<RuleId>>,
    /// The index in `implementations` of each architecture that has been added.
    indices: FxHashMap<*const Architecture, usize>,
}

impl RefinementBuilder {
    /// Returns the index of the implementation of each of `choices`.
    fn add_architectures(
        &mut self,
        choices: &[ArchitectureChoice],
        grammar: &Grammar,
    ) -> Vec<Option<usize>> {
        choices
            .iter()
            .map(|choice| Some(self.add_architecture(choice.as_ref()?, grammar)))
            .collect()
    }

    fn add_architecture(&mut self, architecture: &Arc<Architecture>, grammar: &Grammar) -> usize {
        if let Some(index) = self.indices.get(&Arc::as_ptr(architecture)) {
            return *index;
        }

        let Architecture {
            block_type,
            rule,
            body,
            part_architectures,
            ..
        } = &**architecture;
        let parts_by_type = self.add_architectures(part_architectures, grammar);
        let rule_name = match rule {
            Some(rule) => grammar.get_rule(*rule).name.as_str(),
            None => block_type.get_type_name(),
        };

        let index = self.implementations.len();
        self.implementations.push(Implementation {
            block_type: block_type.clone(),
            rule: rule_name.into(),
            parts: body
                .iter_blocks()
                .map(|block| parts_by_type[block.type_index()])
                .collect(),
            body: Circuit::clone(body),
        });
        self.rules.push(*rule);
        self.indices.insert(Arc::as_ptr(architecture), index);
        index
    }
}
