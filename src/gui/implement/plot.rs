//! The area and delay of a design's results, as points to click.

use std::sync::Arc;

use egui::{CursorIcon, Role, Ui, vec2};
use egui_plot::{Plot, PlotPoint, Points};

use super::{Run, figure};
use crate::gui::theme::Tokens;
use crate::gui::widgets;

const HEIGHT: f32 = 160.0;
/// How near the pointer must be to a point, in screen points.
const REACH: f32 = 16.0;

/// Returns the result that was clicked.
pub fn show<'a>(
    ui: &mut Ui,
    runs: &[&'a Arc<Run>],
    is_shown: impl Fn(&Arc<Run>) -> bool,
) -> Option<&'a Arc<Run>> {
    let tokens = Tokens::of(ui);
    let plot = Plot::new("tradeoffs")
        .height(HEIGHT)
        .x_axis_label("delay")
        .y_axis_label("area");
    let plot = plot
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_drag(false)
        .allow_boxed_zoom(false);
    let plot = plot
        .allow_axis_zoom_drag(false)
        .show_x(false)
        .show_y(false)
        .show_crosshair(false);
    let plot = plot
        .set_margin_fraction(vec2(0.12, 0.15))
        .grid_color(tokens.grid)
        .grid_spacing(14.0..=60.0);
    let shown = plot.show(ui, |plot| {
        for run in runs {
            let (radius, color) = if is_shown(run) {
                (6.0, tokens.warning)
            } else {
                (4.0, tokens.accent)
            };
            plot.points(
                Points::new("", vec![run.cost()])
                    .radius(radius)
                    .color(color)
                    .allow_hover(false),
            );
        }
    });
    let response = widgets::named(shown.response, Role::Canvas, "Area against delay");
    let pointer = response.hover_pos()?;
    let distance = |run: &Run| {
        shown
            .transform
            .position_from_point(&PlotPoint::from(run.cost()))
            .distance(pointer)
    };
    let run = *runs
        .iter()
        .min_by(|a, b| distance(a).total_cmp(&distance(b)))
        .filter(|run| distance(run) <= REACH)?;
    let [delay, area] = run.cost().map(figure);
    let response = response.on_hover_cursor(CursorIcon::PointingHand);
    response
        .on_hover_text_at_pointer(format!("{}: area {area}, delay {delay}", run.aim()))
        .clicked()
        .then_some(run)
}
