//! Small controls that several panels share.

use egui::{
    Align, Button, Color32, Key, Layout, Response, RichText, Role, TextEdit, Ui, WidgetInfo, vec2,
};
use itertools::Itertools;

use super::theme::{GAP, ICON_SIZE, Tokens};
use crate::base::Name;
use crate::elaboration::{BodyStatement, Definition};

const LABEL_WIDTH: f32 = 78.0;
pub const LABELED_HEIGHT: f32 = 24.0;

/// Gives a control the name by which screen readers and tests know it.
pub fn named(response: Response, role: Role, name: &str) -> Response {
    response.widget_info(|| WidgetInfo::labeled(role, response.enabled(), name));
    response
}

pub fn icon_button(ui: &mut Ui, icon: &str, name: &str, is_on: bool) -> Response {
    named(
        ui.add(Button::selectable(
            is_on,
            RichText::new(icon).size(ICON_SIZE),
        )),
        Role::Button,
        name,
    )
}

pub fn primary_button(ui: &mut Ui, text: &str) -> Response {
    let tokens = Tokens::of(ui);
    ui.add(Button::new(RichText::new(text).color(tokens.on_accent)).fill(tokens.accent))
}

/// One line of a list, as wide as the list.
pub fn row(ui: &mut Ui, is_selected: bool, text: &str, detail: &str) -> Response {
    let button = Button::selectable(is_selected, text)
        .right_text(RichText::new(detail).weak().small())
        .truncate();
    named(
        ui.add(button.min_size(vec2(ui.available_width(), 0.0))),
        Role::Button,
        text,
    )
}

pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(GAP);
    ui.label(
        RichText::new(title.to_uppercase())
            .small()
            .weak()
            .extra_letter_spacing(0.6),
    );
}

pub fn badge(ui: &mut Ui, icon: &str, text: &str, color: Color32) {
    badge_with_tooltip(ui, icon, text, color, None);
}

pub fn badge_with_tooltip(
    ui: &mut Ui,
    icon: &str,
    text: &str,
    color: Color32,
    tooltip: Option<String>,
) {
    let response = named(
        ui.label(RichText::new(format!("{icon} {text}")).color(color)),
        Role::Label,
        text,
    );
    if let Some(tooltip) = tooltip {
        response.on_hover_text(tooltip);
    }
}

/// A line of text to type in, as wide as there is room.
pub fn text_box(ui: &mut Ui, text: &mut String, name: &str, hint: &str) -> Response {
    let edit = TextEdit::singleline(text)
        .id_salt(name)
        .hint_text(hint.to_owned())
        .margin(vec2(6.0, 4.0));
    let response = ui.add(edit.desired_width(f32::INFINITY));
    ui.ctx()
        .accesskit_node_builder(response.id, |node| node.set_label(name));
    response
}

/// The search box of a dialog, which takes the keyboard whenever it comes into view.
pub fn search_box(ui: &mut Ui, text: &mut String, name: &str, hint: &str) {
    let (response, now) = (
        text_box(ui, text, name, hint),
        ui.ctx().cumulative_pass_nr(),
    );
    if ui.is_sizing_pass() {
        return;
    }
    let last_shown = ui.data_mut(|data| data.get_temp_mut_or(response.id, None).replace(now));
    if last_shown.is_none_or(|pass| pass + 1 < now) {
        response.request_focus();
    }
}

pub fn labeled<R>(ui: &mut Ui, label: &str, control: impl FnOnce(&mut Ui) -> R) -> R {
    let line = ui.horizontal(|ui| {
        ui.allocate_ui_with_layout(
            vec2(LABEL_WIDTH, LABELED_HEIGHT),
            Layout::left_to_right(Align::Center),
            |ui| {
                ui.set_width(LABEL_WIDTH);
                ui.add(egui::Label::new(RichText::new(label).weak()).truncate());
            },
        );
        control(ui)
    });
    line.inner
}

/// A label, and beside it whatever `contents` adds, wrapped.
pub fn fact_line(ui: &mut Ui, label: &str, contents: impl FnOnce(&mut Ui)) {
    ui.horizontal_top(|ui| {
        ui.spacing_mut().interact_size.y = 0.0;
        ui.allocate_ui(vec2(LABEL_WIDTH, 0.0), |ui| {
            ui.set_width(LABEL_WIDTH);
            ui.weak(label);
        });
        ui.horizontal_wrapped(contents);
    });
}

/// Shows nothing if there is nothing to say.
pub fn fact(ui: &mut Ui, label: &str, text: &str) {
    if !text.is_empty() {
        fact_line(ui, label, |ui| _ = ui.label(text));
    }
}

/// Where a rule with this left side applies.
pub fn rule_terms(
    ui: &mut Ui,
    left: &Definition,
    condition: &[BodyStatement],
    operators: &[Vec<Name>],
) {
    fact(
        ui,
        "For any",
        &left
            .parameters
            .iter()
            .map(|parameter| &parameter.name)
            .join(", "),
    );
    fact(ui, "Guard", &left.guard.iter().join(" && "));
    fact(ui, "Only if", &condition.iter().join("; "));
    fact(
        ui,
        "With any of",
        &operators.iter().map(|family| family.join(", ")).join("; "),
    );
}

/// Shows `current` in the control that `edit` makes, and returns what the user has changed it to when they leave it.
pub fn committed(
    ui: &mut Ui,
    name: &str,
    current: &str,
    edit: impl FnOnce(&mut Ui, &mut String) -> Response,
) -> Option<String> {
    let id = ui.scope_id().with(("draft", name));
    let mut text = ui
        .data_mut(|data| data.remove_temp::<String>(id))
        .unwrap_or_else(|| current.into());
    let response = edit(ui, &mut text);
    if response.has_focus() {
        ui.data_mut(|data| data.insert_temp(id, text.clone()));
    }
    (response.lost_focus() && text != current && !ui.input(|input| input.key_pressed(Key::Escape)))
        .then_some(text)
}

pub fn field(ui: &mut Ui, label: &str, current: &str, hint: &str) -> Option<String> {
    committed(ui, label, current, |ui, text| {
        labeled(ui, label, |ui| text_box(ui, text, label, hint))
    })
}

pub fn paragraph_field(ui: &mut Ui, label: &str, current: &str, hint: &str) -> Option<String> {
    section(ui, label);
    committed(ui, label, current, |ui, text| {
        let edit = TextEdit::multiline(text)
            .hint_text(hint.to_owned())
            .margin(vec2(6.0, 4.0))
            .desired_rows(2);
        let response = ui.add(edit.desired_width(f32::INFINITY));
        ui.ctx()
            .accesskit_node_builder(response.id, |node| node.set_label(label));
        response
    })
}

/// How well `name` fits what was typed, the best first, or `None` if it does not.
pub fn rank(query: &str, name: &str, about: &str) -> Option<u8> {
    let (query, name) = (query.trim().to_lowercase(), name.to_lowercase());
    let is_described = || query.len() > 2 && about.to_lowercase().contains(&query);
    let fit = [
        name == query,
        name.starts_with(&query),
        name.contains(&query),
    ]
    .iter()
    .position(|fits| *fits);
    fit.map(|fit| fit as u8)
        .or_else(|| is_described().then_some(3))
}
