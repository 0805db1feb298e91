//! Where to begin: unsaved work to restore, the three jobs, the examples and recent files.

use egui::{Button, RichText, Role, ScrollArea, TextFormat, Ui, text::LayoutJob, vec2};

use crate::gui::theme::{GAP, Tokens};
use crate::gui::{Action, App, Command, icons, widgets};
use crate::schematic::Ink;
use crate::workspace::EXAMPLES;

pub const WIDTH: f32 = 660.0;
const MAX_RECENT_SHOWN: usize = 4;

const JOBS: [(Command, &str, &str, &str); 3] = [
    (
        Command::New,
        icons::PENCIL_SIMPLE,
        "Draw and implement",
        "Draw what a circuit does, and get proved cells for it.",
    ),
    (
        Command::Learn,
        icons::GRADUATION_CAP,
        "Learn from a pair",
        "Show a circuit before and after, and keep the trick as a rule.",
    ),
    (
        Command::Rules,
        icons::BOOKS,
        "Browse rules",
        "See both sides of every rule, shipped or learned.",
    ),
];

/// For a window with no tabs.
pub fn page(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    if app.dialog.is_none() {
        let rect = ui.max_rect().shrink2(vec2(
            (ui.available_width() - WIDTH).max(0.0) / 2.0,
            4.0 * GAP,
        ));
        ui.scope_builder(egui::UiBuilder::new().max_rect(rect), |ui| {
            ScrollArea::vertical().show(ui, |ui| contents(ui, app, actions))
        });
    }
}

pub fn contents(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    ui.label(RichText::new("Akin").size(28.0));
    ui.weak("A VLSI design assistant that learns from examples and proves every result.");
    recovery(ui, app, actions);
    ui.add_space(GAP);
    ui.columns_const(|columns: &mut [Ui; 3]| {
        for (ui, (command, icon, title, about)) in columns.iter_mut().zip(JOBS) {
            actions.extend(card(ui, icon, title, about).then_some(Action::Command(command)));
        }
    });
    widgets::section(ui, "Examples");
    ui.horizontal_wrapped(|ui| {
        actions.extend(
            EXAMPLES
                .iter()
                .filter(|(name, _)| ui.button(*name).clicked())
                .map(|(name, _)| Action::OpenExample(name)),
        );
    });
    widgets::section(ui, "Files");
    for path in app.settings.recent.iter().take(MAX_RECENT_SHOWN) {
        let (name, folder) = (
            path.file_name().unwrap_or_default(),
            path.parent().unwrap_or(path),
        );
        if widgets::row(
            ui,
            false,
            &name.to_string_lossy(),
            &folder.to_string_lossy(),
        )
        .clicked()
        {
            actions.push(Action::Open(path.clone()));
        }
    }
    ui.horizontal(|ui| {
        actions.extend(
            ui.button("Open a File…")
                .clicked()
                .then_some(Action::Command(Command::Open)),
        );
        ui.weak("or drop one on this window.");
    });
}

fn card(ui: &mut Ui, icon: &str, title: &str, about: &str) -> bool {
    let (tokens, mut text) = (Tokens::of(ui), LayoutJob::default());
    let lines = [
        (format!("{icon}\n"), 28.0, tokens.accent),
        (format!("{title}\n"), 16.0, tokens.ink(Ink::Text)),
        (about.into(), 12.5, tokens.ink(Ink::Faint)),
    ];
    for (line, size, color) in lines {
        text.append(
            &line,
            0.0,
            TextFormat::simple(egui::FontId::proportional(size), color),
        );
    }
    ui.spacing_mut().button_padding = vec2(12.0, 12.0);
    let response = ui.add(
        Button::new(text)
            .wrap()
            .min_size(vec2(ui.available_width(), 112.0)),
    );
    widgets::named(response, Role::Button, title).clicked()
}

fn recovery(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    if !app.recovered.is_empty() {
        widgets::section(ui, "Unsaved work from last time");
    }
    for (index, work) in app.recovered.iter().enumerate() {
        ui.horizontal(|ui| {
            actions.extend(
                widgets::primary_button(ui, "Restore")
                    .clicked()
                    .then_some(Action::Restore(index)),
            );
            actions.extend(
                ui.button("Discard")
                    .clicked()
                    .then_some(Action::DiscardRecovered(index)),
            );
            ui.label(work.design.top.name.as_str());
            ui.add(
                egui::Label::new(
                    RichText::new(
                        work.file
                            .as_ref()
                            .map_or("never saved".into(), |it| it.path.to_string_lossy()),
                    )
                    .weak(),
                )
                .truncate(),
            );
        });
    }
}
