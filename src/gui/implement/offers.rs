//! The dialog that sets side by side what the selection may be replaced by.

use std::sync::Arc;

use egui::{Align, Frame, Label, Layout, RichText, Role, ScrollArea, Sense, Ui, vec2};

use super::{Steer, figure};
use crate::gui::canvas::Brush;
use crate::gui::theme::{GAP, RADIUS, Tokens};
use crate::gui::{Action, icons, widgets};
use crate::verify::RuleDirection;
use crate::workspace::Offer;

const PICTURE_HEIGHT: f32 = 170.0;
/// The height of the dialog's heading and buttons, and of the room around it.
const SURROUND: f32 = 190.0;

#[derive(Clone, Debug)]
pub struct OfferList {
    pub heading: String,
    pub offers: Arc<[Offer]>,
}

impl OfferList {
    fn columns(&self) -> usize {
        if self.offers.len() == 4 {
            2
        } else {
            self.offers.len().clamp(1, 3)
        }
    }

    pub fn width(&self) -> f32 {
        [520.0, 900.0, 1180.0][self.columns() - 1]
    }

    pub fn show(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.heading(&self.heading);
        widgets::badge(
            ui,
            icons::CHECK_CIRCLE,
            "Each is proved to do what the selection does",
            Tokens::of(ui).good,
        );
        let height = ui.ctx().content_rect().height() - SURROUND;
        ScrollArea::vertical()
            .max_height(height)
            .min_scrolled_height(height)
            .show(ui, |ui| {
                for row in self.offers.chunks(self.columns()) {
                    ui.columns(self.columns(), |columns| {
                        columns
                            .iter_mut()
                            .zip(row)
                            .for_each(|(ui, offer)| card(ui, offer, actions));
                    });
                }
            });
    }
}

fn card(
    ui: &mut Ui,
    Offer {
        step,
        about,
        picture,
        scores,
        instance,
    }: &Offer,
    actions: &mut Vec<Action>,
) {
    let frame = Frame::new()
        .fill(Tokens::of(ui).raised)
        .corner_radius(RADIUS)
        .inner_margin(GAP);
    frame.show(ui, |ui| {
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let response = widgets::primary_button(
                    ui,
                    if step.way == RuleDirection::Forward {
                        "Apply"
                    } else {
                        "Fold"
                    },
                );
                if widgets::named(response, Role::Button, &step.swap.name).clicked() {
                    actions.push(Action::Steer(Steer::Take(step.clone(), instance.clone())));
                }
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    ui.add(Label::new(RichText::new(step.title()).strong()).truncate());
                });
            });
        });
        let (rect, response) =
            ui.allocate_exact_size(vec2(ui.available_width(), PICTURE_HEIGHT), Sense::hover());
        Brush::thumbnail(ui, rect, picture);
        if !about.is_empty() {
            response.on_hover_text(about);
        }
        for (aim, score) in ["Smallest", "Fast"].into_iter().zip(scores) {
            ui.label(format!(
                "{aim}: area {}, delay {}",
                figure(score.area),
                figure(score.delay)
            ));
        }
    });
}
