//! Draws a plan from left to right, with the steps that a level has trimmed in outline.

use egui::epaint::CubicBezierShape;
use egui::text::{LayoutJob, TextWrapping};
use egui::{Align2, Color32, FontId, Rect, Role, Sense, Stroke, StrokeKind, Ui, Vec2, vec2};
use itertools::Itertools;

use crate::ebl::Plan;
use crate::gui::theme::{GAP, RADIUS, Tokens};
use crate::gui::widgets;
use crate::schematic::Ink;

const STEP: Vec2 = vec2(138.0, 38.0);
const PITCH: Vec2 = vec2(176.0, 48.0);

#[derive(Clone, Debug)]
pub struct Graph {
    /// For each step: its rule, what it works on, its column and row, and the last level that has it.
    steps: Vec<(String, String, Vec2, usize)>,
    edges: Vec<(usize, usize)>,
}

impl Graph {
    pub fn new(plan: &Plan) -> Self {
        let (edges, count) = (plan.list_dependencies(), plan.steps.len());
        let (mut columns, mut parents) = (vec![0; count], vec![None; count]);
        for &(from, to) in &edges {
            if columns[from] >= columns[to] {
                (columns[to], parents[to]) = (columns[from] + 1, Some(from));
            }
        }
        // Depth first, so that each step shares a row with its first child, and subtrees do not overlap.
        let children = |parent| parents.iter().positions(move |it| *it == parent).rev();
        let (mut rows, mut row, mut waiting) = (vec![0; count], 0, children(None).collect_vec());
        while let Some(step) = waiting.pop() {
            rows[step] = row;
            row += usize::from(children(Some(step)).next().is_none());
            waiting.extend(children(Some(step)));
        }
        let steps = plan
            .steps
            .iter()
            .zip(plan.compute_heights())
            .enumerate()
            .map(|(index, (step, height))| {
                let goals = step
                    .iter_literals()
                    .filter_map(|(_, literal)| literal.get_head())
                    .unique()
                    .join(", ");
                let detail = if goals == step.name {
                    "by its definition".into()
                } else {
                    goals
                };
                (
                    step.name.to_string(),
                    detail,
                    vec2(columns[index] as f32, rows[index] as f32),
                    height,
                )
            });
        Self {
            steps: steps.collect(),
            edges,
        }
    }

    pub fn top_level(&self) -> usize {
        self.steps.iter().map(|step| step.3).max().unwrap_or(0)
    }

    pub fn size(&self) -> Vec2 {
        self.steps
            .iter()
            .fold(Vec2::ZERO, |far, step| far.max(step.2))
            * PITCH
            + STEP
            + Vec2::splat(2.0 * GAP)
    }

    pub fn show(&self, ui: &mut Ui, level: usize) {
        let (tokens, (area, _)) = (
            Tokens::of(ui),
            ui.allocate_exact_size(self.size(), Sense::hover()),
        );
        let rect = |step: usize| {
            Rect::from_min_size(
                area.min + Vec2::splat(GAP) + self.steps[step].2 * PITCH,
                STEP,
            )
        };
        for &(from, to) in &self.edges {
            let (start, end, bend) = (
                rect(from).right_center(),
                rect(to).left_center(),
                vec2(3.0 * GAP, 0.0),
            );
            let stroke = Stroke::new(
                1.5,
                if self.steps[to].3 >= level {
                    tokens.accent
                } else {
                    tokens.border
                },
            );
            let points = [start, start + bend, end - bend, end];
            ui.painter().add(CubicBezierShape::from_points_stroke(
                points,
                false,
                Color32::TRANSPARENT,
                stroke,
            ));
            ui.painter().line(
                vec![end - vec2(5.0, 4.0), end, end - vec2(5.0, -4.0)],
                stroke,
            );
        }
        for (index, (rule, detail, _, height)) in self.steps.iter().enumerate() {
            let (rect, is_kept) = (rect(index), *height >= level);
            let (fill, outline, ink) = match is_kept {
                true => (tokens.accent_wash, tokens.accent, Ink::Text),
                false => (Color32::TRANSPARENT, tokens.border, Ink::Faint),
            };
            ui.painter().rect(
                rect,
                RADIUS,
                fill,
                Stroke::new(1.0, outline),
                StrokeKind::Inside,
            );
            let (painter, middle) = (
                ui.painter_at(rect.shrink(3.0)),
                rect.left_center() + vec2(GAP, 1.0),
            );
            for (text, anchor, size, ink) in [
                (rule, Align2::LEFT_BOTTOM, 13.0, ink),
                (detail, Align2::LEFT_TOP, 10.5, Ink::Faint),
            ] {
                let mut job = LayoutJob::simple_singleline(
                    text.clone(),
                    FontId::proportional(size),
                    tokens.ink(ink),
                );
                job.wrap = TextWrapping::truncate_at_width(STEP.x - 1.5 * GAP);
                let galley = painter.layout_job(job);
                painter.galley(
                    anchor.anchor_size(middle, galley.size()).min,
                    galley,
                    tokens.ink(ink),
                );
            }
            let response = ui.interact(rect, ui.scope_id().with(index), Sense::hover());
            let name = format!("{} {rule}", if is_kept { "Step" } else { "Trimmed step" });
            widgets::named(response, Role::Label, &name).on_hover_text(format!("{rule}: {detail}"));
        }
    }
}
