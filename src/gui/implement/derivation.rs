//! The steps that led to a result, and where each of its cells came from.

use egui::{Align, Button, Layout, ScrollArea, Ui};
use itertools::Itertools;

use super::{Form, Made, Steer, figure};
use crate::base::format_count;
use crate::gui::widgets::{self, section};
use crate::gui::{Action, Tab};
use crate::report::{CostMetric, SummaryEntry};
use crate::schematic::PartId;

const MAX_ORIGINS: usize = 8;

fn change_of(unit: &str, values: [f64; 2]) -> String {
    format!("{unit} {}", values.map(figure).iter().dedup().join(" → "))
}

fn cost(entry: &SummaryEntry) -> String {
    change_of(
        if entry.metric == CostMetric::Area {
            "area"
        } else {
            "gates"
        },
        entry.cost,
    )
}

fn levels(entry: &SummaryEntry) -> Option<String> {
    entry
        .levels
        .map(|levels| change_of("levels", levels.map(f64::from)))
}

/// What the entry was for: a pass that saves no gates may have shortened the longest path.
fn change(entry: &SummaryEntry) -> String {
    let is_for_speed = entry.cost[1] >= entry.cost[0]
        && entry.levels.is_some_and(|[before, after]| after < before);
    levels(entry)
        .filter(|_| is_for_speed)
        .unwrap_or_else(|| cost(entry))
}

/// What the engine's own moves do, which their names alone do not say.
fn meaning(rule: &str) -> Option<&'static str> {
    Some(match rule {
        "resubstitute" => "Computes a gate afresh from nets near it",
        "unobserved" => "Changes a gate only where its readers ignore it",
        "share" => "Merges gates that read the same nets",
        "regroup" => "Regroups the operands of a wide operation",
        "late-inputs-last" => "Moves late signals nearer to the output",
        "anneal" => "Rewires by many moves, some of them uphill",
        "cover" => "Chooses cells for the gates",
        _ => return None,
    })
}

/// The rule, how often it was used and on what, and the change in cost.
pub fn summary(entry: &SummaryEntry) -> String {
    let meaning = meaning(&entry.rule)
        .map(|meaning| format!(" {meaning}."))
        .unwrap_or_default();
    let changes = std::iter::once(cost(entry)).chain(levels(entry)).join(", ");
    let others = entry
        .other_rules
        .iter()
        .map(|(rule, steps)| format!("{rule} × {steps}"))
        .join(", ");
    let others = if others.is_empty() {
        others
    } else {
        format!(" Also in this pass: {others}.")
    };
    format!(
        "{}: {} on {}; {changes}.{meaning}{others}",
        entry.rule,
        format_count(entry.step_count, "step"),
        entry.subject
    )
}

pub fn list(ui: &mut Ui, made: &Made, form: &mut Form, actions: &mut Vec<Action>) {
    if made.step.is_none() && !made.run.has_transistors() {
        let mut is_shown = !form.hides_critical_path;
        ui.checkbox(
            &mut is_shown,
            format!(
                "Critical path, {}",
                format_count(made.run.outcome.quality.critical_path.len(), "cell")
            ),
        );
        form.hides_critical_path = !is_shown;
    }
    section(ui, "Derivation");
    let Some(account) = &made.account else {
        ui.weak("Retracing the steps…");
        return;
    };
    let mut chosen = None;
    ui.horizontal(|ui| {
        let previous = made.step.unwrap_or(account.entries.len()).checked_sub(1);
        let next =
            Some(made.step.map_or(0, |step| step + 1)).filter(|next| *next < account.entries.len());
        for (text, step) in [("Previous", previous), ("Next", next)] {
            if ui.add_enabled(step.is_some(), Button::new(text)).clicked() {
                chosen = step;
            }
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if made.step.is_some() && ui.button("Back to Result").clicked() {
                actions.push(Action::Steer(Steer::OpenRun(made.run.clone())));
            }
        });
    });
    ui.spacing_mut().item_spacing.y = 0.0;
    ScrollArea::vertical()
        .id_salt("derivation")
        .auto_shrink(false)
        .show(ui, |ui| {
            for (index, entry) in account.entries.iter().enumerate() {
                let times = if entry.step_count > 1 {
                    format!(" × {}", entry.step_count)
                } else {
                    String::new()
                };
                let title = if entry.rule == "open blocks" {
                    format!("open {}", entry.subject)
                } else {
                    entry.rule.to_string()
                };
                let text = format!(
                    "{}. {title}{times}{}",
                    index + 1,
                    if entry.other_rules.is_empty() {
                        ""
                    } else {
                        ", …"
                    }
                );
                let response = widgets::row(ui, made.step == Some(index), &text, &change(entry));
                if chosen == Some(index) {
                    response.scroll_to_me(None);
                }
                if response
                    .on_hover_ui(|ui| _ = ui.label(summary(entry)))
                    .clicked()
                {
                    chosen = Some(index);
                }
            }
        });
    actions.extend(chosen.map(|step| Action::Steer(Steer::ShowStep(step))));
}

/// Links from a cell of a result, or a row of them, to the parts of the design that they came from.
pub fn origin(ui: &mut Ui, tab: &Tab, id: PartId, actions: &mut Vec<Action>) {
    let Some(made) = tab
        .made()
        .filter(|made| tab.levels.len() == 1 && made.step.is_none())
    else {
        return;
    };
    let all = made
        .account
        .iter()
        .flat_map(|account| made.owners.iter().zip(&account.origins));
    let origins = all
        .filter(|(owner, _)| **owner == Some(id))
        .filter_map(|(_, origin)| *origin)
        .unique();
    let parts = origins.filter_map(|origin| Some((origin, made.run.subject.sheet.part(origin)?)));
    for (index, (origin, part)) in parts.take(MAX_ORIGINS).enumerate() {
        if index == 0 {
            section(ui, "Comes from");
        }
        let response = widgets::row(ui, false, &part.title(), "Show");
        actions.extend(
            response
                .clicked()
                .then_some(Action::Steer(Steer::RevealOrigin(origin))),
        );
    }
}
