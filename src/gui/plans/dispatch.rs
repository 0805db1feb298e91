//! The jobs behind the plan dialogs.

use std::path::Path;
use std::sync::Arc;

use super::view::Subject;
use super::{MacroruleBrowser, PlanAction, PlanView};
use crate::base::JobControl;
use crate::base::format_count;
use crate::ebl::{FactDomain, MacroruleParams};
use crate::gui::App;
use crate::gui::dialogs::Dialog;
use crate::gui::jobs::Manner;
use crate::learning::LearnedPlans;
use crate::workspace::{PROBLEMS, Workspace, parse_problem, read_problem};

impl App {
    pub(crate) fn dispatch_plan(&mut self, action: PlanAction) -> Result<(), String> {
        match action {
            PlanAction::OpenProblem(name) => {
                let (_, text) = PROBLEMS
                    .iter()
                    .find(|(known, _)| *known == name)
                    .ok_or("There is no such problem")?;
                self.solve(
                    Arc::new(parse_problem(text).map_err(|it| it.to_string())?),
                    MacroruleParams::default(),
                );
            }
            PlanAction::Solve(domain, params) => self.solve(domain, params),
            PlanAction::Remember => self.remember_plan()?,
        }
        Ok(())
    }

    pub(crate) fn show_plan(&mut self) -> Result<(), String> {
        let design = self
            .tab_mut()?
            .plan
            .clone()
            .ok_or("Only a result has a plan: implement the design first")?;
        self.jobs.spawn(
            ("Tracing the plan", Manner::Cancellable),
            |_| PlanView::of_design(design),
            Self::open_plan,
        );
        Ok(())
    }

    pub(crate) fn browse_macrorules(&mut self) {
        (self.dialog, self.browser.message) =
            (Some(Dialog::Macrorules(MacroruleBrowser::default())), None);
        self.survey_libraries();
    }

    pub(crate) fn open_problem(&mut self, path: &Path) -> Result<(), String> {
        read_problem(path)
            .map(|domain| self.solve(Arc::new(domain), MacroruleParams::default()))
            .map_err(|it| it.to_string())
    }

    fn solve(&mut self, domain: Arc<FactDomain>, params: MacroruleParams) {
        let workspace = self.workspace.clone();
        let work = move |control: &JobControl| {
            let solution =
                domain.solve_goal(workspace.grammar().macrorule_store().iter_active(), control);
            let solution = solution
                .map_err(|unsolved| format!("{} is not solved: {unsolved}", domain.name))?;
            Ok(PlanView::of_problem(domain, solution, params))
        };
        self.jobs
            .spawn(("Solving", Manner::Cancellable), work, |app, view| {
                view.and_then(|view| app.open_plan(view))
            });
    }

    fn open_plan(&mut self, view: PlanView) -> Result<(), String> {
        (self.dialog, self.browser.message) = (Some(Dialog::Plan(Box::new(view))), None);
        Ok(())
    }

    fn remember_plan(&mut self) -> Result<(), String> {
        let Some(Dialog::Plan(view)) = &self.dialog else {
            return Ok(());
        };
        let (subject, macrorules) = (view.subject.clone(), view.macrorules.clone());
        let remember = move |workspace: &Workspace, control: &JobControl| match subject {
            Subject::Design(it) => {
                workspace.remember_design(&it.derivation, &it.params, None, control)
            }
            Subject::Problem { domain, .. } => {
                workspace.remember(&LearnedPlans::from_problem(&domain.name, &macrorules), None)
            }
        };
        self.change_libraries(Manner::Shown, remember, |app, remembered| {
            let added = remembered.map(|it| format_count(it.added.len(), "new macrorule"));
            app.browser.message =
                Some(added.map(|added| format!("Added {added} to the personal library.")));
        })
    }
}
