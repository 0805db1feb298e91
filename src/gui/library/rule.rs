//! One rule: what can be done with it, what is known about it, and both of its sides.

use egui::{Button, Key, RichText, ScrollArea, Sense, Ui, vec2};
use itertools::Itertools;

use super::{Change, LibraryAction, Selected};
use crate::base::{Name, format_count};
use crate::gui::canvas::Brush;
use crate::gui::dialogs::Purpose;
use crate::gui::theme::Tokens;
use crate::gui::widgets;
use crate::gui::{Action, App, icons};
use crate::rules::{ExpandedRule, RuleStatus, RuleVerdict};
use crate::schematic::Selection;
use crate::verify::Verified;
use crate::workspace::{Shelved, Usage};

/// More matches are only counted.
const MAX_PLACES: usize = 8;
/// The facts scroll rather than leave the sides less than the rest.
const FACTS_SHARE: f32 = 0.35;

pub struct Details<'a> {
    pub app: &'a App,
    pub rule: &'a ExpandedRule,
    pub selected: &'a Selected,
    pub shelf: &'a [Shelved],
    pub usage: &'a Usage,
}

impl Details<'_> {
    pub fn show(&self, ui: &mut Ui, renaming: &mut Option<String>, actions: &mut Vec<Action>) {
        ui.add(egui::Label::new(RichText::new(self.rule.name.as_str()).size(16.0)).truncate());
        ui.add_enabled_ui(!self.app.is_changing_libraries(), |ui| match renaming {
            Some(name) => {
                if self.rename_box(ui, name, actions) {
                    *renaming = None;
                }
            }
            None => _ = ui.horizontal_wrapped(|ui| self.buttons(ui, renaming, actions)),
        });
        crate::gui::plans::retraction_preview(ui, &self.rule.name, self.app);
        self.places(ui, actions);
        let area = ScrollArea::vertical()
            .id_salt("facts")
            .max_height(FACTS_SHARE * ui.available_height());
        area.auto_shrink([false, true])
            .show(ui, |ui| self.facts(ui, actions));
        self.sides(ui);
    }

    /// Says whether the user has given up.
    fn rename_box(&self, ui: &mut Ui, name: &mut String, actions: &mut Vec<Action>) -> bool {
        let line = ui.horizontal(|ui| {
            let typed = ui
                .allocate_ui(vec2(240.0, ui.spacing().interact_size.y), |ui| {
                    widgets::text_box(ui, name, "New name", "")
                })
                .inner;
            if ui.memory(|memory| memory.focused().is_none()) && !typed.lost_focus() {
                typed.request_focus();
            }
            let is_entered = typed.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
            if widgets::primary_button(ui, "Rename Rule").clicked() || is_entered {
                actions.push(Change::Rename(self.rule.name.clone(), name.trim().into()).into());
            }
            ui.button("Cancel").clicked()
        });
        line.inner
    }

    fn buttons(&self, ui: &mut Ui, renaming: &mut Option<String>, actions: &mut Vec<Action>) {
        let ExpandedRule {
            name,
            library,
            status: standing,
            ..
        } = self.rule;
        let offer = |ui: &mut Ui, text: &str, is_possible: bool, otherwise: &str| {
            ui.add_enabled(is_possible, Button::new(text))
                .on_disabled_hover_text(otherwise)
                .clicked()
        };
        let is_own = self.app.workspace.library_path(library).is_some();
        if offer(
            ui,
            "Rename…",
            is_own,
            "A built-in rule keeps its name. Copy it to a library of your own first.",
        ) {
            *renaming = Some(name.to_string());
        }
        if offer(
            ui,
            "Retract",
            *standing != RuleStatus::Retracted,
            "It is retracted already.",
        ) {
            actions.push(Change::Retract(name.clone()).into());
        }
        let is_set_aside = matches!(standing, RuleStatus::Retracted | RuleStatus::Replaced(_));
        if offer(
            ui,
            "Restore",
            is_set_aside,
            "It is neither retracted nor replaced.",
        ) {
            actions.push(Change::Restore(name.clone()).into());
        }
        ui.menu_button("Copy To", |ui| self.copy_menu(ui, actions));
        let verify = ui
            .button("Verify")
            .on_hover_text("Proves the rule now, at several sizes.");
        actions.extend(
            verify
                .clicked()
                .then(|| LibraryAction::Verify(name.clone()).into()),
        );
        let can_match = self.app.tab().is_some() && standing.is_active();
        if offer(
            ui,
            "Find in Sheet",
            can_match,
            "It takes an open sheet, and a rule that is in use.",
        ) {
            actions.push(LibraryAction::Find(name.clone()).into());
        }
    }

    fn copy_menu(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let (workspace, name) = (&self.app.workspace, &self.rule.name);
        let own = workspace.library_path(&self.rule.library);
        for (title, path) in workspace
            .setup()
            .writable(self.shelf)
            .filter(|(_, path)| Some(path.as_path()) != own)
        {
            actions.extend(
                ui.button(title)
                    .clicked()
                    .then(|| Change::Copy(name.clone(), path).into()),
            );
        }
        actions.extend(
            ui.button("Another File…")
                .clicked()
                .then(|| Action::AskPath(Purpose::CopyRule(name.clone()))),
        );
    }

    fn places(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let (Some(places), Some(tab)) = (&self.selected.places, self.app.tab()) else {
            return;
        };
        ui.horizontal_wrapped(|ui| {
            let text = match places.len() {
                0 => format!("No match in {}", tab.sheet().name()),
                count => format!(
                    "Matches {} in {}",
                    format_count(count, "place"),
                    tab.sheet().name()
                ),
            };
            widgets::badge(ui, icons::CROSSHAIR, &text, Tokens::of(ui).accent);
            for place in places.iter().take(MAX_PLACES) {
                let Some(part) = place.parts.last().and_then(|id| tab.sheet().part(*id)) else {
                    continue;
                };
                actions.extend(
                    ui.button(format!("Show {}", part.name()))
                        .clicked()
                        .then(|| Action::Reveal(place.clone())),
                );
            }
            if places.len() > 1 && ui.button("Show All").clicked() {
                actions.push(Action::Reveal(Selection::of(
                    places.iter().flat_map(|place| place.parts.clone()),
                )));
            }
        });
    }

    fn facts(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let (rule, workspace) = (self.rule, &self.app.workspace);
        ui.spacing_mut().item_spacing.y = 2.0;
        if !rule.description.is_empty() {
            ui.label(&rule.description);
        }
        let file = workspace
            .library_path(&rule.library)
            .map_or("built in".into(), |it| it.display().to_string());
        widgets::fact(ui, "Library", &format!("{} ({file})", rule.library));
        self.standing(ui, actions);
        widgets::fact(ui, "Validity", rule.validity.get_description());
        self.selected
            .judgement
            .iter()
            .for_each(|it| widgets::fact_line(ui, "Verdict", |ui| judgement(ui, it)));
        widgets::rule_terms(
            ui,
            &rule.left,
            rule.condition.as_ref().map_or(&[], |it| &it.body),
            &rule.operators,
        );
        if let Some(origin) = &rule.origin {
            let instances = format_count(origin.instances, "instance");
            widgets::fact(
                ui,
                "Precedent",
                &format!("{} and {}, with {instances}", origin.before, origin.after),
            );
        }
        widgets::fact(ui, "Used", &workspace.record(self.usage, rule).to_string());
    }

    /// Whether the rule is in use, and what re-analysis had to do with it.
    fn standing(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let rule = self.rule;
        let mut links = |ui: &mut Ui, label: &str, names: Vec<&Name>| {
            if !names.is_empty() {
                widgets::fact_line(ui, label, |ui| {
                    actions.extend(names.into_iter().filter_map(|it| link(ui, it, self.app)))
                });
            }
        };
        match &rule.status {
            RuleStatus::Active => {}
            RuleStatus::Retracted => widgets::fact(ui, "Standing", "Retracted, so nothing uses it"),
            RuleStatus::Unsupported => widgets::fact(
                ui,
                "Standing",
                "Out of use: it rests on a retracted rule, or on a library that is off",
            ),
            RuleStatus::Replaced(by) => links(ui, "Replaced by", by.iter().collect()),
        }
        links(
            ui,
            "Replaces",
            self.app
                .workspace
                .grammar()
                .iter_replaced_by(&rule.name)
                .collect(),
        );
        links(
            ui,
            "Came out of",
            rule.origin
                .iter()
                .filter_map(|origin| origin.out_of.as_ref())
                .collect_vec(),
        );
    }

    fn sides(&self, ui: &mut Ui) {
        let shares = if self.rule.is_rewrite() {
            [0.5, 1.0]
        } else {
            [0.38, 1.0]
        };
        for (side, (title, share)) in ["Left side", "Right side"]
            .into_iter()
            .zip(shares)
            .enumerate()
        {
            let height = ui.available_height() * share;
            let top = ui.cursor().top();
            widgets::section(ui, title);
            let size = vec2(
                ui.available_width(),
                (height - (ui.cursor().top() - top)).max(0.0),
            );
            let (rect, _) = ui.allocate_exact_size(size, Sense::hover());
            self.selected
                .sides
                .iter()
                .for_each(|sides| Brush::zoomable(ui, rect, title, &sides[side]));
        }
    }
}

/// A rule's name that leads to it. Re-analysis may also name a block type, whose definition is no entry of the list.
pub fn link(ui: &mut Ui, name: &Name, app: &App) -> Option<Action> {
    if app.workspace.grammar().find_rule(name).is_none() {
        ui.label(name.as_str());
        return None;
    }
    ui.link(name.as_str())
        .clicked()
        .then(|| LibraryAction::Select(name.clone()).into())
}

fn judgement(ui: &mut Ui, judgement: &RuleVerdict) {
    let tokens = Tokens::of(ui);
    let (icon, color) = match judgement {
        RuleVerdict::Proved(_) => (icons::CHECK_CIRCLE, tokens.good),
        RuleVerdict::Undecided(_) => (icons::QUESTION, tokens.warning),
        RuleVerdict::Refuted(_) => (icons::X_CIRCLE, tokens.error),
    };
    let assumptions = judgement.as_proof().and_then(Verified::format_assumptions);
    widgets::badge_with_tooltip(ui, icon, &judgement.to_string(), color, assumptions);
}
