//! Pairing up the ports of a precedent.

use egui::{ScrollArea, Ui};

use super::source::choice;
use super::{Case, PortPairingMode, WorkbenchAction};
use crate::gui::theme::Tokens;
use crate::gui::{Action, icons, widgets};
use crate::ir::Direction;
use crate::verify::{PortPairing, PortSlice, PortTable};

const PAIRINGS: [(PortPairingMode, &str); 3] = [
    (PortPairingMode::Automatic(PortPairing::ByName), "By Name"),
    (
        PortPairingMode::Automatic(PortPairing::ByPosition),
        "By Position",
    ),
    (PortPairingMode::ByHand, "By Hand"),
];

pub fn show(ui: &mut Ui, case: &Case, actions: &mut Vec<Action>) {
    widgets::section(ui, "Pair up ports");
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        for (pairing, title) in PAIRINGS {
            if ui
                .selectable_label(case.pairing == pairing, title)
                .clicked()
                && case.pairing != pairing
            {
                actions.push(WorkbenchAction::Pair(pairing).into());
            }
        }
    });
    match &case.ports {
        _ if case.pairing != PortPairingMode::ByHand => {}
        Ok(ports) => table(ui, ports, actions),
        Err(reason) => _ = ui.colored_label(Tokens::of(ui).error, reason),
    }
}

fn table(ui: &mut Ui, table: &PortTable, actions: &mut Vec<Action>) {
    let pairs = table.pairs();
    ui.weak("For each port before, its partner after.");
    ScrollArea::vertical().id_salt("ports").show_rows(
        ui,
        widgets::LABELED_HEIGHT,
        pairs.len(),
        |ui, rows| {
            for (row, [first, second]) in rows.clone().zip(&pairs[rows]) {
                let fitting = pairs
                    .iter()
                    .enumerate()
                    .filter(|(_, [_, other])| other.is_compatible_with(second));
                let options =
                    fitting.map(|(other_row, [_, other])| (other.name.to_string(), other_row));
                let name = format!("Partner of {}", first.name);
                let chosen = ui.push_id(row, |ui| {
                    widgets::labeled(ui, &title(first), |ui| {
                        choice(ui, &name, &second.name, options)
                    })
                });
                actions.extend(
                    chosen
                        .inner
                        .map(|other_row| WorkbenchAction::Exchange([row, other_row]).into()),
                );
            }
        },
    );
}

fn title(terminal: &PortSlice) -> String {
    format!(
        "{} {}",
        if terminal.direction == Direction::Input {
            icons::SIGN_IN
        } else {
            icons::SIGN_OUT
        },
        terminal.name
    )
}
