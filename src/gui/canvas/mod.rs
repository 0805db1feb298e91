//! The endless sheet: what the pointer does on it, and how it is painted.

mod camera;
mod gesture;
mod overlay;
mod paint;
mod viewer;

pub use camera::{Camera, Lens, NATURAL_SCALE};
use egui::{
    Event, Key, MouseWheelUnit, PointerButton, Rect, Response, Role, Sense, Ui, Vec2, vec2,
};
pub use gesture::Gesture;
pub use paint::Brush;

use super::dialogs::{Dialog, Picker, PickerKind};
use super::tab::View;
use super::{Action, App, Command, Tab, widgets};
use crate::elaboration::Point;
use crate::schematic::{Bounds, Edit, Hit, Selection, Spot};

/// On a larger sheet a drag shows outlines, and the wires catch up when it ends.
const MAX_PREVIEWED_PARTS: usize = 300;
const ZOOM_PER_NOTCH: f32 = 1.2;
const POINTS_PER_NOTCH: f32 = 40.0;

pub struct Canvas {
    pub camera: Camera,
    /// Where to look, as soon as the canvas knows its size.
    pub aim: Option<Aim>,
    pub gesture: Gesture,
    rect: Rect,
    pointer: Option<Spot>,
    /// The camera that showed everything. While it is unchanged, resizing keeps everything in view.
    fitted: Option<(Camera, Bounds)>,
    /// The sheet as it would be if the present drag ended here.
    preview: Option<(Edit, View)>,
}

#[derive(Clone, Copy)]
pub enum Aim {
    Everything,
    At(Bounds),
    /// Exactly as before a block was entered.
    Back(Camera),
}

impl Default for Canvas {
    fn default() -> Self {
        let (camera, aim) = (
            Camera::fitting(Bounds::NOTHING, Rect::ZERO),
            Some(Aim::Everything),
        );
        Self {
            camera,
            aim,
            gesture: Gesture::Idle,
            rect: Rect::ZERO,
            pointer: None,
            fitted: None,
            preview: None,
        }
    }
}

impl Canvas {
    pub fn lens(&self) -> Lens {
        Lens {
            camera: self.camera,
            rect: self.rect,
        }
    }

    /// Where the pointer is, or else the middle of the view.
    pub fn focus(&self) -> Spot {
        self.pointer.unwrap_or(self.camera.center)
    }

    pub fn zoom_by(&mut self, factor: f32) {
        self.camera.zoom(factor, Vec2::ZERO);
    }

    /// Fits a sheet that is all in view, if a panel of this height is about to open over its lower part.
    pub fn make_room_below(&mut self, height: f32, everything: Bounds) {
        let shown = self.lens().screen_rect(everything);
        if self.rect.contains_rect(shown) && shown.bottom() > self.rect.bottom() - height {
            self.aim = Some(Aim::Everything);
        }
    }

    /// For when the sheet has changed under a gesture.
    pub fn forget_gesture(&mut self) {
        (self.preview, self.fitted) = (None, self.fitted.filter(|_| self.aim.is_some()));
        if !matches!(self.gesture, Gesture::Placing { .. }) {
            self.gesture = Gesture::Idle;
        }
    }

    fn frame(&mut self, rect: Rect, everything: Bounds) {
        let before = std::mem::replace(&mut self.rect, rect);
        let still_fitted = self
            .fitted
            .filter(|(camera, _)| *camera == self.camera)
            .map(|(_, bounds)| bounds);
        let fit = match self.aim.take() {
            Some(Aim::Everything) => Some(everything),
            Some(Aim::At(bounds)) if !bounds.is_nothing() => {
                let scale = Camera::fitting(bounds, rect)
                    .scale
                    .min(self.camera.scale.max(NATURAL_SCALE));
                self.camera = Camera {
                    center: bounds.center(),
                    scale,
                };
                return;
            }
            Some(Aim::Back(camera)) => {
                self.camera = camera;
                return;
            }
            _ => still_fitted.or_else(|| self.is_cut_off(everything, before).then_some(everything)),
        };
        match fit {
            Some(bounds) => self.camera = Camera::fitting(bounds, rect),
            // A panel that opens must not move the sheet under the pointer.
            None => self.camera.pan(before.center() - rect.center()),
        }
        self.fitted = fit.map(|bounds| (self.camera, bounds));
    }

    /// Whether the left panel has grown over a sheet that was all in view.
    fn is_cut_off(&self, everything: Bounds, before: Rect) -> bool {
        let shown = Lens {
            camera: self.camera,
            rect: before,
        }
        .screen_rect(everything);
        !everything.is_nothing() && before.contains_rect(shown) && shown.left() < self.rect.left()
    }

    /// Scrolls just far enough to show what a panel has opened over, such as the part that was just placed.
    fn uncover(&mut self, bounds: Bounds, bottom_before: f32) {
        let bottom = self.lens().screen(bounds.max).y;
        if !bounds.is_nothing() && (self.rect.bottom()..=bottom_before).contains(&bottom) {
            self.camera
                .pan(vec2(0.0, self.rect.bottom() - bottom - super::theme::GAP));
        }
    }

    /// A wheel zooms at the pointer. A trackpad, whose steps are fine, pans unless Ctrl is held.
    fn navigate(&mut self, ui: &Ui, response: &Response) {
        if response.dragged_by(PointerButton::Middle) || matches!(self.gesture, Gesture::Panning) {
            self.camera.pan(response.drag_delta());
        }
        let Some(from_center) = response
            .hover_pos()
            .map(|pointer| pointer - self.rect.center())
        else {
            return;
        };
        for event in ui.input(|input| input.events.clone()) {
            match event {
                Event::Zoom(factor) => self.camera.zoom(factor, from_center),
                Event::MouseWheel {
                    unit,
                    delta,
                    modifiers,
                    source,
                    ..
                } => {
                    let is_coarse =
                        unit != MouseWheelUnit::Point && delta.x == 0.0 && delta.y.fract() == 0.0;
                    let is_wheel = source == egui::MouseWheelSource::Wheel
                        || source == egui::MouseWheelSource::Unknown && is_coarse;
                    let notches = if unit == MouseWheelUnit::Point {
                        delta / POINTS_PER_NOTCH
                    } else {
                        delta
                    };
                    match modifiers.shift {
                        true => self
                            .camera
                            .pan(vec2(notches.x + notches.y, 0.0) * POINTS_PER_NOTCH),
                        _ if is_wheel || modifiers.command => self
                            .camera
                            .zoom(ZOOM_PER_NOTCH.powf(notches.y), from_center),
                        _ => self.camera.pan(notches * POINTS_PER_NOTCH),
                    }
                }
                _ => {}
            }
        }
    }

    fn update_preview(&mut self, app: &App, tab: &Tab) {
        let edit = self
            .gesture
            .edit(tab)
            .filter(|_| tab.project().part_count() <= MAX_PREVIEWED_PARTS);
        if edit.as_ref() != self.preview.as_ref().map(|(edit, _)| edit) {
            let ((project, site), libraries) = (tab.place(), app.libraries());
            let draw = |edit: &Edit| {
                Some(View::new(
                    &project.edited(&site, edit, &libraries).ok()?.0,
                    &site,
                    &libraries,
                ))
            };
            self.preview = edit.and_then(|edit| draw(&edit).map(|view| (edit, view)));
        }
    }
}

pub fn show(ui: &mut Ui, canvas: &mut Canvas, app: &App, tab: &Tab, actions: &mut Vec<Action>) {
    let (response, painter) = ui.allocate_painter(ui.available_size(), Sense::CLICK | Sense::DRAG);
    let response = widgets::named(response, Role::Canvas, "Canvas");
    let (bottom_before, scale_before) = (canvas.rect.bottom(), canvas.camera.scale);
    canvas.frame(response.rect, tab.scene().bounds);
    canvas.uncover(
        tab.scene().bounds_of(tab.selection.only_part()),
        bottom_before,
    );
    canvas.navigate(ui, &response);
    if canvas.camera.scale != scale_before {
        // The status bar has already shown the old zoom.
        ui.ctx().request_repaint();
    }
    let pointer = ui
        .input(|input| input.pointer.latest_pos())
        .filter(|_| response.contains_pointer() || response.dragged());
    canvas.pointer = pointer.map(|pointer| canvas.lens().sheet(pointer));
    let hover = canvas
        .pointer
        .and_then(|at| gesture::hit(tab, at, canvas.camera));
    if app.dialog.is_none() && !ui.ctx().text_edit_focused() && !ui.ctx().any_popup_open() {
        keys(ui, canvas, tab, actions);
    }
    gesture::follow(ui, &response, canvas, tab, hover, actions);
    canvas.update_preview(app, tab);
    let made = tab
        .made()
        .filter(|made| made.step.is_some() || !app.implement_form.hides_critical_path);
    let marks = made
        .filter(|_| tab.levels.len() == 1)
        .map(|made| &made.marks);
    overlay::paint(
        &mut Brush::new(ui, painter, canvas.lens()),
        canvas,
        tab,
        hover,
        marks,
    );
    gesture::rename_box(ui, canvas, tab, actions);
    if matches!(canvas.gesture, Gesture::Idle) {
        overlay::explain(&response, tab, hover);
    }
    response.context_menu(|ui| context_menu(ui, app, tab, actions));
}

fn keys(ui: &Ui, canvas: &mut Canvas, tab: &Tab, actions: &mut Vec<Action>) {
    let mut typed = String::new();
    for event in ui.input(|input| input.events.clone()) {
        match event {
            Event::Text(text) if text.chars().all(char::is_alphanumeric) => typed += &text,
            Event::Key {
                key: Key::Escape,
                pressed: true,
                ..
            } => match std::mem::replace(&mut canvas.gesture, Gesture::Idle) {
                Gesture::Idle => actions.push(Action::Select(Selection::default())),
                _ => canvas.preview = None,
            },
            Event::Key {
                key,
                pressed: true,
                modifiers,
                ..
            } if modifiers.is_none() && !tab.selection.parts.is_empty() => {
                let arrows = [
                    (Key::ArrowLeft, -1, 0),
                    (Key::ArrowRight, 1, 0),
                    (Key::ArrowUp, 0, -1),
                    (Key::ArrowDown, 0, 1),
                ];
                let step = arrows
                    .into_iter()
                    .find(|(arrow, ..)| *arrow == key)
                    .map(|(_, x, y)| Point::new(x, y));
                actions.extend(
                    step.map(|by| Action::Edit(Edit::Move(tab.selection.parts.clone(), by))),
                );
            }
            _ => {}
        }
    }
    if !typed.is_empty() {
        let kind = if tab.lock().is_none() {
            PickerKind::Place
        } else {
            PickerKind::Find
        };
        actions.push(Action::show(Dialog::Picker(Picker::new(kind, &typed))));
    }
}

fn context_menu(ui: &mut Ui, app: &App, tab: &Tab, actions: &mut Vec<Action>) {
    use Command::*;
    let groups: &[&[Command]] = match &tab.selection {
        selection if selection.is_empty() => {
            &[&[Place, Paste, SelectAll], &[LayOut, Fit, Find, Leave]]
        }
        selection if selection.parts.is_empty() => {
            &[&[Rename, ToggleLabel, Delete], &[GoToDriver, FanIn, FanOut]]
        }
        _ => &[
            &[Cut, Copy, Duplicate, Delete],
            &[Rename, Replace, Rotate, Flip],
            &[Enter, MakeBlock],
            &[Alternatives, Fold, Lock],
            &[GoToDriver, FanIn, FanOut, TruthTable],
        ],
    };
    for (index, group) in groups.iter().enumerate() {
        if index > 0 {
            ui.separator();
        }
        group
            .iter()
            .for_each(|command| command.menu_item(ui, app, actions));
    }
}

/// What clicking on something selects.
fn selection_of(hit: Option<Hit>, tab: &Tab) -> Selection {
    match hit {
        Some(Hit::Input(pin))
            if tab
                .sheet()
                .input(pin)
                .is_some_and(|it| it.feed == crate::schematic::Feed::Open) =>
        {
            Selection::of([pin.0])
        }
        Some(Hit::Wire(pin, _) | Hit::Input(pin)) => Selection {
            wires: [pin].into(),
            ..Selection::default()
        },
        Some(Hit::Part(id) | Hit::Output(crate::schematic::OutputPin(id, _))) => {
            Selection::of([id])
        }
        None => Selection::default(),
    }
}
