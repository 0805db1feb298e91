//! Pictures only to look at: they pan and zoom, and change nothing.

use egui::{PointerButton, Rect, Response, Role, Sense, Ui, Vec2};

use super::{Aim, Brush, Camera, Canvas, Lens};
use crate::gui::theme::RADIUS;
use crate::gui::widgets;
use crate::schematic::{Bounds, Ink, Scene};

impl Canvas {
    /// Follows the pointer, and gives a brush over blank paper. A double click fits `everything` again.
    pub fn viewer(
        &mut self,
        ui: &mut Ui,
        size: Vec2,
        name: &str,
        everything: Bounds,
    ) -> (Response, Brush) {
        let (response, painter) = ui.allocate_painter(size, Sense::CLICK | Sense::DRAG);
        let response = widgets::named(response, Role::Canvas, name);
        if response.double_clicked() {
            self.aim = Some(Aim::Everything);
        }
        self.frame(response.rect, everything);
        self.navigate(ui, &response);
        if response.dragged_by(PointerButton::Primary) {
            self.camera.pan(response.drag_delta());
        }
        let brush = Brush::new(ui, painter, self.lens());
        brush
            .painter
            .rect_filled(response.rect, RADIUS, brush.tokens.ink(Ink::Paper));
        (response, brush)
    }
}

impl Brush {
    /// A thumbnail to look into. It leaves the plain wheel to the list that it may be in.
    pub fn zoomable(ui: &Ui, rect: Rect, name: &str, scene: &Scene) {
        let id = ui.scope_id().with(name);
        let response = widgets::named(
            ui.interact(rect, id, Sense::CLICK | Sense::DRAG),
            Role::Canvas,
            name,
        );
        // A camera is kept only for as long as the picture and its size stay the same.
        let fitted = Camera::fitting(scene.bounds, rect);
        let kept = ui
            .data(|data| data.get_temp::<[Camera; 2]>(id))
            .filter(|[fit, _]| *fit == fitted);
        let mut camera = kept
            .filter(|_| !response.double_clicked())
            .map_or(fitted, |[_, camera]| camera);
        camera.pan(response.drag_delta());
        match (response.hover_pos(), ui.input(|input| input.zoom_delta())) {
            (Some(pointer), factor) if factor != 1.0 => {
                camera.zoom(factor, pointer - rect.center())
            }
            _ => {}
        }
        ui.data_mut(|data| data.insert_temp(id, [fitted, camera]));
        if camera == fitted {
            Self::thumbnail(ui, rect, scene);
            response
                .on_hover_text("Ctrl and the wheel zoom, dragging pans, and a double click fits.");
        } else {
            Self::picture(ui, Lens { camera, rect }, scene);
        }
    }
}
