//! Plans in the window: that of a result or of a fact problem, and the macrorules that the libraries hold.

mod browser;
mod dispatch;
mod graph;
mod view;

use std::sync::Arc;

pub use browser::{MacroruleBrowser, retraction_preview};
pub use view::{DesignPlan, PlanView};

use crate::ebl::{FactDomain, MacroruleParams};

/// What the dialogs of this module ask for. None of these closes a dialog.
#[derive(Clone, Debug)]
pub enum PlanAction {
    /// Opens the example problem with this name.
    OpenProblem(&'static str),
    /// Solves a problem, and computes its macrorules in this way.
    Solve(Arc<FactDomain>, MacroruleParams),
    /// Keeps the macrorules of the plan that is shown in the personal library.
    Remember,
}
