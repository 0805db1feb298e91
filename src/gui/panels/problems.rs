//! The list of what is wrong with the sheet in front. A click goes there.

use egui::{Button, Panel, RichText, Role, ScrollArea, Ui, vec2};

use crate::gui::theme::Tokens;
use crate::gui::{Action, Tab, icons, widgets};
use crate::schematic::{Selection, Severity};

pub fn show(ui: &mut Ui, tab: &Tab, actions: &mut Vec<Action>) {
    let (count, tokens) = (tab.problems().count(), Tokens::of(ui));
    if count == 0 {
        return;
    }
    Panel::bottom("problems")
        .resizable(true)
        .default_size(120.0)
        .size_range(70.0..=360.0)
        .show(ui, |ui| {
            widgets::section(ui, "Problems");
            ui.spacing_mut().item_spacing.y = 0.0;
            ScrollArea::both().auto_shrink(false).show_rows(
                ui,
                ui.spacing().interact_size.y,
                count,
                |ui, rows| {
                    for problem in tab.problems().skip(rows.start).take(rows.len()) {
                        let icon = match problem.severity {
                            Severity::Error => RichText::new(icons::X_CIRCLE).color(tokens.error),
                            Severity::Unfinished => {
                                RichText::new(icons::WARNING).color(tokens.warning)
                            }
                        };
                        let texts = (
                            icon,
                            format!("{}.", problem.message),
                            RichText::new(&problem.remedy).weak(),
                            egui::Atom::grow(),
                        );
                        let button =
                            Button::selectable(false, texts).wrap_mode(egui::TextWrapMode::Extend);
                        let response = ui
                            .add(button.min_size(vec2(ui.available_width(), 0.0)))
                            .on_hover_text(&problem.remedy);
                        if widgets::named(response, Role::Button, &problem.message).clicked() {
                            actions
                                .push(Action::Reveal(Selection::of(problem.parts.iter().copied())));
                        }
                    }
                },
            );
        });
}
