//! The precedent workbench: two circuits side by side, how they relate, and the rules that they would teach.

mod comparison;
mod lessons;
mod ports;
mod source;
mod study;

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Ui, vec2};
pub use source::{Source, SourceForm};
pub use study::{Decision, Study};

use super::dialogs::{self, Dialog};
use super::theme::GAP;
use super::{Action, App};
use crate::learning::Precedent;
use crate::verify::{PortPairing, PortTable};

const SOURCE_WIDTH: f32 = 250.0;
/// How much of the height the two circuits take.
const CIRCUITS_SHARE: f32 = 0.55;
pub const ANALYZING: &str = "Analyzing";

#[derive(Clone, Debug)]
pub enum WorkbenchAction {
    /// Reads the precedents that the form names, and analyzes the first.
    Load,
    /// Likewise for the built-in lessons, which it first writes to the data folder.
    LoadExamples,
    /// Brings a precedent to the front, and analyzes it unless that has been done.
    Turn(usize),
    Pair(PortPairingMode),
    /// Exchanges the partners of two rows of the port table.
    Exchange([usize; 2]),
    Analyze,
    /// Each takes indices of lessons.
    Accept(Vec<usize>),
    Discard(usize),
    Reconsider(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortPairingMode {
    Automatic(PortPairing),
    ByHand,
}

/// One precedent on the bench.
pub struct Case {
    pub precedent: Arc<Precedent>,
    pub pairing: PortPairingMode,
    /// Or why the ports cannot be paired by hand.
    pub ports: Result<PortTable, String>,
    pub study: Option<Study>,
}

#[derive(Default)]
pub struct Workbench {
    pub form: SourceForm,
    pub cases: Vec<Case>,
    pub current: usize,
    /// The library for accepted rules, if not the personal one.
    pub into: Option<PathBuf>,
    /// What came of the last action.
    pub message: Option<Result<String, String>>,
}

impl From<WorkbenchAction> for Action {
    fn from(action: WorkbenchAction) -> Self {
        Self::Workbench(action)
    }
}

impl Case {
    pub fn new(precedent: Precedent) -> Self {
        let ports = PortTable::new([&precedent.before, &precedent.after])
            .map_err(|error| error.to_string());
        Self {
            pairing: PortPairingMode::Automatic(precedent.pairing),
            precedent: Arc::new(precedent),
            ports,
            study: None,
        }
    }

    /// The recipe for the precedent with its ports paired as chosen, to run on another thread.
    pub fn paired(&self) -> impl FnOnce() -> Result<Precedent, String> + use<> {
        let (precedent, pairing, table) =
            (self.precedent.clone(), self.pairing, self.ports.clone());
        move || {
            let precedent = Arc::unwrap_or_clone(precedent);
            match pairing {
                PortPairingMode::Automatic(pairing) => Ok(Precedent {
                    pairing,
                    ..precedent
                }),
                PortPairingMode::ByHand => {
                    let after = table?
                        .to_port_map()
                        .align_ports(&precedent.before, &precedent.after);
                    Ok(Precedent {
                        after,
                        pairing: PortPairing::ByPosition,
                        ..precedent
                    })
                }
            }
        }
    }
}

impl Workbench {
    pub fn case_mut(&mut self) -> Result<&mut Case, String> {
        self.cases
            .get_mut(self.current)
            .ok_or_else(|| "Choose two circuits first".into())
    }

    pub fn study_mut(&mut self) -> Result<&mut Study, String> {
        self.case_mut()?
            .study
            .as_mut()
            .ok_or_else(|| "Analyze the pair first".into())
    }

    /// Once the libraries have changed, they may explain what seemed new. Those precedents are analyzed again.
    pub fn forget_open_studies(&mut self, but_for: Option<usize>) {
        for (_, case) in self
            .cases
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| Some(*index) != but_for)
        {
            case.study.take_if(|study| study.pending().next().is_some());
        }
    }

    pub fn show(&mut self, ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
        ui.heading("Learn from a pair");
        let height = Dialog::tall_body(ui);
        ui.add_enabled_ui(!app.is_changing_libraries(), |ui| {
            ui.horizontal_top(|ui| {
                dialogs::column(ui, vec2(SOURCE_WIDTH, height), |ui| {
                    self.form.show(ui, app, actions);
                    source::cases(ui, &self.cases, self.current, actions);
                    self.cases
                        .get(self.current)
                        .into_iter()
                        .for_each(|case| ports::show(ui, case, actions));
                });
                ui.add_space(GAP);
                dialogs::column(ui, vec2(ui.available_width(), height), |ui| {
                    self.findings(ui, app, actions)
                });
            })
        });
        dialogs::footer(ui, app, self.message.as_ref(), actions);
    }

    fn findings(&mut self, ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
        let Some(Case {
            precedent,
            study: Some(study),
            ..
        }) = self.cases.get_mut(self.current)
        else {
            return self.placeholder(ui, app, actions);
        };
        comparison::show(
            ui,
            study,
            &precedent.sources,
            CIRCUITS_SHARE * ui.available_height(),
        );
        lessons::show(ui, study, &mut self.into, app, actions);
    }

    fn placeholder(&self, ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
        ui.add_space(0.4 * ui.available_height());
        ui.vertical_centered(|ui| match self.cases.get(self.current) {
            _ if app.jobs.is_running(ANALYZING) => {
                _ = ui.weak("Looking for what the known rules cannot explain…")
            }
            Some(case) => {
                ui.weak(format!(
                    "{} has not been analyzed with these ports and libraries.",
                    case.precedent.name
                ));
                let is_clicked = super::widgets::primary_button(ui, "Analyze").clicked();
                actions.extend(is_clicked.then(|| WorkbenchAction::Analyze.into()));
            }
            None => {
                ui.label("Give two circuits that do the same job.");
                ui.weak(
                    "Akin finds what changed and proves it. Nothing is kept until you accept it.",
                );
                ui.add_space(GAP);
                actions.extend(
                    ui.button("Try the Examples")
                        .clicked()
                        .then(|| WorkbenchAction::LoadExamples.into()),
                );
            }
        });
    }
}
