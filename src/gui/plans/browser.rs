//! The macrorules of the libraries in their abstraction order, and what a retraction would take with it.

use egui::{RichText, ScrollArea, Ui};
use itertools::Itertools;

use crate::base::{Name, format_count};
use crate::ebl::{Macrorule, find_abstractions, find_refinements};
use crate::gui::dialogs::footer;
use crate::gui::library::Change;
use crate::gui::theme::{GAP, Tokens};
use crate::gui::widgets;
use crate::gui::{Action, App, Command};
use crate::rules::{RuleStatus, StoredMacrorule};

const LIST_WIDTH: f32 = 270.0;
const MAX_NAMES_SHOWN: usize = 24;

#[derive(Clone, Debug, Default)]
pub struct MacroruleBrowser {
    query: String,
    selected: Option<Name>,
}

impl MacroruleBrowser {
    pub(crate) fn show(&mut self, ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            ui.heading("Macrorules");
            actions.extend(
                ui.button("Rules…")
                    .clicked()
                    .then_some(Action::Command(Command::Rules)),
            );
        });
        let experience = app.workspace.grammar().macrorule_store();
        let listed = experience
            .iter()
            .filter(|stored| stored.contains_text(self.query.trim()));
        let listed = listed
            .sorted_by_key(|it| std::cmp::Reverse(it.macrorule.parts.len()))
            .collect_vec();
        let shown = self
            .selected
            .as_ref()
            .and_then(|name| experience.find_by_name(name))
            .or(listed.first().copied());
        let height = (ui.ctx().content_rect().height() - 200.0).min(560.0);
        ui.horizontal_top(|ui| {
            ui.vertical(|ui| {
                ui.set_width(LIST_WIDTH);
                ui.set_height(height);
                self.list(ui, &listed, shown);
            });
            ui.vertical(|ui| {
                ScrollArea::vertical().id_salt("details").auto_shrink(false).max_height(height).show(ui, |ui| {
                    match shown {
                        Some(stored) => self.details(ui, stored, app, actions),
                        None => {
                            _ = ui.weak(
                                "None to show. To make some, implement a design, open its plan and press Remember.",
                            )
                        }
                    }
                });
            });
        });
        footer(ui, app, app.browser.message.as_ref(), actions);
    }

    /// The most specific first.
    fn list(&mut self, ui: &mut Ui, listed: &[&StoredMacrorule], shown: Option<&StoredMacrorule>) {
        widgets::search_box(
            ui,
            &mut self.query,
            "Search macrorules",
            "Search by name, design or part",
        );
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().auto_shrink(false).show_rows(
            ui,
            ui.spacing().interact_size.y,
            listed.len(),
            |ui, rows| {
                for StoredMacrorule {
                    macrorule,
                    status: standing,
                    ..
                } in &listed[rows]
                {
                    let detail = if standing.is_active() {
                        format_count(macrorule.parts.len(), "part")
                    } else {
                        "OUT".into()
                    };
                    let is_shown = shown.is_some_and(|it| it.macrorule.name == macrorule.name);
                    if widgets::row(ui, is_shown, &macrorule.name, &detail).clicked() {
                        self.selected = Some(macrorule.name.clone());
                    }
                }
            },
        );
    }

    fn details(
        &mut self,
        ui: &mut Ui,
        stored: &StoredMacrorule,
        app: &App,
        actions: &mut Vec<Action>,
    ) {
        let StoredMacrorule {
            macrorule,
            library,
            status: standing,
        } = stored;
        let uses = app
            .workspace
            .count_runs(&app.browser.usage, &macrorule.name) as usize;
        ui.label(RichText::new(macrorule.name.as_str()).size(16.0));
        ui.weak(format!(
            "{} In library {library}, and used in {}.",
            macrorule.describe_origin(),
            format_count(uses, "run")
        ));
        ui.label(RichText::new(macrorule.to_string()).monospace());
        let all = || {
            app.workspace
                .grammar()
                .macrorule_store()
                .iter()
                .map(|it| &it.macrorule)
        };
        self.neighbors(ui, "More abstract", &find_abstractions(macrorule, all()));
        self.neighbors(ui, "More specific", &find_refinements(macrorule, all()));
        widgets::section(ui, "Rests on");
        ui.label(stored.iter_dependencies().unique().join(", "));
        ui.add_space(GAP);
        retraction(ui, &macrorule.name, standing, actions);
    }

    fn neighbors(&mut self, ui: &mut Ui, title: &str, macrorules: &[&Macrorule]) {
        widgets::section(ui, title);
        if macrorules.is_empty() {
            ui.weak("None");
        }
        for it in macrorules.iter().take(MAX_NAMES_SHOWN) {
            if widgets::row(
                ui,
                false,
                &format!("{}: {}", it.name, it.parts.join(" + ")),
                "",
            )
            .clicked()
            {
                self.selected = Some(it.name.clone());
            }
        }
    }
}

fn retraction(ui: &mut Ui, name: &Name, standing: &RuleStatus, actions: &mut Vec<Action>) {
    match standing {
        RuleStatus::Retracted => actions.extend(
            ui.button("Restore")
                .clicked()
                .then(|| Change::Restore(name.clone()).into()),
        ),
        RuleStatus::Unsupported => {
            _ = ui.colored_label(
                Tokens::of(ui).warning,
                "OUT: it rests on a rule that is retracted or not loaded.",
            )
        }
        _ => actions.extend(
            ui.button("Retract")
                .clicked()
                .then(|| Change::Retract(name.clone()).into()),
        ),
    }
}

/// Names what would go OUT with a rule, if anything would.
pub fn retraction_preview(ui: &mut Ui, name: &str, app: &App) {
    let lost = app
        .workspace
        .grammar()
        .truth_maintenance()
        .find_dependents(name);
    if !lost.is_empty() {
        let more = lost
            .get(MAX_NAMES_SHOWN..)
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!(" and {} more", rest.len()));
        let names = lost.iter().take(MAX_NAMES_SHOWN).join(", ");
        ui.colored_label(
            Tokens::of(ui).warning,
            format!(
                "Retracting it takes along {names}{}.",
                more.unwrap_or_default()
            ),
        );
    }
}
