//! Steering a design: the Implement panel, the results that it leads to, and the steps that are taken by hand.

pub mod derivation;
pub mod offers;
pub mod panel;
mod plot;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Tab;
use super::tab::{Revision, TabId};
use crate::base::Name;
use crate::flow::{Objective, SynthesisParams, SynthesisResult, SynthesisTarget};
use crate::ir::BlockId;
use crate::report::SummaryEntry;
use crate::schematic::{PartId, Sheet};
use crate::verify::{Derivation, RuleInstance};
use crate::workspace::{HandStep, Source, Workspace};

/// The label of the job that implements a design.
pub const IMPLEMENTING: &str = "Implementing";

#[derive(Clone, Debug)]
pub enum Steer {
    SetForm(Form),
    /// Opens one of the results that have been found.
    OpenRun(Arc<Run>),
    /// Draws the circuit after this entry of the derivation.
    ShowStep(usize),
    /// Goes to this part of the design that the result implements.
    RevealOrigin(PartId),
    Take(HandStep, Arc<RuleInstance>),
}

/// What the panel is set to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Form {
    pub is_open: bool,
    /// Without the limit, which is still text.
    pub params: SynthesisParams,
    pub limit: String,
    /// `None` for the cells that the window was started with.
    pub cells: Option<PathBuf>,
    pub like: Option<Model>,
    pub target: SynthesisTarget,
    /// For transistors: the names of the inputs whose inverses are supplied too.
    pub both_polarities: String,
    pub hides_critical_path: bool,
}

/// An earlier design whose steps are to be followed.
#[derive(Clone, Debug)]
pub struct Model {
    pub name: String,
    /// The file that it was read from, unless it is a result of this window.
    pub path: Option<PathBuf>,
    pub derivation: Arc<Derivation>,
}

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.derivation, &other.derivation)
    }
}

/// A design as it was when it was implemented.
#[derive(Debug)]
pub struct Subject {
    pub tab: TabId,
    pub logic: Revision,
    pub sheet: Arc<Sheet>,
    /// The circuit that the sheet was drawn from, unless it was elaborated to one.
    pub import: Option<Source>,
    pub cells: Option<PathBuf>,
    pub workspace: Arc<Workspace>,
}

/// One whole result.
#[derive(Debug)]
pub struct Run {
    pub subject: Arc<Subject>,
    pub params: SynthesisParams,
    pub outcome: SynthesisResult,
}

/// What a tab knows of the run that it shows.
pub struct Made {
    pub run: Arc<Run>,
    /// It comes a little after the result.
    pub account: Option<Arc<Account>>,
    /// The entry of the account that is drawn, or `None` for the result.
    pub step: Option<usize>,
    /// The critical path of a result, or what a step changed.
    pub marked: Vec<BlockId>,
    pub marks: Marks,
    /// The part that draws each block.
    pub owners: Vec<Option<PartId>>,
}

pub struct Account {
    pub entries: Vec<SummaryEntry>,
    /// For each block of the result, the part of the subject that it came from.
    pub origins: Vec<Option<PartId>>,
}

#[derive(Default)]
pub struct Marks {
    pub parts: BTreeSet<PartId>,
    pub nets: FxHashSet<Name>,
}

impl Form {
    pub fn params(&self) -> Result<SynthesisParams, String> {
        let text = Some(self.limit.trim())
            .filter(|text| !text.is_empty() && self.params.objective == Objective::Area);
        let parse = |text: &str| {
            text.parse()
                .ok()
                .filter(|limit: &f64| limit.is_finite() && *limit > 0.0)
        };
        let max_delay = text
            .map(|text| parse(text).ok_or("The delay limit must be a number above 0, or empty"));
        Ok(SynthesisParams {
            max_delay: max_delay.transpose()?,
            ..self.params
        })
    }
}

impl Run {
    /// Its delay and its area.
    pub fn cost(&self) -> [f64; 2] {
        [self.outcome.quality.delay, self.outcome.quality.area]
    }

    /// What was asked for.
    pub fn aim(&self) -> String {
        let aim = match (self.params.objective, self.params.max_delay) {
            (Objective::Delay, _) => "Low delay".into(),
            (Objective::Area, Some(limit)) => format!("Delay up to {limit}"),
            (Objective::Area, None) => "Least area".into(),
        };
        if self.has_transistors() {
            format!("{aim}, transistors")
        } else {
            aim
        }
    }

    /// What it is made of.
    pub fn parts(&self) -> &'static str {
        if self.has_transistors() {
            "transistors"
        } else {
            "cells"
        }
    }

    pub fn has_transistors(&self) -> bool {
        self.outcome.derivation.get_transistor_stage().is_some()
    }
}

impl Made {
    pub fn new(run: Arc<Run>, marked: Vec<BlockId>) -> Self {
        Self {
            run,
            account: None,
            step: None,
            marked,
            marks: Marks::default(),
            owners: Vec::new(),
        }
    }

    /// For a tab that has just drawn the circuit.
    pub fn drawn_in(self, tab: &Tab) -> Self {
        let Some(source) = &tab.source else {
            return self;
        };
        let owners = tab.sheet().owners_in_drawn(&source.circuit, &source.nets);
        let marks = Marks::of(
            self.marked
                .iter()
                .filter_map(|block| owners[block.index()])
                .collect(),
            tab.sheet(),
        );
        Self {
            marks,
            owners,
            ..self
        }
    }
}

impl Marks {
    /// These parts, and the nets that run between them.
    pub fn of(parts: BTreeSet<PartId>, sheet: &Sheet) -> Self {
        let read: FxHashSet<&Name> = parts.iter().flat_map(|id| sheet[*id].read_nets()).collect();
        let driven = parts
            .iter()
            .flat_map(|id| &sheet[*id].outputs)
            .map(|output| &output.net);
        Self {
            nets: driven.filter(|net| read.contains(net)).cloned().collect(),
            parts,
        }
    }
}

impl Tab {
    /// The run that the tab shows, for as long as it has not been edited into something else.
    pub(super) fn made(&self) -> Option<&Made> {
        self.made
            .as_ref()
            .filter(|_| self.history.current().logic == Revision::default())
    }

    /// Likewise, if the tab shows its end and not one of its steps.
    pub(super) fn result(&self) -> Option<&Arc<Run>> {
        self.made()
            .filter(|made| made.step.is_none())
            .map(|made| &made.run)
    }

    /// The parts that are highlighted: the critical path of a result, or what a step of its derivation changed.
    pub fn highlighted(&self) -> Option<&BTreeSet<PartId>> {
        self.made()
            .filter(|_| self.levels.len() == 1)
            .map(|made| &made.marks.parts)
    }
}

/// A cost to two decimal places at most.
pub fn figure(value: f64) -> String {
    ((value * 100.0).round() / 100.0).to_string()
}
