//! Explores the trade-off between area and delay with whole synthesis jobs.

use super::params::SynthesisParams;
use super::result::SynthesisResult;
use crate::base::JobControl;
use crate::timing::Objective;

/// The number of evenly spaced delay limits between the fastest and the smallest result. Each costs a whole job.
const DELAY_LIMIT_COUNT: usize = 4;

/// Calls `synthesize` for each objective, and under delay limits between those two results. Returns the
/// Pareto-optimal results with their parameters, in order of rising area.
pub fn explore_pareto_front<E>(
    params: &SynthesisParams,
    control: &JobControl,
    synthesize: impl Fn(&SynthesisParams) -> Result<SynthesisResult, E>,
) -> Result<Vec<(SynthesisParams, SynthesisResult)>, E> {
    let run_job = |objective, max_delay| {
        let params = SynthesisParams {
            objective,
            max_delay,
            ..*params
        };
        synthesize(&params).map(|result| (params, result))
    };
    let mut results = vec![run_job(Objective::Area, None)?];
    if control.should_stop() {
        return Ok(results);
    }
    results.push(run_job(Objective::Delay, None)?);

    let min_delay = results[1].1.quality.delay;
    let delay_range = results[0].1.quality.delay - min_delay;
    for step in 1..=DELAY_LIMIT_COUNT {
        if delay_range <= 0.0 || control.should_stop() {
            break;
        }
        let max_delay = min_delay + delay_range * step as f64 / (DELAY_LIMIT_COUNT + 1) as f64;
        let rounded_max_delay = (max_delay * 100.0).round() / 100.0;
        results.push(run_job(Objective::Area, Some(rounded_max_delay))?);
    }

    results.sort_by(|(_, first), (_, second)| {
        let by_area = first.quality.area.total_cmp(&second.quality.area);
        by_area.then(first.quality.delay.total_cmp(&second.quality.delay))
    });
    results.dedup_by(|(_, larger), (_, smaller)| larger.quality.delay >= smaller.quality.delay);
    Ok(results)
}
