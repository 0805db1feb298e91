//! Applies actions, in order. This is the only place where the app changes.

mod editing;
mod engine;
mod files;
mod library;
mod navigation;
mod simulation;
mod steering;
mod workbench;

use egui::Context;
pub(super) use library::Edition;
use steering::Breadth;

use super::canvas::Aim;
use super::dialogs::{Dialog, Picker, PickerKind, Purpose};
use super::plans::PlanAction;
use super::{Action, App, Command};
use crate::schematic::{ConeSide, Edit, Selection};
use crate::verify::RuleDirection;
use crate::workspace::PROBLEMS;

/// An error is the reason why an action was refused, for the user to read.
type Outcome = Result<(), String>;

const ZOOM_STEP: f32 = 1.3;

impl App {
    /// While a large sheet is being redrawn, actions wait their turn.
    pub(super) fn dispatch_waiting(&mut self, context: &Context) {
        while !self.tabs.iter().any(|tab| tab.is_busy)
            && let Some(action) = self.waiting.pop_front()
        {
            if !matches!(
                action,
                Action::CloseDialog
                    | Action::OpenExample(_)
                    | Action::OpenWith(..)
                    | Action::RefreshLibraries
            ) {
                self.notice = None;
            }
            let outcome = self.dispatch(action, context);
            self.report(outcome);
        }
        // A job that died would otherwise hold everything up for good.
        if self.jobs.0.is_empty() {
            self.tabs.iter_mut().for_each(|tab| tab.is_busy = false);
        }
    }

    fn dispatch(&mut self, action: Action, context: &Context) -> Outcome {
        match action {
            Action::Command(command) if command.applies(self.tab()) => {
                self.run(command, context)?
            }
            Action::Command(_) => self.tab().and_then(|tab| tab.lock()).map_or(Ok(()), Err)?,
            Action::Edit(edit) => self.edit(edit)?,
            Action::Select(selection) => self.tab_mut()?.select(selection),
            Action::Reveal(selection) => self.tab_mut()?.reveal(selection),
            Action::Place(form) => self.start_placing(form)?,
            Action::Paste(text) => self.paste(&text)?,
            Action::Enter(part) => self.enter(part)?,
            Action::Leave(depth) => self.leave(depth)?,
            Action::OpenCone(bit) => self.open_cone(bit, ConeSide::FanIn)?,
            Action::OpenReaders(bit) => self.open_cone(bit, ConeSide::FanOut)?,
            Action::SetInput(name, text) => self.set_input(name, &text)?,
            Action::Open(path) => self.open(path),
            Action::OpenWith(sources, options) => self.open_with(sources, options),
            Action::OpenExample(name) => self.open_example(name)?,
            Action::Activate(id) => self.activate(id),
            Action::Close(id) => self.close(id),
            Action::Discard(id) => self.discard(id),
            Action::Save { overwrite, then } => self.save(overwrite, then)?,
            Action::AskPath(purpose) => self.ask_path(purpose),
            Action::UsePath(purpose, path) => self.use_path(purpose, path)?,
            Action::Restore(index) => self.restore(index),
            Action::DiscardRecovered(index) => self
                .recovered
                .remove(index)
                .discard()
                .map_err(|it| it.to_string())?,
            Action::Workbench(action) => self.use_workbench(action)?,
            Action::Library(action) => self.use_libraries(action)?,
            Action::RefreshLibraries => self.refresh_libraries()?,
            Action::UseResult => self.use_result()?,
            Action::Plan(action) => self.dispatch_plan(action)?,
            Action::Steer(steer) => self.steer(steer)?,
            Action::Explain(action) => self.dispatch_explanation(action),
            Action::DismissBanner => self.tab_mut()?.banner = None,
            Action::Show(dialog) => self.dialog = Some(*dialog),
            Action::CloseDialog => self.dialog = None,
            Action::Refuse(reason) => return Err(reason),
        }
        Ok(())
    }

    fn run(&mut self, command: Command, context: &Context) -> Outcome {
        let selection = self
            .tab()
            .map(|tab| tab.selection.clone())
            .unwrap_or_default();
        let picker = |kind| Some(Dialog::Picker(Picker::new(kind, "")));
        match command {
            Command::New => self.new_design(),
            Command::Open => self.ask_path(Purpose::Open),
            Command::Save => self.save(false, Vec::new())?,
            Command::SaveAs => self.ask_path(Purpose::SaveAs { then: Vec::new() }),
            Command::Export => self.ask_path(Purpose::export_of(self.tab())),
            Command::ExportDerivation => self.ask_path(Purpose::ExportDerivation),
            Command::TypePaths => self.change_settings(|settings| settings.type_paths ^= true),
            Command::Close => self.close(self.tabs[self.active].id),
            Command::Quit => self.quit(context),
            Command::Undo => self.travel(crate::schematic::History::undo)?,
            Command::Redo => self.travel(crate::schematic::History::redo)?,
            Command::Cut => self
                .copy(context)
                .and_then(|()| self.edit_as("Cut", Edit::Delete(selection)))?,
            Command::Copy => self.copy(context)?,
            Command::Paste => self.paste_last_copy(context)?,
            Command::Duplicate => self.duplicate()?,
            Command::Delete => self.edit(Edit::Delete(selection))?,
            Command::SelectAll => self
                .tab_mut()
                .map(|tab| tab.select(Selection::of(tab.sheet().ids())))?,
            Command::Place => self.dialog = picker(PickerKind::Place),
            Command::Rename => self.start_renaming()?,
            Command::Replace => self.dialog = picker(PickerKind::Replace),
            Command::MakeBlock => self.dialog = Some(Dialog::NameBlock(String::new())),
            Command::Rotate => self.edit(Edit::Rotate(selection.parts))?,
            Command::Flip => self.edit(Edit::Flip(selection.parts))?,
            Command::ToggleLabel => self.toggle_label()?,
            Command::LayOut => self.edit(Edit::LayOut)?,
            Command::ZoomIn => self.tab_mut()?.canvas.zoom_by(ZOOM_STEP),
            Command::ZoomOut => self.tab_mut()?.canvas.zoom_by(1.0 / ZOOM_STEP),
            Command::Fit => self.tab_mut()?.canvas.aim = Some(Aim::Everything),
            Command::Find => self.dialog = picker(PickerKind::Find),
            Command::GoToDriver => self.tab_mut()?.go_to_drivers()?,
            Command::FanIn => self.isolate(ConeSide::FanIn)?,
            Command::FanOut => self.isolate(ConeSide::FanOut)?,
            Command::Enter => selection
                .only_part()
                .map_or(Ok(()), |part| self.enter(part))?,
            Command::Leave => self.leave(self.tabs[self.active].levels.len() - 2)?,
            Command::Unfold => self.toggle_repetition()?,
            Command::Theme => {
                self.change_settings(|it| it.dark = Some(context.theme() == egui::Theme::Light))
            }
            Command::Simulate => self.toggle_simulation()?,
            Command::Step => self.step_clock()?,
            Command::Restart => self.tab_mut()?.simulate(Vec::new()),
            Command::TruthTable => self.truth_table()?,
            Command::Implement => self.implement(Breadth::One)?,
            Command::Explore => self.implement(Breadth::Tradeoffs)?,
            Command::ImplementPanel => self.implement_form.is_open ^= true,
            Command::Alternatives => self.offer(RuleDirection::Forward)?,
            Command::Fold => self.offer(RuleDirection::Backward)?,
            Command::Lock => self.toggle_lock()?,
            Command::Check => self.ask_path(Purpose::Check),
            Command::Explain => self.explain()?,
            Command::Learn => self.open_workbench(),
            Command::Rules => self.browse_rules(),
            Command::Plan => self.show_plan()?,
            Command::Macrorules => self.browse_macrorules(),
            Command::Problem => self.dispatch_plan(PlanAction::OpenProblem(PROBLEMS[0].0))?,
            Command::Welcome => self.dialog = Some(Dialog::Welcome),
            Command::Palette => self.dialog = picker(PickerKind::Command),
            Command::Help => self.dialog = Some(Dialog::Help),
        }
        Ok(())
    }
}
