//! A list that narrows as one types: of commands, of blocks to place, or of things on the sheet.

use egui::{Key, Modifiers, Ui};
use itertools::Itertools;

use super::focused_box;
use crate::base::Name;
use crate::gui::commands::COMMANDS;
use crate::gui::panels::palette;
use crate::gui::{Action, App, Tab, widgets};
use crate::schematic::{Edit, Form, Selection};

const MAX_CHOICES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PickerKind {
    Command,
    Place,
    Replace,
    Find,
}

#[derive(Clone, Debug)]
pub struct Picker {
    kind: PickerKind,
    query: String,
    cursor: usize,
}

struct Choice {
    text: String,
    detail: String,
    actions: Vec<Action>,
}

impl Choice {
    fn new(text: impl Into<String>, detail: impl Into<String>, action: Action) -> Self {
        Self {
            text: text.into(),
            detail: detail.into(),
            actions: vec![action],
        }
    }
}

impl Picker {
    pub fn new(kind: PickerKind, query: &str) -> Self {
        Self {
            kind,
            query: query.into(),
            cursor: 0,
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
        let prompt = [
            "Run a command",
            "Add a block",
            "Replace with",
            "Find a net, a port or a block type",
        ][self.kind as usize];
        let [up, down] = [Key::ArrowUp, Key::ArrowDown]
            .map(|key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key)));
        let before = self.query.clone();
        ui.weak(prompt);
        let is_entered = focused_box(ui, &mut self.query, "Query", "");
        let choices = self.choices(ui, app);
        let moved = (self.cursor + usize::from(down)).saturating_sub(usize::from(up));
        self.cursor = if self.query == before {
            moved.min(choices.len().saturating_sub(1))
        } else {
            0
        };
        if choices.is_empty() {
            ui.weak("Nothing matches.");
        }
        ui.spacing_mut().item_spacing.y = 1.0;
        for (index, choice) in choices.into_iter().enumerate() {
            let response = ui
                .push_id(index, |ui| {
                    widgets::row(ui, index == self.cursor, &choice.text, &choice.detail)
                })
                .inner;
            if response.clicked() || is_entered && index == self.cursor {
                actions.extend(choice.actions);
            }
        }
    }

    fn choices(&self, ui: &Ui, app: &App) -> Vec<Choice> {
        let mut choices = match (self.kind, app.tab()) {
            (PickerKind::Command, tab) => {
                let entries = COMMANDS.iter().filter(|entry| entry.command.applies(tab));
                let ranked = entries.filter_map(|entry| {
                    Some((
                        widgets::rank(&self.query, entry.name, entry.menu)?,
                        entry.command,
                    ))
                });
                let commands = ranked
                    .sorted_by_key(|(rank, _)| *rank)
                    .map(|(_, command)| command);
                commands
                    .map(|command| {
                        Choice::new(
                            command.title(tab),
                            command.keys(ui.ctx()),
                            Action::Command(command),
                        )
                    })
                    .collect()
            }
            (PickerKind::Find, Some(tab)) => found(tab, self.query.trim()),
            (_, Some(tab)) => self.blocks(tab),
            (_, None) => Vec::new(),
        };
        choices.truncate(MAX_CHOICES);
        choices
    }

    fn blocks(&self, tab: &Tab) -> Vec<Choice> {
        let stock = palette::matching(&tab.view.stock, &self.query).into_iter();
        let stock = stock
            .filter(|stock| self.kind == PickerKind::Place || !matches!(stock.form, Form::Note(_)));
        let action = |form: Form| match self.kind {
            PickerKind::Place => Action::Place(form),
            _ => Action::Edit(Edit::Replace(tab.selection.parts.clone(), form)),
        };
        stock
            .take(MAX_CHOICES)
            .map(|stock| Choice::new(&stock.name, stock.shelf.title(), action(stock.form.clone())))
            .collect()
    }
}

fn found(tab: &Tab, query: &str) -> Vec<Choice> {
    if let Some(index) = &tab.index {
        let both = |(name, bit): (Name, _)| {
            [
                Choice::new(name.as_str(), "fan-in cone", Action::OpenCone(bit)),
                Choice::new(name, "fan-out cone", Action::OpenReaders(bit)),
            ]
        };
        return index
            .search(query, MAX_CHOICES / 2)
            .into_iter()
            .flat_map(both)
            .collect();
    }
    let named = tab.sheet().parts().flat_map(|(id, part)| {
        let nets = part
            .outputs
            .iter()
            .skip(1)
            .map(|output| output.net.as_str());
        let first = if let Form::Note(text) = &part.form {
            text.lines().next().unwrap_or_default()
        } else {
            part.name()
        };
        std::iter::once(first)
            .chain(nets)
            .map(move |name| (id, name, part.form.type_name()))
    });
    let ranked = named
        .filter_map(|it| Some((widgets::rank(query, it.1, it.2)?, it)))
        .k_smallest_by_key(MAX_CHOICES, |(rank, it)| (*rank, it.0));
    ranked
        .map(|(_, (id, name, kind))| Choice::new(name, kind, Action::Reveal(Selection::of([id]))))
        .collect()
}
