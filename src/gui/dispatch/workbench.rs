//! The jobs of the precedent workbench: reading, analyzing and keeping.

use std::sync::Arc;

use itertools::Itertools;

use super::Outcome;
use crate::base::JobControl;
use crate::base::format_count;
use crate::formats::ReadOptions;
use crate::gui::App;
use crate::gui::dialogs::{Dialog, expanded};
use crate::gui::jobs::Manner;
use crate::gui::workbench::{
    ANALYZING, Case, Decision, PortPairingMode, Source, Study, WorkbenchAction,
};
use crate::ir::Circuit;
use crate::learning::{LearnedRule, Precedent};
use crate::schematic::Site;
use crate::verify::PortPairing;
use crate::workspace::{Kept, Workspace, write_examples};

const READING: &str = "Reading the precedents";

type Reader = Box<dyn FnOnce(&Workspace) -> Result<Vec<Precedent>, String> + Send>;
type Recipe = Box<dyn FnOnce() -> Result<Arc<Circuit>, String> + Send>;

fn from_files(first: &str, second: Option<&str>) -> Reader {
    let (first, second) = (
        expanded(first.trim()),
        second.map(|path| expanded(path.trim())),
    );
    Box::new(move |workspace| {
        let read = workspace.read_precedents(
            &first,
            second.as_deref(),
            &ReadOptions::default(),
            PortPairing::ByName,
        );
        read.map_err(|error| error.to_string())
    })
}

fn from_sheets(name: &str, sources: [String; 2], recipes: [Recipe; 2]) -> Reader {
    let name = name.into();
    Box::new(move |_| {
        let [before, after] = recipes.map(|recipe| recipe().map(Arc::unwrap_or_clone));
        let blamed = |side: usize, error| format!("{}: {error}", sources[side]);
        let (before, after) = (
            before.map_err(|it| blamed(0, it))?,
            after.map_err(|it| blamed(1, it))?,
        );
        Ok(vec![Precedent {
            name,
            before,
            after,
            pairing: PortPairing::ByName,
            sources,
            reset: None,
        }])
    })
}

fn describe(
    lessons: usize,
    Kept {
        library, replaced, ..
    }: &Kept,
    workspace: &Workspace,
) -> String {
    let mut text = format!(
        "Kept {} in {}.",
        format_count(lessons, "rule"),
        library.display()
    );
    text.extend(replaced.iter().map(|it| {
        format!(
            " Re-analysis replaced {} by {}.",
            it.rule,
            it.by.iter().join(", ")
        )
    }));
    if !workspace
        .grammar()
        .library_names()
        .iter()
        .any(|name| workspace.library_path(name) == Some(library))
    {
        text += " That library is turned off.";
    }
    text
}

impl App {
    pub(super) fn open_workbench(&mut self) {
        self.dialog = Some(Dialog::Learn);
        self.survey_libraries();
    }

    pub(super) fn use_workbench(&mut self, action: WorkbenchAction) -> Outcome {
        self.workbench.message = None;
        match action {
            WorkbenchAction::Load => self.read_precedents()?,
            WorkbenchAction::LoadExamples => self.read_examples()?,
            WorkbenchAction::Turn(index) => {
                self.stop_analyzing();
                self.workbench.current = index;
                if self.workbench.case_mut()?.study.is_none() {
                    self.analyze()?;
                }
            }
            WorkbenchAction::Pair(pairing) => {
                self.change_ports(|case| case.pairing = pairing)?;
                if pairing != PortPairingMode::ByHand {
                    self.analyze()?;
                }
            }
            WorkbenchAction::Exchange(rows) => {
                self.change_ports(|it| it.ports.iter_mut().for_each(|it| it.swap_partners(rows)))?
            }
            WorkbenchAction::Analyze => self.analyze()?,
            WorkbenchAction::Accept(indices) => self.accept(indices)?,
            WorkbenchAction::Discard(index) => self.decide(&[index], Decision::Discarded)?,
            WorkbenchAction::Reconsider(index) => self.decide(&[index], Decision::Pending)?,
        }
        Ok(())
    }

    fn reader(&self) -> Result<Reader, String> {
        let (form, libraries) = (&self.workbench.form, self.libraries());
        Ok(match form.source {
            Source::Files => from_files(&form.paths[0], Some(&form.paths[1])),
            Source::Folder => from_files(&form.folder, None),
            Source::Sheets => {
                let tabs = form.tabs(self).ok_or("Open two designs first")?;
                let recipes = tabs.map(|tab| Box::new(tab.specification(&libraries)) as Recipe);
                from_sheets(
                    tabs[0].project().top().name(),
                    tabs.map(|tab| tab.title()),
                    recipes,
                )
            }
            Source::Edits => {
                let tab = self.tab().ok_or("Open a design first")?;
                let project = form
                    .since(tab)
                    .ok_or("Change the logic of the design first")?
                    .1
                    .project
                    .clone();
                let now = Box::new(tab.specification(&libraries));
                let earlier = move || {
                    project
                        .circuit(&Site::default(), &libraries)
                        .map(Arc::new)
                        .map_err(|it| it.to_string())
                };
                let sources =
                    ["before", "after"].map(|when| format!("{} {when} editing", tab.title()));
                from_sheets(
                    tab.project().top().name(),
                    sources,
                    [Box::new(earlier), now],
                )
            }
        })
    }

    fn read_precedents(&mut self) -> Outcome {
        let (workspace, read) = (self.workspace.clone(), self.reader()?);
        self.stop_analyzing();
        let work = move |_: &_| {
            read(&workspace).map(|precedents| precedents.into_iter().map(Case::new).collect())
        };
        self.jobs
            .spawn((READING, Manner::Cancellable), work, |app, cases| {
                (app.workbench.cases, app.workbench.current) = (cases?, 0);
                app.analyze()
            });
        Ok(())
    }

    fn read_examples(&mut self) -> Outcome {
        let home = self
            .workspace
            .setup()
            .home
            .as_ref()
            .ok_or("There is no data folder for the examples; set AKIN_HOME")?;
        let folder = home.join("examples");
        let write = move |_: &_| write_examples(&folder).map(|_| folder.join("lessons"));
        self.jobs
            .spawn((READING, Manner::Cancellable), write, |app, lessons| {
                let (form, lessons) = (
                    &mut app.workbench.form,
                    lessons.map_err(|error| error.to_string())?,
                );
                (form.source, form.folder) = (Source::Folder, lessons.to_string_lossy().into());
                app.read_precedents()
            });
        Ok(())
    }

    /// A job that is stopped gives no result, so none can land on another precedent than its own.
    pub(super) fn stop_analyzing(&mut self) {
        self.jobs
            .0
            .iter()
            .filter(|job| [READING, ANALYZING].contains(&job.label))
            .for_each(|job| job.control.request_abort());
    }

    fn change_ports(&mut self, change: impl FnOnce(&mut Case)) -> Outcome {
        self.stop_analyzing();
        let case = self.workbench.case_mut()?;
        case.study = None;
        change(case);
        Ok(())
    }

    fn analyze(&mut self) -> Outcome {
        self.stop_analyzing();
        let (workspace, precedent) = (self.workspace.clone(), self.workbench.case_mut()?.paired());
        let work = move |control: &JobControl| Study::of(precedent()?, &workspace, control);
        self.jobs
            .spawn((ANALYZING, Manner::Cancellable), work, |app, study| {
                app.workbench.case_mut()?.study = Some(study?);
                Ok(())
            });
        Ok(())
    }

    fn decide(&mut self, indices: &[usize], decision: Decision) -> Outcome {
        let proposals = self.workbench.study_mut()?.proposals.iter_mut().enumerate();
        proposals
            .filter(|(index, _)| indices.contains(index))
            .for_each(|(_, it)| it.decision = decision);
        Ok(())
    }

    fn accept(&mut self, indices: Vec<usize>) -> Outcome {
        self.stop_analyzing();
        let (into, proposals) = (
            self.workbench.into.clone(),
            &self.workbench.study_mut()?.proposals,
        );
        let chosen = indices.iter().filter_map(|index| proposals.get(*index));
        let lessons = chosen
            .map(|it| LearnedRule {
                name: it.name.trim().into(),
                ..it.lesson.clone()
            })
            .collect_vec();
        let keep = move |workspace: &Workspace, control: &JobControl| {
            workspace.keep(&lessons, into.as_deref(), control)
        };
        // Stop ends the re-analysis. The rules are kept all the same.
        self.change_libraries(Manner::Stoppable, keep, move |app, kept| {
            if kept.is_ok() {
                app.workbench
                    .forget_open_studies(Some(app.workbench.current));
                _ = app.decide(&indices, Decision::Accepted);
            }
            app.workbench.message =
                Some(kept.map(|kept| describe(indices.len(), &kept, &app.workspace)));
        })
    }
}
