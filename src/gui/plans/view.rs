//! One plan: its graph at each level of abstraction, that level's macrorules, and where its parts came from.

use std::sync::Arc;

use egui::{ComboBox, Frame, RichText, ScrollArea, Slider, Ui};
use itertools::Itertools;

use super::PlanAction;
use super::graph::Graph;
use crate::base::format_count;
use crate::ebl::{ExplanationStructure, FactDomain, MacroruleParams, MacroruleSet, Solution};
use crate::flow::SynthesisParams;
use crate::gui::dialogs::footer;
use crate::gui::theme::{RADIUS, Tokens};
use crate::gui::widgets;
use crate::gui::{Action, App};
use crate::learning::learn_design_macrorules;
use crate::passes::datapath::{ReuseReport, SolutionSource};
use crate::passes::transistor::build_derivation_plan;
use crate::schematic::Ink;
use crate::verify::Derivation;
use crate::workspace::PROBLEMS;

/// What a result keeps of the run that made it.
#[derive(Debug)]
pub struct DesignPlan {
    pub derivation: Arc<Derivation>,
    pub params: SynthesisParams,
    pub reuse: ReuseReport,
}

#[derive(Clone, Debug)]
pub(super) enum Subject {
    Design(Arc<DesignPlan>),
    Problem {
        domain: Arc<FactDomain>,
        solution: Arc<Solution>,
        params: MacroruleParams,
    },
}

#[derive(Clone, Debug)]
pub struct PlanView {
    pub(super) subject: Subject,
    pub(super) macrorules: MacroruleSet,
    graph: Graph,
    level: usize,
}

impl PlanView {
    pub(super) fn of_design(design: Arc<DesignPlan>) -> Self {
        let plan = build_derivation_plan(&design.derivation);
        Self {
            subject: Subject::Design(design),
            macrorules: learn_design_macrorules(&plan),
            graph: Graph::new(&plan),
            level: 0,
        }
    }

    pub(super) fn of_problem(
        domain: Arc<FactDomain>,
        solution: Solution,
        params: MacroruleParams,
    ) -> Self {
        let (macrorules, graph) = (
            domain.learn_macrorules(&solution.plan, &params),
            Graph::new(&solution.plan),
        );
        Self {
            subject: Subject::Problem {
                domain,
                solution: Arc::new(solution),
                params,
            },
            macrorules,
            graph,
            level: 0,
        }
    }

    pub(crate) fn show(&mut self, ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            ui.heading(match &self.subject {
                Subject::Design(design) => {
                    format!("The plan of {}", design.derivation.start.name())
                }
                Subject::Problem { domain, .. } => format!("The plan of {}", domain.name),
            });
            let button = ui.add_enabled_ui(!app.is_changing_libraries(), |ui| {
                widgets::primary_button(ui, "Remember")
            });
            let button = button
                .inner
                .on_hover_text("Keeps the macrorules in your personal library, for next time.");
            actions.extend(
                button
                    .clicked()
                    .then_some(Action::Plan(PlanAction::Remember)),
            );
        });
        if let Subject::Problem { domain, params, .. } = &self.subject {
            problem_options(ui, domain, *params, actions);
        }
        let room = (ui.ctx().content_rect().height() - 270.0).min(660.0);
        let height = self.graph.size().y.min(0.65 * room);
        Frame::new()
            .fill(Tokens::of(ui).ink(Ink::Paper))
            .corner_radius(RADIUS)
            .show(ui, |ui| {
                scrolled(ui, "graph", ScrollArea::both(), height, |ui| {
                    self.graph.show(ui, self.level)
                });
            });
        ui.horizontal(|ui| {
            ui.add(
                Slider::new(&mut self.level, 0..=self.graph.top_level()).text("Abstraction level"),
            );
            ui.weak("Each level drops the rules that feed no other.");
        });
        ui.columns_const(|[left, right]| {
            scrolled(
                left,
                "macrorules",
                ScrollArea::vertical(),
                room - height,
                |ui| self.macrorules_of_level(ui),
            );
            scrolled(
                right,
                "origins",
                ScrollArea::vertical(),
                room - height,
                |ui| match &self.subject {
                    Subject::Design(design) => origins(ui, &design.reuse),
                    Subject::Problem { solution, .. } => firings(ui, solution),
                },
            );
        });
        footer(ui, app, app.browser.message.as_ref(), actions);
    }

    fn macrorules_of_level(&self, ui: &mut Ui) {
        let learned = self
            .macrorules
            .learned
            .iter()
            .filter(|it| it.level == self.level)
            .collect_vec();
        widgets::section(
            ui,
            &format!(
                "{} at level {}",
                format_count(learned.len(), "macrorule"),
                self.level
            ),
        );
        if self.macrorules.is_capped {
            ui.colored_label(
                Tokens::of(ui).warning,
                "The cap on macrorules was hit, so there may be more.",
            );
        }
        for it in learned {
            let stored = it.to_macrorule(&Default::default());
            ui.label(match self.subject {
                Subject::Design(_) => RichText::new(stored.describe_effect()),
                Subject::Problem { .. } => RichText::new(stored.to_string()).monospace(),
            });
            let remark = if it.is_operational {
                ""
            } else {
                " (not operational)"
            };
            ui.weak(format!("{}{remark}", it.component_rules.iter().join(" + ")));
            ui.separator();
        }
    }
}

fn scrolled(
    ui: &mut Ui,
    name: &str,
    area: ScrollArea,
    height: f32,
    contents: impl FnOnce(&mut Ui),
) {
    let area = area
        .id_salt(name)
        .auto_shrink(false)
        .max_height(height)
        .min_scrolled_height(height);
    // Columns would justify their text.
    area.show(ui, |ui| ui.vertical(contents));
}

fn problem_options(
    ui: &mut Ui,
    domain: &Arc<FactDomain>,
    params: MacroruleParams,
    actions: &mut Vec<Action>,
) {
    let mut chosen = params;
    ui.horizontal(|ui| {
        ui.weak("Explanation");
        for explanation in ExplanationStructure::ALL {
            ui.selectable_value(
                &mut chosen.explanation,
                explanation,
                explanation.get_abbreviation(),
            )
            .on_hover_text(explanation.get_description());
        }
        ui.separator();
        ui.checkbox(&mut chosen.only_maximal, "Maximal dependencies");
        ui.checkbox(&mut chosen.only_operational, "Operational only");
        ui.separator();
        ComboBox::from_label("Example")
            .selected_text(domain.name.as_str())
            .show_ui(ui, |ui| {
                let picked = PROBLEMS
                    .iter()
                    .filter(|(name, _)| ui.selectable_label(domain.name == name, *name).clicked());
                actions.extend(picked.map(|(name, _)| Action::Plan(PlanAction::OpenProblem(name))));
            });
    });
    actions.extend(
        (chosen != params).then(|| Action::Plan(PlanAction::Solve(domain.clone(), chosen))),
    );
}

fn origins(ui: &mut Ui, reuse: &ReuseReport) {
    widgets::section(ui, "Where each part came from");
    let tokens = Tokens::of(ui);
    reuse.whole_design.iter().for_each(|whole| {
        _ = ui.colored_label(tokens.good, format!("The plan as a whole is {whole}"))
    });
    for part in &reuse.subgoals {
        ui.horizontal_wrapped(|ui| {
            ui.label(part.block_type.to_string())
                .on_hover_text(format!("Refined by {}", part.rule));
            let color = match part.provenance {
                SolutionSource::Search => tokens.ink(Ink::Faint),
                SolutionSource::Manual => tokens.accent,
                _ => tokens.good,
            };
            ui.colored_label(color, part.provenance.to_string());
        });
    }
}

fn firings(ui: &mut Ui, solution: &Solution) {
    widgets::section(
        ui,
        &format!("Solved in {}", format_count(solution.firings.len(), "step")),
    );
    for (rule, added) in &solution.firings {
        ui.horizontal_wrapped(|ui| {
            ui.weak(format!("{rule} adds"));
            ui.label(RichText::new(added.iter().join(", ")).monospace());
        });
    }
}
