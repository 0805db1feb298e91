//! Opening, saving, exporting and closing, and the copies that keep work from being lost.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::{Context, ViewportCommand};

use super::Outcome;
use crate::base::JobControl;
use crate::formats::{ReadOptions, WriteOptions, ron, vcd};
use crate::frontend::SourceSet;
use crate::gui::dialogs::{Dialog, PathForm, Purpose};
use crate::gui::jobs::Manner;
use crate::gui::library::Change;
use crate::gui::tab::{Banner, TabId};
use crate::gui::{Action, App, Command, Tab};
use crate::schematic::Project;
use crate::schematic::svg;
use crate::workspace::{
    self, DesignFile, Document, EXAMPLES, LibrarySource, RunFiles, SaveError, Settings, Workspace,
};

/// No one cancels a dialog this fast, so one that returns nothing sooner was never shown.
const NO_DIALOG: Duration = Duration::from_millis(700);
const NO_TRANSISTORS: &str = "SPICE needs transistors: set Target to Transistors in the Implement panel, run, and export that result";

impl App {
    pub(super) fn add_tab(&mut self, mut tab: Tab) {
        self.last_number += 1;
        tab.id = TabId(self.last_number);
        if let Some(subject_id) = tab.made().map(|made| made.run.subject.tab)
            && let Some(subject) = self.tab_by_id(subject_id)
        {
            tab.input_files = subject.list_files();
        }
        self.tabs.push(tab);
        self.active = self.tabs.len() - 1;
    }

    /// Loads and draws a named document off the UI thread, and then brings it to the front.
    pub(crate) fn open_tab(
        &mut self,
        load: impl FnOnce(&Workspace) -> Result<(String, Document), String> + Send + 'static,
    ) {
        self.open_cancellable_tab(|workspace, _| load(workspace));
    }

    /// Like [`Self::open_tab`], but passes the job's control to `load`.
    fn open_cancellable_tab(
        &mut self,
        load: impl FnOnce(&Workspace, &JobControl) -> Result<(String, Document), String>
        + Send
        + 'static,
    ) {
        let workspace = self.workspace.clone();
        let work = move |control: &JobControl| {
            load(&workspace, control).map(|(name, it)| {
                (
                    it.notes.join(" "),
                    Tab::new(name, it, &workspace.context().catalog),
                )
            })
        };
        self.jobs
            .spawn(("Opening", Manner::Cancellable), work, |app, opened| {
                let (notes, tab) = opened?;
                app.add_tab(tab);
                if !notes.is_empty() {
                    app.say(notes);
                }
                Ok(())
            });
    }

    pub(super) fn new_design(&mut self) {
        self.add_tab(Tab::new(
            "Untitled".into(),
            Document::of(Project::empty("untitled")),
            &self.libraries(),
        ));
    }

    pub(super) fn open(&mut self, path: PathBuf) {
        match SourceSet::from_path(&path) {
            Ok(sources) => self.open_with(sources, ReadOptions::default()),
            Err(error) => self.report(Err(error.to_string())),
        }
    }

    pub(super) fn open_with(&mut self, sources: SourceSet, options: ReadOptions) {
        let path = sources.path().to_path_buf();
        if workspace::holds_problem(&path) {
            let opened = self.open_problem(&path);
            return self.report(opened);
        }
        let real = path.canonicalize().ok();
        if let Some(index) = self.tabs.iter().position(|tab| {
            tab.file
                .as_ref()
                .is_some_and(|it| Some(&it.path) == real.as_ref())
        }) {
            self.active = index;
            return;
        }
        if real.is_some() {
            self.change_settings(|settings| settings.remember(&path));
        }
        self.open_cancellable_tab(move |workspace, control| {
            let control = control.clone();
            let options = ReadOptions { control, ..options };
            let document = workspace
                .open_with_defaults(&sources, &options)
                .map_err(|error| error.to_string())?;
            Ok((
                path.file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into(),
                document,
            ))
        });
    }

    pub(super) fn open_example(&mut self, name: &'static str) -> Outcome {
        let (_, text) = EXAMPLES
            .iter()
            .find(|(known, _)| *known == name)
            .ok_or("There is no such example")?;
        let design = ron::parse(text).map_err(|error| error.to_string())?;
        match self
            .tabs
            .iter()
            .position(|tab| tab.title() == name && !tab.is_modified())
        {
            Some(index) => self.active = index,
            None => self.open_tab(move |workspace| {
                Ok((name.into(), workspace.design_document(&design, &[])))
            }),
        }
        Ok(())
    }

    pub(super) fn restore(&mut self, index: usize) {
        let (work, workspace) = (self.recovered.remove(index), self.workspace.clone());
        let load = move |_: &_| {
            let document = Document {
                file: work.file,
                ..workspace.design_document(&work.design, &[])
            };
            (
                Tab::new(
                    work.design.top.name.to_string(),
                    document,
                    &workspace.context().catalog,
                ),
                work.copy,
            )
        };
        self.jobs
            .spawn(("Opening", Manner::Shown), load, |app, (tab, copy)| {
                app.add_tab(Tab { saved: None, ..tab });
                let tab = &app.tabs[app.active];
                app.autosave.iter().for_each(|it| {
                    it.keep(
                        tab.id.0,
                        tab.project().clone(),
                        tab.file.clone(),
                        Some(copy.clone()),
                    )
                });
                Ok(())
            });
    }

    pub(super) fn activate(&mut self, id: TabId) {
        self.active = self
            .tabs
            .iter()
            .position(|tab| tab.id == id)
            .unwrap_or(self.active);
    }

    pub(super) fn close(&mut self, id: TabId) {
        if self.tab_by_id(id).is_some_and(|tab| tab.is_modified()) {
            self.activate(id);
            self.dialog = Some(Dialog::Unsaved {
                tab: id,
                then: Vec::new(),
            });
        } else {
            self.discard(id);
        }
    }

    pub(super) fn discard(&mut self, id: TabId) {
        let Some(index) = self.tabs.iter().position(|tab| tab.id == id) else {
            return;
        };
        self.autosave
            .iter()
            .for_each(|autosave| autosave.forget(id.0));
        let tab = self.tabs.remove(index);
        self.active =
            (self.active - usize::from(index < self.active)).min(self.tabs.len().saturating_sub(1));
        self.jobs.discard(tab);
    }

    pub(super) fn quit(&mut self, context: &Context) {
        if let Some(index) = self.tabs.iter().position(Tab::is_modified) {
            self.active = index;
            self.dialog = Some(Dialog::Unsaved {
                tab: self.tabs[index].id,
                then: vec![Action::Command(Command::Quit)],
            });
        } else {
            self.may_quit = true;
            context.send_viewport_cmd(ViewportCommand::Close);
        }
    }

    pub(super) fn save(&mut self, overwrite: bool, then: Vec<Action>) -> Outcome {
        match self.tab_mut()?.file.clone() {
            Some(file) if overwrite => {
                self.save_to(DesignFile::chosen(&file.path, Some(&file)), then)?
            }
            Some(file) => self.save_to(file, then)?,
            None => self.ask_path(Purpose::SaveAs { then }),
        }
        Ok(())
    }

    fn save_to(&mut self, file: DesignFile, then: Vec<Action>) -> Outcome {
        let tab = self.tab_mut()?;
        if !tab.is_exact {
            return Err("This circuit cannot be saved as a design; export it instead".into());
        }
        // Nothing else happens until the file is written, so two saves never race.
        tab.is_busy = true;
        let (id, version) = (tab.id, tab.history.current().clone());
        self.jobs.spawn(
            ("Saving", Manner::Shown),
            move |_| file.save(&version.project.design()),
            move |app, saved| {
                let Some(tab) = app.tab_by_id(id) else {
                    return Ok(());
                };
                tab.is_busy = false;
                match saved {
                    Err(SaveError::ChangedOnDisk) => {
                        app.dialog = Some(Dialog::ChangedOnDisk { then })
                    }
                    Err(error) => return Err(format!("Not saved: {error}")),
                    Ok(file) => {
                        (tab.file, tab.saved) = (Some(file.clone()), Some(version.revision));
                        app.say(format!("Saved {}", file.path.display()));
                        app.change_settings(|settings| settings.remember(&file.path));
                        app.waiting.extend(then);
                    }
                }
                Ok(())
            },
        );
        Ok(())
    }

    /// Tries the desktop's dialog, and falls back on a typed path where there is none.
    pub(super) fn ask_path(&mut self, purpose: Purpose) {
        let form = PathForm::new(purpose, self);
        if self.settings.type_paths {
            self.dialog = Some(Dialog::Path(form));
            return;
        }
        let ask = move |_: &_| {
            let started = Instant::now();
            (form.ask_desktop(), started.elapsed() < NO_DIALOG, form)
        };
        self.dialog = Some(Dialog::Desktop);
        self.jobs.spawn(
            ("Choosing a file", Manner::Quiet),
            ask,
            |app, (path, was_not_shown, form)| {
                // The user may have turned to a typed path meanwhile.
                if !matches!(app.dialog, Some(Dialog::Desktop)) {
                    return Ok(());
                }
                app.dialog = None;
                match path {
                    Some(path) if form.purpose.completed(&path) == path => {
                        return app.use_path(form.purpose, path);
                    }
                    Some(path) => app.dialog = Some(Dialog::Path(form.with_path(&path))),
                    None if was_not_shown => app.dialog = Some(Dialog::Path(form)),
                    None => app.dialog = form.purpose.asker(),
                }
                Ok(())
            },
        );
    }

    pub(super) fn use_path(&mut self, purpose: Purpose, path: PathBuf) -> Outcome {
        self.dialog = purpose.asker().or(self.dialog.take());
        if purpose.replaces() {
            self.check_output(&purpose, &path)?;
        }
        match purpose {
            Purpose::Open => self.open(path),
            Purpose::SaveAs { then } => {
                let file = DesignFile::chosen(&path, self.tab_mut()?.file.as_ref());
                self.save_to(file, then)?;
            }
            Purpose::Export(_) => self.export(path)?,
            Purpose::Cells => self.implement_form.cells = Some(path),
            Purpose::ExportDerivation => self.export_derivation(path)?,
            Purpose::Like => self.follow_derivation(path),
            Purpose::Check => self.check_against(path)?,
            Purpose::Precedent(side) => {
                self.workbench.form.paths[side] = path.to_string_lossy().into()
            }
            Purpose::Precedents => self.workbench.form.folder = path.to_string_lossy().into(),
            Purpose::AddLibrary => self.act(Change::Switch(LibrarySource::File(path), true).into()),
            Purpose::CopyRule(name) => self.act(Change::Copy(name, path).into()),
        }
        Ok(())
    }

    /// Returns an error if writing to `path` would replace a library, or a file that an open tab or a panel uses.
    fn check_output(&self, purpose: &Purpose, path: &Path) -> Outcome {
        let mut inputs = Vec::new();
        for (index, tab) in self.tabs.iter().enumerate() {
            let is_saved = index == self.active && matches!(purpose, Purpose::SaveAs { .. });
            if !is_saved {
                inputs.extend(tab.list_files());
            } else if tab.file.as_ref().is_some_and(|file| file.is_at(path)) {
                return Ok(());
            } else {
                inputs.extend(tab.input_files.clone());
            }
            if let Some(Banner::Check { against, .. }) = &tab.banner {
                inputs.push(against.clone());
            }
            inputs.extend(tab.made().and_then(|made| made.run.subject.cells.clone()));
        }
        let form = &self.implement_form;
        inputs.extend(form.cells.clone());
        inputs.extend(form.like.as_ref().and_then(|model| model.path.clone()));
        let precedents = &self.workbench.form;
        let precedent_paths = precedents.paths.iter().chain([&precedents.folder]);
        let sources = precedent_paths
            .filter(|text| !text.is_empty())
            .filter_map(|text| SourceSet::from_path(Path::new(text)).ok());
        let files = RunFiles {
            sources: sources.collect(),
            inputs,
            outputs: vec![path.into()],
            ..RunFiles::default()
        };
        let checked = self.workspace.setup().check_outputs(&files);
        checked.map_err(|error| error.to_string())
    }

    fn export(&mut self, path: PathBuf) -> Outcome {
        let (workspace, libraries) = (self.workspace.clone(), self.libraries());
        let tab = self.tab_mut()?;
        let workspace = tab.select_workspace(workspace);
        let has = |extension: &str| {
            path.extension()
                .is_some_and(|it| it.eq_ignore_ascii_case(extension))
        };
        let waves = has("vcd").then(|| {
            tab.trace()
                .map(vcd::print)
                .ok_or("Simulate first, to have waveforms to export")
        });
        let (waves, picture, circuit) = (
            waves.transpose()?,
            has("svg").then(|| tab.view.clone()),
            tab.specification(&libraries),
        );
        // A small result is drawn on one sheet, but exported with its networks as they are.
        let result = tab
            .result()
            .filter(|run| run.has_transistors() || !has("sp"))
            .cloned();
        let is_spice = has("sp");
        let write = move |_: &_| {
            let bytes = waves.or_else(|| {
                picture.map(|view| svg::print(&view.scene, view.sheet.name()).into_bytes())
            });
            let notes = match bytes {
                Some(bytes) => workspace::save(&path, &bytes).map(|()| Vec::new()),
                None if let Some(run) = result => workspace.write_result(&run.outcome, &path),
                None => {
                    let circuit = circuit()?;
                    if is_spice && circuit.transistor_count() == 0 {
                        return Err(NO_TRANSISTORS.to_owned());
                    }
                    workspace.write(&circuit, &path, &WriteOptions::default())
                }
            };
            notes
                .map(|notes| format!("Exported {}. {}", path.display(), notes.join(" ")))
                .map_err(|it| it.to_string())
        };
        self.jobs
            .spawn(("Exporting", Manner::Shown), write, |app, written| {
                written.map(|text| app.say(text))
            });
        Ok(())
    }

    pub(super) fn change_settings(&mut self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.settings);
        self.store_settings();
    }

    pub(crate) fn store_settings(&mut self) {
        // Libraries are switched in the file itself, so the window's copy of that part may be out of date.
        let merge = |old: &mut Settings| {
            *old = Settings {
                libraries: old.libraries.clone(),
                ..self.settings.clone()
            }
        };
        let stored = self
            .workspace
            .setup()
            .home
            .as_ref()
            .map_or(Ok(()), |home| Settings::update(home, merge));
        self.report(stored.map_err(|error| format!("Settings are not kept: {error}")));
    }

    /// Has a copy written of each tab whose unsaved work has changed, and removed for each that is saved.
    pub(crate) fn keep_copies(&mut self) {
        let Some(autosave) = &self.autosave else {
            return;
        };
        for tab in &mut self.tabs {
            let wanted = tab.is_modified().then_some(tab.history.current().revision);
            match std::mem::replace(&mut tab.autosaved, wanted) {
                before if before == wanted => {}
                _ if wanted.is_some() => {
                    autosave.keep(tab.id.0, tab.project().clone(), tab.file.clone(), None)
                }
                _ => autosave.forget(tab.id.0),
            }
        }
        self.report(
            autosave
                .error()
                .map_or(Ok(()), |error| Err(format!("Autosave failed: {error}"))),
        );
    }
}
