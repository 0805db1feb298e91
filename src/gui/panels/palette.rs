//! The blocks that can be placed, by shelf.

use egui::{CollapsingHeader, Role, ScrollArea, Sense, Ui, Vec2, vec2};
use itertools::Itertools;

use crate::gui::canvas::Brush;
use crate::gui::theme::GAP;
use crate::gui::{Action, Tab, icons, widgets};
use crate::schematic::{Part, Shelf, Stock, Symbols};

const SYMBOL_SIZE: Vec2 = vec2(30.0, 17.0);

pub fn show(ui: &mut Ui, tab: &Tab, actions: &mut Vec<Action>) {
    let id = ui.scope_id().with("query");
    let mut query: String = ui.data(|data| data.get_temp(id)).unwrap_or_default();
    ui.add_space(GAP / 2.0);
    widgets::text_box(
        ui,
        &mut query,
        "Search blocks",
        &format!("{} Search blocks", icons::MAGNIFYING_GLASS),
    );
    ui.spacing_mut().item_spacing.y = 0.0;
    ui.add_space(GAP / 2.0);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        if tab.lock().is_some() {
            ui.disable();
        }
        if !query.trim().is_empty() {
            let found = matching(&tab.view.stock, &query);
            if found.is_empty() {
                ui.weak("No block matches.");
            }
            return found
                .into_iter()
                .for_each(|stock| item(ui, tab, stock, actions));
        }
        for (shelf, items) in &tab.view.stock.iter().chunk_by(|stock| stock.shelf) {
            let header = CollapsingHeader::new(egui::RichText::new(shelf.title()).weak())
                .default_open(shelf <= Shelf::Gates);
            header.show(ui, |ui| {
                items.for_each(|stock| item(ui, tab, stock, actions))
            });
        }
    });
    ui.data_mut(|data| data.insert_temp(id, query));
}

/// The best fit first.
pub fn matching<'a>(stock: &'a [Stock], query: &str) -> Vec<&'a Stock> {
    let ranked = stock
        .iter()
        .filter_map(|stock| Some((widgets::rank(query, &stock.name, &stock.about)?, stock)));
    ranked
        .sorted_by_key(|(rank, _)| *rank)
        .map(|(_, stock)| stock)
        .collect()
}

fn item(ui: &mut Ui, tab: &Tab, stock: &Stock, actions: &mut Vec<Action>) {
    // A library may have thousands.
    let size = vec2(ui.available_width(), ui.spacing().interact_size.y);
    if !ui.is_rect_visible(egui::Rect::from_min_size(ui.cursor().min, size)) {
        ui.allocate_space(size);
        return;
    }
    let line = ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        let (rect, picture) = ui.allocate_exact_size(SYMBOL_SIZE, Sense::CLICK | Sense::DRAG);
        let catalog = &tab.view.catalog;
        Brush::icon(
            ui,
            rect,
            &Symbols::new(catalog).of(&Part::sample(stock.form.clone(), catalog)),
        );
        let picture = widgets::named(picture, Role::Image, &format!("Symbol of {}", stock.name));
        widgets::row(ui, false, &stock.name, "").interact(Sense::drag()) | picture
    });
    let mut response = line.inner;
    if !stock.about.is_empty() {
        response = response.on_hover_text(&stock.about);
    }
    if response.clicked() || response.drag_started() {
        actions.push(Action::Place(stock.form.clone()));
    }
}
