//! The state of the window, and the order of one frame.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use egui::{
    CentralPanel, Context, Event, Frame, Panel, Pos2, ThemePreference, Ui, ViewportCommand,
};

use super::dialogs::{self, Dialog};
use super::dispatch::Edition;
use super::jobs::Jobs;
use super::library::Browser;
use super::tab::TabId;
use super::workbench::Workbench;
use super::{Action, Command, Tab, canvas, commands, implement, panels};
use crate::elaboration::BlockCatalog;
use crate::formats::ReadOptions;
use crate::frontend::SourceSet;
use crate::schematic::Spot;
use crate::workspace::{Autosave, Recovered, Settings, Workspace};

const FIRST_EXAMPLE: &str = "cam";
/// How often to look for the results of jobs.
const POLL: Duration = Duration::from_millis(30);

/// The last thing that the window had to say.
pub(super) struct Notice {
    pub text: String,
    pub is_error: bool,
}

pub struct App {
    pub(super) workspace: Arc<Workspace>,
    /// That of the libraries in `workspace`.
    pub(super) edition: Edition,
    pub(super) settings: Settings,
    pub(super) tabs: Vec<Tab>,
    pub(super) active: usize,
    pub(super) dialog: Option<Dialog>,
    pub(super) workbench: Workbench,
    pub(super) browser: Browser,
    pub(super) reading: Option<super::explain::Reading>,
    pub(super) implement_form: implement::Form,
    /// The results that have been found for the open designs, the smallest first.
    pub(super) runs: Vec<Arc<implement::Run>>,
    pub(super) notice: Option<Notice>,
    pub(super) jobs: Jobs,
    pub(super) autosave: Option<Autosave>,
    pub(super) recovered: Vec<Recovered>,
    /// What was last copied here, for when the system has no clipboard.
    pub(super) clipboard: Option<String>,
    pub(super) waiting: VecDeque<Action>,
    pub(super) last_number: u64,
    pub(super) may_quit: bool,
    title: String,
}

impl App {
    pub fn new(workspace: Workspace, file: Option<(SourceSet, ReadOptions)>) -> Self {
        let home = workspace.setup().home.clone();
        let settings = home.as_deref().and_then(Settings::load);
        let recovered = home.as_deref().map(Autosave::recover).unwrap_or_default();
        let is_welcomed = !recovered.is_empty() || settings.is_none() && file.is_none();
        let autosave = home.as_deref().map(Autosave::start).transpose();
        let mut warnings = workspace.setup().list_library_warnings();
        if let Err(error) = &autosave {
            warnings.push(format!("Autosave is off: {error}"));
        }
        let mut app = Self {
            edition: Edition::of(workspace.setup()),
            workspace: Arc::new(workspace),
            settings: settings.unwrap_or_default(),
            tabs: Vec::new(),
            active: 0,
            dialog: is_welcomed.then_some(Dialog::Welcome),
            workbench: Workbench::default(),
            browser: Browser::default(),
            reading: None,
            implement_form: Default::default(),
            runs: Vec::new(),
            notice: (!warnings.is_empty()).then(|| Notice {
                text: warnings.join(" "),
                is_error: true,
            }),
            jobs: Jobs::default(),
            autosave: autosave.ok().flatten(),
            recovered,
            clipboard: None,
            waiting: [
                file.map_or(Action::OpenExample(FIRST_EXAMPLE), |(sources, options)| {
                    Action::OpenWith(sources, options)
                }),
            ]
            .into(),
            last_number: 0,
            may_quit: false,
            title: String::new(),
        };
        app.store_settings();
        app
    }

    /// The tab in front.
    pub fn tab(&self) -> Option<&Tab> {
        self.tabs.get(self.active)
    }

    /// Does something after the next frame.
    pub fn act(&mut self, action: Action) {
        self.waiting.push_back(action);
    }

    /// Whether all that was asked for has been done.
    pub fn is_idle(&self) -> bool {
        self.jobs.0.is_empty() && self.waiting.is_empty()
    }

    /// Why the last action failed, if it did.
    pub fn refusal(&self) -> Option<&str> {
        self.notice
            .as_ref()
            .filter(|notice| notice.is_error)
            .map(|notice| notice.text.as_str())
    }

    /// Where a spot of the sheet in front is on the screen.
    pub fn screen_from_sheet(&self, spot: Spot) -> Option<Pos2> {
        Some(self.tab()?.canvas.lens().screen(spot))
    }

    pub(super) fn libraries(&self) -> Arc<BlockCatalog> {
        self.workspace.context().catalog.clone()
    }

    pub(super) fn tab_mut(&mut self) -> Result<&mut Tab, String> {
        self.tabs
            .get_mut(self.active)
            .ok_or_else(|| "Open or start a design first".into())
    }

    pub(super) fn tab_by_id(&mut self, id: TabId) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.id == id)
    }

    pub(super) fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice {
            text: text.into(),
            is_error: false,
        });
    }

    pub(super) fn report(&mut self, outcome: Result<(), String>) {
        if let Err(text) = outcome {
            self.notice = Some(Notice {
                text,
                is_error: true,
            });
        }
    }

    /// One frame.
    pub fn show(&mut self, ui: &mut Ui) {
        let context = ui.ctx().clone();
        let mut actions = self.outside_requests(&context);
        self.show_panels(ui, &mut actions);
        dialogs::show(&context, self, &mut actions);
        let had_work = !(actions.is_empty() && self.waiting.is_empty());
        self.waiting.extend(actions);
        let finished = self.jobs.take_finished();
        if had_work || !finished.is_empty() {
            context.request_repaint();
        }
        for finish in finished {
            let outcome = finish(self);
            self.report(outcome);
        }
        self.dispatch_waiting(&context);
        self.keep_circuit_current();
        self.keep_copies();
        if !self.is_idle() {
            context.request_repaint_after(POLL);
        }
        self.dress_window(&context);
    }

    fn outside_requests(&self, context: &Context) -> Vec<Action> {
        let leaves_welcome = |action: &Action| {
            matches!(
                action,
                Action::Command(Command::New | Command::Open | Command::Quit)
            )
        };
        let mut actions = match self.dialog {
            None => commands::pressed(context),
            Some(Dialog::Welcome) => {
                let pressed = commands::pressed(context).into_iter().find(leaves_welcome);
                pressed.map_or_else(Vec::new, |action| vec![Action::CloseDialog, action])
            }
            Some(_) => Vec::new(),
        };
        context.input(|input| {
            actions.extend(
                input
                    .raw
                    .dropped_files
                    .iter()
                    .map(|file| Action::Open(file.path().into())),
            )
        });
        if context.input(|input| input.events.contains(&Event::WindowFocused(true))) {
            actions.push(Action::RefreshLibraries);
        }
        if context.input(|input| input.viewport().close_requested()) && !self.may_quit {
            context.send_viewport_cmd(ViewportCommand::CancelClose);
            actions.push(Action::Command(Command::Quit));
        }
        actions
    }

    fn show_panels(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        Panel::top("menus").show(ui, |ui| panels::bars::menus_and_toolbar(ui, self, actions));
        Panel::bottom("status").show(ui, |ui| panels::bars::status(ui, self));
        let Some(tab) = self.tab() else {
            CentralPanel::default_margins().show(ui, |ui| panels::start::page(ui, self, actions));
            return;
        };
        if self.implement_form.is_open {
            let panel = Panel::left("implement")
                .default_size(300.0)
                .size_range(270.0..=480.0);
            panel.show(ui, |ui| implement::panel::show(ui, self, tab, actions));
        } else {
            let panel = Panel::left("palette")
                .default_size(190.0)
                .size_range(150.0..=340.0);
            panel.show(ui, |ui| panels::palette::show(ui, tab, actions));
        }
        Panel::right("inspector")
            .default_size(250.0)
            .size_range(220.0..=420.0)
            .show(ui, |ui| panels::inspector::show(ui, tab, actions));
        panels::tabs::show(ui, self, tab, actions);
        panels::problems::show(ui, tab, actions);
        panels::waves::show(ui, self, tab, actions);
        let mut state = std::mem::take(&mut self.tabs[self.active].canvas);
        CentralPanel::no_frame().frame(Frame::NONE).show(ui, |ui| {
            canvas::show(ui, &mut state, self, &self.tabs[self.active], actions)
        });
        self.tabs[self.active].canvas = state;
    }

    fn dress_window(&mut self, context: &Context) {
        let themes = [ThemePreference::Light, ThemePreference::Dark];
        context.set_theme(
            self.settings
                .dark
                .map_or(ThemePreference::System, |dark| themes[usize::from(dark)]),
        );
        let title = |tab: &Tab| {
            format!(
                "{}{} – Akin",
                if tab.is_modified() { "• " } else { "" },
                tab.title()
            )
        };
        let title = self.tab().map_or("Akin".into(), title);
        if title != self.title {
            context.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}
