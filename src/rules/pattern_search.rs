//! Finds the matches of parameterized rewrite rules in a circuit.
//!
//! The [`PatternIndex`] selects the patterns whose block types are present. The parameters of each are inferred from
//! the widths of the circuit's blocks, and the pattern is elaborated and matched structurally at each inferred binding.

use std::sync::{Arc, PoisonError};

use itertools::{Itertools, izip};

use super::error::GrammarError;
use super::grammar::Grammar;
use super::pattern_index::{ParameterEstimator, PatternIndex, RuleBindings, RulePattern};
use super::rule::RuleId;
use super::subject_circuit::{SubjectCircuit, get_type_family};
use crate::base::{JobControl, Name};
use crate::expression::Value;
use crate::ir::{BlockType, Circuit};
use crate::verify::{RewriteStep, RuleInstance};

/// Bounds the parameter bindings that are tried for one pattern in one circuit, which form a Cartesian product.
const MAX_BINDINGS: usize = 64;
/// Elaborated sides with more bits than this are not cached, to bound memory.
const MAX_CACHED_BITS: usize = 1 << 10;
/// The number of leading parameters of a block that are examined for a linear relation to a rule parameter.
const MAX_BLOCK_PARAMETERS: usize = 3;

/// A rule instance and its match sites.
#[derive(Clone, Debug)]
pub struct RuleMatch {
    pub rule: RuleId,
    pub instance: RuleInstance,
    /// Structural matching is unsound, so a step is valid only once [`SubjectCircuit::prove_match`] accepts it.
    pub steps: Vec<RewriteStep>,
}

impl SubjectCircuit<'_> {
    /// Whether the blocks of `step` are proved equivalent to `instance.from`.
    pub fn prove_match(
        &self,
        grammar: &Grammar,
        instance: &RuleInstance,
        step: &RewriteStep,
        control: &JobControl,
    ) -> bool {
        if step.shares_uninitialized_state(self.circuit, self.fanout_counts()) {
            return false;
        }
        let [subject_region, pattern_region] = step.extract_regions(self.circuit, &instance.from);
        grammar
            .prover()
            .prove_equivalence(&subject_region, &pattern_region, control)
            .is_proved()
    }
}

impl PatternIndex {
    /// The unproved matches of the rules that pass `filter`, ordered by rule and direction.
    ///
    /// Fails with [`GrammarError::RulesNotLoaded`] if an unloaded rule may match `subject`.
    pub fn find_candidate_matches(
        &self,
        grammar: &Grammar,
        subject: &SubjectCircuit,
        filter: impl Fn(RuleId) -> bool,
    ) -> Result<Vec<RuleMatch>, GrammarError> {
        if grammar
            .load_triggers()
            .record_circuit_features(subject.circuit, grammar)
        {
            return Err(GrammarError::RulesNotLoaded);
        }

        let patterns = self
            .iter_candidate_patterns(subject)
            .filter(|pattern| filter(pattern.rule))
            .sorted_by_key(|pattern| (pattern.rule, pattern.direction));
        let mut matches = Vec::new();
        for pattern in patterns {
            let RulePattern {
                rule, direction, ..
            } = *pattern;
            for bindings in pattern.infer_bindings(grammar, subject)? {
                let Some(side) = pattern.get_source_side(grammar, &bindings) else {
                    continue;
                };
                let steps = subject.find_match_sites(&side);
                // A pattern without a clock binds none for the registers of the other side.
                if !steps.is_empty()
                    && let Ok(Some(instance)) = grammar.instantiate_rule(rule, direction, &bindings)
                    && instance.from.supplied_clock() == side.supplied_clock()
                {
                    matches.push(RuleMatch {
                        rule,
                        instance,
                        steps,
                    });
                }
            }
        }
        Ok(matches)
    }
}

impl Grammar {
    /// The proved matches in `circuit`, in both directions, of the rules that pass `filter`.
    pub fn find_matches(
        &self,
        circuit: &Circuit,
        filter: impl Fn(RuleId) -> bool,
        control: &JobControl,
    ) -> Result<Vec<RuleMatch>, GrammarError> {
        let subject = SubjectCircuit::new(circuit);
        let mut matches = self
            .pattern_index()
            .find_candidate_matches(self, &subject, filter)?;
        for RuleMatch {
            instance, steps, ..
        } in &mut matches
        {
            *steps = steps
                .drain(..)
                .unique_by(|step| step.blocks.clone())
                .filter(|step| subject.prove_match(self, instance, step, control))
                .collect();
        }
        matches.retain(|rule_match| !rule_match.steps.is_empty());
        Ok(matches)
    }
}

impl RulePattern {
    fn elaborate_source_side(
        &self,
        grammar: &Grammar,
        bindings: &[(Name, Value)],
    ) -> Result<Option<Circuit>, GrammarError> {
        grammar.elaborate_side(self.rule, self.direction.to_opposite(), bindings)
    }

    /// The pattern at `bindings`, through the cache. An elaboration error gives `None`, because values that were
    /// inferred from unrelated blocks may be inconsistent.
    fn get_source_side(&self, grammar: &Grammar, bindings: &RuleBindings) -> Option<Arc<Circuit>> {
        let lock_cache = || {
            self.side_cache
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if let Some(side) = lock_cache().get(bindings) {
            return side.clone();
        }

        let side = self
            .elaborate_source_side(grammar, bindings)
            .ok()
            .flatten()
            .map(Arc::new);
        if side
            .as_ref()
            .is_none_or(|side| side.bit_count() <= MAX_CACHED_BITS)
        {
            lock_cache().insert(bindings.clone(), side.clone());
        }
        side
    }

    /// The bindings at which blocks of the pattern have the sizes of blocks of `subject`, largest values first.
    fn infer_bindings(
        &self,
        grammar: &Grammar,
        subject: &SubjectCircuit,
    ) -> Result<Vec<RuleBindings>, GrammarError> {
        let estimators = match self.estimators.get() {
            Some(estimators) => estimators,
            None => {
                let estimators = self.fit_estimators(grammar)?;
                self.estimators.get_or_init(|| estimators)
            }
        };
        Ok(estimators
            .iter()
            .map(|estimator| estimator.infer_values(subject.circuit))
            .multi_cartesian_product()
            .take(MAX_BINDINGS)
            .collect())
    }

    /// Fits an estimator to each integer parameter where possible. The other parameters always keep their defaults.
    fn fit_estimators(&self, grammar: &Grammar) -> Result<Vec<ParameterEstimator>, GrammarError> {
        let Some(default_side) = self.elaborate_source_side(grammar, &[])? else {
            return Ok(Vec::new());
        };
        let defaults = grammar
            .get_rule(self.rule)
            .left
            .resolve_parameters(&[])
            .expect("the rule elaborated at its default parameters");

        let mut estimators = Vec::new();
        for (parameter, default) in defaults.bindings() {
            if let Value::Int(default) = *default
                && let Some(estimator) =
                    self.fit_estimator(grammar, &default_side, parameter, default)
            {
                estimators.push(estimator);
            }
        }
        Ok(estimators)
    }

    /// Elaborates the pattern with `parameter` at 2 and 4 times `default`, and finds a block parameter that is linear
    /// over the three points. Blocks are paired from the last one backward.
    fn fit_estimator(
        &self,
        grammar: &Grammar,
        default_side: &Circuit,
        parameter: &Name,
        default: i64,
    ) -> Option<ParameterEstimator> {
        // Doubling preserves guards such as "even" and "a power of two".
        let scaled_sides = [2, 4].map(|factor| {
            let binding = (parameter.clone(), Value::Int(default.checked_mul(factor)?));
            self.elaborate_source_side(grammar, &[binding]).ok()?
        });
        let [Some(side_x2), Some(side_x4)] = scaled_sides else {
            return None;
        };

        let blocks = izip!(
            default_side.iter_blocks().rev(),
            side_x2.iter_blocks().rev(),
            side_x4.iter_blocks().rev()
        );
        blocks
            .cartesian_product((0..MAX_BLOCK_PARAMETERS).rev())
            .find_map(|((block, block_x2, block_x4), parameter_index)| {
                let size = get_integer_parameter(block.block_type, parameter_index)?;
                let size_x2 = get_integer_parameter(block_x2.block_type, parameter_index)?;
                let size_x4 = get_integer_parameter(block_x4.block_type, parameter_index)?;
                let slope = (size_x2 - size).checked_div(default)?;
                if slope == 0 || size_x4 - size != 3 * slope * default {
                    return None;
                }
                Some(ParameterEstimator {
                    parameter: parameter.clone(),
                    family: get_type_family(block.block_type.get_type_name())?.into(),
                    parameter_index,
                    slope,
                    offset: size - slope * default,
                })
            })
    }
}

impl ParameterEstimator {
    /// The distinct values of the rule parameter that the block types of `circuit` imply, in descending order.
    fn infer_values(&self, circuit: &Circuit) -> Vec<(Name, Value)> {
        circuit
            .block_types()
            .iter()
            .filter(|block_type| get_type_family(block_type.get_type_name()) == Some(&self.family))
            .filter_map(|block_type| {
                get_integer_parameter(block_type, self.parameter_index)?.checked_sub(self.offset)
            })
            .filter(|size| size % self.slope == 0)
            .map(|size| size / self.slope)
            .sorted()
            .rev()
            .dedup()
            .map(|value| (self.parameter.clone(), Value::Int(value)))
            .collect()
    }
}

fn get_integer_parameter(block_type: &BlockType, index: usize) -> Option<i64> {
    match block_type.get_parameters().get(index)? {
        (_, Value::Int(value)) => Some(*value),
        (_, Value::List(_)) => None,
    }
}
