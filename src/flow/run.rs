//! One run of the flow, from a circuit to checked cells. This file is the order of the passes.

use super::context::SynthesisContext;
use super::dont_touch::{hoist_dont_touch_primitives, map_dont_touch_primitives};
use super::netlist::{complete_netlist, map_boundary_elements};
use super::reset_guards::add_reset_guards;
use super::result::SynthesisError;
use super::script::{MappedAig, OptimizationScript};
use super::word_level::{
    RuleFilter, RuleSet, RuleUsage, inline_modules, replay_precedent, rewrite_words,
};
use crate::ir::{BitLevelCircuit, BlockType};
use crate::passes::datapath::{DecisionGraph, Refiner, recognize_idioms, select_architectures};
use crate::passes::logic::compute_canonical_order;
use crate::timing::QualityOfResults;
use crate::verify::{DerivationBuilder, Stage};

#[derive(Clone, Copy)]
pub(super) enum InputKind<'a> {
    /// A design, perhaps with the decisions of an earlier derivation to follow. Any rule may retime its registers.
    Specification(Option<&'a DecisionGraph>),
    /// A netlist. The order of its gates carries no meaning, and only learned rules may retime its registers.
    Netlist,
}

/// A checked netlist of cells.
pub(super) struct Candidate<'a> {
    pub builder: DerivationBuilder<'a>,
    pub quality: QualityOfResults,
    /// The state before the `Cover` stage, from which annealing continues. Kept only at efforts that anneal.
    pub annealing_start: Option<MappedAig<'a>>,
}

/// One start circuit under one goal. It can be synthesized with several rule sets, which share its refined blocks.
pub(super) struct SynthesisRun<'a> {
    context: SynthesisContext<'a>,
    input_kind: InputKind<'a>,
    start: DerivationBuilder<'a>,
    pub refiner: Refiner<'a>,
    /// The rules that fired in the latest call of [`Self::synthesize_candidate`].
    pub rule_usage: RuleUsage,
}

impl<'a> SynthesisRun<'a> {
    /// Runs the passes that do not depend on the rule set.
    pub fn new(
        mut start: DerivationBuilder<'a>,
        input_kind: InputKind<'a>,
        context: SynthesisContext<'a>,
    ) -> Result<Self, SynthesisError> {
        let is_timing_driven = context.params.get_goal().is_timing_driven();
        let precedent = match input_kind {
            InputKind::Specification(precedent) => precedent,
            InputKind::Netlist => None,
        };
        let mut refiner = Refiner::new(context.grammar, context.cell_table, is_timing_driven);
        refiner.recall.begin_design(start.get_circuit(), precedent);

        context.control.report_progress("rewriting words", 0.0);
        inline_modules(&mut start, &mut refiner, context)?;
        if let Some(precedent) = precedent {
            replay_precedent(&mut start, precedent, context)?;
        }
        Ok(Self {
            context,
            input_kind,
            start,
            refiner,
            rule_usage: RuleUsage::default(),
        })
    }

    pub fn synthesize_candidate(
        &mut self,
        rule_set: RuleSet,
    ) -> Result<Candidate<'a>, SynthesisError> {
        let context = self.context;
        let is_netlist = matches!(self.input_kind, InputKind::Netlist);
        let mut builder = self.start.clone();

        // 1. Word-level rewriting.
        let filter = RuleFilter {
            rule_set,
            allows_retiming: !is_netlist,
        };
        rewrite_words(&mut builder, &mut self.refiner, filter, context)?;
        self.rule_usage = RuleUsage::from_stages(builder.iter_stages(), context.grammar);

        // 2. Architecture selection, bit-blasting, and cells for the registers.
        context
            .control
            .report_progress("choosing architectures", 0.1);
        let is_area_driven = !context.params.get_goal().is_timing_driven();
        if let Some(stage) = recognize_idioms(
            builder.get_circuit(),
            &mut self.refiner,
            is_area_driven,
            context.control,
        )? {
            builder.apply_stage(Stage::Rewrite(stage))?;
        }
        hoist_dont_touch_primitives(&mut builder)?;
        let params = context.params.to_selection_params();
        let refinement = select_architectures(
            builder.get_circuit(),
            &mut self.refiner,
            &params,
            context.control,
        )?;
        builder.apply_stage(Stage::Refine(refinement))?;
        ensure_implemented(builder.get_bit_level())?;
        map_boundary_elements(&mut builder, context)?;

        // 3. Logic optimization, technology mapping, and resubstitution on the cells.
        let preset = context.params.get_preset();
        let logic_optimization = if is_netlist {
            builder.apply_stage(Stage::Gates(compute_canonical_order(builder.get_aig())))?;
            preset.netlist_logic
        } else {
            preset.specification_logic
        };
        let script = OptimizationScript::new(context);
        let mapped = script.optimize_and_map(
            builder,
            logic_optimization,
            &self.refiner.recall.best_rules.good_for,
        )?;
        self.refiner.candidates_costed += script.get_mapping_count();

        // 4. The check of the mapping, reset guards, cells for the `dont_touch` blocks, and port buffers.
        Candidate::from_mapped_aig(mapped, context)
    }
}

impl<'a> Candidate<'a> {
    pub fn from_mapped_aig(
        mapped: MappedAig<'a>,
        context: SynthesisContext,
    ) -> Result<Self, SynthesisError> {
        context.control.report_progress("checking", 0.9);
        let annealing_start = context.params.get_preset().anneals.then(|| mapped.clone());
        let (mut builder, mapping) = mapped.into_parts();
        builder.apply_stage(Stage::Cover(mapping.cover))?;
        add_reset_guards(&mut builder, context)?;
        map_dont_touch_primitives(&mut builder, context)?;
        complete_netlist(&mut builder, context.cell_table.library())?;
        Ok(Self {
            annealing_start,
            ..Self::from_cells(builder, context)
        })
    }

    /// `builder` ends in a circuit of cells.
    pub fn from_cells(builder: DerivationBuilder<'a>, context: SynthesisContext) -> Self {
        let quality =
            QualityOfResults::from_circuit(builder.get_circuit(), context.cell_table.library());
        Self {
            builder,
            quality,
            annealing_start: None,
        }
    }
}

/// Refuses a block type that has no definition and that no rule refined. Black boxes that stand for hardware may stay.
fn ensure_implemented(bit_level: &BitLevelCircuit) -> Result<(), SynthesisError> {
    for element in &bit_level.boundary_elements {
        let block_type = &element.block_type;
        if matches!(block_type, BlockType::BlackBox(_)) && !block_type.has_side_effects() {
            return Err(SynthesisError::NoImplementation(
                block_type.get_type_name().into(),
            ));
        }
    }
    Ok(())
}
