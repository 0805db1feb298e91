//! The differences with the steps that explain them, and the rules that the rest would teach.

use std::path::PathBuf;

use egui::{Align, Frame, Layout, ScrollArea, Sense, Ui, vec2};
use itertools::Itertools;

use super::WorkbenchAction;
use super::source::choice;
use super::study::{Decision, Proposal, Study};
use crate::base::format_count;
use crate::gui::canvas::Brush;
use crate::gui::theme::{GAP, RADIUS, Tokens};
use crate::gui::widgets;
use crate::gui::{Action, App, dialogs, icons};
use crate::learning::{DifferingRegion, ExplanationStep, LearnError};
use crate::rules::RuleValidity;
use crate::verify::{PortError, RuleDirection, Verified};
use crate::workspace::Error;

const DIFFERENCES_WIDTH: f32 = 240.0;
const NAME_WIDTH: f32 = 170.0;
const PICTURE_HEIGHT: f32 = 150.0;

pub fn show(
    ui: &mut Ui,
    study: &mut Study,
    into: &mut Option<PathBuf>,
    app: &App,
    actions: &mut Vec<Action>,
) {
    if let Some(error) = &study.failure {
        return failure(ui, error);
    }
    let height = ui.available_height();
    ui.horizontal_top(|ui| {
        dialogs::column(ui, vec2(DIFFERENCES_WIDTH, height), |ui| {
            differences(ui, study)
        });
        dialogs::column(ui, vec2(ui.available_width(), height), |ui| {
            if study.proposals.is_empty() {
                return nothing_to_learn(ui, study);
            }
            heading(ui, study, into, app, actions);
            ScrollArea::vertical()
                .id_salt("proposals")
                .auto_shrink(false)
                .show(ui, |ui| {
                    for (index, proposal) in study.proposals.iter_mut().enumerate() {
                        let frame = Frame::new()
                            .fill(Tokens::of(ui).raised)
                            .corner_radius(RADIUS)
                            .inner_margin(GAP);
                        ui.push_id(index, |ui| {
                            frame.show(ui, |ui| card(ui, index, proposal, actions))
                        });
                    }
                });
        });
    });
}

fn failure(ui: &mut Ui, error: &Error) {
    ui.add_space(GAP);
    let (title, text) = match error {
        Error::Learn(LearnError::NotEquivalent(found)) => (
            "Refuted: the two circuits are not equivalent",
            found.to_string(),
        ),
        Error::Learn(LearnError::Ports(PortError::Missing { side, name, .. })) => (
            "The ports do not pair up",
            format!("Only the {side} circuit has `{name}`. Pair them by position or by hand."),
        ),
        _ => ("The pair could not be analyzed", error.to_string()),
    };
    widgets::badge(ui, icons::X_CIRCLE, title, Tokens::of(ui).error);
    ScrollArea::vertical()
        .id_salt("failure")
        .show(ui, |ui| ui.label(text));
}

fn nothing_to_learn(ui: &mut Ui, study: &Study) {
    let tokens = Tokens::of(ui);
    widgets::section(ui, "No new rules");
    match (study.undecided, study.differences.len()) {
        (0, 0) => widgets::badge(
            ui,
            icons::CHECK_CIRCLE,
            "The two circuits match block for block.",
            tokens.good,
        ),
        (0, _) => widgets::badge(
            ui,
            icons::CHECK_CIRCLE,
            "The known rules explain this pair fully.",
            tokens.good,
        ),
        _ => widgets::badge(
            ui,
            icons::QUESTION,
            "Nothing is learned from what is not proved.",
            tokens.warning,
        ),
    }
}

fn differences(ui: &mut Ui, study: &mut Study) {
    widgets::section(
        ui,
        &format_count(study.differences.len() + study.undecided, "difference"),
    );
    if study.undecided > 0 {
        let text = format!("{} neither proved nor refuted", study.undecided);
        widgets::badge(ui, icons::QUESTION, &text, Tokens::of(ui).warning);
    }
    let mut clicked = None;
    ScrollArea::vertical()
        .id_salt("differences")
        .auto_shrink(false)
        .show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            for (
                number,
                DifferingRegion {
                    blocks: [before, after],
                    steps,
                    rule_indices: lessons,
                },
            ) in study.differences.iter().enumerate()
            {
                let sizes = format!("{} → {}", before.len(), format_count(after.len(), "block"));
                if widgets::row(
                    ui,
                    study.focus == Some(number),
                    &format!("Difference {}", number + 1),
                    &sizes,
                )
                .clicked()
                {
                    clicked = Some(number);
                }
                steps.iter().enumerate().for_each(|(index, step)| {
                    _ = ui.label(format!("   {}. {}", index + 1, words(step)))
                });
                if !lessons.is_empty() {
                    let names = lessons
                        .iter()
                        .filter_map(|lesson| Some(&study.proposals.get(*lesson)?.name))
                        .join(", ");
                    ui.colored_label(Tokens::of(ui).warning, format!("   Unexplained: {names}"));
                }
            }
        });
    if let Some(number) = clicked {
        study.look_at(Some(number).filter(|_| study.focus != clicked));
    }
}

fn words(
    ExplanationStep {
        rule,
        direction: way,
        side,
    }: &ExplanationStep,
) -> String {
    format!(
        "{rule}{}, on {}",
        if *way == RuleDirection::Backward {
            " backward"
        } else {
            ""
        },
        ["Before", "After"][*side]
    )
}

fn heading(
    ui: &mut Ui,
    study: &Study,
    into: &mut Option<PathBuf>,
    app: &App,
    actions: &mut Vec<Action>,
) {
    let (setup, pending) = (app.workspace.setup(), study.pending().collect_vec());
    let libraries = setup.writable(&app.browser.shelf).collect_vec();
    let chosen = libraries
        .iter()
        .find(|(_, path)| Some(path) == into.as_ref())
        .or(libraries.first())
        .cloned();
    ui.horizontal(|ui| {
        ui.label(format_count(study.proposals.len(), "new rule"));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if pending.len() > 1 && ui.button("Accept All").clicked() {
                actions.push(WorkbenchAction::Accept(pending).into());
            }
            let Some((title, path)) = chosen else { return };
            let list = |ui: &mut Ui| choice(ui, "Keep in", &title, libraries.into_iter());
            let size = vec2(NAME_WIDTH, ui.spacing().interact_size.y);
            *into = ui
                .allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), list)
                .inner
                .or(Some(path));
            ui.weak("Keep in");
        });
    });
}

fn card(ui: &mut Ui, index: usize, proposal: &mut Proposal, actions: &mut Vec<Action>) {
    let line = vec2(ui.available_width(), widgets::LABELED_HEIGHT);
    ui.allocate_ui_with_layout(line, Layout::left_to_right(Align::Center), |ui| {
        let name = format!("Name of rule {}", index + 1);
        ui.add_enabled_ui(proposal.decision == Decision::Pending, |ui| {
            ui.allocate_ui(vec2(NAME_WIDTH, widgets::LABELED_HEIGHT), |ui| {
                widgets::text_box(ui, &mut proposal.name, &name, "A name")
            })
        });
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            decision(ui, index, proposal.decision, actions);
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                verdict(ui, proposal)
            });
        });
    });
    if proposal.decision == Decision::Discarded {
        return;
    }
    let size = vec2((ui.available_width() - GAP) / 2.0, PICTURE_HEIGHT);
    ui.horizontal(|ui| {
        for (scene, title) in proposal.sides.iter().zip(["Left side", "Right side"]) {
            let (rect, _) = ui.allocate_exact_size(size, Sense::hover());
            ui.is_rect_visible(rect)
                .then(|| Brush::zoomable(ui, rect, title, scene));
        }
    });
    ui.spacing_mut().item_spacing.y = 2.0;
    widgets::rule_terms(
        ui,
        &proposal.lesson.generalized_sides[0],
        &proposal.lesson.condition,
        &proposal.lesson.operators,
    );
}

fn verdict(ui: &mut Ui, Proposal { lesson, .. }: &Proposal) {
    let tokens = Tokens::of(ui);
    let (icon, text, color) = match &lesson.proof {
        Some(proof) if lesson.validity == RuleValidity::Role => {
            let text = format!("{} under its condition", proof.get_capitalized_verdict());
            (icons::FUNNEL, text, tokens.accent)
        }
        Some(proof) => (
            icons::CHECK_CIRCLE,
            proof.get_capitalized_verdict().into(),
            tokens.good,
        ),
        None => (
            icons::QUESTION,
            "Assumed from the precedent".into(),
            tokens.warning,
        ),
    };
    let assumptions = lesson.proof.as_ref().and_then(Verified::format_assumptions);
    widgets::badge_with_tooltip(ui, icon, &text, color, assumptions);
    ui.weak(format_count(lesson.origin.instances, "instance"));
}

fn decision(ui: &mut Ui, index: usize, decision: Decision, actions: &mut Vec<Action>) {
    let numbered = |response, verb: &str| {
        widgets::named(
            response,
            egui::Role::Button,
            &format!("{verb} rule {}", index + 1),
        )
    };
    match decision {
        Decision::Pending => {
            let is_accepted = numbered(widgets::primary_button(ui, "Accept"), "Accept").clicked();
            actions.extend(is_accepted.then(|| WorkbenchAction::Accept(vec![index]).into()));
            actions.extend(
                numbered(ui.button("Discard"), "Discard")
                    .clicked()
                    .then(|| WorkbenchAction::Discard(index).into()),
            );
        }
        Decision::Accepted => widgets::badge(ui, icons::BOOKS, "Accepted", Tokens::of(ui).good),
        Decision::Discarded => {
            let is_wanted = numbered(ui.button("Reconsider"), "Reconsider").clicked();
            actions.extend(is_wanted.then(|| WorkbenchAction::Reconsider(index).into()));
            ui.weak("Discarded");
        }
    }
}
