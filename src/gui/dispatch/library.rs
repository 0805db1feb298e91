//! The jobs of the library browser, and taking up libraries that have changed.

use std::sync::Arc;
use std::time::SystemTime;

use super::Outcome;
use crate::base::JobControl;
use crate::base::Name;
use crate::elaboration::Design;
use crate::gui::App;
use crate::gui::dialogs::Dialog;
use crate::gui::jobs::Manner;
use crate::gui::library::{Change, LibraryAction, Selected};
use crate::schematic::{Selection, sketch};
use crate::workspace::{Error, Setup, Shelved, Workspace};

const CHANGING: &str = "Changing the libraries";

/// Which libraries are on, and when each of their files was last written.
#[derive(PartialEq)]
pub(crate) struct Edition(Vec<Shelved>, Vec<Option<SystemTime>>);

impl Edition {
    pub fn of(setup: &Setup) -> Self {
        let shelf = setup.shelf();
        let times = setup
            .writable(&shelf)
            .map(|(_, path)| path.metadata().and_then(|it| it.modified()).ok())
            .collect();
        Self(shelf, times)
    }
}

impl Change {
    /// Says what was done.
    fn make(&self, workspace: &Workspace) -> Result<String, Error> {
        Ok(match self {
            Self::Rename(name, new) => workspace
                .rename(name, new)
                .map(|()| format!("Renamed {name} to {new}."))?,
            Self::Retract(name) => workspace
                .retract(name)
                .map(|_| format!("Retracted {name}."))?,
            Self::Restore(name) => workspace
                .restore(name)
                .map(|()| format!("Restored {name}."))?,
            Self::Copy(name, path)
                if workspace
                    .copy_rules(std::slice::from_ref(name), Some(path))?
                    .is_empty() =>
            {
                format!("{} has {name} already.", path.display())
            }
            Self::Copy(name, path) => workspace
                .setup()
                .shelve(path)
                .map(|()| format!("Copied {name} to {}.", path.display()))?,
            Self::Switch(source, is_on) => {
                workspace.setup().switch(source, *is_on)?;
                format!(
                    "Turned {} {}.",
                    source.title(),
                    if *is_on { "on" } else { "off" }
                )
            }
        })
    }
}

impl App {
    pub(super) fn browse_rules(&mut self) {
        (self.dialog, self.browser.message) = (Some(Dialog::Rules), None);
        self.survey_libraries();
    }

    pub(super) fn use_libraries(&mut self, action: LibraryAction) -> Outcome {
        self.browser.message = None;
        match action {
            LibraryAction::Select(name) => self.select_rule(name),
            LibraryAction::Verify(name) => {
                let judge = |workspace: &Workspace, name: &Name, control: &JobControl| {
                    Ok(workspace
                        .grammar()
                        .verify_rule(name, control)
                        .map_err(Error::from)?)
                };
                self.study_rule(
                    ("Verifying", Manner::Cancellable),
                    name,
                    judge,
                    |it, found| it.judgement = Some(found),
                );
            }
            LibraryAction::Find(name) => self.find_rule(name)?,
            LibraryAction::Change(change) => self.change(change)?,
        }
        Ok(())
    }

    pub(crate) fn is_changing_libraries(&self) -> bool {
        self.jobs.0.iter().any(|job| job.label == CHANGING)
    }

    /// Writes to the libraries off the UI thread, and then loads them afresh, whether or not all went well.
    pub(crate) fn change_libraries<T: Send + 'static>(
        &mut self,
        manner: Manner,
        change: impl FnOnce(&Workspace, &JobControl) -> Result<T, Error> + Send + 'static,
        finish: impl FnOnce(&mut App, Result<T, String>) + Send + 'static,
    ) -> Outcome {
        if self.is_changing_libraries() {
            return Err("The libraries are still being changed".into());
        }
        let workspace = self.workspace.clone();
        let work = move |control: &JobControl| {
            (
                change(&workspace, control),
                Edition::of(workspace.setup()),
                Workspace::open(workspace.setup().clone()),
            )
        };
        self.jobs.spawn(
            (CHANGING, manner),
            work,
            |app, (changed, edition, reopened)| {
                app.edition = edition;
                let reopened = reopened.map(|workspace| {
                    let old = std::mem::replace(&mut app.workspace, Arc::new(workspace));
                    app.jobs.discard(old);
                });
                finish(app, changed.map_err(|error| error.to_string()));
                app.survey_libraries();
                reopened.map_err(|error| error.to_string())?;
                app.redraw_all()
            },
        );
        Ok(())
    }

    /// Takes up what other programs have done to the libraries.
    pub(super) fn refresh_libraries(&mut self) -> Outcome {
        if self.is_changing_libraries() || self.edition == Edition::of(self.workspace.setup()) {
            return Ok(());
        }
        self.change_libraries(
            Manner::Shown,
            |_, _| Ok(()),
            |app, _| {
                app.say("The libraries have changed on disk, and were loaded again.");
                let warnings = app.workspace.setup().list_library_warnings();
                if !warnings.is_empty() {
                    app.report(Err(warnings.join(" ")));
                }
            },
        )
    }

    /// Block types may have come or gone.
    fn redraw_all(&mut self) -> Outcome {
        let active = self.active;
        let redrawn = (0..self.tabs.len()).try_for_each(|index| {
            (self.active, self.tabs[index].build_key) = (index, None);
            if self.tabs[index].is_busy {
                Ok(())
            } else {
                self.redraw()
            }
        });
        self.active = active;
        redrawn
    }

    /// Reads the switches and the counts, which any run may have changed, and draws the selected rule afresh.
    pub(crate) fn survey_libraries(&mut self) {
        let workspace = self.workspace.clone();
        let work = move |_: &_| {
            (
                workspace.setup().shelf(),
                workspace.usage().unwrap_or_default(),
            )
        };
        self.jobs.spawn(
            ("Reading the settings", Manner::Quiet),
            work,
            |app, read| {
                (app.browser.shelf, app.browser.usage) = read;
                Ok(())
            },
        );
        if let Some(selected) = self.browser.selected.take() {
            self.select_rule(selected.name);
        }
    }

    fn change(&mut self, change: Change) -> Outcome {
        let made = change.clone();
        let finish = |app: &mut App, message: Result<String, String>| {
            match change {
                Change::Rename(_, name) if message.is_ok() => app.browser.go_to(name.into()),
                _ => {}
            }
            app.stop_analyzing();
            app.workbench.forget_open_studies(None);
            app.browser.message = Some(message);
        };
        self.change_libraries(
            Manner::Shown,
            move |workspace, _| made.make(workspace),
            finish,
        )
    }

    fn select_rule(&mut self, name: Name) {
        if self.workspace.grammar().find_rule(&name).is_none() {
            return;
        }
        self.browser.select(name.clone());
        let draw = |workspace: &Workspace, name: &Name, _: &JobControl| {
            let (rule, catalog) = (workspace.rule(name)?.1, &workspace.context().catalog);
            Ok([&rule.left, &rule.right]
                .map(|side| sketch(&Design::new(side.clone(), Vec::new()), catalog)))
        };
        self.study_rule(
            ("Drawing a rule", Manner::Quiet),
            name,
            draw,
            |selected, sides| selected.sides = Some(sides),
        );
    }

    fn find_rule(&mut self, name: Name) -> Outcome {
        let tab = self.tab_mut()?;
        tab.require_no_problems()?;
        if tab.index.is_some() {
            return Err(
                "This circuit is drawn closed. Open a cone of it, or use `akin rules find`.".into(),
            );
        }
        let (sheet, (project, site)) = (tab.view.sheet.clone(), tab.place());
        let find = move |workspace: &Workspace, name: &Name, control: &JobControl| {
            let circuit = project.circuit(&site, &workspace.context().catalog)?;
            let parts = sheet.parts_of_blocks(&circuit);
            let places = workspace.grammar().list_match_sites(
                &circuit,
                |rule| rule.name == *name,
                control,
            )?;
            let selection = |blocks: &[_]| {
                Selection::of(blocks.iter().filter_map(|block| parts.get(block)).copied())
            };
            let mut selections: Vec<Selection> =
                places.iter().map(|(_, blocks)| selection(blocks)).collect();
            // The copies of a repeated block are one part.
            selections.dedup();
            Ok(selections)
        };
        self.study_rule(
            ("Matching", Manner::Cancellable),
            name,
            find,
            |selected, found| selected.places = Some(found),
        );
        Ok(())
    }

    /// Works something out about a rule off the UI thread, and notes it if the rule is still selected.
    fn study_rule<T: Send + 'static>(
        &mut self,
        job: (&'static str, Manner),
        name: Name,
        work: impl FnOnce(&Workspace, &Name, &JobControl) -> Result<T, Box<dyn std::error::Error>>
        + Send
        + 'static,
        note: impl FnOnce(&mut Selected, T) + Send + 'static,
    ) {
        let workspace = self.workspace.clone();
        let work = move |control: &JobControl| {
            (
                work(&workspace, &name, control).map_err(|error| error.to_string()),
                name,
            )
        };
        self.jobs.spawn(job, work, |app, (found, name)| {
            app.browser
                .selected_as(&name)
                .map_or(Ok(()), |selected| found.map(|found| note(selected, found)))
        });
    }
}
