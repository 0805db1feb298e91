//! The library browser: the libraries, their rules, and all that is known about the chosen one.

mod list;
mod rule;
mod shelf;

use std::path::PathBuf;

use egui::Ui;
use list::Filter;

use super::dialogs::{self, Dialog};
use super::{Action, App};
use crate::base::Name;
use crate::rules::RuleVerdict;
use crate::schematic::{Scene, Selection};
use crate::workspace::{LibrarySource, Shelved, Usage};

const SHELF_WIDTH: f32 = 150.0;
const LIST_WIDTH: f32 = 250.0;

#[derive(Clone, Debug)]
pub enum LibraryAction {
    Select(Name),
    Verify(Name),
    /// Looks for the rule in the sheet on the canvas.
    Find(Name),
    Change(Change),
}

/// What is written to a library or to the settings.
#[derive(Clone, Debug)]
pub enum Change {
    Rename(Name, String),
    Retract(Name),
    Restore(Name),
    Copy(Name, PathBuf),
    Switch(LibrarySource, bool),
}

/// What is being typed and ticked.
#[derive(Clone, Debug, Default)]
pub struct Form {
    query: String,
    filter: Filter,
    /// The new name, while the selected rule is being renamed.
    renaming: Option<String>,
}

/// What jobs have found out.
#[derive(Default)]
pub struct Browser {
    pub form: Form,
    pub shelf: Vec<Shelved>,
    pub usage: Usage,
    pub selected: Option<Selected>,
    /// What came of the last change.
    pub message: Option<Result<String, String>>,
}

pub struct Selected {
    pub name: Name,
    pub sides: Option<[Scene; 2]>,
    pub judgement: Option<RuleVerdict>,
    /// The parts of each match in the sheet on the canvas.
    pub places: Option<Vec<Selection>>,
}

impl From<LibraryAction> for Action {
    fn from(action: LibraryAction) -> Self {
        Self::Library(action)
    }
}

impl From<Change> for Action {
    fn from(change: Change) -> Self {
        LibraryAction::Change(change).into()
    }
}

impl Browser {
    pub fn select(&mut self, name: Name) {
        (self.selected, self.form.renaming) = (
            Some(Selected {
                name,
                sides: None,
                judgement: None,
                places: None,
            }),
            None,
        );
    }

    /// Selects a rule, and lists it whatever was being searched for.
    pub fn go_to(&mut self, name: Name) {
        self.form = Form {
            query: name.to_string(),
            ..Form::default()
        };
        self.select(name);
    }

    /// For a job's result, which counts only while its rule is still the selected one.
    pub fn selected_as(&mut self, name: &str) -> Option<&mut Selected> {
        self.selected
            .as_mut()
            .filter(|selected| selected.name == name)
    }

    pub fn show(&mut self, ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            ui.heading("Libraries and rules");
            actions.extend(
                ui.button("Macrorules…")
                    .clicked()
                    .then_some(Action::Command(super::Command::Macrorules)),
            );
        });
        let height = Dialog::tall_body(ui);
        let column = |ui: &mut Ui, width: f32, contents: &mut dyn FnMut(&mut Ui)| {
            dialogs::column(ui, egui::vec2(width, height), contents);
        };
        let grammar = app.workspace.grammar();
        let selected = self
            .selected
            .as_ref()
            .and_then(|it| Some((it, grammar.find_rule(&it.name)?.1)));
        ui.horizontal_top(|ui| {
            column(ui, SHELF_WIDTH, &mut |ui| {
                shelf::show(ui, &self.shelf, app, actions)
            });
            let name = selected.map(|(selected, _)| &selected.name);
            column(ui, LIST_WIDTH, &mut |ui| {
                list::show(ui, &mut self.form, name, app, actions)
            });
            column(ui, ui.available_width(), &mut |ui| {
                if let Some((selected, rule)) = selected {
                    let details = rule::Details {
                        app,
                        rule,
                        selected,
                        shelf: &self.shelf,
                        usage: &self.usage,
                    };
                    details.show(ui, &mut self.form.renaming, actions);
                }
            });
        });
        dialogs::footer(ui, app, self.message.as_ref(), actions);
    }
}
