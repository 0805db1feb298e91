//! The dialogs. One is open at a time, and holds only what is being typed into it.

mod path;
mod picker;
mod reference;

use egui::{Context, Frame, Id, Key, Modal, Ui};
pub use path::{PathForm, Purpose, expanded};
pub use picker::{Picker, PickerKind};
pub use reference::TruthTable;

use super::implement::offers::OfferList;
use super::panels::{bars, start};
use super::plans::{MacroruleBrowser, PlanView};
use super::tab::TabId;
use super::theme::{GAP, Tokens};
use super::{Action, App, widgets};
use crate::schematic::Edit;

#[derive(Clone, Debug)]
pub enum Dialog {
    Welcome,
    Picker(Picker),
    /// The desktop's own file dialog is open.
    Desktop,
    Path(PathForm),
    Unsaved {
        tab: TabId,
        then: Vec<Action>,
    },
    ChangedOnDisk {
        then: Vec<Action>,
    },
    NameBlock(String),
    TruthTable(TruthTable),
    Learn,
    Explanation,
    Rules,
    Plan(Box<PlanView>),
    Macrorules(MacroruleBrowser),
    Offers(OfferList),
    Help,
}

pub fn show(context: &Context, app: &mut App, actions: &mut Vec<Action>) {
    let Some(mut dialog) = app.dialog.take() else {
        return;
    };
    let mut own = Vec::new();
    let id = Id::unique(("dialog", std::mem::discriminant(&dialog)));
    let mut modal =
        Modal::new(id).frame(Frame::popup(&context.global_style()).inner_margin(2.0 * GAP));
    if matches!(dialog, Dialog::Picker(_)) {
        let area = Modal::default_area(id).anchor(egui::Align2::CENTER_TOP, [0.0, 110.0]);
        modal = modal.area(area).backdrop_color(egui::Color32::TRANSPARENT);
    }
    let response = modal.show(context, |ui| {
        ui.set_width(
            dialog
                .width()
                .min(context.content_rect().width() - 8.0 * GAP),
        );
        dialog.contents(ui, app, &mut own);
    });
    // Whatever a dialog asks for also closes it, but for the few requests that it answers itself.
    let stays = |action: &Action| {
        matches!(
            action,
            Action::Workbench(_)
                | Action::Library(_)
                | Action::Plan(_)
                | Action::Explain(_)
                | Action::DiscardRecovered(_)
        )
    };
    if response.should_close() || !own.iter().all(stays) {
        actions.push(Action::CloseDialog);
        if let Dialog::Path(form) = &dialog {
            actions.extend(form.purpose.asker().map(Action::show));
        }
    }
    actions.extend(
        own.into_iter()
            .filter(|action| !matches!(action, Action::CloseDialog)),
    );
    app.dialog = Some(dialog);
}

impl Dialog {
    /// The height of a dialog that fills the window, between its heading and its footer.
    pub fn tall_body(ui: &Ui) -> f32 {
        (ui.ctx().content_rect().height() - 150.0).min(900.0)
    }

    fn width(&self) -> f32 {
        match self {
            Self::Welcome => start::WIDTH,
            Self::Rules | Self::Learn | Self::Explanation => 1500.0,
            Self::Help | Self::Macrorules(_) => 900.0,
            Self::Plan(_) => 1060.0,
            Self::Offers(list) => list.width(),
            Self::Path(_) | Self::TruthTable(_) => 560.0,
            _ => 420.0,
        }
    }

    fn contents(&mut self, ui: &mut Ui, app: &mut App, actions: &mut Vec<Action>) {
        let title = app.tab().map(|tab| tab.title()).unwrap_or_default();
        match self {
            Self::Welcome => {
                start::contents(ui, app, actions);
                buttons(ui, [("Close", Vec::new())], actions);
            }
            Self::Picker(picker) => picker.show(ui, app, actions),
            Self::Desktop => {
                ui.label("Choose a file in the desktop's dialog.");
                ui.weak("If none appears, turn on Always Type Paths in the File menu.");
                buttons(ui, [("Cancel", Vec::new())], actions);
            }
            Self::Path(form) => form.show(ui, actions),
            Self::Unsaved { tab, then } => {
                ui.heading(format!("Save the changes to {title}?"));
                let close: Vec<Action> = [Action::Discard(*tab)]
                    .into_iter()
                    .chain(then.clone())
                    .collect();
                let save = vec![
                    Action::Activate(*tab),
                    Action::Save {
                        overwrite: false,
                        then: close.clone(),
                    },
                ];
                buttons(
                    ui,
                    [
                        ("Save Changes", save),
                        ("Cancel", Vec::new()),
                        ("Don't Save", close),
                    ],
                    actions,
                );
            }
            Self::ChangedOnDisk { then } => {
                ui.heading(format!("{title} has changed on disk"));
                ui.label("Another program has written it since you opened it. Overwriting it loses those changes.");
                let elsewhere = vec![Action::AskPath(Purpose::SaveAs { then: then.clone() })];
                let overwrite = vec![Action::Save {
                    overwrite: true,
                    then: then.clone(),
                }];
                buttons(
                    ui,
                    [
                        ("Save Elsewhere…", elsewhere),
                        ("Cancel", Vec::new()),
                        ("Overwrite", overwrite),
                    ],
                    actions,
                );
            }
            Self::NameBlock(name) => {
                ui.heading("Make a block of the selection");
                let is_entered = focused_box(ui, name, "Block name", "A name, such as HalfAdder");
                let parts = app
                    .tab()
                    .map(|tab| tab.selection.parts.clone())
                    .unwrap_or_default();
                let make = Action::Edit(Edit::MakeBlock(parts, name.trim().into()));
                actions.extend(is_entered.then(|| make.clone()));
                buttons(
                    ui,
                    [("Make Block", vec![make]), ("Cancel", Vec::new())],
                    actions,
                );
            }
            Self::TruthTable(table) => table.show(ui, actions),
            Self::Learn => {
                let mut workbench = std::mem::take(&mut app.workbench);
                workbench.show(ui, app, actions);
                app.workbench = workbench;
            }
            Self::Rules => {
                let mut browser = std::mem::take(&mut app.browser);
                browser.show(ui, app, actions);
                app.browser = browser;
            }
            Self::Explanation => app
                .reading
                .iter_mut()
                .for_each(|reading| reading.show(ui, actions)),
            Self::Plan(view) => view.show(ui, app, actions),
            Self::Macrorules(browser) => browser.show(ui, app, actions),
            Self::Offers(list) => {
                list.show(ui, actions);
                buttons(ui, [("Close", Vec::new())], actions);
            }
            Self::Help => reference::help(ui, actions),
        }
    }
}

/// A column of a fixed size. What does not fit is cut off, so that it cannot push the dialog out of the window.
pub fn column(ui: &mut Ui, size: egui::Vec2, contents: impl FnOnce(&mut Ui)) {
    let (_, rect) = ui.allocate_space(size);
    let mut inner = ui.new_child(
        egui::UiBuilder::new()
            .max_rect(rect)
            .layout(egui::Layout::top_down(egui::Align::Min)),
    );
    inner.shrink_clip_rect(rect.expand(2.0));
    contents(&mut inner);
}

/// The last line of a dialog that covers the status bar: its jobs, and what came of the last action.
pub fn footer(
    ui: &mut Ui,
    app: &App,
    message: Option<&Result<String, String>>,
    actions: &mut Vec<Action>,
) {
    button_row(ui, |ui| {
        actions.extend(ui.button("Close").clicked().then_some(Action::CloseDialog));
        bars::jobs(ui, app);
        let text = match (
            app.refusal(),
            message.map(|it| it.as_ref().map_err(String::as_str)),
        ) {
            (Some(error), _) | (None, Some(Err(error))) => {
                egui::RichText::new(error).color(Tokens::of(ui).error)
            }
            (None, Some(Ok(text))) => egui::RichText::new(text),
            (None, None) => return,
        };
        ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
            ui.add(egui::Label::new(text).truncate())
        });
    });
}

/// A row of buttons from the right, each of which closes the dialog. The first of several stands out.
fn buttons<const N: usize>(
    ui: &mut Ui,
    choices: [(&str, Vec<Action>); N],
    actions: &mut Vec<Action>,
) {
    button_row(ui, |ui| {
        for (index, (text, chosen)) in choices.into_iter().enumerate() {
            if if index == 0 && N > 1 {
                widgets::primary_button(ui, text)
            } else {
                ui.button(text)
            }
            .clicked()
            {
                actions.extend([Action::CloseDialog].into_iter().chain(chosen));
            }
        }
    });
}

fn button_row(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    ui.add_space(GAP);
    let line = egui::vec2(ui.available_width(), ui.spacing().interact_size.y);
    ui.allocate_ui_with_layout(
        line,
        egui::Layout::right_to_left(egui::Align::Center),
        contents,
    );
}

/// A text box that keeps the keyboard. Says whether Enter was pressed.
fn focused_box(ui: &mut Ui, text: &mut String, name: &str, hint: &str) -> bool {
    let response = widgets::text_box(ui, text, name, hint);
    if !response.has_focus() {
        // Keys that are typed before the box has the focus must not be lost.
        for event in ui.input(|input| input.events.clone()) {
            if let (egui::Event::Text(typed), false) =
                (event, response.lost_focus() || ui.ctx().will_discard())
            {
                *text += &typed;
            }
        }
        response.request_focus();
        let mut state = egui::TextEdit::load_state(ui.ctx(), response.id).unwrap_or_default();
        state
            .cursor
            .set_char_range(Some(egui::text::CCursorRange::one(
                egui::text::CCursor::new(text.chars().count()),
            )));
        state.store(ui.ctx(), response.id);
    }
    ui.input(|input| input.key_pressed(Key::Enter))
}
