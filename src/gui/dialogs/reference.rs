//! Dialogs that are only read: truth tables and help.

use egui::{Label, RichText, ScrollArea, Ui};
use itertools::Itertools;

use super::buttons;
use crate::gui::commands::COMMANDS;
use crate::gui::theme::Tokens;
use crate::gui::{Action, widgets};
use crate::ir::Direction;
use crate::simulation::{SimulationTrace, format_word};

const ROW_HEIGHT: f32 = 17.0;
const COLUMN_WIDTH: f32 = 58.0;

const GESTURES: [(&str, &str); 12] = [
    ("Add a block", "Type its name"),
    ("Select", "Click, or drag a box"),
    ("Add to the selection", "Shift"),
    ("Move", "Drag, or arrow keys"),
    ("Connect", "Drag from a pin"),
    ("Move a wire", "Drag a segment"),
    ("Enter or rename", "Double-click"),
    ("Zoom", "Wheel, or pinch"),
    ("Pan", "Middle button, or Space"),
    ("Pan with a trackpad", "Two fingers"),
    ("Set an input", "Click it while simulating"),
    ("Cancel", "Esc"),
];

#[derive(Clone, Debug)]
pub struct TruthTable {
    columns: Vec<(String, Direction)>,
    rows: Vec<Vec<String>>,
}

impl TruthTable {
    pub fn new(trace: &SimulationTrace) -> Self {
        Self {
            columns: trace
                .iter_ports()
                .map(|port| (port.net.name.to_string(), port.direction))
                .collect(),
            rows: trace
                .cycles()
                .iter()
                .map(|row| row.iter().map(format_word).collect())
                .collect(),
        }
    }

    pub(super) fn show(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.heading("Truth table");
        let accent = Tokens::of(ui).accent;
        let line = |ui: &mut Ui, cells: &mut dyn Iterator<Item = &String>| {
            ui.spacing_mut().interact_size.y = ROW_HEIGHT;
            ui.horizontal(|ui| {
                for (cell, (_, direction)) in cells.zip(&self.columns) {
                    let text = if *direction == Direction::Output {
                        RichText::new(cell).color(accent)
                    } else {
                        RichText::new(cell)
                    };
                    ui.add_sized([COLUMN_WIDTH, ROW_HEIGHT], Label::new(text).truncate());
                }
            });
        };
        ScrollArea::horizontal().show(ui, |ui| {
            line(ui, &mut self.columns.iter().map(|(name, _)| name));
            ui.separator();
            ScrollArea::vertical()
                .max_height(360.0)
                .auto_shrink([false, true])
                .show_rows(ui, ROW_HEIGHT, self.rows.len(), |ui, rows| {
                    self.rows[rows]
                        .iter()
                        .for_each(|row| line(ui, &mut row.iter()));
                });
        });
        buttons(ui, [("Close", Vec::new())], actions);
    }
}

pub(super) fn help(ui: &mut Ui, actions: &mut Vec<Action>) {
    ui.heading("Keys and mouse");
    let line = |ui: &mut Ui, what: &str, how: &str| {
        egui::Sides::new()
            .height(ROW_HEIGHT)
            .show(ui, |ui| ui.label(what), |ui| ui.weak(how))
    };
    ui.spacing_mut().item_spacing = egui::vec2(28.0, 2.0);
    ui.columns_const(|columns: &mut [Ui; 3]| {
        widgets::section(&mut columns[0], "On the sheet");
        GESTURES
            .iter()
            .for_each(|(what, how)| _ = line(&mut columns[0], what, how));
        for (menu, entries) in &COMMANDS.iter().chunk_by(|entry| entry.menu) {
            let ui = &mut columns
                [usize::from(menu != "File") + usize::from(!["File", "Edit"].contains(&menu))];
            widgets::section(ui, menu);
            let shortcuts = entries
                .map(|entry| (entry.name, entry.command.keys(ui.ctx())))
                .filter(|(_, keys)| !keys.is_empty());
            shortcuts
                .collect_vec()
                .iter()
                .for_each(|(name, keys)| _ = line(ui, name, keys));
        }
    });
    buttons(ui, [("Close", Vec::new())], actions);
}
