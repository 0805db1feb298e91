//! Keeps the circuit of the sheet in front elaborated, and runs it.

use std::sync::Arc;

use num_bigint::BigUint;

use super::Outcome;
use crate::base::Name;
use crate::gui::dialogs::{Dialog, TruthTable};
use crate::gui::jobs::Manner;
use crate::gui::panels::waves;
use crate::gui::tab::{Simulation, Stimulus};
use crate::gui::{App, Tab};
use crate::schematic::{Form, Problem};
use crate::simulation::{SimulationTrace, parse_word};

const ELABORATING: &str = "Elaborating";

impl Tab {
    /// Starts a simulation afresh, and runs it through these cycles.
    pub(super) fn simulate(&mut self, stimulus: Stimulus) {
        (self.simulation, self.build_key) = (
            Some(Simulation {
                trace: None,
                stimulus,
            }),
            None,
        );
    }

    pub(crate) fn require_no_problems(&self) -> Outcome {
        self.problems().next().map_or(Ok(()), |problem| {
            Err(format!("Fix the problems first. {}.", problem.message))
        })
    }
}

/// Inputs that an edit has since removed or narrowed are left at 0.
fn replay(trace: &mut SimulationTrace, stimulus: &[Vec<(Name, BigUint)>]) {
    for (cycle, inputs) in stimulus.iter().enumerate() {
        if cycle > 0 {
            trace.step_cycle();
        }
        if trace
            .set_inputs(inputs.iter().map(|(name, value)| (name.as_str(), value)))
            .is_err()
        {
            inputs
                .iter()
                .for_each(|(name, value)| _ = trace.set_inputs([(name.as_str(), value)]));
        }
    }
}

impl App {
    /// After a change of logic, looks for the problems that only elaboration finds, and catches a simulation up.
    pub(crate) fn keep_circuit_current(&mut self) {
        let (libraries, is_running) = (self.libraries(), self.jobs.is_running(ELABORATING));
        let workspace = self.workspace.clone();
        let Some(tab) = self.tabs.get_mut(self.active).filter(|tab| !tab.is_busy) else {
            return;
        };
        let key = Some((
            tab.history.current().logic,
            tab.levels.iter().map(|level| level.site.clone()).collect(),
        ));
        if tab.build_key == key {
            return;
        }
        tab.late_problem = None;
        tab.simulation
            .iter_mut()
            .for_each(|simulation| simulation.trace = None);
        if is_running {
            tab.build_key = None;
            return;
        }
        tab.build_key = key.clone();
        let (stimulus, id) = (
            tab.simulation.as_ref().map(|it| it.stimulus.clone()),
            tab.id,
        );
        let (source, (project, site)) = (
            tab.unchanged_source().filter(|_| tab.levels.len() == 1),
            tab.place(),
        );
        if !tab.view.analysis.problems.is_empty()
            || !tab.sheet().has_logic()
            || source.is_some() && stimulus.is_none()
        {
            return;
        }
        let workspace = tab.select_workspace(workspace);
        let work = move |_: &_| {
            let problem = |error| {
                Problem::of_elaboration(
                    project.sheet(site.sheet).expect("sites are kept valid"),
                    &error,
                )
            };
            let (circuit, nets) = match source {
                Some(source) => match workspace
                    .context()
                    .cells
                    .expand_with_nets(&source.circuit, &source.nets)
                {
                    Some((circuit, nets)) => (Arc::new(circuit), nets.into()),
                    None => (source.circuit, source.nets),
                },
                None => (
                    Arc::new(
                        project
                            .circuit(&site, &libraries)
                            .map_err(|it| Box::new(problem(it)))?,
                    ),
                    Arc::default(),
                ),
            };
            Ok(stimulus.map(|stimulus| {
                let mut trace = SimulationTrace::new(circuit).with_nets(&nets);
                replay(&mut trace, &stimulus);
                trace
            }))
        };
        self.jobs.spawn(
            (ELABORATING, Manner::Quiet),
            work,
            move |app, built: Result<_, Box<Problem>>| {
                match (app.tab_by_id(id).filter(|tab| tab.build_key == key), built) {
                    (Some(tab), Err(problem)) => tab.late_problem = Some(*problem),
                    (
                        Some(Tab {
                            simulation: Some(simulation),
                            ..
                        }),
                        Ok(trace),
                    ) => simulation.trace = trace,
                    _ => {}
                }
                Ok(())
            },
        );
    }

    pub(super) fn toggle_simulation(&mut self) -> Outcome {
        let tab = self.tab_mut()?;
        if tab.simulation.take().is_none() {
            tab.require_no_problems()?;
            tab.simulate(Vec::new());
            tab.canvas
                .make_room_below(waves::HEIGHT, tab.view.scene.bounds);
        }
        Ok(())
    }

    fn running(&mut self) -> Result<(&mut SimulationTrace, &mut Stimulus), String> {
        let Some(Simulation {
            trace: Some(trace),
            stimulus,
        }) = &mut self.tab_mut()?.simulation
        else {
            return Err("Start the simulation first".into());
        };
        stimulus.resize_with(stimulus.len().max(1), Vec::new);
        Ok((trace, stimulus))
    }

    pub(super) fn set_input(&mut self, name: Name, text: &str) -> Outcome {
        let (trace, stimulus) = self.running()?;
        let value = parse_word(text)
            .and_then(|value| trace.set_inputs([(name.as_str(), &value)]).map(|()| value));
        let present = stimulus
            .last_mut()
            .expect("there is always a present cycle");
        present.push((name, value.map_err(|error| error.to_string())?));
        Ok(())
    }

    pub(super) fn step_clock(&mut self) -> Outcome {
        let (trace, stimulus) = self.running()?;
        trace.step_cycle();
        stimulus.push(Vec::new());
        Ok(())
    }

    /// Of the selected blocks, or else of the whole sheet.
    pub(super) fn truth_table(&mut self) -> Outcome {
        let libraries = self.libraries();
        let tab = self.tab_mut()?;
        let (parts, (project, site)) = (tab.selection.parts.clone(), tab.place());
        let is_whole = !parts.iter().any(|id| {
            !tab.sheet()[*id].form.is_port() && !matches!(tab.sheet()[*id].form, Form::Note(_))
        });
        let source = tab
            .unchanged_source()
            .filter(|_| is_whole && tab.levels.len() == 1)
            .map(|it| it.circuit);
        let work = move |_: &_| {
            let elaborate = || match is_whole {
                true => project.circuit(&site, &libraries),
                false => {
                    libraries.elaborate_design(&project.isolate(&site, &parts, &libraries), &[])
                }
            };
            let circuit = source.map_or_else(
                || {
                    elaborate()
                        .map(Arc::new)
                        .map_err(|error| error.cause.to_string())
                },
                Ok,
            )?;
            SimulationTrace::from_exhaustive_inputs(circuit)
                .map(|trace| TruthTable::new(&trace))
                .map_err(|error| error.to_string())
        };
        self.jobs
            .spawn(("Tabulating", Manner::Cancellable), work, |app, table| {
                app.dialog = Some(Dialog::TruthTable(
                    table.map_err(|cause| format!("No truth table: {cause}"))?,
                ));
                Ok(())
            });
        Ok(())
    }
}
