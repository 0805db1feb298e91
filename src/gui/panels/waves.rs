//! The simulation strip: a field for each input, and the waveform of each port.

use egui::{
    Align2, FontId, Panel, Rect, Response, ScrollArea, Sense, Shape, Stroke, Ui, pos2, vec2,
};
use itertools::Itertools;
use num_bigint::BigUint;

use super::bars::tool;
use crate::gui::theme::Tokens;
use crate::gui::{Action, App, Command, Tab, widgets};
use crate::ir::{Direction, Port};
use crate::schematic::Ink;
use crate::simulation::{SimulationTrace, format_word, format_word_truncated};

pub const HEIGHT: f32 = 228.0;
const ROW_HEIGHT: f32 = 24.0;
/// Of a digit, in a field and on a wave.
const DIGIT_WIDTH: f32 = 7.6;
const PADDING: f32 = 14.0;

/// The widths of the column of present values and of a cycle, which grow with the widest port up to a limit.
#[derive(Clone, Copy)]
struct Widths {
    value: f32,
    cycle: f32,
}

impl Widths {
    fn of(trace: &SimulationTrace) -> Self {
        let letters = 2 + trace
            .iter_ports()
            .map(|port| port.net.width().div_ceil(4))
            .max()
            .unwrap_or(0);
        let width =
            |least: usize, most: usize| letters.clamp(least, most) as f32 * DIGIT_WIDTH + PADDING;
        Self {
            value: width(10, 18),
            cycle: width(4, 10),
        }
    }
}

/// As much of a value as fits in a width.
fn fitted(value: &BigUint, width: f32) -> String {
    format_word_truncated(value, ((width - PADDING) / DIGIT_WIDTH + 0.01) as usize)
}

pub fn show(ui: &mut Ui, app: &App, tab: &Tab, actions: &mut Vec<Action>) {
    if tab.simulation.is_none() {
        return;
    }
    Panel::bottom("waves")
        .resizable(true)
        .default_size(HEIGHT)
        .size_range(90.0..=500.0)
        .show(ui, |ui| {
            ui.horizontal(|ui| {
                [Command::Restart, Command::Step]
                    .into_iter()
                    .for_each(|command| tool(ui, command, app, actions));
                match tab.trace() {
                    Some(trace) => ui.weak(format!(
                        "Cycle {}. Click an input on the sheet, or type its value here.",
                        trace.cycles().len()
                    )),
                    None => ui.weak("Waiting for a circuit with no problems."),
                }
            });
            ui.spacing_mut().item_spacing.y = 2.0;
            let ports = tab
                .trace()
                .into_iter()
                .flat_map(|trace| trace.iter_ports().enumerate().map(move |it| (trace, it)))
                .collect_vec();
            ScrollArea::vertical().auto_shrink(false).show_rows(
                ui,
                ROW_HEIGHT,
                ports.len(),
                |ui, rows| {
                    for (trace, (index, port)) in &ports[rows] {
                        ui.push_id(index, |ui| {
                            widgets::labeled(ui, &port.net.name, |ui| {
                                row(ui, trace, *index, port, actions)
                            })
                        });
                    }
                },
            );
        });
}

fn row(ui: &mut Ui, trace: &SimulationTrace, index: usize, port: &Port, actions: &mut Vec<Action>) {
    let (name, now) = (
        &port.net.name,
        trace.get_value(&port.net.name).unwrap_or_default(),
    );
    let widths = Widths::of(trace);
    ui.allocate_ui(vec2(widths.value, ROW_HEIGHT), |ui| {
        ui.set_width(widths.value);
        let (whole, shown) = (format_word(&now), fitted(&now, widths.value));
        if port.direction == Direction::Input {
            let label = format!("Value of {name}");
            // A value is whole while it is being edited.
            let typed = widgets::committed(ui, &label, &whole, |ui, text| {
                let id = ui.scope_id().with("is active");
                let is_active = ui.data(|data| data.get_temp(id)).unwrap_or(false);
                let mut abridged = shown.clone();
                let response = widgets::text_box(
                    ui,
                    if is_active || shown == whole {
                        text
                    } else {
                        &mut abridged
                    },
                    &label,
                    "",
                );
                let is_active = response.has_focus();
                ui.data_mut(|data| data.insert_temp(id, is_active));
                with_whole_value(response, &shown, &whole)
            });
            actions.extend(typed.map(|text| Action::SetInput(name.clone(), text)));
        } else {
            ui.add_space(6.0);
            with_whole_value(ui.label(&shown), &shown, &whole);
        }
    });
    let (rect, response) =
        ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::hover());
    // The latest cycles that fit, ending in the present one.
    let first =
        (trace.cycles().len() + 1).saturating_sub((rect.width() / widths.cycle).max(1.0) as usize);
    let values = trace.cycles()[first..]
        .iter()
        .map(|cycle| &cycle[index])
        .chain([&now])
        .collect_vec();
    wave(ui, rect, widths.cycle, &values, port.net.width() != 1);
    if let Some(value) = response
        .hover_pos()
        .and_then(|at| values.get(((at.x - rect.left()) / widths.cycle) as usize))
    {
        response.on_hover_text_at_pointer(format_word(value));
    }
}

fn with_whole_value(response: Response, shown: &str, whole: &str) -> Response {
    if shown == whole {
        response
    } else {
        response.on_hover_text(whole)
    }
}

fn wave(ui: &Ui, rect: Rect, cycle_width: f32, values: &[&BigUint], is_bus: bool) {
    let (tokens, painter) = (Tokens::of(ui), ui.painter_at(rect.expand(1.0)));
    let (x, top, bottom) = (
        |cycle: usize| rect.left() + cycle as f32 * cycle_width,
        rect.top() + 4.0,
        rect.bottom() - 4.0,
    );
    painter.rect_filled(rect.expand(1.0), 0, tokens.ink(Ink::Paper));
    (1..=values.len()).for_each(|cycle| {
        _ = painter.vline(x(cycle), rect.y_range(), Stroke::new(1.0, tokens.grid))
    });
    let (mut start, mut level) = (0, Vec::new());
    for (length, value) in values.iter().dedup_with_count() {
        let (left, right, middle) = (x(start), x(start + length), rect.center().y);
        if is_bus {
            let corners = [
                (left, middle),
                (left + 3.0, top),
                (right - 3.0, top),
                (right, middle),
                (right - 3.0, bottom),
                (left + 3.0, bottom),
            ];
            painter.add(Shape::closed_line(
                corners.map(Into::into).into(),
                Stroke::new(1.2, tokens.ink(Ink::Bus)),
            ));
            painter.text(
                pos2(left + 6.0, middle),
                Align2::LEFT_CENTER,
                fitted(value, right - left),
                FontId::proportional(11.5),
                tokens.ink(Ink::Text),
            );
        } else {
            if value.bit(0) {
                painter.rect_filled(
                    Rect::from_x_y_ranges(left..=right, top..=bottom),
                    0,
                    tokens.high.gamma_multiply(0.2),
                );
            }
            level.extend([left, right].map(|x| pos2(x, if value.bit(0) { top } else { bottom })));
        }
        start += length;
    }
    painter.add(Shape::line(level, Stroke::new(1.5, tokens.high)));
}
