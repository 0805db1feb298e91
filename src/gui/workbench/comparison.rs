//! Both circuits side by side. Matched parts share a color, and what no rule explains is circled in dashes.

use egui::{Color32, Label, Pos2, Rect, Response, RichText, Shape, Stroke, StrokeKind, Ui, vec2};
use itertools::Itertools;

use super::study::{Relation, Side, Study};
use crate::base::format_count;
use crate::gui::canvas::Brush;
use crate::gui::theme::{GAP, RADIUS, Tokens};
use crate::learning::DifferingRegion;
use crate::schematic::{Figure, PartId};

const TITLES: [&str; 2] = ["Before", "After"];
/// Below this many screen points to a grid step, a part is too small for a wash behind it.
const MIN_WASH_SCALE: f32 = 3.0;
const DASH: f32 = 6.0;
const MAX_PARTS_NAMED: usize = 3;
const DASHES: &str = "Dashes circle what no known rule explains.";
const MOVES: &str = "Drag to pan, scroll to zoom, double-click to fit.";

pub fn show(ui: &mut Ui, study: &mut Study, sources: &[String; 2], height: f32) {
    let size = vec2(
        (ui.available_width() - GAP) / 2.0,
        height - 2.0 * ui.spacing().interact_size.y,
    );
    let pane = |ui: &mut Ui, index: usize, side: &mut Side| {
        ui.set_width(size.x);
        ui.add(Label::new(format!("{}: {}", TITLES[index], sources[index])).truncate());
        side.canvas.viewer(
            ui,
            size,
            &format!("{} circuit", TITLES[index]),
            side.picture.scene.bounds,
        )
    };
    let panes = ui.horizontal_top(|ui| {
        [0, 1].map(|index| {
            ui.vertical(|ui| pane(ui, index, &mut study.sides[index]))
                .inner
        })
    });
    let mut panes = panes.inner;
    let hovered = panes
        .iter()
        .zip(&study.sides)
        .find_map(|((response, brush), side)| pointed_at(response, brush, side));
    let lit = hovered.or(study.focus.map(Relation::Differs));
    panes
        .iter_mut()
        .zip(&study.sides)
        .for_each(|((_, brush), side)| paint(brush, side, &study.differences, lit));
    if let Some(relation) = hovered {
        link(
            ui,
            [0, 1].map(|index| anchor(&panes[index].1, &study.sides[index], relation)),
        );
    }
    ui.add(
        Label::new(hovered.map_or_else(
            || RichText::new(legend(study)).weak(),
            |it| caption(study, it).into(),
        ))
        .truncate(),
    );
}

fn pointed_at(response: &Response, brush: &Brush, side: &Side) -> Option<Relation> {
    let at = brush.lens.sheet(response.hover_pos()?);
    let figure = side
        .picture
        .scene
        .figures
        .iter()
        .find(|figure| figure.placed.bounds().contains(at))?;
    side.relations.get(&figure.part).copied()
}

fn color(relation: Relation, differences: &[DifferingRegion], tokens: &Tokens) -> Color32 {
    match relation {
        Relation::Matched(number) => tokens.pairs[number % tokens.pairs.len()],
        Relation::Differs(number) if differences[number].rule_indices.is_empty() => tokens.good,
        Relation::Differs(_) => tokens.warning,
    }
}

fn paint(brush: &mut Brush, side: &Side, differences: &[DifferingRegion], lit: Option<Relation>) {
    let (tokens, scene) = (brush.tokens, &side.picture.scene);
    let relation = |figure: &Figure| side.relations.get(&figure.part).copied();
    let color = |relation| color(relation, differences, &tokens);
    brush.scene(scene, |_| None, |figure| relation(figure).map(color));
    for (figure, relation) in scene
        .figures
        .iter()
        .filter_map(|figure| Some((figure, relation(figure)?)))
    {
        if Some(relation) == lit {
            let rect = brush.lens.screen_rect(figure.placed.bounds()).expand(3.0);
            let fill = color(relation).gamma_multiply(0.25);
            brush.painter.rect(
                rect,
                RADIUS,
                fill,
                Stroke::new(2.0, color(relation)),
                StrokeKind::Outside,
            );
        } else if matches!(relation, Relation::Matched(_))
            && brush.lens.camera.scale >= MIN_WASH_SCALE
        {
            brush.wash(figure.placed.bounds(), color(relation));
        }
    }
    for (number, region) in side
        .regions
        .iter()
        .enumerate()
        .filter(|(_, region)| !region.is_nothing())
    {
        // Zoomed in, most of the outline is out of sight, and would be thousands of dashes.
        let rect = brush
            .lens
            .screen_rect(region.grown(0.6))
            .expand(4.0)
            .intersect(brush.lens.rect.expand(4.0 * GAP));
        let stroke = Stroke::new(1.5, color(Relation::Differs(number)));
        match differences[number].rule_indices.is_empty() {
            _ if !rect.is_positive() => {}
            true => {
                _ = brush
                    .painter
                    .rect_stroke(rect, GAP, stroke, StrokeKind::Middle)
            }
            false => brush.painter.extend(Shape::dashed_line(
                &loop_around(rect),
                stroke,
                DASH,
                0.7 * DASH,
            )),
        }
    }
}

/// A closed line with round corners.
fn loop_around(rect: Rect) -> Vec<Pos2> {
    let radius = (1.5 * GAP).min(rect.size().min_elem() / 2.0);
    let inner = rect.shrink(radius);
    let corners = [
        inner.right_bottom(),
        inner.left_bottom(),
        inner.left_top(),
        inner.right_top(),
    ];
    let arc = |(quarter, center): (usize, Pos2)| {
        let angle = move |step: usize| (4 * quarter + step) as f32 * std::f32::consts::FRAC_PI_8;
        (0..=4).map(move |step| center + radius * egui::Vec2::angled(angle(step)))
    };
    let mut points = corners.into_iter().enumerate().flat_map(arc).collect_vec();
    points.push(points[0]);
    points
}

fn parts(side: &Side, relation: Relation) -> Vec<PartId> {
    side.relations
        .iter()
        .filter(|(_, other)| **other == relation)
        .map(|(part, _)| *part)
        .sorted()
        .collect()
}

/// Where a line to these parts ends: at the edge of the pane, if they are out of view.
fn anchor(brush: &Brush, side: &Side, relation: Relation) -> Option<Pos2> {
    let bounds = side.picture.scene.bounds_of(parts(side, relation));
    (!bounds.is_nothing()).then(|| {
        brush
            .lens
            .rect
            .clamp(brush.lens.screen_rect(bounds).center_top())
    })
}

fn link(ui: &Ui, ends: [Option<Pos2>; 2]) {
    let [Some(from), Some(to)] = ends else { return };
    let (lift, stroke) = (
        vec2(0.0, -4.0 * GAP),
        Stroke::new(1.5, Tokens::of(ui).accent),
    );
    let points = [from, from + lift, to + lift, to];
    ui.painter()
        .add(egui::epaint::CubicBezierShape::from_points_stroke(
            points,
            false,
            Color32::TRANSPARENT,
            stroke,
        ));
}

fn legend(study: &Study) -> String {
    match &study.sides {
        sides if sides.iter().any(|side| side.picture.is_closed) => {
            "A circuit this large is drawn as one block.".into()
        }
        _ if study.failure.is_some() => MOVES.into(),
        _ if study.matched == 0 => format!("{DASHES} {MOVES}"),
        _ => format!(
            "{}, each in one color. {DASHES} {MOVES}",
            format_count(study.matched, "matched pair")
        ),
    }
}

fn caption(study: &Study, relation: Relation) -> String {
    let [before, after] =
        study
            .sides
            .each_ref()
            .map(|side| match parts(side, relation).as_slice() {
                [] => "wiring".into(),
                parts if parts.len() > MAX_PARTS_NAMED => format_count(parts.len(), "block"),
                parts => parts
                    .iter()
                    .map(|part| side.picture.sheet[*part].title())
                    .join(", "),
            });
    match relation {
        Relation::Matched(_) => format!("{before} matches {after}"),
        Relation::Differs(number) => format!("Difference {}: {before} against {after}", number + 1),
    }
}
