//! Where the precedents come from, and the list of those that were read.

use egui::{Align, ComboBox, Layout, Role, ScrollArea, Ui};
use itertools::Itertools;

use super::{Case, WorkbenchAction};
use crate::base::format_count;
use crate::gui::dialogs::Purpose;
use crate::gui::tab::{Revision, TabId, Version};
use crate::gui::{Action, App, Tab, icons, widgets};

const LIST_HEIGHT: f32 = 176.0;
const SIDES: [&str; 2] = ["Before", "After"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    #[default]
    Files,
    Folder,
    Sheets,
    Edits,
}

const SOURCES: [(Source, &str, &str); 4] = [
    (
        Source::Files,
        "Files",
        "Two circuits in any format that Akin reads.",
    ),
    (
        Source::Folder,
        "Folder",
        "Pairs NAME.before.* and NAME.after.* in a folder, or one precedent file.",
    ),
    (Source::Sheets, "Sheets", "The designs in two open tabs."),
    (
        Source::Edits,
        "My Edits",
        "The design in front, as it was and as it is now.",
    ),
];

#[derive(Clone, Debug, Default)]
pub struct SourceForm {
    pub source: Source,
    pub paths: [String; 2],
    pub folder: String,
    tabs: [Option<TabId>; 2],
    since: Option<Revision>,
}

impl SourceForm {
    /// The chosen tabs, or else the first other one and the one in front.
    pub fn tabs<'a>(&self, app: &'a App) -> Option<[&'a Tab; 2]> {
        let chosen = |side: usize| app.tabs.iter().find(|tab| Some(tab.id) == self.tabs[side]);
        let after = chosen(1).or(app.tab())?;
        Some([
            chosen(0).or_else(|| app.tabs.iter().rfind(|tab| tab.id != after.id))?,
            after,
        ])
    }

    /// The chosen earlier state of a tab, or else the saved one, or else the first.
    pub fn since<'a>(&self, tab: &'a Tab) -> Option<(String, &'a Version)> {
        let states = earlier_states(tab);
        let at = |revision| {
            states
                .iter()
                .position(|(_, version)| Some(version.revision) == revision)
        };
        let index = at(self.since).or_else(|| at(tab.saved)).unwrap_or(0);
        states.into_iter().nth(index)
    }

    pub(super) fn show(&mut self, ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            SOURCES.iter().for_each(|(source, title, _)| {
                _ = ui.selectable_value(&mut self.source, *source, *title)
            });
        });
        ui.weak(SOURCES[self.source as usize].2);
        let is_ready = match self.source {
            Source::Files => {
                for (side, path) in self.paths.iter_mut().enumerate() {
                    path_box(
                        ui,
                        path,
                        &format!("{} file", SIDES[side]),
                        Purpose::Precedent(side),
                        actions,
                    );
                }
                self.paths.iter().all(|path| !path.trim().is_empty())
            }
            Source::Folder => {
                path_box(
                    ui,
                    &mut self.folder,
                    "Folder or precedent",
                    Purpose::Precedents,
                    actions,
                );
                !self.folder.trim().is_empty()
            }
            Source::Sheets => self.choose_tabs(ui, app),
            Source::Edits => self.choose_state(ui, app),
        };
        let compare = ui
            .add_enabled_ui(is_ready, |ui| widgets::primary_button(ui, "Compare"))
            .inner;
        actions.extend(compare.clicked().then(|| WorkbenchAction::Load.into()));
    }

    fn choose_tabs(&mut self, ui: &mut Ui, app: &App) -> bool {
        let Some(tabs) = self.tabs(app) else {
            ui.label("Open two designs first.");
            return false;
        };
        for (side, label) in SIDES.into_iter().enumerate() {
            let options = app.tabs.iter().map(|tab| (tab.title(), tab.id));
            let chosen = widgets::labeled(ui, label, |ui| {
                choice(ui, &format!("{label} sheet"), &tabs[side].title(), options)
            });
            self.tabs[side] = chosen.or(self.tabs[side]);
        }
        tabs[0].id != tabs[1].id
    }

    fn choose_state(&mut self, ui: &mut Ui, app: &App) -> bool {
        let Some((tab, (title, _))) = app.tab().and_then(|tab| Some((tab, self.since(tab)?)))
        else {
            ui.label("Change the logic of a design first.");
            return false;
        };
        let options = earlier_states(tab)
            .into_iter()
            .map(|(title, version)| (title, version.revision));
        self.since = widgets::labeled(ui, "Before", |ui| {
            choice(ui, "Earlier state", &title, options)
        })
        .or(self.since);
        widgets::labeled(ui, "After", |ui| {
            ui.add(egui::Label::new(format!("{} now", tab.title())).truncate())
        });
        true
    }
}

/// The states that Undo would pass whose logic is not that of the present one, each with a title.
fn earlier_states(tab: &Tab) -> Vec<(String, &Version)> {
    let titled = |(index, (step, version)): (usize, (&str, _))| match step {
        "" => ("As opened".into(), version),
        _ => (format!("After {index}: {step}"), version),
    };
    let states = tab.history.earlier().enumerate().map(titled);
    states
        .filter(|(_, version): &(_, &Version)| version.logic != tab.history.current().logic)
        .collect_vec()
}

fn path_box(
    ui: &mut Ui,
    path: &mut String,
    name: &str,
    purpose: Purpose,
    actions: &mut Vec<Action>,
) {
    let line = egui::vec2(ui.available_width(), ui.spacing().interact_size.y);
    ui.allocate_ui_with_layout(line, Layout::right_to_left(Align::Center), |ui| {
        let browse = widgets::icon_button(
            ui,
            icons::FOLDER_OPEN,
            &format!("Browse for {}", name.to_lowercase()),
            false,
        );
        actions.extend(
            browse
                .on_hover_text("Browse…")
                .clicked()
                .then_some(Action::AskPath(purpose)),
        );
        widgets::text_box(ui, path, name, name);
    });
}

/// A list that drops down, as wide as there is room. Returns what was picked from it.
pub fn choice<T>(
    ui: &mut Ui,
    name: &str,
    current: &str,
    options: impl Iterator<Item = (String, T)>,
) -> Option<T> {
    let list = ComboBox::from_id_salt(name)
        .selected_text(current)
        .width(ui.available_width())
        .truncate();
    let shown = list.show_ui(ui, |ui| {
        options
            .filter(|(title, _)| ui.selectable_label(title == current, title).clicked())
            .last()
            .map(|(_, it)| it)
    });
    widgets::named(shown.response, Role::ComboBox, name);
    shown.inner.flatten()
}

pub(super) fn cases(ui: &mut Ui, cases: &[Case], current: usize, actions: &mut Vec<Action>) {
    if cases.len() < 2 {
        return;
    }
    widgets::section(ui, &format_count(cases.len(), "precedent"));
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let area = ScrollArea::vertical()
            .id_salt("cases")
            .max_height(LIST_HEIGHT.min(0.45 * ui.available_height()));
        area.show_rows(ui, ui.spacing().interact_size.y, cases.len(), |ui, rows| {
            for (index, case) in rows.clone().zip(&cases[rows]) {
                let state = case
                    .study
                    .as_ref()
                    .map(|study| study.summary())
                    .unwrap_or_default();
                let row = widgets::row(ui, index == current, &case.precedent.name, &state);
                actions.extend(row.clicked().then(|| WorkbenchAction::Turn(index).into()));
            }
        });
    });
}
