//! The menus, the toolbar and the status bar.

use egui::{Align, Label, Layout, MenuBar, RichText, Role, Ui};
use itertools::Itertools;

use crate::base::format_count;
use crate::gui::canvas::NATURAL_SCALE;
use crate::gui::commands::COMMANDS;
use crate::gui::jobs::Manner;
use crate::gui::theme::Tokens;
use crate::gui::widgets;
use crate::gui::{Action, App, Command, icons};
use crate::workspace::EXAMPLES;

pub fn menus_and_toolbar(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    MenuBar::new().ui(ui, |ui| {
        ui.spacing_mut().button_padding.x = 6.0;
        for (menu, entries) in &COMMANDS.iter().chunk_by(|entry| entry.menu) {
            let response = ui.menu_button(menu, |ui| {
                for (group, entries) in &entries.chunk_by(|entry| entry.group) {
                    if group > 0 {
                        ui.separator();
                    }
                    entries.for_each(|entry| entry.command.menu_item(ui, app, actions));
                    if (menu, group) == ("File", 0) {
                        file_lists(ui, app, actions);
                    }
                }
            });
            widgets::named(response.response, Role::Button, &format!("{menu} menu"));
        }
    });
    ui.horizontal(|ui| toolbar(ui, app, actions));
    ui.add_space(2.0);
}

fn file_lists(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    ui.add_enabled_ui(!app.settings.recent.is_empty(), |ui| {
        ui.menu_button(format!("{}  Open Recent", icons::FILE), |ui| {
            let chosen = app
                .settings
                .recent
                .iter()
                .filter(|path| ui.button(path.to_string_lossy()).clicked());
            actions.extend(chosen.cloned().map(Action::Open));
        })
    });
    ui.menu_button(format!("{}  Open Example", icons::BOOKS), |ui| {
        actions.extend(
            EXAMPLES
                .iter()
                .filter(|(name, _)| ui.button(*name).clicked())
                .map(|(name, _)| Action::OpenExample(name)),
        );
    });
}

pub fn tool(ui: &mut Ui, command: Command, app: &App, actions: &mut Vec<Action>) {
    let (entry, tab) = (command.entry(), app.tab());
    let response = ui.add_enabled_ui(command.applies(tab), |ui| {
        widgets::icon_button(ui, entry.icon, entry.name, command.is_on(app))
    });
    if response
        .inner
        .on_hover_text(format!("{}  {}", command.title(tab), command.keys(ui.ctx())).trim_end())
        .clicked()
    {
        actions.push(Action::Command(command));
    }
}

fn toolbar(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    use Command::*;
    ui.spacing_mut().item_spacing.x = 2.0;
    let groups: [&[Command]; 5] = [
        &[New, Open, Save, Export],
        &[Undo, Redo],
        &[Rotate, Flip, Delete, MakeBlock, LayOut],
        &[ZoomOut, ZoomIn, Fit, Find],
        &[TruthTable, Check],
    ];
    for group in groups {
        group
            .iter()
            .for_each(|command| tool(ui, *command, app, actions));
        ui.separator();
    }
    ui.spacing_mut().item_spacing.x = 6.0;
    ui.add_enabled_ui(app.tab().is_some(), |ui| {
        let text = |command: Command| format!("{}  {}", command.entry().icon, command.entry().name);
        let simulate = ui.add(egui::Button::new(text(Simulate)).selected(Simulate.is_on(app)));
        for (command, response) in [
            (Simulate, simulate),
            (Implement, widgets::primary_button(ui, &text(Implement))),
        ] {
            if widgets::named(response, Role::Button, command.entry().name)
                .on_hover_text(command.keys(ui.ctx()))
                .clicked()
            {
                actions.push(Action::Command(command));
            }
        }
    });
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        [Theme, Palette, Rules, Learn]
            .into_iter()
            .for_each(|command| tool(ui, command, app, actions));
    });
}

pub fn status(ui: &mut Ui, app: &App) {
    let tokens = Tokens::of(ui);
    let line = egui::vec2(ui.available_width(), ui.spacing().interact_size.y);
    ui.allocate_ui_with_layout(line, Layout::right_to_left(Align::Center), |ui| {
        if let Some(tab) = app.tab() {
            ui.weak(format!(
                "{:.0} %",
                100.0 * tab.canvas.camera.scale / NATURAL_SCALE
            ));
            ui.separator();
            ui.weak(format_count(tab.sheet().part_count(), "part"));
            ui.separator();
            match tab.problems().count() {
                0 => widgets::badge(ui, icons::CHECK_CIRCLE, "No problems", tokens.good),
                count => widgets::badge(
                    ui,
                    icons::WARNING,
                    &format_count(count, "problem"),
                    tokens.warning,
                ),
            }
        }
        jobs(ui, app);
        let text = match (&app.notice, app.tab()) {
            (Some(notice), _) if notice.is_error => RichText::new(&notice.text).color(tokens.error),
            (Some(notice), _) => RichText::new(&notice.text),
            (None, tab) => {
                RichText::new(tab.map_or("", |tab| tab.lock().unwrap_or(tab.canvas.gesture.hint())))
                    .weak()
            }
        };
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            ui.add(Label::new(text).truncate())
        });
    });
}

/// The jobs under way, each with what it is doing.
pub fn jobs(ui: &mut Ui, app: &App) {
    for job in app.jobs.0.iter().filter(|job| job.manner != Manner::Quiet) {
        if job.control.should_stop() {
            if job.manner == Manner::Stoppable {
                if !job.control.is_aborted() && ui.small_button("Abort").clicked() {
                    job.request_stop();
                }
                ui.label("Stopping…");
            }
            continue;
        }
        if job.manner != Manner::Shown && ui.small_button("Stop").clicked() {
            job.request_stop();
        }
        match job.control.get_progress().activity {
            "" => ui.label(format!("{}…", job.label)),
            activity => ui.label(format!("{}: {activity}…", job.label)),
        };
        ui.add(
            egui::ProgressBar::new(job.control.get_progress().fraction)
                .desired_width(70.0)
                .desired_height(6.0),
        );
    }
}
