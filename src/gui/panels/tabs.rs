//! What stands above the canvas: the tabs, the breadcrumbs, and the verdict of a result or a check.

use egui::{Align, Button, Frame, Layout, Panel, RichText, Role, ScrollArea, Ui};

use crate::base::format_count;
use crate::gui::implement::figure;
use crate::gui::tab::Banner;
use crate::gui::theme::{GAP, Tokens};
use crate::gui::widgets;
use crate::gui::{Action, App, Command, Tab, icons};
use crate::verify::{Verdict, Verified};

/// A banner with less to spare keeps it for its buttons.
const ROOM_FOR_SIZE: f32 = 460.0;

pub fn show(ui: &mut Ui, app: &App, tab: &Tab, actions: &mut Vec<Action>) {
    let frame = Frame::side_top_panel(ui.style()).inner_margin(egui::vec2(GAP, 4.0));
    Panel::top("tabs").frame(frame).show(ui, |ui| {
        ScrollArea::horizontal().show(ui, |ui| {
            ui.horizontal(|ui| {
                app.tabs
                    .iter()
                    .for_each(|it| handle(ui, it, it.id == tab.id, actions))
            })
        });
    });
    let frame = frame.fill(Tokens::of(ui).raised);
    if tab.levels.len() > 1 {
        Panel::top("breadcrumbs").frame(frame).show(ui, |ui| {
            ui.horizontal_wrapped(|ui| breadcrumbs(ui, tab, actions))
        });
    }
    if let Some(banner) = &tab.banner {
        Panel::top("banner").frame(frame).show(ui, |ui| {
            ui.horizontal(|ui| show_banner(ui, tab, banner, actions))
        });
    }
}

fn handle(ui: &mut Ui, tab: &Tab, is_active: bool, actions: &mut Vec<Action>) {
    let (tokens, title) = (Tokens::of(ui), tab.title());
    let frame = Frame::new()
        .corner_radius(crate::gui::theme::RADIUS)
        .inner_margin(egui::vec2(GAP, 0.0));
    let shown = frame
        .fill(if is_active {
            tokens.accent_wash
        } else {
            tokens.hover
        })
        .show(ui, |ui| {
            let text = format!("{title}{}", if tab.is_modified() { " •" } else { "" });
            let response =
                widgets::named(ui.add(Button::new(text).frame(false)), Role::Tab, &title);
            let close = widgets::named(
                ui.add(Button::new(icons::X).frame(false)),
                Role::Button,
                &format!("Close {title}"),
            );
            if close.clicked() || response.middle_clicked() {
                actions.push(Action::Close(tab.id));
            } else if response.clicked() {
                actions.push(Action::Activate(tab.id));
            }
        });
    // Only as it comes to the front, so that the row can still be scrolled away from it.
    let front = egui::Id::unique("front tab");
    if is_active && ui.data(|data| data.get_temp(front)) != Some(tab.id) {
        ui.data_mut(|data| data.insert_temp(front, tab.id));
        shown.response.scroll_to_me(None);
    }
}

fn breadcrumbs(ui: &mut Ui, tab: &Tab, actions: &mut Vec<Action>) {
    for (depth, level) in tab.levels.iter().enumerate() {
        let Some(sheet) = level
            .foreign
            .as_ref()
            .unwrap_or(tab.project())
            .sheet(level.site.sheet)
        else {
            continue;
        };
        if depth + 1 == tab.levels.len() {
            ui.label(sheet.name().as_str());
            level
                .site
                .settings
                .iter()
                .for_each(|(name, value)| _ = ui.weak(format!("{name} = {value}")));
        } else {
            actions.extend(
                ui.link(sheet.name().as_str())
                    .clicked()
                    .then_some(Action::Leave(depth)),
            );
            ui.weak(icons::CARET_RIGHT);
        }
    }
}

fn show_banner(ui: &mut Ui, tab: &Tab, banner: &Banner, actions: &mut Vec<Action>) {
    let tokens = Tokens::of(ui);
    let is_current = match banner {
        Banner::Result { .. } | Banner::Step(_) => tab.unchanged_source().is_some(),
        Banner::Check { logic, .. } => *logic == tab.history.current().logic,
    };
    match banner {
        _ if !is_current => widgets::badge(
            ui,
            icons::QUESTION,
            "Edited since, so the verdict no longer applies",
            tokens.warning,
        ),
        Banner::Step(summary) => {
            ui.add(egui::Label::new(summary).wrap());
            return;
        }
        Banner::Result {
            score,
            steps,
            missed,
            proof,
            ..
        } => {
            widgets::badge_with_tooltip(
                ui,
                icons::CHECK_CIRCLE,
                proof.get_capitalized_verdict(),
                tokens.good,
                proof.format_assumptions(),
            );
            let (area, part) = match tab.made().is_some_and(|made| made.run.has_transistors()) {
                true => (format!("{} transistors", score.area), "network"),
                false => (format!("Area {}", figure(score.area)), "cell"),
            };
            let size = format!(
                "{}, in {}",
                format_count(score.cell_count, part),
                format_count(*steps, "step")
            );
            ui.label(area).on_hover_text(&size);
            let delay = format!("Delay {}", figure(score.delay));
            match missed {
                Some(limit) => widgets::badge(
                    ui,
                    icons::WARNING,
                    &format!("{delay} misses {limit}"),
                    tokens.error,
                ),
                None => _ = ui.label(delay),
            }
            if ui.available_width() > ROOM_FOR_SIZE {
                ui.weak(size);
            }
        }
        Banner::Check {
            against,
            verdict,
            is_refinement,
            ..
        } => {
            let file = against.file_name().unwrap_or_default().to_string_lossy();
            let (icon, word, color, text) = match verdict {
                Verdict::Proved(proof) => (
                    icons::CHECK_CIRCLE,
                    proof.get_capitalized_verdict(),
                    tokens.good,
                    if *is_refinement {
                        format!("{file} refines this design")
                    } else {
                        format!("equivalent to {file}")
                    },
                ),
                Verdict::Undecided(()) => (
                    icons::QUESTION,
                    "Undecided",
                    tokens.warning,
                    format!("no proof, and no difference from {file}"),
                ),
                Verdict::Refuted(found) => (
                    icons::X_CIRCLE,
                    "Refuted",
                    tokens.error,
                    match &found.violation {
                        Some(fault) => fault.to_string(),
                        None => {
                            format!("{} differs from {file} on the inputs now set", found.output)
                        }
                    },
                ),
            };
            let assumptions = verdict.as_proof().and_then(Verified::format_assumptions);
            widgets::badge_with_tooltip(ui, icon, word, color, assumptions);
            ui.add(egui::Label::new(RichText::new(text)).truncate());
        }
    }
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        if !matches!(banner, Banner::Result { .. }) {
            actions.extend(
                ui.button("Dismiss")
                    .clicked()
                    .then_some(Action::DismissBanner),
            );
        } else if is_current {
            actions.extend(
                ui.button("Export Result…")
                    .clicked()
                    .then_some(Action::Command(Command::Export)),
            );
            let response = ui
                .button("Use in Design")
                .on_hover_text("Replaces the drawn design with these cells. Undo brings it back.");
            actions.extend(response.clicked().then_some(Action::UseResult));
            actions.extend(
                ui.button("Plan…")
                    .clicked()
                    .then_some(Action::Command(Command::Plan)),
            );
        }
    });
}
