//! The Implement panel: what to aim for, the job under way, the results so far, and the derivation of one.

use std::sync::Arc;

use egui::{Align, ComboBox, Layout, ProgressBar, RichText, Role, ScrollArea, Ui};
use itertools::Itertools;

use super::{Form, IMPLEMENTING, Model, Run, Steer, derivation, figure, plot};
use crate::flow::{Effort, Objective, SynthesisTarget};
use crate::gui::dialogs::Purpose;
use crate::gui::theme::GAP;
use crate::gui::widgets::{self, labeled, section};
use crate::gui::{Action, App, Command, Tab, icons};

/// With more results than this, their list scrolls.
const LISTED_RUNS: f32 = 3.5;

pub fn show(ui: &mut Ui, app: &App, tab: &Tab, actions: &mut Vec<Action>) {
    let mut form = app.implement_form.clone();
    ui.add_space(GAP);
    ui.horizontal(|ui| {
        ui.label(RichText::new("Implementation").heading());
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            form.is_open &=
                !widgets::icon_button(ui, icons::X, "Close the Implement panel", false).clicked();
        });
    });
    let mut own = Vec::new();
    // A step needs the room for its list, and none of the settings.
    if tab.made().is_none_or(|made| made.step.is_none()) {
        settings(ui, app, &mut form, &mut own);
        job(ui, app, &mut own);
        results(ui, app, tab, &mut own);
    }
    if let Some(made) = tab.made() {
        derivation::list(ui, made, &mut form, &mut own);
    }
    actions.extend((form != app.implement_form).then_some(Action::Steer(Steer::SetForm(form))));
    actions.extend(own);
}

fn choice<T: PartialEq + Copy>(ui: &mut Ui, label: &str, value: &mut T, options: &[(T, &str)]) {
    labeled(ui, label, |ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        options
            .iter()
            .for_each(|(option, name)| _ = ui.selectable_value(value, *option, *name));
    });
}

fn settings(ui: &mut Ui, app: &App, form: &mut Form, actions: &mut Vec<Action>) {
    let objectives = [(Objective::Area, "Smallest"), (Objective::Delay, "Fast")];
    choice(ui, "Objective", &mut form.params.objective, &objectives);
    ui.add_enabled_ui(form.params.objective == Objective::Area, |ui| {
        labeled(ui, "Delay limit", |ui| {
            widgets::text_box(ui, &mut form.limit, "Longest delay", "none")
        });
    });
    let efforts = [
        (Effort::Low, "Low"),
        (Effort::Normal, "Normal"),
        (Effort::High, "High"),
    ];
    choice(ui, "Effort", &mut form.params.effort, &efforts);
    choice(
        ui,
        "Target",
        &mut form.target,
        &[
            (SynthesisTarget::Cells, "Gates"),
            (SynthesisTarget::Transistors, "Transistors"),
        ],
    );
    if form.target == SynthesisTarget::Transistors {
        labeled(ui, "Inverses of", |ui| {
            widgets::text_box(
                ui,
                &mut form.both_polarities,
                "Inputs in both polarities",
                "no inputs",
            )
        });
        return;
    }
    labeled(ui, "Cells", |ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if form.cells.is_some()
                && widgets::icon_button(ui, icons::X, "Use the default cells", false).clicked()
            {
                form.cells = None;
            }
            let file = form
                .cells
                .as_ref()
                .and_then(|path| path.file_name())
                .map(|name| name.to_string_lossy());
            let name = file.map_or_else(
                || app.workspace.context().cells.name.to_string(),
                Into::into,
            );
            let response =
                widgets::row(ui, false, &name, "Choose…").on_hover_text("A genlib or Liberty file");
            actions.extend(
                response
                    .clicked()
                    .then_some(Action::AskPath(Purpose::Cells)),
            );
        });
    });
    labeled(ui, "Like", |ui| model(ui, app, &mut form.like, actions));
}

/// The choice of an earlier result, or a derivation file, whose steps to follow.
fn model(ui: &mut Ui, app: &App, like: &mut Option<Model>, actions: &mut Vec<Action>) {
    const NO_MODEL: &str = "No earlier design";
    let chosen = like
        .as_ref()
        .map_or(NO_MODEL, |model| &model.name)
        .to_owned();
    let list = ComboBox::from_id_salt("like")
        .selected_text(chosen)
        .width(ui.available_width())
        .truncate();
    let list = list.show_ui(ui, |ui| {
        ui.selectable_value(like, None, NO_MODEL);
        for run in &app.runs {
            let name = format!(
                "{}, area {}",
                run.outcome.circuit.name(),
                figure(run.outcome.quality.area)
            );
            if ui.selectable_label(false, &name).clicked() {
                *like = Some(Model {
                    name,
                    path: None,
                    derivation: run.outcome.derivation.clone().into(),
                });
            }
        }
        actions.extend(
            ui.selectable_label(false, "Derivation file…")
                .clicked()
                .then_some(Action::AskPath(Purpose::Like)),
        );
    });
    let hint = "Takes each step of that design that has an analog here, whether or not it pays";
    widgets::named(list.response, Role::ComboBox, "Design to follow").on_hover_text(hint);
}

fn job(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    let running = app
        .jobs
        .0
        .iter()
        .find(|job| job.label == IMPLEMENTING && !job.control.should_stop());
    ui.horizontal(|ui| {
        if let Some(job) = running {
            let progress = job.control.get_progress();
            if ui.button("Cancel").clicked() {
                job.request_stop();
            }
            ui.add(ProgressBar::new(progress.fraction).text(progress.activity));
            return;
        }
        actions.extend(
            widgets::primary_button(ui, "Run")
                .clicked()
                .then_some(Action::Command(Command::Implement)),
        );
        let explore = ui
            .button("Explore")
            .on_hover_text("Finds the smallest result, a fast one, and some between");
        actions.extend(
            explore
                .clicked()
                .then_some(Action::Command(Command::Explore)),
        );
    });
}

fn results(ui: &mut Ui, app: &App, tab: &Tab, actions: &mut Vec<Action>) {
    let shown = tab.made().map(|made| &made.run);
    let design = shown.map_or((tab.id, tab.history.current().logic), |run| {
        (run.subject.tab, run.subject.logic)
    });
    let runs = app
        .runs
        .iter()
        .filter(|run| (run.subject.tab, run.subject.logic) == design)
        .collect_vec();
    if runs.is_empty() {
        return;
    }
    let is_shown = |run: &Arc<Run>| shown.is_some_and(|shown| shown.cost() == run.cost());
    section(ui, "Results");
    let mut chosen = if runs.len() > 1 {
        plot::show(ui, &runs, is_shown)
    } else {
        None
    };
    let list = ScrollArea::vertical()
        .id_salt("results")
        .max_height(LISTED_RUNS * ui.spacing().interact_size.y);
    list.show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        for run in runs {
            let score = &run.outcome.quality;
            let detail = format!("area {}, delay {}", figure(score.area), figure(score.delay));
            if widgets::row(ui, is_shown(run), &run.aim(), &detail).clicked() {
                chosen = Some(run);
            }
        }
    });
    actions.extend(chosen.map(|run| Action::Steer(Steer::OpenRun(run.clone()))));
}
