//! Implementing a design, looking into its results, and refining or folding parts of it by hand.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use super::Outcome;
use super::engine::text;
use crate::base::JobControl;
use crate::base::Name;
use crate::elaboration::{BlockCatalog, Design};
use crate::flow::{SynthesisParams, SynthesisTarget, explore_pareto_front};
use crate::gui::dialogs::Dialog;
use crate::gui::implement::offers::OfferList;
use crate::gui::implement::{Account, IMPLEMENTING, Made, Model, Run, Steer, Subject, derivation};
use crate::gui::jobs::Manner;
use crate::gui::plans::DesignPlan;
use crate::gui::tab::Banner;
use crate::gui::{App, Tab};
use crate::report::{summarize_derivation, trace_origins};
use crate::schematic::{Edit, Form, PartId, Selection, sketch};
use crate::verify::RuleDirection;
use crate::workspace::{
    Choice, InitialValueChoice, Offer, Setup, Workspace, for_viewing, read_derivation,
    write_derivation,
};

const OFFERING: &str = "Finding alternatives";

/// How many results to look for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Breadth {
    One,
    Tradeoffs,
}

fn with_cells(workspace: Arc<Workspace>, cells: Option<PathBuf>) -> Result<Arc<Workspace>, String> {
    match cells {
        None => Ok(workspace),
        Some(path) => Workspace::open(Setup {
            cells: vec![path],
            ..workspace.setup().clone()
        })
        .map(Arc::new)
        .map_err(text),
    }
}

/// A block with Copies gets a new block type, and those all look alike from outside.
fn seen_from_inside(mut offer: Offer, choice: &Choice, libraries: &Arc<BlockCatalog>) -> Offer {
    if let [block] = offer.step.swap.blocks.as_slice() {
        offer.picture = sketch(
            &Design::new(block.clone(), choice.project.design().blocks),
            libraries,
        );
    }
    offer
}

impl App {
    pub(super) fn steer(&mut self, steer: Steer) -> Outcome {
        match steer {
            Steer::SetForm(form) => self.implement_form = form,
            Steer::OpenRun(run) => self.open_run(run),
            Steer::ShowStep(step) => self.show_step(step)?,
            Steer::RevealOrigin(part) => self.reveal_origin(part)?,
            Steer::Take(step, instance) => {
                let refinement = (step.way == RuleDirection::Forward).then_some(instance);
                self.edit_noting(&step.swap.name, Edit::Swap(step.swap.clone()), refinement)?;
                self.tab_mut()?.hand_steps.push(step);
            }
        }
        Ok(())
    }

    /// The tab in front, or the design that it is a result of.
    fn design_tab(&self) -> Result<&Tab, String> {
        let tab = self.tab().ok_or("Open or start a design first")?;
        let design = tab
            .made()
            .and_then(|made| self.tabs.iter().find(|it| it.id == made.run.subject.tab));
        Ok(design.unwrap_or(tab))
    }

    pub(super) fn implement(&mut self, breadth: Breadth) -> Outcome {
        self.implement_form.is_open = true;
        if self.jobs.is_running(IMPLEMENTING) {
            return Err("An implementation is under way; wait for it, or cancel it".into());
        }
        let (tab, params) = (self.design_tab()?, self.implement_form.params()?);
        tab.require_no_problems()?;
        if tab.project().top().output_ports().next().is_none() {
            return Err("Add an Output first: there is nothing to implement".into());
        }
        let (target, given) = (
            self.implement_form.target,
            self.implement_form.both_polarities.split([',', ' ']),
        );
        let given = given
            .filter(|name| !name.is_empty())
            .map(Name::new)
            .collect_vec();
        let subject = Subject {
            tab: tab.id,
            logic: tab.history.current().logic,
            sheet: Arc::new(tab.project().top().clone()),
            import: tab.unchanged_source(),
            cells: self
                .implement_form
                .cells
                .clone()
                .filter(|_| target == SynthesisTarget::Cells),
            workspace: self.workspace.clone(),
        };
        let (specification, like) = (
            tab.specification(&self.libraries()),
            self.implement_form.like.clone(),
        );
        let by_hand = tab.history.current().refinements.clone();
        let work = move |control: &JobControl| {
            control.report_progress("loading", 0.0);
            let subject = Subject {
                workspace: with_cells(subject.workspace, subject.cells.clone())?,
                ..subject
            };
            let (subject, specification) = (Arc::new(subject), specification()?);
            let engine = if subject.import.is_some() {
                Workspace::optimize
            } else {
                Workspace::implement
            };
            let default_choice = if subject.import.is_some() {
                InitialValueChoice::Refuse
            } else {
                InitialValueChoice::NewReset
            };
            let (specification, initial_values) = subject
                .workspace
                .prepare_initial_values(&specification, default_choice)
                .map_err(text)?;
            let params = SynthesisParams {
                initial_values,
                ..params
            };
            let by_hand = by_hand.into_iter().map(Arc::unwrap_or_clone).collect_vec();
            let run = |params: &SynthesisParams| {
                let outcome = match &like {
                    _ if target == SynthesisTarget::Transistors => subject
                        .workspace
                        .implement_transistors(&specification, &given, params, control),
                    Some(like) => subject.workspace.implement_like(
                        &specification,
                        &like.derivation,
                        params,
                        control,
                    ),
                    None => engine(&subject.workspace, &specification, params, control),
                };
                outcome
                    .map(|outcome| outcome.with_manual_steps(&by_hand))
                    .map_err(text)
            };
            let results = if breadth == Breadth::One {
                vec![(params, run(&params)?)]
            } else {
                explore_pareto_front(&params, control, run)?
            };
            Ok(results
                .into_iter()
                .map(|(params, outcome)| {
                    Arc::new(Run {
                        subject: subject.clone(),
                        params,
                        outcome,
                    })
                })
                .collect_vec())
        };
        self.jobs.spawn(
            (IMPLEMENTING, Manner::Cancellable),
            work,
            move |app, runs: Result<Vec<_>, String>| {
                for run in runs? {
                    app.keep_run(run.clone());
                    if breadth == Breadth::One {
                        app.open_run(run);
                    }
                }
                Ok(())
            },
        );
        Ok(())
    }

    pub(super) fn follow_derivation(&mut self, path: PathBuf) {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let model_path = Some(path.clone());
        let read = move |_: &JobControl| read_derivation(&path).map(Arc::new).map_err(text);
        self.jobs
            .spawn(("Opening", Manner::Cancellable), read, |app, derivation| {
                app.implement_form.like = Some(Model {
                    name,
                    path: model_path,
                    derivation: derivation?,
                });
                Ok(())
            });
    }

    pub(super) fn export_derivation(&mut self, path: PathBuf) -> Outcome {
        let run = self
            .tab_mut()?
            .made()
            .ok_or("Only a result has a derivation: implement the design first")?
            .run
            .clone();
        let write = move |_: &JobControl| {
            write_derivation(&path, &run.outcome.derivation)
                .map(|()| format!("Exported {}.", path.display()))
        };
        self.jobs
            .spawn(("Exporting", Manner::Shown), write, |app, written| {
                written.map(|it| app.say(it)).map_err(text)
            });
        Ok(())
    }

    /// Only results of one design in one library of cells can be compared, and equal ones need one point.
    fn keep_run(&mut self, new: Arc<Run>) {
        let is_kept = |run: &Arc<Run>| {
            let subject = &run.subject;
            let is_comparable =
                (subject.logic, &subject.cells) == (new.subject.logic, &new.subject.cells);
            match subject.tab == new.subject.tab {
                true => is_comparable && run.cost() != new.cost(),
                false => self.tabs.iter().any(|tab| tab.id == subject.tab),
            }
        };
        self.runs = self
            .runs
            .iter()
            .filter(|run| is_kept(run))
            .cloned()
            .chain([new.clone()])
            .collect();
        self.runs
            .sort_by(|a, b| a.outcome.quality.area.total_cmp(&b.outcome.quality.area));
    }

    fn tab_of_run(&self, run: &Arc<Run>, is_step: bool) -> Option<usize> {
        let shows = |made: &Made| Arc::ptr_eq(&made.run, run) && made.step.is_some() == is_step;
        self.tabs
            .iter()
            .position(|tab| tab.made().is_some_and(shows))
    }

    fn open_run(&mut self, run: Arc<Run>) {
        if let Some(index) = self.tab_of_run(&run, false) {
            self.active = index;
            return;
        }
        let (libraries, workspace) = (self.libraries(), self.workspace.clone());
        let draw = move |_: &JobControl| {
            let (Subject { tab: of, logic, .. }, outcome) = (&*run.subject, &run.outcome);
            let document =
                workspace.circuit_document(for_viewing(outcome.get_instances()).into_owned());
            let mut tab = Tab::new(String::new(), document, &libraries);
            let (score, steps) = (outcome.quality.clone(), outcome.derivation.step_count());
            let missed = run.params.max_delay.filter(|_| !outcome.meets_max_delay);
            tab.banner = Some(Banner::Result {
                proof: outcome.circuit.to_proof(),
                score,
                steps,
                missed,
                of: *of,
                logic: *logic,
            });
            let (derivation, reuse) = (outcome.derivation.clone().into(), outcome.reuse.clone());
            tab.plan = Some(
                DesignPlan {
                    derivation,
                    params: run.params,
                    reuse,
                }
                .into(),
            );
            tab.made =
                Some(Made::new(run.clone(), outcome.quality.critical_path.clone()).drawn_in(&tab));
            (tab, run)
        };
        self.jobs.spawn(
            ("Drawing the result", Manner::Cancellable),
            draw,
            |app, (tab, run)| {
                match app.tab_of_run(&run, false) {
                    Some(index) => app.active = index,
                    None => app.add_tab(Tab {
                        name: app.title_for(&run),
                        ..tab
                    }),
                }
                app.retrace(run);
                Ok(())
            },
        );
    }

    /// `cam (cells)`, or `cam (cells 2)` and so on where that is taken.
    fn title_for(&self, run: &Run) -> String {
        let (design, parts) = (run.outcome.circuit.name(), run.parts());
        let numbered = (2..).map(|number| format!("{design} ({parts} {number})"));
        let mut titles = std::iter::once(format!("{design} ({parts})")).chain(numbered);
        titles
            .find(|title| self.tabs.iter().all(|tab| tab.title() != *title))
            .expect("numbers do not run out")
    }

    /// Works out the list of steps and the origin of each cell.
    fn retrace(&mut self, run: Arc<Run>) {
        let own = run.clone();
        let work = move |control: &JobControl| {
            let (
                Subject {
                    workspace,
                    sheet,
                    import,
                    ..
                },
                derivation,
            ) = (&*own.subject, &own.outcome.derivation);
            let (grammar, start) = (workspace.grammar(), &derivation.start);
            let entries = summarize_derivation(
                derivation,
                grammar,
                workspace.cell_table().map_err(text)?,
                control,
            )
            .map_err(text)?;
            let owners = import.as_ref().map_or_else(
                || sheet.owners_in_elaborated(start),
                |it| sheet.owners_in_drawn(start, &it.nets),
            );
            let origins = trace_origins(derivation, grammar.prover(), control).map_err(text)?;
            Ok(Arc::new(Account {
                entries,
                origins: origins
                    .into_iter()
                    .map(|block| owners[block?.index()])
                    .collect(),
            }))
        };
        self.jobs.spawn(
            ("Retracing the steps", Manner::Quiet),
            work,
            move |app, account: Result<_, String>| {
                let account = account?;
                let shown = app
                    .tabs
                    .iter_mut()
                    .filter_map(|tab| tab.made.as_mut())
                    .filter(|it| Arc::ptr_eq(&it.run, &run));
                shown.for_each(|made| made.account = Some(account.clone()));
                Ok(())
            },
        );
    }

    fn show_step(&mut self, step: usize) -> Outcome {
        const LABEL: &str = "Drawing the step";
        let (libraries, workspace) = (self.libraries(), self.workspace.clone());
        let repetition = self.tab_mut()?.repetition();
        let shown = self.tab_mut()?.made().ok_or("This tab holds no result")?;
        let (run, account) = (
            shown.run.clone(),
            shown
                .account
                .clone()
                .ok_or("The steps are still being retraced")?,
        );
        let entry = account
            .entries
            .get(step)
            .ok_or("There is no such step")?
            .clone();
        self.jobs.cancel(LABEL);
        let draw = move |control: &JobControl| {
            let (circuit, changed) = entry
                .build_snapshot(
                    &run.outcome.derivation,
                    run.subject.workspace.grammar().prover(),
                    control,
                )
                .map_err(text)?;
            let name = format!("{} (step {})", circuit.name(), step + 1);
            let mut tab = Tab::new(
                name,
                workspace.circuit_document_as(circuit.into(), repetition),
                &libraries,
            );
            let made = Made::new(run.clone(), changed).drawn_in(&tab);
            tab.made = Some(Made {
                account: Some(account),
                step: Some(step),
                ..made
            });
            tab.banner = Some(Banner::Step(derivation::summary(&entry)));
            Ok((tab, run))
        };
        self.jobs.spawn(
            (LABEL, Manner::Cancellable),
            draw,
            |app, drawn: Result<_, String>| {
                let (tab, run) = drawn?;
                // All steps share one tab, unless the user has made something of it.
                if let Some(index) = app
                    .tab_of_run(&run, true)
                    .filter(|index| !app.tabs[*index].is_modified())
                {
                    app.discard(app.tabs[index].id);
                }
                app.add_tab(tab);
                Ok(())
            },
        );
        Ok(())
    }

    fn reveal_origin(&mut self, part: PartId) -> Outcome {
        let subject = self
            .tab_mut()?
            .made()
            .ok_or("This tab holds no result")?
            .run
            .subject
            .clone();
        let design = self
            .tab_by_id(subject.tab)
            .ok_or("The design that this implements has been closed")?;
        if design.project().top().part(part).map(|it| it.title())
            != subject.sheet.part(part).map(|it| it.title())
        {
            return Err("That block is no longer in the design".into());
        }
        let is_inside = design.levels.len() > 1;
        self.activate(subject.tab);
        self.waiting
            .push_front(crate::gui::Action::Reveal(Selection::of([part])));
        if is_inside { self.leave(0) } else { Ok(()) }
    }

    pub(super) fn toggle_lock(&mut self) -> Outcome {
        let tab = self.tab_mut()?;
        let blocks = tab
            .selection
            .parts
            .iter()
            .copied()
            .filter(|id| matches!(tab.sheet()[*id].form, Form::Block(_)));
        let edit = if blocks.clone().all(|id| tab.sheet()[id].is_locked()) {
            Edit::Unlock
        } else {
            Edit::Lock
        };
        match blocks.collect::<std::collections::BTreeSet<_>>() {
            blocks if blocks.is_empty() => Err("Only a block can be locked".into()),
            blocks => self.edit(edit(blocks)),
        }
    }

    /// Finds what the selection may be refined to, or folded into.
    pub(super) fn offer(&mut self, way: RuleDirection) -> Outcome {
        let (workspace, cells) = (self.workspace.clone(), self.implement_form.cells.clone());
        let libraries = self.libraries();
        self.jobs.cancel(OFFERING);
        let tab = self.tab_mut()?;
        let ((project, site), earlier) = (tab.place(), tab.hand_steps.clone());
        let place = |tab: &Tab| {
            (
                tab.id,
                tab.history.current().logic,
                tab.level().site.clone(),
                tab.levels.len(),
            )
        };
        let (asked_at, choice) = (
            place(tab),
            Choice {
                project,
                site,
                parts: tab.selection.parts.clone(),
            },
        );
        let subject = tab
            .selection
            .only_part()
            .map_or("the selection".into(), |id| tab.sheet()[id].title());
        let work = move |control: &JobControl| {
            let workspace = with_cells(workspace, cells)?;
            match way {
                RuleDirection::Forward => {
                    let offers = workspace.alternatives(&choice, control).map_err(text)?;
                    Ok(offers
                        .into_iter()
                        .map(|offer| seen_from_inside(offer, &choice, &libraries))
                        .collect())
                }
                RuleDirection::Backward => {
                    workspace.folds(&choice, &earlier, control).map_err(text)
                }
            }
        };
        self.jobs
            .spawn((OFFERING, Manner::Cancellable), work, move |app, offers| {
                let heading = match (way, offers.as_ref().map_err(Clone::clone)?.is_empty()) {
                    _ if app.dialog.is_some() || app.tab().map(place) != Some(asked_at) => {
                        return Ok(());
                    }
                    (RuleDirection::Forward, true) => {
                        return Err(format!("No rule gives another way to draw {subject}"));
                    }
                    (RuleDirection::Backward, true) => {
                        return Err(format!(
                            "No single block was proved to do what {subject} does"
                        ));
                    }
                    (RuleDirection::Forward, false) => format!("Alternatives for {subject}"),
                    (RuleDirection::Backward, false) => format!("Fold {subject} into one block"),
                };
                app.dialog = Some(Dialog::Offers(OfferList {
                    heading,
                    offers: offers?.into(),
                }));
                Ok(())
            });
        Ok(())
    }
}
