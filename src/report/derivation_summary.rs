//! Summarizes a derivation as a list of entries with their costs. A gate pass gives one entry, a rewrite stage one per
//! rule, and a refinement one per implementation.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::aig::Aig;
use crate::base::{JobControl, Name};
use crate::flow::SynthesisError;
use crate::ir::{BitLevelCircuit, BlockType, Circuit};
use crate::passes::datapath::{Refiner, compute_register_area};
use crate::passes::mapping::CellTable;
use crate::rules::Grammar;
use crate::timing::QualityOfResults;
use crate::verify::{
    CellCover, CheckError, Derivation, DerivationChecker, GatePass, Refinement, RewriteStage,
    Stage, apply_rewrite,
};

/// The maximum number of block type names in an entry's subject, which keeps it short enough for a list.
const MAX_SUBJECT_TYPES: usize = 4;
/// The `part_index` of the entry for the technology mapping that precedes a gate pass on cells.
pub(super) const MAPPING_PART_INDEX: usize = 0;
/// The `part_index` of the entry for the steps of a gate pass.
const GATE_PASS_PART_INDEX: usize = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct SummaryEntry {
    /// The rule that was applied. For a gate pass, the rule with the most steps.
    pub rule: Name,
    /// The other rules of a gate pass, with their step counts. Their steps interleave, so they have no separate costs.
    pub other_rules: Vec<(Name, usize)>,
    /// A description of what the rule was applied to.
    pub subject: String,
    pub step_count: usize,
    pub metric: CostMetric,
    /// The cost before and after the entry.
    pub cost: [f64; 2],
    /// For a pass on the AIG, its depth before and after the entry.
    pub levels: Option<[u32; 2]>,
    pub(super) stage_index: usize,
    /// The index of the entry's rule or implementation within its stage.
    pub(super) part_index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CostMetric {
    /// The area of the whole circuit: estimated before technology mapping, and exact after it.
    Area,
    /// The number of two-input gates in the whole circuit or, for a refinement, in the refined block.
    GateCount,
}

/// Checks `derivation` and returns its entries in order. If `control` is cancelled, returns the entries so far.
pub fn summarize_derivation(
    derivation: &Derivation,
    grammar: &Grammar,
    cell_table: &CellTable,
    control: &JobControl,
) -> Result<Vec<SummaryEntry>, SynthesisError> {
    let mut checker = DerivationChecker::new(derivation.start.clone(), grammar.prover(), control);
    let mut summarizer = DerivationSummarizer {
        derivation,
        cell_table,
        refiner: Refiner::new(grammar, cell_table, false),
        entries: Vec::new(),
        stage_index: 0,
        area: 0.0,
        is_mapped: false,
        aig_pass_count: 0,
    };
    summarizer.area = summarizer.estimate_area(&derivation.start)?;

    for (stage_index, stage) in derivation.stages.iter().enumerate() {
        let before = checker.clone();
        match checker.check_stage(stage) {
            Err(CheckError::Stopped) => break,
            result => result?,
        }
        summarizer.stage_index = stage_index;
        summarizer.summarize_stage(stage, &before, &checker)?;
    }
    Ok(summarizer.entries)
}

struct DerivationSummarizer<'a> {
    derivation: &'a Derivation,
    cell_table: &'a CellTable,
    refiner: Refiner<'a>,
    entries: Vec<SummaryEntry>,
    /// The index of the stage that is being summarized.
    stage_index: usize,
    /// The most recently computed area of the whole circuit.
    area: f64,
    is_mapped: bool,
    aig_pass_count: usize,
}

impl DerivationSummarizer<'_> {
    /// Adds the entries of `stage`. `before` and `after` are the states of the checker around it.
    fn summarize_stage(
        &mut self,
        stage: &Stage,
        before: &DerivationChecker,
        after: &DerivationChecker,
    ) -> Result<(), SynthesisError> {
        match (stage, before.bit_level()) {
            (Stage::Inline(blocks), _) => {
                let block_types = blocks
                    .iter()
                    .map(|block| before.circuit().get_block(*block).block_type);
                self.add_area_entry(
                    0,
                    "open blocks",
                    format_type_names(block_types),
                    blocks.len(),
                    self.area,
                );
            }
            (Stage::Choose(choices), _) => {
                let area = self.estimate_area(after.circuit())?;
                self.add_area_entry(0, "choose don't-cares", "x".into(), choices.len(), area);
                self.area = area;
            }
            (Stage::Rewrite(rewrite), _) => self.summarize_rewrite(rewrite, before.circuit())?,
            (Stage::Recognize(recognition), _) => {
                let subject =
                    format_type_names(recognition.claims.iter().map(|claim| &claim.block_type));
                let area = self.estimate_area(after.circuit())?;
                self.add_area_entry(0, "recognize blocks", subject, stage.step_count(), area);
                self.area = area;
            }
            (Stage::Specification(specification), _) => {
                let subject =
                    format_type_names(specification.iter_blocks().map(|block| block.block_type));
                let area = self.estimate_area(after.circuit())?;
                self.add_area_entry(
                    0,
                    "replace with specification",
                    subject,
                    stage.step_count(),
                    area,
                );
                self.area = area;
                self.is_mapped = false;
            }
            (Stage::Refine(refinement), _) => self.summarize_refinement(refinement),
            (Stage::Gates(pass), _) if pass.is_reorder_only() => {}
            (Stage::Gates(pass), Some(bit_level)) => {
                match find_adjacent_covers(self.derivation, self.stage_index) {
                    Some(covers) => self.summarize_cell_pass(pass, bit_level, covers),
                    None => {
                        let result = after
                            .bit_level()
                            .expect("a gate pass produces a bit-level circuit");
                        self.summarize_aig_pass(pass, [&bit_level.aig, &result.aig]);
                    }
                }
            }
            // These have no circuit of their own to show. Their cost appears in the entry of the mapping.
            (Stage::RemoveInitialValues(_) | Stage::PowerUpReset(_) | Stage::Bind(_), _) => {}
            (Stage::Netlist(_), _) => {
                let area = self.compute_mapped_area(after.circuit());
                if area != self.area {
                    self.add_area_entry(0, "complete the netlist", "cells".into(), 1, area);
                    self.area = area;
                }
            }
            (Stage::Latches(circuit), _) => {
                let register_count = circuit
                    .iter_blocks()
                    .filter(|block| matches!(block.block_type, BlockType::Register(_)))
                    .count();
                self.add_area_entry(
                    0,
                    "separate storage",
                    "registers".into(),
                    register_count,
                    self.area,
                );
            }
            (Stage::Transistors(wiring), _) => {
                let transistor_count = after.circuit().transistor_count() as f64;
                self.add_area_entry(
                    0,
                    "wire transistors",
                    "networks".into(),
                    wiring.uses.len(),
                    transistor_count,
                );
            }
            (Stage::Cover(_), _) | (Stage::Gates(_), None) => {
                let area = self.compute_mapped_area(after.circuit());
                self.add_mapping_entry(stage.step_count(), area);
                self.area = area;
                self.is_mapped = true;
            }
        }
        Ok(())
    }

    /// Adds one entry per rule. Its cost is the area of `circuit` after the steps of that rule and all earlier rules.
    fn summarize_rewrite(
        &mut self,
        rewrite: &RewriteStage,
        circuit: &Circuit,
    ) -> Result<(), SynthesisError> {
        for (rule_index, rule) in list_rule_names(rewrite).into_iter().enumerate() {
            let rewritten = apply_rewrite(circuit, &truncate_after_rule(rewrite, rule_index))
                .map_err(to_check_error)?;
            let area = if self.is_mapped {
                self.compute_mapped_area(&rewritten)
            } else {
                self.estimate_area(&rewritten)?
            };
            let step_count = rewrite
                .steps
                .iter()
                .filter(|step| rewrite.instances[step.instance].rule == *rule)
                .count();
            self.add_area_entry(rule_index, rule, "blocks".into(), step_count, area);
            self.area = area;
        }
        Ok(())
    }

    /// Adds one entry per implementation, outermost first. A block's own definition is listed only at the top level.
    fn summarize_refinement(&mut self, refinement: &Refinement) {
        let bit_levels = refinement.bit_blast_implementations();
        for (index, implementation) in refinement.implementations.iter().enumerate().rev() {
            let block_type = &implementation.block_type;
            let is_definition = implementation.rule == block_type.get_type_name();
            if is_definition && !refinement.parts.contains(&Some(index)) {
                continue;
            }

            let reference = Circuit::from_block_type(block_type)
                .bit_blast()
                .into_compacted();
            let rule = if is_definition {
                format!("open {}", implementation.rule).into()
            } else {
                implementation.rule.clone()
            };
            self.entries.push(SummaryEntry {
                rule,
                other_rules: Vec::new(),
                subject: block_type.to_string(),
                step_count: 1,
                metric: CostMetric::GateCount,
                cost: [&reference, &bit_levels[index]]
                    .map(|bit_level| bit_level.aig.gate_count() as f64),
                levels: None,
                stage_index: self.stage_index,
                part_index: index,
            });
        }
    }

    /// Adds the entries of a gate pass on cells. `covers` holds the cells before and after the pass.
    fn summarize_cell_pass(
        &mut self,
        pass: &GatePass,
        bit_level: &BitLevelCircuit,
        covers: [&CellCover; 2],
    ) {
        let areas = covers.map(|cover| {
            compute_cover_area(cover) + compute_register_area(bit_level, self.cell_table)
        });
        self.add_mapping_entry(covers[0].gates.len(), areas[0]);
        self.add_gate_pass_entry(pass, "cells".into(), CostMetric::Area, areas, None);
        self.area = areas[1];
    }

    /// Adds the entry of a gate pass on an unmapped circuit. `aigs` holds the AIG before and after the pass.
    fn summarize_aig_pass(&mut self, pass: &GatePass, aigs: [&Aig; 2]) {
        self.aig_pass_count += 1;
        let subject = format!("gate pass {}", self.aig_pass_count);
        let gate_counts = aigs.map(|aig| aig.gate_count() as f64);
        let levels = aigs.map(|aig| aig.compute_levels().into_iter().max().unwrap_or(0));
        self.add_gate_pass_entry(
            pass,
            subject,
            CostMetric::GateCount,
            gate_counts,
            Some(levels),
        );
    }

    /// Adds an entry whose cost goes from `self.area` to `new_area`. Does not update `self.area`.
    fn add_area_entry(
        &mut self,
        part_index: usize,
        rule: &str,
        subject: String,
        step_count: usize,
        new_area: f64,
    ) {
        self.entries.push(SummaryEntry {
            rule: rule.into(),
            other_rules: Vec::new(),
            subject,
            step_count,
            metric: CostMetric::Area,
            cost: [self.area, new_area],
            levels: None,
            stage_index: self.stage_index,
            part_index,
        });
    }

    /// Adds an entry for technology mapping, unless the cells are the result of a gate pass in the previous stage.
    fn add_mapping_entry(&mut self, step_count: usize, new_area: f64) {
        if self.stage_index > 0
            && find_adjacent_covers(self.derivation, self.stage_index - 1).is_some()
        {
            return;
        }
        let library_name = self.cell_table.library().name.to_string();
        self.add_area_entry(
            MAPPING_PART_INDEX,
            "cover",
            library_name,
            step_count,
            new_area,
        );
    }

    /// Adds an entry for the steps of `pass`, if it has any. Its rules are sorted by descending step count.
    fn add_gate_pass_entry(
        &mut self,
        pass: &GatePass,
        subject: String,
        metric: CostMetric,
        cost: [f64; 2],
        levels: Option<[u32; 2]>,
    ) {
        let step_counts = pass.steps.iter().counts_by(|step| step.rule as usize);
        let mut rules = step_counts
            .into_iter()
            .sorted_by_key(|(rule_index, step_count)| (Reverse(*step_count), *rule_index))
            .map(|(rule_index, step_count)| {
                let rule = pass.rules.get(rule_index).cloned().unwrap_or_default();
                (rule, step_count)
            });
        let Some((rule, step_count)) = rules.next() else {
            return;
        };
        self.entries.push(SummaryEntry {
            rule,
            other_rules: rules.collect(),
            subject,
            step_count,
            metric,
            cost,
            levels,
            stage_index: self.stage_index,
            part_index: GATE_PASS_PART_INDEX,
        });
    }

    fn estimate_area(&mut self, circuit: &Circuit) -> Result<f64, SynthesisError> {
        let bit_level = self.refiner.bit_blast_min_area(circuit)?;
        Ok(self.refiner.estimate_area(&bit_level))
    }

    fn compute_mapped_area(&self, circuit: &Circuit) -> f64 {
        QualityOfResults::from_circuit(&circuit.flatten_hierarchy(), self.cell_table.library()).area
    }
}

fn format_type_names<'a>(block_types: impl Iterator<Item = &'a BlockType>) -> String {
    block_types
        .map(BlockType::get_type_name)
        .unique()
        .take(MAX_SUBJECT_TYPES)
        .join(", ")
}

pub(super) fn to_check_error(error: impl ToString) -> CheckError {
    CheckError::Invalid(error.to_string())
}

/// Lists the distinct rules of `rewrite`, in the order of their first steps.
fn list_rule_names(rewrite: &RewriteStage) -> Vec<&Name> {
    rewrite
        .steps
        .iter()
        .map(|step| &rewrite.instances[step.instance].rule)
        .unique()
        .collect()
}

/// Returns `rewrite` with only the steps of its first `last_rule_index + 1` distinct rules.
pub(super) fn truncate_after_rule(rewrite: &RewriteStage, last_rule_index: usize) -> RewriteStage {
    let rules = list_rule_names(rewrite);
    let steps = rewrite
        .steps
        .iter()
        .filter(|step| rules[..=last_rule_index].contains(&&rewrite.instances[step.instance].rule))
        .cloned()
        .collect();
    RewriteStage {
        instances: rewrite.instances.clone(),
        steps,
        ..RewriteStage::default()
    }
}

/// Returns the cells before and after the stage at `stage_index`, if it is a gate pass on cells and the next stage
/// records the resulting cells.
pub(super) fn find_adjacent_covers(
    derivation: &Derivation,
    stage_index: usize,
) -> Option<[&CellCover; 2]> {
    match derivation.stages.get(stage_index..stage_index + 2)? {
        [Stage::Gates(pass), Stage::Gates(next_pass)] => {
            Some([pass.base_cover.as_ref()?, next_pass.base_cover.as_ref()?])
        }
        [Stage::Gates(pass), Stage::Cover(cover)] => Some([pass.base_cover.as_ref()?, cover]),
        _ => None,
    }
}

fn compute_cover_area(cover: &CellCover) -> f64 {
    cover
        .gates
        .iter()
        .map(|instance| cover.cells[instance.cell as usize].area)
        .sum()
}
