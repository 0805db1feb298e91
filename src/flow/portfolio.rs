//! The portfolio: every alternative run of the flow, and the condition under which each is tried.

use super::context::SynthesisContext;
use super::params::SynthesisParams;
use super::result::{SynthesisError, SynthesisResult};
use super::run::{Candidate, InputKind, SynthesisRun};
use super::script::OptimizationScript;
use super::word_level::RuleSet;
use crate::base::run_in_parallel;
use crate::passes::datapath::ReuseReport;
use crate::passes::logic::list_used_netlists;
use crate::passes::recognition::recognize_improvable_blocks;
use crate::timing::Objective;
use crate::verify::{DerivationBuilder, Stage};

/// Two runs on a netlist with more gates than this go one after the other, which halves their peak memory.
const MAX_PARALLEL_GATES: u64 = 300_000;

/// A run that competes with the default one.
#[derive(Clone, Copy)]
enum Alternative {
    /// Tried if a learned rule fired. Cost estimates can mislead, and learning must never make a result worse.
    WrittenRulesOnly,
    /// Tried if delay matters and a rewrite rule fired, since word-level rewriting compares area only.
    NoRewriteRules,
    /// Tried if the objective is area and the delay limit is met. A timing-driven run preserves depth even where the
    /// limit is loose, and a loose limit must not cost area.
    UnlimitedDelay,
}

/// The alternatives, in order. Each varies the run before it, so the last one is the run with no delay limit and no
/// learned rules. A job with no delay goal in which no learned rule fires tries none of them.
const PORTFOLIO: [Alternative; 4] = [
    Alternative::WrittenRulesOnly,
    Alternative::NoRewriteRules,
    Alternative::UnlimitedDelay,
    Alternative::WrittenRulesOnly,
];

/// The runs of one job, and the best candidate of any of them.
pub(super) struct Portfolio<'a> {
    context: SynthesisContext<'a>,
    runs: Vec<SynthesisRun<'a>>,
    pub best: Candidate<'a>,
    best_run_index: usize,
    annealing_mapping_count: usize,
}

type FinishedRun<'a> = (SynthesisRun<'a>, Candidate<'a>);

impl<'a> Portfolio<'a> {
    /// Runs the default flow from `start`, then the alternatives that apply, and anneals the best result at high
    /// effort. After a request to stop, no further run begins.
    pub fn run_alternatives(
        start: &DerivationBuilder<'a>,
        input_kind: InputKind<'a>,
        context: SynthesisContext<'a>,
    ) -> Result<Self, SynthesisError> {
        let ((run, best), from_blocks) = run_default_flow(start, input_kind, context)?;
        let mut portfolio = Self {
            context,
            runs: vec![run],
            best,
            best_run_index: 0,
            annealing_mapping_count: 0,
        };
        portfolio.add_runs(from_blocks);

        let goal = context.params.get_goal();
        for alternative in PORTFOLIO {
            if context.control.should_stop() {
                break;
            }
            match alternative {
                Alternative::WrittenRulesOnly => {
                    for index in 0..portfolio.runs.len() {
                        if portfolio.runs[index].rule_usage.has_learned_rule {
                            portfolio.repeat_run(index, RuleSet::Written)?;
                        }
                    }
                }
                Alternative::NoRewriteRules => {
                    let index = portfolio.best_run_index;
                    if goal.is_timing_driven() && portfolio.runs[index].rule_usage.has_rewrite_rule
                    {
                        portfolio.repeat_run(index, RuleSet::Empty)?;
                    }
                }
                Alternative::UnlimitedDelay => {
                    let is_limited = goal.objective == Objective::Area && goal.max_delay.is_some();
                    if is_limited && goal.is_within_max_delay(portfolio.best.quality.delay) {
                        let params = SynthesisParams {
                            max_delay: None,
                            ..context.params
                        };
                        let (direct, from_blocks) = run_default_flow(
                            start,
                            input_kind,
                            SynthesisContext { params, ..context },
                        )?;
                        portfolio.add_runs([direct].into_iter().chain(from_blocks));
                    }
                }
            }
        }
        portfolio.anneal_best()?;
        Ok(portfolio)
    }

    fn add_runs(&mut self, finished_runs: impl IntoIterator<Item = FinishedRun<'a>>) {
        for (run, candidate) in finished_runs {
            if self.offer_candidate(candidate) {
                self.best_run_index = self.runs.len();
            }
            self.runs.push(run);
        }
    }

    fn repeat_run(&mut self, index: usize, rule_set: RuleSet) -> Result<(), SynthesisError> {
        let candidate = skip_unmappable(self.runs[index].synthesize_candidate(rule_set))?;
        if candidate.is_some_and(|candidate| self.offer_candidate(candidate)) {
            self.best_run_index = index;
        }
        // The usage of a replayed precedent's rules stays in the derivation, but no rule set can remove it.
        self.runs[index].rule_usage.has_learned_rule = false;
        Ok(())
    }

    fn anneal_best(&mut self) -> Result<(), SynthesisError> {
        let Some(start) = self.best.annealing_start.take() else {
            return Ok(());
        };
        if self.context.control.should_stop() {
            return Ok(());
        }
        let script = OptimizationScript::new(self.context);
        let annealed = script.run_annealing_rounds(start)?;
        self.annealing_mapping_count = script.get_mapping_count();
        self.offer_candidate(Candidate::from_mapped_aig(annealed, self.context)?);
        Ok(())
    }

    /// Makes `candidate` the best if it is strictly better, and returns whether it is. A result that meets the delay
    /// limit beats any that misses it, however narrowly.
    pub fn offer_candidate(&mut self, candidate: Candidate<'a>) -> bool {
        let goal = self.context.params.get_goal();
        let compute_rank = |Candidate { quality, .. }: &Candidate| {
            (
                !goal.is_within_max_delay(quality.delay),
                goal.compute_rank(quality.area, quality.delay),
            )
        };
        let is_better = compute_rank(&candidate) < compute_rank(&self.best);
        if is_better {
            self.best = candidate;
        }
        is_better
    }

    pub fn count_candidates_costed(&self) -> usize {
        let run_counts = self.runs.iter().map(|run| run.refiner.candidates_costed);
        run_counts.sum::<usize>() + self.annealing_mapping_count
    }

    pub fn into_result(mut self) -> Result<SynthesisResult, SynthesisError> {
        let candidates_costed = self.count_candidates_costed();
        let retriever = self.runs.swap_remove(self.best_run_index).refiner.recall;
        // These share the derivation's stages, which would otherwise be copied.
        drop((self.runs, self.best.annealing_start));

        let netlist = self.best.builder.to_netlist();
        let (instances, derivation) = self.best.builder.into_result()?;
        let circuit = netlist
            .as_ref()
            .and_then(|netlist| netlist.to_expanded_circuit())
            .unwrap_or(instances);
        let reuse = ReuseReport {
            cached_netlists: list_used_netlists(&derivation, self.context.grammar),
            ..retriever.build_report(&derivation)
        };
        let quality = self.best.quality;
        let meets_max_delay = self
            .context
            .params
            .get_goal()
            .is_within_max_delay(quality.delay);
        Ok(SynthesisResult {
            circuit,
            netlist,
            quality,
            derivation,
            meets_max_delay,
            candidates_costed,
            reuse,
        })
    }
}

/// Synthesizes `start` with all rules. A netlist is also synthesized from the word-level blocks that are recognized in
/// it, if those promise a gain: that is Hall's Optimization, on a whole netlist.
fn run_default_flow<'a>(
    start: &DerivationBuilder<'a>,
    input_kind: InputKind<'a>,
    context: SynthesisContext<'a>,
) -> Result<(FinishedRun<'a>, Option<FinishedRun<'a>>), SynthesisError> {
    let synthesize = |start: DerivationBuilder<'a>| {
        let mut run = SynthesisRun::new(start, input_kind, context)?;
        let candidate = match skip_unmappable(run.synthesize_candidate(RuleSet::All))? {
            Some(candidate) => candidate,
            None => run.synthesize_candidate(RuleSet::Empty)?,
        };
        Ok::<_, SynthesisError>((run, candidate))
    };
    if !matches!(input_kind, InputKind::Netlist) {
        return Ok((synthesize(start.clone())?, None));
    }

    let recognize = || {
        let goal = context.params.get_goal();
        let Some(stage) = recognize_improvable_blocks(
            start.get_circuit(),
            context.grammar,
            goal,
            context.control,
        )?
        else {
            return Ok::<_, SynthesisError>(None);
        };
        let mut blocks = start.clone();
        blocks.apply_stage(Stage::Recognize(stage))?;
        Ok(Some(blocks))
    };
    let (direct, from_blocks) = if start.get_circuit().gate_estimate() <= MAX_PARALLEL_GATES {
        run_in_parallel(
            || synthesize(start.clone()),
            || recognize()?.map(synthesize).transpose(),
        )
    } else {
        let (direct, blocks) = run_in_parallel(|| synthesize(start.clone()), recognize);
        (direct, blocks?.map(synthesize).transpose())
    };
    Ok((direct?, skip_unmappable(from_blocks)?.flatten()))
}

/// Returns `None` for a run whose registers the cells cannot hold. A rule may have introduced them, so that another run
/// can still succeed.
fn skip_unmappable<T>(result: Result<T, SynthesisError>) -> Result<Option<T>, SynthesisError> {
    match result {
        Err(SynthesisError::InitialValues(_) | SynthesisError::NoCell(_)) => Ok(None),
        _ => result.map(Some),
    }
}
