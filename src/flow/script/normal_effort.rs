//! The optimization script of every effort: each kind of pass repeats for as long as its gain is worth its time.

use super::pipeline::PassPipeline;
use super::steps::{MappedAig, OptimizationScript, ScriptResult, compute_relative_gain};
use crate::aig::{Aig, Lit};
use crate::ebl::DesignContext;
use crate::flow::context::SynthesisContext;
use crate::flow::presets::LogicOptimization;
use crate::flow::result::SynthesisError;
use crate::passes::logic::{
    AigPass, CONSERVATIVE_ROUND, CacheLookupResult, DepthPolicy, DescentParams, FULL_ROUND,
    GainPolicy, HintedAig, find_cached_netlists, is_gain_expected, run_descent,
};
use crate::timing::Objective;
use crate::verify::{CheckError, DerivationBuilder};

/// A round of AIG passes that removes less than this fraction of the gates is the last, since the SAT-based
/// resubstitution after it finds the small gains too.
const MIN_ROUND_GAIN: f64 = 0.03;
/// The same where depth is preserved. No resubstitution of gates follows, so smaller gains are worth a round.
const MIN_DEPTH_PRESERVING_ROUND_GAIN: f64 = MIN_ROUND_GAIN / 2.0;
/// Bounds the time on graphs that keep shrinking slowly.
const MAX_ROUNDS: usize = 6;
/// A descent on gates that removes less than this fraction of them is discarded: mapping it again would rarely pay.
const MIN_DESCENT_GAIN: f64 = 0.012;
/// The descents on AND gates, in order. The second takes zero-gain moves, which break up adders and multiplexers, so
/// the graph is also mapped before it.
const GATE_DESCENTS: [DescentParams; 2] = [DescentParams::GREEDY_GATES, DescentParams::GATES];
/// The cells are split into two partitions, one for each of two cores, unless that leaves fewer than this many in
/// each. Partition boundaries hide divisors, which costs small netlists more area than the time is worth.
const MIN_PARTITION_CELLS: usize = 1500;

/// A graph of trees, such as prefix adders and decoders, has at most about this many levels for each doubling of its
/// size. A deeper one has chains that SOP balancing can shorten.
const MAX_LEVELS_PER_DOUBLING: u32 = 4;
/// SOP balancing adds gates, so each round of it ends with passes that recover area.
const SOP_BALANCING_ROUND: [AigPass; 3] = [
    AigPass::BalanceSop,
    AigPass::Resubstitute(GainPolicy::PositiveGain),
    AigPass::Rewrite(GainPolicy::PositiveGain),
];
/// Bounds the time on very deep graphs, which each round shortens only a little.
const MAX_SOP_BALANCING_ROUNDS: usize = 12;
/// A round of SOP balancing has stalled unless it brings the delay below this fraction of the best so far.
const STALLED_DELAY_RATIO: f64 = 0.99;
/// One stalled round can still restructure the graph so that the next one gains.
const MAX_STALLED_ROUNDS: usize = 2;
/// The fastest mapping of a graph is often much larger than one that is a little slower. For the delay objective,
/// graphs are therefore compared at this multiple of their minimum delay.
const COMPARISON_DELAY_RELAXATION: f32 = 1.025;
/// The best graph is then also mapped at these multiples, one on each side.
const FINAL_DELAY_RELAXATIONS: [f32; 2] = [1.0, 1.06];

/// Cached gates that make the graph larger by more than this factor have left most of the old gates in use, and are
/// not worth their proof.
const MAX_CACHED_GATE_GROWTH: f64 = 1.2;
/// If this fraction of the gates comes from annealed netlists, AIG passes would only undo them, so only the cells are
/// improved.
const MIN_CACHED_FRACTION: f64 = 0.8;

impl OptimizationScript<'_> {
    /// Optimizes and maps the graph of `builder`. Annealed netlists that were cached for `design_context` give a warm
    /// start, which competes with the cold one and so can never make the result worse.
    pub fn optimize_and_map<'a>(
        &self,
        builder: DerivationBuilder<'a>,
        logic_optimization: LogicOptimization,
        design_context: &DesignContext,
    ) -> ScriptResult<'a> {
        let optimizes_logic = match logic_optimization {
            LogicOptimization::Never => false,
            LogicOptimization::WhereProfitable => {
                self.is_optimization_profitable(builder.get_aig())?
            }
            LogicOptimization::Always => true,
        };
        let pipeline = PassPipeline::new(builder);
        let run_cold_start = || match optimizes_logic {
            true => self.optimize_logic(pipeline.clone(), &[]),
            false => self.map_pipeline(pipeline.clone()),
        };
        let (cold, warm) = rayon::join(run_cold_start, || {
            self.run_warm_start(pipeline.clone(), design_context)
        });
        self.select_best([cold].into_iter().chain(warm.transpose()))
    }

    /// Returns whether `aig` has long paths that a timing goal needs shortened, or a sample of it has gates to spare.
    fn is_optimization_profitable(&self, aig: &Aig) -> Result<bool, SynthesisError> {
        if self.goal.is_timing_driven() {
            let depth = aig.compute_levels().into_iter().max().unwrap_or(0);
            if depth > MAX_LEVELS_PER_DOUBLING * aig.node_count().ilog2() {
                return Ok(true);
            }
        }
        Ok(is_gain_expected(aig, self.context.grammar)?)
    }

    /// Fewer gates do not always map to less area, nor fewer levels to less delay, so the unchanged graph competes
    /// with the optimized ones. `cell_outputs` is the mapper's hint for it.
    fn optimize_logic<'a>(
        &self,
        pipeline: PassPipeline<'a>,
        cell_outputs: &[Lit],
    ) -> ScriptResult<'a> {
        self.context
            .control
            .report_progress("optimizing gates", 0.3);
        let is_area_objective = self.goal.objective == Objective::Area;
        let (smallest, (unchanged, fastest)) = rayon::join(
            || is_area_objective.then(|| self.optimize_area(pipeline.clone())),
            || {
                // Builds the function index while the other core runs its first pass. Cut rewriting reports any error.
                _ = self.context.grammar.function_index();
                rayon::join(
                    || self.map_with_hints(pipeline.clone(), cell_outputs, 1.0),
                    || {
                        self.goal
                            .is_timing_driven()
                            .then(|| self.optimize_delay(pipeline.clone()))
                    },
                )
            },
        );
        let mut best =
            self.select_best([Some(unchanged), smallest, fastest].into_iter().flatten())?;
        if !is_area_objective {
            best = self.select_delay_relaxation(best)?;
        }
        self.run_cell_descent(best, DescentParams::CELLS)
    }

    /// Continues from cached netlists. Returns `None` if none applies, or if the checker does not accept their steps.
    fn run_warm_start<'a>(
        &self,
        mut pipeline: PassPipeline<'a>,
        design_context: &DesignContext,
    ) -> Result<Option<MappedAig<'a>>, SynthesisError> {
        let cached: Vec<_> = (self.context.grammar.macrorule_store().iter_active())
            .filter(|macrorule| {
                macrorule.netlists.is_some() && macrorule.context.as_ref() == Some(design_context)
            })
            .collect();
        let builder = pipeline.builder();
        let CacheLookupResult {
            pass,
            cell_outputs,
            has_patches,
        } = find_cached_netlists(
            builder.get_circuit(),
            builder.get_bit_level(),
            &cached,
            self.context.control,
        );
        if pass.steps.is_empty() {
            return Ok(None);
        }
        let edited = pass.apply_steps(pipeline.get_aig());
        let Some(HintedAig { aig, cell_outputs }) =
            HintedAig::from_editable(&edited, &cell_outputs)
        else {
            return Ok(None);
        };
        if aig.gate_count() as f64 > MAX_CACHED_GATE_GROWTH * pipeline.get_aig().gate_count() as f64
        {
            return Ok(None);
        }

        let is_mostly_cached =
            pass.gates.len() as f64 >= MIN_CACHED_FRACTION * aig.gate_count() as f64;
        pipeline.push_pass(pass, aig);
        match pipeline.check_pending_pass() {
            Ok(true) => {}
            Ok(false) | Err(CheckError::Invalid(_)) => return Ok(None),
            Err(error) => return Err(error.into()),
        }
        if !is_mostly_cached {
            return self.optimize_logic(pipeline, &cell_outputs).map(Some);
        }
        let mapped = self.map_with_hints(pipeline, &cell_outputs, 1.0)?;
        let descent = if has_patches {
            DescentParams::PATCHED_CELLS
        } else {
            DescentParams::CELLS
        };
        self.run_cell_descent(mapped, descent).map(Some)
    }

    fn optimize_area<'a>(&self, mut pipeline: PassPipeline<'a>) -> ScriptResult<'a> {
        self.repeat_until_converged(&mut pipeline, &FULL_ROUND, DepthPolicy::Unconstrained)?;
        self.run_gate_descents(pipeline, &GATE_DESCENTS)
    }

    fn repeat_until_converged(
        &self,
        pipeline: &mut PassPipeline,
        round: &[AigPass],
        depth_policy: DepthPolicy,
    ) -> Result<(), SynthesisError> {
        let min_gain = match depth_policy {
            DepthPolicy::Unconstrained => MIN_ROUND_GAIN,
            DepthPolicy::Preserve => MIN_DEPTH_PRESERVING_ROUND_GAIN,
        };
        for _ in 0..MAX_ROUNDS {
            if self.run_passes(pipeline, round, depth_policy)? < min_gain {
                break;
            }
        }
        Ok(())
    }

    /// Returns the best mapping of the graph before or after any of `descents`. Each mapping runs beside the next
    /// descent.
    fn run_gate_descents<'a>(
        &self,
        mut pipeline: PassPipeline<'a>,
        descents: &[DescentParams],
    ) -> ScriptResult<'a> {
        let SynthesisContext {
            params, control, ..
        } = self.context;
        let Some((descent, later_descents)) =
            descents.split_first().filter(|_| !control.should_stop())
        else {
            return self.map_pipeline(pipeline);
        };
        pipeline.check_pending_pass()?;
        let descend = || {
            let mut next = pipeline.clone();
            self.resubstitute_gates(
                &mut next,
                DepthPolicy::Unconstrained,
                |netlist, library, recorder| {
                    run_descent(netlist, library, descent, params.seed, recorder, control)
                },
            )?;
            if compute_relative_gain(pipeline.get_aig().gate_count(), next.get_aig())
                < MIN_DESCENT_GAIN
            {
                return Ok(None);
            }
            self.run_passes(
                &mut next,
                &[AigPass::Rewrite(GainPolicy::PositiveGain)],
                DepthPolicy::Unconstrained,
            )?;
            self.run_gate_descents(next, later_descents).map(Some)
        };
        let (after, before) = rayon::join(descend, || self.map_pipeline(pipeline.clone()));
        self.select_best([before].into_iter().chain(after.transpose()))
    }

    /// Optimizes the graph at constant depth, and then applies SOP balancing until the mapping meets the required time
    /// or stops improving.
    fn optimize_delay<'a>(&self, pipeline: PassPipeline<'a>) -> ScriptResult<'a> {
        let delay_relaxation = match self.goal.objective {
            Objective::Area => 1.0,
            Objective::Delay => COMPARISON_DELAY_RELAXATION,
        };
        let run_rounds = |round: &[AigPass]| {
            let mut pipeline = pipeline.clone();
            self.repeat_until_converged(&mut pipeline, round, DepthPolicy::Preserve)?;
            self.map_with_hints(pipeline, &[], delay_relaxation)
        };
        let (conservative, full) = rayon::join(
            || run_rounds(&CONSERVATIVE_ROUND),
            || run_rounds(&FULL_ROUND),
        );
        let mut best = self.select_best([conservative, full])?;

        let mut pipeline = best.pipeline.clone();
        let mut stalled_round_count = 0;
        for _ in 0..MAX_SOP_BALANCING_ROUNDS {
            let meets_timing = self
                .goal
                .get_required_time()
                .is_some_and(|time| best.mapping.delay <= time);
            if meets_timing
                || stalled_round_count == MAX_STALLED_ROUNDS
                || self.context.control.should_stop()
            {
                break;
            }
            self.run_passes(&mut pipeline, &SOP_BALANCING_ROUND, DepthPolicy::Preserve)?;
            let balanced = self.map_with_hints(pipeline, &[], delay_relaxation)?;
            pipeline = balanced.pipeline.clone();

            let is_better = self.compute_rank(&balanced) < self.compute_rank(&best);
            let is_faster = balanced.mapping.delay < STALLED_DELAY_RATIO * best.mapping.delay;
            stalled_round_count = if is_better && is_faster {
                0
            } else {
                stalled_round_count + 1
            };
            if is_better {
                best = balanced;
            }
        }
        Ok(best)
    }

    fn select_delay_relaxation<'a>(&self, mapped: MappedAig<'a>) -> ScriptResult<'a> {
        let remap = |index: usize| {
            self.map_with_hints(mapped.pipeline.clone(), &[], FINAL_DELAY_RELAXATIONS[index])
        };
        let (faster, slower) = rayon::join(|| remap(0), || remap(1));
        self.select_best([faster, Ok(mapped), slower])
    }

    fn run_cell_descent<'a>(
        &self,
        mapped: MappedAig<'a>,
        mut descent: DescentParams,
    ) -> ScriptResult<'a> {
        let SynthesisContext {
            params, control, ..
        } = self.context;
        control.report_progress("rewiring cells", 0.5);
        let half_cell_count = mapped.mapping.cover.gates.len().div_ceil(2);
        descent.max_partition_gates =
            half_cell_count.clamp(MIN_PARTITION_CELLS, descent.max_partition_gates);
        self.resubstitute_cells(mapped, |netlist, library, recorder| {
            run_descent(netlist, library, &descent, params.seed, recorder, control)
        })
    }
}
