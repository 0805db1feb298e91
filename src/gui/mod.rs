//! The window. Panels read the [`App`] and emit [`Action`]s, which `dispatch` applies after each frame.

mod action;
mod app;
mod canvas;
mod commands;
mod dialogs;
mod dispatch;
mod explain;
mod icons;
mod implement;
mod jobs;
mod library;
mod panels;
mod plans;
mod tab;
mod theme;
mod widgets;
mod workbench;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub use action::Action;
pub use app::App;
pub use commands::Command;
pub use dialogs::Purpose;
pub use tab::Tab;
pub use theme::install as install_theme;

use crate::formats::ReadOptions;
use crate::frontend::SourceSet;
use crate::workspace::Workspace;

const WHAT_IT_NEEDS: &str = "\
It needs a display (over SSH, `ssh -X`), OpenGL and the keyboard libraries. To install those:
  Debian, Ubuntu  apt install libgl1 libegl1 libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1
  Fedora          dnf install mesa-libGL mesa-libEGL libxkbcommon-x11 libXcursor libXi libX11-xcb
`akin --help` lists what works without a window.";

/// Opens the window on a file, or else on an example, and returns when it is closed.
pub fn run(workspace: Workspace, file: Option<(SourceSet, ReadOptions)>) -> Result<(), String> {
    let icon = eframe::icon_data::from_png_bytes(include_bytes!("../../assets/icon.png"))
        .expect("a valid picture");
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("akin")
        .with_icon(icon);
    let viewport = viewport
        .with_inner_size([1280.0, 800.0])
        .with_min_inner_size([900.0, 560.0]);
    let has_opened = Cell::new(false);
    let create = Box::new(|creation: &eframe::CreationContext| {
        has_opened.set(true);
        install_theme(&creation.egui_ctx);
        Ok(Box::new(App::new(workspace, file)) as Box<dyn eframe::App>)
    });
    let open = || {
        eframe::run_native(
            "Akin",
            eframe::NativeOptions {
                viewport,
                ..Default::default()
            },
            create,
        )
    };
    // Some of the libraries that are loaded on the way panic if they are missing.
    match catch_unwind(AssertUnwindSafe(open)) {
        Ok(Ok(())) => Ok(()),
        Ok(Err(error)) if has_opened.get() => Err(error.to_string()),
        Err(panic) if has_opened.get() => resume_unwind(panic),
        Ok(Err(error)) => Err(format!(
            "the window cannot be opened: {error}\n{WHAT_IT_NEEDS}"
        )),
        Err(_) => Err(format!("the window cannot be opened\n{WHAT_IT_NEEDS}")),
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.show(ui);
    }
}
