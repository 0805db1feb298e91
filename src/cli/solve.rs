//! `akin solve`.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use serde_json::{Value, json};

use super::choices::parse_explanation;
use super::common::Common;
use super::experience::describe_remembered;
use super::report::{Failure, Report, Status};
use crate::ebl::{
    ExplanationStructure, FactDomain, LearnedMacrorule, MacroruleParams, MacroruleSet, Solution,
    SolveError,
};
use crate::learning::LearnedPlans;
use crate::workspace::read_problem;

#[derive(Args)]
pub(super) struct SolveArgs {
    pub problem: PathBuf,
    /// The explanation structure that macrorules are computed from
    #[arg(long, value_parser = parse_explanation(), default_value = "rdg")]
    pub explanation: ExplanationStructure,
    /// Keep only macrorules with as many dependencies as can be
    #[arg(long)]
    pub maximal: bool,
    /// Keep only macrorules whose antecedents can be observed
    #[arg(long)]
    pub operational: bool,
    /// Stop after this many macrorules
    #[arg(long, value_name = "N", default_value_t = MacroruleParams::default().max_macrorules)]
    pub max_macrorules: usize,
    /// Keep the macrorules in the personal library, or in this one
    #[arg(long, value_name = "LIB")]
    pub remember: Option<Option<PathBuf>>,
}

pub(super) fn run(args: &SolveArgs, common: &Common) -> Result<Report, Failure> {
    let (control, workspace, domain) = (
        common.control(),
        common.workspace()?,
        read_problem(&args.problem)?,
    );
    let solution = match domain.solve_goal(
        workspace.grammar().macrorule_store().iter_active(),
        &control,
    ) {
        Ok(solution) => solution,
        Err(unsolved) => return Ok(describe_failure(&domain, unsolved)),
    };
    workspace.count_uses(&solution.macrorules_used);
    let params = MacroruleParams {
        explanation: args.explanation,
        only_maximal: args.maximal,
        only_operational: args.operational,
        max_macrorules: args.max_macrorules,
    };
    let macrorules = domain.learn_macrorules(&solution.plan, &params);
    let mut report = describe_solution(&domain, &solution);
    describe_macrorules(&domain, &macrorules, args.explanation, &mut report);
    if let Some(into) = &args.remember {
        let memories = LearnedPlans::from_problem(&domain.name, &macrorules);
        describe_remembered(
            &workspace.remember(&memories, into.as_deref())?,
            &mut report,
        );
    }
    Ok(report)
}

fn describe_failure(domain: &FactDomain, unsolved: SolveError) -> Report {
    let status = if unsolved == SolveError::Unreachable {
        Status::No
    } else {
        Status::Undecided
    };
    let mut report = Report::new(status, format!("{}: not solved: {unsolved}.", domain.name));
    report.set("solved", false);
    report.set("macrorules", json!([]));
    report
}

fn describe_solution(domain: &FactDomain, solution: &Solution) -> Report {
    let steps = solution.firings.len();
    let (plural, answer) = (
        if steps == 1 { "" } else { "s" },
        solution.goal_facts.iter().join(", "),
    );
    let mut report = Report::new(
        Status::Done,
        format!("{}: solved in {steps} step{plural}: {answer}", domain.name),
    );
    for (rule, added) in &solution.firings {
        report.say(format!("  {rule} adds {{{}}}", added.iter().join(", ")));
    }
    report.set("solved", true);
    report.set("answer", &solution.goal_facts);
    report.set("steps", steps);
    report.set(
        "plan",
        solution
            .plan
            .steps
            .iter()
            .map(|step| &step.name)
            .collect_vec(),
    );
    report.set("dependencies", solution.plan.list_dependencies());
    report.set("evaluations", solution.evaluation_count);
    report.set("states_searched", solution.states_searched);
    report.set("macrorules_used", solution.macrorules_used.len());
    report
}

fn describe_macrorules(
    domain: &FactDomain,
    macrorules: &MacroruleSet,
    explanation: ExplanationStructure,
    report: &mut Report,
) {
    for learned in macrorules.learned.chunk_by(|a, b| a.level == b.level) {
        let (level, operational) = (
            learned[0].level,
            learned.iter().filter(|it| it.is_operational).count(),
        );
        report.say(format!(
            "Macrorules from the {} at level {level}: {} ({operational} operational, marked *)",
            explanation.get_abbreviation(),
            learned.len()
        ));
        for it in learned {
            report.say(format!(
                "  {} {}",
                if it.is_operational { '*' } else { ' ' },
                it.to_macrorule(&domain.name)
            ));
        }
    }
    if macrorules.is_capped {
        report.say("The cap on macrorules was hit, so there may be more. Raise --max-macrorules, or try --maximal.");
    }
    report.set(
        "macrorules",
        macrorules.learned.iter().map(as_json).collect_vec(),
    );
    report.set("capped", macrorules.is_capped);
}

fn as_json(learned: &LearnedMacrorule) -> Value {
    json!({
        "antecedents": learned.rule.antecedents,
        "consequents": learned.rule.consequents,
        "level": learned.level,
        "operational": learned.is_operational,
        "parts": learned.component_rules,
    })
}
