//! The map between a sheet and the screen.

use egui::{Pos2, Rect, Vec2, vec2};

use crate::schematic::{Bounds, Spot, spot};

/// Screen points in one grid step at 100 %.
pub const NATURAL_SCALE: f32 = 10.0;
const MIN_SCALE: f32 = 0.02;
const MAX_SCALE: f32 = 60.0;
/// Fitting a small sheet does not blow it up further.
const MAX_FIT_SCALE: f32 = 15.0;
/// Wider at the sides, where ports show their values.
const FIT_MARGIN: Vec2 = vec2(44.0, 22.0);
/// A small picture cannot spare that much.
const MAX_MARGIN_SHARE: f32 = 0.07;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub center: Spot,
    pub scale: f32,
}

/// A camera that looks through one rectangle of the screen.
#[derive(Clone, Copy)]
pub struct Lens {
    pub camera: Camera,
    pub rect: Rect,
}

impl Camera {
    pub fn fitting(bounds: Bounds, rect: Rect) -> Self {
        if bounds.is_nothing() {
            return Self {
                center: Spot::default(),
                scale: NATURAL_SCALE,
            };
        }
        let room = (rect.size() - 2.0 * FIT_MARGIN.min(MAX_MARGIN_SHARE * rect.size()))
            / vec2(bounds.size().x, bounds.size().y).max(Vec2::ONE);
        Self {
            center: bounds.center(),
            scale: room.min_elem().clamp(MIN_SCALE, MAX_FIT_SCALE),
        }
    }

    pub fn pan(&mut self, on_screen: Vec2) {
        self.center = spot(
            self.center.x - on_screen.x / self.scale,
            self.center.y - on_screen.y / self.scale,
        );
    }

    /// What lies `from_center` on the screen stays there.
    pub fn zoom(&mut self, factor: f32, from_center: Vec2) {
        self.pan(-from_center);
        self.scale = (self.scale * factor).clamp(MIN_SCALE, MAX_SCALE);
        self.pan(from_center);
    }
}

impl Lens {
    pub fn screen(&self, in_sheet: impl Into<Spot>) -> Pos2 {
        let (Spot { x, y }, Camera { center, scale }) = (in_sheet.into(), self.camera);
        self.rect.center() + vec2(x - center.x, y - center.y) * scale
    }

    pub fn sheet(&self, on_screen: Pos2) -> Spot {
        let offset = (on_screen - self.rect.center()) / self.camera.scale;
        spot(
            self.camera.center.x + offset.x,
            self.camera.center.y + offset.y,
        )
    }

    pub fn screen_rect(&self, bounds: Bounds) -> Rect {
        Rect::from_min_max(self.screen(bounds.min), self.screen(bounds.max))
    }

    pub fn visible(&self) -> Bounds {
        Bounds {
            min: self.sheet(self.rect.min),
            max: self.sheet(self.rect.max),
        }
    }
}
