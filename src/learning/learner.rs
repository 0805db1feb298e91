//! Learns into one library: analyzes precedents, adds the learned rules, and re-analyzes older rules.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::analysis::{LearnError, Precedent, PrecedentAnalysis, find_unused_name, inline_modules};
use super::correspondence::JointCircuit;
use super::explain::{MAX_BLOCKS, ResidueExplainer};
use super::isolate::MergePolicy;
use super::isomorphism::are_pairs_isomorphic;
use super::learned_rule::{LearnedRule, make_type_name};
use crate::base::{JobControl, Name};
use crate::elaboration::Definition;
use crate::flow::{InitialValuePolicy, SynthesisContext, SynthesisParams, synthesize_circuit};
use crate::ir::Circuit;
use crate::passes::mapping::CellTable;
use crate::passes::recognition::PROOF_SEARCH;
use crate::rules::{
    Grammar, GrammarError, Library, Rule, RuleId, RuleOrigin, RuleReplacement, RuleStatus,
    RuleValidity, SubjectCircuit,
};
use crate::verify::{
    PortMap, ProofBudget, ProofConditions, RuleDirection, Verdict, prove_under_conditions,
};

/// Learned rules reproduce a precedent if, with them, `before` synthesizes to at most this multiple of the area of `after`.
const MAX_AREA_RATIO: f64 = 1.03;
const NO_TARGET_LIBRARY: &str = "a learner has at least one library";

/// The entries to append to the target library.
#[derive(Clone, Debug, Default)]
pub struct LibraryChanges {
    pub blocks: Vec<Definition>,
    pub rules: Vec<Rule>,
    pub replacements: Vec<RuleReplacement>,
}

impl LibraryChanges {
    /// Collects the entries for `learned_rules`, including the required block types that `grammar` does not define.
    fn from_learned_rules(learned_rules: &[LearnedRule], grammar: &Grammar) -> Self {
        let mut blocks = learned_rules
            .iter()
            .flat_map(|rule| &rule.required_definitions)
            .filter(|definition| grammar.catalog().get_definition(&definition.name).is_none())
            .unique_by(|definition| &definition.name)
            .cloned()
            .collect_vec();
        let mut rules = Vec::new();
        for learned_rule in learned_rules {
            let (definition, rule) = learned_rule.to_library_entries();
            blocks.extend(definition);
            rules.push(rule);
        }
        Self {
            blocks,
            rules,
            replacements: Vec::new(),
        }
    }

    fn apply_to(&self, library: &mut Library) {
        library.blocks.extend(self.blocks.iter().cloned());
        library.rules.extend(self.rules.iter().cloned());
        library.replaced.extend(self.replacements.iter().cloned());
    }
}

/// Accumulates changes to a target library, and keeps a grammar that includes them.
pub struct Learner<'a> {
    /// All loaded libraries. The last is the target library.
    libraries: Vec<Library>,
    grammar: Grammar,
    cell_table: &'a CellTable,
    control: &'a JobControl,
    changes: LibraryChanges,
}

impl<'a> Learner<'a> {
    /// Creates a learner whose target library is the last of `libraries`.
    pub fn new(
        libraries: Vec<Library>,
        cell_table: &'a CellTable,
        control: &'a JobControl,
    ) -> Result<Self, GrammarError> {
        let grammar = Grammar::new(libraries.clone(), cell_table.library(), PROOF_SEARCH)?;
        Ok(Self {
            libraries,
            grammar,
            cell_table,
            control,
            changes: LibraryChanges::default(),
        })
    }

    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    /// Makes [`Self::into_changes`] omit all changes so far.
    pub fn discard_changes(&mut self) {
        self.changes = LibraryChanges::default();
    }

    pub fn into_changes(self) -> LibraryChanges {
        self.changes
    }

    /// Finds the differences in `precedent` that the known rules cannot explain. Does not change the library.
    pub fn analyze_precedent(
        &self,
        precedent: &Precedent,
    ) -> Result<PrecedentAnalysis, LearnError> {
        let Precedent {
            name,
            before,
            after,
            pairing,
            sources,
            reset,
        } = precedent;
        self.control.report_progress("comparing the circuits", 0.0);
        // The sides of a rule have the same ports, even if only `after` needs a clock.
        let mut before = before.clone();
        if PortMap::from_circuits(&before, after, *pairing)?
            .inputs
            .contains(&None)
        {
            before = before.with_supplied_clock();
        }
        let before = &before;
        let has_transistors = before.has_devices() || after.has_devices();
        let proof = match prove_under_conditions(
            [before, after],
            *pairing,
            ProofBudget::RULE,
            ProofConditions::from_reset(
                reset.map(|reset| reset.rebase_on(&precedent.before, before)),
            ),
            PROOF_SEARCH,
            self.control,
        )? {
            Verdict::Refuted(counterexample) => {
                return Err(LearnError::NotEquivalent(Box::new(counterexample)));
            }

            Verdict::Undecided(()) => None,
            Verdict::Proved(proof) => Some(proof),
        };

        let port_map = PortMap::from_circuits(before, after, *pairing)?;
        let aligned_after = port_map.align_ports(before, after);
        let is_stopped = proof.is_none() && self.control.should_stop();
        if has_transistors && !is_stopped {
            return PrecedentAnalysis::from_transistor_network(
                [before, &aligned_after],
                proof.ok_or(LearnError::NotANetwork)?,
                name,
                create_origin(sources),
                &self.grammar,
            );
        }
        if is_stopped || port_map.inputs.contains(&None) {
            return Ok(PrecedentAnalysis {
                sides: [before, &aligned_after].map(|side| inline_modules(side, &self.grammar)),
                matched_blocks: Vec::new(),
                differences: Vec::new(),
                learned_rules: Vec::new(),
                undecided_count: 1,
            });
        }

        self.control.report_progress("matching the circuits", 0.3);
        let joint = JointCircuit::new(
            [
                &inline_modules(before, &self.grammar),
                &inline_modules(&aligned_after, &self.grammar),
            ],
            self.control,
        );
        self.analyze_joint_circuit(&joint, name, &create_origin(sources))
    }

    /// Analyzes `joint` with the finest residues, which give the most general rules. Those rules may reduce area only
    /// when all are applied at once, so rules from coarser residues are added while an area gap remains.
    fn analyze_joint_circuit(
        &self,
        joint: &JointCircuit,
        base_name: &str,
        origin: &RuleOrigin,
    ) -> Result<PrecedentAnalysis, LearnError> {
        let explainer = ResidueExplainer {
            grammar: &self.grammar,
            excluded_rule: None,
            control: self.control,
        };
        let analyze_with_policy = |merge_policy| {
            PrecedentAnalysis::from_joint_circuit(
                joint,
                merge_policy,
                base_name,
                origin,
                &explainer,
            )
        };

        let mut analysis = analyze_with_policy(MergePolicy::LargeOverlapping)?;
        for merge_policy in [MergePolicy::AllOverlapping, MergePolicy::WholeCircuit] {
            let is_fully_explained =
                analysis.learned_rules.is_empty() && analysis.undecided_count == 0;
            if is_fully_explained || !self.has_area_gap(&analysis)? {
                break;
            }
            for mut rule in analyze_with_policy(merge_policy)?.learned_rules {
                let is_duplicate = analysis.learned_rules.iter().any(|earlier| {
                    are_pairs_isomorphic(
                        earlier.concrete_sides.each_ref(),
                        rule.concrete_sides.each_ref(),
                    )
                });
                if !is_duplicate {
                    rule.name = find_unused_name(base_name, &self.grammar, &analysis.learned_rules);
                    analysis.learned_rules.push(rule);
                }
            }
        }
        Ok(analysis)
    }

    /// Whether `after` has fewer gates than `before`, and synthesizing `before` with the learned rules does not come
    /// within [`MAX_AREA_RATIO`] of its area. Only combinational precedents with fixed-width, proved rules are tested.
    fn has_area_gap(&self, analysis: &PrecedentAnalysis) -> Result<bool, LearnError> {
        let [before, after] = &analysis.sides;
        let is_general = |rule: &LearnedRule| {
            !rule.generalized_sides[0].parameters.is_empty()
                || rule.validity == RuleValidity::Assumed
        };
        let count_gates = |circuit: &Circuit| circuit.bit_blast().aig.to_compacted().gate_count();
        if analysis.learned_rules.iter().any(is_general)
            || before.has_boundary()
            || count_gates(after) >= count_gates(before)
            || self.control.should_stop()
        {
            return Ok(false);
        }

        self.control.report_progress("trying the lessons out", 0.8);
        let mut libraries = self.libraries.clone();
        let changes = LibraryChanges::from_learned_rules(&analysis.learned_rules, &self.grammar);
        changes.apply_to(libraries.last_mut().expect(NO_TARGET_LIBRARY));
        let extended_grammar = Grammar::new(libraries, self.cell_table.library(), PROOF_SEARCH)?;

        let compute_area = |circuit, grammar| {
            synthesize_circuit(
                circuit,
                SynthesisContext {
                    grammar,
                    cell_table: self.cell_table,
                    params: SynthesisParams {
                        initial_values: InitialValuePolicy::Ignore,
                        ..SynthesisParams::default()
                    },
                    control: self.control,
                },
            )
            .map(|result| result.quality.area)
        };
        Ok(compute_area(before, &extended_grammar)?
            > MAX_AREA_RATIO * compute_area(after, &self.grammar)?)
    }

    /// Adds `learned_rules` to the target library.
    pub fn add_rules(&mut self, learned_rules: &[LearnedRule]) -> Result<(), LearnError> {
        // Since the analysis, the user may have renamed a rule, or another learner may have used its name.
        for (index, LearnedRule { name, .. }) in learned_rules.iter().enumerate() {
            if make_type_name(name).is_empty() || name.contains('/') {
                return Err(LearnError::InvalidName);
            }
            if find_unused_name(name, &self.grammar, &learned_rules[..index]) != *name {
                return Err(LearnError::DuplicateName(name.clone()));
            }
        }
        let changes = LibraryChanges::from_learned_rules(learned_rules, &self.grammar);
        Ok(self.apply_changes(changes)?)
    }

    fn apply_changes(&mut self, changes: LibraryChanges) -> Result<(), GrammarError> {
        if changes.rules.is_empty() && changes.replacements.is_empty() {
            return Ok(());
        }
        changes.apply_to(self.libraries.last_mut().expect(NO_TARGET_LIBRARY));
        self.changes.blocks.extend(changes.blocks);
        self.changes.rules.extend(changes.rules);
        self.changes.replacements.extend(changes.replacements);
        self.grammar = Grammar::new(
            self.libraries.clone(),
            self.cell_table.library(),
            PROOF_SEARCH,
        )?;
        Ok(())
    }

    /// Hall's Rule Re-analysis: analyzes each learned rule of the target library as a precedent, until no rule can be
    /// replaced. Returns the rules learned in the process.
    ///
    /// If this learner has already added rules, the older rules are assumed to have been re-analyzed against one another.
    pub fn reanalyze_rules(&mut self) -> Result<Vec<LearnedRule>, LearnError> {
        let treat_all_as_new = self.changes.rules.is_empty();
        self.control
            .report_progress("re-analyzing older rules", 0.9);

        let mut all_learned_rules = Vec::new();
        while let Some((replacement, learned_rules)) =
            self.find_replaceable_rule(treat_all_as_new)?
        {
            let mut changes = LibraryChanges::from_learned_rules(&learned_rules, &self.grammar);
            changes.replacements.push(replacement);
            self.apply_changes(changes)?;
            all_learned_rules.extend(learned_rules);
        }
        Ok(all_learned_rules)
    }

    /// Finds the first learned rule of the target library that other rules derive, at least in part. Returns its
    /// replacement and the rules learned from its unexplained remainder.
    fn find_replaceable_rule(
        &self,
        treat_all_as_new: bool,
    ) -> Result<Option<(RuleReplacement, Vec<LearnedRule>)>, LearnError> {
        // Only learned rules trigger re-analysis: the written rules were already tried when each rule was learned.
        let learned_ids: FxHashSet<RuleId> = self
            .grammar
            .iter_rules()
            .filter(|(_, rule)| rule.origin.is_some())
            .map(|(id, _)| id)
            .collect();
        let is_new = |id: &RuleId| {
            treat_all_as_new
                || self
                    .changes
                    .rules
                    .iter()
                    .any(|added| added.name == self.grammar.get_rule(*id).name)
        };
        let new_ids: FxHashSet<RuleId> = learned_ids.iter().copied().filter(is_new).collect();
        let target_library = &self.libraries.last().expect(NO_TARGET_LIBRARY).name;

        for (id, rule) in self.grammar.iter_rules() {
            let is_eligible = rule.library == *target_library
                && !rule.is_variant
                && !rule.has_transistors
                && rule.status == RuleStatus::Active
                && rule.condition.is_none();
            if !is_eligible || self.control.should_stop() {
                continue;
            }
            let Some(origin) = &rule.origin else {
                continue;
            };
            let Some(instance) = self
                .grammar
                .instantiate_rule(id, RuleDirection::Forward, &[])?
            else {
                continue;
            };
            let sides = [&instance.from, &instance.to];
            let is_small = instance.from.block_count() + instance.to.block_count() <= MAX_BLOCKS;
            let candidate_ids = if new_ids.contains(&id) {
                &learned_ids
            } else {
                &new_ids
            };
            if !is_small || !self.is_matched_by(&rule.name, sides, candidate_ids)? {
                continue;
            }

            let joint = JointCircuit::new(sides, self.control);
            let explainer = ResidueExplainer {
                grammar: &self.grammar,
                excluded_rule: Some(&rule.name),
                control: self.control,
            };
            let origin = RuleOrigin {
                out_of: Some(rule.name.clone()),
                ..origin.clone()
            };
            let analysis = PrecedentAnalysis::from_joint_circuit(
                &joint,
                MergePolicy::LargeOverlapping,
                &rule.name,
                &origin,
                &explainer,
            )?;
            if let Some(replacement) = self.build_replacement(id, &analysis) {
                return Ok(Some((replacement, analysis.learned_rules)));
            }
        }
        Ok(None)
    }

    /// Whether a rule in `candidate_ids`, other than the one named `rule_name`, matches in either of `sides`.
    fn is_matched_by(
        &self,
        rule_name: &str,
        sides: [&Circuit; 2],
        candidate_ids: &FxHashSet<RuleId>,
    ) -> Result<bool, GrammarError> {
        let is_candidate =
            |id| candidate_ids.contains(&id) && self.grammar.get_rule(id).name != rule_name;
        let matches_by_side = sides.map(|side| {
            self.grammar.pattern_index().find_candidate_matches(
                &self.grammar,
                &SubjectCircuit::new(side),
                is_candidate,
            )
        });
        for matches in matches_by_side {
            if !matches?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the replacement of rule `id` by the rules that its `analysis` uses and learns. Returns `None` if the
    /// analysis uses no known rule, has undecided regions, or involves a rule that is less general than rule `id`.
    fn build_replacement(
        &self,
        id: RuleId,
        analysis: &PrecedentAnalysis,
    ) -> Option<RuleReplacement> {
        let steps = analysis
            .differences
            .iter()
            .flat_map(|difference| &difference.steps);
        let used_names: Vec<&Name> = steps.map(|step| &step.rule).unique().collect();
        if used_names.is_empty() || analysis.undecided_count > 0 {
            return None;
        }

        // Rules with a fixed width or operator cannot derive a rule that is generic in its width or operator.
        let replaced = self.grammar.get_rule(id);
        let is_as_general = |left_side: &Definition, operator_family_count: usize| {
            (replaced.left.parameters.is_empty() || !left_side.parameters.is_empty())
                && (replaced.operators.is_empty() || operator_family_count > 0)
        };
        let are_used_rules_general = self
            .grammar
            .iter_rules()
            .filter(|(_, rule)| used_names.contains(&&rule.name))
            .all(|(_, rule)| is_as_general(&rule.left, rule.operators.len()));
        let are_learned_rules_general = analysis.learned_rules.iter().all(|rule| {
            is_as_general(&rule.generalized_sides[0], rule.operators.len())
                && rule.condition.is_empty()
        });
        if !are_used_rules_general || !are_learned_rules_general {
            return None;
        }

        let learned_names = analysis.learned_rules.iter().map(|rule| &rule.name);
        Some(RuleReplacement {
            rule: replaced.name.clone(),
            by: used_names
                .into_iter()
                .chain(learned_names)
                .cloned()
                .collect(),
        })
    }
}

fn create_origin([before, after]: &[String; 2]) -> RuleOrigin {
    RuleOrigin {
        before: before.clone(),
        after: after.clone(),
        ..RuleOrigin::default()
    }
}
