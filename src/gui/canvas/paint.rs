//! Paints a scene's marks. Text is laid out at its size on the screen, so it is crisp at every zoom.

use std::f32::consts::FRAC_PI_2;

use egui::emath::GuiRounding;
use egui::epaint::TextShape;
use egui::{Color32, FontId, Mesh, Painter, Pos2, Rect, Shape, Stroke, Ui, Vec2, vec2};

use super::{Camera, Lens};
use crate::elaboration::Point;
use crate::gui::theme::Tokens;
use crate::schematic::{
    Bounds, Figure, Ink, LABEL_SIZE, LINE_WEIGHT, Mark, NetFigure, Scene, Spot, Symbol, Text, spot,
};

/// Below this many screen points to a grid step, symbols are plain boxes.
const MIN_SYMBOL_SCALE: f32 = 1.6;
/// With more symbols in view they are plain boxes too.
const MAX_SYMBOLS: usize = 1200;
const MIN_TEXT_SIZE: f32 = 4.5;
const MIN_GRID_SPACING: f32 = 12.0;

pub struct Brush {
    pub painter: Painter,
    pub lens: Lens,
    pub tokens: Tokens,
    /// Upright rectangles, which are most of a sheet, are gathered into one mesh.
    mesh: Mesh,
    pixels_per_point: f32,
}

impl Brush {
    pub fn new(ui: &Ui, painter: Painter, lens: Lens) -> Self {
        Self {
            pixels_per_point: painter.pixels_per_point(),
            painter,
            lens,
            tokens: Tokens::of(ui),
            mesh: Mesh::default(),
        }
    }

    /// Paints a whole scene to fit a rectangle.
    pub fn thumbnail(ui: &Ui, rect: Rect, scene: &Scene) {
        Self::picture(
            ui,
            Lens {
                camera: Camera::fitting(scene.bounds, rect),
                rect,
            },
            scene,
        );
    }

    pub(super) fn picture(ui: &Ui, lens: Lens, scene: &Scene) {
        let (rect, mut brush) = (lens.rect, Self::new(ui, ui.painter_at(lens.rect), lens));
        brush.painter.rect_filled(
            rect,
            crate::gui::theme::RADIUS,
            brush.tokens.ink(Ink::Paper),
        );
        brush.scene(scene, |_| None, |_| None);
    }

    /// Paints one symbol to fit a small rectangle.
    pub fn icon(ui: &Ui, rect: Rect, symbol: &Symbol) {
        let bounds: Bounds = symbol.marks.iter().map(Mark::bounds).collect();
        let scale =
            (rect.size() / vec2(bounds.size().x, bounds.size().y).max(Vec2::ONE)).min_elem();
        let camera = Camera {
            center: bounds.center(),
            scale,
        };
        let brush = Self::new(ui, ui.painter().clone(), Lens { camera, rect });
        symbol.marks.iter().for_each(|mark| brush.mark(mark, None));
    }

    pub fn flush(&mut self) {
        self.painter.add(std::mem::take(&mut self.mesh));
    }

    pub fn paper(&mut self) {
        self.painter
            .rect_filled(self.lens.rect, 0, self.tokens.ink(Ink::Paper));
        let (visible, scale) = (self.lens.visible(), self.lens.camera.scale);
        let step = (MIN_GRID_SPACING / scale).log2().ceil().max(0.0).exp2();
        let lines = |from: f32, to: f32| {
            ((from / step).ceil() as i64..=(to / step) as i64).map(|line| line as f32 * step)
        };
        for y in lines(visible.min.y, visible.max.y) {
            for x in lines(visible.min.x, visible.max.x) {
                let corner = self.snapped(spot(x, y)) - Vec2::splat(0.5);
                self.mesh
                    .add_colored_rect(Rect::from_min_size(corner, Vec2::ONE), self.tokens.grid);
            }
        }
        self.flush();
    }

    /// Nets and outlines may be given another color than their own.
    pub fn scene(
        &mut self,
        scene: &Scene,
        net_color: impl Fn(&NetFigure) -> Option<Color32>,
        outline: impl Fn(&Figure) -> Option<Color32>,
    ) {
        let visible = self.lens.visible();
        let figures: Vec<&Figure> = scene
            .figures
            .iter()
            .filter(|figure| figure.bounds.intersects(visible))
            .collect();
        let is_detailed =
            self.lens.camera.scale >= MIN_SYMBOL_SCALE && figures.len() <= MAX_SYMBOLS;
        let fade = if is_detailed { 1.0 } else { 0.35 };
        for net in scene
            .nets
            .iter()
            .filter(|net| net.bounds.intersects(visible))
        {
            let color =
                net_color(net).unwrap_or_else(|| self.tokens.ink(net.ink()).gamma_multiply(fade));
            net.segments
                .iter()
                .for_each(|segment| self.segment(*segment, net.weight(), color));
            for dot in net
                .dots
                .iter()
                .filter(|dot| is_detailed && visible.contains((**dot).into()))
            {
                self.painter.circle_filled(
                    self.snapped(*dot),
                    (net.dot_radius() * self.lens.camera.scale).max(1.5),
                    color,
                );
            }
        }
        for figure in figures.iter().filter(|_| !is_detailed) {
            let rect = self.lens.screen_rect(figure.placed.bounds());
            let rect = Rect::from_center_size(rect.center(), (rect.size() * 0.8).max(Vec2::ONE));
            self.mesh.add_colored_rect(
                rect,
                outline(figure).unwrap_or(self.tokens.ink(Ink::Outline)),
            );
        }
        self.flush();
        for figure in figures.iter().filter(|_| is_detailed) {
            let outline = outline(figure);
            figure
                .marks
                .iter()
                .for_each(|mark| self.mark(mark, outline));
        }
    }

    fn snapped(&self, at: impl Into<Spot>) -> Pos2 {
        self.lens
            .screen(at)
            .round_to_pixel_center(self.pixels_per_point)
    }

    /// A whole number of pixels, and at least one.
    fn thickness(&self, weight: f32) -> f32 {
        (weight * self.lens.camera.scale * self.pixels_per_point)
            .round()
            .max(1.0)
            / self.pixels_per_point
    }

    /// A level or upright piece of wire. It shows after the next [`Self::flush`].
    pub fn segment(&mut self, ends: [Point; 2], weight: f32, color: Color32) {
        let rect = Rect::from_two_pos(self.snapped(ends[0]), self.snapped(ends[1]))
            .expand(self.thickness(weight) / 2.0);
        if rect.intersects(self.lens.rect) {
            self.mesh.add_colored_rect(rect, color);
        }
    }

    pub fn mark(&self, mark: &Mark, outline: Option<Color32>) {
        let stroke = |ink: Ink, weight: f32| {
            let color = outline
                .filter(|_| ink == Ink::Outline)
                .unwrap_or(self.tokens.ink(ink));
            Stroke::new((weight * self.lens.camera.scale).max(1.0), color)
        };
        // Straight shapes sit on pixels, as wires do. Snapping a curve would dent it.
        let place = |points: &[Spot]| -> Vec<Pos2> {
            points
                .iter()
                .map(|at| {
                    if points.len() > 5 {
                        self.lens.screen(*at)
                    } else {
                        self.snapped(*at)
                    }
                })
                .collect()
        };
        self.painter.add(match mark {
            Mark::Line {
                points,
                ink,
                weight,
            } => Shape::line(place(points), stroke(*ink, *weight)),
            Mark::Area { points, fill } => Shape::convex_polygon(
                place(points),
                self.tokens.ink(*fill),
                stroke(Ink::Outline, LINE_WEIGHT),
            ),
            Mark::Circle {
                center,
                radius,
                fill,
                outline,
            } => Shape::Circle(egui::epaint::CircleShape {
                center: self.snapped(*center),
                radius: radius * self.lens.camera.scale,
                fill: self.tokens.ink(*fill),
                stroke: stroke(*outline, LINE_WEIGHT),
            }),
            Mark::Text(text) => return self.text(text),
        });
    }

    /// Few distinct sizes keep the font atlas small while zooming.
    fn font(&self, size: f32) -> Option<FontId> {
        let size = size * self.lens.camera.scale;
        (size >= MIN_TEXT_SIZE).then(|| {
            FontId::proportional(if size < 14.0 {
                (size * 2.0).round() / 2.0
            } else {
                size.floor()
            })
        })
    }

    fn text(&self, text: &Text) {
        let Some(font) = self.font(text.size) else {
            return self.unreadable(text);
        };
        let color = self.tokens.ink(text.ink);
        let galley = self.painter.layout_no_wrap(text.text.clone(), font, color);
        let (along, across) = (
            galley.size().x * f32::from(text.anchor as u8) / 2.0,
            galley.size().y / 2.0,
        );
        let (offset, angle) = if text.upward {
            (vec2(-across, along), -FRAC_PI_2)
        } else {
            (vec2(-along, -across), 0.0)
        };
        self.painter.add(
            TextShape::new(self.lens.screen(text.at) + offset, galley, color).with_angle(angle),
        );
    }

    /// A label that is too small to read shows as a bar, or its pin would look unconnected.
    fn unreadable(&self, text: &Text) {
        if text.ink == Ink::Label {
            let rect = self.lens.screen_rect(text.bounds());
            let bar = Rect::from_center_size(rect.center(), (rect.size() * 0.7).max(Vec2::ONE));
            self.painter
                .rect_filled(bar, 0, self.tokens.ink(Ink::Label));
        }
    }

    /// A value on a small plate.
    pub fn chip(&self, plate: Bounds, text: String, fill: Color32) {
        let Some(font) = self.font(LABEL_SIZE) else {
            return;
        };
        let galley = self
            .painter
            .layout_no_wrap(text, font, self.tokens.on_accent);
        let rect = self.lens.screen_rect(plate);
        self.painter.rect_filled(rect, 3, fill);
        self.painter
            .galley(rect.center() - galley.size() / 2.0, galley, fill);
    }

    pub fn ring(&self, at: Point, radius: f32, color: Color32) {
        self.painter.circle(
            self.snapped(at),
            radius * self.lens.camera.scale,
            self.tokens.ink(Ink::Paper),
            Stroke::new(1.3, color),
        );
    }

    pub fn wash(&self, bounds: Bounds, color: Color32) {
        let rect = self.lens.screen_rect(bounds).expand(2.0);
        if rect.intersects(self.lens.rect) {
            self.painter.rect(
                rect,
                3,
                color.gamma_multiply(0.12),
                Stroke::new(1.0, color.gamma_multiply(0.6)),
                egui::StrokeKind::Inside,
            );
        }
    }
}
