//! The libraries, each with its switch.

use egui::{Checkbox, Role, ScrollArea, Ui};

use super::Change;
use crate::gui::dialogs::Purpose;
use crate::gui::theme::GAP;
use crate::gui::{Action, App, widgets};
use crate::workspace::{LibrarySource, Shelved};

pub fn show(ui: &mut Ui, shelf: &[Shelved], app: &App, actions: &mut Vec<Action>) {
    let setup = app.workspace.setup();
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
    ScrollArea::vertical().id_salt("shelf").show(ui, |ui| {
        ui.add_enabled_ui(!setup.bare && !app.is_changing_libraries(), |ui| {
            for (title, is_built_in) in [("Built in", true), ("Yours", false)] {
                widgets::section(ui, title);
                let is_listed =
                    |it: &&Shelved| matches!(it.source, LibrarySource::BuiltIn(_)) == is_built_in;
                shelf
                    .iter()
                    .filter(is_listed)
                    .for_each(|library| switch(ui, library, actions));
            }
            ui.add_space(GAP);
            actions.extend(
                ui.button("Add Library…")
                    .clicked()
                    .then_some(Action::AskPath(Purpose::AddLibrary)),
            );
        });
        if !setup.libraries.is_empty() {
            widgets::section(ui, "For this run");
            setup
                .libraries
                .iter()
                .for_each(|path| _ = ui.label(LibrarySource::File(path.clone()).title()));
        }
    });
}

fn switch(ui: &mut Ui, Shelved { source, is_on }: &Shelved, actions: &mut Vec<Action>) {
    let (mut wanted, title) = (*is_on, source.title());
    let response = ui.add(Checkbox::new(&mut wanted, &title));
    response.widget_info(|| {
        egui::WidgetInfo::selected(
            Role::CheckBox,
            ui.is_enabled(),
            wanted,
            format!("Use {title}"),
        )
    });
    if let LibrarySource::File(path) = source {
        response.on_hover_text(path.to_string_lossy());
    }
    if wanted != *is_on {
        actions.push(Change::Switch(source.clone(), wanted).into());
    }
}
