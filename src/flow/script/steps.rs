//! The steps that the optimization scripts are made of: AIG passes, mapping and SAT-based resubstitution.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use super::pipeline::PassPipeline;
use crate::aig::{Aig, Lit};
use crate::flow::context::SynthesisContext;
use crate::flow::result::SynthesisError;
use crate::passes::logic::{AigPass, DepthPolicy, GateLibrary, GateNetlist, GatePassRecorder};
use crate::passes::mapping::{MappingParams, MappingResult, map_aig_with_hints};
use crate::timing::OptimizationGoal;
use crate::verify::DerivationBuilder;

/// Mapping takes most of a run's memory, so only one graph with more gates than this is mapped at a time.
const MAX_CONCURRENT_MAPPING_GATES: usize = 300_000;

/// Optimizes and maps a bit-blasted circuit.
pub(in crate::flow) struct OptimizationScript<'c> {
    pub(super) context: SynthesisContext<'c>,
    pub(super) goal: OptimizationGoal,
    aig_gate_library: GateLibrary<'c>,
    cell_gate_library: OnceLock<GateLibrary<'c>>,
    mapping_count: AtomicUsize,
    mapping_mutex: Mutex<()>,
}

/// A graph whose passes are all checked, and a mapping of it that is not checked yet.
#[derive(Clone)]
pub(in crate::flow) struct MappedAig<'a> {
    pub(super) pipeline: PassPipeline<'a>,
    pub(super) mapping: MappingResult,
}

pub(super) type ScriptResult<'a> = Result<MappedAig<'a>, SynthesisError>;

impl<'a> MappedAig<'a> {
    pub fn into_parts(self) -> (DerivationBuilder<'a>, MappingResult) {
        (self.pipeline.into_builder(), self.mapping)
    }
}

impl<'c> OptimizationScript<'c> {
    pub fn new(context: SynthesisContext<'c>) -> Self {
        Self {
            context,
            goal: context.params.get_goal(),
            aig_gate_library: GateLibrary::for_aig(),
            cell_gate_library: OnceLock::new(),
            mapping_count: AtomicUsize::new(0),
            mapping_mutex: Mutex::new(()),
        }
    }

    /// Returns the number of times that this script has run the technology mapper.
    pub fn get_mapping_count(&self) -> usize {
        self.mapping_count.load(Ordering::Relaxed)
    }

    /// Returns the first error among `results`, or else the first result of the best rank.
    pub(super) fn select_best<'a>(
        &self,
        results: impl IntoIterator<Item = ScriptResult<'a>>,
    ) -> ScriptResult<'a> {
        let results: Vec<MappedAig> = results.into_iter().collect::<Result<_, _>>()?;
        let best = results
            .into_iter()
            .min_by_key(|mapped| self.compute_rank(mapped));
        Ok(best.expect("`results` is not empty"))
    }

    pub(super) fn compute_rank(&self, mapped: &MappedAig) -> (i64, i64) {
        self.goal
            .compute_rank(mapped.mapping.area, mapped.mapping.delay)
    }

    pub(super) fn map_pipeline<'a>(&self, pipeline: PassPipeline<'a>) -> ScriptResult<'a> {
        self.map_with_hints(pipeline, &[], 1.0)
    }

    /// Maps the graph of `pipeline`, starting from cells that drive the literals `cell_outputs`. The required time is
    /// at least `delay_relaxation` times the graph's minimum delay.
    pub(super) fn map_with_hints<'a>(
        &self,
        mut pipeline: PassPipeline<'a>,
        cell_outputs: &[Lit],
        delay_relaxation: f32,
    ) -> ScriptResult<'a> {
        self.mapping_count.fetch_add(1, Ordering::Relaxed);
        let params = MappingParams {
            delay_relaxation,
            ..self.context.params.to_mapping_params()
        };
        let map_graph = |aig: &Aig| {
            let _guard = (aig.gate_count() > MAX_CONCURRENT_MAPPING_GATES)
                .then(|| self.mapping_mutex.lock());
            map_aig_with_hints(aig, cell_outputs, self.context.cell_table, &params)
        };
        match pipeline.run_during_check(map_graph)? {
            Some(mapping) => Ok(MappedAig { pipeline, mapping }),
            None => self.map_pipeline(pipeline),
        }
    }

    /// Runs `passes` in order, and returns the fraction of the gates that they removed.
    pub(super) fn run_passes(
        &self,
        pipeline: &mut PassPipeline,
        passes: &[AigPass],
        depth_policy: DepthPolicy,
    ) -> Result<f64, SynthesisError> {
        let initial_gate_count = pipeline.get_aig().gate_count();
        for pass in passes {
            if self.context.control.should_stop() {
                break;
            }
            pipeline
                .run_pass(|aig| Ok(pass.run_pass(aig, self.context.grammar, depth_policy)?))?;
        }
        Ok(compute_relative_gain(
            initial_gate_count,
            pipeline.get_aig(),
        ))
    }

    /// Appends the steps that `resubstitute` records on the AND gates of `pipeline`.
    pub(super) fn resubstitute_gates(
        &self,
        pipeline: &mut PassPipeline,
        depth_policy: DepthPolicy,
        resubstitute: impl FnOnce(&GateNetlist, &GateLibrary, &mut GatePassRecorder) -> GateNetlist
        + Send,
    ) -> Result<(), SynthesisError> {
        pipeline.run_pass(|aig| {
            let netlist = GateNetlist::from_aig(aig);
            let mut recorder = GatePassRecorder::new(aig.node_count());
            let required_time = (depth_policy == DepthPolicy::Preserve)
                .then(|| netlist.compute_delay(&self.aig_gate_library));
            resubstitute(
                &netlist.with_required_time(required_time),
                &self.aig_gate_library,
                &mut recorder,
            );
            Ok(recorder.pass)
        })
    }

    /// Runs `resubstitute` on the cells of `mapped`. Returns its result if that ranks better, and otherwise `mapped`.
    pub(super) fn resubstitute_cells<'a>(
        &self,
        mapped: MappedAig<'a>,
        resubstitute: impl FnOnce(&GateNetlist, &GateLibrary, &mut GatePassRecorder) -> GateNetlist,
    ) -> ScriptResult<'a> {
        if self.context.control.should_stop() {
            return Ok(mapped);
        }
        let cell_table = self.context.cell_table;
        let library = self
            .cell_gate_library
            .get_or_init(|| GateLibrary::from_cells(cell_table));
        let aig = mapped.pipeline.get_aig();
        let (netlist, mut recorder) =
            GateNetlist::from_cover_with_recorder(aig, mapped.mapping.cover.clone(), library);
        let required_time = self
            .goal
            .get_required_time()
            .map(|time| time.max(mapped.mapping.delay) as f32);
        let netlist = resubstitute(
            &netlist.with_required_time(required_time),
            library,
            &mut recorder,
        );

        let (next_aig, mapping) =
            netlist.to_mapping_result(aig, &recorder.pass, library, cell_table);
        let mut improved = MappedAig {
            pipeline: mapped.pipeline.clone(),
            mapping,
        };
        improved.pipeline.push_pass(recorder.pass, next_aig);
        if self.compute_rank(&improved) < self.compute_rank(&mapped)
            && improved.pipeline.check_pending_pass()?
        {
            return Ok(improved);
        }
        Ok(mapped)
    }
}

/// Returns the fraction of `initial_gate_count` by which `aig` is smaller.
pub(super) fn compute_relative_gain(initial_gate_count: usize, aig: &Aig) -> f64 {
    1.0 - aig.gate_count() as f64 / initial_gate_count.max(1) as f64
}
